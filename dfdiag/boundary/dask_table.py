"""Dask frames: each partition is tallied where it lies, and Dask merges the tallies in a tree."""

import copy
import math
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
import polars as pl

from dfdiag.boundary import collecting
from dfdiag.boundary.names import literal
from dfdiag.boundary.pandas_table import PandasTable, column_labels, warn_of_null_keys
from dfdiag.errors import InputError
from dfdiag.schema.columns.groups import count_distinct
from dfdiag.schema.columns.table import PART, Answer, Arrays, DeferredTable, Partition, Query, Table, TooManyRows

MERGED_AT_ONCE, FEW_PARTITIONS = 2, 4


class DaskTable(DeferredTable):
    def __init__(self, frame: Any) -> None:
        from dask.dataframe.utils import make_meta

        # polars sets this constructor up on first use, which two of Dask's threads must not do at once.
        pl.DataFrame([pl.Series([0])])
        self._labels = column_labels(make_meta(frame))
        self._frame, self.names = frame, list(self._labels)
        self._drop_null_keys = False
        self._gathered: list[PandasTable] = []

    @classmethod
    def from_group_by(cls, grouped: Any, frame: object) -> "DaskTable":
        table = cls(frame)
        if not all(isinstance(key, str | int) and literal(key) in table.names for key in grouped.by):
            raise InputError("A Dask groupby's keys must be column names. Add the key as a column with assign() first.")
        table.grouped_by, table._drop_null_keys = [literal(key) for key in grouped.by], grouped.dropna is not False
        return table

    def holds_numbers(self, name: str) -> bool:
        return self._labels[name] in self._frame.columns and self._frame[self._labels[name]].dtype.kind in "iuf"

    def flattened(self, name: str) -> Self:
        table = copy.copy(self)
        table._frame = self._frame.copy()
        table._frame[self._labels[name]] = self._frame[self._labels[name]].isna().map_partitions(_zero_unless)
        return table

    def shuffle(
        self,
        names: Sequence[str],
        split: Callable[[Table], list[Partition]],
        resolve: Sequence[Callable[[list[Partition]], Answer]],
    ) -> list[Answer]:
        from dask import compute, delayed

        split_one, shared = delayed(_split, nout=len(resolve)), delayed(split, traverse=False)
        by_batch = [list(split_one(shared, batch)) for batch in self._columns(names).to_delayed()]
        by_range = zip(resolve, zip(*by_batch, strict=True), strict=True)
        return list(compute(*(delayed(resolver)(list(partitions)) for resolver, partitions in by_range)))

    def regroup(
        self,
        names: Sequence[str],
        start: Callable[[Table], Arrays],
        empty: Arrays,
        steps: Sequence[Callable[[Arrays], Arrays]],
        n_parts: int,
    ) -> Arrays:
        frame = self._columns(names).map_partitions(partial(_started, start), meta=pd.DataFrame(empty))
        # Sending a partition off takes several copies of it, so none should be larger than a part.
        frame = frame.clear_divisions().repartition(npartitions=max(n_parts, frame.npartitions))
        for step in steps:
            # With the divisions given, Dask's shuffle puts each part in a partition of its own.
            parts, empty = frame.set_index(PART, divisions=list(range(n_parts + 1))), step(empty)
            frame = parts.map_partitions(partial(_stepped, step), meta=pd.DataFrame(empty), clear_divisions=True)
        return _arrays(frame.compute())

    def _columns(self, names: Sequence[str]) -> Any:
        labels = [self._labels[name] for name in dict.fromkeys(names)]
        frame = self._frame[[label for label in labels if label in self._frame.columns]]
        return frame if list(frame.columns) == labels else frame.map_partitions(_with_levels, labels)

    def _merged(self, frame: Any, count: str | None, query: Query) -> pd.DataFrame:
        from dask import delayed

        most = query.most
        merge = partial(delayed(_merge), count=count, most=most, limit=math.inf if count is None else self.limit)
        parts = [merge([partition]) for partition in frame.to_delayed()]
        if count is None:
            collecting.warn_if_many(len(frame), query)
        elif most is None and len(parts) > FEW_PARTITIONS:
            # One partition can show that merging them all would be in vain, or leave nearly every row.
            if (first := parts[0].compute()) is None:
                raise TooManyRows
            expected = len(first) * len(parts) if len(first) > 0.9 * first[count].sum() else len(first)
            if expected > 4 * self.limit:
                raise TooManyRows
            if self.limit == math.inf:
                collecting.warn_if_many(expected, query, "an estimated ")
        while len(parts) > 1:
            parts = [merge(parts[i : i + MERGED_AT_ONCE]) for i in range(0, len(parts), MERGED_AT_ONCE)]
        if (rows := parts[0].compute()) is None:
            raise TooManyRows
        return rows

    def _gather(self, query: Query) -> Table:
        frame, count, most = self._columns(query.names), self.count_name if query.merged else None, query.most
        rows = self._merged(frame, count, query)
        for label, dtype in frame.dtypes.items():
            if isinstance(dtype, pd.CategoricalDtype):
                known = frame[label].cat.known and rows[label].dropna().isin(dtype.categories).all()
                rows[label] = rows[label].astype(dtype if known else "category")
        keys = self.grouped_by or []
        if self._drop_null_keys and (null := rows[[self._labels[key] for key in keys]].isna().any(axis=1)).any():
            if most is None:
                warn_of_null_keys(null.sum() if count is None else rows.loc[null, count].sum(), keys)
            rows = rows[~null]
        table = PandasTable(rows)
        table.multiplicity = None if count is None else rows[count].to_numpy(dtype=np.int64)
        if most is None:
            self._gathered.append(table)
        return table

    def sources(self) -> list[PandasTable]:
        return self._gathered

    def restore(self, result: pl.DataFrame, *others: Table) -> Any:
        first, *rest = self._gathered
        return first.restore(result, *rest, *others)


def _with_levels(part: pd.DataFrame, labels: list[Hashable]) -> pd.DataFrame:
    return part.reset_index([label for label in labels if label not in part.columns])[labels].reset_index(drop=True)


def _zero_unless(missing: pd.Series) -> pd.Series:
    return pd.Series(np.where(missing, np.float32("nan"), np.float32(0)), missing.index)


def _split(split: Callable[[Table], list[Partition]], part: pd.DataFrame) -> list[Partition]:
    return split(PandasTable(part))


def _arrays(part: pd.DataFrame) -> Arrays:
    return {name: part[name].to_numpy() for name in part.columns}


def _started(start: Callable[[Table], Arrays], part: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(start(PandasTable(part)), copy=False)


def _stepped(step: Callable[[Arrays], Arrays], part: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(step(_arrays(part)), copy=False)


def _merge(given: list[pd.DataFrame | None], count: str | None, most: int | None, limit: float) -> pd.DataFrame | None:
    """Join Dask partitions, and count their distinct rows in the column `count`, if given. None if past `limit`."""
    parts = [part for part in given if part is not None]
    if len(parts) < len(given):
        return None
    # An empty partition may have other types, which would spread to the rest. Categories are joined by value, and
    # keep their order where all the partitions agree on it.
    rows = pd.concat([part for part in parts if len(part)] or parts[:1], ignore_index=True)
    if count is None:
        return rows
    table = PandasTable(rows)
    distinct = count_distinct(pl.DataFrame([*map(table.column, table.names)]), count, most)
    return table.restore(distinct) if len(distinct) <= limit else None
