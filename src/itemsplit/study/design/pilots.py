"""A setup that takes from a saved model every value that its own keys do not state."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from itemsplit.data.entry import Entry
from itemsplit.errors import InputError
from itemsplit.model.families import FAMILIES, family_named
from itemsplit.study.design.basics import listed, location_of
from itemsplit.study.design.checked import plain
from itemsplit.study.design.item_keys import DEPENDENCE, Departure
from itemsplit.study.design.saved import Saved
from itemsplit.study.design.setups import LongitudinalSetup
from itemsplit.study.design.trait_keys import BY_WAVE

Values = dict[str, Any]


class PilotSetup(LongitudinalSetup):
    """`saved` is what is left of the model. It answers for what no key can state."""

    saved: Saved
    # Estimates need not keep to the limits that catch a slip in a config.
    item_model: Literal["rasch", "2pl", "pcm", "gpcm", "grm"] = "gpcm"  # type: ignore[assignment]
    slopes: float | list[float] = 1.0
    thresholds: list[float | list[float]] | None = None
    shift: float | list[float] = 1.0
    trait_dependence: float | list[float] = 0.0
    means: list[float] | None = None
    sds: list[float] | None = None

    @property
    def item_names(self) -> tuple[str, ...]:
        return tuple(item.name for item in self.saved.items)

    @property
    def departures(self) -> list[tuple[int, Departure]]:
        return [(i, own) for i, item in enumerate(self.saved.items) for own in item.departures]

    def unasked(self, wave: int) -> list[int]:
        return [i for i, item in enumerate(self.saved.items) if wave in item.unasked]

    def absences(self, kind: Literal["leaving", "skipping"]) -> np.ndarray:
        """One group stands for both arms that are made of it."""
        return super().absences(kind) + [getattr(arm, kind) or [0] * self.waves for arm in self.saved.arms]

    def arm_drifts(self, wave: int) -> np.ndarray:
        rises = super().arm_drifts(wave)
        for i, item in enumerate(self.saved.items):
            if item.arm_drifts:
                rises[:, i] = item.arm_drifts[wave][: len(rises)]
        return rises

    @property
    def arms(self) -> tuple[str, ...]:
        names = tuple(arm.name for arm in self.saved.arms)
        return names if len(names) > 1 else super().arms

    def lead(self, t: int, arm: int) -> float:
        if super().arms:
            return super().lead(t, arm)
        return self.saved.arms[arm].means[t] - self.saved.arms[0].means[t]

    def sd(self, t: int, arm: int) -> float:
        own = self.saved.arms[arm].sds if 0 < arm < len(self.saved.arms) else None
        return own[t] if own else super().sd(t, arm)

    def correlation(self, s: int, t: int, arm: int) -> float:
        own = self.saved.arms[arm].correlations if 0 < arm < len(self.saved.arms) else None
        return own[s][t] if own else super().correlation(s, t, arm)

    @property
    def coefficients(self) -> np.ndarray:
        return super().coefficients + (self.saved.coefficients or 0)

    @property
    def admission(self) -> Entry | None:
        if not self.saved.entry:
            return super().admission
        return Entry(self.saved.entry[0], self.saved.entry[1], tuple(self.saved.screened))

    @property
    def is_like_paper(self) -> bool:
        return False

    def shown(self, key: str) -> Any:
        if key == "shift" and any(own.previous is not None for _, own in self.departures):
            return "by item"
        if key == "dropout" and self.absences("leaving").any():
            return "as pilot"
        return plain(round(value, 3)) if isinstance(value := super().shown(key), float) else value


def restored(canonical: Mapping[str, Any]) -> LongitudinalSetup:
    return (PilotSetup if "saved" in canonical else LongitudinalSetup).checked(canonical)


def like(pilot: Mapping[str, Any], given: Mapping[str, Any], where: str = "") -> PilotSetup:
    """`pilot` is what `saved.values_of` gives, and the `given` keys override it."""
    given = {key: value for key, value in plain(given).items() if value is not None}
    for key, value in given.items():  # each by itself, against the limits of a config
        if not (key == "item_model" and value in list(FAMILIES)):
            LongitudinalSetup.check_value(key, value, where)
    saved = Saved.checked(pilot, f"{where}pilot: ").model_dump()
    try:
        _resize(saved, given)
        values = _trait(saved, given) | _dependence(saved, given) | _items(saved, given)
        values |= _sampling(saved, given)
    except InputError as error:
        raise InputError(f"{where}{error}") from None
    return PilotSetup.stated({"persons": saved["persons"], **values, **given, "saved": saved}, where)


# Each step below gives the pilot's values as keys, and takes out of `saved` what the given keys replace.


def _resize(saved: Values, given: Values) -> None:
    """Further items repeat the pilot's in turn. Further waves go on as its last ones did."""

    def count(key: str, vectors: Any, otherwise: int) -> int:
        lengths = [len(given[name]) for name in vectors if isinstance(given.get(name), list)]
        return given.get(key) or next(iter(lengths), otherwise)

    own, had = saved["items"], len(saved["waves"])
    items, waves = count("items", ("thresholds", "slopes"), len(own)), max(count("waves", BY_WAVE, had), 2)
    saved["items"] = [dict(own[i % len(own)]) for i in range(items)]
    for i, item in enumerate(saved["items"]):
        item["name"] += f"_copy{i // len(own)}" * (i >= len(own))
    if waves == had:
        return
    source = [min(t, had - 1) for t in range(waves)]  # the pilot's wave that each one is like

    def continued(values: list[float]) -> list[float]:
        rate = (values[-1] - values[0]) / max(had - 1, 1)
        return [values[s] + rate * (t - s) for t, s in enumerate(source)]

    saved["waves"] = saved["waves"][:waves] if waves < had else [f"t{t + 1}" for t in range(waves)]
    saved["coefficients"] = list(map(continued, saved["coefficients"]))
    for arm in saved["arms"]:
        matrix, beyond = np.array(arm["correlations"]), np.arange(waves) - source
        last = matrix[-1, -2] if had > 1 else LongitudinalSetup.model_fields["rho"].default
        matrix = matrix[np.ix_(source, source)] * last ** np.abs(beyond[:, None] - beyond)
        arm |= {key: arm[key] and [arm[key][s] for s in source] for key in ("sds", "leaving", "skipping")}
        arm["means"] = continued(arm["means"])
        arm["correlations"] = matrix.round(12).tolist()
    for item in saved["items"]:
        item["departures"] = [
            each | {"wave": t}
            for t, s in enumerate(source)
            for each in item["departures"]
            if each["wave"] == s
        ]
        item["arm_drifts"] = item["arm_drifts"] and [item["arm_drifts"][s] for s in source]
        item["unasked"] = [t for t, s in enumerate(source) if s in item["unasked"]]


