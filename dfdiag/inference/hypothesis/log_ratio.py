"""The ratio of two likelihood or odds ratios, tested on the scale of its logarithm."""

import numpy as np

from dfdiag.errors import InputError
from dfdiag.inference.core.wald import wald_test
from dfdiag.inference.hypothesis.comparison import Comparison, ContrastResults, Contrasts, Tester
from dfdiag.inference.variance import delong
from dfdiag.inference.variance.covariance import products


def log_ratio_test(comparison: Comparison) -> Tester:
    """Test z = (log R₁ - log R₂)/se, and show the estimate and its limits as R₁/R₂. `se` stays the logarithm's."""
    if (comparison.table.margin or 0) > 0 and not comparison.table.is_ratio:
        raise InputError(
            "margin= is a difference, and interval='log' tests a ratio. Leave out one of them, or pass "
            "scale='ratio' with a ratio as the margin."
        )
    value, of_logs = delong.log_ratio_influence(comparison.evaluation)
    covariances = products(comparison.design, of_logs)

    def test(contrasts: Contrasts) -> ContrastResults:
        logs, covariance = np.log(value[contrasts.readings]), contrasts.blocks(covariances)
        numbers = comparison.table.t_ratio(*contrasts.differences(logs, covariance), np.inf)
        return ContrastResults(numbers, wald_test(logs, covariance))

    return test
