"""The agreement of every two readers, as a heat map."""

import numpy as np
import polars as pl

from dfdiag.charts.canvas import figure, text
from dfdiag.charts.canvas.columns import in_row_order, numbers, one_row_each, read_keys
from dfdiag.charts.canvas.layout import PlotOptions
from dfdiag.charts.counts.confusion import MOST_CLASSES, a_panel_each, cell_chart
from dfdiag.errors import InputError
from dfdiag.metrics.registry import described, folded
from dfdiag.schema.columns.groups import group_rows
from dfdiag.schema.columns.table import Table

# These are on the scale of the scores, so shades from 0 to 1 would mean nothing.
OF_DIFFERENCES = {"bias", "limit_low", "limit_high"}


def holds_pairs(table: Table) -> bool:
    if not {"reader", "versus", "metric", "estimate"} <= {*table.names} or "kind" in table.names:
        return False
    return OF_DIFFERENCES.isdisjoint(map(folded, table.column("metric").unique()))


def pairs_chart(table: Table, plot_options: PlotOptions) -> figure.Chart:
    plot_options.refuse("a heat map", "color", "dash")
    estimate = numbers(table, "estimate")
    keys = [in_row_order(key) if key.name == "metric" else key for key in read_keys(table, "estimate")]
    one_row_each(keys, len(estimate))
    group, groups = group_rows([key for key in keys if key.name not in ("reader", "versus")], len(estimate))
    layout = a_panel_each(groups, plot_options)
    one, other = (text.spelled(table.column(name)) for name in ("reader", "versus"))
    readers = text.spelled(pl.concat([table.column("reader"), table.column("versus").alias("reader")]).unique().sort())
    if len(readers) > MOST_CLASSES:
        raise InputError(f"A heat map shows at most {MOST_CLASSES} readers, and these are {len(readers)}. Filter them.")
    places, metrics = layout.places(), groups["metric"].unique().cast(pl.String)
    rows = [
        places[own]
        | {"role": "cell", "x": x, "y": y, "share": float(np.clip(np.nan_to_num(value), 0, 1))}
        | {"label": "–" if np.isnan(value) else text.number(value, 2)}
        for own, x, y, value in zip(group, one, other, estimate.tolist(), strict=True)
    ]
    title = text.inert(described(metrics[0]).label) if len(metrics) == 1 else "Agreement"
    return cell_chart(
        layout, rows, ("Reader", readers[:-1]), ("Reader", readers[1:]), max(38 * len(readers), 150), title
    )
