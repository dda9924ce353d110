"""Verbs that plan a reader study from a pilot."""

from collections.abc import Sequence
from typing import Any

from dfdiag.accessor import reading
from dfdiag.accessor.base import Covariance, Direction, Frame, Missing, Name, Names, Numbers, Ties, Verbs
from dfdiag.inference.power import Planner
from dfdiag.inference.settings import Settings


class PlanningVerbs(Verbs[Frame]):
    def power(
        self,
        truth: Name = "truth",
        score: Names = "score",
        *,
        effect: Numbers,
        n_readers: int | Sequence[int],
        n_cases: int | Sequence[int],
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
        """Give the power of `mrmc`, with random readers and cases, in a study like this pilot.

        A lazy or Dask frame's columns in use are collected.

        Parameters
        ----------
        effect : float or list of float
            The true difference between two modalities.
        n_readers, n_cases : int or list of int
            The planned size. The cases are diseased in the same proportion as the pilot's.
        metric, covariance : optional
            As in `mrmc`.

        Returns
        -------
        DataFrame
            The keys, then `metric, effect, n_readers, n_cases, power` for each combination.

        Examples
        --------
        >>> dfdiag.simulate.ratings().diag.power(effect=0.05, n_readers=[5, 10], n_cases=[100, 200, 400]).shape
        (6, 5)
        """
        table, settings = self._table(), Settings.among(locals())
        design, measures = reading.design_and_measures(table, locals())
        return table.restore(Planner(design, measures, effect, n_readers, covariance, settings).power(n_cases))

    def sample_size(
        self,
        truth: Name = "truth",
        score: Names = "score",
        *,
        effect: Numbers,
        n_readers: int | Sequence[int],
        power: float = 0.8,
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
        """Find the fewest cases that give `mrmc` this power, in a study like this pilot.

        A lazy or Dask frame's columns in use are collected.

        Parameters
        ----------
        power : float
            The chance of detecting the effect.
        effect, n_readers, metric, covariance
            As in `power`.

        Returns
        -------
        DataFrame
            The columns of `power`. `n_cases` is null where no number of cases is enough for that many readers.

        Examples
        --------
        >>> dfdiag.simulate.ratings().diag.sample_size(effect=0.1, n_readers=10)["power"].item() >= 0.8
        True
        """
        table, settings = self._table(), Settings.among(locals())
        design, measures = reading.design_and_measures(table, locals())
        return table.restore(Planner(design, measures, effect, n_readers, covariance, settings).sample_size(power))
