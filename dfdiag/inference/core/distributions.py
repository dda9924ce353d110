"""Quantiles and tails of the normal and t distributions, and the root finder that inverts a test.

All arrays broadcast. A `tail` is the chance left beyond each limit: 0.025 at a level of 95%.
"""

from collections.abc import Callable

import numpy as np

from dfdiag.kernels.arrays import Array

HALVINGS = 60
# A weighted area, or a mean of areas, can miss 0 or 1 by this much.
ROUNDING = 1e-12
# The normal tail underflows a little further out.
LARGEST_Z = 37.0


def bisect(falling: Callable[[Array], Array], low: Array, high: Array) -> Array:
    """Find where a function goes from positive to negative, in every element at once."""
    for _ in range(HALVINGS):
        middle = (low + high) / 2
        above = falling(middle) > 0
        low, high = np.where(above, middle, low), np.where(above, high, middle)
    return (low + high) / 2


def solve(falling: Callable[[Array], Array], low: Array, high: Array) -> Array:
    """Do as `bisect` does, to 14 digits, in about ten steps if the function is smooth.

    Each step interpolates through the last three points where they show that to be safe, and else halves the bracket.
    Chandrupatla (1997), Advances in Engineering Software 28:145.
    """
    at_low, at_high = falling(low), falling(high)
    # The root stays between a, the latest point, and b. The point before them is c.
    a, b, fa, fb = np.where(at_high > 0, high, low), np.where(at_low > 0, high, low), at_low, at_high
    step = np.full(a.shape, 0.5)
    with np.errstate(all="ignore"):
        for _ in range(2 * HALVINGS):
            tried = a + step * (b - a)
            value = falling(tried)
            same = (value > 0) == (fa > 0)
            c, fc, b, fb = np.where(same, [a, fa, b, fb], [b, fb, a, fa])
            a, fa = tried, value
            least = 1e-15 * (np.abs(a) + 1) / np.abs(b - a)
            if (done := ~(least < 0.5) | (fa == 0)).all():
                break
            along, up = (a - b) / (c - b), (fa - fb) / (fc - fb)
            step = fa / (fb - fa) * fc / (fb - fc) + (c - a) / (b - a) * fa / (fc - fa) * fb / (fc - fb)
            safe = (up * up < along) & ((1 - up) ** 2 < 1 - along)
            step = np.where(done, 0.0, np.where(safe, step, 0.5).clip(least, 1 - least))
    return np.where(np.isnan(fa), np.nan, a)


def quantile(tail: Array | float, df: Array | float = np.inf) -> Array:
    """Return the t that leaves `tail` above it; a normal one where `df` is infinite."""
    from scipy.special import ndtri, stdtrit

    return -ndtri(tail) if np.isinf(df).all() else -np.where(np.isinf(df), ndtri(tail), stdtrit(df, tail))


def upper_tail(statistic: Array, df: Array | float) -> Array:
    """Return the chance of a larger t; a normal one where `df` is infinite."""
    from scipy.special import ndtr, stdtr

    return np.where(np.isinf(df), ndtr(-statistic), stdtr(df, -statistic))


def bonferroni(p_values: Array, count: Array | None = None) -> Array:
    """Test that all of a row's nulls hold: its least p value, times their `count`. One NaN leaves no test."""
    least = p_values.min(axis=1, keepdims=True, initial=1.0)
    return np.minimum(least * (max(p_values.shape[1], 1) if count is None else count), 1.0)


def at_an_end(estimate: Array) -> Array:
    """Flag the areas or rates that are 0 or 1, up to rounding."""
    return (estimate <= ROUNDING) | (estimate >= 1 - ROUNDING)
