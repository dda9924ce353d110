"""Altair encodings that the charts share."""

import json
from collections.abc import Sequence
from typing import Any

import altair as alt
import numpy as np
import polars as pl

from dfdiag.charts import text
from dfdiag.charts.layout import Layout
from dfdiag.charts.style import AXIS, COLORS, COLORS_DISTINCT_IN_GREY, DASHES, SOLID
from dfdiag.schema.errors import InputError, listing
from dfdiag.schema.groups import Groups


def layer(role: str) -> alt.Chart:
    """Start a layer on the rows with this role. All layers share one table, as a faceted chart requires."""
    return alt.Chart().transform_filter(alt.FieldEqualPredicate(field="role", equal=role))


def in_use(layers: Sequence[alt.Chart], rows: Sequence[dict[str, Any]]) -> list[Any]:
    """Leave out the layers that have no rows, unless that would leave nothing to carry the axes."""
    roles = {row["role"] for row in rows}
    return [chart for chart in layers if chart["transform"][0].filter.equal in roles] or list(layers)


def position(channel: str, title: Any, scale: dict[str, Any], kind: str = "quantitative", **axis: Any) -> Any:
    """Encode the field `x` or `y` on the axis of that name."""
    encode: Any = alt.X if channel == "x" else alt.Y
    return encode(field=channel, type=kind, scale=scale, **_titled(title, "axis", AXIS | axis))


def _titled(title: str | None, guide: str, settings: dict[str, Any] | None) -> dict[str, Any]:
    """Title a field. Its axis or legend would show an escaped title as it stands, and so gets the plain one."""
    if title and settings and "\\" in text.inert(title):
        settings = settings | {"title": text.inert(title)}
    return {"title": text.field_title(title) if title else None, guide: settings}


def whole_ticks(span: float, most: int = 5) -> int:
    """Ask for so few ticks that none falls between whole numbers. `tickMinStep` does not hold on a short axis."""
    return int(min(max(span, 1), most))


def rate(channel: str, title: str) -> Any:
    return position(channel, title, {"domain": [0, 1]}, values=[0, 0.2, 0.4, 0.6, 0.8, 1], format=".1f")


def lookup(labels: Sequence[Any]) -> str:
    """Write the expression that labels a numbered tick or panel. Numbers keep their order and never merge."""
    return f"{json.dumps(list(labels))}[datum.value]"


def tooltips(groups: Groups, **fields: str) -> list[alt.Tooltip]:
    """Show the keys, then the given fields under their titles."""
    titles = {f"key_{i}": name for i, name in enumerate(groups.names) if name != "curve" or groups[name].n_unique() > 1}
    return [
        alt.Tooltip(field=field, type="nominal", title=text.field_title(title))
        for field, title in (titles | fields).items()
    ]


def series_color(layout: Layout, labels: Sequence[str] | None = None, symbol: str = "stroke") -> alt.Color:
    if symbol != "stroke":
        _check_palette_fits(layout)
    used = [COLORS[color % len(COLORS)] for color in layout.color.of_group[_first_groups(layout)]]
    return alt.Color(**_series(layout, labels, used, [color for color in COLORS if color not in used], symbol))


def series_dash(layout: Layout, labels: Sequence[str] | None = None) -> Any:
    """Dash by the dash keys; with none, dash the colours once there are too many to tell apart in grey."""
    if not layout.dash.names and layout.color.count <= COLORS_DISTINCT_IN_GREY:
        return alt.Undefined
    chosen = (layout.dash if layout.dash.names else layout.color).of_group[_first_groups(layout)]
    dashes = [list(DASHES[dash % len(DASHES)]) for dash in chosen]
    return alt.StrokeDash(**_series(layout, labels, dashes, [list(SOLID)] * len(COLORS), "stroke"))


def _check_palette_fits(layout: Layout) -> None:
    """Refuse repeated colours on marks that have no dash to tell them apart."""
    if layout.color.count > len(COLORS):
        raise InputError(
            f"{listing(layout.color.names)} would need {layout.color.count} colours, and at most {len(COLORS)} can "
            "be told apart. Use facet= instead, or filter the frame."
        )


def _first_groups(layout: Layout) -> Any:
    return np.unique(layout.series.of_group, return_index=True)[1]


def _series(
    layout: Layout, labels: Sequence[str] | None, looks: list[Any], spare: list[Any], symbol: str
) -> dict[str, Any]:
    """Give each series its look. The spare ones go to the series of a chart that is layered on this one."""
    labels = list(labels or layout.series.labels)
    legend: dict[str, Any] = {"labelLimit": 0, "titleLimit": 0, "labelFontSize": 11, "titleFontWeight": "normal"}
    legend |= {"symbolType": symbol, "symbolOpacity": 1}
    if symbol == "stroke":
        legend |= {"symbolSize": 700, "symbolStrokeWidth": 2, "clipHeight": 14}
    domain: list[object] = [*labels]
    if len(layout.color.names) == 1 and not layout.panel.names:
        # A caller's layer that is coloured by the same key holds its bare values, which the legend need not list.
        (key,) = layout.color.levels.keys
        bare = text.spelled(key)
        if key.dtype == pl.Boolean or (key.dtype.is_numeric() and not key.dtype.is_decimal() and key.is_finite().all()):
            bare = [label if value is None else value for label, value in zip(bare, key, strict=True)]
        for color, look in zip(layout.color.of_group[_first_groups(layout)], looks, strict=True):
            if bare[color] not in domain:
                domain, looks, legend["values"] = [*domain, bare[color]], [*looks, look], labels
    title = ", ".join(name for name in layout.series.names if name != "measure")
    scale = {"domain": domain, "range": looks + spare}
    return {"field": "series", "type": "nominal", "scale": scale} | _titled(
        title, "legend", legend if any(labels) else None
    )
