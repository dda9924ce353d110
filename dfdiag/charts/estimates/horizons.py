"""Estimates or differences at several horizons: a line for each group, with a bar for each interval."""

import numpy as np
import polars as pl

from dfdiag.charts.canvas import channels, figure, text
from dfdiag.charts.canvas.columns import added_key, grouped, in_row_order, numbers, one_row_each, read_keys
from dfdiag.charts.canvas.layout import PlotOptions, arrange
from dfdiag.charts.canvas.style import Spec
from dfdiag.charts.canvas.trend import trend_chart, written
from dfdiag.errors import as_list
from dfdiag.kernels.arrays import Array
from dfdiag.paper import stated, words
from dfdiag.paper.row_labels import NAMING, line_names
from dfdiag.paper.subgroups import holds_subgroups
from dfdiag.paper.table import P_VALUES
from dfdiag.schema.columns import labels
from dfdiag.schema.columns.table import fold
from dfdiag.schema.ratings.cohorts import HORIZON
from dfdiag.schema.results.kinds import Result

MOST_TICKS = 8


def runs_over_horizons(result: Result, options: PlotOptions) -> bool:
    """Say whether there are several finite horizons, which the caller has not made a colour, a panel or a dash."""
    named = {fold(str(name)) for names in (options.color, options.facet, options.dash) for name in as_list(names)}
    if result.kind not in ("estimates", "test") or HORIZON not in result.keys or HORIZON in named:
        return False
    # A forest plot has the scale for ratios, and the room for verdicts and subgroups.
    if holds_subgroups(result):
        return False
    if (result.texts("kind") == "ratio").any() or np.isfinite([result.numbers("margin"), result.numbers("goal")]).any():
        return False
    key = result.table.column(HORIZON).filter(_drawn(result))
    return key.dtype.is_numeric() and key.n_unique() > 1 and bool(np.isfinite(key.cast(pl.Float64).to_numpy()).all())


def horizon_chart(result: Result, options: PlotOptions) -> figure.Chart:
    is_test, rows = result.kind == "test", np.flatnonzero(_drawn(result))
    keys = [key for key in read_keys(result, "estimate") if not (is_test and key.name in NAMING)]
    if is_test:
        names, place = np.unique(line_names(result), return_inverse=True)
        result, pair = added_key(result, "difference", names.tolist(), place)
        keys.append(pair.cast(pl.String))
    keys = [in_row_order(labels.blanked(key)) if result.has(key.name) else key for key in keys]
    keys = [key.gather(rows) for key in keys]
    one_row_each(result, keys)
    (horizon,) = (key for key in keys if key.name == HORIZON)
    group, groups = grouped(result, [key for key in keys if key is not horizon])
    # Each metric has its own scale, and so its own panel.
    layout = arrange(groups, options, color=["modality", keys[-1].name] if is_test else ["modality"], panels=["metric"])
    title = groups.worded("metric")[0] if groups["metric"].n_unique() == 1 else "Estimate"
    estimate = numbers(result, "estimate")[rows]
    band = {limit: result.numbers(limit)[rows] for limit in ("ci_low", "ci_high") if result.has(limit)}
    tips: Spec = {HORIZON: text.spelled(horizon), "estimate": written(estimate)}
    tips |= {limit: written(values) for limit, values in band.items()}
    tips |= {name: [*map(words.p_value, result.numbers(name)[rows])] for name in P_VALUES if result.has(name)}
    times = horizon.cast(pl.Float64).to_numpy()
    ticks: Spec = {"values": np.unique(times).tolist()} if horizon.n_unique() <= MOST_TICKS else {"tickCount": 5}
    x = channels.position(
        "Horizon",
        {"zero": False, "nice": False, "padding": 10},
        labelExpr="format(datum.value, ',')",
        labelOverlap=True,
        **ticks,
    )
    y = channels.position(
        f"Difference in {words.mid_sentence(title)}" if is_test else title, {"zero": False, "padding": 6}
    )
    limited = ~np.isnan(result.numbers("ci_low")[rows])
    levels = stated.levels(result, options.level)[rows][limited]
    notes = [f"Bars: {said}"] if (said := text.either(map(words.confidence, levels))) else []
    chart = trend_chart(
        layout,
        group,
        (times, x),
        (estimate, y),
        tips,
        0.0 if is_test else None,
        notes,
        band=[*band.values()],
        gaps=True,
        bars=True,
    )
    return chart.resolve_scale(y="independent") if "metric" in layout.panel.names else chart


def _drawn(result: Result) -> Array:
    """Flag a test's differences, or all the rows of estimates."""
    if result.kind != "test":
        return np.ones(result.height, dtype=bool)
    return result.texts("kind").eq_missing("difference").to_numpy()
