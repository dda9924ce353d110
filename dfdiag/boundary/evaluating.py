"""Work out an argument that is an expression, a Series or an array, on each library's frames."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

from dfdiag.boundary.internals import PolarsGrouping
from dfdiag.boundary.lazy_table import LazyTable, StreamTable
from dfdiag.boundary.pandas_columns import to_polars
from dfdiag.boundary.pandas_table import PandasTable, column_labels
from dfdiag.boundary.polars_table import ArrowTable, PolarsTable
from dfdiag.boundary.tables import ARRAYS
from dfdiag.errors import InputError, counted, listing
from dfdiag.schema.columns.table import Table

# Older pandas has no `pd.col`.
PANDAS_EXPRESSION = getattr(pd.api.typing, "Expression", ())


class Computed(NamedTuple):
    """A column in the frame's own library. `values` is None if it is simply the frame's column of that name."""

    name: str | None
    values: Any = None


class Evaluator:
    """The caller's frame, and a copy of it that gains columns. `role` names the argument, for messages."""

    def __init__(self, frame: Any) -> None:
        self.given = self.frame = frame

    def evaluate(self, value: Any, role: str) -> list[Computed]:
        raise NotImplementedError

    def add(self, name: str, values: Any) -> None:
        raise NotImplementedError

    def grouped(self, keys: list[Computed]) -> Table:
        raise NotImplementedError


def _check_length(values: Any, n_rows: int, role: str) -> None:
    if getattr(values, "ndim", 1) != 1:
        raise InputError(f"{role}= is an array of shape {values.shape}. Pass one with a value for each row.")
    if len(values) != n_rows:
        raise InputError(
            f"{role}= has {counted(len(values), 'value')}, and the frame has {counted(n_rows, 'row')}. Pass a value "
            "for each row, or a column's name."
        )


def _selected(frame: pl.DataFrame | pl.LazyFrame, expression: pl.Expr, role: str) -> Any:
    try:
        selected = frame.select(expression)
        names = selected.collect_schema().names()
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{role}= cannot be worked out on this frame: {str(error).splitlines()[0]}") from error
    if not names:
        raise InputError(f"{role}= selects none of the columns {listing(frame.collect_schema(), most=20)}.")
    return selected


def _as_series(values: Any, role: str) -> pl.Series:
    if isinstance(values, pd.Series) and not values.index.equals(pd.RangeIndex(len(values))):
        raise InputError(f"{role}= has an index, and this frame has none to align it with. Pass its to_numpy().")
    if isinstance(values, pl.Series):
        return values
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return pl.Series(values)
    column = pd.Series(values)
    name = "" if column.name is None else str(column.name)
    is_plain = isinstance(column.dtype, np.dtype) and column.dtype.kind in "mM"
    return pl.Series(name, column) if is_plain else to_polars(name, column).values


class OnPolars(Evaluator):
    def evaluate(self, value: Any, role: str) -> list[Computed]:
        frame = self.given
        if isinstance(value, PANDAS_EXPRESSION):
            raise InputError(f"{role}= is a pandas expression, and the frame is not pandas. Use pl.col().")
        if isinstance(value, pl.Expr):
            return self._of_expression(value, role)
        _check_length(value, self._height(role), role)
        series = _as_series(value, role)
        is_column = isinstance(frame, pl.DataFrame) and series.name in frame and series.equals(frame[series.name])
        return [Computed(series.name or None, None if is_column else series)]

    def _height(self, role: str) -> int:
        return self.given.height

    def _of_expression(self, expression: pl.Expr, role: str) -> list[Computed]:
        selected = _selected(self.given, expression, role)
        if expression.meta.is_column_selection():
            return list(map(Computed, selected.columns))
        columns = (one.new_from_index(0, self.given.height) if len(one) == 1 else one for one in selected)
        return [computed for column in columns for computed in self.evaluate(column, role)]

    def add(self, name: str, values: pl.Series | pl.Expr) -> None:
        self.frame = self.frame.with_columns(values.alias(name))

    def _keys(self, keys: list[Computed]) -> list[Any]:
        return [name if values is None else values.alias(name) for name, values in keys]

    def grouped(self, keys: list[Computed]) -> Table:
        return PolarsTable.from_group_by(PolarsGrouping(self.frame, self._keys(keys), {}, []), self.frame)


