"""Limits for a mean over the folds of cross-validation. Nadeau and Bengio (2003), Machine Learning 52:239."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dfdiag.inference.core.distributions import quantile, upper_tail
from dfdiag.kernels.arrays import Array, ratio


def inflation(n_folds: Array, n_repeats: Array) -> Array:
    """Give se²/sd², which is 1/J + 1/(K - 1) for J folds, K to a repeat. The second term is for shared training."""
    per_repeat = ratio(n_folds, n_repeats)
    return np.where(per_repeat >= 2, ratio(1, n_folds) + ratio(1, per_repeat - 1), np.nan)


@dataclass(frozen=True)
class CorrectedT:
    """Student's limits, on the logit scale for a share.

    Two guards are this library's own. Repeats reuse the same cases, so the limits take 1/K + 1/(K - 1) for se²/sd²,
    as for one repeat. And folds may agree only because the sample lacks the few hard cases, so each limit lies at least
    the share z²/(n + z²) of the way to the end of the range, which is Wilson's limit for none of n.
    """

    mean: Array
    sd: Array
    n_folds: Array
    n_repeats: Array
    range: tuple[float, float]
    # The n above, or NaN for a metric that one case can move without bound.
    size: Array
    is_difference: bool = False

    @property
    def se(self) -> Array:
        return self.sd * np.sqrt(inflation(self.n_folds, self.n_repeats))

    @property
    def df(self) -> Array:
        return np.where(self.n_folds > 1, self.n_folds - 1.0, np.nan)

    @property
    def se_of_limits(self) -> Array:
        return self.sd * np.sqrt(inflation(ratio(self.n_folds, self.n_repeats), np.ones(1)))

    @property
    def _guard(self) -> Array:
        return self.size

    @property
    def _on_logits(self) -> bool:
        return self.range == (0, 1) and not self.is_difference

    def _scaled(self, value: Array | float) -> Array:
        from scipy.special import logit

        return logit(value) if self._on_logits else np.asarray(value)

    @cached_property
    def _spread(self) -> Array:
        """The standard error on the scale of the limits. Where a share's folds all agree, it is the binomial one."""
        if not self._on_logits:
            return np.where((self.se == 0) & np.isnan(self.size), np.nan, self.se_of_limits)
        slope = self.mean * (1 - self.mean)
        se = np.where(self.se == 0, np.sqrt(slope / self.size), self.se_of_limits)
        return np.where(slope > 0, ratio(se, slope), 0 * se)

    @property
    def _room(self) -> tuple[Array | float, Array | float]:
        """How far the mean would fall, and rise, if every case were against it."""
        low, high = self.range
        return (high - low, high - low) if self.is_difference else (self.mean - low, high - self.mean)

    def limits(self, tail: float) -> tuple[Array, Array]:
        from scipy.special import expit

        reach, (least, most) = quantile(tail, self.df) * self._spread, self.range
        low, high = self._scaled(self.mean) - reach, self._scaled(self.mean) + reach
        low, high = (expit(low), expit(high)) if self._on_logits else (low, high)
        share = 1 / (1 + self._guard / quantile(tail, np.inf) ** 2)
        low, high = np.fmin(low, self.mean - share * self._room[0]), np.fmax(high, self.mean + share * self._room[1])
        ends = (least - most, most - least) if self.is_difference else self.range
        low, high = np.where(np.isnan(reach), np.nan, np.clip([low, high], *ends))
        return low, high

    def tail_at(self, value: float) -> Array:
        """Give the tail that puts a limit on this value."""
        gap = np.abs(self.mean - value)
        with np.errstate(divide="ignore", invalid="ignore"):
            student = upper_tail(np.abs(self._scaled(self.mean) - self._scaled(value)) / self._spread, self.df)
            share = np.minimum(gap / np.where(value < self.mean, *self._room), 1)
            unseen = upper_tail(np.sqrt(self._guard * share / (1 - share)), np.inf)
        return np.where(np.isnan(self._spread + self.df + value), np.nan, np.fmax(student, unseen))

    def p_better(self, value: float, sign: float) -> Array:
        """Test that the mean is better than a value. `sign` is 1 where higher is better."""
        tail = self.tail_at(value)
        return np.where(sign * (self.mean - value) > 0, tail, 1 - tail)


class NadeauBengio(CorrectedT):
    """The published limits. Only where they would have no width are they guarded."""

    @property
    def se_of_limits(self) -> Array:
        return self.se

    @property
    def _guard(self) -> Array:
        return np.where(self.sd == 0, self.size, np.nan)
