"""MOVER limits for Bland and Altman's limits of agreement."""

import numpy as np

from dfdiag.inference.intervals.agreement.summaries import Differences
from dfdiag.inference.intervals.agreement.t_limits import student
from dfdiag.kernels.arrays import Array, ratio, root


def limits(differences: Differences, tail: float) -> tuple[Array, Array]:
    """Return the limits of m + c·s, from the t limits of the mean m and the χ² limits of the standard deviation s.

    On each side the reach is the root of the sum of the squared reaches of m and of c·s. So it is longer away from the
    mean. The differences are taken to be normal.

    Zou (2013), Statistical Methods in Medical Research 22:630. The allowance for clusters is this library's own.
    """
    from scipy.special import chdtri

    df, scaled = differences.df_of_sd, differences.multiple * differences.sd
    of_mean = differences.se_of_mean * student(tail, differences.effective_cases)
    down, up = np.sort([scaled * (root(ratio(df, chdtri(df, p))) - 1) for p in (tail, 1 - tail)], axis=0)
    return differences.estimate - np.hypot(of_mean, down), differences.estimate + np.hypot(of_mean, up)
