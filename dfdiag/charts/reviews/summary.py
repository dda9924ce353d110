"""A pooled review on the ROC plane: its summary point and curve, both regions, and the studies."""

import altair as alt
import numpy as np

from dfdiag.charts.canvas import channels, figure, text
from dfdiag.charts.canvas.columns import ResultGroups
from dfdiag.charts.canvas.layout import PlotOptions, arrange, check_size
from dfdiag.charts.canvas.plane import CHANCE_LAYER, Plane
from dfdiag.charts.canvas.style import Spec, printing, thick
from dfdiag.charts.reviews.studies import TOOLTIP, place_studies
from dfdiag.inference.reviews.sroc import Pooled
from dfdiag.kernels.arrays import Array
from dfdiag.paper import stated, words
from dfdiag.schema.columns.table import Table

# The area of the largest study's circle, and the least that can be seen.
LARGEST, SMALLEST = 330, 8
# An ellipse has more points than a picture needs.
EVERY = 4


def has_point(pooled: Pooled) -> Array:
    """Flag the fits of both rates."""
    return ~np.isnan(pooled.mean.sum(axis=1))


def summary_chart(pooled: Pooled, individual: Table | None, options: PlotOptions) -> figure.Chart:
    from scipy.special import expit

    options.refuse("a review's chart", "dash")
    check_size(pooled.groups, "fits")
    groups, level = ResultGroups(pooled.groups.keys, pooled.result), stated.levels(pooled.result, options.level)
    layout, level, drawn = arrange(groups, options), level[pooled.rows], has_point(pooled)
    plane, places = Plane(["sroc"], False, layout, layout.series.labels), layout.places()
    regions = {role: pooled.region(level, prediction=role == "prediction") for role in ("confidence", "prediction")}
    rows = plane.chance()
    for fit in np.flatnonzero(drawn):
        for role, (x, y) in regions.items():
            closed = [*range(0, x.shape[1], EVERY), 0]
            rows += _line(x[fit, closed], y[fit, closed], places[fit] | {"role": role})
        tpr, specificity = expit(pooled.mean[fit]).tolist()
        written = {"sensitivity": text.number(tpr), "specificity": text.number(specificity)}
        rows.append(places[fit] | {"role": "summary", "x": 1 - specificity, "y": tpr} | written)
    for place, x, y in zip(places, *pooled.curves(), strict=True):
        rows += _line(x, y, place | {"role": "curve"})
    roles, shares = {row["role"] for row in rows}, level[drawn]
    keys = {"confidence": "Shaded", "prediction": "Dashed"}
    notes = [
        f"{look}: {text.either(words.confidence(share, f'{role} region') for share in shares)}"
        for role, look in keys.items()
        if role in roles
    ]
    notes = ["Solid: summary point" + " and curve" * ("curve" in roles), *notes]
    if individual is not None:
        studies = place_studies(individual, groups)
        cells, cases = studies.cells, studies.cells.add("tp fp tn fn")
        areas = thick(1) * np.maximum(LARGEST * cases / cases.max(initial=1), SMALLEST)
        spots = np.column_stack([cells.fp / cells.add("fp tn"), cells.tp / cells.add("tp fn"), areas]).tolist()
        rows += [
            places[fit] | described | {"role": "study", "x": x, "y": y, "area": area}
            for fit, described, (x, y, area) in zip(studies.group, studies.described, spots, strict=True)
        ]
        notes += ["Open: studies, sized by their cases", *studies.notes]
    notes += text.not_shown(int((~drawn).sum()), "pool", " with no fit of both rates")
    encoding = plane.encoding("circle")
    if printing() and layout.series.names:
        encoding["color"]["legend"]["symbolType"] = channels.series_shape(layout, field="value")
    return figure.assemble(layout, rows, _layers(plane), encoding, notes).remember(plane)


def _line(x: Array, y: Array, fields: Spec) -> list[Spec]:
    points = np.column_stack([x, y])[~np.isnan(x + y)].round(5).tolist()
    return [fields | {"order": order, "x": x, "y": y} for order, (x, y) in enumerate(points)]


def _layers(plane: Plane) -> list[alt.Chart]:
    layout, path = plane.layout, {"detail": "group:N", "order": "order:Q"}
    of_study = channels.tooltips(layout.groups, **TOOLTIP)
    of_summary = channels.tooltips(layout.groups, sensitivity="sensitivity", specificity="specificity")
    inside = {"fill": alt.Fill("series:N", scale=plane.encoding("circle")["color"]["scale"], legend=None)}
    shape: Spec = {"shape": channels.series_shape(layout)} if printing() else {}
    return [
        CHANCE_LAYER,
        channels.layer("confidence").mark_line(strokeWidth=thick(0.8), fillOpacity=0.18).encode(**path, **inside),
        channels.layer("prediction").mark_line(strokeWidth=thick(1.2), strokeDash=[5, 3]).encode(**path),
        channels.layer("study")
        .mark_point(size={"expr": "datum.area"}, strokeWidth=thick(1), opacity=0.65, **shape)
        .encode(tooltip=of_study),
        channels.layer("curve").mark_line(strokeWidth=thick(1.8)).encode(**path),
        channels.markers(channels.layer("summary"), layout, None, 90).encode(tooltip=of_summary),
    ]
