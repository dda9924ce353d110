"""Normal limits for the probit of a fitted area, whose spread depends little on the area itself."""

import numpy as np

from dfdiag.inference.intervals.interval import Interval, Target
from dfdiag.inference.variance import jackknife
from dfdiag.kernels.arrays import ratio, root


def interval(target: Target) -> Interval:
    """Give Φ(a ± z·se/φ(a)), where a = Φ⁻¹(area) and se is the model's or, for clusters, the jackknife's."""
    from scipy.special import ndtr, ndtri

    evaluation, sample = target.evaluation, target.evaluation.sample
    se, n_cases = evaluation.model_se, evaluation.case_index.total(np.logical_or(*sample.classes))
    assert se is not None
    clustered = target.wanted & (np.add(*evaluation.sizes()) > n_cases) & ~np.isnan(se)
    if clustered.any():
        # The model takes a case's rows for independent, so its error would be too small.
        by_case = jackknife.influence(evaluation, n_cases, clustered)
        se = np.where(clustered, np.where(n_cases > 1, root(by_case.variance), np.nan), se)
    probit = ndtri(np.minimum(evaluation.estimate, 1 - 1e-15))
    spread = se * np.sqrt(2 * np.pi) * np.exp(probit * probit / 2)
    low, high = (ndtr(probit + side * evaluation.settings.z * spread) for side in (-1, 1))
    return Interval(se, low, high, target.p_goal(ratio(ndtri(target.goal) - probit, spread)))
