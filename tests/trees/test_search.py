from itertools import product

import numpy as np
import pytest
from trees.twins import draw, responses

from itemsplit.conditional.partitioned import ConditionalAnswers, ConditionalSides
from itemsplit.conditional.sample import ConditionalSample
from itemsplit.conditional.solution import ConditionalSolution
from itemsplit.partition import search
from itemsplit.partition.covariates import Covariate


def awkward_node(seed):
    """Few or many items and persons, with ability gaps, rare levels, booklets and any amount of DIF."""
    rng = np.random.default_rng(seed)
    n, m = rng.choice([40, 150, 600]), rng.choice([2, 3, 5, 12])
    categories, nominal = rng.choice([2, 2, 4]), seed % 2 == 0
    levels = rng.integers(3, 8) if nominal else rng.choice([5, 20, 60])
    x = rng.choice(levels, n, p=rng.dirichlet(np.full(levels, 2.0)))
    effect = rng.standard_normal(levels) if nominal else np.linspace(-1, 1, levels) > rng.uniform(-1, 1)
    ability = rng.standard_normal(n) + rng.choice([0, 1, 3]) * effect[x]
    difficulty = rng.standard_normal(m) + rng.choice([0, 0.4, 2]) * np.outer(
        effect[x], rng.standard_normal(m)
    )
    scores = draw(rng, ability, difficulty, categories, missing=rng.choice([0, 0, 0.2]))
    if seed % 5 == 0:
        scores[(rng.random((3, m)) < 0.3)[x % 3]] = -1
    return ConditionalSample.of(responses(scores, categories)), x, nominal


def every_candidate(sample, x, nominal, min_size):
    levels = np.unique(x)
    if nominal:
        lefts = [
            np.isin(x, levels[:-1][list(flags)]) for flags in product([False, True], repeat=len(levels) - 1)
        ]
    else:
        lefts = [x <= level for level in levels]
    return [
        sum(sample.maximum(sample.tally(np.flatnonzero(side)), None, 1e-10).loglik for side in (left, ~left))
        for left in lefts
        if min_size <= left.sum() <= len(x) - min_size
    ]


def searched(sample, x, nominal):
    grouping = Covariate("x", "nominal", np.arange(x.max() + 1), x).grouping()
    items = tuple(map(str, range(sample.answers.shape[1])))
    fitted = ConditionalAnswers(items, sample, robust=False).fit()  # which always cuts by the likelihood
    return search.best_division(fitted, grouping, nominal, min_size=10)


def test_the_search_finds_what_fitting_every_candidate_finds():
    for seed in range(400):
        node = awkward_node(seed)
        if len(ConditionalSolution(node[0]).steps) < 2:  # nothing can be estimated
            assert searched(*node) is None
            continue
        found, best = searched(*node), max(every_candidate(*node, 10), default=None)
        assert (found and found.loglik) == pytest.approx(best, abs=1e-4), seed


def many_levels(levels, dif):
    rng = np.random.default_rng(1)
    x, focal = rng.integers(0, levels, 150 * levels), np.arange(levels) % 3 == 1
    difficulty = np.linspace(-1, 1, 10) + dif * np.outer(focal[x], np.arange(10) % 4 == 0)
    return (
        ConditionalSample.of(responses(draw(rng, rng.standard_normal(len(x)), difficulty))),
        x,
        focal ^ focal[-1],
    )


@pytest.mark.parametrize("dif", [0, 0.3])
def test_twelve_levels_take_few_fits_even_without_a_clear_winner(dif, monkeypatch):
    sample, x, _ = many_levels(12, dif)
    fits, fit = [], ConditionalSides.fit
    monkeypatch.setattr(ConditionalSides, "fit", lambda *arguments: fits.append(1) or fit(*arguments))
    assert searched(sample, x, True).loglik == pytest.approx(
        max(every_candidate(sample, x, True, 10)), abs=1e-5
    )
    assert len(fits) < 2047 / 20


@pytest.mark.parametrize(("levels", "exact"), [(16, True), (50, False), (90, False)])
def test_many_levels_are_divided_as_they_were_simulated(levels, exact):
    sample, x, focal = many_levels(levels, 1.8)
    found = searched(sample, x, True)
    assert (found.left.tolist(), found.exact) == (focal.tolist(), exact)


def test_a_ceiling_that_fails_its_check_is_not_trusted(monkeypatch):
    sample, x, _ = many_levels(6, 0.3)
    monkeypatch.setattr(
        ConditionalSides, "ceilings", lambda self, candidates, *_: -1e9 - np.arange(len(candidates))
    )
    assert searched(sample, x, True).loglik == pytest.approx(
        max(every_candidate(sample, x, True, 10)), abs=1e-5
    )
