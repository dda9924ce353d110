"""Power against cases, and the cases that each number of readers needs."""

import numpy as np
import polars as pl

from dfdiag.charts.canvas import channels, figure, text
from dfdiag.charts.canvas.columns import numbers, read_keys
from dfdiag.charts.canvas.layout import PlotOptions, arrange
from dfdiag.charts.canvas.trend import Coordinate, trend_chart, written
from dfdiag.inference.power.single_test import INPUTS, Plan
from dfdiag.kernels.arrays import Array
from dfdiag.schema.columns.groups import group_rows
from dfdiag.schema.columns.table import Table

CUSTOMARY_POWER = 0.8
# These tell plans apart as keys do, although they stand last.
CHOICES = ("blocks", "margin", "prevalence")


def planning_chart(table: Table, plot_options: PlotOptions) -> figure.Chart:
    readers, cases, power = (numbers(table, name) for name in ("n_readers", "n_cases", "power"))
    keys = read_keys(table, "n_readers", *(name for name in CHOICES if name in table.names))
    group, groups = group_rows([*keys, table.column("n_readers")], len(cases))
    tips = {"n_cases": written(cases, 0), "power": written(power)}
    powers = power, channels.rate("Power")
    # The two verbs give the same columns, but power() tries the same numbers of cases in every plan.
    same_cases = (cases == cases[0]).all()
    if groups.count < len(cases) or (same_cases and (readers == readers[0]).all()):
        layout = arrange(groups, plot_options, color=["n_readers"])
        return trend_chart(layout, group, _counts("Cases", cases), powers, tips, CUSTOMARY_POWER)
    group, groups = group_rows([*keys, table.column("n_cases")] if same_cases else keys, len(cases))
    layout = arrange(groups, plot_options, color=["effect"])
    x = _counts("Readers", readers, domain=[readers.min(), readers.max()])
    tips = {"n_readers": text.spelled(table.column("n_readers"))} | tips
    if same_cases:
        del tips["n_cases"]
        return trend_chart(layout, group, x, powers, tips, CUSTOMARY_POWER)
    notes = text.not_shown(np.isnan(cases).sum(), "plan", " with no answer, as when no number of cases is enough")
    return trend_chart(layout, group, x, _counts("Cases needed", cases, zero=True), tips, notes=notes)


def power_curve_chart(table: Table, plot_options: PlotOptions) -> figure.Chart:
    """Draw plans with no pilot. Where each has one size, its whole curve is worked out, and that size is marked."""
    cases, power = numbers(table, "n_cases"), numbers(table, "power")
    inputs = {name: numbers(table, name) for name in INPUTS if name in table.names}
    keys = read_keys(table, "expected") + [pl.Series(name, own, nan_to_null=True) for name, own in inputs.items()]
    group, groups = group_rows(keys, len(cases))
    layout, marked, to_a_width = arrange(groups, plot_options), None, np.isnan(power).all()
    if groups.count == len(cases) or to_a_width:
        metrics = table.column("metric").cast(pl.String)
        given = (
            {name: own[row] for name, own in inputs.items() if not np.isnan(own[row])} for row in range(len(cases))
        )
        plans = [Plan(metric, **own) for metric, own in zip(metrics, given, strict=True)]
        grid = np.unique(np.append(np.linspace(cases.min() / 5, 1.6 * cases.max(), 80).round().clip(2), cases))
        power = np.concatenate([(plan.width_at if to_a_width else plan.power_at)(grid) for plan in plans])
        group, marked, cases = np.repeat(group, len(grid)), (grid == cases[:, None]).ravel(), np.tile(grid, len(cases))
    y = channels.position("Width of the interval", {"zero": True}) if to_a_width else channels.rate("Power")
    tips = {"n_cases": written(cases, 0), "width" if to_a_width else "power": written(power)}
    guide = None if to_a_width else CUSTOMARY_POWER
    return trend_chart(layout, group, _counts("Cases", cases), (power, y), tips, guide, marked=marked)


def _counts(title: str, values: Array, zero: bool = False, **scale: object) -> Coordinate:
    ticks = channels.whole_ticks(np.nanmax(values, initial=0) - (0 if zero else np.nanmin(values)))
    return values, channels.position(title, {"zero": zero} | scale, tickCount=ticks, format=",d")
