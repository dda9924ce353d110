"""What some kinds of curve have besides: the histogram of the predictions, or the rivals of a decision."""

import altair as alt
import numpy as np

from dfdiag.charts.canvas import channels
from dfdiag.charts.canvas.columns import numbers
from dfdiag.charts.canvas.plane import Plane
from dfdiag.charts.canvas.style import GUIDE, INK, Spec, font, thick
from dfdiag.charts.canvas.window import Window, round_up
from dfdiag.kernels import segments
from dfdiag.kernels.arrays import Array
from dfdiag.schema.curve import Curves

# The histogram's bars, and the pixels of the tallest.
BARS, TALLEST = 40, 30
# An axis of risks is shortened if all that matters lies below this.
RARE = 0.5
# The share of the greatest net benefit below which a decision curve has run out.
SPENT = 0.05


def fitted(curves: Curves, asked: Window) -> tuple[Window, list[str]]:
    """Fit the axes that the caller left open to curves of risks, and say what that leaves out."""
    x, y = curves.lines.x, curves.lines.y
    if curves.kind.spread:
        top = float(np.nanmax([x, y, curves.result.numbers(curves.kind.band[1])], initial=0))
        both = (0.0, round_up(1.02 * top)) if 0 < top < RARE else None
        return Window(asked.x or both, asked.y or both), []
    if not curves.result.has(curves.kind.beside or ""):
        return asked, []
    best = np.fmax(y, numbers(curves.result, str(curves.kind.beside))[curves.rows])
    shown = (x >= asked.x[0]) & (x <= asked.x[1]) if asked.x else np.isfinite(x)
    top = float(np.nanmax(best[shown], initial=0))
    widths, notes = asked.x, []
    if widths is None and top > 0 and np.nanmax(x) > RARE:
        end = round_up(max(1.25 * float(x[best > SPENT * top].max()), 0.05))
        if end <= RARE:
            widths, notes = (0.0, end), [f"Not shown: thresholds over {end:g} (under {SPENT:.0%} of the top benefit)"]
    # The axis ends just below 0, as treating all falls without limit.
    return Window(widths, asked.y or (-0.15 * (top or 0.01), 1.08 * (top or 0.01))), notes


def rows(curves: Curves, plane: Plane, places: list[Spec]) -> list[Spec]:
    if curves.result.has(curves.kind.beside or ""):
        return _rivals(curves, plane)
    return _histogram(curves, plane, places) if _has_histogram(curves) else []


def notes(curves: Curves, plane: Plane) -> list[str]:
    if not _has_histogram(curves):
        return []
    _, low, high = map(curves.result.numbers, curves.kind.spread)
    said, top = "Bars: distribution of the predictions", float(np.nanmax(high, initial=0))
    beyond = [f"Some predictions lie beyond the axis, up to {top:.2g}"] * (top > (plane.window.x or (0, 1))[1])
    return [said + ", from their bins" * bool((low < high).any()), *beyond]


def layers() -> list[alt.Chart]:
    above: Spec = {"y": alt.value(-2), "y2": alt.value({"expr": "-2 - datum.tall"}), "x2": "x_end:Q"}
    name: Spec = {"align": {"expr": "datum.align"}, "dx": {"expr": "datum.align == 'left' ? 4 : -4"}}
    return [
        channels.layer("spread").mark_rect(opacity=0.75, clip=False).encode(**above),
        channels.layer("nobody").mark_line(strokeWidth=thick(1.2), clip=True).encode(color=alt.value(GUIDE)),
        channels.layer("rival")
        .mark_text(baseline="bottom", dy=-3, fontSize=font(), opacity=0.75, **name)
        .encode(text="name:N", color=alt.value(INK)),
    ]


def _has_histogram(curves: Curves) -> bool:
    return bool(curves.kind.spread) and curves.result.has(*curves.kind.spread)


def _histogram(curves: Curves, plane: Plane, places: list[Spec]) -> list[Spec]:
    """Draw the share of each curve's predictions in bars of equal width, the series side by side within each."""
    start, end = plane.window.x or (0.0, 1.0)
    edges = np.linspace(start, end, BARS + 1).round(12)
    size, low, high = (numbers(curves.result, name)[curves.rows] for name in curves.kind.spread)
    bins, offsets = np.column_stack([size, low, curves.lines.x, high]), curves.lines.offsets
    shares = np.array([_shares(part[np.isfinite(part).all(axis=1)], edges) for part in np.split(bins, offsets[1:-1])])
    lanes = {series: lane for lane, series in enumerate(dict.fromkeys(place["series"] for place in places))}
    width, bars = 0.9 * (edges[1] - edges[0]) / len(lanes), []
    for curve, bar in np.argwhere(shares > 1e-12).tolist():
        left, share = float(edges[bar] + width * lanes[places[curve]["series"]]), float(shares[curve, bar])
        tall = round(thick(TALLEST) * share / float(shares.max()), 2)
        bars.append(places[curve] | {"role": "spread", "x": left, "x_end": left + float(width), "tall": tall})
    return bars


def _shares(bins: Array, edges: Array) -> Array:
    """Share out the bins' cases among the bars: evenly on each side of a bin's mean, and so as to keep that mean."""
    size, low, mean, high = bins.T
    wide = high > low
    shares = np.histogram(low[~wide], edges, weights=size[~wide])[0].astype(np.float64)
    if wide.any():
        below = ((high - mean)[wide] / (high - low)[wide]).clip(0, 1)
        sizes = np.column_stack([0 * below, below, 1 - below]) * size[wide, None]
        knots = np.maximum.accumulate(bins[wide, 1:].ravel())
        shares += np.diff(np.interp(edges, knots, sizes.cumsum()))
    return shares / (size.sum() or 1)


def _rivals(curves: Curves, plane: Plane) -> list[Spec]:
    """Rule the line of treating no one, and name it and that of treating everyone."""
    rows: list[Spec] = []
    panel_of = plane.layout.panel.of_group[segments.owners(curves.lines.offsets)]
    everyone = numbers(curves.result, str(curves.kind.beside))[curves.rows]
    bottom, top = plane.window.y or (0, 1)
    for panel in range(plane.layout.panel.count):
        inside = np.flatnonzero((panel_of == panel) & np.isfinite(everyone))
        if not len(inside):
            continue
        inside = inside[np.argsort(everyone[inside])]
        x, y, name = curves.lines.x[inside], everyone[inside], {"role": "rival", "panel": panel, "align": "left"}
        left, right = plane.window.x or (0.0, float(x.max()))
        rows += [{"role": "nobody", "panel": panel, "x": at, "y": 0.0} for at in (left, right)]
        # Under the line of treating all there is room, unless that falls at once.
        room = np.interp(0, y, x) > left + 0.22 * (right - left)
        if bottom <= 0 < top:
            rows.append(name | {"name": "Treat none", "y": 0.0, "x": left} | ({} if room else _at_right(right)))
        if y[0] <= bottom and left <= (leaves := float(np.interp(bottom, y, x))) < right:
            spot = {"x": leaves, "y": bottom} if leaves < right - 0.2 * (right - left) else _at_right(leaves)
            rows.append(name | {"name": "Treat all", "y": bottom} | spot)
        elif bottom < (height := float(np.interp(right, x[::-1], y[::-1]))) < top:
            rows.append(
                name | {"name": "Treat all", "y": max(height - 0.06 * (top - bottom), bottom)} | _at_right(right)
            )
    return rows


def _at_right(x: float) -> Spec:
    return {"x": x, "align": "right"}
