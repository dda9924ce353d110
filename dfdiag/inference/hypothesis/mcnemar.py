"""McNemar's table of paired calls, and Tango's score test on it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dfdiag.inference.core.wald import standard_error, wald_test
from dfdiag.inference.hypothesis.comparison import Comparison, ContrastResults, Contrasts, Tester
from dfdiag.inference.hypothesis.inversion import inverted
from dfdiag.inference.variance.influence import inflation
from dfdiag.kernels.arrays import Array, ratio, root


class Clusters(NamedTuple):
    """Sums over cases of d², d·n and n², where a case's n paired rows gain d more than they lose."""

    gain_squares: Array
    products: Array
    size_squares: Array
    n_cases: Array

    def squares_about(self, difference: Array | float) -> Array:
        """Give Σ(d - δn)²."""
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
        """The difference's standard error, from the spread of the rows or, for clusters, of the cases."""
        by_row = root(ratio(ratio(self.gained + self.lost, self.size) - self.estimate**2, self.size))
        if (clusters := self.clusters) is None:
            return by_row
        squares = inflation(clusters.n_cases) * clusters.squares_about(self.estimate)
        by_case = ratio(standard_error(squares, clusters.gain_squares, 0.0), self.size)
        return np.where(clusters.n_cases < self.size, by_case, by_row)

    def score(self, difference: Array | float) -> Array:
        """Give (b - c - nδ)/√(n(2q + δ(1 - δ))), for b gained and c lost of n, and q the likeliest share lost at δ.

        At δ = 0 it is McNemar's statistic, without correction. Tango (1998), Statistics in Medicine 17:891.
        """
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


def tango_test(comparison: Comparison, *, exact: bool = False) -> Tester:
    """Compare rates on the same rows. On clusters the statistic is divided by the root of the design effect."""
    pairing, rate = comparison.pairing, comparison.pairing.rate
    pairs = (rate.above,), (rate.above, rate.below), (rate.below,), (1.0 * (rate.below > 0),)
    by_case = [comparison.design.products(*pair) for pair in pairs] if pairing.clustered.any() else []

    def test(contrasts: Contrasts) -> ContrastResults:
        readings, first, second = contrasts
        both, size = contrasts.blocks(pairing.shared_successes), rate.size[readings[:, :1]]
        gained, lost = (both[:, side, side] - both[:, first, second] for side in (first, second))
        overall, clusters = wald_test(rate.estimate[readings], ratio(both, size[..., None] ** 2)), None
        if by_case:
            xx, xn, nn, cases = map(contrasts.blocks, by_case)
            squares = xx[:, first, first] + xx[:, second, second] - 2 * xx[:, first, second]
            clusters = Clusters(squares, xn[:, first, 0] - xn[:, second, 0], nn[:, :1, 0], cases[:, :1, 0])
            # As for a difference, clustering never makes the test bolder.
            of_cases = wald_test(rate.estimate[readings], ratio(xx, size[..., None] ** 2))
            weaker = of_cases["p_value"] > overall["p_value"]
            overall = {name: np.where(weaker, of_cases[name], values) for name, values in overall.items()}
        counts = McNemarTable(gained, lost, size, clusters)
        each = inverted(comparison.table, counts, counts.se, gained + lost > 0, exact=exact)
        return ContrastResults(each, {"p_value": each["p_value"]} if exact and contrasts.is_one_pair else overall)

    return test
