"""Estimates by time window: a line for each group, in the band of its intervals."""

import json
from dataclasses import replace

import numpy as np
import polars as pl

from dfdiag.charts.canvas import channels, figure, text
from dfdiag.charts.canvas.columns import grouped, in_row_order, numbers, one_row_each, read_keys
from dfdiag.charts.canvas.layout import PlotOptions, arrange, varying
from dfdiag.charts.canvas.style import Spec
from dfdiag.charts.canvas.trend import trend_chart, written
from dfdiag.errors import as_list
from dfdiag.kernels.arrays import Array
from dfdiag.paper import stated, words
from dfdiag.schema.results.kinds import Result

# A date, perhaps with a time and a zone, as polars, pandas and their files write it; or a month.
WRITTEN = r"^(\d{4}-\d\d)(-\d\d)?(?:[ T](\d\d:\d\d:\d\d)(?:\.\d+)?(?:Z|[+-][\d:]+)?)?$"
MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
MOST_TICKS = 6


def wall_clock(key: pl.Series) -> Array | None:
    """Read a key as milliseconds on its own clock; None unless it holds several dates."""
    if key.dtype.is_numeric() or key.has_nulls() or key.n_unique() < 2:
        return None
    parts = key.cast(pl.String, strict=False).str.extract_groups(WRITTEN).struct.unnest()
    stamp = pl.format("{}{} {}", pl.nth(0), pl.nth(1).fill_null("-01"), pl.nth(2).fill_null("00:00:00"))
    times = parts.select(stamp.str.to_datetime("%Y-%m-%d %H:%M:%S", time_unit="ms", strict=False)).to_series()
    return None if times.has_nulls() or times.n_unique() < key.n_unique() else times.to_physical().to_numpy()


def _months(stamps: Array) -> tuple[Array, bool] | None:
    """Count months from January 1970 if the dates are all first days, or all last days, and say if they are last."""
    for are_last in (False, True):
        edges = stamps.astype("datetime64[ms]") + np.timedelta64(int(are_last), "D")
        if (edges == edges.astype("datetime64[M]")).all():
            return edges.astype("datetime64[M]").astype(np.int64), are_last
    return None


def _runs(times: Array, group: Array) -> Array:
    """Number the stretches of windows that follow one another, between which a group's line breaks."""
    places = monthly[0] if (monthly := _months(times)) else times
    steps = np.diff(np.unique(places))
    # Dates with no rhythm are no windows, so only an unusually long wait parts them.
    is_regular = not (steps % steps.min()).any() and (monthly or (steps == steps.min()).mean() >= 0.25)
    longest = steps.min() if is_regular else 1 if monthly else 3 * np.median(steps)
    order, runs = np.lexsort((places, group)), np.zeros(len(times), dtype=np.int64)
    runs[order[1:]] = np.cumsum(np.diff(places[order]) > longest)
    return runs


def _ticks(times: Array) -> Spec:
    """Name the windows themselves, with the empty ones, if they are months. Other ticks are Vega's."""
    if (monthly := _months(np.unique(times))) is None:
        return {"tickCount": 5}
    months, after_the_end = monthly
    steps = np.diff(months)
    length = int(np.gcd.reduce(steps))
    months = np.arange(months[0], months[-1] + 1, length)
    days = months.astype("datetime64[M]").astype("datetime64[ms]") - np.timedelta64(int(after_the_end), "D")
    if length in (3, 6, 12) and steps.min() == length:
        names = [_window(first, length) for first in (months - length * after_the_end).tolist()]
    elif length == 1:
        names = [_window(first, 1) for first in (months - after_the_end).tolist()]
    else:
        names = np.datetime_as_string(days, "D").tolist()
    stamps = days.astype(np.int64)
    shown = slice(None, None, -(-len(stamps) // MOST_TICKS))
    values, lines = stamps[shown].tolist(), [name.split("\n") for name in names[shown]]
    label = f"{json.dumps(lines)}[indexof({values}, time(datum.value))]"
    return {"values": values, "labelExpr": label, "labelFlush": False}


def _window(first: int, length: int) -> str:
    """Name some months in a row, on two lines. The `first` counts from January 1970."""
    (year, month), (last_year, last_month) = (divmod(1970 * 12 + one, 12) for one in (first, first + length - 1))
    if length == 12 and month == 0:
        return str(year)
    if length == 3 and month % 3 == 0:
        return f"Q{month // 3 + 1}\n{year}"
    months = MONTHS[month] if length == 1 else f"{MONTHS[month]}\N{EN DASH}{MONTHS[last_month]}"
    return f"{months}\n{year}" + (f"/{last_year % 100:02}" if last_year > year else "")


def time_key(result: Result, options: PlotOptions) -> str | None:
    """Find a key that holds dates, unless the caller has made it a colour, a panel or a dash."""
    if result.kind in ("test", "regression"):
        return None
    named = {str(name) for names in (options.color, options.facet, options.dash) for name in as_list(names)}
    keys = (key for key in read_keys(result, "estimate") if key.name not in named)
    return next((key.name for key in keys if wall_clock(key) is not None), None)


def time_chart(result: Result, options: PlotOptions, name: str) -> figure.Chart:
    keys = {key.name: in_row_order(key) if key.name == "metric" else key for key in read_keys(result, "estimate")}
    estimate = numbers(result, "estimate")
    one_row_each(result, [*keys.values()])
    time = keys.pop(name)
    group, groups = grouped(result, [*keys.values()])
    if "metric" in varying(groups) and options.facet is None and len(varying(groups)) > 1:
        options = replace(options, facet="metric")
    times, metrics = wall_clock(time), {metric.label for metric in stated.metrics(result)}
    assert times is not None
    band = {limit: result.numbers(limit) for limit in ("ci_low", "ci_high") if result.has(limit)}
    tips = {name: text.spelled(time)} | {tip: written(result.numbers(tip)) for tip in ("estimate", *band)}
    x = channels.position(
        text.title_of(name), {"type": "utc", "nice": False}, "temporal", labelSeparation=6, **_ticks(times)
    )
    y = channels.position(metrics.pop() if len(metrics) == 1 else "Estimate", {"zero": False})
    layout = arrange(groups, options, color=["modality", "metric"])
    levels = stated.levels(result, options.level)[~np.isnan(result.numbers("ci_low"))]
    notes = [f"Shaded: {said}"] if (said := text.either(map(words.confidence, levels))) else []
    along = times.astype(np.float64), x
    runs, goals = _runs(times, group), result.numbers("goal")
    return trend_chart(
        layout, group, along, (estimate, y), tips, notes=notes, band=[*band.values()], runs=runs, goals=goals
    )
