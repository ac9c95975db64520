"""One value for each person: covariates, clusters, and unused columns that may be clusters."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from itemsplit.data.cells import Code, fold
from itemsplit.data.columns import Packed, PackedColumns, is_absent
from itemsplit.data.names import listing
from itemsplit.data.responses import MISSING
from itemsplit.errors import InputError
from itemsplit.reading.covariates import checked_values, interpret, missing_values, require_distinct
from itemsplit.reading.persons import Roster, name_row, settle
from itemsplit.reading.rows import Roles
from itemsplit.reading.table import RawColumn, RawTable

# What an unused column needs, to be taken for possible clusters.
_FEWEST_GROUPS = 10
_SMALLEST_MEAN_SIZE = 3
_SHARE_GIVEN = 0.9
# Nobody is sampled or treated in such sets. The whole name counts, since an `education_centre` is a cluster.
_PERSONS_OWN = re.compile(
    r"(highest|household)?(age|edu|educ|education|income|bmi|ethnicity|religion|occupation|diagnosis)"
    r"(band|group|level|cat|category|range|years)?s?"
)

_WHOLE = re.compile(r"(-?\d{1,30})([.,]0+)?")  # 03 and 3.0 are class 3, but class 1.10 is not class 1.1


def find_others(
    table: RawTable, roles: Roles, group: str | None, cluster: str | None, covariates: Sequence[str]
) -> tuple[RawColumn | None, RawColumn | None, list[RawColumn]]:
    """The columns of the group, the cluster and the covariates, which join the `roles`."""
    arm, site = table.one(group, "--group"), table.one(cluster, "--cluster")
    described = table.find(covariates, "--covariates")
    if arm and arm is roles.wave:
        raise InputError(f"Column {arm.name!r} is the wave, so it cannot be the id or the group too.")
    causes = {
        roles.wave: "the wave, which changes within a person",
        arm: "the group, whose effect the model already estimates",
    }
    if len(roles.ids) == 1:  # a part of an id, such as the school, may describe persons too
        causes.setdefault(roles.ids[0], "the id, which no two persons share")
    for option, columns in (("--covariates", described), ("--cluster", [site])):
        for column in columns:
            if column and column in causes:
                raise InputError(
                    f"{option}: column {column.name!r} is {causes[column]}. Leave it out of {option}."
                )
    roles.others = [*described, *filter(None, (arm, site))]
    return arm, site, described


def find_covariate(
    persons: Roster, column: RawColumn, absent: Collection[str], decimal: str | None
) -> np.ndarray:
    values, of_row = _distinct(column, checked_values(persons.table, column, absent, decimal))
    advice = "A covariate has one value for each person. Keep it in one row only, such as the baseline's."
    return Packed(values, _one_each(persons, column, of_row, advice)).unpacked()


def find_clusters(
    persons: Roster, column: RawColumn, missing: Collection[Code], answers: np.ndarray
) -> np.ndarray:
    """The clusters of those who answered, in sorted order. Any other person is put in the first."""
    absent = missing_values(column, missing, persons.table.notes)
    keys = {value: _cluster_key(value) for value in sorted(column.counts.keys() - absent)}
    worded = {key: value for value, key in keys.items() if not re.search(r"\d", value)}  # 1_11 is not 11_1
    require_distinct(column, worded.values(), "clusters")
    rank = {key: k for k, key in enumerate(sorted(set(keys.values())))}
    of_row = column.spread([rank[keys[value]] if value in keys else -1 for value in column.values], np.int64)
    cluster = _one_each(persons, column, of_row, "A person stays in one cluster, such as the baseline's.")
    answered = (answers != MISSING).any(axis=(1, 2))
    if len(lost := np.flatnonzero(answered & (cluster < 0))):
        first = (name_row(persons.table, persons.id_columns, row) for row in persons.first_row[lost[:3]])
        raise InputError(
            f"Column {column.name!r} gives no cluster for {len(lost):,} of the persons with answers, first "
            f"in {listing(first)}. Fill it in, give each a cluster of their own, or remove them."
        )
    kept = np.unique(cluster[answered])
    number = np.zeros(len(rank) + 1, np.int64)
    number[kept] = np.arange(len(kept))
    return number[cluster]


def possible_clusters(
    persons: Roster, used: Collection[RawColumn], missing: Collection[Code]
) -> PackedColumns:
    """Nothing here refuses a file or adds a note. A column that an option could not name is passed over."""
    found, names = {}, Counter(persons.table.names)
    for column in persons.table.columns:
        # The count of texts rules out most columns unread. It allows for a group's being spelled in two ways.
        may_be = _FEWEST_GROUPS <= len(column.values) <= 2 * len(persons) / _SMALLEST_MEAN_SIZE
        if not may_be or column in used or names[column.name] != 1:
            continue
        if _PERSONS_OWN.fullmatch(re.sub(r"[\W_]", "", fold(column.name))):
            continue
        values, of_row = _distinct(column, interpret(column, missing_values(column, missing, [])).cells)
        of_person, changed = settle(persons, of_row)
        groups, given = len(values) - 1, np.count_nonzero(of_person >= 0)
        enough = given >= max(_SHARE_GIVEN * len(persons), _SMALLEST_MEAN_SIZE * groups)
        if groups >= _FEWEST_GROUPS and enough and not changed.any():
            found[column.name] = Packed(values, of_person)
    return PackedColumns(found)


def _cluster_key(value: str) -> tuple[bool, Any]:
    whole = _WHOLE.fullmatch(value)
    return (False, int(whole[1])) if whole else (True, fold(value))


def _distinct(column: RawColumn, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The values of a `Packed`, and each row's position in them."""
    given = ~is_absent(cells)
    values, inverse = np.unique(cells[given], return_inverse=True)
    position = np.full(len(cells), -1, np.min_scalar_type(-1 - len(values)))
    position[given] = inverse
    return np.append(values, np.array([None], cells.dtype)), position[column.index]


def _one_each(persons: Roster, column: RawColumn, of_row: np.ndarray, advice: str) -> np.ndarray:
    of_person, changed = settle(persons, of_row)
    if changed.any():
        who = np.unique(persons.of_row[changed])
        first, *others = np.flatnonzero((persons.of_row == who[0]) & (of_row >= 0)).tolist()
        other = next(row for row in others if of_row[row] != of_row[first])
        persons.table.ask(
            f"Column {column.name!r} changes within {len(who):,} of the persons. The first has "
            f"{column.cell(first)!r} in {name_row(persons.table, persons.id_columns, first)} and "
            f"{column.cell(other)!r} in row {persons.table.number(other)}. {advice}"
        )
    return of_person
