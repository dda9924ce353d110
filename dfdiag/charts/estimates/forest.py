"""Forest plots: a line for each estimate, with its interval, its cases and its numbers, under headings."""

import math
from dataclasses import dataclass, replace

import altair as alt

from dfdiag.charts.canvas import channels, figure
from dfdiag.charts.canvas.layout import Layout
from dfdiag.charts.canvas.style import COLUMN, GUIDE, INK, Spec, font, printing, thick
from dfdiag.paper import words

WIDTH, NARROWEST = 240, 44
INDENT = "\u00a0" * 3

Forest = figure.Layered | alt.VConcatChart


@dataclass(frozen=True)
class Scale:
    """What a panel's axis measures, where it is ruled, and the headings of its columns."""

    title: str
    null: float | None = None
    ratio: bool = False
    heading: str = ""
    cases: str = "Cases"


@dataclass(frozen=True)
class Entry:
    """One line. NaN stands for a number that is undefined or was not computed."""

    group: int
    scale: Scale
    label: str
    estimate: float
    low: float = math.nan
    high: float = math.nan
    # What the limits are, as in "95% CI".
    confidence: str = "CI"
    # The heading that it stands under.
    section: str = ""
    cases: str = ""
    # A line to rule, and its name.
    rule: tuple[float, str] = (math.nan, "")
    remark: str = ""
    # A joint test has a verdict, but nothing to estimate.
    remark_only: bool = False
    # What stands beside its section's heading.
    section_remark: str = ""
    # Whether it is of all the cases, which the panel's other lines divide.
    is_overall: bool = False


@dataclass(frozen=True)
class _Line:
    label: str = ""
    bold: bool = False
    texts: tuple[str, str, str] = ("", "", "")
    entry: Entry | None = None
    # Text that starts at the left edge, and may run across the plot.
    across: str = ""
    # Whether the label alone is bold.
    is_section: bool = False


def forest_chart(layout: Layout, entries: list[Entry], caption: list[str], stub: str = "") -> Forest:
    """Stack a panel for each scale and facet. Those of one scale span the same range, and all share their columns.

    `stub` heads the lines' labels.
    """
    places, panels = layout.places(), []
    for scale in dict.fromkeys(entry.scale for entry in entries):
        alike = [entry for entry in entries if entry.scale == scale]
        for panel, phrases in enumerate(layout.panel.headers):
            if inside := [entry for entry in alike if places[entry.group]["panel"] == panel]:
                panels.append((", ".join(phrases), _axis(scale, alike), scale, _lines(inside, _decimals(alike), stub)))
    widths = _widths([line for *_, lines in panels for line in lines])
    if printing() and COLUMN - sum(widths) < NARROWEST + 12:
        panels = [(*rest, _on_more_lines(lines, widths)) for *rest, lines in panels]  # type: ignore[misc]
        widths = _widths([line for *_, lines in panels for line in lines])
    charts = [(header, _panel(layout, scale, lines, axis, widths)) for header, axis, scale, lines in panels]
    if len(charts) == 1:
        return charts[0][1].properties(
            **figure.heading(layout.title, [*caption, *filter(None, [charts[0][0]])], "bounds")
        )
    headed = (chart.properties(**figure.heading(None, [header] * bool(header), "bounds")) for header, chart in charts)
    return alt.vconcat(*headed, spacing=font(20), **figure.heading(layout.title, caption, "bounds"))


def _axis(scale: Scale, entries: list[Entry]) -> Spec:
    values = [value for entry in entries for value in (entry.estimate, entry.low, entry.high, entry.rule[0])]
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


def _lines(entries: list[Entry], decimals: int, stub: str) -> list[_Line]:
    """Write the heading and the entries. If their limits differ in level, each line states its own."""
    scale, levels = entries[0].scale, {entry.confidence for entry in entries if not math.isnan(entry.low)}
    heading = (scale.heading or "Estimate") + f" ({min(levels) if len(levels) == 1 else 'CI'})" * bool(levels)
    lines = [_Line(stub, bold=True, texts=(scale.cases * any(entry.cases for entry in entries), heading, ""))]
    section = ""
    for entry in entries:
        if entry.section != section:
            section = entry.section
            lines.append(_Line(section, bold=True, texts=("", entry.section_remark, ""), is_section=True))
        written = words.with_interval(entry.estimate, entry.low, entry.high, decimals, "undefined")
        written += f", {entry.confidence}" * (len(levels) > 1 and not math.isnan(entry.low))
        texts = ("", entry.remark or "undefined", "") if entry.remark_only else (entry.cases, written, entry.remark)
        lines.append(_Line(INDENT * bool(section) + entry.label, texts=texts, entry=entry))
    return lines


def text_width(text: str, bold: bool) -> float:
    """Estimate how wide a sans-serif face sets this, with a gap after it."""
    ems = sum(
        0.29 if letter in " \u00a0.,:;/()ijltf'" else 0.76 if letter.isupper() or letter in "mw%" else 0.56
        for letter in text
    )
    return font() * (ems * (1.07 if bold else 1) + 1) if text else 0.0


