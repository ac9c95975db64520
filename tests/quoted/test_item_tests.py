"""Table 4 and the table of drift, against likelihood ratios between the twin's fits."""

from functools import cache

import numpy as np
import pytest
from quoted.analyses import WITHIN, draw, item_names, wide
from quoted.pages import Interval, assert_table
from quoted.twin import Twin, ratio

import itemsplit

TEST = "LR", "df", "p", "Adj. p"
KEYS = "statistic", "df", "p", "p_adjusted"


def adjusted(ratios):
    """Each item's statistic, df and p, with Benjamini and Hochberg's adjusted p by its definition."""
    p = np.array([test.p for test in ratios.values()])
    return {
        item: [*test, min(len(p) * larger / (p <= larger).sum() for larger in p[p >= test.p])]
        for item, test in ratios.items()
    }


@cache
def last_pass(case):
    """The model in which the items are tested."""
    if case.one_pass:
        return case.unsplit
    return case.unsplit.treating(**case.forms | dict.fromkeys(case.split, "drift and shift"))


def assert_stored(stored, expected):
    assert list(stored) == list(expected)
    for item, values in expected.items():
        assert [stored[item][key] for key in KEYS] == pytest.approx(values, rel=WITHIN, abs=0), item


def test_table_4_has_each_items_parameters_test_and_shift(case):
    ratios, shifts = {}, {}
    for item in case.items:
        shifted = last_pass(case).treating(**{item: "drift and shift"})
        full = shifted.treating(**{item: "free"}) if case.one_pass else shifted
        ratios[item] = ratio(shifted.treating(**{item: "paired"}), full)
        shifts[item] = shifted.estimate(lambda p, item=item: p[f"{item} s"])
    tests = adjusted(ratios)
    assert case.split == [item for item, (*_, p, q) in tests.items() if (p if case.one_pass else q) <= 0.05]

    previous, rows = (0, 1) if case.answers.max() == 1 else (), []
    for item, shift in shifts.items():
        first = case.final.slope(item).estimate, case.final.location(item)
        later = [case.final.location(f"{item}_t2_prev{x}") if item in case.split else None for x in previous]
        size = shift.estimate, Interval(shift.lower, shift.upper)
        rows.append([item, *first, *later, *tests[item], *size, case.finding_of(item)])
    headings = ["Item", "First wave: Slope", "First wave: Location"]
    headings += [f"Later location: After {x}" for x in previous]
    headings += [*(f"Test of dependence: {name}" for name in TEST), "Size: Shift"]
    names = [heading.replace(":", "") for heading in headings]
    names += ["Size 95% interval lower", "Size 95% interval upper", "Finding"]
    headings += ["Size: 95% interval", "Finding"]
    grid = case.page.table("Tests of local dependence across waves")
    assert_table(grid, case.tables / "table4", headings, rows, WITHIN, names=names)
    assert_stored(case.json["dependence_tests"], tests)

    rule = "p" if case.one_pass else "a Benjamini-Hochberg adjusted p"
    note = f"Items are flagged at {rule} of at most 0.05. Item parameters are from the final model."
    assert case.page.paragraph("Items are flagged") == note


def test_one_pass_flags_an_item_that_an_adjustment_would_clear(paper):
    assert "q6" in paper.json["split"]
    assert paper.json["dependence_tests"]["q6"]["p_adjusted"] > 0.05


def test_the_table_of_drift_has_each_test_under_its_heading(case):
    kinds = {}
    if not case.one_pass:
        base, tested = last_pass(case), [item for item in case.items if item not in case.split]
        pairs = {item: [base.treating(**{item: form}) for form in ("anchor", "drift")] for item in tested}
        kinds["All answers"] = tests = adjusted({item: ratio(*pair) for item, pair in pairs.items()})
        assert case.drift == [item for item, (*_, q) in tests.items() if q <= 0.05]
        assert_stored(case.json["drift_tests"], tests)

    # Which wave a person keeps is random. The next test has the numbers of this step.
    data, seed = itemsplit.read(case.file, group="arm" if len(case.arms) else None), 4 if case.one_pass else 0
    step = itemsplit.drift_tests(data, case.json["final"]["model"], test="one_wave", seed=seed)
    kinds["One wave per person"] = {item: [getattr(step[item], key) for key in KEYS] for item in case.items}
    assert_stored(case.json["one_wave_drift_tests"], kinds["One wave per person"])

    rows = [
        [
            item,
            *(cell for tests in kinds.values() for cell in tests.get(item, [None] * 4)),
            case.finding_of(item),
        ]
        for item in case.items
    ]
    headings = ["Item", *(f"{kind}: {name}" for kind in kinds for name in TEST), "Finding"]
    assert_table(case.page.table("Tests of drift"), case.tables / "drift", headings, rows, WITHIN)


def test_the_papers_test_of_drift_where_each_person_has_one_wave_to_keep():
    answers = draw(1, 500, 5, 0.4, drifts={2: 0.6})
    answers[::2, 0] = answers[1::2, 1] = -1
    null = Twin(answers, item_names(answers), slopes=False)
    expected = adjusted({item: ratio(null, null.treating(**{item: "drift"})) for item in null.items})
    tests = itemsplit.drift_tests(itemsplit.read(wide(answers)), "rasch", test="one_wave")
    assert_stored({item: {key: getattr(test, key) for key in KEYS} for item, test in tests.items()}, expected)


def test_the_page_says_how_the_items_were_picked(default, paper):
    # The first pass finds the dependence, the second the drift, and the third nothing more.
    assert default.page.paragraph("Each item was tested").endswith(
        "The tests were adjusted for a false discovery rate of 5%, and repeated with the flagged items "
        "freed. The flagged set settled after 3 passes."
    )
    assert "ratio of one parameter" in default.page.paragraph("Each item was tested")
    assert "2PL model" in default.page.paragraph("The model is")
    assert "likelihood to 359 persons" in default.page.paragraph("The model is")
    assert "only if each version has 100 answers" in default.page.paragraph("In the final model")
    assert "Own slopes and own thresholds: q4." in default.page.paragraphs
    assert "The first wave's slope and own thresholds: q1." in default.page.paragraphs

    assert "slope" not in paper.page.paragraph("In the final model")  # a Rasch item has none
    assert "Own thresholds: q3, q6." in paper.page.paragraphs
    assert "one pass at 5%, without adjustment" in paper.page.paragraph("Each item was tested")
    assert "freely split versions" in paper.page.paragraph("Each item was tested")
    assert paper.page.paragraph("The paper's test").endswith("(seed 4).")
