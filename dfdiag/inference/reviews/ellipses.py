"""Ellipses in the plane of the two logits, on which limits and regions are found."""

import numpy as np

from dfdiag.kernels.arrays import Array, ratio, root

ANGLES = np.linspace(0, 2 * np.pi, 720, endpoint=False)


def ellipse(centre: Array, covariance: Array, radius: Array) -> Array:
    """Give centre + radius·M^½·(cos φ, sin φ) for each row's 2x2 matrix M: two coordinates by rows by angles."""
    scale = root(covariance[:, 0, 0] * covariance[:, 1, 1] - covariance[:, 0, 1] ** 2)[:, None, None]
    norm = root(np.trace(covariance, axis1=1, axis2=2)[:, None, None] + 2 * scale)
    half = np.where(norm == 0, 0.0, ratio(covariance + scale * np.eye(2), norm))
    offset = np.reshape(radius, (-1, 1, 1)) * half @ np.array([np.cos(ANGLES), np.sin(ANGLES)])
    return (centre[..., None] + offset).swapaxes(0, 1)
