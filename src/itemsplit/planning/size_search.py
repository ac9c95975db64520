"""Chooses the numbers of persons to simulate. Each step is an ordinary study, and all share one store."""

import math
from collections.abc import Callable, Iterator
from itertools import product
from typing import Any

from itemsplit.errors import InputError, WorkError
from itemsplit.report.study import contents
from itemsplit.report.study.findings import Findings
from itemsplit.study.design import config
from itemsplit.study.design.basics import listed
from itemsplit.study.design.config import Study
from itemsplit.study.summary import sample_size
from itemsplit.study.summary.sample_size import Curve

SCOUTING = 200  # replications, which place the answer within about a tenth
# Sizes are rungs of one ladder, four to a doubling, so that a search for another goal reuses them.
AROUND = (-4, -2, -1, 0, 1, 2)  # the rungs that are simulated, counted from the answer's
LONGEST_STEP = 12  # rungs
MOST_STEPS = 8
FEWEST_PERSONS = 20

Run = Callable[[Study, str | None], None]  # makes this file of a study's folder, or all of them


def persons_at(rung: int) -> int:
    """Two digits, and an even number, for two arms."""
    return 2 * round(float(f"{500 * 2 ** (rung / 4):.2g}") / 2)


def rung_of(persons: float) -> int:
    return round(4 * math.log2(max(persons, 1) / 500))


def search(study: Study, most_persons: int, run: Run) -> Findings:
    """The study states the goal, and one method and model. Each of its setups gets an answer."""
    scenarios = list(_scenarios(study))
    fewest = max(FEWEST_PERSONS, *(getattr(each.setup, "fewest_persons", 0) for each in study.conditions))
    lowest, highest = rung_of(fewest) + 1, rung_of(most_persons)

    def allowed(rung: int) -> int:
        return min(highest, max(lowest, rung))

    def simulate(rungs: list[list[int]], replications: int, only: str | None) -> Findings:
        grids = [
            scenario | {"persons": [persons_at(rung) for rung in own]}
            for scenario, own in zip(scenarios, rungs, strict=True)
        ]
        step = config.describe(study.written | {"setups": grids, "replications": replications}, study.source)
        run(step, only)
        findings = contents.read_findings(step.folder)
        if findings.failure:
            raise WorkError(findings.failure)
        if len(findings.curves) < len(scenarios):
            raise InputError("The method does not give this estimand in every setup.")
        return findings

    rungs = [allowed(rung_of(each.get("persons", 500))) for each in scenarios]
    for _ in range(MOST_STEPS):
        curves = simulate(
            [[rung] for rung in rungs], min(SCOUTING, study.settings.replications), "summary.csv"
        ).curves
        guesses = [_guess(curve) for curve in curves]
        for curve, rung, guess in zip(curves, rungs, guesses, strict=True):
            if guess > highest and (rung == highest or _is_clear(curve)):
                raise InputError(_too_many(curve, most_persons))
        steps = [
            max(-LONGEST_STEP, min(LONGEST_STEP, to - at)) for at, to in zip(rungs, guesses, strict=True)
        ]
        before = rungs
        rungs = [allowed(at + by) for at, by in zip(before, steps, strict=True)]
        if all(abs(at - earlier) <= 3 for at, earlier in zip(rungs, before, strict=True)):
            break

    for _ in range(MOST_STEPS):
        ladders = [sorted({max(lowest, rung + by) for by in AROUND}) for rung in rungs]
        findings = simulate(ladders, study.settings.replications, None)
        found = [rung_of(curve.needed[0]) if curve.needed else _guess(curve) for curve in findings.curves]
        # Where the answer is at the edge of its sizes, it would lean on the curve's shape.
        moved = [at if abs(to - at) <= 1 else to for at, to in zip(rungs, map(allowed, found), strict=True)]
        if moved == rungs:
            break
        rungs = moved
    return findings


def _guess(curve: Curve) -> int:
    """From the size that came closest."""
    goal = curve.goal
    rows = [row for row in curve.rows if row["n_interval"]]
    if not rows:
        raise InputError(
            f"The method gives no interval for {goal.estimand}, so it has no power and no width."
        )
    row = min(rows, key=lambda row: abs(sample_size.reached(goal, row)[0] - (goal.power or goal.width or 0)))
    return rung_of(sample_size.guess(goal, row))


def _is_clear(curve: Curve) -> bool:
    """Whether the guess is good enough to give up on."""
    row = curve.rows[-1]
    return bool(curve.goal.width) or abs(row["mean"]) > 10 * row["mean_mcse"]


def _too_many(curve: Curve, most_persons: int) -> str:
    row = curve.rows[-1]
    what, (value, _) = "power" if curve.goal.power else "width", sample_size.reached(curve.goal, row)
    return (
        f"With {row['persons']:,} persons the {what} is {value:.2f}, "
        f"so the goal needs more than {most_persons:,}. To search further, raise --max-persons."
    )


def _scenarios(study: Study) -> Iterator[dict[str, Any]]:
    """Each setup as a grid of its own, with its levels written as in the config."""
    seen = []
    for grid in study.settings.setups:
        levels = [
            [{name: value} for name, value in given.items()] if isinstance(given, dict) else listed(given)
            for given in grid.values()
        ]
        for chosen in product(*levels):
            scenario = dict(zip(grid, chosen, strict=True))
            if (rest := scenario | {"persons": None}) not in seen:
                seen.append(rest)
                yield scenario
