"""What every method of interval is asked, and what it answers."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dfdiag.inference.core.distributions import upper_tail
from dfdiag.inference.core.evaluation import Evaluation
from dfdiag.kernels.arrays import Array


@dataclass(frozen=True)
class Target:
    """The estimates that need limits. Only the `wanted` groups need an answer, and `goal` is NaN if there is none."""

    evaluation: Evaluation
    wanted: Array
    goal: float = np.nan

    @property
    def tail(self) -> float:
        """The chance left beyond each limit."""
        return self.evaluation.settings.tail

    @property
    def sign(self) -> float:
        """1 where a higher value is better, and -1 where a lower one is."""
        return self.evaluation.measure.metric.sign

    def p_goal(self, deviate: Array, df: Array | float = np.inf) -> Array:
        """Test that the metric is better than the goal, which lies `deviate` standard errors above the estimate."""
        return deviate if np.isnan(self.goal) else upper_tail(-self.sign * deviate, df)


class Interval(NamedTuple):
    """A value for each group."""

    se: Array
    low: Array
    high: Array
    # The tail that would put the limit on the worse side exactly on the goal.
    p_goal: Array
    # Those of the t that the limits use: infinite for normal limits, and NaN where there is no such t.
    df: Array | float = np.nan
