"""The covariance over cases of every two readings of a study: by the jackknife, DeLong or the bootstrap."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from dfdiag.inference.design import Design
from dfdiag.inference.estimates import warn_of_undefined
from dfdiag.inference.influence import delong_terms, jackknife_shifts
from dfdiag.inference.intervals import lone_case, warn_of_undefined_resamples
from dfdiag.inference.pairs import Deviations
from dfdiag.inference.resampling import Reweighter
from dfdiag.inference.sample import Sample
from dfdiag.inference.settings import Settings
from dfdiag.kernels.arrays import Array, ratio, root
from dfdiag.metrics.measures import Measure
from dfdiag.schema.errors import InputError, check_choice

COVARIANCES = ("jackknife", "delong", "bootstrap")


class Evaluation:
    """One measure on every reading of a design."""

    def __init__(self, design: Design, measure: Measure, settings: Settings) -> None:
        self.design, self.measure, self.settings = design, measure, settings
        self.sample = Sample.of_cases(design.data, measure.items(design.data))
        self.estimate = measure.value(self.sample.tally)
        warn_of_undefined(design.data, measure, self.estimate)
        infinite = f"{measure.metric.name} is infinite and so has no variance. The tests that need it are null."
        design.data.groups.warn(np.isinf(self.estimate), infinite)

    @property
    def finite(self) -> Array:
        """The estimates, with NaN for an infinite ratio, which has no variance."""
        return np.where(np.isfinite(self.estimate), self.estimate, np.nan)

    @cached_property
    def counts(self) -> Array:
        """Flag the roster entries that count: for a sensitivity only the diseased, for a specificity the normal."""
        stratum, sample = self.measure.metric.stratum, self.sample
        if stratum is None:
            return np.ones(sample.size, dtype=bool)
        return sample.has(sample.positive == (stratum == "diseased"))

    @cached_property
    def n_cases_that_count(self) -> Array:
        return self.design.n_cases(self.counts if self.measure.metric.stratum else None)

    def covariance(self, method: str) -> Array:
        """Give the covariance of every two readings, in the shape of `Design.products`."""
        return self.deviations(method).products(self.design)

    def deviations(self, method: str) -> Deviations:
        check_choice("covariance", method, COVARIANCES)
        metric = self.measure.metric
        if not self.design.data.whole:
            return Deviations.constant(self.design, np.nan)
        if method == "delong" and not metric.is_area:
            raise InputError(f"DeLong's covariance is for areas, not {metric.name!r}. Pass covariance='jackknife'.")
        found = {"jackknife": self._jackknife, "delong": self._delong, "bootstrap": self._bootstrap}[method]()
        self.design.data.groups.warn(
            np.isnan(found.by_reading[0]).any(axis=1) & np.isfinite(self.estimate),
            f"{metric.name} has no variance, so the tests that need it are null. Without some one case it is infinite, "
            f"or undefined because {metric.undefined}.",
        )
        return found

    def part(self, whole: Deviations, method: str, cases: Array) -> Deviations:
        """Prepare a covariance to be summed over some cases only. The bootstrap's cannot be split so."""
        if method != "jackknife" or not whole.by_case:
            return whole
        design = self.design
        shifts, chosen = whole.by_case[0][0], cases[design.case]
        mean, own = whole.by_reading[0][:, 0], self.sample.by_group(shifts * chosen)
        # A case that a reading lacks shifts it by 0, which also deviates from the mean shift.
        size = design.n_cases(self.counts & chosen)[design.study]
        return Deviations(whole.by_case, (np.column_stack([mean, own]), np.column_stack([size * mean - own, -mean])))

    def _jackknife(self) -> Deviations:
        n_cases = self.n_cases_that_count[self.design.study]
        shifts = jackknife_shifts(self.sample, self.measure, self.finite, self.settings)
        shifts = shifts * self.sample.spread(root(ratio(n_cases - 1, n_cases)))
        sums = self.sample.by_group(shifts)
        return Deviations([(shifts, shifts)], (ratio(sums, n_cases)[:, None], -sums[:, None]))

    def _delong(self) -> Deviations:
        design, terms = self.design, delong_terms(self.sample, self.measure)
        a, b = terms.as_positive, terms.as_negative
        first, second, either = (self.sample.spread(np.sqrt(factor)) for factor in terms.factors)
        by_case = [(first * a,) * 2, (second * b,) * 2]
        if (design.cases_with(a != 0) & design.cases_with(b != 0)).any():
            by_case += [(either * a, either * b), (either * b, either * a)]
        unknown = 0 * (self.estimate + sum(terms.factors))[:, None]
        return Deviations(by_case, (unknown, unknown))

    def resamples(self) -> Iterator[tuple[Array, Array]]:
        """Yield each study's readings, and their estimates in each resample of its cases."""
        design, settings = self.design, self.settings
        unusable = lone_case(self.sample, self.measure) | np.isnan(self.estimate)
        gaps = np.zeros(len(unusable), dtype=bool)
        with settings.bar(design.studies.count * settings.resamples, "bootstrap") as advance:
            for study in np.unique(design.study):
                readings = design.readings_of(study)
                block = np.unique(design.block[readings], return_inverse=True)[1]
                draws = Reweighter(self.sample, self.measure, readings, block).bootstrap(settings, advance)
                gaps[readings] = np.isnan(draws).any(axis=0)
                yield readings, np.where(unusable[readings], np.nan, draws)
        warn_of_undefined_resamples(design.data.groups, gaps & ~unusable, self.measure)

    def _bootstrap(self) -> Deviations:
        width = min(int(np.bincount(self.design.study).max(initial=1)), self.settings.resamples)
        found = np.zeros((len(self.estimate), width))
        for readings, draws in self.resamples():
            usable, spread = _deviations_of_draws(draws)
            # The triangular factor has the same products, in no more rows than there are readings.
            spread = np.asarray(np.linalg.qr(spread, mode="r")) if len(spread) > width else spread
            found[readings[usable], : len(spread)], found[readings[~usable]] = spread.T, np.nan
        return Deviations([], (found, found))


def _deviations_of_draws(draws: Array) -> tuple[Array, Array]:
    """Flag the usable readings, and centre and scale the resamples in which all of those are defined."""
    usable = np.asarray(~(np.isnan(draws).all(axis=0) | np.isinf(draws).any(axis=0)))
    complete = draws[:, usable][~np.isnan(draws[:, usable]).any(axis=1)]
    if len(complete) < 2:
        return np.zeros_like(usable), np.empty((0, 0))
    moved = complete - complete[0]
    return usable, (moved - moved.mean(axis=0)) / np.sqrt(len(moved) - 1)


def covariance_of_draws(draws: Array) -> Array:
    usable, spread = _deviations_of_draws(draws)
    found = np.full((draws.shape[1],) * 2, np.nan)
    found[np.ix_(usable, usable)] = spread.T @ spread
    return found
