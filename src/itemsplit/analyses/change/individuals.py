"""Each person's change under the unsplit and the final model, and counts of it."""

import numpy as np
import pandas as pd

from itemsplit.data.responses import Responses
from itemsplit.inference.persons import person_scores
from itemsplit.marginal.results import Fit
from itemsplit.model.parameters import Parameter


def both_models(unsplit: Fit, final: Fit, method: str) -> pd.DataFrame:
    """The scores side by side, with whether the models disagree on the significance of any change."""
    plain, freed = person_scores(unsplit, method), person_scores(final, method)
    tests = [f"significant{t + 1}" for t in range(1, len(final.data.waves))]
    differs = freed[tests] != plain[tests]
    columns = {
        f"{name}_{key}": values.array
        for name, own in (("unsplit", plain), ("final", freed))
        for key, values in own.items()
    }
    persons = pd.DataFrame(
        columns | {"disagree": differs.astype("Float64").max(axis=1).astype("boolean").array}, plain.index
    )
    if final.data.group is not None:
        persons.insert(0, "group", pd.Categorical.from_codes(final.data.group, final.data.groups))
    reason, fallback = persons.pop("final_reason"), persons.pop("unsplit_reason")
    return persons.assign(method=method, reason=reason.where(reason != "", fallback))


def summary(persons: pd.DataFrame, estimated: list[Parameter]) -> pd.DataFrame:
    rows = {}
    for quantity in map(str, estimated):
        plain, freed = persons[f"unsplit_{quantity}"].to_numpy(), persons[f"final_{quantity}"].to_numpy()
        for model, values in {"unsplit": plain, "final": freed, "difference": freed - plain}.items():
            rows[quantity, model] = (
                pd.Series(values).dropna().agg(["count", "mean", "std", "min", "median", "max"])
            )
    return pd.DataFrame(rows).T.astype({"count": int}).rename_axis(["quantity", "model"])


def agreement(persons: pd.DataFrame, later: range) -> pd.DataFrame:
    rows = []
    for t in later:
        plain, freed = (persons[f"{model}_significant{t}"].array for model in ("unsplit", "final"))
        scored = ~(plain.isna() | freed.isna())
        plain, freed = plain[scored], freed[scored]
        counts = plain & freed, plain & ~freed, ~plain & freed, ~plain & ~freed
        rows.append([t, *(int(count.sum()) for count in counts), int((~scored).sum())])
    return pd.DataFrame(rows, columns=["wave", "both", "unsplit_only", "final_only", "neither", "no_score"])


def directions(persons: pd.DataFrame, data: Responses) -> pd.DataFrame:
    """Under the final model."""
    rows = []
    for g, group in enumerate(data.groups or [None]):
        own = persons if data.group is None else persons[data.group == g]
        for t in range(2, len(data.waves) + 1):
            change, is_clear = own[f"final_change{t}"].to_numpy(), own[f"final_significant{t}"].fillna(False)
            counts = is_clear & (change > 0), is_clear & (change < 0), ~is_clear & ~np.isnan(change)
            rows.append([group, t, *(int(count.sum()) for count in counts)])
    return pd.DataFrame(rows, columns=["group", "wave", "rose", "fell", "unclear"])
