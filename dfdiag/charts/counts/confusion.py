"""2x2 tables: as heat maps, against threshold or prevalence, or as operating points."""

from dataclasses import replace

import altair as alt
import numpy as np
import polars as pl

from dfdiag.charts.canvas import channels, figure, text
from dfdiag.charts.canvas.columns import details, in_row_order, numbers, one_row_each, read_keys
from dfdiag.charts.canvas.layout import Layout, PlotOptions, arrange
from dfdiag.charts.canvas.style import BLACK, COLORS, Spec, font, legend_style, printing
from dfdiag.charts.canvas.trend import Coordinate, trend_chart, written
from dfdiag.charts.curves.points import Points
from dfdiag.errors import InputError, as_list
from dfdiag.kernels.arrays import Array, ratio
from dfdiag.schema.columns import labels
from dfdiag.schema.columns.groups import Groups, group_rows
from dfdiag.schema.columns.table import Table
from dfdiag.schema.ratings.counts import CELLS

MOST_CLASSES = 40
DETAILS = ("threshold", "tp", "fp", "tn", "fn")
# Each cell's row and column, and the other cell of its row.
GRID = {
    "tp": (0, 0, "fn"),
    "fn": (0, 1, "tp"),
    "fp": (1, 0, "tn"),
    "tn": (1, 1, "fp"),
}


def confusion_chart(table: Table, plot_options: PlotOptions) -> figure.Chart:
    keys, counts = _read(table)

    def runs_through(name: str) -> bool:
        others = [key for other, key in keys.items() if other != name]
        return group_rows(others, len(counts["tp"]))[1].count < group_rows([*keys.values()], len(counts["tp"]))[1].count

    if "ppv" in table.names and runs_through("prevalence"):
        x = numbers(table, "prevalence")
        scale = {"type": "log" if np.nanmin(x) > 0 else "linear", "nice": False}
        axis = channels.position("Prevalence", scale, format="~%", tickCount=4, labelSeparation=4)
        values = {"PPV": numbers(table, "ppv"), "NPV": numbers(table, "npv")}
        return _against("prevalence", keys, (x, axis), "Predictive value", values, plot_options)
    if runs_through("threshold"):
        rates = {"sensitivity": _share(counts, "tp", "fn"), "specificity": _share(counts, "tn", "fp")}
        return _against(
            "threshold", keys, _thresholds(keys["threshold"]), "Sensitivity and specificity", rates, plot_options
        )
    # A table's counts are the study's own, whatever prevalence its rates were restated for.
    shown = [key for name, key in keys.items() if name != "prevalence" or key.n_unique() > 1]
    return _heat_map(shown, counts, plot_options)


def operating_points(table: Table) -> Points:
    keys, counts = _read(table)
    # Restating a table for a prevalence moves neither its ROC point nor its observed precision.
    kept = [key for name, key in keys.items() if name not in ("threshold", "prevalence")]
    group, groups = group_rows(kept, len(counts["tp"]))
    sensitivity = _share(counts, "tp", "fn")
    places = {"roc": (_share(counts, "fp", "tn"), sensitivity), "pr": (sensitivity, _share(counts, "tp", "fp"))}
    return Points("operating point", group, groups, places, details(table, DETAILS, np.arange(len(group))))


def _read(table: Table) -> tuple[dict[str, pl.Series], dict[str, Array]]:
    cells = {cell: table.require(cell, cell) for cell in CELLS}
    keys = {key.name: labels.nulled(key) for key in read_keys(table, min(cells.values(), key=table.names.index))}
    if "threshold" in keys and keys["threshold"].is_null().all():
        del keys["threshold"]
    return keys, {cell: numbers(table, name) for cell, name in cells.items()}


def _share(counts: dict[str, Array], cell: str, other: str) -> Array:
    return ratio(counts[cell], counts[cell] + counts[other])


