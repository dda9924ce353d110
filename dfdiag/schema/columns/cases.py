"""Cases: who is in which group, and the guards on how they were read."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from dfdiag.errors import InputError, listing
from dfdiag.kernels import codes, segments
from dfdiag.kernels.arrays import Array, any_at, sum_by, value_at, varies_within
from dfdiag.schema.columns import labels
from dfdiag.schema.columns.groups import group_rows


@dataclass(frozen=True)
class CaseIndex:
    """An entry for each case in each group, sorted by group and case. A case has the same code in every group."""

    n_groups: int
    group: Array
    case: Array
    diseased: Array
    frequency: Array | None = None

    @property
    def size(self) -> int:
        return len(self.group)

    @cached_property
    def offsets(self) -> Array:
        return segments.from_owners(self.group, self.n_groups)

    def total(self, values: Array) -> Array:
        """Add up a value of each entry over its group, counting each entry by its frequency."""
        return segments.total(values if self.frequency is None else values * self.frequency, self.offsets)

    def spread(self, values: Array) -> Array:
        """Give each entry its group's value."""
        return segments.spread(values, self.offsets)


class Dependence(NamedTuple):
    """The groups whose rows cannot be taken for independent cases, what shows it, and the call that works."""

    groups: Array
    reason: str
    remedy: str


def name_cases(ids: pl.Series, chosen: Array) -> str:
    """List the distinct ids of some rows, given as a mask or as numbers, for a message."""
    distinct = (ids.filter(chosen) if chosen.dtype == bool else ids.gather(chosen)).unique().sort()
    return f"case{'s' if len(distinct) > 1 else ''} {listing(distinct, len(distinct))}"


def check_truth_agrees(
    name: str, truth: Array, ids: pl.Series, scope: list[pl.Series], readings: list[pl.Series]
) -> None:
    """Refuse a case that is wholly of one class in one reading and wholly of another in the next.

    `scope` holds the other keys and the unit, across which an id may mean something else.
    """
    case, cases = group_rows([*scope, ids], len(ids))
    if not varies_within(case, truth, cases.count).any():
        return
    reading, all_readings = group_rows(readings, len(ids))
    entry, case_of, _ = codes.combine(case, reading, all_readings.count)
    pure = ~varies_within(entry, truth, len(case_of))
    conflict = varies_within(case_of[pure], value_at(entry, truth, len(case_of))[pure], cases.count)
    rows = conflict[case] & labels.nulled(ids).is_not_null().to_numpy()
    if rows.any():
        raise InputError(
            f"Column {name!r} differs between readings of {name_cases(ids, rows)}. Correct the truth, or give "
            f"different cases different ids in {ids.name!r}."
        )


def recurring(group: Array, n_groups: int, ids: pl.Series, multiplicity: Array | None = None) -> Array:
    """Flag the groups in which an id has several rows. A blank id is nobody's."""
    coded, distinct = labels.encode(ids if ids.dtype.is_integer() or ids.dtype == pl.Enum else ids.hash())
    entry = codes.combine(group, coded, len(distinct))[0]
    again = codes.repeated(entry, len(entry))
    again = again if multiplicity is None else again | (multiplicity > 1)
    return any_at(group[again][labels.blanked(ids.filter(again)).is_not_null().to_numpy()], n_groups)


def varying(group: Array, n_groups: int, values: pl.Series) -> Array:
    """Flag the groups in which a column has several values."""
    return varies_within(group, labels.encode(values)[0], n_groups)


def equally_many(
    group: Array, n_groups: int, classes: list[pl.Series], values: pl.Series, frequency: Array | None = None
) -> Array:
    """Flag the groups in which each class has equally many rows under several `values`, as if read under each."""
    stratum, strata = group_rows([pl.Series(group), *classes], len(group), check_spelling=False)
    coded, distinct = labels.encode(values)
    cell, stratum_of_cell, _ = codes.combine(stratum, coded, len(distinct))
    sizes = sum_by(cell, frequency, len(stratum_of_cell))
    unlike = varies_within(stratum_of_cell, sizes, strata.count) | (sum_by(stratum_of_cell, None, strata.count) < 2)
    return ~any_at(group[unlike[stratum]], n_groups)


def pooled_readings(flags: Array, names: Sequence[str]) -> Dependence:
    reason = f"several readings ({listing(names)}) are pooled"
    return Dependence(flags, reason, "Group by them, or use mrmc() for the mean over readers.")


def any_of(dependences: Sequence[Dependence], n_groups: int) -> Array:
    """Flag the groups that have any of these."""
    return np.logical_or.reduce([np.zeros(n_groups, dtype=bool), *(one.groups for one in dependences)])


def pooled_groups(group: Array, n_groups: int, readings: list[pl.Series], case: Array | None) -> Array:
    """Flag the groups that mix several readings, unless the case ids show that no case was read twice."""
    if not readings:
        return np.zeros(n_groups, dtype=bool)
    reading, _ = group_rows(readings, len(group))
    if case is None:
        return varies_within(group, reading, n_groups)
    entry, group_of, _ = codes.combine(group, case, int(case.max(initial=0)) + 1)
    return any_at(group_of[varies_within(entry, reading, len(group_of))], n_groups)
