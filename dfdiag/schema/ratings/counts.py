"""Counts: a row for each 2x2 table, read as four weighted ratings."""

from dataclasses import replace

import numpy as np
import polars as pl

from dfdiag.errors import InputError, InterpretationWarning
from dfdiag.kernels import codes
from dfdiag.kernels.arrays import Array, any_at, ratio, sum_by
from dfdiag.kernels.tally import Cells
from dfdiag.schema.columns import cases, labels
from dfdiag.schema.columns.amounts import read_amounts
from dfdiag.schema.columns.cases import Dependence
from dfdiag.schema.columns.classes import LABEL
from dfdiag.schema.columns.groups import Groups, group_rows
from dfdiag.schema.columns.lookalikes import READINGS, Repeats
from dfdiag.schema.columns.scores import Scores
from dfdiag.schema.columns.table import Roles, Table
from dfdiag.schema.columns.truth import Truth
from dfdiag.schema.findings import refuse_counts_of_marks
from dfdiag.schema.ratings.ratings import Ratings
from dfdiag.schema.ratings.studies import named_like_studies
from dfdiag.schema.results.kinds import CELLS, read_as
from dfdiag.schema.results.provenance import VERIFIED_BY, Provenance

# The share by which two significant digits can be off.
ROUNDED = 0.05


def is_counts(table: Table, roles: Roles) -> bool:
    """Say whether a table holds 2x2 tables. One with a truth is ratings, unless that is a key of `confusion`."""
    result = read_as(table, "counts")
    has_truth, has_score = (any(map(table.find, names)) for names in (roles.truths, roles.scores))
    return result is not None and (not has_truth or (not has_score and result.has("threshold", "ppv")))


def read_counts(table: Table, roles: Roles, *, with_intervals: bool) -> tuple[Ratings, list[float] | None]:
    """Return the tables as ratings and, for a result of `confusion`, the prevalences that it was restated for."""
    if roles.weight is not None or roles.positive is not None or roles.direction != "higher":
        raise InputError("The frame holds finished 2x2 tables, so leave out weight=, positive= and direction=.")
    if roles.score != "score" or roles.truth != "truth" or roles.lesion_by is not None:
        raise InputError("The frame holds finished 2x2 tables, so leave out truth=, score= and lesion_by=.")
    roles.check_unused(table, "finished 2x2 tables")
    result, by_default = read_as(table, "counts"), table.chosen_keys(roles.by) is None
    assert result is not None
    result, keys = result.keyed(roles.by)
    refuse_counts_of_marks(result)
    table = result.table
    names = [table.require(cell, cell) for cell in CELLS]
    before = table.names[: min(map(table.names.index, names))]
    keys = list(before) if by_default else keys
    cells = Cells(*(read_amounts(table.column(name), "counts") for name in names))

    rows, prevalences = np.arange(result.height), None
    # In a result of `confusion`, a 'prevalence' left of 'threshold' is a key like any other.
    from_confusion = result.columns[0] == "threshold" and result.has("ppv")
    if "prevalence" in before and (
        before[-1] == "prevalence" if from_confusion else _is_another_prevalence(table.column("prevalence"), cells)
    ):
        keys = [name for name in keys if name != "prevalence"]
        columns = [table.column(name) for name in [*before, *names] if name != "prevalence"]
        rows, prevalences = _once_each([*map(table.key, keys), *columns], table.column("prevalence"))
    if "threshold" in before and labels.nulled(table.column("threshold")).is_null().all():
        keys = [name for name in keys if name != "threshold"]
    elif "threshold" in before and "threshold" not in keys:
        keys.append("threshold")  # tables at different thresholds count the same cases
    group, groups = group_rows([table.key(name).gather(rows) for name in keys], len(rows))

    frequency = np.concatenate([counts[rows] for counts in cells])
    made = Provenance.of(result).merged(group, groups.count, rows)
    repeats = Repeats(table, replace(roles, unit=None), [*keys, *filter(None, [table.find("prevalence")])], CELLS)
    sizes = cells.add("tp fp tn fn")[rows]
    suspected = _added_over_studies(table, rows[sizes > 0], group[sizes > 0], groups)
    clustered = made.clustered | _added_dependently(repeats, rows, group, groups.count, sizes)
    suspected.append(
        Dependence(
            clustered & ~cases.any_of(suspected, groups.count),
            "the 2x2 tables are clustered, or were added up over studies, readings, labels or the rows of a case",
            "Use metrics() on the ratings, or mrmc() for the mean over readers.",
        )
    )
    if by_default:
        added = any_at(group[codes.repeated(group, groups.count)], groups.count)
        reason = "several 2x2 tables were added up, and nothing says that they count different cases"
        remedy = f"Put a column that tells them apart left of the counts or, if they are one sample's, pass by={keys}."
        suspected.append(Dependence(added & ~cases.any_of(suspected, groups.count), reason, remedy))
        if not with_intervals:
            groups.warn(added, f"{reason}. {remedy}", InterpretationWarning)
    sampled, verified_by = result.sampled, result.texts(VERIFIED_BY).unique()
    cell, row = np.divmod(np.flatnonzero(frequency), max(len(rows), 1))
    ratings = Ratings(
        groups,
        group[row],
        positive=(cell == 0) | (cell == 3),
        truth=Truth([1], [0]),
        scores=[Scores(pl.Series("called", cell < 2))],
        source=np.zeros(groups.count, dtype=np.int64),
        frequency=None if sampled else frequency[frequency > 0],
        weight=frequency[frequency > 0].astype(np.float64) if sampled else None,
        column=lambda name: table.column(name).gather(rows[row]),
        of_tables=made._replace(clustered=cases.any_of(suspected, groups.count)),
        suspected=suspected,
        verified_by=verified_by[0] if len(verified_by) == 1 else None,
        whole=frequency.dtype.kind == "i" and not sampled,
    )
    return ratings, prevalences


