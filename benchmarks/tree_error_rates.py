"""How often a Rasch tree splits, and flags sound items, beside the classic statistic and R psychotree.

    python benchmarks/tree_error_rates.py [--sets 1000] [--peer-sets 300] [--only TABLE ...]

With --peer-sets 0 it needs no R. RSCRIPT_PSYCHOTREE names an Rscript that has psychotree and jsonlite.
"""

import argparse
from typing import NamedTuple

import numpy as np
import pandas as pd
from tree_data import answers, covariates_of, framed, partial_credit, psychotree

import itemsplit


class Design(NamedTuple):
    name: str
    n: int = 500
    m: int = 20
    covariates: str = "binary,age"
    focal: str = "binary == 'b'"  # who has the impact and the DIF
    impact: float = 0.0  # logits of ability
    dif: float = 0.0  # logits, on two items
    missing: float = 0.0
    categories: int = 2
    peer: bool = True
    ability: float = 0.0  # the mean, outside the focal group
    slopes: float = 0.0  # the SD of the items' log slopes
    fault: str = ""  # another departure from the Rasch model: see `unequal`
    gap: bool = False  # whether it belongs to the tables on slopes


STATISTICS = "robust", "classic"
EVERY_KIND = "binary,age,income,rating,region"
TENTH = "minority == 'y'"
DESIGNS = [
    Design("Binary and numeric covariate"),
    Design("Five covariates of all kinds", covariates=EVERY_KIND, peer=False),
    Design("Five covariates", 60, 10, EVERY_KIND, peer=False),
    Design("Five covariates", 5000, 45, EVERY_KIND, peer=False),
    Design("Four items", 500, 4, EVERY_KIND, peer=False),
    Design("20% of answers missing", missing=0.2, peer=False),
    Design("Partial credit, 4 categories", m=8, covariates="age,sex,school", categories=4, peer=False),
    Design("Nominal, 16 levels, many rare", covariates="country"),
    Design("Half are 1 logit abler", impact=1),
    Design("Those over 50 are 1.5 logits abler", focal="age > 50", impact=1.5),
    Design("A tenth are 2 logits abler", covariates="minority", focal=TENTH, impact=2),
    Design("The richest 15% are 2 logits abler", 1000, covariates="income", focal="income > 1.04", impact=2),
    Design("Binary split", dif=0.6),
    Design("Binary split, and 1 logit abler", dif=0.6, impact=1),
    Design("Binary split", 150, 10, dif=1.0),
    Design("Split at age 40", focal="age > 40", dif=0.7),
    Design("Split of a continuous covariate", covariates="income", focal="income > 0.5", dif=0.7),
    Design("Split of a rating from 1 to 5", covariates="rating", focal="rating > 3", dif=0.6),
    Design("Two of six regions", covariates="region", focal="region < 'c'", dif=0.9),
    Design("A tenth of the persons", covariates="minority", focal=TENTH, dif=1.0),
    Design("A tenth are 3 logits abler, hard test", 1000, 20, "minority", TENTH, impact=3, ability=-3),
    Design(
        "The richest 15% are 3 logits abler, hard test", 1000, 20, "income", "income > 1.04", 3, ability=-3
    ),
    Design("Rare levels, hard test", covariates="country", ability=-2.5),
    Design("One of 16 levels, many rare", covariates="country", focal="country == 'b'", dif=1.0),
]
# With a gap in ability. The items' slopes are drawn anew for each data set.
_GAP = Design("", 1000, 20, "binary", impact=1, peer=False, slopes=0.3, gap=True)
DESIGNS += [
    _GAP._replace(name="Groups 0.5 SD apart", impact=0.5),
    _GAP._replace(name="Groups 1 SD apart"),
    _GAP._replace(name="Groups 1 SD apart", n=5000),
    _GAP._replace(name="Log slopes of SD 0.45", slopes=0.45),
    _GAP._replace(name="Six items", m=6),
    _GAP._replace(name="Ability follows a numeric covariate", covariates="income", focal="income"),
    _GAP._replace(name="It follows an ordered one", covariates="grade", focal="rating", impact=0.4),
    _GAP._replace(name="Two of six regions are abler", covariates="region", focal="region < 'c'"),
    _GAP._replace(name="Partial credit, 4 categories", m=8, categories=4),
    _GAP._replace(name="Graded answers with a floor", m=9, categories=4, ability=-2, fault="graded"),
    _GAP._replace(name="20% of answers missing", missing=0.2),
    _GAP._replace(name="Each group has its own booklet", fault="booklets"),
    _GAP._replace(name="Guessing of 0.2", fault="guessing"),
    _GAP._replace(name="Skewed, and one group twice as spread", fault="spread"),
    _GAP._replace(name="Equal slopes", dif=1, slopes=0),
    _GAP._replace(name="Log slopes of SD 0.3", dif=1),
    _GAP._replace(name="Log slopes of SD 0.3", dif=1, n=5000),
    _GAP._replace(name="Log slopes of SD 0.45", dif=1, slopes=0.45),
    _GAP._replace(name="Partial credit, 4 categories", dif=1, m=8, categories=4),
    _GAP._replace(name="20% of answers missing", dif=1, missing=0.2),
    _GAP._replace(name="Log slopes of SD 0.15", n=500, slopes=0.15),
]


