"""Forest plots: a line for each estimate, with its interval, its cases and its numbers, under headings."""

import math
from dataclasses import dataclass, replace
from itertools import zip_longest

import altair as alt

from dfdiag.charts.canvas import channels, figure
from dfdiag.charts.canvas.layout import Layout
from dfdiag.charts.canvas.style import COLUMN, GUIDE, INK, Spec, font, printing, thick
from dfdiag.charts.canvas.window import Limits, zoomed
from dfdiag.paper import words

WIDTH, PAIRED_WIDTH, NARROWEST = 240, 150, 44
# On a screen, the second of each stands to the right of the first.
PAIRS = {"sensitivity": "specificity", "ppv": "npv", "positive percent": "negative percent"}
INDENT = "\u00a0" * 3

Forest = figure.Layered | alt.VConcatChart | alt.HConcatChart


@dataclass(frozen=True)
class Scale:
    """What a panel's axis measures, where it is ruled, and the headings of its columns."""

    title: str
    null: float | None = None
    ratio: bool = False
    heading: str = ""
    # Tabs divide this, and each line's `cases`, into columns.
    cases: str = "Cases"
    # Whether the axis runs from 0 to 1, for rates so rough that two decimals do.
    coarse: bool = False
    # Whether `xlim` passes it by when there are other scales, as it must a difference beside its estimates.
    is_secondary: bool = False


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


@dataclass(frozen=True)
class _Panel:
    header: str
    axis: Spec
    scale: Scale
    lines: list[_Line]
    limits: Limits | None


def forest_chart(layout: Layout, entries: list[Entry], caption: list[str], stub: str = "") -> Forest:
    """Stack a panel for each scale and facet. Those of one scale span the same range, and all share their columns.

    `PAIRS` stand side by side, except in print, where one column has no room. `stub` heads the lines' labels.
    """
    places, panels = layout.places(), []
    has_primary = not all(entry.scale.is_secondary for entry in entries)
    for scale in dict.fromkeys(entry.scale for entry in entries):
        limits = None if scale.is_secondary and has_primary else layout.window.x
        alike = [entry for entry in entries if entry.scale == scale]
        for panel, phrases in enumerate(layout.panel.headers):
            if inside := [entry for entry in alike if places[entry.group]["panel"] == panel]:
                lines = _lines(inside, 2 if scale.coarse else _decimals(alike), stub)
                panels.append(_Panel(", ".join(phrases), _axis(scale, alike), scale, lines, limits))
    rows = [[panel] for panel in panels] if printing() else _paired(panels)
    widths, has_pairs = _widths(rows), len(rows) < len(panels)
    if has_pairs or (printing() and COLUMN - sum(widths) < NARROWEST + 12):
        too_wide = printing() and COLUMN - sum(widths[:3]) < NARROWEST + 12
        rows = [_on_more_lines(row, labels_too=too_wide) for row in rows]
        widths = _widths(rows)
    width = max(round(COLUMN - sum(widths) - 14), 20) if printing() else PAIRED_WIDTH if has_pairs else WIDTH
    charts: list[Forest] = []
    for row in rows:
        drawn = [_draw(layout, panel, widths, width, labelled=panel is row[0]) for panel in row]
        # The text stands in the space between the plots.
        abreast: Spec = {"spacing": round(sum(widths[1:]) + 2 * font()), "bounds": "flush"}
        charts.append(alt.hconcat(*drawn, **abreast) if has_pairs else drawn[0])
    headers = [[row[0].header] * bool(row[0].header) for row in rows]
    if len(charts) == 1:
        return charts[0].properties(**figure.heading(layout.title, [*caption, *headers[0]], "bounds"))
    headed = (
        chart.properties(**figure.heading(None, header, "bounds"))
        for header, chart in zip(headers, charts, strict=True)
    )
    return alt.vconcat(*headed, spacing=font(20), **figure.heading(layout.title, caption, "bounds"))


def _paired(panels: list[_Panel]) -> list[list[_Panel]]:
    """Put the panels in rows. Two share a row if they are of one of the `PAIRS`, and have the same lines."""

    def are_a_pair(left: _Panel, right: _Panel) -> bool:
        one, other = left.scale.title.lower(), right.scale.title.lower()
        titled = any(first in one and one.replace(first, second, 1) == other for first, second in PAIRS.items())
        labels = [[panel.header, *(line.label for line in panel.lines)] for panel in (left, right)]
        return titled and labels[0] == labels[1]

    rows: list[list[_Panel]] = []
    for panel in panels:
        for row in rows:
            if len(row) == 1 and (are_a_pair(row[0], panel) or are_a_pair(panel, row[0])):
                row.insert(are_a_pair(row[0], panel), panel)
                break
        else:
            rows.append([panel])
    return rows


def _axis(scale: Scale, entries: list[Entry]) -> Spec:
    if scale.coarse:
        return {"domain": [0, 1]}
    values = [value for entry in entries for value in (entry.estimate, entry.low, entry.high, entry.rule[0])]
    values = [value for value in values if math.isfinite(value)]
    # An area's chance level is shown only if it is near, as reaching for it would hide the differences.
    is_far = scale.null == 0.5 and bool(values) and min(values) - 0.5 > (max(values) - min(values)) / 4
    values += [] if scale.null is None or is_far else [scale.null]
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


def _widths(rows: list[list[_Panel]]) -> list[float]:
    """Give the widths of the four columns: labels, cases, numbers and remarks."""
    cells = [
        [
            (text.count("\t") + 1) * max(text_width(part, line.bold) for part in text.split("\t"))
            for text in (line.label, *line.texts)
        ]
        for row in rows
        for panel in row
        for line in panel.lines
    ]
    return [max(column) for column in zip(*cells, strict=True)]