def _against(
    setting: str,
    keys: dict[str, pl.Series],
    x: Coordinate,
    title: str,
    measures: dict[str, Array],
    plot_options: PlotOptions,
) -> figure.Chart:
    """Draw two measures against one of the keys, by laying out each row twice."""
    y = np.concatenate([*measures.values()])
    measure = pl.Series("measure", np.repeat([*measures], len(y) // 2), dtype=pl.Enum([*measures]))
    others = [key.alias("measure " if name == "measure" else name) for name, key in keys.items() if name != setting]
    group, groups = group_rows([*(pl.concat([key, key]) for key in others), measure], len(y))
    layout = arrange(groups, plot_options, dash=["measure"])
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


def _heat_map(keys: list[pl.Series], counts: dict[str, Array], plot_options: PlotOptions) -> figure.Chart:
    plot_options.refuse("a 2x2 table", "color", "dash")
    table_rows, groups = one_row_each(keys, len(counts["tp"]))
    layout = a_panel_each(groups, plot_options)
    rows, classes = [], [text.inert(str(name)) for name in as_list(plot_options.labels or ["Positive", "Negative"])]
    if len(set(classes)) != 2 or len(classes) != 2:
        raise InputError(
            f"labels={plot_options.labels!r} is not usable. Pass the positive class's name, then the negative's."
        )
    for cell, (truth, call, other) in GRID.items():
        shares = _share(counts, cell, other)
        for place, row in zip(layout.places(), table_rows, strict=True):
            count, share = counts[cell][row], float(np.nan_to_num(shares[row]))
            lines = [f"{cell.upper()} {text.number(count, 0 if count.is_integer() else 2)}"]
            lines += [] if np.isnan(shares[row]) else [f"{share:.1%}"]
            rows.append(
                place
                | {"role": "cell", "x": classes[call], "y": classes[truth], "share": share, "label": "\n".join(lines)}
            )
    side = 220 if groups.count == 1 else 150
    return cell_chart(layout, rows, ("Call", classes), ("Truth", classes), side)


def crosstab_chart(table: Table, plot_options: PlotOptions) -> figure.Chart:
    plot_options.refuse("a table of classes", "color", "dash")
    keys, count, share = read_keys(table, "truth"), numbers(table, "count"), np.nan_to_num(numbers(table, "share"))
    one_row_each([*keys, table.column("truth"), table.column("predicted")], len(count))
    group, groups = group_rows(keys, len(count))
    layout = a_panel_each(groups, plot_options)
    true, called = (text.spelled(table.column(name)) for name in ("truth", "predicted"))
    classes, places = list(dict.fromkeys(true + called)), layout.places()
    if len(classes) > MOST_CLASSES:
        raise InputError(f"A heat map shows at most {MOST_CLASSES} classes, and these are {len(classes)}. Filter them.")
    rows = [
        places[own]
        | {"role": "cell", "x": x, "y": y, "share": part, "label": text.number(n, 0 if n.is_integer() else 1)}
        for own, x, y, n, part in zip(group, called, true, count.tolist(), share.tolist(), strict=True)
    ]
    return cell_chart(layout, rows, ("Predicted", classes), ("Truth", classes), max(30 * len(classes), 180))


def a_panel_each(groups: Groups, plot_options: PlotOptions) -> Layout:
    """Each table needs a panel of its own, so facet= only says which keys come first."""
    first = arrange(groups, replace(plot_options, color=[], dash=[])).panel.names
    rest = [key.name for key in groups.keys if key.name not in first and key.n_unique() > 1]
    return arrange(groups, replace(plot_options, color=[], dash=[], facet=first + rest))


def cell_chart(
    layout: Layout,
    rows: list[Spec],
    across: tuple[str, list[str]],
    down: tuple[str, list[str]],
    side: int,
    shade_title: str = "Share of row",
) -> figure.Chart:
    """Draw cells with their `label`, shaded by their `share`. Each axis is a title and its labels in order."""
    if printing():  # less the room for the labels at the left
        side = min(side, layout.side - (font() * max(map(len, down[1])) // 2 - 8) // min(layout.panel.count, 2))
    fits = max(map(len, across[1])) * 0.6 * font() < side / len(across[1])
    plain: Spec = {"domain": False, "ticks": False, "labelPadding": 4}
    x = channels.position(across[0], {"domain": across[1]}, "nominal", labelAngle=0 if fits else -45, **plain)
    y = channels.position(down[0], {"domain": down[1]}, "nominal", **plain)
    scale = alt.Scale(domain=[0, 1], range=["#F4F7FB", COLORS[0]], interpolate="rgb")
    lying: Spec = {"direction": "horizontal", "gradientThickness": 6} if printing() else {}
    legend = alt.Legend(
        format="%" if shade_title == "Share of row" else ".1f",
        gradientLength=100,
        tickCount=3,
        **legend_style() | lying,
    )
    shade = alt.Color(field="share", type="quantitative", title=shade_title, scale=scale, legend=legend)
    ink = alt.when("datum.share > 0.55").then(alt.value("white")).otherwise(alt.value(BLACK))
    layers = [
        channels.layer("cell").mark_rect(stroke="white", strokeWidth=2).encode(color=shade),
        channels.layer("cell")
        .mark_text(fontSize=font(12), lineBreak="\n", dy=-font(12) / 2 * any("\n" in row["label"] for row in rows))
        .encode(text="label:N", color=ink),
    ]
    return figure.assemble(layout, rows, layers, channels.axes(x=x, y=y), width=side, height=side)