def simulate(design, seed):
    if design.categories > 2 and not design.slopes:
        return partial_credit(design.n, design.m, design.categories, dif=design.dif, seed=seed)
    rng, n = np.random.default_rng(seed), design.n
    shares = 0.6 ** np.arange(16)
    persons = pd.DataFrame(
        {
            "binary": rng.choice(["a", "b"], n),
            "age": rng.integers(18, 66, n),
            "income": rng.standard_normal(n),
            "rating": rng.integers(1, 6, n),
            "region": rng.choice(list("abcdef"), n),
            "country": rng.choice(list("abcdefghijklmnop"), n, p=shares / shares.sum()),
            "minority": np.where(rng.random(n) < 0.1, "y", "n"),
        }
    )
    persons["grade"] = pd.Categorical(persons["rating"], ordered=True)
    focal = persons.eval(design.focal).to_numpy()
    difficulty = np.tile(np.linspace(-2, 2, design.m), (n, 1))
    difficulty[:, [design.m // 3, 2 * design.m // 3]] += design.dif * focal[:, None]
    ability = rng.normal(design.ability, size=n) + design.impact * focal
    if design.slopes:
        frame = unequal(design, difficulty, ability, focal, rng)
    else:
        frame = answers(difficulty, ability, rng, design.missing)
    return frame.join(persons[design.covariates.split(",")])


def unequal(design, difficulty, ability, focal, rng):
    """Answers to items whose slopes differ."""
    if design.fault == "spread":
        ability = (rng.gamma(4, 0.5, len(ability)) - 2) * (0.7 + 0.7 * focal) + design.impact * focal
    steps = np.linspace(-1, 1, design.categories - 1) * (design.categories > 2)
    slopes = rng.lognormal(0, design.slopes, design.m)[:, None]
    logits = slopes * ((ability[:, None] - difficulty / (1 + (design.categories > 2)))[:, :, None] - steps)
    if design.fault == "graded":
        scores = (1.7 * logits > rng.logistic(size=(*difficulty.shape, 1))).sum(axis=2)
    else:
        log_weights = np.pad(logits.cumsum(axis=2), [(0, 0), (0, 0), (1, 0)])
        scores = (log_weights + rng.gumbel(size=log_weights.shape)).argmax(axis=2)
    if design.fault == "guessing":
        scores |= rng.random(scores.shape) < 0.2
    frame = framed(scores, rng, design.missing)
    if design.fault == "booklets":  # the abler group skips the easiest quarter, and the other the hardest
        quarter = np.arange(design.m) * 4 // design.m
        frame = frame.mask(np.where(focal[:, None], quarter == 0, quarter == 3))
    return frame


def grown(design, frame, statistic, **options):
    """The answers are given as they are, since some data sets lack a category that the reader would miss."""
    covariates = covariates_of(frame)
    scores = frame.drop(columns=covariates)
    codes = (tuple(map(str, range(design.categories))),) * design.m
    data = itemsplit.Responses(scores.to_numpy(float)[:, None], tuple(scores), ("1",), codes)
    return itemsplit.tree(data, frame[covariates], model="pcm", statistic=statistic, **options)


def splits(number, design, sets, peer_sets):
    found, shared = [], []
    for replication in range(sets):
        frame = simulate(design, [number, replication])
        found.append([bool(grown(design, frame, each, max_depth=1).root.children) for each in STATISTICS])
        if design.peer and replication < peer_sets:
            shared.append(frame.assign(set=replication))
    cells = [f"{share:.1%}" for share in np.mean(found, axis=0)]
    if shared:
        model = "pcm" if design.categories > 2 else "rasch"
        cells.append(
            f"{np.mean(np.array(psychotree('roots', pd.concat(shared), model), ndmin=1) <= 0.05):.1%}"
        )
    return cells + [""] * (not shared)


def flags(number, design, sets, _):
    """Of the trees that split: those that flag a sound item, and the share of DIF items that are flagged."""
    found = {statistic: [] for statistic in STATISTICS}
    with_dif = {f"i{j + 1:02}" for j in (design.m // 3, 2 * design.m // 3)}
    for replication in range(sets):
        frame = simulate(design, [number, replication])
        for statistic, own in found.items():
            if (tree := grown(design, frame, statistic, max_depth=1)).root.children:
                flagged = set(tree.differing_items(1))
                own.append([bool(flagged - with_dif), len(flagged & with_dif) / 2])
    return [
        f"{share:.1%}" for share in np.transpose([np.mean(own, axis=0) for own in found.values()]).ravel()
    ]


_SPLITS = "Default | Classic | psychotree"
TABLES = {  # the first heading, the others, and what fills a row
    "null": ("Without DIF", _SPLITS, splits),
    "power": ("With DIF", _SPLITS, splits),
    "slopes": ("Unequal slopes, without DIF", _SPLITS, splits),
    "items": ("Two items have DIF", "A sound item is flagged | Classic | DIF is flagged | Classic", flags),
}


def table_of(design):
    return [["null", "power"], ["slopes", "items"]][design.gap][bool(design.dif)]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--sets", type=int, default=1000, help="data sets for each design")
    parser.add_argument("--peer-sets", type=int, default=300, help="how many of them psychotree gets too")
    parser.add_argument("--only", nargs="+", choices=TABLES, default=list(TABLES), metavar="TABLE")
    options = parser.parse_args()
    for name in options.only:
        title, headings, cells = TABLES[name]
        print(f"\n| {title} | Size | {headings} |\n|---|--:|{'--:|' * (headings.count('|') + 1)}")
        for number, design in enumerate(DESIGNS):
            if table_of(design) == name:
                row = cells(number, design, options.sets, options.peer_sets)
                print(f"| {design.name} | {design.n:,} x {design.m} | {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
