"""2x2 tables: as heat maps, against threshold or prevalence, or as operating points."""

from collections.abc import Sequence
from dataclasses import replace

import altair as alt
import numpy as np
import polars as pl

from dfdiag.charts.canvas import channels, columns, figure, text
from dfdiag.charts.canvas.columns import grouped, in_row_order, numbers, one_row_each, read_keys
from dfdiag.charts.canvas.layout import Layout, PlotOptions, arrange
from dfdiag.charts.canvas.style import BLACK, COLORS, Spec, font, legend_style, printing
from dfdiag.charts.canvas.trend import Coordinate, trend_chart, written
from dfdiag.charts.curves.points import Points
from dfdiag.errors import InputError, as_list
from dfdiag.kernels.arrays import Array, ratio
from dfdiag.kernels.tally import Cells
from dfdiag.paper import words
from dfdiag.schema.columns import labels
from dfdiag.schema.findings import counts_marks
from dfdiag.schema.results.kinds import CELLS, Result

MOST_LABELS = 40
DETAILS = ("threshold", "tp", "fp", "tn", "fn")
# Each cell's row and column, and the other cell of its row.
GRID = {"tp": (0, 0, "fn"), "fn": (0, 1, "tp"), "fp": (1, 0, "tn"), "tn": (1, 1, "fp")}


def confusion_chart(result: Result, options: PlotOptions) -> figure.Chart:
    keys, counts = _read(result)

    def runs_through(name: str) -> bool:
        others = [key for other, key in keys.items() if other != name]
        return result.has(name) and grouped(result, others)[1].count < grouped(result, [*keys.values()])[1].count

    if result.has("ppv") and runs_through("prevalence"):
        x = numbers(result, "prevalence")
        scale = {"type": "log" if np.nanmin(x) > 0 else "linear", "nice": False}
        axis = channels.position("Prevalence", scale, format="~%", tickCount=4, labelSeparation=4)
        values = {"PPV": numbers(result, "ppv"), "NPV": numbers(result, "npv")}
        return _against(result, "prevalence", keys, (x, axis), "Predictive value", values, options)
    if runs_through("threshold"):
        rates = {"sensitivity": _share(counts, "tp", "fn"), "specificity": _share(counts, "tn", "fp")}
        title = "Sensitivity and specificity"
        if counts_marks(result):
            rates = {"sensitivity": rates["sensitivity"], "PPV": _share(counts, "tp", "fp")}
            title = "Sensitivity and PPV"
        return _against(result, "threshold", keys, _thresholds(keys["threshold"]), title, rates, options)
    # A table's counts are the study's own, whatever prevalence its rates were restated for.
    shown = [key for name, key in keys.items() if name != "prevalence" or not result.has(name) or key.n_unique() > 1]
    return _heat_map(result, shown, counts, options)


def operating_points(result: Result) -> Points:
    keys, counts = _read(result)
    # Restating a table for a prevalence moves neither its ROC point nor its observed precision.
    kept = [key for name, key in keys.items() if name not in ("threshold", "prevalence") or not result.has(name)]
    group, groups = grouped(result, kept)
    sensitivity = _share(counts, "tp", "fn")
    places = {"roc": (_share(counts, "fp", "tn"), sensitivity), "pr": (sensitivity, _share(counts, "tp", "fp"))}
    shown = tuple(name for name in DETAILS if name != "tn" or not counts_marks(result))
    if counts_marks(result):
        places = {"froc": (result.numbers("fp_per_case"), sensitivity), "pr": places["pr"]}
    return Points("operating point", group, groups, places, columns.details(result, shown, np.arange(len(group))))


def _read(result: Result) -> tuple[dict[str, pl.Series], Cells]:
    names = [result.table.require(cell, cell) for cell in CELLS]
    keys = {key.name: labels.nulled(key) for key in read_keys(result, min(names, key=result.columns.index))}
    # Calls have no threshold.
    keys = {name: key for name, key in keys.items() if not (result.has(name) and key.is_null().all())}
    return keys, Cells(*map(result.numbers, names))


def _share(counts: Cells, cell: str, other: str) -> Array:
    return ratio(getattr(counts, cell), getattr(counts, cell) + getattr(counts, other))


def _against(
    result: Result,
    setting: str,
    keys: dict[str, pl.Series],
    x: Coordinate,
    title: str,
    measures: dict[str, Array],
    options: PlotOptions,
) -> figure.Chart:
    """Draw two measures against one of the keys, by laying out each row twice."""
    y = np.concatenate([*measures.values()])
    others = [pl.concat([key, key]) for name, key in keys.items() if name != setting]
    result, measure = columns.added_key(result, "measure", [*measures], np.repeat([0, 1], result.height))
    group, groups = grouped(result, [*others, measure])
    layout = arrange(groups, options, dash=[measure.name])
    tips = {setting: text.spelled(keys[setting]) * 2, "value": written(y)}
    return trend_chart(layout, group, (np.tile(x[0], 2), x[1]), (y, channels.rate(title)), tips)


