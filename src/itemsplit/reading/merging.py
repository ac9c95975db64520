"""`--merge`: neighbouring answers that get one score."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from itemsplit.data.cells import Code, as_code, as_text, fold
from itemsplit.data.entry import Entry, apparent_entry
from itemsplit.data.names import Listed, as_list, choose, listing
from itemsplit.data.responses import MISSING
from itemsplit.errors import InputError
from itemsplit.reading.items import Item

Merges = Listed | Mapping[str, Listed]


class _Request(NamedTuple):
    items: list[str]  # none, for all that have the codes
    codes: list[str]


class Merged(NamedTuple):
    codes: tuple[tuple[str, ...], ...]  # by item and score
    into: dict[str, dict[str, str]]  # by item: a code of the file -> the merged code that holds it
    entry: Entry | None  # a cut-off that the first sums show, which merging would hide


def merge_scores(
    by_item: np.ndarray,
    items: Sequence[Item],
    codes: Sequence[tuple[str, ...]],
    merge: Merges,
    reverse: Collection[str],
    notes: list[str],
) -> Merged:
    """Changes the scores, which are by wave, item and person. Merges that overlap make one category."""
    scores = {item.name: _scores(item, own) for item, own in zip(items, codes, strict=True)}
    joined: dict[str, set[int]] = {name: set() for name in scores}  # the scores that join the one below
    for request in _requests(merge, {code for own in scores.values() for code in own}):
        for name in _chosen(request, scores, notes):
            run = sorted({scores[name][as_code(text)] for text in request.codes})
            if len(run) < 2 or run[-1] - run[0] >= len(run):
                order = listing(codes[list(scores).index(name)], 20)
                raise InputError(
                    f"--merge: {listing(request.codes)} are not neighbouring answers of item {name!r}, whose "
                    f"codes are {order}. List two or more, with all that lie between them."
                )
            joined[name].update(run[1:])

    entry = apparent_entry(by_item[0].T, {}) if any(joined.values()) else None
    written, into = list(codes), {}
    for i, (name, own) in enumerate(zip(scores, codes, strict=True)):
        if not joined[name]:
            continue
        new = np.cumsum([score not in joined[name] for score in range(len(own))]) - 1
        if not new[-1]:
            raise InputError(
                f"--merge would leave item {name!r} with one category. Merge fewer codes, or name the items "
                "to merge, as in --merge 'q1,q2:0,1'."
            )
        held = [[own[k] for k in np.flatnonzero(new == score)] for score in range(new[-1] + 1)]
        written[i] = tuple(" or ".join(each[::-1] if name in reverse else each) for each in held)
        into[name] = {code: written[i][k] for code, k in zip(own, new, strict=True) if len(held[k]) > 1}
        by_item[:, i] = np.append(new, MISSING).astype(np.int8)[by_item[:, i]]
    return Merged(tuple(written), into, entry)


def _scores(item: Item, codes: Sequence[str]) -> dict[Code, int]:
    """By code, and by the label that the file gives a code."""
    scores = {as_code(code): score for score, code in enumerate(codes)}
    labelled = {
        as_code(label): scores[as_code(value)]
        for column in item.columns.values()
        for value, label in column.value_labels.items()
        if as_code(value) in scores
    }
    return labelled | scores


def _requests(merge: Merges, known: Collection[Code]) -> list[_Request]:
    """From `"2,3"`, `"q5:2,3"`, `[2, 3]` or `{"q5": [2, 3]}`, or a list of several of these."""
    if merge is None:
        return []
    if isinstance(merge, Mapping):
        return [
            _Request(as_list(names), each.codes)
            for names, codes in merge.items()
            for each in _requests(codes, known)
        ]
    if isinstance(merge, str) and not all(as_code(text) in known for text in as_list(merge)):
        names, _, codes = merge.rpartition(":")  # the last, since q1:q5 is a range
        return [_Request(as_list(names), as_list(codes))]
    if isinstance(merge, str) or not isinstance(merge, Iterable):
        return [_Request([], as_list(merge))]
    parts = list(merge)
    if parts and not any(_is_a_merge(part, known) for part in parts):
        return [_Request([], as_list(parts))]
    return [request for part in parts for request in _requests(part, known)]


def _is_a_merge(part: object, known: Collection[Code]) -> bool:
    """And not one code, which may have a comma too."""
    if isinstance(part, str):
        return "," in part and fold(part) not in known
    return isinstance(part, Iterable)


def _chosen(request: _Request, scores: Mapping[str, Mapping[Code, int]], notes: list[str]) -> list[str]:
    if len(request.codes) < 2:
        raise InputError("--merge lists two or more answers, as in --merge 2,3 or --merge 'q5:2,3'.")
    named = choose(request.items, list(scores), "--merge", "item")
    lacks = {
        name: [text for text in request.codes if as_code(text) not in scores[name]]
        for name in named or scores
    }
    lacking = [name for name in lacks if lacks[name]]
    if lacking and (named or len(lacking) == len(lacks)):
        name = min(lacking, key=lambda name: len(lacks[name]))
        who = (
            f"item {name!r} lacks"
            if named
            else f"no item has all of {listing(request.codes)}; {name!r} lacks"
        )
        raise InputError(
            f"--merge: {who} the code {lacks[name][0]!r}. Give the file's own codes or labels, not the "
            f"scores: {listing(map(as_text, sorted(scores[name], key=scores[name].__getitem__)), 20)}."
        )
    if lacking:
        notes.append(f"Items that lack one of {listing(request.codes)} were not merged: {listing(lacking)}.")
    return [name for name in lacks if not lacks[name]]
