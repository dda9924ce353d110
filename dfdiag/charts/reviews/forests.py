"""The paired forests of a review: a line for each study, with its counts, sensitivity and specificity."""

from itertools import product

import altair as alt
import numpy as np

from dfdiag.charts.canvas import channels, figure, text
from dfdiag.charts.canvas.columns import ResultGroups, grouped, in_row_order
from dfdiag.charts.canvas.layout import MOST_SERIES, PlotOptions, arrange, partition, varying
from dfdiag.charts.canvas.style import COLORS, INK, Spec, font, legible, printing
from dfdiag.charts.estimates.forest import Entry, Forest, Scale, forest_chart, text_width
from dfdiag.errors import InputError
from dfdiag.inference.intervals.wilson import Wilson
from dfdiag.kernels.arrays import Array, ratio
from dfdiag.paper import words
from dfdiag.schema.ratings.studies import read_tables, study_columns, study_names, without_blank_rows
from dfdiag.schema.results.kinds import CELLS, Result

RATES, COUNTS = ("Sensitivity", "Specificity"), ("TP", "FP", "FN", "TN")
WIDTH, GAP, STEP = 150, 24, 18


def holds_studies(result: Result, options: PlotOptions) -> bool:
    """Say whether 2x2 tables are those of a review: whole counts of several studies, each at one threshold."""
    arranged = any(given is not None for given in (options.color, options.facet, options.dash, options.labels))
    if result.kind != "counts" or arranged or not (naming := study_columns(result.table)):
        return False
    result = without_blank_rows(result)
    table, names = result.table, study_names(result.table, naming)
    counts = np.array([result.numbers(table.require(cell, cell)) for cell in CELLS])
    is_plain = not (result.sampled or result.flags("clustered").any() or (counts != np.rint(counts)).any())
    keys = [table.key(name) for name in result.keys if name not in naming]
    return is_plain and names.n_unique() > 1 and grouped(result, [*keys, names])[1].count == result.height


def paired_forests(result: Result, options: PlotOptions) -> Forest | alt.HConcatChart:
    """The limits are Wilson's, as `metrics` gives. A key that several studies share makes sections."""
    (result, cells), level = read_tables(result.table, "plot()"), options.level or 0.95
    if result.height > 2 * MOST_SERIES:
        raise InputError(f"A forest shows at most {2 * MOST_SERIES} studies. Filter the frame, or plot its pool().")
    naming = study_columns(result.table)
    names = text.spelled(study_names(result.table, naming))
    group, groups = grouped(result, [in_row_order(result.table.key(key)) for key in result.keys if key not in naming])
    sections, names = _sections(groups, group, names)
    first = {section: place for place, section in enumerate(dict.fromkeys(sections))}
    order = sorted(range(result.height), key=lambda row: first[sections[row]])
    correct, size = np.array([cells.tp, cells.tn]), np.array([cells.add("tp fn"), cells.add("tn fp")])
    rates = Wilson(ratio(correct, size), size)
    numbers = np.where(size > 0, [rates.estimate, *rates.limits((1 - level) / 2)], np.nan).T.tolist()
    layout = arrange(ResultGroups(tuple(key for key in groups.keys if key.n_unique() == 1), result), options)
    confidence = words.confidence(level)
    if printing():
        # One column of a journal has no room for two plots abreast.
        entries = []
        for side, row in product(range(2), order):
            scale, fraction = (
                Scale(RATES[side], None, False, RATES[side], "n/N"),
                f"{correct[side, row]:.0f}/{size[side, row]:.0f}",
            )
            estimate, low, high = numbers[row][side]
            entries.append(Entry(0, scale, names[row], estimate, low, high, confidence, sections[row], fraction))
        return forest_chart(layout, entries, layout.caption(), "Study")
    counts = np.column_stack([cells.tp, cells.fp, cells.fn, cells.tn]).tolist()
    lines: list[list[str]] = [["Study", *COUNTS, *(f"{rate} ({confidence})" for rate in RATES)]]
    marks: tuple[list[Spec], list[Spec]] = ([], [])
    for place, row in enumerate(order):
        if sections[row] and (not place or sections[row] != sections[order[place - 1]]):
            lines.append([sections[row]])
        for side, (estimate, low, high) in enumerate(numbers[row]):
            if size[side, row]:
                marks[side].append({"role": "estimate", "y": len(lines), "x": estimate, "low": low, "high": high})
        written = [words.with_interval(rate, low, high, 2, "not estimable") for rate, low, high in numbers[row]]
        lines.append([names[row], *(words.number(count, 0) for count in counts[row]), *written])
    panels = (_panel(rate, rows, len(lines)) for rate, rows in zip(RATES, marks, strict=True))
    heading = figure.heading(options.title, layout.caption(), "bounds")
    return alt.hconcat(_columns(lines), *panels, spacing=GAP, **heading)


def _sections(groups: ResultGroups, group: Array, names: list[str]) -> tuple[list[str], list[str]]:
    """Give each row's section and name. Keys with nearly a value for each study, such as a year, follow the name."""
    shared = [name for name in varying(groups) if 2 * groups[name].n_unique() <= len(group)]
    sections, own = partition(groups, shared), partition(groups, [n for n in varying(groups) if n not in shared])
    headers, labels = [", ".join(header) for header in sections.headers], own.labels
    return (
        [headers[place] for place in sections.of_group[group]],
        [
            ", ".join(filter(None, [name, labels[place]]))
            for name, place in zip(names, own.of_group[group], strict=True)
        ],
    )


def _y(count: int) -> alt.Y:
    return alt.Y("y:O", scale={"domain": [*range(count)]}, axis=None)


def _columns(lines: list[list[str]]) -> alt.Chart:
    """Set the names flush left, and the numbers flush right. A line of one text heads a section."""
    full = [line for line in lines if len(line) > 1]
    ends = np.cumsum([max(text_width(cell, bold=True) for cell in column) for column in zip(*full, strict=True)])
    rows = [
        {"y": y, "at": float(ends[column]) * bool(column), "label": cell, "bold": not y or len(line) == 1}
        for y, line in enumerate(lines)
        for column, cell in enumerate(line)
    ]
    look: Spec = {"x": {"expr": "datum.at"}, "align": {"expr": "datum.at ? 'right' : 'left'"}}
    look["fontWeight"] = {"expr": "datum.bold ? 'bold' : 'normal'"}
    chart = alt.Chart({"values": rows}, width=round(ends[-1]), height=STEP * len(lines), view={"stroke": None})
    return chart.mark_text(fontSize=font(), color=INK, **look).encode(y=_y(len(lines)), text="label:N")


def _panel(rate: str, rows: list[Spec], count: int) -> alt.LayerChart:
    base, color = alt.Chart().encode(y=_y(count), **channels.axes(x=channels.rate(rate))), legible(COLORS[0])
    limits = base.mark_rule(strokeWidth=1.5, color=color).encode(
        x=alt.X(field="low", **channels.rate(rate)), x2="high:Q"
    )
    layers = [limits, base.mark_square(size=50, opacity=1, color=color)]
    return alt.LayerChart(data={"values": rows}, layer=layers, width=WIDTH, height=STEP * count, view={"stroke": None})
