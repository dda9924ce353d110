"""Limits for a ratio A/B, from tests of the values θ that it might have."""

from collections.abc import Callable

import numpy as np

from dfdiag.inference.core.distributions import solve
from dfdiag.inference.core.verdicts import TestTable
from dfdiag.inference.core.wald import Columns
from dfdiag.kernels.arrays import Array, ratio

# The search covers the logarithms within this of 0.
FARTHEST = 20.0
# Positive where the data rule out a θ, on one side.
Clearance = Callable[[Array], Array]


def ratio_limits(table: TestTable, first: Array, second: Array, above: Clearance, below: Clearance) -> Columns:
    """Find the last θ that the ratio is clearly `above`, and the first that it is clearly `below`.

    Where no θ is ruled out, the limit is 0 or infinite. 0/0 has neither an estimate nor limits.
    """
    estimate = ratio(first, second)
    with np.errstate(divide="ignore"):
        centre = np.nan_to_num(np.log(estimate)).clip(-FARTHEST, FARTHEST)

    def limit(clearance: Clearance, side: float) -> Array:
        def clear(log: Array) -> Array:
            return np.arctan(clearance(np.exp(side * log)))

        start, end = np.full(centre.shape, -FARTHEST), side * centre
        # Keeping to one side of 1, and of the margin, makes the limit agree with their tests.
        for tested in side * np.log([1.0, table.null_ratio]):
            inside, is_clear = (start < tested) & (tested < end), clear(0 * centre + tested) > 0
            start, end = np.where(inside & is_clear, tested, start), np.where(inside & ~is_clear, tested, end)
        at_start = clear(start)
        log = np.where(at_start > 0, solve(clear, start, end), -np.inf)
        return np.where(np.isnan(estimate + at_start), np.nan, np.exp(side * log))

    low, high = limit(above, 1.0), limit(below, -1.0)
    unknown = np.isnan(low) | np.isnan(high)
    return {"estimate": estimate, "ci_low": np.where(unknown, np.nan, low), "ci_high": np.where(unknown, np.nan, high)}


def finite(se: Array) -> Array:
    """The logarithm of 0 or of infinity has no standard error."""
    return np.where(np.isfinite(se), se, np.nan)
