"""Altair encodings that the charts share."""

import json
from collections.abc import Sequence
from typing import Any, Self, TypeVar

import altair as alt
import numpy as np
import polars as pl

from dfdiag.charts.canvas import text
from dfdiag.charts.canvas.columns import ResultGroups
from dfdiag.charts.canvas.layout import Layout, Partition
from dfdiag.charts.canvas.style import (
    COLORS,
    COLORS_DISTINCT_IN_GREY,
    DASHES,
    PRINT_DASHES,
    SYMBOLS,
    Spec,
    axis_style,
    legend_style,
    legible,
    printing,
    thick,
)
from dfdiag.errors import InputError, listing
from dfdiag.paper import stated, words

Choice = TypeVar("Choice")


class Layer(alt.Chart):
    def encode(self, *args: Any, **channels: Any) -> Self:
        """Give each channel its class. Altair would hash its whole schema for each, which doubles a chart's time."""
        return super().encode(*args, **{name: _channel(name, given) for name, given in channels.items()})


def _channel(name: str, given: object) -> Any:
    kind = name[0].upper() + name[1:]
    if isinstance(given, str):
        return getattr(alt, kind)(given)
    if isinstance(given, dict) and "value" in given:
        return getattr(alt, f"{kind}Value")(**given)
    return given


def layer(role: str) -> alt.Chart:
    """Start a layer on the rows with this role. All layers share one table, as a faceted chart requires."""
    return Layer().transform_filter(alt.FieldEqualPredicate(field="role", equal=role))


def position(title: str | None, scale: Spec, kind: str = "quantitative", **axis: object) -> Spec:
    return {"type": kind, "scale": scale, **_titled(title, "axis", axis_style() | axis)}


def axes(**channels: Spec) -> Spec:
    """Encode the fields `x` and `y` on the axes of those names."""
    return {name: (alt.X if name == "x" else alt.Y)(field=name, **channel) for name, channel in channels.items()}


def _titled(title: str | None, guide: str, settings: Spec | None) -> Spec:
    """Title a field. Its axis or legend would show an escaped title as it stands, and so gets the plain one."""
    if title and settings and "\\" in text.inert(title):
        settings = settings | {"title": text.inert(title)}
    return {"title": text.field_title(title) if title else None, guide: settings}


def whole_ticks(span: float, most: int = 5) -> int:
    """Ask for so few ticks that none falls between whole numbers. `tickMinStep` does not hold on a short axis."""
    return int(min(max(span, 1), most))


def rate(title: str) -> Spec:
    return position(title, {"domain": [0, 1]}, values=[0, 0.2, 0.4, 0.6, 0.8, 1], format=".1f", labelOverlap=True)


def lookup(labels: Sequence[object]) -> str:
    """Write the expression that labels a numbered tick or panel. Numbers keep their order and never merge."""
    return f"{json.dumps(list(labels))}[datum.value]"


def tooltips(groups: ResultGroups, **fields: str) -> list[alt.Tooltip]:
    """Show the keys, then the given fields under their titles."""
    titles = {
        f"key_{i}": stated.heading(groups.result, name)
        for i, name in enumerate(groups.names)
        if not groups.is_column(name, "curve") or groups[name].n_unique() > 1
    }
    return [
        alt.Tooltip(field=field, type="nominal", title=text.field_title(title))
        for field, title in (titles | fields).items()
    ]


def series_color(layout: Layout, labels: Sequence[str] | None = None, symbol: str = "stroke") -> alt.Color:
    # Only lines have a dash to tell repeated colours apart.
    if symbol != "stroke" and layout.color.count > len(COLORS):
        raise InputError(
            f"{listing(layout.color.names)} would need {layout.color.count} colours, and at most {len(COLORS)} can "
            "be told apart. Use facet= instead, or filter the frame."
        )
    used = _of_series(layout, layout.color, COLORS)
    return alt.Color(
        **_series(
            layout, labels, [*map(legible, used)], [legible(color) for color in COLORS if color not in used], symbol
        )
    )


def series_dash(layout: Layout, labels: Sequence[str] | None = None) -> Spec:
    """Dash by the dash keys; with none, dash the colours once there are too many to tell apart in grey."""
    if printing() and layout.series.count > 1:
        looks = _of_series(layout, layout.series, PRINT_DASHES)
        return {"strokeDash": alt.StrokeDash(**_series(layout, labels, looks, [DASHES[0]] * len(COLORS), "stroke"))}
    if not layout.dash.names and layout.color.count <= COLORS_DISTINCT_IN_GREY:
        return {}
    used = _of_series(layout, layout.dash if layout.dash.names else layout.color, DASHES)
    return {"strokeDash": alt.StrokeDash(**_series(layout, labels, used, [DASHES[0]] * len(COLORS), "stroke"))}


def markers(base: alt.Chart, layout: Layout, labels: Sequence[str] | None, size: int, **more: bool) -> alt.Chart:
    """Mark a line's points. In print, each series has its own shape."""
    if not printing():
        return base.mark_circle(size=size, opacity=1, **more)  # type: ignore[arg-type]
    shape = series_shape(layout, labels)
    return base.mark_point(size=thick(size), opacity=1, filled=True, shape=shape, **more)  # type: ignore[arg-type]


def series_shape(layout: Layout, labels: Sequence[str] | None = None, field: str = "series") -> Spec:
    shapes, names = _of_series(layout, layout.series, SYMBOLS), list(labels or layout.series.labels)
    return {"expr": f"{json.dumps(shapes)}[indexof({json.dumps(names)}, datum.{field})]"}


def _of_series(layout: Layout, part: Partition, choices: Sequence[Choice]) -> list[Choice]:
    first_groups = np.unique(layout.series.of_group, return_index=True)[1]
    return [choices[level % len(choices)] for level in part.of_group[first_groups]]


def _series(
    layout: Layout, labels: Sequence[str] | None, looks: Sequence[object], spare: Sequence[object], symbol: str
) -> Spec:
    """Give each series its look. The spare ones go to the series of a chart that is layered on this one."""
    labels = list(labels or layout.series.labels)
    legend: Spec = legend_style()
    legend |= {"symbolType": symbol, "symbolOpacity": 1}
    if symbol == "stroke":
        legend |= {"symbolSize": thick(700), "symbolStrokeWidth": thick(2), "clipHeight": thick(14)}
    domain: list[object] = [*labels]
    if len(layout.color.names) == 1 and not layout.panel.names:
        # A caller's layer that is coloured by the same key holds its bare values, which the legend need not list.
        (key,) = layout.color.keys
        bare: list[object] = [*text.spelled(key)]
        if key.dtype == pl.Boolean or (key.dtype.is_numeric() and not key.dtype.is_decimal() and key.is_finite().all()):
            bare = [label if value is None else value for label, value in zip(bare, key, strict=True)]
        for value, look in zip(_of_series(layout, layout.color, bare), looks, strict=True):
            if value not in domain:
                domain, looks, legend["values"] = [*domain, value], [*looks, look], labels
    names = [name for name in layout.series.names if not layout.series.is_column(name, "measure")]
    titled = _titled(", ".join(names), "legend", legend if any(labels) else None)
    if names and any(labels):
        titled["legend"]["title"] = text.inert(text.title_of(", ".join(map(words.key_words, names))))
    return {"field": "series", "type": "nominal", "scale": {"domain": domain, "range": [*looks, *spare]}, **titled}
