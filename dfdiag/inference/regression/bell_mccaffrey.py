"""Bell and McCaffrey's correction of a sandwich variance for the pull that each cluster has on the fit."""

import numpy as np

from dfdiag.kernels import codes, segments
from dfdiag.kernels.arrays import Array, ratio


class Leverage:
    """Each cluster's part of the information. `rows` is whitened, so that the parts add up to the identity.

    A `contrast` is a coefficient's direction in the same coordinates.
    """

    def __init__(self, rows: Array, cluster: Array, count: int) -> None:
        rows, starts = rows[codes.stable_order(cluster, count)], segments.from_owners(cluster, count)[:-1]
        parts = np.stack([np.add.reduceat(rows * column[:, None], starts) for column in rows.T], axis=1)
        self._sizes, self._axes = np.linalg.eigh(parts)
        # Along such an axis the fit passes through one cluster, and leaves it no residual.
        self._alone = self._sizes > 1 - 1e-9
        self._stretch = np.where(self._alone, np.inf, 1 - self._sizes) ** -0.5

    def variance(self, contrast: Array, scores: Array) -> float:
        """Estimate the variance from each cluster's whitened sum of the estimating function.

        It is NaN for a coefficient that could not be estimated without some one cluster.
        """
        if (np.abs((contrast @ self._axes)[self._alone]) > 1e-6 * np.linalg.norm(contrast)).any():
            return np.nan
        return float(((self._apply(self._stretch, contrast) * scores).sum(axis=1) ** 2).sum())

    def df(self, contrast: Array) -> float:
        """Give that variance's degrees of freedom, without the matrix of every pair of clusters."""
        stretched, pull = (self._apply(self._stretch * factor, contrast) for factor in (1, self._sizes))
        own, lost = (stretched * pull).sum(axis=1), (pull**2).sum(axis=1)
        return float(ratio((own - lost).sum() ** 2, own @ (own - 2 * lost) + ((pull.T @ pull) ** 2).sum()))

    def overlap(self, contrast: Array) -> float:
        """Give the share of a variance common to all clusters that their own variances hold: 1/J among J alike."""
        return float((self._apply(self._sizes, contrast) ** 2).sum() / (contrast @ contrast))

    def _apply(self, sizes: Array, contrast: Array) -> Array:
        """Multiply by each cluster's matrix that has these eigenvalues on its axes."""
        return np.einsum("jab,jb->ja", self._axes, sizes * (contrast @ self._axes))
