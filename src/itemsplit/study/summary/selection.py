"""The cells of a table or a figure: the results that it chooses, averaged as it says.

A result has a level on each *dimension*: the setups' keys, model, method, estimand and measure.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from itemsplit.errors import InputError, did_you_mean
from itemsplit.study.design.config import Study
from itemsplit.study.design.reporting import Choice
from itemsplit.study.summary import variation
from itemsplit.study.summary.measures import COUNTS, SHARES, Measured
from itemsplit.study.summary.rows import N_PAIRS, STREAM, Row, Summary, matches, measured

MEASURE = "the measure"  # no key of a setup can have this name
EXPLAINED_BY = "explained_by"  # where it is placed, the cells are the factors' shares of the variation
Place = tuple[Any, ...]


class Cell(NamedTuple):
    value: float
    mcse: float


@dataclass
class Selection:
    levels: dict[str, list[Any]]  # of each dimension that is left, in their order
    cells: dict[Place, Cell]  # by their level on each of those
    rows: list[Row]  # that they come from
    averaged: dict[str, list[Any]]  # the dimensions that are gone, and their levels
    percent: set[str]  # the measures that are times 100
    terms: list[int]  # how many results a cell averages, for each different set of them

    def forget_empty_levels(self) -> None:
        self.levels = {name: [level for (level,) in self.parts([name])] for name in self.levels}

    def varying(self, among: Iterable[str]) -> list[str]:
        return [name for name in among if len(self.levels.get(name, ())) > 1]

    def part(self, place: Place, dimensions: Sequence[str]) -> Place:
        return tuple(place[self._position[name]] for name in dimensions)

    def parts(self, dimensions: Sequence[str]) -> list[Place]:
        """The combinations of their levels that have a cell, from the slowest dimension to the fastest."""
        ranks = [{level: at for at, level in enumerate(self.levels[name])} for name in dimensions]
        found = {self.part(place, dimensions) for place in self.cells}
        return sorted(found, key=lambda part: [rank[level] for rank, level in zip(ranks, part, strict=True)])

    @cached_property
    def _position(self) -> dict[str, int]:
        return {name: at for at, name in enumerate(self.levels)}


def dimension(study: Study, name: str) -> str:
    """As the code knows it."""
    return MEASURE if name == "measure" and name not in study.conditions[0].labels else name


def design_levels(study: Study, choice: Choice) -> dict[str, list[Any]]:
    """Those that the config alone decides. Numbers go in their order, and names in the config's."""
    labels = [condition.labels for condition in study.conditions]
    levels = {}
    for key in study.factors | labels[0]:
        known = list(dict.fromkeys(each[key] for each in labels))
        known = sorted(known) if all(isinstance(level, int | float) for level in known) else known
        levels[key] = _narrowed(known, choice.setups.get(key, []), f"setups: {key}")
    if unknown := [key for key in choice.setups if key not in levels]:
        raise InputError(f"setups: {unknown[0]}: is no key of the setups. {did_you_mean(unknown[0], levels)}")
    chosen = [each for each in labels if all(each[key] in levels[key] for key in choice.setups)]
    if not chosen:
        raise InputError("setups: no setup has all of these levels.")
    present = {key: {each[key] for each in chosen} for key in levels}
    return {key: [level for level in levels[key] if level in present[key]] for key in levels} | {
        "model": _narrowed(list(study.settings.model), choice.models, "models"),
        "method": _narrowed([method.name for method in study.methods], choice.methods, "methods"),
    }


def _narrowed(known: list[Any], wanted: list[Any], where: str) -> list[Any]:
    found = []
    for level in wanted:
        if not (same := [each for each in known if level == each or str(level) == str(each)]):
            raise InputError(f"{where}: there is no {level!r}. {did_you_mean(str(level), map(str, known))}")
        found.append(same[0])
    return list(dict.fromkeys(found)) or known


def estimands_among(known: Sequence[str], patterns: Sequence[str]) -> list[str]:
    found = []
    for pattern in patterns:
        if not (names := [name for name in known if matches(pattern, name)]):
            raise InputError(f"estimands: no method estimates {pattern!r}. {did_you_mean(pattern, known)}")
        found += names
    return list(dict.fromkeys(found))


