"""The part of the axes that a chart shows."""

import math
from collections.abc import Iterator, Sequence
from numbers import Real
from typing import Any, NamedTuple

import altair as alt

from dfdiag.charts.canvas.style import Spec
from dfdiag.errors import InputError

Limits = tuple[float, float]


class Window(NamedTuple):
    """The ends of each axis. None leaves them to the chart."""

    x: Limits | None = None
    y: Limits | None = None


def read_window(xlim: object, ylim: object) -> Window:
    return Window(_limits("xlim", xlim), _limits("ylim", ylim))


def _limits(name: str, given: Any) -> Limits | None:
    if given is None:
        return None
    ends = list(given) if hasattr(given, "__len__") and not isinstance(given, str | bytes | set | dict) else []
    finite = all(isinstance(end, Real) and not isinstance(end, bool) and math.isfinite(end) for end in ends)
    if len(ends) != 2 or not finite or ends[0] >= ends[1]:
        raise InputError(f"{name}={given!r} is not two finite numbers, the lower first. Write it as {name}=(0, 0.2).")
    return float(ends[0]), float(ends[1])


def zoomed(axis: Spec, limits: Limits | None, name: str) -> Spec:
    """Run an axis of numbers between the limits, with ticks that suit them."""
    if limits is None or axis["type"] != "quantitative":
        return axis
    if axis["scale"].get("type") == "log" and limits[0] <= 0:
        raise InputError(f"{name}= starts at {limits[0]:g}, which a log axis cannot show. Start it above 0.")
    scale = axis["scale"] | {"domain": list(limits), "nice": False, "zero": False}
    return axis | {"scale": scale, "axis": free_ticks(axis["axis"])}


def free_ticks(guide: Spec) -> Spec:
    """Let Vega choose an axis's ticks, with room between their labels."""
    kept = {name: value for name, value in guide.items() if name not in ("values", "format")}
    return {"tickCount": 5, "labelSeparation": 4} | kept


def round_up(value: float, steps: Sequence[float] = (1, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10)) -> float:
    """Give the next round number."""
    power = math.floor(math.log10(value))
    return next(end for step in steps if (end := float(f"{step}e{power}")) >= value * (1 - 1e-9))


def clipped(layers: Sequence[Any], spare: Sequence[str] = ("area",)) -> list[Any]:
    """Copy the layers, with their marks cut off at the frame. Those of the `spare` roles may stand outside it."""
    copies = [layer.copy(deep=["mark"]) for layer in layers]
    for layer in copies:
        if isinstance(layer, alt.LayerChart):
            layer.layer = clipped(layer.layer, spare)
        elif role_of(layer) not in spare:
            layer.mark = alt.MarkDef.from_dict({"type": layer.mark}) if isinstance(layer.mark, str) else layer.mark
            layer.mark["clip"] = True
    return copies


def role_of(layer: alt.Chart) -> str | None:
    first = next(iter(layer._get("transform", [])), None)
    return getattr(getattr(first, "filter", None), "equal", None)


def check_applied(chart: alt.TopLevelMixin, window: Window) -> None:
    """Refuse limits that no axis of the chart took."""
    for name, limits in zip("xy", window, strict=True):
        if limits and list(limits) not in _domains(chart, name):
            raise InputError(
                f"{name}lim= zooms an axis of numbers under curves, points, lines or a forest, and this chart's "
                f"{name} axis cannot be zoomed. Leave it out, or filter the frame."
            )


def _domains(chart: Any, name: str) -> Iterator[object]:
    if (encoding := chart._get("encoding", None)) and (channel := encoding._get(name, None)):
        scale = channel._get("scale", None)
        yield scale.get("domain") if isinstance(scale, dict) else None
    parts = [part for kind in ("layer", "vconcat", "hconcat") for part in chart._get(kind, [])]
    for part in [*parts, *filter(None, [chart._get("spec", None)])]:
        yield from _domains(part, name)
