"""Estimates whose limits can be had at any level, and so turned into p values."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dfdiag.inference.cohorts.losses.unseen import FAR, widened
from dfdiag.inference.core.distributions import quantile
from dfdiag.inference.intervals.mover import Inverted, Side
from dfdiag.inference.intervals.score import Score
from dfdiag.kernels.arrays import Array, ratio
from dfdiag.kernels.tally import Cells


@dataclass(frozen=True, kw_only=True)
class RateScore(Score):
    """Wilson's limits at a given number of `trials`, with Student's t."""

    trials: Array

    @property
    def effective_size(self) -> Array:
        return self.trials


@dataclass(frozen=True)
class Student:
    """The limits estimate ± t·se. There are none where the standard error is 0."""

    estimate: Array
    se: Array
    df: Array

    def limits(self, tail: Array | float) -> tuple[Array, Array]:
        reach = np.where(self.se > 0, self.se, np.nan) * np.minimum(abs(quantile(tail, self.df)), FAR)
        return self.estimate - reach, self.estimate + reach


@dataclass(frozen=True)
class Shortfall(Student):
    """Student's limits for an estimate θ below 1, with the lower one taken for ln(1 - θ).

    A sample that lacks the few hard cases has both a high estimate and a small standard error.
    """

    def limits(self, tail: Array | float) -> tuple[Array, Array]:
        high, room = super().limits(tail)[1], 1 - self.estimate
        return 1 - room * np.exp(np.minimum(ratio(high - self.estimate, room), np.log(FAR))), high


@dataclass(frozen=True)
class Percentiles:
    """The k-th smallest and largest of B resamples, for k = ⌊(B + 1)·tail⌋. `draws` ascend on their last axis.

    If their median lies b above the estimate, that lies about b above the truth, so the lower limit falls by 2b. The
    upper limit rises likewise if the median is below.
    """

    estimate: Array
    se: Array
    draws: Array
    # How many of them are defined. The others come last.
    count: Array

    def limits(self, tail: Array | float) -> tuple[Array, Array]:
        k = np.maximum((np.nan_to_num(tail) * (self.count + 1) + 1e-9).astype(np.int64), 1)
        low, high = self._at(k - 1), self._at(self.count - k)
        with np.errstate(invalid="ignore"):
            bias = (self._at((self.count - 1) // 2) + self._at(self.count // 2)) / 2 - self.estimate
        shift = np.where((self.count > 1) & (self.se != 0), 2 * np.where(np.isfinite(bias), bias, 0.0), np.nan)
        return low - np.maximum(shift, 0), high - np.minimum(shift, 0)

    def _at(self, place: Array) -> Array:
        return np.take_along_axis(self.draws, place[..., None], -1)[..., 0]


@dataclass(frozen=True)
class Widened(Inverted):
    """Limits that allow for the `fall` and `rise` that unseen cases could bring, within a range."""

    inner: Side
    fall: Array
    rise: Array
    range: tuple[float, float]
    # Flags the estimates that get no limits.
    withheld: Array

    @property
    def estimate(self) -> Array:
        return self.inner.estimate

    def limits(self, tail: Array | float) -> tuple[Array, Array]:
        estimate, (low, high) = np.where(self.withheld, np.nan, self.estimate), self.inner.limits(tail)
        below, above = np.maximum(estimate - low, 0), np.maximum(high - estimate, 0)
        low, high = estimate - widened(below, self.fall, tail), estimate + widened(above, self.rise, tail)
        return np.maximum(low, self.range[0]), np.minimum(high, self.range[1])

    def tail_at(self, null: float, stated: float) -> Array:
        tail = super().tail_at(null, stated)
        return np.maximum(tail, 1 / (self.inner.count + 1)) if isinstance(self.inner, Percentiles) else tail


@dataclass(frozen=True)
class Corners(Inverted):
    """A function that moves one way with both rates, taken at their lower limits and at their upper ones."""

    formula: Callable[[Cells], Array]
    sensitivity: Widened
    specificity: Widened

    def limits(self, tail: Array | float) -> tuple[Array, Array]:
        found, cleared = np.array(self.sensitivity.limits(tail)), np.array(self.specificity.limits(tail))
        low, high = np.sort(self.formula(Cells(found, 1 - cleared, cleared, 1 - found)), axis=0)
        return low, high
