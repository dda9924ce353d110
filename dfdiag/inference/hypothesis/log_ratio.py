"""The ratio of two likelihood or odds ratios, tested on the scale of its logarithm."""

import numpy as np

from dfdiag.errors import InputError
from dfdiag.inference.core.wald import t_test, wald_test
from dfdiag.inference.hypothesis.comparison import Comparison, ContrastResults, Contrasts, Tester
from dfdiag.inference.variance import delong
from dfdiag.inference.variance.covariance import products


def log_ratio_test(comparison: Comparison) -> Tester:
    """Test z = (log R₁ - log R₂)/se, and show the estimate and its limits as R₁/R₂. `se` stays the logarithm's."""
    if (comparison.table.margin or 0) > 0:
        raise InputError("margin= is a difference, and interval='log' tests a ratio. Leave out one of them.")
    value, of_logs = delong.log_ratio_influence(comparison.evaluation)
    covariances = products(comparison.design, of_logs)

    def test(contrasts: Contrasts) -> ContrastResults:
        logs, covariance = np.log(value[contrasts.readings]), contrasts.blocks(covariances)
        numbers = t_test(*contrasts.differences(logs, covariance), np.inf, comparison.table.settings)
        ratios = {name: np.exp(numbers[name]) for name in ("estimate", "ci_low", "ci_high")}
        return ContrastResults(numbers | ratios, wald_test(logs, covariance))

    return test
