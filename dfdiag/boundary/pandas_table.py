"""pandas frames and their group-by objects."""

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from dfdiag.boundary.internals import PandasGrouping
from dfdiag.boundary.names import as_given, literal
from dfdiag.boundary.pandas_columns import OBJECT_TYPES, Crossed, for_expressions, repeated_text, to_pandas, to_polars
from dfdiag.boundary.pandas_keys import evaluate_keys
from dfdiag.errors import DroppedRowsWarning, InputError, counted, listing, warn
from dfdiag.kernels import threads
from dfdiag.schema.columns.labels import check_spelling
from dfdiag.schema.columns.table import Table


def warn_of_null_keys(count: int, keys: list[str]) -> None:
    warn(
        f"pandas' groupby drops the {counted(count, 'row')} with a null in {listing(keys)}. "
        "Pass dropna=False to groupby, or use by=, to keep them as a group.",
        DroppedRowsWarning,
    )


def column_labels(frame: pd.DataFrame) -> dict[str, Hashable]:
    """Give each column's label by its name. Named index levels count as columns, on the left."""
    columns = frame.columns.tolist()
    levels = [name for name in frame.index.names if name is not None and name not in columns]
    return {literal(label): label for label in [*levels, *columns]}


class PandasTable(Table):
    def __init__(self, frame: pd.DataFrame) -> None:
        self._frame, self._labels = frame, column_labels(frame)
        self.names = list(self._labels)
        self._columns: dict[str, Crossed] = {}
        self._keys: dict[str, Crossed] = {}
        self._decoded: list[Crossed] = []

    @classmethod
    def from_group_by(cls, grouped: PandasGrouping, frame: pd.DataFrame) -> "PandasTable":
        """Make the table of a group-by. `frame` is its frame, with any computed columns added."""
        table, keys = cls(grouped.frame), grouped.keys
        if (
            keys
            and grouped.level is None
            and all(isinstance(k, Hashable) and k in table._labels.values() for k in keys)
        ):
            values = {literal(key): table.pandas_column(literal(key)) for key in keys}
        else:
            values = evaluate_keys(grouped)
        null = np.logical_or.reduce([key.isna().to_numpy() for key in values.values()])
        if grouped.dropna and null.any():
            warn_of_null_keys(null.sum(), list(values))
            frame, values = frame[~null], {name: key[~null] for name, key in values.items()}
        table = cls(frame)
        table.set_keys(values)
        return table

    def set_keys(self, values: dict[str, pd.Series]) -> None:
        def is_column(name: str) -> bool:
            column = self.pandas_column(name) if name in self.names else None
            return column is not None and column.reset_index(drop=True).equals(values[name].reset_index(drop=True))

        self.grouped_by, self.computed_keys = list(values), [name for name in values if not is_column(name)]
        self._keys = {name: to_polars(name, key) for name, key in values.items()}

    def natural_column(self, name: str) -> pl.Series:
        return for_expressions(name, self.pandas_column(name))

    def natural_type(self, name: str) -> pl.DataType:
        """Give the type of `natural_column`, without converting the rows."""
        try:
            column = self.pandas_column(name)
            if column.dtype == object:
                return OBJECT_TYPES.get(pd.api.types.infer_dtype(column), pl.Null())
            return for_expressions(name, column.iloc[:0]).dtype
        except (InputError, NotImplementedError):
            return pl.Null()

    def pandas_column(self, name: str) -> pd.Series:
        label = self._labels[name]
        if label not in self._frame.columns:
            return pd.Series(self._frame.index.get_level_values(label))
        column = self._frame[label]
        if isinstance(column, pd.DataFrame):
            raise InputError(f"The frame has {column.shape[1]} columns named {name!r}. Rename or drop all but one.")
        return column

    def _crossed(self, name: str) -> Crossed:
        if name not in self._columns:
            self._columns[name] = to_polars(name, self.pandas_column(name))
        return self._columns[name]

    def column(self, name: str) -> pl.Series:
        return self._crossed(name).values

    def key(self, name: str) -> pl.Series:
        return self._keys[name].values if name in self._keys else self.column(name)

    def coded_key(self, name: str) -> tuple[pl.Series, Callable[[pl.Series], pl.Series]]:
        """Give a categorical key as its codes, and a function that decodes them. A long Enum is slow to make."""
        column = None if name in self._keys or name in self._columns else self.pandas_column(name)
        if column is None or not isinstance(column.dtype, pd.CategoricalDtype) or column.array.codes.min(initial=0) < 0:
            return super().coded_key(name)

        def decode(codes: pl.Series) -> pl.Series:
            crossed = to_polars(name, pd.Series(pd.Categorical.from_codes(codes.to_numpy(), dtype=column.dtype)))
            self._decoded.append(crossed)
            if column.cat.categories.dtype.kind not in "iuf":
                check_spelling(crossed.values.unique())
            return crossed.values

        return pl.Series(name, column.array.codes), decode

    def is_ordered(self, name: str) -> bool:
        return self._crossed(name).is_ordered

    def restore(self, result: pl.DataFrame, *others: Table) -> Any:
        tables = [table for given in (self, *others) for table in given.sources() if isinstance(table, PandasTable)]
        known = [
            crossed
            for table in tables
            for crossed in (*table._keys.values(), *table._columns.values(), *table._decoded)
        ]

        def origin(values: pl.Series) -> Crossed | None:
            dtype = values.dtype
            alike = [crossed for crossed in known if crossed.polars_dtype == dtype]
            names = (values.name, "modality") if values.name == "versus" else (values.name,)
            named = [crossed for crossed in alike if crossed.values.name in names]
            if named or dtype != pl.Enum:
                return next(iter(named), None)
            # A renamed Enum still shows where it came from. Of several with the same labels, it is none that kept its
            # name, and a threshold is ordered.
            return min(alike, key=lambda one: (one.values.name in result, not one.is_ordered), default=None)

        def convert(name: str) -> Any:
            if name == "curve" and result.height > threads.CHUNK:
                n_kinds, kind = result.select(count=pl.col(name).n_unique(), first=pl.first(name)).row(0)
                if n_kinds == 1 and isinstance(kind, str):
                    return repeated_text(kind, result.height)
            return to_pandas(result[name], origin(result[name]))

        labels = [self._labels.get(name, as_given(name)) for name in result.columns]
        columns = threads.each(convert, result.columns, result.height)
        return pd.DataFrame(dict(zip(labels, columns, strict=True)), copy=False)
