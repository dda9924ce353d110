"""The classes, besides plain frames, that get `.diag`. Registering needs these, and nothing else of the library."""

import sys

from pandas.api.typing import DataFrameGroupBy, Resampler
from polars.dataframe.group_by import DynamicGroupBy, GroupBy
from polars.lazyframe.group_by import LazyGroupBy

DASK = "dask.dataframe"
GROUP_BYS = (DataFrameGroupBy, Resampler, GroupBy, DynamicGroupBy, LazyGroupBy)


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
