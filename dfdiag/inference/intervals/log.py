"""Normal limits for the logarithm of a likelihood or odds ratio."""

import numpy as np

from dfdiag.inference.core.distributions import LARGEST_Z, bisect
from dfdiag.inference.intervals.interval import Interval, Target
from dfdiag.inference.variance import delong
from dfdiag.kernels.arrays import Array, root
from dfdiag.metrics.tables import LogRatio


def interval(target: Target) -> Interval:
    """Give R·exp(±z·se(log R)); none where a cell that the ratio R needs is empty.

    A predictive value at a stated prevalence transforms its likelihood ratio's limits: Mercaldo, Lau and Zhou (2007),
    Statistics in Medicine 26:2170.
    """
    evaluation, statistic = target.evaluation, target.evaluation.statistic
    assert isinstance(statistic, LogRatio)
    value, influence = delong.log_ratio_influence(evaluation)
    se, from_ratio = root(influence.variance), statistic.from_ratio or (lambda value, _: (value, value))
    z, options = evaluation.settings.z, evaluation.measure.options

    def at(deviate: Array | float) -> Array:
        return from_ratio(value * np.exp(se * deviate), options)[0]

    low, high = np.sort([at(-z), at(z)], axis=0)
    rising, far = np.sign(at(z) - at(-z)), np.full(len(se), LARGEST_Z)
    deviate = far if np.isnan(target.goal) else bisect(lambda tried: target.goal - at(rising * tried), -far, far)
    return Interval(se * from_ratio(value, options)[1], low, high, target.p_goal(deviate))
