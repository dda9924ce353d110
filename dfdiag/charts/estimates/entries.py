"""Estimates, test tables, regressions and variance components, as the lines of a forest plot."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
import polars as pl

from dfdiag.charts.canvas import text
from dfdiag.charts.canvas.columns import ResultGroups, added_key, in_row_order, numbers, one_row_each, read_keys
from dfdiag.charts.canvas.figure import Chart
from dfdiag.charts.canvas.layout import Layout, PlotOptions, arrange, check_size
from dfdiag.charts.canvas.style import COLORS
from dfdiag.charts.estimates.forest import Entry, Forest, Scale, forest_chart
from dfdiag.charts.estimates.over_time import time_chart, time_key
from dfdiag.charts.estimates.pairs import holds_pairs, pairs_chart
from dfdiag.charts.estimates.subgroups import as_subgroups, in_panels
from dfdiag.metrics.metric import Metric
from dfdiag.metrics.registry import named
from dfdiag.metrics.tables import Proportion, is_ratio
from dfdiag.paper import stated, words
from dfdiag.paper.row_labels import INTERACTION, NAMING, VERDICTS, line_names, telling_rows
from dfdiag.paper.subgroups import holds_subgroups
from dfdiag.paper.table import P_VALUES, holds_bands
from dfdiag.paper.words import COMPONENTS
from dfdiag.schema.columns import labels
from dfdiag.schema.columns.subgroups import KEYS
from dfdiag.schema.columns.table import fold
from dfdiag.schema.results.kinds import Result

NUMBERS = ("estimate", "se", "ci_low", "ci_high", "margin", "goal", *P_VALUES)
SIZES = ("n_cases", "n_counted", "n_positive", "n_negative", "count", "total")
# A row's numbers, with NaN for null, and its texts.
Row = dict[str, Any]


def estimate_chart(result: Result, options: PlotOptions) -> Forest | Chart:
    of_subgroups = holds_subgroups(result)
    if holds_pairs(result):
        return pairs_chart(result, options)
    if not of_subgroups and (name := time_key(result, options)):
        return time_chart(result, options, name)
    naming = NAMING * (result.kind == "test")
    order, groups = one_row_each(result, [in_row_order(labels.blanked(key)) for key in read_keys(result, "estimate")])
    options = in_panels(groups, options) if of_subgroups else options
    layout, group_of = _arrange(groups, options, colored=not naming), np.argsort(order)
    columns = {name: result.numbers(name) for name in (*NUMBERS, *SIZES)}
    texts = {name: result.texts(name) for name in ("kind", "term", "better", *VERDICTS)}
    rows, metrics = pl.DataFrame(columns | texts).to_dicts(), stated.metrics(result)
    test_names = list(map(text.inert, line_names(result, with_nouns=True))) if naming else [""] * len(rows)
    settings = _settings(layout)
    unsaid = (*naming, *settings)
    names, levels, entries = _key_phrases(layout, unsaid), stated.levels(result, options.level), list[Entry]()
    for number in (shown := _bands_together(result, telling_rows(result))):
        row, metric = rows[number], metrics[number]
        *outer, label = [*names[group_of[number]], *filter(None, [test_names[number]])] or [""]
        entry = _entry(group_of[number], metric, row, words.confidence(levels[number]))
        entry = replace(entry, label=label, section=words.capitalised(", ".join(outer)), remark=_remark(row))
        if naming:
            side = 1.0 if row["kind"] == "ratio" else _worse_side(row["better"], metric)
            entry = _test_entry(entry, row["kind"], side * row["margin"], entries)
        elif result.kind == "regression":
            entry = _term_entry(entry, row["term"])
        entries.append(entry)
    notes = [*settings.values(), *map(words.capitalised, _folds(result))]
    if of_subgroups:
        others = _key_phrases(layout, (*unsaid, *KEYS))
        entries = as_subgroups(result, shown, entries, [others[group_of[number]] for number in shown])
        return forest_chart(layout, entries, [*layout.caption((*naming, *KEYS)), *notes], "Subgroup")
    compared = stated.heading(result, "modality")
    stub = "" if compared == "modality" else text.inert(text.title_of(compared))
    return forest_chart(layout, entries, [*layout.caption(naming), *notes], stub)


def variance_chart(result: Result, options: PlotOptions) -> Forest:
    values = np.column_stack([numbers(result, name) for name in COMPONENTS]).ravel()
    row, place = np.divmod(np.arange(len(values)), len(COMPONENTS))
    result, component = added_key(result, "component", [*COMPONENTS.values()], place)
    rows, groups = one_row_each(result, [*(key.gather(row) for key in read_keys(result, "var")), component])
    layout, entries = _arrange(groups, options, colored=True), []
    names, titles = _key_phrases(layout, ()), groups.worded("metric")
    for group in np.argsort(rows):
        scale, (*outer, label) = Scale(f"Variance component of {words.mid_sentence(titles[group])}", 0.0), names[group]
        entries.append(Entry(group, scale, label, values[rows[group]], section=words.capitalised(", ".join(outer))))
    return forest_chart(layout, entries, layout.caption())


def _arrange(groups: ResultGroups, options: PlotOptions, *, colored: bool) -> Layout:
    """By default colour only the modalities, since every line is labelled."""
    options.refuse("a forest plot", "dash")
    check_size(groups, "lines")
    if options.color is None:
        modalities = [key for key in groups.keys if colored and fold(key.name) == "modality"]
        options = replace(options, color=[key.name for key in modalities if 1 < key.n_unique() <= len(COLORS)])
    return arrange(groups, options, facets=False)


def _bands_together(result: Result, rows: list[int]) -> list[int]:
    """List the bands of `strata` one after the other, under each prevalence."""
    prevalence = np.nan_to_num(result.numbers("prevalence"))
    return sorted(rows, key=prevalence.__getitem__) if holds_bands(result) else rows


def _folds(result: Result) -> list[str]:
    """Say that the estimates are means over folds, if they all are."""
    said = {*stated.over_folds(result)}
    return [] if "" in said else [*said]


def _settings(layout: Layout) -> dict[str, str]:
    """Word the options that have one value, but only for some metrics, such as a threshold beside an AUC."""
    groups, said = layout.groups, {}
    for key in groups.keys:
        is_option = groups.result.has(key.name) and key.name not in (*NAMING, *layout.panel.names)
        if is_option and key.has_nulls() and key.drop_nulls().n_unique() == 1:
            metrics = groups["metric"]
            if not {*metrics.filter(key.is_null())} & {*metrics.filter(key.is_not_null())}:
                value = groups.worded(key.name)[key.is_not_null().arg_true()[0]]
                takers = dict.fromkeys(compress(groups.worded("metric"), key.is_not_null()))
                named = words.joined([*map(words.mid_sentence, takers)])
                said[key.name] = words.capitalised(f"{named}: {groups.phrase(key.name, value)}")
    return said


def _key_phrases(layout: Layout, named_otherwise: Sequence[str]) -> list[list[str]]:
    """Name each group by the keys and options that tell it from the others."""
    groups, skipped = layout.groups, ("metric", *layout.panel.names, *named_otherwise)
    phrases: list[list[str]] = [[] for _ in range(groups.count)]
    of_bands, named = holds_bands(groups.result), list[pl.Series]()
    for key in sorted(groups.keys, key=lambda key: of_bands and key.name == "band"):
        if key.name in skipped or not (key.n_unique() > 1 or groups.is_column(key.name, "term")):
            continue
        # Each modality's own threshold stands beside its name, and needs no line of its own.
        owner = _deciding(key, named) if groups.is_column(key.name, "threshold") else None
        for parts, value, absent in zip(phrases, groups.worded(key.name), key.is_null(), strict=True):
            # An option is null for a metric that does not take it.
            if absent and groups.result.has(key.name):
                continue
            if owner is None:
                parts.append(groups.phrase(key.name, value))
            else:
                parts[owner] += f", {groups.phrase(key.name, value)}"
        named += [key] * (not groups.result.has(key.name))
    return phrases


def _deciding(option: pl.Series, keys: list[pl.Series]) -> int | None:
    """Find the first of the caller's keys that, with those before it, leaves an option only one value."""
    for place in range(len(keys)):
        settings = pl.DataFrame([*keys[: place + 1], option]).filter(option.is_not_null()).unique()
        if not settings.drop(option.name).is_duplicated().any():
            return place
    return None


