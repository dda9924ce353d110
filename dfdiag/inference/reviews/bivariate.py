"""Fit the bivariate binomial model of `quadrature.py` to many reviews at once, by Newton's method."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dfdiag.inference.reviews.quadrature import likelihood, root_matrix
from dfdiag.kernels import segments
from dfdiag.kernels.arrays import Array, ratio

# Nodes on each axis, and Newton steps: at first, and for a fit that failed or whose studies differ widely.
QUICK, THOROUGH, WIDE_SD = (15, 25), (61, 100), 2
MOST_HALVINGS, NODES_AT_ONCE = 20, 1 << 17


@dataclass(frozen=True)
class Reviews:
    """A segment of studies for each fit, none empty. The columns are the diseased and the normal cases."""

    offsets: Array
    correct: Array
    size: Array

    @property
    def count(self) -> int:
        return len(self.offsets) - 1

    def total(self, values: Array) -> Array:
        """Add up a value of each study over its review."""
        return np.add.reduceat(values, self.offsets[:-1], axis=0)

    def select(self, reviews: Array) -> tuple["Reviews", Array]:
        """Keep some reviews. Also give the rows of their studies."""
        offsets, rows = segments.select(self.offsets, reviews)
        return Reviews(offsets, self.correct[rows], self.size[rows]), rows

    @cached_property
    def n_studies(self) -> Array:
        """Count the studies that have each class."""
        return self.total((self.size > 0).astype(np.int64))

    @cached_property
    def has_class(self) -> Array:
        """Flag the classes that two studies or more have. Only their rates are fitted."""
        return self.n_studies > 1

    @cached_property
    def is_extreme(self) -> Array:
        """Flag the fitted rates that are 0 or 1 over all their cases."""
        correct = self.total(self.correct)
        return self.has_class & ((correct == 0) | (correct == self.total(self.size)))


class Fits(NamedTuple):
    """A row for each review, which is NaN if its fit did not converge."""

    theta: Array
    # V, the covariance of the two mean logits.
    covariance: Array
    log_likelihood: Array
    # A row for each study: its score for the two mean logits.
    score: Array

    @property
    def between(self) -> Array:
        """Σ = S², the covariance of the logits between studies."""
        return root_matrix(self.theta) @ root_matrix(self.theta)


def fit(reviews: Reviews, *, penalized: bool) -> Fits:
    """Maximise the log likelihood or, if `penalized`, that plus `_penalty`. No cell is corrected."""
    from scipy.special import gammaln

    kept = reviews.has_class[segments.owners(reviews.offsets)]
    reviews = Reviews(reviews.offsets, reviews.correct * kept, reviews.size * kept)
    shapes = (reviews.count, 5), (reviews.count, 2, 2), reviews.count, reviews.size.shape
    fits, pending = Fits(*(np.full(shape, np.nan) for shape in shapes)), np.arange(reviews.count)
    for n_nodes, n_steps in (QUICK, THOROUGH):
        lengths = segments.from_lengths(np.diff(reviews.offsets)[pending])
        for start, stop in segments.batches(lengths, NODES_AT_ONCE // n_nodes**2):
            some, rows = reviews.select(chosen := pending[start:stop])
            *of_reviews, fits.score[rows] = _Newton(some, penalized, n_nodes).run(n_steps)
            fits.theta[chosen], fits.covariance[chosen], fits.log_likelihood[chosen] = of_reviews
        pending = np.flatnonzero(~(np.diagonal(fits.between, 0, 1, 2) <= WIDE_SD**2).all(axis=1))
    y, n = reviews.correct, reviews.size
    constant = reviews.total((gammaln(n + 1) - gammaln(y + 1) - gammaln(n - y + 1)).sum(axis=1))
    return fits._replace(log_likelihood=fits.log_likelihood + constant)


def _penalty(theta: Array, is_extreme: Array) -> tuple[Array, Array, Array]:
    """Give ln(ab - c²) - (a² + b² + 2c²)/8, its gradient and its information; -∞ unless S is positive definite.

    It keeps the variances off 0 and the correlation off ±1. An extreme rate p also gets ln(p(1 - p))/2.
    """
    from scipy.special import expit, log_expit

    (a, b, c), mean, shrink = theta[:, 2:].T, theta[:, :2], np.array([1 / 4, 1 / 4, 1 / 2])
    determinant = np.where((a > 0) & (a * b > c * c), a * b - c * c, np.nan)
    value = np.log(determinant) - theta[:, 2:] ** 2 @ shrink / 2
    value += (is_extreme * (log_expit(mean) + log_expit(-mean)) / 2).sum(axis=1)
    slope = np.column_stack([b, a, -2 * c]) / determinant[:, None]
    information = np.zeros((len(theta), 5, 5))
    curvature = np.array([[0, 1, 0], [1, 0, 0], [0, 0, -2]]) / determinant[:, None, None]
    information[:, 2:, 2:] = slope[:, :, None] * slope[:, None] - curvature + np.diag(shrink)
    information[:, [0, 1], [0, 1]] = is_extreme * expit(mean) * expit(-mean)
    gradient = np.hstack([is_extreme * (0.5 - expit(mean)), slope - shrink * theta[:, 2:]])
    return np.nan_to_num(value, nan=-np.inf), gradient, information


class _Newton:
    """The state of some reviews' fits. Each goes its own way, so none depends on the others."""

    def __init__(self, reviews: Reviews, penalized: bool, n_nodes: int) -> None:
        self.reviews, self.penalized, self.n_nodes, count = reviews, penalized, n_nodes, reviews.count
        y, n, has_class = reviews.correct, reviews.size, reviews.has_class
        start = ratio(reviews.total(np.log((y + 0.5) / (n - y + 0.5))), np.maximum(reviews.n_studies, 1))
        self.theta = np.hstack([start, np.tile([1.0, 1.0, 0.0], (count, 1))])
        # The parameters of a class that is not fitted stay where they start.
        self.is_free = np.hstack([has_class, has_class, has_class.all(axis=1, keepdims=True)])
        self.objective, self.log_likelihood = np.full((2, count), -np.inf)
        self.gradient, self.information = np.zeros((count, 5)), np.zeros((count, 5, 5))
        self.mode, self.score = np.zeros((2, *y.shape))
        self._try(np.arange(count), self.theta)

    def _try(self, chosen: Array, theta: Array) -> Array:
        """Move the chosen fits to `theta`, unless the objective falls. Flag those that moved."""
        reviews, rows = self.reviews.select(chosen)
        owner = segments.owners(reviews.offsets)
        studies = likelihood(theta[owner], reviews.correct, reviews.size, self.mode[rows], self.n_nodes)
        sums = [reviews.total(part) for part in studies[:3]]
        extra = _penalty(theta, self.reviews.is_extreme[chosen]) if self.penalized else (0.0, 0.0, 0.0)
        objective, gradient, information = map(np.add, sums, extra)
        # The grid moves with the parameters, so a good step may seem to lose a little.
        moved = objective >= self.objective[chosen] - 1e-3
        for state, values in (
            (self.theta, theta),
            (self.objective, objective),
            (self.log_likelihood, sums[0]),
            (self.gradient, gradient),
            (self.information, information),
        ):
            state[chosen[moved]] = values[moved]
        kept = moved[owner]
        self.mode[rows[kept]], self.score[rows[kept]] = studies.mode[kept], studies.score[kept, :2]
        return moved

    def _inverse(self, chosen: Array | slice) -> Array:
        """Invert the information of the free parameters, with its eigenvalues made positive."""
        is_free = self.is_free[chosen, :, None] & self.is_free[chosen, None]
        sizes, axes = np.linalg.eigh(np.where(is_free, self.information[chosen], np.eye(5)))
        return is_free * (axes / np.maximum(np.abs(sizes), 1e-8)[:, None] @ axes.swapaxes(1, 2))

    def run(self, n_steps: int) -> Fits:
        converged, active = np.zeros(self.reviews.count, dtype=bool), np.arange(self.reviews.count)
        for _ in range(n_steps):
            step = (self._inverse(active) @ self.gradient[active, :, None])[..., 0]
            longest = np.abs(step).max(axis=1)
            converged[active] = longest < 1e-6
            going = ~converged[active]
            active, step = active[going], (step / np.maximum(longest, 1)[:, None])[going]
            if not len(active):
                break
            waiting = np.arange(len(active))
            for halving in range(MOST_HALVINGS):
                moved = self._try(active[waiting], self.theta[active[waiting]] + step[waiting] / 2**halving)
                if not len(waiting := waiting[~moved]):
                    break
            active = np.delete(active, waiting)
        known = np.where(converged, 1.0, np.nan)
        covariance = self._inverse(slice(None))[:, :2, :2] * known[:, None, None]
        return Fits(self.theta * known[:, None], covariance, self.log_likelihood * known, self.score)
