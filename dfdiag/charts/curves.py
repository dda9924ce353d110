"""Curves, with their areas, over the curves or points that they came from."""

import altair as alt
import numpy as np

from dfdiag.charts import channels, extras, figure, text
from dfdiag.charts.columns import details, numbers
from dfdiag.charts.layout import Layout, Wishes, arrange, check_size, partition
from dfdiag.charts.outline import POINT, X, Y, outlines
from dfdiag.charts.plane import CHANCE_LAYER, Plane
from dfdiag.charts.style import GUIDE, POINTER_TARGET, Spec
from dfdiag.kernels.arrays import Array
from dfdiag.metrics.free_response import CPM_RATES
from dfdiag.schema.curve import Curves
from dfdiag.schema.errors import InputError, counted

# A curve with no more points than this is a rating scale, whose points are marked.
MOST_MARKED = 15
MOST_AREAS_IN_PANEL = 5
PATH: Spec = {"detail": "group:N", "order": "order:Q"}


def curve_chart(curves: Curves, individual: Curves | None, wishes: Wishes, log: bool) -> figure.Chart:
    check_size(curves.groups, "curves")
    layout, areas, steps = arrange(curves.groups, wishes), _areas(curves, log), curves.kind.shape == "steps"
    plane = Plane(curves.kinds, log, layout, _legend(layout, areas), extras.heights(curves))
    places, attainable = layout.places(plane.legend), curves.attainable()
    rows = (
        plane.chance(curves.lines)
        + _areas_in_panels(plane, areas)
        + extras.rows(curves, plane, plane.layout.places(plane.legend))
    )
    for curve in np.flatnonzero(curves.lines.defined).tolist():
        observed, rest = outlines(curves, curve, attainable, plane)
        summary = {"summary": areas[curve]} if areas[curve] else {}
        rows += _described(curves, observed, places[curve] | {"role": "curve"} | summary)
        rows += _vertices(rest, places[curve] | {"role": "continuation"})

    line: Spec = {"interpolate": "step-before" if steps else "linear", "strokeJoin": "round", "clip": True}
    dashed, layers = PATH | channels.series_dash(layout, plane.legend), [CHANCE_LAYER, *extras.layers()]
    width = 1.8 if layout.series.count * layout.panel.count >= curves.groups.count else 1.0
    drawn = channels.layer("curve")
    if {*curves.kind.band} <= {*curves.table.names}:
        band = drawn.mark_area(opacity=0.15, **line)
        layers.append(band.encode(y="low:Q", y2="high:Q", detail="group:N"))
    if curves.kind.beside in curves.table.names:
        layers.append(drawn.mark_line(strokeWidth=1.2, clip=True).encode(y="beside:Q", color=alt.value(GUIDE), **PATH))
    if individual is not None:
        # With a further key they are what was averaged; without, the points that were fitted.
        as_lines = any(name not in layout.groups.names for name in individual.groups.names)
        rows += _individual_rows(individual, plane, as_lines)
        layers += _individual_layers(individual, line, as_lines)
        width = 3.0 if as_lines else width
    tooltip = _tooltips(curves, **({"summary": "whole curve"} if any(areas) else {}))
    corner: Spec = {"align": "left", "dx": 6} if steps else {"align": "right", "dx": -6}
    layers += [
        channels.layer("continuation").mark_line(strokeWidth=1.2, opacity=0.5).encode(**dashed),
        drawn.mark_line(strokeWidth=width, **line).encode(**dashed),
        drawn.transform_filter("datum.marked").mark_circle(size=24, opacity=1, clip=bool(plane.heights)),
        channels.layer("area").mark_text(fontSize=11, fontWeight="bold", **corner).encode(text="summary:N"),
        drawn.transform_filter("datum.x_text").mark_circle(**POINTER_TARGET).encode(tooltip=tooltip),
    ]
    return figure.assemble(layout, rows, layers, plane.encoding("stroke"), _notes(curves, log)).remember(plane)


def _areas(curves: Curves, log: bool) -> list[str]:
    summary = curves.kind.summary
    if log and not curves.averaged:
        summary = "CPM", lambda lines: np.mean([lines.height(rate) for rate in CPM_RATES], axis=0)
    if summary is None:
        return [""] * curves.lines.count
    return [f"{summary[0]} {text.number(value)}" for value in summary[1](curves.lines)]


def _legend(layout: Layout, areas: list[str]) -> list[str]:
    """Add its area to each entry that stands for one curve."""
    labels = layout.series.labels
    if layout.series.count < layout.groups.count or not any(areas):
        return labels
    ordered = [areas[curve] for curve in np.argsort(layout.series.of_group)]
    return [f"{label} ({area})" if label else area for label, area in zip(labels, ordered, strict=True)]


