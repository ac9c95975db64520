"""Users' text, kept as text in LaTeX, Markdown, spreadsheets and figures."""

import re
import unicodedata

_LATEX = {
    **{mark: f"\\{mark}" for mark in "#$%&_{}"},
    **{mark: f"{{{mark}}}" for mark in "[]*"},  # after \\ they would be read as its argument
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
    "\N{MINUS SIGN}": "$-$",
    "\N{MULTIPLICATION SIGN}": r"$\times$",
    "±": r"$\pm$",
    "≤": r"$\le$",
    "≥": r"$\ge$",
    "∞": r"$\infty$",
    "→": r"$\to$",
    "²": "$^2$",
    **{chr(ord("₀") + digit): f"$_{digit}$" for digit in range(10)},
    **{
        letter: f"$\\{name.lower() if letter.islower() else name.capitalize()}$"
        for letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
        for name in [unicodedata.name(letter).split()[-1].replace("LAMDA", "LAMBDA")]
    },
}
# What pdfLaTeX sets with no package: these signs, and plain letters under these accents.
_NATIVE = "æÆøØœŒßłŁ¡¿§°£€…“”\N{EN DASH}\N{EM DASH}\u2018\u2019"
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)
_OVER = {"\u0302": "hat", "\u0303": "tilde", "\u0304": "bar"}


def latex(text: str) -> str:
    """Compiles with every engine. Where pdfLaTeX has no glyph it prints the code point."""
    parts = re.split(f"([^\\W\\d_][{''.join(_OVER)}])", unicodedata.normalize("NFC", _one_line(text)))
    return "".join(
        _accented(*part) if at % 2 else "".join(map(_latex_character, part)) for at, part in enumerate(parts)
    )


def _accented(letter: str, accent: str) -> str:
    """As in an estimate's hat."""
    written = _latex_character(letter)
    if letter.isascii() or written.startswith("$"):
        return rf"$\{_OVER[accent]}{{{written.strip('$')}}}$"
    return written + _latex_character(accent)


def _latex_character(character: str) -> str:
    if character in _LATEX:
        return _LATEX[character]
    if character.isascii() or character in _NATIVE:
        return character
    letter, *accents = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and letter.isalpha() and len(accents) == 1 and accents[0] in _ACCENTS:
        return f"\\{_ACCENTS[accents[0]]}{{{letter}}}"
    return rf"\ifdefined\Umathcode{{{character}}}\else{{[U+{ord(character):04X}]}}\fi{{}}"


def markdown(text: str) -> str:
    """Safe inside a table's cell. An underscore within a word has no meaning, and is left readable."""
    return re.sub(r"[\\`*<>|&~$]|\](?=[(\[:])|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", _one_line(text))


def spreadsheet(text: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    is_number = re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) and not is_number else text


def shortened(text: str, letters: int) -> str:
    """For a label in a figure."""
    return text if len(text) <= letters else f"{text[: letters - 1]}…"


def _one_line(text: str) -> str:
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text).split())
