"""Verbs on predicted probabilities and classes."""

from __future__ import annotations

from typing import Literal, Unpack

from dfdiag.accessor.base import Frame, Verbs
from dfdiag.accessor.shared import Column, Numbers, OfRatings, OfRatingsWithLosses, ScoreColumns, Truths
from dfdiag.boundary.evaluating import Largest
from dfdiag.errors import InputError
from dfdiag.inference.calibration import calibration, decision_curve
from dfdiag.metrics.crosstab import crosstab


class ClassifierVerbs(Verbs[Frame]):
    def calibration(
        self,
        truth: Truths = "truth",
        score: ScoreColumns = "score",
        *,
        bins: int = 10,
        binning: Literal["quantile", "uniform", "isotonic"] = "quantile",
        interval: Literal["auto", "score", "wilson"] = "auto",
        level: float = 0.95,
        **shared: Unpack[OfRatingsWithLosses],
    ) -> Frame:
        """Set the observed rate of disease against the predicted probability.

        Parameters
        ----------
        truth, score : column or list of columns
            The reference standard, and the rating or score.
        bins : int, optional
            How many bins of probability there are; by default 10.
        binning : {"quantile", "uniform", "isotonic"}
            Bins of equal counts, bins of equal width, or a row for each distinct probability, with the best rates that
            never fall. The last has no limits.
        interval : {"auto", "score", "wilson"}
            Both give Wilson's limits, and they agree on independent cases. For clusters or sampling weights the
            default, `"score"`, also allows for a heavy case that a bin may lack.
        level : float
            The confidence level. Tests are two-sided at `1 - level`, or one-sided at half of that.
        **shared
            Say which rows and columns to read (`by`, `case`, `reader`, `modality`, `positive`, `weight`, ...).
            For a cohort, pass `time` and `horizon`, or `verified_by`.
            `help(dfdiag.diag)` explains them all.

        Returns
        -------
        DataFrame
            The keys, then `curve, predicted, observed, ci_low, ci_high, n, ci_level`.
            `clustered` follows as in `confusion`, then each bin's `predicted_min` and `predicted_max`.

        References
        ----------
        - Steyerberg et al. 2010. Epidemiology 21:128.
        - Ayer et al. 1955. Annals of Mathematical Statistics 26:641.

        Examples
        --------
        >>> risks = pl.DataFrame({"truth": [0, 0, 1, 1], "score": [0.1, 0.3, 0.5, 1.0]})
        >>> risks.diag.calibration(bins=2).select("predicted", "observed", "n").rows()
        [(0.2, 0.0, 2), (0.75, 1.0, 2)]
        """
        ask = self._ask(truth, score, shared, level=level)
        ask.check_interval(interval)
        ratings = ask.ratings(cases_for="counts" if binning == "isotonic" else "clusters")
        return ask.answer(calibration(ratings, bins, binning, interval, ask.settings))

    def decision_curve(
        self,
        truth: Truths = "truth",
        score: ScoreColumns = "score",
        *,
        threshold: Numbers | None = None,
        prevalence: float | None = None,
        **shared: Unpack[OfRatingsWithLosses],
    ) -> Frame:
        """Give the net benefit of treating from each risk on, beside that of treating everyone.

        For intervals and tests, use the metric `net_benefit`.

        Parameters
        ----------
        truth, score : column or list of columns
            The reference standard, and the rating or score.
        threshold : float or list of float, optional
            The risks; by default 0.01 to 0.99.
        prevalence : float, optional
            The population's share of diseased cases, if it is not the sample's.
        **shared
            Say which rows and columns to read (`by`, `case`, `reader`, `modality`, `positive`, `weight`, ...).
            For a cohort, pass `time` and `horizon`, or `verified_by`.
            `help(dfdiag.diag)` explains them all.

        Returns
        -------
        DataFrame
            The keys, then `curve, threshold, net_benefit, treat_all, tp, fp`. `clustered` follows as in `confusion`.

        References
        ----------
        - Vickers and Elkin 2006. Medical Decision Making 26:565.

        Examples
        --------
        >>> risks = pl.DataFrame({"truth": [0, 0, 1, 1], "score": [0.1, 0.3, 0.5, 1.0]})
        >>> risks.diag.decision_curve(threshold=0.5).select("net_benefit", "treat_all").row(0)
        (0.5, 0.0)
        """
        ask = self._ask(truth, score, shared)
        return ask.answer(decision_curve(ask.ratings(cases_for="counts").weighted(), threshold, prevalence))

    def crosstab(
        self, truth: Column = "truth", predicted: ScoreColumns = "predicted", **shared: Unpack[OfRatings]
    ) -> Frame:
        """Count every true class against every predicted one.

        There may be 2,000 classes at most, and 50 million cells in all the groups together.

        Parameters
        ----------
        truth : column
            The true class.
        predicted : column, or dict of score columns by class
            The predicted class. Of scores, the largest decides.
        **shared
            Say which rows and columns to read (`by`, `case`, `reader`, `modality`, `positive`, `weight`, ...).
            `help(dfdiag.diag)` explains them all.

        Returns
        -------
        DataFrame
            The keys, then `truth, predicted, count, share`, for every cell. `share` is of that true class.

        Examples
        --------
        >>> calls = pl.DataFrame({"truth": ["cat", "cat", "dog"], "predicted": ["cat", "dog", "dog"]})
        >>> calls.diag.crosstab().rows()[:2]
        [('cat', 'cat', 1, 0.5), ('cat', 'dog', 1, 0.5)]
        """
        if unused := [name for name in ("positive", "labels") if shared.get(name) is not None]:
            raise InputError(f"crosstab() counts every class, so leave out {unused[0]}=.")
        lower = shared.get("direction") == "lower"
        ask = self._ask(truth, Largest(predicted, lower) if isinstance(predicted, dict) else predicted, shared)
        ratings = ask.ratings(truth_as="classes")
        return ask.answer(crosstab(ratings, ratings.column(str(ask.roles.truth))))
