"""Where two signs disagree the reader asks, and its first advice is the likelier. Clean files just pass."""

import numpy as np
import pandas as pd
import pytest

import itemsplit
from itemsplit import read

AGREE = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]
GERMAN = ["nie", "selten", "manchmal", "oft", "immer"]
PLAIN = {f"q{k}": name for k, name in enumerate(["sad", "slow", "tense", "tired", "cross", "weak"], 1)}


def numbered(labels):
    return dict(enumerate(labels, 1))


def by_wave(sample):
    rows = sample.long()
    return [rows[rows["time"] == wave].drop(columns="time") for wave in (1, 2)]


def test_a_number_in_a_name_does_not_override_the_given_order(sample, saved, follow, tmp_path):
    names = ("Survey_584213", "Survey_119876")
    files = [saved(f.to_csv(index=False), f"{n}.csv") for f, n in zip(by_wave(sample), names, strict=True)]
    follow(sample, files, "another order than you gave")
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        for frame, name in zip(by_wave(sample), ("Sheet2", "Sheet1"), strict=True):
            frame.to_excel(book, sheet_name=name, index=False)
    with pytest.raises(itemsplit.InputError, match=r"--sheet Sheet2,Sheet1 --waves Sheet2,Sheet1\."):
        read(tmp_path / "a.xlsx")
    sample.check(tmp_path / "a.xlsx", sheet="Sheet2,Sheet1", waves="Sheet2,Sheet1")


@pytest.mark.parametrize("is_keyed", [True, False])
def test_labels_that_run_both_ways(trait, spss, follow, is_keyed):
    sample = trait(5)
    frame, turned = sample.wide(first=1), ["q2_t1", "q2_t2"]
    if not is_keyed:
        frame[turned] = 6 - frame[turned]
    path = spss(frame, numbered(AGREE), **dict.fromkeys(turned, numbered(AGREE[::-1])))
    follow(sample, path, "labels of q2 fall")


def test_labels_do_not_turn_only_some_items_with_the_same_codes(trait, spss, follow):
    sample = trait(2)
    frame, own = sample.wide(), {1: "Yes, limited", 2: "No, not limited"}
    path = spss(frame.assign(**(2 - frame.iloc[:, 1:])), {1: "Yes", 2: "No"}, q6_t1=own, q6_t2=own)
    follow(sample, path, "add --codes 2,1.")


@pytest.mark.parametrize(
    "label", ["Not applicable to me", "Don't know (VOL)", "N/A - unused", "en osaa sanoa"]
)
def test_a_non_answer_after_an_unknown_scale(trait, spss, follow, label):
    sample = trait(5)
    sample.scores[np.random.default_rng(1).random(sample.scores.shape) < 0.08] = -1
    follow(sample, spss(sample.wide(first=1).fillna(6), numbered([*GERMAN, label])), "--missing 6")


def test_two_unknown_non_answers_and_a_missing_code(trait, spss, follow):
    sample, rng = trait(5), np.random.default_rng(1)
    sample.scores[rng.random(sample.scores.shape) < 0.12] = -1
    frame = sample.wide(first=1)
    frame = frame.mask(frame.isna(), rng.choice([6, 7, -99], frame.shape))
    follow(sample, spss(frame, numbered([*GERMAN, "en osaa sanoa", "ei vastausta"])), "'ei vastausta'")


def test_a_middle_step_that_was_numbered_last_in_an_unknown_scale(trait, spss, follow):
    sample, codes = trait(5), [1, 2, 5, 3, 4]
    frame = sample.wide().set_index("id").map(codes.__getitem__).reset_index()
    follow(sample, spss(frame, dict(zip(codes, GERMAN, strict=True))), "--codes 1,2,5,3,4")


@pytest.mark.parametrize(
    "labels",
    [
        "Not at all/Somewhat/A little/Quite a bit/Very much",
        "Never/Rarely/Sometimes/Usually/Often",
        "No/Not sure/Yes",
        "Strongly disagree/Disagree/Not sure/Agree/Strongly agree",
        "Not sure/Fairly sure/Very sure",
        "Never/Rarely/Sometimes/Often/Very often/Every day",
    ],
)
def test_the_authors_numbers_are_advised_first(trait, spss, follow, labels):
    sample = trait(labels.count("/") + 1)
    message = follow(sample, spss(sample.wide(first=1), numbered(labels.split("/"))), "--codes")
    assert "problems" not in message


@pytest.mark.parametrize(
    "labels",
    [
        "None/Mild/Moderate/Severe/Extreme",
        "Very slightly or not at all/A little/Moderately/Quite a bit/Extremely",
        "Completely disagree/Disagree/Neutral/Agree/Completely agree",
        "Did not apply to me at all/Applied to me at times/Applied to me very much",
        "/".join(GERMAN),
    ],
)
def test_a_labelled_scale_in_order_is_read(trait, spss, labels):
    sample = trait(labels.count("/") + 1)
    sample.check(spss(sample.wide(first=1), numbered(labels.split("/"))))


def test_a_draft_gives_unknown_words_one_order(likert):
    likert.scores = likert.scores.clip(0)
    assert len(set(itemsplit.codebook(likert.wide().set_index("id").map(GERMAN.__getitem__)).codes)) == 1


@pytest.mark.parametrize("name", ["Finished", "education", "rater", "total", "insomnia"])
def test_other_columns_beside_plain_names(trait, follow, name):
    sample = trait(2 if name == "Finished" else 5)
    frame = sample.long().rename(columns=PLAIN)
    made = {"total": frame.iloc[:, 2:].mean(axis=1).round(), "insomnia": (frame["tired"] > 2).astype(int)}
    frame[name] = made.get(name, np.random.default_rng(2).integers(sample.scores.max() + 1, size=len(frame)))
    follow(sample, frame, name, wave="time")


