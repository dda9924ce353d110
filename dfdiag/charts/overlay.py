"""Sums of charts, in which no layer is lost for want of a colour."""

from collections.abc import Iterator
from typing import Any, Self

import altair as alt


class Overlaid(alt.LayerChart):
    """Layers share one colour scale, and Vega does not draw a value that the scale lacks."""

    def __iadd__(self, other: alt.typing.ChartType) -> Self:
        return super().__iadd__(other).reconciled()

    def reconciled(self) -> Self:
        """Let the layers share their colours if the series cover every value, and else give the last its own."""
        chart = self.copy(deep=True, ignore=["data"])
        colors = [*_encoded(chart, "color")]
        own = [color for color, _, field in colors if field == "series" and isinstance(color["scale"], dict)]
        # A legend that lists one chart's series would leave out the other's.
        for series, _, field in [*colors, *_encoded(chart, "strokeDash")] * (len(own) > 1):
            if (
                field == "series"
                and isinstance(series["legend"], dict)
                and (listed := series["legend"].pop("values", 0))
            ):
                scale = series["scale"]
                del scale["range"][len(listed) : len(scale["domain"])], scale["domain"][len(listed) :]
        known, keys = {value for color in own for value in color["scale"]["domain"]}, [color["title"] for color in own]
        for _, data, field in colors:
            covered = {*data[field]} <= known if field in getattr(data, "columns", ()) else field in [*keys, "series"]
            if own and not covered:
                chart.layer = [alt.LayerChart(layer=chart.layer[:-1]), chart.layer[-1]]
                return chart.resolve_scale(color="independent")
        return chart


def _encoded(chart: Any, name: str, data: object = None) -> Iterator[tuple[Any, Any, str]]:
    """Find where a channel shows a field, in a chart or its layers: the channel, its data and the field."""
    data = data if chart.data is alt.Undefined else chart.data
    channel = chart.encoding is not alt.Undefined and chart.encoding._get(name, None)
    if channel and (
        field := channel._get("field", None) or alt.utils.parse_shorthand(channel._get("shorthand", "")).get("field")
    ):
        yield channel, data, field
    for layer in chart._get("layer", []):
        yield from _encoded(layer, name, data)
