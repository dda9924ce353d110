"""Kosinski's test of paired predictive values."""

import numpy as np

from dfdiag.inference.core.wald import standard_error, wald_test, z_test
from dfdiag.inference.hypothesis.comparison import Comparison, ContrastResults, Contrasts, Tester
from dfdiag.inference.intervals.wilson import Wilson
from dfdiag.kernels.arrays import Array, ratio


def kosinski_test(comparison: Comparison) -> Tester:
    """Test z = (p₁ - p₂)/√(p(1 - p)(1/n₁ + 1/n₂) - 2C), and give the limits p₁ - p₂ ± z times that root.

    p is the pooled value, and C = (a(1 - p)² + bp²)/(n₁n₂), where both tests call a rows rightly and b wrongly.

    Kosinski (2013), Statistics in Medicine 32:964.
    """
    pairing = comparison.pairing

    def test(contrasts: Contrasts) -> ContrastResults:
        readings, first, second = contrasts
        share, size = pairing.rate.estimate[readings], pairing.rate.size[readings]
        right, wrong = map(contrasts.blocks, (pairing.shared_successes, pairing.shared_failures))
        one, other = (Wilson(share[:, side], size[:, side]) for side in (first, second))

        def error(variances: Array, x: Array, y: Array) -> Array:
            products = right[:, first, second] * (1 - x) * (1 - y) + wrong[:, first, second] * x * y
            return standard_error(variances - 2 * ratio(products, one.size * other.size), variances, 0.0)

        pooled = ratio(one.estimate * one.size + other.estimate * other.size, one.size + other.size)
        if_equal = error(pooled * (1 - pooled) * (ratio(1, one.size) + ratio(1, other.size)), pooled, pooled)
        each = comparison.table.t_difference(one.estimate - other.estimate, if_equal, np.inf)
        each |= {name: each[name].clip(-1, 1) for name in ("ci_low", "ci_high")}
        each["se"] = error(one.se**2 + other.se**2, one.estimate, other.estimate)
        if contrasts.is_one_pair:
            return ContrastResults(each, z_test(each["statistic"]) | {"statistic": each["statistic"] ** 2})
        pooled = ratio((share * size).sum(axis=1), size.sum(axis=1))[:, None, None]
        products = right * (1 - pooled) ** 2 + wrong * pooled**2
        return ContrastResults(each, wald_test(share, ratio(products, size[:, :, None] * size[:, None])))

    return test
