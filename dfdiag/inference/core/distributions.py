"""Limits that stay within [0, 1], and MOVER's limits and p values for a difference of two such values.

All arrays broadcast. A `tail` is the chance left beyond each limit.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dfdiag.kernels.arrays import Array, ratio, root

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
    return (estimate <= ROUNDING) | (estimate >= 1 - ROUNDING)


def disjoint_pairs(with_positives: Array, with_negatives: Array, n_cases: Array) -> Array:
    """Count the pairs of a positive and a negative that these numbers of cases can form, no case being used twice."""
    return np.minimum(np.minimum(with_positives, with_negatives), n_cases // 2)


@dataclass(frozen=True)
class Logit:
    """An area or a rate. At 0 or 1 it is bounded by the chance that all its independent `trials` go one way: an area's
    `disjoint_pairs`, or a rate's cases.
    """

    estimate: Array
    se: Array
    trials: Array
    df: Array | float = np.inf

    def limits(self, tail: Array | float) -> tuple[Array, Array]:
        from scipy.special import expit, logit

        end, top = at_an_end(self.estimate), self.estimate > 0.5
        inner = np.where(end, 0.5, self.estimate)
        reach = np.where(self.se == 0, 0.0, quantile(tail, self.df)) * self.se / (inner * (1 - inner))
        bound = tail ** ratio(1, self.trials)
        return (
            np.where(end, np.where(top, bound, 0.0), expit(logit(inner) - reach)),
            np.where(end, np.where(top, 1.0, 1 - bound), expit(logit(inner) + reach)),
        )


@dataclass(frozen=True)
class Wilson:
    """A share of `size` independent trials."""

    estimate: Array
    size: Array

    @property
    def se(self) -> Array:
        return root(ratio(self.estimate * (1 - self.estimate), self.size))

    def limits(self, tail: Array | float) -> tuple[Array, Array]:
        share, size, z = self.estimate, self.size, quantile(tail)
        middle, reach = share * size + z * z / 2, z * np.sqrt(share * (1 - share) * size + z * z / 4)
        low, high = ratio(middle - reach, size + z * z), ratio(middle + reach, size + z * z)
        return np.where(share == 0, 0.0, low), np.where(share == 1, 1.0, high)


@dataclass(frozen=True)
class Mover:
    """The difference `first - second`, whose standard error is `se`, with limits built from each side's own."""

    first: Logit | Wilson
    second: Logit | Wilson
    se: Array
    # The sides' standard errors, where their limits rest on others.
    own_se: tuple[Array, Array] | None = None

    @property
    def estimate(self) -> Array:
        return self.first.estimate - self.second.estimate

    def limits(self, tail: Array | float) -> tuple[Array, Array]:
        """A standard error of 0 is no evidence and gives NaN, unless both sides have their bounds at 0 or 1."""
        a, b = self.first, self.second
        a_se, b_se = self.own_se or (a.se, b.se)
        product = a_se * b_se
        correlation = np.where(product == 0, 0.0, ratio(a_se**2 + b_se**2 - self.se**2, 2 * product).clip(-1, 1))
        usable = (self.se > 0) | ((self.se == 0) & at_an_end(a.estimate) & at_an_end(b.estimate))

        def combined(x: Array, y: Array) -> Array:
            return np.where(usable, root(x * x + y * y - 2 * correlation * x * y), np.nan)

        (a_low, a_high), (b_low, b_high) = a.limits(tail), b.limits(tail)
        return (
            self.estimate - combined(a.estimate - a_low, b_high - b.estimate),
            self.estimate + combined(a_high - a.estimate, b.estimate - b_low),
        )

    def tail_at(self, null: float, stated: float) -> Array:
        """Find the tail, at most a half, that puts a limit on `null`.

        The search keeps to one side of the `stated` tail, so a p value never contradicts the limits shown beside it.
        """
        from scipy.special import ndtr

        def clearance(tail: Array | float) -> Array:
            low, high = self.limits(tail)
            return np.maximum(low - null, null - high)

        # Halving 1 / (1 + z) keeps the digits of a tiny tail, and tries the moderate ones first.
        clear, start = clearance(stated), 1 / (1 + quantile(stated))
        bracket = np.where(clear > 0, 1 / (1 + LARGEST_Z), start), np.where(clear > 0, start, 1.0)
        found = bisect(lambda shrunk: -clearance(ndtr(1 - 1 / shrunk)), *bracket)
        return np.where(np.isnan(clear), np.nan, np.where(clearance(0.5) > ROUNDING, ndtr(1 - 1 / found), 0.5))
