"""Verbs that estimate metrics, and compare them for one reader or algorithm."""

from collections.abc import Sequence
from typing import Any

from dfdiag.accessor import reading
from dfdiag.accessor.base import Direction, Frame, IntervalMethod, Missing, Name, Names, Numbers, Ties, Verbs
from dfdiag.inference.compare import compare
from dfdiag.inference.estimates import estimates
from dfdiag.inference.settings import Settings
from dfdiag.inference.verdicts import Question


class EstimateVerbs(Verbs[Frame]):
    def metrics(
        self,
        truth: Name = "truth",
        score: Names = "score",
        *,
        metric: str | Sequence[str] | None = None,
        interval: IntervalMethod | None = "auto",
        threshold: Any = None,
        prevalence: Numbers | None = None,
        ties: Ties | None = None,
        fpr: Numbers | None = None,
        tpr: Numbers | None = None,
        specificity: Numbers | None = None,
        sensitivity: Numbers | None = None,
        rates: Numbers | None = None,
        located: Name | None = None,
        lesion_by: Names | None = None,
        by: Names | None = None,
        case: Name | None = None,
        reader: Name | None = None,
        modality: Name | None = None,
        unit: Name | None = None,
        positive: Any = None,
        direction: Direction = "higher",
        weight: Name | None = None,
        missing: Missing = "raise",
        level: float = 0.95,
        resamples: int = 2000,
        seed: int = 0,
        progress: bool | None = None,
    ) -> Frame:
        """Estimate metrics in each group of ratings, findings or counts, with confidence intervals.

        On a lazy or Dask frame this works from merged tallies. Intervals on data with a case column, and all findings,
        need whole cases, so those collect the columns in use.

        Parameters
        ----------
        metric : str or list of str, optional
            By default `auc` for ratings, `afroc` for findings, and every metric of a 2x2 table for counts.
        interval : {"auto", "wilson", "exact", "log", "delong", "logit", "bootstrap"} or None
            A metric that the method does not apply to gets its default. None gives estimates alone, and is fastest.
            `"logit"` is for areas, and holds its level near 0 and 1.
        threshold, prevalence, ties, fpr, tpr, specificity, sensitivity, rates, located : optional
            The metrics' options. Those given appear as columns after `metric`.

        Returns
        -------
        DataFrame
            The keys, then `metric, estimate, se, ci_low, ci_high, interval, n_positive, n_negative`.

        Examples
        --------
        >>> table = pl.DataFrame({"tp": [45], "fp": [10], "tn": [90], "fn": [5]})
        >>> table.diag.metrics(metric="sensitivity").select(pl.col("estimate", "ci_low", "ci_high").round(3)).row(0)
        (0.9, 0.786, 0.957)
        """
        return self._estimate(locals())

    def auc(
        self,
        truth: Name = "truth",
        score: Names = "score",
        *,
        interval: IntervalMethod | None = "auto",
        ties: Ties | None = None,
        lesion_by: Names | None = None,
        by: Names | None = None,
        case: Name | None = None,
        reader: Name | None = None,
        modality: Name | None = None,
        unit: Name | None = None,
        positive: Any = None,
        direction: Direction = "higher",
        weight: Name | None = None,
        missing: Missing = "raise",
        level: float = 0.95,
        resamples: int = 2000,
        seed: int = 0,
        progress: bool | None = None,
    ) -> Frame:
        """Estimate each group's area: under the ROC curve for ratings, and under the AFROC curve for findings.

        This is `metrics` for the default metric, with DeLong's interval. Near an area of 1, pass `interval="logit"`.

        Parameters
        ----------
        ties : {"half", "zero"}, default "half"
            What a tie between a diseased and a normal score counts. One half gives the trapezoid area.

        Examples
        --------
        >>> pl.DataFrame({"truth": [0, 0, 1, 1], "score": [1, 2, 2, 3]}).diag.auc()["estimate"].item()
        0.875
        """
        return self._estimate(locals())

    def compare(
        self,
        truth: Name = "truth",
        score: Names = "score",
        *,
        metric: str | Sequence[str] | None = None,
        reference: Any = None,
        margin: float | None = None,
        interval: IntervalMethod = "auto",
        threshold: Any = None,
        prevalence: Numbers | None = None,
        ties: Ties | None = None,
        fpr: Numbers | None = None,
        tpr: Numbers | None = None,
        specificity: Numbers | None = None,
        sensitivity: Numbers | None = None,
        rates: Numbers | None = None,
        located: Name | None = None,
        lesion_by: Names | None = None,
        by: Names | None = None,
        case: Name | None = None,
        reader: Name | None = None,
        modality: Name | None = None,
        unit: Name | None = None,
        positive: Any = None,
        direction: Direction = "higher",
        weight: Name | None = None,
        missing: Missing = "raise",
        level: float = 0.95,
        resamples: int = 2000,
        seed: int = 0,
        progress: bool | None = None,
    ) -> Frame:
        """Test the differences between modalities that one reader or algorithm read. For several readers use `mrmc`.

        Modalities are paired by `case`, and independent if they share none. A list of score columns is paired by row.
        A lazy or Dask frame's columns in use are collected.

        Parameters
        ----------
        metric : str or list of str, optional
            As in `metrics`, with the same options.
        reference : optional
            The modality to subtract from each of the others. Without it, every pair is tested.
        margin : float, optional
            Also test that each modality is worse than `reference` by less than this.
        interval : {"auto", "delong", "logit", "wilson", "exact", "log", "bootstrap"}
            By default DeLong's test for areas, a score test for proportions (if paired, Tango's, or Kosinski's for
            predictive values), and a bootstrap of cases otherwise. `"logit"` suits areas near 1. `"exact"` takes the p
            value from the binomial test, or Fisher's. `"log"` compares likelihood or odds ratios by their ratio, in
            rows of the kind `ratio`, whose `se` is that of the logarithm.

        Returns
        -------
        DataFrame
            A test table: the keys, then `metric, kind, modality, versus, estimate, se, df, statistic, p_value, ci_low,
            ci_high, method, n_readers, n_cases`; with `margin`, also `margin, p_noninferior, noninferior`.

        Examples
        --------
        >>> dfdiag.simulate.ratings(n_readers=1).diag.compare(reference="A").select("kind", "modality", "versus").rows()
        [('modality', 'A', None), ('modality', 'B', None), ('difference', 'B', 'A'), ('global', None, None)]
        """
        table, settings = self._table(), Settings.among(locals())
        design, measures = reading.design_and_measures(table, locals(), one_reader=True)
        return table.restore(compare(design, measures, Question.ask(design, reference, margin), interval, settings))

    def _estimate(self, arguments: dict[str, Any]) -> Frame:
        table, settings = self._table(), Settings.among(arguments)
        study, measures = reading.study_and_measures(table, arguments)
        return table.restore(estimates(study, measures, arguments["interval"], settings))
