"""The description of a results folder, for a reader who has nothing else."""

from itemsplit.report import escape
from itemsplit.report.study import contents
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
    columns = {}
    for name in (name for name in findings.rows[0] if name not in keys):
        columns[name] = (
            _SUMMARY.get(name) or f"The Monte Carlo standard error of {name.removesuffix('_mcse')}"
        )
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
