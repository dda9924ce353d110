"""Verbs that plan a reader study from a pilot."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, Unpack

from dfdiag.accessor.base import Frame, Verbs
from dfdiag.accessor.request import Request
from dfdiag.accessor.shared import (
    Covariance,
    Numbers,
    OfMetrics,
    ScoreColumns,
    Truths,
)
from dfdiag.errors import InterpretationWarning, listing, warn
from dfdiag.inference.power.reader_study import Planner, checked_choices


class PlanningVerbs(Verbs[Frame]):
    def power(
        self,
        truth: Truths = "truth",
        score: ScoreColumns = "score",
        *,
        effect: Numbers,
        n_readers: int | Sequence[int],
        n_cases: int | Sequence[int],
        blocks: int | Sequence[int] | None = None,
        margin: Numbers | None = None,
        covariance: Covariance = "jackknife",
        limits: Literal["auto", "t"] = "auto",
        **shared: Unpack[OfMetrics],
    ) -> Frame:
        """Give the power of `mrmc`, with random readers and cases, from this pilot study of any design.

        A lazy or Dask frame's columns in use are collected.

        Parameters
        ----------
        truth, score : column or list of columns
            The reference standard, and the rating or score.
        effect : float or list of float
            The true difference between two modalities. With a `margin`, a positive one favours the new modality.
        n_readers : int or list of int
            The planned readers, over all the blocks.
        n_cases : int or list of int
            The planned cases, over all the blocks.
        blocks : int or list of int, optional
            Plan a split plot: this many equal blocks, each with its own readers and cases. By default there is one.
        margin : float or list of float, optional
            Plan the test of non-inferiority, in place of the two-sided one.
        covariance : {"jackknife", "delong", "bootstrap", "unbiased"}
            How the covariance over cases is estimated. DeLong's is for areas, and Gallas's unbiased one for areas,
            proportions and means.
        limits : {"auto", "t"}
            The test to plan for: the default of `mrmc`, which needs more with two or three readers and where the
            pilot's mean area or rate is above 0.93, or the classical one.
        **shared
            Choose the `metric` and its options (`threshold`, `prevalence`, `fpr`, ...), say which rows and columns to
            read (`by`, `case`, `reader`, `modality`, `positive`, `weight`, ...), and set `level`, `resamples` and
            `seed`. `help(dfdiag.diag)` explains them all. `prevalence` is the share of the planned cases that are
            diseased; by default the pilot's. Where it restates a metric, as it does `ppv`, it does only that, and a
            warning says so.

        Returns
        -------
        DataFrame
            The keys, then `metric, effect, n_readers, n_cases, power` for each combination, and any of `blocks,
            margin, prevalence` that was given.

        References
        ----------
        - Hillis, Obuchowski and Berbaum 2011. Academic Radiology 18:129.
        - Hillis 2014. Statistics in Medicine 33:330.

        Examples
        --------
        >>> dfdiag.simulate.ratings().diag.power(effect=0.05, n_readers=[5, 10], n_cases=[100, 200, 400]).shape
        (6, 5)
        """
        ask = self._ask(truth, score, shared)
        return ask.answer(_planner(ask, covariance, limits, effect, n_readers, blocks, margin).power(n_cases))

    def sample_size(
        self,
        truth: Truths = "truth",
        score: ScoreColumns = "score",
        *,
        effect: Numbers,
        n_readers: int | Sequence[int],
        power: float = 0.8,
        blocks: int | Sequence[int] | None = None,
        margin: Numbers | None = None,
        covariance: Covariance = "jackknife",
        limits: Literal["auto", "t"] = "auto",
        **shared: Unpack[OfMetrics],
    ) -> Frame:
        """Find the fewest cases that give `mrmc` this power, from this pilot study of any design.

        A lazy or Dask frame's columns in use are collected.

        Parameters
        ----------
        truth, score : column or list of columns
            The reference standard, and the rating or score.
        effect : float or list of float
            The true difference between two modalities. With a `margin`, a positive one favours the new modality.
        n_readers : int or list of int
            The planned readers, over all the blocks.
        power : float
            The chance of detecting the effect.
        blocks : int or list of int, optional
            Plan a split plot: this many equal blocks, each with its own readers and cases. By default there is one.
        margin : float or list of float, optional
            As in `power`.
        covariance : {"jackknife", "delong", "bootstrap", "unbiased"}
            How the covariance over cases is estimated. DeLong's is for areas, and Gallas's unbiased one for areas,
            proportions and means.
        limits : {"auto", "t"}
            The test to plan for: the default of `mrmc`, which needs more with two or three readers and where the
            pilot's mean area or rate is above 0.93, or the classical one.
        **shared
            Choose the `metric` and its options (`threshold`, `prevalence`, `fpr`, ...), say which rows and columns to
            read (`by`, `case`, `reader`, `modality`, `positive`, `weight`, ...), and set `level`, `resamples` and
            `seed`. `help(dfdiag.diag)` explains them all. `prevalence` is as in `power`.

        Returns
        -------
        DataFrame
            The columns of `power`. `n_cases` is null where no number of cases is enough for that many readers.

        References
        ----------
        - Hillis, Obuchowski and Berbaum 2011. Academic Radiology 18:129.
        - Hillis 2014. Statistics in Medicine 33:330.

        Examples
        --------
        >>> dfdiag.simulate.ratings().diag.sample_size(effect=0.1, n_readers=10)["power"].item() >= 0.8
        True
        """
        ask = self._ask(truth, score, shared)
        return ask.answer(_planner(ask, covariance, limits, effect, n_readers, blocks, margin).sample_size(power))


def _planner(
    ask: Request, covariance: str, limits: str, effect: object, n_readers: object, blocks: object, margin: object
) -> Planner:
    """Read the pilot. `prevalence` sets the mix of the planned cases, unless a metric takes it as its option."""
    options = dict(ask.options)
    prevalence = options.pop("prevalence", None)
    design, measures = replace(ask, options=options).design(compares=True)
    restated = dict.fromkeys(m.name for m in measures if m.takes("prevalence") and m.statistic.depends_on_prevalence)
    if prevalence is not None and restated:
        measures, prevalence = ask.measures()[0], None
        warn(
            f"prevalence= restates {listing(restated)}, and so does not set the mix of the planned cases. They are "
            "diseased in the same proportion as the pilot's. For another mix, plan for sensitivity or specificity.",
            InterpretationWarning,
        )
    choices = checked_choices(effect, n_readers, blocks, margin, prevalence)
    return Planner(design, measures, choices, covariance, limits, ask.settings)
