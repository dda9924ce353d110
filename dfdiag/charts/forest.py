"""Forest plots: a line for each estimate, with its interval and its numbers."""

import math
from dataclasses import dataclass

import altair as alt

from dfdiag.charts import channels, figure, text
from dfdiag.charts.layout import Layout
from dfdiag.charts.style import GUIDE, INK, Spec

WIDTH, LINE = 300, 20
Forest = figure.Layered | alt.VConcatChart


@dataclass(frozen=True)
class Scale:
    """What a panel's axis measures, and where it is ruled."""

    title: str
    null: float | None = None
    ratio: bool = False


@dataclass(frozen=True)
class Entry:
    """One line. NaN stands for a number that is undefined or was not computed."""

    group: int
    scale: Scale
    label: str
    estimate: float
    low: float = math.nan
    high: float = math.nan
    margin: float = math.nan
    remark: str = ""
    # A joint test has a verdict, but nothing to estimate.
    remark_only: bool = False


def forest_chart(layout: Layout, entries: list[Entry], caption: list[str]) -> Forest:
    """Stack a panel for each scale and facet. The panels of one scale span the same range."""
    places, panels = layout.places(), []
    for scale in dict.fromkeys(entry.scale for entry in entries):
        alike = [entry for entry in entries if entry.scale == scale]
        axis = _axis(scale, alike)
        for panel, phrases in enumerate(layout.panel.phrases):
            if inside := [entry for entry in alike if places[entry.group]["panel"] == panel]:
                chart = _panel(layout, places, inside, axis, _decimals(alike))
                panels.append(([", ".join(phrases)] if phrases else [], chart))
    if len(panels) == 1:
        return panels[0][1].properties(**figure.heading(layout.title, [*caption, *panels[0][0]]))
    headed = (chart.properties(**figure.heading(None, header)) for header, chart in panels)
    return alt.vconcat(*headed, **figure.heading(layout.title, caption))


def _axis(scale: Scale, entries: list[Entry]) -> Spec:
    values = [value for entry in entries for value in (entry.estimate, entry.low, entry.high, entry.margin)]
    values = [value for value in [*values, math.nan if scale.null is None else scale.null] if math.isfinite(value)]
    low, high = min(values, default=0.0), max(values, default=1.0)
    if scale.ratio and low > 0:
        return {"type": "log", "domain": [low / 1.3, high * 1.3], "nice": False}
    room = 0.06 * (high - low) or 0.05 * (abs(high) or 1.0)
    return {"domain": [low - room, high + room], "nice": False, "zero": False}


def _decimals(entries: list[Entry]) -> int:
    """Show three decimals, or enough for three digits of the largest number."""
    values = [value for entry in entries for value in (entry.estimate, entry.low, entry.high)]
    largest = max((abs(value) for value in values if math.isfinite(value)), default=0.0)
    return 2 if largest >= 10 else 3 if largest >= 0.01 or largest < 1e-12 else 2 - math.floor(math.log10(largest))


def _written(entry: Entry, decimals: int) -> str:
    estimate, low, high = (text.number(value, decimals) for value in (entry.estimate, entry.low, entry.high))
    if not math.isnan(entry.low) or not math.isnan(entry.high):
        estimate += f" [{low}, {high}]"
    return entry.remark or "undefined" if entry.remark_only else ", ".join(filter(None, [estimate, entry.remark]))


def _panel(layout: Layout, places: list[Spec], entries: list[Entry], axis: Spec, decimals: int) -> figure.Layered:
    scale, (left, right) = entries[0].scale, axis["domain"]
    rows: list[Spec] = [] if scale.null is None else [{"role": "null", "x": scale.null}]
    rows += [{"role": "margin", "x": x} for x in sorted({e.margin for e in entries if not math.isnan(e.margin)})]
    for line, entry in enumerate(entries):
        place = {"y": line, "series": places[entry.group]["series"]}
        rows.append(place | {"role": "numbers", "label": _written(entry, decimals)})
        if math.isfinite(entry.estimate):
            rows.append(place | {"role": "estimate", "x": entry.estimate})
        if entry.low <= entry.high:
            # An unbounded interval runs to the edge.
            low, high = (min(max(end, left), right) for end in (entry.low, entry.high))
            rows.append(place | {"role": "interval", "x": low, "x_end": high})
    labels = channels.lookup([entry.label for entry in entries])
    plain: Spec = {"ticks": False, "domain": False, "labelPadding": 6, "labelLimit": 0}
    y_axis = channels.position(None, {"domain": [*range(len(entries))]}, "ordinal", labelExpr=labels, **plain)
    x_axis = channels.position(scale.title, axis, tickCount=5, labelSeparation=4, labelFlush=False)
    x, y = channels.axes(x=x_axis, y=y_axis).values()
    # Each line's label names its colour, and a legend would cover the numbers.
    color = channels.series_color(layout, symbol="square")
    color["legend"] = None
    margin = channels.layer("margin").encode(x=x)
    numbers = channels.layer("numbers").mark_text(align="left", dx=10, fontSize=11)
    layers = [
        channels.layer("null").mark_rule(color=GUIDE).encode(x=x),
        margin.mark_rule(color=INK, strokeDash=[4, 3]),
        margin.mark_text(text="margin", baseline="bottom", dy=-2, fontSize=10).encode(y=alt.value(0)),
        channels.layer("interval").mark_rule(strokeWidth=1.8).encode(x=x, x2="x_end:Q", y=y, color=color),
        channels.layer("estimate").mark_square(size=55, opacity=1).encode(x=x, y=y, color=color),
        numbers.encode(x=alt.value("width"), y=y, text="label:N"),
    ]
    height = LINE * len(entries) + 8
    return figure.Layered(data={"values": rows}, layer=figure.in_use(layers, rows), width=WIDTH, height=height)
