"""Dask frames: each partition is tallied where it lies, and Dask merges the tallies in a tree."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from dfdiag.boundary.names import literal
from dfdiag.boundary.pandas_table import PandasTable, column_labels, warn_of_null_keys
from dfdiag.schema.errors import InputError
from dfdiag.schema.groups import count_distinct
from dfdiag.schema.table import DeferredTable, Query, Table

MERGED_AT_ONCE = 2


class DaskTable(DeferredTable):
    def __init__(self, frame: Any) -> None:
        from dask.dataframe.utils import make_meta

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

    def _gather(self, query: Query) -> Table:
        from dask import delayed

        names, count, most = query.names, self.count_name if query.merged else None, query.most
        labels = [self._labels[name] for name in names]
        frame = self._frame[[label for label in labels if label in self._frame.columns]]
        frame = frame if list(frame.columns) == labels else frame.map_partitions(_with_levels, labels)
        merge = delayed(_merge)
        parts = [merge([partition], count, most) for partition in frame.to_delayed()]
        while len(parts) > 1:
            parts = [merge(parts[i : i + MERGED_AT_ONCE], count, most) for i in range(0, len(parts), MERGED_AT_ONCE)]
        rows = parts[0].compute()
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


def _merge(parts: list[pd.DataFrame], count: str | None, most: int | None) -> pd.DataFrame:
    """Join partitions and, if `count` names a column for that, count their distinct rows."""
    # An empty partition may have other types, which would spread to the rest. Categories are joined by value, and
    # keep their order where all the partitions agree on it.
    rows = pd.concat([part for part in parts if len(part)] or parts[:1], ignore_index=True)
    if count is None:
        return rows
    table = PandasTable(rows)
    return table.restore(count_distinct(pl.DataFrame([*map(table.column, table.names)]), count, most))
