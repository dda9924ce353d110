"""Controls for a chart of curves, which Vega runs in the page: sliders, a legend that hides curves, pan and zoom."""

import json
import math
from dataclasses import dataclass
from typing import Any

import altair as alt
import numpy as np
import polars as pl

from dfdiag.charts.canvas import channels, text
from dfdiag.charts.canvas.plane import Plane
from dfdiag.charts.canvas.style import INK, Spec
from dfdiag.charts.canvas.window import role_of, round_up
from dfdiag.kernels.arrays import Array
from dfdiag.schema.curve import Curves

# A slider's stops, and those of all curves together.
MOST_STOPS, MOST_STATES = 1000, 30_000
# Evenly spaced stops give way to ranked ones if one step would skip more than this share of the scores.
LONGEST_SKIP = 0.1
# Or if a stop would need more decimals than this.
MOST_DECIMALS = 8
# The pixels of one curve's figures, and of a line of them.
BLOCK_WIDTH, LINE, GAP = 270, 15, 24
# Any other click would undo what the legend hid.
ON_LEGEND = {"type": "click", "source": "view", "filter": "event.item && indexof(event.item.mark.role, 'legend') == 0"}
OF_NO_CURVE = ("chance", "nobody", "rival", "individual_apart")


@dataclass(frozen=True)
class Stops:
    """The thresholds that the slider offers."""

    values: Array
    # The expressions for the chosen stop's number, and for its threshold as text.
    index: str
    shown: str
    slider: alt.Parameter


@dataclass(frozen=True)
class Controls:
    rows: list[Spec]
    layers: list[alt.Chart]
    sliders: list[alt.Parameter]


def controls(curves: Curves, plane: Plane, places: list[Spec], layers: list[alt.Chart]) -> Controls:
    """Give the chart's layers with their controls, and the rows that the sliders read."""
    rows: list[Spec] = []
    sliders, scores = [], _scores(curves)
    if np.isfinite(scores).any():
        stops, counts = _stops(curves, scores), _counts(curves)
        rows = _states(curves, plane, places, scores, stops.values, counts)
        layers = [*layers, *_readout(curves, stops, has_table=counts is not None)]
        sliders = [stops.slider, *([] if counts is None else [_prevalence(rows)])]
    picks = [alt.selection_interval(name="zoom", bind="scales")]
    if plane.layout.series.names:
        everything = [{"series": label} for label in plane.legend]
        bind: Any = alt.LegendStreamBinding(legend=ON_LEGEND)
        picks.append(alt.selection_point(name="shown", fields=["series"], bind=bind, toggle="true", value=everything))
        layers = [layer if role_of(layer) in OF_NO_CURVE else layer.transform_filter(picks[1]) for layer in layers]
    # Selections belong to one layer, and this one is never left out or hidden.
    holder = channels.layer("controls").mark_point(opacity=0).add_params(*picks)
    return Controls([*rows, {"role": "controls", "panel": 0}], [holder, *layers], sliders)


def _scores(curves: Curves) -> Array:
    """Give each point's threshold as a number, which is a category's rank. It is NaN if there is none to slide."""
    values = curves.threshold()
    if curves.kind.shape == "free" or not (values.dtype.is_numeric() or values.dtype in (pl.Enum, pl.Boolean)):
        return np.full(len(values), np.nan)
    return (values.to_physical() if values.dtype == pl.Enum else values).cast(pl.Float64).to_numpy()


