"""Estimates by time window: a line for each group, in the band of its intervals."""

from dataclasses import replace

import numpy as np
import polars as pl

from dfdiag.charts.canvas import channels, figure, text
from dfdiag.charts.canvas.columns import in_row_order, numbers, one_row_each, read_keys
from dfdiag.charts.canvas.layout import PlotOptions, arrange, varying
from dfdiag.charts.canvas.trend import trend_chart, written
from dfdiag.kernels.arrays import Array
from dfdiag.metrics.registry import described
from dfdiag.schema.columns.groups import group_rows
from dfdiag.schema.columns.table import Table

# A date, perhaps with a time and a zone, as polars, pandas and their files write it; or a month.
WRITTEN = r"^(\d{4}-\d\d)(-\d\d)?(?:[ T](\d\d:\d\d:\d\d)(?:\.\d+)?(?:Z|[+-][\d:]+)?)?$"


def wall_clock(key: pl.Series) -> Array | None:
    """Read a key as milliseconds on its own clock; None unless it holds several dates."""
    if key.dtype.is_numeric() or key.has_nulls() or key.n_unique() < 2:
        return None
    parts = key.cast(pl.String, strict=False).str.extract_groups(WRITTEN).struct.unnest()
    stamp = pl.format("{}{} {}", pl.nth(0), pl.nth(1).fill_null("-01"), pl.nth(2).fill_null("00:00:00"))
    times = parts.select(stamp.str.to_datetime("%Y-%m-%d %H:%M:%S", time_unit="ms", strict=False)).to_series()
    return None if times.has_nulls() or times.n_unique() < key.n_unique() else times.to_physical().to_numpy()


def time_key(table: Table, plot_options: PlotOptions) -> str | None:
    if "kind" in table.names or "term" in table.names:
        return None
    chosen = (plot_options.color, plot_options.facet, plot_options.dash)
    named = {str(name) for names in chosen for name in (names if isinstance(names, list) else [names])}
    keys = (key for key in read_keys(table, "estimate") if key.name not in named)
    return next((key.name for key in keys if wall_clock(key) is not None), None)


def time_chart(table: Table, plot_options: PlotOptions, name: str) -> figure.Chart:
    keys = {key.name: in_row_order(key) if key.name == "metric" else key for key in read_keys(table, "estimate")}
    estimate = numbers(table, "estimate")
    one_row_each([*keys.values()], len(estimate))
    time = keys.pop(name)
    group, groups = group_rows([*keys.values()], len(estimate))
    if "metric" in varying(groups) and plot_options.facet is None and len(varying(groups)) > 1:
        plot_options = replace(plot_options, facet="metric")
    times, metrics = wall_clock(time), groups["metric"].unique().cast(pl.String)
    assert times is not None
    band = [numbers(table, limit) for limit in ("ci_low", "ci_high") if limit in table.names]
    tips = {name: text.spelled(time), "estimate": written(estimate)}
    tips |= {limit: written(values) for limit, values in zip(("ci_low", "ci_high"), band, strict=False)}
    x = channels.position(
        text.title_of(name), {"type": "utc", "nice": False}, "temporal", tickCount=5, labelSeparation=6
    )
    y = channels.position(described(metrics[0]).label if len(metrics) == 1 else "Estimate", {"zero": False})
    layout = arrange(groups, plot_options, color=["modality", "metric"])
    return trend_chart(layout, group, (times.astype(np.float64), x), (estimate, y), tips, band=band, gaps=True)
