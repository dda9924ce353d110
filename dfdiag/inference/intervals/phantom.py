"""Limits and p values from the draws of the Bayesian bootstrap with phantom cases."""

from dataclasses import dataclass

import numpy as np

from dfdiag.inference.intervals.interval import Interval, Target
from dfdiag.inference.variance.bayesian_bootstrap import BayesianBootstrap
from dfdiag.kernels.arrays import Array


@dataclass(frozen=True)
class Draws:
    """B draws of one estimate, which can take the values in `range`.

    An undefined draw counts as beyond both limits and every null, so it can only widen an interval.
    """

    estimate: float
    values: Array
    range: tuple[float, float]

    @property
    def se(self) -> float:
        """The draws' standard deviation; NaN unless all are finite."""
        return float(np.std(self.values - self.values[0], ddof=1)) if np.isfinite(self.values).all() else np.nan

    def limits(self, tail: float) -> tuple[float, float]:
        """Give the k-th smallest and largest draws, for k = ⌊(B + 1)·tail⌋, widened to hold the estimate.

        They are NaN if they would have no width.
        """
        defined = np.sort(self.values[~np.isnan(self.values)])
        k = int(tail * (len(self.values) + 1) + 1e-9) - (len(self.values) - len(defined))
        low, high = np.clip(defined[[k - 1, -k]], *self.range) if k > 0 else self.range
        if np.isclose(low, high, rtol=1e-13, atol=0):
            return np.nan, np.nan
        return min(low, self.estimate), max(high, self.estimate)

    def p_value(self, null: float, side: float) -> float:
        """Test that the value is above `null` (`side` 1) or below it (-1): (1 + the draws that are not)/(B + 1).

        It is at least a half if the estimate is not on that side, since the limits hold the estimate.
        """
        p_value = (1 + np.sum(~(side * self.values > side * null))) / (1 + len(self.values))
        return float(p_value if side * self.estimate > side * null else max(p_value, 0.5))


def interval(target: Target) -> Interval:
    """Draw each group apart, so that its limits depend on its own rows alone."""
    evaluation, settings = target.evaluation, target.evaluation.settings
    numbers, groups = np.full((len(target.wanted), 4), np.nan), np.flatnonzero(target.wanted & evaluation.resampleable)
    bootstrap = BayesianBootstrap(evaluation, compared=False)
    with settings.bar(len(groups) * settings.resamples, "bootstrap") as advance:
        for group in groups:
            values = bootstrap.draw(np.array([group]), advance)[:, 0]
            draws = Draws(evaluation.estimate[group], values, evaluation.measure.metric.range)
            numbers[group] = draws.se, *draws.limits(target.tail), draws.p_value(target.goal, target.sign)
    return Interval(*numbers.T)
