"""Colours, dashes and sizes, on a screen and in print."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

# A piece of Vega-Lite's JSON, or a row of a chart's data. Altair checks it against the schema.
Spec = dict[str, Any]

# Paul Tol's high-contrast scheme, which also differs in grey, with Okabe and Ito's orange and further colours.
COLORS = ("#004488", "#E69F00", "#BB5566", "#009E73", "#56B4E9", "#000000", "#882255", "#999999")
COLORS_DISTINCT_IN_GREY = 3
# What stands for each in print, where dashes and shapes differ too.
GREYS = ("#000000", "#777777", "#444444", "#A0A0A0", "#2A2A2A", "#8C8C8C", "#5E5E5E", "#B4B4B4")
DASHES = ([1, 0], [7, 3], [2, 2], [9, 3, 2, 3], [4, 6])
PRINT_DASHES = ([1, 0], [4, 2], [1, 1.5], [6, 2, 1, 2], [2, 4], [9, 3], [5, 1.5, 1, 1.5, 1, 1.5], [3, 1])
SYMBOLS = ("circle", "square", "triangle-up", "diamond", "cross", "triangle-down", "triangle-right", "triangle-left")
BLACK, GUIDE = "#222222", "#999999"
ON_A_DARK_PAGE = {BLACK: "#EEEEEE", "#004488": "#77AADD", "#000000": "#FFFFFF", "#882255": "#CC88BB"}

# A panel's side in pixels, alone and among others.
SIDE, FACET_SIDE = 320, 200
# A PDF has a point for each pixel, so this is 85 mm.
COLUMN, POINTS = 241, 8
# Unseen, and large enough to catch the pointer.
POINTER_TARGET: Spec = {"size": 90, "opacity": 0, "clip": True}

# Every mark, axis and legend has sizes, so they consult this instead of each taking an argument.
_PRINTING: ContextVar[bool] = ContextVar("printing", default=False)


@contextmanager
def styled(*, for_print: bool) -> Iterator[None]:
    token = _PRINTING.set(for_print)
    try:
        yield
    finally:
        _PRINTING.reset(token)


def printing() -> bool:
    return _PRINTING.get()


def font(size: int = 11) -> int:
    return POINTS if printing() else size


def thick(size: float) -> float:
    """Scale a line's width, or a symbol's area."""
    return round(0.6 * size, 2) if printing() else size


def shade(color: str) -> str:
    """Give one of the series' colours, or in print its grey."""
    return GREYS[COLORS.index(color)] if printing() and color in COLORS else color


def legible(color: str) -> Any:
    """Let Vega lighten a dark colour if a theme has darkened the page."""
    color = shade(color)
    light = ON_A_DARK_PAGE.get(color)
    return {"expr": f"luminance(background) < 0.15 ? '{light}' : '{color}'"} if light else color


def axis_style() -> Spec:
    sizes = {"titleFontSize": font(12), "labelFontSize": font()} | ({"tickSize": 3} if printing() else {})
    return {"gridColor": GUIDE, "gridOpacity": 0.17, "titleFontWeight": "normal", **sizes}


def legend_style() -> Spec:
    below = {"orient": "bottom", "direction": "vertical", "offset": 6, "titlePadding": 3} if printing() else {}
    return {
        "labelLimit": 0,
        "titleLimit": 0,
        "labelFontSize": font(),
        "titleFontSize": font(),
        "titleFontWeight": "normal",
        **below,
    }


INK = legible(BLACK)
