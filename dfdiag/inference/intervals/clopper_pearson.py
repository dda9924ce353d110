"""Clopper and Pearson's exact limits for a proportion."""

import numpy as np

from dfdiag.errors import InputError
from dfdiag.inference.intervals.interval import Interval, Target
from dfdiag.inference.variance.rates import Rate


def interval(target: Target) -> Interval:
    """Give the p at which x or more successes of n, and that at which x or fewer, have the chance `tail`.

    They are quantiles of Beta(x, n - x + 1) and Beta(x + 1, n - x). A goal gets the binomial test.
    """
    from scipy.special import betainc, betaincinv

    evaluation, rate = target.evaluation, Rate(target.evaluation)
    if (clustered := rate.clustered & target.wanted).any():
        raise InputError(
            f"interval='exact' needs independent rows, but cases have several in "
            f"{evaluation.groups.describe(clustered)}. Pass interval='wilson' or 'bootstrap', which allow for that."
        )
    yes, size = evaluation.case_index.total(rate.above), rate.size
    low = np.where(yes == 0, 0.0, betaincinv(yes, size - yes + 1, target.tail))
    high = np.where(yes == size, 1.0, betaincinv(yes + 1, size - yes, 1 - target.tail))
    good, goal = (yes, target.goal) if target.sign > 0 else (size - yes, 1 - target.goal)
    return Interval(rate.se, low, high, np.where(good == 0, 1.0, betainc(good, size - good + 1, goal)))
