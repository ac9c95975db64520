"""`itemsplit fit`."""

import json
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from itemsplit.cli.arguments import Flag, Names
from itemsplit.cli.options import ReadOptions, split_list


def fit(
    file: Path,
    /,
    *,
    model: str = "2pl",
    split: Names = None,
    drift: Names = None,
    split_form: str = "free",
    trait: Literal["free", "markov"] | None = None,
    se: Literal["observed", "sandwich", "none"] = "observed",
    complete_cases: Flag = False,
    as_json: Annotated[Flag, Parameter(name="--json")] = False,
    reading: ReadOptions | None = None,
) -> None:
    """Fit one stated model to a file of answers.

    Parameters
    ----------
    file
        A wide or long table: CSV, TSV, Excel, Parquet, SPSS, Stata or SAS.
    model
        rasch or 2pl; pcm or gpcm for ordered categories.
    split
        Items to split on their previous answer: a,b or all.
    drift
        Items with their own parameters at each wave.
    split_form
        free (own slopes and thresholds), shared_slope, symmetric (the first thresholds +- d),
        shifted (each wave's own thresholds +- d), or penalised (shifted, with a weak prior on d).
    trait
        The correlations over waves. Default: free up to 4 waves, markov beyond.
    se
        The kind of standard errors.
    complete_cases
        Use only persons who gave every answer.
    as_json
        Print the result as JSON.
    """
    import itemsplit

    data = itemsplit.read(file, **(reading or ReadOptions()).keywords())
    result = itemsplit.fit(
        data,
        model,
        split_list(split),
        split_list(drift),
        se != "none" and se,
        split_form=split_form,
        trait=trait,
        complete_cases=complete_cases,
    )
    print(json.dumps(result.to_dict(), indent=2, allow_nan=False) if as_json else f"{data}\n\n{result}")
