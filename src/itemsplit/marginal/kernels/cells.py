"""The likelihood of a *cell*, which is an item's answers at all waves, on nodes of the trait.

A stable effect u ties those answers together, so it is integrated out here, item by item:

    f(theta) = sum over u of  weight(u)  product over t of  P(y_t | theta_t, u, y_{t-1})
    P(y | ...) is proportional to  exp(y (a theta_t + tau u) + c_y)

With r = exp(a theta) and q = exp(tau u), the denominator is a polynomial in r q, so one exp serves a slot,
and all the cells that meet it. Nodes are the last axis. They come in lanes, which k counts.
"""

from typing import NamedTuple

import numpy as np

from itemsplit.compiled import inlined, inner_kernel, kernel
from itemsplit.marginal.kernels.elementary import exp, take_logs
from itemsplit.marginal.kernels.lanes import WIDTH, Lanes, everywhere, in_lanes, largest

REACH = 300.0  # of y a theta, and of y tau u. Their sum cannot overflow
TINY = 1e-300
SCORES = 32  # a code is the slot times this, plus the score. It is -1 for no answer that the model uses
NOBODY = 1e-13  # an expected count that adds nothing to a gradient


class Links(NamedTuple):
    """An item numbers its parameters as *rows*, of which row 0 takes what is fixed.

    After an item's rows of parameters, a cell has a row for the derivative by theta at each wave.
    A cell's *codes* say, for each wave and piece of its answer, which slot that meets and with which score.
    """

    n_rows: int
    top: np.ndarray  # by item: its highest score
    variance_row: np.ndarray  # by item
    wave: np.ndarray  # this and the next three are by slot
    slope_row: np.ndarray
    shift_row: np.ndarray
    drift_row: np.ndarray
    intercept_row: np.ndarray  # by slot and score
    shift_weight: np.ndarray


class Values(NamedTuple):
    """The items at one x."""

    slope: np.ndarray  # by slot
    weight: np.ndarray  # exp(c_y) by slot and score, at most 1. It is 0 for a score that does not occur
    tau: np.ndarray  # by item
    n_effects: np.ndarray  # by item: how many values of u it is integrated on
    effect: np.ndarray  # those values, by item
    effect_weight: np.ndarray
    pull: np.ndarray  # exp(y tau u), by item, score and value of u


class Work(NamedTuple):
    """Room for one item at one lane of nodes. The slots that its cells meet have *places* 0, 1, ..."""

    slots: np.ndarray  # by place
    places: np.ndarray  # by slot
    power: np.ndarray  # exp(c_y) r^y, by place and score
    inverse: np.ndarray  # of the denominator. This and the next are by place and value of u
    mass: np.ndarray  # the persons who are expected there
    joint: np.ndarray  # by value of u
    spare: np.ndarray


@kernel
def work_for(values: Values) -> Work:
    (slots, scores), effects = values.weight.shape, values.effect.shape[1] * WIDTH
    return Work(
        np.zeros(slots, np.uint32),
        np.zeros(slots, np.uint32),
        np.empty((slots, scores * WIDTH)),
        np.empty((slots, effects)),
        np.empty((slots, effects)),
        np.empty(effects),
        np.empty(effects),
    )


@inlined
def _next_item(item: np.ndarray, codes: np.ndarray, start: int, work: Work) -> tuple[int, int]:
    """Place the slots of the item whose cells begin at `start`. Returns their end, and the places used."""
    stop, used = start, 0
    while stop < item.size and item[stop] == item[start]:
        for m in range(codes.shape[1]):
            s = codes[stop, m] // SCORES
            if s >= 0 and not (work.places[s] < used and work.slots[work.places[s]] == s):
                work.slots[used], work.places[s], used = s, used, used + 1
        stop += 1
    return stop, used


@inlined
def _denominators(links: Links, values: Values, i: int, used: int, theta: Lanes, k: int, work: Work) -> None:
    power, inverse, pull, top = in_lanes(work.power), in_lanes(work.inverse), values.pull[i], links.top[i]
    for p in range(used):
        s, term = work.slots[p], everywhere(1.0)
        r = exp(min(max(values.slope[s] * theta[links.wave[s], k], -REACH / top), REACH / top))
        for y in range(top + 1):
            power[p, y], term = values.weight[s, y] * term, term * r
        for j in range(values.n_effects[i]):
            total = power[p, 0] + power[p, 1] * pull[1, j]
            for y in range(2, top + 1):
                total += power[p, y] * pull[y, j]
            inverse[p, j] = 1 / total


