"""The estimates frame: each metric in each group, with its interval."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from dfdiag.errors import InputError, check_choice, check_number, listing, warn
from dfdiag.inference.core.averages import evaluation_of, sample_of
from dfdiag.inference.core.sample import Sample
from dfdiag.inference.core.settings import Settings
from dfdiag.inference.intervals.limits import Intervals
from dfdiag.kernels.arrays import Array
from dfdiag.metrics.measures import Measure, Rows, assemble, by_metric
from dfdiag.metrics.statistics import Area, Data
from dfdiag.metrics.tables import Cells, Proportion
from dfdiag.schema.columns import labels
from dfdiag.schema.columns.groups import as_column, as_counts
from dfdiag.schema.ratings.averaged import Averaged
from dfdiag.schema.ratings.ratings import FRACTIONAL_WEIGHTS

METHODS = ("auto", "wilson", "exact", "log", "probit", "delong", "logit", "jackknife", "bootstrap")
SUMS_OF_WEIGHTS = (
    "The tables hold sums of sampling weights, which do not count cases: there is no interval. Use metrics() on the "
    "ratings, with weight_type='sampling'."
)


def choose_methods(interval: str, measures: Sequence[Measure], offers: Sequence[Sequence[str]]) -> list[str]:
    """Give each measure the method asked for or, where that does not apply to it, the first that it is offered."""
    check_choice("interval", interval, METHODS)
    if interval != "auto" and not any(interval in offer for offer in offers):
        names = listing(dict.fromkeys(measure.name for measure in measures))
        usable = dict.fromkeys(["auto", *offers[0]])
        raise InputError(f"interval={interval!r} does not apply to {names} here. Pass one of {listing(usable)}.")
    return [interval if interval in offer else offer[0] for offer in offers]


def offered(measure: Measure, study: Data) -> tuple[str, ...]:
    """List the values of `interval` that apply, the default first."""
    if isinstance(study, Averaged):
        is_rate = (
            isinstance(measure.statistic, Proportion) and measure.options["average"] == "micro" and not study.sampled
        )
        closed = ("jackknife", "logit") if isinstance(measure.statistic, Area) else ("wilson",) if is_rate else ()
        return (*closed, "bootstrap")
    if not study.sampled:
        return (*measure.statistic.intervals, "bootstrap")
    if isinstance(measure.statistic, Area):
        return ("logit", "delong", "bootstrap")
    return ("wilson", "bootstrap") if isinstance(measure.statistic, Proportion) else ("bootstrap",)


def estimates(
    study: Data,
    measures: Sequence[Measure],
    interval: str | None,
    settings: Settings,
    goal: object = None,
    counts: bool = False,
    sample: Sample | None = None,
) -> pl.DataFrame:
    groups, offers = study.groups, [offered(measure, study) for measure in measures]
    goals = by_metric(
        "goal", goal, measures, lambda value, metric: check_number("goal", value, *metric.range, strict=True)
    )
    if goal is not None and interval is None:
        raise InputError("goal= is tested with the interval. Leave out interval=None.")
    check_choice("counts", counts, [True, False])
    methods = [None] * len(measures) if interval is None else choose_methods(interval, measures, offers)
    allowed = np.zeros(groups.count, dtype=bool) if interval is None else groups_with_intervals(study)
    shared: dict[object, Sample] = {}
    parts = []
    for measure, method, own_goal in zip(measures, methods, goals, strict=True):
        key = (measure.statistic.items, repr(measure.options.get("threshold")))
        if key not in shared:
            # Only the latest is kept, so that a long list of thresholds costs no more memory than one.
            shared = {
                key: sample or sample_of(study, measure, by_case=allowed.any() and (study.clustered or study.sampled))
            }
        evaluation = evaluation_of(study, shared[key], measure, settings)
        estimate, wanted = evaluation.estimate, allowed & ~np.isnan(evaluation.estimate)
        found = Intervals(evaluation, wanted, np.nan if own_goal is None else own_goal).by(method)
        n_positive, n_negative = evaluation.sizes()
        if measure.metric.needs == "no truth":
            n_positive = n_negative = np.full(groups.count, np.nan)
        columns: dict[str, object] = {
            "estimate": estimate,
            "se": found.se,
            "ci_low": found.low,
            "ci_high": found.high,
            "interval": labels.only(as_column("interval", method or "", groups.count), wanted),
            "n_positive": _sizes(n_positive, study.whole),
            "n_negative": _sizes(n_negative, study.whole),
        }
        if own_goal is not None:
            meets = found.high < own_goal if measure.metric.lower_is_better else found.low > own_goal
            columns["goal"], columns["p_goal"] = np.full(groups.count, own_goal), found.p_goal
            columns["meets_goal"] = labels.only(pl.Series(meets), ~np.isnan(found.p_goal))
        if counts:
            columns |= _counts(evaluation.sample, measure)
        parts.append(Rows(measure, np.arange(groups.count), columns))
    return assemble(study, groups, parts)


def _sizes(counts: Array, whole: bool) -> pl.Series:
    return labels.only(pl.Series(as_counts(np.nan_to_num(counts), whole)), ~np.isnan(counts))


def _counts(sample: Sample, measure: Measure) -> dict[str, pl.Series]:
    """Count a proportion's rows above and below its line. Other metrics have none."""
    statistic, study = measure.statistic, sample.study
    if not isinstance(statistic, Proportion) or measure.options.get("average", "micro") != "micro":
        return dict.fromkeys(("count", "total"), pl.Series(dtype=pl.Int64).clear(study.groups.count))
    cells, sides = Cells.of(sample.unweighted), {"count": statistic.above, "total": statistic.below}
    return {name: pl.Series(as_counts(cells.add(side), study.whole)) for name, side in sides.items()}


def groups_with_intervals(study: Data) -> Array:
    """Flag the groups whose rows can be taken for a sample of cases, and warn about the rest."""
    if not study.whole:
        warn(SUMS_OF_WEIGHTS if study.sampled else FRACTIONAL_WEIGHTS)
        return np.zeros(study.groups.count, dtype=bool)
    study.groups.warn(
        study.pooled,
        f"several readings ({listing(study.mixed_readings)}) are pooled, so an interval would be too narrow and none "
        "is given. Group by them, or use mrmc() for the mean over readers.",
    )
    return ~study.pooled
