"""Jackknife a curve or its area without tracing it again: leaving out a case only shifts it at that case's rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from dfdiag.kernels import codes, counting, segments, threads
from dfdiag.kernels.arrays import Array, ratio, sum_by, sums_before
from dfdiag.kernels.polylines import Polylines, slack
from dfdiag.kernels.tally import Items, Tally


class Side(NamedTuple):
    """One class: its weight in each row of the tally, and in each step."""

    rows: Array
    steps: Array


class Dropping:
    """What each case adds to a tally, so that it can be subtracted.

    A step is all the weight that one case has in one row of the tally. Steps are sorted by case, then by row.
    """

    def __init__(self, tally: Tally, group: Array, owner: Array, slot: Array, positive: Array, weight: Array | None):
        """`group` gives each case's group. Each item has its case (`owner`), tally row (`slot`), class and weight."""
        self.tally, self.group, self.count = tally, group.astype(np.int64), len(group)
        step, self.case, self.row = codes.combine(owner, slot, len(tally.score))
        self.offsets = segments.from_owners(self.case, self.count)
        step_weight = sum_by(2 * step.astype(np.int64) + positive, weight, 2 * len(self.row)).astype(np.float64)
        self.positives = Side(tally.positives.astype(np.float64), step_weight[1::2])
        self.negatives = Side(tally.negatives.astype(np.float64), step_weight[::2])
        # With few cases, or weights that differ, working each case out anew is no slower.
        largest = np.bincount(owner, weight, 1).max()
        self.is_quick = bool(len(owner) and largest * tally.n_groups <= self.count and (step_weight % 1 == 0).all())

    def only(self, side: Side, rows: Array) -> Side:
        """Leave out the weight of the rows that are not flagged."""
        return Side(side.rows * rows, side.steps * rows[self.row])

    def total(self, side: Side) -> Array:
        """Give the class's total weight in each case's group, without that case."""
        return segments.total(side.rows, self.tally.offsets)[self.group] - segments.total(side.steps, self.offsets)

    def before(self, steps: Array, point: Array) -> Array:
        """Add up a value of each case's steps before its point, which is a row of the tally."""
        return sum_by(self.case, steps * (self.row < point[self.case]), self.count)

    def lines(self, x: Side, y: Side, x_total: Array, y_total: Array) -> "LinesWithout":
        return LinesWithout(self, x, y, x_total, y_total)


@dataclass(frozen=True)
class LinesWithout:
    """The curve without each case, with the methods of `Polylines`. Point p lies before the tally's row p."""

    cases: Dropping
    x: Side
    y: Side
    x_total: Array
    y_total: Array

    def transposed(self) -> Self:
        return replace(self, x=self.y, y=self.x, x_total=self.y_total, y_total=self.x_total)

    def height(self, x: float, *, top: bool = True) -> Array:
        return self._segments(self._last_point_before(x + (slack(x) if top else -slack(x)), top)).height(x, top=top)

    def area(self, low: float = 0.0, high: float = np.inf) -> Array:
        return self._area_up_to(high) - self._area_up_to(low)

    def area_to_the_right(self, low: float, high: float) -> Array:
        return high - low - self.transposed().area(low, high)

    @cached_property
    def _before(self) -> tuple[Array, Array]:
        """The whole curves, in counts that run on from one group to the next."""
        return sums_before(self.x.rows), sums_before(self.y.rows)

    @cached_property
    def _ends(self) -> tuple[Array, Array]:
        offsets, group = self.cases.tally.offsets, self.cases.group
        return offsets[group], offsets[group + 1]

    def _at(self, point: Array, axis: int) -> Array:
        side, total = ((self.x, self.x_total), (self.y, self.y_total))[axis]
        before = self._before[axis]
        return ratio(before[point] - before[self._ends[0]] - self.cases.before(side.steps, point), total)

    def _last_point_before(self, x: Array | float, inclusive: bool = True) -> Array:
        """Bisect between the answers that hold if all of a case's weight lies before the point, and if none does."""
        (first, end), before = self._ends, self._before[0]
        reach = before[first] + np.nan_to_num(min(float(x), 1e100) * self.x_total)
        low = (np.searchsorted(before, reach - 1) - 1).clip(first, end)
        high = np.searchsorted(before, reach + 1 + segments.total(self.x.steps, self.cases.offsets)).clip(first, end)
        while (low < high).any():
            middle = (low + high + 1) >> 1
            fits = (np.less_equal if inclusive else np.less)(self._at(middle, 0), x)
            low, high = np.where(fits, middle, low), np.where(fits, high, np.maximum(middle - 1, low))
        return low

    def _segments(self, point: Array) -> Polylines:
        """Draw each curve from a point to the next."""
        points = point, np.minimum(point + 1, self._ends[1])
        x, y = (np.column_stack([self._at(one, axis) for one in points]).ravel() for axis in (0, 1))
        return Polylines(2 * np.arange(self.cases.count + 1), x, y)

    def _area_up_to(self, x: float) -> Array:
        """Multiply out the integral of (Y - y) d(X - x), where the capitals are the whole curve's."""
        cases, point, (first, _), (all_x, all_y) = self.cases, self._last_point_before(x), self._ends, self._before
        offsets, row = cases.tally.offsets, cases.row
        middle_y = all_y[:-1] + self.y.rows / 2 - segments.spread(all_y[offsets[:-1]], offsets)
        under = np.append(0.0, segments.running_total(middle_y * self.x.rows, offsets))
        case_y = segments.running_total(self.y.steps, cases.offsets) - self.y.steps / 2
        to_the_right = all_x[point[cases.case]] - all_x[row] - self.x.rows[row] / 2
        lost = cases.before(self.y.steps * to_the_right + self.x.steps * (middle_y[row] - case_y), point)
        whole = ratio(np.where(point > first, under[point], 0.0) - lost, self.x_total * self.y_total)
        return whole + self._segments(point).area(0.0, x)