def _on_more_lines(row: list[_Panel], *, labels_too: bool) -> list[_Panel]:
    """Make room: remarks move below their line, and perhaps labels above it. The row's panels stay level."""
    narrow: list[list[_Line]] = [[] for _ in row]
    for level in zip(*(panel.lines for panel in row), strict=True):
        remarks = [*zip_longest(*(filter(None, line.texts[2].split(", ")) for line in level), fillvalue="")]
        for side, (line, lines) in enumerate(zip(level, narrow, strict=True)):
            rest = replace(line, texts=(*line.texts[:2], ""))
            if labels_too and line.label:
                lines.append(_Line(bold=line.bold, across=line.label))
                rest = replace(rest, label="")
            lines += [rest] * bool(rest.label or any(rest.texts))
            lines += [_Line(texts=("", parts[side], "")) for parts in remarks]
    return [replace(panel, lines=lines) for panel, lines in zip(row, narrow, strict=True)]


def _draw(layout: Layout, panel: _Panel, widths: list[float], width: int, *, labelled: bool) -> figure.Layered:
    scale, lines, axis = panel.scale, panel.lines, panel.axis
    places, (left, right), step = layout.places(), panel.limits or axis["domain"], 12 if printing() else 20
    rules = {line.entry.rule for line in lines if line.entry and left <= line.entry.rule[0] <= right}
    rows: list[Spec] = (
        [{"role": "null", "x": scale.null}] if scale.null is not None and left <= scale.null <= right else []
    )
    # A name that is centred near the edge would run into the headings.
    sides = {x: "left" if x - left < (right - left) / 8 else "center" for x, _ in rules}
    rows += [{"role": "rule", "x": x, "y": 0, "label": name, "align": sides[x]} for x, name in sorted(rules)]
    overall = [line.entry.estimate for line in lines if line.entry and line.entry.is_overall]
    rows += [{"role": "overall", "x": x} for x in overall if len(overall) == 1 and left <= x <= right]
    starts = [-widths[0], *(width + font() + sum(widths[1:column]) for column in (1, 2, 3))]
    for y, line in enumerate(lines):
        written = ((start, text) for start, text in zip(starts, (line.across, *line.texts), strict=True) if text)
        for at, text in written:
            is_bold = line.bold and (not line.is_section or text == line.across)
            for index, part in enumerate(parts := text.split("\t")):
                start = at + index * widths[1] / len(parts)
                rows.append({"role": "heading" if is_bold else "numbers", "y": y, "at": start, "label": part})
        if entry := line.entry:
            place = {"y": y, "series": places[entry.group]["series"]}
            if left <= entry.estimate <= right:
                rows.append(place | {"role": "estimate", "x": entry.estimate})
            if entry.low <= entry.high:
                low, high = (min(max(end, left), right) for end in (entry.low, entry.high))
                rows.append(place | {"role": "interval", "x": low, "x_end": high})
            # An arrow marks what runs past the edge.
            if entry.low < left or entry.estimate < left:
                rows.append(place | {"role": "below", "x": left})
            if entry.high > right or entry.estimate > right:
                rows.append(place | {"role": "above", "x": right})
    plain: Spec = {"ticks": False, "domain": False, "labelAlign": "left", "labelPadding": widths[0], "labelLimit": 0}
    plain["labelFontWeight"] = {"expr": channels.lookup(["bold" if line.bold else "normal" for line in lines])}
    labels = channels.lookup([line.label for line in lines])
    y_axis = channels.position(None, {"domain": [*range(len(lines))]}, "ordinal", labelExpr=labels, **plain)
    y_axis |= {} if labelled else {"axis": None}
    x_axis = channels.position(
        scale.title, axis, tickCount=min(max(width // 30, 3), 5), labelSeparation=4, labelFlush=False, grid=False
    )
    x, y = channels.axes(x=zoomed(x_axis, panel.limits, "xlim"), y=y_axis).values()
    # Each line's label names its colour, and a legend would cover the numbers.
    color: alt.Color | Spec = channels.series_color(layout, symbol="square")
    color["legend"] = None
    color = {"value": INK} if printing() else color
    rule, below_headings = channels.layer("rule").encode(x=x), {"y": alt.value(step), "y2": alt.value("height")}
    column: Spec = {"align": "left", "fontSize": font(), "color": INK, "x": {"expr": "datum.at"}}
    arrow: Spec = {"filled": True, "size": thick(thick(70)), "opacity": 1}
    layers = [
        channels.layer("null").mark_rule(color=GUIDE).encode(x=x, **below_headings),
        channels.layer("overall").mark_rule(color=INK, strokeDash=[1, 2]).encode(x=x, **below_headings),
        rule.mark_rule(color=INK, strokeDash=[4, 3], strokeWidth=thick(1)).encode(**below_headings),
        rule.mark_text(fontSize=font(10), color=INK, align={"expr": "datum.align"}).encode(y=y, text="label:N"),
        channels.layer("interval").mark_rule(strokeWidth=thick(1.8)).encode(x=x, x2="x_end:Q", y=y, color=color),
        channels.layer("estimate").mark_square(size=thick(thick(55)), opacity=1).encode(x=x, y=y, color=color),
        channels.layer("below").mark_point(shape="triangle-left", **arrow).encode(x=x, y=y, color=color),
        channels.layer("above").mark_point(shape="triangle-right", **arrow).encode(x=x, y=y, color=color),
        channels.layer("heading").mark_text(fontWeight="bold", **column).encode(y=y, text="label:N"),
        channels.layer("numbers").mark_text(**column).encode(y=y, text="label:N"),
    ]
    return figure.Layered(
        data={"values": rows}, layer=figure.in_use(layers, rows), width=width, height=step * len(lines)
    )
