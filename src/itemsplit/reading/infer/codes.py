"""From the codes that a file writes to scores 0, 1, ...: one mapping for each item, over all its waves."""

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from itemsplit.data.cells import Code, answer_code, as_text
from itemsplit.data.codebook import Coding
from itemsplit.data.names import choose, listing, option
from itemsplit.data.responses import MAX_CATEGORIES
from itemsplit.errors import InputError
from itemsplit.reading.infer import evidence, numeric, ordered, strays
from itemsplit.reading.infer.answers import Answers, Questionnaire
from itemsplit.reading.infer.labels import labelled_scale
from itemsplit.reading.infer.numeric import by_number
from itemsplit.reading.items import filled_cells, labels_of
from itemsplit.reading.request import Request
from itemsplit.reading.words import means_no_answer

BLANK = "(blank)"
_ENOUGH = 20  # answers, to tell boxes that are ticked, or the end of a scale, from chance


def find_codings(form: Questionnaire, request: Request) -> dict[str, Coding]:
    """An item's scale is from the first of these that gives one: `--codes`, the value labels, an ordered
    categorical, known words, or whole numbers. Every code that fits none is asked about."""
    reverse = choose(request.listed("reverse"), [each.item.name for each in form.all], "--reverse", "item")
    lists, used = request.code_lists(), set()
    answered = [each for each in form.all if each.tally]
    are_ticks = not lists and _are_ticks(form, answered, request.blank_is_lowest)
    for each in answered:
        if are_ticks:
            each.scale = [BLANK, *each.tally]
        elif found := ordered.stated(form, each, lists):
            used.add(found[0])
            each.scale = found[1]
    unstated = [each for each in answered if not each.scale]
    for each in unstated:
        ordered.ask_about_non_answers(form, each)
    ordered.ask_about_misplaced_ends(form, unstated)
    for each in (each for each in unstated if not each.scale):
        each.scale = (
            ordered.labelled(form, each) or ordered.categorical(form, each) or ordered.worded(form, each)
        )
    numeric.find_scales(form, [each for each in answered if not each.scale], reverse)
    _ask_about_directions(form, [each for each in unstated if each.scale], reverse)

    for question in strays.questions(form.strays, {each.item: each.tally for each in form.all}, form.missing):
        form.table.ask(question)
    if lists:
        _check_lists(form, lists, used)
    else:
        _ask_about_shifted_waves(form)
        _note_labels(form)
    if (are_ticks or request.blank_is_lowest) and not request.blank_waves:
        _ask_about_empty_waves(form)
    _note_close_missing_codes(form)
    shortest = min((each.scale for each in form.all if each.scale), key=len, default=[0.0, 1.0])
    return {
        each.item.name: _coding(form, each, each.scale or shortest, each.item.name in reverse, request)
        for each in form.all
    }


def _coding(
    form: Questionnaire, each: Answers, scale: Sequence[Code], is_reversed: bool, request: Request
) -> Coding:
    codes = form.texts(scale)
    if len(codes) > MAX_CATEGORIES:
        raise InputError(
            f"Item {each.item.name!r} has {len(codes)} categories ({listing(codes, 6)}), and the limit is "
            f"{MAX_CATEGORIES}. {strays.NOT_AN_ITEM}"
        )
    return Coding(
        scores={code: score for score, code in enumerate(codes)},
        reversed=is_reversed,
        labels={form.written(code): each.labels[code] for code in sorted(each.labels, key=by_number)},
        missing=tuple(each.missing),
        recode={
            wave: {as_text(c): own[c] for c in sorted(own, key=by_number)}
            for wave, own in each.recode.items()
        },
        blank=codes[0] if request.blank_is_lowest or scale[0] == BLANK else None,
    )


def _are_ticks(form: Questionnaire, answered: Sequence[Answers], is_stated: bool) -> bool:
    """Each item has one code, and otherwise empty cells."""
    if any(len(each.tally) > 1 for each in answered):
        return False
    has_blanks = all(any("" in column.counts for column in each.item.columns.values()) for each in answered)
    if is_stated or not has_blanks or sum(each.tally.total() for each in answered) < _ENOUGH:
        return is_stated
    form.table.ask(
        f"Every item has one answer only ({listing(sorted(form.texts(form.everywhere)), 6)}), and empty "
        "cells. If those are boxes that were not ticked, add --blank-is-lowest."
    )
    return True


def _ask_about_empty_waves(form: Questionnaire) -> None:
    """Persons who left the study look like persons who ticked nothing, but they come on top of those."""
    items = [each.item for each in form.all]
    waves = dict.fromkeys(wave for item in items for wave in item.columns)
    counts = {wave: np.bincount(filled_cells(items, wave), minlength=2) for wave in waves}
    fewest = min(own[0] for own in counts.values())
    for wave, (empty, single, *_) in counts.items():
        if empty > single and empty - fewest > 3 * (empty + fewest) ** 0.5:
            form.table.ask(
                f"At wave {wave}, {empty:,} persons have only empty cells, against {fewest:,} at another "
                "wave. If they did not take part, add --blank-waves missing. If they gave the lowest answer "
                "to every item, add --blank-waves lowest."
            )
            return


