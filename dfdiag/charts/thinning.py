"""Leave out the points of a long line that would not show."""

import numpy as np

from dfdiag.kernels import segments
from dfdiag.kernels.arrays import Array

COLUMNS_PER_PIXEL = 2


def visible(x: Array, y: Array, pixels: int, *, log: bool) -> Array:
    """Choose the first, last, lowest and highest point in each narrow column, for `x` ascending.

    The line through them covers the same heights in every column, so it strays by less than a column's width.
    """
    columns, x = pixels * COLUMNS_PER_PIXEL, np.log2(x) if log else x
    if len(x) <= columns:
        return np.arange(len(x))
    column = np.floor((x - x[0]) * (columns / ((x[-1] - x[0]) or 1.0)))
    starts = np.flatnonzero(segments.changes(column))
    offsets = np.append(starts, len(x))
    kept = [starts, offsets[1:] - 1]
    for extreme in (np.minimum, np.maximum):
        reaching = np.flatnonzero(y == segments.spread(extreme.reduceat(y, starts), offsets))
        kept.append(reaching[np.searchsorted(reaching, starts)])
    return np.unique(np.concatenate(kept))