def _widths(lines: list[_Line]) -> list[float]:
    """Give the widths of the four columns: labels, cases, numbers and remarks."""
    cells = [[text_width(text, line.bold) for text in (line.label, *line.texts)] for line in lines]
    return [max(column) for column in zip(*cells, strict=True)]


def _on_more_lines(lines: list[_Line], widths: list[float]) -> list[_Line]:
    """Make room in a narrow column: remarks move below their line and, if that is not enough, labels above it."""
    narrow, too_wide = [], COLUMN - sum(widths[:3]) < NARROWEST + 12
    for line in lines:
        rest = replace(line, texts=(*line.texts[:2], ""))
        if too_wide and line.label:
            narrow.append(_Line(bold=line.bold, across=line.label))
            rest = replace(rest, label="")
        narrow += [rest] * bool(rest.label or any(rest.texts))
        narrow += [_Line(texts=("", part, "")) for part in line.texts[2].split(", ") if part]
    return narrow


def _panel(layout: Layout, scale: Scale, lines: list[_Line], axis: Spec, widths: list[float]) -> figure.Layered:
    places, (left, right), step = layout.places(), axis["domain"], 12 if printing() else 20
    width = max(round(COLUMN - sum(widths) - 14), 20) if printing() else WIDTH
    rules = {line.entry.rule for line in lines if line.entry and not math.isnan(line.entry.rule[0])}
    rows: list[Spec] = [] if scale.null is None else [{"role": "null", "x": scale.null}]
    rows += [{"role": "rule", "x": x, "y": 0, "label": name} for x, name in sorted(rules)]
    overall = [line.entry.estimate for line in lines if line.entry and line.entry.is_overall]
    rows += [{"role": "overall", "x": x} for x in overall if len(overall) == 1 and math.isfinite(x)]
    starts = [-widths[0], *(width + font() + sum(widths[1:column]) for column in (1, 2, 3))]
    for y, line in enumerate(lines):
        written = ((start, text) for start, text in zip(starts, (line.across, *line.texts), strict=True) if text)
        for at, text in written:
            is_bold = line.bold and (not line.is_section or text == line.across)
            rows.append({"role": "heading" if is_bold else "numbers", "y": y, "at": at, "label": text})
        if entry := line.entry:
            place = {"y": y, "series": places[entry.group]["series"]}
            if math.isfinite(entry.estimate):
                rows.append(place | {"role": "estimate", "x": entry.estimate})
            if entry.low <= entry.high:
                # An unbounded interval runs to the edge.
                low, high = (min(max(end, left), right) for end in (entry.low, entry.high))
                rows.append(place | {"role": "interval", "x": low, "x_end": high})
    plain: Spec = {"ticks": False, "domain": False, "labelAlign": "left", "labelPadding": widths[0], "labelLimit": 0}
    plain["labelFontWeight"] = {"expr": channels.lookup(["bold" if line.bold else "normal" for line in lines])}
    labels = channels.lookup([line.label for line in lines])
    y_axis = channels.position(None, {"domain": [*range(len(lines))]}, "ordinal", labelExpr=labels, **plain)
    x_axis = channels.position(
        scale.title, axis, tickCount=max(width // 45, 2), labelSeparation=4, labelFlush=False, grid=False
    )
    x, y = channels.axes(x=x_axis, y=y_axis).values()
    # Each line's label names its colour, and a legend would cover the numbers.
    color: alt.Color | Spec = channels.series_color(layout, symbol="square")
    color["legend"] = None
    color = {"value": INK} if printing() else color
    rule, below_headings = channels.layer("rule").encode(x=x), {"y": alt.value(step), "y2": alt.value("height")}
    column: Spec = {"align": "left", "fontSize": font(), "color": INK, "x": {"expr": "datum.at"}}
    layers = [
        channels.layer("null").mark_rule(color=GUIDE).encode(x=x, **below_headings),
        channels.layer("overall").mark_rule(color=INK, strokeDash=[1, 2]).encode(x=x, **below_headings),
        rule.mark_rule(color=INK, strokeDash=[4, 3], strokeWidth=thick(1)).encode(**below_headings),
        rule.mark_text(fontSize=font(10), color=INK).encode(y=y, text="label:N"),
        channels.layer("interval").mark_rule(strokeWidth=thick(1.8)).encode(x=x, x2="x_end:Q", y=y, color=color),
        channels.layer("estimate").mark_square(size=thick(thick(55)), opacity=1).encode(x=x, y=y, color=color),
        channels.layer("heading").mark_text(fontWeight="bold", **column).encode(y=y, text="label:N"),
        channels.layer("numbers").mark_text(**column).encode(y=y, text="label:N"),
    ]
    return figure.Layered(
        data={"values": rows}, layer=figure.in_use(layers, rows), width=width, height=step * len(lines)
    )
