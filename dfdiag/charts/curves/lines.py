"""Curves, with their areas, over the curves or points that they came from."""

from dataclasses import replace

import altair as alt
import numpy as np
import polars as pl

from dfdiag.charts.canvas import channels, figure, text
from dfdiag.charts.canvas.columns import ResultGroups, details, numbers
from dfdiag.charts.canvas.layout import Layout, PlotOptions, arrange, check_size, partition
from dfdiag.charts.canvas.plane import CHANCE_LAYER, Plane
from dfdiag.charts.canvas.style import GUIDE, INK, POINTER_TARGET, Spec, font, printing, thick
from dfdiag.charts.canvas.window import clipped
from dfdiag.charts.curves import explore, extras, packing, spacing
from dfdiag.charts.curves.outline import POINT, X, Y, outlines
from dfdiag.charts.curves.summaries import summaries
from dfdiag.errors import InputError, counted
from dfdiag.kernels.arrays import Array
from dfdiag.metrics.free_response import CPM_RATES
from dfdiag.paper import stated, words
from dfdiag.schema.columns.table import Table
from dfdiag.schema.curve import Curves
from dfdiag.schema.ratings.cohorts import HORIZON

# A curve with no more points than this is a rating scale, whose points are marked.
MOST_MARKED = 15
MOST_AREAS_IN_PANEL = 5
PATH: Spec = {"detail": "group:N", "order": "order:Q"}


def curve_chart(
    curves: Curves, individual: Curves | None, estimates: Table | None, options: PlotOptions, log: bool
) -> figure.Chart:
    check_size(curves.groups, "curves")
    # A risk belongs to one horizon, and so does the benefit of treating all.
    layout = arrange(_groups(curves), options, panels=[HORIZON] * (curves.kind.shape == "free"))
    areas = summaries(curves, log, estimates, options.level)
    window, left_out = extras.fitted(curves, layout.window)
    plane = Plane(curves.kinds, log, layout, _legend(layout, areas.full), window, movable=options.explore)
    # Refuses an axis that cannot be drawn, before any curve is laid along it.
    plane.encoding("stroke")
    places, attainable = layout.places(plane.legend), curves.attainable()
    in_panels = areas.brief if estimates is None else areas.full
    rows = plane.chance(curves.lines) + _areas_in_panels(plane, in_panels) + extras.rows(curves, plane, places)
    for curve in np.flatnonzero(curves.lines.defined).tolist():
        observed, rest = outlines(curves, curve, attainable, plane)
        summary = {"summary": in_panels[curve]} if in_panels[curve] else {}
        rows += _described(curves, observed, places[curve] | {"role": "curve"} | summary)
        rows += _vertices(rest, places[curve] | {"role": "continuation"})
    # With a further key they are what was averaged; without, the points that were fitted.
    as_lines = individual is not None and any(name not in layout.groups.names for name in individual.groups.names)
    if individual is not None:
        rows += _individual_rows(individual, plane, as_lines)
    plane = replace(plane, legend_inside=spacing.corner_is_empty(plane, rows))
    packed = len(rows) > packing.MOST_ROWS
    width = 3.0 if as_lines else 1.8 if layout.series.count * layout.panel.count >= curves.groups.count else 1.0
    layers = _layers(curves, individual, plane, thick(width), as_lines=as_lines, packed=packed)
    notes = (
        _notes(curves, log)
        + _band_note(curves, options.level)
        + extras.notes(curves, plane)
        + left_out
        + areas.withheld
    )
    notes += areas.note * (estimates is not None or plane.legend != layout.series.labels)
    rows = packing.pack(rows, plane) if packed else rows
    if not options.explore:
        return figure.assemble(layout, rows, layers, plane.encoding("stroke"), notes).remember(plane)
    added = explore.controls(curves, plane, places, layers)
    chart = figure.assemble(layout, rows + added.rows, added.layers, plane.encoding("stroke"), notes)
    if isinstance(chart, figure.Faceted):
        # Each panel has its figures beside it.
        chart = chart.properties(columns=2).resolve_axis(x="independent", y="independent")
    return chart.add_params(*added.sliders).remember(plane)


