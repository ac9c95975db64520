"""The engine for answers that are independent given the trait and the earlier answers.

Each wave's likelihood f_t then depends on z_t alone, and a person's likelihood is f_1' W f_2 on a grid.
"""

import math
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from functools import cache, reduce
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from itemsplit.marginal.box import VAST
from itemsplit.marginal.engines.budget import TOO_FEW
from itemsplit.marginal.engines.chain_scores import locate_block
from itemsplit.marginal.engines.engine import Locations, OverBudget
from itemsplit.marginal.engines.grid import Grid, grid_for
from itemsplit.marginal.engines.weights import weights_of
from itemsplit.marginal.kernels.information import Curves, score_expansion
from itemsplit.marginal.kernels.items import complete_information, item_tables, row_values
from itemsplit.marginal.kernels.layout import LANES, SLOPE, TRAIT, Layout
from itemsplit.marginal.kernels.posterior import BLOCK, Expectation, expectation, person_logliks
from itemsplit.marginal.kernels.products import add_square
from itemsplit.marginal.likelihood import Check, PersonTerms, Point, Precision
from itemsplit.marginal.sample import Sample
from itemsplit.model.structure import Structure
from itemsplit.parallel import thread_map
from itemsplit.progress import track

# Persons per task. The tasks, and so the order of every sum, do not depend on the number of threads.
PART = 4096
ANGLE_STEP = 1e-6  # of a finite difference: its truncation error is about this, and its rounding error less
PROBE = np.arange(-4.0, 4.0, 0.5)  # where the items' information is looked at, before there is a grid

GRID_ERROR = 2e-3  # a grid that is off by less leaves the finer one off by a tenth of it or less
TOO_COARSE = 0.8  # a step gets a new grid if it needs a spacing below this share: about one level finer
# Where no finer grid fits in memory, one with fewer nodes is tried. That overstates the error.
FEWER_NODES, OVERSTATED = 4, 5
GONE = 14  # a slope or SD so near its bound stays there, so the grid may shrink to its budget for good

# The degree of the polynomials in `kernels/information.py`. These are not derived: the tests hold the
# standard errors that follow to within 0.2% of those from finite differences, on 19 kinds of model.
DEGREES_PER_WIDTH = 7  # times the posterior SD, over the width of the steepest item's curve
SHORT_TEST = 100  # over the number of slots. More of a short test's information is missing, and it is cheap
MAX_DEGREE = 16
ONE_ITEM_SAVING, CAREFUL_DEGREE = 2, 3

BLOCK_VALUES = 3000  # about how many values of an expansion are held for each lane, to stay in the cache
FEWEST_LANES, MOST_LANES = 2, 8
NOTHING = np.empty(0)


class Part(NamedTuple):
    """Persons start:stop of the sample, all of one group."""

    group: int
    start: int
    stop: int
    leads: bool  # whether it is the first of its group


class _State(NamedTuple):
    layout: Layout
    weights: dict[int, np.ndarray]  # this and the next two are by group
    groups: dict[int, Expectation]  # with the row gradient and the counts of the whole group
    gradients: dict[int, np.ndarray]  # by the group that owns the SDs and correlations
    means: list[np.ndarray]  # by part
    wave_information: np.ndarray  # this and the next are the highest of any such group, and set the grid
    slot_information: float


