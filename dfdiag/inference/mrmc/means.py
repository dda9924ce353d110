"""Limits for the means of a reader study and for their differences: symmetric, or on the logit scale."""

from typing import NamedTuple

import numpy as np
import polars as pl

from dfdiag.errors import InputError
from dfdiag.inference.core.distributions import Logit, Mover, at_an_end, disjoint_pairs
from dfdiag.inference.core.evaluation import Evaluation
from dfdiag.inference.core.verdicts import TestTable, t_interval
from dfdiag.kernels.arrays import Array
from dfdiag.metrics.measures import Rows
from dfdiag.metrics.metric import SHARE
from dfdiag.metrics.tables import Proportion

LIMITS = ("t", "logit")


class Mean(NamedTuple):
    """Studies by sides. An `exact` side has no error, and so no interval."""

    studies: Array
    estimate: Array
    se: Array
    exact: Array


class Means:
    """Gives the numbers of one measure's rows, and warns once of the intervals that are poor."""

    def __init__(self, found: Evaluation, side: Array, table: TestTable, limits: str) -> None:
        self.found, self.table, self.design, metric = found, table, table.design, found.measure.metric
        self._bounded = metric.range == SHARE
        if limits == "logit" and not self._bounded:
            raise InputError(
                f"limits='logit' is for a metric that lies between 0 and 1, such as an area or a rate. "
                f"Leave it out for {metric.name!r}."
            )
        self._trials = self._count_trials(side) if limits == "logit" else None
        self._degenerate, self._at_a_bound = np.zeros((2, self.design.studies.count), dtype=bool)

    def _count_trials(self, side: Array) -> Array:
        design, sample, statistic = self.design, self.found.sample, self.found.statistic
        if isinstance(statistic, Proportion):
            return design.cases_by(side, sample.cells.add(statistic.below) > 0)
        if statistic.stratum is not None:
            return design.cases_by(side, self.found.counted)
        some, other = sample.classes
        return disjoint_pairs(*(design.cases_by(side, entries) for entries in (some, other, some | other)))

    def _logit(self, mean: Mean, sides: Array, df: Array) -> Logit:
        assert self._trials is not None
        trials = np.where(mean.exact[sides], np.inf, self._trials[mean.studies[:, None], sides])
        return Logit(mean.estimate[:, sides], mean.se[:, sides], trials, df)

    def interval(self, mean: Mean, df: Array) -> dict[str, Array]:
        numbers = t_interval(mean.estimate, np.where(mean.exact, np.nan, mean.se), df, self.table.settings)
        if self._trials is not None:
            limits = self._logit(mean, np.arange(len(mean.exact)), df).limits(self.table.settings.tail)
            numbers["ci_low"], numbers["ci_high"] = np.where(mean.exact, np.nan, limits)
        low, high = numbers["ci_low"], numbers["ci_high"]
        reached = (at_an_end(low) | at_an_end(high)) & (self._trials is None) & self._bounded
        self._at_a_bound[mean.studies] = reached.any(axis=1)
        self._degenerate[mean.studies] = ((numbers["se"] == 0) & (low == high)).any(axis=1)
        return numbers

    def difference(self, mean: Mean, first: Array, second: Array, se: Array, df: Array) -> dict[str, Array]:
        numbers = self.table.t_difference(mean.estimate[:, first] - mean.estimate[:, second], se, df)
        if self._trials is None:
            return numbers
        mover = Mover(self._logit(mean, first, df), self._logit(mean, second, df), se)
        return numbers | self.table.mover_difference(mover)

    def rows(self, modalities: pl.Series) -> Rows:
        studies, name = self.design.studies, self.found.measure.name
        degenerate = f"a mean {name} has a standard error of 0, so its interval is degenerate."
        remedy = "Pass limits='logit'."
        studies.warn(self._degenerate & ~self._at_a_bound, degenerate)
        studies.warn(self._degenerate & self._at_a_bound, f"{degenerate} {remedy}")
        studies.warn(
            self._at_a_bound & ~self._degenerate,
            f"a limit of a mean {name} reaches 0 or 1, where symmetric limits and their tests err too often. {remedy}",
        )
        return self.table.rows(modalities)