def gather(study: Study, among: list[Row], choice: Choice) -> tuple[Selection, dict[Place, list[Row]]]:
    """A selection without values, and the rows that make each cell."""
    levels = design_levels(study, choice)
    known = list(dict.fromkeys(row["estimand"] for row in among))
    levels |= {"estimand": estimands_among(known, choice.estimands), MEASURE: choice.measures}
    narrowed = {name: set(levels[name]) for name in (*choice.setups, "model", "method", "estimand")}
    # A method whose every fit failed has no estimand's name, and still gets its empty cells.
    rows = [
        row | {"estimand": name}
        for row in among
        for name in (levels["estimand"] if row["estimand"] == "none" else [row["estimand"]])
        if name in narrowed["estimand"]
    ]
    rows = [row for row in rows if all(row[name] in wanted for name, wanted in narrowed.items())]

    averaged = {name: levels.pop(name) for name in choice.average}
    members: dict[Place, list[Row]] = defaultdict(list)
    for row in rows:
        place = tuple(row[name] for name in levels if name != MEASURE)
        for measure in choice.measures:
            if measure in row:  # the reference has no comparison with itself
                members[*place, measure].append(row)
    if not members:
        raise InputError("none of the chosen methods has these estimands and measures in the chosen setups.")

    terms = {frozenset(tuple(row[name] for name in averaged) for row in own) for own in members.values()}
    if len(terms) > 1 and not choice.uneven:
        lacked = next(iter(sorted(frozenset().union(*terms) - frozenset.intersection(*terms), key=repr)))
        example = ", ".join(f"{name} = {level}" for name, level in zip(averaged, lacked, strict=True))
        raise InputError(
            f"average: some cells have a result for {example}, and others have none, so their averages would "
            "not be comparable. Narrow the choice, or accept that with `uneven: true`."
        )
    for at, name in enumerate(averaged):
        used = {term[at] for own in terms for term in own}
        averaged[name] = [level for level in averaged[name] if level in used]
    return Selection(levels, {}, rows, averaged, set(), sorted(map(len, terms))), members


def select(summary: Summary, choice: Choice) -> Selection:
    """The choice must name its estimands and measures."""
    found, members = gather(summary.study, summary.rows, choice)
    found.cells = _averages(summary, members)
    if EXPLAINED_BY in choice.placed:
        factors = [key for key in found.varying(summary.study.factors) if key not in choice.placed]
        found = _explained(found, factors)
    found.forget_empty_levels()
    if isinstance(choice.percent, list):
        found.percent = set(choice.percent)
    elif choice.percent:
        found.percent = set(choice.measures if EXPLAINED_BY in found.levels else SHARES)
        if all(math.isnan(row["truth"]) and not abs(row["mean"] - 0.5) > 0.5 for row in found.rows):
            found.percent.add("mean")  # of rates
    for place, (value, mcse) in found.cells.items():
        if found.part(place, [MEASURE])[0] in found.percent:
            found.cells[place] = Cell(100 * value, 100 * mcse)
    return found


def _averages(summary: Summary, members: dict[Place, list[Row]]) -> dict[Place, Cell]:
    """Setups have their own data sets, so their variances add. Within a setup, results are correlated."""
    by_stream: dict[int, dict[Place, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for place, rows in members.items():
        for row in rows:
            by_stream[row[STREAM]][place].append(row)

    variances: dict[Place, float] = defaultdict(float)
    for stream, groups in by_stream.items():
        again: dict[Place, dict[str, Measured]] = {}
        for place, rows in groups.items():
            measure = place[-1]
            errors = np.array([row.get(f"{measure}_mcse", math.nan) for row in rows])
            results = [(row["model"], row["method"], row["estimand"]) for row in rows]
            if len(set(results)) == 1 or np.isnan(errors).any():
                variances[place] += errors.sum() ** 2
                continue
            again = again or {
                (fits.model, fits.method.name, name): found
                for fits, name, found in measured(summary.study, summary.fits_of(stream))
            }
            variances[place] += _variance_of_sum(errors, [again[key][measure].influence for key in results])

    def cell(place: Place, rows: list[Row]) -> Cell:
        values = [row[place[-1]] for row in rows]
        if place[-1] in (*COUNTS, N_PAIRS):  # a fit counts once, however many estimands it has
            fits = defaultdict(list)
            for row, value in zip(rows, values, strict=True):
                fits[row[STREAM], row["model"], row["method"]].append(value)
            return Cell(sum(map(max, fits.values())), math.nan)
        return Cell(fmean(values), math.sqrt(variances[place]) / len(rows))

    return {place: cell(place, rows) for place, rows in members.items()}


def _variance_of_sum(errors: np.ndarray, influences: list[np.ndarray]) -> float:
    """Each term keeps its own Monte Carlo SE, and the influences give the correlations."""
    norms = np.linalg.norm(influences, axis=1)
    varies = norms > 0
    total = (errors[varies] / norms[varies]) @ np.array(influences)[varies]
    return total @ total + errors[~varies] @ errors[~varies]


def _explained(found: Selection, factors: list[str]) -> Selection:
    kept = [name for name in found.levels if name not in factors]
    groups = defaultdict(list)
    for place, cell in found.cells.items():
        if not math.isnan(cell.value):
            groups[found.part(place, kept)].append(place)
    cells = {}
    for part, places in groups.items():
        values, errors = np.transpose([found.cells[place] for place in places])
        design = {key: [found.part(place, [key]) for place in places] for key in factors}
        for factor, share in variation.shares(values, errors, design).items():
            cells[factor, *part] = Cell(*share)
    if not (cells := {place: cell for place, cell in cells.items() if not math.isnan(cell.value)}):
        raise InputError("these results do not vary over the setups.")
    levels = {EXPLAINED_BY: [*factors, variation.REST]} | {name: found.levels[name] for name in kept}
    return Selection(levels, cells, found.rows, found.averaged, set(), found.terms)
