"""Power against cases, and the cases that each number of readers needs."""

from typing import Any

import numpy as np

from dfdiag.charts import channels, text
from dfdiag.charts.columns import numbers, read_keys
from dfdiag.charts.layout import Request, arrange
from dfdiag.charts.trend import trend_chart, written
from dfdiag.kernels.arrays import Array
from dfdiag.schema.errors import counted
from dfdiag.schema.groups import group_rows
from dfdiag.schema.table import Table

CUSTOMARY_POWER = 0.8
# These tell plans apart as keys do, although they stand last.
CHOICES = ("blocks", "margin", "prevalence")


def planning_chart(table: Table, request: Request) -> Any:
    readers, cases, power = (numbers(table, name) for name in ("n_readers", "n_cases", "power"))
    keys = read_keys(table, "n_readers", *(name for name in CHOICES if name in table.names))
    group, groups = group_rows([*keys, table.column("n_readers")], len(cases))
    tips: dict[str, Any] = {"n_cases": written(cases, 0), "power": written(power)}
    # The two verbs give the same columns, but power() tries the same numbers of cases in every plan.
    same_cases = (cases == cases[0]).all()
    if groups.count < len(cases) or (same_cases and (readers == readers[0]).all()):
        axes = {"x": _count_axis("x", "Cases", cases), "y": channels.rate("y", "Power")}
        layout = arrange(groups, request, color=["n_readers"])
        return trend_chart(layout, group, cases, power, axes, tips, guide=CUSTOMARY_POWER)
    group, groups = group_rows([*keys, table.column("n_cases")] if same_cases else keys, len(cases))
    layout = arrange(groups, request, color=["effect"])
    axes = {"x": _count_axis("x", "Readers", readers, domain=[readers.min(), readers.max()])}
    tips = {"n_readers": text.spelled(table.column("n_readers"))} | tips
    if same_cases:
        axes["y"], tips = channels.rate("y", "Power"), {name: tips[name] for name in ("n_readers", "power")}
        return trend_chart(layout, group, readers, power, axes, tips, guide=CUSTOMARY_POWER)
    axes["y"] = _count_axis("y", "Cases needed", np.append(cases, 0), zero=True)
    unmet = counted(np.isnan(cases).sum(), "plan")
    notes = [f"Not shown: {unmet} with no answer, as when no number of cases is enough"] * bool(np.isnan(cases).any())
    return trend_chart(layout, group, readers, cases, axes, tips, notes=notes)


def _count_axis(channel: Any, title: str, values: Array, **scale: Any) -> Any:
    ticks = channels.whole_ticks(np.nanmax(values) - np.nanmin(values))
    return channels.position(channel, title, {"zero": False} | scale, tickCount=ticks, format=",d")
