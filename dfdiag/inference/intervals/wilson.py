"""Wilson's score limits for a proportion, and for F1, which is a function of one."""

from dataclasses import dataclass

import numpy as np

from dfdiag.inference.core.distributions import quantile
from dfdiag.inference.core.evaluation import Evaluation
from dfdiag.inference.intervals.interval import Interval, Target
from dfdiag.inference.variance.rates import Rate, standard_error
from dfdiag.kernels.arrays import Array, ratio, root
from dfdiag.metrics.tables import Dice


@dataclass(frozen=True)
class Wilson:
    """A share of `size` independent trials, which may be an effective, fractional count.

    Its limits are the two p that solve (estimate - p)² = z²p(1 - p)/size. So they stay within 0 and 1, and have width
    even when every trial agrees.

    Wilson (1927), JASA 22:209. No continuity correction.
    """

    estimate: Array
    size: Array

    @property
    def se(self) -> Array:
        """The binomial standard error."""
        return root(ratio(self.estimate * (1 - self.estimate), self.size))

    @property
    def step(self) -> Array:
        """How far one trial moves the estimate."""
        return ratio(1, self.size)

    def deviate(self, goal: float) -> Array:
        """Say how many standard errors a goal g lies above the estimate, at the variance g(1 - g)/size."""
        return ratio(goal - self.estimate, root(ratio(goal * (1 - goal), self.size)))

    def at(self, z: Array | float) -> Array:
        """Give the upper limit for a positive z, and the lower for a negative one."""
        share, size = self.estimate, self.size
        limit = ratio(share * size + z * z / 2 + z * np.sqrt(share * (1 - share) * size + z * z / 4), size + z * z)
        return np.where(share == (z > 0), share, limit.clip(0, 1))

    def limits(self, tail: Array | float) -> tuple[Array, Array]:
        z = quantile(tail)
        return self.at(-z), self.at(z)


@dataclass(frozen=True)
class WilsonF1:
    """F1 = 2J/(1 + J), with Wilson's limits for J = TP/(TP + FP + FN) put through the same function.

    Lam (2023), arXiv:2309.14621.
    """

    jaccard: Wilson

    @property
    def estimate(self) -> Array:
        return 2 * self.jaccard.estimate / (1 + self.jaccard.estimate)

    @property
    def slope(self) -> Array:
        """That of F1 against J."""
        return 2 / (1 + self.jaccard.estimate) ** 2

    @property
    def se(self) -> Array:
        return self.slope * self.jaccard.se

    @property
    def step(self) -> Array:
        return self.slope * self.jaccard.step

    def deviate(self, goal: float) -> Array:
        return self.jaccard.deviate(goal / (2 - goal))

    def limits(self, tail: Array | float) -> tuple[Array, Array]:
        low, high = self.jaccard.limits(tail)
        return 2 * low / (1 + low), 2 * high / (1 + high)


def of_rate(evaluation: Evaluation) -> Wilson:
    """Describe each group's rate, at its effective size."""
    return Wilson(evaluation.estimate, Rate(evaluation).effective_size(evaluation.settings.tail))


def of_f1(evaluation: Evaluation) -> tuple[WilsonF1, Array]:
    """Describe each group's F1, and give each case's share of its error."""
    rate = Rate.of(evaluation, "tp", "tp fp fn")
    f1 = WilsonF1(Wilson(rate.estimate, rate.cautious_size(evaluation.settings.tail)))
    return f1, evaluation.case_index.spread(f1.slope) * rate.errors


def interval(target: Target, *, cautious: bool = False) -> Interval:
    """Give the limits of a rate or of F1, and the score test of a goal. For `cautious`, see `Rate.cautious_size`."""
    evaluation = target.evaluation
    score: Wilson | WilsonF1
    if isinstance(evaluation.statistic, Dice):
        score, errors = of_f1(evaluation)
        se = standard_error(evaluation, errors)
    else:
        rate = Rate(evaluation)
        size = rate.cautious_size(target.tail) if cautious else rate.effective_size(target.tail)
        score, se = Wilson(rate.estimate, size), rate.se
    return Interval(se, *score.limits(target.tail), target.p_goal(score.deviate(target.goal)))
