"""Score limits for a function of the sensitivity and the specificity: a weighted sum, a ratio or an odds ratio.

The limits are the two values at which Pearson's X² is z², at the likeliest rates that give that value. For one rate
these would be Wilson's limits. Empty cells need no correction.
"""

from dataclasses import dataclass

import numpy as np

from dfdiag.inference.core.distributions import quantile, solve
from dfdiag.inference.core.evaluation import Evaluation
from dfdiag.inference.intervals.interval import Interval, Target
from dfdiag.inference.intervals.wilson import Wilson
from dfdiag.inference.variance.rates import Rate, standard_error
from dfdiag.kernels.arrays import Array, ratio, root
from dfdiag.kernels.tally import Cells
from dfdiag.metrics.tables import LogRatio, SumOfRates

# The searches cover the logarithms within this of 0.
FARTHEST = 80.0


class ClassRates:
    """Each group's sensitivity and specificity, as if of independent samples of their effective sizes.

    Where cases have rows of both classes, and the two rates' errors correlate at r > 0, both sizes are divided by
    1 + r. That is the most by which the correlation can raise the variance of a sum.
    """

    def __init__(self, evaluation: Evaluation) -> None:
        self._cases = evaluation.case_index
        self._rates = one, other = Rate.of(evaluation, "tp", "tp fn"), Rate.of(evaluation, "tn", "tn fp")
        correlation = ratio(self._cases.total(one.errors * other.errors), one.se * other.se)
        effect = 1 + np.where(one.se * other.se > 0, correlation.clip(0, 1), 0.0)
        self.sensitivity, self.specificity = (
            Wilson(rate.estimate, rate.cautious_size(evaluation.settings.tail) / effect) for rate in self._rates
        )

    def errors(self, *slopes: Array) -> Array:
        """Give each case's share of the error of a metric with these slopes against the two rates."""
        one, other = (self._cases.spread(slope) * rate.errors for slope, rate in zip(slopes, self._rates, strict=True))
        return one + other


@dataclass(frozen=True)
class WeightedSum:
    """S = c + w₁p₁ + w₂p₂, for the sensitivity p₁ and the specificity p₂.

    The likeliest rates at another value S' solve n(p̂ - p) = λwp(1 - p) for some λ, and there X² = λ(S - S').

    For Youden's index these are the limits of Mee (1984) for a difference of two proportions.
    """

    estimate: Array
    se: Array
    sensitivity: Wilson
    specificity: Wilson
    weights: Array

    @property
    def step(self) -> Array:
        """How far one case can move the estimate."""
        return np.maximum(self.weights[..., 0] * self.sensitivity.step, self.weights[..., 1] * self.specificity.step)

    def _shift(self, multiplier: Array, upwards: Array | bool) -> Array:
        """Give |S - S'| at |λ|."""
        total = np.zeros(())
        for rate, weight in zip((self.sensitivity, self.specificity), np.moveaxis(self.weights, -1, 0), strict=True):
            room, pull = np.where(upwards, 1 - rate.estimate, rate.estimate), multiplier * weight * rate.step
            total = total + weight * (room - 2 * room / (1 + pull + root((1 + pull) ** 2 - 4 * pull * room)))
        return total

    def limits(self, tail: Array | float) -> tuple[Array, Array]:
        z, far = quantile(tail), np.full((2, *self.estimate.shape), FARTHEST)
        upwards = np.array([False, True]).reshape(2, *[1] * self.estimate.ndim)

        def short_of_z(log: Array) -> Array:
            chi = root(np.exp(log) * self._shift(np.exp(log), upwards))
            return ratio(z - chi, z + chi + 1)

        below, above = self._shift(np.exp(solve(short_of_z, -far, far)), upwards)
        return self.estimate - below, self.estimate + above

    def deviate(self, goal: float) -> Array:
        """Give the X at a goal, with a minus sign if it is below the estimate."""
        gap, far = goal - self.estimate, np.full(self.estimate.shape, FARTHEST)
        log = solve(lambda log: np.abs(gap) - self._shift(np.exp(log), gap > 0), -far, far)
        return np.sign(gap) * np.sqrt(np.exp(log) * np.abs(gap))


def of_sum(evaluation: Evaluation) -> tuple[WeightedSum, Array]:
    """Describe each group's weighted sum, and give each case's share of its error."""
    statistic, rates = evaluation.statistic, ClassRates(evaluation)
    assert isinstance(statistic, SumOfRates)
    # Tables in which neither class is called rightly, only the diseased, and only the normal.
    corners = Cells(*np.array([[0.0, 1, 0, 1], [1, 1, 0, 0], [0, 0, 1, 1]]).T)
    values = statistic.formula(corners, evaluation.measure.options)
    weights = np.tile(values[1:] - values[0], (len(evaluation.estimate), 1))
    errors = rates.errors(*weights.T)
    se = standard_error(evaluation, errors)
    return WeightedSum(evaluation.estimate, se, rates.sensitivity, rates.specificity, weights), errors


