"""The fit frame: each group's fitted area with its interval, and the parameters."""

import numpy as np
import polars as pl

from dfdiag.inference.estimates import Evidence, groups_with_intervals, warn_of_undefined
from dfdiag.inference.intervals import Interval, Intervals
from dfdiag.inference.settings import Settings
from dfdiag.kernels.arrays import Array
from dfdiag.metrics.measures import Measure
from dfdiag.metrics.registry import Study
from dfdiag.models import categories
from dfdiag.models.areas import AREAS, FittedArea
from dfdiag.schema.errors import check_choice
from dfdiag.schema.groups import Groups

# The column for the share of diseased cases with some number of lesions is this, then the number.
LESIONS_PREFIX = "lesions_"
# Any binormal curve with b other than 1 crosses the chance line. It shows between false positive rates of 0.01 and
# 0.99, whose normal deviates are plus and minus this.
VISIBLE_DEVIATE = 2.326


def choose_area(model: str) -> FittedArea:
    check_choice("model", model, AREAS)
    return AREAS[model]


def fit_table(study: Study, area: FittedArea, settings: Settings) -> pl.DataFrame:
    groups, family, measure = study.groups, area.family, Measure(area.metric(), {})
    allowed = groups_with_intervals(study)
    evidence = Evidence(study, measure.items(study), bool(allowed.any()))
    with settings.bar(groups.count, "fit") as advance:
        fits = area.fit(evidence.tally, advance)
    warn_of_undefined(study, measure, fits.area)
    converged = ~np.isnan(fits.area)
    found = Interval(*np.full((3, groups.count), np.nan))
    if (wanted := allowed & converged).any():
        found = Intervals(evidence.sample, measure, fits.area, groups, wanted, settings, fits.se).by("probit")

    parameters = dict(zip(family.parameters, family.published(fits.theta), strict=True))
    if family.name == "binormal":
        _warn_of_hooks(groups, parameters["a"], parameters["b"])
    if family.counts_lesions:
        parameters |= {f"{LESIONS_PREFIX}{n}": share for n, share in zip(*area.lesions(evidence.tally), strict=True)}
    columns = {
        "metric": area.name,
        "model": family.name,
        "estimate": fits.area,
        "se": found.se,
        "ci_low": found.low,
        "ci_high": found.high,
        "log_likelihood": fits.log_likelihood + categories.log_likelihood_within_runs(area.ratings(evidence.tally)),
        "converged": converged,
    }
    return groups.frame(np.arange(groups.count), columns | parameters)


def _warn_of_hooks(groups: Groups, a: Array, b: Array) -> None:
    groups.warn(
        a < VISIBLE_DEVIATE * np.abs(1 - b),
        "the binormal curve dips below the chance line. For a curve that cannot, pass model='proper'.",
    )
