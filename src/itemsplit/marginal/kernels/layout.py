"""A model and its answers as plain arrays.

The trait is standardised, theta = mu + sigma z, so one grid in z serves every wave and group.
A *slot* is an item version at one wave, with P(y | z) proportional to exp(y A z + C_y) and C_0 = 0.
Its *rows* are A, then C_y for each score y > 0 that occurs. Row r has the value

    u x[slope] x[trait] + x[intercept] + w x[shift]

in the parameter vector x. For A = a sigma, `trait` is the SD of the group and wave, and u = 1.
For C_y, it is their mean, and u = y. What a model does not estimate points to ZERO or ONE.
"""

from typing import NamedTuple

import numpy as np

SLOPE, TRAIT, INTERCEPT, SHIFT = range(4)  # the columns of `links`
LANES = 32  # each group is padded to a multiple of this, so that no loop has a scalar remainder


class SlotTable(NamedTuple):
    """The fields of each slot that kernels need."""

    wave: np.ndarray
    item: np.ndarray
    previous: np.ndarray  # the score that it follows, or ANY, ANSWERED or UNANSWERED
    lowest: np.ndarray  # this and the next are of its scores
    highest: np.ndarray
    top: np.ndarray  # the steps between those two


class Layout(NamedTuple):
    scores: np.ndarray  # (slots, persons): y from the slot's lowest score, or -1 where it is not the person's
    masks: np.ndarray  # (masks, persons): who answered. Slots that all at a wave answered share one
    weight: np.ndarray  # (persons,): 1, or 0 for padding
    first_slot: np.ndarray  # (waves + 1,)
    first_mask: np.ndarray  # (waves + 1,)
    first_row: np.ndarray  # (slots + 1,)
    mask_of: np.ndarray  # (slots,)
    share: np.ndarray  # (slots,): the fraction of a wave's persons who answered the slot
    links: np.ndarray  # (groups, rows, 4): indices into x
    u: np.ndarray  # (rows,)
    w: np.ndarray  # (rows,)
    totals: np.ndarray  # (groups, rows): the answers in the slot (row A), or with score y (row C_y)
    tilt: np.ndarray  # (waves, persons), or empty: a person's likelihood is multiplied by exp(tilt z)
