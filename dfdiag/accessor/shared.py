"""The arguments that verbs share, as types. The docstring of `dfdiag.diag` explains them."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict

import polars as pl
from numpy.typing import ArrayLike

from dfdiag.metrics.metric import Metric

Name = Hashable
Names = Name | Sequence[Name]
Column: TypeAlias = Name | pl.Expr | pl.Series | ArrayLike | Callable[..., object]
Columns: TypeAlias = Column | Sequence[Column]
Truths: TypeAlias = Columns
ScoreColumns: TypeAlias = Columns | Mapping[Any, Column]
Average = Literal["macro", "weighted", "micro"]
Numbers = float | Sequence[float]
ByMetric = float | Mapping[str, float]
Band = Literal["pointwise", "simultaneous"]
Sense = Literal["higher", "lower"]
Missing = Literal["raise", "drop"]
Ties = Literal["half", "zero"]
Effect = Literal["random", "fixed"]
Covariance = Literal["jackknife", "delong", "bootstrap", "unbiased"]
IntervalMethod = str
AnyMetric = str | Metric | Callable[..., object]


class OfScores(TypedDict, total=False):
    by: Columns | None
    case: Column | None
    reader: Column | None
    modality: Column | None
    unit: Column | None
    positive: object
    direction: Sense | Mapping[Any, Sense]
    weight: Column | None
    weight_type: Literal["frequency", "sampling"]
    missing: Missing
    scores_as: Literal["modality", "reader"]
    exclude: object


class OfRatings(OfScores, total=False):
    labels: Literal["all"] | Sequence[object] | None


class OfEstimates(OfRatings, total=False):
    lesion_by: Columns | None
    average: Average | Sequence[Average] | None
    level: float
    resamples: int
    seed: int
    progress: bool | None


class OfMetrics(OfEstimates, total=False):
    metric: AnyMetric | Sequence[AnyMetric] | None
    threshold: object
    prevalence: Numbers | None
    ties: Ties | None
    fpr: Numbers | None
    tpr: Numbers | None
    specificity: Numbers | None
    sensitivity: Numbers | None
    rates: Numbers | None
    fp_per_case: Numbers | None
    located: Column | None
    bins: int | Sequence[int] | None
    binning: Literal["quantile", "uniform"] | None


class OfLosses(TypedDict, total=False):
    time: Column | None
    horizon: Numbers | None
    censored: object
    verified_by: Columns | None


class OfCohorts(OfLosses, total=False):
    adjust_for: str | None


class OfRatingsWithLosses(OfRatings, OfLosses, total=False): ...


class OfCohortRatings(OfRatings, OfCohorts, total=False): ...


class OfCohortEstimates(OfEstimates, OfCohorts, total=False): ...


class OfCohortMetrics(OfMetrics, OfCohorts, total=False): ...
