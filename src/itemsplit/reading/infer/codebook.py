"""Everything that is decided about a table, as a codebook."""

from collections.abc import Mapping, Sequence
from itertools import chain

from itemsplit.data.cells import Code
from itemsplit.data.codebook import Codebook, FileLayout
from itemsplit.data.names import listing
from itemsplit.reading.background import find_others
from itemsplit.reading.covariates import ask_about_missing_codes
from itemsplit.reading.infer import long
from itemsplit.reading.infer.answers import Questionnaire
from itemsplit.reading.infer.codes import find_codings
from itemsplit.reading.infer.layout import find_layout
from itemsplit.reading.infer.merging import merged
from itemsplit.reading.infer.roles import complete_roles
from itemsplit.reading.items import labels_of
from itemsplit.reading.persons import find_groups
from itemsplit.reading.request import Request, as_codes
from itemsplit.reading.rows import Placed, find_roles
from itemsplit.reading.table import RawColumn, RawTable

_MOST_VALUES = 100  # of an unused column that is searched for a missing code


def infer(table: RawTable, ids: list[RawColumn], request: Request) -> tuple[Codebook, Placed]:
    """The codebook, and the table's answers as it places them. Open questions are left with the table."""
    roles = find_roles(
        table, ids, request.wave, request.item_column, request.answer_column, request.single_wave
    )
    group, cluster, covariates = find_others(
        table, roles, request.group, request.cluster, request.listed("covariates")
    )
    complete_roles(table, roles, request)
    if table.arms and not group:
        table.notes.append(f"The events' arms were joined. To compare them, add --group {table.arms.name}.")
    placed = find_layout(table, roles, request, as_codes(request.missing_codes()[0]))

    items = [item.name for item in placed.items]
    missing, own = request.missing_codes([*items, *(column.name for column in covariates)])
    codings = find_codings(Questionnaire(placed.persons, placed.items, missing, own), request)
    codings = merged(codings, request.merge, table.notes)
    groups = find_groups(placed.persons, group, request.reference, as_codes(missing)) if group else None
    answers = as_codes(code for coding in codings.values() for code in coding.scores)
    for column in covariates:
        ask_about_missing_codes(table, column, missing, own.get(column.name, []), answers)
    _note_unmatched(placed, roles.others, missing, own)

    wave_column = None if roles.wave is table.files else roles.wave
    is_long = roles.wave or request.single_wave
    layout = FileLayout(
        id_columns=tuple(column.name for column in roles.ids),
        wave_column=wave_column.name if wave_column else None,
        item_column=roles.item.name if roles.item else None,
        answer_column=roles.answer.name if roles.answer else None,
        group_column=group.name if group else None,
        cluster_column=cluster.name if cluster else None,
        columns={} if is_long else {i.name: {w: c.name for w, c in i.columns.items()} for i in placed.items},
        codings=codings,
        missing=tuple(missing),
        wave_codes=long.wave_codes(wave_column, placed.waves) if wave_column else {},
        group_codes=groups.codes if groups else {},
        waves_chosen=bool(request.listed("waves")),
        covariates={column.name: tuple(own.get(column.name, ())) for column in covariates},
        decimal=request.decimal,
        drop_bad_rows=request.drop_bad_rows,
        odd_ids=request.odd_ids,
        blank_waves=request.blank_waves,
    )
    placed.used.update(roles.taken)
    codes = tuple(coding.written() for coding in codings.values())
    return Codebook(tuple(items), tuple(placed.waves), codes, groups.names if groups else (), layout), placed


def _note_unmatched(
    placed: Placed, others: Sequence[RawColumn], missing: Sequence[str], own: Mapping[str, list[str]]
) -> None:
    columns = {item.name: list(item.columns.values()) for item in placed.items}
    columns |= {column.name: [column] for column in others}

    def shown(found: Sequence[RawColumn]) -> set[Code]:
        labels = (label for column in found for label in labels_of(column).values())
        return as_codes(value for column in found for value in column.counts) | as_codes(labels)

    short = [c for c in placed.persons.table.columns if len(c.values) <= _MOST_VALUES]
    everywhere = shown([*chain(*columns.values()), *short]) if missing else set()
    idle = [code for code in missing if not as_codes([code]) & everywhere]
    idle += [
        f"{name}:{code}"
        for name, codes in own.items()
        for code in codes
        if not as_codes([code]) & shown(columns[name])
    ]
    if idle:
        placed.persons.table.notes.append(f"--missing lists codes that occur nowhere: {listing(idle)}.")
