"""The scale of an item whose order is stated, labelled, declared or known. It is empty where it is not."""

from collections.abc import Sequence

import numpy as np

from itemsplit.data.cells import Code, answer_code, is_missing
from itemsplit.data.names import listing
from itemsplit.reading.covariates import is_missing_code
from itemsplit.reading.infer import words
from itemsplit.reading.infer.answers import Answers, Questionnaire
from itemsplit.reading.infer.labels import labelled_scale
from itemsplit.reading.infer.numeric import by_number, is_a_run
from itemsplit.reading.infer.strays import NOT_AN_ITEM
from itemsplit.reading.request import as_codes

_SAMPLE = 5000  # persons are enough to see where a word belongs


def stated(
    form: Questionnaire, each: Answers, lists: Sequence[Sequence[str]]
) -> tuple[int, list[Code]] | None:
    """The first list of `--codes` that holds all its answers, as codes or as labels, or else the nearest."""
    by_label = {answer_code(label): code for code, label in each.labels.items()}
    scales = [[by_label.get(code, code) for code in map(answer_code, texts)] for texts in lists]
    held = [sum(each.tally[code] for code in scale) for scale in scales]
    if not any(held):
        return None
    scale = scales[nearest := held.index(max(held))]
    form.spelling |= {answer_code(text): text for text in lists[nearest]}
    for code in [code for code in each.tally if code not in scale]:
        form.stray(
            each, code, f"is not among the --codes {listing(lists[nearest])}", each.seems_missing(code)
        )
    return nearest, scale


def ask_about_non_answers(form: Questionnaire, each: Answers) -> None:
    for code in list(each.tally):
        if words.means_no_answer(label := each.labels.get(code, "")):
            form.stray(each, code, f"is labelled {label!r}, but is not declared missing", True)
        elif isinstance(code, str) and words.means_no_answer(code):
            others = listing(form.texts(words.steps(each.tally.keys() - {code}, form.everywhere)))
            form.stray(each, code, f"is not one of {others}" if others else "seems to be no answer", True)


def labelled(form: Questionnaire, each: Answers) -> list[Code]:
    """Empty also where the numbers will do, if need be turned round."""
    labels = {c: text for c, text in each.labels.items() if c in each.tally or not _is_set_apart(c, form)}
    if not (found := labelled_scale(labels, each.tally)):
        return []
    named = listing(labels[code] for code in found.steps if code in labels)
    outside = [code for code in each.tally if code not in found.steps]
    whole = sorted([*found.steps, *outside], key=by_number, reverse=found.direction < 0)
    is_next = bool(found.direction) and is_a_run(whole)
    for code in outside:
        fault = (f"({labels[code]!r}) " if code in labels else "") + f"is not one of {named}"
        may_be_missing = not is_next or _is_complete(found.steps) or each.seems_missing(code)
        form.stray(each, code, fault, may_be_missing, whole if is_next else ())
    if found.direction and (is_a_run(found.steps) or not each.tally.keys() <= labels.keys()):
        each.falls = found.direction < 0
        return []
    shown = [code for code in found.steps if code in form.everywhere]
    return shown if len(shown) > 1 else found.steps


def _is_set_apart(code: Code, form: Questionnaire) -> bool:
    """As the codes are that a file declares missing, whatever their labels say."""
    return is_missing_code(code) and code not in form.everywhere and abs(by_number(code)) > 7


def _is_complete(steps: Sequence[Code]) -> bool:
    """Five or seven steps, with a middle, want no further one."""
    return len(steps) > 3 and len(steps) % 2 == 1


