"""The reference standard: every case, and the lesions in each."""

from dataclasses import dataclass
from functools import reduce

import numpy as np
import polars as pl

from dfdiag.errors import InputError, counted
from dfdiag.findings.geometry import Geometry
from dfdiag.findings.inputs import Input
from dfdiag.kernels import codes, segments
from dfdiag.kernels.arrays import Array, any_at, value_at, varies_within
from dfdiag.schema.columns import labels
from dfdiag.schema.columns.groups import group_rows
from dfdiag.schema.columns.lookup import lookup


@dataclass(frozen=True)
class Reference:
    """Cases in sorted order, and lesions in the order of their cases and ids."""

    # The keys that the truth table has too, and within which a case id therefore holds.
    scope: list[str]
    # The scope's values, then the id, of each case.
    identity: list[pl.Series]
    case_columns: list[pl.Series]
    # The offsets of each case's lesions.
    lesions: Array
    lesion_ids: pl.Series
    weight: Array
    lesion_columns: list[pl.Series]
    regions: list[Array]
    # Each lesion's class, if marks must agree with it. Once split by the `classes`, each case stands once for each.
    lesion_classes: pl.Series | None = None
    classes: pl.Series | None = None

    @property
    def n_lesions(self) -> Array:
        return np.diff(self.lesions)

    def find(self, given: Input) -> Array:
        """Find the case of each row of another table, as numbered before any split; -1 if it is not listed."""
        return lookup([column.gather_every(self.n_classes) for column in self.identity], given.identity(self.scope))

    @property
    def n_classes(self) -> int:
        return 1 if self.classes is None else max(len(self.classes), 1)

    def find_lesions(self, case: Array, ids: pl.Series) -> Array:
        """Find lesions by their ids in these cases, which are numbered as `find` does; -1 if there is none."""
        known = [pl.Series(segments.owners(self.lesions) // self.n_classes), self.lesion_ids]
        return lookup(known, [pl.Series(case.astype(np.int64)), ids])


def read_reference(
    truth: Input,
    cases: Input | None,
    keys: list[str],
    lesion: object,
    lesion_weight: object,
    geometry: Geometry | None,
    label: object,
) -> Reference:
    scope = [key for key in keys if truth.table.find(key)]
    listed = truth if cases is None else cases
    listed_case, distinct = group_rows(listed.identity(scope), len(listed))
    identity, count = list(distinct.keys), distinct.count
    case = listed_case.astype(np.int64)
    if cases is not None:
        cases.refuse(codes.repeated(case, count), "a case is listed twice", "List each case once.")
        case = lookup(identity, truth.identity(scope))
        truth.refuse(case < 0, "the case is not in cases=", "List every case there.")

    id_name = truth.table.find("lesion") if lesion is None else truth.require(lesion, "lesion")
    if geometry is None:
        id_name = truth.require(id_name or "lesion", "lesion")
    telling = ([id_name] if id_name else []) + (geometry.columns(truth) if geometry else [])
    is_lesion = reduce(np.logical_or, (labels.blanked(truth[name]).is_not_null().to_numpy() for name in telling))
    if geometry and not id_name:
        is_lesion = is_lesion | geometry.has_size(truth)
    truth.refuse(
        ~is_lesion & codes.repeated(case, count),
        "a case is listed as normal (with no lesion) and has another row too",
        "Give a normal case one row, and a diseased case one row for each lesion.",
    )
    lesions, owner = truth.where(is_lesion), case[is_lesion]
    regions = geometry.regions(lesions) if geometry else []
    order, ids = _order_lesions(lesions, owner, id_name, regions)
    offsets = segments.from_owners(owner, count)
    if id_name and geometry is None:
        _check_lesion_zero(ids, offsets)

    weight_name = truth.table.find("weight") if lesion_weight is None else truth.require(lesion_weight, "lesion_weight")
    case_columns, lesion_columns = [], []
    if cases is not None:
        row = value_at(listed_case, np.arange(len(cases)), count)
        case_columns = [cases[name].gather(row) for name in _others(cases, scope)]
    for name in _others(truth, scope, id_name, weight_name, None if label is None else truth.require(label, "label")):
        if _describes_cases(truth[name], case, is_lesion, count):
            case_columns.append(labels.take(truth[name], value_at(case, np.arange(len(truth)), count, -1)))
        else:
            lesion_columns.append(lesions[name].gather(order))
    weight = _weights(lesions, weight_name, order, offsets)
    return Reference(
        scope,
        identity,
        case_columns,
        offsets,
        ids,
        weight,
        lesion_columns,
        [v[order] for v in regions],
        None if label is None else lesions.classes(label).gather(order),
    )


def _others(given: Input, scope: list[str], *used: str | None) -> list[str]:
    taken = {given.case_name, *map(given.table.find, scope), *used}
    return [name for name in given.table.names if name not in taken]


def _describes_cases(values: pl.Series, case: Array, is_lesion: Array, count: int) -> bool:
    if labels.blanked(values.filter(~is_lesion)).is_null().all() or values.dtype == pl.Object:
        return False
    code = labels.encode(values.hash() if values.dtype.is_nested() else values)[0]
    return not varies_within(case, code, count).any()


def _order_lesions(lesions: Input, case: Array, id_name: str | None, regions: list[Array]) -> tuple[Array, pl.Series]:
    """Sort the lesions within their cases. Those with no id are numbered in the order of their coordinates."""
    if id_name is None:
        names, telling = [], [pl.Series(str(i), values) for i, values in enumerate(regions)]
    else:
        names, telling = [id_name], [lesions[id_name]]
        absent = labels.blanked(telling[0]).is_null().to_numpy()
        lesions.refuse(absent, f"a lesion has coordinates but no {id_name!r}", "Give it an id, or drop that column.")
    code, distinct = group_rows([pl.Series("case", case), *telling], len(case))
    lesions.refuse(codes.repeated(code, distinct.count), "a lesion is listed twice", "List each lesion once.", names)
    order = np.argsort(code)
    if id_name is not None:
        return order, telling[0].gather(order)
    return order, pl.Series(np.arange(len(case)) - np.searchsorted(case[order], case[order]) + 1)


def _check_lesion_zero(ids: pl.Series, offsets: Array) -> None:
    """Catch the convention of JAFROC's files, which would make normal cases diseased."""
    if not ids.dtype.is_numeric():
        return
    n_lesions = np.diff(offsets)
    has_zero = any_at(segments.owners(offsets)[(ids == 0).to_numpy()], len(n_lesions))
    # Lesions numbered from 0 through a whole study give one such case.
    suspect = has_zero.sum() > 1 or (has_zero.any() and n_lesions.all())
    if suspect and (n_lesions[has_zero] == 1).all() and (n_lesions[~has_zero] > 0).any():
        raise InputError(
            f"In {counted(has_zero.sum(), 'case')}, the only lesion is numbered 0, which could mean no lesion. If it "
            "does, make it null. Otherwise number the lesions from 1."
        )


def _weights(lesions: Input, name: str | None, order: Array, offsets: Array) -> Array:
    weight = np.ones(len(order))
    if name is not None and not labels.blanked(lesions[name]).is_null().all():
        given = lesions.numbers(name)
        remedy = "Give every lesion a weight, or drop the column for equal weights."
        lesions.refuse(~(np.isfinite(given) & (given >= 0)), f"{name!r} is missing or negative", remedy, [name])
        weight = given[order]
        nothing = segments.spread(segments.total(weight, offsets) == 0, offsets)
        lesions.refuse(nothing[np.argsort(order)], f"all of a case's lesions have a {name!r} of 0", remedy, [name])
    return weight / segments.spread(segments.total(weight, offsets), offsets)
