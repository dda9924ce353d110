"""Power against cases, and the cases that each number of readers needs."""

import numpy as np
import polars as pl

from dfdiag.charts.canvas import channels, figure, text
from dfdiag.charts.canvas.columns import added_key, grouped, numbers, read_keys
from dfdiag.charts.canvas.layout import PlotOptions, arrange
from dfdiag.charts.canvas.trend import Coordinate, trend_chart, written
from dfdiag.errors import InputError
from dfdiag.inference.power.single_test import INPUTS, JointPlan, Plan
from dfdiag.kernels.arrays import Array
from dfdiag.metrics.registry import folded
from dfdiag.paper import stated, words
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
    if result.has("power_alone"):
        return _joint_chart(result, options)
    cases, power = numbers(result, "n_cases"), numbers(result, "power")
    inputs = {name: numbers(result, name) for name in INPUTS if result.has(name)}
    keys = read_keys(result, "expected") + [pl.Series(name, x, nan_to_null=True) for name, x in inputs.items()]
    group, groups = grouped(result, keys)
    layout, marked, to_a_width = arrange(groups, options), None, np.isnan(power).all()
    if groups.count == len(cases) or to_a_width:
        plans, grid = _plans(result), _grid(cases)
        power = np.concatenate([(plan.width_at if to_a_width else plan.power_at)(grid) for plan in plans])
        group, marked, cases = np.repeat(group, len(grid)), (grid == cases[:, None]).ravel(), np.tile(grid, len(cases))
    y = channels.position("Width of the interval", {"zero": True}) if to_a_width else channels.rate("Power")
    tips = {"n_cases": written(cases, 0), "width" if to_a_width else "power": written(power)}
    guide = None if to_a_width else CUSTOMARY_POWER
    return trend_chart(layout, group, _counts("Cases", cases), (power, y), tips, guide, marked=marked)


def _joint_chart(result: Result, options: PlotOptions) -> figure.Chart:
    """Draw the power to show both rates, beside that to show each. The study's sizes are marked on the first."""
    cases, power, plans = numbers(result, "n_cases"), numbers(result, "power"), _plans(result)
    first, second = (np.flatnonzero([plan.rate == rate for plan in plans]) for rate in ("sensitivity", "specificity"))
    studies = [JointPlan((plans[one], plans[other])) for one, other in zip(first, second, strict=False)]
    both = [study.power_at(cases[[row]])[0] for study, row in zip(studies, first, strict=False)]
    if not len(first) == len(second) == len(plans) / 2 or not np.allclose(both, power[[first, second]], atol=0.006):
        raise InputError("A joint plan is drawn from both of its rows. Keep them, in the order that the plan gave.")
    keys = [key.gather(first) for key in read_keys(result, "metric")]
    titles = [words.mid_sentence(stated.metrics(result)[rows[0]].label) for rows in (first, second)]
    for name in filter(result.has, INPUTS):
        one, other = (pl.Series(name, numbers(result, name)[rows]) for rows in (first, second))
        own = [key.alias(f"{name} {title}") for key, title in zip((one, other), titles, strict=True)]
        keys += [one] if one.equals(other) else [key for key in own if key.n_unique() > 1]
    study, line = np.divmod(np.arange(3 * len(studies)), 3)
    result, shown = added_key(result, "measure", ["Both", *(f"{words.capitalised(t)} alone" for t in titles)], line)
    group, groups = grouped(result, [shown, *(key.gather(study) for key in keys)])
    grid = _grid(cases)
    curves = np.array([[joint.power_at(grid), *(part.power_at(grid) for part in joint.parts)] for joint in studies])
    marked = np.zeros((groups.count, len(grid)), dtype=bool)
    marked[group[::3], np.searchsorted(grid, cases[first])] = True
    # A study that was tried at several sizes is drawn once.
    drawn = np.unique(group, return_index=True)[1]
    cases, power = np.tile(grid, groups.count), curves.reshape(len(group), -1)[drawn].ravel()
    return trend_chart(
        arrange(groups, options, color=[shown.name]),
        np.arange(groups.count).repeat(len(grid)),
        _counts("Cases", cases),
        (power, channels.rate("Power")),
        {"n_cases": written(cases, 0), "power": written(power)},
        CUSTOMARY_POWER,
        marked=marked.ravel(),
    )


def _plans(result: Result) -> list[Plan]:
    inputs = {name: numbers(result, name) for name in INPUTS if result.has(name)}
    given = ({name: x[row] for name, x in inputs.items() if not np.isnan(x[row])} for row in range(result.height))
    return [Plan(folded(metric), **settings) for metric, settings in zip(result.texts("metric"), given, strict=True)]


def _grid(cases: Array) -> Array:
    return np.unique(np.append(np.linspace(cases.min() / 5, 1.6 * cases.max(), 80).round().clip(2), cases))


def _counts(title: str, values: Array, zero: bool = False, **scale: object) -> Coordinate:
    ticks = channels.whole_ticks(np.nanmax(values, initial=0) - (0 if zero else np.nanmin(values)))
    return values, channels.position(title, {"zero": zero} | scale, tickCount=ticks, format=",d")
