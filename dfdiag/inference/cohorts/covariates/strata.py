"""Rank positives among the negatives of their own stratum, and fit lines within strata, for all strata at once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dfdiag.kernels import codes, segments
from dfdiag.kernels.arrays import Array, ratio, sum_by, value_at
from dfdiag.kernels.polylines import Polylines

# A column is taken as a sum of the earlier ones if they leave less than this share of its length.
SINGULAR = 1e-7


@dataclass(frozen=True)
class Strata:
    """Rows in strata, each of which lies in one group and has a negative. A row stands for `mass` like ones."""

    n_groups: int
    # The group of each stratum, ascending.
    group_of: Array
    stratum: Array
    positive: Array
    mass: Array

    @cached_property
    def group(self) -> Array:
        return self.group_of[self.stratum]

    @cached_property
    def positives(self) -> Array:
        """Each row's mass if it is a positive, and else 0."""
        return self.mass * self.positive

    @cached_property
    def negatives(self) -> Array:
        return self.mass * ~self.positive

    @cached_property
    def size(self) -> Array:
        """For each row, the negatives of its stratum."""
        return self.over_stratum(self.negatives)

    def by_group(self, values: Array) -> Array:
        return sum_by(self.group, values, self.n_groups)

    def over_stratum(self, values: Array) -> Array:
        """Give each row the sum over its stratum."""
        return sum_by(self.stratum, values, len(self.group_of))[self.stratum]

    def centred(self, values: Array) -> Array:
        """Subtract the mean of the stratum's negatives. Taking one of them off first makes a constant exactly 0."""
        normal = ~self.positive
        values = values - value_at(self.stratum[normal], values[normal], len(self.group_of))[self.stratum]
        return values - self.over_stratum(values * self.negatives) / self.size

    def orthonormal(self, columns: Array) -> tuple[Array, Array]:
        """Centre some columns (the array's rows), and make them orthonormal over each group's negatives.

        This is Gram and Schmidt's process, so the last is its least-squares residual on the others, rescaled. Also
        flag, by column and group, where nothing is left of one. It is then 0.
        """
        basis, spent = np.zeros(columns.shape), np.zeros((len(columns), self.n_groups), dtype=bool)
        for place, column in enumerate(map(self.centred, columns)):
            before = self.by_group(self.negatives * column**2)
            for earlier in basis[:place]:
                column = column - earlier * self.by_group(self.negatives * earlier * column)[self.group]
            after = self.by_group(self.negatives * column**2)
            spent[place] = after <= SINGULAR**2 * before
            basis[place] = column / np.sqrt(np.where(spent[place], np.inf, after))[self.group]
        return basis, spent


class Ranks:
    """Each row's place among the distinct scores of its stratum. A cell is one such score."""

    def __init__(self, strata: Strata, score: Array) -> None:
        rank, levels = codes.densify(score)
        cell, self._stratum, level = codes.combine(strata.stratum, rank, len(levels))
        self._cell, self._score = cell.astype(np.int64), levels[level]
        self._offsets = segments.from_owners(self._stratum, len(strata.group_of))

    def _from_the_top(self, values: Array) -> tuple[Array, Array]:
        """Give each cell the sums over its stratum's higher cells, and over those and itself."""
        own = sum_by(self._cell, values, len(self._score))
        through = segments.running_total(own[::-1], len(own) - self._offsets[::-1])[::-1]
        above = np.append(through[1:], 0.0)[: len(own)]
        above[self._offsets[1:] - 1] = 0
        return above, through

    def above(self, values: Array) -> tuple[Array, Array]:
        """Give each row the sums over its stratum's rows that score higher, and that score at least as high."""
        above, through = self._from_the_top(values)
        return above[self._cell], through[self._cell]

    def near(self, columns: Array, reach: Array) -> Array:
        """Give each row the sums of some columns over its stratum's rows that score within the stratum's `reach`."""
        score, offsets, stratum = self._score, self._offsets, self._stratum
        first = segments.search(score, offsets, score - reach[stratum], stratum, "left")
        last = segments.search(score, offsets, score + reach[stratum], stratum, "right") - 1
        return np.array(
            [(through[first] - above[last])[self._cell] for above, through in map(self._from_the_top, columns)]
        )


def mean_of_ramps(n_groups: int, group: Array, start: Array, end: Array, mass: Array) -> Polylines:
    """Average, in each group, lines over 0 to 1 that rise from 0 at `start` to 1 at `end`.

    There is a point at each start and end, and two at a jump. A group with no line has one point, of NaN.
    """
    present, count = np.unique(group), len(group)
    rank, levels = codes.densify(np.concatenate([start, end, np.zeros(len(present)), np.ones(len(present))]))
    knot, owner, level = codes.combine(np.concatenate([group, group, present, present]), rank, len(levels))
    x, offsets, sloped = levels[level], segments.from_owners(owner, n_groups), end > start
    first, last = knot[:count], knot[count : 2 * count]

    def under_way(values: Array) -> Array:
        return segments.running_total(sum_by(first, values, len(x)) - sum_by(last, values, len(x)), offsets)

    # Counting the ramps keeps rounding out of the flat stretches.
    slope = under_way(np.where(sloped, ratio(mass, end - start), 0.0)).clip(0) * (under_way(1.0 * sloped) > 0)
    jump = sum_by(first, mass * ~sloped, len(x))
    rises = np.column_stack([np.roll(slope, 1) * np.diff(x, prepend=0.0).clip(0), jump]).ravel()
    y = segments.running_total(rises, 2 * offsets)
    y /= segments.spread(segments.last(y, 2 * offsets), 2 * offsets)
    kept = np.column_stack([np.ones(len(x), dtype=bool), jump > 0]).ravel()
    lengths = sum_by(np.repeat(owner, 2)[kept], None, n_groups)
    offsets = segments.from_lengths(lengths.clip(1))
    points = np.full((2, offsets[-1]), np.nan)
    points[:, segments.spread(lengths > 0, offsets)] = np.repeat(x, 2)[kept], y[kept]
    return Polylines(offsets, *points)
