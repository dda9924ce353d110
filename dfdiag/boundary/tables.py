"""Recognise the caller's frame."""

from collections.abc import Callable, Set
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from pandas.api.extensions import ExtensionArray
from pandas.api.typing import DataFrameGroupBy, Resampler
from polars.dataframe.group_by import DynamicGroupBy, GroupBy
from polars.lazyframe.group_by import LazyGroupBy

from dfdiag.boundary import internals
from dfdiag.boundary.dask_table import DaskTable
from dfdiag.boundary.frame_types import dask_types
from dfdiag.boundary.lazy_table import LazyTable, StreamTable, lazy_frame_of
from dfdiag.boundary.pandas_table import PandasTable
from dfdiag.boundary.polars_table import ArrowTable, PolarsTable
from dfdiag.boundary.streams import open_stream
from dfdiag.errors import InputError
from dfdiag.schema.columns.table import Table

ARRAYS = (np.ndarray, pd.Series, pd.Index, ExtensionArray, pl.Series, pa.Array, pa.ChunkedArray)


def as_case_list(cases: Any, name: object) -> object:
    """Make a frame of a bare list of case ids, and leave anything else as it is."""
    cases = list(cases) if isinstance(cases, Set) else cases
    if isinstance(cases, (list, tuple, range, *ARRAYS)):
        column = "case" if name is None else str(name)
        return cases.alias(column).to_frame() if isinstance(cases, pl.Series) else pd.DataFrame({column: cases})
    return cases


def is_frame(value: object) -> bool:
    streams = hasattr(type(value), "__arrow_c_stream__") and not isinstance(value, ARRAYS)
    return streams or isinstance(value, (pd.DataFrame, pl.LazyFrame, *dask_types()))


def unwrap(given: Any, what: str = "The frame") -> tuple[Any, Callable[[Any], Table]]:
    """Return the ungrouped frame, and a function that makes a `Table` of it, or of a copy with added columns."""
    for kind, table in ((pl.DataFrame, PolarsTable), (pd.DataFrame, PandasTable), (pa.Table, ArrowTable)):
        if isinstance(given, kind):
            return given, table
    if isinstance(given, pl.LazyFrame):
        return given, LazyTable
    if isinstance(given, GroupBy):
        grouping = internals.polars_grouping(given)
        return grouping.frame, partial(PolarsTable.from_group_by, grouping)
    if isinstance(given, DynamicGroupBy):
        return internals.windowed_frame(given), partial(PolarsTable.from_windows, given)
    if isinstance(given, LazyGroupBy):
        return lazy_frame_of(given), partial(LazyTable.from_group_by, given)
    if isinstance(given, DataFrameGroupBy | Resampler):
        groups = internals.pandas_grouping(given)
        if not isinstance(groups.frame, pd.DataFrame):
            raise InputError("These are the windows of one Series. Resample the whole frame.")
        return groups.frame, partial(PandasTable.from_group_by, groups)
    if isinstance(given, dask_types()[:1]):
        return given, DaskTable
    if isinstance(given, dask_types()):
        return getattr(given, "obj", None), partial(DaskTable.from_group_by, given)
    if is_frame(given):
        stream = open_stream(given)
        return stream.frame, partial(StreamTable, stream=stream)
    raise InputError(
        f"{what} is a {type(given).__name__}. Pass a pandas, polars or Dask frame, or an Arrow table or stream."
    )


def as_table(given: object, what: str = "The frame") -> Table:
    frame, make_table = unwrap(given, what)
    return make_table(frame)
