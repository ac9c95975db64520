"""The scale of an item whose order is stated, labelled, declared or known. It is empty where it is not."""

from collections.abc import Collection, Sequence
from itertools import combinations, pairwise, product

from itemsplit.data.cells import Code, answer_code, is_missing
from itemsplit.data.names import listing, option
from itemsplit.reading import words
from itemsplit.reading.infer import evidence
from itemsplit.reading.infer.answers import Answers, Questionnaire
from itemsplit.reading.infer.labels import LabelledScale, labelled_scale
from itemsplit.reading.infer.numeric import by_number, is_a_run
from itemsplit.reading.infer.strays import NOT_AN_ITEM
from itemsplit.reading.numbers import is_missing_code
from itemsplit.reading.request import as_codes

_MOST_TRIED = 8  # items
_UNSURE = ("not sure", "unsure")  # often the middle of a scale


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
    """What reads as no answer is advised to be missing, unless it stands where a step would."""
    texts = {code: each.labels.get(code, code if isinstance(code, str) else "") for code in each.tally}
    plain = [code for code, text in texts.items() if words.means_no_answer(text)]
    loose = [code for code, text in each.labels.items() if code in texts and words.mentions_no_answer(text)]
    others = [text for code, text in each.labels.items() if code not in (*plain, *loose)]
    likely_steps = []
    for code in dict.fromkeys([*plain, *loose]):
        is_echoed = words.echoes(texts[code], others)
        is_own = sum(texts[code] in other.labels.values() for other in form.all) == 1 < len(form.all)
        if code not in each.labels:
            _ask_about_a_word(form, each, code, plain)
        elif code not in plain and is_echoed:  # "Did not apply to me", "Applied to me very much"
            continue
        elif is_echoed or (is_own and code not in plain) or _is_central(code, each, [*plain, *loose]):
            likely_steps.append(code)
        else:
            form.stray(each, code, f"is labelled {texts[code]!r}, but is not declared missing", True)
    for code in likely_steps:
        found = labelled_scale(each.labels, each.tally)
        scale = _by_numbers(form, each, falls=bool(found and found.direction < 0))
        form.doubt(each, code, f"is labelled {texts[code]!r}, which may be a step or no answer", scale)


