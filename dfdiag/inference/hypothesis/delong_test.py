"""DeLong's test of areas, and MOVER on the same covariance."""

from collections.abc import Callable

import numpy as np

from dfdiag.inference.core.evaluation import Evaluation
from dfdiag.inference.core.wald import wald_test
from dfdiag.inference.hypothesis.comparison import Comparison, ContrastResults, Contrasts, Tester
from dfdiag.inference.intervals.mover import Mover, Side, select
from dfdiag.inference.variance import linear


def delong_test(comparison: Comparison) -> Tester:
    """Test z = (A - B)/√(var A + var B - 2 cov), with the covariance of `variance/linear.py`.

    DeLong, DeLong and Clarke-Pearson (1988), Biometrics 44:837.
    """
    evaluation, covariances = comparison.evaluation, comparison.covariances

    def test(contrasts: Contrasts) -> ContrastResults:
        estimate, covariance = evaluation.estimate[contrasts.readings], contrasts.blocks(covariances)
        differences = comparison.table.t_difference(*contrasts.differences(estimate, covariance), np.inf)
        return ContrastResults(differences, wald_test(estimate, covariance))

    return test


def mover_test(describe: Callable[[Evaluation], Side], comparison: Comparison) -> Tester:
    """Keep DeLong's statistic, and take the limits and p values from MOVER on the limits that `describe` gives."""
    symmetric, evaluation = delong_test(comparison), comparison.evaluation
    sides, side_se = describe(evaluation), linear.standard_error(evaluation)

    def test(contrasts: Contrasts) -> ContrastResults:
        tested, one, other = symmetric(contrasts), *(contrasts.readings[:, side] for side in contrasts[1:])
        mover = Mover(
            select(sides, one), select(sides, other), tested.differences["se"], (side_se[one], side_se[other])
        )
        return tested._replace(differences=tested.differences | mover.test(comparison.table))

    return test
