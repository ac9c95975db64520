"""The description of a results folder, for a reader who has nothing else."""

from itemsplit.report import escape
from itemsplit.report.study import contents, sheets
from itemsplit.report.study.findings import Findings
from itemsplit.report.table import Block, Column, Table
from itemsplit.study.design import catalogue

_SUMMARY = {
    "model": "The item response model that was fitted",
    "method": "How each data set was analysed",
    "estimand": "What was estimated",
    "truth": "Its true value on the fitted model's scale, averaged over replications, if there is one",
    "n_ok": "The fits with a finite estimate, over which the measures are taken",
    "mean": "The mean estimate",
    "bias": "The mean of the estimate less the truth",
    "empirical_se": "The SD of that difference, or of the estimate where there is no truth",
    "model_se": "The root of the mean squared standard error that the fits reported",
    "rmse": "The root of the mean squared difference from the truth",
    "coverage": "The share of fits whose 95% interval holds the truth. A fit without an interval does not.",
    "n_flagged": "The fits among n_ok whose status is not ok",
    "n_failed": "The fits without a finite estimate",
    "n_interval": "The fits among n_ok that have an interval",
    "replications": "The simulated data sets",
    "rejection": "The share of fits whose 95% interval excludes 0",
    "relative_bias": "The mean of the estimate less the truth, over the truth",
    "relative_se_error": "model_se over empirical_se, less 1",
    "bias_eliminated_coverage": "The share of fits whose interval holds the truth plus the bias",
    "interval_width": "The mean width of the 95% intervals",
    "median_bias": "The median of the estimate less the truth",
}
_OTHERS = {
    "reference": "The method that this one is compared with",
    "n_pairs": "The data sets for which both have an estimate",
    "bias_difference": "The method's bias less the reference's, on those. So are the other differences.",
    "relative_precision": "The reference's empirical variance over the method's, less 1",
    "share": "The sum of squares between the factor's levels, over that between all setups",
    "seconds": "The time that the fits took together",
    "seconds_per_fit": "The median time of one",
}
_ESTIMATES = {
    "model, method": "As in summary.csv",
    "replication": "The data set's number. All methods and models of a setup saw the same data set.",
    "status": "ok, failed, or the flag that the fit raised",
    "reason": "Why, and any warnings",
    "NAME": "The estimate of the estimand NAME. It is NAME_estimate where NAME is also a key of the setups.",
    "NAME_se": "Its standard error",
    "NAME_lower, NAME_upper": "The ends of its 95% interval",
    "NAME_truth": "Its true value",
}


def text(findings: Findings) -> str:
    study, found = findings.study, contents.of(findings)
    files = {
        "report.html": "The design, the results and their provenance on one page",
        "estimates.parquet": "A row for every fit",
        "summary.csv": "A row for each setup, model, method and estimand",
        "comparisons.csv": "Each method against the reference, paired over the data sets",
        "variation.csv": "The share of a measure's variation over the setups that each factor explains",
        "times.csv": "How long the fits took. No other result depends on the machine.",
        **{f"{name}.*": "A table, as CSV, LaTeX and Markdown" for name in found["tables"]},
        **({"figures/": "The figures, as PDF and PNG"} if found["figures"] else {}),
        "config.yaml": "The study",
        **({"functions/": "The study's own generator and methods"} if findings.has_functions else {}),
        "store/, jobs/": "The data sets and fits in blocks, and the jobs' logs. The report needs neither.",
    }
    keys = {
        key: catalogue.describe_key(study.generator, key) + " A level that has a name goes by it." * is_named
        for key in study.conditions[0].labels
        for is_named in [any(isinstance(grid.get(key), dict) for grid in study.settings.setups)]
    }
    meanings = _SUMMARY | dict.fromkeys(study.settings.own_measures, "Defined by the study's own function")
    columns = {
        name: meanings.get(name) or f"The Monte Carlo standard error of {name.removesuffix('_mcse')}"
        for name in sheets.summary_columns(study)
    }
    estimands = {
        name: catalogue.describe_estimand(name)
        for name in dict.fromkeys(row["estimand"] for row in findings.rows)
        if name not in findings.item_parameters
    }
    if findings.item_parameters:
        estimands["itemNN_tW_prevP_slope, ..._thresholdK"] = (
            "A parameter of item NN, at wave W and after the score P where the name has those parts"
        )
    tables = [
        _table("Files", "File", files),
        _table("The columns that state the setup, in both summary.csv and estimates.parquet", "Column", keys),
        _table("The other columns of summary.csv", "Column", columns),
        _table("The other columns of estimates.parquet", "Column", _ESTIMATES),
        _table("Columns of comparisons.csv, variation.csv and times.csv", "Column", _OTHERS),
        _table("Estimands", "Estimand", estimands),
    ]
    given = ", given the files that it names" if study.inputs or study.analyses else ""
    opening = (
        "The results of a simulation study made with itemsplit. In this folder, `itemsplit report .` draws "
        "the summary, tables, figures and page again from the estimates. `itemsplit run config.yaml` "
        f"repeats the study{given}."
    )
    return "\n".join([f"# {escape.markdown(findings.title)}\n", f"{opening}\n", *tables])


def _table(caption: str, heading: str, meanings: dict[str, str]) -> str:
    rows = [list(row) for row in meanings.items()]
    return Table(caption, [Column(heading), Column("Meaning")], [Block(rows)]).markdown() if rows else ""
