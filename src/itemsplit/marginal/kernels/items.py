"""Item response functions on the grid, and the chain rule from rows to parameters."""

from typing import NamedTuple

import numpy as np

from itemsplit.compiled import kernel
from itemsplit.marginal.kernels.elementary import exp, log
from itemsplit.marginal.kernels.layout import INTERCEPT, SHIFT, SLOPE, TRAIT, Layout


class ItemTables(NamedTuple):
    """What the likelihood needs of the items, at the nodes q."""

    log_norm: np.ndarray  # [m, q]: the log of the normalising sums, added over the slots that share mask m
    expected: np.ndarray  # [r, q]: the mean of row r's statistic, which is z y for A and [score = y] for C_y
    wave_information: np.ndarray  # [t, q]: of the wave's average person
    slot_information: float  # the highest peak of any one slot's


@kernel
def row_values(x: np.ndarray, layout: Layout, group: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's value, and its derivatives with respect to the four parameters that it links to."""
    links, u, w = layout.links[group], layout.u, layout.w
    value, jacobian = np.empty(u.size), np.empty((u.size, 4))
    for r in range(u.size):
        slope, trait = x[links[r, SLOPE]], x[links[r, TRAIT]]
        value[r] = u[r] * slope * trait + x[links[r, INTERCEPT]] + w[r] * x[links[r, SHIFT]]
        jacobian[r, SLOPE], jacobian[r, TRAIT] = u[r] * trait, u[r] * slope
        jacobian[r, INTERCEPT], jacobian[r, SHIFT] = 1.0, w[r]
    return value, jacobian


@kernel
def item_tables(value: np.ndarray, layout: Layout, z: np.ndarray) -> ItemTables:
    first_row, u, nodes = layout.first_row, layout.u, z.size
    log_norm, expected = np.zeros((len(layout.masks), nodes)), np.empty((u.size, nodes))
    top, norm, mean, square = np.empty(nodes), np.empty(nodes), np.empty(nodes), np.empty(nodes)
    information, slot_peak = np.zeros((layout.first_slot.size - 1, nodes)), 0.0
    for t in range(len(information)):
        for s in range(layout.first_slot[t], layout.first_slot[t + 1]):
            head, end, mask, share = first_row[s], first_row[s + 1], layout.mask_of[s], layout.share[s]
            slope = value[head]
            for q in range(nodes):
                top[q] = mean[q] = square[q] = 0.0
            for r in range(head + 1, end):
                rise, intercept = u[r] * slope, value[r]
                for q in range(nodes):
                    top[q] = max(top[q], rise * z[q] + intercept)
            for q in range(nodes):
                norm[q] = exp(-top[q])
            for r in range(head + 1, end):
                rise, intercept = u[r] * slope, value[r]
                for q in range(nodes):
                    expected[r, q] = exp(rise * z[q] + intercept - top[q])
                    norm[q] += expected[r, q]
            for q in range(nodes):
                log_norm[mask, q] += top[q] + log(norm[q])
            for r in range(head + 1, end):
                y = u[r]
                for q in range(nodes):
                    expected[r, q] /= norm[q]
                    mean[q] += y * expected[r, q]
                    square[q] += y * y * expected[r, q]
            for q in range(nodes):
                expected[head, q] = z[q] * mean[q]
                square[q] = slope * slope * (square[q] - mean[q] * mean[q])
                information[t, q] += share * square[q]
            slot_peak = max(slot_peak, slope * slope / 4)  # a steep curve's peak can fall between nodes
            if end - head > 2:  # more than two scores
                for q in range(nodes):
                    slot_peak = max(slot_peak, square[q])
    return ItemTables(log_norm, expected, information, slot_peak)


@kernel
def complete_information(
    x: np.ndarray, layout: Layout, group: int, z: np.ndarray, counts: np.ndarray, row_gradient: np.ndarray
) -> np.ndarray:
    """Minus the posterior mean of the Hessian that we would have if z were observed."""
    value, jacobian = row_values(x, layout, group)
    expected = item_tables(value, layout, z).expected
    links, u = layout.links[group], layout.u
    information = np.zeros((x.size, x.size))
    for s in range(len(layout.scores)):
        head, end, count = layout.first_row[s], layout.first_row[s + 1], counts[layout.mask_of[s]]
        for r in range(head, end):
            for k in range(head, end):
                # The covariance of two sufficient statistics, summed over the expected counts.
                covariance = 0.0
                for q in range(z.size):
                    covariance -= count[q] * expected[r, q] * expected[k, q]
                for y in range(head + 1, end):
                    if (r == head or r == y) and (k == head or k == y):  # noqa: SIM109
                        for q in range(z.size):
                            left, right = u[y] * z[q] if r == head else 1.0, u[y] * z[q] if k == head else 1.0
                            covariance += count[q] * expected[y, q] * left * right
                for i in range(4):
                    for j in range(4):
                        information[links[r, i], links[k, j]] += jacobian[r, i] * covariance * jacobian[k, j]
            # A row is a product of two parameters, so it has a second derivative of its own.
            information[links[r, SLOPE], links[r, TRAIT]] -= u[r] * row_gradient[r]
            information[links[r, TRAIT], links[r, SLOPE]] -= u[r] * row_gradient[r]
    return information
