"""Curves, with their areas, over the curves or points that they came from."""

from typing import Any

import altair as alt
import numpy as np

from dfdiag.charts import channels, figure, text
from dfdiag.charts.columns import details
from dfdiag.charts.figure import Rows
from dfdiag.charts.layout import Layout, Request, arrange, check_size, key_fields, partition
from dfdiag.charts.outline import Outline, outlines
from dfdiag.charts.plane import Plane, chance_layer
from dfdiag.charts.points import matches, own_series
from dfdiag.charts.style import GUIDE
from dfdiag.kernels import segments
from dfdiag.metrics.free_response import CPM_RATES
from dfdiag.schema.curve import Curves
from dfdiag.schema.errors import InputError, counted

# A curve with no more points than this is a rating scale, whose points are marked.
MOST_MARKED = 15
MOST_AREAS_IN_PANEL = 5


def curve_chart(curves: Curves, individual: Curves | None, request: Request, log: bool) -> Any:
    check_size(curves.groups, "curves")
    layout = arrange(curves.groups, request)
    areas = _areas(curves, log)
    plane = Plane(curves.kinds, log, layout, _legend(layout, areas))
    places, attainable = layout.places(plane.legend), curves.attainable()
    rows = plane.diagonals() + _prevalences(curves, layout) + _areas_in_panels(plane, areas)
    for curve in np.flatnonzero(curves.lines.defined).tolist():
        observed, rest = outlines(curves, curve, attainable, plane)
        summary = {"summary": areas[curve]} if areas[curve] else {}
        rows += _described(curves, observed, places[curve] | {"role": "curve"} | summary)
        rows += _vertices(rest, places[curve] | {"role": "continuation"})

    line: dict[str, Any] = {"interpolate": "step-before" if curves.x == "recall" else "linear", "strokeJoin": "round"}
    path: dict[str, Any] = {"detail": "group:N", "order": "order:Q"}
    dash, layers = channels.series_dash(layout, plane.legend), [chance_layer()]
    width = 1.8 if layout.series.count * layout.panel.count >= curves.groups.count else 1.0
    if individual is not None:
        behind, as_lines = _individual_rows(individual, plane)
        rows += behind
        layers += _individual_layers(individual, line, path, as_lines)
        width = 3.0 if as_lines else width
    tooltip = _tooltips(curves, **({"summary": "whole curve"} if any(areas) else {}))
    corner: dict[str, Any] = {"align": "left", "dx": 6} if curves.x == "recall" else {"align": "right", "dx": -6}
    layers += [
        channels.layer("continuation").mark_line(strokeWidth=1.2, opacity=0.5).encode(strokeDash=dash, **path),
        channels.layer("curve").mark_line(strokeWidth=width, **line).encode(strokeDash=dash, **path),
        channels.layer("curve").transform_filter("datum.marked").mark_circle(size=24, opacity=1),
        channels.layer("area").mark_text(fontSize=11, fontWeight="bold", **corner).encode(text="summary:N"),
        # Unseen, and large enough to catch the pointer.
        channels.layer("curve")
        .transform_filter("datum.x_text")
        .mark_circle(size=90, opacity=0, clip=True)
        .encode(tooltip=tooltip),
    ]
    encoding = plane.axes() | {"color": channels.series_color(layout, plane.legend)}
    return figure.assemble(layout, rows, layers, encoding, notes=_notes(curves, log), drawn=figure.Drawn(plane))


def _areas(curves: Curves, log: bool) -> list[str]:
    """Sum up each whole curve. FROC curves end in different places, so their areas do not compare."""
    lines = curves.lines
    if curves.x == "recall":
        before = np.append(0.0, lines.x[:-1])
        before[lines.offsets[:-1]] = 0.0
        values, name = segments.total((lines.x - before) * lines.y, lines.offsets), "AP"
    elif curves.x == "fpr":
        values, name = lines.area(), "AUC" if curves.kinds == ["roc"] else "area"
    elif log and "n_curves" not in curves.table.names:
        values, name = np.mean([lines.height(rate) for rate in CPM_RATES], axis=0), "CPM"
    else:
        return [""] * lines.count
    return [f"{name} {text.number(value)}" for value in values]


def _legend(layout: Layout, areas: list[str]) -> list[str]:
    """Add its area to each entry that stands for one curve."""
    labels = layout.series.labels
    if layout.series.count < layout.groups.count or not any(areas):
        return labels
    ordered = [areas[curve] for curve in np.argsort(layout.series.of_group)]
    return [f"{label} ({area})" if label else area for label, area in zip(labels, ordered, strict=True)]


def _areas_in_panels(plane: Plane, areas: list[str]) -> Rows:
    """Write the areas in the corner of each panel, when one legend serves several."""
    layout, rows = plane.layout, []
    if plane.legend != layout.series.labels or not any(areas):
        return []
    x = CPM_RATES[-1] if plane.log else 0 if plane.kinds == ["pr"] else 1
    for panel in range(layout.panel.count):
        inside = np.flatnonzero(layout.panel.of_group == panel)
        series = layout.series.of_group[inside]
        if len(set(series)) == len(inside) <= MOST_AREAS_IN_PANEL:
            for line, curve in enumerate(inside[np.argsort(series)[::-1]]):
                label = plane.legend[layout.series.of_group[curve]]
                # Colour alone names a curve whose label would not fit.
                named = label and (len(label) <= 14 or layout.dash.names)
                summary = f"{label}: {areas[curve]}" if named else areas[curve]
                rows.append(
                    {
                        "role": "area",
                        "panel": panel,
                        "series": label,
                        "x": x,
                        "y": 0.05 + 0.07 * line,
                        "summary": summary,
                    }
                )
    return rows


