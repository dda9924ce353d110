"""Bland and Altman's bias and limits of agreement."""

import numpy as np

from dfdiag.inference.agreement.panels import Panels
from dfdiag.inference.core.settings import Settings
from dfdiag.inference.intervals.agreement.summaries import Differences
from dfdiag.kernels.arrays import Array, ratio, root


def bland_altman(panels: Panels, scores: Array, side: int) -> Differences:
    """Estimate the bias of two readers (`side` 0), or their lower (−1) or upper (1) limit of agreement.

    The n differences, first reader less second, have the mean m and the standard deviation s. The estimate is m + c·s,
    with c = 1.96·side whatever the level, and its standard error is s·√(1/n + c² / (2(n − 1))).

    On clusters the mean's error is over cases, and at least s/√n. The n − 1 degrees of freedom of s are then
    divided by the mean's design effect, which errs on the wide side.

    Bland and Altman (1999), Statistical Methods in Medical Research 8:135. The error assumes normal differences.
    """
    differences, n, c = scores[::2] - scores[1::2], panels.n_subjects, side * Settings(level=0.95).z
    mean = panels.mean(differences)
    centred = differences - mean[panels.panel]
    sd = root(ratio(panels.total(centred**2), n - 1))
    independent = ratio(sd, root(n))
    se_of_mean = np.where(panels.clustered, np.maximum(panels.se_of_mean(centred), independent), independent)
    df = (n - 1) / np.fmax(ratio(se_of_mean, independent) ** 2, 1)
    se = root(se_of_mean**2 + ratio((c * sd) ** 2, 2 * df))
    # Differences that are all alike may still vary by rounding.
    sd = np.where(sd > 1e-13 * root(panels.mean(scores[::2] ** 2 + scores[1::2] ** 2)), sd, 0 * sd)
    return Differences(mean + c * sd if side else mean, se, *panels.sizes, c, sd, se_of_mean, df)
