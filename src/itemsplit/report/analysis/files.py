"""The files that an analysis may write. The workflow's plan asks, so nothing is imported."""

STEP = "analysis"
_TABLES = (
    *("waves", "table3", "table4", "drift", "table5", "assumptions", "table6", "agreement", "items"),
    *("groups", "covariates", "entry", "dropout", "group_drift", "structures"),
    *("scale_waves", "scale_items", "scale_pairs", "scale_categories"),
)
_MOST_CURVES = 21  # figures of 24 items each, for the 500 items that a file may have
_FIGURES = ("means", "targeting", "figure2", "figure3", *(f"curves{k + 1}" for k in range(_MOST_CURVES)))
FILES = (
    *("report.html", "analysis.json", "persons.csv", "codebook.yaml"),
    *(f"tables/{name}.{suffix}" for name in _TABLES for suffix in ("csv", "tex")),
    *(f"figures/{name}.{suffix}" for name in _FIGURES for suffix in ("png", "pdf")),
)
