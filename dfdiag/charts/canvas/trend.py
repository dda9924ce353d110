"""A line for each group, through values that were computed at a few settings."""

from collections.abc import Sequence

import altair as alt
import numpy as np

from dfdiag.charts.canvas import channels, figure, text, thinning
from dfdiag.charts.canvas.layout import Layout, check_size
from dfdiag.charts.canvas.style import GUIDE, INK, POINTER_TARGET, Spec, font, thick
from dfdiag.charts.canvas.window import zoomed
from dfdiag.errors import InputError
from dfdiag.kernels.arrays import Array

MOST_MARKED = 25
# The pixels by which the series stand apart, so that their bars do not hide one another.
DODGE = 4
# The values of each row, and their axis.
Coordinate = tuple[Array, Spec]


def trend_chart(
    layout: Layout,
    group: Array,
    x: Coordinate,
    y: Coordinate,
    tips: Spec,
    guide: float | None = None,
    notes: Sequence[str] = (),
    undefined: tuple[str, str] = ("undefined value", ""),
    band: Sequence[Array] = (),
    gaps: bool = False,
    marked: Array | None = None,
    bars: bool = False,
    runs: Array | None = None,
    goals: Array | None = None,
) -> figure.Chart:
    """Join each group's points by ascending `x`. `tips` are a tooltip's lines, and `guide` a height to rule.

    `band` has the limits to shade, or to draw as `bars`. With `gaps`, a line breaks where its value is undefined. By
    default the points are `marked` if they are few. `undefined` is the noun and the reason for rows that cannot be
    drawn. A line also breaks between `runs`, which number the rows' stretches. `goals` has each row's goal, or NaN.
    """
    check_size(layout.groups, "lines")
    (xs, x_axis), (ys, y_axis) = x, y
    x_axis, y_axis = zoomed(x_axis, layout.window.x, "xlim"), zoomed(y_axis, layout.window.y, "ylim")
    log = x_axis["scale"].get("type") == "log"
    fields = {f"tip_{i}": name for i, name in enumerate(tips)}
    rows: list[Spec] = []
    shifts = ((layout.series.of_group - (layout.series.count - 1) / 2) * min(DODGE, 16 / layout.series.count)).tolist()
    for number, place in enumerate(layout.places()):
        points = np.flatnonzero((group == number) & np.isfinite(xs + ys))
        points = points[np.argsort(xs[points], kind="stable")]
        if ((np.diff(xs[points]) == 0) & (np.diff(ys[points]) != 0)).any():
            raise InputError(
                f"The rows of {layout.groups.describe(np.array([number]))} give several values at one setting. Put a "
                "column that tells them apart first in the frame."
            )
        holes = np.sort(xs[(group == number) & ~np.isfinite(ys)]) if gaps else xs[:0]
        stretch = np.searchsorted(holes, xs) + (0 if runs is None else runs)
        points = points[thinning.visible_between(xs[points], ys[points], layout.side, layout.window.x, log=log)]
        dots = np.full(len(xs), len(points) <= MOST_MARKED) if marked is None else marked
        # One point makes neither a line nor a band.
        alone = np.bincount(stretch[points], minlength=stretch.max() + 1)[stretch] == (1 if runs is not None else -1)
        rows += [
            place
            | {"role": "line", "x": float(xs[row]), "y": float(ys[row]), "marked": bool(dots[row] or alone[row])}
            | ({"alone": True} if alone[row] else {})
            | {field: tips[name][row] for field, name in fields.items()}
            | {
                end: float(limit[row])
                for end, limit in zip(("low", "high"), band, strict=False)
                if np.isfinite(limit[row])
            }
            | ({"shift": shifts[number]} if bars else {})
            | ({"group": f"{number}/{stretch[row]}"} if gaps or runs is not None else {})
            for row in points.tolist()
        ]
    rows += [] if goals is None else _goals(layout, group, goals)
    if guide is not None:
        rows += [{"role": "guide", "panel": panel, "y": guide} for panel in range(layout.panel.count)]
    across = {"x": alt.value(0), "x2": alt.value("width"), "color": alt.value(GUIDE)}
    line = channels.layer("line")
    limits = line.mark_area(opacity=0.18).encode(y="low:Q", y2="high:Q", detail="group:N")
    if bars:
        limits = line.mark_rule(strokeWidth=thick(1.2)).encode(y="low:Q", y2="high:Q")
    layers = [
        channels.layer("guide").mark_rule(strokeDash=[3, 3]).encode(**across),
        *([limits] if band else []),
        line.mark_line(strokeWidth=thick(1.8), clip=True).encode(detail="group:N", **channels.series_dash(layout)),
        channels.markers(line.transform_filter("datum.marked"), layout, None, 30),
        line.mark_circle(**POINTER_TARGET).encode(tooltip=channels.tooltips(layout.groups, **fields)),
    ]
    if band and any("alone" in row for row in rows):
        lone = line.transform_filter("datum.alone").mark_rule(strokeWidth=thick(6), opacity=0.25)
        layers.insert(1, lone.encode(y="low:Q", y2="high:Q"))
    if goals is not None:
        goal, own = channels.layer("goal"), {"color": alt.value(INK)}
        if any(row["role"] == "goal" and row["label"] != "goal" for row in rows):
            own = {}
        name = goal.mark_text(align="left", baseline="bottom", dx=3, dy=-2, fontSize=font(10))
        layers += [
            goal.mark_rule(strokeDash=[4, 3]).encode(x=alt.value(0), x2=alt.value("width"), **own),
            name.encode(x=alt.value(0), text="label:N", color=alt.value(INK)),
        ]
    if bars:
        for layer in layers[1:]:
            layer.mark.xOffset = {"expr": "datum.shift"}
    notes = [*notes, *text.not_shown(np.isnan(xs + ys).sum(), *undefined)]
    encoding = channels.axes(x=x_axis, y=y_axis) | {"color": channels.series_color(layout)}
    return figure.assemble(layout, rows, layers, encoding, notes)


def _goals(layout: Layout, group: Array, goals: Array) -> list[Spec]:
    """Rule each of a panel's goals once. One that is not for all its series names those that have it."""
    places, given = layout.places(), np.isfinite(goals)
    panels: dict[int, dict[float, dict[str, None]]] = {}
    for number, goal in dict.fromkeys(zip(group[given].tolist(), goals[given].tolist(), strict=True)):
        panels.setdefault(places[number]["panel"], {}).setdefault(goal, {})[places[number]["series"]] = None
    rows = []
    for panel, own in panels.items():
        everyone = {place["series"] for place in places if place["panel"] == panel}
        for goal, series in own.items():
            label = "goal" if {*series} == everyone else f"goal: {', '.join(series)}"
            rows.append({"role": "goal", "panel": panel, "y": goal, "series": next(iter(series)), "label": label})
    return rows


def written(values: Array, decimals: int = 3) -> list[str]:
    return [text.number(value, decimals) for value in values.tolist()]
