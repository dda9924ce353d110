"""Find empty room in a panel, for a legend or for the labels of points. Places are pixels from the top left."""

from itertools import groupby

import numpy as np

from dfdiag.charts.canvas import text
from dfdiag.charts.canvas.plane import Plane
from dfdiag.charts.canvas.style import Spec, font, thick
from dfdiag.kernels.arrays import Array
from dfdiag.paper import words

# Where a label may stand, best first: below a ROC curve and to its right there is most room.
TURNS = np.radians([45, 0, 90, 225, 180, 270, 315, 135, 22, 68, 202, 248, 338, 112, 158, 292])
DISTANCES = (1, 2.5, 4, 6, 8, 11, 15)
# What a label costs for each point or label that it covers, for crossing a line, and for each step away.
COVERING, CROSSING, STRAYING = 100, 3, 1


def corner_is_empty(plane: Plane, rows: list[Spec]) -> bool:
    """Say whether the legend fits in the lower right of a lone panel, under all that is drawn."""
    layout = plane.layout
    if layout.panel.count > 1 or plane.kind.shape != "rising" or not any(plane.legend):
        return False
    title = ", ".join(map(words.key_words, layout.series.names))
    wide = max(text.width(title), max(map(text.width, plane.legend)) + thick(40)) + thick(8)
    tall = (len(plane.legend) + bool(title)) * (font() + 4) + thick(12)
    drawn = _traced(plane, rows, rows)
    return max(wide, tall) < layout.side and not (drawn > layout.side - np.array([wide, tall])).all(axis=1).any()


def place_labels(labels: list[Spec], plane: Plane, rows: list[Spec]) -> list[Spec]:
    """Give each label the nearest place that is free, as `dx` and `dy` from its point to its middle.

    A label that had to move away also gets `lead_x` and `lead_y`, the end of a line from its point.
    """
    placed, radius, side = [], thick(7), plane.layout.side
    for panel in dict.fromkeys(label["panel"] for label in labels):
        inside = [row for row in rows if row["panel"] == panel]
        lines = _traced(plane, inside, rows)
        # Each box is a middle and half its sides.
        taken = [[*at, radius - 2, radius - 2] for at in _pixels(plane, [r for r in inside if "symbol" in r], rows)]
        for row in (row for row in inside if "label" in row):
            taken.append([*_pixels(plane, [row], rows)[0] + (row["dx"], row["dy"]), *_half(row)])
        for label in (label for label in labels if label["panel"] == panel):
            at, half, boxes = _pixels(plane, [label], rows)[0], _half(label), np.array(taken)
            way = np.tile(np.column_stack([np.cos(TURNS), np.sin(TURNS)]), (len(DISTANCES), 1))
            steps = np.repeat(DISTANCES, len(TURNS))
            ends = way * radius * steps[:, None]
            middles = at + ends + half * np.clip(2 * way, -1, 1)
            covered = (np.abs(middles[:, None] - boxes[:, :2]) < half + boxes[:, 2:]).all(axis=2).sum(axis=1)
            covered += 2 * ((middles < half) | (middles > side - half)).any(axis=1)
            crossed = (np.abs(middles[:, None] - lines) < half).all(axis=2).any(axis=1)
            # A line that runs through another point or label would seem to belong to that.
            others = boxes[np.abs(boxes[:, :2] - at).max(axis=1) > 1]
            along = at + ends[:, None] * np.linspace(0.3, 1, 8)[:, None]
            cut = (np.abs(along[:, :, None] - others[:, :2]) < others[:, 2:]).all(axis=3).any(axis=1).sum(axis=1)
            # So would a label with no line, if another point is as near.
            near = (np.abs(middles[:, None] - others[:, :2]) < half + others[:, 2:] + 3).all(axis=2).any(axis=1)
            cost = COVERING * covered + CROSSING * (crossed + 2 * cut + (near & (steps == 1))) + STRAYING * steps
            best = int(np.argmin(cost))
            taken.append([*middles[best], *half])
            spot = dict(zip(("dx", "dy"), (middles[best] - at).round(1).tolist(), strict=True))
            if steps[best] > 1:
                spot |= dict(zip(("lead_x", "lead_y"), ends[best].round(1).tolist(), strict=True))
                lines = np.vstack([lines, along[best]])
            placed.append(label | spot)
    return placed


def _half(label: Spec) -> Array:
    return np.array([text.width(label["label"], 10) + 2, font(10) + 1]) / 2


def _pixels(plane: Plane, chosen: list[Spec], rows: list[Spec], y: str = "y") -> Array:
    places = np.array([[row["x"], row.get(y)] for row in chosen], dtype=np.float64).reshape(-1, 2)
    across, up = plane.shares(places[:, 0], places[:, 1], plane.reach(rows))
    return np.column_stack([across, 1 - up]) * plane.layout.side


def _traced(plane: Plane, chosen: list[Spec], rows: list[Spec]) -> Array:
    """Give places along the lines and the lower edges of their bands, a few pixels apart, within the frame."""
    traced, side = [np.empty((0, 2))], plane.layout.side
    vertices = (row for row in chosen if "order" in row or row["role"] == "chance")
    for _, line in groupby(vertices, lambda row: (row["role"], row.get("group"))):
        members = list(line)
        for height in ("y", "low") if "low" in members[-1] else ("y",):
            at = _pixels(plane, members, rows, height)
            if len(at := at[np.isfinite(at).all(axis=1)]):
                gone = np.append(0, np.hypot(*np.diff(at, axis=0).T).cumsum())
                stops = np.linspace(0, gone[-1], int(min(gone[-1] / 3, 5000)) + 2)
                traced.append(np.column_stack([np.interp(stops, gone, axis) for axis in at.T]))
    places = np.vstack(traced)
    return places[((places >= 0) & (places <= side)).all(axis=1)]
