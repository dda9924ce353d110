"""From a verb's arguments to measures: a metric, with one value for each of its options."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import polars as pl

from dfdiag.kernels.arrays import Array, value_at, varies_within
from dfdiag.kernels.tally import Items, Tally
from dfdiag.metrics.registry import DEFAULT, REGISTRY, Metric, Options, Study
from dfdiag.schema import labels
from dfdiag.schema.errors import InputError, check_choice, check_number, check_range, listing, some
from dfdiag.schema.groups import Groups, as_column
from dfdiag.schema.ratings import Ratings
from dfdiag.schema.scores import common_type

OPTIONS = ("threshold", "prevalence", "ties", "fpr", "tpr", "specificity", "sensitivity", "rates", "located")


@dataclass(frozen=True)
class Measure:
    metric: Metric
    options: Options

    def items(self, study: Study) -> Items:
        return self.metric.items(study, self.options)

    def value(self, tally: Tally) -> Array:
        return self.metric.value(tally, self.options)

    def near(self, tally: Tally) -> Callable[[Tally], Array]:
        """Return the function that evaluates resamples of this tally."""
        return self.value if self.metric.near is None else self.metric.near(tally, self.options)


def choose_measures(kind: str, metric: Any, arguments: Mapping[str, Any]) -> list[Measure]:
    """List each metric at each combination of the options, among a verb's `arguments`, that it takes."""
    given = {name: arguments[name] for name in OPTIONS if arguments.get(name) is not None}
    metrics = [
        _look_up(name, kind) for name in dict.fromkeys(some("metric", DEFAULT[kind] if metric is None else metric))
    ]
    for option in given:
        if not any(option in (*entry.takes, *entry.needs) for entry in metrics):
            takers = [m.name for m in REGISTRY.values() if m.suits(kind) and option in (*m.takes, *m.needs)]
            remedy = (
                f"Leave it out, or pass as metric= one of {listing(takers, most=20)}." if takers else "Leave it out."
            )
            raise InputError(f"{option}= has no effect on {listing(entry.name for entry in metrics)}. {remedy}")
    measures = []
    for entry in metrics:
        for option in entry.needs:
            if option not in given:
                raise InputError(f"The metric {entry.name!r} needs {option}=, as in {option}=0.9.")
        own = [option for option in given if option in (*entry.takes, *entry.needs)]
        settings = [settings_of(option, given[option], whole=option in entry.whole_lists) for option in own]
        restated = entry.at_prevalence if "prevalence" in own and entry.at_prevalence else entry
        measures += [Measure(restated, dict(zip(own, values, strict=True))) for values in product(*settings)]
    return measures


def _look_up(name: Any, kind: str) -> Metric:
    entry = REGISTRY.get(name) if isinstance(name, str) else None
    if entry is not None and entry.suits(kind):
        return entry
    known = listing((entry.name for entry in REGISTRY.values() if entry.suits(kind)), most=50)
    if entry is None:
        raise InputError(f"metric={name!r} is not known. For {kind}, pass one of {known}.")
    step = "highest_rating()" if kind == "findings" else "match()"
    raise InputError(f"The metric {name!r} is for {entry.kind}. Call {step} first, or pass one of {known}.")


def settings_of(option: str, value: Any, *, whole: bool = False) -> list[Any]:
    """Check an option, and list the values that each get a row."""
    if option == "threshold":
        return _thresholds(value)
    if option == "ties":
        check_choice("ties", value, ["half", "zero"])
    if option in ("ties", "located"):
        return [value]
    if option == "rates":
        return [tuple(check_number(option, rate) for rate in some(option, value))]
    if whole:
        return [check_range(option, value)]
    return list(
        dict.fromkeys(check_number(option, v, 0, 1, strict=option == "prevalence") for v in some(option, value))
    )


def _thresholds(value: Any) -> list[Any]:
    if not isinstance(value, dict):
        values = some("threshold", value)
        if any(isinstance(one, list | dict) or one is None for one in values):
            raise InputError(f"threshold={value!r} is not usable. Pass a score, a list of them, a dict or a frame.")
        return list(dict.fromkeys(values))
    lists = {column: some("threshold", values) for column, values in value.items()}
    longest = max(map(len, lists.values()), default=1)
    if any(len(values) not in (1, longest) for values in lists.values()):
        raise InputError("The lists in threshold= differ in length. Give each column as many thresholds, or just one.")
    return [{column: values[i % len(values)] for column, values in lists.items()} for i in range(longest)]


@dataclass(frozen=True)
class Rows:
    """One measure's part of a result: each row's group, and its columns after the options."""

    measure: Measure
    group: Array
    columns: Mapping[str, Any]


def assemble(study: Study, groups: Groups, parts: Sequence[Rows]) -> pl.DataFrame:
    """Interleave the measures' rows group by group, with a column for each option that was given."""
    given = [option for option in OPTIONS if any(option in part.measure.options for part in parts)]
    pieces: dict[str, list[pl.Series]] = {}
    for part in parts:
        shown = {option: _show(study, groups, part, option) for option in given}
        for name, values in {"metric": part.measure.metric.name, **shown, **part.columns}.items():
            pieces.setdefault(name, []).append(as_column(name, values, len(part.group)))
    if len(parts) == 1 and (np.diff(parts[0].group) >= 0).all():
        return groups.frame(parts[0].group, {name: series[0] for name, series in pieces.items()})
    group = np.concatenate([part.group for part in parts])
    order = np.argsort(group, kind="stable")
    columns = {name: pl.concat(common_type(series)).gather(order) for name, series in pieces.items()}
    return groups.frame(group[order], columns)


def _show(study: Study, groups: Groups, part: Rows, option: str) -> Any:
    value = part.measure.options.get(option)
    if option == "threshold" and value is not None:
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
