"""The array type, and elementwise helpers that every layer uses."""

from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]


def ratio(numerator: ArrayLike, denominator: ArrayLike) -> Array:
    """Divide quietly: 0/0 is NaN, and anything else over 0 is infinite."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.true_divide(numerator, denominator)


def product(*factors: Array | None) -> Array | None:
    """Multiply, with None standing for all ones."""
    given = [factor for factor in factors if factor is not None]
    return reduce(np.multiply, given) if given else None


def root(variance: ArrayLike) -> Array:
    """Take the square root of a variance that rounding may have pushed below zero."""
    return np.sqrt(np.maximum(variance, 0.0))


def reverse(scores: Array) -> Array:
    """Reverse the order of scores within their own type. Negating an integer could overflow."""
    return -scores if scores.dtype.kind == "f" else ~scores


def code_type(count: int) -> type[np.integer]:
    """Choose the narrowest type for codes below `count`. NumPy sorts 8 and 16 bits by radix."""
    return np.uint8 if count <= 1 << 8 else np.uint16 if count <= 1 << 16 else np.int64


def sum_by(index: Array, values: Array | None, size: int) -> Array:
    """Add up `values` (or count rows) at each index below `size`."""
    return np.bincount(index, values, minlength=size).astype(np.int64 if values is None else np.float64, copy=False)


def sums_before(weights: Array) -> Array:
    """Add up the weights before each place, and before the end."""
    sums = np.zeros(len(weights) + 1)
    np.cumsum(weights, out=sums[1:])
    return sums


def any_at(index: Array, size: int) -> Array:
    """Flag the positions below `size` that `index` mentions."""
    seen = np.zeros(size, dtype=bool)
    seen[index] = True
    return seen


def value_at(index: Array, values: Array, size: int, default: float = 0) -> Array:
    """Pick, for each index below `size`, one of the values that share it."""
    picked = np.full(size, default, dtype=values.dtype)
    picked[index] = values
    return picked


def varies_within(index: Array, values: Array, size: int) -> Array:
    """Flag each index below `size` whose rows do not all have the same value."""
    return any_at(index[value_at(index, values, size)[index] != values], size)
