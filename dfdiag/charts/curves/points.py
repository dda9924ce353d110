"""Operating points, on their own or on the chart of a curve."""

import math
import re
from dataclasses import dataclass

import altair as alt
import numpy as np

from dfdiag.charts.canvas import channels, figure, text
from dfdiag.charts.canvas.columns import ResultGroups, details, grouped, numbers, read_keys
from dfdiag.charts.canvas.layout import Layout, PlotOptions, arrange, partition, varying
from dfdiag.charts.canvas.plane import CHANCE_LAYER, Plane
from dfdiag.charts.canvas.style import BLACK, GUIDE, INK, SYMBOLS, Spec, font, legend_style, printing, thick
from dfdiag.charts.curves.spacing import place_labels
from dfdiag.errors import DroppedRowsWarning, InputError, counted, listing, warn
from dfdiag.kernels.arrays import Array
from dfdiag.schema.curve_kinds import shared_kind
from dfdiag.schema.results.kinds import Result

MOST_POINTS, MOST_LABELS = 5000, 40
# Leaves a symbol for each other source of points.
MOST_SYMBOLS = len(SYMBOLS) - 2


@dataclass(frozen=True)
class Points:
    """Rows to mark. `coordinates` has their place on each kind of curve that they can go with."""

    noun: str
    group: Array
    groups: ResultGroups
    coordinates: dict[str, tuple[Array, Array]]
    details: dict[str, list[str]]

    def draw(self, plane: Plane, present: list[Spec]) -> tuple[list[Spec], list[alt.Chart]]:
        """Give each point the panel and colour of the curves that share its keys."""
        x, y = self._place(plane)
        role = f"points_{len(present)}"
        places = plane.places(self.groups, role)
        if lost := [group for group, spots in enumerate(places) if not spots]:
            raise InputError(
                f"The chart has no panel for the points of {self.groups.describe(np.array(lost))}. Filter both "
                "frames alike."
            )
        colored = all(spots[0]["role"] == role for spots in places) and not printing()
        untold = self._untold(plane.layout, colored)
        symbols = self._symbols(untold, present)
        rows = [
            place
            | {"x": float(x[row]), "y": float(y[row]), "x_text": text.number(x[row]), "y_text": text.number(y[row])}
            | {"symbol": symbols[self.group[row]], **{name: values[row] for name, values in self.details.items()}}
            for row in np.flatnonzero(np.isfinite(x + y))
            for place in places[self.group[row]]
        ]
        labels = self._labels([name for name in untold if name in varying(self.groups)], x, y, places, f"{role}_label")
        rows += place_labels(labels, plane, present + rows)
        fields = {"x_text": plane.kind.x.column, "y_text": plane.kind.y.column} | {name: name for name in self.details}
        # Beside the curves' legend it would not fit a column, and on its own it would waste one.
        above: Spec = {"orient": "top", "offset": 6} if printing() or plane.legend_inside or plane.movable else {}
        if above and not printing():
            above |= {"direction": "horizontal", "columns": 2}
        legend = alt.Legend(
            symbolFillColor="white", symbolStrokeColor=BLACK, symbolSize=thick(thick(100)), **legend_style() | above
        )
        scale = alt.Scale(domain=list(dict.fromkeys(symbols)), range=list(SYMBOLS))
        encoding: Spec = {
            "shape": alt.Shape(field="symbol", type="nominal", title=None, scale=scale, legend=legend),
            "tooltip": channels.tooltips(self.groups, **fields),
        }
        mark: Spec = {"filled": True, "size": thick(thick(80)), "opacity": 1, "stroke": INK, "strokeWidth": thick(0.8)}
        beside: Spec = {"dx": {"expr": "datum.dx"}, "dy": {"expr": "datum.dy"}, "fontSize": font(10)}
        lead: Spec = {"x2Offset": {"expr": "datum.lead_x"}, "y2Offset": {"expr": "datum.lead_y"}}
        moved = channels.layer(f"{role}_label").transform_filter("isValid(datum.lead_x)")
        return rows, [
            moved.mark_rule(strokeWidth=thick(0.8), **lead).encode(x2="x:Q", y2="y:Q", color=alt.value(GUIDE)),
            channels.layer(role).mark_point(**mark).encode(**encoding),
            channels.layer(f"{role}_apart").mark_point(**mark).encode(color=alt.value("white"), **encoding),
            channels.layer(f"{role}_label").mark_text(**beside).encode(text="label:N", color=alt.value(INK)),
        ]

    def _place(self, plane: Plane) -> tuple[Array, Array]:
        needed = self.groups["curve"].unique().to_list() if self.groups.result.kind == "curve" else []
        usable = [kind for kind in plane.kinds if kind in self.coordinates]
        if not usable or not set(needed) <= set(usable):
            raise InputError(
                f"These points belong on a curve of kind {listing(self.coordinates)}, and the chart shows "
                f"{listing(plane.kinds)}. Take both from the same kind of curve."
            )
        x, y = self.coordinates[usable[0]]
        off_axis = ((x < plane.log_limits[0]) | (x > plane.log_limits[1])) & plane.log
        if off_axis.any() and not plane.window.x:
            warn(
                f"The log2 axis runs from 1/8 to 8, which leaves out {counted(off_axis.sum(), 'point')}.",
                DroppedRowsWarning,
            )
        for values, limits in zip((x, y), plane.window, strict=True):
            if limits and not (plane.movable and any(plane.layout.window)):
                off_axis |= (values < limits[0] - 1e-12) | (values > limits[1] + 1e-12)
        return np.where(off_axis, np.nan, x), y

    def _labels(self, names: list[str], x: Array, y: Array, places: list[list[Spec]], role: str) -> list[Spec]:
        """Label each point with any cutoff, and the keys that colour and panel do not show. One place has one label."""
        cutoffs = self._cutoffs()
        if not (names or any(cutoffs)) or len(x) > MOST_LABELS:
            return []
        told, spots = partition(self.groups, names), dict[tuple[int, float, float], list[str]]()
        for row in np.flatnonzero(np.isfinite(x + y)):
            values = zip(names, told.values[told.of_group[self.group[row]]], strict=True)
            label = " ".join(name[0].upper() + value if value.isdigit() else value for name, value in values)
            label = f"{label} {cutoffs[row]}".strip()
            for place in places[self.group[row]] if label else []:
                spots.setdefault((place["panel"], float(x[row]), float(y[row])), []).append(text.inert(label))
        return [
            {"role": role, "panel": p, "x": u, "y": v, "label": ", ".join(dict.fromkeys(texts))}
            for (p, u, v), texts in spots.items()
        ]

    def _cutoffs(self) -> list[str]:
        """Write each cutoff as the rule that it stands for, as in "≥ 4"."""
        count = len(self.group)
        if self.noun != "cutoff" or "threshold" not in self.details:
            return [""] * count
        result = self.groups.result
        rules = zip(self.details["threshold"], result.texts("direction"), strict=True)
        return [
            "" if value == "none" else f"{'≤' if direction == 'lower' else '≥'} {_short(value)}"
            for value, direction in rules
        ]

    def _untold(self, layout: Layout, colored: bool) -> list[str]:
        """List the keys that neither colour nor panel shows."""
        shown = [*layout.panel.names, *(layout.color.names if colored else [])]
        # A key that the chart has too is named even if constant here, lest the points pass for another group's.
        telling = varying(self.groups) + [
            key.name
            for key in layout.groups.keys
            if key.name in self.groups.names and {*text.spelled(key)} != {*text.spelled(self.groups[key.name])}
        ]
        return [name for name in self.groups.names if name in telling and name not in shown]

    def _symbols(self, untold: list[str], present: list[Spec]) -> list[str]:
        """Name each group's symbol by the `untold` keys, leaving out keys until there are enough symbols."""
        names = list(untold)
        spare = MOST_SYMBOLS - len({row["symbol"] for row in present if "symbol" in row})
        while names and partition(self.groups, names).count > spare:
            names.remove(max(names, key=lambda name: self.groups[name].n_unique()))
        told = partition(self.groups, names)
        phrases = told.phrases
        return [", ".join([self.noun, *phrases[level]]) for level in told.of_group]


