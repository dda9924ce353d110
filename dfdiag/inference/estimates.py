"""The estimates frame: each metric in each group, with its interval."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from dfdiag.inference.intervals import Interval, Intervals
from dfdiag.inference.sample import Sample
from dfdiag.inference.settings import Settings
from dfdiag.kernels import counting
from dfdiag.kernels.arrays import Array
from dfdiag.kernels.tally import Items, Tally
from dfdiag.metrics.measures import Measure, Rows, assemble
from dfdiag.metrics.registry import Study
from dfdiag.schema import labels
from dfdiag.schema.errors import InputError, check_choice, listing, warn
from dfdiag.schema.groups import as_column, as_counts
from dfdiag.schema.ratings import FRACTIONAL_WEIGHTS

METHODS = ("auto", "wilson", "exact", "log", "probit", "delong", "logit", "bootstrap")


def choose_methods(
    interval: Any, measures: Sequence[Measure], offered: Callable[[Measure], Sequence[str]]
) -> list[str]:
    """Give each measure the method asked for or, where that does not apply to it, the first that it is `offered`."""
    check_choice("interval", interval, METHODS)
    offers = [offered(measure) for measure in measures]
    if interval != "auto" and not any(interval in offer for offer in offers):
        names = listing(dict.fromkeys(measure.metric.name for measure in measures))
        usable = dict.fromkeys(["auto", *offers[0]])
        raise InputError(f"interval={interval!r} does not apply to {names} here. Pass one of {listing(usable)}.")
    return [interval if interval in offer else offer[0] for offer in offers]


def interval_methods(measure: Measure) -> tuple[str, ...]:
    return (measure.metric.auto, *measure.metric.intervals, "bootstrap")


class Evidence:
    """What the metrics that share their items also share."""

    def __init__(self, study: Study, items: Items, with_intervals: bool) -> None:
        self._study, self._items = study, items
        self._by_case = with_intervals and study.whole and study.clustered

    @cached_property
    def tally(self) -> Tally:
        return self.sample.tally if self._by_case else counting.tally(self._items)

    @cached_property
    def sample(self) -> Sample:
        return Sample.of_cases(self._study, self._items) if self._by_case else Sample.of_independent_rows(self.tally)

    def sizes(self, measure: Measure) -> tuple[Array, Array]:
        tally = self.tally if self._items.weight is None else counting.tally(replace(self._items, weight=None))
        return measure.metric.sizes(tally) if measure.metric.sizes else (tally.n_positive, tally.n_negative)


def estimates(study: Study, measures: Sequence[Measure], interval: Any, settings: Settings) -> pl.DataFrame:
    groups = study.groups
    methods = [None] * len(measures) if interval is None else choose_methods(interval, measures, interval_methods)
    allowed = np.zeros(groups.count, dtype=bool) if interval is None else groups_with_intervals(study)
    shared: dict[Any, Evidence] = {}
    parts = []
    for measure, method in zip(measures, methods, strict=True):
        key = (measure.metric.items, repr(measure.options.get("threshold")))
        if key not in shared:
            # Only the latest is kept, so that a long list of thresholds costs no more memory than one.
            shared = {key: Evidence(study, measure.items(study), bool(allowed.any()))}
        evidence = shared[key]
        with_se = measure.metric.with_se
        estimate, model_se = with_se(evidence.tally) if with_se else (measure.value(evidence.tally), None)
        warn_of_undefined(study, measure, estimate)
        wanted = allowed & ~np.isnan(estimate)
        found = Interval(*np.full((3, groups.count), np.nan))
        if method is not None and wanted.any():
            found = Intervals(evidence.sample, measure, estimate, groups, wanted, settings, model_se).by(method)
        n_positive, n_negative = evidence.sizes(measure)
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


def warn_of_undefined(study: Study, measure: Measure, estimate: Array) -> None:
    study.groups.warn(np.isnan(estimate), f"{measure.metric.name} is undefined, because {measure.metric.undefined}.")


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
