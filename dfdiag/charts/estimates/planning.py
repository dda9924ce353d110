"""Power against cases, and the cases that each number of readers needs."""

import numpy as np
import polars as pl

from dfdiag.charts.canvas import channels, figure, text
from dfdiag.charts.canvas.columns import grouped, numbers, read_keys
from dfdiag.charts.canvas.layout import PlotOptions, arrange
from dfdiag.charts.canvas.trend import Coordinate, trend_chart, written
from dfdiag.inference.power.single_test import INPUTS, Plan
from dfdiag.kernels.arrays import Array
from dfdiag.schema.results.kinds import Result

CUSTOMARY_POWER = 0.8
# These tell plans apart as keys do, although they stand last.
CHOICES = ("blocks", "margin", "prevalence")


def planning_chart(result: Result, options: PlotOptions) -> figure.Chart:
    readers, cases, power = (numbers(result, name) for name in ("n_readers", "n_cases", "power"))
    keys = read_keys(result, "n_readers", *filter(result.has, CHOICES))
    group, groups = grouped(result, [*keys, result.table.column("n_readers")])
    tips = {"n_cases": written(cases, 0), "power": written(power)}
    powers = power, channels.rate("Power")
    # The two verbs give the same columns, but power() tries the same numbers of cases in every plan.
    same_cases = (cases == cases[0]).all()
    if groups.count < len(cases) or (same_cases and (readers == readers[0]).all()):
        layout = arrange(groups, options, color=["n_readers"])
        return trend_chart(layout, group, _counts("Cases", cases), powers, tips, CUSTOMARY_POWER)
    group, groups = grouped(result, [*keys, result.table.column("n_cases")] if same_cases else keys)
    layout = arrange(groups, options, color=["effect"])
    x = _counts("Readers", readers, domain=[readers.min(), readers.max()])
    tips = {"n_readers": text.spelled(result.table.column("n_readers"))} | tips
    if same_cases:
        del tips["n_cases"]
        return trend_chart(layout, group, x, powers, tips, CUSTOMARY_POWER)
    undefined = "plan", " with no answer, as when no number of cases is enough"
    return trend_chart(layout, group, x, _counts("Cases needed", cases, zero=True), tips, undefined=undefined)


def power_curve_chart(result: Result, options: PlotOptions) -> figure.Chart:
    """Draw plans with no pilot. Where each has one size, its whole curve is worked out, and that size is marked."""
    cases, power = numbers(result, "n_cases"), numbers(result, "power")
    inputs = {name: numbers(result, name) for name in INPUTS if result.has(name)}
    keys = read_keys(result, "expected") + [pl.Series(name, x, nan_to_null=True) for name, x in inputs.items()]
    group, groups = grouped(result, keys)
    layout, marked, to_a_width = arrange(groups, options), None, np.isnan(power).all()
    if groups.count == len(cases) or to_a_width:
        given = ({name: x[row] for name, x in inputs.items() if not np.isnan(x[row])} for row in range(len(cases)))
        plans = [Plan(metric, **settings) for metric, settings in zip(result.texts("metric"), given, strict=True)]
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
