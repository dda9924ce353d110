"""The variance of an area that needs no resampling, by whichever method suits how the cases were sampled."""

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


def standard_error(evaluation: Evaluation) -> Array:
    """Give each group's standard error. That of independent cases comes from the sort that gave the area."""
    sample = evaluation.sample
    source = influence(evaluation) if sample.is_by_case else sample.pairings(evaluation.tie)
    return without_noise(root(source.variance), evaluation.estimate)
