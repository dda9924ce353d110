"""Read areas and points off curves."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from dfdiag.errors import InputError, check_number, check_range, listing, some
from dfdiag.kernels import segments
from dfdiag.kernels.arrays import Array, ratio
from dfdiag.kernels.dropping import LinesWithout
from dfdiag.kernels.polylines import Polylines, slack
from dfdiag.schema.columns import labels
from dfdiag.schema.columns.groups import Groups
from dfdiag.schema.curve import Curves
from dfdiag.schema.curve_kinds import KINDS


def partial_area(lines: Polylines | LinesWithout, fpr: object, tpr: object) -> Array:
    """Integrate under the curves over a range of `fpr`, or to their right over a range of `tpr`."""
    if (fpr is None) == (tpr is None):
        raise InputError("A partial area needs one range. Pass either fpr=(low, high) or tpr=(low, high).")
    return lines.area(*check_range("fpr", fpr)) if tpr is None else lines.area_to_the_right(*check_range("tpr", tpr))


def area(curves: Curves, fpr: object, tpr: object) -> pl.DataFrame:
    curves.require_rising("area")
    curves.require_uncut("area()")
    partial = fpr is not None or tpr is not None
    if partial and curves.kind.x.column != "fpr":
        raise InputError(
            "A FROC curve has no partial area over fpr= or tpr=. Use at(fp_per_case=), or the metric 'cpm'."
        )
    names = {name: f"{'partial_' if partial else ''}{kind.area}" for name, kind in KINDS.items()}
    columns = {
        "metric": curves.groups["curve"].replace(names),
        "estimate": partial_area(curves.lines, fpr, tpr) if partial else curves.lines.area(),
    }
    return Groups(curves.groups.keys[:-1]).frame(np.arange(curves.groups.count), columns | curves.corrections)


def at(curves: Curves, axes: Mapping[str, object], interpolate: bool) -> pl.DataFrame:
    if curves.kind.shape == "free":
        curves.require_rising("at")
    x_name, y_name = curves.kind.columns
    given = [name for name, values in axes.items() if values is not None]
    usable = [name for name in (x_name, y_name) if name in axes]
    if len(given) != 1 or given[0] not in usable:
        raise InputError(f"Say where to read these curves with exactly one of {listing(usable)}.")
    axis = given[0]
    most = np.inf if axis == x_name and curves.kind.x.span == "any" else 1
    places = [check_number(axis, value, 0, most) for value in some(axis, axes[axis])]
    curve = np.repeat(np.arange(curves.groups.count), len(places))
    place = np.tile(places, curves.groups.count)
    if curves.kind.shape == "steps":
        point, x, y = _at_recall(curves, place, curve, interpolate)
    elif curves.kind.shape == "stretch":
        lines = curves.lines if axis == x_name else curves.lines.transposed()
        point, read = _interpolate(lines, place, curve, top=axis == x_name)
        outside = _beyond(lines, place, curve) | (place + slack(place) < lines.x[lines.offsets[curve]])
        x, y = (place, np.where(outside, np.nan, read))[:: 1 if axis == x_name else -1]
    elif not interpolate:
        point = _best_point(curves, place, curve, limit_x=axis == x_name)
        x, y = (np.where(point < 0, np.nan, values[point]) for values in (curves.lines.x, curves.lines.y))
    elif axis == x_name:
        point, y = _interpolate(curves.lines, place, curve, top=True)
        # A FROC curve is flat past its end, but an average stops only because its shortest curve does.
        x, y = place, np.where(_beyond(curves.lines, place, curve) & curves.averaged, np.nan, y)
    else:
        point, x = _interpolate(curves.lines.transposed(), place, curve, top=False)
        x, y = np.where(_beyond(curves.lines.transposed(), place, curve), np.nan, x), place
    reach = place if axis == x_name else np.nan_to_num(x, nan=np.inf)
    curves.require_uncut("at()", reach.reshape(-1, len(places)).max(axis=1))
    threshold = labels.take(curves.threshold(), np.where(np.isnan(x + y), -1, point))
    return curves.groups.frame(curve, {"threshold": threshold, x_name: x, y_name: y}, curves.origin)


def _beyond(lines: Polylines, place: Array, curve: Array) -> Array:
    return place - slack(place) > lines.x[lines.offsets[curve + 1] - 1]


def _interpolate(lines: Polylines, place: Array, curve: Array, *, top: bool) -> tuple[Array, Array]:
    """Return the point at each place (-1 if it lies between points), and the height there."""
    spots = lines.locate(place, curve, top=top)
    on_point = np.abs(lines.x[spots.point] - place) <= slack(place)
    return np.where(on_point, spots.point, -1), np.where(lines.defined[curve], spots.read(lines.y), np.nan)


def _best_point(curves: Curves, place: Array, curve: Array, *, limit_x: bool) -> Array:
    """Find the highest attainable point with x within a limit, or the leftmost with y up to one; else -1."""
    curves.require_thresholds("interpolate=False")
    attainable = curves.attainable()
    rows, offsets = np.flatnonzero(attainable), segments.from_lengths(attainable)[curves.lines.offsets]
    real = Polylines(offsets, curves.lines.x[rows], curves.lines.y[rows])
    least_y = real.y[real.locate(place, curve, top=True).point] if limit_x else place - slack(place)
    first = segments.search(real.y, offsets, least_y, curve, "left")
    exists = (first < offsets[curve + 1]) & curves.lines.defined[curve]
    if not limit_x:
        first = real.locate(real.x[np.minimum(first, offsets[curve + 1] - 1)], curve, top=True, tolerant=False).point
    return np.where(exists, rows[np.where(exists, first, 0)], -1)


def _at_recall(curves: Curves, place: Array, curve: Array, interpolate: bool) -> tuple[Array, Array, Array]:
    lines = curves.lines
    ends, defined = lines.offsets[curve + 1], lines.defined[curve] & ~_beyond(lines, place, curve)
    first = np.minimum(segments.search(lines.x, lines.offsets, place - slack(place), curve, "left"), ends - 1)
    if not interpolate:
        best = _best_from_here_on(lines)[first]
        return best, lines.x[best], np.where(defined, lines.y[best], np.nan)
    # Precision is not linear between points, but the counts are (Davis and Goadrich 2006).
    if not curves.result.has("tp", "fp"):
        raise InputError(
            "Interpolating precision needs the columns 'tp' and 'fp'. Keep them, or pass interpolate=False."
        )
    counts = [curves.result.numbers(name)[curves.rows] for name in ("tp", "fp")]
    inner = first > lines.offsets[curve]

    def before(values: Array) -> Array:
        return np.where(inner, values[first - 1], 0.0)

    on_point = np.abs(lines.x[first] - place) <= slack(place)
    share = np.where(on_point | ~inner, 1.0, ratio(place - before(lines.x), lines.x[first] - before(lines.x)))
    tp, fp = (before(n) + share * (n[first] - before(n)) for n in counts)
    return np.where(on_point, first, -1), place, np.where(defined, ratio(tp, tp + fp), np.nan)


def _best_from_here_on(lines: Polylines) -> Array:
    """For each point, find the highest one from there to its curve's end; the last, if several are."""
    order = np.lexsort((lines.y, -segments.owners(lines.offsets)))
    return order[np.maximum.accumulate(np.argsort(order)[::-1])[::-1]]
