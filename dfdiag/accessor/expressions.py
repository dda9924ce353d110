"""`.diag` on a polars expression: estimates that polars itself computes, in any context."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl
import polars.selectors as cs

from dfdiag.accessor.shared import Sense
from dfdiag.boundary.internals import has_type
from dfdiag.errors import FunctionError, InputError, check_choice, is_number, some
from dfdiag.kernels.tally import Cells
from dfdiag.metrics.measures import choose_measures
from dfdiag.metrics.metric import Metric
from dfdiag.metrics.tables import OfTable


class ExprDiag:
    """Estimates from this score, without intervals. They work in `agg`, `over`, `rolling` and lazy plans.

    A group with a null or NaN, or on which the metric is undefined, gives null. Bad values raise polars' own error.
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
        diseased = _diseased(truth, positive)
        n_positive, n_negative = _count(diseased), _count(~diseased)
        ranks = self._score.rank("average", descending=_is_lower(direction))
        wins = (ranks * diseased.cast(pl.Float64)).sum() - n_positive * (n_positive + 1) / 2
        return self._unless_missing(wins / (n_positive * n_negative), diseased)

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
        """Give a metric of the 2x2 table. Without a `threshold`, the score must be Boolean or 0/1.

        Examples
        --------
        >>> ratings = pl.DataFrame({"truth": [0, 0, 1, 1], "score": [1, 2, 2, 3]})
        >>> ratings.select(pl.col("score").diag.metric("specificity", "truth", threshold=2)).item()
        0.5
        """
        measure, *others = choose_measures("ratings", name, {} if prevalence is None else {"prevalence": prevalence})
        if others or not isinstance(measure.statistic, OfTable):
            raise InputError(
                f"An expression gives one metric of a 2x2 table, or auc(). For {name!r}, use df.diag.metrics()."
            )
        if not (threshold is None or is_number(threshold) or isinstance(threshold, bool | str | pl.Expr)):
            raise InputError(f"threshold={threshold!r} is not usable here. Pass one score, or an expression.")
        diseased, lower = _diseased(truth, positive), _is_lower(direction)
        if threshold is None:
            called = _binary(self._score, "not 0/1: pass threshold=") != lower
        else:
            called = self._score <= threshold if lower else self._score >= threshold
        flags = (called & diseased, called & ~diseased, ~called & ~diseased, ~called & diseased)
        cells = Cells._make(_Traced(_count(cell)) for cell in flags)
        try:
            value = _Traced.unwrap(measure.statistic.formula(cells, measure.options))
        except (FunctionError, TypeError, AttributeError) as error:
            raise InputError(
                f"The formula of {measure.name!r} is not plain arithmetic. Use df.diag.metrics()."
            ) from error
        return self._unless_missing(value, diseased, called)

    def _unless_missing(self, value: pl.Expr, *others: pl.Expr) -> pl.Expr:
        # Text would be ranked alphabetically.
        is_ordered = has_type(self._score, cs.numeric() | cs.boolean() | cs.enum())
        refusal = _fail_unless(is_ordered, "the score has no order")
        known = self._score.to_physical().cast(pl.Float64, strict=False).is_not_nan()
        for other in others:
            known = known & other.is_not_null()
        # The result is named after whichever column comes first.
        complete = known.fill_null(False).all().cast(pl.Float64).replace(0.0, None)
        return complete * value.fill_nan(None) * refusal


class _Traced(np.lib.mixins.NDArrayOperatorsMixin):
    """An expression that passes for an array, so that a metric's one formula serves polars too."""

    NATIVE: dict[str, Callable[..., pl.Expr]] = {  # noqa: RUF012
        "add": pl.Expr.add,
        "subtract": pl.Expr.sub,
        "multiply": pl.Expr.mul,
        "divide": pl.Expr.truediv,
        "power": pl.Expr.pow,
        "negative": pl.Expr.neg,
        "sqrt": pl.Expr.sqrt,
        "absolute": pl.Expr.abs,
        "log": pl.Expr.log,
    }

    def __init__(self, expression: pl.Expr) -> None:
        self.expression = expression

    @staticmethod
    def unwrap(value: Any) -> pl.Expr:
        return value.expression if isinstance(value, _Traced) else pl.lit(float(value))

    def __array_ufunc__(self, function: np.ufunc, method: str, *inputs: object, **options: object) -> _Traced:
        if function.__name__ not in self.NATIVE or method != "__call__" or options:
            return NotImplemented
        return _Traced(self.NATIVE[function.__name__](*map(self.unwrap, inputs)))

    def clip(self, low: float, high: float) -> _Traced:
        return _Traced(self.expression.fill_nan(None).clip(low, high))


def _count(flags: pl.Expr) -> pl.Expr:
    return flags.sum().cast(pl.Float64)


def _is_lower(direction: str) -> bool:
    return check_choice("direction", direction, ["higher", "lower"]) == "lower"


def _fail_unless(condition: pl.Expr, message: str) -> pl.Expr:
    """Give 1, or else raise. polars has no such expression, but a failed cast shows the text that failed."""
    return pl.when(condition.all()).then(pl.lit("1")).otherwise(pl.lit(message)).cast(pl.UInt8)


def _binary(values: pl.Expr, message: str) -> pl.Expr:
    numbers = values.cast(pl.Float64, strict=False)
    usable = (numbers == 0) | (numbers == 1) | numbers.is_nan() | values.is_null()
    return numbers.fill_nan(None) == _fail_unless(usable.fill_null(False), message)


def _diseased(truth: str | pl.Expr, positive: object) -> pl.Expr:
    values = pl.col(truth) if isinstance(truth, str) else truth
    if positive is None:
        return _binary(values, "not 0/1: pass positive=")
    labels = some("positive", positive)
    values = values.cast(pl.Float64).fill_nan(None) if all(map(is_number, labels)) else values
    return pl.any_horizontal(values == label for label in labels)
