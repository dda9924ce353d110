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
from dfdiag.schema.ratings.ranges import RangePartitioner, Rows, sample_scores
from dfdiag.schema.ratings.ratings import Ratings

ROWS_IN_A_RANGE, RANGES_IN_A_PASS, SAMPLED_IN_A_RANGE = 3_000_000, 16, 2000
CHANGED = (
    "The frame is too large to hold, and gave other rows when it was read again. If it is a stream that can be read "
    "only once, or a random sample, write it to Parquet first and use pl.scan_parquet."
)


@dataclass(frozen=True)
class RangeSummary:
    """Sums up one range. The arrays have a value for each row of the outline."""

    n_groups: int
    group: Array
    positive: Array
    lower: bool
    tie: float
    by_case: bool

    def __call__(self, partitions: list[Rows]) -> tuple[Pairings, Array]:
        """If `by_case`, also give each row of the outline its count and its placements' sum, within the range."""
        partitions = [part for part in partitions if len(part.cell)] or [Rows(np.zeros(0, np.uint8), np.zeros(0))]
        cell, score = (np.concatenate([part[field] for part in partitions]) for field in (0, 1))
        count = (
            None
            if partitions[0].frequency is None
            else np.concatenate([np.asarray(part.frequency) for part in partitions])
        )
        score = reverse(score) if self.lower else score
        items = Items(self.n_groups, self.group.take(cell), self.positive.take(cell), score, frequency=count)
        if not self.by_case:
            return ranking.paired(items, self.tie), np.empty(0)
        tally, slot = counting.tally_and_slots(items)
        wins = placements.wins_by_item(tally, self.tie, slot, items.positive) * (1 if count is None else count)
        sums = np.array([sum_by(cell, values, len(self.group)) for values in (count, wins)])
        return pairings.of_tally(tally, self.tie), sums


class Outlined(Sample):
    """The outline tells all but the order of the scores. The passes over the table supply what depends on that."""

    def __init__(self, outline: Ratings, by_case: bool) -> None:
        super().__init__(outline, outline.items(outline.score), by_case=by_case)
        self._outline = outline
        # For each row of the outline, the pairs that the positive wins, once the passes are made.
        self._wins: dict[float, Array] = {}

    def area(self, tie: float) -> Array:
        return self.pairings(tie).area

    def _centred_placements(self, tie: float, area: Array) -> Array:
        summed, group = self.pairings(tie), self._outline.group
        others = np.where(self.positive, summed.n_negative[group], summed.n_positive[group])
        return ratio(self._wins[tie], others * (1 if self.items.mass is None else self.items.mass)) - area[group]


class Scanned(Outlined):
    """The outline of one score column, which makes its passes when `pairings` is first asked."""

    def __init__(
        self, outline: Ratings, table: DeferredTable, partitioner: RangePartitioner, by_case: bool, settings: Settings
    ):
        super().__init__(outline, by_case)
        self._table, self._partitioner, self._settings = table, partitioner, settings

    def _pair(self, tie: float) -> Pairings:
        """Join the ranges' sums, adding the pairs between each range and the others."""
        outline, count = self._outline, self.tally.n_groups
        group, lower = outline.group.astype(code_type(count)), outline.scores[0].lower
        summarise, parts = RangeSummary(count, group, outline.positive, lower, tie, bool(self.is_by_case)), []
        seen, totals = np.zeros((2, count)), np.array([self.tally.n_positive, self.tally.n_negative])
        wins = self._wins[tie] = np.zeros(len(group))
        for part, sums in self._ranges(summarise):
            sizes = np.array([part.n_positive, part.n_negative])
            if self.is_by_case:
                above, below = (seen, totals - seen - sizes) if lower else (totals - seen - sizes, seen)
                wins += sums[1] + sums[0] * np.where(outline.positive, below[1, group], above[0, group])
            seen += sizes
            parts.append(Pairings(*(column[sizes.any(axis=0)] for column in part)))
        if (seen != totals).any():
            raise InputError(CHANGED)
        return pairings.joined(parts if lower else parts[::-1], count)

    def _ranges(self, summarise: RangeSummary) -> Iterator[tuple[Pairings, Array]]:
        """Yield each range's sums, from the lowest numbers up. A score that fills a range becomes an edge."""
        partitioner, table = self._partitioner, self._table
        sampler = partial(sample_scores, partitioner.score, SAMPLED_IN_A_RANGE / ROWS_IN_A_RANGE)
        (sample,) = table.shuffle(partitioner.names[:1], sampler, [sorted_together])
        edges = np.unique(sample[SAMPLED_IN_A_RANGE::SAMPLED_IN_A_RANGE])
        starts = range(0, max(len(edges), 1), RANGES_IN_A_PASS)
        with self._settings.bar(len(starts), "passes") as advance:
            for start in starts:
                inner, is_last = edges[start : start + RANGES_IN_A_PASS], start == starts[-1]
                split = partial(partitioner.split, edges[:start][-1:], inner, is_last)
                yield from table.shuffle(partitioner.names, split, [summarise] * (2 * len(inner) + is_last))
                advance(1)


def sorted_together(parts: list[Array]) -> Array:
    return np.sort(np.concatenate([part for part in parts if len(part)] or [np.empty(0)]))
