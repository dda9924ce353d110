"""Each row's share of an estimate on weighted rows, and what the estimate would be if some weight changed class."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dfdiag.inference.core.losses import WithLosses
from dfdiag.kernels import placements, segments
from dfdiag.kernels.arrays import Array, product, ratio, sum_by
from dfdiag.kernels.tally import Cells, Tally
from dfdiag.metrics.statistics import Area, GapOfMeans, OfSums
from dfdiag.metrics.tables import OfTable

# The size of a complex step, which gives a slope to the last digit (Squire and Trapp 1998).
STEP = 1e-30


@dataclass(frozen=True)
class Moves:
    """Weight that each row gives to the positives of its score, or if negative takes, one `cell` at a time."""

    weight: Array
    cell: Array
    # Each cell's group, ascending.
    group: Array

    def total(self, values: Array | float) -> Array:
        return sum_by(self.cell, self.weight * values, len(self.group))


class Form:
    """Any statistic of a tally. It has no shares, and is worked out anew for each move."""

    def __init__(self, evaluation: WithLosses) -> None:
        self.evaluation, self.sample = evaluation, evaluation.weighted
        self.weight = evaluation.ratings.steps.weight

    def shares(self) -> Array:
        """Give w·∂θ/∂w for each row."""
        raise NotImplementedError

    def moved(self, moves: Moves) -> Array:
        """Give the estimate of each cell's group, after that cell's moves."""
        evaluation, tally = self.evaluation, self.sample.tally
        place = np.arange(len(moves.group)) - segments.from_owners(moves.group, tally.n_groups)[moves.group]
        values, of_row = evaluation.estimate[moves.group], place[moves.cell]
        for number in np.unique(of_row[moves.weight != 0]):
            shift = sum_by(self.sample.slot, moves.weight * (of_row == number), len(tally.score))
            after = Tally(tally.offsets, tally.score, tally.positives + shift, tally.negatives - shift)
            with evaluation.naming(np.arange(tally.n_groups)):
                after = after.where(after.positives + after.negatives > 0)
                each = evaluation.statistic.value(after, evaluation.measure.options)
            values[place == number] = each[moves.group[place == number]]
        return values


class OfArea(Form):
    @cached_property
    def _placements(self) -> tuple[Array, Array]:
        return placements.centred(self.sample.tally, self.evaluation.tie, self.evaluation.estimate)

    def shares(self) -> Array:
        """Give w(P - θ)/Σw over the row's class, where P is its placement."""
        sample, tally = self.sample, self.sample.tally
        totals = (segments.spread(total, tally.offsets) for total in (tally.n_positive, tally.n_negative))
        as_positive, as_negative = map(ratio, self._placements, totals)
        return self.weight * placements.by_item(as_positive, as_negative, sample.slot, sample.positive)

    def moved(self, moves: Moves) -> Array:
        """The moved weights M meet each other in pairs that win half the time, so no sort is needed."""
        sample, group = self.sample, moves.group
        if self.evaluation.tie != 0.5:
            return super().moved(moves)
        area, w1, w0 = self.evaluation.estimate[group], sample.tally.n_positive[group], sample.tally.n_negative[group]
        m = moves.total(1.0)
        p1, p0 = (moves.total(centred[sample.slot]) + m * area for centred in self._placements)
        return ratio(w1 * w0 * area + w0 * p1 - w1 * p0 - m * m / 2, (w1 + m) * (w0 - m))


class OfTotals(Form):
    """A function of a few weighted sums, to which a row adds some terms as a positive and others as a negative."""

    @cached_property
    def _parts(self) -> tuple[Callable[[Array], Array], Array, Array]:
        statistic, options, score = self.evaluation.statistic, self.evaluation.measure.options, self.sample.items.score
        yes, no = np.ones(len(score)), np.zeros(len(score))
        if isinstance(statistic, OfTable):
            cells = np.array([score, no, no, ~score]), np.array([no, score, ~score, no])
            return lambda sums: statistic.formula(Cells(*sums), options), *cells
        if isinstance(statistic, GapOfMeans):
            sides = np.array([score, yes, no, no]), np.array([no, no, score, yes])
            return lambda sums: ratio(sums[0], sums[1]) - ratio(sums[2], sums[3]), *sides
        assert isinstance(statistic, OfSums)
        positive, negative = statistic.terms(score.astype(np.float64))
        return lambda sums: statistic.formula(*sums), np.array([positive, yes, no]), np.array([negative, no, yes])

    @cached_property
    def _terms(self) -> Array:
        return self.weight * np.where(self.sample.positive, *self._parts[1:])

    @cached_property
    def _sums(self) -> Array:
        return np.array([self.sample.over_groups(term) for term in self._terms])

    def shares(self) -> Array:
        formula, group = self._parts[0], self.sample.items.group
        with np.errstate(all="ignore"):
            slopes = [formula(self._sums + STEP * 1j * step[:, None]).imag / STEP for step in np.eye(len(self._sums))]
        known = np.where(np.isfinite(self.evaluation.estimate), slopes, np.nan)
        return sum((slope[group] * term for slope, term in zip(known, self._terms, strict=True)), np.zeros(len(group)))

    def moved(self, moves: Moves) -> Array:
        formula, as_positive, as_negative = self._parts
        return formula(self._sums[:, moves.group] + [moves.total(term) for term in as_positive - as_negative])


def form_of(evaluation: WithLosses) -> Form:
    statistic = evaluation.statistic
    of_totals = isinstance(statistic, OfTable | OfSums | GapOfMeans)
    kind = OfArea if isinstance(statistic, Area) else OfTotals if of_totals else Form
    return kind(evaluation)


def counts(evaluation: WithLosses) -> Array | float:
    """Say how many like rows each row stands for."""
    count = product(evaluation.ratings.frequency, evaluation.ratings.repeats)
    return 1.0 if count is None else count