def _trait(saved: Values, given: Values) -> Values:
    arms, waves = saved["arms"], len(saved["waves"])
    first, values = arms[0], {"waves": waves}
    if given.keys() & {"effect", "effects"}:
        del arms[2:]
    if "means" not in given:
        values["means"] = first["means"]
        if "mu" in given:
            values["means"] = first["means"][0] + given.pop("mu") * np.arange(waves)
    if "sds" not in given and "sigma" in given:
        later = [given.pop("sigma")] * (waves - 1)
        for arm in arms:
            arm["sds"] = [arm["sds"][0], *later]
    if "level" in given and not given.keys() & {"rho", "correlations"}:
        values["rho"] = first["correlations"][0][1]
    for key in "sds", "correlations":
        if given.keys() & {key, *BY_WAVE[key]}:
            saved["arms"] = [arm | {key: None} for arm in saved["arms"]]
        else:
            values[key] = first[key]

    if given.get("n_covariates", len(saved["coefficients"])) != len(saved["coefficients"]):
        saved["coefficients"] = []
    if saved["coefficients"]:
        levels = (by_wave := np.array(saved["coefficients"]))[:, :1]
        changes = (by_wave - levels) * ("covariate_change" not in given)
        saved["coefficients"] = (levels * ("covariate_level" not in given) + changes).round(12)
        values["n_covariates"] = len(by_wave)
    if "entry" in given:
        saved["entry"] = saved["screened"] = []
    return values