def test_the_first_advice_keeps_what_goes_with_the_items(trait, follow):
    sample = trait(5)
    frame = sample.long().rename(columns={"q5": "gad1", "q6": "gad2"})
    follow(sample, frame.assign(device=np.random.default_rng(2).integers(2, size=400)), "device", wave="time")


@pytest.mark.parametrize("names", [{}, PLAIN])
def test_a_column_in_one_file_only(trait, follow, names):
    sample = trait(5)
    pre, post = (frame.rename(columns=names) for frame in by_wave(sample))
    pre = pre.assign(smoker=pre["id"] % 2, region=pre["id"] % 5)
    follow(sample, {"pre": pre, "post": post}, "smoker, region")


def test_files_must_share_an_item(sample, refusal):
    pre, post = (frame.set_index("id") for frame in by_wave(sample))
    sample.check({"pre": pre.add_suffix("_1"), "post": post.add_suffix("_2")})
    assert "No item stands in two" in refusal({"pre": pre.add_prefix("a"), "post": post.add_prefix("b")})


@pytest.mark.parametrize(
    "names", ["q1 q2 q3_R q4 q5 q6_R q7 q8", "q1 q2 rq3 q4 q5 rq6 q7 q8", "q1 q2 q3 q4_1 q4_2 q4_3 q5 q6"]
)
def test_names_that_fill_the_gaps_in_a_run(trait, names):
    sample = trait(5, items=8)
    sample.check(sample.long().set_axis(["id", "time", *names.split()], axis=1), wave="time")


@pytest.mark.parametrize("style", ["q{item}_t{wave}", "q{item}t{wave}"])
def test_totals_do_not_rename_items_and_waves(likert, style):
    totals = {f"tot{t + 1}": likert.scores[:, t].clip(0).sum(axis=1) for t in (0, 1)}
    data = likert.check(likert.wide(style).assign(**totals))
    assert (data.items[0], data.waves) == ("q1", ("t1", "t2"))


def test_a_square_of_numbers_is_advised_as_its_answers_suggest(make_sample, follow):
    sample = make_sample(items=3, waves=3)
    follow(sample, sample.wide("q{item}_{wave}"), "either number")


def test_a_numbered_total_beside_answers_in_words(trait):
    sample = trait(5)
    frame = sample.long().set_index(["id", "time"])
    rows = frame.map(AGREE.__getitem__).assign(q7=frame.sum(axis=1).astype(str)).reset_index()
    rows = rows.melt(["id", "time"])
    sample.check(rows, wave="time", item_column="variable", answer_column="value")


@pytest.mark.parametrize(("values", "code"), [(range(1, 6), 6), (range(20, 60), 0)])
def test_a_covariates_labelled_non_answer(sample, spss, refusal, parse, advice, values, code):
    frame = sample.wide().assign(x=[code, *np.resize(values, 59)])
    path = spss(frame, {}, x={code: "Refused"})
    options = parse(advice(refusal(path, covariates="x")))
    assert np.isnan(read(path, covariates="x", **options).covariates["x"]).sum() == 1


@pytest.mark.parametrize("style", ["{}円", "Rs. {}", "CHF {}.-", "{} days", "${:,}"])
def test_a_quantity_with_its_unit(sample, style):
    values = list(range(1100, 7100, 100))
    data = read(sample.wide().assign(x=list(map(style.format, values))), covariates="x")
    assert data.covariates["x"].tolist() == values


def test_a_covariate_that_may_be_no_quantity(sample, refusal):
    assert "'65+' stands among" in refusal(sample.wide().assign(x=[*range(6, 65), "65+"]), covariates="x")
    assert "--decimal" in refusal(sample.wide().assign(x=["34.300", "53.601"] * 30), covariates="x")


@pytest.mark.parametrize(
    ("foot", "first"), [("\nBest", "keep"), ("\nHighest", "drop"), ("Class median", "drop")]
)
def test_a_foot_among_names(sample, saved, refusal, advice, foot, first):
    names = [f"{a} {b}" for a in ("Ann", "Bo", "Cy", "Di", "Ed", "Flo") for b in "ABCDEFGHIJ"]
    path = saved(sample.wide().assign(id=names).to_csv(index=False) + foot + ",1" * 10)
    assert advice(refusal(path)) == f"--odd-ids {first}"
    sample.check(path, odd_ids="drop")


def test_random_ids_and_a_small_site_are_not_odd(sample):
    digits = np.random.default_rng(0).choice(list("0123456789abcdef"), (58, 10))
    sample.check(sample.wide().assign(id=[*map("".join, digits), "abcdef0123", "fadedbeefa"]))
    sample.check(sample.wide().assign(id=[*(f"NY{k:03}" for k in range(58)), "BOS001", "BOS002"]))


def test_persons_who_left_did_not_tick_nothing(trait, follow):
    sample = trait(2)
    sample.scores[:, :, 0] = 1
    sample.scores[:60, 1] = -1
    frame = sample.wide().astype(object).replace({0: None})
    follow(sample, frame, "60 persons have only empty cells", blank_is_lowest=True)
    sample.check(frame, codebook=itemsplit.codebook(frame, blank_is_lowest=True, blank_waves="missing"))
    data = read(frame, blank_is_lowest=True, blank_waves="lowest")
    assert data.answers.min() == 0
    assert "read so too: 60." in repr(data)
