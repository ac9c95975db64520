"""The tables of a study."""

from collections.abc import Callable, Sequence

from itemsplit.report.study import contents
from itemsplit.report.study.findings import Findings, Row, estimand_name, key_name, level_name
from itemsplit.report.table import Block, Cell, Column, Interval, Table, WithError
from itemsplit.study.summary.conclusions import RULES

NUMERALS = ("i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x")
IN_BRACKETS = "Monte Carlo standard errors are in parentheses."


def files(findings: Findings, name: str) -> dict[str, str]:
    table = {"table2": table2, "rates": rates, "conclusions": conclusions}[name](findings)
    return table.files(name, contents.TABLE_FORMATS)


def table2(findings: Findings) -> Table:
    """In a study that has no true values, the table of rates."""
    if not findings.estimands:
        return rates(findings)

    # The truth has a column unless it is simply the setup's `rho` or `mu`.
    keys = {"rho12": "rho", "mu2": "mu"}
    hidden = {
        row["estimand"] for row in findings.rows if row["truth"] != row.get(keys.get(row["estimand"], ""))
    }

    def columns(estimand: str) -> list[Column]:
        group = estimand_name(estimand)
        return [
            *[Column("True", group, names=(f"{estimand}_truth",))] * (estimand in hidden),
            Column("Mean", group, names=(f"{estimand}_mean",)),
            Column("Bias", group, names=(f"{estimand}_bias", f"{estimand}_bias_mcse")),
        ]

    def cells(row: Row) -> list[Cell]:
        return [*[row["truth"]] * (row["estimand"] in hidden), row["mean"], _with_error(row, "bias")]

    return _by_setup(findings, "Simulation results", findings.estimands, columns, cells)


def rates(findings: Findings) -> Table:
    def columns(estimand: str) -> list[Column]:
        return [Column(estimand_name(estimand), names=(estimand, f"{estimand}_mcse"))]

    caption = "Means over replications"
    return _by_setup(findings, caption, findings.rates, columns, lambda row: [_with_error(row, "mean")])


def performance(findings: Findings, estimand: str) -> Table:
    headings = {
        "bias": "Bias",
        "empirical_se": "Empirical SE",
        "model_se": "Model SE",
        "rmse": "RMSE",
        "coverage": "Coverage",
    }
    counts = {"n_ok": "Usable", "n_flagged": "Flagged", "n_failed": "Failed"}
    return _by_setup(
        findings,
        estimand_name(estimand),
        [estimand],
        lambda _: [Column(heading) for heading in (headings | counts).values()],
        lambda row: [*(_with_error(row, name) for name in headings), *(row[name] for name in counts)],
    )


def _by_setup(
    findings: Findings,
    caption: str,
    estimands: Sequence[str],
    columns_of: Callable[[str], list[Column]],
    cells_of: Callable[[Row], list[Cell]],
) -> Table:
    """A block per setup, a row per method and model, and some columns per estimand."""
    settings = findings.study.settings
    methods = [method.name for method in findings.study.methods]
    numerals = {name: f"({numeral}) " for name, numeral in zip(methods, NUMERALS, strict=False)}
    several_models, uneven = len(settings.model) > 1, bool(settings.target_mcse)

    columns = [Column(key_name(key), once=True, names=(key,)) for key in findings.keys]
    columns += [Column("Data sets", once=True, names=("replications",))] * uneven
    columns += [Column("Model", names=("model",))] * several_models + [Column("Method", names=("method",))]
    columns += [column for estimand in estimands for column in columns_of(estimand)]

    blocks = []
    for setup in findings.setups:
        lines = []
        for model, method in findings.arms:
            rows = [findings.row(setup, (model, method), estimand) for estimand in estimands]
            # A method whose every fit failed has no estimand's name, and still gets its line.
            if not (present := next(filter(None, rows), findings.row(setup, (model, method), "none"))):
                continue
            line: list[Cell] = [str(level) if level is not None else "" for level in setup.values()]
            line += [present["replications"]] * uneven + [model] * several_models
            line.append(numerals.get(method, "") + method)
            for estimand, row in zip(estimands, rows, strict=True):
                line += cells_of(row) if row else [None] * len(columns_of(estimand))
            lines.append(line)
        blocks += [Block(lines)] if lines else []

    notes = [f"{IN_BRACKETS} {_constants(findings)}"]
    if short := [row for row in findings.rows if row["estimand"] in (*estimands, "none") and row["n_failed"]]:
        worst = max(short, key=lambda row: row["n_failed"])
        notes.append(
            f"Some fits gave no estimate, at worst {worst['n_failed']} of {worst['replications']} in a cell. "
            "The measures use the others."
        )
    count = settings.replications
    size = "" if uneven else f", {count:,} simulated data set{'s' * (count > 1)} per setup"
    return Table(f"{caption}{size}", columns, blocks, notes)


def _constants(findings: Findings) -> str:
    fixed = {"model": findings.study.settings.model[0]} if len(findings.study.settings.model) == 1 else {}
    labels = findings.study.conditions[0].labels
    fixed |= {
        key: level for key, level in labels.items() if key not in findings.factors and level is not None
    }
    return "".join(f"{key_name(key)}: {level_name(level)}. " for key, level in fixed.items()).strip()


def _with_error(row: Row, measure: str) -> WithError:
    return WithError(row[measure], row[f"{measure}_mcse"])


def conclusions(findings: Findings) -> Table:
    columns = [Column("Conclusion", wrap_cm=5.5), Column("Verdict"), Column("Contrast")]
    columns += [Column("Value"), Column("99% interval"), Column("Setups")]
    models = findings.study.settings.model
    blocks = [
        Block(
            [
                [
                    row["claim"],
                    row["verdict"],
                    row["contrast"],
                    row["value"],
                    Interval(*row["interval"]),
                    row["setups"],
                ]
                for row in findings.conclusions
                if row["model"] == model
            ],
            title=model if len(models) > 1 else "",
        )
        for model in models
    ]
    return Table(
        "The conclusions of Olsbjerg and Christensen (2015), judged from this run", columns, blocks, [RULES]
    )


def design(findings: Findings) -> Table:
    study = findings.study
    levels = {key: findings.factors.get(key, [level]) for key, level in study.conditions[0].labels.items()}
    levels |= {"model": study.settings.model, "methods": [method.name for method in study.methods]}
    rows = [[key, ", ".join(map(level_name, found))] for key, found in levels.items() if found != [None]]
    return Table("Keys and their levels", [Column("Key"), Column("Levels", wrap_cm=10)], [Block(rows)])


def trouble(findings: Findings, kinds: Sequence[Row], caption: str) -> Table:
    columns = [Column("Method"), Column("Status"), Column("Fits"), Column("First in", wrap_cm=4)]
    rows = [
        [
            findings.arm_name((row["model"], row["method"])),
            row["status"],
            row["count"],
            ", ".join(filter(None, [findings.setup_name(row["setup"]), f"replication {row['replication']}"])),
            row["reason"],
        ]
        for row in kinds
    ]
    return Table(caption, [*columns, Column("Its reason", wrap_cm=6)], [Block(rows)])
