"""Verbs that fit smooth curves."""

from __future__ import annotations

from typing import Literal, Unpack

from dfdiag.accessor.base import Frame, Verbs
from dfdiag.accessor.shared import (
    Columns,
    OfRatings,
    ScoreColumns,
    Truths,
)
from dfdiag.errors import check_choice
from dfdiag.inference.reviews.sroc import summary_curves
from dfdiag.models.families import FAMILIES
from dfdiag.models.fit_table import fit_table
from dfdiag.models.smooth import smooth_curves
from dfdiag.schema.results.kinds import recognise


class ModelVerbs(Verbs[Frame]):
    def fit(
        self,
        truth: Truths = "truth",
        score: ScoreColumns = "score",
        *,
        model: Literal["binormal", "proper", "cbm", "rsm"] = "binormal",
        lesion_by: Columns | None = None,
        interval: Literal["auto", "score", "probit"] = "auto",
        level: float = 0.95,
        progress: bool | None = None,
        **shared: Unpack[OfRatings],
    ) -> Frame:
        """Fit a smooth ROC curve to each group by maximum likelihood: to its ratings, or its findings' highest ratings.

        Only the order of the scores matters. The standard error comes from the observed information, or from a
        jackknife of cases where a case has several rows. A group with no single best curve has `converged` false and
        null numbers, with a warning. On a lazy or Dask frame this works as `metrics` does.

        Parameters
        ----------
        truth, score : column or list of columns
            The reference standard, and the rating or score.
        model : {"binormal", "proper", "cbm", "rsm"}
            The binormal model, its likelihood-ratio form, the contaminated binormal model, or the radiological search
            model. Only the first can dip below the chance line.
        lesion_by : column or list of columns, optional
            On findings, lesion columns whose subgroups each keep all the cases and false marks.
        interval : {"auto", "score", "probit"}
            By default the area gets score limits, as in `auc`. The classical limits are normal ones for its probit.
        level : float
            The confidence level. Tests are two-sided at `1 - level`, or one-sided at half of that.
        progress : bool, optional
            By default a bar shows on a terminal or in a notebook once work passes two seconds.
        **shared
            Say which rows and columns to read (`by`, `case`, `reader`, `modality`, `positive`, `weight`, ...).
            `help(dfdiag.diag)` explains them all.

        Returns
        -------
        DataFrame
            The keys, then `metric, model, estimate, se, ci_low, ci_high, log_likelihood, converged` and the
            parameters: `a, b`; `c, d_a`; `mu, alpha`; or `mu, lambda, nu`, followed by `lesions_1`, `lesions_2` and so
            on, the shares of diseased cases with that many lesions; last comes `ci_level`. `estimate` is the area under
            the curve.

        Notes
        -----
        **Continuous scores.** Neighbouring scores of one class form a run. Each run is merged into one category, which
        does not move the peak of the likelihood, and `log_likelihood` is still that of the scores as given. More than
        200 runs are merged in threes, fives, sevens and so on, until at most 200 categories are left. That loses a
        little information, so compare such a group's log likelihood only between models.

        **Bounds.** Each fit climbs from several fixed starts and keeps the highest peak, so nothing is random. A peak
        on a bound is a real fit, and the standard error takes that parameter as known.

        - `alpha` or `nu` is 1: every lesion is visible, or noticed.
        - `mu` is above about 6 (its limit is 15): visible lesions are never confused with normal cases, and any large
          value gives the same curve.
        - `lambda` is at its limit of 1000: the ROC curve is sound, but `mu` and `lambda` mean little on their own.
        - `d_a` is near 0: the classes differ only in their spread.

        **Fits that fail.** Other groups are unaffected, and a test that needs the failed fit is null. A group fails if:

        - it lacks a class, or has no operating point inside the unit square, as with perfect separation;
        - it has fewer operating points than the model has parameters, once runs are merged;
        - the model is `binormal`, and no case of one class lies strictly inside the other's range of categories;
        - curves of different areas fit it equally well, which mostly happens to `rsm` on ratings near chance.

        **Warnings on a fit that converged.** If a binormal curve is below the chance line anywhere between false
        positive rates of 0.01 and 0.99, use `proper`. The other models cannot go below that line, so their best curve
        may be the line itself: check `direction` and `positive`. The area is then 0.5 with no `se`, and its limits
        take the variance that an empirical area has by chance.

        References
        ----------
        - Metz, Herman and Shen 1998. Statistics in Medicine 17:1033.

        Examples
        --------
        >>> counts = pl.DataFrame(
        ...     {"truth": [0] * 5 + [1] * 5, "score": [1, 2, 3, 4, 5] * 2, "n": [30, 19, 8, 2, 1, 5, 6, 5, 12, 22]}
        ... )
        >>> counts.diag.fit(weight="n").select(pl.col("estimate", "se", "a", "b").round(3)).row(0)
        (0.87, 0.038, 1.32, 0.607)
        """
        metric = f"{check_choice('model', model, FAMILIES)}_auc"
        ask = self._ask(truth, score, shared, metric=metric, lesion_by=lesion_by, level=level, progress=progress)
        ask.refuse_sampling()
        study, (measure,) = ask.study()
        return ask.answer(fit_table(study, measure, interval, ask.settings))

    def curve(self, *, kind: Literal["roc", "froc", "afroc"] = "roc", by: Columns | None = None) -> Frame:
        """Trace the smooth curve of each fit, from the frame that `fit` or `pool` gave.

        Parameters
        ----------
        kind : {"roc", "froc", "afroc"}
            Only the model `rsm` predicts the last two.
        by : str or list of str, optional
            Replaces the keys. `model` is added to them if the frame holds several models.

        Returns
        -------
        DataFrame
            The keys, then `curve, threshold` (null) and the two coordinates, at about 400 points. A failed fit has one
            row, whose coordinates are null. A FROC curve also has `last`. A review's curve is `sroc`, at 200 points
            over the studies' range of `fpr`.

        Examples
        --------
        >>> fits = dfdiag.simulate.ratings(n_readers=1, levels=5).diag.fit(model="cbm")
        >>> (fits.diag.curve().diag.area()["estimate"] - fits["estimate"]).abs().max() < 1e-4
        True
        """
        table, keys = self._keyed(by)
        if (result := recognise(table)) and result.is_pooled:
            return table.restore(summary_curves(result, kind, keys))
        return table.restore(smooth_curves(table, kind, keys))
