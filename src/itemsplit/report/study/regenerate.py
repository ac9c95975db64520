"""A study's summary, tables, figures and page, from its stored estimates alone."""

from pathlib import Path
from typing import Any

from itemsplit import atomic
from itemsplit.errors import InputError
from itemsplit.outputs.folder import Folder
from itemsplit.progress import working
from itemsplit.report.study import contents, figures, manuscript, page, summary, tables
from itemsplit.report.study.findings import Findings
from itemsplit.study.design import config, portable, yamlfile
from itemsplit.study.design.checked import naming
from itemsplit.study.design.reporting import Reporting
from itemsplit.study.summary import requests
from itemsplit.study.summary.estimates import Estimates

PRESENTATION = tuple(Reporting.model_fields)  # the keys that a report may take from another config
_WITHOUT_EFFECT = ("name", "analyses", "inputs", "block_size", "job_seconds")  # on a study's estimates


def read(results: Path, other_config: Path | None = None) -> Findings:
    if not (results / contents.ESTIMATES).is_file():
        raise InputError(
            f"{results} has no {contents.ESTIMATES}. Name a study's folder, such as results/paper."
        )
    source, stored = Folder(results), Estimates((results / contents.ESTIMATES).read_bytes())
    written = _config(source, stored, other_config)
    requests.check(config.describe(written))
    times = (
        (results / contents.TIMES).read_text(encoding="utf-8") if source.is_whole(contents.TIMES) else None
    )
    return summary.findings_of(stored, written, times)


@working("Writing the report")
def regenerate(results: Path, other_config: Path | None, out: Path | None) -> Findings:
    source, findings = Folder(results), read(results, other_config)
    # Only a config that the user names may have LaTeX run. A folder can come from anyone.
    named = yamlfile.read(other_config).get("manuscript") if other_config else None
    paper = other_config.parent / Path(named).expanduser() if other_config and named else None
    if paper:
        manuscript.sources(paper, results)

    steps, found = {"summary": summary.files(findings)}, contents.of(findings)
    target = source if out is None or out.resolve() == results.resolve() else Folder(out)
    if target is not source:  # the rest describes a results folder, which this is not
        steps["summary"] = {name: steps["summary"][name] for name in contents.SUMMARIES}
    elif (results / "config.yaml").exists() and not source.is_whole("config.yaml"):
        del steps["summary"]["config.yaml"]  # the user has changed a title or a table there
    if target is not source and target.files_of("estimates"):
        raise InputError(f"--out: {out} holds the results of another run. Choose another folder.")
    names = contents.drawn_files(findings.study, found["tables"], found["figures"])
    target.require_free([*steps["summary"], *names, *[contents.MANUSCRIPT] * bool(paper)])

    for rule, draw in ("tables", tables.files), ("figures", figures.files):
        steps |= {contents.step(rule, name): dict(draw(findings, name)) for name in found[rule]}
    drawn = {name: atomic.as_bytes(content) for files in steps.values() for name, content in files.items()}
    steps["report"] = dict(page.files(findings, drawn.__getitem__))
    # A manuscript stays as long as all that it may quote does.
    is_same = all(
        target.is_whole(name) and (target.path / name).read_bytes() == drawn[name] for name in names[:-1]
    )
    target.publish(steps, withdrawn=contents.drawn(target.steps) - ({"manuscript"} if is_same else set()))
    if paper:
        target.publish({"manuscript": {contents.MANUSCRIPT: manuscript.compiled(paper, target.path)}})
    return findings


def _config(folder: Folder, stored: Estimates, other: Path | None) -> dict[str, Any]:
    """That of the run, with the presentation of the other one, or else of the folder's own."""
    as_run, own = stored.config(folder.path), folder.path / "config.yaml"
    path = other or (own if own.is_file() else None)
    if path is None and as_run is None:
        raise InputError(f"{folder.path} does not say which config it was run with. Name that with --config.")
    if path is None:
        return as_run or {}
    with naming(path):
        given = portable.without_folders(yamlfile.read(path))
        if as_run is None:
            return config.describe(given).written
        merged = {key: value for key, value in as_run.items() if key not in PRESENTATION or other} | given
        before, after = _design(as_run), _design(merged)
        if changed := [key for key in before if before[key] != after[key]]:
            raise InputError(
                f"{changed[0]}: differs from that of the stored fits. A report fits nothing, so it can "
                "change only what is shown, such as the title, tables and figures. "
                "For another design, use `itemsplit run`."
            )
    shown = {key: merged[key] for key in merged if key in PRESENTATION and key != "manuscript"}
    return {key: value for key, value in as_run.items() if key not in PRESENTATION or key in shown} | shown


def _design(written: dict[str, Any]) -> dict[str, Any]:
    """What decides the estimates, however it is spelt and wherever the functions' files are."""
    study = config.describe(written)
    return study.settings.model_dump(exclude={*PRESENTATION, *_WITHOUT_EFFECT}) | {
        "generator": study.generator.name,
        "methods": [method.name for method in study.methods],
        "setups": [(each.labels, each.values) for each in study.conditions],
    }