def categorical(form: Questionnaire, each: Answers) -> list[Code]:
    absent = as_codes([*form.missing, *each.missing])

    def levels(answers: Answers) -> list[list[Code]]:
        lists = (column.levels for column in answers.item.columns.values() if column.ordered)
        given = ([v for v in own if not is_missing(v) and not words.means_no_answer(v)] for own in lists)
        return [[code for code in map(answer_code, own) if code not in absent] for own in given]

    if not (own := levels(each)):
        return []
    form.spelling |= {answer_code(v): v for column in each.item.columns.values() for v in column.levels}
    if each.is_numeric:  # Parquet keeps only the numbers that a column shows
        own += [other for peer in form.all for other in levels(peer) if set(other) > set(own[0])]
    scale = max(own, key=len)
    is_plain = is_a_run(scale) and scale == sorted(scale, key=by_number)
    if each.is_numeric and (is_plain or any(map(is_missing_code, scale))):
        return []
    agree = all([code for code in scale if code in other] == other for other in own)
    return scale if agree and each.tally.keys() <= set(scale) else []


def worded(form: Questionnaire, each: Answers) -> list[Code]:
    if each.is_numeric:
        return []
    scale = words.steps(each.tally, form.everywhere) or words.numbered(each.tally, form.everywhere)
    if not scale:
        _ask_for_the_order(form, each)
        return list(each.tally)
    outside = [code for code in each.tally if code not in scale]
    whole = _order_by_answers(form, scale, outside) if outside else []
    is_extra = len(outside) == 1 and _is_complete(scale) and not whole
    for code in outside:
        fault = f"is not one of {listing(form.texts(scale))}"
        form.stray(each, code, fault, is_extra or each.seems_missing(code), whole)
    return scale


def _ask_for_the_order(form: Questionnaire, each: Answers) -> None:
    """Once for all items with these answers."""
    alike = [other for other in form.all if other.tally.keys() & each.tally.keys() and not other.is_numeric]
    shown = form.texts({code for other in alike for code in other.tally})
    answers = sorted(text for text in shown if not words.means_no_answer(text))
    sentences = [
        f"Items with answers in words, whose order is not known: {listing(a.item.name for a in alike)}."
    ]
    if each.recode:
        sentences.append("Their value labels differ between waves, so the numbers cannot give it.")
    sentences.append(f"List these from lowest to highest with --codes: {listing(map(repr, answers), 20)}.")
    if any("," in text for text in answers):
        sentences.append("""Put an answer with a comma in double quotes: --codes '"No, never",...'.""")
    form.table.ask(" ".join([*sentences, NOT_AN_ITEM]))


def _order_by_answers(form: Questionnaire, scale: Sequence[Code], outside: Sequence[Code]) -> list[Code]:
    """The scale with further words, placed by their givers' other answers, if that is clear."""
    codes = [*scale, *outside]
    level: dict[Code, list[np.ndarray]] = {code: [] for code in codes}
    for wave in dict.fromkeys(wave for each in form.all for wave in each.codes):
        cells = np.array([_positions(each, wave, codes) for each in form.all if wave in each.codes])
        known = (cells >= 0) & (cells < len(scale))
        sums, counts = (cells * known).sum(axis=0) - cells * known, known.sum(axis=0) - known
        for k, code in enumerate(codes):
            given = (cells == k) & (counts > 0)
            level[code].append(sums[given] / counts[given])
    rests = {code: np.concatenate(parts) for code, parts in level.items()}
    if min(map(len, rests.values())) < 10:
        return []
    order = sorted(codes, key=lambda code: rests[code].mean())
    gaps = np.diff([rests[code].mean() for code in order])
    errors = np.array([rests[code].std() / len(rests[code]) ** 0.5 for code in order])
    is_clear = (gaps > 2 * np.hypot(errors[1:], errors[:-1])).all()
    return order if is_clear and [code for code in order if code in scale] == list(scale) else []


def _positions(each: Answers, wave: str, codes: Sequence[Code]) -> np.ndarray:
    column, own = each.item.columns[wave], each.codes[wave]
    positions = [codes.index(own[v]) if own.get(v) in codes else -1 for v in column.values]
    return column.take(slice(_SAMPLE)).spread(positions, np.int64)