def areas_without(items: Items, tie: float) -> tuple[Array, Array, Array]:
    """Give each group's area and the sizes of its two classes, and how the area changes without each item.

    The items must have no weights. A few groups are sorted at a time, which keeps the work in cache.
    """
    by_group, bounds = (
        codes.stable_order(items.group, items.n_groups),
        segments.from_owners(items.group, items.n_groups),
    )
    change = np.empty(len(by_group))

    def work(groups: tuple[int, int]) -> Array:
        offsets = bounds[groups[0] : groups[1] + 1] - bounds[groups[0]]
        rows = by_group[bounds[groups[0]] : bounds[groups[1]]]
        rows = rows.take(segments.argsort(items.score.take(rows), offsets))
        positive, first = items.positive.take(rows), segments.changes(items.score.take(rows))
        first[offsets[offsets < len(first)]] = True
        hits = np.flatnonzero(positive)
        hit_offsets = np.searchsorted(hits, offsets)
        sizes = np.array([np.diff(hit_offsets), np.diff(offsets - hit_offsets)], dtype=np.float64)
        # Count the other class below each item, on from one group to the next. A tie is the positive's by `tie`.
        if first.all():
            below = np.cumsum(positive, dtype=np.float64)
            beaten = hits + 1 - below[hits]
        else:
            starts = np.append(np.flatnonzero(first), len(first))
            hits_before = np.searchsorted(hits, starts)
            tied_hits = np.diff(hits_before)
            below = segments.spread(hits_before[1:] - tie * tied_hits, starts)
            beaten = np.repeat((starts - hits_before)[:-1] + tie * (np.diff(starts) - tied_hits), tied_hits)
        beaten = beaten - segments.spread((offsets - hit_offsets)[:-1], hit_offsets)
        area = ratio(segments.total(beaten, hit_offsets), sizes.prod(axis=0))
        # An item moves the area by its placement's distance from it, over the rest of its class.
        rest = np.where(sizes > 1, sizes - 1, np.nan)
        placed = ratio(segments.spread(hit_offsets[1:], offsets) - below, segments.spread(sizes[0], offsets))
        moved = (segments.spread(area, offsets) - placed) / segments.spread(rest[1], offsets)
        mean, n_negative, others = (segments.spread(values, hit_offsets) for values in (area, sizes[1], rest[0]))
        moved[hits] = (mean - ratio(beaten, n_negative)) / others
        change[rows] = moved
        return np.vstack([area, sizes])

    summary = np.hstack(list(threads.stream(work, segments.batches(bounds, counting.ROWS_AT_ONCE))))
    return summary[0], summary[1:], change