def _sampling(saved: Values, given: Values) -> Values:
    if "dropout" in given:
        saved["arms"] = [arm | {"leaving": [], "skipping": []} for arm in saved["arms"]]
    replaced = set(given)
    if "clusters" in given:
        replaced |= (
            {"cluster_size"} if given["clusters"] else {"cluster_size", "icc", "randomised", "icc_by_arm"}
        )
    if given.get("randomised") == "clusters":
        replaced.add("icc_by_arm")
    if given.get("dropout") == 0:
        replaced.add("dropout_slope")
    keys = {key: value for key, value in (saved["sampling"] or {}).items() if key not in replaced}
    if "allocation" in keys:
        shares = np.array(keys["allocation"][: len(saved["arms"])])
        keys["allocation"] = (shares / shares.sum()).round(12).tolist()
    if saved["sampling"]:
        saved["sampling"] = keys
    # `dropout_trait` asks for a `dropout`, and the pilot's own will do.
    return keys | ({"dropout": 0} if any(arm["leaving"] for arm in saved["arms"]) else {})


def _dependence(saved: Values, given: Values) -> Values:
    items = saved["items"]

    def take_out(is_memory: bool) -> None:
        for item in items:
            item["departures"] = [
                each for each in item["departures"] if (each["previous"] is not None) != is_memory
            ]

    def numbers(is_memory: bool) -> list[int]:
        return [
            number
            for number, item in enumerate(items, start=1)
            if (is_memory and (item["shift"] or item["stable"]))
            or any((each["previous"] is not None) == is_memory for each in item["departures"])
        ]

    dependent, drifting = numbers(is_memory=True), numbers(is_memory=False)
    values: Values = {}
    if given.keys() & {"dependent", "n_dependent", "location"}:  # items of which the pilot says nothing
        take_out(is_memory=True)
        values = {} if "dependent" in given else {"n_dependent": len(dependent)}
    else:
        values = {"shift": [item["shift"] for item in items]}
        values["trait_dependence"] = [item["stable"] for item in items]
        for key in given.keys() & set(DEPENDENCE):
            if len(sizes := listed(given[key])) == len(items):
                continue
            if any(sizes) and not dependent:
                raise InputError(f"{key}: the pilot has no dependent item. Give `n_dependent` too.")
            values["dependent"] = dependent
        if "shift" in given:
            take_out(is_memory=True)

    if given.keys() & {"drifting", "n_drifting"}:
        take_out(is_memory=False)
    elif "drift" in given:
        if given["drift"] and not drifting:
            raise InputError("drift: the pilot has no drifting item. Give `n_drifting` too.")
        take_out(is_memory=False)
        values["drifting"] = drifting
    for item in items if "n_arm_drifting" in given else ():
        item["arm_drifts"] = []
    return values


def _items(saved: Values, given: Values) -> Values:
    items = saved["items"]
    values: Values = {"items": len(items), "item_model": saved["family"]}
    if "slope_range" not in given:
        values["slopes"] = [item["slope"] for item in items]

    counts = [len(item["thresholds"]) + 1 for item in items]
    thresholds = given.get("thresholds") or [item["thresholds"] for item in items]
    if "thresholds" in given and any(isinstance(own, list) for own in thresholds):
        counts = [len(listed(own)) + 1 for own in thresholds]
    elif given.get("categories", max(counts)) != max(counts):  # only the locations can stay
        counts, thresholds = [given["categories"]] * len(items), [location_of(own) for own in thresholds]
        thresholds = None if "threshold_range" in given else thresholds
    elif "thresholds" in given and len(thresholds) == len(items):  # locations, around which the steps stay
        thresholds = [
            np.add(item["thresholds"], location - location_of(item["thresholds"])).round(12)
            for item, location in zip(items, thresholds, strict=True)
        ]
    given["thresholds"] = thresholds
    for item, count in zip(items, counts, strict=False):
        if count != len(item["codes"]):
            item["codes"] = list(map(str, range(count)))
            if item["departures"]:
                raise InputError(
                    f"categories: the pilot's item {item['name']} has later versions for its own categories. "
                    "Replace those by giving `shift` or `drift` too."
                )
    if max(counts) > 2 and not family_named(saved["family"]).polytomous:
        values["item_model"] = family_named(saved["family"]).variant(polytomous=True).name
    return values