def _ask_about_a_word(form: Questionnaire, each: Answers, word: Code, absent: Collection[Code]) -> None:
    steps = words.steps(each.tally.keys() - absent, form.everywhere)
    fault = f"is not one of {listing(form.texts(steps))}" if steps else "seems to be no answer"
    if word in _UNSURE and len(steps) in (4, 6):
        form.doubt(each, word, fault, [*steps[: len(steps) // 2], word, *steps[len(steps) // 2 :]])
    else:
        form.stray(each, word, fault, True)


def _is_central(code: Code, each: Answers, absent: Collection[Code]) -> bool:
    """Whether it parts the item's other codes into two halves."""
    others = [other for other in each.tally.keys() | each.labels.keys() if other not in absent]
    near = [gap for other in others if abs(gap := by_number(other) - by_number(code)) <= 3]
    return -1 in near and 1 in near and abs(sum(1 if gap > 0 else -1 for gap in near)) <= 1


def _by_numbers(form: Questionnaire, each: Answers, falls: bool) -> list[Code]:
    """An item's codes, with those of its labels that other items show, and without such as -99."""
    shown = {code for code, label in each.labels.items() if not words.means_no_answer(label)}
    codes = (each.tally.keys() | (shown & form.everywhere)) - as_codes(each.missing)
    apart = {c for c in codes if is_missing_code(c) and not {by_number(c) - 1, by_number(c) + 1} & codes}
    return sorted(codes - apart, key=by_number, reverse=falls)


def ask_about_misplaced_ends(form: Questionnaire, items: Sequence[Answers]) -> None:
    """In any language, those who give no answer are not the persons at the end of the scale."""
    for falls, size in product((False, True), (2, 1)):
        by_ends: dict[tuple[tuple[Code, str], ...], list[Answers]] = {}
        for each in (each for each in items if each.labels and not each.scale):
            codes, found = _by_numbers(form, each, falls), labelled_scale(each.labels, each.tally)
            unknown = each.labels.keys() - (found.known if found else ())
            if len(codes) > size + 1 and is_a_run(codes) and unknown.issuperset(codes[-size:]):
                by_ends.setdefault(tuple((c, each.labels[c]) for c in codes[-size:]), []).append(each)
        for ends, alike in by_ends.items():
            _ask_about_ends(form, alike, dict(ends), falls)


def _ask_about_ends(
    form: Questionnaire, items: Sequence[Answers], ends: dict[Code, str], falls: bool
) -> None:
    shown = {code for each in items for code in _by_numbers(form, each, falls)}
    scale = sorted(shown - ends.keys(), key=by_number, reverse=falls)
    levels = evidence.levels(items, scale, ends)
    if not evidence.fall_short(levels, scale, ends):
        return
    if any(evidence.run_against([a], [b], [*scale, *ends]) for a, b in combinations(items[:_MOST_TRIED], 2)):
        return  # the levels mean little where items are keyed in both directions
    order = evidence.by_level(levels)
    for each, (end, label) in product(items, ends.items()):
        fault = f"({label!r}) stands at the end of the scale, but its givers' other answers do not"
        if end in each.tally and (_is_complete(scale) or len(ends) > 1):
            form.stray(each, end, fault, True)
        elif end in each.tally:
            form.doubt(each, end, fault, order[::-1] if falls else order)


def labelled(form: Questionnaire, each: Answers) -> list[Code]:
    """Empty also where the numbers will do, if need be turned round."""
    labels = {c: text for c, text in each.labels.items() if c in each.tally or not _is_set_apart(c, form)}
    if not (found := labelled_scale(labels, each.tally)):
        return []
    if not found.direction and (scale := _ask_about_neighbours(form, each, found.steps)):
        return scale
    named = listing(labels[code] for code in found.steps if code in labels)
    outside = [code for code in each.tally if code not in found.steps]
    whole = sorted([*found.steps, *outside], key=by_number, reverse=found.direction < 0)
    is_next = bool(found.direction) and is_a_run(whole)
    is_extra = _is_complete(found.steps) and not _is_complete(whole)
    for code in outside:
        fault = (f"({labels[code]!r}) " if code in labels else "") + f"is not one of {named}"
        if not (is_next and code in labels and _may_end(code, each, found)):
            may_be_missing = not is_next or _is_complete(found.steps) or each.seems_missing(code)
            form.stray(each, code, fault, may_be_missing, whole if is_next else ())
        elif is_extra:
            form.doubt(each, code, fault, whole)
    steps = [code for code in whole if code in found.steps or code in each.tally]
    if found.direction and (is_a_run(steps) or not each.tally.keys() <= labels.keys()):
        each.falls = found.direction < 0
        return each.scale
    shown = [code for code in found.steps if code in form.everywhere]
    return shown if len(shown) > 1 else found.steps


def _may_end(code: Code, each: Answers, found: LabelledScale) -> bool:
    """As `Extreme` may, right after `Severe`."""
    known = sorted(found.known, key=lambda step: -abs(by_number(step) - by_number(code)))
    labels = [each.labels[step] for step in known]
    return is_a_run([known[-1], code]) and words.may_follow(each.labels[code], labels)


def _ask_about_neighbours(form: Questionnaire, each: Answers, ladder: Sequence[Code]) -> list[Code]:
    """Where a known scale would only swap neighbours, the author's numbers are as good evidence."""
    for falls in (False, True):
        own = [code for code in _by_numbers(form, each, falls) if code in each.labels]
        steps = iter(code for code in ladder if code in own)
        usual = [next(steps) if code in ladder else code for code in own]
        if own != usual and all(abs(own.index(code) - k) <= 1 for k, code in enumerate(usual)):
            alike = [other for other in form.all if other.labels == each.labels]
            if evidence.by_level(evidence.levels(alike, usual)) == usual:
                own, usual = usual, own
            first, second = (option("--codes", map(each.labels.__getitem__, order)) for order in (own, usual))
            form.table.ask(
                f"The numbers and the words of the value labels give two orders for "
                f"{listing(other.item.name for other in alike)}. If this is the order, add {first}. "
                f"Otherwise add {second}."
            )
            return own
    return []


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
        return sorted(each.tally, key=str)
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
    levels = evidence.levels(form.all, scale, outside)
    order = evidence.by_level(levels)
    is_clear = all(levels[high].above(levels[low]) > 1 for low, high in pairwise(order))
    return order if is_clear and [code for code in order if code in scale] == list(scale) else []
