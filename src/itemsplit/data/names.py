"""Lists of names as users type them. The command imports this file, so it imports no numerical library."""

import re
import shlex
from collections import Counter
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from typing import Any

from itemsplit.data.cells import as_text, fold
from itemsplit.errors import InputError, did_you_mean

Listed = str | float | Iterable[Any] | None

_ENTRY = re.compile(r'\s*"((?:[^"]|"")*)"\s*(?:,|$)|([^,]+)')


def as_list(value: Listed) -> list[str]:
    """`"a, b"`, `["a", "b"]` or one number, as a list of texts. Only a lone string is split at commas.

    An entry that holds a comma stands in double quotes, as in a CSV file.
    """
    if value is None:
        return []
    if isinstance(value, str):
        entries = (quoted.replace('""', '"') or plain for quoted, plain in _ENTRY.findall(value))
        return [entry.strip() for entry in entries if entry.strip()]
    return [as_text(part) for part in value] if isinstance(value, Iterable) else [as_text(value)]


def joined(names: Iterable[str]) -> str:
    """The text that `as_list` splits into these names."""
    return ",".join('"' + n.replace('"', '""') + '"' if "," in n or n.startswith('"') else n for n in names)


def option(name: str, values: Iterable[str]) -> str:
    """An option with a list, as a shell must be given it."""
    return f"{name} {shlex.quote(joined(values))}"


def as_range(names: Sequence[str], known: Sequence[str]) -> list[str]:
    """The names as an option takes them: `first:last`, if that means just these."""
    ends = f"{names[0]}:{names[-1]}"
    return [ends] if len(names) > 2 and matches(ends, known) == list(names) else list(names)


def listing(names: Iterable[str], most: int = 12) -> str:
    """Names for a message, cut short where there are many."""
    every = list(names)
    if len(every) <= most:
        return ", ".join(every)
    return f"{', '.join(every[: most - 2])}, ..., {every[-1]} ({len(every)} in all)"


def repeated(names: Iterable[str]) -> str | None:
    return next((name for name, count in Counter(names).items() if count > 1), None)


def lookup(name: str, known: Sequence[str]) -> str | None:
    """The known name that is `name`, or else the only one that differs from it in case or spacing alone."""
    if name in known:
        return name
    alike = {candidate for candidate in known if fold(candidate) == fold(name)}
    return alike.pop() if len(alike) == 1 else None


def matches(name: str, known: Sequence[str]) -> list[str]:
    """The known names meant by a name, a range `first:last` or a pattern with `*` and `?`."""
    if (found := lookup(name, known)) is not None:
        return [found]
    first, last = (lookup(end.strip(), known) for end in name.partition(":")[::2])
    if first and last:
        return list(known[known.index(first) : known.index(last) + 1])
    if "*" in name or "?" in name:
        # Brackets are a part of many names. They list characters only where no name has them.
        for pattern in (fold(name).replace("[", "[[]"), fold(name)):
            if alike := [candidate for candidate in known if fnmatchcase(fold(candidate), pattern)]:
                return alike
    return []


def choose(wanted: Sequence[str], known: Sequence[str], option: str, kind: str) -> list[str]:
    """The known names that an option lists, in the option's order and each once."""
    chosen = []
    for name in wanted:
        if not (found := matches(name, known)):
            raise InputError(f"{option}: there is no {kind} {name!r}. {did_you_mean(name, known)}")
        chosen += found
    return list(dict.fromkeys(chosen))


def wave_name(waves: Sequence[str], t: int) -> str:
    """As a message names it: "wave post", and "wave 2" for the t2 that only numbers it."""
    return f"wave {t + 1 if waves[t] == f't{t + 1}' else waves[t]}"
