"""Keep a chart of many long curves small: each line becomes one row of arrays, within half a pixel of the old."""

from itertools import groupby

import altair as alt
import numpy as np

from dfdiag.charts.canvas import channels, thinning
from dfdiag.charts.canvas.plane import Plane
from dfdiag.charts.canvas.style import Spec

MOST_ROWS, MOST_TOOLTIPS, TOLERANCE = 3500, 900, 0.45
LINES = ("curve", "individual", "individual_apart")
HEIGHTS = ("y", "low", "high", "beside")
PLACE = ("role", "group", "panel", "series")


def layer(role: str, packed: bool) -> alt.Chart:
    fields = ["order", "x", *HEIGHTS]
    plain = channels.layer(role)
    return plain.transform_flatten([f"all_{field}" for field in fields], [*fields]) if packed else plain


def pack(rows: list[Spec], plane: Plane) -> list[Spec]:
    """Pack each line into one row. A few of its points stay as separate rows, for their markers and tooltips."""
    points = [row | {"role": "point"} for row in rows if row["role"] == "curve" and "x_text" in row]
    packed = [row for row in rows if row["role"] not in LINES] + points[:: len(points) // MOST_TOOLTIPS + 1]
    vertices = [row for row in rows if row["role"] in LINES]
    reach = max((row["x"] for row in vertices), default=1.0) or 1.0
    for _, line in groupby(vertices, lambda row: [row.get(field) for field in PLACE]):
        packed.append(_packed(list(line), plane, reach))
    return packed


def _packed(line: list[Spec], plane: Plane, reach: float) -> Spec:
    fields = ["x", *(field for field in HEIGHTS if any(field in row for row in line))]
    values = np.array([[row.get(field) for field in fields] for row in line], dtype=np.float64)
    if plane.kind.shape == "steps":
        values = np.repeat(values, 2, axis=0)
        values = np.column_stack([values[:-1, 0], values[1:, 1:]])
    shares = (plane.shares(values[:, 0], np.nan_to_num(y), reach) for y in values.T[1:])
    kept = [thinning.corners(x, y, TOLERANCE / plane.resolution) for x, y in shares]
    values = values[np.unique(np.concatenate(kept))].round(7 if any(plane.window) else 5)
    arrays: Spec = {f"all_{field}": [] for field in HEIGHTS} | {
        f"all_{field}": [None if np.isnan(value) else value for value in column.tolist()]
        for field, column in zip(fields, values.T, strict=True)
    }
    place = {name: value for name, value in line[0].items() if name in PLACE or name.startswith("key_")}
    return place | arrays | {"all_order": list(range(len(values)))}
