"""One metric's standard error and confidence limits, in every group."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dfdiag.inference.deviations import Deviations
from dfdiag.inference.evaluation import Evaluation
from dfdiag.inference.influence import log_deviations
from dfdiag.inference.logit import Logit, Wilson, at_an_end, quantile
from dfdiag.kernels.arrays import Array, ratio, root
from dfdiag.kernels.resampling import percentiles
from dfdiag.metrics.statistics import Area
from dfdiag.metrics.tables import LogRatio, Proportion
from dfdiag.schema.errors import InputError

CAUSES_OF_NO_INTERVAL = {
    "log": "a cell of the table is empty, or",
    "probit": "the best curve is the chance line (check direction= and positive=), or there is no fit without some "
    "clustered case, or",
}


class Interval(NamedTuple):
    se: Array
    low: Array
    high: Array


def without_noise(se: Array, estimate: Array) -> Array:
    """Make a standard error that is only rounding exactly 0."""
    return np.where(se <= 1e-14 * np.abs(estimate), 0.0, se)


class Share:
    """A proportion in each group, and each case's rows above and below its line."""

    def __init__(self, found: Evaluation) -> None:
        statistic, sample = found.statistic, found.sample
        assert isinstance(statistic, Proportion)
        self.roster, self.estimate = found.roster, found.estimate
        self.above, self.below = sample.cells.add(statistic.above), sample.cells.add(statistic.below)
        self.size = self.roster.total(self.below)
        self.clustered = sample.clustered(sample.item_cells().add(statistic.below))

    @cached_property
    def _leverage(self) -> Array:
        """Each case's part of the rows; NaN if it has them all, and so cannot show a variance."""
        leverage = ratio(self.below, self.roster.spread(self.size))
        return np.where(leverage < 1, leverage, np.nan)

    @cached_property
    def se(self) -> Array:
        """A large case pulls the estimate towards itself, so its residual is scaled up (Bell and McCaffrey 2002)."""
        residual = self.above - self.roster.spread(self.estimate) * self.below
        by_case = ratio(root(self.roster.total(residual * residual / (1 - self._leverage))), self.size)
        return without_noise(np.where(self.clustered, by_case, Wilson(self.estimate, self.size).se), self.estimate)

    @property
    def df(self) -> Array:
        """The degrees of freedom of the clustered variance: one less than the cases, if they are of one size."""
        total, squares = self.roster.total, self._leverage**2
        scaled = squares / (1 - self._leverage)
        return ratio(1, total(squares) + total(scaled) ** 2 - total(scaled * scaled))

    def effective_size(self, tail: float) -> Array:
        """Count the independent rows that would tell as much (Korn and Graubard 1998)."""
        if not self.clustered.any():
            return self.size
        spread = self.estimate * (1 - self.estimate)
        size = np.minimum(ratio(spread, self.se**2) * (quantile(tail) / quantile(tail, self.df)) ** 2, self.size)
        # With no failure, or no success, the correlation within cases is unknown: take it to be complete.
        return np.where(self.clustered, np.where(spread == 0, self.roster.total(self.below > 0), size), self.size)


