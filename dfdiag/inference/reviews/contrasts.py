"""Compare the summary points of two tests, allowing for the studies that did both."""

import numpy as np

from dfdiag.inference.core.distributions import quantile, upper_tail
from dfdiag.inference.reviews.bivariate import Reviews
from dfdiag.inference.reviews.ellipses import ellipse
from dfdiag.inference.reviews.summary import Summary
from dfdiag.kernels import segments
from dfdiag.kernels.arrays import Array, ratio, root, sum_by


class Pairs:
    """Each `first` review is set against a `second`. `study` has a code for each of the reviews' studies."""

    def __init__(self, reviews: Reviews, study: Array, first: Array, second: Array) -> None:
        self._reviews, self.first, self.second, width = reviews, first, second, int(study.max(initial=0)) + 1
        sides = [segments.select(reviews.offsets, side) for side in (first, second)]
        shared, one, other = np.intersect1d(
            *(segments.owners(offsets) * width + study[rows] for offsets, rows in sides), return_indices=True
        )
        one, other = sides[0][1][one], sides[1][1][other]
        both = reviews.size[one].any(axis=1) & reviews.size[other].any(axis=1)
        # The pair, and the two rows, of each study that did both tests.
        self._pair, self._rows = shared[both] // width, (one[both], other[both])

    def n_studies(self, summary: Summary) -> Array:
        """Count the studies that tell of the metric for either test."""
        tells: Array = np.any(self._reviews.size[:, summary.classes] > 0, axis=1)
        each, (one, other) = self._reviews.total(tells.astype(np.int64)), self._rows
        return (
            each[self.first] + each[self.second] - sum_by(self._pair[tells[one] & tells[other]], None, len(self.first))
        )

    def correlation(self, summary: Summary) -> Array:
        """Give (1 - 1/j)·Σu_A·u_B/√(Σu_A²·Σu_B²) for j shared studies, where u = GᵀV·s is a study's pull on a fit."""
        owner, (one, other), count = segments.owners(self._reviews.offsets), self._rows, len(self.first)
        pull = np.einsum("si,sij,sj->s", summary.gradient[owner], summary.fits.covariance[owner], summary.fits.score)
        squares, shared = self._reviews.total(pull**2), sum_by(self._pair, None, count)
        scale = np.sqrt(squares[self.first] * squares[self.second])
        products = sum_by(self._pair, pull[one] * pull[other], count)
        return np.where(scale > 0, (1 - 1 / np.maximum(shared, 1)) * ratio(products, scale), 0.0)

    def test(self, summary: Summary, correlation: Array, tail: float, *, as_ratio: bool) -> dict[str, Array]:
        """Test the difference on the link's scale by t. The limits are the extremes on that test's ellipse.

        So they exclude no difference just when the test rejects. A ratio's `se` is its logarithm's.
        """
        sides = np.array([self.first, self.second])

        def combined(se: Array) -> Array:
            return root(se[0] ** 2 + se[1] ** 2 - 2 * correlation * se[0] * se[1])

        def contrast(values: Array) -> Array:
            return ratio(*values) if as_ratio else values[0] - values[1]

        linked, errors, df = summary.linked[sides], summary.linked_se[sides].T, summary.df[sides].min(axis=0)
        statistic = (linked[0] - linked[1]) / combined(errors.T)
        covariance = errors[:, :, None] * errors[:, None] * np.where(np.eye(2), 1, correlation[:, None, None])
        outline = contrast(summary.link.inverse(ellipse(linked.T, covariance, quantile(tail, df))))
        return {
            "estimate": contrast(summary.estimate[sides]),
            "se": combined(summary.se[sides] / (summary.estimate[sides] if as_ratio else 1)),
            "ci_low": outline.min(axis=1),
            "ci_high": outline.max(axis=1),
            "df": df,
            "statistic": statistic,
            "p_value": 2 * upper_tail(np.abs(statistic), df),
        }
