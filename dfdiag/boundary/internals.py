"""Everything that dfdiag needs from polars and pandas which they do not promise to keep.

`tests/boundary/test_internals.py` has a test for each, which says what changed if it breaks.
"""

import copy
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import wraps
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import polars as pl
from polars.dataframe.group_by import DynamicGroupBy, GroupBy
from polars.io.plugins import register_io_source
from polars.lazyframe.group_by import LazyGroupBy

ORIGIN = "_dfdiag_origin"


class PolarsGrouping(NamedTuple):
    frame: pl.DataFrame
    by: list[Any]
    named_by: dict[str, Any]
    having: list[Any]


def polars_grouping(grouped: GroupBy) -> PolarsGrouping:
    by = [key for part in grouped.by for key in (part if isinstance(part, list | tuple) else [part])]
    return PolarsGrouping(grouped.df, by, grouped.named_by, list(grouped.predicates or []))


def windowed_frame(grouped: DynamicGroupBy) -> pl.DataFrame:
    return grouped.df


def numbered_windows(grouped: DynamicGroupBy, row: str) -> DynamicGroupBy:
    """Add a column of row numbers, after expanding the selectors that might pick it."""
    other, frame, by = copy.copy(grouped), grouped.df, grouped.group_by

    def expanded(key: Any) -> list[Any]:
        if not (isinstance(key, pl.Expr) and key.meta.has_multiple_outputs()):
            return [key]
        return frame.select(key).columns if key.meta.is_column_selection() else frame.select(key).get_columns()

    if by is not None:
        other.group_by = [one for key in (by if isinstance(by, list | tuple) else [by]) for one in expanded(key)]
    if len(times := expanded(grouped.time_column)) == 1:
        other.time_column = times[0]
    other.df = frame.with_row_index(row)
    return other


class LazyGrouping(NamedTuple):
    """The call that made a lazy group-by, and whether `having` followed it."""

    frame: pl.LazyFrame
    method: str
    arguments: tuple[Any, ...]
    keywords: dict[str, Any]
    state: object


def remember_lazy_group_bys() -> None:
    """Make each lazy group-by record its frame and keys, which polars does not expose."""

    def noting(method: Callable[..., LazyGroupBy]) -> Callable[..., LazyGroupBy]:
        @wraps(method)
        def group_by(self: pl.LazyFrame, *arguments: object, **keywords: object) -> LazyGroupBy:
            grouped = method(self, *arguments, **keywords)
            setattr(grouped, ORIGIN, LazyGrouping(self, method.__name__, arguments, keywords, grouped.lgb))
            return grouped

        setattr(group_by, ORIGIN, True)
        return group_by

    for name in ("group_by", "group_by_dynamic"):
        if not hasattr(method := getattr(pl.LazyFrame, name), ORIGIN):
            setattr(pl.LazyFrame, name, noting(method))


def lazy_grouping(grouped: LazyGroupBy) -> tuple[LazyGrouping | None, bool]:
    """Give the call, if it was noted, and whether `having` followed it."""
    origin = getattr(grouped, ORIGIN, None)
    return origin, origin is not None and grouped.lgb is not origin.state


def batches(frame: pl.LazyFrame, size: int, *, in_order: bool = False) -> Iterator[pl.DataFrame]:
    return iter(frame.collect_batches(chunk_size=size, maintain_order=in_order, engine="streaming"))


def scan(read: Callable[[list[str]], Iterable[pl.DataFrame]], types: dict[str, pl.DataType]) -> pl.LazyFrame:
    """Make a lazy frame that asks `read` for the batches of just the columns that a query needs."""

    def source(names: list[str] | None, keep: pl.Expr | None, n_rows: int | None, _: object) -> Iterator[pl.DataFrame]:
        for rows in read(list(types) if names is None else names or list(types)[:1]):
            yield rows if keep is None else rows.filter(keep)

    return register_io_source(source, schema=types)


def columns_read(expression: pl.Expr, types: dict[str, pl.DataType]) -> list[str]:
    """List the columns that an expression with a selector reads: all, if that cannot be told without the rows."""
    asked: list[str] = []

    def note(names: list[str]) -> list[pl.DataFrame]:
        asked.extend(names)
        return [pl.DataFrame(schema={name: types[name] for name in names})]

    with suppress(pl.exceptions.PolarsError):
        scan(note, types).select(expression).collect()
    return asked or list(types)


class PandasGrouping(NamedTuple):
    """`frame` has its rows in the caller's order, although pandas sorts them for a time window."""

    frame: pd.DataFrame
    keys: list[Any] | None
    level: object
    dropna: bool
    # Whether the last key's windows start anew in each group of the others.
    windows_restart: bool = False


def remember_sorted_rows() -> None:
    """Make a group-by record how `Grouper(sort=True)` moved its rows. The Grouper knows only of its latest use."""
    method = getattr(pd.Grouper, "_get_grouper", None)
    if method is None or hasattr(method, ORIGIN):
        return

    @wraps(method)
    def get_grouper(self: Any, obj: object, *arguments: object, **keywords: object) -> Any:
        found = method(self, obj, *arguments, **keywords)
        setattr(found[0], ORIGIN, None if found[-1] is obj else getattr(self, "_indexer_deprecated", None))
        return found

    setattr(get_grouper, ORIGIN, True)
    pd.Grouper._get_grouper = get_grouper


def pandas_grouping(grouped: Any) -> PandasGrouping:
    if isinstance(grouped, pd.api.typing.Resampler):
        if "_groupby" not in vars(grouped):
            return PandasGrouping(_unsorted(grouped.obj, grouped._indexer), [grouped._timegrouper], None, True)
        outer = pandas_grouping(grouped._groupby)
        levels = [pd.Grouper(level=level) for level in np.atleast_1d(outer.level).tolist() if level is not None]  # type: ignore[call-overload]
        return outer._replace(keys=[*(outer.keys or levels), grouped._timegrouper], level=None, windows_restart=True)
    keys, grouper = grouped.keys, grouped._grouper
    if hasattr(grouper, "binlabels"):
        order = grouper.indexer
        if keys is None:  # columns chosen from a resampler, which keeps only the number of rows in each window
            labels = grouper.binlabels.repeat(np.diff(grouper.bins, prepend=0))
            keys = labels if order is None else labels.take(np.argsort(order))
    else:
        order = getattr(grouper, ORIGIN, keys._indexer_deprecated if isinstance(keys, pd.Grouper) else None)
    keys = keys if keys is None or isinstance(keys, list) else [keys]
    return PandasGrouping(_unsorted(grouped.obj, order), keys, grouped.level, bool(grouped.dropna))


def _unsorted(frame: pd.DataFrame, order: Any) -> pd.DataFrame:
    return frame if order is None or len(order) != len(frame) else frame.take(np.argsort(order))
