"""Quantities as people write them: 1,900.00 or 1.900,00 or 1 900, with a currency or a per cent sign."""

import re
from collections import Counter
from collections.abc import Collection

from itemsplit.data.cells import Code, as_number, as_text

_UNIT = re.compile(
    r" ?(?:[A-Z]{0,2}[$€£¥₹₩₽₺₪%円元]|"
    r"\b(?:USD|EUR|GBP|CHF|SEK|NOK|DKK|CAD|AUD|JPY|INR|CNY|(?:kr|Rs|Rp|Fr)\.?|zł)(?![a-zA-Z])) ?"
)
_WORD_AFTER = re.compile(r"(?<=\d) ?(?!th$)([a-zA-Z]{2}\D*|[^\W\da-zA-Z_]\D*)$")
_MOST_LEVELS = 12  # more numbers than these with one word after them, such as `26 years`, are a quantity
_GROUPED = {
    decimal: re.compile(
        rf"[-+]?[1-9]\d{{0,2}}(?:[{group} '\u2019]\d{{2,3}})*[{group} '\u2019]\d{{3}}(?:[{decimal}]\d*)?"
    )
    for decimal, group in (".,", ",.")
}
_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_MISSING_CODE = re.compile(r"-\d+|[789]|55+|66+|77+|88+|9+[6-9]|-?(9+\.9+|99+\.9*[78]|88+\.8+|77+\.7+)")


def is_missing_code(code: Code) -> bool:
    """Whether a number is of the kind that is used for no answer, such as -1, 9, 998 or 99.9."""
    return not isinstance(code, str) and bool(_MISSING_CODE.fullmatch(as_text(code)))


def _bare(values: Collection[str]) -> dict[str, str]:
    """Each value without its unit."""
    bare = {value: _UNIT.sub("", " ".join(value.split())).replace("\N{MINUS SIGN}", "-") for value in values}
    if _words_after(values):
        bare = {value: _WORD_AFTER.sub("", text) for value, text in bare.items()}
    return {value: text.removesuffix(".-").removesuffix(",-") for value, text in bare.items()}


def _words_after(values: Collection[str]) -> set[str]:
    found = (_WORD_AFTER.search(_UNIT.sub("", value)) for value in values if not value[-1:].isdigit())
    counts = Counter(each[1].casefold().removesuffix("s") for each in found if each)
    return set(counts) if max(counts.values(), default=0) > _MOST_LEVELS else set()


def _number(text: str, decimal: str) -> float | None:
    if _GROUPED[decimal].fullmatch(text):
        return as_number(re.sub(rf"[^-\d{decimal}]", "", text))
    return None if {".": ",", ",": "."}[decimal] in text else as_number(text)


def read_numbers(values: Collection[str], decimal: str | None = None) -> dict[str, float]:
    """Those values that are numbers. A column has one decimal mark, which most of its values show."""
    if all(value.isascii() and value.isdigit() and len(value) < 16 for value in values):  # the usual case
        return {value: float(value) for value in values}
    bare = _bare(values)
    readings = [{value: _number(text, mark) for value, text in bare.items()} for mark in decimal or ".,"]
    if not decimal and not any(map(_EITHER.fullmatch, bare.values())):  # then 1.5 and 2,5 may be mixed
        readings.append({value: as_number(text) for value, text in bare.items()})
    return max(
        ({v: number for v, number in each.items() if number is not None} for each in readings), key=len
    )


def units(values: Collection[str]) -> set[str]:
    return {found[0].strip() for value in values if (found := _UNIT.search(value))} | _words_after(values)


def is_ambiguous(values: Collection[str], separator: str) -> str | None:
    """A value such as 1,900, if no other shows whether its mark parts decimals or thousands."""
    bare = _bare(values)
    marked = [value for value, text in bare.items() if "." in text or "," in text]
    if not marked or not all(_EITHER.fullmatch(bare[value]) for value in marked):
        return None
    if any("," in value for value in marked):
        return None if units(values) in ({"$"}, {"£"}) else marked[0]
    # Three decimals are common, so a point needs a further sign.
    largest = max(abs(float(bare[value])) for value in marked)
    beside_hundreds = any(abs(as_number(bare[v]) or 0) >= max(100, largest) for v in bare.keys() - marked)
    is_padded = any(bare[value].endswith("0") for value in marked)
    return marked[0] if separator == ";" or beside_hundreds or is_padded or units(values) - {"%"} else None
