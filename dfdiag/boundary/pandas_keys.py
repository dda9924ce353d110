"""Each row's keys in a pandas group-by, when they are Series, functions, index levels or Groupers."""

import copy
from typing import Any

import numpy as np
import pandas as pd

from dfdiag.boundary.internals import PandasGrouping
from dfdiag.boundary.names import literal
from dfdiag.errors import InputError, listing


def evaluate_keys(grouped: PandasGrouping) -> dict[str, pd.Series]:
    keys, frame = grouped.keys, grouped.frame
    if keys and any(isinstance(key, pd.Grouper) for key in keys):
        # A row with a missing date is in no group at all, which would hide its other keys.
        values = [key_of_rows(frame, key) for key in keys]
        if grouped.windows_restart and _depend_on_the_rows(keys[-1], frame):
            values[-1] = _windows_within(frame, keys[-1], values[:-1])
    else:
        values = _keys_of_rows(frame, keys, grouped.level)
    names = [f"key_{i}" if key.name is None else literal(key.name) for i, key in enumerate(values)]
    if len(set(names)) < len(names):
        raise InputError(f"The groupby keys are named {listing(names)}. Give each its own name.")
    return dict(zip(names, values, strict=True))


def key_of_rows(frame: pd.DataFrame, key: Any) -> pd.Series:
    if isinstance(key, pd.Grouper):
        # pandas writes to a Grouper, and leaves the values of a plain one sorted when the rows are not.
        key = pd.Grouper(key=key.key, level=key.level) if key.freq is None else copy.copy(key)
    # A second key, which is constant, keeps the rows in order.
    return _keys_of_rows(frame, [key, np.zeros(len(frame))], None)[0]


def _keys_of_rows(frame: pd.DataFrame, keys: object, level: object) -> list[pd.Series]:
    grouped = frame.groupby(keys, level=level, dropna=False, observed=True, sort=True)
    distinct, numbers = grouped.size().index, grouped.ngroup().fillna(-1).to_numpy(dtype=np.int64)
    return [
        pd.Series(distinct.get_level_values(i)).reindex(numbers).reset_index(drop=True) for i in range(distinct.nlevels)
    ]


def _times(frame: pd.DataFrame, windows: Any) -> pd.Index:
    return frame.index.get_level_values(windows.level or 0) if windows.key is None else pd.Index(frame[windows.key])


def _depend_on_the_rows(windows: Any, frame: pd.DataFrame) -> bool:
    """Single days, weeks or months are the calendar's. Other windows are counted from the first or last row."""
    of_calendar = windows.freq.n == 1 and windows.origin == "start_day" and _times(frame, windows).dtype.kind == "M"
    return not of_calendar and _times(frame, windows).notna().any()


def _windows_within(frame: pd.DataFrame, windows: Any, outer: list[pd.Series]) -> pd.Series:
    """Label the rows of each outer group on their own, as pandas resamples them."""
    times, windows = _times(frame, windows), copy.copy(windows)
    windows.key = windows.level = None
    dated = pd.Series(np.arange(len(frame)))[times.notna()]
    parts = [
        key_of_rows(pd.DataFrame(index=times[rows.to_numpy()]), windows).set_axis(rows.index)
        for _, rows in dated.groupby([pd.factorize(key)[0][dated.index] for key in outer])
    ]
    return pd.concat(parts).reindex(range(len(frame)))
