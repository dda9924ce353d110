"""Measures, each a metric with one setting of its options, and the result that their rows make."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
import polars as pl

from dfdiag.errors import InputError, listing, some
from dfdiag.kernels.arrays import Array, value_at, varies_within
from dfdiag.kernels.tally import Items
from dfdiag.metrics import registry
from dfdiag.metrics.metric import Metric, PlainFunction
from dfdiag.metrics.options import AVERAGE, COLUMN_ORDER, Options
from dfdiag.metrics.statistics import Data, Statistic, Study
from dfdiag.schema.columns import labels
from dfdiag.schema.columns.groups import Groups, as_column
from dfdiag.schema.columns.scores import common_type
from dfdiag.schema.ratings.averaged import Averaged
from dfdiag.schema.ratings.ratings import Ratings

EXAMPLES = {"fpr": 0.1, "threshold": 0.1, "weights": "linear"}


@dataclass(frozen=True)
class Measure:
    metric: Metric
    options: Options

    @property
    def name(self) -> str:
        return self.metric.name

    @cached_property
    def statistic(self) -> Statistic:
        return self.metric.statistic.given(self.options)

    def items(self, study: Study) -> Items:
        return self.statistic.items(study, self.options)  # type: ignore[arg-type]  # `find` matched their kinds

    def takes(self, option: str) -> bool:
        return _takes(self.metric, option)

    def better(self, rows: Array) -> pl.Series:
        """Make the column `better`, which says on these rows which side of a goal or a margin is the good one."""
        return labels.only(as_column("better", "lower" if self.metric.lower_is_better else "higher", len(rows)), rows)


def _takes(metric: Metric, name: str) -> bool:
    return any(option.name == name for option in metric.options)


def choose_measures(kind: str, wanted: object, given: Options) -> list[Measure]:
    """List each metric at each combination of the settings of the options that it takes."""
    asked = some("metric", registry.DEFAULT[kind] if wanted is None else wanted)
    metrics = [registry.find(one, kind) for place, one in enumerate(asked) if one not in asked[:place]]
    names = [metric.name for metric in metrics]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"Several metrics are named {twice[0]!r}. Name each, as in Metric.of_ratings(name, function).")
    for name in given.keys() - {AVERAGE.name}:
        if not any(_takes(metric, name) for metric in metrics):
            takers = listing((metric.name for metric in registry.suited(kind) if _takes(metric, name)), most=20)
            remedy = f"Leave it out, or pass as metric= one of {takers}." if takers else "Leave it out."
            raise InputError(f"{name}= has no effect on {listing(names)}. {remedy}")
    joined = [metric.name for metric in metrics if metric.statistic.joins_classes]
    if joined and len(joined) < len(metrics) and AVERAGE.name not in given:
        raise InputError(
            f"The metric {joined[0]!r} is one number for all the classes, and the others have a row for each. Pass "
            "average=, or ask for it alone."
        )
    measures = []
    for metric in metrics:
        if absent := [option.name for option in metric.options if option.required and option.name not in given]:
            raise InputError(
                f"The metric {metric.name!r} needs {absent[0]}=, as in {absent[0]}={EXAMPLES.get(absent[0], 0.9)!r}."
            )
        settings = {
            option.name: option.settings(given[option.name])
            for option in (*metric.options, AVERAGE)
            if option.name in given and not (option is AVERAGE and metric.statistic.joins_classes)
        }
        measures += [
            Measure(metric, dict(zip(settings, values, strict=True))) for values in product(*settings.values())
        ]
    return measures


def by_metric(
    name: str, value: object, measures: Sequence[Measure], check: Callable[[object, Metric], float]
) -> list[float | None]:
    """Give each measure its part of a goal or a margin, which may be a dict by metric; NaN if that lacks it."""

    def checked(one: object, metric: Metric) -> float:
        if isinstance(metric, PlainFunction):
            raise InputError(
                f"{name}= must know whether a higher or a lower {metric.name} is better, which a plain function does "
                f"not say. Pass metric=dfdiag.Metric.of_ratings({metric.name!r}, function, lower_is_better=True), or "
                "the same with False."
            )
        return check(one, metric)

    if not isinstance(value, Mapping):
        return [None if value is None else checked(value, measure.metric) for measure in measures]
    given = {registry.folded(key): one for key, one in value.items()}
    names = [registry.folded(measure.name) for measure in measures]
    if stray := [key for key in value if registry.folded(key) not in names]:
        asked = listing(dict.fromkeys(measure.name for measure in measures))
        raise InputError(f"{name}= has an entry for {listing(stray)}, and the metrics are {asked}. Key it by those.")
    return [checked(given[key], m.metric) if key in given else np.nan for key, m in zip(names, measures, strict=True)]


@dataclass(frozen=True)
class Rows:
    """One measure's part of a result: each row's group, and its columns after the options."""

    measure: Measure
    group: Array
    columns: Mapping[str, object]


def assemble(data: Data | None, groups: Groups, parts: Sequence[Rows]) -> pl.DataFrame:
    """Interleave the measures' rows group by group, with a column for each option that was given."""
    study = data.inner if isinstance(data, Averaged) else data
    used = [option for part in parts for option in part.measure.options]
    given = [option for option in dict.fromkeys([*COLUMN_ORDER, *used]) if option in used]
    if clash := [name for name in given if name in ("metric", *parts[0].columns)]:
        raise InputError(f"The option {clash[0]!r} is named like a column of the result. Give it another name.")
    pieces: dict[str, list[pl.Series]] = {}
    stored_labels = [registry.label_to_store(part.measure.metric) for part in parts]
    # A column that only some measures have is null for the others.
    names = max((part.columns for part in parts), key=len)
    corrections = study.corrections if isinstance(study, Ratings) else {}
    for part, label in zip(parts, stored_labels, strict=True):
        shown = {option: _show(study, groups, part, option) for option in given}
        labelled = {"metric_label": label} if any(stored_labels) else {}
        own = {name: part.columns.get(name) for name in names}
        for name, values in {"metric": part.measure.name, **shown, **own, **labelled, **corrections}.items():
            pieces.setdefault(name, []).append(as_column(name, values, len(part.group)))
    if len(parts) == 1 and (np.diff(parts[0].group) >= 0).all():
        return groups.frame(parts[0].group, {name: series[0] for name, series in pieces.items()})
    group = np.concatenate([part.group for part in parts])
    order = np.argsort(group, kind="stable")
    columns = {name: pl.concat(common_type(series)).gather(order) for name, series in pieces.items()}
    return groups.frame(group[order], columns)


