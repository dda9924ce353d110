"""Ratings: each class's histogram of scores. The rows are counted here, so a chart's size does not grow with them."""

import json
import math
from dataclasses import dataclass, replace
from functools import cached_property

import altair as alt
import numpy as np
import polars as pl

from dfdiag.charts.canvas import channels, figure, text
from dfdiag.charts.canvas.columns import ResultGroups
from dfdiag.charts.canvas.layout import Layout, PlotOptions
from dfdiag.charts.canvas.style import COLORS, INK, Spec, font, legend_style, legible, printing, thick
from dfdiag.charts.canvas.window import Limits, round_up, zoomed
from dfdiag.charts.counts.confusion import a_panel_each, class_names
from dfdiag.errors import InputError
from dfdiag.kernels.arrays import Array, product, ratio
from dfdiag.paper import words
from dfdiag.schema.columns.table import Table
from dfdiag.schema.ratings.ratings import Ratings
from dfdiag.schema.results.kinds import Result

# Up to so many distinct scores, each has a bar.
MOST_LEVELS, FEWEST_BINS, MOST_BINS = 20, 10, 50
# The share of a class at each end that may stray far, and so does not set the axis.
TAIL = 0.025


@dataclass(frozen=True)
class _Class:
    """The scores of one class in one group."""

    scores: Array
    # The cases that each score stands for; and the same times any sampling weight.
    frequency: Array | None
    mass: Array | None

    @cached_property
    def size(self) -> float:
        return float(len(self.scores) if self.frequency is None else self.frequency.sum())

    def counts(self, edges: Array) -> Array:
        return np.histogram(self.scores, edges, weights=self.mass)[0]

    @cached_property
    def ends(self) -> Array:
        """Give the least finite score, those at which the two tails begin, and the greatest."""
        finite = np.isfinite(self.scores)
        scores, shares = self.scores[finite], np.array([0, TAIL, 1 - TAIL, 1])
        if not len(scores):
            return np.full(4, np.nan)
        if self.mass is None:
            return np.quantile(scores, shares, method="inverted_cdf")
        order = np.argsort(scores)
        running = np.cumsum(self.mass[finite][order])
        return scores[order[np.searchsorted(running, shares * running[-1])]]


@dataclass(frozen=True)
class _Bins:
    edges: Array
    # The distinct scores, if each has a bin.
    levels: Array | None = None


def histogram_chart(ratings: Ratings, table: Table, options: PlotOptions, *, log: bool) -> figure.Chart:
    options.refuse("histograms, whose colours are the classes", "color", "dash")
    if not len(ratings.group):
        raise InputError("The frame has no rows, so there is nothing to draw. Check the filter that made it.")
    # Ratings are no result, so each of their keys is the caller's.
    layout = a_panel_each(ResultGroups(ratings.groups.keys, Result(table, "counts", [])), options)
    names, categories = class_names(options.labels or _own_labels(ratings)), _categories(ratings)
    if categories and (log or options.window.x):
        raise InputError("The scores are categories, so scale= and xlim= have no meaning. Leave them out.")
    pairs = _split(ratings, log=log)
    everyone = [one for pair in pairs for one in pair]
    shared = bool(categories or options.window.x) or _are_on_one_scale(pairs)
    if categories:
        bins = [_Bins(np.arange(len(categories) + 1) - 0.5, np.arange(len(categories)))] * len(pairs)
    elif shared:
        bins = [_bins(everyone, options.window.x, log=log)] * len(pairs)
    else:
        bins = [_bins(pair, None, log=log) for pair in pairs]
    rows: list[Spec] = []
    # Sizes that differ between the panels stand above the bars, and otherwise in the legend.
    left_out, sizes_differ = 0, len({(one.size, other.size) for one, other in pairs}) > 1
    for place, pair, own in zip(layout.places(), pairs, bins, strict=True):
        for side in (1, 0):  # the positive class is drawn last, on top
            rows += [place | {"series": names[side]} | row for row in _bars(pair[side], own, side, categories)]
            left_out += _outside(pair[side], own)
        if sizes_differ:
            sizes = [f"{name}: n = {words.count(one.size)}" for name, one in zip(names, pair, strict=True)]
            rows.append(place | {"role": "state", "label": "\n".join(sizes)})
    notes = text.not_shown(left_out, "score", " beyond the axis")
    notes += ["Shares use the sampling weights"] * ratings.sampled
    height = round(0.75 * layout.side)
    room = height / (height - 2.5 * font(10) - 6) if sizes_differ else 1.05
    top = max((row.get("y", 0) for row in rows), default=0) * room or 1
    y = channels.position("Share of class", {"domain": [0, top], "nice": False}, format="~%", tickCount=4)
    x = _score_axis(ratings, bins[0] if shared else None, categories, log=log)
    encoding = channels.axes(x=zoomed(x, options.window.x, "xlim"), y=zoomed(y, options.window.y, "ylim"))
    encoding["color"] = _class_color(names, None if sizes_differ else pairs[0])
    chart = figure.assemble(layout, rows, _layers(layout), encoding, notes, height=height)
    return chart if shared else chart.resolve_scale(x="independent")


