"""Add charts with `+`, so that every layer's values have a colour."""

from collections.abc import Iterator
from typing import Any, Self

import altair as alt
from altair.utils.schemapi import SchemaBase

from dfdiag.charts.canvas.window import clipped


class Overlaid(alt.LayerChart):
    """Layers share one colour scale, and Vega does not draw a value that the scale lacks."""

    def __iadd__(self, other: alt.typing.ChartType) -> Self:
        return super().__iadd__(other).reconciled()

    def encode(self, *args: Any, **kwargs: Any) -> Self:
        """Clip the marks once a caller zooms by setting an axis."""
        chart = super().encode(*args, **kwargs)
        if any(chart.encoding._get(name, None) for name in "xy"):
            chart.layer = clipped(chart.layer)
        return chart

    def reconciled(self) -> Self:
        """Let the layers share their colours if the series cover every value, and else give the last its own."""
        chart = self.copy(deep=True, ignore=["data"])
        colors = [*_encoded(chart, "color")]
        ours = [color for color, _, field in colors if field == "series" and isinstance(color["scale"], dict)]
        # A legend that lists one chart's series would leave out the other's.
        for series, _, field in [*colors, *_encoded(chart, "strokeDash")] if len(ours) > 1 else []:
            if field == "series" and isinstance(series["legend"], dict) and "values" in series["legend"]:
                listed, scale = len(series["legend"].pop("values")), series["scale"]
                del scale["range"][listed : len(scale["domain"])], scale["domain"][listed:]
        known, keys = (
            {value for color in ours for value in color["scale"]["domain"]},
            [color["title"] for color in ours],
        )
        for _, data, field in colors:
            covered = {*data[field]} <= known if field in getattr(data, "columns", ()) else field in [*keys, "series"]
            if ours and not covered:
                chart.layer = [alt.LayerChart(layer=chart.layer[:-1]), chart.layer[-1]]
                return chart.resolve_scale(color="independent")
        return chart


def _encoded(chart: SchemaBase, name: str, data: Any = None) -> Iterator[tuple[SchemaBase, Any, str]]:
    """Find where a channel shows a field, in a chart or its layers: the channel, its data and the field."""
    data = data if chart.data is alt.Undefined else chart.data
    if chart.encoding is not alt.Undefined and (channel := chart.encoding._get(name, None)):
        field = channel._get("field", None) or alt.utils.parse_shorthand(channel._get("shorthand", "")).get("field")
        if field:
            yield channel, data, field
    for layer in chart._get("layer", []):
        yield from _encoded(layer, name, data)
