"""Score tests and intervals for a difference of two proportions, paired or independent."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dfdiag.inference.core.distributions import bisect
from dfdiag.inference.core.verdicts import standard_error
from dfdiag.inference.variance.influence import inflation
from dfdiag.kernels.arrays import Array, ratio, root


class Clusters(NamedTuple):
    """Sums over cases of d², d·n and n², where a case's n paired rows gain d more than they lose."""

    gain_squares: Array
    products: Array
    size_squares: Array
    n_cases: Array

    def squares_about(self, difference: Array | float) -> Array:
        return self.gain_squares - 2 * difference * self.products + difference**2 * self.size_squares


@dataclass(frozen=True)
class McNemarTable:
    """Of `size` rows, `gained` succeed in the first modality alone and `lost` in the second alone."""

    gained: Array
    lost: Array
    size: Array
    clusters: Clusters | None = None

    @property
    def estimate(self) -> Array:
        return ratio(self.gained - self.lost, self.size)

    @property
    def se(self) -> Array:
        by_row = root(ratio(ratio(self.gained + self.lost, self.size) - self.estimate**2, self.size))
        if (clusters := self.clusters) is None:
            return by_row
        squares = inflation(clusters.n_cases) * clusters.squares_about(self.estimate)
        by_case = ratio(standard_error(squares, clusters.gain_squares, 0.0), self.size)
        return np.where(clusters.n_cases < self.size, by_case, by_row)

    def score(self, difference: Array | float) -> Array:
        """Tango's 1998 statistic. At a difference of 0 it is McNemar's, without correction."""
        gained, lost, size = self.gained, self.lost, self.size
        linear = (2 * size - gained + lost) * difference - gained - lost
        # The likeliest share of lost cases, given the difference, solves a quadratic.
        share = ratio(root(linear * linear + 8 * size * lost * difference * (1 - difference)) - linear, 4 * size)
        variance = size * (2 * share + difference * (1 - difference))
        if self.clusters is not None:
            # The design effect: how much more the cases spread about this difference than independent rows would.
            by_row = gained * (1 - difference) ** 2 + lost * (1 + difference) ** 2
            by_row = by_row + (size - gained - lost) * difference**2
            effect = ratio(self.clusters.squares_about(difference), by_row)
            variance = variance * np.where((by_row > 0) & (self.clusters.n_cases < size), np.maximum(effect, 1), 1)
        return ratio(gained - lost - size * difference, root(variance))

    def exact_p_value(self) -> Array:
        """The binomial test of the discordant cases."""
        from scipy.special import betainc

        fewer, more = np.minimum(self.gained, self.lost), np.maximum(self.gained, self.lost)
        return np.where(more > 0, np.minimum(2 * betainc(more, fewer + 1, 0.5), 1.0), np.nan)


@dataclass(frozen=True)
class Independent:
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
        """Mee's 1984 statistic. At a difference of 0 its square is Pearson's chi-squared, without correction."""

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


def score_limits(counts: McNemarTable | Independent, z: float) -> tuple[Array, Array]:
    """Find the differences that the score test just fails to reject."""
    estimate = counts.estimate
    low = bisect(lambda difference: counts.score(difference) - z, 0 * estimate - 1, estimate)
    return low, bisect(lambda difference: counts.score(difference) + z, estimate, 0 * estimate + 1)
