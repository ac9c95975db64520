"""The errors that a command explains in a sentence."""

from collections.abc import Iterable
from difflib import get_close_matches
from numbers import Integral


class InputError(ValueError):
    """A file, an option or a config is wrong. The command prints the message and exits with 2."""


class WorkError(RuntimeError):
    """The input may be right, but the work cannot go on. The command prints the message and exits with 1."""


def did_you_mean(name: object, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest known one, or else what there is."""
    names = list(known)
    by_lower_case = {candidate.lower(): candidate for candidate in names}
    if close := get_close_matches(str(name).lower(), by_lower_case, n=1):
        return f"Did you mean {by_lower_case[close[0]]!r}?"
    return f"Choose from {', '.join(names[:12])}{', ...' if len(names) > 12 else '.'}"


def require_choice(what: str, value: object, choices: Iterable[str]) -> None:
    if value not in list(choices):
        raise InputError(f"There is no {what} {value!r}. {did_you_mean(value, choices)}")


def require_seed(seed: object) -> None:
    if not (isinstance(seed, Integral) and int(seed) >= 0):
        raise InputError(f"The seed must be a whole number of at least 0, not {seed!r}.")
