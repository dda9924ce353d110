"""The axes on which curves and their points are drawn."""

from dataclasses import dataclass

import numpy as np

from dfdiag.charts.canvas import channels
from dfdiag.charts.canvas.columns import ResultGroups
from dfdiag.charts.canvas.layout import Layout, key_fields
from dfdiag.charts.canvas.style import GUIDE, Spec
from dfdiag.errors import InputError
from dfdiag.kernels.polylines import Polylines
from dfdiag.metrics.free_response import CPM_RATES
from dfdiag.schema.curve_kinds import Axis, Kind, shared_kind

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
    # The heights to show, where they should not follow from all that is drawn.
    heights: tuple[float, float] | None = None

    @property
    def kind(self) -> Kind:
        return shared_kind(self.kinds)

    def encoding(self, symbol: str) -> Spec:
        x = self._linear(self.kind.x)
        if self.log:
            if self.kind.x.column != "fp_per_case":
                raise InputError(f"scale='log2' is for FROC curves, and this is {self.kinds[0]!r}. Leave it out.")
            scale = {"type": "log", "base": 2, "domain": [CPM_RATES[0], CPM_RATES[-1]]}
            fractions = "datum.value < 1 ? '1/' + 1 / datum.value : '' + datum.value"
            x = channels.position(self.kind.x.title, scale, values=list(CPM_RATES), labelExpr=fractions)
        color = channels.series_color(self.layout, self.legend, symbol)
        y = self._linear(self.kind.y)
        if self.heights:
            y["scale"] = {"domain": list(self.heights), "nice": False}
        return channels.axes(x=x, y=y) | {"color": color}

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
