"""Which columns are items, when the user has not said. What a column holds counts before its name."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from statistics import median_low

import numpy as np

from itemsplit.data.cells import Code, fold
from itemsplit.data.names import listing
from itemsplit.reading.infer.evidence import relations
from itemsplit.reading.items import Item, answered_rows, answers_of, as_numbers, numbered_cells

# Names that are never an item's among numbered ones: survey programs' own columns, and the plainest facts.
_NO_QUESTION = re.compile(
    r"id|sex|gender|female|male|group|arm|finished|status|progress|consent|missing|missrel|q_viewer|"
    r"(last|max)page|redcap_.*|.*_complete"
)
_SUMMARY = "total|tot|sum|mean|avg|score"
_BACKGROUND = re.compile(
    r"treatment|treat|condition|site|cent(re|er)|study|cohort|"
    r"education|educ?|bmi|weight|height|time|wave|visit|year|duration|comments?|notes?|"
    rf"(.*[\W_])?(age|date|dob|{_SUMMARY}|timestamp|complete|completed)([\W_].*)?|"
    r".*(total|sumscore)"
)
FAMILY = 3  # so many names that differ only in a number make a questionnaire
_SENTENCE = 4  # so many words make a question, and not a variable's name
_ENOUGH_PAIRS = 30

Tallies = Mapping[Item, Counter[Code]]


def _families(items: Collection[Item]) -> dict[Item, str]:
    """Numbered items, by the shape of their names: q1, q2, q3, or else q1_sad, q2_tired, q3_tense."""
    for number in (r"\d+(?:[a-z]\b)?", r"\d+.*"):
        shapes = {item: re.sub(number, "#", fold(item.name)) for item in items}
        sizes = Counter(shapes.values())
        family = {item: shape for item, shape in shapes.items() if "#" in shape and sizes[shape] >= FAMILY}
        if 2 * len(family) > len(items):
            break
    return family


def note_strangers(items: Sequence[Item], notes: list[str]) -> None:
    family = _families(items)
    if len(items) > len(family) > len(items) / 2:
        names = listing(item.name for item in items if item not in family)
        notes.append(f"Read as items, though named unlike the rest: {names}. --items chooses the items.")


def likely_items(candidates: Sequence[Item], missing: Collection[Code]) -> list[Item]:
    """The columns that hold the items' codes. Those with the name of something else are marked `doubtful`.

    One of several numbered items is never left out for its values: a fault must be shown, not hidden.
    """
    tallies = {item: item.tally(missing) for item in candidates if not item.varied}
    suspects = _named_as_background(candidates)
    named = [item for item in candidates if item not in suspects]
    rest = _without_long_scales([item for item in named if tallies.get(item, True) or item.fault], tallies)
    if family := _families(rest):
        rest = [item for item in rest if item in family or not _is_constant(item, tallies)]
    led = 2 * len(family) > len(rest)  # the numbered items set the standard
    peers = [item for item in (family if led else rest) if item in tallies]
    shown = Counter(code for item in peers for code in tallies[item])
    common = {code for code, count in shown.items() if 2 * count > len(peers)}
    usual = set(shown) if led else common | {"yes", "no"}
    if (
        not led
        and 2 * sum(count for code, count in shown.items() if isinstance(code, float)) >= shown.total()
    ):
        usual |= set(map(float, range(-3, 11)))

    def is_item(item: Item) -> bool:
        tally = tallies[item]
        answers = tally.keys() & usual
        mostly = sum(tally[code] for code in answers) > (0.9 if led else 0.5) * tally.total()
        # Many cells of one undeclared missing code do not make an item something else.
        is_like = mostly or len(tally) - 1 == len(answers) > 1 or bool(item.fault and not led)
        return is_like and not (led and _on_other_rows(item, peers, missing))

    def has_the_codes(item: Item) -> bool:
        tally = tallies.get(item, Counter())
        if led and _NO_QUESTION.fullmatch(fold(item.name)):
            return False
        if led and len(common) < 3:  # many facts have two codes, so these alone say nothing
            return (
                bool(tally) and tally.keys() == common and relations([item], peers, missing)[item] == "alike"
            )
        mostly = sum(tally[code] for code in shown) > 0.95 * tally.total()
        return mostly and len(tally.keys() & common) >= max(2, min(3, len(common)))

    chosen = {item for item in rest if item in family or is_item(item)}
    found = [
        item if item in chosen else replace(item, doubtful=True)
        for item in candidates
        if item in chosen or (item in suspects and has_the_codes(item))
    ]
    return found or named  # if nothing is left, the check of codes can say what is wrong with them


def _named_as_background(items: Sequence[Item]) -> set[Item]:
    suspects = {
        item
        for item in items
        if len(re.findall(r"[^\W\d]{2,}|\bi\b", name := fold(item.name))) < _SENTENCE
        and (_BACKGROUND.fullmatch(name) or _NO_QUESTION.fullmatch(name))
    }
    if 2 * len(numbered := _families(suspects)) > len(items):  # q1_score, q2_score, ...
        suspects -= numbered.keys()
    return suspects


def _is_constant(item: Item, tallies: Tallies) -> bool:
    """But a box that is ticked or empty is not."""
    tally, cells = tallies[item], sum(len(column.index) for column in item.columns.values())
    return len(tally) == 1 and tally.total() >= max(_ENOUGH_PAIRS, 0.9 * cells)


def _on_other_rows(item: Item, peers: Sequence[Item], missing: Collection[Code]) -> bool:
    """A field of another form is never filled in a row that holds the questionnaire."""
    if "" not in item.columns:
        return False
    rows = len(item.columns[""].index)
    own = answered_rows([item.columns[""]], missing, rows)
    return not (own & answered_rows([peer.columns[""] for peer in peers], missing, rows)).any()


def _without_long_scales(items: Sequence[Item], tallies: Tallies) -> list[Item]:
    """Sum scores and measurements take far more values than the items beside them."""
    sizes = {item: len(tallies[item]) for item in items if item in tallies}
    if not sizes:
        return []
    most = max(2 * median_low(sizes.values()), 6)
    short = {item for item, size in sizes.items() if size <= most}
    family = _families(items)
    questionnaires = {family[item] for item in short if item in family}
    kept = [item for item in items if item in short or family.get(item) in questionnaires]
    parts = {
        shape: [item for item in kept if item in short and family.get(item) == shape]
        for shape in questionnaires
    }
    return [item for item in kept if item in short or not _is_sum(item, parts[family[item]], tallies)]


def _is_sum(item: Item, parts: Sequence[Item], tallies: Tallies) -> bool:
    """CDISC numbers a questionnaire's total like its items, whose answers may be words."""
    if all(_are_words(tallies[part]) for part in parts):
        return item in tallies and all(isinstance(code, float) for code in tallies[item])
    wave = next(iter(item.columns))
    total = as_numbers(item.columns[wave], rows=1000)
    for count in range(len(parts), max(len(parts) - 2, 1), -1):  # a last question may not count
        columns = (
            as_numbers(part.columns[wave], rows=1000) for part in parts[:count] if wave in part.columns
        )
        gap = total - sum(columns)
        if len(gap := gap[~np.isnan(gap)]) >= 10 and not gap.any():
            return True
    return False


