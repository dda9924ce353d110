"""Limits for the means of a reader study and for their differences: symmetric, or on the logit scale."""

from typing import NamedTuple

import numpy as np
import polars as pl

from dfdiag.errors import InputError
from dfdiag.inference.core.distributions import at_an_end
from dfdiag.inference.core.evaluation import Evaluation
from dfdiag.inference.core.verdicts import TestTable
from dfdiag.inference.core.wald import Columns, t_interval
from dfdiag.inference.intervals.logit import Logit, disjoint_pairs
from dfdiag.inference.intervals.mover import Mover
from dfdiag.kernels.arrays import Array
from dfdiag.metrics.measures import Rows
from dfdiag.metrics.metric import SHARE
from dfdiag.metrics.tables import Proportion


class Mean(NamedTuple):
    """Studies by sides. An `exact` side has no error, and so no interval."""

    studies: Array
    estimate: Array
    se: Array
    exact: Array


class Means:
    """Student's limits, mean ± t·se, for one measure's rows. `side` is each reading's column of a `Mean`."""

    def __init__(self, evaluation: Evaluation, side: Array, table: TestTable) -> None:
        self.evaluation, self.table, self.design = evaluation, table, table.design
        self._degenerate, self._at_a_bound = np.zeros((2, self.design.studies.count), dtype=bool)

    def interval(self, mean: Mean, df: Array) -> Columns:
        """Give the numbers of the sides' rows."""
        numbers = t_interval(mean.estimate, np.where(mean.exact, np.nan, mean.se), df, self.table.settings)
        low, high = numbers["ci_low"], numbers["ci_high"]
        reached = (at_an_end(low) | at_an_end(high)) & (self.table.measure.metric.range == SHARE)
        self._at_a_bound[mean.studies] = reached.any(axis=1)
        self._degenerate[mean.studies] = ((numbers["se"] == 0) & (low == high)).any(axis=1)
        return numbers

    def difference(self, mean: Mean, first: Array, second: Array, se: Array, df: Array) -> Columns:
        """Test each `first` side less its `second`."""
        return self.table.t_difference(mean.estimate[:, first] - mean.estimate[:, second], se, df)

    def rows(self, modalities: pl.Series) -> Rows:
        """Finish the table, and warn once of the intervals that are poor."""
        studies, name = self.design.studies, self.table.measure.name
        degenerate = f"a mean {name} has a standard error of 0, so its interval is degenerate."
        remedy = "Pass limits='logit'."
        studies.warn(self._degenerate & ~self._at_a_bound, degenerate)
        studies.warn(self._degenerate & self._at_a_bound, f"{degenerate} {remedy}")
        studies.warn(
            self._at_a_bound & ~self._degenerate,
            f"a limit of a mean {name} reaches 0 or 1, where symmetric limits and their tests err too often. {remedy}",
        )
        return self.table.rows(modalities)


class LogitMeans(Means):
    """Student's limits on the logit scale, and MOVER's for a difference."""

    def __init__(self, evaluation: Evaluation, side: Array, table: TestTable) -> None:
        super().__init__(evaluation, side, table)
        design, sample, statistic = self.design, evaluation.sample, evaluation.statistic
        if table.measure.metric.range != SHARE:
            raise InputError(
                f"limits='logit' is for a metric that lies between 0 and 1, such as an area or a rate. "
                f"Leave it out for {table.measure.name!r}."
            )
        if isinstance(statistic, Proportion):
            self._trials = design.cases_by(side, sample.cells.add(statistic.below) > 0)
        elif statistic.stratum is not None:
            self._trials = design.cases_by(side, evaluation.counted)
        else:
            some, other = sample.classes
            self._trials = disjoint_pairs(*(design.cases_by(side, entries) for entries in (some, other, some | other)))

    def _logit(self, mean: Mean, sides: Array, df: Array) -> Logit:
        trials = np.where(mean.exact[sides], np.inf, self._trials[mean.studies[:, None], sides])
        return Logit(mean.estimate[:, sides], mean.se[:, sides], trials, df)

    def interval(self, mean: Mean, df: Array) -> Columns:
        numbers = super().interval(mean, df)
        limits = self._logit(mean, np.arange(len(mean.exact)), df).limits(self.table.settings.tail)
        low, high = np.where(mean.exact, np.nan, limits)
        self._at_a_bound[mean.studies] = False
        self._degenerate[mean.studies] = ((numbers["se"] == 0) & (low == high)).any(axis=1)
        return numbers | {"ci_low": low, "ci_high": high}

    def difference(self, mean: Mean, first: Array, second: Array, se: Array, df: Array) -> Columns:
        mover = Mover(self._logit(mean, first, df), self._logit(mean, second, df), se)
        return super().difference(mean, first, second, se, df) | mover.test(self.table)