def _groups(curves: Curves) -> ResultGroups:
    return ResultGroups(curves.groups.keys, curves.result)


def _layers(
    curves: Curves, individual: Curves | None, plane: Plane, width: float, *, as_lines: bool, packed: bool
) -> list[alt.Chart]:
    steps, layers = curves.kind.shape == "steps", [CHANCE_LAYER, *extras.layers()]
    interpolate = "step-before" if steps and not packed else "linear"
    line: Spec = {"interpolate": interpolate, "strokeJoin": "round", "clip": True}
    drawn, points = packing.layer("curve", packed), channels.layer("point" if packed else "curve")
    if curves.result.has(*curves.kind.band):
        layers.append(drawn.mark_area(opacity=0.15, **line).encode(y="low:Q", y2="high:Q", detail="group:N"))
    if curves.result.has(curves.kind.beside or ""):
        layers.append(
            drawn.mark_line(strokeWidth=thick(1.2), **line).encode(y="beside:Q", color=alt.value(GUIDE), **PATH)
        )
    if individual is not None:
        behind = _individual_layers(individual, line, as_lines, packed)
        layers += clipped(behind) if any(plane.window) else behind
    dashes = channels.series_dash(plane.layout, plane.legend)
    dashed = PATH | {name: plane.with_legend(channel) for name, channel in dashes.items()}
    tooltip = _tooltips(curves, **({"summary": "whole curve"} if curves.kind.summary or plane.log else {}))
    corner: Spec = {"align": "right", "dx": 0 if steps else -thick(6), "fontSize": font()}
    corner |= {"fontWeight": "normal" if printing() else "bold", "dy": {"expr": "datum.dy"}, "clip": False}
    # A precision-recall curve may run through any corner, so its figures stand above the frame.
    in_corner: Spec = {"x": alt.value("width"), "y": alt.value(0 if steps else "height")}
    return [
        *layers,
        channels.layer("continuation").mark_line(strokeWidth=thick(1.2), opacity=0.5, clip=True).encode(**dashed),
        drawn.mark_line(strokeWidth=width, **line).encode(**dashed),
        channels.markers(
            points.transform_filter("datum.marked"),
            plane.layout,
            plane.legend,
            24,
            clip=any(plane.window) or plane.movable,
        ),
        channels.layer("area")
        .mark_text(**corner)
        .encode(text="summary:N", **in_corner, **({"color": {"value": INK}} if printing() else {})),
        points.transform_filter("datum.x_text").mark_circle(**POINTER_TARGET).encode(tooltip=tooltip),
    ]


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
    for panel in range(layout.panel.count):
        inside = np.flatnonzero(layout.panel.of_group == panel)
        series = layout.series.of_group[inside]
        if len(set(series)) == len(inside) <= MOST_AREAS_IN_PANEL:
            for line, curve in enumerate(inside[np.argsort(series)[::-1]]):
                label = plane.legend[layout.series.of_group[curve]]
                # Colour alone names a curve whose label would not fit.
                named = label and (len(label) <= 14 or layout.dash.names or printing())
                summary = f"{label}: {areas[curve]}" if named else areas[curve]
                place = {"panel": panel, "series": label, "dy": -(font() + 3) * (line + 0.7)}
                rows.append(place | {"role": "area", "summary": summary})
    return rows


def _notes(curves: Curves, log: bool) -> list[str]:
    made = dict.fromkeys(stated.corrections(curves.result))
    notes = [words.capitalised(f"{'some curves are ' * (len(made) > 1)}{said}") for said in made if said]
    if curves.averaged:
        sizes = curves.column("n_curves").unique().sort().to_list()
        notes.append(f"Average of {f'{sizes[0]} to ' if len(sizes) > 1 else ''}{counted(sizes[-1], 'curve')}")
        if curves.kind.x.span == "any":
            notes[-1] += ", as far as the shortest of them goes"
        # Other curves run on, flat.
        short = log & (curves.lines.x[curves.lines.offsets[1:] - 1] <= CPM_RATES[0])
        notes += text.not_shown(short.sum(), "average", " ending before 1/8")
    return notes + text.not_shown((~curves.lines.defined).sum(), "undefined curve")


