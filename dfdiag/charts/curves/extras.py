"""What some kinds of curve have besides: the spread of the predictions, or the rivals of a decision."""

import altair as alt
import numpy as np

from dfdiag.charts.canvas import channels
from dfdiag.charts.canvas.columns import numbers
from dfdiag.charts.canvas.plane import Plane
from dfdiag.charts.canvas.style import GUIDE, Spec, font, thick
from dfdiag.kernels import segments
from dfdiag.schema.curve import Curves

BARS, TALLEST = 50, 0.1


def heights(curves: Curves) -> tuple[float, float] | None:
    """Give the range of a decision curve's y axis. It ends just below 0, as treating all falls without limit."""
    if not curves.result.has(curves.kind.beside or ""):
        return None
    top = max(float(np.nanmax([curves.lines.y, numbers(curves.result, str(curves.kind.beside))], initial=0)), 0.01)
    return -0.15 * top, 1.08 * top


def rows(curves: Curves, plane: Plane, places: list[Spec]) -> list[Spec]:
    return _spread(curves, places) if curves.result.has(curves.kind.spread or "") else _rivals(curves, plane)


def layers() -> list[alt.Chart]:
    return [
        channels.layer("spread").mark_rule(strokeWidth=thick(2), opacity=0.6).encode(y2="foot:Q"),
        channels.layer("nobody").mark_line(strokeWidth=thick(1.2), clip=True).encode(color=alt.value(GUIDE)),
        channels.layer("rival")
        .mark_text(align="left", baseline="bottom", dx=4, dy=-3, fontSize=font())
        .encode(text="name:N", color=alt.value(GUIDE)),
    ]


def _spread(curves: Curves, places: list[Spec]) -> list[Spec]:
    """Draw each curve's histogram, side by side within each bar."""
    owner, count = segments.owners(curves.lines.offsets), curves.groups.count
    bar = np.minimum(np.nan_to_num(curves.lines.x) * BARS, BARS - 1).astype(int)
    sizes = np.bincount(owner * BARS + bar, numbers(curves.result, str(curves.kind.spread))[curves.rows], count * BARS)
    lanes = {series: lane for lane, series in enumerate(dict.fromkeys(place["series"] for place in places))}
    return [
        places[curve]
        | {"role": "spread", "x": (bar + (lanes[places[curve]["series"]] + 0.5) / len(lanes)) / BARS, "foot": 0.0}
        | {"y": TALLEST * float(sizes[curve * BARS + bar] / sizes.max())}
        for curve, bar in (divmod(int(cell), BARS) for cell in np.flatnonzero(sizes))
    ]


def _rivals(curves: Curves, plane: Plane) -> list[Spec]:
    """Rule the line of treating no one, and name it and that of treating everyone."""
    if plane.heights is None:
        return []
    rows, panel_of = [], plane.layout.panel.of_group[segments.owners(curves.lines.offsets)]
    everyone = numbers(curves.result, str(curves.kind.beside))[curves.rows]
    for panel in range(plane.layout.panel.count):
        x, y = curves.lines.x[panel_of == panel], np.nan_to_num(everyone[panel_of == panel])
        rows += [{"role": "nobody", "panel": panel, "x": at, "y": 0.0} for at in (0.0, float(x.max()))]
        rows.append({"role": "rival", "panel": panel, "x": 0.0, "y": 0.0, "name": "Treat none"})
        if (low := np.flatnonzero((y >= plane.heights[0]) & (y < plane.heights[0] / 3))).size:
            spot = {"x": float(x[low[-1]]), "y": plane.heights[0]}
        else:
            spot = {"x": float(x[0]), "y": max(float(y[0]) - 0.1 * plane.heights[1], plane.heights[0])}
        rows.append({"role": "rival", "panel": panel, "name": "Treat all"} | spot)
    return rows
