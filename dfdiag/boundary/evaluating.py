"""Work out an argument that is an expression, a Series or an array, on each library's frames."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from polars.lazyframe.group_by import LazyGroupBy

from dfdiag.boundary import arrow_columns
from dfdiag.boundary.internals import PolarsGrouping, columns_read
from dfdiag.boundary.lazy_table import LazyTable, StreamTable
from dfdiag.boundary.pandas_columns import for_expressions, to_polars
from dfdiag.boundary.pandas_keys import key_of_rows
from dfdiag.boundary.pandas_table import PandasTable, column_labels
from dfdiag.boundary.polars_table import ArrowTable, PolarsTable
from dfdiag.boundary.streams import Stream
from dfdiag.boundary.tables import ARRAYS
from dfdiag.errors import InputError, counted, listing
from dfdiag.schema.columns.table import Table

# Older pandas has no `pd.col`.
PANDAS_EXPRESSION = getattr(pd.api.typing, "Expression", ())


class Computed(NamedTuple):
    """A column in the frame's own library. `values` is None if it is simply the frame's column of that name."""

    name: str | None
    values: Any = None


@dataclass(frozen=True)
class Largest:
    """An argument that stands for each row's class with the largest score, or the least if `lower`."""

    scores: dict[Any, Any]
    lower: bool

    def place(self, scores: list[Any]) -> pl.Expr:
        """Number the column that decides: of equals the first, and none if a score is missing."""
        row = pl.concat_list(score.cast(pl.Float64).fill_nan(None) for score in scores).list
        return pl.when(row.drop_nulls().list.len() == len(scores)).then(row.arg_min() if self.lower else row.arg_max())

    def named(self, place: Any) -> Any:
        return place.replace_strict(dict(enumerate(self.scores)))


class Evaluator:
    """The caller's frame, and a copy of it that gains columns. `role` names the argument, for messages."""

    def __init__(self, frame: Any) -> None:
        self.given = self.frame = frame

    def evaluate(self, value: Any, role: str) -> list[Computed]:
        raise NotImplementedError

    def largest(self, columns: list[Computed], choice: Largest) -> Any:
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


def _in_use(
    expression: pl.Expr,
    names: list[str],
    n_rows: int,
    type_of: Callable[[str], pl.DataType],
    column: Callable[[str], pl.Series],
) -> pl.DataFrame:
    """Convert the columns that an expression reads. For a selector, blank ones stand in for the others."""
    roots = list(dict.fromkeys(expression.meta.root_names()))
    if roots and {*roots} <= {*names} and not expression.meta.has_multiple_outputs():
        return pl.DataFrame([*map(column, roots)])
    types = {name: type_of(name) for name in names}
    read = columns_read(expression, types) if {*roots} <= {*names} else []
    return pl.DataFrame(
        [
            column(name) if name in read else pl.Series(name, [None], types[name]).new_from_index(0, n_rows)
            for name in types
        ]
    )


def _check_numbers(scores: pl.Schema) -> None:
    if others := [name for name, dtype in scores.items() if not (dtype.is_numeric() or dtype in (pl.Boolean, pl.Null))]:
        raise InputError(f"Column {others[0]!r} does not hold numbers. Pass a column of scores for each class.")


def _places(scores: list[pl.Series], choice: Largest) -> pl.Series:
    for score in scores:
        _check_numbers(score.to_frame().schema)
    return pl.select(choice.place(scores)).to_series()


def _chosen(scores: list[pl.Series], choice: Largest) -> pl.Series:
    return choice.named(_places(scores, choice))


def _chosen_in_pandas(choice: Largest, *scores: pd.Series) -> pd.Series:
    place = _places([for_expressions(str(score.name), score) for score in scores], choice)
    classes = pd.array(list(choice.scores)).take(place.cast(pl.Int64).fill_null(-1).to_numpy(), allow_fill=True)
    return pd.Series(classes, scores[0].index)


def _as_series(values: Any, role: str) -> pl.Series:
    if isinstance(values, pd.Series) and not values.index.equals(pd.RangeIndex(len(values))):
        raise InputError(f"{role}= has an index, and this frame has none to align it with. Pass its to_numpy().")
    if isinstance(values, pl.Series):
        return values
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return arrow_columns.from_arrow("", values)
    column = pd.Series(values)
    name = "" if column.name is None else str(column.name)
    is_plain = isinstance(column.dtype, np.dtype) and column.dtype.kind in "mM"
    return pl.Series(name, column) if is_plain else to_polars(name, column).values


