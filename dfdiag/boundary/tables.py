"""Recognise the caller's frame."""

import sys
from collections.abc import Set
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from pandas.api.extensions import ExtensionArray
from pandas.api.typing import DataFrameGroupBy
from polars.dataframe.group_by import GroupBy
from polars.lazyframe.group_by import LazyGroupBy

from dfdiag.boundary.dask_table import DaskTable
from dfdiag.boundary.lazy_table import LazyTable
from dfdiag.boundary.pandas_table import PandasTable
from dfdiag.boundary.polars_table import ArrowTable, PolarsTable
from dfdiag.schema.errors import InputError
from dfdiag.schema.table import Table

DASK = "dask.dataframe"


def dask_types() -> tuple[type, ...]:
    """Return Dask's frame and group-by classes: none if Dask is not imported, and only the first if it is too old."""
    frame = getattr(sys.modules.get(DASK), "DataFrame", None)
    if not isinstance(frame, type):
        return ()
    try:
        from dask.dataframe.api import GroupBy
    except ImportError:
        return (frame,)
    return frame, GroupBy


def as_case_list(cases: Any, name: Any) -> Any:
    """Make a frame of a bare list of case ids, and leave anything else as it is."""
    cases = list(cases) if isinstance(cases, Set) else cases
    if isinstance(cases, list | tuple | range | np.ndarray | pd.Series | pd.Index | ExtensionArray | pl.Series):
        column = "case" if name is None else str(name)
        return cases.alias(column).to_frame() if isinstance(cases, pl.Series) else pd.DataFrame({column: cases})
    return cases


def is_frame(value: object) -> bool:
    return isinstance(value, (pl.DataFrame, pd.DataFrame, pa.Table, pl.LazyFrame, *dask_types()))


def as_table(frame: Any, what: str = "The frame") -> Table:
    if isinstance(frame, pl.DataFrame):
        return PolarsTable(frame)
    if isinstance(frame, pd.DataFrame):
        return PandasTable(frame)
    if isinstance(frame, GroupBy):
        return PolarsTable.from_group_by(frame)
    if isinstance(frame, DataFrameGroupBy):
        return PandasTable.from_group_by(frame)
    if isinstance(frame, pa.Table):
        return ArrowTable(frame)
    if isinstance(frame, pl.LazyFrame):
        return LazyTable(frame)
    if isinstance(frame, LazyGroupBy):
        return LazyTable.from_group_by(frame)
    if isinstance(frame, dask_types()):
        return DaskTable(frame) if isinstance(frame, dask_types()[0]) else DaskTable.from_group_by(frame)
    raise InputError(f"{what} is a {type(frame).__name__}. Pass a pandas, polars or Dask frame, or an Arrow table.")
