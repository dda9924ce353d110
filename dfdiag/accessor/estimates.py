"""Verbs that estimate metrics, and compare them for one reader or algorithm."""

from __future__ import annotations

from dataclasses import replace
from typing import Literal, Unpack

from dfdiag.accessor.base import Frame, Verbs
from dfdiag.accessor.estimating.folds import compared_over_folds, estimated_over_folds
from dfdiag.accessor.estimating.past_memory import design_to_compare, estimated
from dfdiag.accessor.estimating.subgroups import by_subgroups, estimates_by_subgroups
from dfdiag.accessor.request import Request
from dfdiag.accessor.shared import (
    ByMetric,
    Columns,
    IntervalMethod,
    OfCohortEstimates,
    OfCohortMetrics,
    ScoreColumns,
    Ties,
    Truths,
)
from dfdiag.inference.compare import compare
from dfdiag.inference.core.verdicts import Question
from dfdiag.inference.hypothesis.multiplicity import adjusted
from dfdiag.inference.subgroups import Analysis


class EstimateVerbs(Verbs[Frame]):
    def metrics(
        self,
        truth: Truths = "truth",
        score: ScoreColumns = "score",
        *,
        interval: IntervalMethod | None = "auto",
        goal: ByMetric | None = None,
        joint: bool = False,
        counts: bool = False,
        subgroups: Columns | None = None,
        folds: Columns | None = None,
        **shared: Unpack[OfCohortMetrics],
    ) -> Frame:
        """Estimate metrics in each group of ratings, findings or counts, with confidence intervals.

        With a `threshold`, the default is `auc, sensitivity, specificity, ppv, npv, accuracy, f1`.
        On counts, it is every metric of a 2x2 table. Areas, rates, likelihood and odds ratios and Youden's
        index get score limits, which allow for clusters and sampling weights. The column `interval` names each method.

        With a column for each class, `brier` and `log_loss` are of one class against the rest. `multiclass_brier` and
        `multiclass_log_loss` score all the classes together, as scikit-learn's `brier_score_loss` and `log_loss` do.

        On a lazy or Dask frame this works from merged tallies. Intervals on data with a case column, and all findings,
        need whole cases, so those collect the columns in use.

        Parameters
        ----------
        truth, score : column or list of columns
            The reference standard, and the rating or score.
        interval : str or None
            A name from the manual's Methods page; a metric that it does not apply to gets its default. None gives
            estimates alone, and is fastest.
        goal : float, or dict by metric, optional
            Test that the metric is better than this, on one side. It adds the columns `goal, p_goal, meets_goal`.
        joint : bool
            Make one claim of all the metrics that have a goal. It adds `p_joint`, the largest of their one-sided p
            values, and `meets_all`. Both are null if any of those metrics has no verdict.
        counts : bool
            Add the columns `count, total`: a proportion's rows above and below its line.
        subgroups : column or list of columns, optional
            Give all the cases, and then each value of each column, under the keys `subgroup, value`. It adds
            `p_interaction`, the test that a column's values share the estimate.
        folds : column or list of columns, optional
            The folds of cross-validation, after any repeats: `["repeat", "fold"]`. Gives the mean over folds, with
            Nadeau and Bengio's corrected limits. It adds the columns `sd, n_folds`.
        **shared
            Choose the `metric` and its options (`threshold`, `prevalence`, `fpr`, ...), say which rows and columns to
            read (`by`, `case`, `reader`, `modality`, `positive`, `weight`, ...), and set `level`, `resamples` and
            `seed`. For a cohort, pass `time` and `horizon`, `verified_by` or `adjust_for`.
            `help(dfdiag.diag)` explains them all.

        Returns
        -------
        DataFrame
            The keys, then `metric, estimate, se, ci_low, ci_high, interval, n_positive, n_negative`.

        References
        ----------
        - DeLong, DeLong and Clarke-Pearson 1988. Biometrics 44:837.
        - Obuchowski 1997. Biometrics 53:567.
        - Wilson 1927. JASA 22:209.
        - Korn and Graubard 1998. Survey Methodology 24:193.
        - Koopman 1984. Biometrics 40:513.
        - Mercaldo, Lau and Zhou 2007. Statistics in Medicine 26:2170.

        Examples
        --------
        >>> table = pl.DataFrame({"tp": [45], "fp": [10], "tn": [90], "fn": [5]})
        >>> table.diag.metrics(metric="sensitivity").select(pl.col("estimate", "ci_low", "ci_high").round(3)).row(0)
        (0.9, 0.786, 0.957)
        """
        ask = self._ask(truth, score, shared, subgroups=subgroups, folds=folds).with_usual_metrics()
        if folds is not None:
            return ask.answer(estimated_over_folds(ask, interval, goal, counts, joint))
        return ask.answer(
            (estimated if subgroups is None else estimates_by_subgroups)(ask, interval, goal, counts, joint)
        )

    def auc(
        self,
        truth: Truths = "truth",
        score: ScoreColumns = "score",
        *,
        interval: IntervalMethod | None = "auto",
        goal: ByMetric | None = None,
        ties: Ties | None = None,
        subgroups: Columns | None = None,
        folds: Columns | None = None,
        **shared: Unpack[OfCohortEstimates],
    ) -> Frame:
        """Estimate each group's area: under the ROC curve for ratings, and under the AFROC curve for findings.

        This is `metrics` for the default metric, with DeLong's standard error and score limits, which hold their
        level near an area of 1 and on few cases. `interval="delong"` gives his symmetric limits.

        Parameters
        ----------
        truth, score : column or list of columns
            The reference standard, and the rating or score.
        interval : str or None
            A name from the manual's Methods page; a metric that it does not apply to gets its default. None gives
            estimates alone, and is fastest.
        goal : float, or dict by metric, optional
            Test that the metric is better than this, on one side. It adds the columns `goal, p_goal, meets_goal`.
        ties : {"half", "zero"}, optional
            What a tie between a diseased and a normal score counts in an area. One half, the default, gives the
            trapezoids'.
        subgroups : column or list of columns, optional
            Give all the cases, and then each value of each column, under the keys `subgroup, value`. It adds
            `p_interaction`, the test that a column's values share the area.
        folds : column or list of columns, optional
            The folds of cross-validation, after any repeats: `["repeat", "fold"]`. Gives the mean over folds, with
            Nadeau and Bengio's corrected limits. It adds the columns `sd, n_folds`.
        **shared
            Say which rows and columns to read (`by`, `case`, `reader`, `modality`, `positive`, `weight`, ...), and set
            `level`, `resamples` and `seed`. For a cohort, pass `time` and `horizon`, `verified_by` or `adjust_for`.
            `help(dfdiag.diag)` explains them all.

        References
        ----------
        - DeLong, DeLong and Clarke-Pearson 1988. Biometrics 44:837.
        - Obuchowski 1997. Biometrics 53:567.

        Examples
        --------
        >>> pl.DataFrame({"truth": [0, 0, 1, 1], "score": [1, 2, 2, 3]}).diag.auc()["estimate"].item()
        0.875
        """
        ask = self._ask(truth, score, shared, ties=ties, subgroups=subgroups, folds=folds)
        ask = replace(ask, metric="auc") if ask.holds_counts else ask
        if folds is not None:
            return ask.answer(estimated_over_folds(ask, interval, goal))
        return ask.answer((estimated if subgroups is None else estimates_by_subgroups)(ask, interval, goal))

    def compare(
        self,
        truth: Truths = "truth",
        score: ScoreColumns = "score",
        *,
        reference: object = None,
        margin: ByMetric | None = None,
        scale: Literal["difference", "ratio"] = "difference",
        joint: bool = False,
        interval: IntervalMethod = "auto",
        counts: bool = False,
        subgroups: Columns | None = None,
        folds: Columns | None = None,
        **shared: Unpack[OfCohortMetrics],
    ) -> Frame:
        """Test the differences between modalities that one reader or algorithm read. For several readers use `mrmc`.

        Modalities are paired by `case`, and independent if they share none. A list of score columns is paired by row.
        `metric="roc"` tests whether two whole curves are the same, by Venkatraman's permutations.
        With no modality column, a lone key is what is compared. A lazy or Dask frame's columns in use are collected,
        except to compare the AUCs of a list of score columns, which works past memory.

        Parameters
        ----------
        truth, score : column or list of columns
            The reference standard, and the rating or score.
        reference : optional
            The modality to subtract from each of the others. Without it, every pair is tested.
        margin : float, or dict by metric, optional
            Also test that each modality is worse than `reference` by less than this.
        scale : {"difference", "ratio"}
            `"ratio"` divides sensitivities, specificities, like rates, or likelihood or odds ratios, in rows of the
            kind `ratio`. `margin` is then the ratio to beat, such as 0.9, and `se` is that of the logarithm.
        joint : bool
            Make one claim of all the metrics that have a margin. It adds `p_joint`, the largest of their one-sided p
            values, and `meets_all`. Both are null if any of those metrics has no verdict.
        interval : str
            A name from the manual's Methods page.
            By default, areas get MOVER on their score limits, and `"delong"` gives DeLong's test. Rates get Tango's
            score test if paired, and Mee's if independent. Paired predictive values get MOVER, as do the other metrics
            of a 2x2 table, and `"kosinski"` gives his test. `"exact"` takes a rate's p value from the binomial test, or
            Fisher's. `"log"` compares likelihood or odds ratios by their ratio, in rows of the kind `ratio`, whose `se`
            is that of the logarithm.
        counts : bool
            Add the columns `count, total` on the modalities' rows: a proportion's rows above and below its line.
        subgroups : column or list of columns, optional
            Give all the cases, and then each value of each column, under the keys `subgroup, value`. It adds
            `p_interaction`, the test that a column's values share the difference.
        folds : column or list of columns, optional
            The folds of cross-validation, after any repeats: `["repeat", "fold"]`. Differences are paired by fold, and
            get Nadeau and Bengio's corrected test. It adds the columns `sd, n_folds`.
        **shared
            Choose the `metric` and its options (`threshold`, `prevalence`, `fpr`, ...), say which rows and columns to
            read (`by`, `case`, `reader`, `modality`, `positive`, `weight`, ...), and set `level`, `resamples` and
            `seed`. For a cohort, pass `time` and `horizon`, `verified_by` or `adjust_for`.
            `help(dfdiag.diag)` explains them all.

        Returns
        -------
        DataFrame
            A test table: the keys, then `metric, kind, modality, versus, estimate, se, df, statistic, p_value, ci_low,
            ci_high, method, n_readers, n_cases`; with `margin`, also `margin, p_noninferior, noninferior`.
            For a metric of one class, such as sensitivity, `n_counted` says how many of `n_cases` are of it.

        References
        ----------
        - DeLong, DeLong and Clarke-Pearson 1988. Biometrics 44:837.
        - Tango 1998. Statistics in Medicine 17:891.
        - Venkatraman and Begg 1996. Biometrika 83:835. Venkatraman 2000. Biometrics 56:1134.
        - Kosinski 2013. Statistics in Medicine 32:964.
        - Zou and Donner 2008. Statistics in Medicine 27:1693.

        Examples
        --------
        >>> dfdiag.simulate.ratings(n_readers=1).diag.compare(reference="A").select("kind", "modality", "versus").rows()
        [('modality', 'A', None), ('modality', 'B', None), ('difference', 'B', 'A'), ('global', None, None)]
        """
        ask = self._ask(truth, score, shared, subgroups=subgroups, folds=folds).with_usual_metrics()
        if folds is not None:
            return ask.answer(compared_over_folds(ask, reference, margin, scale, joint, interval, counts))
        ask.check_interval(interval)

        def analyse(request: Request) -> Analysis:
            design, measures, kind = design_to_compare(request, interval)
            question = Question.ask(design, reference, margin, scale=scale, joint=joint)
            frame = compare(design, measures, question, interval, request.settings, counts, kind)
            return Analysis(frame, design.data, measures, design.modality_name)

        return ask.answer(analyse(ask).frame if subgroups is None else by_subgroups(ask, analyse))

    def adjust(self, method: Literal["holm", "bh"] = "holm", by: Columns | None = None) -> Frame:
        """Adjust a test table's p values for their number: those of its differences, or a regression's terms.

        A regression's intercept is left out. Tests against a margin are adjusted too, as a family of their own.
        There a joint claim counts once: its endpoints all get its adjusted p, which `meets_all` follows.

        Parameters
        ----------
        method : {"holm", "bh"}
            Holm's bounds the chance of any false finding, and Benjamini and Hochberg's their expected share.
        by : column or list of columns, optional
            Each group is a family of its own. By default the whole frame is one.

        Returns
        -------
        DataFrame
            The frame, with the column `p_adjusted`. It is null on other rows, and where `p_value` is.
            With a margin it also has `p_noninferior_adjusted`, which `noninferior` then follows. No limit changes.

        References
        ----------
        - Holm 1979. Scandinavian Journal of Statistics 6:65.
        - Benjamini and Hochberg 1995. Journal of the Royal Statistical Society B 57:289.

        Examples
        --------
        >>> tests = pl.DataFrame({"kind": "difference", "p_value": [0.01, 0.04, 0.03]})
        >>> tests.diag.adjust()["p_adjusted"].to_list()
        [0.03, 0.06, 0.06]
        """
        table, keys = self._keyed(by)
        return table.restore(adjusted(table, method, keys))
