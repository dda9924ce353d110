"""Mee's score test of two independent proportions, and Fisher's exact test."""

from dataclasses import dataclass

import numpy as np

from dfdiag.inference.core.distributions import bisect
from dfdiag.inference.core.wald import wald_test
from dfdiag.inference.hypothesis.comparison import Comparison, ContrastResults, Contrasts, Tester
from dfdiag.inference.hypothesis.inversion import inverted
from dfdiag.kernels.arrays import Array, ratio, root


@dataclass(frozen=True)
class IndependentRates:
    """Two shares, of this many cases each."""

    first: Array
    first_size: Array
    second: Array
    second_size: Array

    @property
    def estimate(self) -> Array:
        return self.first - self.second

    @property
    def se(self) -> Array:
        return self._se(self.first, self.second)

    def _se(self, first: Array, second: Array) -> Array:
        return root(ratio(first * (1 - first), self.first_size) + ratio(second * (1 - second), self.second_size))

    def score(self, difference: Array | float) -> Array:
        """Give (p̂₁ - p̂₂ - δ)/√(p₁(1 - p₁)/n₁ + p₂(1 - p₂)/n₂), at the likeliest p₁ and p₂ that differ by δ.

        At δ = 0 its square is Pearson's chi-squared, without correction. Mee (1984).
        """

        def slope(second: Array) -> Array:
            first = second + difference
            # The log likelihood's slope, times the two shares' variances, which are positive.
            one = self.first_size * (self.first - first) * second * (1 - second)
            return one + self.second_size * (self.second - second) * first * (1 - first)

        zero = np.zeros_like(self.estimate)
        second = bisect(slope, np.maximum(zero - difference, 0), np.minimum(zero + 1 - difference, 1))
        return ratio(self.estimate - difference, self._se(second + difference, second))

    def exact_p_value(self) -> Array:
        """Fisher's test."""
        from scipy.stats import fisher_exact

        def test(first: float, first_size: float, second: float, second_size: float) -> float:
            table = np.array([[first, 1 - first], [second, 1 - second]]) * [[first_size], [second_size]]
            return np.nan if np.isnan(table).any() else fisher_exact(np.rint(table).astype(np.int64)).pvalue

        return np.vectorize(test, otypes=[float])(self.first, self.first_size, self.second, self.second_size)


def mee_test(comparison: Comparison, *, exact: bool = False) -> Tester:
    """Compare rates that share no case. Clustered rows count at their effective sizes."""
    rate, table = comparison.pairing.rate, comparison.table
    sizes = rate.effective_size(table.settings.tail)

    def test(contrasts: Contrasts) -> ContrastResults:
        readings, first, second = contrasts
        share, se, size = rate.estimate[readings], rate.se[readings], sizes[readings]
        counts = IndependentRates(share[:, first], size[:, first], share[:, second], size[:, second])
        pooled = ratio((share * size).sum(axis=1), size.sum(axis=1))[:, None]
        if_equal = np.where(np.eye(size.shape[1]) > 0, ratio(pooled * (1 - pooled), size)[:, None], 0.0)
        informative = (counts.estimate != 0) | (counts.se > 0)
        each = inverted(table, counts, np.hypot(se[:, first], se[:, second]), informative, exact=exact)
        overall = {"p_value": each["p_value"]} if exact and contrasts.is_one_pair else wald_test(share, if_equal)
        return ContrastResults(each, overall)

    return test
