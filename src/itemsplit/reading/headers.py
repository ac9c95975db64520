"""What a column's name tells: an item and a wave, or that the column holds ids or waves."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from itemsplit.data.cells import fold
from itemsplit.errors import InputError
from itemsplit.reading.order import PHASES, UNITS, natural_order

WAVE_NAME = re.compile(
    r"wave|time|time.?point|a?visit(num)?|occasion|session|test|phase|round|.*event.name", re.IGNORECASE
)
ID_NAME = re.compile(
    r"(.*[\W_])?id.*|.*id|subj.*|person.*|participant.*|patient.*|case|(.* )?code|token|serial", re.IGNORECASE
)

_GAP = r"[\s_.:-]"
_WORD = "|".join(PHASES)
_COUNTED = rf"(?:wave|timepoint|time|visit|session|round|week|month|year|day|tp|t|w){_GAP}?\d+"
_TIMED = rf"(?:{UNITS}|v)\d+|\d+{_GAP}?(?:{UNITS})"
_PLAIN = rf"{_COUNTED}|{_WORD}"
_ANY = rf"{_COUNTED}|(?:{PHASES[-1]}){_GAP}?\d+(?:{UNITS})?|(?:{_WORD})\d*|{_TIMED}"
# Without a gap, a label must start where a digit ends or a capital begins: `upset1` is not `upse` at `t1`.
_JOINT = r"(?<=\d)(?=[a-z])|(?-i:(?<=[a-z])(?=[A-Z]))"


@dataclass(frozen=True)
class Rule:
    pattern: str
    marked: bool = False  # the label says that it is a wave, as `t1` and `post` do and `1` does not
    listed_only: bool = False  # too loose to try on columns that the user has not picked

    def split(self, name: str) -> tuple[str, str] | None:
        found = re.fullmatch(self.pattern, name, re.IGNORECASE)
        return found and (found["item"] + found.groupdict().get("rest", ""), found["wave"])


RULES = (  # among rules that explain as much, the earlier wins
    Rule(rf"(?P<item>.+?)(?:{_GAP}*[(\[]|{_GAP}+|{_JOINT})(?P<wave>{_ANY})[)\]]?", marked=True),
    Rule(rf"(?P<wave>{_PLAIN}|(?:{_WORD})\d+(?={_GAP}))(?:{_GAP}+|(?<=\d)(?=\D))(?P<item>.+)", marked=True),
    Rule(rf"(?P<item>.+?){_GAP}(?P<wave>{_PLAIN})(?P<rest>{_GAP}.+)", marked=True),
    Rule(rf"(?P<item>.+?){_GAP}+(?P<wave>[^\W_]+)"),
    Rule(r"(?P<item>.*[^\d\s_.:-])(?P<wave>\d+)"),
    Rule(r"(?P<item>.+?)(?P<wave>pre|post)", marked=True),
    Rule(r"(?P<wave>pre|post)(?P<item>.+)", marked=True),
    Rule(r"(?P<item>\D+)(?P<wave>\d)(?P<rest>\d\d)", listed_only=True),  # b101, b201
    Rule(r"(?P<item>.*\d)(?P<wave>\d|[a-z])", listed_only=True),  # q11, q12 and q1a, q1b
)


@lru_cache(maxsize=4096)  # each rule, at each wave, finds the same names
def item_key(name: str) -> str:
    """One key for all spellings of an item: Q06 is q6."""
    return re.sub(r"(?<!\d)0+(?=\d)", "", fold(name))


def readings(name: str) -> list[tuple[str, str]]:
    """The items and waves that a column's name can stand for, the likeliest first."""
    return [parts for rule in RULES if not rule.listed_only and (parts := rule.split(name))]


def marked_reading(name: str) -> tuple[str, str] | None:
    """The item and the wave, where the name says that it has one."""
    return next((parts for rule in RULES if rule.marked and (parts := rule.split(name))), None)


def disputed_order(names: Sequence[str]) -> list[str] | None:
    """Another order that mere numbers in the names of files or sheets show. `t1` and `pre` leave no doubt."""
    order = natural_order(names)
    are_waves = all(marked_reading(f"x_{name}") for name in names)
    return None if are_waves or order == list(names) else order


def clash_error(item: str, first: str, second: str) -> InputError:
    return InputError(
        f"The columns {first!r} and {second!r} both hold item {item!r} at the same wave. "
        "Rename or remove one."
    )


def no_id_error(advice: str | None) -> InputError:
    return InputError(
        "A long file, or a file for each wave, needs an id that ties each person's rows together, and no "
        "column is named 'id'. "
        + (f"Name it, such as {advice}." if advice else "Add such a column, or name it with --id.")
    )