class OnLazy(OnPolars):
    table_type = LazyTable
    # An argument must not see the columns that an earlier one replaced, so all are added at once.
    _added: tuple[pl.Series | pl.Expr, ...] = ()

    def _height(self, role: str) -> int:
        return self.given.select(pl.len()).collect().item()

    def _of_expression(self, expression: pl.Expr, role: str) -> list[Computed]:
        names = _selected(self.given, expression, role).collect_schema().names()
        if expression.meta.is_column_selection():
            return list(map(Computed, names))
        return [Computed(name, pl.struct(expression).struct.field(name)) for name in names]

    def add(self, name: str, values: pl.Series | pl.Expr) -> None:
        self._added = (*self._added, values.alias(name))
        self.frame = self.given.with_columns(self._added)

    def grouped(self, keys: list[Computed]) -> Table:
        plain = [pl.lit(key) if isinstance(key, pl.Series) else key for key in self._keys(keys)]
        return self.table_type.from_group_by(self.frame.group_by(plain), self.frame)


class OnStream(OnLazy):
    table_type = StreamTable

    def _height(self, role: str) -> int:
        raise InputError(
            f"{role}= is an array, and a stream's length is not known. Pass a name or a polars expression."
        )


class OnArrow(OnPolars):
    def __init__(self, table: pa.Table) -> None:
        self.given, self.frame = pl.DataFrame(table), table

    def add(self, name: str, values: Any) -> None:
        kept = self.frame.drop_columns([name] if name in self.frame.column_names else [])
        self.frame = kept.append_column(name, values.to_arrow())

    def grouped(self, keys: list[Computed]) -> Table:
        table = ArrowTable(self.frame, {str(name): values for name, values in keys if values is not None})
        table.grouped_by = [str(name) for name, _ in keys]
        return table


class OnPandas(Evaluator):
    def evaluate(self, value: Any, role: str) -> list[Computed]:
        frame, labels = self.given, column_labels(self.given)
        if isinstance(value, pl.Expr):
            read = (
                labels
                if value.meta.has_multiple_outputs()
                else [n for n in dict.fromkeys(value.meta.root_names()) if n in labels]
            )
            table = PandasTable(frame)
            selected = OnPolars(pl.DataFrame([table.natural_column(name) for name in read])).evaluate(value, role)
            return [one if one.values is None else self.evaluate(one.values, role)[0] for one in selected]
        if isinstance(value, PANDAS_EXPRESSION):
            try:
                column = frame.assign(**{role: value})[role]
            except (KeyError, ValueError) as error:
                raise InputError(f"{role}= cannot be worked out on this frame: {error}") from error
            value = column.rename(next((labels[name] for name in labels if f"col({name!r})" in repr(value)), None))
        if isinstance(value, pd.Series):
            value = _aligned(value, frame.index, role)
        else:
            _check_length(value, len(frame), role)
            name = getattr(value, "name", None) or None
            value = value.to_pandas() if isinstance(value, pl.Series | pa.Array | pa.ChunkedArray) else value
            value = pd.Series(value, name=name).set_axis(frame.index)
        is_column = value.name is not None and value.name in frame.columns and value.equals(frame[value.name])
        return [Computed(None if value.name is None else str(value.name), None if is_column else value)]

    def add(self, name: str, values: pd.Series) -> None:
        self.frame = self.frame.copy(deep=False)
        self.frame[name] = values.array

    def grouped(self, keys: list[Computed]) -> Table:
        table = PandasTable(self.frame)
        table.set_keys(
            {str(name): table.pandas_column(str(name)) if values is None else values for name, values in keys}
        )
        return table


def _aligned(values: pd.Series, index: pd.Index, role: str) -> pd.Series:
    if values.index.equals(index):
        return values
    if not values.index.is_unique:
        problem = "its index differs from the frame's and repeats labels"
    elif (absent := values.index.get_indexer(index) < 0).any():
        problem = f"its index lacks the frame's labels {listing(index[absent], absent.sum())}"
    else:
        return values.reindex(index)
    raise InputError(
        f"{role}= is a Series that does not align: {problem}. If its values are in the order of the rows, pass its "
        "to_numpy()."
    )


class OnDask(Evaluator):
    def evaluate(self, value: Any, role: str) -> list[Computed]:
        if isinstance(value, (pl.Expr, PANDAS_EXPRESSION, *ARRAYS)):
            raise InputError(
                f"On a Dask frame, {role}= takes a name, a Dask Series, or a function such as lambda df: df.grade >= 2."
            )
        return [Computed(None if value.name is None else str(value.name), value)]

    def add(self, name: str, values: object) -> None:
        self.frame = self.frame.assign(**{name: values})