def _entry(group: int, metric: Metric, row: Row, confidence: str) -> Entry:
    title, (heading, cases) = text.inert(metric.label), _sizes(metric, row)
    scale = Scale(title, metric.chance, is_ratio(metric.statistic), title if len(title) <= 12 else "", heading)
    limits = row["ci_low"], row["ci_high"], confidence
    return Entry(group, scale, "", row["estimate"], *limits, cases=cases, rule=(row["goal"], "goal"))


def _sizes(metric: Metric, row: Row) -> tuple[str, str]:
    """Head and write what an estimate rests on. For a rate that is its denominator, or nothing if that is unknown."""
    statistic = metric.statistic.given({"threshold": 0.5})
    of_lesions = statistic.kind == "findings" and "rating" not in metric.name
    positives, negatives = row["n_positive"], row["n_negative"]
    if fraction := words.fraction(row["count"], row["total"], row["estimate"]):
        return "n/N", fraction
    # A predictive value is a share of the calls, which only `counts=True` counts.
    of_calls = isinstance(statistic, Proportion) and not statistic.stratum and len(statistic.below.split()) < 4
    if row["kind"] is not None or not np.isnan(row["n_cases"]):
        count = row["total"] if of_calls else row["n_counted"] if statistic.stratum else row["n_cases"]
        return "Cases", words.number(count, 0, "")
    if not np.isnan(row["total"]) or of_calls:
        return "Lesions" if of_lesions else "Cases", words.number(row["total"], 0, "")
    if statistic.stratum == "diseased":
        return "Lesions" if of_lesions else "Cases", words.number(positives, 0, "")
    if statistic.stratum == "normal" or np.isnan(positives):
        return "Cases", words.number(negatives, 0, "")
    if isinstance(statistic, Proportion):
        return "Cases", words.number(positives + negatives, 0, "")
    both = "/".join(words.number(count, 0, "") for count in (positives, negatives))
    return "Lesions/cases" if of_lesions else "Cases (+/−)", both


