"""The `.diag` namespace: every verb in one class."""

from typing import Any, overload

import pandas as pd
import polars as pl
from polars.dataframe.group_by import DynamicGroupBy, GroupBy
from polars.lazyframe.group_by import LazyGroupBy

from dfdiag.accessor.agreement import AgreementVerbs
from dfdiag.accessor.base import Frame
from dfdiag.accessor.charts import ChartVerbs
from dfdiag.accessor.classifiers import ClassifierVerbs
from dfdiag.accessor.curves import CurveVerbs
from dfdiag.accessor.estimates import EstimateVerbs
from dfdiag.accessor.findings import FindingsVerbs
from dfdiag.accessor.models import ModelVerbs
from dfdiag.accessor.planning import PlanningVerbs
from dfdiag.accessor.ratings import RatingsVerbs
from dfdiag.accessor.reader_study import ReaderStudyVerbs
from dfdiag.accessor.regression import RegressionVerbs
from dfdiag.accessor.reporting import ReportVerbs
from dfdiag.accessor.reviews import ReviewVerbs


class Diag(
    RatingsVerbs[Frame],
    FindingsVerbs[Frame],
    ClassifierVerbs[Frame],
    CurveVerbs[Frame],
    EstimateVerbs[Frame],
    ReaderStudyVerbs[Frame],
    AgreementVerbs[Frame],
    PlanningVerbs[Frame],
    RegressionVerbs[Frame],
    ModelVerbs[Frame],
    ReviewVerbs[Frame],
    ChartVerbs[Frame],
    ReportVerbs[Frame],
):
    """The verbs of `df.diag`. All but `plot` and `report` return a tidy frame, of the same library as this one."""


