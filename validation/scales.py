"""Sound and unsound scales, and the remarks that the checks of the scale make on them."""

from dataclasses import dataclass

import numpy as np

from itemsplit import Responses
from itemsplit.analyses.change.scale import check_scale

RHO, CHANGE = 0.7, 0.3
# The words by which each kind of remark is known.
KINDS = {
    "two traits": "one thing",
    "unrelated": "not rise",
    "targeting": "not suit",
    "reliability": "more noise",
    "pair": "more alike",
    "misfit": "far from",
    "category": "--merge",
}


@dataclass(frozen=True)
class Scale:
    persons: int = 500
    items: int = 12
    categories: int = 2
    waves: int = 2
    slopes: tuple[float, float] = (0.8, 2.0)
    locations: tuple[float, float] = (-1.5, 1.5)
    steps: tuple[float, ...] = ()  # between thresholds
    equal_slopes: bool = False  # in the model that is fitted
    skew: float = 0.0  # the SD of the logarithm of a lognormal trait
    missing: float = 0.0
    arms: float = 0.0  # the difference of their means
    stable: float = 0.0
    memory: float = 0.0
    second: float = 1.0  # the correlation of the trait of every second item with that of the others
    wording: float = 0.0  # the SD of a factor on every third item
    copied: float = 0.0  # the share of persons whose second answer repeats their first
    first_item: str = ""  # "unrelated", or "peaked": it is endorsed in the middle of the trait's upper half

    def draw(self, random):
        shape = self.persons, self.waves

        def trait():
            return RHO**0.5 * random.normal(size=(self.persons, 1)) + (1 - RHO) ** 0.5 * random.normal(
                size=shape
            )

        theta, group = trait(), np.arange(self.persons) % 2
        if self.skew:
            theta = np.exp(self.skew * theta)
            theta = (theta - theta.mean()) / theta.std()
        theta = np.repeat(theta[..., None], self.items, axis=2)
        theta[..., 1::2] = self.second * theta[..., 1::2] + (1 - self.second**2) ** 0.5 * trait()[..., None]
        theta[..., ::3] += self.wording * trait()[..., None]
        theta += (np.linspace(0, CHANGE, self.waves) + self.arms * (group[:, None] - 0.5))[..., None]
        if self.first_item:
            theta[..., 0] = trait() if self.first_item == "unrelated" else 2 - 2 * np.abs(theta[..., 0] - 0.7)

        a, b = random.uniform(*self.slopes, self.items), random.uniform(*self.locations, self.items)
        cuts = np.cumsum([0, *(self.steps or [1] * (self.categories - 2))])
        thresholds = a[:, None] * (b[:, None] + cuts - cuts.mean())
        logits = a * theta + self.stable * random.normal(size=(self.persons, 1, self.items))
        logits += random.logistic(size=logits.shape)
        answers = np.zeros(logits.shape, np.int8)
        for t in range(self.waves):
            pull = self.memory * (2 * answers[:, t - 1] / (self.categories - 1) - 1) if t else 0
            answers[:, t] = ((logits[:, t] + pull)[..., None] > thresholds).sum(axis=2)
        answers[..., 1] = np.where(random.random(shape) < self.copied, answers[..., 0], answers[..., 1])
        answers[random.random(answers.shape) < self.missing] = -1

        items = tuple(f"q{i + 1}" for i in range(self.items))
        waves = tuple(str(t + 1) for t in range(self.waves))
        codes = (tuple(map(str, range(self.categories))),) * self.items
        arms = {"groups": ("a", "b"), "group": group} if self.arms else {}
        return Responses(answers, items, waves, codes, **arms)

    @property
    def model(self):
        return [["2pl", "rasch"], ["gpcm", "pcm"]][self.categories > 2][self.equal_slopes]


def draw(rng, scale, fault):
    return Scale(**scale).draw(rng)


def remarks(data, setup):
    found = check_scale(data.responses, Scale(**setup["scale"]).model).remarks
    is_right = KINDS[setup["fault"]] in " ".join(found) if setup["fault"] in KINDS else None
    return {"any_remark": bool(found), "right_remark": is_right}
