"""Everything that dfdiag needs from polars and pandas which they do not promise to keep.

`tests/test_internals.py` has a test for each, which says what changed if it breaks.
"""

import copy
from collections.abc import Callable, Iterator
from functools import wraps
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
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


def same_windows(grouped: DynamicGroupBy, frame: pl.DataFrame) -> DynamicGroupBy:
    other = copy.copy(grouped)
    other.df = frame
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


def scan_stream(source: Any) -> pl.LazyFrame:
    """Make an Arrow stream a lazy frame, which asks the source for its stream anew each time that it is collected."""
    unread = [pa.RecordBatchReader.from_stream(source)]

    def read(columns: list[str] | None, keep: pl.Expr | None, n_rows: int | None, _: object) -> Iterator[pl.DataFrame]:
        for batch in unread.pop() if unread else pa.RecordBatchReader.from_stream(source):
            rows = pl.DataFrame(batch if columns is None else batch.select(columns))
            yield rows if keep is None else rows.filter(keep)

    return register_io_source(read, schema=pl.DataFrame(unread[0].schema.empty_table()).schema)


def has_type(values: pl.Expr, types: pl.selectors.Selector) -> pl.Expr:
    return pl.dtype_of(values).matches(types)


class PandasGrouping(NamedTuple):
    """`frame` has its rows in the caller's order, although pandas sorts them for a time window."""

    frame: pd.DataFrame
    keys: list[Any] | None
    level: object
    dropna: bool


def pandas_grouping(grouped: Any) -> PandasGrouping:
    if isinstance(grouped, pd.api.typing.Resampler):
        if "_groupby" not in vars(grouped):
            return PandasGrouping(_unsorted(grouped.obj, grouped._indexer), [grouped._timegrouper], None, True)
        outer = pandas_grouping(grouped._groupby)
        levels = [pd.Grouper(level=level) for level in np.atleast_1d(outer.level).tolist() if level is not None]  # type: ignore[call-overload]
        return outer._replace(keys=[*(outer.keys or levels), grouped._timegrouper], level=None)
    keys, order = grouped.keys, grouped.keys._indexer if isinstance(grouped.keys, pd.Grouper) else None
    keys = keys if keys is None or isinstance(keys, list) else [keys]
    return PandasGrouping(_unsorted(grouped.obj, order), keys, grouped.level, bool(grouped.dropna))


def _unsorted(frame: pd.DataFrame, order: Any) -> pd.DataFrame:
    return frame if order is None or len(order) != len(frame) else frame.take(np.argsort(order))
