"""Verbs that plan a reader study from a pilot."""

from collections.abc import Sequence
from typing import Any

from dfdiag.accessor import reading
from dfdiag.accessor.base import Covariance, Direction, Frame, Missing, Name, Names, Numbers, Ties, Verbs
from dfdiag.inference.power import Planner, checked_choices
from dfdiag.inference.settings import Settings
from dfdiag.metrics.measures import choose_measures
from dfdiag.schema.errors import listing, warn
from dfdiag.schema.table import Table


class PlanningVerbs(Verbs[Frame]):
    def power(
        self,
        truth: Name = "truth",
        score: Names = "score",
        *,
        effect: Numbers,
        n_readers: int | Sequence[int],
        n_cases: int | Sequence[int],
        blocks: int | Sequence[int] | None = None,
        margin: Numbers | None = None,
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
        """Give the power of `mrmc`, with random readers and cases, from this pilot study of any design.

        A lazy or Dask frame's columns in use are collected.

        Parameters
        ----------
        effect : float or list of float
            The true difference between two modalities. With a `margin`, a positive one favours the new modality.
        n_readers, n_cases : int or list of int
            The planned size, over all the blocks.
        blocks : int or list of int, optional
            Plan a split plot: this many equal blocks, each with its own readers and cases. By default there is one.
        margin : float or list of float, optional
            Plan the test of non-inferiority, in place of the two-sided one.
        prevalence : float or list of float, optional
            The share of the planned cases that are diseased; by default the pilot's. Where it restates a metric, as
            it does `ppv`, it does only that, and a warning says so.
        metric, covariance : optional
            As in `mrmc`.

        Returns
        -------
        DataFrame
            The keys, then `metric, effect, n_readers, n_cases, power` for each combination, and any of `blocks,
            margin, prevalence` that was given.

        Examples
        --------
        >>> dfdiag.simulate.ratings().diag.power(effect=0.05, n_readers=[5, 10], n_cases=[100, 200, 400]).shape
        (6, 5)
        """
        table = self._table()
        return table.restore(_planner(table, locals()).power(n_cases))

    def sample_size(
        self,
        truth: Name = "truth",
        score: Names = "score",
        *,
        effect: Numbers,
        n_readers: int | Sequence[int],
        power: float = 0.8,
        blocks: int | Sequence[int] | None = None,
        margin: Numbers | None = None,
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
        """Find the fewest cases that give `mrmc` this power, from this pilot study of any design.

        A lazy or Dask frame's columns in use are collected.

        Parameters
        ----------
        power : float
            The chance of detecting the effect.
        effect, n_readers, blocks, margin, prevalence, metric, covariance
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
        table = self._table()
        return table.restore(_planner(table, locals()).sample_size(power))


def _planner(table: Table, arguments: dict[str, Any]) -> Planner:
    settings, prevalence = Settings.among(arguments), arguments["prevalence"]
    design, measures = reading.design_and_measures(table, arguments | {"prevalence": None})
    restated = dict.fromkeys(measure.metric.name for measure in measures if measure.metric.at_prevalence)
    if prevalence is not None and restated:
        measures, prevalence = choose_measures("ratings", arguments["metric"], arguments), None
        warn(
            f"prevalence= restates {listing(restated)}, and so does not set the mix of the planned cases. They are "
            "diseased in the same proportion as the pilot's. For another mix, plan for sensitivity or specificity."
        )
    choices = checked_choices(
        arguments["effect"], arguments["n_readers"], arguments["blocks"], arguments["margin"], prevalence
    )
    return Planner(design, measures, choices, arguments["covariance"], settings)