class OnPolars(Evaluator):
    def evaluate(self, value: Any, role: str) -> list[Computed]:
        if isinstance(value, pd.Grouper):
            raise InputError(
                f"{role}= is a pandas Grouper, and the frame is not pandas. Use an expression, such as "
                "pl.col('date').dt.truncate('1mo')."
            )
        if isinstance(value, PANDAS_EXPRESSION):
            raise InputError(f"{role}= is a pandas expression, and the frame is not pandas. Use pl.col().")
        if isinstance(value, pl.Expr):
            return self._of_expression(value, role)
        _check_length(value, self._height(role), role)
        series = _as_series(value, role)
        return [Computed(series.name or None, None if self._is_column(series) else series)]

    def _is_column(self, values: pl.Series) -> bool:
        frame, name = self.given, values.name
        return isinstance(frame, pl.DataFrame) and name in frame and values.equals(frame[name], check_dtypes=True)

    def largest(self, columns: list[Computed], choice: Largest) -> Any:
        scores = [pl.selectors.by_name(str(name)).as_expr() if values is None else values for name, values in columns]
        for score in scores:
            _check_numbers(self.given.lazy().select(score).collect_schema())
        chosen = choice.named(choice.place(scores))
        return chosen if isinstance(self.given, pl.LazyFrame) else self.given.select(chosen).to_series()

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
        return self._table(self.frame.group_by(plain))

    def _table(self, grouped: LazyGroupBy) -> Table:
        return LazyTable.from_group_by(grouped, self.frame)


class OnStream(OnLazy):
    def __init__(self, frame: pl.LazyFrame, stream: Stream) -> None:
        super().__init__(frame)
        self._stream = stream

    def _height(self, role: str) -> int:
        raise InputError(
            f"{role}= is an array, and a stream's length is not known. Pass a name or a polars expression."
        )

    def _table(self, grouped: LazyGroupBy) -> Table:
        return StreamTable.from_group_by(grouped, self.frame, stream=self._stream)


class OnArrow(OnPolars):
    def __init__(self, table: pa.Table) -> None:
        self._arrow = self.frame = table

    @cached_property
    def given(self) -> pl.DataFrame:
        """Every column, which only a caller's function needs."""
        return pl.DataFrame([*map(self._column, self._arrow.column_names)])

    def _column(self, name: str) -> pl.Series:
        return arrow_columns.for_expressions(name, self._arrow.column(name))

    def _type(self, name: str) -> pl.DataType:
        return arrow_columns.for_expressions(name, self._arrow.column(name).slice(0, 0)).dtype

    def _height(self, role: str) -> int:
        return self._arrow.num_rows

    def _is_column(self, values: pl.Series) -> bool:
        return values.name in self._arrow.column_names and values.equals(self._column(values.name), check_dtypes=True)

    def _of_expression(self, expression: pl.Expr, role: str) -> list[Computed]:
        rows = _in_use(expression, self._arrow.column_names, self._arrow.num_rows, self._type, self._column)
        return OnPolars(rows).evaluate(expression, role)

    def largest(self, columns: list[Computed], choice: Largest) -> Any:
        scores = [self._column(str(name)) if values is None else values for name, values in columns]
        return _chosen(scores, choice)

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
            table = PandasTable(frame)
            rows = _in_use(value, table.names, len(frame), table.natural_type, table.natural_column)
            selected = OnPolars(rows).evaluate(value, role)
            return [one if one.values is None else self.evaluate(one.values, role)[0] for one in selected]
        if isinstance(value, PANDAS_EXPRESSION):
            try:
                column = frame.assign(**{role: value})[role]
            except (KeyError, ValueError) as error:
                raise InputError(f"{role}= cannot be worked out on this frame: {error}") from error
            value = column.rename(next((labels[name] for name in labels if f"col({name!r})" in repr(value)), None))
        if isinstance(value, pd.Grouper):
            try:
                value = key_of_rows(frame, value).set_axis(frame.index)
            except (KeyError, TypeError, ValueError) as error:
                raise InputError(f"{role}= cannot be worked out on this frame: {error}") from error
        if isinstance(value, pd.Series):
            value = _aligned(value, frame.index, role)
        else:
            _check_length(value, len(frame), role)
            name = getattr(value, "name", None) or None
            value = value.to_pandas() if isinstance(value, pl.Series | pa.Array | pa.ChunkedArray) else value
            value = pd.Series(value, name=name).set_axis(frame.index)
        is_column = value.name is not None and value.name in frame.columns and value.equals(frame[value.name])
        return [Computed(None if value.name is None else str(value.name), None if is_column else value)]

    def largest(self, columns: list[Computed], choice: Largest) -> Any:
        column = PandasTable(self.given).pandas_column
        return _chosen_in_pandas(choice, *(column(str(name)) if values is None else values for name, values in columns))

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
        if isinstance(value, (pl.Expr, PANDAS_EXPRESSION, pd.Grouper, *ARRAYS)):
            raise InputError(
                f"On a Dask frame, {role}= takes a name, a Dask Series, or a function such as lambda df: df.grade >= 2."
            )
        return [Computed(None if value.name is None else str(value.name), value)]

    def largest(self, columns: list[Computed], choice: Largest) -> Any:
        from dask.dataframe import map_partitions
        from dask.dataframe.utils import make_meta

        labels = column_labels(make_meta(self.given))
        scores = [self.given[labels[str(name)]] if values is None else values for name, values in columns]
        # The workers need only the classes, and not the Series that the caller may have given for them.
        choose = partial(_chosen_in_pandas, Largest(dict.fromkeys(choice.scores), choice.lower))
        return map_partitions(choose, *scores, meta=choose(*map(make_meta, scores)))

    def add(self, name: str, values: object) -> None:
        self.frame = self.frame.assign(**{name: values})
