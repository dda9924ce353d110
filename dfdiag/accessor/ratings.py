"""Verbs on ratings."""

from typing import Any

from dfdiag.accessor import reading
from dfdiag.accessor.base import Direction, Frame, Missing, Name, Names, Numbers, Verbs
from dfdiag.boundary.thresholds import as_thresholds
from dfdiag.curves import coordinates
from dfdiag.metrics.confusion import confusion
from dfdiag.schema.counts import is_counts
from dfdiag.schema.table import Roles


class RatingsVerbs(Verbs[Frame]):
    def confusion(
        self,
        truth: Name = "truth",
        score: Names = "score",
        *,
        threshold: Any = None,
        prevalence: Numbers | None = None,
        by: Names | None = None,
        case: Name | None = None,
        reader: Name | None = None,
        modality: Name | None = None,
        unit: Name | None = None,
        positive: Any = None,
        direction: Direction = "higher",
        weight: Name | None = None,
        missing: Missing = "raise",
    ) -> Frame:
        """Count each group's 2x2 table, and give its rates. Also takes a frame of counts (`tp, fp, tn, fn`).

        Parameters
        ----------
        threshold : score, list of scores, or dict of those by score column, optional
            A row is called positive when its score is at least this. Without it the score must be a decision:
            Boolean, 0/1, or the truth column's labels.
        prevalence : float or list of float, optional
            Restates `ppv, npv, fdr, accuracy, f1` for a population with this share of diseased cases.

        Returns
        -------
        DataFrame
            The keys, `threshold`, `prevalence` if given, then
            `tp, fp, tn, fn, p, n, sensitivity, specificity, fpr, fnr, fdr, ppv, npv, accuracy, f1`.

        Examples
        --------
        >>> ratings = pl.DataFrame({"truth": [0, 0, 1, 1], "score": [1, 2, 2, 3]})
        >>> ratings.diag.confusion(threshold=[2, 3]).select("threshold", "sensitivity", "specificity").rows()
        [(2, 1.0, 0.5), (3, 0.5, 1.0)]
        """
        arguments, table = dict(locals()), self._table()
        if is_counts(table, Roles.among(arguments)):
            counts, prevalence = reading.counts_and_prevalence(table, arguments)
            return table.restore(confusion(counts, None, prevalence, from_counts=True))
        threshold = as_thresholds(threshold, table)
        return table.restore(confusion(reading.ratings_only(table, arguments, counted=True), threshold, prevalence))

    def roc(
        self,
        truth: Name = "truth",
        score: Names = "score",
        *,
        by: Names | None = None,
        case: Name | None = None,
        reader: Name | None = None,
        modality: Name | None = None,
        unit: Name | None = None,
        positive: Any = None,
        direction: Direction = "higher",
        weight: Name | None = None,
        missing: Missing = "raise",
    ) -> Frame:
        """Trace each group's empirical ROC curve.

        Returns
        -------
        DataFrame
            The keys, then `curve, threshold, fpr, tpr, tp, fp`: the origin, and a point for each distinct score.

        Examples
        --------
        >>> ratings = pl.DataFrame({"truth": [0, 0, 1, 1], "score": [1, 2, 2, 3]})
        >>> ratings.diag.roc().select("threshold", "fpr", "tpr").rows()
        [(None, 0.0, 0.0), (3, 0.0, 0.5), (2, 0.5, 1.0), (1, 1.0, 1.0)]
        """
        table = self._table()
        return table.restore(coordinates.roc(reading.ratings_only(table, locals())))

    def pr(
        self,
        truth: Name = "truth",
        score: Names = "score",
        *,
        by: Names | None = None,
        case: Name | None = None,
        reader: Name | None = None,
        modality: Name | None = None,
        unit: Name | None = None,
        positive: Any = None,
        direction: Direction = "higher",
        weight: Name | None = None,
        missing: Missing = "raise",
    ) -> Frame:
        """Trace each group's precision-recall curve. Its summary is the metric `average_precision`.

        Returns
        -------
        DataFrame
            The keys, then `curve, threshold, recall, precision, tp, fp`: a point for each distinct score.

        Examples
        --------
        >>> ratings = pl.DataFrame({"truth": [0, 0, 1, 1], "score": [1, 2, 2, 3]})
        >>> ratings.diag.pr().select("recall", "precision").row(0)
        (0.5, 1.0)
        """
        table = self._table()
        return table.restore(coordinates.pr(reading.ratings_only(table, locals())))

    def lroc(
        self,
        truth: Name = "truth",
        score: Names = "score",
        *,
        located: Name = "located",
        by: Names | None = None,
        case: Name | None = None,
        reader: Name | None = None,
        modality: Name | None = None,
        unit: Name | None = None,
        positive: Any = None,
        direction: Direction = "higher",
        weight: Name | None = None,
        missing: Missing = "raise",
    ) -> Frame:
        """Trace each group's localisation ROC curve, on which a diseased case counts only if its lesion was found.

        Parameters
        ----------
        located : str
            The column that says whether a diseased case's mark was on the lesion. Normal cases may leave it null.

        Returns
        -------
        DataFrame
            The keys, then `curve, threshold, fpr, tpr`.

        Examples
        --------
        >>> ratings = pl.DataFrame({"truth": [0, 1, 1], "score": [1, 2, 3], "located": [None, True, False]})
        >>> ratings.diag.lroc().select("fpr", "tpr").row(-1)
        (1.0, 0.5)
        """
        table = self._table()
        column = table.require(located, "located")
        return table.restore(coordinates.lroc(reading.ratings_only(table, locals(), [column]), column))
