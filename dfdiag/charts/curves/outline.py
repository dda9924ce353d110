"""The vertices that draw one curve."""

import numpy as np

from dfdiag.charts.canvas import thinning
from dfdiag.charts.canvas.plane import Plane
from dfdiag.kernels.arrays import Array
from dfdiag.schema.curve import Curves

# A straight segment bends on a log axis, so it is drawn through this many places.
LOG_PLACES = 97
# An outline has a row for each vertex. Its point is -1 where the vertex only serves the drawing.
X, Y, POINT = range(3)


def outlines(curves: Curves, curve: int, attainable: Array, plane: Plane) -> tuple[Array, Array]:
    """Return the part of a curve that was observed, and the straight line that continues it by convention."""
    points = np.arange(*curves.lines.offsets[curve : curve + 2])
    whole = np.column_stack([curves.lines.x[points], curves.lines.y[points], points])
    observed, rest = (whole, whole[:0]) if attainable[points[-1]] else (whole[:-1], whole[-2:])
    if curves.kind.shape == "steps":
        observed = np.vstack([[0, whole[0, Y], -1], whole])
    if plane.log:
        observed, (left, right) = _on_log_axis(whole, *plane.log_limits), plane.log_limits
        # The CPM reads a whole curve as flat past its end. An average stops only because its shortest curve does.
        if whole[-1, X] < right and not curves.averaged and np.isinf(curves.cut_at[curve]):
            rest = np.array([[x, whole[-1, Y], -1] for x in (max(whole[-1, X], left), right)])
    # A chart that can be panned needs the whole curve.
    limits = None if plane.movable else plane.layout.window.x
    kept = thinning.visible_between(observed[:, X], observed[:, Y], plane.resolution, limits, log=plane.log)
    return observed[kept], rest


def _on_log_axis(outline: Array, left: float, right: float) -> Array:
    x, y, _ = outline.T
    places = np.geomspace(left, right, LOG_PLACES)
    places = places[(x[-1] > places) & ~np.isin(places, x)]
    added = np.column_stack([places, np.interp(places, x, y), np.full(len(places), -1)])
    dense = np.insert(outline, np.searchsorted(x, places), added, axis=0)
    return dense[(dense[:, X] >= left) & (dense[:, X] <= right)]
