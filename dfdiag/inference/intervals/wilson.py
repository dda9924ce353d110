"""Wilson's score limits for a proportion."""

from dataclasses import dataclass

import numpy as np

from dfdiag.inference.core.distributions import quantile
from dfdiag.inference.core.evaluation import Evaluation
from dfdiag.inference.intervals.interval import Interval, Target
from dfdiag.inference.variance.rates import Rate
from dfdiag.kernels.arrays import Array, ratio, root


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

    def limits(self, tail: Array | float) -> tuple[Array, Array]:
        share, size, z = self.estimate, self.size, quantile(tail)
        middle, reach = share * size + z * z / 2, z * np.sqrt(share * (1 - share) * size + z * z / 4)
        low, high = ratio(middle - reach, size + z * z), ratio(middle + reach, size + z * z)
        return np.where(share == 0, 0.0, low), np.where(share == 1, 1.0, high)


def of_rate(evaluation: Evaluation) -> Wilson:
    """Describe each group's rate, at its effective size."""
    return Wilson(evaluation.estimate, Rate(evaluation).effective_size(evaluation.settings.tail))


def interval(target: Target) -> Interval:
    """Give a rate's limits, and the score test of a goal."""
    rate = Rate(target.evaluation)
    size = rate.effective_size(target.tail)
    p_goal = target.p_goal(ratio(target.goal - rate.estimate, Wilson(np.array(target.goal), size).se))
    return Interval(rate.se, *Wilson(rate.estimate, size).limits(target.tail), p_goal)
