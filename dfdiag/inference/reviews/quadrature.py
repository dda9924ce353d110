"""The bivariate binomial model's likelihood and its derivatives, by adaptive Gauss-Hermite quadrature.

A study has y = (tp, tn) of n = (tp + fn, tn + fp), binomial with the rates expit(μ + Sv), where v is standard normal
in two dimensions and S = [[a, c], [c, b]]. The parameters are θ = (μ₁, μ₂, a, b, c). Arrays start with the studies.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from dfdiag.kernels.arrays import Array

MOST_MODE_STEPS = 200
# The slopes of the two logits against θ, as multiples of (1, v₁, v₂).
SLOPES = np.zeros((2, 5, 3))
SLOPES[0, [0, 2, 4], [0, 1, 2]] = SLOPES[1, [1, 4, 3], [0, 1, 2]] = 1
# The places of the products of (1, x₁, x₂) among the monomials of `_grid`.
PRODUCTS = np.array([[0, 1, 2], [1, 3, 4], [2, 4, 5]])


class Likelihood(NamedTuple):
    """Each study's part, without the binomial coefficients."""

    value: Array
    score: Array
    information: Array
    # The likeliest v, from which the next search starts.
    mode: Array


def root_matrix(theta: Array) -> Array:
    """Give S, the symmetric root of the covariance between studies."""
    return theta[:, [[2, 4], [4, 3]]]


@cache
def _grid(n_nodes: int) -> tuple[Array, Array]:
    """Give the monomials 1, x₁, x₂, x₁², x₁x₂ and x₂² at each node, and ln w + |x|²/2 for its weight w."""
    x, w = np.polynomial.hermite_e.hermegauss(n_nodes)
    (x1, x2), weight = np.reshape(np.meshgrid(x, x), (2, -1)), np.outer(w, w).ravel() / w.sum() ** 2
    return np.array([np.ones_like(x1), x1, x2, x1 * x1, x1 * x2, x2 * x2]), np.log(weight) + (x1 * x1 + x2 * x2) / 2


def _modes(theta: Array, y: Array, n: Array, mode: Array) -> tuple[Array, Array]:
    """Find each study's likeliest v by Newton's method, and the covariance C = (I + SWS)⁻¹ there."""
    from scipy.special import expit

    root, mode = root_matrix(theta), mode[..., None]
    for _ in range(MOST_MODE_STEPS):
        rate = expit(theta[:, :2] + (root @ mode)[..., 0])
        covariance = np.linalg.inv(np.eye(2) + root * (n * rate * (1 - rate))[:, None] @ root)
        step = covariance @ (root @ (y - n * rate)[..., None] - mode)
        moving = np.abs(step).max(axis=1, keepdims=True) > 1e-7
        if not moving.any():
            break
        # No logit moves by more than 1. A study that has arrived stays, so that the others do not change its result.
        mode = mode + moving * step / np.maximum(np.abs(root @ step).max(axis=1, keepdims=True), 1)
    return mode[..., 0], covariance


def likelihood(theta: Array, y: Array, n: Array, mode: Array, n_nodes: int) -> Likelihood:
    """Integrate over v on a grid that is centred on each study's mode, and shaped by the curvature there.

    With r = y - np, W = diag(np(1 - p)), X the logits' slopes and E the mean over the grid given the counts, the score
    is s = E[Xᵀr], and the information E[XᵀWX - XᵀrrᵀX] + ssᵀ.
    """
    (monomials, log_weight), (mode, covariance) = _grid(n_nodes), _modes(theta, y, n, mode)
    # Turns (1, x₁, x₂) into (1, v₁, v₂).
    to_nodes = np.zeros((len(y), 3, 3))
    to_nodes[:, 0, 0], to_nodes[:, 1:, 0], to_nodes[:, 1:, 1:] = 1, mode, np.linalg.cholesky(covariance)
    v = to_nodes[:, 1:] @ monomials[:3]
    logit, y, n = theta[:, :2, None] + root_matrix(theta) @ v, y[..., None], n[..., None]
    log_total = np.maximum(logit, 0) + np.log1p(np.exp(-np.abs(logit)))
    log_mass = log_weight + (y * logit - n * log_total - v * v / 2).sum(axis=1)
    top = log_mass.max(axis=1, keepdims=True)
    mass = np.exp(log_mass - top)
    total = mass.sum(axis=1, keepdims=True)
    value = (top + np.log(total))[:, 0] + np.log(to_nodes[:, 1, 1] * to_nodes[:, 2, 2])
    rate = np.exp(logit - log_total)
    residual = y - n * rate
    terms = np.concatenate([residual, n * rate * (1 - rate) - residual**2, -residual[:, :1] * residual[:, 1:]], axis=1)
    moments = (terms * (mass / total)[:, None]) @ monomials.T
    slopes = SLOPES @ to_nodes[:, None]
    score = (slopes @ moments[:, :2, :3, None]).sum(axis=1)
    within = (slopes @ moments[:, 2:4][..., PRODUCTS] @ slopes.swapaxes(2, 3)).sum(axis=1)
    across = slopes[:, 0] @ moments[:, 4][:, PRODUCTS] @ slopes[:, 1].swapaxes(1, 2)
    information = within + across + across.swapaxes(1, 2) + score * score.swapaxes(1, 2)
    return Likelihood(value, score[..., 0], information, mode)
