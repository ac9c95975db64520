"""`itemsplit report` and `itemsplit clean`, which work on stored results."""

import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from itemsplit.cli.arguments import Flag
from itemsplit.cli.run import find_config
from itemsplit.errors import WorkError
lazy from itemsplit.planning import lock
lazy from itemsplit.planning.keys import Keys
lazy from itemsplit.report.study.regenerate import regenerate
lazy from itemsplit.study.design.config import load
lazy from itemsplit.study.running import store
lazy from itemsplit.study.running.claims import Claims


def report(results: Path, /, *, config: Path | None = None, out: Path | None = None) -> None:
    """Draw a study's summary, tables, figures and page again from its stored estimates. Nothing is fitted.

    Args:
        results: The study's folder, such as results/paper. It may have been copied, renamed or moved.
        config: A config with another title. Default: the folder's own config.yaml.
        out: Write to this folder, and leave the study's as it is.
    """
    with ExitStack() as held:
        if out is None and (results / "jobs" / "lock").exists():
            held.enter_context(lock.acquire(results))
        findings = regenerate(results, config, out)
    print(f"The report is {(out or results) / 'report.html'}, beside the tables.", file=sys.stderr)
    if findings.failure:
        raise WorkError(findings.failure)


def clean(
    config: str = "paper",
    *,
    delete: Flag = False,
    everything: Annotated[Flag, Parameter(name="--all")] = False,
) -> None:
    """Show how much a study's store holds for earlier seeds, setups and code. Nothing else removes it.

    Args:
        config: A config file, or a ready-made study.
        delete: Remove those results.
        everything: Also those of other configs with the same name, and of itemsplit 0.1.0.
    """

    def size(blocks: list[Path]) -> str:
        megabytes = sum(path.stat().st_size for path in blocks) / 1e6
        return f"{len({path.parent for path in blocks})} folders ({megabytes:.1f} MB)"

    study = load(path := find_config(config))
    claims = Claims(study, path, store.layout(study, Keys(study).shelves))
    with ExitStack() as held:
        if delete and claims.root.is_dir():
            held.enter_context(lock.acquire(study.folder))
        own, others = claims.unused()
        blocks = own + others if everything else own
        print(f"This config does not use {size(blocks)} in {claims.root.parent}.")
        if delete:
            claims.remove(blocks)
    if blocks:
        print("They are deleted." if delete else "Add --delete to remove them.")
    if others and not everything:
        print(
            f"Another {size(others)} are those of another config or of itemsplit 0.1.0. --all includes them."
        )