def _added_over_studies(table: Table, rows: Array, group: Array, groups: Groups) -> list[Dependence]:
    def call(name: str) -> str:
        """Keep the caller's keys, unless they would put a study into one pool twice."""
        entries = pl.DataFrame([pl.Series(f"{name} group", group), table.column(name).gather(rows)])
        return f"pool(study={name!r}{f', by={groups.names}' * entries.is_unique().all()})"

    return [
        Dependence(
            cases.varying(group, groups.count, table.column(name).gather(rows)),
            f"the 2x2 tables of several studies ({name!r}) were added up, although studies differ",
            f"Use {call(name)} for a summary of the studies, or pass by={name!r} for each one's own.",
        )
        for name in named_like_studies(table)
    ]


def _added_dependently(repeats: Repeats, rows: Array, group: Array, count: int, sizes: Array) -> Array:
    """Flag the groups that add up tables of the same cases, or tables that each count several rows of one case."""
    table, flags = repeats.table, np.zeros(count, dtype=bool)
    rows, group, sizes = (values[sizes > 0] for values in (rows, group, sizes))
    readings = [*repeats.roles.readings(table), *(name for role in READINGS for name in repeats.readings_like(role))]
    for name in filter(None, [*readings, table.find(LABEL)]):
        flags |= cases.varying(group, count, table.column(name).gather(rows))
    for name in filter(None, [repeats.case, *repeats.named_like("case")]):
        ids = table.column(name).gather(rows)
        flags |= cases.recurring(group, count, ids) | (
            cases.varying(group, count, ids) & any_at(group[sizes > 1], count)
        )
    return flags


def _is_another_prevalence(stated: pl.Series, cells: Cells) -> bool:
    """Tell a prevalence to restate for from the observed one, which a paper may print beside a table, rounded."""
    if not stated.dtype.is_float():
        return False
    observed = ratio(cells.add("tp fn"), cells.add("tp fp tn fn"))
    return bool((stated < 1).all() and (np.abs(stated.to_numpy() - observed) > ROUNDED * observed).any())


def _once_each(columns: list[pl.Series], prevalence: pl.Series) -> tuple[Array, list[float] | None]:
    """Undo `confusion`'s repeating of each table for each prevalence. Return the rows to keep, and the prevalences."""
    table, tables = group_rows(columns, len(prevalence))
    level, levels = labels.encode(prevalence)
    cell = table.astype(np.int64) * len(levels) + level
    times = sum_by(cell, None, tables.count * len(levels)).reshape(tables.count, len(levels))
    if (times != times[:, :1]).any() or labels.nulled(levels).has_nulls():
        raise InputError(
            "The tables are to be restated for different values of 'prevalence'. Pass those that share them, or "
            "drop that column and pass prevalence=."
        )
    return np.flatnonzero(level == 0), prevalence.unique(maintain_order=True).to_list() or None