def sum_interval(target: Target) -> Interval:
    """Give the limits of a weighted sum of the two rates, and the score test of a goal."""
    score, _ = of_sum(target.evaluation)
    low, high = np.clip(score.limits(target.tail), *target.evaluation.measure.metric.range)
    return Interval(score.se, low, high, target.p_goal(score.deviate(target.goal)))


def ratio_score(first: Wilson, second: Wilson, value: Array) -> Array:
    """Give (p̂₁ - Rp̂₂)/√(p₁(1 - p₁)/n₁ + R²p₂(1 - p₂)/n₂), at the likeliest p₁ and p₂ whose ratio is R.

    Koopman (1984), Biometrics 40:513.
    """
    x, m, y, n = first.estimate * first.size, first.size, second.estimate * second.size, second.size
    # The likeliest p₂ solves a quadratic.
    linear = value * (m + y) + x + n
    p2 = 2 * (x + y) / (linear + root(linear**2 - 4 * value * (m + n) * (x + y)))
    p1, gap = value * p2, first.estimate - value * second.estimate
    return np.where(gap == 0, 0 * p2, ratio(gap, root(p1 * (1 - p1) / m + value**2 * p2 * (1 - p2) / n)))


def odds_score(first: Wilson, second: Wilson, value: Array) -> Array:
    """Give (a - A)·√(1/A + 1/B + 1/C + 1/D), for the table A, B, C, D with the same margins and this odds ratio.

    Cornfield's limits without correction; Miettinen and Nurminen (1985), Statistics in Medicine 4:213.
    """
    cells = [share * rate.size for rate in (first, second) for share in (rate.estimate, 1 - rate.estimate)]

    def fitted(a: Array, b: Array, c: Array, d: Array, odds: Array) -> Array:
        """Solve A(d - a + A) = odds·(a + b - A)(a + c - A), in forms that keep the digits of a tiny A."""
        linear, constant = odds * (2 * a + b + c) + d - a, odds * (a + b) * (a + c)
        radical = root((odds * (b - c)) ** 2 + (d - a) ** 2 + 2 * odds * ((a + d) * (b + c) + 2 * (a * d + b * c)))
        return np.where(linear > 0, ratio(2 * constant, linear + radical), ratio(radical - linear, 2 * (1 - odds)))

    a, b, c, d = cells
    table = [fitted(a, b, c, d, value), fitted(b, a, d, c, 1 / value)]
    table += [fitted(c, d, a, b, 1 / value), fitted(d, c, b, a, value)]
    # Every cell moves by as much, and the smallest shows it best.
    gaps = np.array([a - table[0], table[1] - b, table[2] - c, d - table[3]])
    gap = np.take_along_axis(gaps, np.argmin(table, axis=0)[None], axis=0)[0]
    return ratio(gap, np.sqrt(ratio(1, ratio(1, np.array(table)).sum(axis=0))))


def ratio_interval(target: Target) -> Interval:
    """Give the limits of a likelihood or odds ratio, and the score test of a goal. `se` is the delta method's.

    A predictive value at a stated prevalence transforms those of its likelihood ratio.
    """
    evaluation, statistic, options = target.evaluation, target.evaluation.statistic, target.evaluation.measure.options
    assert isinstance(statistic, LogRatio)
    rates, from_ratio = ClassRates(evaluation), statistic.from_ratio or (lambda value, _: (value, value))
    first, second = rates.sensitivity, rates.specificity
    if statistic.call == "negative":
        first = Wilson(1 - first.estimate, first.size)
    else:
        second = Wilson(1 - second.estimate, second.size)
    score = ratio_score if statistic.call else odds_score
    value, by_sensitivity, by_fpr = statistic.parts(Cells.of(evaluation.sample.tally))
    usable, z = np.isfinite(value) & (value > 0), evaluation.settings.z
    far, log = np.full(len(value), FARTHEST), np.log(value.clip(np.exp(-FARTHEST), np.exp(FARTHEST)))

    def at(deviate: float, start: Array, end: Array) -> Array:
        return np.exp(solve(lambda log: np.arctan(score(first, second, np.exp(log)) - deviate), start, end))

    low, high = at(z, -far, log), at(-z, log, far)
    low, high = np.where(value == 0, 0 * high, low), np.where(np.isinf(value), value + low, high)
    low, high = np.sort([from_ratio(low, options)[0], from_ratio(high, options)[0]], axis=0)

    rising = np.sign(np.diff(from_ratio(np.array([1.0, 2.0]), options)[0]))
    goal = solve(lambda log: rising * (target.goal - from_ratio(np.exp(log), options)[0]), -far[:1], far[:1])
    errors = rates.errors(*np.where(usable, [by_sensitivity, -by_fpr], np.nan))
    se = root(evaluation.case_index.total(errors**2)) * from_ratio(value, options)[1]
    return Interval(se, low, high, target.p_goal(-rising * score(first, second, np.exp(goal))))
