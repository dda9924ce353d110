"""Tests of a ratio of two modalities. Each keeps the difference's test of equality, which its limits agree with."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np

from dfdiag.inference.core.distributions import quantile
from dfdiag.inference.core.ratios import Clearance, finite, ratio_limits
from dfdiag.inference.core.verdicts import TestTable
from dfdiag.inference.core.wald import Columns, standard_error
from dfdiag.inference.hypothesis.comparison import Comparison, ContrastResults, Contrasts, Tester
from dfdiag.inference.hypothesis.mcnemar import tango_test
from dfdiag.inference.hypothesis.mee import mee_test
from dfdiag.inference.hypothesis.table_mover import Score, TableMover, table_mover_test, table_movers
from dfdiag.inference.intervals.mover import select
from dfdiag.inference.intervals.two_rates import ClassRates, ratio_score
from dfdiag.inference.intervals.wilson import Wilson
from dfdiag.kernels.arrays import Array, ratio, root
from dfdiag.kernels.tally import Cells
from dfdiag.metrics.tables import LogRatio

# The most events on which a score statistic is corrected.
FEW_EVENTS = 5


def _in_place_of(difference: Tester, of_ratio: Callable[[Contrasts], Columns]) -> Tester:
    def test(contrasts: Contrasts) -> ContrastResults:
        tested = difference(contrasts)
        return tested._replace(differences=tested.differences | of_ratio(contrasts))

    return test


def _lump(total: Array, event: Array) -> Array:
    """Give what one event adds to a `total` that rests on few of them, and 0 for any other total."""
    return np.where(total <= FEW_EVENTS * event * (1 + 1e-9), np.fmin(event, total), 0.0)


def _inverted(
    table: TestTable, sides: tuple[Array, Array], events: tuple[Array, Array], plain: Clearance, se: Array
) -> Columns:
    """The limits are the two ratios whose score is ±z. `events` is what one event adds to each of the `sides`.

    For θ > 1, an event of B moves A - θB by θ - 1 more than it moves a difference, and on few events that skews the
    score. So a negative A - θB is moved towards 0 by half of that excess. θ < 1 is the mirror image.
    """
    (first, second), (one, other), z = sides, map(_lump, sides, events), table.settings.z

    def score(value: Array) -> Array:
        gap = first - value * second
        excess = np.where(gap < 0, (value - 1) * other, (1 - value) * one)
        return plain(value) * np.where(excess > 0, np.fmax(1 - ratio(excess / 2, np.abs(gap)), 0), 1)

    numbers = ratio_limits(table, first, second, lambda value: score(value) - z, lambda value: -score(value) - z)
    at_margin = score(np.full(first.shape, table.null_ratio))
    return numbers | {"se": finite(se), "p_noninferior": table.p_noninferior(at_margin, np.inf)}


@dataclass(frozen=True)
class PairedSuccesses:
    """`first` rows succeed in one modality, `second` in the other, and `both` in both."""

    first: Array
    second: Array
    both: Array
    # For clusters: the sums over cases of x₁², x₁x₂ and x₂², where a case has x₁ and x₂ successes.
    by_case: tuple[Array, Array, Array] | None

    def design_effect(self, value: Array) -> Array | float:
        """Say how much more the cases' x₁ - θx₂ spread than the rows' do, and at least 1."""
        if self.by_case is None:
            return 1.0
        one, across, other = self.by_case
        by_row = self.first - self.both + value**2 * (self.second - self.both) + (1 - value) ** 2 * self.both
        by_case = one - across + value**2 * (other - across) + (1 - value) ** 2 * across
        return np.fmax(ratio(by_case, np.where(by_row > 0, by_row, np.nan)), 1)

    @property
    def events(self) -> tuple[Array, Array]:
        """What one event adds to `first` and to `second`. On clusters, an event is a case's successes."""
        if self.by_case is None:
            return np.ones_like(self.first), np.ones_like(self.second)
        return ratio(self.by_case[0], self.first), ratio(self.by_case[2], self.second)

    @property
    def se(self) -> Array:
        """That of the ratio's logarithm."""
        variance = ratio(self.first + self.second - 2 * self.both, self.first * self.second)
        return root(variance * self.design_effect(finite(ratio(self.first, self.second))))

    def score(self, value: Array) -> Array:
        """Give (x₁ - θx₂) over its standard error at the likeliest table whose ratio is θ.

        At θ = 1 it is McNemar's statistic. Tang, Tang and Chan (2003), Statistics in Medicine 22:1217.
        """
        # The statistic only changes sign if the sides are swapped, and a θ of at least 1 loses no digits.
        swapped = value < 1
        first, second = np.where(swapped, [self.second, self.first], [self.first, self.second])
        theta, lost, either = np.maximum(value, 1 / value), second - self.both, first + second - self.both
        linear = second * theta**2 - either - lost
        constant = (theta**2 - 1) * lost * either
        radical = root(linear**2 + 4 * constant)
        share = np.where(linear > 0, ratio(2 * constant, radical + linear), (radical - linear) / 2)
        gap, variance = first - theta * second, (share + either * (theta - 1)) * self.design_effect(value)
        return np.where(gap == 0, 0.0, np.where(swapped, -1, 1) * ratio(gap, root(variance)))


