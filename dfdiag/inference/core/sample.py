"""A metric's items, tied to the cases that they come from."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from dfdiag.kernels import codes, counting, placements, ranking, segments
from dfdiag.kernels.arrays import Array, any_at, product, ratio, sum_by
from dfdiag.kernels.dropping import Dropping
from dfdiag.kernels.pairings import Pairings
from dfdiag.kernels.tally import Cells, Items, Tally
from dfdiag.metrics.statistics import Data, Statistic
from dfdiag.schema.columns.cases import CaseIndex
from dfdiag.schema.ratings.ratings import Ratings


def owners(study: Data, items: Items) -> Array:
    """Give each item's entry in the study's case index."""
    owner = study.owner if isinstance(study, Ratings) else items.owner
    assert owner is not None
    return owner.astype(np.int64, copy=False)


class Sample:
    """Each item has a row of the tally (`slot`), a class, a weight, and an entry of the case index (`owner`).

    Unless `by_case`, every row is an independent case. One item then stands for all those of one class and score,
    with their number as its frequency. Nothing is worked out before it is needed.
    """

    def __init__(self, study: Data, items: Items | Callable[[], Items], *, by_case: bool | np.bool_) -> None:
        self.study, self._given, self.is_by_case = study, items, by_case
        self._pairings: dict[float, Pairings] = {}

    @cached_property
    def items(self) -> Items:
        return self._given() if callable(self._given) else self._given

    @cached_property
    def weight(self) -> Array | None:
        """How much each item counts within its case; None if all count 1."""
        return product(self.items.weight, self.items.repeats) if self.is_by_case else None

    @cached_property
    def _sorted(self) -> tuple[Tally, Array]:
        return counting.tally_and_slots(self.items)

    @cached_property
    def tally(self) -> Tally:
        return self._sorted[0] if self.is_by_case else counting.tally(self.items)

    @cached_property
    def _counts(self) -> Array:
        return np.column_stack([self.tally.negatives, self.tally.positives]).ravel()

    @cached_property
    def _cell(self) -> Array:
        return np.flatnonzero(self._counts)

    @cached_property
    def slot(self) -> Array:
        return self._sorted[1] if self.is_by_case else self._cell >> 1

    @cached_property
    def positive(self) -> Array:
        return self.items.positive if self.is_by_case else (self._cell & 1).astype(bool)

    @cached_property
    def owner(self) -> Array:
        return owners(self.study, self.items) if self.is_by_case else np.arange(len(self._cell))

    @cached_property
    def case_index(self) -> CaseIndex:
        """The cases of each group: the study's or, unless by case, one for each class and score."""
        if self.is_by_case:
            return self.study.case_index
        group, frequency = segments.owners(self.tally.offsets)[self.slot], self._counts[self._cell].astype(np.int64)
        return CaseIndex(self.tally.n_groups, group, self.owner, self.positive, frequency)

    @cached_property
    def items_by_group(self) -> tuple[Array, Array]:
        """The items sorted by group, and the offsets of each group's."""
        group = self.case_index.group[self.owner]
        return codes.stable_order(group, self.case_index.n_groups), segments.from_owners(
            group, self.case_index.n_groups
        )

    @cached_property
    def classes(self) -> tuple[Array, Array]:
        """Flag the entries that have a positive, and those that have a negative."""
        flags = any_at(2 * self.owner + self.positive, 2 * self.case_index.size)
        return flags[1::2].copy(), flags[::2].copy()

    @cached_property
    def unweighted(self) -> Tally:
        """The tally of the items themselves. Finished tables have no items but their weights."""
        is_weighted = self.items.weight is not None and self.study.whole
        return counting.tally(replace(self.items, weight=None)) if is_weighted else self.tally

    def sizes(self, statistic: Statistic) -> tuple[Array, Array]:
        """Count each group's positives and negatives, whatever their weights."""
        tally = self.unweighted
        return statistic.sizes(tally) if statistic.sizes else (tally.n_positive, tally.n_negative)

    def count(self, chosen: Array) -> Array:
        """Count each group's chosen items, whatever their weights."""
        return self.case_index.total(self.counts_by_case(chosen))

    def counts_by_case(self, chosen: Array | slice) -> Array:
        """Count each entry's chosen items, whatever their weights."""
        repeats = self.items.repeats if self.is_by_case else None
        return sum_by(self.owner[chosen], None if repeats is None else repeats[chosen], self.case_index.size)

    def pairings(self, tie: float) -> Pairings:
        """Sum up each group's pairs of a positive and a negative, as the area of independent cases needs."""
        if tie not in self._pairings:
            self._pairings[tie] = self._pair(tie)
        return self._pairings[tie]

    def _pair(self, tie: float) -> Pairings:
        return ranking.paired(self.items, tie)

    def area(self, tie: float) -> Array:
        """Give each group's share of pairs in which the positive wins."""
        return placements.area(self.tally, tie) if self.is_by_case else self.pairings(tie).area

    def area_terms(self, tie: float, area: Array) -> tuple[Array, Array]:
        """Give each entry's shares of the error of `area`, through its positives and through its negatives."""
        (positives, negatives), spread = self.by_class(self._centred_placements(tie, area)), self.case_index.spread
        return ratio(positives, spread(self.tally.n_positive)), ratio(negatives, spread(self.tally.n_negative))

    def _centred_placements(self, tie: float, area: Array) -> Array:
        return placements.centred_by_item(self.tally, tie, area, self.slot, self.positive)

    def by_class(self, values: Array | None = None) -> tuple[Array, Array]:
        """Add up each entry's positives, and its negatives: their weights, times a value for each item."""
        sums = sum_by(2 * self.owner + self.positive, product(values, self.weight), 2 * self.case_index.size)
        return sums[1::2], sums[::2]

    def by_case(self, chosen: Array, values: Array | None = None) -> Array:
        """Add up, for each entry, the weights of its chosen items, times `values` (one for each row of the tally)."""
        amounts = None if values is None else values[self.slot[chosen]]
        if self.weight is not None:
            amounts = self.weight[chosen] if amounts is None else amounts * self.weight[chosen]
        return sum_by(self.owner[chosen], amounts, self.case_index.size).astype(np.float64, copy=False)

    def dropping(self) -> Dropping:
        """Prepare to read each group's curve without each of its cases."""
        return Dropping(self.tally, self.case_index.group, self.owner, self.slot, self.positive, self.weight)

    def item_cells(self) -> Cells:
        """Flag each item's cell of the 2x2 table, where the scores are calls."""
        called, positive = self.tally.score[self.slot], self.positive
        return Cells(called & positive, called & ~positive, ~called & ~positive, ~called & positive)

    @cached_property
    def cells(self) -> Cells:
        """Each entry's 2x2 table."""
        return Cells(*map(self.by_case, self.item_cells()))

    def clustered(self, chosen: Array | slice = slice(None)) -> Array:
        """Flag the groups in which some case has several of the chosen items."""
        return any_at(self.case_index.group[self.counts_by_case(chosen) > 1], self.case_index.n_groups)
