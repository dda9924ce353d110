"""The two rules for marks with coordinates: a point within a radius, and boxes that overlap."""

from dataclasses import dataclass

import numpy as np

from dfdiag.errors import InputError, as_list, check_choice, check_number, is_number, some
from dfdiag.findings.inputs import Input
from dfdiag.kernels import matching
from dfdiag.kernels.arrays import Array
from dfdiag.kernels.polylines import slack

BOX_FORMATS = ("xyxy", "xywh", "cxcywh")


def least_overlaps(iou: object) -> list[float]:
    ious = sorted({check_number("iou", _as_typed(least), 0, 1) for least in some("iou", iou)})
    if ious[0] == 0:
        raise InputError("iou=0 would let any mark find any lesion. Pass a number above 0, up to 1.")
    return ious


def _as_typed(value: object) -> object:
    """Give 0.85 for the 0.8500000000000003 of `arange`, or for its like in single precision. 2/3 stays as it is."""
    if not isinstance(value, float | np.floating):
        return value
    number = float(value)
    decimals, noise = (3, 1e-6) if number == float(np.float32(number)) else (9, 1e-14)
    return round(number, decimals) if abs(round(number, decimals) - number) <= noise * number else number


def reaching(least: float) -> float:
    """Give the lowest computed overlap that counts as `least`, since coordinates such as 0.1 are not exact."""
    return least - float(slack(least))


@dataclass(frozen=True)
class Geometry:
    """The coordinate columns, which every table names alike, and either the least `iou` or the regions' size."""

    argument: str
    coordinates: list[object]
    iou: float | None = None
    size_argument: str = "radius"
    size: object = None
    box_format: str = "xyxy"

    @classmethod
    def choose(
        cls, point: object, box: object, radius: object, diameter: object, iou: object, box_format: str
    ) -> "Geometry | None":
        """Check that the arguments name one rule. None means matching by lesion id."""
        if check_choice("box_format", box_format, BOX_FORMATS) != "xyxy" and box is None:
            raise InputError("box_format= goes with box=. Leave it out.")
        sizes = {name: size for name, size in (("radius", radius), ("diameter", diameter)) if size is not None}
        if point is None and box is None and iou is None and not sizes:
            return None
        if point is not None and box is None and iou is None and len(sizes) == 1 and len(as_list(point)) in (2, 3):
            name, size = sizes.popitem()
            return cls("point", as_list(point), None, name, size)
        if box is not None and point is None and iou is not None and not sizes and len(as_list(box)) in (4, 6):
            return cls("box", as_list(box), least_overlaps(iou)[0], box_format=box_format)
        raise InputError(
            "To match by geometry, pass point=[x, y] or [x, y, z] with one of radius= and diameter=, or else "
            "box=[x1, y1, x2, y2] or [x1, y1, z1, x2, y2, z2] with iou=."
        )

    def columns(self, given: Input) -> list[str]:
        return [given.require(name, self.argument) for name in self.coordinates]

    def has_size(self, given: Input) -> Array:
        """Flag the rows that give a radius or diameter, and so are meant as regions."""
        if self.size is None or is_number(self.size):
            return np.zeros(len(given), dtype=bool)
        return given.numbers(given.require(self.size, self.size_argument)) > 0

    def marks(self, given: Input) -> list[Array]:
        """Read the coordinates of every row."""
        names = self.columns(given)
        values = [given.numbers(name) for name in names]
        for name, numbers in zip(names, values, strict=True):
            given.refuse(
                ~np.isfinite(numbers), f"column {name!r} is missing or no finite number", "Fill it in.", [name]
            )
        return values if self.iou is None else self._corners(given, values, names)

    def _corners(self, given: Input, values: list[Array], names: list[str]) -> list[Array]:
        sides = self._sides(values, names)
        if self.box_format == "xyxy":
            remedy = "A box is its lower corner, then its upper corner."
            if all((size >= 0).all() for _, size, _ in sides):
                remedy += " If it is a corner and a size, pass box_format='xywh'; if a centre and a size, 'cxcywh'."
            for low, high, pair in sides:
                given.refuse(low > high, f"the box is inverted ({pair[0]!r} is above {pair[1]!r})", remedy, pair)
            return values
        fits = all((low <= high).all() for low, high, _ in sides)
        remedy = "If it is two corners, pass box_format='xyxy'." if fits else "A size is 0 or more."
        for _, size, pair in sides:
            given.refuse(size < 0, f"the box's size {pair[1]!r} is negative", remedy, pair)
        lows = [start - size / 2 if self.box_format == "cxcywh" else start for start, size, _ in sides]
        return [*lows, *(low + size for low, (_, size, _) in zip(lows, sides, strict=True))]

    def regions(self, given: Input) -> list[Array]:
        """Read lesions or ignore regions: their coordinates and then, by point, their radius."""
        values = self.marks(given)
        if self.iou is not None:
            for low, high, pair in self._sides(values, self.columns(given)):
                given.refuse(low == high, "the box is flat, so that nothing can overlap it,", "Give it a size.", pair)
            return values
        if is_number(self.size):
            size = np.full(len(given), check_number(self.size_argument, self.size, strict=True))
        else:
            name = given.require(self.size, self.size_argument)
            size = given.numbers(name)
            problem = f"the {self.size_argument} {name!r} is not a positive number"
            given.refuse(~(np.isfinite(size) & (size > 0)), problem, "Give every region its size.", [name])
        return [*values, size / 2 if self.size_argument == "diameter" else size]

    def rule(self, marks: list[Array], regions: list[Array], *, ignoring: bool = False) -> matching.Rule:
        if self.iou is None:
            return matching.within_radius(marks, regions[:-1], regions[-1])
        return matching.overlapping(marks, regions, reaching(self.iou), of_union=not ignoring)

    @staticmethod
    def _sides(values: list[Array], names: list[str]) -> list[tuple[Array, Array, list[str]]]:
        axes = len(names) // 2
        return [(values[i], values[axes + i], [names[i], names[axes + i]]) for i in range(axes)]
