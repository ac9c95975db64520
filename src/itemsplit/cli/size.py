"""`itemsplit size`, which finds the persons that a study needs."""

import sys
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from itemsplit.cli import run
from itemsplit.errors import InputError
lazy from itemsplit.planning.size_search import FEWEST_PERSONS, search
lazy from itemsplit.report.study import listings
lazy from itemsplit.study.design import catalogue, config, yamlfile
lazy from itemsplit.study.design.config import Study
lazy from itemsplit.study.summary import requests

# At each of six sizes. They give the power to 0.6 points, and the width to under 1%.
REPLICATIONS = {"power": 1000, "width": 200}
_KEPT = ("seed", "generator", "item_parameters", "inputs", "block_size", "job_seconds")


def size(
    design: str,
    /,
    *,
    power: float | None = None,
    width: float | None = None,
    estimand: str | None = None,
    effect: float | None = None,
    changes: Annotated[tuple[str, ...], Parameter(name="--set", negative=(), json_list=False)] = (),
    method: str | None = None,
    model: str | None = None,
    replications: int | None = None,
    max_persons: int = 20_000,
    cores: int | None = None,
    profile: str | None = None,
) -> int:
    """Find the persons needed for a power or an interval's width. Results go to results/<name>-size/.

    Args:
        design: A config, whose every setup gets an answer; or a saved model, such as a pilot's.
        power: The chance that the 95% interval excludes 0. Default: 0.8, unless a width is given.
        width: The mean width of the 95% interval.
        estimand: Default: the arms' difference at the last wave, or without arms the mean change to it.
        effect: Make it a trial of two arms, of which the second changes by this much more.
        changes: KEY=VALUE, for another key of the setups. It can be repeated.
        method: One of the config's, or a built-in one. Default: the config's only one, or the saved model's.
        model: The model to fit. Default: the config's only one, or the saved one.
        replications: At each of the six final sizes. Default: 1,000 for a power, and 200 for a width.
        max_persons: Give up beyond this.
        cores: How many to use on this machine. Default: all.
        profile: `slurm`, or a Snakemake profile of your own, to submit the jobs to a cluster.
    """
    if max_persons < 2 * FEWEST_PERSONS:
        raise InputError(f"--max-persons must be at least {2 * FEWEST_PERSONS}, not {max_persons}.")
    path = run.find_config(design)
    values = yamlfile.overrides(changes) | ({} if effect is None else {"effect": effect})
    given = _of_saved_model(path, values) if path.suffix.lower() == ".json" else config.load(path)
    if not given.conditions:
        raise InputError(f"{path} has no setups to simulate.")

    listed = zip(given.methods, catalogue.entries(given.settings.methods), strict=True)
    entries = {each.name: catalogue.entry(*entry) for each, entry in listed}
    method = method or _only(list(entries), "method")
    written = {key: value for key, value in given.written.items() if key in _KEPT} | {
        "name": f"{given.settings.name[:55]}-size",
        "title": "The number of persons needed",
        "setups": [_with_persons(grid | values) for grid in given.settings.setups],
        "model": model or _only(list(given.settings.model), "model"),
        "methods": [entries.get(method, method)],
    }
    goal = dict(given.settings.sample_size or {})
    if asked := {key: value for key, value in (("power", power), ("width", width)) if value is not None}:
        goal = {key: value for key, value in goal.items() if key not in REPLICATIONS} | asked
    elif not goal.keys() & REPLICATIONS.keys():
        goal["power"] = 0.8
    study = config.opened(written, given.source)
    goal["estimand"] = estimand or goal.get("estimand") or _usual_estimand(study)
    count = REPLICATIONS["width" if "width" in goal else "power"] if replications is None else replications
    study = config.describe(study.written | {"sample_size": goal, "replications": count}, given.source)
    requests.check(study)

    def run_step(step: Study, only: str | None) -> None:
        sizes = ", ".join(map(str, sorted({condition.labels["persons"] for condition in step.conditions})))
        print(
            f"Simulating {step.settings.replications:,} data sets each of {sizes} persons.", file=sys.stderr
        )
        targets = [str(step.folder / only)] if only else []
        if status := run.execute(step, None, cores, profile, targets):
            raise SystemExit(status)

    print(listings.sample_size(search(study, max_persons, run_step)).markdown())
    print(f"The curve is in {study.folder / 'report.html'}.", file=sys.stderr)
    return 0


def _of_saved_model(path: Path, values: dict[str, Any]) -> Study:
    """A study that draws from the model, and fits as it was fitted.

    A joint model is that of `analyze`, whose intervals have a linking error and so need more persons.
    """
    written = {"name": path.stem, "setups": {"pilot": path.name, **values}, "methods": ["as_pilot"]}
    study = config.opened(written, path.absolute().parent)
    options = dict(study.conditions[0].setup.saved.options)  # type: ignore[union-attr]
    if not options.get("joint"):
        return study
    stated = {
        name: options[name] for name in ("trait", "shared_covariance") if options[name] not in ("free", False)
    }
    return config.opened(
        written | {"methods": [{"joint": stated} if stated else "joint"]}, path.absolute().parent
    )


def _only(names: list[str], option: str) -> str:
    if len(names) > 1:
        raise InputError(f"The config has the {option}s {', '.join(names)}. Choose one with --{option}.")
    return names[0]


def _with_persons(grid: dict[str, Any]) -> dict[str, Any]:
    """The config's own number is only where the search starts."""
    given = grid.get("persons", 500)
    levels = list(given.values()) if isinstance(given, dict) else given
    return grid | {"persons": levels[0] if isinstance(levels, list) else levels}


def _usual_estimand(study: Study) -> str:
    # With three arms there are several differences, and none is the usual one.
    known = [name for _, own in requests.foreseen(study) for name in own]
    stem = "difference" if any("difference" in name for name in known) else "mu"
    names = {f"{stem}{getattr(condition.setup, 'waves', '')}" for condition in study.conditions} & set(known)
    if len(names) != 1:
        raise InputError("Say with --estimand what is to be estimated, such as mu2 or difference2.")
    return names.pop()