def _show(study: Study | None, groups: Groups, part: Rows, option: str) -> object:
    value = part.measure.options.get(option)
    if option == "threshold" and value is not None and study is not None:
        return _show_threshold(study, groups, value).gather(part.group)
    # Text, because a CSV file cannot hold a list.
    return str(value) if isinstance(value, tuple) else value


def _show_threshold(study: Study, groups: Groups, threshold: object) -> pl.Series:
    """Give each of `groups` its threshold, or list those of its readings as text if they differ."""
    shown = study.thresholds([threshold])
    if groups is study.groups:
        return shown
    across = [name for name in study.groups.names if name not in groups.names]
    group = study.groups.without(across)[0]
    by_column = isinstance(threshold, dict) and isinstance(study, Ratings) and study.is_by_column(threshold)
    if not by_column and not varies_within(group, labels.encode(shown)[0], groups.count).any():
        return labels.take(shown, value_at(group, np.arange(len(group)), groups.count, -1))
    if isinstance(threshold, dict):
        return as_column("threshold", str(threshold), groups.count)
    reading = pl.concat_str([pl.lit(study.groups[name]).cast(pl.String) for name in across], separator="/")
    texts = pl.select(group=group, text=pl.format("{}: {}", reading, pl.lit(shown)))
    return texts.group_by("group").agg(pl.col("text").str.join(", ")).sort("group")["text"]
