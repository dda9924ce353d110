"""Invert a score test of two proportions into limits for their difference."""

from typing import Protocol

import numpy as np

from dfdiag.inference.core.distributions import bisect
from dfdiag.inference.core.verdicts import TestTable
from dfdiag.inference.core.wald import Columns, z_test
from dfdiag.kernels.arrays import Array


class Proportions(Protocol):
    """The counts behind differences of two proportions."""

    @property
    def estimate(self) -> Array:
        """The first less the second."""

    def score(self, difference: Array | float) -> Array:
        """Give the normal statistic for the hypothesis that this is the true difference."""

    def exact_p_value(self) -> Array:
        """Test a difference of 0 exactly."""


def inverted(table: TestTable, counts: Proportions, se: Array, informative: Array, *, exact: bool) -> Columns:
    """The limits are the two differences whose score is ±z.

    With `exact`, the exact test alone judges a difference of 0. If it accepts 0, the limits are widened to reach it.
    If it rejects a 0 that lies between them, as Fisher's rarely does, there are none, and no verdict.
    """
    estimate, z = counts.estimate, table.settings.z
    low = bisect(lambda difference: counts.score(difference) - z, 0 * estimate - 1, estimate)
    high = bisect(lambda difference: counts.score(difference) + z, estimate, 0 * estimate + 1)
    test = z_test(np.where(informative, counts.score(0.0), np.nan))
    p_noninferior = table.p_noninferior(counts.score(float(np.clip(table.null_difference, -1, 1))), np.inf)
    if exact:
        test = {"p_value": np.where(informative, counts.exact_p_value(), np.nan)}
        rejects = test["p_value"] < 2 * table.settings.tail
        widened = np.minimum(low, 0), np.maximum(high, 0)
        low, high = np.where(rejects, np.where(low * high > 0, (low, high), np.nan), widened)
        p_noninferior = p_noninferior + 0 * low
    # When every case differs the same way, the usual standard error is 0 but the score test is sound.
    se = np.where(informative & (se == 0), np.nan, se)
    numbers = {"estimate": estimate, "se": se, "ci_low": low, "ci_high": high}
    return numbers | test | {"p_noninferior": p_noninferior}
