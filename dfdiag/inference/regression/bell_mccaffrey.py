"""Bell and McCaffrey's correction of a sandwich variance for the pull that each cluster has on the fit."""

import numpy as np

from dfdiag.kernels import codes, segments
from dfdiag.kernels.arrays import Array, ratio


class Leverage:
    """Bell and McCaffrey's bias-reduced sandwich variance, and its degrees of freedom.

    `rows` is the weighted design matrix, whitened so that the clusters' parts L_j of the information add up to the
    identity. A `contrast` a is a coefficient's direction in those coordinates. Below, g_j = (I − L_j)^−½ a and
    h_j = L_j g_j.

    Bell and McCaffrey (2002), Survey Methodology 28:169.
    """

    def __init__(self, rows: Array, cluster: Array, count: int) -> None:
        rows, starts = rows[codes.stable_order(cluster, count)], segments.from_owners(cluster, count)[:-1]
        parts = np.stack([np.add.reduceat(rows * column[:, None], starts) for column in rows.T], axis=1)
        self._eigenvalues, self._axes = np.linalg.eigh(parts)
        # Along such an axis the fit passes through one cluster, and leaves it no residual.
        self._alone = self._eigenvalues > 1 - 1e-9
        self._stretch = np.where(self._alone, np.inf, 1 - self._eigenvalues) ** -0.5

    def variance(self, contrast: Array, scores: Array) -> float:
        """Give Σ (g_jᵀ U_j)², where `scores` has each cluster's whitened sum U_j of the estimating function.

        It is NaN for a coefficient that could not be estimated without some one cluster.
        """
        if (np.abs((contrast @ self._axes)[self._alone]) > 1e-6 * np.linalg.norm(contrast)).any():
            return np.nan
        return float(((self._apply(self._stretch, contrast) * scores).sum(axis=1) ** 2).sum())

    def df(self, contrast: Array) -> float:
        """Give (tr G)² / Σ G_jk², where G_jk = [j = k] g_jᵀh_j − h_jᵀh_k. G itself is not formed."""
        g, h = (self._apply(self._stretch * factor, contrast) for factor in (1, self._eigenvalues))
        gh, hh = (g * h).sum(axis=1), (h**2).sum(axis=1)
        return float(ratio((gh - hh).sum() ** 2, gh @ (gh - 2 * hh) + ((h.T @ h) ** 2).sum()))

    def overlap(self, contrast: Array) -> float:
        """Give Σ |L_j a|² / |a|², which is 1 / J among J like clusters.

        It is the share of a variance common to all clusters that falls within single clusters.
        """
        return float((self._apply(self._eigenvalues, contrast) ** 2).sum() / (contrast @ contrast))

    def _apply(self, eigenvalues: Array, contrast: Array) -> Array:
        """Multiply by each cluster's matrix that has these eigenvalues on its axes."""
        return np.einsum("jab,jb->ja", self._axes, eigenvalues * (contrast @ self._axes))
