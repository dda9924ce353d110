"""Which marks lie on which lesions. Pairs are formed only within a case, a bounded number at a time."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from dfdiag.kernels import codes, segments, threads
from dfdiag.kernels.arrays import Array, ratio, sum_by

# Given marks and regions in pairs, this returns the pairs that touch and, for those, a distance.
Rule = Callable[[Array, Array], tuple[Array, Array]]
# Pairs whose contacts are held at once, and contacts that contend for lesions at once.
PAIRS_AT_ONCE = 1 << 21
CLAIMS_AT_ONCE = 1 << 14


class Contacts(NamedTuple):
    """Marks that touch regions, and how far off each is: smaller is closer."""

    mark: Array
    region: Array
    distance: Array

    def take(self, rows: Array) -> "Contacts":
        return Contacts(*(part[rows] for part in self))


def contacts(marks: Array, case: Array, regions: Array, rule: Rule) -> Iterator[Contacts]:
    """Try each of `marks` on every region of its `case`, in order. `regions` holds the offsets of each case's."""
    n_regions = regions[case + 1] - regions[case]

    def try_pairs(run: tuple[int, int]) -> Contacts:
        rows = slice(*run)
        mark = np.repeat(marks[rows], n_regions[rows])
        region = segments.ranges(regions[case[rows]], n_regions[rows])
        touching, distance = rule(mark, region)
        return Contacts(mark[touching], region[touching], distance)

    return threads.stream(try_pairs, segments.batches(segments.from_lengths(n_regions), threads.CHUNK))


def within_radius(points: Sequence[Array], centres: Sequence[Array], radius: Array) -> Rule:
    """Touch when the point is strictly nearer the centre than the radius."""
    limit = radius * radius

    def rule(mark: Array, region: Array) -> tuple[Array, Array]:
        # The first axis alone rules out most pairs.
        squared = (points[0][mark] - centres[0][region]) ** 2
        near = np.flatnonzero(squared < limit[region])
        mark, region, squared = mark[near], region[near], squared[near]
        for point, centre in zip(points[1:], centres[1:], strict=True):
            squared += (point[mark] - centre[region]) ** 2
        inside = squared < limit[region]
        return near[inside], squared[inside]

    return rule


def overlapping(boxes: Sequence[Array], regions: Sequence[Array], least: float, *, of_union: bool = True) -> Rule:
    """Touch when the intersection is at least this share of the union, or else of the mark's own box.

    A box is its lower corner's coordinates, then its upper corner's.
    """
    axes = len(boxes) // 2

    def side(axis: int, mark: Array, region: Array) -> Array:
        upper = np.minimum(boxes[axes + axis][mark], regions[axes + axis][region])
        return np.maximum(upper - np.maximum(boxes[axis][mark], regions[axis][region]), 0.0)

    def volume(corners: Sequence[Array], rows: Array) -> Array:
        return np.prod([corners[axes + axis][rows] - corners[axis][rows] for axis in range(axes)], axis=0)

    def rule(mark: Array, region: Array) -> tuple[Array, Array]:
        shared = side(0, mark, region)
        near = np.flatnonzero(shared > 0)
        mark, region, shared = mark[near], region[near], shared[near]
        for axis in range(1, axes):
            shared *= side(axis, mark, region)
        whole = volume(boxes, mark)
        share = ratio(shared, whole + volume(regions, region) - shared if of_union else whole)
        enough = share >= least
        return near[enough], -share[enough]

    return rule


def first_of_each(owner: Array) -> Array:
    """Flag the first row of each owner."""
    least, width = codes.span(owner)
    # Only the owners' own places are ever touched, so a wide range costs little.
    first, place, rows = np.empty(width, dtype=np.int64), owner - least, np.arange(len(owner))
    first[place] = len(owner)
    np.minimum.at(first, place, rows)
    return first[place] == rows


def best_assignment(touches: Contacts) -> Contacts:
    """Pair marks and regions one to one, for the largest sum of 1 less the distance."""
    from scipy.optimize import linear_sum_assignment
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    if not len(touches.mark):
        return touches
    touches = touches.take(np.lexsort((touches.region, touches.mark, touches.distance)))
    (mark, marks), (region, regions) = (np.unique(ends, return_inverse=True)[::-1] for ends in touches[:2])
    links = coo_array((np.ones(len(mark)), (mark, len(marks) + region)), shape=(len(marks) + len(regions),) * 2)
    count, part = connected_components(links, directed=False)
    # Where there is one mark or one region, the closest pair wins. Only the rest needs the solver.
    tangled = np.minimum(sum_by(part[: len(marks)], None, count), sum_by(part[len(marks) :], None, count)) > 1
    part = part[mark]
    kept, order, offsets = (
        first_of_each(part) & ~tangled[part],
        codes.stable_order(part, count),
        segments.from_owners(part, count),
    )
    for one in np.flatnonzero(tangled):
        pairs = order[offsets[one] : offsets[one + 1]]
        row, column = (np.unique(ends[pairs], return_inverse=True)[1] for ends in (mark, region))
        gain, chosen = np.zeros((2, row.max() + 1, column.max() + 1))
        gain[row, column] = 1 - touches.distance[pairs]
        chosen[linear_sum_assignment(gain, maximize=True)] = 1
        kept[pairs] = chosen[row, column] > 0
    return touches.take(kept)


class Claims:
    """Which mark has found each lesion, or -1. Contacts are offered in order of priority, some at a time."""

    def __init__(self, n_marks: int, n_lesions: int) -> None:
        self.finder = np.full(n_lesions, -1)
        self._distance = np.zeros(n_lesions)
        self._busy = np.zeros(n_marks, dtype=bool)

    def share(self, touches: Contacts, score: Array) -> None:
        """Give each lesion its first mark, or a closer one of equal score that is offered later."""
        first = first_of_each(touches.region)
        mark, lesion, distance = (part[first] for part in touches)
        holder = self.finder[lesion]
        better = (holder < 0) | ((score[mark] == score[holder]) & (distance < self._distance[lesion]))
        self.finder[lesion[better]], self._distance[lesion[better]] = mark[better], distance[better]

    def pair_off(self, touches: Contacts) -> None:
        """Keep each contact whose mark and lesion are both still free.

        One that comes first for both of its ends is sure to be kept, so every round settles at least one.
        """
        for start in range(0, len(touches.mark), CLAIMS_AT_ONCE):
            mark, lesion = (part[start : start + CLAIMS_AT_ONCE] for part in touches[:2])
            while (free := (self.finder[lesion] < 0) & ~self._busy[mark]).any():
                mark, lesion = mark[free], lesion[free]
                kept = first_of_each(mark) & first_of_each(lesion)
                self.finder[lesion[kept]], self._busy[mark[kept]] = mark[kept], True
