"""Bland and Altman's bias and limits of agreement."""

from dfdiag.inference.agreement.panels import Panels
from dfdiag.inference.agreement.t_limits import Coefficient
from dfdiag.inference.core.settings import Settings
from dfdiag.kernels.arrays import Array, ratio, root


def bland_altman(panels: Panels, scores: Array, side: int) -> Coefficient:
    """Estimate the bias of two readers (`side` 0), or their lower (−1) or upper (1) limit of agreement.

    The n differences, first reader less second, have the mean m and the standard deviation s. The estimate is m + c·s,
    with c = 1.96·side whatever the level, and its standard error is s·√(1/n + c² / (2(n − 1))).

    Bland and Altman (1999), Statistical Methods in Medical Research 8:135. The error assumes normal differences.
    """
    differences, n, c = scores[::2] - scores[1::2], panels.n_subjects, side * Settings(level=0.95).z
    mean = panels.mean(differences)
    sd = root(ratio(panels.total((differences - mean[panels.panel]) ** 2), n - 1))
    return Coefficient(mean + c * sd if side else mean, sd * root(ratio(1, n) + ratio(c * c, 2 * (n - 1))), n)
