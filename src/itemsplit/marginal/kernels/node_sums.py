"""Each person's posterior over nodes of the whole trait, and sums under it, from `cells.py`'s tables."""

import math
from typing import NamedTuple

import numpy as np

from itemsplit.compiled import inner_kernel, kernel
from itemsplit.marginal.kernels.cells import Links, Values, fill_cells, work_for
from itemsplit.marginal.kernels.elementary import exp
from itemsplit.marginal.kernels.lanes import WIDTH, everywhere, in_lanes, largest, summed
from itemsplit.marginal.kernels.products import add_square

UNSEEN = -28.0  # a node whose log-posterior lies so far below the peak adds under 1e-12 to any sum
NEGLIGIBLE = 3e-6  # a node with less posterior weight is left out of a person's covariance
COLUMNS = 1024  # of the scores' deviations are gathered before they are squared


class Terms(NamedTuple):
    """Of some persons."""

    loglik: np.ndarray
    posterior: np.ndarray  # by person and node
    scores: np.ndarray  # by person, item and row
    by_theta: np.ndarray  # the derivative of the log-likelihood, by person, wave and node
    missing: np.ndarray  # the sum of the scores' posterior covariances, by item and row on each axis


@inner_kernel
def _posterior(
    cells: np.ndarray, table: np.ndarray, log_weight: np.ndarray, found: np.ndarray, seen: np.ndarray
) -> tuple[float, int]:
    """Fill in one person's, and list the lanes outside which it is 0. Returns log L, and their number."""
    logf, prior, posterior, highest = (
        in_lanes(table),
        in_lanes(log_weight),
        in_lanes(found),
        everywhere(-np.inf),
    )
    for k in range(posterior.size):
        posterior[k] = prior[k]
    for i in range(0, cells.size - 3, 4):  # four at a time, since to store a sum costs more than to add to it
        a, b, c, d = logf[cells[i]], logf[cells[i + 1]], logf[cells[i + 2]], logf[cells[i + 3]]
        for k in range(posterior.size):
            posterior[k] += (a[k] + b[k]) + (c[k] + d[k])
    for i in range(cells.size - cells.size % 4, cells.size):
        a = logf[cells[i]]
        for k in range(posterior.size):
            posterior[k] += a[k]
    for k in range(posterior.size):
        highest = max(highest, posterior[k])
    peak, total, count = largest(highest), everywhere(0.0), 0
    for k in range(posterior.size):
        if largest(posterior[k]) - peak < UNSEEN:
            posterior[k] = everywhere(0.0)
        else:
            posterior[k] = exp(posterior[k] - peak)
            total, seen[count], count = total + posterior[k], k, count + 1
    share = 1 / summed(total)
    for k in seen[:count]:
        posterior[k] *= share
    return peak - math.log(share), count