def totals(items: Sequence[Item], missing: Collection[Code]) -> list[Item]:
    """Those with more values than most, and the name of a total or the sum of the others."""
    sizes = {item: max(len(column.counts) for column in item.columns.values()) for item in items}
    usual, longest = median_low(sizes.values()), max(items, key=sizes.__getitem__)
    # Its many values speak against the column already, so the word need not stand apart.
    named = [item for item in items if re.search(rf"({_SUMMARY})(?![^\W\d_])", fold(item.name))]
    if 2 * len(named) < len(items) and (found := [item for item in named if sizes[item] > usual]):
        return found
    if sizes[longest] == usual or longest.varied:
        return []
    tallies = {item: item.tally(missing) for item in items if not item.varied}
    return [longest] if _is_sum(longest, [item for item in tallies if item is not longest], tallies) else []


def confirmed_items(items: Sequence[Item], missing: Collection[Code]) -> list[Item]:
    """With a column for each wave: without what depends on the person alone, or on the wave alone."""
    family = _families([item for item in items if not item.doubtful])
    is_one_wave = all(len(item.columns) == 1 for item in items)

    def is_kept(item: Item) -> bool:
        if item.doubtful and is_one_wave:
            return not _NO_QUESTION.fullmatch(fold(item.name)) and 2 * len(family) <= len(items)
        return item in family or _may_be_answers(item, missing)

    return list(filter(is_kept, items)) or list(items)


