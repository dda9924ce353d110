"""One measure's estimate in every group, and what its variance rests on."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property

import numpy as np

from dfdiag.errors import FunctionError, InputError, UndefinedWarning
from dfdiag.inference.core.sample import Sample
from dfdiag.inference.core.settings import Settings
from dfdiag.kernels.arrays import Array
from dfdiag.metrics.measures import Measure
from dfdiag.metrics.options import tie_credit
from dfdiag.metrics.statistics import Area
from dfdiag.schema.columns.cases import CaseIndex
from dfdiag.schema.ratings.averaged import Averaged


class Evaluation:
    """A measure's estimates on a sample. The methods of `variance/` and `intervals/` start from this."""

    def __init__(
        self,
        sample: Sample,
        measure: Measure,
        settings: Settings,
        known: tuple[Array, Array | None] | None = None,
        if_undefined: str | None = "",
    ) -> None:
        """`known` is what the statistic's `with_se` would give. `if_undefined` ends the warning; None omits it."""
        self.sample, self.measure, self.settings = sample, measure, settings
        self.statistic, self.groups, self.tie = measure.statistic, sample.study.groups, tie_credit(measure.options)
        if known is None and isinstance(self.statistic, Area):
            known = sample.area(self.tie), None
        with self.naming(np.arange(self.groups.count)):
            self.estimate, self.model_se = known or self.statistic.with_se(sample.tally, measure.options)
        if if_undefined is not None:
            message = f"{measure.name} is undefined, because {self.statistic.undefined}.{if_undefined}"
            self.groups.warn(np.isnan(self.estimate), message, UndefinedWarning)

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
        """The cases of each group."""
        return self.sample.case_index

    @property
    def is_average(self) -> bool:
        """Whether the estimate is over several labels."""
        return isinstance(self.sample.study, Averaged)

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
        """Whether the estimate changes with the share of positives. A caller's function is tried on the data."""
        if self.statistic.depends_on_prevalence is not None:
            return self.statistic.depends_on_prevalence
        tripled = replace(self.sample.tally, positives=3.0 * self.sample.tally.positives)
        try:
            changed = self.statistic.value(tripled, self.measure.options)
        except FunctionError:
            return True
        return not np.allclose(changed, self.estimate, 1e-9, 1e-12, equal_nan=True)

    def sizes(self) -> tuple[Array, Array]:
        """Count each group's positives and negatives, whatever their weights."""
        sample = self.sample
        if isinstance(self.statistic, Area) and not sample.is_by_case and sample.items.weight is None:
            pairings = sample.pairings(self.tie)  # which spares an area its tally
            return pairings.n_positive, pairings.n_negative
        return sample.sizes(self.statistic)

    @cached_property
    def resampleable(self) -> Array:
        """Flag the defined groups, unless a class that matters has one case, which every resample would repeat."""
        diseased, normal = (self.case_index.total(cases) == 1 for cases in self.sample.classes)
        lone = {"diseased": diseased, "normal": normal, None: diseased | normal}[self.statistic.stratum]
        return ~lone & ~np.isnan(self.estimate)