def _prevalences(curves: Curves, layout: Layout) -> Rows:
    """Give a precision-recall panel its chance line, if all its curves have the same prevalence."""
    rows: Rows = []
    last = curves.lines.y[curves.lines.offsets[1:] - 1]
    for panel in range(layout.panel.count if curves.x == "recall" else 0):
        shares = last[(layout.panel.of_group == panel) & curves.lines.defined]
        if len(shares) and np.ptp(shares) < 1e-9:
            rows += [{"role": "chance", "panel": panel, "x": end, "y": float(shares[0])} for end in (0, 1)]
    return rows


def _notes(curves: Curves, log: bool) -> list[str]:
    notes, undefined = [], ~curves.lines.defined
    if "n_curves" in curves.table.names:
        sizes = curves.column("n_curves").unique().sort().to_list()
        notes.append(f"Average of {f'{sizes[0]} to ' if len(sizes) > 1 else ''}{counted(sizes[-1], 'curve')}")
        # Any other curve runs on, flat.
        if log and (short := (curves.lines.x[curves.lines.offsets[1:] - 1] <= CPM_RATES[0]).sum()):
            notes.append(f"Not shown: {counted(short, 'average')} ending before 1/8")
    if undefined.any():
        notes.append(f"Not shown: {counted(undefined.sum(), 'undefined curve')}")
    return notes


def _vertices(outline: Outline, fields: dict[str, Any]) -> Rows:
    x, y = (np.round(values, 7).tolist() for values in (outline.x, outline.y))
    return [fields | {"order": order, "x": x[order], "y": y[order]} for order in range(len(x))]


def _described(curves: Curves, outline: Outline, fields: dict[str, Any]) -> Rows:
    """Give the vertices, with a tooltip on those that are points of the curve."""
    rows, real = _vertices(outline, fields), np.flatnonzero(outline.point >= 0)
    columns = details(curves.table, curves.rows[outline.point[real]])
    marked = len(real) <= MOST_MARKED + 1 and "threshold" in columns
    for i, vertex in enumerate(real):
        rows[vertex] |= {name: values[i] for name, values in columns.items()}
        rows[vertex] |= {"x_text": text.number(outline.x[vertex]), "y_text": text.number(outline.y[vertex])}
        if marked and outline.x[vertex] + outline.y[vertex] > 0:
            rows[vertex]["marked"] = True
    return rows


def _tooltips(curves: Curves, **more: str) -> list[alt.Tooltip]:
    counts = {name: name for name in details(curves.table, curves.rows[:0])}
    return channels.tooltips(curves.groups, x_text=curves.x, y_text=curves.y, **counts, **more)


def _individual_rows(individual: Curves, plane: Plane) -> tuple[Rows, bool]:
    """Place the curves that share a drawn curve's keys, and say whether they are lines: they are if they have more."""
    layout, groups = plane.layout, individual.groups
    if not groups.count:
        raise InputError("individual= has no rows. Check the filter that made it, or leave it out.")
    related = np.array([bool(found) for found in matches(groups, partition(layout.groups, layout.groups.names))])
    if not related.any():
        raise InputError(
            f"individual= holds {groups.describe(~related)}, and the chart shows "
            f"{layout.groups.describe(np.arange(layout.groups.count))}. Pass curves of the same kind and keys."
        )
    check_size(groups.take(np.flatnonzero(related)), "individual curves")
    as_lines = any(name not in layout.groups.names for name in groups.names)
    panels, series, keys = matches(groups, layout.panel), own_series(groups, plane), key_fields(groups)
    attainable, rows = individual.attainable(), []
    for curve in np.flatnonzero(related & individual.lines.defined).tolist():
        observed, rest = outlines(individual, curve, attainable, plane)
        role = "individual" if series[curve] is not None else "individual_apart"
        for panel in panels[curve]:
            fields = {"role": role, "group": int(curve), "panel": panel, "series": series[curve], **keys[curve]}
            if as_lines:
                joined = Outline(*(np.append(getattr(observed, n), getattr(rest, n)) for n in ("x", "y", "point")))
                rows += _vertices(joined, fields)
            else:
                rows += _described(individual, observed[(observed.point >= 0) & (observed.x + observed.y > 0)], fields)
    return rows, as_lines


def _individual_layers(individual: Curves, line: dict[str, Any], path: dict[str, Any], as_lines: bool) -> list[Any]:
    layers = []
    for role, color in (("individual", alt.Undefined), ("individual_apart", alt.value(GUIDE))):
        base = channels.layer(role).encode(color=color)
        if as_lines:
            tooltip = channels.tooltips(individual.groups)
            layers.append(base.mark_line(strokeWidth=1, opacity=0.3, **line).encode(tooltip=tooltip, **path))
        else:
            # The points of a continuous score would bury the curve.
            dense = np.diff(individual.lines.offsets).max() > 2 * MOST_MARKED
            mark = base.mark_point(
                size=4 if dense else 30, strokeWidth=1.2, opacity=0.5 if dense else 0.9, fill="transparent"
            )
            layers.append(mark.encode(tooltip=_tooltips(individual)))
    return layers