def _short(threshold: str) -> str:
    """Round a long number to three digits, or to more if it is large or just under 1. The tooltip has it in full."""
    if len(threshold) <= 6 or not re.fullmatch(r"-?\d+\.\d+(e-?\d+)?", threshold):
        return threshold
    value = float(threshold)
    nines = -math.floor(math.log10(1 - value)) - 1 if 0.99 <= value < 1 else 0
    return f"{value:.{0 if abs(value) >= 100 else 3 + nines}{'f' if abs(value) >= 100 else 'g'}}".replace("-", "−")


def read_points(result: Result) -> Points:
    """Read rows of a curve frame, as `at` and `cutoff` give."""
    names = result.texts("curve")
    kinds = sorted(names.unique().to_list(), key=str)
    kind = shared_kind(kinds, result.columns)
    x, y = (numbers(result, name) for name in kind.columns)
    group, groups = grouped(result, [*read_keys(result, "curve"), names])
    noun = "cutoff" if result.has("sensitivity") else "point"
    return Points(noun, group, groups, dict.fromkeys(kinds, (x, y)), details(result, kind.details, np.arange(len(x))))


def points_chart(points: Points, options: PlotOptions, log: bool) -> figure.Chart:
    options.refuse("points", "dash")
    if len(points.group) > MOST_POINTS:
        raise InputError(
            f"The frame has {len(points.group):,} points, and a chart shows at most {MOST_POINTS:,}. Filter it, or "
            "plot the whole curve."
        )
    layout = arrange(points.groups, options, facets=False)
    kinds = list(points.coordinates) if points.groups.result.kind == "curve" else list(points.coordinates)[:1]
    plane = Plane(kinds, log, layout, layout.series.labels)
    rows, layers = points.draw(plane, [])
    notes = text.not_shown(np.isnan(np.add(*points.coordinates[kinds[0]])).sum(), "undefined point")
    chart = figure.assemble(layout, plane.chance() + rows, [CHANCE_LAYER, *layers], plane.encoding("circle"), notes)
    return chart.remember(plane, points.draw)
