"""itemsplit fit"""

import json as json_module
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from itemsplit.cli.options import ReadOptions, split_list

Flag = Annotated[bool, Parameter(negative=(), show_default=False)]
Items = Annotated[list[str] | None, Parameter(negative=(), json_list=False)]
ModelName = Literal["rasch", "2pl", "pcm", "gpcm"]


def fit(
    file: Path,
    /,
    *,
    model: ModelName = "2pl",
    split: Items = None,
    drift: Items = None,
    split_form: str = "free",
    trait: Literal["free", "markov"] | None = None,
    se: Literal["observed", "sandwich", "none"] = "observed",
    complete_cases: Flag = False,
    json: Flag = False,
    reading: ReadOptions | None = None,
) -> None:
    """Fit one stated model to a file of answers.

    Parameters
    ----------
    file
        A wide or long table: CSV, TSV, Excel, Parquet, SPSS, Stata or SAS.
    model
        pcm and gpcm are for ordered categories.
    split
        Items to split on their previous answer: a,b or all.
    drift
        Items with their own parameters at each wave.
    split_form
        free (own slopes and thresholds), shared_slope, or symmetric (the first thresholds +- d).
    trait
        The correlations over waves. Default: free up to 4 waves, markov beyond.
    se
        The kind of standard errors.
    complete_cases
        Use only persons who gave every answer.
    json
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
    print(json_module.dumps(result.to_dict(), indent=2, allow_nan=False) if json else f"{data}\n\n{result}")
