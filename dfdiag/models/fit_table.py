"""The fit frame: each group's fitted area with its interval, and the parameters."""

import numpy as np
import polars as pl

from dfdiag.errors import InterpretationWarning, check_choice
from dfdiag.inference import choosing
from dfdiag.inference.core.averages import sample_of
from dfdiag.inference.core.evaluation import Evaluation
from dfdiag.inference.core.independence import groups_with_intervals
from dfdiag.inference.core.settings import Settings
from dfdiag.inference.intervals.interval import Target
from dfdiag.inference.subject import Subject
from dfdiag.kernels.arrays import Array
from dfdiag.metrics.measures import Measure
from dfdiag.metrics.statistics import Data
from dfdiag.models import categories
from dfdiag.models.areas import FittedArea
from dfdiag.schema.columns.groups import Groups

# The column for the share of diseased cases with some number of lesions is this, then the number.
LESIONS_PREFIX = "lesions_"
# A binormal curve with b other than 1 crosses the chance line. It shows between false positive rates of 0.01 and
# 0.99, whose normal deviates are plus and minus this.
VISIBLE_DEVIATE = 2.326


def fit_table(study: Data, measure: Measure, interval: str, settings: Settings) -> pl.DataFrame:
    area, groups, allowed = measure.statistic, study.groups, groups_with_intervals(study)
    assert isinstance(area, FittedArea)
    check_choice("interval", interval, ["auto", "score", "probit"])
    (choice,) = choosing.choose("interval", interval, [Subject(measure, study, groups.count)])
    family, sample = area.rated.family, sample_of(study, measure, by_case=allowed.any() and study.clustered)
    with settings.bar(groups.count, "fit") as advance:
        fits = area.fit(sample.tally, advance)
    converged = ~np.isnan(fits.area)
    evaluation = Evaluation(sample, measure, settings, (fits.area, fits.se))
    limits = choosing.limits(choice, Target(evaluation, converged & allowed))
    parameters = dict(zip(family.parameters, family.published(fits.theta), strict=True))
    if family.name == "binormal":
        _warn_of_hooks(groups, parameters["a"], parameters["b"])
    if family.counts_lesions:
        lesions = area.rated.lesions(sample.tally)
        parameters |= {f"{LESIONS_PREFIX}{n}": share for n, share in zip(*lesions, strict=True)}
    columns = {
        "metric": measure.name,
        "model": family.name,
        "estimate": fits.area,
        "se": limits.se,
        "ci_low": limits.low,
        "ci_high": limits.high,
        "log_likelihood": fits.log_likelihood + categories.log_likelihood_within_runs(area.rated.ratings(sample.tally)),
        "converged": converged,
    }
    return groups.frame(np.arange(groups.count), columns | parameters | {"ci_level": float(settings.level)})


def _warn_of_hooks(groups: Groups, a: Array, b: Array) -> None:
    groups.warn(
        a < VISIBLE_DEVIATE * np.abs(1 - b),
        "the binormal curve dips below the chance line. For a curve that cannot, pass model='proper'.",
        InterpretationWarning,
    )
