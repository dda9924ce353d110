"""Verbs on ratings."""

from __future__ import annotations

from typing import Unpack

from dfdiag.accessor.base import Frame, Verbs
from dfdiag.accessor.shared import (
    Band,
    Column,
    Numbers,
    OfCohortRatings,
    OfRatings,
    OfRatingsWithLosses,
    ScoreColumns,
    Truths,
)
from dfdiag.curves import coordinates
from dfdiag.inference.cohorts.covariates.areas import Placed
from dfdiag.inference.core.settings import Settings
from dfdiag.inference.intervals.bands import bands
from dfdiag.inference.strata import strata
from dfdiag.metrics.confusion import confusion, confusion_of_findings
from dfdiag.schema.ratings.covariates import AdjustedRatings


class RatingsVerbs(Verbs[Frame]):
    def confusion(
        self,
        truth: Truths = "truth",
        score: ScoreColumns = "score",
        *,
        threshold: object = None,
        prevalence: Numbers | None = None,
        **shared: Unpack[OfRatingsWithLosses],
    ) -> Frame:
        """Count each group's 2x2 table, and give its rates. Also takes a frame of counts (`tp, fp, tn, fn`).

        On findings, `tp, fp, fn` are the hits, false marks and misses. Whatever needs true negatives is null, and
        `fp_per_case` follows `f1`.

        Parameters
        ----------
        truth, score : column or list of columns
            The reference standard, and the rating or score.
        threshold : score, list of scores, dict, Series or frame, optional
            A row is called positive from this score on. Without it the score must be a decision. `help(dfdiag.diag)`
            explains the forms.
        prevalence : float or list of float, optional
            Restates the metrics that depend on it, such as `ppv`, for a population with this share of diseased cases.
        **shared
            Say which rows and columns to read (`by`, `case`, `reader`, `modality`, `positive`, `weight`, ...).
            For a cohort, pass `time` and `horizon`, or `verified_by`.
            `help(dfdiag.diag)` explains them all.

        Returns
        -------
        DataFrame
            The keys, `threshold`, `prevalence` if given, then
            `tp, fp, tn, fn, p, n, sensitivity, specificity, fpr, fnr, fdr, ppv, npv, accuracy, f1`.
            `direction` follows if a score's is `"lower"`, and `clustered` if a group's rows are not independent cases.

        Examples
        --------
        >>> ratings = pl.DataFrame({"truth": [0, 0, 1, 1], "score": [1, 2, 2, 3]})
        >>> ratings.diag.confusion(threshold=[2, 3]).select("threshold", "sensitivity", "specificity").rows()
        [(2, 1.0, 0.5), (3, 0.5, 1.0)]
        """
        ask = self._ask(truth, score, shared, threshold=threshold, prevalence=prevalence)
        if ask.holds_findings:
            return ask.answer(confusion_of_findings(ask.findings(), ask.options.get("threshold"), prevalence))
        ratings, options = ask.counts() if ask.holds_counts else (ask.ratings(cases_for="counts"), ask.options)
        return ask.answer(confusion(ratings.weighted(), options.get("threshold"), options.get("prevalence")))

    def strata(
        self,
        truth: Truths = "truth",
        score: ScoreColumns = "score",
        *,
        cuts: object = None,
        prevalence: Numbers | None = None,
        level: float = 0.95,
        **shared: Unpack[OfRatings],
    ) -> Frame:
        """Give the likelihood ratio of each band of a score, and the probability of disease after a result in it.

        The ratio is the share of the diseased that are in the band, over that of the normal. It has Koopman's score
        limits, which take an empty cell. For clusters they are at the shares' effective sizes.

        Parameters
        ----------
        truth, score : column or list of columns
            The reference standard, and the rating or score.
        cuts : score, list of scores, or dict of those by score column, optional
            Where the bands meet, rising. A score on a cut is in the band above or, with `direction="lower"`, below.
            Without cuts each score is a band, and a group may have 20.
        prevalence : float or list of float, optional
            The probability of disease before the test. By default it is the sample's, and the probability after the
            test is the share of the band that is diseased, with Wilson's limits.
        level : float
            The confidence level. Tests are two-sided at `1 - level`, or one-sided at half of that.
        **shared
            Say which rows and columns to read (`by`, `case`, `reader`, `modality`, `positive`, `weight`, ...).
            `help(dfdiag.diag)` explains them all.

        Returns
        -------
        DataFrame
            The keys, `band, metric`, `prevalence` if given, then
            `estimate, se, ci_low, ci_high, interval, n_positive, n_negative, ci_level`.
            The metrics are `likelihood_ratio` and `post_test_probability`, and the counts are the band's.

        References
        ----------
        - Koopman 1984. Biometrics 40:513.

        Examples
        --------
        >>> ratings = pl.DataFrame({"truth": [0, 0, 0, 1, 1, 1], "score": [1, 2, 4, 2, 3, 5]})
        >>> ratings.diag.strata(cuts=3).filter(metric="likelihood_ratio").select("band", "estimate").rows()
        [('< 3', 0.5), ('>= 3', 2.0)]
        """
        ask = self._ask(truth, score, shared, level=level)
        return ask.answer(strata(ask.ratings(cases_for="merged clusters"), cuts, prevalence, ask.settings))

    def roc(
        self,
        truth: Truths = "truth",
        score: ScoreColumns = "score",
        *,
        band: Band | None = None,
        level: float = 0.95,
        **shared: Unpack[OfCohortRatings],
    ) -> Frame:
        """Trace each group's empirical ROC curve.

        Parameters
        ----------
        truth, score : column or list of columns
            The reference standard, and the rating or score.
        band : {"pointwise", "simultaneous"}, optional
            Adds `tpr_low, tpr_high`: limits that hold at any one point, or for the whole curve at once.
        level : float
            The confidence level. Tests are two-sided at `1 - level`, or one-sided at half of that.
        **shared
            Say which rows and columns to read (`by`, `case`, `reader`, `modality`, `positive`, `weight`, ...).
            For a cohort, pass `time` and `horizon`, `verified_by` or `adjust_for`.
            `help(dfdiag.diag)` explains them all.

        Returns
        -------
        DataFrame
            The keys, then `curve, threshold, fpr, tpr, tp, fp`: the origin, and a point for each distinct score.
            A band adds `tpr_low, tpr_high, interval, ci_level`. `direction` and `clustered` follow as in `confusion`.
            `score_column` comes last if there is one score column, and its name is not `score`.
            With `adjust_for`, each stratum has its own threshold at a point, so that is null and there are no counts.

        References
        ----------
        - Miller and Siegmund 1982. Biometrics 38:1011.

        Examples
        --------
        >>> ratings = pl.DataFrame({"truth": [0, 0, 1, 1], "score": [1, 2, 2, 3]})
        >>> ratings.diag.roc().select("threshold", "fpr", "tpr").rows()
        [(None, 0.0, 0.0), (3, 0.0, 0.5), (2, 0.5, 1.0), (1, 1.0, 1.0)]
        """
        ask = self._ask(truth, score, shared)
        if band is None:
            ratings = ask.ratings(cases_for="counts").weighted()
            return ask.answer(
                Placed(ratings).curve() if isinstance(ratings, AdjustedRatings) else coordinates.roc(ratings, {})
            )
        ask.refuse_sampling("A band")
        ask.roles.refuse_cohort("band=", "Leave out band=. For limits at a threshold, use metrics().")
        ratings = ask.ratings(cases_for="clusters")
        limits = bands(ratings, ratings.items(ratings.score), band, Settings(level))
        return ask.answer(coordinates.roc(ratings, limits))

    def pr(
        self,
        truth: Truths = "truth",
        score: ScoreColumns = "score",
        **shared: Unpack[OfRatingsWithLosses],
    ) -> Frame:
        """Trace each group's precision-recall curve. Its summary is the metric `average_precision`.

        Parameters
        ----------
        truth, score : column or list of columns
            The reference standard, and the rating or score.
        **shared
            Say which rows and columns to read (`by`, `case`, `reader`, `modality`, `positive`, `weight`, ...).
            For a cohort, pass `time` and `horizon`, or `verified_by`.
            `help(dfdiag.diag)` explains them all.

        Returns
        -------
        DataFrame
            The keys, then `curve, threshold, recall, precision, tp, fp`: a point for each distinct score. For findings,
            recall is over all lesions, and `fn` counts those not yet found. `direction` and `clustered` follow as in
            `confusion`.
            `score_column` comes last, as in `roc`.

        Examples
        --------
        >>> ratings = pl.DataFrame({"truth": [0, 0, 1, 1], "score": [1, 2, 2, 3]})
        >>> ratings.diag.pr().select("recall", "precision").row(0)
        (0.5, 1.0)
        """
        ask = self._ask(truth, score, shared)
        if ask.holds_findings:
            return ask.answer(coordinates.findings_pr(ask.findings()))
        return ask.answer(coordinates.pr(ask.ratings(cases_for="counts").weighted()))

    def lroc(
        self,
        truth: Truths = "truth",
        score: ScoreColumns = "score",
        *,
        located: Column = "located",
        **shared: Unpack[OfRatings],
    ) -> Frame:
        """Trace each group's localisation ROC curve, on which a diseased case counts only if its lesion was found.

        Parameters
        ----------
        truth, score : column or list of columns
            The reference standard, and the rating or score.
        located : column, optional
            Whether a diseased case's mark was on the lesion; by default `located`. Normal cases may leave it null.
        **shared
            Say which rows and columns to read (`by`, `case`, `reader`, `modality`, `positive`, `weight`, ...).
            `help(dfdiag.diag)` explains them all.

        Returns
        -------
        DataFrame
            The keys, then `curve, threshold, fpr, tpr`. `direction` and `clustered` follow as in `confusion`.
            `score_column` comes last, as in `roc`.

        Examples
        --------
        >>> ratings = pl.DataFrame({"truth": [0, 1, 1], "score": [1, 2, 3], "located": [None, True, False]})
        >>> ratings.diag.lroc().select("fpr", "tpr").row(-1)
        (1.0, 0.5)
        """
        ask = self._ask(truth, score, shared, located=located)
        column = ask.table.require(ask.options.get("located"), "located")
        return ask.answer(coordinates.lroc(ask.ratings([column], cases_for="counts"), column))
