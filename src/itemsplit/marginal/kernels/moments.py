"""Starting values from classical test theory.

Item i's score rises by about s_i var_i per SD of the trait. So a person's sum of residuals R, over items
whose variances add up to V, estimates s z by R / V.
"""

import math
from typing import NamedTuple

import numpy as np

from itemsplit.compiled import kernel
from itemsplit.marginal.kernels.layout import INTERCEPT, SLOPE, TRAIT, Layout, SlotTable
from itemsplit.model.parameters import ONE


class ClassicalMoments(NamedTuple):
    centre: np.ndarray  # the mean of s z, by wave
    covariance: np.ndarray  # of s z over waves
    item_products: np.ndarray  # s_i times s, by item
    item_rest: np.ndarray  # by wave and item: its covariance with the other items, over its standard error


@kernel
def classical_moments(by_item: np.ndarray, mean: np.ndarray, variance: np.ndarray) -> ClassicalMoments:
    waves, items, persons = by_item.shape
    residual, size = np.zeros((waves, persons)), np.zeros((waves, persons))
    centre, covariance = np.zeros(waves), np.zeros((waves, waves))
    product, exposure, z = np.zeros(items), np.zeros(items), np.zeros((waves, items))
    for t in range(waves):
        total, whole = residual[t], size[t]
        for i in range(items):
            y, m, v = by_item[t, i], mean[i], variance[i]
            for n in range(persons):
                total[n] += y[n] - m if y[n] >= 0 else 0.0
                whole[n] += v if y[n] >= 0 else 0.0
        centre[t] = total.sum() / (whole.sum() + 1e-9)
        for n in range(persons):
            total[n] -= centre[t] * whole[n]
        wave_product = wave_exposure = 0.0
        for i in range(items):
            y, m, v = by_item[t, i], mean[i] + centre[t] * variance[i], variance[i]
            item_product = item_exposure = item_noise = 0.0
            for n in range(persons):
                term = (y[n] - m) * (total[n] - (y[n] - m)) if y[n] >= 0 else 0.0
                item_product += term
                item_noise += term * term
                item_exposure += v * (whole[n] - v) if y[n] >= 0 else 0.0
            product[i] += item_product
            exposure[i] += item_exposure
            z[t, i] = item_product / math.sqrt(item_noise + 1e-9)
            wave_product += item_product
            wave_exposure += item_exposure
        covariance[t, t] = wave_product / (wave_exposure + 1e-9)
        for s in range(t):
            cross = overlap = 0.0
            for n in range(persons):
                cross += residual[s, n] * total[n]
                overlap += size[s, n] * whole[n]
            covariance[s, t] = covariance[t, s] = cross / (overlap + 1e-9)
    for i in range(items):
        product[i] /= exposure[i] + 1e-9
    return ClassicalMoments(centre, covariance, product, z)


@kernel
def start_items(
    x: np.ndarray, layout: Layout, slots: SlotTable, slopes: np.ndarray, mean: np.ndarray, carry: np.ndarray
) -> None:
    """Set the item parameters in x from each item's slope, by the formula of linear discriminant analysis.

    `carry[t]` is the correlation of wave t with the one before: a split version selects persons by it.
    """
    links, u = layout.links[0], layout.u
    counts, total, weight = np.zeros(u.size), np.zeros(x.size), np.zeros(x.size)
    for g in range(len(layout.totals)):
        for r in range(u.size):
            counts[r] += layout.totals[g, r]
    for s in range(slots.wave.size):
        t, i, previous = slots.wave[s], slots.item[s], slots.previous[s]
        head, end = layout.first_row[s], layout.first_row[s + 1]
        if links[head, SLOPE] != ONE:
            x[links[head, SLOPE]] = slopes[i]
        slope = x[links[head, SLOPE]]
        rise = slope * x[links[head, TRAIT]]
        lowest, average, square = counts[head], 0.0, 0.0
        for r in range(head + 1, end):
            lowest -= counts[r]
            average += u[r] * counts[r] / counts[head]
            square += u[r] * u[r] * counts[r] / counts[head]
        within = 1 / (1 + rise * rise * (square - average * average))
        selection = carry[t] * rise * within * (previous - mean[i]) if previous >= 0 else 0.0
        for r in range(head + 1, end):
            intercept = math.log((counts[r] + 0.5) / (lowest + 0.5))
            intercept -= u[r] * (rise * selection + slope * x[links[r, TRAIT]])
            intercept -= rise * rise * within * u[r] * (u[r] - 2 * average) / 2
            total[links[r, INTERCEPT]] += counts[head] * intercept
            weight[links[r, INTERCEPT]] += counts[head]
    for p in range(x.size):
        if weight[p] > 0:
            x[p] = total[p] / weight[p]
