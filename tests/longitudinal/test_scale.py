"""The checks of the scale, against R mirt, plain twins and simulated truth."""

import json
import re
from dataclasses import replace
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import itemsplit
from itemsplit.analyses.change.scale import check_scale
from itemsplit.inference.scale.structure import partial_correlations
from itemsplit.prose.scale import merge_option
from itemsplit.report import figure, page
from itemsplit.report.analysis.scale import scale_context, scale_tables, targeting_figure

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
DATA = Path(__file__).parents[1] / "data"
MIRT = json.loads((DATA / "mirt_item_fit.json").read_text())


def scale(persons=800, items=10, cuts=(-1, 0, 1), loading=0.7, change=None, seed=1, waves=("pre", "post")):
    """Normal variables that share one trait, cut into codes from 1. `change` edits them before that."""
    random = np.random.default_rng(seed)
    shape = persons, len(waves), items
    values = loading * random.normal(size=(*shape[:2], 1)) + (1 - loading**2) ** 0.5 * random.normal(
        size=shape
    )
    if change:
        change(values, random)
    codes = (tuple(str(k + 1) for k in range(len(cuts) + 1)),) * items
    return itemsplit.Responses(
        np.digitize(values, cuts), tuple(f"q{i + 1}" for i in range(items)), waves, codes
    )


def second_trait(values, random):
    """The last four items get a trait that correlates 0.5 with the first."""
    shape = values[..., 6:].shape
    own = 0.7 * random.normal(size=(*shape[:2], 1)) + 0.51**0.5 * random.normal(size=shape)
    values[..., 6:] = 0.5 * values[..., 6:] + 0.75**0.5 * own


def duplicate(values, random):
    values[:, 1, 4] = values[:, 1, 1]


def unrelated(values, random):
    values[..., 2] = random.normal(size=values.shape[:2])


def page_of(check):
    drawn = targeting_figure(check)
    images = {"targeting": figure.png(drawn)} if drawn else {}
    tables = scale_tables(check)
    return page.render("scale.html.j2", title="", scale=scale_context(check), tables=tables, images=images)


def cells(table):
    return [re.findall(r"<td[^>]*>(.*?)</td>", row) for row in table.html().split("\n") if "<td" in row]


@pytest.mark.parametrize("known", MIRT, ids=lambda known: f"{known['model']}-{known['items']}")
def test_item_fit_and_reliability_are_mirts(known):
    data, n = itemsplit.read(DATA / "longitudinal" / f"{known['file']}.csv"), known["items"]
    first = itemsplit.Responses(data.answers[:, :1, :n], data.items[:n], ("1",), data.codes[:n])
    check = check_scale(first, known["model"])
    assert list(check.items["df"]) == known["df"]
    assert list(check.items["s_x2"]) == pytest.approx(known["s_x2"], abs=0.005)
    assert list(check.items["p"]) == pytest.approx(known["p"], abs=0.001)
    if known["reliability"]:
        assert check.waves["reliability"][0] == pytest.approx(known["reliability"], abs=1e-4)


def test_alpha_floor_and_ceiling_are_those_of_the_sum_score():
    data = scale(items=5, cuts=(0, 1))
    found, answers = check_scale(data, "gpcm").waves.iloc[1], data.answers[:, 1]
    sums = answers.sum(axis=1)
    assert found["alpha"] == pytest.approx(5 / 4 * (1 - answers.var(axis=0).sum() / sums.var()))
    assert [found["floor"], found["ceiling"]] == [np.mean(sums == 0), np.mean(sums == 10)]


def test_partial_correlations_are_those_of_a_factor_model():
    loadings = np.array([0.9, 0.8, 0.4, 0.5, 0.6, 0.7])
    r = np.outer(loadings, loadings) * (1 - np.eye(6))
    assert partial_correlations(r)[np.triu_indices(6, 1)] == pytest.approx(0)
    r[0, 1] = r[1, 0] = r[0, 1] + 0.35 * np.sqrt((1 - 0.9**2) * (1 - 0.8**2))
    assert partial_correlations(r)[0, 1] == pytest.approx(0.35)

    def common(i, j):
        others = list(permutations([0, 1, 4, 5], 2))
        return sum(r[i, k] * r[j, m] for k, m in others) / sum(r[k, m] for k, m in others)

    twin = (r[2, 3] - common(2, 3)) / np.sqrt((1 - common(2, 2)) * (1 - common(3, 3)))
    assert partial_correlations(r)[2, 3] == pytest.approx(twin)


def test_a_large_sound_scale_has_its_true_values_and_no_remark():
    check = check_scale(scale(persons=20_000, cuts=(0, 1, 2)), "gpcm")
    assert check.remarks == []
    assert check.pairs.empty
    assert list(check.items["loading"]) == pytest.approx([0.7] * 20, abs=0.04)
    assert check.waves["between"].min() > 0.97
    assert check.items["misfit"].max() < 0.05
    assert list(check.waves["offset"]) == pytest.approx([1 / 0.7] * 2, abs=0.2)
    assert list(check.targeting.groupby("wave")["share"].sum()) == pytest.approx([1, 1])