def _remark(row: Row) -> str:
    """Write a row's p value and verdicts. With a margin or a goal, that is the one-sided p."""
    if not np.isnan(row["p_noninferior_adjusted"]):
        test = text.p_value(row["p_noninferior_adjusted"], "adjusted one-sided p")
    elif not np.isnan(row["margin"]) or not np.isnan(row["goal"]):
        test = text.p_value(np.fmin(row["p_noninferior"], row["p_goal"]), "one-sided p")
    else:
        test = text.p_value(row["p_adjusted"], "adjusted p") or text.p_value(row["p_value"])
    verdicts = (said.get(str(row[name]).lower()) for name, said in VERDICTS.items())
    return ", ".join(filter(None, [test, *verdicts]))


def _worse_side(better: str | None, metric: Metric) -> float:
    """Give the sign of a difference for the worse; NaN if neither the row nor the metric's name says."""
    if better is None and named(metric.name):
        better = "lower" if metric.lower_is_better else "higher"
    return {"lower": 1.0, "higher": -1.0}.get(str(better), np.nan)


def _test_entry(entry: Entry, kind: str, margin: float, earlier: list[Entry]) -> Entry:
    name, cases = words.mid_sentence(entry.scale.title), entry.scale.cases
    if kind == "modality":
        return entry
    if entry.label == INTERACTION:
        return replace(entry, label="", remark=entry.remark.replace("p ", "p for interaction ", 1), remark_only=True)
    scale = Scale(f"Difference in {name}", 0.0, heading="Difference", cases=cases)
    if kind == "ratio" or (kind == "global" and earlier and earlier[-1].scale.heading == "Ratio"):
        scale = Scale(f"Ratio of {name}s" if name.endswith("ratio") else f"Relative {name}", 1.0, True, "Ratio", cases)
    # A joint test, or one of whole curves, has no estimate.
    has_none = kind == "global" or bool(entry.remark and np.isnan(entry.estimate))
    return replace(entry, scale=replace(scale, is_secondary=True), rule=(margin, "margin"), remark_only=has_none)


def _term_entry(entry: Entry, term: str) -> Entry:
    """Keep the intercept, whose test against 0 says nothing, off the scale of the effects."""
    metric = words.mid_sentence(entry.scale.title)
    if term == "Intercept":
        return replace(entry, scale=Scale(f"Intercept of the model for {metric}", is_secondary=True), remark="")
    return replace(entry, scale=Scale(f"Coefficient in the model for {metric}", 0.0, heading="Coefficient"))
