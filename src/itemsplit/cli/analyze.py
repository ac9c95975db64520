"""`itemsplit analyze`."""

import textwrap
from pathlib import Path
from typing import Any, Literal

from itemsplit.cli.arguments import Flag
from itemsplit.cli.options import ModelOptions, ReadOptions, sources
from itemsplit.errors import InputError
from itemsplit.outputs.file import OutputFile
from itemsplit.outputs.folder import Folder
from itemsplit.report.analysis.files import FILES, STEP
lazy import itemsplit


def analyze(
    file: Path,
    /,
    *more: Path,
    out: Path,
    fitting: ModelOptions | None = None,
    test: Literal["shift", "free"] | None = None,
    drift_test: str | None = None,
    one_pass: Flag = False,
    alpha: float = 0.05,
    seed: int = 0,
    scores: Literal["wle", "ml", "eap"] = "wle",
    save: Path | None = None,
    title: str | None = None,
    reading: ReadOptions | None = None,
) -> None:
    """Report whether the measured change is real, allowing for memory, stable effects and drift.

    Parameters
    ----------
    file
        A wide or long table: CSV, TSV, Excel, Parquet, SPSS, Stata or SAS.
    more
        Further files, if each wave has its own.
    out
        The folder for report.html, analysis.json, persons.csv, codebook.yaml, tables and figures.
    test
        Split the items that this test flags, as the paper does, in place of the joint model:
        shift (one shift towards the previous answer), or free (the paper's split).
    drift_test
        Split flagged items, and test drift on all answers (full) or on a random wave of each (one_wave).
    one_pass
        Split flagged items, and test each once without adjusting p-values, as the paper does.
    alpha
        The false discovery rate, or with --one-pass the level of each test.
    seed
        For the choice of one wave per person.
    scores
        How persons are scored. The paper uses ml, which has no value for a zero or perfect score.
    save
        A JSON file for the model that scores the persons, with which `itemsplit score` scores new ones.
    title
        The report's title.
    """
    reading = reading or ReadOptions()
    inputs = [file, *more, *reading.files()]
    Folder(out).require_free(FILES, inputs, STEP)
    if save is not None:
        OutputFile(save, "model").require_free(inputs)
        written = {path.resolve() for name in FILES for path in (out / name, *(out / name).parents)}
        if save.expanduser().resolve() in written:
            raise InputError(f"--save: the report needs the name {save}. Choose another.")
    data = itemsplit.read(sources(file, more), **reading.keywords())
    procedure: dict[str, Any] = {"test": test, "drift_test": drift_test, "one_pass": one_pass, "alpha": alpha}
    options = (fitting or ModelOptions()).keywords()
    result = itemsplit.analyze(data, scores=scores, seed=seed, **procedure, **options)
    report = itemsplit.write_analysis(result, out, title)
    if save is not None:
        result.scoring_fit.save(save)
    print(
        data,
        *(textwrap.fill(paragraph, 100) for paragraph in result.finding),
        *(textwrap.fill(f"Warning: {warning}", 100) for warning in result.warnings),
        f"Report: {report}",
        sep="\n\n",
    )
