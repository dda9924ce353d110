"""Verbs on a multi-reader multi-case study. They need whole cases, so they collect a lazy frame's columns in use."""

from collections.abc import Sequence
from typing import Any, Literal

from dfdiag.accessor import reading
from dfdiag.accessor.base import Covariance, Direction, Effect, Frame, Missing, Name, Names, Numbers, Ties, Verbs
from dfdiag.inference import mrmc
from dfdiag.inference.anova import Effects
from dfdiag.inference.settings import Settings
from dfdiag.inference.verdicts import Question

Limits = Literal["t", "logit"]


class ReaderStudyVerbs(Verbs[Frame]):
    def mrmc(
        self,
        truth: Name = "truth",
        score: Names = "score",
        *,
        metric: str | Sequence[str] | None = None,
        reference: Any = None,
        margin: float | None = None,
        readers: Effect = "random",
        cases: Effect = "random",
        covariance: Covariance = "jackknife",
        method: Literal["or", "dbm"] = "or",
        pooled: bool = True,
        limits: Limits = "t",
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
        """Test modalities in a reader study, allowing for the variation of both readers and cases.

        The design is recognised from the data: crossed, partly crossed, split-plot or nested. A lazy or Dask frame's
        columns in use are collected.

        Parameters
        ----------
        metric : str or list of str, optional
            As in `metrics`, with the same options.
        reference, margin : optional
            As in `compare`.
        readers, cases : {"random", "fixed"}
            Whether the conclusion is to hold for other readers, and for other cases.
        covariance : {"jackknife", "delong", "bootstrap"}
            How the covariance over cases is estimated. DeLong's is for areas only.
        method : {"or", "dbm"}
            Obuchowski-Rockette with Hillis's degrees of freedom, or Dorfman-Berbaum-Metz on pseudovalues.
        pooled : bool
            Whether every difference has the error term of all the modalities, or that of its own two.
        limits : {"t", "logit"}
            Symmetric limits, or limits that stay within 0 and 1, for a metric that does. With those, a difference
            takes its limits and p values from MOVER.

        Returns
        -------
        DataFrame
            A test table, as `compare` gives.

        Examples
        --------
        >>> dfdiag.simulate.ratings().diag.mrmc(reference="A").select("kind", "modality", "n_readers").rows()
        [('modality', 'A', 5), ('modality', 'B', 5), ('difference', 'B', 5), ('global', None, 5)]
        """
        table, settings = self._table(), Settings.among(locals())
        design, measures = reading.design_and_measures(table, locals())
        analysis = mrmc.Analysis(Effects.choose(readers, cases, method), covariance, limits, settings)
        return table.restore(mrmc.mrmc(design, measures, Question.ask(design, reference, margin), analysis, pooled))

    def standalone(
        self,
        truth: Name = "truth",
        score: Names = "score",
        *,
        algorithm: Any,
        metric: str | Sequence[str] | None = None,
        margin: float | None = None,
        readers: Effect = "random",
        cases: Effect = "random",
        covariance: Covariance = "jackknife",
        limits: Limits = "t",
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
        """Test an algorithm against the mean of a panel of readers.

        A lazy or Dask frame's columns in use are collected.

        Parameters
        ----------
        algorithm
            Its value in the reader column.
        margin : float, optional
            Also test that the algorithm is worse than the readers by less than this.
        metric, readers, cases, covariance, limits : optional
            As in `mrmc`.

        Returns
        -------
        DataFrame
            A test table: the algorithm, the `readers`, and the first less the second.

        Examples
        --------
        >>> ratings = dfdiag.simulate.ratings().filter(modality="A")
        >>> ratings.diag.standalone(algorithm=1).select("kind", "modality", "versus").row(-1)
        ('difference', '1', 'readers')
        """
        table, settings = self._table(), Settings.among(locals())
        design, measures = reading.design_and_measures(table, locals())
        analysis = mrmc.Analysis(Effects.choose(readers, cases), covariance, limits, settings)
        return table.restore(mrmc.standalone(design, measures, algorithm, margin, analysis))

    def variance_components(
        self,
        truth: Name = "truth",
        score: Names = "score",
        *,
        metric: str | Sequence[str] | None = None,
        covariance: Covariance = "jackknife",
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
        """Estimate the Obuchowski-Rockette variance components. A lazy or Dask frame's columns in use are collected.

        Parameters
        ----------
        metric, covariance : optional
            As in `mrmc`.

        Returns
        -------
        DataFrame
            The keys, then `metric, var, cov1, cov2, cov3, var_reader, var_reader_modality`. A component may be
            negative, and is null if the design cannot show it.

        Examples
        --------
        >>> dfdiag.simulate.ratings().diag.variance_components().shape
        (1, 7)
        """
        table, settings = self._table(), Settings.among(locals())
        design, measures = reading.design_and_measures(table, locals())
        return table.restore(mrmc.variance_components(design, measures, covariance, settings))
