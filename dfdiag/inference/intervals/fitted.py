"""Limits for the area under a fitted curve."""

import numpy as np

from dfdiag.errors import InterpretationWarning
from dfdiag.inference.core.evaluation import Evaluation
from dfdiag.inference.intervals.interval import Interval, Target
from dfdiag.inference.intervals.score import Score, class_sizes
from dfdiag.inference.variance import jackknife
from dfdiag.kernels.arrays import Array, ratio, root


def standard_error(target: Target) -> Array:
    """Give the model's or, for clusters, the jackknife's. A fit that is the chance line has none."""
    evaluation, sample = target.evaluation, target.evaluation.sample
    se, n_cases = evaluation.model_se, evaluation.case_index.total(np.logical_or(*sample.classes))
    assert se is not None
    clustered = target.wanted & (np.add(*evaluation.sizes()) > n_cases) & ~np.isnan(se)
    if clustered.any():
        # The model takes a case's rows for independent, so its error would be too small.
        by_case = jackknife.influence(evaluation, n_cases, clustered)
        se = np.where(clustered, np.where(n_cases > 1, root(by_case.variance), np.nan), se)
    return se


def of_fit(evaluation: Evaluation, se: Array) -> Score:
    """Describe each fitted area, on k − 1 degrees of freedom for the k cases of the smaller class.

    A fit that is the chance line takes the variance of an empirical area by chance, (k₁ + k₀ + 1)/(12k₁k₀).
    """
    assert evaluation.model_se is not None
    sizes = class_sizes(evaluation)
    by_chance, size = root(ratio(sizes.sum(axis=0) + 1, 12 * sizes.prod(axis=0))), sizes.min(axis=0)
    se = np.where(np.isnan(evaluation.model_se), by_chance, se)
    return Score(evaluation.estimate, se, size, np.maximum(size - 1, 1))


def score(target: Target) -> Interval:
    """Give a fitted area's score limits."""
    evaluation, se = target.evaluation, standard_error(target)
    assert evaluation.model_se is not None
    evaluation.groups.warn(
        target.wanted & np.isnan(evaluation.model_se),
        f"the best curve of {evaluation.measure.name} is the chance line, which this model cannot go below. Check "
        "direction= and positive=.",
        InterpretationWarning,
    )
    area = of_fit(evaluation, se)
    return Interval(se, *area.limits(target.tail), target.p_goal(area.deviate(target.goal), area.df), area.df)


def probit(target: Target) -> Interval:
    """Give Φ(a ± z·se/φ(a)), where a = Φ⁻¹(area)."""
    from scipy.special import ndtr, ndtri

    evaluation, se = target.evaluation, standard_error(target)
    deviate = ndtri(np.minimum(evaluation.estimate, 1 - 1e-15))
    spread = se * np.sqrt(2 * np.pi) * np.exp(deviate * deviate / 2)
    low, high = (ndtr(deviate + side * evaluation.settings.z * spread) for side in (-1, 1))
    return Interval(se, low, high, target.p_goal(ratio(ndtri(target.goal) - deviate, spread)))
