"""Items whose parameters are given, and a single wave."""

import numpy as np
import oracle
import pandas as pd
import pytest
from oracle import covers, draw

import itemsplit
from itemsplit import InputError


@pytest.mark.parametrize("model", ["grm", "gpcm"])
def test_known_items_put_a_single_wave_on_their_scale(model, tmp_path):
    setup = {"items": 6, "categories": 4, "slopes": 1.5, "item_model": model, "persons": 3000}
    later = itemsplit.simulate(**setup, mu=1.2, sigma=0.7).to_frame().filter(like="_t2")
    later.rename(columns=lambda name: name[:-3]).to_csv(tmp_path / "wave.csv", index=False)
    steps = {f"b{k + 1}": np.linspace(-2, 2, 6)[:5] + step for k, step in enumerate((-1, 0, 1))}
    pd.DataFrame({"Item": [f"ITEM0{i}" for i in range(1, 6)], "a": 1.5, **steps}).to_csv(
        tmp_path / "bank.csv", index=False
    )
    data = itemsplit.read(tmp_path / "wave.csv", single_wave=True)
    fit = itemsplit.fit(data, model, item_parameters=tmp_path / "bank.csv")
    assert (fit.status, fit.n_parameters) == ("ok", 2 + 4)
    assert covers(fit.population["mu1"], 1.2)
    assert covers(fit.population["sigma1"], 0.7)
    assert fit.versions["item02"].thresholds[0] == (pytest.approx(-2.2), None, None, None)
    assert covers(fit.versions["item06"].slope, 1.5)
    assert fit.loglik == pytest.approx(oracle.loglik(fit, 201), abs=0.002)


def test_one_wave_of_a_wide_or_a_long_file_can_be_chosen():
    data = draw(15)
    long = pd.DataFrame(data.answers.reshape(600, 8), columns=data.items).assign(
        id=np.arange(600) // 2, time=[1, 2] * 300
    )
    for one in itemsplit.read(data.to_frame(), waves="t2"), itemsplit.read(long, wave="time", waves="2"):
        assert np.array_equal(one.answers, data.answers[:, 1:])
        assert list(itemsplit.fit(one).population) == ["sigma1"]
        with pytest.raises(InputError, match="need two waves"):
            itemsplit.analyze(one)


@pytest.mark.parametrize("more", [{}, {"stable": "all"}])
def test_a_saved_models_items_give_back_its_own_population(more, tmp_path):
    data = draw(13, 600, categories=3, stable=0.8)
    first = itemsplit.fit(data, "grm", **more)
    first.save(tmp_path / "model.json")
    again = itemsplit.fit(data, item_parameters=tmp_path / "model.json", **more)
    expected = {"mu1": 0, "change2": first.population["mu2"][0]} | {
        k: v[0] for k, v in first.population.items()
    }
    assert {name: value.estimate for name, value in again.population.items()} == pytest.approx(
        expected, abs=0.002
    )
    assert again.population["mu1"].se == pytest.approx(600**-0.5, rel=0.25)
    again.save(tmp_path / "again.json")
    assert itemsplit.load(tmp_path / "again.json").model == again.calibration.model


@pytest.mark.parametrize(
    ("table", "model", "cause"),
    [
        ({"item": ["i0"], "a": [1], "b1": [0], "b2": [1]}, None, "say with --model"),
        ({"item": ["q0"], "a": [1], "b1": [0], "b2": [1]}, "grm", "has none of the items"),
        ({"item": ["i0"], "a": [1], "b1": [1], "b2": [0]}, "grm", "do not rise"),
        ({"item": ["i0"], "a": [1], "b1": [0]}, "gpcm", "1 thresholds, but it has 3 codes"),
        ({"item": ["i0"], "a": [1], "d1": [0], "d2": [1]}, "gpcm", "needs the columns"),
        ({"item": ["i0"], "a": ["steep"], "b1": [0], "b2": [1]}, "gpcm", "'steep', not a number"),
        ({"item": ["i0"], "a": [1], "b1": [0], "b2": [1], "c": [0.2]}, "gpcm", "seems to hold guessing"),
        ({"item": ["i0"], "a": [2], "b1": [0], "b2": [1]}, "pcm", "must be 1"),
    ],
)
def test_a_bad_table_of_items_is_refused(table, model, cause):
    with pytest.raises(InputError, match=cause):
        itemsplit.fit(draw(14, categories=3), model, item_parameters=pd.DataFrame(table))