def _own_labels(ratings: Ratings) -> list[object] | None:
    """Name the classes by the truth's labels, if those are words that say more than yes and no."""
    found = [*ratings.truth.diseased, *ratings.truth.normal]
    are_words = all(isinstance(label, str) and len(label) > 3 for label in found)
    return found if are_words and len(ratings.truth.diseased) == len(ratings.truth.normal) == 1 else None


def _categories(ratings: Ratings) -> list[str]:
    """List the labels of ordered categories or of calls; none for numbers."""
    dtypes = {scores.values.dtype for scores in ratings.scores}
    if not any(dtype in (pl.Enum, pl.Boolean) for dtype in dtypes):
        return []
    if len(dtypes) > 1:
        raise InputError("The score columns have different categories, so they share no axis. Plot one at a time.")
    dtype = dtypes.pop()
    return text.spelled(dtype.categories) if isinstance(dtype, pl.Enum) else ["False", "True"]


def _split(ratings: Ratings, *, log: bool) -> list[list[_Class]]:
    """Give each group's positive and negative class."""
    # Reading the oriented scores refuses values with no order.
    columns = [replace(one, lower=False).oriented for one in ratings.scores]
    scores = np.concatenate(columns, dtype=np.float64)
    if log and scores.min() <= 0:
        raise InputError(f"scale='log2' needs scores above 0, and the least is {scores.min():g}. Leave it out.")
    mass, cell = product(ratings.frequency, ratings.weight), (2 * ratings.group + ~ratings.positive).astype(np.int16)
    count = 2 * ratings.groups.count
    parts = np.split(np.argsort(cell, kind="stable"), np.cumsum(np.bincount(cell, minlength=count))[:-1])
    classes = [
        _Class(scores[rows], *(None if each is None else each[rows] for each in (ratings.frequency, mass)))
        for rows in parts
    ]
    return [classes[start : start + 2] for start in range(0, count, 2)]


def _reach(classes: list[_Class]) -> Array:
    """Give the `ends` of several classes together."""
    ends = np.array([one.ends for one in classes])
    return np.nan_to_num(np.append(np.fmin.reduce(ends[:, :2]), np.fmax.reduce(ends[:, 2:])))


def _are_on_one_scale(pairs: list[list[_Class]]) -> bool:
    """Say whether each group's scores, unless they are all one value, fill a fair part of a shared axis."""
    spans = np.array([_reach(pair)[1:3] for pair in pairs])
    widths = np.diff(spans)
    return bool((widths[widths > 0] >= np.ptp(spans) / 5).all())


def _bins(classes: list[_Class], limits: Limits | None, *, log: bool) -> _Bins:
    if not (log or limits) and (levels := _levels(classes)) is not None:
        half = np.diff(levels).min() / 2 if len(levels) > 1 else 0.5
        return _Bins(np.concatenate([levels[:1] - half, (levels[:-1] + levels[1:]) / 2, levels[-1:] + half]), levels)
    least, low, high, greatest = _reach(classes)
    low, high = max(least, low - (high - low) / 2), min(greatest, high + (high - low) / 2)
    if log or high == low or high - low > 0.6 * (greatest - least):
        low, high = least, greatest
    low, high = limits or (low, high if high > low else low + (abs(low) or 1))
    # The smaller class sets the detail, so that it is no comb of single cases.
    wanted = np.clip(3 * min(one.size for one in classes if one.size) ** (1 / 3), FEWEST_BINS, MOST_BINS)
    if log:
        return _Bins(np.geomspace(low if low > 0 else least or 1, high, round(wanted) + 1))
    # Unless that would put the body of a class in one bin.
    bodies = [body for one in classes if one.size >= FEWEST_BINS and (body := one.ends[2] - one.ends[1]) > 0]
    wanted = min(max(wanted, 8 * (high - low) / min(bodies, default=np.inf)), MOST_BINS)
    step = round_up((high - low) / wanted, (1, 2, 2.5, 5, 10))
    # Whole scores need whole steps, or some bins would hold more of their values than others.
    if are_whole := all((one.scores == np.floor(one.scores)).all() for one in classes):
        step = max(math.floor(step), 1)
    first, last = math.floor(low / step + 1e-9), math.floor(high / step) + 1 if are_whole else math.ceil(high / step)
    # An edge of 0.3 must be the 0.3 that the scores hold.
    edges = np.array([float(f"{step * place:.15g}") for place in range(first, max(last, first + 1) + 1)])
    edges[0], edges[-1] = min(edges[0], low), max(edges[-1], high)
    return _Bins(np.unique(edges))


