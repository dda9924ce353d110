"""One metric's standard error and confidence limits, in every group."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dfdiag.inference.influence import TwoSampleTerms, delong_terms, inflation, jackknife_shifts
from dfdiag.inference.logit import Logit, Wilson, at_an_end, quantile
from dfdiag.inference.resampling import Reweighter, summarise
from dfdiag.inference.sample import Sample
from dfdiag.inference.settings import Settings
from dfdiag.kernels.arrays import Array, ratio, root
from dfdiag.metrics.measures import Measure
from dfdiag.metrics.registry import Cells, Metric
from dfdiag.schema.errors import InputError
from dfdiag.schema.groups import Groups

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


@dataclass(frozen=True)
class Share:
    """A proportion in each group, and each case's rows above and below its line."""

    sample: Sample
    estimate: Array
    above: Array
    below: Array

    @cached_property
    def size(self) -> Array:
        return self.sample.by_group(self.below)

    @cached_property
    def clustered(self) -> Array:
        return self.sample.clustered(self.below)

    @cached_property
    def _leverage(self) -> Array:
        """Each case's part of the rows; NaN if it has them all, and so cannot show a variance."""
        leverage = ratio(self.below, self.sample.spread(self.size))
        return np.where(leverage < 1, leverage, np.nan)

    @cached_property
    def se(self) -> Array:
        """A large case pulls the estimate towards itself, so its residual is scaled up (Bell and McCaffrey 2002)."""
        residual = self.above - self.sample.spread(self.estimate) * self.below
        by_case = ratio(root(self.sample.by_group(residual * residual / (1 - self._leverage))), self.size)
        return without_noise(np.where(self.clustered, by_case, Wilson(self.estimate, self.size).se), self.estimate)

    @property
    def df(self) -> Array:
        """The degrees of freedom of the clustered variance: one less than the cases, if they are of one size."""
        total, squares = self.sample.by_group, self._leverage**2
        scaled = squares / (1 - self._leverage)
        return ratio(1, total(squares) + total(scaled) ** 2 - total(scaled * scaled))

    def effective_size(self, tail: float) -> Array:
        """Count the independent rows that would tell as much (Korn and Graubard 1998)."""
        if not self.clustered.any():
            return self.size
        spread = self.estimate * (1 - self.estimate)
        size = np.minimum(ratio(spread, self.se**2) * (quantile(tail) / quantile(tail, self.df)) ** 2, self.size)
        # With no failure, or no success, the correlation within cases is unknown: take it to be complete.
        return np.where(self.clustered, np.where(spread == 0, self.sample.by_group(self.below > 0), size), self.size)


def log_terms(sample: Sample, metric: Metric) -> tuple[Array, TwoSampleTerms]:
    """Return a metric's ratio, NaN where a cell that it needs is empty, and the cases' shares of its log's error."""
    assert metric.log_ratio is not None
    own, whole = sample.cells(), Cells.of(sample.tally)
    value, *slopes = metric.log_ratio(whole)
    usable, terms = np.isfinite(value) & (value > 0), []
    for slope, (above, below) in zip(slopes, (("tp", "tp fn"), ("fp", "fp tn")), strict=True):
        size = whole.add(below)
        residual = own.add(above) - sample.spread(ratio(whole.add(above), size)) * own.add(below)
        terms.append(sample.spread(ratio(np.where(usable, slope, np.nan), size)) * residual)
    found, clustered = TwoSampleTerms.of(sample, *terms), sample.clustered(own.add("tp fp tn fn"))
    # Independent rows have the binomial variance, with no small-sample factor.
    first, second, either = (np.where(clustered, factor, 1.0) for factor in found.factors)
    return np.where(usable, value, np.nan), replace(found, factors=(first, second, either))


