"""What is seriously wrong with a scale, for a clinician: one sentence for each finding, with its remedy."""

import shlex
from collections.abc import Iterable, Sequence
from contextlib import suppress

import pandas as pd

from itemsplit.data.codebook import Codebook
from itemsplit.prose.finding import number

MOST_REMARKS = 3
MOST_NAMES = 10
MOST_PAIRS = 3
NOTHING_SERIOUS = "The checks that could be made found nothing serious."


def remarks(
    waves: pd.DataFrame, items: pd.DataFrame, pairs: pd.DataFrame, categories: pd.DataFrame, book: Codebook
) -> list[str]:
    """From the frames of a `ScaleCheck`, gravest first."""
    if waves.empty:
        return []
    # A second trait makes pairs dependent and items misfit, and a crowded end lowers the reliability.
    split = waves["wave"][waves["two_traits"]]
    unrelated = _where(items, "unrelated")
    misfitting = _where(items, "misfits")
    close = _where(pairs, "dependent")
    if len(split):
        close, misfitting = close[:0], misfitting[:0]
    explained = [*unrelated["item"], *close["item"], *close["other"]]
    sentences = [
        _two_traits(_where(waves, "two_traits"), items, book),
        _unrelated(unrelated),
        _crowded(_where(waves, "crowded")),
        _unreliable(waves[waves["unreliable"] & ~waves["crowded"]]),
        _dependent(close),
        _misfitting(misfitting[~misfitting["item"].isin(explained)]),
        _rare(_where(categories, "rare"), book),
    ]
    return [sentence for sentence in sentences if sentence][:MOST_REMARKS]


def _two_traits(waves: pd.DataFrame, items: pd.DataFrame, book: Codebook) -> str:
    if waves.empty:
        return ""
    # The sets may differ a little between waves. Those of the most precise wave are named.
    clearest = waves.loc[((1 - waves["between"]) / waves["between_se"]).idxmax()]
    second = list(items["item"][(items["wave"] == clearest["wave"]) & items["second_set"]])
    reverse = {item for item, codes in zip(book.items, book.codes, strict=True) if _falls(codes)}
    which = "the reversed items " * (set(second) <= reverse < set(book.items)) + _names(second)
    at = f" (wave {clearest['wave']})" if len(waves) > 1 else ""
    return (
        f"The items do not measure one thing {_at(waves)}: {which} form a set of their own, whose trait "
        f"correlates only {number(clearest['between'])} with that of the others{at}; "
        "analyse each set by itself with --items."
    )


def _unrelated(rows: pd.DataFrame) -> str:
    if rows.empty:
        return ""
    items = rows["item"].unique()
    subject, them = (
        (f"Items {_names(items)} do", "them") if len(items) > 1 else (f"Item {items[0]} does", "it")
    )
    runs_against = (rows["loading"] + 2 * rows["loading_se"] < 0).any()
    key = "check the key (--reverse), or " if runs_against else ""
    return f"{subject} not rise with the other items {_at(rows)}; {key}leave {them} out of --items."


def _crowded(waves: pd.DataFrame) -> str:
    if waves.empty:
        return ""
    end = "floor" if waves["floor"].max() >= waves["ceiling"].max() else "ceiling"
    waves = waves[waves[end] >= waves[["floor", "ceiling"]].max(axis=1)]
    answer, way = ("lowest", "fall") if end == "floor" else ("highest", "rise")
    return (
        f"The items do not suit these persons {_at(waves)}: {'up to ' * (len(waves) > 1)}"
        f"{waves[end].max():.0%} have the {answer} possible score and cannot {way} further; "
        "do not rely on single persons' changes, and add items for that end in a next study."
    )


def _unreliable(waves: pd.DataFrame) -> str:
    if waves.empty:
        return ""
    size = f"{'as low as ' * (len(waves) > 1)}{number(waves['reliability'].min())}"
    return (
        f"A person's score is more noise than signal {_at(waves)} (reliability {size}); "
        "rely on the mean change only, or use more items."
    )


def _dependent(rows: pd.DataFrame) -> str:
    if rows.empty:
        return ""
    closest = rows.sort_values("correlation", ascending=False).drop_duplicates(["item", "other"])
    pairs = [f"{item} and {other}" for item, other in zip(closest["item"], closest["other"], strict=True)]
    more = f"; and {len(pairs) - MOST_PAIRS} more" if len(pairs) > MOST_PAIRS else ""
    subject = (
        f"Some pairs of items ({'; '.join(pairs[:MOST_PAIRS])}{more})" if pairs[1:] else f"Items {pairs[0]}"
    )
    which = "each pair" if pairs[1:] else "the two"
    return (
        f"{subject} are answered more alike than the trait explains {_at(rows)}, so scores look more precise "
        f"than they are; see whether the result holds without one of {which} (--items)."
    )


def _misfitting(rows: pd.DataFrame) -> str:
    if rows.empty:
        return ""
    items = rows["item"].unique()
    return (
        f"The answers to {_names(items)} are far from what the model expects {_at(rows)}; "
        f"see whether the result holds without {'them' if len(items) > 1 else 'it'} (--items)."
    )


def _rare(rows: pd.DataFrame, book: Codebook) -> str:
    """Only where it concerns most of the items that offer the answer, as a fault of the format."""
    for code, own in sorted(rows.groupby("code"), key=lambda pair: -len(pair[1])):
        offered = sum(code in codes[1:-1] for codes in book.codes)
        if 2 * (items := own["item"].nunique()) > offered:
            which = f"{items} of the {offered} items" if offered > 1 else own["item"].iloc[0]
            option = merge_option(str(code), own["merge_with"].mode()[0])
            return (
                f"In {which}, answer {code} is never close to being the most likely one {_at(own)}, "
                f"so persons may not tell it from its neighbours; try {option}."
            )
    return ""


def merge_option(code: str, other: str, item: str | None = None) -> str:
    """As it is typed in a shell."""
    codes = ",".join((other, code) if _falls((code, other)) else (code, other))
    value = codes if item is None else f"{item}:{codes}"
    # Standing alone, a negative code would be read as another option.
    return f"--merge{'=' if value.startswith('-') else ' '}{shlex.quote(value)}"


def not_judged(unjudged: pd.DataFrame) -> list[str]:
    """A line for each reason."""
    by_check = unjudged.groupby(["reason", "check"], sort=False)["wave"].agg(tuple).reset_index()
    return [
        f"Not judged {_at(pd.DataFrame({'wave': own['wave'].iloc[0]}))}: {_names(own['check'])} ({reason})."
        for (reason, _), own in by_check.groupby(["reason", "wave"], sort=False)
    ]


def _where(frame: pd.DataFrame, column: str) -> pd.DataFrame:
    return frame[frame[column].astype(bool)]


def _falls(codes: Sequence[str]) -> bool:
    with suppress(ValueError):
        return float(codes[0]) > float(codes[-1])
    return False


def _at(rows: pd.DataFrame) -> str:
    waves = rows["wave"].unique()
    return f"at wave{'s' * (len(waves) > 1)} {_names(waves, len(waves))}"


def _names(names: Iterable[str], most: int = MOST_NAMES) -> str:
    every = list(names)
    if len(every) > most:
        every = [*every[: most - 1], f"{len(every) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(every[:-1]), every[-1]]))
