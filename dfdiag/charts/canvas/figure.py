"""Assemble layers into an Altair chart, on which `+` can also put points into the right panels."""

import math
import textwrap
from collections.abc import Callable, Sequence
from typing import Any, Self

import altair as alt

from dfdiag.charts.canvas import channels, text
from dfdiag.charts.canvas.layout import Layout
from dfdiag.charts.canvas.overlay import Overlaid
from dfdiag.charts.canvas.plane import Plane
from dfdiag.charts.canvas.style import INK, Spec, font, printing, styled
from dfdiag.charts.canvas.window import clipped
from dfdiag.errors import InputError, as_list

# From a plane and the rows already on it, to further rows and their layers.
DrawPoints = Callable[[Plane, list[Spec]], tuple[list[Spec], list[alt.Chart]]]
MOST_COLUMNS, PRINTED_LETTERS = 5, 56
# Charts side by side would otherwise share one legend, and a modality would change colour with its area.
SEPARATE_LEGENDS: Spec = dict.fromkeys(("color", "strokeDash", "shape"), "independent")


class _AddsPoints:
    """Makes `+` put points in the panel and colour of their curve, which Altair cannot do."""

    plane: Plane | None = None
    points: DrawPoints | None = None

    def remember(self, plane: Plane | None, points: DrawPoints | None = None) -> Self:
        # Altair would take an ordinary attribute for part of the specification.
        vars(self).update(plane=plane, points=points)
        return self

    def copy(self, *args: object, **kwargs: object) -> Self:
        return super().copy(*args, **kwargs).remember(self.plane, self.points)  # type: ignore[misc]

    def __add__(self: Any, other: Any) -> Any:
        if isinstance(other, _AddsPoints):
            for under, over in ((self, other), (other, self)):
                if under.plane and over.points:
                    return _with_points(under, over.points)
            _check_can_overlay(self.plane, other.plane)
        elif self.plane and any(self.plane.window) and isinstance(other, alt.Chart | alt.LayerChart):
            (other,) = clipped([other])
        return Overlaid(layer=[self, other]).reconciled()

    __iadd__ = __add__

    def __or__(self: Any, other: alt.typing.ChartType) -> alt.HConcatChart:
        return alt.hconcat(self, other).resolve_scale(**SEPARATE_LEGENDS)

    def __and__(self: Any, other: alt.typing.ChartType) -> alt.VConcatChart:
        return alt.vconcat(self, other).resolve_scale(**SEPARATE_LEGENDS)


class Panel(alt.LayerChart):
    def encode(self, *args: Any, **kwargs: Any) -> Self:
        """Clip the marks once a caller zooms by setting an axis. Until then, symbols on the frame stay whole."""
        chart = super().encode(*args, **kwargs)
        if self.encoding is not alt.Undefined and any(chart.encoding._get(n) != self.encoding._get(n) for n in "xy"):
            chart.layer = clipped(chart.layer)
        return chart


class Layered(_AddsPoints, Panel):
    pass


class Faceted(_AddsPoints, alt.FacetChart):
    pass


Chart = Layered | Faceted


def assemble(
    layout: Layout, rows: list[Spec], layers: list[alt.Chart], encoding: Spec, notes: Sequence[str] = (), **size: int
) -> Chart:
    """Draw the layers in each panel. They inherit `encoding`, so that a caller can replace it in one place."""
    layers = clipped(layers, spare=("area", "spread", "state")) if any(layout.window) else layers
    panel: Spec = {"layer": in_use(layers, rows), "width": layout.side, "height": layout.side, **size}
    # A plain dict is exempt from Altair's limit on rows.
    whole: Spec = {"data": {"values": rows}, **heading(layout.title, [*layout.caption(), *notes])}
    if not layout.panel.names:
        return Layered(**panel, **whole).encode(**encoding)
    columns = 2 if printing() else _columns(layout)
    header = alt.Header(labelExpr=channels.lookup(layout.panel.headers), labelFontSize=font(12), labelPadding=4)
    facet = alt.Facet(field="panel", type="ordinal", title=None, header=header)
    chart = Faceted(
        spec=Panel(**panel).encode(**encoding),
        facet=facet,
        spacing=10 if printing() else alt.Undefined,
        columns=columns,
        **whole,
    )
    # A shared axis would hang below the gap in the last row.
    return chart.resolve_axis(x="independent") if layout.panel.count % columns else chart


def in_use(layers: list[alt.Chart], rows: list[Spec]) -> list[alt.Chart]:
    """Leave out the layers that have no rows, unless that would leave nothing to carry the axes."""
    roles = {row["role"] for row in rows}
    return [chart for chart in layers if chart["transform"][0].filter.equal in roles] or layers


def heading(title: str | Sequence[str] | None, notes: list[str], frame: str = "group") -> Spec:
    """Make the title. All lines but the first go in the subtitle, as VegaFusion fails on a list."""
    given = [] if title is None else [text.inert(str(line)) for line in as_list(title)]
    lines = [
        part for line in [*given, *notes] for part in (textwrap.wrap(line, PRINTED_LETTERS) if printing() else [line])
    ]
    if not lines:
        return {}
    look: Spec = {"fontSize": font(14 if given else 12), "fontWeight": "bold" if given else "normal"}
    look |= {"anchor": "start", "frame": "bounds" if printing() else frame}
    look |= {"subtitleFontSize": font(12), "subtitleColor": INK}
    return {"title": alt.Title(lines[0], subtitle=lines[1:] or alt.Undefined, **look)}


def _columns(layout: Layout) -> int:
    """Give the last of several keys a column for each value, if they make a full grid; else fill the rows evenly."""
    count, keys = layout.panel.count, layout.panel.keys
    across = keys[-1].n_unique()
    if 1 < across <= MOST_COLUMNS and count == math.prod(key.n_unique() for key in keys):
        return across
    return math.ceil(count / math.ceil(count / MOST_COLUMNS))


def _with_points(chart: Any, points: DrawPoints) -> Chart:
    present = chart.data["values"]
    with styled(for_print=chart.plane.layout.for_print):
        rows, layers = points(chart.plane, present)
        axes = chart.plane.encoding("stroke")
    combined = chart.copy(deep=["spec"])
    panel = combined.spec if isinstance(combined, Faceted) else combined
    # The points know the plane's limits, but not those of an axis that the caller has set since.
    if any(getattr(panel.encoding, name).to_dict() != axis.to_dict() for name, axis in axes.items() if name in "xy"):
        layers = clipped(layers)
    combined.data, panel.layer = {"values": present + rows}, [*panel.layer, *(in_use(layers, rows) if rows else [])]
    return combined.remember(chart.plane)


def _check_can_overlay(under: Plane | None, over: Plane | None) -> None:
    """Refuse a sum in which the first chart's axes or caption would be wrong for the second."""
    if under is None or over is None or (under.kinds, under.log) != (over.kinds, over.log):
        raise InputError(
            "These charts have different axes. Put them side by side with |, or, for the operating points of a "
            "confusion frame, add its plot(points=True)."
        )
    if under.layout.window != over.layout.window:
        raise InputError("These charts are zoomed differently. Give both the same xlim= and ylim=.")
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