def _check_lists(form: Questionnaire, lists: Sequence[Sequence[str]], used: set[int]) -> None:
    for codes in (codes for k, codes in enumerate(lists) if k not in used):
        form.table.ask(
            f"--codes: no item has just the answers {listing(codes, 20)}. The items' codes are "
            f"{listing(sorted(form.texts(form.everywhere)), 20)}."
        )
    shown = form.everywhere | {answer_code(label) for each in form.all for label in each.labels.values()}
    if idle := [text for texts in lists for text in texts if answer_code(text) not in shown]:
        form.table.notes.append(f"--codes lists answers that occur nowhere: {listing(idle)}.")


def _ask_about_directions(form: Questionnaire, items: Sequence[Answers], reverse: Collection[str]) -> None:
    """Labels may turn all items with the same codes round. To turn only some could undo the author's key."""
    by_codes: dict[tuple[Code, ...], list[Answers]] = {}
    for each in (each for each in items if each.is_numeric):
        by_codes.setdefault(tuple(sorted(each.scale, key=by_number)), []).append(each)
    scales, turned, against = [], [], []
    for codes, alike in sorted(by_codes.items(), key=lambda pair: len(pair[0])):
        falling = [each for each in alike if each.falls]
        if not falling or not (others := [each for each in alike if not each.falls]):
            scales.append(alike[0].scale)
            continue
        rising = [each for each in others if labelled_scale(each.labels, each.tally)]
        falls = len(falling) > len(rising)
        scales.append(sorted(codes, key=by_number, reverse=falls))
        turned += falling
        against += [(others if falls else falling, evidence.run_against(falling, others, codes))]
    if not turned:
        return
    alike_advice = " ".join(option("--codes", form.texts(scale)) for scale in scales)
    names = {each.item.name for some, _ in against for each in some} ^ set(reverse)
    to_reverse = [each.item.name for each in form.all if each.item.name in names]
    choices = [
        f"If a code means the same for the trait in all, as when some are reverse-scored already, add "
        f"{alike_advice}.",
        f"If the labels are to decide, add {alike_advice}"
        + f" {option('--reverse', to_reverse)}" * bool(to_reverse)
        + ", without your own --reverse" * bool(reverse)
        + ".",
    ]
    form.table.ask(
        f"The value labels of {listing(each.item.name for each in turned)} fall as their codes rise, and "
        "those of other items with these codes do not. "
        + " ".join(choices[::-1] if not reverse and all(is_so for _, is_so in against) else choices)
    )


def _ask_about_shifted_waves(form: Questionnaire) -> None:
    """Codes 0 to 3 at one wave and 1 to 4 at another would pass for a large change."""
    usual = Counter(tuple(each.scale) for each in form.all).most_common(1)[0][0]
    by_wave: dict[str, Counter[Code]] = {}
    for each in (each for each in form.all if tuple(each.scale) == usual):
        for wave in each.codes:
            by_wave.setdefault(wave, Counter()).update(each.tally_at(wave))

    def lacking(absent: Code, common: Code) -> list[str]:
        return [w for w, n in by_wave.items() if not n[absent] and n[common] >= max(_ENOUGH, n.total() / 20)]

    if len(usual) > 2 and (low := lacking(usual[-1], usual[0])) and (high := lacking(usual[0], usual[-1])):
        codes = form.texts(usual)
        form.table.ask(
            f"The waves seem to be coded differently: {codes[0]} to {codes[-2]} at wave {low[0]}, and "
            f"{codes[1]} to {codes[-1]} at wave {high[0]}. Give one of them a `recode` in a codebook "
            "(`itemsplit codebook`), or if the codes mean the same at each wave, add "
            f"{option('--codes', codes)}."
        )


def _note_labels(form: Questionnaire) -> None:
    turned = (a for a in form.all if a.recode or (a.labels and a.scale != sorted(a.scale, key=by_number)))
    if names := listing(each.item.name for each in turned):
        form.table.notes.append(f"Scored by their labels, and not by their numbers: {names}.")


def _note_close_missing_codes(form: Questionnaire) -> None:
    """Beside or within a scale, a code may be missing in some items and an answer in others."""
    for code in (code for code in map(answer_code, form.missing) if isinstance(code, float)):
        close = [each.item for each in form.all if code - 1 in each.scale or code + 1 in each.scale]
        labels = (labels_of(column).get(code, "") for item in close for column in item.columns.values())
        cells = {item.name: count for item in close if (count := item.tally(())[code])}
        if cells and not all(map(means_no_answer, labels)):
            form.table.notes.append(
                f"The missing code {code:g} adjoins the answers of {listing(cells)}, and stands in "
                f"{sum(cells.values()):,} of their cells. For some items only: --missing ITEMS:{code:g}."
            )
