"""The fit of a single wave, as the checks need it: its answers, and its curves on a grid."""

from dataclasses import dataclass

import numpy as np

from itemsplit.marginal.results import Fit
from itemsplit.model.calibration import Calibration
from itemsplit.model.structure import Slot
from itemsplit.model.sums import curves, narrowest_posterior

REACH = 6.0  # SDs of the trait, beyond the lowest and the highest group's mean
WIDEST_SPACING = 0.15
MOST_NODES = 401
FEWEST_PERSONS = 30  # with fewer, nothing is judged


@dataclass(frozen=True, eq=False)
class Wave:
    """The items are those whose answers vary at this wave."""

    calibration: Calibration
    slots: list[Slot]
    answers: np.ndarray  # by person and item
    group: np.ndarray  # by person
    theta: np.ndarray
    priors: np.ndarray  # by group and node; each row sums to 1
    curves: list[np.ndarray]  # by item, score and node

    @classmethod
    def of(cls, fit: Fit) -> Wave:
        calibration, data = fit.calibration, fit.data
        model, x, slots = calibration.model, calibration.x, calibration.structure.fitted
        rows = fit.evidence.sample.rows
        answers = data.answers[rows, 0][:, [slot.item for slot in slots]]
        group = np.zeros(len(rows), int) if data.group is None else data.group[rows]
        present, group = np.unique(group, return_inverse=True)

        means, sd = x[[model.trait.means[g][0] for g in present]], x[model.trait.sds[0][0]]
        spacing = sd * min(WIDEST_SPACING, narrowest_posterior(slots, x, sd))
        low, high = means.min() - REACH * sd, means.max() + REACH * sd
        theta = np.linspace(low, high, min(int((high - low) / spacing) + 2, MOST_NODES))
        exponents = -(((theta - means[:, None]) / sd) ** 2) / 2
        priors = np.exp(exponents - exponents.max(axis=1, keepdims=True))
        on_grid = [curves(model.family, slot, x, theta) for slot in slots]
        return cls(calibration, slots, answers, group, theta, priors / priors.sum(axis=1)[:, None], on_grid)

    @property
    def items(self) -> list[str]:
        return [self.calibration.structure.items[slot.item] for slot in self.slots]

    def prior(self, persons: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The trait's weights among these persons: a mixture over their groups."""
        sizes = np.bincount(self.group[persons], minlength=len(self.priors))
        return sizes @ self.priors / sizes.sum()

    def moments(self) -> tuple[float, float]:
        """The trait's mean and SD over all groups."""
        prior = self.prior()
        mean = prior @ self.theta
        return mean, np.sqrt(prior @ (self.theta - mean) ** 2)

    def counts(self, item: int) -> np.ndarray:
        """The answers by score."""
        return np.bincount(self.answers[:, item] + 1, minlength=len(self.curves[item]) + 1)[1:]

    def thresholds(self, item: int) -> list[float]:
        """Those that are finite."""
        version = self.calibration.versions[self.calibration.structure.name(self.slots[item])]
        return [b.estimate for b in version.inner_thresholds if b.estimate is not None]

    def curves_at(self, item: int, theta: np.ndarray) -> np.ndarray:
        return curves(self.calibration.model.family, self.slots[item], self.calibration.x, theta)
