"""The sums behind U-statistics (Gallas 2006): of products of two readings' outcomes, over what they share."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dfdiag.errors import InputError
from dfdiag.inference.core.design import Design
from dfdiag.inference.core.evaluation import Evaluation
from dfdiag.inference.core.sample import Sample
from dfdiag.kernels import codes, dominance, placements, segments, threads
from dfdiag.kernels.arrays import Array, ratio, sum_by, value_at
from dfdiag.metrics.options import tie_credit
from dfdiag.metrics.statistics import Area, OfSums
from dfdiag.metrics.tables import Proportion
from dfdiag.schema.ratings.averaged import Averaged

MOST_READINGS = 2000


@dataclass(frozen=True)
class CovarianceMatrix:
    """The covariance of every two readings of a study, written out in the shape of `Design.products`."""

    design: Design
    values: Array

    @property
    def unknown(self) -> Array:
        """Flag the readings that have some unknown covariance."""
        return np.isnan(self.values.sum(axis=1))

    def scaled(self, factor: Array) -> "CovarianceMatrix":
        """Multiply each covariance by a factor for each of its two readings."""
        return CovarianceMatrix(self.design, self.values * factor[:, None] * self.design.partner_values(factor))


class Moments:
    """The sums of products of two readings' outcomes, from which Gallas's (2006) variances follow.

    An outcome ψ is the win of one diseased case over one normal case in an area, or one case's value in a mean.
    `outcomes` has, for each entry of the case index, the sum of its outcomes and their number: once for each class
    of case in an area, and once in all in a mean. Methods that take a `centre` subtract it from a reading's outcomes.
    """

    def __init__(self, design: Design, evaluation: Evaluation) -> None:
        statistic, sample, case_index = evaluation.statistic, evaluation.sample, evaluation.case_index
        self.design, self._evaluation, self._is_area = design, evaluation, isinstance(statistic, Area)
        is_mean = isinstance(statistic, OfSums) and statistic.is_mean
        if isinstance(design.data, Averaged) or not (self._is_area or is_mean or isinstance(statistic, Proportion)):
            raise InputError(
                f"U-statistics are for an area, a proportion or a mean, and not for this {evaluation.measure.name!r}. "
                "Pass method='or' and covariance='jackknife'."
            )
        if design.most_readings > MOST_READINGS:
            raise InputError(f"U-statistics take at most {MOST_READINGS:,} readings. Pass covariance='jackknife'.")
        classes = (sample.positive, ~sample.positive)
        if isinstance(statistic, Proportion):
            self.outcomes = [(sample.cells.add(statistic.above), sample.cells.add(statistic.below))]
        elif isinstance(statistic, OfSums):
            terms = statistic.terms(sample.tally.score.astype(np.float64))
            self.outcomes = [(np.add(*map(sample.by_case, classes, terms)), np.add(*map(sample.by_case, classes)))]
        else:
            if np.logical_and(*map(design.cases_with, sample.classes)).any():
                raise InputError(
                    f"Some cases are both positives and negatives of {evaluation.measure.name}, and U-statistics "
                    "need the two apart. Pass method='or' and covariance='jackknife'."
                )
            tally, tie = sample.tally, tie_credit(evaluation.measure.options)
            wins = placements.negatives_below(tally, tie), placements.positives_above(tally, tie)
            self.outcomes = [
                (sample.by_case(in_class, won), sample.by_case(in_class) * case_index.spread(others))
                for in_class, won, others in zip(classes, wins, (tally.n_negative, tally.n_positive), strict=True)
            ]
        self.total, self.size = map(case_index.total, self.outcomes[0])

    def by_class(self, centre: Array) -> list[Array]:
        """Sum the products of outcomes that share a diseased case, and those that share a normal one."""
        centre = self.design.case_index.spread(centre)
        return [self.design.products(total - centre * size) for total, size in self.outcomes]

    @cached_property
    def sizes_by_class(self) -> list[Array]:
        """Count the products that `by_class` sums."""
        return [self.design.products(size) for _, size in self.outcomes]

    def sharing(self, centre: Array, by_class: list[Array]) -> Array:
        """Sum the products of outcomes that share any case."""
        if not self._is_area:
            return by_class[0]
        both, first, second = self._on_the_same_pair
        mine, theirs = centre[:, None], self.design.partner_values(centre)
        return np.add(*by_class) - (both - theirs * first - mine * second + mine * theirs * self._same_pairs)

    @cached_property
    def disjoint(self) -> Array:
        """Count the products of outcomes that share no case."""
        sharing = np.add(*self.sizes_by_class) - self._same_pairs if self._is_area else self.sizes_by_class[0]
        every = self.size[:, None] * self.design.partner_values(self.size)
        return np.where(every - sharing > 1e-12 * every, every - sharing, 0.0)

    def covariance(self) -> CovarianceMatrix:
        """Give the unbiased covariance over cases of every two readings a and b; NaN where it cannot be known.

        It is the sum of (ψ_a − A_a)(ψ_b − A_b) over the pairs of outcomes that share a case, divided by the number of
        pairs that share none. A is the reading's estimate.

        Gallas (2006).
        """
        centre = ratio(self.total, self.size)
        values = ratio(self.sharing(centre, self.by_class(centre)), np.where(self.disjoint > 0, self.disjoint, np.nan))
        return CovarianceMatrix(self.design, np.where(self.design.shared_cases > 0, values, 0.0))

    @cached_property
    def _same_pairs(self) -> Array:
        """Count the pairs of a diseased and a normal case that two readings share."""
        sample = self._evaluation.sample
        return np.multiply(*(self.design.products(sample.by_case(c)) for c in (sample.positive, ~sample.positive)))

    @cached_property
    def _on_the_same_pair(self) -> Array:
        """Over the pairs of cases that two readings share, sum ψ_a·ψ_b, then ψ_a, then ψ_b."""
        design, sample = self.design, self._evaluation.sample
        partner = design.partner_values(np.arange(len(design.study))).astype(np.int64)
        tie = tie_credit(self._evaluation.measure.options)
        first, column = np.nonzero((self._same_pairs > 0) & (np.arange(partner.shape[1]) >= design.place[:, None]))
        second = partner[first, column]
        classes = [_OneClass(design, sample, chosen) for chosen in (sample.positive, ~sample.positive)]

        def sums(batch: tuple[int, int]) -> Array:
            positives, negatives = (items.meeting(first[slice(*batch)], second[slice(*batch)]) for items in classes)
            return dominance.joint_wins(positives, negatives, tie)

        sizes = np.diff(classes[0].offsets + classes[1].offsets)
        batches = segments.batches(segments.from_lengths(sizes[first]), threads.CHUNK // 2)
        totals, result = np.hstack(list(threads.stream(sums, batches))), np.zeros((3, *partner.shape))
        result[:, first, column], result[:, second, design.place[first]] = totals, totals[[0, 2, 1]]
        return result


class _OneClass:
    """The positives, or the negatives, of every reading, from its lowest score up."""

    def __init__(self, design: Design, sample: Sample, chosen: Array) -> None:
        self._design, self._n_ranks = design, np.diff(sample.tally.offsets)
        items = np.flatnonzero(chosen)
        reading = design.case_index.group[sample.owner[items]]
        ascending = (sample.tally.offsets[:-1] + sample.tally.offsets[1:] - 1)[reading] - sample.slot[items]
        order = codes.stable_order(ascending, len(sample.tally.score))
        items, reading = items[order], reading[order]
        self.offsets = segments.from_owners(reading, len(design.study))
        self._rank = ascending[order] - sample.tally.offsets[reading]
        self._case = design.case[sample.owner[items]].astype(np.int64)
        weight = np.ones(1) if sample.weight is None else sample.weight[items]
        is_plain = (weight == 1).all() and (design.frequency == 1).all()
        self._weight = None if is_plain else np.broadcast_to(weight, len(items))
        # A cell is a case in one of its study's readings.
        cell, n_cells = (
            design.place[reading] * len(design.frequency) + self._case,
            design.most_readings * len(design.frequency),
        )
        self._one_each = not codes.repeated(cell, n_cells).any()
        if self._one_each:
            self._of_cell = value_at(cell, np.arange(len(cell)), n_cells, -1)
        else:
            self._of_cell, self._cells = codes.stable_order(cell, n_cells), segments.from_owners(cell, n_cells)

    def meeting(self, first: Array, second: Array) -> dominance.Ranked:
        """For each two readings, pair every item of a case in the first with every item of that case in the second."""
        offsets, mine = segments.select(self.offsets, first)
        cell = self._case.take(mine) + segments.spread(
            self._design.place[second] * len(self._design.frequency), offsets
        )
        if not self._one_each:
            partners, rows = segments.select(self._cells, cell)
            offsets, mine, theirs = partners[offsets], segments.spread(mine, partners), self._of_cell.take(rows)
        elif (theirs := self._of_cell.take(cell)).min(initial=0) < 0:
            shared = np.flatnonzero(theirs >= 0)
            offsets, mine, theirs = np.searchsorted(shared, offsets), mine.take(shared), theirs.take(shared)
        one, other = (
            self._rank.take(items) + segments.spread(segments.from_lengths(self._n_ranks[readings])[:-1], offsets)
            for items, readings in ((mine, first), (theirs, second))
        )
        if self._weight is None:
            return dominance.Ranked(offsets, (one, other), None)
        weight = self._weight[mine] * self._weight[theirs] * self._design.frequency[self._case[mine]]
        return dominance.Ranked(offsets, (one, other), weight)


def sums_by_side(design: Design, values: Array, side: Array, n_sides: int) -> Array:
    """Add up a value of every two readings: studies by sides by sides by 2, for all pairs and for one reader's."""
    cell = ((design.study * n_sides + side)[:, None] * n_sides + design.partner_values(side).astype(np.int64)).ravel()
    real = design.partner_values(np.ones(len(side))) > 0
    chosen = real, real & (design.partner_values(design.reader) == design.reader[:, None])
    size = design.studies.count * n_sides**2
    sums = [sum_by(cell, np.where(pairs, values, 0.0).ravel(), size) for pairs in chosen]
    return np.stack(sums, axis=-1).reshape(-1, n_sides, n_sides, 2)
