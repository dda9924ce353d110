"""One measure in every group: its estimates, and how they move when cases are dropped or resampled."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property

import numpy as np

from dfdiag.errors import FunctionError, InputError
from dfdiag.inference.core.sample import Sample
from dfdiag.inference.core.settings import Settings
from dfdiag.inference.variance.influence import Influence
from dfdiag.inference.variance.jackknife import area_shifts
from dfdiag.inference.variance.reweighting import Reweighted
from dfdiag.kernels import codes, segments
from dfdiag.kernels.arrays import Array, ratio
from dfdiag.kernels.resampling import Advance
from dfdiag.metrics.measures import Measure
from dfdiag.metrics.options import tie_credit
from dfdiag.metrics.statistics import Area, OfSteps, OfSums
from dfdiag.metrics.tables import Cells, OfTable, Proportion
from dfdiag.schema.columns.cases import CaseIndex

ROUNDING = 2e-15


class Evaluation:
    def __init__(
        self,
        sample: Sample,
        measure: Measure,
        settings: Settings,
        known: tuple[Array, Array | None] | None = None,
        if_undefined: str = "",
    ) -> None:
        """`known` is what the statistic's `with_se` would give."""
        self.sample, self.measure, self.settings = sample, measure, settings
        self.statistic, self.groups = measure.statistic, sample.study.groups
        if known is None and isinstance(self.statistic, Area):
            known = sample.pairings(tie_credit(measure.options)).area, None
        with self.naming(np.arange(self.groups.count)):
            self.estimate, self.model_se = known or self.statistic.with_se(sample.tally, measure.options)
        self.groups.warn(
            np.isnan(self.estimate), f"{measure.name} is undefined, because {self.statistic.undefined}.{if_undefined}"
        )

    @contextmanager
    def naming(self, groups: Array, when: str = "") -> Iterator[None]:
        """Say where a caller's function failed, on tallies that repeat these groups."""
        try:
            yield
        except FunctionError as error:
            where = self.groups.describe(groups[[error.position % len(groups)]])
            message = f"In {where}{when}, the function of the metric {self.measure.name!r} {error}"
            raise InputError(message) from error.__cause__

    @property
    def case_index(self) -> CaseIndex:
        return self.sample.case_index

    @property
    def finite(self) -> Array:
        """The estimates, with NaN for an infinite ratio, which has no variance."""
        return np.where(np.isfinite(self.estimate), self.estimate, np.nan)

    @cached_property
    def counted(self) -> Array:
        """Flag the entries that count: for a sensitivity only the diseased, for a specificity the normal."""
        if self.statistic.stratum is None:
            return np.ones(self.case_index.size, dtype=bool)
        return self.sample.classes[self.statistic.stratum == "normal"]

    @cached_property
    def depends_on_prevalence(self) -> bool:
        if self.statistic.depends_on_prevalence is not None:
            return self.statistic.depends_on_prevalence
        tripled = replace(self.sample.tally, positives=3.0 * self.sample.tally.positives)
        try:
            found = self.statistic.value(tripled, self.measure.options)
        except FunctionError:
            return True
        return not np.allclose(found, self.estimate, 1e-9, 1e-12, equal_nan=True)

    @property
    def draws_classes_apart(self) -> bool:
        """Fixing the sizes of the classes would hide the part of an error that comes from the prevalence."""
        return not (self.sample.study.sampled or self.depends_on_prevalence)

    def warn_if_too_sure(self) -> None:
        """Warn where an interval is known to cover too seldom, whichever the method."""

    def sizes(self) -> tuple[Array, Array]:
        return self.sample.sizes(self.statistic)

    def linear_variance(self) -> Array:
        if isinstance(self.statistic, Area) and not self.sample.is_by_case:
            return self.sample.pairings(tie_credit(self.measure.options)).variance
        return self.linear().variance

    def linear(self) -> Influence:
        """Give the deviations that have a closed form: an area's or, under sampling weights, also a rate's."""
        sample, case_index = self.sample, self.case_index
        if isinstance(self.statistic, Proportion):
            above, below = sample.cells.add(self.statistic.above), sample.cells.add(self.statistic.below)
            shares = ratio(above - case_index.spread(self.estimate) * below, case_index.spread(case_index.total(below)))
            return Influence.of_shares(case_index, shares)
        terms = sample.area_terms(tie_credit(self.measure.options))
        if sample.study.sampled:
            return Influence.of_shares(
                case_index, np.add(*terms) + case_index.spread(np.where(self.resampleable, 0, np.nan))
            )
        return Influence.of_classes(case_index, terms, sample.classes)

    def shifts(self, wanted: Array | bool = True) -> Array:
        """Return, for each entry of the case index, how its group's estimate changes when that case is dropped."""
        sample, case_index, estimate = self.sample, self.case_index, np.where(wanted, self.finite, np.nan)
        if isinstance(self.statistic, Area):
            return area_shifts(sample, estimate, tie_credit(self.measure.options))
        if isinstance(self.statistic, OfTable):
            rest = (
                case_index.spread(total) - own for total, own in zip(Cells.of(sample.tally), sample.cells, strict=True)
            )
            with self.naming(case_index.group, ", without one case"):
                dropped = self.statistic.formula(Cells(*rest), self.measure.options)
        elif isinstance(self.statistic, OfSums):
            sides = (sample.positive, ~sample.positive)
            terms = self.statistic.terms(sample.tally.score.astype(np.float64))
            own = np.add(*map(sample.by_case, sides, terms)), *map(sample.by_case, sides)
            sums = zip(self.statistic.sums(sample.tally), own, strict=True)
            dropped = self.statistic.formula(*(case_index.spread(total) - part for total, part in sums))
        elif isinstance(self.statistic, OfSteps) and (dropping := sample.dropping()).is_quick:
            dropped = self.statistic.without(dropping, self.measure.options)
            # These come by another sum than the estimate, so no change may show as rounding.
            dropped = np.where(
                np.abs(dropped - case_index.spread(estimate)) < ROUNDING, case_index.spread(estimate), dropped
            )
        else:
            dropped = np.full(case_index.size, np.nan)
            with self.settings.bar(len(estimate), "jackknife") as advance:
                for group in np.flatnonzero(np.isfinite(estimate))[:, None]:
                    entries = slice(*case_index.offsets[group[0] : group[0] + 2])
                    cases = self.reweighted(group, np.zeros(1, dtype=np.int64), apart=False)
                    with self.naming(group, ", without one case"):
                        dropped[entries] = cases.cases.leave_one_out(cases, cases.width)[:, 0]
                    advance(1)
        # An infinite ratio has no variance.
        return np.where(np.isfinite(dropped), dropped, np.nan) - case_index.spread(estimate)

    @cached_property
    def resampleable(self) -> Array:
        """Flag the defined groups, unless a class that matters has one case, which every resample would repeat."""
        diseased, normal = (self.case_index.total(cases) == 1 for cases in self.sample.classes)
        lone = {"diseased": diseased, "normal": normal, None: diseased | normal}[self.statistic.stratum]
        return ~lone & ~np.isnan(self.estimate)

    def resamples(self, sets: Sequence[Array], block: Array | None = None) -> Iterator[tuple[Array, Array]]:
        """Yield each set of groups, and their estimates in each resample of their cases.

        `block` numbers the groups alike if cases link them. Each block is resampled apart.
        """
        settings, gaps = self.settings, np.zeros(self.groups.count, dtype=bool)
        with settings.bar(len(sets) * settings.resamples, "bootstrap") as advance:
            for groups in sets:
                own = np.zeros(len(groups)) if block is None else codes.densify(block[groups])[0]
                draws = self.draws(groups, own.astype(np.int64), advance)
                gaps[groups] = np.isnan(draws).any(axis=0)
                yield groups, np.where(self.resampleable[groups], draws, np.nan)
        message = f"{self.measure.name} is undefined in some resamples. Its interval rests on the others."
        self.groups.warn(gaps & self.resampleable, message)

    def draws(self, groups: Array, block: Array, advance: Advance) -> Array:
        cases = self.reweighted(groups, block, apart=self.draws_classes_apart)
        with self.naming(groups, ", in a resample"):
            return cases.cases.bootstrap(cases, cases.width, self.settings.resamples, self.settings.seed, advance)

    def reweighted(self, groups: Array, block: Array, *, apart: bool) -> Reweighted:
        """Make a stratum of each block or, if `apart`, of its diseased cases and of its others."""
        offsets, entries = segments.select(self.case_index.offsets, groups)
        stratum = 2 * segments.spread(block, offsets) + (self.case_index.diseased[entries] & apart)
        return Reweighted(self.sample, self.measure, groups, stratum)
