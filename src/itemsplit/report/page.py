"""Self-contained pages. A template extends `base.html.j2`, and whatever it prints is escaped."""

from base64 import b64encode

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from itemsplit import __version__
from itemsplit.report.table import shown

PIXELS_PER_INCH = 150


def render(template: str, *, title: str, **context: object) -> str:
    """Templates may use `{{ table }}`, `{{ image(png, caption) }}` and `{{ number | shown(2) }}`."""
    environment = Environment(
        loader=PackageLoader("itemsplit.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["shown"] = shown
    return environment.get_template(template).render(title=title, version=__version__, image=image, **context)


def image(png: bytes, caption: str, inches: float | None = None) -> Markup:
    """A figure that lives inside the page. With its `inches`, a fine one is not shown enlarged."""
    size = Markup(' width="{:.0f}"').format(inches * PIXELS_PER_INCH) if inches else ""
    figure = Markup(
        '<figure><img src="data:image/png;base64,{0}" alt="{1}"{2}><figcaption>{1}</figcaption></figure>'
    )
    return figure.format(b64encode(png).decode(), caption, size)
