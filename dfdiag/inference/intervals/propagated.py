"""Limits for any smooth function of a 2x2 table, from Wilson's limits for the three rates that fix the table."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dfdiag.inference.core.distributions import LARGEST_Z, ROUNDING, quantile, solve
from dfdiag.inference.core.evaluation import Evaluation
from dfdiag.inference.intervals.interval import Interval, Target
from dfdiag.inference.intervals.wilson import Wilson
from dfdiag.inference.variance.rates import Rate, standard_error
from dfdiag.kernels.arrays import Array, ratio, root
from dfdiag.kernels.tally import Cells
from dfdiag.metrics.tables import LogRatio, OfTable

# The sensitivity, the specificity and the prevalence.
RATES = (("tp", "tp fn"), ("tn", "tn fp"), ("tp fn", "tp fn tn fp"))
# Slopes are differences over this much of a rate on each side.
NUDGE = 1e-6


@dataclass(frozen=True)
class Outstretched(Wilson):
    """Wilson's limits with z·√(1 + 1/x) towards the nearer of 0 and 1, where the rarer outcome was seen x times.

    On that side his limit is too near when x is small, which matters to a ratio that divides by the rate.
    """

    def at(self, z: Array | float) -> Array:
        rare = np.maximum(np.minimum(self.estimate, 1 - self.estimate) * self.size, 1)
        return super().at(np.where(z * (self.estimate - 0.5) > 0, z * np.sqrt(1 + 1 / rare), z))


@dataclass(frozen=True)
class Propagated:
    """A `function` of three `rates`, which lie along the last axis.

    Taken alone to its Wilson limit, rate i moves the function towards one side by dᵢ. The function's limit is its value
    with each rate at its Wilson limit for z·dᵢ/√Σd², or the furthest single move if that is further.

    Newcombe (2011), Communications in Statistics: Theory and Methods 40:3154, searches all such shares of z. Taking
    them in one step is this library's own.
    """

    estimate: Array
    se: Array
    # How far one case can move the estimate.
    step: Array
    rates: Wilson
    function: Callable[[Array], Array]

    def _reach(self, z: Array | float, side: Array | float) -> Array:
        """Say how far above the estimate the limit lies, or how far below it where `side` is -1."""

        def move(rates: Array) -> Array:
            return np.fmax(side * (self.function(rates) - self.estimate), 0)

        rates, z = self.rates, np.asarray(z)[..., None]
        down, up = (
            np.stack([move(np.where(alone, limit, rates.estimate)) for alone in np.eye(3, dtype=bool)], axis=-1)
            for limit in (rates.at(-z), rates.at(z))
        )
        moves = np.where(up > down, up, -down)
        length = np.linalg.norm(moves, axis=-1, keepdims=True)
        # No one rate moves an odds ratio whose sensitivity and specificity are both 0, so they leave 0 together.
        shares = np.where(length > 0, np.nan_to_num(ratio(moves, length)), (rates.estimate == 0) / np.sqrt(2))
        return np.maximum(move(rates.at(z * shares)), np.abs(moves).max(axis=-1)) + 0 * self.se

    def limits(self, tail: Array | float) -> tuple[Array, Array]:
        z = quantile(tail)
        return self.estimate - self._reach(z, -1), self.estimate + self._reach(z, 1)

    def deviate(self, goal: float, stated: float) -> Array:
        """Give the z that puts a limit on the goal, on the side of the `stated` z that the limits show."""
        gap = goal - self.estimate

        def short(z: Array | float) -> Array:
            return np.abs(gap) - self._reach(z, np.sign(gap))

        beyond = short(stated) > 0
        return np.sign(gap) * solve(short, np.where(beyond, stated, 0), np.where(beyond, LARGEST_Z, stated))


def of_table(evaluation: Evaluation) -> tuple[Propagated, Array]:
    """Describe each group's metric, and give each case's share of its error.

    Where clusters or weights correlate the rates and so raise the variance, their sizes are lowered by as much.
    """
    statistic, cases, tail = evaluation.statistic, evaluation.case_index, evaluation.settings.tail
    assert isinstance(statistic, OfTable)

    def function(rates: Array) -> Array:
        hit, clear, share = np.moveaxis(rates, -1, 0)
        cells = Cells(share * hit, (1 - share) * (1 - clear), (1 - share) * clear, share * (1 - hit))
        return statistic.formula(cells, evaluation.measure.options)

    rates = [Rate.of(evaluation, *cells) for cells in RATES]
    # A class with no case has no rate, and then any rate will do.
    seen = np.column_stack([rate.size > 0 for rate in rates])
    estimates = np.where(seen, np.column_stack([rate.estimate for rate in rates]), 0.5)
    estimates += 0 * evaluation.finite[:, None]
    sizes = np.where(seen, np.column_stack([rate.cautious_size(tail) for rate in rates]), ROUNDING)
    nudged = (((estimates + nudge).clip(0, 1), (estimates - nudge).clip(0, 1)) for nudge in NUDGE * np.eye(3))
    slopes = np.column_stack([ratio(function(a) - function(b), (a - b).sum(axis=1)) for a, b in nudged])
    parts = np.array(
        [
            np.where(cases.spread(used), cases.spread(slope) * rate.errors, 0.0)
            for rate, slope, used in zip(rates, slopes.T, (seen & (slopes != 0)).T, strict=True)
        ]
    )
    errors = parts.sum(axis=0)
    se = standard_error(evaluation, errors) + 0 * sizes.sum(axis=1)
    effect = np.fmax(ratio(se, root(cases.total((parts**2).sum(axis=0)))) ** 2, 1)
    step = np.max(seen * np.abs(slopes) / sizes, axis=1)
    kind = Outstretched if isinstance(statistic, LogRatio) else Wilson
    return Propagated(evaluation.finite, se, step, kind(estimates, sizes / effect[:, None]), function), errors


def interval(target: Target) -> Interval:
    """Give the limits, and the test of a goal that inverts them. `se` is the delta method's."""
    metric, _ = of_table(target.evaluation)
    low, high = np.clip(metric.limits(target.tail), *target.evaluation.measure.metric.range)
    return Interval(metric.se, low, high, target.p_goal(metric.deviate(target.goal, target.evaluation.settings.z)))
