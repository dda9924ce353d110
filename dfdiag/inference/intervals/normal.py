"""Symmetric normal limits for an area, as DeLong gave them."""

import numpy as np

from dfdiag.inference.intervals.interval import Interval, Target
from dfdiag.inference.variance import linear
from dfdiag.kernels.arrays import ratio


def interval(target: Target) -> Interval:
    """Give area ± z·se, clipped to 0 and 1."""
    evaluation = target.evaluation
    area, se = evaluation.estimate, linear.standard_error(evaluation)
    reach = evaluation.settings.z * se
    low, high = np.clip([area - reach, area + reach], *evaluation.measure.metric.range)
    return Interval(se, low, high, target.p_goal(ratio(target.goal - area, se)), np.inf)
