"""`itemsplit score`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from itemsplit.cli.arguments import Flag
from itemsplit.cli.options import CodebookOptions, sources
from itemsplit.errors import InputError
from itemsplit.outputs.file import OutputFile
lazy import itemsplit
lazy from itemsplit.report.frames import as_csv

OTHER_FORMATS = (".xlsx", ".xls", ".ods", ".parquet", ".sav", ".dta", ".sas7bdat", ".xpt", ".tsv")


def score(
    model: Path,
    file: Path | None = None,
    /,
    *more: Path,
    out: Path | None = None,
    method: Annotated[Literal["wle", "ml", "eap"], Parameter(name=["--method", "--scores"])] = "wle",
    table: Flag = False,
    reading: CodebookOptions | None = None,
) -> None:
    """Score new persons with a saved model.

    Parameters
    ----------
    model
        What fit or analyze wrote with --save.
    file
        Their answers, wide or long, in the model's codes. One person or one wave is enough.
    more
        Further files, if each wave has its own.
    out
        The CSV file to write. Default: standard output.
    method
        Warm's weighted likelihood, maximum likelihood, or the posterior mean.
    table
        Give the table from sum score to trait instead. It takes no file of answers.
    """
    keywords = (reading or CodebookOptions()).keywords()
    if table and (file is not None or keywords):
        raise InputError("--table follows from the model alone, so it takes no file of answers.")
    if not table and file is None:
        raise InputError("Name the file of answers after the model, or ask for --table.")
    if out is not None and out.suffix.lower() in OTHER_FORMATS:
        raise InputError(f"--out: the scores are written as CSV, so name the file {out.stem}.csv.")
    target = None if out is None else OutputFile(out, "table" if table else "scores")
    if target:
        target.require_free(inputs=filter(None, (model, file, *more)))

    calibration = itemsplit.load(model)
    if file is None:
        result = itemsplit.score_table(calibration).set_index("wave")
        counted = f"{len(result):,} rows"
    else:
        result = itemsplit.score(calibration, sources(file, more), method, **keywords)
        persons = f"{len(result):,} person{'s' * (len(result) != 1)}"
        counted = f"{persons}, {(result['reason'] != '').sum():,} with a reason for a missing score"
    if target:
        target.write(as_csv(result))
        print(calibration, *result.attrs["notes"], f"Wrote {out}: {counted}.", sep="\n\n")
    else:
        sys.stdout.buffer.write(as_csv(result))
        for note in result.attrs["notes"]:
            print(note, file=sys.stderr)