@dataclass(frozen=True)
class Intervals:
    """The methods, each named as the `interval` argument names it. Only the `wanted` groups need an answer."""

    found: Evaluation
    wanted: Array

    def by(self, method: str | None) -> Interval:
        if method is None or not self.wanted.any():
            return Interval(*np.full((3, len(self.wanted)), np.nan))
        compute: Callable[[Evaluation], Interval] = getattr(self, f"_{method}")
        result = Interval(*(np.where(self.wanted, values, np.nan) for values in compute(self.found)))
        cause = CAUSES_OF_NO_INTERVAL.get(method, "it is infinite, or")
        message = f"{self.found.measure.name} has no interval: {cause} a class has only one case."
        self.found.groups.warn(self.wanted & np.isnan(result.low), message)
        warn_of_limits(self.found, method, result)
        return result

    def _delong(self, found: Evaluation) -> Interval:
        se = without_noise(root(found.delong().variance), found.estimate)
        reach = found.settings.z * se
        return Interval(se, np.maximum(found.estimate - reach, 0.0), np.minimum(found.estimate + reach, 1.0))

    def _logit(self, found: Evaluation) -> Interval:
        area = Logit(found.estimate, self._delong(found).se, found.sample.disjoint_pairs())
        return Interval(area.se, *area.limits(found.settings.tail))

    def _wilson(self, found: Evaluation) -> Interval:
        share, tail = Share(found), found.settings.tail
        return Interval(share.se, *Wilson(found.estimate, share.effective_size(tail)).limits(tail))

    def _exact(self, found: Evaluation) -> Interval:
        from scipy.special import betaincinv

        share = Share(found)
        if (clustered := share.clustered & self.wanted).any():
            raise InputError(
                f"interval='exact' needs independent rows, but cases have several in "
                f"{found.groups.describe(clustered)}. Pass interval='wilson' or 'bootstrap', which allow for that."
            )
        yes, size, tail = found.roster.total(share.above), share.size, found.settings.tail
        low = np.where(yes == 0, 0.0, betaincinv(yes, size - yes + 1, tail))
        high = np.where(yes == size, 1.0, betaincinv(yes + 1, size - yes, 1 - tail))
        return Interval(share.se, low, high)

    def _log(self, found: Evaluation) -> Interval:
        assert isinstance(found.statistic, LogRatio)
        value, deviations = log_deviations(found.sample, found.statistic)
        se, from_ratio = root(deviations.variance), found.statistic.from_ratio or (lambda value, _: (value, value))
        factor, options = np.exp(found.settings.z * se), found.measure.options
        one, other = (from_ratio(limit, options)[0] for limit in (value / factor, value * factor))
        return Interval(se * from_ratio(value, options)[1], np.minimum(one, other), np.maximum(one, other))

    def _probit(self, found: Evaluation) -> Interval:
        """Take normal limits for the area's probit, whose spread depends little on the area itself."""
        from scipy.special import ndtr, ndtri

        se, n_cases = found.model_se, found.roster.total(np.logical_or(*found.sample.classes))
        assert se is not None
        clustered = self.wanted & (np.add(*found.sample.sizes(found.statistic)) > n_cases) & ~np.isnan(se)
        if clustered.any():
            # The model takes a case's rows for independent, so its own error would be too small.
            by_case = Deviations.of_shifts(found.roster, found.shifts(clustered), n_cases)
            se = np.where(clustered, np.where(n_cases > 1, root(by_case.variance), np.nan), se)
        probit = ndtri(np.minimum(found.estimate, 1 - 1e-15))
        reach = found.settings.z * se * np.sqrt(2 * np.pi) * np.exp(probit * probit / 2)
        return Interval(se, ndtr(probit - reach), ndtr(probit + reach))

    def _bootstrap(self, found: Evaluation) -> Interval:
        numbers = np.full((len(self.wanted), 3), np.nan)
        for group, draws in found.resamples(list(np.flatnonzero(self.wanted & found.resampleable)[:, None])):
            numbers[group] = percentiles(draws[:, 0], found.settings.tail)
        return Interval(without_noise(numbers[:, 0], found.estimate), numbers[:, 1], numbers[:, 2])


def warn_of_limits(found: Evaluation, method: str, limits: Interval) -> None:
    """Warn of an interval that has no width, and of an area's that runs into 0 or 1."""
    name, degenerate = found.measure.name, (limits.low == limits.high) & (limits.se == 0)
    stopped = (at_an_end(limits.low) | at_an_end(limits.high)) & (
        isinstance(found.statistic, Area) and method != "logit"
    )
    no_width = f"the variance of {name} is 0, so its interval is degenerate and does not show the real uncertainty."
    found.groups.warn(degenerate & ~stopped, no_width)
    found.groups.warn(degenerate & stopped, f"{no_width} Pass interval='logit'.")
    found.groups.warn(
        stopped & ~degenerate,
        f"a limit of {name} reaches 0 or 1, where this interval covers too seldom. Pass interval='logit'.",
    )
