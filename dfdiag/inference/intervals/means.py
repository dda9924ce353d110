"""The classical limits for a reader study's means and their differences: symmetric, or on the logit scale."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from dfdiag.errors import InputError, InterpretationWarning
from dfdiag.inference.core.distributions import upper_tail
from dfdiag.inference.core.evaluation import Evaluation
from dfdiag.inference.core.verdicts import TestTable
from dfdiag.inference.core.wald import Columns, t_interval
from dfdiag.inference.intervals.logit import Logit, disjoint_pairs
from dfdiag.inference.intervals.mover import Inverted, Mover
from dfdiag.kernels.arrays import Array, ratio
from dfdiag.metrics.measures import Rows
from dfdiag.metrics.metric import SHARE
from dfdiag.metrics.tables import Proportion


class Mean(NamedTuple):
    """Studies by sides. An `exact` side has no error, and so no interval."""

    studies: Array
    estimate: Array
    se: Array
    exact: Array
    # For each side: ν, the degrees of freedom of its readers' mean square, which is infinite for fixed readers;
    reader_df: Array
    # and how often a case counts, which is once for each reader if the cases are fixed.
    repeats: Array | int = 1


class Means:
    """Student's limits, mean ± t·se, for one measure's rows. `side` is each reading's column of a `Mean`."""

    # What the column `limits` shows.
    name = "t"
    # Whether this is a default, which departs from the classical method where that errs.
    is_guarded = False
    # Whether a standard error of 0 leaves a difference without a test.
    needs_spread = True

    def __init__(self, evaluation: Evaluation, side: Array, table: TestTable) -> None:
        self.evaluation, self.side, self.table, self.design = evaluation, side, table, table.design
        self.goal = np.nan if table.goal is None else table.goal
        self._degenerate = np.zeros(self.design.studies.count, dtype=bool)

    def interval(self, mean: Mean, df: Array) -> Columns:
        """Give the numbers of the sides' rows."""
        numbers = t_interval(mean.estimate, np.where(mean.exact, np.nan, mean.se), df, self.table.settings)
        self._degenerate[mean.studies] = (numbers["se"] == 0).any(axis=1)
        return numbers | self._against_goal(ratio(self.goal - mean.estimate, numbers["se"]), df)

    def _against_goal(self, deviate: Array, df: Array | float) -> Columns:
        """Test that each mean is better than the goal, which lies `deviate` standard errors above it."""
        return {"p_goal": upper_tail(-self.table.sign * deviate, df)}

    def guard(self, mean: Mean, sides: Array, se: Array, df: Array, reader_df: Array) -> tuple[Array, Array]:
        """Give the standard error and df by which to test a difference among each column of `sides`."""
        return se, df

    def difference(self, mean: Mean, sides: Array, se: Array, df: Array, reader_df: Array) -> Columns:
        """Test the first row of `sides` less the second. `reader_df` is the ν behind each standard error."""
        estimate = mean.estimate[:, sides[0]] - mean.estimate[:, sides[1]]
        return self.table.t_difference(estimate, *self.guard(mean, sides, se, df, reader_df))

    def against_readers(self, mean: Mean, mean_df: Array, se: Array, df: Array) -> Columns:
        """Test an algorithm, which is the first side, less the readers."""
        return self.difference(mean, np.array([[0], [1]]), se, df, mean.reader_df[1:])

    def rows(self, modalities: pl.Series) -> Rows:
        """Finish the table."""
        self._warn_of_no_spread(self._degenerate)
        rows = self.table.rows(modalities)
        return replace(rows, columns={**rows.columns, "limits": self.name})

    def _warn_of_no_spread(self, studies: Array) -> None:
        message = f"a mean {self.table.measure.name} has a standard error of 0, so its interval is degenerate."
        self.design.studies.warn(studies, message, InterpretationWarning)


@dataclass(frozen=True)
class _Limits(Inverted):
    logit: Logit

    def limits(self, tail: Array | float) -> tuple[Array, Array]:
        return self.logit.limits(tail)


class LogitMeans(Means):
    """Student's limits on the logit scale, and MOVER's for a difference."""

    name = "logit"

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
        logit = self._logit(mean, np.arange(len(mean.exact)), df)
        low, high = np.where(mean.exact, np.nan, logit.limits(self.table.settings.tail))
        if not np.isnan(self.goal):
            beyond = _Limits(logit).tail_at(self.goal, self.table.settings.tail)
            numbers["p_goal"] = np.where(self.table.sign * (mean.estimate - self.goal) < 0, 1 - beyond, beyond)
        self._degenerate[mean.studies] = ((numbers["se"] == 0) & (low == high)).any(axis=1)
        return numbers | {"ci_low": low, "ci_high": high}

    def difference(self, mean: Mean, sides: Array, se: Array, df: Array, reader_df: Array) -> Columns:
        mover = Mover(self._logit(mean, sides[0], df), self._logit(mean, sides[1], df), se)
        return super().difference(mean, sides, se, df, reader_df) | mover.test(self.table)
