"""The percentile limits of a bootstrap of whole cases."""

import numpy as np

from dfdiag.errors import InterpretationWarning
from dfdiag.inference.core.wald import without_noise
from dfdiag.inference.intervals.interval import Interval, Target
from dfdiag.inference.variance import bootstrap
from dfdiag.kernels.resampling import percentiles

MOSTLY = 0.6


def interval(target: Target) -> Interval:
    """Give the k-th smallest and largest of B resamples, for k = ⌊(B + 1)·tail⌋.

    A goal's p value is (1 + the resamples that are no better than it) / (B + 1).
    """
    evaluation, count = target.evaluation, len(target.wanted)
    numbers, shifted = np.full((count, 4), np.nan), np.zeros(count, dtype=bool)
    each_alone = list(np.flatnonzero(target.wanted & evaluation.resampleable)[:, None])
    for group, draws in bootstrap.resamples(evaluation, each_alone):
        short = (1 + np.sum(target.sign * draws <= target.sign * target.goal)) / (1 + np.sum(~np.isnan(draws)))
        numbers[group] = *percentiles(draws[:, 0], target.tail), short
        shifted[group] = evaluation.statistic.biased and np.mean(draws > evaluation.estimate[group]) > MOSTLY
    evaluation.groups.warn(
        shifted,
        f"{evaluation.measure.name} is within the reach of noise, which only raises it, so its interval lies too high. "
        "Use fewer bins, or judge by calibration_intercept and calibration_slope.",
        InterpretationWarning,
    )
    return Interval(without_noise(numbers[:, 0], evaluation.estimate), *numbers.T[1:])
