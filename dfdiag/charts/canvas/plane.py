"""The axes on which curves and their points are drawn."""

from dataclasses import dataclass
from typing import TypeVar

import altair as alt
import numpy as np

from dfdiag.charts.canvas import channels
from dfdiag.charts.canvas.columns import ResultGroups
from dfdiag.charts.canvas.layout import Layout, key_fields
from dfdiag.charts.canvas.style import GUIDE, Spec, thick
from dfdiag.charts.canvas.window import Limits, Window, free_ticks, round_up, zoomed
from dfdiag.errors import InputError
from dfdiag.kernels.arrays import Array
from dfdiag.kernels.polylines import Polylines
from dfdiag.metrics.free_response import CPM_RATES
from dfdiag.schema.curve_kinds import Axis, Kind, shared_kind

Channel = TypeVar("Channel", alt.Color, alt.StrokeDash)
CHANCE_LAYER = (
    channels.layer("chance").mark_line(strokeWidth=1, strokeDash=[3, 3], clip=True).encode(color={"value": GUIDE})
)


@dataclass(frozen=True)
class Plane:
    """The axes of some kinds of curve that share their columns, and the series drawn there."""

    kinds: list[str]
    log: bool
    layout: Layout
    legend: list[str]
    # The limits that suit the curves, with any that the caller asked for.
    fitted: Window | None = None
    # Whether the reader can pan and zoom.
    movable: bool = False
    # Whether the legend stands in the lower right of the panel.
    legend_inside: bool = False

    @property
    def window(self) -> Window:
        return self.fitted or self.layout.window

    @property
    def log_limits(self) -> Limits:
        return self.window.x or (CPM_RATES[0], CPM_RATES[-1])

    @property
    def resolution(self) -> int:
        """Give the pixels across which lines are thinned. A few curves that can be zoomed keep more detail."""
        return self.layout.side * (max(16 // self.layout.groups.count, 1) if self.movable else 1)

    def reach(self, rows: list[Spec]) -> float:
        """Estimate where the x axis ends if nothing sets its limits."""
        if self.kind.x.span != "any":
            return 1.0
        return round_up(max((row.get("x", 0) for row in rows), default=0) or 1.0)

    def shares(self, x: Array, y: Array, reach: float) -> tuple[Array, Array]:
        """Give places as shares of the panel's sides, from its lower left."""
        (left, right), (bottom, top) = self.window.x or (0, reach), self.window.y or (0, 1)
        if self.log:
            x, (left, right) = np.log2(x), np.log2(self.log_limits)
        return (x - left) / (right - left), (y - bottom) / (top - bottom)

    @property
    def kind(self) -> Kind:
        return shared_kind(self.kinds)

    def encoding(self, symbol: str) -> Spec:
        x = zoomed(self._linear(self.kind.x), self.window.x, "xlim")
        if self.log:
            if self.kind.x.column != "fp_per_case":
                raise InputError(f"scale='log2' is for FROC curves, and this is {self.kinds[0]!r}. Leave it out.")
            scale = {"type": "log", "base": 2, "domain": [CPM_RATES[0], CPM_RATES[-1]]}
            fractions = "datum.value < 1 ? '1/' + format(1 / datum.value, '.4~r') : '' + datum.value"
            x = channels.position(self.kind.x.title, scale, values=list(CPM_RATES), labelExpr=fractions)
            x = zoomed(x, self.window.x, "xlim")
        y = zoomed(self._linear(self.kind.y), self.window.y, "ylim")
        if self.movable:
            x, y = (axis | {"axis": free_ticks(axis["axis"])} for axis in (x, y))
        color = self.with_legend(channels.series_color(self.layout, self.legend, symbol))
        return channels.axes(x=x, y=y) | {"color": color}

    def with_legend(self, channel: Channel) -> Channel:
        """Put a channel's legend in its place. The figures of a chart that moves take the room on the right."""
        if channel["legend"] and (self.legend_inside or self.movable):
            inside = {"orient": "bottom-right", "offset": thick(8)}
            channel["legend"] |= inside if self.legend_inside else {"orient": "top", "direction": "vertical"}
        return channel

    def chance(self, lines: Polylines | None = None) -> list[Spec]:
        """Give each panel its chance line: the diagonal, or a height if all its curves have the same."""
        chance, rows = self.kind.chance, []
        for panel in range(self.layout.panel.count):
            ends = [(0.0, 0.0), (1.0, 1.0)] if chance == "diagonal" else []
            if callable(chance) and lines is not None:
                heights = chance(lines)[(self.layout.panel.of_group == panel) & lines.defined]
                if len(heights) and np.ptp(heights) < 1e-9:
                    ends = [(x, float(heights[0])) for x in (0, 1)]
            rows += [{"role": "chance", "panel": panel, "x": x, "y": y} for x, y in ends]
        return rows

    def places(self, groups: ResultGroups, role: str) -> list[list[Spec]]:
        """Give another frame's groups the panels and colour of their keys. With no one colour, the role is `_apart`."""
        series = dict(zip(self.layout.color.of_group.tolist(), self.layout.series.of_group.tolist(), strict=True))
        looks = [
            {"role": role, "series": self.legend[series[colors[0]]]} if len(colors) == 1 else {"role": f"{role}_apart"}
            for colors in self.layout.color.matches(groups)
        ]
        rows = zip(self.layout.panel.matches(groups), looks, key_fields(groups), strict=True)
        return [[{"panel": panel, "series": None} | look | keys for panel in panels] for panels, look, keys in rows]

    def _linear(self, axis: Axis) -> Spec:
        is_narrow = self.layout.for_print and self.layout.panel.count > 1
        title = axis.title.partition(" (")[0] if is_narrow else axis.title
        return channels.position(title, {"zero": True}, tickCount=5) if axis.span == "any" else channels.rate(title)
