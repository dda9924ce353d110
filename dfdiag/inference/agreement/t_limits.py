"""Symmetric limits for a coefficient of agreement that has a standard error."""

from typing import NamedTuple

import numpy as np

from dfdiag.inference.core.distributions import quantile
from dfdiag.kernels.arrays import Array


class Coefficient(NamedTuple):
    """Each panel's estimate, its standard error and the cases behind them. No estimate can exceed `most`."""

    estimate: Array
    se: Array
    n_cases: Array
    most: float = np.inf


def t_limits(coefficient: Coefficient, tail: float) -> tuple[Array, Array]:
    """Return estimate ± t·se, with t on n − 1 degrees of freedom for n cases. The upper limit stops at `most`."""
    estimate, se, n_cases, most = coefficient
    reach = se * quantile(tail, np.where(n_cases > 1, n_cases - 1, np.nan))
    return estimate - reach, np.minimum(estimate + reach, most)