def paired_ratio_test(comparison: Comparison) -> Tester:
    """Divide rates on the same rows. On clusters the statistic is divided by the root of the design effect."""
    pairing = comparison.pairing
    by_case = comparison.design.products(pairing.rate.above) if pairing.clustered.any() else None

    def of_ratio(contrasts: Contrasts) -> Columns:
        def parts(products: Array) -> tuple[Array, Array, Array]:
            blocks, (_, x, y) = contrasts.blocks(products), contrasts
            return blocks[:, x, x], blocks[:, x, y], blocks[:, y, y]

        first, both, second = parts(pairing.shared_successes)
        counts = PairedSuccesses(first, second, both, None if by_case is None else parts(by_case))
        return _inverted(comparison.table, (first, second), counts.events, counts.score, counts.se)

    return _in_place_of(tango_test(comparison), of_ratio)


def independent_ratio_test(comparison: Comparison) -> Tester:
    """Divide rates that share no case, by Koopman's limits. Clustered rows count at their effective sizes."""
    rate, table = comparison.pairing.rate, comparison.table
    sizes = rate.effective_size(table.settings.tail)

    def of_ratio(contrasts: Contrasts) -> Columns:
        sides = (contrasts.readings[:, side] for side in (contrasts.first, contrasts.second))
        a, b = (Wilson(rate.estimate[side], sizes[side]) for side in sides)
        se = np.hypot(ratio(a.se, a.estimate), ratio(b.se, b.estimate))
        return _inverted(table, (a.estimate, b.estimate), (a.step, b.step), lambda value: ratio_score(a, b, value), se)

    return _in_place_of(mee_test(comparison), of_ratio)


@dataclass(frozen=True)
class Unbounded:
    """A likelihood or odds ratio. Where it is infinite, its lower limit is its least value at the two rates' limits."""

    side: Score
    estimate: Array
    sensitivity: Wilson
    specificity: Wilson
    formula: Callable[[Cells], Array]

    @property
    def step(self) -> Array:
        return self.side.step

    def limits(self, tail: Array | float) -> tuple[Array, Array]:
        low, high = self.side.limits(tail)
        if not (infinite := np.isinf(self.estimate)).any():
            return low, high
        corners = product(self.sensitivity.limits(tail), self.specificity.limits(tail))
        least = np.fmin.reduce([self.formula(Cells(hit, 1 - clear, clear, 1 - hit)) for hit, clear in corners])
        return np.where(infinite, least, low), np.where(infinite, np.inf, high)


