"""Equally spaced nodes for the standardised trait, chosen from the data.

The trapezoidal rule misses an integral of a bell of variance v by about exp(-2 pi^2 v / h^2), so the spacing
h follows the narrowest direction of a posterior. That direction has no width at rho = 1. Near there the grid
is *blurred*: a small variance is added to the trait, and a filter takes it out of the likelihoods again.
"""

import math
from dataclasses import dataclass, field
from functools import cache, cached_property

import numpy as np

FINER = 1.25  # from one level to the next, the spacing shrinks by this factor
WIDER = 0.6  # and the range grows by this much
FILTER_ORDER = 7  # the filter has 15 points
WIDEST = 12.0  # the normal density is below 1e-31 there
THINNED_REACH = 6.0  # where nodes are short, they are not spent on a tail of 1e-9

# The first grid. Its errors add up over persons like a random walk, to about exp(-ACCURACY) = 0.0002 in the
# log-likelihood. Its range ends where the normal density has fallen to 1 / (TAIL x persons x waves).
ACCURACY = 8.5
TAIL = 30
# These margins are not derived. They decide how often a grid is refined, and not how accurate a result is,
# since the last grid is checked against a finer one.
PLAIN_SPACING = 0.8  # at most
BLURRED_SPACING = 0.4  # at most
FILTER_MARGIN = 0.45  # a filter needs a finer grid than an integral does
BLURRED_POLE_MARGIN = 0.7
BLURRED_REACH = 0.3  # more, since the filter is cut off at the ends


@dataclass(frozen=True)
class Grid:
    spacing: float
    reach: float
    blurred: bool
    checked: Grid | None = field(default=None, compare=False)  # a coarser one that agreed with it

    @cached_property
    def size(self) -> int:
        return 2 * math.ceil(self.reach / self.spacing - 0.5 - 1e-9) + 2

    @cached_property
    def z(self) -> np.ndarray:
        return (np.arange(self.size) - (self.size - 1) / 2) * self.spacing

    @cached_property
    def normal(self) -> np.ndarray:
        """The weights of a standard normal variable."""
        return np.exp(-(self.z**2) / 2) * (self.spacing / math.sqrt(2 * math.pi))

    def finer(self) -> Grid:
        return Grid(self.spacing / FINER, min(self.reach + WIDER, WIDEST), self.blurred)

    def meeting(self, other: Grid) -> Grid:
        """A grid that can do what either can."""
        return Grid(
            min(self.spacing, other.spacing), max(self.reach, other.reach), self.blurred or other.blurred
        )

    def at_most(self, size: int) -> Grid:
        """This grid, thinned if it has too many nodes."""
        if self.size <= size:
            return self
        reach = min(self.reach, THINNED_REACH)
        return Grid(2 * reach / (size - 1), reach, self.blurred)


def grid_for(
    persons: int,
    waves: int,
    pooled_waves: int,
    wave_information: float,
    slot_information: float,
    least_eigenvalue: float,
    may_blur: bool,
) -> Grid:
    """The cheaper of a plain and a blurred grid, given the peak information of a wave and of one slot."""
    exponent = ACCURACY + math.log(persons) / 2
    reach = math.sqrt(2 * math.log(TAIL * persons * waves))

    # Posterior variances under equal correlations: of a contrast of waves, and of a single wave.
    least = max(least_eigenvalue, 1e-12)
    across = 1 / (wave_information + 1 / least)
    along = 1 / (wave_information + 1 / (waves - (waves - 1) * least))
    single = (along + (waves - 1) * across) / waves
    per_sd = math.pi * math.sqrt(2 / exponent)
    # A logistic curve of slope A has a pole at pi / A from the real line, which limits the rule too.
    steep = math.pi**2 / (exponent * math.sqrt(slot_information + 1e-9))

    plain = min(per_sd * math.sqrt(min(single, 2 * across)), steep, PLAIN_SPACING)
    filtered = FILTER_MARGIN * per_sd / math.sqrt(1 + pooled_waves * wave_information)
    blurred = min(filtered, per_sd * math.sqrt(single), BLURRED_POLE_MARGIN * steep, BLURRED_SPACING)
    if may_blur and blurred > plain:
        return Grid(blurred, reach + BLURRED_REACH, True)
    return Grid(plain, reach, False)


@cache
def sharpening(size: int, blur: float) -> np.ndarray:
    """The matrix that undoes a Gaussian blur of variance `blur`, in units of the squared spacing.

    The exact operator is exp(-blur D^2 / 2). With the second difference -u in place of the derivative D,
    -D^2 is the sum of 2 u^k / (k^2 binom(2k, k)). Cutting the series in u keeps the filter local.
    """
    exponent = [0.0] + [blur / (k * k * math.comb(2 * k, k)) for k in range(1, FILTER_ORDER + 1)]
    series = [1.0]
    for k in range(1, FILTER_ORDER + 1):
        series.append(sum(j * exponent[j] * series[k - j] for j in range(1, k + 1)) / k)
    taps = [  # u^k has the binomial coefficients of order 2k, with alternating signs
        (-1) ** lag * sum(series[k] * math.comb(2 * k, k + lag) for k in range(FILTER_ORDER + 1))
        for lag in range(FILTER_ORDER + 2)
    ]
    lags = np.abs(np.subtract.outer(np.arange(size), np.arange(size)))
    return np.array(taps)[np.minimum(lags, FILTER_ORDER + 1)]