@overload
def diag(frame: pl.DataFrame | pl.LazyFrame | GroupBy | DynamicGroupBy | LazyGroupBy) -> Diag[pl.DataFrame]: ...
@overload
def diag(frame: pd.DataFrame) -> Diag[pd.DataFrame]: ...
@overload  # without pandas-stubs, a type checker takes the overload above for Any
def diag(frame: Any) -> Diag[Any]: ...  # type: ignore[overload-cannot-match, unused-ignore]
def diag(frame: Any) -> Diag[Any]:
    """Return the same namespace as `frame.diag`, in a form that type checkers and editors can follow.

    `frame` is a pandas, polars or Dask frame, a group-by or time windows of one, an Arrow table, or anything with
    `__arrow_c_stream__`, such as a DuckDB relation. Each verb returns a tidy frame of the same library (polars, for a
    stream), and never changes its input.

    The verbs share the arguments below. A verb on ratings takes those from `by` to `exclude` as `**shared`. `auc` also
    takes those up to `progress`, and a verb that estimates or tests any metric takes those up to `binning`. The
    rest are for cohorts: `time`, `horizon`, `censored` and `verified_by` serve `auc`, `metrics`, `compare`, `roc`,
    `pr`, `confusion`, `calibration` and `decision_curve`, and `adjust_for` the first four.

    Other Parameters
    ----------------
    truth : column or list of columns
        The reference standard. Any column is a name, a polars expression or selector, `pd.col(...)`, a function of the
        frame, a Series (aligned by its index in pandas) or an array. It is worked out on the whole frame, before
        grouping. In a polars expression, a pandas frame's NaN is null, and ordered categories compare in their own
        order. A Dask frame takes only names, functions and its own Series. A list has a column for each label, and
        goes with a list of scores. The two are paired by name if the names show every pair, and otherwise by position.
    score : column, list of columns, or dict of columns by class
        The rating or score. A list is stacked, its names becoming a key. The rows of one `case` are then its units.
        With a dict each class is set against the rest, under the key `label`, and without a threshold the largest
        decides.
    by : column or list of columns, optional
        The keys. On ratings and marks they default to whichever of `modality` and `reader` exist. On findings they are
        added to the frame's own, and on a curve they replace them. A `pd.Grouper` makes time windows. As in pandas,
        `groupby(...).resample(...)` starts its windows anew in each group.
    case : column, optional
        The case's id. Several rows of one case are a cluster. By default it is the one column that is named like a
        case or a patient and whose ids repeat, or else `case`, if there is such a column. The truth, a score or the
        weight is never taken for the case, the reader or the modality because of its name.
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
    scores_as : {"modality", "reader"}
        What a list of score columns has a column for, and so the name of that key.
    exclude : value or list, optional
        Truth values whose rows are left out, label by label. `None` in the list stands for a blank.
    labels : "all", list or "top", optional
        The score is a predicted class. Each of these classes is set against the rest, under the key `label`.
        `"top"` takes a column for each class: the largest is the score, and the truth is whether it is right.
    lesion_by : column or list of columns, optional
        On findings, lesion columns whose subgroups each keep all the cases and false marks.
    average : {"macro", "weighted", "micro"}, optional
        One estimate over the keys `label` and `iou`: their mean, that weighted by their positives, or the metric of all
        their rows together.
    level : float
        The confidence level. Tests are two-sided at `1 - level`, or one-sided at half of that.
    resamples : int
        The size of a bootstrap, at most 1,000,000.
    seed : int
        Fixes a bootstrap's draws, whatever the order of the rows.
    progress : bool, optional
        By default a bar shows on a terminal or in a notebook once work passes two seconds.
    metric : str, Metric, function, or a list of those, optional
        A name in any letter case, a `dfdiag.Metric`, or a `function(truth, score)`. By default `auc` for ratings and
        `afroc` for findings. The options that are given appear as columns after `metric`.
    threshold : score, list of scores, dict, Series or frame, optional
        A row is called positive from this score on. Without it the score must be a decision: Boolean, 0/1, or the
        truth's labels. A dict is by score column or by a key's values. A frame with a column `threshold`, as `cutoff`
        gives, is matched on the keys that it shares, and a pandas Series on its index; a Series with a default index,
        or that of `quantile`, is a list. A cutoff brings its `direction` along, and is refused for a marker other than
        the one that its `score_column` or `modality` names. Drop that column to apply it to any score. A score that is
        an array or is computed in the call is not checked. Where a test's readings have different thresholds, its
        column `threshold` lists them as text. In pandas, a column of integers with nulls comes back as `Int64`.
    prevalence : float or list of float, optional
        Restates the metrics that depend on it, such as `ppv`, for a population with this share of diseased cases.
    ties : {"half", "zero"}, optional
        What a tie between a diseased and a normal score counts in an area. One half, the default, gives the
        trapezoids'.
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
    fp_per_case : (low, high), optional
        The range of `froc_area`, over which a curve is flat past its last point. Curves that end apart need one to be
        tested against each other.
    located : column, optional
        Whether a diseased case's mark was on the lesion; by default `located`. Normal cases may leave it null.
    bins : int, optional
        How many bins of probability there are; by default 10, and at most 10,000.
    binning : {"quantile", "uniform"}, optional
        Whether the bins of `ece` have equal counts, the default, or equal widths.
    time : column, optional
        The time from entry to the event or to the end of follow-up. The truth is then the status at that time, and
        cases are weighted for those that were censored, which must be unrelated to score and outcome within a group.
    horizon : float or list of float, optional
        A case is positive if its event came by this time. It becomes the last key.
    censored : label or list of labels, optional
        The status that means follow-up ended with no event. Any other that is not `positive` is a competing event, and
        such a case is negative. Needed unless the status has only two values.
    verified_by : column or list of columns, optional
        A null truth was not verified, for reasons that these columns hold. Verified cases are weighted for the others
        that have the same values, which is Begg and Greenes' correction. The result's column `verified_by` names them.
    adjust_for : str, optional
        A formula of covariates, such as `"age + sex"`. The curve and its areas are then among cases alike in these.
        The result's column `adjusted_for` holds it.

    Examples
    --------
    >>> ratings = pd.DataFrame({"truth": [0, 0, 1, 1], "score": [1, 2, 2, 3]})
    >>> dfdiag.diag(ratings).auc()["estimate"].item()
    0.875
    """
    return Diag(frame)