def test_standard_errors_are_the_spread_over_samples():
    found = [check_scale(scale(400, change=second_trait, seed=seed), "gpcm") for seed in range(25)]
    waves, items = pd.concat([check.waves for check in found]), pd.concat([check.items for check in found])
    assert waves["between"].mean() == pytest.approx(0.5, abs=0.04)
    assert waves["between_se"].mean() == pytest.approx(waves["between"].std(), rel=0.25)
    assert items["loading_se"].mean() == pytest.approx(items.groupby("item")["loading"].std().mean(), rel=0.2)


def test_a_second_trait_is_named_with_its_items():
    data = scale(persons=3000, change=second_trait)
    (remark,) = check_scale(data, "gpcm").remarks
    assert re.fullmatch(
        r"The items do not measure one thing at waves pre and post: q7, q8, q9 and q10 form a set of their "
        r"own, whose trait correlates only 0\.(4[6-9]|5[0-4]) with that of the others \(wave (pre|post)\); "
        r"analyse each set by itself with --items\.",
        remark,
    )
    check = check_scale(replace(data, codes=data.codes[:6] + (("4", "3", "2", "1"),) * 4), "pcm")
    assert "the reversed items q7, q8, q9 and q10 form" in check.remarks[0]
    tables = scale_tables(check)
    assert [row[-1] for row in cells(tables["scale_waves"])] == ["two traits"] * 2
    assert "".join(row[-2] for row in cells(tables["scale_items"])) == "A" * 12 + "B" * 8


@pytest.mark.parametrize(("model", "cuts"), [("2pl", (0,)), ("rasch", (0,)), ("gpcm", (-1, 0, 1))])
def test_a_duplicate_is_found_though_its_slopes_run_away(model, cuts):
    check = check_scale(scale(cuts=cuts, change=duplicate), model)
    assert check.remarks == [
        "Items q2 and q5 are answered more alike than the trait explains at wave post, so scores look more "
        "precise than they are; see whether the result holds without one of the two (--items)."
    ]
    assert cells(scale_tables(check)["scale_pairs"])[0][:3] == ["q2", "q5", "post"]


@pytest.mark.parametrize("model", ["gpcm", "pcm"])
def test_an_unrelated_item_and_a_wrong_key_get_their_remedies(model):
    assert check_scale(scale(change=unrelated, persons=2000), model).remarks == [
        "Item q3 does not rise with the other items at waves pre and post; leave it out of --items."
    ]
    answers = scale().answers.copy()
    answers[..., 0] = 3 - answers[..., 0]
    assert check_scale(replace(scale(), answers=answers), model).remarks[0] == (
        "Item q1 does not rise with the other items at waves pre and post; "
        "check the key (--reverse), or leave it out of --items."
    )


def test_the_misfit_is_the_gap_from_the_models_curve():
    random = np.random.default_rng(2)
    theta = random.normal(size=(5000, 1, 1))
    p = expit(2 * (theta - np.linspace(-2, 2, 40)))
    p[..., :1] = np.where(theta > 0.3, 0.7, 0.1) + 0.6 * (theta < -1.2)
    data = replace(scale(5000, 40, (0,), waves=("pre",)), answers=random.random(p.shape) < p)
    check = check_scale(data)
    fitted = itemsplit.fit(data).versions["q1"].expected_score(theta)
    gap = np.sqrt(np.mean((p[:, 0, 0] - fitted) ** 2)) / data.answers[:, 0, 0].std()
    assert 0.7 * gap < check.items["misfit"][0] < gap  # a sum blurs the trait
    assert check.remarks == [
        "The answers to q1 are far from what the model expects at wave pre; "
        "see whether the result holds without it (--items)."
    ]


@pytest.mark.parametrize(("cut", "words"), [(2, "lowest possible score and cannot fall"), (-2, "highest")])
def test_a_crowded_end_is_remarked_on(cut, words):
    data = scale(cuts=(cut,), waves=("pre",))
    share = np.mean(data.answers.sum(axis=2) == (0 if cut > 0 else 10))
    (remark,) = check_scale(data).remarks
    assert remark.startswith(f"The items do not suit these persons at wave pre: {share:.0%} have the {words}")


def test_an_unreliable_scale_is_remarked_on():
    (remark,) = check_scale(scale(3000, 5, (0,), loading=0.4, waves=("pre",))).remarks
    assert re.match(r"A person's score is more noise than signal at wave pre \(reliability 0\.3\d\)", remark)


def test_categories_that_never_win_are_the_disordered_thresholds():
    data = scale(cuts=(-0.7, -0.25, 0.3), waves=("pre",))
    versions = itemsplit.fit(data, "gpcm").versions
    peaks = check_scale(data, "gpcm").categories.set_index(["item", "code"])["peak"]
    disordered = {
        (item, str(k + 2)): np.exp(version.slope.estimate * (upper.estimate - lower.estimate) / 2)
        for item, version in versions.items()
        for k, (lower, upper) in enumerate(zip(version.thresholds, version.thresholds[1:], strict=False))
        if upper.estimate < lower.estimate
    }
    assert len(disordered) > 5
    assert set(disordered) <= set(peaks.index)
    for key, against_neighbours in disordered.items():  # a farther answer may be likelier still
        assert 0.7 * against_neighbours < peaks[key] < 1.001 * against_neighbours


