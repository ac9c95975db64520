"""`itemsplit run`, and the commands that surround a study."""

import shlex
import shutil
import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import itemsplit
from itemsplit.errors import InputError, did_you_mean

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
    from itemsplit.cli import listed
    from itemsplit.study.config import load

    if cores is not None and cores < 1:
        raise InputError(f"--cores must be at least 1, not {cores}.")
    path = find_config(config)
    study = load(path)
    for label in study.analyses:
        listed.command(study, label)
    arguments = ["--snakefile", PIPELINE / "Snakefile", "--configfile", path]
    arguments += ["--workflow-profile", PROFILES / "default"]
    if profile:
        arguments += ["--profile", _find_profile(profile)]
    if (
        not any(word.startswith(("-c", "--cores", "-j", "--jobs", "--profile")) for word in snakemake)
        and not profile
    ):
        arguments.append(f"--cores={cores or _available_cores()}")
    elif cores:
        arguments.append(f"--cores={cores}")

    refusals = set(study.folder.glob("jobs/*/refused.txt"))
    status = _snakemake([*map(str, arguments), *snakemake])
    if status == 0 and not snakemake:
        if study.conditions:
            print(f"The report is {study.folder / 'report.html'}, beside the tables.", file=sys.stderr)
        for label in study.analyses:
            print(f"An analysis is {listed.folder_of(study, label) / 'report.html'}.", file=sys.stderr)
    if status and (refused := set(study.folder.glob("jobs/*/refused.txt")) - refusals):
        raise InputError(refused.pop().read_text(encoding="utf-8").strip())
    if status and any(Path(".snakemake", "locks").glob("*")):
        unlock = shlex.join(["itemsplit", "run", config, "--", "--unlock"])
        print(
            "itemsplit: another run holds a lock here. If that run was killed, clear the lock with\n"
            f"    {unlock}\nand run the study again. Its finished blocks are kept.",
            file=sys.stderr,
        )
    return status if status in (0, 2) else 1


def _available_cores() -> int:
    from snakemake.utils import available_cpu_count

    return available_cpu_count()


def _find_profile(profile: str) -> str:
    from importlib.util import find_spec

    if profile != "slurm" or Path(profile).is_dir():
        return profile
    if not find_spec("snakemake_executor_plugin_slurm"):
        raise InputError("--profile slurm needs a plugin: pip install snakemake-executor-plugin-slurm")
    return str(PROFILES / profile)


def _snakemake(arguments: list[str]) -> int:
    """In this process, so that whatever stops the command also stops the scheduler."""
    from snakemake.cli import main

    try:
        main(arguments)
    except SystemExit as stopped:
        return stopped.code if isinstance(stopped.code, int) else int(bool(stopped.code))
    return 0


def template(name: str | None = None) -> None:
    """Print a ready-made config, or the Slurm profile, to start your own from.

    Args:
        name: Which one. Without it, they are listed.
    """
    known = _ready_made() | {"slurm": PROFILES / "slurm" / "config.yaml"}
    if name is None:
        for each, path in known.items():
            print(f"{each:<18}{path.read_text(encoding='utf-8').splitlines()[0].lstrip('# ')}")
    elif name in known:
        print(known[name].read_text(encoding="utf-8"), end="")
    else:
        raise InputError(f"There is no template {name!r}. {did_you_mean(name, known)}")


def clean(config: str = "paper", *, delete: Annotated[bool, Parameter(negative=())] = False) -> None:
    """Show how much a study's store holds for earlier seeds, setups and code. Nothing else removes it.

    Args:
        config: A config file, or a ready-made study.
        delete: Remove those results.
    """
    from itemsplit.study import store
    from itemsplit.study.config import load

    study = load(find_config(config))
    folders = store.unused(study)
    megabytes = sum(file.stat().st_size for folder in folders for file in folder.iterdir()) / 1e6
    print(f"This config does not use {len(folders)} folders ({megabytes:.1f} MB) in {study.folder}/store.")
    if delete:
        for folder in folders:
            shutil.rmtree(folder)
    if folders:
        print("They are deleted." if delete else "Add --delete to remove them.")
