"""The statement of a longitudinal model, and its check against the data."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from itemsplit.data.entry import Entry
from itemsplit.data.names import Listed, as_list, choose, listing
from itemsplit.data.responses import MISSING, Responses
from itemsplit.errors import InputError, require_choice
from itemsplit.model.correlations import STRUCTURES
from itemsplit.model.families import Family, family_named
from itemsplit.model.traits import Trait, normal_trait
from itemsplit.model.treatments import ANCHOR, DRIFT, JOINT, SPLIT_FORMS, Treatment, Varies


class KnownItem(NamedTuple):
    """The parameters of an item's first version, which a fit takes as given."""

    item: str
    scores: tuple[int, ...]
    slope: float
    intercepts: tuple[float, ...]  # for scores[1:]


@dataclass(frozen=True)
class Model:
    family: Family
    treatments: tuple[Treatment, ...]  # one per item
    trait: Trait
    entry: Entry | None = None  # what the first wave's sum had to be, for a person to be in the data
    known: tuple[KnownItem, ...] = ()  # these set the scale, if there are any

    @property
    def is_joint(self) -> bool:
        return any(how.joint for how in self.treatments)

    @property
    def has_stable_effects(self) -> bool:
        return any(how.stable for how in self.treatments)

    def treating(self, changes: Mapping[int, Treatment]) -> Model:
        """This model with other treatments for some items."""
        return replace(self, treatments=tuple(changes.get(i, old) for i, old in enumerate(self.treatments)))

    def within(self, other: Model) -> bool:
        """Whether this is a special case of the other, for the same answers and groups."""
        treatments = self.treatments
        if not self.family.has_slopes:  # then a slope is 1 in every version, whatever the treatment allows
            treatments = tuple(how._replace(slope=Varies.NEVER) for how in treatments)
        return (
            self.family.within(other.family)
            and self.trait.within(other.trait)
            and self.entry == other.entry
            and set(other.known) <= set(self.known)
            and all(how.within(theirs) for how, theirs in zip(treatments, other.treatments, strict=True))
        )


def state_model(
    data: Responses,
    model: str | None,
    *,
    split: Listed = None,
    drift: Listed = None,
    paired: Listed = None,
    stable: Listed = None,
    by_group: Listed = None,
    joint: bool = False,
    split_form: str = "free",
    trait: str | None = None,
    shared_covariance: bool = False,
    covariates: tuple[str, ...] = (),
) -> Model:
    """Check what a user asked for against the data."""
    family = require_model(data, model)
    require_choice("split form", split_form, SPLIT_FORMS)
    distribution = _state_trait(data, trait, shared_covariance, covariates)

    split_items, drift_items = _indices(data, "split", split), _indices(data, "drift", drift)
    if both := sorted(split_items & drift_items):
        raise InputError(
            f"{data.items[both[0]]} is listed under both --split and --drift. "
            "List it under --split alone: its free versions allow for drift too."
        )
    treatments = [ANCHOR] * len(data.items)
    for i in drift_items:
        treatments[i] = DRIFT
    for i in split_items:
        treatments[i] = SPLIT_FORMS[split_form]
    for i in _indices(data, "paired", paired):
        treatments[i] = treatments[i]._replace(paired=True)
    stable_items = _indices(data, "stable", stable)
    for i in stable_items:
        treatments[i] = treatments[i]._replace(stable=True)
    if joint and (split_items or stable_items or any(how.paired for how in treatments)):
        raise InputError(
            "--joint gives every item memory and a stable effect, so it takes no --split or --stable."
        )
    if joint:
        treatments = [JOINT._replace(offset=i in drift_items) for i in range(len(treatments))]
    for i in _indices(data, "by-group", by_group):
        if len(distribution.groups) < 2:
            raise InputError("--by-group lets items differ between groups, so it needs --group.")
        treatments[i] = treatments[i]._replace(by_group=0)
    if all(how.by_group is not None for how in treatments):
        raise InputError("--by-group lists every item, which leaves none to compare the groups by.")
    return Model(family, tuple(treatments), distribution)


def _state_trait(data: Responses, trait: str | None, shared: bool, covariates: tuple[str, ...]) -> Trait:
    require_choice("trait", trait or "free", STRUCTURES)
    groups = () if data.group is None else tuple(data.groups)
    return normal_trait(len(data.waves), groups, trait or "free", False, shared, covariates)


def _indices(data: Responses, option: str, names: Listed) -> set[int]:
    wanted = ["*" if name == "all" and name not in data.items else name for name in as_list(names)]
    return set(map(data.items.index, choose(wanted, data.items, f"--{option}", "item"))) if wanted else set()


def require_model(data: Responses, model: str | None) -> Family:
    """The family of this name. One for two categories is refused where an item has more.

    By default that is left to happen if most items have two, since a third code may then mean no answer.
    """
    family = family_named(model or ("gpcm" if (data.categories > 2).mean() >= 0.5 else "2pl"))
    if family.polytomous or (data.categories <= 2).all():
        return family
    counts = {
        int(i): np.bincount(data.answers[:, :, i].ravel() - MISSING, minlength=data.categories[i] + 1)[1:]
        for i in np.flatnonzero(data.categories > 2)
    }
    i = max(counts, key=lambda i: np.count_nonzero(counts[i]) > 2)
    rarest = int(np.where(counts[i] > 0, counts[i], data.answers.size + 1).argmin())
    code = data.codes[i][rarest]
    ordered = f"If the answers are ordered categories, use --model {family.variant(polytomous=True).name}."
    if np.count_nonzero(counts[i]) > 3:  # no one code is the cause
        raise InputError(f"{_two_codes_only(data, family, i)} {ordered}")
    person, wave = np.unravel_index((data.answers[:, :, i] == rarest).argmax(), data.answers.shape[:2])
    who = ", ".join(f"{name} {ids[person]}" for name, ids in data.ids.items()) or f"data row {person + 1}"
    when = f" at wave {data.waves[wave]}" if len(data.waves) > 1 else ""
    raise InputError(
        f"{_two_codes_only(data, family, i)} The rarest is {code!r} ({counts[i][rarest]:,} of "
        f"{counts[i].sum():,} answers), first given by {who}{when}. "
        f"If it means that there is no answer, add --missing {code}. {ordered}"
    )


def _two_codes_only(data: Responses, family: Family, i: int) -> str:
    return (
        f"The model {family.name} is for items with two codes, but item {data.items[i]!r} has "
        f"{listing(data.codes[i])}."
    )
