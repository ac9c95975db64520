"""A study's results in Python: tidy frames, and tables and figures to edit."""

import os
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from itemsplit.errors import InputError, did_you_mean
from itemsplit.report.study import contents, figures, pivot, regenerate, sheets, specs, tables
from itemsplit.report.table import Table
from itemsplit.study.design.reporting import Choice, FigureSpec, TableSpec
from itemsplit.study.summary import requests


def load_results(folder: str | os.PathLike[str]) -> Results:
    """A study's folder, such as results/paper. Nothing is fitted or written."""
    return Results(Path(folder).expanduser())


class Results:
    def __init__(self, folder: Path) -> None:
        self.folder, self._findings = folder, regenerate.read(folder)

    def __repr__(self) -> str:
        return f"<{self._findings.title}: {self._findings.fits:,} fits>"

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each setup, model, method and estimand."""
        return _frame(sheets.summary(self._findings))

    @cached_property
    def measures(self) -> pd.DataFrame:
        """The summary with a row for each measure, and its `value` and `mcse`."""
        wide = self.summary
        names = [name for name in wide if f"{name}_mcse" in wide]
        keys = wide.loc[:, :"truth"]
        parts = [keys.assign(measure=name, value=wide[name], mcse=wide[f"{name}_mcse"]) for name in names]
        return pd.concat(parts).sort_index(kind="stable").dropna(subset="value").reset_index(drop=True)

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        return _frame(sheets.comparisons(self._findings))

    @cached_property
    def variation(self) -> pd.DataFrame:
        return _frame(sheets.variation(self._findings))

    @cached_property
    def times(self) -> pd.DataFrame:
        if not (self.folder / contents.TIMES).is_file():
            raise InputError(f"{self.folder} has no {contents.TIMES}. Version 0.1.0 did not time its fits.")
        return pd.read_csv(self.folder / contents.TIMES, keep_default_na=False, na_values=[""])

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """A row for each fit and estimand."""
        parts = [
            pd.DataFrame(
                fits.labels
                | {"replication": np.arange(1, len(fits.status) + 1), "estimand": name, **series._asdict()}
                | {"status": fits.status, "reason": fits.reason}
            )
            for index in range(len(self._findings.replications))
            for fits in self._findings.fits_of(index)
            for name, series in fits.estimands.items()
        ]
        return pd.concat(parts, ignore_index=True)

    def table(self, name: str | None = None, **keys: Any) -> Table:
        """One of the study's, with these keys of a specification changed; or a new one, from them alone."""
        known = specs.tables(self._findings)
        path = f"tables/{name}" if f"tables/{name}" in known else name
        if path and path in contents.tables(self._findings) and not keys:
            return tables.table(self._findings, path)
        named = {path.removeprefix("tables/"): spec for path, spec in known.items()}
        return pivot.table(self._findings, self._spec(TableSpec, named, name, keys), name or "results")

    def figure(self, name: str | None = None, **keys: Any) -> Figure:
        """As `table`. It is Matplotlib's, to edit and to `savefig`."""
        return figures.draw(
            self._findings, self._spec(FigureSpec, specs.figures(self._findings), name, keys)
        ).figure

    def _spec[Spec: Choice](
        self, kind: type[Spec], known: dict[str, Spec], name: str | None, keys: dict[str, Any]
    ) -> Spec:
        if name is not None and name not in known:
            raise InputError(f"The study has no {name!r}. {did_you_mean(name, known)}")
        spec = known[name].amended(keys) if name else kind.checked(keys)
        requests.check_choice(self._findings.study, spec, requests.estimands(self._findings.study))
        return spec


def _frame(sheet: sheets.Sheet) -> pd.DataFrame:
    return pd.DataFrame(sheet[1:], columns=sheet[0])
