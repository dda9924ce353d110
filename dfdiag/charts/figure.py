"""Assemble layers into an Altair chart, on which `+` can also put points into the right panels."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import altair as alt

from dfdiag.charts import channels, text
from dfdiag.charts.layout import Layout
from dfdiag.charts.overlay import Overlaid
from dfdiag.charts.plane import Plane
from dfdiag.schema.errors import InputError

Rows = list[dict[str, Any]]
MOST_COLUMNS = 5
# Charts side by side would otherwise share one legend, and a modality would change colour with its area.
OWN_LEGENDS: dict[str, Any] = dict.fromkeys(("color", "strokeDash", "shape"), "independent")


@dataclass(frozen=True)
class Drawn:
    """What `+` must know of a chart: its plane if it has one, and how to draw its points on another's."""

    plane: Plane | None = None
    # From a plane and the rows already on it, to further rows and their layers.
    points: Callable[[Plane, Rows], tuple[Rows, list[alt.Chart]]] | None = None


class _AddsPoints:
    """Altair cannot layer faceted charts, nor know which curve a point belongs to. Any other sum is Altair's own."""

    drawn = Drawn()

    def remember(self, drawn: Drawn) -> Any:
        # Altair would take an ordinary attribute for part of the specification.
        object.__setattr__(self, "drawn", drawn)
        return self

    def copy(self, *args: Any, **kwargs: Any) -> Any:
        return super().copy(*args, **kwargs).remember(self.drawn)  # type: ignore[misc]

    def __add__(self: Any, other: Any) -> Any:
        if not isinstance(other, _AddsPoints):
            return Overlaid(layer=[self, other]).reconciled()
        mine, theirs = self.drawn, other.drawn
        if mine.plane and theirs.points:
            return _with_points(self, mine.plane, theirs.points)
        if theirs.plane and mine.points:
            return _with_points(other, theirs.plane, mine.points)
        _check_can_overlay(mine.plane, theirs.plane)
        return Overlaid(layer=[self, other]).reconciled()  # type: ignore[list-item]

    __iadd__ = __add__

    def __or__(self: Any, other: Any) -> Any:
        return alt.hconcat(self, other).resolve_scale(**OWN_LEGENDS)

    def __and__(self: Any, other: Any) -> Any:
        return alt.vconcat(self, other).resolve_scale(**OWN_LEGENDS)


class Layered(_AddsPoints, alt.LayerChart):
    pass


class Faceted(_AddsPoints, alt.FacetChart):
    pass


def assemble(
    layout: Layout,
    rows: Rows,
    layers: Sequence[alt.Chart],
    encoding: dict[str, Any],
    *,
    notes: Sequence[str] = (),
    size: tuple[Any, Any] | None = None,
    drawn: Drawn | None = None,
) -> Any:
    """Draw the layers in each panel. They inherit `encoding`, so that a caller can replace it in one place."""
    width, height = size or (layout.side, layout.side)
    panel: dict[str, Any] = {"layer": channels.in_use(layers, rows), "width": width, "height": height}
    # A plain dict is exempt from Altair's limit on rows.
    whole: dict[str, Any] = {"data": {"values": rows}, "title": heading(layout.title, [*layout.caption(), *notes])}
    if not layout.panel.names:
        return Layered(**panel, **whole).encode(**encoding).remember(drawn or Drawn())
    columns = _columns(layout)
    header = alt.Header(labelExpr=channels.lookup(layout.panel.phrases), labelFontSize=12, labelPadding=4)
    facet = alt.Facet(field="panel", type="ordinal", title=None, header=header)
    chart = Faceted(spec=alt.LayerChart(**panel).encode(**encoding), facet=facet, columns=columns, **whole)
    if layout.panel.count % columns:
        # A shared axis would hang below the gap in the last row.
        chart = chart.resolve_axis(x="independent")
    return chart.remember(drawn or Drawn())


def heading(title: str | None, notes: Sequence[str]) -> Any:
    if title is not None:
        subtitle: Any = list(notes) or alt.Undefined
        return alt.Title(text.inert(str(title)), subtitle=subtitle, anchor="start", frame="group", fontSize=14)
    if notes:
        return alt.Title(list(notes), anchor="start", frame="group", fontSize=12, fontWeight="normal")
    return alt.Undefined


def _columns(layout: Layout) -> int:
    """Give the last of several keys a column for each value, if they make a full grid; else fill the rows evenly."""
    count, keys = layout.panel.count, layout.panel.levels.keys
    across = keys[-1].n_unique()
    if 1 < across <= MOST_COLUMNS and count == math.prod(key.n_unique() for key in keys):
        return across
    return math.ceil(count / math.ceil(count / MOST_COLUMNS))


def _with_points(chart: Any, plane: Plane, points: Callable[[Plane, Rows], tuple[Rows, list[alt.Chart]]]) -> Any:
    present = chart.data["values"]
    rows, layers = points(plane, present)
    combined = chart.copy(deep=["spec"])
    panel = combined.spec if isinstance(combined, Faceted) else combined
    combined.data, panel.layer = {"values": present + rows}, [*panel.layer, *channels.in_use(layers, rows)]
    return combined.remember(replace(chart.drawn, points=None))


def _check_can_overlay(under: Plane | None, over: Plane | None) -> None:
    """Refuse a sum in which the first chart's axes or caption would be wrong for the second."""
    if under is None or over is None or (under.kinds, under.log) != (over.kinds, over.log):
        raise InputError(
            "These charts have different axes. Put them side by side with |, or, for the operating points of a "
            "confusion frame, add its plot(points=True)."
        )
    stack = "Stack the two frames with a key that tells them apart and plot that"
    if under.layout.panel.names or over.layout.panel.names:
        raise InputError(f"Only points can be added to a chart with panels. {stack}, or pass facet=[] to both.")
    captions = [plane.layout.caption() for plane in (under, over)]
    if captions[0] != captions[1]:
        first, second = (repr(caption[0]) if caption else "no one group" for caption in captions)
        raise InputError(
            f"One chart is of {first} and the other of {second}, and their sum would have one caption. {stack}, or "
            "name those keys in color=."
        )
