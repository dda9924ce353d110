"""Rows whose truth is lost, in steps: of r rows v go on, and the weights of those are multiplied by r/v.

A row stands for `count` like ones, and every value here is for one of them. A step with v = 0 is skipped.
"""

from functools import cached_property

import numpy as np

from dfdiag.kernels import codes, counting, segments
from dfdiag.kernels.arrays import Array, ratio, sum_by
from dfdiag.kernels.tally import Items


class Censoring:
    """A step at each time when rows are lost, which the rows with a later time outlast.

    So an event comes before censoring at a tie, and a weight is 1/G(time-) for Kaplan and Meier's G.
    """

    def __init__(self, n_groups: int, group: Array, lost: Array, time: Array, count: Array | None) -> None:
        # A row for each time, from the latest down.
        times, self._slot = counting.tally_and_slots(Items(n_groups, group, lost, time, frequency=count))
        self.lost, self._count, self._offsets = lost, count, times.offsets
        gone = times.positives.astype(np.float64)
        v = self._later(gone + times.negatives)
        self._per_r, self._odds = (np.where(v > 0, ratio(*pair), 0.0) for pair in ((1, v + gone), (gone, v)))

    def _later(self, values: Array) -> Array:
        return segments.running_total(values, self._offsets) - values

    def _earlier(self, values: Array) -> Array:
        backwards = values[::-1]
        return (segments.running_total(backwards, len(values) - self._offsets[::-1]) - backwards)[::-1]

    @cached_property
    def weight(self) -> Array:
        return np.exp(self._earlier(np.log1p(self._odds))).take(self._slot) * ~self.lost

    def influence(self, share: Array, carried: Array | None = None) -> Array:
        """Add Q/r to the share of each of a step's r rows, and take Q/v from each of its v.

        Q sums the v rows' shares w·∂θ/∂w, or `carried` where a row's weight acts on θ otherwise than its count does.
        """
        carried = share if carried is None else carried
        sums = sum_by(self._slot, carried if self._count is None else carried * self._count, len(self._odds))
        each = self._later(sums) * self._per_r
        return share + each.take(self._slot) * self.lost - self._earlier(each * self._odds).take(self._slot)


class Verification:
    """One step in each stratum of each group. `cell` numbers those for each row, and `r` and `v` are given for each."""

    def __init__(self, n_groups: int, group: Array, lost: Array, stratum: Array, count: Array | None) -> None:
        cell, self.group, self.stratum = codes.combine(group, stratum, int(stratum.max(initial=0)) + 1)
        self.cell, self.lost, self._count = cell.astype(np.int64), lost, count
        self.r, self.v = self.total(np.ones(len(lost))), self.total(~lost)

    def total(self, values: Array) -> Array:
        """Add up a value of each row over its cell."""
        return sum_by(self.cell, values if self._count is None else values * self._count, len(self.group))

    @cached_property
    def weight(self) -> Array:
        return np.where(self.v > 0, ratio(self.r, self.v), 0.0)[self.cell] * ~self.lost

    def influence(self, share: Array, carried: Array | None = None) -> Array:
        """Do as `Censoring.influence` does, and allow for the mean that the v rows' spread is taken around."""
        r, v, cell = self.r, self.v, self.cell
        total = self.total(share if carried is None else carried)
        inflation = np.sqrt(1 + np.where(v > 1, ratio(1 - ratio(v, r), v - 1), 0.0))
        within = (share - np.where(v > 0, ratio(total, v), 0.0)[cell]) * inflation[cell]
        return ratio(total, r)[cell] + within * ~self.lost


Steps = Censoring | Verification
