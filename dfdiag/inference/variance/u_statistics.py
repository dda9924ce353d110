"""The sums behind U-statistics (Gallas 2006): of products of two readings' outcomes, over what they share."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dfdiag.errors import InputError
from dfdiag.inference.core.design import Design
from dfdiag.inference.core.evaluation import Evaluation
from dfdiag.kernels import codes, counting, dominance, placements, segments, threads
from dfdiag.kernels.arrays import Array, ratio, sum_by
from dfdiag.kernels.tally import Items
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
        design, sample, case_index = self.design, self._evaluation.sample, self.design.case_index
        partner = design.partner_values(np.arange(len(design.study))).astype(np.int64)
        tie = tie_credit(self._evaluation.measure.options)
        first, column = np.nonzero((self._same_pairs > 0) & (np.arange(partner.shape[1]) >= design.place[:, None]))
        second, (by_reading, starts) = partner[first, column], sample.items_by_group
        entry_of = np.full((design.most_readings, len(design.frequency)), case_index.size)
        entry_of[case_index.spread(design.place), design.case] = np.arange(case_index.size)
        by_entry = codes.stable_order(sample.owner, case_index.size)
        of_entry = segments.from_owners(sample.owner, case_index.size + 1)
        rank = sample.tally.offsets[case_index.group[sample.owner] + 1] - 1 - sample.slot
        weight = np.ones(len(rank)) if sample.weight is None else sample.weight

        def sums(batch: tuple[int, int]) -> Array:
            # Every item of a case in one reading meets every item of that case in the other.
            offsets, rows = segments.select(starts, first[slice(*batch)])
            mine, pair = by_reading[rows], segments.owners(offsets)
            case = design.case[sample.owner[mine]]
            offsets, rows = segments.select(of_entry, entry_of[column[slice(*batch)][pair], case])
            theirs, (mine, pair, case) = by_entry[rows], (segments.spread(v, offsets) for v in (mine, pair, case))
            mass, count = weight[mine] * weight[theirs] * design.frequency[case], batch[1] - batch[0]
            one, other = (Items(count, pair, sample.positive[mine], rank[side], mass) for side in (mine, theirs))
            singly = (placements.concordance(counting.tally(items), tie)[0] for items in (one, other))
            return np.array([dominance.joint_wins(one, other.score, tie), *singly])

        batches = segments.batches(segments.from_lengths(np.diff(starts)[first]), threads.CHUNK // 4)
        totals, result = np.hstack(list(threads.stream(sums, batches))), np.zeros((3, *partner.shape))
        result[:, first, column], result[:, second, design.place[first]] = totals, totals[[0, 2, 1]]
        return result


def sums_by_side(design: Design, values: Array, side: Array, n_sides: int) -> Array:
    """Add up a value of every two readings: studies by sides by sides by 2, for all pairs and for one reader's."""
    cell = ((design.study * n_sides + side)[:, None] * n_sides + design.partner_values(side).astype(np.int64)).ravel()
    real = design.partner_values(np.ones(len(side))) > 0
    chosen = real, real & (design.partner_values(design.reader) == design.reader[:, None])
    size = design.studies.count * n_sides**2
    sums = [sum_by(cell, np.where(pairs, values, 0.0).ravel(), size) for pairs in chosen]
    return np.stack(sums, axis=-1).reshape(-1, n_sides, n_sides, 2)
