"""One metric's standard error and confidence limits, in every group."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dfdiag.errors import InputError
from dfdiag.inference.core.distributions import LARGEST_Z, Logit, Wilson, at_an_end, bisect, quantile, upper_tail
from dfdiag.inference.core.evaluation import Evaluation
from dfdiag.inference.variance.influence import Influence
from dfdiag.inference.variance.jackknife import log_deviations
from dfdiag.kernels import segments
from dfdiag.kernels.arrays import Array, ratio, root
from dfdiag.kernels.resampling import percentiles
from dfdiag.metrics.statistics import Area
from dfdiag.metrics.tables import LogRatio, Proportion

FEW_ERRORS, MOSTLY = 3, 0.6
CAUSES_OF_NO_INTERVAL = {
    "log": "a cell of the table is empty, or",
    "probit": "the best curve is the chance line (check direction= and positive=), or there is no fit without some "
    "clustered case, or",
}


class Interval(NamedTuple):
    se: Array
    low: Array
    high: Array
    # The chance that leaves the limit on the side that matters exactly on the goal.
    p_goal: Array


def without_noise(se: Array, estimate: Array) -> Array:
    """Make a standard error that is only rounding exactly 0."""
    return np.where(se <= 1e-14 * np.abs(estimate), 0.0, se)


class Rate:
    """A proportion in each group, and each case's rows above and below its line."""

    def __init__(self, found: Evaluation) -> None:
        statistic, sample = found.statistic, found.sample
        assert isinstance(statistic, Proportion)
        self._found, self.case_index, self.estimate = found, found.case_index, found.estimate
        self.above, self.below = sample.cells.add(statistic.above), sample.cells.add(statistic.below)
        self.size = self.case_index.total(self.below)
        self._tried = sample.item_cells().add(statistic.below)
        self.clustered, self._sampled = sample.clustered(self._tried), sample.study.sampled

    @cached_property
    def _leverage(self) -> Array:
        """Each case's part of the rows; NaN if it has them all, and so cannot show a variance."""
        leverage = ratio(self.below, self.case_index.spread(self.size))
        return np.where(leverage < 1, leverage, np.nan)

    @cached_property
    def se(self) -> Array:
        """A large case pulls the estimate towards itself, so its residual is scaled up (Bell and McCaffrey 2002)."""
        if self._sampled:
            return without_noise(root(self._found.linear().variance), self.estimate)
        residual = self.above - self.case_index.spread(self.estimate) * self.below
        by_case = ratio(root(self.case_index.total(residual * residual / (1 - self._leverage))), self.size)
        return without_noise(np.where(self.clustered, by_case, Wilson(self.estimate, self.size).se), self.estimate)

    @property
    def df(self) -> Array:
        """The degrees of freedom of the clustered variance: one less than the cases, if they are of one size."""
        total, squares = self.case_index.total, self._leverage**2
        scaled = squares / (1 - self._leverage)
        return ratio(1, total(squares) + total(scaled) ** 2 - total(scaled * scaled))

    def effective_size(self, tail: float) -> Array:
        """Count the independent rows that would tell as much (Korn and Graubard 1998)."""
        spread = self.estimate * (1 - self.estimate)
        if self._sampled:
            size = np.minimum(ratio(spread, self.se**2), self._found.sample.count(self._tried))
            return np.where(spread == 0, ratio(self.size**2, self.case_index.total(self.below**2)), size)
        if not self.clustered.any():
            return self.size
        size = np.minimum(ratio(spread, self.se**2) * (quantile(tail) / quantile(tail, self.df)) ** 2, self.size)
        # With no failure, or no success, the correlation within cases is unknown: take it to be complete.
        return np.where(self.clustered, np.where(spread == 0, self.case_index.total(self.below > 0), size), self.size)