def _stops(curves: Curves, scores: Array) -> Stops:
    """Space the stops evenly, on round numbers. Categories and very skewed scores are offered by rank."""
    values, dtype = np.unique(scores[np.isfinite(scores)]), curves.threshold().dtype
    most, middle = min(MOST_STOPS, MOST_STATES // curves.groups.count), float(np.median(scores[np.isfinite(scores)]))
    if dtype.is_numeric() and len(values) > 1:
        step = round_up(float(np.ptp(values)) / most, (1, 2, 5, 10))
        step = max(step, 1.0) if (values == np.rint(values)).all() else step
        digits = max(-math.floor(math.log10(step)), 0)
        even = (np.arange(math.floor(values[0] / step), math.floor(values[-1] / step) + 2) * step).round(digits)
        if digits <= MOST_DECIMALS and np.diff(np.searchsorted(values, even)).max() <= max(
            LONGEST_SKIP * len(values), 1
        ):
            first, last, start = even[[0, -1, int(np.abs(even - middle).argmin())]].tolist()
            slider = _slider("threshold", "Threshold ", start, first, last, step)
            # A threshold is compared with scores at their own precision.
            even = even.astype(np.float32).astype(np.float64) if dtype == pl.Float32 else even
            return Stops(even, f"round((threshold - ({first})) / {step})", f"format(threshold, '.{digits}f')", slider)
    values = values[np.unique(np.linspace(0, len(values) - 1, most).round().astype(np.int64))]
    order = np.argsort(scores)
    names = text.spelled(curves.threshold().gather(order[np.searchsorted(scores[order], values)]))
    slider = _slider("threshold", "Threshold, by rank ", int(np.abs(values - middle).argmin()) + 1, 1, len(values), 1)
    return Stops(values, "threshold - 1", f"{json.dumps(names)}[threshold - 1]", slider)


def _slider(name: str, label: str, start: float, first: float, last: float, step: float) -> alt.Parameter:
    return alt.param(name=name, value=start, bind=alt.binding_range(min=first, max=last, step=step, name=label))


def _prevalence(rows: list[Spec]) -> alt.Parameter:
    """Start at the study's own prevalence, to the nearest step."""
    own = sum(row["p"] for row in rows) / sum(row["p"] + row["n"] for row in rows)
    digits = max(3, 1 - math.floor(math.log10(own)))
    step = 10.0**-digits
    return _slider("prevalence", "Prevalence ", min(round(own, digits), 1 - step), step, 1 - step, step)


def _counts(curves: Curves) -> Array | None:
    """Give each point's true and false positives, if they and the curve's last point make a 2x2 table."""
    result = curves.result
    if curves.kinds not in (["roc"], ["pr"]) or not result.has("tp", "fp") or result.has("fn"):
        return None
    counts = np.array([result.numbers(name)[curves.rows] for name in ("tp", "fp")])
    drawn = np.isfinite(curves.lines.x + curves.lines.y)
    return counts if drawn.any() and np.isfinite(counts[:, drawn]).all() else None


def _states(
    curves: Curves, plane: Plane, places: list[Spec], scores: Array, stops: Array, counts: Array | None
) -> list[Spec]:
    """Give each curve a row, with its point and counts at every stop, read from the whole curve."""
    rows: list[Spec] = []
    layout, lines = plane.layout, curves.lines
    names = [", ".join(parts) for parts in layout.series.headers]
    tall = LINE * (4.5 if counts is None else 7)
    for curve in np.flatnonzero(lines.defined).tolist():
        points, sign = np.arange(*lines.offsets[curve : curve + 2]), 1 if curves.provenance.lower[curve] else -1
        last, points = points[-1], points[~np.isnan(scores[points])]
        if not len(points):
            continue
        passed = np.searchsorted(np.sort(sign * scores[points]), sign * stops, "right")
        # Before its first threshold a curve is at the origin, where a precision is undefined.
        x = np.append(0, lines.x[points])[passed]
        y = np.append(np.nan if curves.kind.shape == "steps" else 0, lines.y[points])[passed]
        if np.isfinite(curves.cut_at[curve]):
            x, y = np.where(sign * stops > (sign * scores[points]).max(), np.nan, [x, y])
        state: Spec = {"xs": _listed(x.round(7)), "ys": _listed(y.round(7)), "sign": "≤" if sign > 0 else "≥"}
        if counts is not None:
            tp, fp = (_listed(np.append(0, cells[points])[passed]) for cells in counts)
            state |= {"tps": tp, "fps": fp, "p": float(counts[0, last]), "n": float(counts[1, last])}
        before = sum(row["panel"] == places[curve]["panel"] for row in rows)
        column, line = divmod(before, int((layout.side + LINE) // tall))
        told = [name for name in layout.groups.names if name not in layout.panel.names]
        name = names[layout.series.of_group[curve]]
        if layout.series.count * layout.panel.count < curves.groups.count:
            name = ", ".join(layout.groups.phrase(key, layout.groups.worded(key)[curve]) for key in told[:-1])
        corner = {"left": GAP + column * BLOCK_WIDTH, "top": line * tall, "name": f"{name}: " * bool(name)}
        rows.append(places[curve] | {"role": "state"} | state | corner)
    return rows


def _listed(values: Array) -> list[float | None]:
    return [None if math.isnan(value) else int(value) if value.is_integer() else value for value in values.tolist()]


def _readout(curves: Curves, stops: Stops, *, has_table: bool) -> list[alt.Chart]:
    """Mark each curve's point, and write its figures to the right of the panel."""
    state = channels.layer("state").transform_calculate(x=f"datum.xs[{stops.index}]", y=f"datum.ys[{stops.index}]")
    point = state.transform_filter("isValid(datum.y)").mark_point(
        ariaRoleDescription="point", size=130, filled=True, opacity=1, stroke=INK, clip=True
    )

    def write(name: str, lines: list[str], left: int, line: float, **look: object) -> alt.Chart:
        mark: Spec = {"align": "left", "baseline": "top", "fontSize": 11, "lineHeight": LINE, "clip": False}
        mark |= {"dx": {"expr": f"datum.left + {left}"}, "dy": {"expr": f"datum.top + {line * LINE}"}}
        place: Spec = {"x": alt.value("width"), "y": alt.value(0), "text": alt.value({"expr": f"[{', '.join(lines)}]"})}
        ink: Spec = {} if name == "heading" else {"color": alt.value(INK)}
        mark |= {"ariaRoleDescription": name, "description": {"expr": f"join([{', '.join(lines)}], ', ')"}}
        mark |= look
        return state.mark_text(**mark).encode(**place, **ink)

    heading = write("heading", [f"datum.name + 'score ' + datum.sign + ' ' + {stops.shown}"], 0, 0, fontWeight="bold")
    if not has_table:
        axes = {"x": curves.kind.x, "y": curves.kind.y}
        rates = [f"{json.dumps(axis.title + ' ')} + {_rate(f'datum.{field}')}" for field, axis in axes.items()]
        return [point, heading, write("rates", rates, 0, 1)]
    tp, fp = f"datum.tps[{stops.index}]", f"datum.fps[{stops.index}]"
    fn, tn = f"(datum.p - {tp})", f"(datum.n - {fp})"
    hit, miss = (f"prevalence * {cell} / datum.p" for cell in (tp, fn))
    alarm, clear = (f"(1 - prevalence) * {cell} / datum.n" for cell in (fp, tn))
    rates = [
        f"'Sensitivity ' + {_rate(f'{tp} / datum.p')} + ', specificity ' + {_rate(f'{tn} / datum.n')}",
        f"'At prevalence ' + format(prevalence, '.4~%') + ': PPV ' + {_rate(f'{hit} / ({hit} + {alarm})')}"
        f" + ', NPV ' + {_rate(f'{clear} / ({clear} + {miss})')}",
    ]
    columns = [("Diseased", 140, (tp, fn)), ("Not diseased", 220, (fp, tn))]
    return [
        point,
        heading,
        write("calls", ["'Test positive'", "'Test negative'"], 0, 2),
        *(
            write(name, [f"'{name}'", *(f"format({cell}, ',.2~f')" for cell in cells)], left, 1, align="right")
            for name, left, cells in columns
        ),
        write("rates", rates, 0, 4.2),
    ]


def _rate(value: str) -> str:
    return f"(isValid({value}) ? format({value}, '.3f') : 'undefined')"