def unclear_items(items: Sequence[Item], missing: Collection[Code], by_rows: bool) -> dict[Item, bool]:
    """Those for which the evidence is weak either way, and whether each is more likely an item than not.

    `by_rows` says that no name shows a wave, so that a column which one wave alone has may be any fact.
    """
    family = {*_families(items), *_in_gaps(items, missing)}
    codes = {item: item.tally(missing).keys() for item in items if not item.varied}
    strangers = [item for item in codes if item not in family]
    # Steps of agreement make an item, whatever it is called.
    named = {i for i in strangers if i.doubtful and not (len(codes[i]) > 2 and _are_words(codes[i]))}
    once = {i for i in strangers if by_rows and waves_answered(i, missing) == 1 < len(i.columns)}
    is_led = 2 * len(family) > len(items)
    sure = [item for item in codes if (item in family if is_led else item not in named and item not in once)]
    if not strangers or not sure:
        return {}
    related = relations(strangers, sure, missing)
    usual = median_low([len(codes[item]) for item in sure])
    stems = Counter(_stem(fold(item.name)) for item in strangers)

    def is_unclear(item: Item) -> bool:
        if item in once or related[item] == "alien":
            return True
        if is_led:
            is_fact = len(codes[item]) <= 2 and (usual > 2 or related[item] == "unrelated")
            return item in named or is_fact or stems[_stem(fold(item.name))] > 1
        return item in named and (len(item.columns) == 1 or related[item] != "alike")

    def is_likely(item: Item) -> bool:
        is_other = is_led or item in once or _NO_QUESTION.fullmatch(fold(item.name))
        return related[item] == "alike" or (related[item] == "unclear" and not is_other)

    return {item: is_likely(item) for item in filter(is_unclear, strangers)}


def waves_answered(item: Item, missing: Collection[Code]) -> int:
    return sum(bool(answers_of(column, missing)) for column in item.columns.values())


def _in_gaps(items: Sequence[Item], missing: Collection[Code]) -> dict[Item, str]:
    """Such as q4_r, or q4_1 and q4_2, with the codes of q1, q2, q3 and q5, and no q4: each with that stem."""
    plain = {item: found for item in items if (found := re.fullmatch(r"(\D+)(\d+)", fold(item.name)))}
    if not plain:
        return {}
    stem = Counter(found[1] for found in plain.values()).most_common(1)[0][0]
    numbers = {int(found[2]): item for item, found in plain.items() if found[1] == stem and not item.varied}
    codes = {code for item in numbers.values() for code in item.tally(missing)}
    variant = re.compile(rf"(?:r|rev)?_?{re.escape(stem)}(\d+)(\D.*)?")
    filling = {
        item: int(found[1])
        for item in items
        if (found := variant.fullmatch(fold(item.name))) and int(found[1]) not in numbers and not item.varied
        if (own := item.tally(missing).keys()) <= codes and 2 * len(own) > len(codes)
    }
    run = {*numbers, *filling.values()}
    if not 0 < len(filling) <= len(numbers) or max(run) - min(run) >= len(run):
        return {}
    return dict.fromkeys(filling, _stem(f"{stem}1"))


def _are_words(codes: Collection[Code]) -> bool:
    return all(isinstance(code, str) for code in codes)


def _may_be_answers(item: Item, missing: Collection[Code]) -> bool:
    first, *later = by_wave = numbered_cells(item, missing)
    values = [np.unique(cells[cells >= 0]).tolist() for cells in by_wave]
    of_wave = all(len(each) == 1 for each in values) and values[0] != values[-1]
    if item.doubtful:  # it must show that it is an item
        pairs = sum(np.count_nonzero((first >= 0) & (other >= 0)) for other in later)
        changes = sum(np.count_nonzero((first >= 0) & (other >= 0) & (first != other)) for other in later)
        return not of_wave and bool(changes >= max(2, pairs / 10))
    never_changes = bool(later) and all(always_agree(first, other) for other in later)
    return not (never_changes or (of_wave and len(first) >= _ENOUGH_PAIRS))


def always_agree(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether two readings of the same persons (-1 where missing) always agree, though persons differ."""
    both = (first >= 0) & (second >= 0)
    if both.sum() < _ENOUGH_PAIRS or (first[both] != second[both]).any():
        return False
    # A rare symptom can be unchanged by chance, so ask for a fair number of persons off the usual value.
    return bool(both.sum() - np.bincount(first[both]).max() >= 10)


def questionnaires(items: Sequence[Item], missing: Collection[Code]) -> list[list[str]]:
    """The groups of items whose names have one stem."""
    by_stem: dict[str, list[str]] = {}
    in_gaps = _in_gaps(items, missing)
    for item in items:
        by_stem.setdefault(in_gaps.get(item, _stem(fold(item.name))), []).append(item.name)
    return [names for names in by_stem.values() if len(names) >= FAMILY]


def _stem(name: str) -> str:
    """What the items of one questionnaire share: `phq` of phq1, `q2_` of Q2_5, `gad` of gad_worry."""
    for form in (r"(.*\D|)\d+[a-z]?\]?", r"(.+) \[.*", r"([^\W\d_]+)(?:\d+[\W_]|_).*"):
        if shared := re.fullmatch(form, name):
            return shared[1].rstrip("_ .")
    return name