def _levels(classes: list[_Class]) -> Array | None:
    """Find the values of a rating scale: few, and far enough apart for a pair of bars at each."""
    for rows in (slice(1000), slice(None)):
        levels = np.unique(np.concatenate([np.unique(one.scores[rows]) for one in classes]))
        if len(levels) > MOST_LEVELS:
            return None
    is_scale = np.isfinite(levels).all() and np.ptp(levels) <= 1.5 * MOST_LEVELS * np.diff(levels).min(initial=np.inf)
    return levels if is_scale else None


def _outside(one: _Class, bins: _Bins) -> int:
    beyond = (one.scores < bins.edges[0]) | (one.scores > bins.edges[-1])
    return int(beyond.sum()) if one.frequency is None else round(one.frequency[beyond].sum())


def _bars(one: _Class, bins: _Bins, side: int, categories: list[str]) -> list[Spec]:
    """Give ratings a bar each, beside the other class's. Other scores get bars that touch, and an outline."""
    if not one.size:
        return []
    counts, edges = one.counts(bins.edges), bins.edges.tolist()
    shares = ratio(counts, len(one.scores) if one.mass is None else one.mass.sum()).tolist()
    starts, ends = edges[:-1], edges[1:]
    spans = [f"{words.given(start)} to {words.given(end)}" for start, end in zip(starts, ends, strict=True)]
    rows: list[Spec] = []
    if bins.levels is None:
        corners = zip([edges[0], *edges], [0, *shares, 0], strict=True)
        rows = [{"role": "outline", "x": x, "y": y, "order": order} for order, (x, y) in enumerate(corners)]
    else:
        width, spans = 0.8 * (bins.levels[0] - edges[0]), categories or [*map(words.given, bins.levels)]
        starts, ends = (bins.levels - side * width).tolist(), (bins.levels + (1 - side) * width).tolist()
    role = "bin" if bins.levels is None else "bar"
    return rows + [
        {"role": role, "x": start, "x_end": end, "y": share, "span": span, "count": words.count(float(count))}
        for start, end, share, span, count in zip(starts, ends, shares, spans, counts, strict=True)
    ]


def _score_axis(ratings: Ratings, bins: _Bins | None, categories: list[str], *, log: bool) -> Spec:
    title = text.title_of(ratings.scores[0].values.name) if len(ratings.scores) == 1 else "Score"
    scale: Spec = {"nice": False} | ({"type": "log"} if log else {"zero": False})
    ticks: Spec = {"tickCount": 5, "labelSeparation": 4}
    if bins is not None:
        scale["domain"] = bins.edges[[0, -1]].tolist()
        ticks |= (
            {}
            if bins.levels is None
            else {"values": bins.levels.tolist(), "tickCount": 4 * MOST_LEVELS, "format": ",~r"}
        )
    if categories:
        is_long = sum(map(len, categories)) > (36 if ratings.groups.count == 1 and not printing() else 16)
        ticks |= {"labelExpr": channels.lookup(categories), "labelOverlap": False, "labelAngle": -40 * is_long}
    return channels.position(title, scale, grid=False, labelFlush=False, **ticks)


def _class_color(names: list[str], pair: list[_Class] | None) -> alt.Color:
    legend = legend_style() | {"symbolType": "square", "symbolOpacity": 1, "symbolStrokeWidth": 0, "title": None}
    legend |= {} if printing() else {"orient": "top", "direction": "horizontal", "offset": 6}
    if pair:
        sized = [f"{name} (n = {words.count(one.size)})" for name, one in zip(names, pair, strict=True)]
        legend["labelExpr"] = f"{json.dumps(sized)}[indexof({json.dumps(names)}, datum.value)]"
    colors = [COLORS[0], COLORS[3]] if printing() else [COLORS[1], COLORS[0]]
    scale = {"domain": names, "range": [*map(legible, colors)]}
    return alt.Color(field="series", type="nominal", scale=scale, legend=legend)


def _layers(layout: Layout) -> list[alt.Chart]:
    tips = channels.tooltips(layout.groups, series="class", span="score", count="count")
    box: Spec = {"x2": "x_end:Q", "y2": alt.datum(0), "tooltip": tips}
    corner: Spec = {"x": alt.value(4), "y": alt.value(4), "color": alt.value(INK), "text": "label:N"}
    return [
        channels.layer("bar").mark_rect().encode(**box),
        channels.layer("bin").mark_rect(opacity=0.3).encode(**box),
        channels.layer("outline").mark_line(interpolate="step-after", strokeWidth=thick(1.8)).encode(order="order:Q"),
        channels.layer("state")
        .mark_text(align="left", baseline="top", lineBreak="\n", fontSize=font(10))
        .encode(**corner),
    ]