class ChainEngine:
    """Implements `Engine`. Its rule is a `Grid`."""

    roughness = 1.0
    may_blur = True
    worthwhile = math.inf  # the nodes beyond which another engine is cheaper

    def __init__(self, structure: Structure, sample: Sample, layout: Layout) -> None:
        self.trait, self.sample, self.layout = structure.model.trait, sample, layout
        self.weights, self.n_slots = weights_of(self.trait), len(structure.fitted)
        self.max_nodes = self.weights.max_nodes
        self.parts = [
            Part(group, start, min(start + PART, last), leads=start == first)
            for group, (first, last) in enumerate(pairwise(sample.first_person.tolist()))
            for start in range(first, last, PART)
        ]
        self.parts_of: dict[int, list[Part]] = {}  # by the group that owns their SDs and correlations
        for part in self.parts:
            self.parts_of.setdefault(0 if self.trait.shared else part.group, []).append(part)

    # The value and the gradient

    def at(self, x: np.ndarray, rule: Grid) -> Point:
        return self._of_owners(x, rule, self.parts_of)

    def _layout(self, x: np.ndarray) -> Layout:
        return self.layout

    def _of_owners(self, x: np.ndarray, rule: Grid, owners: Collection[int]) -> Point:
        if rule.size > self.worthwhile:
            raise OverBudget
        layout, z, initial = self._layout(x), rule.z, rule.normal
        weighted = {g: self.weights.at(x[self.trait.angles[g]], rule) for g in owners}
        tasks = [(g, part) for g in weighted for part in self.parts_of[g]]
        weights = {part.group: weighted[g][0] for g, part in tasks}

        def expect(task: tuple[int, Part]) -> Expectation:
            return expectation(x, layout, *task[1], z, initial, weights[task[1].group])

        loglik, groups, means = 0.0, {}, []
        owned: dict[int, Expectation] = {}
        for (g, part), result in zip(tasks, thread_map(expect, tasks), strict=True):
            loglik += result.loglik
            means.append(result.means)
            if g in owned:
                owned[g].gradient[:] += result.gradient
                owned[g].weight_gradient[:] += result.weight_gradient
            else:
                owned[g] = result
            if part.leads:
                groups[part.group] = result._replace(weight_gradient=NOTHING)
            else:
                groups[part.group].row_gradient[:] += result.row_gradient
                groups[part.group].counts[:] += result.counts
        for g, own in owned.items():
            own.gradient[self.trait.angles[g]] = weighted[g][1](own.weight_gradient)
        state = _State(
            layout,
            weights,
            groups,
            {g: own.gradient for g, own in owned.items()},
            means,
            reduce(np.maximum, [own.wave_information for own in owned.values()]),
            max([own.slot_information for own in owned.values()]),
        )
        return Point(x, rule, loglik, reduce(np.add, state.gradients.values()), state)

    # The grid, and its check

    def begin(self, x: np.ndarray, rule: Grid | None = None) -> Point:
        if rule is None:
            tables = item_tables(row_values(x, self.layout, 0)[0], self.layout, PROBE)
            rule = self._needed_grid(x, tables.wave_information, tables.slot_information)
        check_is_dear = not rule.checked and rule.finer().size > self.worthwhile
        if check_is_dear and self._most_nodes(x)[0] > self.worthwhile:
            raise OverBudget  # now, and not at the check after a whole search
        max_nodes = self.max_nodes
        point = self.at(x, rule.at_most(max_nodes))
        # On a blurred grid that is too coarse, a person's likelihood can come out negative.
        while not math.isfinite(point.loglik) and point.rule.size < max_nodes:
            point = self.at(x, point.rule.finer().at_most(max_nodes))
        return point

    def finer_rule(self, trial: Point) -> Grid | None:
        """Too coarse a grid can make a likelihood look far higher than it is, most of all near rho = 1."""
        grid, items = trial.rule, trial.state
        needed = self._needed_grid(trial.x, items.wave_information, items.slot_information)
        if grid.blurred and not math.isfinite(trial.loglik):
            needed = grid.finer().finer()
        is_tame = items.slot_information < VAST**2 / 4 and self.sample.n_persons > TOO_FEW  # a quick look
        most, steepest = (self.max_nodes, 0.0) if is_tame else self._most_nodes(trial.x)
        if grid.size * TOO_COARSE > most and steepest > GONE:
            return grid.at_most(most)
        coarse = needed.spacing < TOO_COARSE * grid.spacing and grid.size < TOO_COARSE * most
        if coarse or (needed.blurred and not grid.blurred):
            return grid.meeting(needed).at_most(max(most, grid.size))
        return None

    def _most_nodes(self, x: np.ndarray) -> tuple[int, float]:
        """And the largest slope or SD."""
        links = self.layout.links[:, self.layout.first_row[:-1]]
        sizes = np.abs(x[links[..., [SLOPE, TRAIT]]]).max(axis=(0, 2))
        most = min(self.max_nodes, self.weights.budget.nodes(sizes, self.sample.n_persons))
        return int(most) // 4 * 4, sizes.max()

    def check(self, x: np.ndarray, rule: Grid, expected: float) -> Check:
        if rule.size + FEWER_NODES <= (most := self._most_nodes(x)[0]):
            finer = self.at(x, rule.finer().at_most(most))
            if math.isfinite(finer.loglik):
                if settled := abs(finer.loglik - expected) < GRID_ERROR:
                    finer.rule = replace(finer.rule, checked=rule)
                return Check(finer, settled, accurate=True)
        coarser = self.at(x, rule.at_most(rule.size - FEWER_NODES))
        return Check(None, settled=True, accurate=abs(coarser.loglik - expected) < OVERSTATED * GRID_ERROR)

    def _needed_grid(self, x: np.ndarray, wave_information: np.ndarray, slot_information: float) -> Grid:
        return grid_for(
            persons=self.sample.n_persons,
            waves=self.trait.waves,
            pooled_waves=self.weights.pooled_waves,
            wave_information=float(wave_information.max()),
            slot_information=slot_information,
            least_eigenvalue=self.trait.least_eigenvalue(x),
            may_blur=self.may_blur,
        )

    # The information, and each person's terms

    def information(self, point: Point, precision: Precision = Precision.FULL) -> np.ndarray:
        """By Louis's formula: the information if z were observed, less what is missing since it is not."""
        # The grid that passed the check is fine enough unless it has a filter, and as a tensor far cheaper.
        if point.rule.checked and not (self.trait.markov or point.rule.blurred):
            point = self.at(point.x, point.rule.checked)
        x, grid = point.x, point.rule
        information = np.zeros((x.size, x.size))
        for group, own in point.state.groups.items():
            information += complete_information(x, self.layout, group, grid.z, own.counts, own.row_gradient)
        if precision is Precision.COMPLETE:
            return information
        degree = self._degree(point, precision)

        def missing_information(part: Part) -> np.ndarray:
            missing = np.zeros((x.size, x.size))
            for factor in self._expansions(point, part, degree):
                add_square(factor, factor.shape[1], missing)
            return missing

        for missing in thread_map(missing_information, self.parts):
            information -= missing

        # Louis's formula fails for a correlation at rho = 1, so those rows are differences of the gradient.
        for g, gradient in point.state.gradients.items():
            for p, moved in self._moved(x, g):
                there = self._of_owners(moved, grid, [g]).gradient
                information[p] = information[:, p] = (gradient - there) / ANGLE_STEP
        return information

    def _degree(self, point: Point, precision: Precision) -> int:
        """The polynomials must follow the steepest item across the width of a posterior."""
        if precision is Precision.STEERING:
            return 1
        if precision is Precision.CAREFUL:
            return CAREFUL_DEGREE
        items, grid = point.state, point.rule
        variance = float(((1 + items.wave_information) ** -1 @ grid.normal).max())
        needed = 1 + math.ceil(DEGREES_PER_WIDTH * math.sqrt(items.slot_information * variance))
        degree = min(max(needed, SHORT_TEST // self.n_slots), MAX_DEGREE, grid.size // 2)
        return degree if precision is not Precision.ONE_ITEM else max(2, degree - ONE_ITEM_SAVING)

    def map_persons[Result](
        self, point: Point, function: Callable[[PersonTerms], Result]
    ) -> Iterator[Result]:
        grid = point.rule

        def at(x: np.ndarray, g: int) -> tuple[np.ndarray, Layout, np.ndarray]:
            return x, self._layout(x), self.weights.at(x[self.trait.angles[g]], grid)[0]

        moved = {g: {p: at(x, g) for p, x in self._moved(point.x, g)} for g in self.parts_of}

        def apply(part: Part) -> Result:
            loglik = self._logliks(point.x, point.state.layout, point.state.weights[part.group], part, grid)
            scores = np.hstack(list(self._expansions(point, part, degree=0)))
            for p, there in moved[0 if self.trait.shared else part.group].items():
                scores[p] = (self._logliks(*there, part, grid) - loglik) / ANGLE_STEP
            rows = self.sample.person[part.start : part.stop]
            n = np.count_nonzero(rows >= 0)  # the padding comes last
            return function(PersonTerms(rows[:n], loglik[:n], scores[:, :n].T))

        return thread_map(apply, self.parts)

    def _logliks(
        self, x: np.ndarray, layout: Layout, weights: np.ndarray, part: Part, grid: Grid
    ) -> np.ndarray:
        return person_logliks(x, layout, part.group, part.start, part.stop, grid.z, grid.normal, weights)

    def _differenced(self, group: int) -> list[int]:
        """The parameters that Louis's formula does not serve."""
        return list(range(self.trait.angles[group].start, self.trait.angles[group].stop))

    def _moved(self, x: np.ndarray, group: int) -> Iterator[tuple[int, np.ndarray]]:
        for p in self._differenced(group):
            moved = x.copy()
            moved[p] += ANGLE_STEP
            yield p, moved

    def _expansions(self, point: Point, part: Part, degree: int) -> Iterator[np.ndarray]:
        """The scores are in double precision. Single is far more exact than a series that is cut off."""
        value, jacobian = row_values(point.x, self.layout, part.group)
        tables, real = item_tables(value, self.layout, point.rule.z), np.float32 if degree else float
        curves = Curves(value, tables.log_norm, tables.expected.astype(real), jacobian.astype(real))
        per_person = point.x.size * self.trait.waves * max(degree, 1)
        block = LANES * max(FEWEST_LANES, min(MOST_LANES, BLOCK_VALUES // per_person))
        for start in range(part.start, part.stop, block):
            yield self._expansion(
                point, curves, Part(part.group, start, min(start + block, part.stop), False), degree
            )

    def _expansion(self, point: Point, curves: Curves, part: Part, degree: int) -> np.ndarray:
        (group, start, stop, _), grid, state = part, point.rule, point.state
        persons = state.layout, group, start, stop
        return score_expansion(
            curves, point.x.size, *persons, degree, grid.z, grid.normal, state.weights[group]
        )

    # The persons' locations

    def describe(self, rule: Grid) -> Mapping[str, float]:
        return {"spacing": rule.spacing, "reach": rule.reach, "blurred": float(rule.blurred)}

    def locations(self, x: np.ndarray, described: Mapping[str, float], method: str) -> Locations:
        @cache
        def weights_on(grid: Grid, group: int) -> np.ndarray:
            return self.weights.at(x[self.trait.angles[group]], grid)[0]

        first = Grid(described["spacing"], described["reach"], bool(described["blurred"]))
        theta, se, correlation = np.empty((3, self.trait.waves, len(self.sample.person)))
        lost = np.empty(len(self.sample.person), bool)

        def grids(group: int) -> Iterator[tuple[Grid, np.ndarray]]:
            grid, max_nodes = first, self.weights.max_nodes
            yield grid, weights_on(grid, 0 if self.trait.shared else group)
            while grid.size < max_nodes:
                grid = grid.finer().at_most(max_nodes)
                yield grid, weights_on(grid, 0 if self.trait.shared else group)

        def locate(part: Part) -> None:
            value = row_values(x, self.layout, part.group)[0]
            means, sds = x[self.trait.means[part.group], None], x[self.trait.sds[part.group], None]
            for start in range(part.start, part.stop, 2 * BLOCK):
                stop = min(start + 2 * BLOCK, part.stop)
                z = locate_block(value, self.layout, start, stop, grids(part.group), method)
                theta[:, start:stop], se[:, start:stop] = means + sds * z.theta, sds * z.se
                correlation[:, start:stop], lost[start:stop] = z.correlation, z.lost

        weights_on(first, 0)  # once, before the threads ask
        list(track(thread_map(locate, self.parts), "Scoring persons", len(self.parts)))
        by_row = self.sample.by_row
        return Locations(
            by_row(theta, np.nan), by_row(se, np.nan), by_row(correlation, np.nan), by_row(lost, False)
        )
