"""The order of waves in time, from their labels."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache

from itemsplit.data.cells import as_number, fold
from itemsplit.data.names import listing, repeated
from itemsplit.data.responses import MAX_WAVES
from itemsplit.errors import InputError, did_you_mean
from itemsplit.reading.redcap import EVENT_ARM

_STAGE = r"(?:[ _-]?(?:test|treatment|intervention|op))?"
PHASES = (
    r"screening",
    rf"baseline|base|bl|pre{_STAGE}|prä|before|test|admission|intake|start|vorher",
    rf"mid{_STAGE}|during|midline",
    rf"post{_STAGE}|after|re[ _-]?test|discharge|endline|end|nachher",
    r"follow[ _-]?up|fup?",
)
_BASELINE = 1
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth")
_DAYS = {"days?|d": 1.0, "weeks?|wks?|w": 7.0, "months?|mths?|mos?|m": 30.4375, "years?|yrs?|y": 365.25}
UNITS = "|".join(_DAYS)
_NUMBERED = re.compile(r"(\D*?)((?:(?<![^ ])-)?\d+(?:[.,]\d+)?)(\D*)")
_ISO_DATE = re.compile(r"\d{4}-\d\d(-\d\d.*)?")
# Time that is counted towards an event, so that the larger number may be the earlier.
_COUNTDOWN = re.compile(r"(?<![a-z])(before|prior|ago|earlier|until|minus|vor|vorher|avant|antes)(?![a-z])")
_DAY_FIRST = re.compile(r"(?!(19|20)\d\d(\d\d){1,2}$)\d{1,4}[.,]?(19|20)\d\d|0\d[.,]?\d\d|0\d{5}")
_SHORT_DATE = re.compile(r"([12]?[1-9]|[123]0|31)[.,](?!00)(\d\d?)")
_MONTH_YEAR = re.compile(r"([1-9]|1[0-2])([0-39]\d)")
_LONGEST_GAP = 35  # years between two waves


@lru_cache(maxsize=1024)  # the same few labels end every column's name
def wave_key(label: str) -> str:
    """One key for all spellings of a wave: `T1`, `t01` and `t 1`, or `1` and `1.0`, in any arm."""
    label = EVENT_ARM.sub("", label)
    if (number := as_number(label)) is not None:
        return repr(number)
    return re.sub(r"(?<![\d.,])0+(?=\d)|[ _]|(?<=[^\W\d])[.-]", "", fold(label))


def _place(label: str) -> tuple[int | None, str, float | None] | None:
    """What a label says: its phase, the clock on which it counts, and its time on that clock."""
    text, time = fold(EVENT_ARM.sub("", label)), None
    if text in _ORDINALS:
        return None, "ordinal", _ORDINALS.index(text)
    if numbered := _NUMBERED.fullmatch(text):
        text, time = f"{numbered[1]} {numbered[3]}", as_number(numbered[2])
    if time is not None and (_COUNTDOWN.search(text) or _is_before_by(text)):
        unit = re.sub(r"[\W_]", "", re.sub(r"(before|prior|ago|earlier).*", "", text))
        if days := _days(unit):
            return _BASELINE, "countdown", -time * days
        if not re.fullmatch(r"[\W_]*(before|vorher)[\W_]*", text):  # before1 and before2 count up
            return None
    text = re.sub(r"[\W_]|\b(st|nd|rd|th)\b", "", text)
    phase = None
    for rank, words in enumerate(PHASES):
        if named := re.fullmatch(rf"({UNITS})??(?:{words})({UNITS})?", text):
            phase, text = rank, named[1] or named[2] or ""
            break
    if time is None:
        return None if phase is None or text else (phase, "", None)
    return (phase, "days", time * days) if (days := _days(text)) else (phase, text, time)


def _days(unit: str) -> float | None:
    return next((days for words, days in _DAYS.items() if re.fullmatch(words, unit)), None)


def _is_before_by(text: str) -> bool:
    """`4 weeks pre-op` may be so long before, or that week of a first phase."""
    words = re.findall(r"[^\W_]+", text)
    return any(re.fullmatch(rf"pre{_STAGE}", w) for w in words) and any(re.fullmatch(UNITS, w) for w in words)


def has_two_orders(labels: Sequence[str]) -> bool:
    """Numbers that need not rise with time: years without a century, dates, and a hyphen or a minus."""
    parts = [found for label in labels if (found := _NUMBERED.fullmatch(fold(label)))]
    numbers = [found[2] for found in parts]
    prefixes = {found[1].strip() for found in parts}
    if any(prefix and f"{prefix}-" in prefixes for prefix in prefixes):  # week-1 and week0
        return True
    if len(parts) > 1 and prefixes & {"t-", "d-", "day-"}:
        return True
    decimals = [number.replace(",", ".").partition(".")[2] for number in numbers]
    if "10" in decimals and any(len(each) == 1 for each in decimals):  # 1.9 and 1.10
        return True
    # 03.2020, 01.02 and 0398 start with the month or the day.
    if len({number[-2:] for number in numbers}) > 1 and any(map(_DAY_FIRST.fullmatch, numbers)):
        return any((as_number(number) or 0) > 100 or not number.isdigit() for number in numbers)
    texts = {re.sub(r"[\W_]", "", found[1] + found[3]) for found in parts}
    has_unit = any(map(_days, texts))
    if not has_unit and _fall_as_months(numbers):
        return True
    dates = [found for number in numbers if (found := _SHORT_DATE.fullmatch(number))]
    if len(dates) == len(numbers) and len({date[2] for date in dates}) > 1:  # 28.2 and 15.6; 4.19 and 1.20
        return not has_unit and any(int(date[1]) > 12 or len(date[2]) == 2 for date in dates)
    is_timed = any(re.fullmatch(words, text) for words in list(_DAYS)[:-1] for text in texts)
    if is_timed or not all(number.isdigit() and len(number) <= 2 for number in numbers):
        return False
    early, late = [n for n in numbers if int(n) <= 35], [n for n in numbers if int(n) >= 65]
    if not early or not late or len(early) + len(late) < len(numbers):
        return False
    if 100 + min(map(int, early)) - max(map(int, late)) > _LONGEST_GAP:  # 24 and 72 are hours
        return False
    # A spreadsheet turns 02 into 2. But 0 and 90 are days.
    return all(len(number) == 2 for number in early) or int(max(late)) > 90


def _fall_as_months(numbers: Sequence[str]) -> bool:
    """320 may be March 2020, and then follows 1119. But 101, 102 and 201 number visits."""
    dates = [found for number in numbers if (found := _MONTH_YEAR.fullmatch(number))]
    if len(dates) < len(numbers) or all(int(date[2]) < 10 for date in dates):
        return False
    years = [(int(date[2]) + 10) % 100 for date in sorted(dates, key=lambda date: int(date[0]))]
    return years != sorted(years) and max(years) - min(years) < 10


def _precedes(first: str, second: str) -> bool:
    """Whether the labels alone show that `first` is the earlier."""
    if _ISO_DATE.fullmatch(first) and _ISO_DATE.fullmatch(second):
        return first < second
    a, b = _place(first), _place(second)
    if a is None or b is None:
        return False
    (phase_a, clock_a, time_a), (phase_b, clock_b, time_b) = a, b
    if phase_a is not None and phase_b is not None and phase_a != phase_b:
        return phase_a < phase_b
    if time_a is not None and time_b is not None:
        return clock_a == clock_b and time_a < time_b and (phase_a == phase_b or clock_a == "days")
    # A baseline comes before `t1` or `6 months`. Whether `post` does is not known.
    return phase_a is not None and phase_a <= _BASELINE and phase_b is None and (time_b or 0) > 0


def natural_order(labels: Sequence[str]) -> list[str] | None:
    """The labels from earliest to latest, if they show it themselves."""
    if has_two_orders(labels):
        return None
    ranks = {label: sum(_precedes(other, label) for other in labels) for label in labels}
    return sorted(labels, key=ranks.__getitem__) if sorted(ranks.values()) == [*range(len(labels))] else None


def order_waves(
    labels: Sequence[str], stated: Sequence[str], where: str, ask: Callable[[str], None], known: bool = False
) -> list[str]:
    """The waves to use, earliest first. `known` says that the labels are in order already."""
    if stated:
        by_key = {wave_key(label): label for label in labels}
        for label in stated:
            if wave_key(label) not in by_key:
                raise InputError(f"--waves: there is no wave {label!r}. {did_you_mean(label, labels)}")
        labels = [by_key[wave_key(label)] for label in stated]
        if twice := repeated(labels):
            raise InputError(f"--waves names {twice!r} twice.")
    if len(labels) > MAX_WAVES:
        raise InputError(
            f"There are {len(labels)} waves in {where} ({listing(labels, 6)}), and the limit is {MAX_WAVES}. "
            "Choose among them with --waves."
        )
    if not labels:
        raise InputError(f"There are no waves in {where}: every cell is empty.")
    if len(labels) < 2 and not stated:
        raise InputError(
            f"There is only one wave in {where} ({listing(labels)}). To fit it alone, name it with --waves."
        )
    if stated or known:
        return list(labels)
    if order := natural_order(labels):
        return order
    ask(
        f"The order of the waves in {where} cannot be told from their names: {listing(map(repr, labels))}. "
        "List those that are waves, earliest first: --waves FIRST,SECOND."
    )
    return list(labels)
