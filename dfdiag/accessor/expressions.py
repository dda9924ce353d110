"""`.diag` on a polars expression: the verbs' estimates, in any of polars' contexts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

import dfdiag.models  # noqa: F401  (registers the fitted areas)
from dfdiag.accessor.shared import Sense
from dfdiag.errors import FunctionError, InputError, as_list, check_choice, is_number, some
from dfdiag.kernels import counting
from dfdiag.kernels.arrays import Array, any_at
from dfdiag.metrics.measures import Measure, choose_measures
from dfdiag.metrics.metric import Metric
from dfdiag.metrics.tables import OfTable
from dfdiag.schema.columns import labels
from dfdiag.schema.columns.groups import Groups
from dfdiag.schema.columns.scores import Scores, missing_rows
from dfdiag.schema.columns.truth import read_truth
from dfdiag.schema.ratings.ratings import Ratings
from dfdiag.schema.results.provenance import DIRECTIONS


class ExpressionError(InputError, pl.exceptions.InvalidOperationError):
    """A refusal while polars runs a query, which is caught as either library's error."""


class ExprDiag:
    """Estimates from this score, without intervals. They work in `agg`, `over`, `rolling` and lazy plans.

    The values are read, or refused, as the verbs do it. A group with a null or NaN, or on which the metric is
    undefined, gives null. An expression of several columns gives an estimate for each.
    """

    def __init__(self, score: pl.Expr) -> None:
        self._score = score

    def auc(self, truth: str | pl.Expr = "truth", *, positive: object = None, direction: Sense = "higher") -> pl.Expr:
        """Give the area under the ROC curve, a tie counting one half.

        Examples
        --------
        >>> ratings = pl.DataFrame({"truth": [0, 0, 1, 1], "score": [1, 2, 2, 3]})
        >>> ratings.select(pl.col("score").diag.auc("truth")).item()
        0.875
        """
        (measure,) = choose_measures("ratings", "auc", {})
        return _Estimator.of(measure, positive, direction).expression(self._score, truth)

    def metric(
        self,
        name: str | Metric,
        truth: str | pl.Expr = "truth",
        *,
        threshold: object = None,
        prevalence: float | None = None,
        positive: object = None,
        direction: Sense = "higher",
    ) -> pl.Expr:
        """Give a metric of the 2x2 table, or `net_benefit`.

        Without a `threshold`, the score must hold calls: Boolean, 0/1 or the truth's labels.

        Examples
        --------
        >>> ratings = pl.DataFrame({"truth": [0, 0, 1, 1], "score": [1, 2, 2, 3]})
        >>> ratings.select(pl.col("score").diag.metric("specificity", "truth", threshold=2)).item()
        0.5
        """
        varies = isinstance(threshold, pl.Expr)
        if not varies and (isinstance(threshold, dict | pl.DataFrame) or len(as_list(threshold)) != 1):
            raise InputError(f"threshold={threshold!r} is not usable here. Pass one score, or an expression.")
        options = {"threshold": None if varies else threshold, "prevalence": prevalence}
        measure, *others = choose_measures("ratings", name, {key: v for key, v in options.items() if v is not None})
        if others or not isinstance(measure.statistic, OfTable):
            raise InputError(
                f"An expression gives one metric of a 2x2 table, or auc(). For {name!r}, use df.diag.metrics()."
            )
        if isinstance(at := measure.options.get("threshold"), float) and not is_number(at):
            raise InputError(f"threshold={at!r} is not a number. Pass one.")
        estimator = _Estimator.of(measure, positive, direction)
        if not isinstance(threshold, pl.Expr):
            return estimator.expression(self._score, truth)
        is_nan = threshold.to_physical().cast(pl.Float64, strict=False).is_nan().fill_null(False)
        called = self._score <= threshold if estimator.lower else self._score >= threshold
        return estimator.expression(self._score, truth, pl.when(~is_nan).then(called))


@dataclass(frozen=True)
class _Estimator:
    """Takes each group's rows as lists, so that polars hands over many whole groups in one call."""

    measure: Measure
    positive: object
    lower: bool

    @classmethod
    def of(cls, measure: Measure, positive: object, direction: str) -> _Estimator:
        wanted = None if positive is None else some("positive", positive)
        return cls(measure, wanted, check_choice("direction", direction, DIRECTIONS) == "lower")

    def expression(self, score: pl.Expr, truth: str | pl.Expr, *called: pl.Expr) -> pl.Expr:
        columns = (score, pl.col(truth) if isinstance(truth, str) else truth, *called)
        return pl.map_batches([column.implode() for column in columns], self, pl.Float64, is_elementwise=True)

    def __call__(self, lists: Sequence[pl.Series]) -> pl.Series:
        try:
            return pl.Series(self._estimates(lists), dtype=pl.Float64).fill_nan(None)
        except InputError as error:
            raise ExpressionError(str(error)) from None
        except FunctionError as error:
            raise ExpressionError(f"The formula of {self.measure.name!r} failed: {error}") from error

    def _estimates(self, lists: Sequence[pl.Series]) -> Array:
        sizes, count = lists[0].list.len(), len(lists[0])
        if not all(other.list.len().equals(sizes) for other in lists):
            raise InputError("The truth and the score differ in length. Filter both alike, or filter the frame.")
        group = np.repeat(np.arange(count), sizes.to_numpy())
        columns = [values.explode(empty_as_null=False) for values in lists]
        gaps = np.logical_or.reduce([_gaps(values) for values in columns])
        score, truth, *called = (values.filter(~gaps) for values in columns)
        positive, known = read_truth(truth, self.positive, quiet=True)
        scores = Scores(score, self.lower)
        if called:
            scores.oriented  # noqa: B018  # refuses scores with no order
            scores = Scores(called[0])
        groups, source = Groups((pl.Series("group", np.arange(count)),)), np.zeros(count, dtype=np.int64)
        ratings = Ratings(groups, group[~gaps], positive, known, [scores], source, None, column=pl.Series)
        items = ratings.items(scores.oriented) if called else self.measure.items(ratings)
        values = self.measure.statistic.value(counting.tally(items), self.measure.options)
        return np.where(any_at(group[gaps], count), np.nan, values)


def _gaps(values: pl.Series) -> Array:
    """Flag null and NaN, and refuse blank text."""
    if (gaps := missing_rows(values)) is None:
        return np.zeros(len(values), dtype=bool)
    if labels.is_text(values) and gaps.sum() > values.null_count():
        raise InputError(f"Column {values.name!r} is blank in some rows. Fill them in, or filter them out.")
    return gaps
