"""`itemsplit fit`."""

import json
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from itemsplit.cli.arguments import Flag, Names
from itemsplit.cli.options import ModelOptions, ReadOptions, sources, split_list
from itemsplit.outputs.file import OutputFile
lazy import itemsplit


def fit(
    file: Path,
    /,
    *more: Path,
    fitting: ModelOptions | None = None,
    split: Names = None,
    drift: Names = None,
    stable: Names = None,
    joint: Flag = False,
    by_group: Names = None,
    item_parameters: Path | None = None,
    split_form: str = "free",
    se: Literal["observed", "sandwich", "none"] = "observed",
    save: Path | None = None,
    as_json: Annotated[Flag, Parameter(name="--json")] = False,
    reading: ReadOptions | None = None,
) -> None:
    """Fit one stated model to a file of answers.

    Parameters
    ----------
    file
        A wide or long table: CSV, TSV, Excel, Parquet, SPSS, Stata or SAS.
    more
        Further files, if each wave has its own.
    split
        Items to split on their previous answer: a,b or all.
    drift
        Items with their own parameters at each wave.
    stable
        Items on which each person has an effect that is the same at every wave: a,b or all.
    joint
        Give every item memory and a stable effect, as `analyze` does.
    by_group
        Items whose thresholds differ between the groups, by an amount of its own at each wave.
    item_parameters
        A saved model, or a table of items, slopes and thresholds. Those items are fixed, and set the scale.
    split_form
        free (own slopes and thresholds), shared_slope, symmetric (the first thresholds +- d),
        shifted (each wave's own thresholds +- d), or penalised (shifted, with a weak prior on d).
    se
        The kind of standard errors.
    save
        A JSON file for the model, with which `itemsplit score` scores new persons.
    as_json
        Print the result as JSON.
    """
    reading = reading or ReadOptions()
    if save is not None:
        OutputFile(save, "model").require_free(
            inputs=[file, *more, *reading.files(), *filter(None, [item_parameters])]
        )
    data = itemsplit.read(sources(file, more), **reading.keywords())
    result = itemsplit.fit(
        data,
        split=split_list(split),
        drift=split_list(drift),
        stable=split_list(stable),
        joint=joint,
        by_group=split_list(by_group),
        item_parameters=item_parameters,
        se=False if se == "none" else se,
        split_form=split_form,
        **(fitting or ModelOptions()).keywords(),
    )
    if save is not None:
        result.save(save)
    if as_json:
        print(json.dumps(result.to_dict(), indent=2, allow_nan=False))
    else:  # both have the reader's notes
        print(data, "", *(line for line in str(result).splitlines() if line not in data.notes), sep="\n")
