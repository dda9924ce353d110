"""Verbs on the 2x2 tables of a systematic review."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from dfdiag.accessor.base import Frame, Verbs
from dfdiag.accessor.shared import Column, Columns, Numbers
from dfdiag.boundary.arguments import read_columns
from dfdiag.errors import InputError
from dfdiag.inference import choosing
from dfdiag.inference.core.settings import Settings
from dfdiag.inference.reviews.asymmetry import asymmetry
from dfdiag.inference.reviews.pooling import RATES, pool
from dfdiag.metrics.measures import choose_measures
from dfdiag.metrics.metric import Metric
from dfdiag.schema.columns.table import Table
from dfdiag.schema.ratings.studies import Studies, read_studies


class ReviewVerbs(Verbs[Frame]):
    def _studies(self, study: object, modality: object, by: object) -> tuple[Table, Studies]:
        table, names = read_columns(self._frame, {"study": study, "modality": modality, "by": by})
        return table, read_studies(table, names.get("study"), names.get("modality"), names.get("by"))

    def pool(
        self,
        *,
        study: Column | None = None,
        metric: str | Metric | Sequence[str | Metric] | None = None,
        prevalence: Numbers | None = None,
        modality: Column | None = None,
        reference: object = None,
        scale: Literal["difference", "ratio"] = "difference",
        interval: Literal["auto", "penalized", "wald", "exact"] = "auto",
        level: float = 0.95,
        by: Columns | None = None,
    ) -> Frame:
        """Pool the 2x2 tables of a review's studies by the bivariate binomial model, with no continuity correction.

        Parameters
        ----------
        study : column, optional
            The study's name; by default a column named like a study, trial or author. Without one, each row is a study.
        metric : str, Metric or a list of those, optional
            Metrics of a 2x2 table, taken at the summary point; by default the sensitivity and the specificity.
        prevalence : float or list of float, optional
            The population's share of diseased cases, which a metric such as `ppv` needs.
        modality : column, optional
            The test; by default `modality`, if there is such a column. Each is fitted apart, and they are compared.
        reference : optional
            The modality to set each of the others against. Without it, every pair is tested.
        scale : {"difference", "ratio"}
            How tests are compared. Likelihood and odds ratios are always compared by their ratio.
        interval : {"auto", "penalized", "wald"}
            By default the likelihood is penalized and the limits are Student's, which holds the level on few studies.
            `"wald"` is plain maximum likelihood with normal limits, as other programs give.
        level : float
            The level of the confidence and prediction limits.
        by : column or list of columns, optional
            Replaces the keys, which are the columns left of the counts, less the study and the modality.

        Returns
        -------
        DataFrame
            The keys, then `metric, estimate, se, ci_low, ci_high, interval, n_positive, n_negative, prediction_low,
            prediction_high, n_studies, df, ci_level`, and the fit, from which `curve` and `plot` draw. With several
            modalities it is a test table.

        References
        ----------
        - Reitsma and others 2005; Chu and Cole 2006. The penalty is this library's own.
        - Rutter and Gatsonis 2001, for the curve.

        Examples
        --------
        >>> counts = {"TP": [25, 17, 88, 16, 40], "FP": [1, 3, 16, 3, 1], "FN": [8, 4, 16, 10, 17]}
        >>> pl.DataFrame(counts | {"TN": [25, 11, 31, 80, 137]}).diag.pool()["estimate"].round(2).to_list()
        [0.76, 0.94]
        """
        table, studies = self._studies(study, modality, by)
        options = {} if prevalence is None else {"prevalence": prevalence}
        measures = choose_measures("ratings", RATES if metric is None else metric, options)
        if unfit := [measure.name for measure in measures if measure.metric.needs != "table"]:
            raise InputError(f"pool() takes metrics of a 2x2 table, and {unfit[0]!r} is none.")
        method = choosing.of_reviews(interval)
        return table.restore(pool(studies, measures, reference, scale, method, Settings(level)))

    def asymmetry(
        self,
        *,
        study: Column | None = None,
        modality: Column | None = None,
        resamples: int = 2000,
        seed: int = 0,
        progress: bool | None = None,
        by: Columns | None = None,
    ) -> Frame:
        """Test whether a review's small studies report other odds ratios than its large ones (Deeks' test).

        Parameters
        ----------
        study, modality, by : column, optional
            As in `pool`. Each modality is tested apart.
        resamples, seed, progress
            The number of reviews drawn from the fitted model, their seed, and whether to show a bar.

        Returns
        -------
        DataFrame
            The keys, then `metric, estimate, se, df, statistic, p_value, p_deeks, n_studies`. `p_deeks` is the
            published t test's, which rejects too often at a high sensitivity. `p_value` is simulated, and does not.

        References
        ----------
        - Deeks, Macaskill and Irwig 2005.
        """
        table, studies = self._studies(study, modality, by)
        return table.restore(asymmetry(studies, Settings(resamples=resamples, seed=seed, progress=progress)))
