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


def quantile(tail: Array | float, df: Array | float = np.inf) -> Array:
    """Return the t that leaves `tail` above it; a normal one where `df` is infinite."""
    from scipy.special import ndtri, stdtrit

    return -ndtri(tail) if np.isinf(df).all() else -np.where(np.isinf(df), ndtri(tail), stdtrit(df, tail))


def upper_tail(statistic: Array, df: Array | float) -> Array:
    """Return the chance of a larger t; a normal one where `df` is infinite."""
    from scipy.special import ndtr, stdtr

    return np.where(np.isinf(df), ndtr(-statistic), stdtr(df, -statistic))


def at_an_end(estimate: Array) -> Array:
    """Flag the areas or rates that are 0 or 1, up to rounding."""
    return (estimate <= ROUNDING) | (estimate >= 1 - ROUNDING)
