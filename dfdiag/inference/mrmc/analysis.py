"""From a reader study and the caller's choices to Obuchowski-Rockette models."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from dfdiag.errors import WithheldWarning, check_choice
from dfdiag.inference import choosing
from dfdiag.inference.core.design import Layout
from dfdiag.inference.core.evaluation import Evaluation
from dfdiag.inference.core.settings import Settings
from dfdiag.inference.core.verdicts import Bounds, TestTable
from dfdiag.inference.intervals.means import Means
from dfdiag.inference.mrmc.obuchowski_rockette import ObuchowskiRockette, RandomEffects
from dfdiag.inference.mrmc.reading_pairs import ReadingPairs
from dfdiag.inference.variance.covariance import COVARIANCES, evaluate, over_cases
from dfdiag.inference.variance.influence import Influence
from dfdiag.inference.variance.u_statistics import CovarianceMatrix
from dfdiag.kernels.arrays import Array
from dfdiag.metrics.measures import Measure


def fit_models(
    evaluation: Evaluation, pairs: ReadingPairs, of_cases: Influence | CovarianceMatrix
) -> Iterator[tuple[Layout, ObuchowskiRockette]]:
    """Yield each layout with its Obuchowski-Rockette model, given the readings' covariance over cases."""
    sums = pairs.sums(of_cases)
    for layout in pairs.design.layouts:
        side = pairs.side[layout.readings[0]]
        width = side.max() + 1
        theta, crossed = evaluation.finite[layout.readings], len(layout.reader) > len(layout.readers)
        yield layout, ObuchowskiRockette(theta, sums[layout.studies, :width, :width], side, crossed)


@dataclass(frozen=True)
class Analysis:
    """The choices that `mrmc` and `standalone` share: what is random, and the kinds of covariance and limits."""

    effects: RandomEffects
    covariance: str
    limits: str
    settings: Settings
    # The caller's measure, where one that stands in for it is analysed.
    asked: Measure | None = None
    # For each study, how far the first side's estimate may be biased. It is added in quadrature to the standard errors.
    bias: Array | None = None

    def __post_init__(self) -> None:
        check_choice("covariance", self.covariance, COVARIANCES)
        check_choice("limits", self.limits, choosing.names("means"))

    def means(self, pairs: ReadingPairs, measure: Measure, bounds: Bounds) -> Means:
        """Evaluate a measure in every reading, and return its empty table. iMRMC's own limits are Student's."""
        limits = "t" if (self.effects.method, self.limits) == ("imrmc", "auto") else self.limits
        evaluation = evaluate(pairs.design, measure, self.settings)
        table = TestTable(pairs.design, measure, self.settings, bounds)
        return choosing.of_means(limits, self.asked or measure, evaluation, pairs.side, table)

    def at_points(self, asked: Measure, bias: Array) -> "Analysis":
        """Adapt the choices to `standalone(matched=True)`. The classical limits keep the classical variance."""
        if self.limits in ("t", "logit"):
            return replace(self, asked=asked)
        effects = replace(self.effects, at_least_fixed=True)
        return replace(self, effects=effects, asked=asked, bias=bias if effects.random_cases else None)

    def start(
        self, pairs: ReadingPairs, measure: Measure, bounds: Bounds
    ) -> tuple[Means, list[tuple[Layout, ObuchowskiRockette]]]:
        """Return a measure's empty table of means, and each layout's model."""
        design, means = pairs.design, self.means(pairs, measure, bounds)
        evaluation = means.evaluation
        fixed = Influence.constant(design.case_index, 0)
        of_cases = over_cases(design, evaluation, self.covariance) if self.effects.random_cases else fixed
        models, negative = list(fit_models(evaluation, pairs, of_cases)), np.zeros(design.studies.count, dtype=bool)
        for layout, model in models:
            var, cov1, _, _ = model.covariances
            negative[layout.studies] = (np.minimum(var, var - cov1) < -1e-14) & (not self.effects.random_readers)
        design.studies.warn(
            negative & means.needs_spread,
            f"the unbiased variance of {measure.name} over cases is negative, and a row that rests on it gets no "
            "verdict. Pass covariance='jackknife'.",
            WithheldWarning,
        )
        return means, models
