"""What the text of one cell means. Every format is first brought to text, so this is said once."""

import datetime
import math
import re
import unicodedata
from decimal import Decimal
from functools import lru_cache

# "None" is absent on purpose: it is an answer on many symptom scales.
_MISSING = re.compile(r"|na|n/a|n\.a\.|nan|null|<na>|#n/a|#null!|\.[a-z]?", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
# An answer that carries its code: `1 - Not true`, `1 Not true`, `1 (Not true)` or `Not true (1)`.
_NUMBERED = (
    re.compile(r"[(\[]?(?P<code>[-+]?\d+) ?[-\u2013\u2014=:.)\]] ?(?P<label>[^\W\d].*)"),
    re.compile(r"(?P<code>[-+]?\d+) ?\((?P<label>[^\W\d].*)\)"),
    re.compile(r"(?P<code>[-+]?\d+) (?P<label>[A-Z][a-z].*)"),
    re.compile(r"(?P<label>[^\W\d].*) \((?P<code>[-+]?\d+)\)"),
)

Code = float | str


def as_text(value: object) -> str:
    """A typed value as a CSV file would hold it."""
    if isinstance(value, str):
        return value.strip()
    if value is None or value != value:
        return ""
    if isinstance(value, float | Decimal) and abs(float(value)) < 1e22 and value == int(value):
        return str(int(value))
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    return str(value)


@lru_cache(maxsize=1024)
def is_missing(text: str) -> bool:
    return _MISSING.fullmatch(text) is not None


@lru_cache(maxsize=1024)
def as_number(text: str) -> float | None:
    """The number that a cell writes, with a decimal point or a decimal comma."""
    text = text.replace("\N{MINUS SIGN}", "-")
    number = float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else math.inf
    return number if math.isfinite(number) else None


@lru_cache(maxsize=4096)  # names and codes are compared again and again
def fold(text: str) -> str:
    """Text apart from its case, its spacing and the way its letters are composed."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


@lru_cache(maxsize=1024)  # the same few codes return in every column
def as_code(text: str) -> Code:
    """One value for all spellings of an answer: `1`, `1.0` and `1,0`, or `Yes` and `yes`."""
    number = as_number(text)
    return fold(text) if number is None else number


@lru_cache(maxsize=1024)
def code_and_label(text: str) -> tuple[str, str]:
    """The parts of an answer such as `1 - Not true`. Any other has no label."""
    found = next(filter(None, (form.fullmatch(text) for form in _NUMBERED)), None)
    return (found["code"], found["label"]) if found else (text, "")


@lru_cache(maxsize=1024)
def answer_code(text: str) -> Code:
    return as_code(code_and_label(text)[0])
