"""A metric's items, tied to the cases that they come from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dfdiag.inference.logit import disjoint_pairs
from dfdiag.kernels import codes, counting, segments
from dfdiag.kernels.arrays import Array, any_at, sum_by
from dfdiag.kernels.tally import Items, Tally
from dfdiag.metrics.registry import Cells, Study
from dfdiag.schema.cases import Roster


@dataclass(frozen=True)
class Sample:
    """Each item has a row of the tally (`slot`), a weight, and an entry of the roster (`owner`)."""

    tally: Tally
    roster: Roster
    slot: Array
    positive: Array
    weight: Array | None
    owner: Array

    @classmethod
    def of_cases(cls, study: Study, items: Items) -> "Sample":
        tally, slot = counting.tally_and_slots(items)
        owner = study.owner if items.owner is None else items.owner  # type: ignore[union-attr]
        return cls(tally, study.roster, slot, items.positive, items.weight, owner.astype(np.int64, copy=False))

    @classmethod
    def of_independent_rows(cls, tally: Tally) -> "Sample":
        """Where every row is a case of its own, those in one cell of the tally are copies of each other."""
        counts = np.column_stack([tally.negatives, tally.positives]).ravel()
        cell = np.flatnonzero(counts)
        slot, positive, owner = cell >> 1, (cell & 1).astype(bool), np.arange(len(cell))
        roster = Roster(segments.owners(tally.offsets)[slot], owner, positive, counts[cell].astype(np.int64))
        return cls(tally, roster, slot, positive, None, owner)

    @property
    def size(self) -> int:
        return len(self.roster.group)

    @cached_property
    def entries(self) -> Array:
        """The offsets of each group's entries in the roster."""
        return segments.from_owners(self.roster.group, self.tally.n_groups)

    @cached_property
    def items_by_group(self) -> tuple[Array, Array]:
        """The items sorted by group, and the offsets of each group's."""
        group = self.roster.group[self.owner]
        return codes.stable_order(group, self.tally.n_groups), segments.from_owners(group, self.tally.n_groups)

    def by_case(self, chosen: Array, values: Array | None = None) -> Array:
        """Add up, for each entry, the weights of its chosen items, times `values` (one for each row of the tally)."""
        amounts = None if values is None else values[self.slot[chosen]]
        if self.weight is not None:
            amounts = self.weight[chosen] if amounts is None else amounts * self.weight[chosen]
        return sum_by(self.owner[chosen], amounts, self.size).astype(np.float64, copy=False)

    def by_group(self, values: Array) -> Array:
        """Add up a value of each entry over its group, once for each copy of the case."""
        return segments.total(values if self.roster.copies is None else values * self.roster.copies, self.entries)

    def spread(self, values: Array) -> Array:
        """Give each entry its group's value."""
        return segments.spread(values, self.entries)

    def has(self, chosen: Array) -> Array:
        return any_at(self.owner[chosen], self.size)

    def disjoint_pairs(self) -> Array:
        """Count each group's independent comparisons of a positive with a negative."""
        some, other = self.has(self.positive), self.has(~self.positive)
        return disjoint_pairs(*map(self.by_group, (some, other, some | other)))

    def item_cells(self) -> Cells:
        """Flag each item's cell of the 2x2 table, where the scores are calls."""
        called, positive = self.tally.score[self.slot], self.positive
        return Cells(called & positive, called & ~positive, ~called & ~positive, ~called & positive)

    def cells(self) -> Cells:
        """Count each entry's own 2x2 table."""
        return Cells(*map(self.by_case, self.item_cells()))

    def clustered(self, rows_of_case: Array) -> Array:
        """Flag the groups in which some case has several of these rows."""
        return any_at(self.roster.group[rows_of_case > 1], self.tally.n_groups)
