"""Colours, dashes and sizes."""

from typing import Any

# A piece of Vega-Lite's JSON, or a row of a chart's data. Altair checks it against the schema.
Spec = dict[str, Any]

# Paul Tol's high-contrast scheme, which also differs in grey, with Okabe and Ito's orange and further colours.
COLORS = ("#004488", "#E69F00", "#BB5566", "#009E73", "#56B4E9", "#000000", "#882255", "#999999")
COLORS_DISTINCT_IN_GREY = 3
DASHES = ([1, 0], [7, 3], [2, 2], [9, 3, 2, 3], [4, 6])
SYMBOLS = ("circle", "square", "triangle-up", "diamond", "cross", "triangle-down", "triangle-right", "triangle-left")
INK, GUIDE, GRID = "#222222", "#999999", "#EEEEEE"

# A panel's side in pixels, alone and among others.
SIDE, FACET_SIDE = 320, 200
AXIS = {"gridColor": GRID, "titleFontWeight": "normal", "titleFontSize": 12, "labelFontSize": 11}
# Unseen, and large enough to catch the pointer.
POINTER_TARGET: Spec = {"size": 90, "opacity": 0, "clip": True}
