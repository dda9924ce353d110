"""Many monotone curves at once: their areas, and their height or reach at a given place."""

from dataclasses import dataclass

import numpy as np

from dfdiag.kernels import segments
from dfdiag.kernels.arrays import Array, ratio


def slack(value: Array | float) -> Array:
    """How far a rate may lie from a point and still be that point: 1 - 0.9 must find the step at 0.1."""
    return 1e-15 + 1e-12 * np.abs(value)


@dataclass(frozen=True)
class Spots:
    """Places on curves: the point at or before each, and how far along to the next point it lies."""

    point: Array
    fraction: Array

    def read(self, values: Array) -> Array:
        here, after = values[self.point], values[self.point + (self.fraction > 0)]
        return np.minimum(here + self.fraction * (after - here), after)


@dataclass(frozen=True)
class Polylines:
    """A segment for each curve, of at least one point; neither coordinate ever decreases along it."""

    offsets: Array
    x: Array
    y: Array

    @property
    def count(self) -> int:
        return len(self.offsets) - 1

    @property
    def defined(self) -> Array:
        ends = self.offsets[1:] - 1
        return ~np.isnan(self.x[ends] + self.y[ends])

    def transposed(self) -> "Polylines":
        return Polylines(self.offsets, self.y, self.x)

    def select(self, curves: Array) -> "Polylines":
        offsets, rows = segments.select(self.offsets, curves)
        return Polylines(offsets, self.x[rows], self.y[rows])

    def locate(self, x: Array, curve: Array, *, top: bool, tolerant: bool = True) -> Spots:
        """Find where each curve (ascending) reaches `x`: the top or the foot of a vertical step, else its end."""
        margin = slack(x) if tolerant else 0.0
        first, end = self.offsets[curve], self.offsets[curve + 1] - 1
        if top:
            point = np.maximum(segments.search(self.x, self.offsets, x + margin, curve, "right") - 1, first)
        else:
            point = np.minimum(segments.search(self.x, self.offsets, x - margin, curve, "left"), end)
            point -= (self.x[point] > x + margin) & (point > first)
        gone = x - self.x[point]
        between = (gone > margin) & (point < end)
        return Spots(point, np.where(between, ratio(gone, self.x[point + between] - self.x[point]), 0.0))

    def height(self, x: Array | float, *, top: bool = True) -> Array:
        """Read y at `x` on every curve, flat past its end; NaN on an undefined curve."""
        spots = self.locate(np.full(self.count, x), np.arange(self.count), top=top)
        return np.where(self.defined, spots.read(self.y), np.nan)

    def area(self, low: float = 0.0, high: float = np.inf) -> Array:
        """Integrate y over x between two limits."""
        left, right = np.clip(self.x[:-1], low, high), np.clip(self.x[1:], low, high)
        run, width = np.diff(self.x), right - left
        middle = np.where(width > 0, ratio((left - self.x[:-1]) + width / 2, run), 0.0)
        pieces = np.append(width * (self.y[:-1] + middle * np.diff(self.y)), 0.0)
        pieces[self.offsets[1:] - 1] = 0.0
        return np.where(self.defined, segments.total(pieces[: len(self.x)], self.offsets), np.nan)

    def area_to_the_right(self, low: float, high: float) -> Array:
        """Integrate 1 - x over y between two limits."""
        return Polylines(self.offsets, self.y, 1.0 - self.x).area(low, high)
