"""A metric's items, tied to the cases that they come from."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from dfdiag.inference.core.distributions import disjoint_pairs
from dfdiag.kernels import codes, counting, pairings, placements, ranking, segments
from dfdiag.kernels.arrays import Array, any_at, product, ratio, sum_by
from dfdiag.kernels.dropping import Dropping
from dfdiag.kernels.pairings import Pairings
from dfdiag.kernels.tally import Items, Tally
from dfdiag.metrics.statistics import Area, Data, Statistic
from dfdiag.metrics.tables import Cells
from dfdiag.schema.columns.cases import CaseIndex
from dfdiag.schema.ratings.ratings import Ratings


def owners(study: Data, items: Items) -> Array:
    owner = study.owner if isinstance(study, Ratings) else items.owner
    assert owner is not None
    return owner.astype(np.int64, copy=False)


class Sample:
    """Each item has a row of the tally (`slot`), a class, a weight, and an entry of the case index (`owner`).

    Unless `by_case`, every row is a case of its own. Those in one cell of the tally are then copies of each other,
    and one item stands for them. Nothing is worked out before it is needed.
    """

    def __init__(self, study: Data, items: Items | Callable[[], Items], *, by_case: bool | np.bool_) -> None:
        self.study, self._given, self.is_by_case = study, items, by_case
        self._pairings: dict[float, Pairings] = {}

    @cached_property
    def items(self) -> Items:
        return self._given() if callable(self._given) else self._given

    @cached_property
    def weight(self) -> Array | None:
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
        if self._pairings and isinstance(statistic, Area) and self.items.weight is None:
            found = next(iter(self._pairings.values()))
            return found.n_positive, found.n_negative
        tally = self.unweighted
        return statistic.sizes(tally) if statistic.sizes else (tally.n_positive, tally.n_negative)

    def count(self, chosen: Array) -> Array:
        """Count each group's chosen items, whatever their weights."""
        return self.case_index.total(self._counts_by_case(chosen))

    def _counts_by_case(self, chosen: Array | slice) -> Array:
        repeats = self.items.repeats if self.is_by_case else None
        return sum_by(self.owner[chosen], None if repeats is None else repeats[chosen], self.case_index.size)

    def pairings(self, tie: float) -> Pairings:
        if tie not in self._pairings:
            tallied = self.is_by_case or "tally" in vars(self)
            self._pairings[tie] = pairings.of_tally(self.tally, tie) if tallied else ranking.paired(self.items, tie)
        return self._pairings[tie]

    def area_terms(self, tie: float) -> tuple[Array, Array]:
        """Give each entry's shares of an area's error, through its positives and through its negatives."""
        (as_positive, as_negative), spread = placements.centred(self.tally, tie), self.case_index.spread
        sums = self.by_class(np.column_stack([as_negative, as_positive]).ravel().take(2 * self.slot + self.positive))
        return ratio(sums[0], spread(self.tally.n_positive)), ratio(sums[1], spread(self.tally.n_negative))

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
        return Dropping(self.tally, self.case_index.group, self.owner, self.slot, self.positive, self.weight)

    def disjoint_pairs(self) -> Array:
        """Count each group's independent comparisons of a positive with a negative."""
        if not self.is_by_case:
            return np.minimum(*self.sizes(Area()))
        some, other = self.classes
        return disjoint_pairs(*map(self.case_index.total, (some, other, some | other)))

    def item_cells(self) -> Cells:
        """Flag each item's cell of the 2x2 table, where the scores are calls."""
        called, positive = self.tally.score[self.slot], self.positive
        return Cells(called & positive, called & ~positive, ~called & ~positive, ~called & positive)

    @cached_property
    def cells(self) -> Cells:
        """Each entry's own 2x2 table."""
        return Cells(*map(self.by_case, self.item_cells()))

    def clustered(self, chosen: Array | slice = slice(None)) -> Array:
        """Flag the groups in which some case has several of the chosen items."""
        return any_at(self.case_index.group[self._counts_by_case(chosen) > 1], self.case_index.n_groups)
