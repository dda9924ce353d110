"""The covariance over cases of every two readings of a study: by whichever method the caller chose."""

import numpy as np

from dfdiag.errors import InputError, WithheldWarning, check_choice
from dfdiag.inference.core.averages import evaluation_of, sample_of
from dfdiag.inference.core.design import Design
from dfdiag.inference.core.evaluation import Evaluation
from dfdiag.inference.core.settings import Settings
from dfdiag.inference.variance import bootstrap, jackknife, linear
from dfdiag.inference.variance.influence import Influence
from dfdiag.inference.variance.u_statistics import CovarianceMatrix, Moments
from dfdiag.kernels.arrays import Array
from dfdiag.metrics.measures import Measure
from dfdiag.metrics.statistics import Area
from dfdiag.schema.ratings.averaged import Averaged

COVARIANCES = ("jackknife", "delong", "bootstrap", "unbiased")


def evaluate(design: Design, measure: Measure, settings: Settings) -> Evaluation:
    """Estimate a measure in each reading, keeping the cases apart so that readings can be paired."""
    evaluation = evaluation_of(design.data, sample_of(design.data, measure, by_case=True), measure, settings)
    infinite = f"{measure.name} is infinite and so has no variance. The tests that need it are null."
    evaluation.groups.warn(np.isinf(evaluation.estimate), infinite, WithheldWarning)
    return evaluation


def cases_that_count(design: Design, evaluation: Evaluation) -> Array:
    """Count each study's cases: for a sensitivity only the diseased, and for a specificity the normal."""
    return design.n_cases(evaluation.counted if evaluation.statistic.stratum else None)


def over_cases(design: Design, evaluation: Evaluation, method: str) -> Influence | CovarianceMatrix:
    """Estimate the covariance by the method that the argument `covariance` names."""
    check_choice("covariance", method, COVARIANCES)
    name, case_index = evaluation.measure.name, design.case_index
    if not design.data.whole:
        return Influence.constant(case_index, np.nan)
    result: Influence | CovarianceMatrix
    if method == "unbiased":
        result = Moments(design, evaluation).covariance()
    elif method == "jackknife":
        result = jackknife.influence(evaluation, cases_that_count(design, evaluation)[design.study])
    elif method == "bootstrap":
        width = min(design.most_readings, evaluation.settings.resamples)
        result = bootstrap.influence(case_index, bootstrap.resamples(evaluation, design.readings, design.block), width)
    elif isinstance(design.data, Averaged):
        raise InputError("DeLong's covariance is for one label's area, not an average. Pass covariance='jackknife'.")
    elif isinstance(evaluation.statistic, Area) or design.data.sampled:
        result = linear.influence(evaluation)
    else:
        raise InputError(f"DeLong's covariance is for areas, not {name!r}. Pass covariance='jackknife'.")
    evaluation.groups.warn(
        result.unknown & np.isfinite(evaluation.estimate),
        f"{name} has no variance, so the tests that need it are null. Without some one case it is infinite, "
        f"or undefined because {evaluation.statistic.undefined}.",
        WithheldWarning,
    )
    return result


def products(design: Design, covariance: Influence | CovarianceMatrix) -> Array:
    """Give every covariance, in the shape of `Design.products`. That is for studies of few readings."""
    if isinstance(covariance, CovarianceMatrix):
        return covariance.values
    columns = (
        one[:, None] * design.partner_values(other)
        for one, other in zip(*(s.T for s in covariance.by_group), strict=True)
    )
    total = sum(columns, design.blank_products()) + sum(design.products(*term) for term in covariance.by_case)
    return np.where(design.shared_cases > 0, total, 0.0)
