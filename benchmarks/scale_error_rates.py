"""How often `check_scale` makes a serious remark, on sound scales and on unsound ones.

    python benchmarks/scale_error_rates.py [SOUND REPLICATIONS [UNSOUND REPLICATIONS]]

Unless a row says otherwise there are 500 persons, 12 binary items and 2 waves that correlate 0.7. Each data
set draws its own slopes, from 0.8 to 2, and locations, from -1.5 to 1.5. Ordered items are graded, with
thresholds 1 apart, and are fitted as gpcm.
"""

import sys
import zlib
from collections import Counter
from dataclasses import dataclass

import numpy as np
from tabulate import tabulate

from itemsplit.analyses.change.scale import check_scale
from itemsplit.data.responses import Responses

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


FLOOR = {"items": 9, "categories": 4, "slopes": (1.5, 3.0), "locations": (1.2, 2.2), "steps": (0.9, 0.6)}
SOUND = {
    "100 persons": Scale(persons=100),
    "5,000 persons": Scale(persons=5000),
    "5 items": Scale(items=5),
    "40 items, 200 persons": Scale(items=40, persons=200),
    "Rasch": Scale(slopes=(1.3, 1.3), equal_slopes=True),
    "5 categories, 100 persons": Scale(categories=5, persons=100),
    "5 categories, 6 items, 5,000 persons": Scale(categories=5, items=6, persons=5000),
    "Floor, 150 persons": Scale(persons=150, **FLOOR),
    "Floor and skew, 2,000 persons": Scale(persons=2000, skew=0.5, **FLOOR),
    "Skewness 1.75, 2,000 persons": Scale(skew=0.5, persons=2000),
    "15% missing": Scale(missing=0.15),
    "Arms 1.5 SDs apart": Scale(arms=1.5),
    "6 waves, stable effects and memory, 200 persons": Scale(waves=6, stable=1, memory=0.5, persons=200),
}
UNSOUND = {
    "Two traits that correlate 0.5": (Scale(second=0.5), "two traits"),
    "Two traits that correlate 0.7, 4 categories": (Scale(second=0.7, categories=4), "two traits"),
    "Two traits, 0.5, 4 categories, 150 persons": (
        Scale(second=0.5, categories=4, persons=150),
        "two traits",
    ),
    "A wording factor of SD 1, 4 categories": (Scale(wording=1, categories=4), "two traits"),
    "An item copied by 60%": (Scale(copied=0.6), "pair"),
    "An item copied by all, 150 persons": (Scale(copied=1, persons=150), "pair"),
    "An unrelated item": (Scale(first_item="unrelated"), "unrelated"),
    "An item that rises and falls": (Scale(first_item="peaked", categories=4), "misfit"),
    "Items 3 SDs too hard": (Scale(locations=(2.5, 3.5)), "targeting"),
    "6 items with slopes of 0.5 to 0.8": (Scale(items=6, slopes=(0.5, 0.8)), "reliability"),
    "A narrow category": (Scale(categories=4, steps=(1, 0.25)), "category"),
}


def remarks_of(name, scale, replication):
    data = scale.draw(np.random.default_rng([zlib.crc32(name.encode()), replication]))
    text = " ".join(check_scale(data, scale.model).remarks)
    return [kind for kind, words in KINDS.items() if words in text]


def main(sound=400, unsound=400):
    rows = []
    for name, (scale, fault) in ({name: (scale, "") for name, scale in SOUND.items()} | UNSOUND).items():
        found = [remarks_of(name, scale, replication) for replication in range(unsound if fault else sound)]
        kinds = Counter(kind for each in found for kind in each)
        right = f"{kinds.pop(fault, 0) / len(found):.1%}" if fault else ""
        others = ", ".join(f"{kind} {count / len(found):.1%}" for kind, count in kinds.most_common())
        rows.append([name, f"{np.mean([bool(each) for each in found]):.1%}", right, others])
        print(*rows[-1], sep=" | ", file=sys.stderr, flush=True)
    print(tabulate(rows, ["Scale", "Any remark", "The right one", "Others"], "github", disable_numparse=True))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