@kernel
def expected_counts(cells: np.ndarray, logf: np.ndarray, log_weight: np.ndarray) -> tuple[float, np.ndarray]:
    """Of persons who share their nodes: the log-likelihood, and the posteriors summed by cell."""
    loglik, counts, found = 0.0, np.zeros((len(logf) + 1, logf.shape[1])), np.empty(log_weight.size)
    by_cell, posterior, room = in_lanes(counts), in_lanes(found), np.empty(found.size // WIDTH, np.uint32)
    for n in range(len(cells)):
        own, count = _posterior(cells[n], logf, log_weight, found, room)
        loglik += own
        for i in range(0, cells.shape[1], 2):  # two at a time, of which the last may be the spare row
            one, other = (
                by_cell[cells[n, i]],
                by_cell[cells[n, i + 1] if i + 1 < cells.shape[1] else len(logf)],
            )
            for k in room[:count]:
                weight = posterior[k]
                one[k] += weight
                other[k] += weight
    return loglik, counts[:-1]


@kernel
def _empty_terms(
    links: Links, persons: int, waves: int, nodes: int, with_missing: bool
) -> tuple[Terms, np.ndarray, np.ndarray]:
    """Also room for the scores' deviations, whose square is the missing information, and for nodes."""
    items = links.top.size
    size = items * (links.n_rows - 1) if with_missing else 0
    terms = Terms(
        np.zeros(persons),
        np.empty((persons, nodes)),
        np.zeros((persons, items, links.n_rows)),
        np.zeros((persons, waves, nodes)),
        np.zeros((size, size)),
    )
    return terms, np.empty((size, COLUMNS + nodes), np.float32), np.empty(nodes, np.uint32)


@inner_kernel
def _add_scores(cells: np.ndarray, table: np.ndarray, terms: Terms, n: int, seen: np.ndarray) -> None:
    """From person n's posterior."""
    rows, scores = in_lanes(table), terms.scores[n]
    posterior, by_theta = in_lanes(terms.posterior[n]), in_lanes(terms.by_theta[n])
    for i in range(cells.size):
        own = rows[cells[i]]
        for row in range(1, scores.shape[1]):
            mean = everywhere(0.0)
            for k in seen:
                mean += posterior[k] * own[row, k]
            scores[i, row] = summed(mean)
        for t in range(len(by_theta)):
            for k in seen:
                by_theta[t, k] += own[scores.shape[1] + t, k]


@inner_kernel
def _add_missing(
    cells: np.ndarray,
    rows: np.ndarray,
    terms: Terms,
    n: int,
    deviations: np.ndarray,
    used: int,
    kept: np.ndarray,
) -> int:
    """`used` counts the columns of the deviations that wait to be squared, and the new count is returned."""
    posterior, scores = terms.posterior[n], terms.scores[n]
    root, count = deviations[-1, used:], 0  # the last row to be filled holds these until then
    for k in range(posterior.size):
        if posterior[k] > NEGLIGIBLE:
            kept[count], root[count], count = k, math.sqrt(posterior[k]), count + 1
    for i in range(cells.size):
        for row in range(1, scores.shape[1]):
            own, mean = rows[cells[i], row], scores[i, row]
            deviation = deviations[i * (scores.shape[1] - 1) + row - 1, used:]
            for k in range(count):
                deviation[k] = root[k] * (own[kept[k]] - mean)
    if used + count < COLUMNS and n < len(terms.loglik) - 1:
        return used + count
    add_square(deviations, used + count, terms.missing)
    return 0


@kernel
def on_shared_nodes(
    links: Links,
    cells: np.ndarray,
    logf: np.ndarray,
    rows: np.ndarray,
    log_weight: np.ndarray,
    with_missing: bool,
) -> Terms:
    """`cells` is by person and item."""
    waves, nodes, used = rows.shape[1] - links.n_rows, log_weight.size, np.int64(0)
    terms, deviations, room = _empty_terms(links, len(cells), waves, nodes, with_missing)
    for n in range(len(cells)):
        terms.loglik[n], count = _posterior(cells[n], logf, log_weight, terms.posterior[n], room)
        _add_scores(cells[n], rows, terms, n, room[:count])
        if with_missing:
            used = _add_missing(cells[n], rows, terms, n, deviations, used, room)
    return terms


@kernel
def on_own_nodes(
    links: Links,
    values: Values,
    codes: np.ndarray,
    theta: np.ndarray,
    log_weight: np.ndarray,
    held: np.ndarray,
    with_missing: bool,
) -> Terms:
    """The same where each person has their own. `codes` is by person and item first.

    `held`, unless it is empty, has posteriors to use in place of those that the answers give.
    """
    (persons, waves, nodes), items, used = theta.shape, codes.shape[1], np.int64(0)
    terms, deviations, room = _empty_terms(links, persons, waves, nodes, with_missing)
    logf, rows = np.empty((items, nodes)), np.empty((items, links.n_rows + waves, nodes))
    work, cells = work_for(values), np.arange(items).astype(np.uint32)
    for n in range(persons):
        fill_cells(links, values, cells, codes[n], theta[n], work, logf, rows)
        terms.loglik[n], count = _posterior(cells, logf, log_weight[n], terms.posterior[n], room)
        if held.size:
            for k in range(nodes):
                terms.posterior[n, k] = held[n, k]
        _add_scores(cells, rows, terms, n, room[:count])
        if with_missing:
            used = _add_missing(cells, rows, terms, n, deviations, used, room)
    return terms
