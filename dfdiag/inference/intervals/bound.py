"""Limits for the expected calibration error, which allow for the most that noise can add to it."""

import numpy as np

from dfdiag.inference.intervals.interval import Interval, Target
from dfdiag.kernels.arrays import ratio
from dfdiag.metrics.probabilities import over_bins, sums_of_bins


def interval(target: Target) -> Interval:
    """Give ece − √(2/π)·Σ√v/n − z·√(1 − 2/π)·se and ece + z·se, within 0 and 1.

    A bin's variance v is the larger of Σ(y − p)² and Σp(1 − p), and se = √(Σv)/n. Noise adds most to a bin that is
    calibrated: its gap is then half-normal, with mean √(2v/π) and variance (1 − 2/π)v. The upper limit allows for no
    such rise. The cases must be independent and unweighted. These limits are this library's own.
    """
    evaluation, nothing = target.evaluation, np.full(len(target.wanted), np.nan)
    if evaluation.is_average or evaluation.sample.study.sampled:
        return Interval(nothing, nothing, nothing, nothing)
    sample, estimate, z = evaluation.sample, evaluation.estimate, evaluation.settings.z
    tally, p = sample.tally, sample.tally.score.astype(np.float64)
    seen = tally.positives * (1 - p) ** 2 + tally.negatives * p**2
    predicted = tally.positives * p * (1 - p) + tally.negatives * p * (1 - p)
    sums, offsets = sums_of_bins(tally, evaluation.measure.options, seen, predicted)
    variance, n = np.maximum(*sums), np.add(*evaluation.sizes())
    se = np.sqrt(ratio(over_bins(tally, variance, offsets), n))
    independent = n <= evaluation.case_index.total(np.logical_or(*sample.classes))
    se = np.where(independent & (se > 0) & (n > 1), se, np.nan)
    low = estimate - np.sqrt(2 / np.pi) * over_bins(tally, np.sqrt(variance), offsets) - z * np.sqrt(1 - 2 / np.pi) * se
    high = np.minimum(estimate + z * se, 1)
    return Interval(se, np.maximum(low, 0), high, target.p_goal((target.goal - estimate) / se))