@dataclass(frozen=True)
class Intervals:
    """The methods, each named as the `interval` argument names it. Only the `wanted` groups need an answer."""

    found: Evaluation
    wanted: Array
    goal: float = np.nan

    def by(self, method: str | None) -> Interval:
        if method is None or not self.wanted.any():
            return Interval(*np.full((4, len(self.wanted)), np.nan))
        compute: Callable[[Evaluation], Interval] = getattr(self, f"_{method}")
        result = Interval(*(np.where(self.wanted, values, np.nan) for values in compute(self.found)))
        cause = CAUSES_OF_NO_INTERVAL.get(method, "it is infinite, or")
        message = f"{self.found.measure.name} has no interval: {cause} a class has only one case."
        self.found.groups.warn(self.wanted & np.isnan(result.low), message)
        warn_of_limits(self.found, method, result)
        self.found.warn_if_too_sure()
        if self.found.sample.study.sampled and method != "bootstrap":
            _warn_of_heavy_errors(self.found, self.wanted)
        return result._replace(p_goal=np.where(result.low < result.high, result.p_goal + 0 * self.goal, np.nan))

    @property
    def _side(self) -> float:
        return -1.0 if self.found.measure.metric.lower_is_better else 1.0

    def _p_goal(self, deviate: Array) -> Array:
        """`deviate` says how many standard errors the goal lies above the estimate."""
        return deviate if np.isnan(self.goal) else upper_tail(-self._side * deviate, np.inf)

    def _delong(self, found: Evaluation) -> Interval:
        se = without_noise(root(found.linear_variance()), found.estimate)
        reach = found.settings.z * se
        low, high = np.clip([found.estimate - reach, found.estimate + reach], *found.measure.metric.range)
        return Interval(se, low, high, self._p_goal(ratio(self.goal - found.estimate, se)))

    _jackknife = _delong

    def _logit(self, found: Evaluation) -> Interval:
        area = Logit(found.estimate, self._delong(found).se, found.sample.disjoint_pairs())
        rate, goal = found.estimate, self.goal
        with np.errstate(all="ignore"):
            inside = self._p_goal(np.log(goal * (1 - rate) / (rate * (1 - goal))) * rate * (1 - rate) / area.se)
        perfect = np.where((rate > 0.5) == (self._side > 0), (goal if self._side > 0 else 1 - goal) ** area.trials, 1.0)
        return Interval(area.se, *area.limits(found.settings.tail), np.where(at_an_end(rate), perfect, inside))

    def _wilson(self, found: Evaluation) -> Interval:
        share, tail = Rate(found), found.settings.tail
        size = share.effective_size(tail)
        p_goal = self._p_goal(ratio(self.goal - found.estimate, Wilson(np.array(self.goal), size).se))
        return Interval(share.se, *Wilson(found.estimate, size).limits(tail), p_goal)

    def _exact(self, found: Evaluation) -> Interval:
        from scipy.special import betainc, betaincinv

        share = Rate(found)
        if (clustered := share.clustered & self.wanted).any():
            raise InputError(
                f"interval='exact' needs independent rows, but cases have several in "
                f"{found.groups.describe(clustered)}. Pass interval='wilson' or 'bootstrap', which allow for that."
            )
        yes, size, tail = found.case_index.total(share.above), share.size, found.settings.tail
        low = np.where(yes == 0, 0.0, betaincinv(yes, size - yes + 1, tail))
        high = np.where(yes == size, 1.0, betaincinv(yes + 1, size - yes, 1 - tail))
        good, goal = (yes, self.goal) if self._side > 0 else (size - yes, 1 - self.goal)
        return Interval(share.se, low, high, np.where(good == 0, 1.0, betainc(good, size - good + 1, goal)))

    def _log(self, found: Evaluation) -> Interval:
        assert isinstance(found.statistic, LogRatio)
        value, deviations = log_deviations(found.sample, found.statistic)
        se, from_ratio = root(deviations.variance), found.statistic.from_ratio or (lambda value, _: (value, value))
        z, options = found.settings.z, found.measure.options

        def at(deviate: Array | float) -> Array:
            return from_ratio(value * np.exp(se * deviate), options)[0]

        low, high = np.sort([at(-z), at(z)], axis=0)
        rising, far = np.sign(at(z) - at(-z)), np.full(len(se), LARGEST_Z)
        deviate = far if np.isnan(self.goal) else bisect(lambda tried: self.goal - at(rising * tried), -far, far)
        return Interval(se * from_ratio(value, options)[1], low, high, self._p_goal(deviate))

    def _probit(self, found: Evaluation) -> Interval:
        """Take normal limits for the area's probit, whose spread depends little on the area itself."""
        from scipy.special import ndtr, ndtri

        se, n_cases = found.model_se, found.case_index.total(np.logical_or(*found.sample.classes))
        assert se is not None
        clustered = self.wanted & (np.add(*found.sample.sizes(found.statistic)) > n_cases) & ~np.isnan(se)
        if clustered.any():
            # The model takes a case's rows for independent, so its own error would be too small.
            by_case = Influence.of_shifts(found.case_index, found.shifts(clustered), n_cases)
            se = np.where(clustered, np.where(n_cases > 1, root(by_case.variance), np.nan), se)
        probit = ndtri(np.minimum(found.estimate, 1 - 1e-15))
        spread = se * np.sqrt(2 * np.pi) * np.exp(probit * probit / 2)
        low, high = (ndtr(probit + side * found.settings.z * spread) for side in (-1, 1))
        return Interval(se, low, high, self._p_goal(ratio(ndtri(self.goal) - probit, spread)))

    def _bootstrap(self, found: Evaluation) -> Interval:
        numbers, shifted = np.full((len(self.wanted), 4), np.nan), np.zeros(len(self.wanted), dtype=bool)
        for group, draws in found.resamples(list(np.flatnonzero(self.wanted & found.resampleable)[:, None])):
            short = (1 + np.sum(self._side * draws <= self._side * self.goal)) / (1 + np.sum(~np.isnan(draws)))
            numbers[group] = *percentiles(draws[:, 0], found.settings.tail), short
            shifted[group] = found.statistic.biased and np.mean(draws > found.estimate[group]) > MOSTLY
        found.groups.warn(
            shifted,
            f"{found.measure.name} is within the reach of noise, which only raises it, so its interval lies too high. "
            "Use fewer bins, or judge by calibration_intercept and calibration_slope.",
        )
        return Interval(without_noise(numbers[:, 0], found.estimate), *numbers.T[1:])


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


def _warn_of_heavy_errors(found: Evaluation, wanted: Array) -> None:
    """A sample that happens to lack its few heavily weighted errors looks both better and surer than it is."""
    sample, statistic = found.sample, found.statistic
    few, sides = np.zeros(len(wanted), dtype=bool), [sample.positive, ~sample.positive]
    if isinstance(statistic, Proportion):
        sides = [sample.item_cells().add(statistic.below)]
    for side in sides:
        total = found.case_index.total(own := sample.by_case(side))
        heaviest = segments.reduce(np.maximum, own, found.case_index.offsets)
        unequal = heaviest >= 2 * segments.reduce(np.minimum, np.where(own > 0, own, np.inf), found.case_index.offsets)
        few |= unequal & (np.minimum(found.estimate, 1 - found.estimate) * total < FEW_ERRORS * heaviest)
    found.groups.warn(
        few & wanted,
        f"all the errors behind {found.measure.name} weigh less than {FEW_ERRORS} of the heaviest cases, so its "
        "interval covers too seldom. Sample more of the heavily weighted cases.",
    )