def _thresholds(threshold: pl.Series) -> Coordinate:
    if threshold.dtype.is_numeric() and threshold.is_finite().all():
        x = threshold.cast(pl.Float64).to_numpy()
        ticks_wanted = channels.whole_ticks(np.ptp(x), 6) if (x == np.round(x)).all() else 6
        return x, channels.position("Threshold", {"zero": False, "nice": False}, tickCount=ticks_wanted)
    coded, levels = labels.encode(in_row_order(threshold))
    axis: Spec = {"values": [*range(len(levels))], "labelExpr": channels.lookup(text.spelled(levels))}
    return coded.astype(np.float64), channels.position("Threshold", {"nice": False}, **axis)


def _heat_map(result: Result, keys: list[pl.Series], counts: Cells, options: PlotOptions) -> figure.Chart:
    options.refuse("a 2x2 table", "color", "dash")
    table_rows, groups = one_row_each(result, keys)
    layout = a_panel_each(groups, options)
    rows, classes = [], class_names(options.labels)
    for cell, (truth, call, other) in GRID.items():
        shares = _share(counts, cell, other)
        for place, row in zip(layout.places(), table_rows, strict=True):
            count, share = getattr(counts, cell)[row], float(np.nan_to_num(shares[row]))
            if cell == "tn" and np.isnan(count):  # findings have none
                continue
            lines = [f"{cell.upper()} {text.number(count, 0 if count.is_integer() else 2)}"]
            lines += [] if np.isnan(shares[row]) else [f"{words.figure(100 * share, 1, whole=100)}%"]
            rows.append(
                place
                | {"role": "cell", "x": classes[call], "y": classes[truth], "share": share, "label": "\n".join(lines)}
            )
    side = 220 if groups.count == 1 else 150
    return cell_chart(layout, rows, ("Call", classes), ("Truth", classes), side)


def class_names(given: Sequence[object] | None) -> list[str]:
    names = [text.inert(str(name)) for name in as_list(given or ["Positive", "Negative"])]
    if len(set(names)) != 2 or len(names) != 2:
        raise InputError(f"labels={given!r} is not usable. Pass the positive class's name, then the negative's.")
    return names


def crosstab_chart(result: Result, options: PlotOptions) -> figure.Chart:
    options.refuse("a table of classes", "color", "dash")
    keys, count, share = read_keys(result, "truth"), numbers(result, "count"), np.nan_to_num(numbers(result, "share"))
    classes_of = [result.table.column(name) for name in ("truth", "predicted")]
    one_row_each(result, [*keys, *classes_of])
    group, groups = grouped(result, keys)
    layout = a_panel_each(groups, options)
    true, called = map(text.spelled, classes_of)
    classes, places = list(dict.fromkeys(true + called)), layout.places()
    rows = [
        places[number]
        | {"role": "cell", "x": x, "y": y, "share": part, "label": text.number(n, 0 if n.is_integer() else 1)}
        for number, x, y, n, part in zip(group, called, true, count.tolist(), share.tolist(), strict=True)
    ]
    return cell_chart(layout, rows, ("Predicted", classes), ("Truth", classes), max(30 * len(classes), 180))


def a_panel_each(groups: columns.ResultGroups, options: PlotOptions) -> Layout:
    """Give each group a panel. `facet=` only says which keys come first."""
    first = arrange(groups, replace(options, color=[], dash=[])).panel.names
    rest = [key.name for key in groups.keys if key.name not in first and key.n_unique() > 1]
    return arrange(groups, replace(options, color=[], dash=[], facet=first + rest))


def cell_chart(
    layout: Layout,
    rows: list[Spec],
    across: tuple[str, list[str]],
    down: tuple[str, list[str]],
    side: int,
    shade_title: str = "Share of row",
) -> figure.Chart:
    """Draw cells with their `label`, shaded by their `share`. Each axis is a title and its labels in order."""
    if len(across[1]) > MOST_LABELS:
        raise InputError(f"A heat map has at most {MOST_LABELS} columns, and this needs {len(across[1])}. Filter it.")
    if printing():  # less the room for the labels at the left
        side = min(side, layout.side - (font() * max(map(len, down[1])) // 2 - 8) // min(layout.panel.count, 2))
    fits = max(map(len, across[1])) * 0.6 * font() < side / len(across[1])
    plain: Spec = {"domain": False, "ticks": False, "labelPadding": 4}
    x = channels.position(across[0], {"domain": across[1]}, "nominal", labelAngle=0 if fits else -45, **plain)
    y = channels.position(down[0], {"domain": down[1]}, "nominal", **plain)
    ends = ["#F7F7F7", BLACK] if printing() else ["#F4F7FB", COLORS[0]]
    scale = alt.Scale(domain=[0, 1], range=ends, interpolate="rgb")
    lying: Spec = {"direction": "horizontal", "gradientThickness": 6} if printing() else {}
    digits = "%" if shade_title == "Share of row" else ".1f"
    legend = alt.Legend(format=digits, gradientLength=100, tickCount=3, **legend_style() | lying)
    shade = alt.Color(field="share", type="quantitative", title=shade_title, scale=scale, legend=legend)
    ink = alt.when("datum.share > 0.55").then(alt.value("white")).otherwise(alt.value(BLACK))
    layers = [
        channels.layer("cell").mark_rect(stroke="white", strokeWidth=2).encode(color=shade),
        channels.layer("cell")
        .mark_text(fontSize=font(12), lineBreak="\n", dy=-font(12) / 2 * any("\n" in row["label"] for row in rows))
        .encode(text="label:N", color=ink),
    ]
    return figure.assemble(layout, rows, layers, channels.axes(x=x, y=y), width=side, height=side)
