"""Deeks' funnel plot: each study's odds ratio against its size, with the line whose slope is tested."""

import numpy as np

from dfdiag.charts.canvas import channels, figure, text
from dfdiag.charts.canvas.columns import numbers, one_row_each
from dfdiag.charts.canvas.layout import PlotOptions, arrange
from dfdiag.charts.canvas.style import INK, Spec, font, thick
from dfdiag.charts.reviews.studies import TOOLTIP, place_studies
from dfdiag.errors import InputError
from dfdiag.inference.reviews.deeks import Funnel
from dfdiag.schema.columns.table import Table
from dfdiag.schema.results.kinds import Result


def funnel_chart(result: Result, individual: Table, options: PlotOptions) -> figure.Chart:
    options.refuse("a funnel plot", "color", "dash")
    order, groups = one_row_each(result, [result.table.key(name) for name in result.keys])
    layout, studies = arrange(groups, options, panels=groups.names), place_studies(individual, groups)
    if layout.panel.count < groups.count:
        raise InputError("Each funnel needs a panel of its own. Leave out facet=, or filter the frame.")
    (tp, fp, tn, fn), places = studies.cells, layout.places()
    funnel = Funnel.of(np.column_stack([tp, tn]), np.column_stack([tp + fn, tn + fp]))
    x, y = np.exp(funnel.log_odds_ratio), funnel.weight**-0.5
    rows: list[Spec] = [
        places[group] | described | {"role": "study", "x": across, "y": down}
        for group, described, across, down in zip(studies.group, studies.described, x.tolist(), y.tolist(), strict=True)
    ]
    slopes, p_values = (numbers(result, name)[order] for name in ("estimate", "p_value"))
    for group in np.flatnonzero(~np.isnan(slopes)):
        inside = studies.group == group
        own = Funnel(*(values[inside] for values in funnel))
        if inside.sum() < 3 or not np.isclose(own.slope()[0], slopes[group], rtol=1e-4, atol=1e-6):
            raise InputError(
                f"individual= does not give the slope in {groups.describe(np.array([group]))}. Pass the tables that "
                "were tested."
            )
        ends, centre = np.array([y[inside].min(), y[inside].max()]), np.average(y[inside], weights=own.weight)
        fitted = np.exp(np.average(own.log_odds_ratio, weights=own.weight) + slopes[group] * (ends - centre))
        rows += [places[group] | {"role": "line", "x": a, "y": b} for a, b in np.column_stack([fitted, ends]).tolist()]
        rows.append(places[group] | {"role": "test", "label": text.p_value(p_values[group])})
    ratios = [row["x"] for row in rows if "x" in row] or [1.0]
    low, high = int(np.floor(np.log10(min(ratios)))), int(np.floor(np.log10(max(ratios)))) + 1
    ticks = [10.0**power for power in range(low, high + 1)]
    scale = {"type": "log", "domain": [ticks[0], ticks[-1]]}
    axes = channels.axes(
        x=channels.position("Diagnostic odds ratio", scale, values=ticks, format=",~f", labelOverlap=True),
        y=channels.position("1/√(effective sample size)", {"reverse": True, "zero": True}, tickCount=5),
    )
    corner: Spec = {"x": 6, "y": 6, "align": "left", "baseline": "top"}
    layers = [
        channels.layer("line").mark_line(strokeWidth=thick(1.2), strokeDash=[5, 3], color=INK).encode(**axes),
        channels.layer("study")
        .mark_circle(size=thick(45), opacity=0.8)
        .encode(**axes, color=channels.series_color(layout), tooltip=channels.tooltips(groups, **TOOLTIP)),
        channels.layer("test").mark_text(fontSize=font(), color=INK, **corner).encode(text="label:N"),
    ]
    return figure.assemble(layout, rows, layers, {}, ["Dashed: Deeks' regression line", *studies.notes])
