"""Weigh the pairs of a concordance index, in which one row's event comes first, without forming any pair."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dfdiag.kernels import segments
from dfdiag.kernels.arrays import Array, ratio, sums_before
from dfdiag.kernels.dominance import weight_below


class Sums(NamedTuple):
    """For each of some rows, the weight of its partners, and of those among them with which it is concordant."""

    partners: Array
    concordant: Array


@dataclass(frozen=True)
class Pairs:
    """Each positive is paired with the rows that outlast it, and with those that had a competing event by its time.

    Rows are sorted by `place`, which rises with the group, then with the time, and is higher for the censored at a tie.
    A row stands for `count` cases, each of which has `weight`. A pair of the first kind weighs the square of its
    positive's weight, and one of the second kind the product of the two.
    """

    offsets: Array
    place: Array
    positive: Array
    competing: Array
    score: Array
    count: Array
    weight: Array

    @cached_property
    def estimate(self) -> Array:
        """Each group's share of concordant pairs, with half for a tie; NaN if it has no pair."""
        return np.clip(ratio(self._total(self._outlasting.concordant, self._competed.concordant), self._pairs), 0, 1)

    def shares(self) -> tuple[Array, Array]:
        """Give, for one case of each row, how the estimate moves with the logarithm of its count and of its weight."""
        first, second, mass = self._positives, self._competitors, self.count * self.weight
        theta, scale = np.nan_to_num(self.estimate), ratio(1, np.where(self._pairs > 0, self._pairs, np.inf))

        def excess(sums: Sums, rows: Array | slice) -> Array:
            group = self._group[rows]
            return (sums.concordant - theta[group] * sums.partners) * scale[group]

        everyone = slice(None)
        share = excess(self._sums(everyone, first, mass * self.weight, later=False, sign=-1), everyone)
        own = self.weight[first] ** 2 * excess(self._outlasting, first)
        through_weight = np.zeros(len(share))
        through_weight[first] = self.weight[first] * excess(self._competed, first)
        through_weight[second] = self.weight[second] * excess(
            self._sums(second, first, mass, later=True, tied=True, sign=-1), second
        )
        share += through_weight
        share[first] += own
        through_weight[first] += 2 * own
        return share, through_weight

    @cached_property
    def _group(self) -> Array:
        return segments.owners(self.offsets)

    @cached_property
    def _positives(self) -> Array:
        return np.flatnonzero(self.positive)

    @cached_property
    def _competitors(self) -> Array:
        return np.flatnonzero(self.competing)

    @cached_property
    def _moments(self) -> Array:
        return np.cumsum(segments.changes(self.place))

    @cached_property
    def _ranks(self) -> Array:
        """Rank the scores from 0 in each group. Those between the same two positives share a rank, to save digits."""
        order = segments.argsort(self.score, self.offsets)
        new = segments.changes(self._group, self.score[order])
        step = np.cumsum(new) - 1
        held = np.zeros(len(order) + 1, dtype=bool)
        held[step[self.positive[order]]] = True
        rank = np.cumsum(new & (held[step] | held[step - 1]))
        rank -= rank[self.offsets[self._group]]
        ranks = np.empty(len(order), dtype=np.int32 if len(order) < 1 << 31 else np.int64)
        ranks[order] = rank
        return ranks

    @cached_property
    def _outlasting(self) -> Sums:
        return self._sums(self._positives, slice(None), self.count, later=True)

    @cached_property
    def _competed(self) -> Sums:
        return self._sums(self._positives, self._competitors, self.count * self.weight, later=False, tied=True)

    @cached_property
    def _pairs(self) -> Array:
        return self._total(self._outlasting.partners, self._competed.partners)

    def _total(self, outlasting: Array, competed: Array) -> Array:
        rows = self._positives
        terms = self.count[rows] * self.weight[rows] * (self.weight[rows] * outlasting + competed)
        return segments.total(terms, np.searchsorted(rows, self.offsets))

    def _sums(
        self,
        rows: Array | slice,
        partners: Array | slice,
        weight: Array,
        later: bool,
        tied: bool = False,
        sign: int = 1,
    ) -> Sums:
        """Weigh each row's later or earlier partners, with or without those `tied` in time.

        A row is concordant with partners of a lower score, or with a negative `sign`, of a higher one.
        """
        group, bounds = self._group[rows], segments.from_owners(self._group[partners], len(self.offsets) - 1)
        before = segments.from_owners(self._moments[partners], len(self._moments) + 1)
        now = before[self._moments[rows] + (later != tied)]
        start, stop = (now, bounds[group + 1]) if later else (bounds[group], now)
        # In units near each group's total, a heavy group rounds no other's sums. Powers of two keep counts exact.
        unit = np.ldexp(1.0, np.frexp(segments.total(weight[partners], bounds))[1])
        scaled = weight[partners] / segments.spread(unit, bounds)
        running = sums_before(scaled)
        total = running[stop] - running[start]
        below = weight_below(self._ranks[partners], scaled, self._ranks[rows], start, stop)
        return Sums(total * unit[group], (below if sign > 0 else total - below) * unit[group])
