"""The files that all else in a results folder is drawn from: the estimates, and their summary."""

import json
from typing import Any

from itemsplit import __version__, atomic
from itemsplit.atomic import Content
from itemsplit.outputs.folder import Folder
from itemsplit.report.study import contents, readme, sheets
from itemsplit.report.study.findings import Findings
from itemsplit.study.design import config, portable, yamlfile
from itemsplit.study.design.config import Study
from itemsplit.study.running.store import Stored
from itemsplit.study.summary import estimates
from itemsplit.study.summary.estimates import Estimates
from itemsplit.study.summary.findings import summarise

Steps = dict[str, dict[str, Content]]  # the files of each


def from_store(study: Study, layout: list[Stored], code: dict[str, str]) -> Steps:
    written = portable.config(study)
    content, seconds = estimates.collect(study, layout, version=__version__, config=written, code=code)
    times = sheets.text(sheets.times(study, seconds))
    stored: dict[str, Content] = {
        contents.ESTIMATES: content,
        contents.TIMES: times,
        **portable.functions(study),
    }
    return {"estimates": stored, "summary": files(findings_of(Estimates(content), written, times))}


def findings_of(stored: Estimates, written: dict[str, Any], times: str | None) -> Findings:
    return Findings(
        **vars(summarise(config.describe(written), stored, sheets.read_times(times) if times else []))
    )


def files(findings: Findings) -> dict[str, Content]:
    return {
        "summary.csv": sheets.text(sheets.summary(findings)),
        "comparisons.csv": sheets.text(sheets.comparisons(findings)),
        "variation.csv": sheets.text(sheets.variation(findings)),
        "config.yaml": yamlfile.dump(findings.study.written),
        "README.md": readme.text(findings),
        contents.FINDINGS: json.dumps(findings.to_dict()),
        contents.FILE: json.dumps(contents.of(findings)),
    }


def publish(folder: Folder, steps: Steps, key: str) -> None:
    """The tables, figures and page of other results go at once, so the folder never contradicts itself."""
    keep_earlier_version(folder)
    findings = atomic.as_bytes(steps["summary"][contents.FINDINGS])
    is_same = (
        folder.is_whole(contents.FINDINGS) and (folder.path / contents.FINDINGS).read_bytes() == findings
    )
    folder.publish(steps, key, withdrawn=() if is_same else contents.drawn(folder.steps))


def keep_earlier_version(folder: Folder) -> None:
    """This version cannot make another's fits again, so their results become a folder of their own."""
    if not folder.is_whole(contents.ESTIMATES):
        return
    content = (folder.path / contents.ESTIMATES).read_bytes()
    if (stored := Estimates(content)).version == __version__:
        return
    kept: Steps = {
        step: {
            name: (folder.path / name).read_bytes() for name in folder.files_of(step) if folder.is_whole(name)
        }
        for step in contents.SUMMARY_STEPS | contents.drawn(folder.steps)
    }
    if written := stored.config(folder.path):
        kept["summary"].setdefault("config.yaml", yamlfile.dump(written))
    earlier = Folder(folder.path / "earlier" / stored.version)
    if (taken := earlier.path / contents.ESTIMATES).exists() and taken.read_bytes() != content:
        earlier = Folder(f"{earlier.path}-{atomic.checksum(content)}")
    earlier.publish(kept)
