"""Verbs on curves. On a curve, `by` replaces the keys."""

from __future__ import annotations

from typing import Literal, Unpack

from dfdiag.accessor.base import Frame, Verbs
from dfdiag.accessor.shared import (
    Columns,
    Names,
    Numbers,
    OfRatings,
    ScoreColumns,
    Truths,
)
from dfdiag.boundary.polars_table import PolarsTable
from dfdiag.curves import coordinates, measure
from dfdiag.curves.average import average
from dfdiag.curves.cutoff import best_points, cutoff_frame
from dfdiag.errors import InputError, check_choice
from dfdiag.inference.core.settings import Settings
from dfdiag.inference.optimism import validation
from dfdiag.metrics.cutoffs import choose_rule
from dfdiag.metrics.metric import Metric
from dfdiag.schema.curve import read_curves


class CurveVerbs(Verbs[Frame]):
    def average(
        self,
        over: Names = "reader",
        angle: float = 0,
        *,
        by: Columns | None = None,
    ) -> Frame:
        """Average curves over a key. For ROC and AFROC curves, the average's area is exactly the mean of the areas.

        A curve that a filter cut short is refused. The average has no band, and a warning says so if the curves had.

        Parameters
        ----------
        over : str or list of str
            The key to average over.
        angle : float
            Degrees from 0 (the mean `tpr` at each `fpr`) to 90 (the mean `fpr` at each `tpr`). FROC and LROC curves
            average at 0 only, FROC over the range that all of them reach.
        by : column or list of columns, optional
            The keys that tell the curves apart, in place of the frame's own.

        Returns
        -------
        DataFrame
            The other keys, then `curve, threshold` (null), the two coordinates and `n_curves`; then any of `last`,
            `direction` and `clustered`.

        References
        ----------
        - Chen and Samuelson 2014. British Journal of Radiology 87:20140016.

        Examples
        --------
        >>> dfdiag.simulate.ratings(n_readers=3).diag.roc().diag.average().row(-1)
        ('B', 'roc', None, 1.0, 1.0, 3)
        """
        table, keys = self._keyed(by)
        return table.restore(average(read_curves(table, keys), over, angle))

    def area(
        self,
        *,
        fpr: tuple[float, float] | None = None,
        tpr: tuple[float, float] | None = None,
        by: Columns | None = None,
    ) -> Frame:
        """Integrate each curve by trapezoids. For an interval, use `metrics` on the ratings or findings.

        A curve that a filter cut short is refused.

        Parameters
        ----------
        fpr, tpr : (low, high), optional
            Give the partial area: under the curve in a range of `fpr`, or to its right in a range of `tpr`.
        by : column or list of columns, optional
            The keys that tell the curves apart, in place of the frame's own.

        Returns
        -------
        DataFrame
            The keys, then `metric, estimate`.

        Examples
        --------
        >>> curve = pl.DataFrame({"truth": [0, 0, 1, 1], "score": [1, 2, 2, 3]}).diag.roc()
        >>> curve.diag.area().row(0), curve.diag.area(fpr=(0, 0.5)).row(0)
        (('auc', 0.875), ('partial_auc', 0.375))
        """
        table, keys = self._keyed(by)
        return table.restore(measure.area(read_curves(table, keys), fpr, tpr))

    def at(
        self,
        *,
        fpr: Numbers | None = None,
        tpr: Numbers | None = None,
        fp_per_case: Numbers | None = None,
        recall: Numbers | None = None,
        interpolate: bool = True,
        by: Columns | None = None,
    ) -> Frame:
        """Read each curve at a value, or a list of values, of one axis.

        A FROC curve is flat past its last point. If a filter cut it short, as its column `last` shows, it can be read
        only before the cut.

        Parameters
        ----------
        fpr, tpr, fp_per_case, recall : float or list of float
            Exactly one of them. A vertical step is read at its top, and a flat one at its left end.
        interpolate : bool
            If false, give the best point that a threshold attains within the limit.
        by : column or list of columns, optional
            The keys that tell the curves apart, in place of the frame's own.

        Returns
        -------
        DataFrame
            The keys, `curve, threshold` (null between points) and the two coordinates; then any `direction`,
            `clustered` and `score_column`.

        Examples
        --------
        >>> curve = pl.DataFrame({"truth": [0, 0, 1, 1], "score": [1, 2, 2, 3]}).diag.roc()
        >>> curve.diag.at(fpr=0.25).row(0), curve.diag.at(fpr=0.25, interpolate=False).row(0)
        (('roc', None, 0.25, 0.75), ('roc', 3, 0.0, 0.5))
        """
        table, keys = self._keyed(by)
        axes = {"fpr": fpr, "tpr": tpr, "fp_per_case": fp_per_case, "recall": recall}
        return table.restore(measure.at(read_curves(table, keys), axes, interpolate))

    def cutoff(
        self,
        method: str | Metric | None = None,
        *,
        cost_ratio: float | None = None,
        prevalence: float | None = None,
        min_sensitivity: float | None = None,
        min_specificity: float | None = None,
        validate: bool = False,
        interval: Literal["auto", "widened", "bootstrap"] = "auto",
        level: float = 0.95,
        resamples: int = 2000,
        seed: int = 0,
        progress: bool | None = None,
        truth: Truths | None = None,
        score: ScoreColumns | None = None,
        **shared: Unpack[OfRatings],
    ) -> Frame:
        """Choose each curve's best point. It will look better on this data than on new data.

        On ratings this is `roc().diag.cutoff()`, except that it can resample whole cases.

        Parameters
        ----------
        method : str or Metric, optional
            `"youden"`, the default, takes the largest sensitivity plus specificity, `"closest"` the nearest point to
            the top left, and `"cost"` the least expected cost. Any metric of a 2x2 table, such as `"f1"`, takes the
            point where it is best.
        cost_ratio, prevalence : float
            For `"cost"`: the cost of a miss over that of a false alarm, and the share of diseased cases. A metric
            takes `prevalence` in place of the sample's.
        min_sensitivity, min_specificity : float, optional
            Consider only the points that reach these. One of them with no `method` asks for the best of the other rate.
        validate : bool
            Choose again in each of many resamples. That gives limits for the threshold, and the two rates less their
            optimism. It needs the curve's whole counts. For a `clustered` curve these columns are null, so call this
            on the ratings, with `case=`.
        interval : {"auto", "widened", "bootstrap"}
            The threshold's limits. `"bootstrap"` gives the percentiles of the resamples' choices. The default,
            `"widened"`, also allows for hard cases that the sample may lack.
        level : float
            The confidence level. Tests are two-sided at `1 - level`, or one-sided at half of that.
        resamples : int
            The size of a bootstrap, at most 1,000,000.
        seed : int
            Fixes a bootstrap's draws, whatever the order of the rows.
        progress : bool, optional
            By default a bar shows on a terminal or in a notebook once work passes two seconds.
        truth, score : column or list of columns, optional
            On ratings: the reference standard, and the rating or score.
        **shared
            On ratings, say which rows and columns to read (`by`, `case`, `positive`, `direction`, ...).
            `help(dfdiag.diag)` explains them all. A curve takes only `by`: the keys that replace the frame's own.

        Returns
        -------
        DataFrame
            The best rows of each curve (all of them, if tied), plus `sensitivity, specificity`. With `validate`, also
            `threshold_low, threshold_high, sensitivity_corrected, specificity_corrected, ci_level`.
            The result can be passed as `threshold=`, which takes its `direction` along and refuses another marker.

        References
        ----------
        - Youden 1950. Cancer 3:32.
        - Efron 1983. Journal of the American Statistical Association 78:316.

        Examples
        --------
        >>> curve = pl.DataFrame({"truth": [0, 0, 1, 1], "score": [1, 2, 2, 3]}).diag.roc()
        >>> curve.diag.cutoff(min_sensitivity=0.9).select("threshold", "sensitivity", "specificity").rows()
        [(2, 1.0, 0.5)]
        """
        settings = Settings(level, resamples, seed, progress)
        rule = choose_rule(method, cost_ratio, prevalence, min_sensitivity, min_specificity)
        check_choice("interval", interval, ["auto", "widened", "bootstrap"])
        check_choice("validate", validate, [True, False])
        names_ratings = truth is not None or score is not None or bool(shared.keys() - {"by"})
        table, keys = self._keyed(None if names_ratings else shared.get("by"))
        ratings = None
        if "curve" in table.names or not (names_ratings or table.find("score")):
            if names_ratings:
                raise InputError("The frame is a curve, which takes only by=. Pass the other columns with the ratings.")
            curves = read_curves(table, keys)
        else:
            ask = self._ask("truth" if truth is None else truth, "score" if score is None else score, shared)
            table, ratings = ask.table, ask.ratings(cases_for="clusters" if validate else "counts")
            curves = read_curves(PolarsTable(coordinates.roc(ratings, {})))
        best = best_points(curves, rule)
        more = validation(curves, rule, *best, interval, settings, ratings) if validate else {}
        return table.restore(cutoff_frame(curves, *best, more, level))
