"""Symmetric limits for a measure of agreement that has a standard error."""

import numpy as np

from dfdiag.inference.core.distributions import quantile
from dfdiag.inference.intervals.agreement.summaries import Coefficient, Summary
from dfdiag.kernels.arrays import Array


def student(tail: float, n_cases: Array) -> Array:
    """Give the quantile of t on n − 1 degrees of freedom; NaN for one case."""
    return quantile(tail, np.where(n_cases > 1, np.maximum(n_cases - 1, 1), np.nan))


def limits(summary: Summary, tail: float) -> tuple[Array, Array]:
    """Return estimate ± t·se, with t on n − 1 degrees of freedom for n cases.

    A coefficient's upper limit stops at 1. For differences, n is the effective number of cases.
    """
    n_cases, most = (summary.n_cases, 1) if isinstance(summary, Coefficient) else (summary.effective_cases, np.inf)
    reach = summary.se * student(tail, n_cases)
    return summary.estimate - reach, np.minimum(summary.estimate + reach, most)
