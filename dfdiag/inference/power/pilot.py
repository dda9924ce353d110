"""What a pilot study of any design says about the variances of another study (Hillis 2014)."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from dfdiag.errors import InputError, InterpretationWarning, WithheldWarning
from dfdiag.inference.core.design import Design
from dfdiag.inference.core.evaluation import Evaluation
from dfdiag.inference.mrmc.analysis import fit_models
from dfdiag.inference.mrmc.obuchowski_rockette import by_kind
from dfdiag.inference.mrmc.reading_pairs import ReadingPairs
from dfdiag.inference.variance.covariance import over_cases
from dfdiag.inference.variance.influence import Influence
from dfdiag.kernels.arrays import Array, any_at, ratio, sum_by
from dfdiag.schema.ratings.ratings import Ratings

# These covariances are no sums over cases.
UNSPLIT = ("bootstrap", "unbiased")


@dataclass(frozen=True)
class Pilot:
    """The variances that a pilot study gives for planning another.

    `interaction` is the readers' variance in their gain from a modality,
    max(MS(TR) − var + cov1 + max(cov2 − cov3, 0), 0). The covariances over cases are split into the part of the normal
    cases and that of the diseased, or kept whole where they cannot be split. Each part is scaled by n_a·n_b / n_ab, for
    two readings of n_a and n_b such cases that share n_ab. The last axis of every array is the studies.

    Hillis (2014), Statistics in Medicine 33:330.
    """

    interaction: Array
    # Each class's share of the cases.
    shares: Array
    # For each class, var - cov1 and cov2 - cov3, as they would be if every reading had the same one case of it.
    variances: Array

    @classmethod
    def of(cls, evaluation: Evaluation, pairs: ReadingPairs, covariance: str, *, by_class: bool) -> Self:
        """Estimate them, warning of what the pilot cannot show. `by_class` requires the split, for a new prevalence."""
        design, count = pairs.design, pairs.design.studies.count
        diseased = _diseased(design, evaluation, covariance, by_class)
        unsplit = over_cases(design, evaluation, covariance)
        interaction, nested = np.full(count, np.nan), np.zeros(count, dtype=bool)
        for layout, model in fit_models(evaluation, pairs, unsplit):
            var, cov1, cov2, cov3 = model.covariances
            # cov2 - cov3 is truncated, as it is in the test's own error term.
            interaction[layout.studies] = np.maximum(model.ms_residual - var + cov1 + np.maximum(cov2 - cov3, 0), 0)
            nested[layout.studies] = layout.nested

        sizes, variances, unseen = [], [], np.zeros((4, count), dtype=bool)
        for cases in (~diseased, diseased):
            chosen = cases[design.case]
            part = unsplit
            if covariance == "jackknife" and isinstance(unsplit, Influence) and unsplit.by_case:
                part = _part(design, evaluation, unsplit, chosen)
            part = part.scaled(evaluation.case_index.total(chosen))
            n_pairs = by_kind(pairs.sums(Influence.constant(design.case_index, 1), cases))
            means = np.where(n_pairs > 0, ratio(by_kind(pairs.sums(part, cases, per_case=True)), n_pairs), 0.0)
            var, cov1, cov2, cov3 = means
            variances.append([var - np.where(nested, cov3, cov1), cov2 - cov3])
            sizes.append(sum_by(design.study_of_case, design.frequency * cases, count))
            unseen |= (n_pairs == 0) & (design.n_cases(evaluation.counted & chosen) > 0)
        for _, between in variances:
            between[unseen[2]] = np.nan
        pilot = cls(interaction, ratio(sizes, design.n_cases()), np.array(variances))

        for chosen, message, kind in (
            (
                nested,
                "no reader of the pilot read two modalities, so the readers' skill counts as their gain from a "
                "modality. The plan asks too much of a study in which they do.",
                InterpretationWarning,
            ),
            (
                unseen[1] & ~nested,
                "no reader of the pilot read a case in two modalities, so the plan takes that covariance as 0. It "
                "asks too much of a study in which they do.",
                InterpretationWarning,
            ),
            (
                unseen[3] & ~unseen[1] & ~unseen[2],
                "no two readers of the pilot read the same case in two modalities, so the plan takes that covariance "
                "as 0. It asks too much of a study in which they do.",
                InterpretationWarning,
            ),
            (
                unseen[2],
                "no two readers of the pilot read the same case, so it cannot plan a study in which they do. Only a "
                "plan with as many blocks= as readers has a power.",
                WithheldWarning,
            ),
            (
                pilot.per_case(None)[0] + interaction <= 0,
                "the pilot's modalities never differ, so it says nothing about power.",
                WithheldWarning,
            ),
        ):
            design.studies.warn(chosen, message, kind)
        return pilot

    def per_case(self, prevalence: float | None) -> Array:
        """Give var - cov1, and cov2 - cov3 as at least 0, times the cases of a crossed study with this prevalence."""
        shares = self.shares[:, None] if prevalence is None else np.array([[[1 - prevalence]], [[prevalence]]])
        within, between = np.where(shares > 0, ratio(self.variances, shares), 0.0).sum(axis=0)
        return np.stack([within, np.maximum(between, 0)])


def _part(design: Design, evaluation: Evaluation, unsplit: Influence, chosen: Array) -> Influence:
    """Prepare the jackknife's covariance to be summed over some entries only."""
    mean, total = unsplit.by_group[0][:, 0], evaluation.case_index.total(unsplit.by_case[0][0] * chosen)
    # A case that a reading lacks shifts it by 0, which also deviates from the mean shift.
    size = design.n_cases(evaluation.counted & chosen)[design.study]
    return replace(unsplit, by_group=(np.column_stack([mean, total]), np.column_stack([size * mean - total, -mean])))


def _diseased(design: Design, evaluation: Evaluation, covariance: str, required: bool) -> Array:
    """Flag the diseased cases, in the studies whose covariance can be split by class."""
    metric, both = evaluation.measure.metric, np.logical_and(*map(design.cases_with, evaluation.sample.classes))
    # A rate of lesions lists the false marks of diseased cases, but makes no use of them.
    both &= isinstance(design.data, Ratings) or evaluation.statistic.stratum is None
    mixed = any_at(design.study_of_case[both], design.studies.count)
    if required and evaluation.depends_on_prevalence:
        raise InputError(f"{metric.name!r} itself changes with the mix of cases, so leave out prevalence=.")
    if required and covariance in UNSPLIT:
        raise InputError("prevalence= needs a covariance that splits by class of case. Pass covariance='jackknife'.")
    if required and mixed.any():
        raise InputError(
            f"In {design.studies.describe(mixed)}, {metric.name!r} counts some cases as both diseased and normal, so "
            "their mix cannot be changed. Leave out prevalence=."
        )
    return design.cases_with(design.case_index.diseased) & ~mixed[design.study_of_case] & (covariance not in UNSPLIT)
