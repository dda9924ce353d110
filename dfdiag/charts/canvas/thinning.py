"""Leave out the points of a long line that would not show."""

import numpy as np

from dfdiag.kernels import segments
from dfdiag.kernels.arrays import Array, ratio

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


def visible_between(x: Array, y: Array, pixels: int, limits: tuple[float, float] | None, *, log: bool) -> Array:
    """Choose the visible points between two values of `x`, and the one beyond each, to which the line runs on."""
    if limits is None:
        return visible(x, y, pixels, log=log)
    start, end = np.searchsorted(x, limits[0]), np.searchsorted(x, limits[1], "right")
    beyond = np.array([point for point in (start - 1, end) if 0 <= point < len(x)], dtype=np.int64)
    return np.union1d(start + visible(x[start:end], y[start:end], pixels, log=log), beyond)


def corners(x: Array, y: Array, tolerance: float) -> Array:
    """Choose the points through which a line strays by at most `tolerance` (Douglas and Peucker 1973)."""
    points, kept = x + 1j * y, np.unique([0, len(x) - 1])
    while True:
        piece = np.minimum(np.searchsorted(kept, np.arange(len(x)), "right") - 1, max(len(kept) - 2, 0))
        start, chord = points[kept[piece]], np.append(np.diff(points[kept]), 0)[piece]
        along = np.nan_to_num(ratio(((points - start) * chord.conj()).real, np.abs(chord) ** 2)).clip(0, 1)
        gaps = np.abs(points - start - along * chord)
        worst = np.flatnonzero((gaps > tolerance) & (gaps == np.maximum.reduceat(gaps, kept)[piece]))
        if not len(worst):
            return kept
        kept = np.union1d(kept, worst[segments.changes(piece[worst])])
