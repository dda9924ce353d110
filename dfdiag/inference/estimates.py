"""The estimates frame: each metric in each group, with its interval."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from dfdiag.inference.evaluation import Evaluation
from dfdiag.inference.intervals import Intervals
from dfdiag.inference.sample import Sample
from dfdiag.inference.settings import Settings
from dfdiag.kernels.arrays import Array
from dfdiag.metrics.measures import Measure, Rows, assemble
from dfdiag.metrics.statistics import Study
from dfdiag.schema import labels
from dfdiag.schema.errors import InputError, check_choice, listing, warn
from dfdiag.schema.groups import as_column, as_counts
from dfdiag.schema.ratings import FRACTIONAL_WEIGHTS

METHODS = ("auto", "wilson", "exact", "log", "probit", "delong", "logit", "bootstrap")


def choose_methods(interval: str, measures: Sequence[Measure], offers: Sequence[Sequence[str]]) -> list[str]:
    """Give each measure the method asked for or, where that does not apply to it, the first that it is offered."""
    check_choice("interval", interval, METHODS)
    if interval != "auto" and not any(interval in offer for offer in offers):
        names = listing(dict.fromkeys(measure.name for measure in measures))
        usable = dict.fromkeys(["auto", *offers[0]])
        raise InputError(f"interval={interval!r} does not apply to {names} here. Pass one of {listing(usable)}.")
    return [interval if interval in offer else offer[0] for offer in offers]


def estimates(study: Study, measures: Sequence[Measure], interval: str | None, settings: Settings) -> pl.DataFrame:
    groups, offers = study.groups, [(*measure.statistic.intervals, "bootstrap") for measure in measures]
    methods = [None] * len(measures) if interval is None else choose_methods(interval, measures, offers)
    allowed = np.zeros(groups.count, dtype=bool) if interval is None else groups_with_intervals(study)
    shared: dict[object, Sample] = {}
    parts = []
    for measure, method in zip(measures, methods, strict=True):
        key = (measure.statistic.items, repr(measure.options.get("threshold")))
        if key not in shared:
            # Only the latest is kept, so that a long list of thresholds costs no more memory than one.
            shared = {key: Sample(study, measure.items(study), by_case=allowed.any() and study.clustered)}
        evaluation = Evaluation(shared[key], measure, settings)
        estimate, wanted = evaluation.estimate, allowed & ~np.isnan(evaluation.estimate)
        found = Intervals(evaluation, wanted).by(method)
        n_positive, n_negative = shared[key].sizes(measure.statistic)
        columns = {
            "estimate": estimate,
            "se": found.se,
            "ci_low": found.low,
            "ci_high": found.high,
            "interval": labels.only(as_column("interval", method or "", groups.count), wanted),
            "n_positive": as_counts(n_positive, study.whole),
            "n_negative": as_counts(n_negative, study.whole),
        }
        parts.append(Rows(measure, np.arange(groups.count), columns))
    return assemble(study, groups, parts)


def groups_with_intervals(study: Study) -> Array:
    """Flag the groups whose rows can be taken for a sample of cases, and warn about the rest."""
    if not study.whole:
        warn(FRACTIONAL_WEIGHTS)
        return np.zeros(study.groups.count, dtype=bool)
    study.groups.warn(
        study.pooled,
        f"several readings ({listing(study.mixed_readings)}) are pooled, so an interval would be too narrow and none "
        "is given. Group by them, or use mrmc() for the mean over readers.",
    )
    return ~study.pooled
