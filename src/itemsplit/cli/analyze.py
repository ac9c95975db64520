"""`itemsplit analyze`."""

import textwrap
from pathlib import Path
from typing import Literal

from itemsplit.cli.arguments import Flag
from itemsplit.cli.options import ReadOptions
from itemsplit.outputs.folder import Folder
from itemsplit.report.analysis.files import FILES


def analyze(
    file: Path,
    /,
    *,
    out: Path,
    model: str = "2pl",
    test: Literal["shift", "free"] = "shift",
    drift_test: str = "full",
    one_pass: Flag = False,
    alpha: float = 0.05,
    seed: int = 0,
    scores: Literal["wle", "ml", "eap"] = "wle",
    trait: Literal["free", "markov"] | None = None,
    complete_cases: Flag = False,
    title: str | None = None,
    reading: ReadOptions | None = None,
) -> None:
    """Find the dependent and drifting items, and report whether the measured change is real.

    Parameters
    ----------
    file
        A wide or long table: CSV, TSV, Excel, Parquet, SPSS, Stata or SAS.
    out
        The folder for report.html, analysis.json, persons.csv, tables and figures.
    model
        rasch or 2pl; pcm or gpcm for ordered categories.
    test
        The test of dependence: one shift towards the previous answer, or the paper's free split.
    drift_test
        The test of drift that decides: full, or one_wave (the paper's: a random wave of each person).
    one_pass
        Test each item once, without adjusting p-values, as the paper does.
    alpha
        The false discovery rate, or with --one-pass the level of each test.
    seed
        For the choice of one wave per person.
    scores
        How persons are scored. The paper uses ml, which has no value for a zero or perfect score.
    trait
        The correlations over waves. Default: free up to 4 waves, markov beyond.
    complete_cases
        Use only persons who gave every answer.
    title
        The report's title.
    """
    import itemsplit

    reading = reading or ReadOptions()
    Folder(out).require_free(FILES, inputs=[file, *reading.files()])
    data = itemsplit.read(file, **reading.keywords())
    procedure = {"test": test, "drift_test": drift_test, "one_pass": one_pass, "alpha": alpha, "seed": seed}
    result = itemsplit.analyze(
        data, model, scores=scores, trait=trait, complete_cases=complete_cases, **procedure
    )
    report = itemsplit.write_analysis(result, out, title)
    print(
        data,
        *(textwrap.fill(paragraph, 100) for paragraph in result.finding),
        f"Report: {report}",
        sep="\n\n",
    )
