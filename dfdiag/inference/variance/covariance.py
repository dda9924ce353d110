"""The covariance over cases of every two readings of a study: by whichever method the caller chose."""

import numpy as np

from dfdiag.errors import InputError, check_choice
from dfdiag.inference.core.averages import evaluation_of, sample_of
from dfdiag.inference.core.design import Design
from dfdiag.inference.core.evaluation import Evaluation
from dfdiag.inference.core.settings import Settings
from dfdiag.inference.variance.influence import Influence
from dfdiag.inference.variance.u_statistics import CovarianceMatrix, Moments
from dfdiag.kernels.arrays import Array
from dfdiag.metrics.measures import Measure
from dfdiag.metrics.statistics import Area
from dfdiag.schema.ratings.averaged import Averaged

COVARIANCES = ("jackknife", "delong", "bootstrap", "unbiased")


def evaluate(design: Design, measure: Measure, settings: Settings) -> Evaluation:
    found = evaluation_of(design.data, sample_of(design.data, measure, by_case=True), measure, settings)
    infinite = f"{measure.name} is infinite and so has no variance. The tests that need it are null."
    found.groups.warn(np.isinf(found.estimate), infinite)
    return found


def cases_that_count(design: Design, found: Evaluation) -> Array:
    return design.n_cases(found.counted if found.statistic.stratum else None)


def deviations(design: Design, found: Evaluation, method: str) -> Influence | CovarianceMatrix:
    check_choice("covariance", method, COVARIANCES)
    name, case_index = found.measure.name, design.case_index
    if not design.data.whole:
        return Influence.constant(case_index, np.nan)
    result: Influence | CovarianceMatrix
    if method == "unbiased":
        result = Moments(design, found).covariance()
    elif method == "jackknife":
        result = Influence.of_shifts(case_index, found.shifts(), cases_that_count(design, found)[design.study])
    elif method == "bootstrap":
        width = min(design.most_readings, found.settings.resamples)
        result = Influence.of_draws(case_index, found.resamples(design.readings, design.block), width)
    elif isinstance(design.data, Averaged):
        raise InputError("DeLong's covariance is for one label's area, not an average. Pass covariance='jackknife'.")
    elif isinstance(found.statistic, Area) or design.data.sampled:
        result = found.linear()
    else:
        raise InputError(f"DeLong's covariance is for areas, not {name!r}. Pass covariance='jackknife'.")
    found.groups.warn(
        result.unknown & np.isfinite(found.estimate),
        f"{name} has no variance, so the tests that need it are null. Without some one case it is infinite, "
        f"or undefined because {found.statistic.undefined}.",
    )
    return result


def products(design: Design, found: Influence | CovarianceMatrix) -> Array:
    """Give every covariance, in the shape of `Design.products`. That is for studies of few readings."""
    if isinstance(found, CovarianceMatrix):
        return found.values
    columns = (
        one[:, None] * design.partner_values(other) for one, other in zip(*(s.T for s in found.by_group), strict=True)
    )
    total = sum(columns, design.blank_products()) + sum(design.products(*term) for term in found.by_case)
    return np.where(design.shared_cases > 0, total, 0.0)
