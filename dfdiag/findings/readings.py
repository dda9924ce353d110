"""Who read which case."""

from dataclasses import dataclass

import numpy as np

from dfdiag.errors import DroppedRowsWarning, InputError, counted, warn
from dfdiag.findings.inputs import Input
from dfdiag.findings.reference import Reference
from dfdiag.kernels import codes, segments
from dfdiag.kernels.arrays import Array, any_at, sum_by
from dfdiag.schema.columns.cases import name_cases
from dfdiag.schema.columns.groups import Groups, group_rows
from dfdiag.schema.columns.lookup import lookup

# The findings have a row for each lesion or normal case of each reading, besides those of the other marks.
MAX_ROWS = 50_000_000
BYTES_PER_ROW = 100
UNLISTED = "the case is not listed"
LIST_IT = "List every case in the truth table (a normal one with a null lesion), or pass the full list as cases=."


@dataclass(frozen=True)
class Readings:
    """An entry for each case that each group read, in sorted order, and the entry of each mark."""

    groups: Groups
    group: Array
    case: Array
    of_mark: Array


def plan_readings(marks: Input, keys: list[str], reference: Reference, stated: Input | None) -> Readings:
    mark_case, n_cases = reference.find(marks), len(reference.n_lesions)
    marks.refuse(mark_case < 0, UNLISTED, LIST_IT, [key for key in reference.scope if key in marks.table.names])
    mark_group, groups = group_rows([marks.key(key) for key in keys], len(marks))
    if stated is None:
        group, case = _every_case(groups, reference)
    else:
        case = reference.find(stated)
        stated.refuse(case < 0, UNLISTED, LIST_IT)
        seen = groups
        group, groups = group_rows([stated.key(key) for key in keys], len(stated))
        _, group, case = codes.combine(group, case, n_cases)
        require_room(int(np.maximum(reference.n_lesions, 1)[case].sum()), groups)
        mark_group = lookup(groups.keys, seen.keys)[mark_group] if keys else mark_group
    wanted = mark_group.astype(np.int64) * n_cases + mark_case
    if stated is None and len(case) == groups.count * n_cases:
        return Readings(groups, group, case, wanted)
    entries = group.astype(np.int64) * n_cases + case
    of_mark = np.searchsorted(entries, wanted)
    marks.refuse(
        (mark_group < 0) | (np.append(entries, -1)[of_mark] != wanted),
        "the mark is on a case that its reader did not read",
        "Add the reading to readings=, or correct the mark's keys.",
        [key for key in keys if key in marks.table.names],
    )
    return Readings(groups, group, case, of_mark)


def _every_case(groups: Groups, reference: Reference) -> tuple[Array, Array]:
    """Give each group every case, or those that agree with it on the keys that describe cases (a site)."""
    n_cases = len(reference.n_lesions)
    about_cases = [column for column in reference.identity[:-1] + reference.case_columns if column.name in groups.names]
    case_kind, kinds = group_rows(about_cases, n_cases)
    group_kind = np.zeros(groups.count, dtype=np.int64)
    if about_cases:
        group_kind = lookup(kinds.keys, [groups[name] for name in kinds.names])
    offsets = segments.from_owners(case_kind, kinds.count)
    lengths = np.where(group_kind < 0, 0, np.diff(offsets, append=0)[group_kind])
    rows = sum_by(case_kind, np.maximum(reference.n_lesions, 1), kinds.count)
    require_room(int(rows[group_kind[group_kind >= 0]].sum()), groups)
    case = codes.stable_order(case_kind, kinds.count)[segments.ranges(offsets[group_kind], lengths)]
    if about_cases and (unread := ~any_at(case, n_cases)).any():
        which = name_cases(reference.identity[-1], unread)
        warn(
            f"No mark has the keys of {which}, so they are left out. Pass readings= to count them.", DroppedRowsWarning
        )
    return np.repeat(np.arange(groups.count, dtype=np.int32), lengths), case


def require_room(n_rows: int, groups: Groups) -> None:
    problem = f"The findings of {counted(groups.count, 'group')} would have {n_rows:,} rows or more"
    remedy = "Check by=, say who read what with readings=, or match a few groups at a time."
    if n_rows > MAX_ROWS:
        raise InputError(f"{problem}, past the limit of {MAX_ROWS:,}. {remedy}")
    try:
        # Untouched memory costs nothing, and polars would abort the interpreter on running out later.
        np.empty(n_rows * BYTES_PER_ROW, dtype=np.uint8)
    except MemoryError:
        need = f"about {n_rows * BYTES_PER_ROW / 1e9:.1f} GB"
        raise InputError(f"{problem} and need {need}, past the limit of this process's memory. {remedy}") from None