def test_a_narrow_category_is_offered_for_merging_in_the_files_codes():
    check = check_scale(scale(cuts=(-0.8, 0.6, 0.75)), "gpcm")
    assert check.remarks == [
        "In 10 of the 10 items, answer 3 is never close to being the most likely one at waves pre and post, "
        "so persons may not tell it from its neighbours; try --merge 3,4."
    ]
    first = cells(scale_tables(check)["scale_categories"])[0]
    assert [*first[:3], *first[-2:]] == ["q1", "3", "pre, post", "yes", "--merge q1:3,4"]
    assert merge_option("3", "2", "my item") == "--merge 'my item:2,3'"
    assert merge_option("0", "-1") == "--merge=-1,0"


def test_the_order_of_rows_does_not_matter():
    data = scale(change=second_trait)
    one, other = (check_scale(each, "gpcm") for each in (data, replace(data, answers=data.answers[::-1])))
    pd.testing.assert_frame_equal(one.items, other.items, atol=1e-6)


def edited(where, value, **options):
    data = scale(**options)
    answers = data.answers.copy()
    answers[where] = value
    return replace(data, answers=answers)


def booklets():
    data = edited(np.s_[:400, :, :3], -1)
    return replace(
        data, answers=np.where((np.arange(800) >= 400)[:, None, None] & (np.arange(10) > 6), -1, data.answers)
    )


AWKWARD = {
    "two items": (lambda: scale(items=2), "item fit (it needs 3 items"),
    "three items": (lambda: scale(items=3), "pairs of items (it needs 4 items"),
    "five items": (lambda: scale(items=5), "one dimension (it needs 6 items"),
    "one item varies": (lambda: edited(np.s_[:, 1, 1:], 0), "wave post: item fit"),
    "few persons": (lambda: edited(np.s_[12:, 1], -1), "wave post: the scale (fewer than 30 persons"),
    "a constant wave": (lambda: edited(np.s_[:, 1], 2), "wave post: the scale (no item"),
    "nothing to judge": (lambda: scale(persons=8), "waves pre and post: the scale"),
    "a constant item": (lambda: edited(np.s_[:, :, 3], 1), "q4 (too few answers"),
    "booklets": (booklets, "item fit (fewer than 30 persons answered every item"),
    "empty categories": (lambda: scale(cuts=(-9, -1, 0, 0, 1, 9)), ""),
    "20 categories": (lambda: scale(60, 30, np.linspace(-2, 2, 19)), "the sum score runs above 500"),
    "no common trait": (lambda: scale(100, loading=0), ""),
    "identical items": (lambda: scale(100, loading=1), ""),
    "an arm that left": (
        lambda: replace(edited(np.s_[:400, 1], -1), groups=("a", "b"), group=np.arange(800) // 400),
        "",
    ),
}


@pytest.mark.parametrize("model", ["gpcm", "pcm"])
@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_data_say_what_was_not_judged(name, model):
    make, words = AWKWARD[name]
    check = check_scale(make(), model)
    json.dumps(check.to_dict(), allow_nan=False)
    assert words in repr(check)
    assert len(check.remarks) <= 3
    if model == "gpcm":
        assert not re.search(r"\bnan\b", re.sub(r'src="[^"]*"', "", page_of(check)))


def test_names_stay_text_on_the_page():
    data = scale(change=unrelated, waves=("<i>$pre", "post"))
    html = page_of(check_scale(replace(data, items=tuple(f"<b>{item}" for item in data.items)), "gpcm"))
    assert "Item &lt;b&gt;q3 does not rise" in html
    assert "<b>" not in html
    assert "<i>" not in html
    assert "(serious in 1)</summary>" in html


def test_the_figure_shows_the_frames():
    check = check_scale(scale(), "gpcm")
    reliability, thresholds = targeting_figure(check).axes[1].lines
    assert list(reliability.get_ydata()) == list(check.targeting.query("wave == 'post'")["reliability"])
    assert list(thresholds.get_xdata()) == list(check.thresholds.query("wave == 'post'")["trait"])


def test_state_anxiety_is_not_one_dimensional(outside_data):
    rows = pd.read_csv(outside_data / "real" / "sai_long.csv").dropna(subset="id")
    calm = "calm,secure,at.ease,rested,comfortable,confident,relaxed,content,joyful,pleasant"
    rows = rows.drop_duplicates(["study", "id", "time"])
    data = itemsplit.read(rows, id="study,id", wave="time", items="calm:pleasant", reverse=calm)
    check = check_scale(data, "gpcm")
    assert check.remarks[0].startswith("The items do not measure one thing at waves 1, 2 and 3: ")
    second = check.items.query("wave == '1'").set_index("item")["second_set"]
    assert second["tense"] == second["nervous"] != second["content"] == second["pleasant"]