@inlined
def _cell(values: Values, i: int, codes: np.ndarray, work: Work) -> tuple[Lanes, Lanes]:
    """Fill in the joint probability of the answers and each u. Returns f, their sum, and f times u's mean."""
    power, inverse, joint = in_lanes(work.power), in_lanes(work.inverse), in_lanes(work.joint)
    effects, f, moment = values.n_effects[i], everywhere(TINY), everywhere(0.0)
    for j in range(effects):
        joint[j] = everywhere(values.effect_weight[i, j])
    for code in codes:
        if code >= 0:
            p, given = work.places[code // SCORES], code % SCORES
            own, below, pull = power[p, given], inverse[p], values.pull[i, given]
            for j in range(effects):
                joint[j] *= own * pull[j] * below[j]
    for j in range(effects):
        f, moment = f + joint[j], moment + values.effect[i, j] * joint[j]
    return f, moment


# Every derivative is a statistic of the observed answers, less that of the expected ones.


@inlined
def _add_answers(
    links: Links,
    values: Values,
    i: int,
    s: int,
    y: int,
    count: Lanes,
    moment: Lanes,
    theta: Lanes,
    k: int,
    rows: Lanes,
) -> None:
    """The statistics of so many answers y to slot s. `moment` is the sum of their u."""
    wave, total = links.wave[s], y * count
    rows[links.intercept_row[s, y], k] += count
    rows[links.slope_row[s], k] += theta[wave, k] * total
    rows[links.n_rows + wave, k] += values.slope[s] * total
    if links.shift_row[s]:
        rows[links.shift_row[s], k] += links.shift_weight[s, y] * count
    if links.drift_row[s]:
        rows[links.drift_row[s], k] -= total
    if links.variance_row[i]:
        rows[links.variance_row[i], k] += 0.5 * y / values.tau[i] * moment


@inlined
def _take_expected(
    links: Links,
    values: Values,
    i: int,
    p: int,
    mass: Lanes,
    scale: Lanes,
    theta: Lanes,
    k: int,
    work: Work,
    rows: Lanes,
) -> None:
    """Subtract the statistics expected at place p, where `scale` times `mass` persons have each u."""
    power, inverse, spare = in_lanes(work.power)[p], in_lanes(work.inverse)[p], in_lanes(work.spare)
    effects, effect = values.n_effects[i], values.effect[i]
    for j in range(effects):
        spare[j] = scale * mass[j] * inverse[j]
    for y in range(1, links.top[i] + 1):
        count, moment, pull = everywhere(0.0), everywhere(0.0), values.pull[i, y]
        for j in range(effects):
            term = pull[j] * spare[j]
            count, moment = count - term, moment - effect[j] * term
        _add_answers(links, values, i, work.slots[p], y, power[y] * count, power[y] * moment, theta, k, rows)


@inner_kernel
def fill_cells(
    links: Links,
    values: Values,
    item: np.ndarray,
    codes: np.ndarray,
    nodes: np.ndarray,
    work: Work,
    logf: np.ndarray,
    derivatives: np.ndarray,
) -> None:
    """log f by cell and node. And its derivatives by cell, row and node, unless they have no rows."""
    theta, f, rows, joint = in_lanes(nodes), in_lanes(logf), in_lanes(derivatives), in_lanes(work.joint)
    start = np.int64(0)
    while start < item.size:
        i, (stop, used) = item[start], _next_item(item, codes, start, work)
        for k in range(theta.shape[1]):
            _denominators(links, values, i, used, theta, k, work)
            for c in range(start, stop):
                f[c, k], moment = _cell(values, i, codes[c], work)
                if not rows.shape[1]:
                    continue
                for row in range(rows.shape[1]):
                    rows[c, row, k] = everywhere(0.0)
                share = 1 / f[c, k]
                for code in codes[c]:
                    if code >= 0:
                        s, given = code // SCORES, code % SCORES
                        _add_answers(
                            links, values, i, s, given, everywhere(1.0), share * moment, theta, k, rows[c]
                        )
                        _take_expected(
                            links, values, i, work.places[s], joint, share, theta, k, work, rows[c]
                        )
        start = stop
    take_logs(logf.reshape(logf.size))


@kernel
def cell_tables(
    links: Links, values: Values, item: np.ndarray, codes: np.ndarray, nodes: np.ndarray, with_rows: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Those of `fill_cells`."""
    waves, size = nodes.shape
    logf, rows = np.empty((item.size, size)), np.empty((item.size, (links.n_rows + waves) * with_rows, size))
    fill_cells(links, values, item, codes, nodes, work_for(values), logf, rows)
    return logf, rows


@kernel
def summed_derivatives(
    links: Links, values: Values, item: np.ndarray, codes: np.ndarray, nodes: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """By item, row and node, for so many persons by cell and node. Each slot is visited once."""
    derivatives = np.zeros((links.top.size, links.n_rows + len(nodes), nodes.shape[1]))
    theta, count, rows, work = in_lanes(nodes), in_lanes(counts), in_lanes(derivatives), work_for(values)
    joint, mass, start = in_lanes(work.joint), in_lanes(work.mass), np.int64(0)
    while start < item.size:
        i, (stop, used) = item[start], _next_item(item, codes, start, work)
        for k in range(theta.shape[1]):
            _denominators(links, values, i, used, theta, k, work)
            for p in range(used):
                for j in range(values.n_effects[i]):
                    mass[p, j] = everywhere(0.0)
            for c in range(start, stop):
                if largest(count[c, k]) < NOBODY:
                    continue
                f, moment = _cell(values, i, codes[c], work)
                share = count[c, k] / f
                for code in codes[c]:
                    if code >= 0:
                        s, given = code // SCORES, code % SCORES
                        _add_answers(
                            links, values, i, s, given, count[c, k], share * moment, theta, k, rows[i]
                        )
                        own = mass[work.places[s]]
                        for j in range(values.n_effects[i]):
                            own[j] += share * joint[j]
            for p in range(used):
                _take_expected(links, values, i, p, mass[p], everywhere(1.0), theta, k, work, rows[i])
        start = stop
    return derivatives
