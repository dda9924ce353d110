"""The arguments that verbs share: their types, and the one source of their help."""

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
IntervalMethod = Literal["auto", "wilson", "exact", "log", "delong", "logit", "jackknife", "bootstrap"]
AnyMetric = str | Metric | Callable[..., object]


class OfRatings(TypedDict, total=False):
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
    labels: Literal["all"] | Sequence[object] | None
    exclude: object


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
    located: Column | None
    bins: int | Sequence[int] | None
    binning: Literal["quantile", "uniform"] | None


# A verb's help gains the entries for those of its arguments that it does not explain itself.
HELP = """
truth : column or list of columns
    The reference standard. Any column is a name, a polars expression or selector, `pd.col(...)`, a function of the
    frame, a Series (aligned by its index in pandas) or an array. It is worked out on the whole frame, before grouping.
    A list has a column for each label, and goes with a list of scores.
score : column, list of columns, or dict of columns by class
    The rating or score. A list is stacked, its names becoming a key. The rows of one `case` are then its units.
    With a dict each class is set against the rest, under the key `label`, and without a threshold the largest decides.
scores_as : {"modality", "reader"}
    What a list of score columns has a column for, and so the name of that key.
labels : "all" or list, optional
    The score is a predicted class. Each of these classes is set against the rest, under the key `label`.
exclude : value or list, optional
    Truth values whose rows are left out, label by label. `None` in the list stands for a blank.
average : {"macro", "weighted", "micro"}, optional
    One estimate over the keys `label` and `iou`: their mean, that weighted by their positives, or the metric of all
    their rows together.
bins : int, optional
    How many bins of probability there are; by default 10.
binning : {"quantile", "uniform"}, optional
    Whether the bins of `ece` have equal counts, the default, or equal widths.
by : column or list of columns, optional
    The keys. On ratings and marks they default to whichever of `modality` and `reader` exist. On findings they are
    added to the frame's own, and on a curve they replace them.
case : column, optional
    The case's id; by default `case`, if there is such a column. Several rows of one case are a cluster.
reader : column, optional
    Who read the case; by default `reader`, if there is such a column.
modality : column, optional
    How the case was read; by default `modality`, if there is such a column.
unit : column, optional
    Tells apart several rows of one case in one reading, such as eyes or regions.
positive : label or list of labels, optional
    The truth that means diseased. Needed unless the truth is Boolean or 0/1.
direction : {"higher", "lower"}, or a dict of those by score column
    `"higher"` calls a score at or above a threshold positive; `"lower"`, at or below.
weight : column, optional
    A row of weight 3 is three independent cases. Fractions give no interval.
weight_type : {"frequency", "sampling"}
    With `"sampling"` a weight is the inverse of the chance of being sampled, and need not be whole. `metrics`,
    `compare`, `confusion` and the curves allow for that, and other verbs refuse it.
missing : {"raise", "drop"}
    `"drop"` leaves out the rows with no truth or score, with a warning.
lesion_by : column or list of columns, optional
    On findings, lesion columns whose subgroups each keep all the cases and false marks.
level : float
    The confidence level. Tests are two-sided at `1 - level`, or one-sided at half of that.
resamples : int
    The size of a bootstrap.
seed : int
    Fixes a bootstrap's draws, whatever the order of the rows.
progress : bool, optional
    By default a bar shows on a terminal or in a notebook once work passes two seconds.
metric : str, Metric, function, or a list of those, optional
    A name in any letter case, a `dfdiag.Metric`, or a `function(truth, score)`. By default `auc` for ratings and
    `afroc` for findings. The options that are given appear as columns after `metric`.
threshold : score, list of scores, dict, Series or frame, optional
    A row is called positive from this score on. Without it the score must be a decision: Boolean, 0/1, or the truth's
    labels. A dict is by score column or by a key's values. A frame with a column `threshold`, as `cutoff` gives, is
    matched on the keys that it shares, and a pandas Series on its index.
prevalence : float or list of float, optional
    Restates the metrics that depend on it, such as `ppv`, for a population with this share of diseased cases.
ties : {"half", "zero"}, optional
    What a tie between a diseased and a normal score counts in an area. One half, the default, gives the trapezoids'.
fpr : (low, high), or float, optional
    The range of a partial area, or where `pcl` is read.
tpr : (low, high), optional
    The range of a partial area to the right of the curve.
specificity : float or list of float, optional
    Where `sensitivity_at_specificity` is read.
sensitivity : float or list of float, optional
    Where `specificity_at_sensitivity` is read.
rates : list of float, optional
    The false marks per case over which `cpm` averages; by default 1/8, 1/4, ..., 8.
located : column, optional
    Whether a diseased case's mark was on the lesion; by default `located`. Normal cases may leave it null.
interval : {"auto", "wilson", "exact", "log", "delong", "logit", "jackknife", "bootstrap"} or None
    A metric that the method does not apply to gets its default. None gives estimates alone, and is fastest.
    `"logit"` is for areas, and holds its level near 0 and 1.
reference : optional
    The modality to subtract from each of the others. Without it, every pair is tested.
goal : float, or dict by metric, optional
    Test that the metric is better than this, on one side. It adds the columns `goal, p_goal, meets_goal`.
band : {"pointwise", "simultaneous"}, optional
    Adds `tpr_low, tpr_high`: limits that hold at any one point, or for the whole curve at once.
margin : float, or dict by metric, optional
    Also test that each modality is worse than `reference` by less than this.
readers : {"random", "fixed"}
    Whether the conclusion is to hold for other readers.
cases : {"random", "fixed"}
    Whether the conclusion is to hold for other cases.
covariance : {"jackknife", "delong", "bootstrap", "unbiased"}
    How the covariance over cases is estimated. DeLong's is for areas, and Gallas's unbiased one for areas,
    proportions and means.
limits : {"t", "logit"}
    Symmetric limits, or limits that stay within 0 and 1, for a metric that does. With those, a difference takes its
    limits and p values from MOVER.
effect : float or list of float
    The true difference between two modalities. With a `margin`, a positive one favours the new modality.
n_readers : int or list of int
    The planned readers, over all the blocks.
blocks : int or list of int, optional
    Plan a split plot: this many equal blocks, each with its own readers and cases. By default there is one.
"""