@dataclass(frozen=True)
class Intervals:
    """The methods, each named as the `interval` argument names it. Only the `wanted` groups need an answer."""

    sample: Sample
    measure: Measure
    estimate: Array
    groups: Groups
    wanted: Array
    settings: Settings
    # What the metric's `with_se` gave.
    model_se: Array | None = None

    def by(self, method: str) -> Interval:
        methods: dict[str, Callable[[], Interval]] = {
            "delong": self._delong,
            "logit": self._logit,
            "wilson": self._wilson,
            "exact": self._exact,
            "log": self._log,
            "probit": self._probit,
            "bootstrap": self._bootstrap,
        }
        found = methods[method]()
        se, low, high = (np.where(self.wanted, values, np.nan) for values in found)
        name = self.measure.metric.name
        cause = CAUSES_OF_NO_INTERVAL.get(method, "it is infinite, or")
        self.groups.warn(self.wanted & np.isnan(low), f"{name} has no interval: {cause} a class has only one case.")
        warn_of_limits(self.groups, self.measure, method, Interval(se, low, high))
        return Interval(se, low, high)

    def _delong_se(self) -> Array:
        return without_noise(root(delong_terms(self.sample, self.measure).variance(self.sample)), self.estimate)

    def _delong(self) -> Interval:
        se = self._delong_se()
        reach = self.settings.z * se
        return Interval(se, np.maximum(self.estimate - reach, 0.0), np.minimum(self.estimate + reach, 1.0))

    def _logit(self) -> Interval:
        area = Logit(self.estimate, self._delong_se(), self.sample.disjoint_pairs())
        return Interval(area.se, *area.limits(self.settings.tail))

    def _share(self) -> Share:
        assert self.measure.metric.share is not None
        return Share(self.sample, self.estimate, *map(self.sample.cells().add, self.measure.metric.share))

    def _wilson(self) -> Interval:
        share, tail = self._share(), self.settings.tail
        return Interval(share.se, *Wilson(self.estimate, share.effective_size(tail)).limits(tail))

    def _exact(self) -> Interval:
        from scipy.special import betaincinv

        share = self._share()
        if (clustered := share.clustered & self.wanted).any():
            raise InputError(
                f"interval='exact' needs independent rows, but cases have several in "
                f"{self.groups.describe(clustered)}. Pass interval='wilson' or 'bootstrap', which allow for that."
            )
        yes, size, tail = self.sample.by_group(share.above), share.size, self.settings.tail
        low = np.where(yes == 0, 0.0, betaincinv(yes, size - yes + 1, tail))
        high = np.where(yes == size, 1.0, betaincinv(yes + 1, size - yes, 1 - tail))
        return Interval(share.se, low, high)

    def _log(self) -> Interval:
        metric = self.measure.metric
        assert metric.from_ratio is not None
        value, terms = log_terms(self.sample, metric)
        se = root(terms.variance(self.sample))
        factor, options = np.exp(self.settings.z * se), self.measure.options
        one, other = (metric.from_ratio(limit, options)[0] for limit in (value / factor, value * factor))
        return Interval(se * metric.from_ratio(value, options)[1], np.minimum(one, other), np.maximum(one, other))

    def _probit(self) -> Interval:
        """Take normal limits for the area's probit, whose spread depends little on the area itself."""
        from scipy.special import ndtr, ndtri

        sample, sizes = self.sample, self.measure.metric.sizes
        assert self.model_se is not None and sizes is not None
        n_cases = sample.by_group(sample.has(np.ones(len(sample.owner), dtype=bool)))
        se, clustered = self.model_se, self.wanted & (np.add(*sizes(sample.tally)) > n_cases) & ~np.isnan(self.model_se)
        if clustered.any():
            # The model takes a case's rows for independent, so its own error would be too small.
            shifts = jackknife_shifts(sample, self.measure, np.where(clustered, self.estimate, np.nan), self.settings)
            spread = sample.by_group(shifts * shifts) - ratio(sample.by_group(shifts) ** 2, n_cases)
            se = np.where(clustered, root(spread / inflation(n_cases)), se)
        probit = ndtri(np.minimum(self.estimate, 1 - 1e-15))
        reach = self.settings.z * se * np.sqrt(2 * np.pi) * np.exp(probit * probit / 2)
        return Interval(se, ndtr(probit - reach), ndtr(probit + reach))

    def _bootstrap(self) -> Interval:
        sample, settings = self.sample, self.settings
        found, gaps = np.full((len(self.estimate), 3), np.nan), np.zeros(len(self.estimate), dtype=bool)
        chosen = np.flatnonzero(self.wanted & ~lone_case(sample, self.measure))
        with settings.bar(len(chosen) * settings.resamples, "bootstrap") as advance:
            for group in chosen:
                draws = Reweighter(sample, self.measure, np.array([group])).bootstrap(settings, advance)[:, 0]
                found[group], gaps[group] = summarise(draws, settings), np.isnan(draws).any()
        warn_of_undefined_resamples(self.groups, gaps, self.measure)
        return Interval(without_noise(found[:, 0], self.estimate), found[:, 1], found[:, 2])


def lone_case(sample: Sample, measure: Measure) -> Array:
    """Flag the groups in which a class that matters has one case, which every resample would repeat."""
    diseased = sample.by_group(sample.has(sample.positive)) == 1
    normal = sample.by_group(sample.has(~sample.positive)) == 1
    return {"diseased": diseased, "normal": normal, None: diseased | normal}[measure.metric.stratum]


def warn_of_limits(groups: Groups, measure: Measure, method: str, found: Interval) -> None:
    """Warn of an interval that has no width, and of an area's that runs into 0 or 1."""
    name, degenerate = measure.metric.name, (found.low == found.high) & (found.se == 0)
    stopped = (at_an_end(found.low) | at_an_end(found.high)) & (measure.metric.is_area and method != "logit")
    no_width = f"the variance of {name} is 0, so its interval is degenerate and does not show the real uncertainty."
    groups.warn(degenerate & ~stopped, no_width)
    groups.warn(degenerate & stopped, f"{no_width} Pass interval='logit'.")
    groups.warn(
        stopped & ~degenerate,
        f"a limit of {name} reaches 0 or 1, where this interval covers too seldom. Pass interval='logit'.",
    )


def warn_of_undefined_resamples(groups: Groups, gaps: Array, measure: Measure) -> None:
    groups.warn(gaps, f"{measure.metric.name} is undefined in some resamples. Its interval rests on the others.")
