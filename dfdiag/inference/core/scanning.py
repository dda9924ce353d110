"""An exact area past memory: the table is read again for each few ranges of score, and only their sums are kept."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from dfdiag.errors import InputError
from dfdiag.inference.core.sample import Sample
from dfdiag.inference.core.settings import Settings
from dfdiag.kernels import counting, pairings, placements, ranking
from dfdiag.kernels.arrays import Array, code_type, ratio, reverse, sum_by
from dfdiag.kernels.pairings import Pairings
from dfdiag.kernels.tally import Items
from dfdiag.schema.columns.table import DeferredTable
from dfdiag.schema.ratings.ranges import RangePartitioner, Rows
from dfdiag.schema.ratings.ratings import Ratings

ROWS_IN_A_RANGE, RANGES_IN_A_PASS, SAMPLED_IN_A_RANGE = 3_000_000, 16, 2000
CHANGED = (
    "The frame is too large to hold, and gave other rows when it was read again. If it is a stream that can be read "
    "only once, or a random sample, write it to Parquet first and use pl.scan_parquet."
)


@dataclass(frozen=True)
class Resolver:
    """Sums up one range. The arrays have a value for each row of the outline."""

    n_groups: int
    group: Array
    positive: Array
    lower: bool
    tie: float
    by_case: bool

    def __call__(self, hands: list[Rows]) -> tuple[Pairings, Array]:
        """If `by_case`, also give each row of the outline its count and its placements' sum, within the range."""
        hands = [hand for hand in hands if len(hand.cell)] or [Rows(np.zeros(0, np.uint8), np.zeros(0))]
        cell, score = (np.concatenate([hand[field] for hand in hands]) for field in (0, 1))
        count = None if hands[0].frequency is None else np.concatenate([np.asarray(hand.frequency) for hand in hands])
        score = reverse(score) if self.lower else score
        items = Items(self.n_groups, self.group.take(cell), self.positive.take(cell), score, frequency=count)
        if not self.by_case:
            return ranking.paired(items, self.tie), np.empty(0)
        tally, slot = counting.tally_and_slots(items)
        sides = np.column_stack(
            [placements.positives_above(tally, self.tie), placements.negatives_below(tally, self.tie)]
        )
        placed = sides.ravel().take(2 * slot + items.positive) * (1 if count is None else count)
        return pairings.of_tally(tally, self.tie), np.array(
            [sum_by(cell, own, len(self.group)) for own in (count, placed)]
        )


class Scanned(Sample):
    """The outline tells all but the order of the scores. The passes over the table supply what depends on that."""

    def __init__(
        self, outline: Ratings, table: DeferredTable, partitioner: RangePartitioner, by_case: bool, settings: Settings
    ):
        super().__init__(outline, outline.items(outline.score), by_case=by_case)
        self._outline, self._table, self._dealer, self._settings = outline, table, partitioner, settings
        self._placed = np.zeros(len(outline.group))

    def pairings(self, tie: float) -> Pairings:
        if tie not in self._pairings:
            self._pairings[tie] = self._scan(tie)
        return self._pairings[tie]

    def area_terms(self, tie: float) -> tuple[Array, Array]:
        found, group = self.pairings(tie), self._outline.group
        shares = ratio(self._placed, (found.n_positive * found.n_negative)[group])
        mass = 1 if self.items.mass is None else self.items.mass
        shares -= ratio(
            mass * found.area[group], np.where(self.positive, found.n_positive[group], found.n_negative[group])
        )
        sums = sum_by(2 * self.owner + self.positive, shares, 2 * self.case_index.size)
        return sums[1::2], sums[::2]

    def _scan(self, tie: float) -> Pairings:
        outline, count = self._outline, self.tally.n_groups
        group, lower = outline.group.astype(code_type(count)), outline.scores[0].lower
        resolver, parts = Resolver(count, group, outline.positive, lower, tie, bool(self.is_by_case)), []
        seen, totals = np.zeros((2, count)), np.array([self.tally.n_positive, self.tally.n_negative])
        for part, sums in self._ranges(resolver):
            sizes = np.array([part.n_positive, part.n_negative])
            if self.is_by_case:
                above, below = (seen, totals - seen - sizes) if lower else (totals - seen - sizes, seen)
                self._placed += sums[1] + sums[0] * np.where(outline.positive, below[1, group], above[0, group])
            seen += sizes
            parts.append(Pairings(*(column[sizes.any(axis=0)] for column in part)))
        if (seen != totals).any():
            raise InputError(CHANGED)
        return pairings.joined(parts if lower else parts[::-1], count)

    def _ranges(self, resolver: Resolver) -> Iterator[tuple[Pairings, Array]]:
        """Yield each range's sums, from the lowest numbers up. A score that fills a range becomes an edge."""
        partitioner, table = self._dealer, self._table
        sampler = partial(partitioner.sample, SAMPLED_IN_A_RANGE / ROWS_IN_A_RANGE)
        (sample,) = table.shuffle(partitioner.names[:1], sampler, [_sorted])
        edges = np.unique(sample[SAMPLED_IN_A_RANGE::SAMPLED_IN_A_RANGE])
        starts = range(0, max(len(edges), 1), RANGES_IN_A_PASS)
        with self._settings.bar(len(starts), "passes") as advance:
            for start in starts:
                own, is_last = edges[start : start + RANGES_IN_A_PASS], start == starts[-1]
                deal = partial(partitioner.deal, edges[:start][-1:], own, is_last)
                yield from table.shuffle(partitioner.names, deal, [resolver] * (2 * len(own) + is_last))
                advance(1)


def _sorted(parts: list[Array]) -> Array:
    return np.sort(np.concatenate([part for part in parts if len(part)] or [np.empty(0)]))
