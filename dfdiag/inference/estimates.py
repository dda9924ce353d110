"""The estimates frame: each metric in each group, with its interval."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import polars as pl

from dfdiag.errors import InputError, check_choice
from dfdiag.inference import choosing
from dfdiag.inference.cohorts.covariates.limits import AdjustedArea
from dfdiag.inference.core.averages import evaluation_of, sample_of
from dfdiag.inference.core.denominators import fractions
from dfdiag.inference.core.evaluation import Evaluation
from dfdiag.inference.core.independence import groups_with_intervals
from dfdiag.inference.core.joint import with_joint_claims
from dfdiag.inference.core.sample import Sample
from dfdiag.inference.core.settings import Settings
from dfdiag.inference.core.verdicts import goal_columns, goals
from dfdiag.inference.intervals.interval import Target
from dfdiag.inference.subject import Subject
from dfdiag.kernels import segments
from dfdiag.kernels.arrays import Array
from dfdiag.kernels.tally import Tally
from dfdiag.metrics.measures import Measure, Rows, assemble
from dfdiag.metrics.registry import REGISTRY
from dfdiag.metrics.statistics import Data
from dfdiag.schema.columns import labels
from dfdiag.schema.columns.groups import Groups, as_counts
from dfdiag.schema.columns.scores import Scores
from dfdiag.schema.columns.truth import Truth
from dfdiag.schema.ratings.covariates import AdjustedRatings
from dfdiag.schema.ratings.ratings import Ratings


def estimates(
    study: Data,
    measures: Sequence[Measure],
    interval: str | None,
    settings: Settings,
    goal: object = None,
    counts: bool = False,
    sample: Sample | None = None,
    joint: bool = False,
) -> pl.DataFrame:
    """Estimate each measure in each group. `sample` stands in for the study's items, where those are past memory."""
    groups, subjects = study.groups, [Subject(measure, study, study.groups.count) for measure in measures]
    each_goal = goals(goal, measures)
    if goal is not None and interval is None:
        raise InputError("goal= is tested with the interval. Leave out interval=None.")
    check_choice("counts", counts, [True, False])
    choices = choosing.choose("interval", "auto" if interval is None else interval, subjects)
    allowed = np.zeros(groups.count, dtype=bool) if interval is None else groups_with_intervals(study)
    shared: dict[object, Sample] = {}
    parts = []
    for measure, choice, its_goal in zip(measures, choices, each_goal, strict=True):
        key = (measure.statistic.items, repr(measure.options.get("threshold")))
        if key not in shared:
            # Only the latest is kept, so that a long list of thresholds costs no more memory than one.
            shared = {
                key: sample or sample_of(study, measure, by_case=allowed.any() and (study.clustered or study.sampled))
            }
        evaluate = AdjustedArea if isinstance(study, AdjustedRatings) else partial(evaluation_of, study)
        evaluation = evaluate(shared[key], measure, settings)
        estimate, wanted = evaluation.estimate, allowed & ~np.isnan(evaluation.estimate)
        limits = choosing.limits(choice, Target(evaluation, wanted, np.nan if its_goal is None else its_goal))
        n_positive, n_negative = evaluation.sizes()
        if measure.metric.needs == "no truth":
            n_positive = n_negative = np.full(groups.count, np.nan)
        columns: dict[str, object] = {
            "estimate": estimate,
            "se": limits.se,
            "ci_low": limits.low,
            "ci_high": limits.high,
            "interval": method_names(choice, wanted),
            "n_positive": sizes_column(n_positive, study.whole),
            "n_negative": sizes_column(n_negative, study.whole),
        }
        if its_goal is not None:
            columns |= goal_columns(measure, np.full(groups.count, its_goal), limits.p_goal, limits.low, limits.high)
        if counts:
            columns |= fractions(evaluation.sample, measure)
        columns["ci_level"] = np.full(groups.count, np.nan if interval is None else settings.level)
        if its_goal is not None:
            columns["better"] = measure.better(np.full(groups.count, not np.isnan(its_goal)))
        parts.append(Rows(measure, np.arange(groups.count), columns))
    return assemble(study, groups, with_joint_claims(parts, joint))


def area_limits(tally: Tally, level: float) -> tuple[Array, Array, str]:
    """Give the limits that `auc()` would, from the steps of ROC curves of independent cases, and the method's title."""
    counts = np.column_stack([tally.negatives, tally.positives]).ravel()
    cell, count = np.flatnonzero(counts), tally.n_groups
    ratings = Ratings(
        Groups((pl.Series("curve", np.arange(count)),)),
        segments.owners(tally.offsets)[cell >> 1],
        cell % 2 == 1,
        Truth([1], [0]),
        [Scores(pl.Series(-(cell >> 1)))],
        np.zeros(count, dtype=np.int64),
        counts[cell].astype(np.int64),
        column=pl.Series,
    )
    auc = Measure(REGISTRY["auc"], {})
    (((method, _),),) = choosing.choose("interval", "auto", [Subject(auc, ratings, count)])
    evaluation = Evaluation(sample_of(ratings, auc, by_case=False), auc, Settings(level), if_undefined=None)
    assert method.interval is not None
    limits = method.interval(Target(evaluation, ~np.isnan(evaluation.estimate)))
    return limits.low, limits.high, method.title_of_interval


def method_names(choice: choosing.Choice, wanted: Array) -> pl.Series:
    """Name the method of each wanted group."""
    place = np.full(len(wanted), -1)
    for number, (_, groups) in enumerate(choice):
        place[groups & wanted] = number
    return labels.take(pl.Series([method.name for method, _ in choice], dtype=pl.String), place)


def sizes_column(counts: Array, whole: bool) -> pl.Series:
    """Make a column of counts, with null for NaN."""
    return labels.only(pl.Series(as_counts(np.nan_to_num(counts), whole)), ~np.isnan(counts))
