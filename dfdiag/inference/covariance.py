"""The covariance over cases of every two readings of a study: by whichever method the caller chose."""

import numpy as np

from dfdiag.inference.averages import evaluation_of, sample_of
from dfdiag.inference.design import Design
from dfdiag.inference.deviations import Deviations
from dfdiag.inference.evaluation import Evaluation
from dfdiag.inference.moments import Matrix, Moments
from dfdiag.inference.settings import Settings
from dfdiag.kernels.arrays import Array
from dfdiag.metrics.measures import Measure
from dfdiag.metrics.statistics import Area
from dfdiag.schema.averaged import Averaged
from dfdiag.schema.errors import InputError, check_choice

COVARIANCES = ("jackknife", "delong", "bootstrap", "unbiased")


def evaluate(design: Design, measure: Measure, settings: Settings) -> Evaluation:
    found = evaluation_of(design.data, sample_of(design.data, measure, by_case=True), measure, settings)
    infinite = f"{measure.name} is infinite and so has no variance. The tests that need it are null."
    found.groups.warn(np.isinf(found.estimate), infinite)
    return found


def cases_that_count(design: Design, found: Evaluation) -> Array:
    return design.n_cases(found.counted if found.statistic.stratum else None)


def deviations(design: Design, found: Evaluation, method: str) -> Deviations | Matrix:
    check_choice("covariance", method, COVARIANCES)
    name, roster = found.measure.name, design.roster
    if not design.data.whole:
        return Deviations.constant(roster, np.nan)
    result: Deviations | Matrix
    if method == "unbiased":
        result = Moments(design, found).covariance()
    elif method == "jackknife":
        result = Deviations.of_shifts(roster, found.shifts(), cases_that_count(design, found)[design.study])
    elif method == "bootstrap":
        width = min(design.most_readings, found.settings.resamples)
        result = Deviations.of_draws(roster, found.resamples(design.readings, design.block), width)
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


def products(design: Design, found: Deviations | Matrix) -> Array:
    """Give every covariance, in the shape of `Design.products`. That is for studies of few readings."""
    if isinstance(found, Matrix):
        return found.values
    columns = (one[:, None] * design.peers(other) for one, other in zip(*(s.T for s in found.by_group), strict=True))
    total = sum(columns, design.blank_products()) + sum(design.products(*term) for term in found.by_case)
    return np.where(design.shared_cases > 0, total, 0.0)