@dataclass(frozen=True)
class Scaled:
    """θ times an estimate."""

    side: Score | Unbounded
    factor: Array

    @property
    def estimate(self) -> Array:
        return self.factor * self.side.estimate

    @property
    def step(self) -> Array:
        return self.factor * self.side.step

    def limits(self, tail: Array | float) -> tuple[Array, Array]:
        low, high = self.side.limits(tail)
        return self.factor * low, self.factor * high


@dataclass(frozen=True)
class Contrast(TableMover):
    """MOVER for A - θB. An infinite side has no variance to recover, so the two sides' limits are then subtracted."""

    def limits(self, tail: Array | float) -> tuple[Array, Array]:
        limits = super().limits(tail)
        if not (unbounded := np.isinf(self.estimate)).any():
            return limits
        (a_low, a_high), (b_low, b_high) = self.first.limits(tail), self.second.limits(tail)
        return np.where(unbounded, a_low - b_high, limits[0]), np.where(unbounded, a_high - b_low, limits[1])


def mover_ratio_test(comparison: Comparison) -> Tester:
    """Rule out each θ at which the MOVER limits of A - θB exclude 0, whichever cases the modalities share.

    Donner and Zou (2012), Statistical Methods in Medical Research 21:347.
    """
    table, movers = comparison.table, table_movers(comparison)
    tail, evaluation, statistic = table.settings.tail, comparison.evaluation, comparison.evaluation.statistic
    rates = ClassRates(evaluation) if np.isinf(evaluation.estimate).any() else None

    def side(score: Score, readings: Array) -> Score | Unbounded:
        if rates is None or not isinstance(statistic, LogRatio):
            return score
        of_classes = select(rates.sensitivity, readings), select(rates.specificity, readings)
        return Unbounded(score, evaluation.estimate[readings], *of_classes, lambda cells: statistic.formula(cells, {}))

    def of_ratio(contrasts: Contrasts) -> Columns:
        plain = movers(contrasts)
        assert plain.side_se is not None
        one = side(plain.first, contrasts.readings[:, contrasts.first])
        other = side(plain.second, contrasts.readings[:, contrasts.second])
        (a, b), first, second = plain.side_se, one.estimate, other.estimate
        twice_covariance = a * a + b * b - plain.se**2

        def at(value: Array) -> Contrast:
            se = root(a * a + (value * b) ** 2 - value * twice_covariance)
            return Contrast(one, Scaled(other, value), se, (a, value * b), np.inf, plain.unseen)  # type: ignore[arg-type]

        with np.errstate(invalid="ignore"):  # two infinite sides have no difference
            numbers = ratio_limits(
                table, first, second, lambda value: at(value).limits(tail)[0], lambda value: -at(value).limits(tail)[1]
            )
            equal = at(np.ones(first.shape))
            numbers["p_value"] = 2 * equal.tail_at(0.0, tail)
            numbers["statistic"] = np.sign(equal.estimate) * quantile(numbers["p_value"] / 2) + 0.0
            if table.margin is not None:
                at_margin = at(np.full(first.shape, table.null_ratio))
                beyond = at_margin.tail_at(0.0, tail)
                numbers["p_noninferior"] = np.where(table.sign * at_margin.estimate < 0, 1 - beyond, beyond)
            apart = ratio(a, first) ** 2 + ratio(b, second) ** 2
            return numbers | {"se": finite(standard_error(apart - ratio(twice_covariance, first * second), apart, 0.0))}

    of_pairs = _in_place_of(table_mover_test(comparison), of_ratio)

    def test(contrasts: Contrasts) -> ContrastResults:
        tested = of_pairs(contrasts)
        if not contrasts.is_one_pair:
            return tested
        each = tested.differences
        return tested._replace(
            overall={"df": each["df"], "statistic": each["statistic"] ** 2, "p_value": each["p_value"]}
        )

    return test