def _band_note(curves: Curves, level: float | None) -> list[str]:
    result, low = curves.result, curves.kind.band[0]
    # Each bin of a calibration curve has its own limits.
    kinds = result.texts("interval").fill_null("pointwise" if curves.kind.spread else "")
    bands = pl.DataFrame([pl.Series(stated.levels(result, level)), kinds])
    bands = bands.filter(~np.isnan(result.numbers(low))).unique(maintain_order=True)
    said = text.either(words.confidence(share, f"{kind} confidence band".lstrip()) for share, kind in bands.rows())
    return [f"Shaded: {said}"] * bool(said)


def _vertices(outline: Array, fields: Spec) -> list[Spec]:
    return [fields | {"order": order, "x": x, "y": y} for order, (x, y, _) in enumerate(outline.round(7).tolist())]


def _described(curves: Curves, outline: Array, fields: Spec) -> list[Spec]:
    """Give the vertices, with a tooltip and any further heights on those that are points of the curve."""
    kind, rows, real = curves.kind, _vertices(outline, fields), np.flatnonzero(outline[:, POINT] >= 0)
    source = curves.rows[outline[real, POINT].astype(np.int64)]
    columns: Spec = details(curves.result, kind.details, source)
    for field, name in zip(("low", "high", "beside"), (*kind.band, kind.beside), strict=True):
        if name and curves.result.has(name):
            columns[field] = [y if np.isfinite(y) else None for y in numbers(curves.result, name)[source].tolist()]
    marked = len(real) <= MOST_MARKED + 1 and ("threshold" in columns or kind.shape == "free")
    for i, vertex in enumerate(real):
        x, y, _ = outline[vertex]
        rows[vertex] |= {name: values[i] for name, values in columns.items()}
        rows[vertex] |= {"x_text": text.number(x), "y_text": text.number(y)}
        if marked and (x or y):
            rows[vertex]["marked"] = True
    return rows


def _tooltips(curves: Curves, **more: str) -> list[alt.Tooltip]:
    counts = {name: name for name in details(curves.result, curves.kind.details, curves.rows[:0])}
    return channels.tooltips(
        _groups(curves), x_text=curves.kind.x.column, y_text=curves.kind.y.column, **counts, **more
    )


def _individual_rows(individual: Curves, plane: Plane, as_lines: bool) -> list[Spec]:
    """Place the curves that share a drawn curve's keys."""
    drawn, groups = plane.layout.groups, _groups(individual)
    if not groups.count:
        raise InputError("individual= has no rows. Check the filter that made it, or leave it out.")
    related = np.array([bool(matches) for matches in partition(drawn, drawn.names).matches(groups)])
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


def _individual_layers(individual: Curves, line: Spec, as_lines: bool, packed: bool) -> list[alt.Chart]:
    layers = [
        packing.layer("individual", packed),
        packing.layer("individual_apart", packed).encode(color=alt.value(GUIDE)),
    ]
    if as_lines:
        tooltip = channels.tooltips(_groups(individual))
        return [
            base.mark_line(strokeWidth=thick(1), opacity=0.3, **line).encode(tooltip=tooltip, **PATH) for base in layers
        ]
    # The points of a continuous score would bury the curve.
    size, opacity = (4, 0.5) if np.diff(individual.lines.offsets).max() > 2 * MOST_MARKED else (30, 0.9)
    mark: Spec = {"size": thick(size), "opacity": opacity, "strokeWidth": thick(1.2), "fill": "transparent"}
    return [base.mark_point(**mark).encode(tooltip=_tooltips(individual)) for base in layers]
