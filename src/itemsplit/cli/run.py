"""`itemsplit run`, and the commands that surround a study."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated
lazy from importlib.util import find_spec

from cyclopts import Parameter

import itemsplit
from itemsplit.errors import InputError, did_you_mean
lazy from itemsplit.cli import listed
lazy from itemsplit.cli.running import Run
lazy from itemsplit.report.study import contents
lazy from itemsplit.study.design.config import Study, load

_PACKAGE = Path(itemsplit.__file__).parent
# A wheel carries the Snakefile and what it needs. An editable install uses those of its clone.
PIPELINE = _PACKAGE / "pipeline" if (_PACKAGE / "pipeline").is_dir() else _PACKAGE.parents[1]
PROFILES = PIPELINE / "workflow" / "profiles"


def _ready_made() -> dict[str, Path]:
    studies = sorted((PIPELINE / "workflow" / "studies").glob("*.yaml"))
    return {"paper": PIPELINE / "config.yaml", **{path.stem: path for path in studies}}


def find_config(name: str) -> Path:
    """A file, or else a ready-made study."""
    if Path(name).is_file():
        return Path(name)
    if name not in (known := _ready_made()):
        hint = "" if Path(name).suffix else f" Nor is it a ready-made study. {did_you_mean(name, known)}"
        raise InputError(f"{name} is not a file.{hint}")
    return known[name]


def mark_snakemake_options(arguments: list[str]) -> list[str]:
    """The parser would take the first word after `itemsplit run --` for the config."""
    if arguments[:1] != ["run"] or "--" not in arguments:
        return arguments
    at = arguments.index("--")
    return [*arguments[:at], *(f"--snakemake={word}" for word in arguments[at + 1 :])]


def run(
    config: str = "paper",
    *,
    cores: int | None = None,
    profile: str | None = None,
    snakemake: Annotated[
        tuple[str, ...], Parameter(show=False, allow_leading_hyphen=True, json_list=False, negative=())
    ] = (),
) -> int:
    """Run a simulation study, or what is left of it. Results go to results/<name>/.

    Whatever follows `--` goes to Snakemake, as in `itemsplit run study.yaml -- --dry-run`.

    Args:
        config: A config file, or a ready-made study (`itemsplit template` lists them).
        cores: How many to use on this machine. Default: all.
        profile: `slurm`, or a Snakemake profile of your own, to submit the jobs to a cluster.
    """
    path = find_config(config)
    study = load(path)
    for label in study.analyses:
        listed.keywords(study, label)
    # Snakemake's own options may change the config, and then the Snakefile loads it.
    status = execute(None if snakemake else study, path, cores, profile, snakemake)
    if status == 0 and not snakemake:
        if study.conditions:
            for failure in json.loads((study.folder / contents.FILE).read_bytes())["failed_methods"]:
                print(f"itemsplit: {failure}", file=sys.stderr)
            print(f"The report is {study.folder / 'report.html'}, beside the tables.", file=sys.stderr)
        for label in study.analyses:
            print(f"An analysis is {study.analysis_folder(label) / 'report.html'}.", file=sys.stderr)
        if study.settings.manuscript:
            print(f"The manuscript is {study.folder / 'manuscript.pdf'}.", file=sys.stderr)
    return status


def execute(
    study: Study | None, path: Path | None, cores: int | None, profile: str | None, snakemake: Sequence[str]
) -> int:
    """The workflow's exit status. A study without a config's `path` is one step of many."""
    if cores is not None and cores < 1:
        raise InputError(f"--cores must be at least 1, not {cores}.")
    arguments = ["--snakefile", PIPELINE / "Snakefile", *(("--configfile", path) if path else ())]
    arguments += ["--workflow-profile", PROFILES / "default"]
    if profile:
        arguments += ["--profile", _find_profile(profile)]
    is_limited = any(word.startswith(("-c", "--cores", "-j", "--jobs", "--profile")) for word in snakemake)
    if cores or not (profile or is_limited):
        arguments.append(f"--cores={cores or 'all'}")

    status = Run(study, is_step=path is None).execute([*map(str, arguments), *snakemake])
    return status if status in (0, 2) else 1


def _find_profile(profile: str) -> str:
    if profile != "slurm" or Path(profile).is_dir():
        return profile
    if not find_spec("snakemake_executor_plugin_slurm"):
        raise InputError("--profile slurm needs a plugin: pip install snakemake-executor-plugin-slurm")
    return str(PROFILES / profile)


def template(name: str | None = None) -> None:
    """Print a ready-made config, the Slurm profile or the small manuscript, to start your own from.

    Args:
        name: Which one. Without it, they are listed.
    """
    known = _ready_made() | {"slurm": PROFILES / "slurm" / "config.yaml"}
    known["manuscript.tex"] = known["manuscript"].with_suffix(".tex")
    if name is None:
        for each, path in known.items():
            print(f"{each:<18}{path.read_text(encoding='utf-8').splitlines()[0].lstrip('#% ')}")
    elif name in known:
        print(known[name].read_text(encoding="utf-8"), end="")
    else:
        raise InputError(f"There is no template {name!r}. {did_you_mean(name, known)}")
