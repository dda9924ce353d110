"""The tally: positives and negatives at each distinct score, for all groups at once."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from dfdiag.kernels import segments, threads
from dfdiag.kernels.arrays import Array, product, ratio
from dfdiag.kernels.polylines import Polylines


class Refit(Protocol):
    """Estimates the items' weights or scores from the sample itself, which each resample must then do afresh."""

    @property
    def signature(self) -> Array:
        """An integer for each item, equal only for items that the estimation treats alike."""

    def __call__(self, rows: Array, drawn: "Items") -> "Items":
        """Give these `rows` of the items new weights or scores. Each resample of a group is a group of `drawn`."""


@dataclass(frozen=True)
class Items:
    """Scored things in groups: a higher score is more suspicious, and none is NaN.

    An item counts `weight` times `frequency` times `repeats`. The weight is its share of its case, the frequency the
    number of independent cases that it stands for, and the repeats are like items of the same case.
    `owner` is the item's entry in its study's case index, where the items are not the study's rows.
    """

    n_groups: int
    group: Array
    positive: Array
    score: Array
    weight: Array | None = None
    frequency: Array | None = None
    owner: Array | None = None
    repeats: Array | None = None
    refit: Refit | None = None

    @property
    def mass(self) -> Array | None:
        return product(self.weight, self.frequency, self.repeats)


@dataclass(frozen=True)
class Tally:
    """A segment for each group, with a row for each score from the highest down.

    The counts may be as narrow as one byte, so widen them before doing arithmetic. In a resampled tally a row
    may count nothing.
    """

    offsets: Array
    score: Array
    positives: Array
    negatives: Array

    @property
    def n_groups(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def n_positive(self) -> Array:
        return segments.total(self.positives, self.offsets)

    @cached_property
    def n_negative(self) -> Array:
        return segments.total(self.negatives, self.offsets)

    def called(self) -> tuple[Array, Array]:
        """Count the positives and the negatives at or above each row's score."""
        return (
            segments.running_total(self.positives, self.offsets),
            segments.running_total(self.negatives, self.offsets),
        )

    def select(self, groups: Array) -> "Tally":
        """Keep some groups."""
        offsets, rows = segments.select(self.offsets, groups)
        return Tally(offsets, self.score[rows], self.positives[rows], self.negatives[rows])

    def where(self, keep: Array) -> "Tally":
        """Keep some rows."""
        offsets = segments.from_lengths(segments.total(keep, self.offsets).astype(np.int64))
        return Tally(offsets, self.score[keep], self.positives[keep], self.negatives[keep])

    def merged(self, first: Array) -> "Tally":
        """Add each row that is not `first` to the one before."""
        starts = np.flatnonzero(first)
        bounds = np.append(starts, len(first))
        positives, negatives = segments.total(self.positives, bounds), segments.total(self.negatives, bounds)
        return Tally(np.searchsorted(starts, self.offsets), self.score[starts], positives, negatives)

    def runs(self) -> tuple["Tally", Array]:
        """Merge neighbouring rows that hold one and the same class, and tell each old row's new one.

        The ROC curve keeps its shape, however the cases are then weighted.
        """
        content = (self.positives > 0) + 2 * (self.negatives > 0)
        first = segments.changes(content) | (content == 3)
        first[self.offsets[self.offsets < len(first)]] = True
        return self.merged(first), np.cumsum(first) - 1

    def with_origin(self, values: Array) -> Array:
        """Put a zero before each group's rows."""
        return np.insert(values, 0 if self.n_groups == 1 else self.offsets[:-1], 0)  # one place is far faster

    def trace(self, n_negative: Array | None = None, n_positive: Array | None = None) -> "Trace":
        """Walk from the origin through every row. The denominators default to each group's own totals."""
        offsets = self.offsets + np.arange(self.n_groups + 1)

        def axis(side: tuple[Array, Array | None]) -> tuple[Array, Array]:
            counts, totals = side
            called = segments.running_total(self.with_origin(counts), offsets)
            totals = segments.last(called, offsets) if totals is None else totals
            return ratio(called, totals if self.n_groups == 1 else segments.spread(totals, offsets)), called

        sides = [(self.negatives, n_negative), (self.positives, n_positive)]
        (x, fp), (y, tp) = threads.each(axis, sides, len(self.score))
        return Trace(offsets, x, y, tp, fp)


@dataclass(frozen=True)
class Trace(Polylines):
    """A tally's curves, with the counts behind each point."""

    tp: Array
    fp: Array


class Cells(NamedTuple):
    """2x2 tables, as floats so that products of large counts cannot overflow."""

    tp: Array
    fp: Array
    tn: Array
    fn: Array

    @classmethod
    def of(cls, tally: Tally) -> "Cells":
        """Read a tally whose scores are the calls."""
        called, rest = tally.where(tally.score), tally.where(~tally.score)
        return cls(called.n_positive, called.n_negative, rest.n_negative, rest.n_positive)

    def add(self, names: str) -> Array:
        """Add up the cells named, as in "tp fn"."""
        first, *others = (getattr(self, name) for name in names.split())
        return sum(others, first)

    def at_prevalence(self, prevalence: Array | float) -> "Cells":
        """Rescale the two classes. NaN where one is absent."""
        p, n = self.tp + self.fn, self.tn + self.fp
        tp, fn = (prevalence * ratio(cell, p) for cell in (self.tp, self.fn))
        fp, tn = ((1 - prevalence) * ratio(cell, n) for cell in (self.fp, self.tn))
        return Cells(tp, fp, tn, fn)