def _areas_in_panels(plane: Plane, areas: list[str]) -> list[Spec]:
    """Write the areas in the corner of each panel, when one legend serves several."""
    layout, rows = plane.layout, []
    if plane.legend != layout.series.labels or not any(areas):
        return []
    x = CPM_RATES[-1] if plane.log else 0 if plane.kind.shape == "steps" else 1
    for panel in range(layout.panel.count):
        inside = np.flatnonzero(layout.panel.of_group == panel)
        series = layout.series.of_group[inside]
        if len(set(series)) == len(inside) <= MOST_AREAS_IN_PANEL:
            for line, curve in enumerate(inside[np.argsort(series)[::-1]]):
                label = plane.legend[layout.series.of_group[curve]]
                # Colour alone names a curve whose label would not fit.
                named = label and (len(label) <= 14 or layout.dash.names)
                summary = f"{label}: {areas[curve]}" if named else areas[curve]
                place = {"panel": panel, "series": label, "x": x, "y": 0.05 + 0.07 * line}
                rows.append(place | {"role": "area", "summary": summary})
    return rows


def _notes(curves: Curves, log: bool) -> list[str]:
    notes = []
    if curves.averaged:
        sizes = curves.column("n_curves").unique().sort().to_list()
        notes.append(f"Average of {f'{sizes[0]} to ' if len(sizes) > 1 else ''}{counted(sizes[-1], 'curve')}")
        # Any other curve runs on, flat.
        short = log & (curves.lines.x[curves.lines.offsets[1:] - 1] <= CPM_RATES[0])
        notes += text.not_shown(short.sum(), "average", " ending before 1/8")
    return notes + text.not_shown((~curves.lines.defined).sum(), "undefined curve")


def _vertices(outline: Array, fields: Spec) -> list[Spec]:
    return [fields | {"order": order, "x": x, "y": y} for order, (x, y, _) in enumerate(outline.round(7).tolist())]


def _described(curves: Curves, outline: Array, fields: Spec) -> list[Spec]:
    """Give the vertices, with a tooltip and any further heights on those that are points of the curve."""
    kind, rows, real = curves.kind, _vertices(outline, fields), np.flatnonzero(outline[:, POINT] >= 0)
    source = curves.rows[outline[real, POINT].astype(np.int64)]
    columns: Spec = details(curves.table, kind.details, source)
    for field, name in zip(("low", "high", "beside"), (*kind.band, kind.beside), strict=True):
        if name in curves.table.names:
            columns[field] = [y if np.isfinite(y) else None for y in numbers(curves.table, name)[source].tolist()]
    marked = len(real) <= MOST_MARKED + 1 and ("threshold" in columns or kind.shape == "free")
    for i, vertex in enumerate(real):
        x, y, _ = outline[vertex]
        rows[vertex] |= {name: values[i] for name, values in columns.items()}
        rows[vertex] |= {"x_text": text.number(x), "y_text": text.number(y)}
        if marked and (x or y):
            rows[vertex]["marked"] = True
    return rows


def _tooltips(curves: Curves, **more: str) -> list[alt.Tooltip]:
    counts = {name: name for name in details(curves.table, curves.kind.details, curves.rows[:0])}
    return channels.tooltips(curves.groups, x_text=curves.kind.x.column, y_text=curves.kind.y.column, **counts, **more)


def _individual_rows(individual: Curves, plane: Plane, as_lines: bool) -> list[Spec]:
    """Place the curves that share a drawn curve's keys."""
    drawn, groups = plane.layout.groups, individual.groups
    if not groups.count:
        raise InputError("individual= has no rows. Check the filter that made it, or leave it out.")
    related = np.array([bool(found) for found in partition(drawn, drawn.names).matches(groups)])
    if not related.any():
        raise InputError(
            f"individual= holds {groups.describe(~related)}, and the chart shows "
            f"{drawn.describe(np.arange(drawn.count))}. Pass curves of the same kind and keys."
        )
    check_size(groups.take(np.flatnonzero(related)), "individual curves")
    places, attainable, rows = plane.places(groups, "individual"), individual.attainable(), []
    for curve in np.flatnonzero(related & individual.lines.defined).tolist():
        observed, rest = outlines(individual, curve, attainable, plane)
        points = observed[(observed[:, POINT] >= 0) & (observed[:, X] + observed[:, Y] > 0)]
        for place in (place | {"group": curve} for place in places[curve]):
            rows += _vertices(np.vstack([observed, rest]), place) if as_lines else _described(individual, points, place)
    return rows


def _individual_layers(individual: Curves, line: Spec, as_lines: bool) -> list[alt.Chart]:
    layers = [channels.layer("individual"), channels.layer("individual_apart").encode(color=alt.value(GUIDE))]
    if as_lines:
        tooltip = channels.tooltips(individual.groups)
        return [base.mark_line(strokeWidth=1, opacity=0.3, **line).encode(tooltip=tooltip, **PATH) for base in layers]
    # The points of a continuous score would bury the curve.
    size, opacity = (4, 0.5) if np.diff(individual.lines.offsets).max() > 2 * MOST_MARKED else (30, 0.9)
    mark: Spec = {"size": size, "opacity": opacity, "strokeWidth": 1.2, "fill": "transparent"}
    return [base.mark_point(**mark).encode(tooltip=_tooltips(individual)) for base in layers]
