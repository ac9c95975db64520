"""Random answers, written in every layout, are read back the same."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from itemsplit import InputError, read
from itemsplit.reading.reader import read_with

WORDS = ["Never", "Rarely", "Sometimes", "Often", "Always"]
WAVES = [("t1", "t2", "t3"), ("pre", "post", "followup"), ("baseline", "week6", "week12")]


class Drawn:
    def __init__(self, seed):
        self.rng = rng = np.random.default_rng(seed)
        persons, waves, items, categories = (
            int(rng.integers(*ends)) for ends in ((25, 60), (2, 4), (4, 12), (2, 6))
        )
        self.scores = rng.integers(categories, size=(persons, waves, items))
        self.scores[rng.random(self.scores.shape) < 0.1] = -1
        self.scores[:, 1:][rng.random((persons, waves - 1)) < 0.2] = -1
        self.ids, self.items = [f"P{k:03}" for k in range(persons)], [f"q{k + 1}" for k in range(items)]
        self.waves, self.words = WAVES[rng.integers(len(WAVES))][:waves], WORDS[:categories]
        numbered = [f"{k + 1} - {word}" for k, word in enumerate(self.words)]
        self.codes = [range(categories), range(1, categories + 1), self.words, numbered][rng.integers(4)]
        self.answers = pd.DataFrame(
            [
                (self.ids[p], self.waves[t], self.items[i], str(self.codes[score]))
                for (p, t, i), score in np.ndenumerate(self.scores)
                if score >= 0
            ],
            columns=["id", "wave", "item", "answer"],
        ).sample(frac=1, random_state=seed)
        self.long = self.answers.pivot(index=["id", "wave"], columns="item", values="answer")[self.items]
        self.pivot = self.long.unstack("wave")
        self.wide = self.pivot.set_axis(["_".join(pair) for pair in self.pivot.columns], axis=1).reset_index()

    def at(self, wave):
        return self.long.xs(wave, level="wave").sample(frac=1, random_state=1).reset_index()

    def check(self, data):
        persons, items = np.argsort(data.ids["id"]), [data.items.index(item) for item in self.items]
        np.testing.assert_array_equal(data.answers[persons][:, :, items], self.scores)


def as_text(path, frame, **style):
    frame.to_csv(path, **{"index": False} | style)
    return path


def wide(drawn, folder):
    return as_text(folder / "a.csv", drawn.wide, sep=";"), {}


def long(drawn, folder):
    return as_text(folder / "a.csv", drawn.long.reset_index().sample(frac=1, random_state=0)), {
        "wave": "wave"
    }


def row_per_answer(drawn, folder):
    drawn.answers.to_parquet(folder / "a.parquet", index=False)
    return folder / "a.parquet", {"wave": "wave", "item_column": "item", "answer_column": "answer"}


def melted(drawn, folder):
    return as_text(folder / "a.csv", drawn.wide.melt("id")), {
        "item_column": "variable",
        "answer_column": "value",
    }


def pivoted(drawn, folder):
    return as_text(folder / "a.csv", drawn.pivot, index=True), {}


def pivoted_sheet(drawn, folder):
    drawn.pivot.to_excel(folder / "a.xlsx")
    return folder / "a.xlsx", {}


def merged_ids(drawn, folder):
    drawn.long.to_excel(folder / "a.xlsx")
    return folder / "a.xlsx", {"wave": "wave"}


def file_per_wave(drawn, folder):
    return [as_text(folder / f"sleep_{wave}.csv", drawn.at(wave)) for wave in drawn.waves[::-1]], {}


def file_per_wave_with_suffixes(drawn, folder):
    frames = {wave: drawn.at(wave).set_index("id").add_suffix(f"_{wave}") for wave in drawn.waves}
    return [as_text(folder / f"{wave}.csv", frame, index=True) for wave, frame in frames.items()], {}


def answers_per_wave(drawn, folder):
    parts = {wave: rows.drop(columns="wave") for wave, rows in drawn.answers.groupby("wave")}
    return parts, {"item_column": "item", "answer_column": "answer"}


def sheet_per_wave(drawn, folder):
    with pd.ExcelWriter(folder / "a.xlsx") as book:
        for wave in drawn.waves:
            drawn.at(wave).to_excel(book, sheet_name=wave, index=False)
    return folder / "a.xlsx", {"sheet": ",".join(drawn.waves)}


def aligned(drawn, folder):
    cells = drawn.wide.map(lambda cell: f'"{cell}"' if " " in cell else cell, na_action="ignore")
    (folder / "a.txt").write_text(cells.to_string(index=False, na_rep="."))
    return folder / "a.txt", {}


def redcap(drawn, folder):
    """Two arms, an event without the questionnaire, rows of another form, and a row of totals."""
    rows = drawn.long.reset_index()
    others = pd.DataFrame({"id": drawn.ids, "wave": "enrolment", "dose": 1 + np.arange(len(drawn.ids)) % 2})
    rows = pd.concat([rows, others, others.assign(wave=drawn.waves[0])])
    rows["wave"] += np.where(rows["id"] < "P012", "_arm_1", "_arm_2")
    path = as_text(folder / "a.csv", rows)
    path.write_text(path.read_text() + "\nMean,," + "1.5," * len(drawn.items) + "\n")
    return path, {"wave": "wave"}


def labelled(drawn, folder):
    """A file for each wave, in which every column codes the same words in its own way."""
    first = {item: drawn.rng.permutation(len(drawn.words)) + 1 for item in drawn.items}
    for t, wave in enumerate(drawn.waves):
        frame, labels = drawn.at(wave), {}
        for item in drawn.items:
            numbers = np.roll(first[item], t).tolist()
            frame[item] = (
                frame[item].map(dict(zip(map(str, drawn.codes), numbers, strict=True))).astype(float)
            )
            labels[item] = dict(zip(numbers, drawn.words, strict=True))
        pyreadstat.write_sav(frame, folder / f"{wave}.sav", variable_value_labels=labels)
    return [folder / f"{wave}.sav" for wave in drawn.waves], {}


LAYOUTS = [wide, long, row_per_answer, melted, pivoted, pivoted_sheet, merged_ids, file_per_wave]
LAYOUTS += [file_per_wave_with_suffixes, answers_per_wave, sheet_per_wave, aligned, redcap, labelled]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("seed", range(6))
def test_answers_come_back_by_inference_by_their_codebook_and_as_new_persons(layout, seed, tmp_path):
    drawn = Drawn(seed * len(LAYOUTS) + LAYOUTS.index(layout))
    source, options = layout(drawn, tmp_path)
    drawn.check(data := read(source, **options))
    (tmp_path / "book.yaml").write_text(data.codebook.to_yaml())
    drawn.check(read(source, codebook=tmp_path / "book.yaml", sheet=options.get("sheet")))
    drawn.check(read_with(data.codebook, source, sheet=options.get("sheet")))


def test_the_unmatched_are_counted_and_kept():
    drawn = Drawn(1)
    first, second = drawn.at(drawn.waves[0]), drawn.at(drawn.waves[0])[3:].assign(q1=lambda f: f["q2"])
    data = read({"spring": first, "autumn": second}, items="q*")
    assert data.waves == ("spring", "autumn")
    assert f"{len(second)} persons are in every wave" in repr(data)
    assert "0 are not in spring, 3 are not in autumn" in repr(data)


def test_files_in_the_order_of_the_alphabet_show_no_order_in_time(tmp_path):
    drawn = Drawn(2)
    later, earlier = (
        as_text(tmp_path / f"{name}.csv", drawn.at(drawn.waves[t])) for name, t in (("a", 1), ("b", 0))
    )
    with pytest.raises(InputError, match="--waves"):
        read([later, earlier])
    expected = read([earlier, later])
    assert expected.waves == read([later, earlier], waves="b,a").waves == ("b", "a")
    named = read([earlier, later], waves="home,clinic")
    assert named.waves == ("home", "clinic")
    np.testing.assert_array_equal(named.answers, expected.answers)
    np.testing.assert_array_equal(read([earlier, later], codebook=named.codebook).answers, expected.answers)


def test_cdisc_with_a_total_and_a_second_questionnaire(make_sample, refusal, parse, advice):
    sample = make_sample(categories=4, items=9, missing=0)
    rows = sample.long(("BASELINE", "WEEK 4")).set_index(["id", "time"])
    rows = rows.set_axis([f"PHQ01{k:02}" for k in range(1, 10)], axis=1).assign(PHQ0111=rows.sum(axis=1))
    rows[["GAD0101", "GAD0102", "GAD0103"]] = np.random.default_rng(0).integers(4, size=(len(rows), 3))
    rows = rows.stack().reset_index().set_axis(["USUBJID", "VISIT", "QSTESTCD", "QSSTRESN"], axis=1)
    rows = rows.assign(STUDYID="A1", QSSEQ=range(len(rows)))
    printed = advice(refusal(rows)).replace("GAD0101:GAD0103", "PHQ0101:PHQ0109")
    assert "PHQ0111" not in refusal(rows)
    assert "not used: GAD0101, GAD0102, GAD0103, PHQ0111" in repr(sample.check(rows, **parse(printed)))
