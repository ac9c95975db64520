"""`--merge`: neighbouring answers that get one score."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

from itemsplit.data.cells import Code, answer_code, as_code, as_text, fold
from itemsplit.data.codebook import Coding
from itemsplit.data.names import as_list, choose, listing
from itemsplit.errors import InputError
from itemsplit.reading.request import ByItem


class _Request(NamedTuple):
    items: list[str]  # none, for all that have the codes
    codes: list[str]


def merged(codings: Mapping[str, Coding], merge: ByItem, notes: list[str]) -> dict[str, Coding]:
    """Merges that overlap make one category."""
    scores = {name: _scores(coding) for name, coding in codings.items()}
    joined: dict[str, set[int]] = {name: set() for name in scores}  # the scores that join the one below
    for request in _requests(merge, {code for own in scores.values() for code in own}):
        for name in _chosen(request, scores, notes):
            run = sorted({scores[name][answer_code(text)] for text in request.codes})
            if len(run) < 2 or run[-1] - run[0] >= len(run):
                order = listing(codings[name].written(), 20)
                raise InputError(
                    f"--merge: {listing(request.codes)} are not neighbouring answers of item {name!r}, whose "
                    f"codes are {order}. List two or more, with all that lie between them."
                )
            joined[name].update(run[1:])

    codings = dict(codings)
    for name in filter(joined.get, joined):
        own = codings[name].scores
        new = list(accumulate((score not in joined[name] for score in range(1, len(own))), initial=0))
        if not new[-1]:
            raise InputError(
                f"--merge would leave item {name!r} with one category. Merge fewer codes, or name the items "
                "to merge, as in --merge 'q1,q2:0,1'."
            )
        codings[name] = replace(codings[name], scores={code: new[score] for code, score in own.items()})
    return codings


def _scores(coding: Coding) -> dict[Code, int]:
    """By code, and by the label that the file gives a code."""
    labelled = {as_code(label): coding.scores[c] for c, label in coding.labels.items() if c in coding.scores}
    return labelled | {answer_code(code): score for code, score in coding.scores.items()}


def _requests(merge: ByItem, known: Collection[Code]) -> list[_Request]:
    """From `"2,3"`, `"q5:2,3"`, `[2, 3]` or `{"q5": [2, 3]}`, or a list of several of these."""
    if merge is None:
        return []
    if isinstance(merge, Mapping):
        return [
            _Request(as_list(names), each.codes)
            for names, codes in merge.items()
            for each in _requests(codes, known)
        ]
    if isinstance(merge, str) and not all(answer_code(text) in known for text in as_list(merge)):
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
        name: [text for text in request.codes if answer_code(text) not in scores[name]]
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
