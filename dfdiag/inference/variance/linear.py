"""The variance of an area that needs no resampling, by whichever method suits how the cases were sampled."""

import numpy as np

from dfdiag.inference.core.evaluation import Evaluation
from dfdiag.inference.core.wald import without_noise
from dfdiag.inference.variance import binder, delong, jackknife
from dfdiag.inference.variance.influence import Influence
from dfdiag.kernels.arrays import Array, root


def influence(evaluation: Evaluation) -> Influence:
    """Use the jackknife for an average over labels, Binder's method under sampling weights, and else DeLong's."""
    if evaluation.is_average:
        return jackknife.influence(evaluation)
    return binder.influence(evaluation) if evaluation.sample.study.sampled else delong.area_influence(evaluation)


def variance_and_parts(evaluation: Evaluation) -> tuple[Array, Array | None]:
    """Give each group's variance and, if it is DeLong's, the parts that come from its positives and its negatives.

    Those of independent cases come from the sort that gave the area.
    """
    if not evaluation.sample.is_by_case:
        parts = evaluation.sample.pairings(evaluation.tie).variance_parts
        return parts.sum(axis=0), parts
    factors = influence(evaluation)
    if evaluation.is_average or evaluation.sample.study.sampled:
        return factors.variance, None
    return factors.variance, np.array([evaluation.case_index.total(a * b) for a, b in factors.by_case[:2]])


def standard_error(evaluation: Evaluation) -> Array:
    """Give each group's standard error."""
    return without_noise(root(variance_and_parts(evaluation)[0]), evaluation.estimate)
