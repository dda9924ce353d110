"""The agreement of every two readers, as a heat map."""

import numpy as np
import polars as pl

from dfdiag.charts.canvas import figure, text
from dfdiag.charts.canvas.columns import grouped, in_row_order, numbers, one_row_each, read_keys
from dfdiag.charts.canvas.layout import PlotOptions
from dfdiag.charts.counts.confusion import a_panel_each, cell_chart
from dfdiag.metrics.registry import folded
from dfdiag.paper import stated
from dfdiag.schema.results.kinds import Result

# These are on the scale of the scores, so shades from 0 to 1 would mean nothing.
OF_DIFFERENCES = {"bias", "limit_low", "limit_high"}


def holds_pairs(result: Result) -> bool:
    """Say whether these are the rows of `agreement(pairs=True)`, in metrics that a heat map suits."""
    return {"reader", "versus"} <= {*result.keys} and all(
        metric.statistic.kind == "agreement" and folded(metric) not in OF_DIFFERENCES
        for metric in stated.metrics(result)
    )


def pairs_chart(result: Result, options: PlotOptions) -> figure.Chart:
    options.refuse("a heat map", "color", "dash")
    estimate = numbers(result, "estimate")
    keys = [in_row_order(key) if key.name == "metric" else key for key in read_keys(result, "estimate")]
    one_row_each(result, keys)
    group, groups = grouped(result, [key for key in keys if key.name not in ("reader", "versus")])
    layout = a_panel_each(groups, options)
    one, other = (result.table.column(name) for name in ("reader", "versus"))
    readers = text.spelled(pl.concat([one, other]).unique().sort())
    places, metrics = layout.places(), {*groups.worded("metric")}
    rows = [
        places[number]
        | {"role": "cell", "x": x, "y": y, "share": float(np.clip(np.nan_to_num(value), 0, 1))}
        | {"label": "–" if np.isnan(value) else text.number(value, 2)}
        for number, x, y, value in zip(group, text.spelled(one), text.spelled(other), estimate.tolist(), strict=True)
    ]
    title = metrics.pop() if len(metrics) == 1 else "Agreement"
    return cell_chart(
        layout, rows, ("Reader", readers[:-1]), ("Reader", readers[1:]), max(38 * len(readers), 150), title
    )
