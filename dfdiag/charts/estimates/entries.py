"""Estimates, test tables, regressions and variance components, as the lines of a forest plot."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from dfdiag.charts.canvas import text
from dfdiag.charts.canvas.columns import in_row_order, numbers, one_row_each, read_keys
from dfdiag.charts.canvas.figure import Chart
from dfdiag.charts.canvas.layout import Layout, PlotOptions, arrange, check_size, phrase
from dfdiag.charts.canvas.style import COLORS
from dfdiag.charts.estimates.forest import Entry, Forest, Scale, forest_chart
from dfdiag.charts.estimates.over_time import time_chart, time_key
from dfdiag.charts.estimates.pairs import holds_pairs, pairs_chart
from dfdiag.inference.core.distributions import upper_tail
from dfdiag.kernels.arrays import ratio
from dfdiag.metrics.metric import Metric
from dfdiag.metrics.registry import described
from dfdiag.metrics.statistics import Statistic
from dfdiag.metrics.tables import is_ratio
from dfdiag.paper import words
from dfdiag.paper.levels import level_of
from dfdiag.paper.verdicts import INTERACTION, NAMING, is_test, line_names, telling_rows
from dfdiag.schema.columns import labels
from dfdiag.schema.columns.groups import Groups
from dfdiag.schema.columns.table import Table, fold
from dfdiag.schema.curve import optional_numbers
from dfdiag.schema.results.kinds import COMPONENTS

NUMBERS = ("estimate", "se", "ci_low", "ci_high", "margin", "goal", "p_value", "p_noninferior", "p_goal", "p_adjusted")
SIZES = ("n_cases", "n_positive", "n_negative", "count", "total")
VERDICTS = {
    "converged": {"false": "not converged"},
    "noninferior": {"true": "non-inferior", "false": "non-inferiority not shown"},
    "meets_goal": {"true": "goal met", "false": "goal not met"},
}
Row = dict[str, float]


def estimate_chart(table: Table, plot_options: PlotOptions) -> Forest | Chart:
    if holds_pairs(table):
        return pairs_chart(table, plot_options)
    if name := time_key(table, plot_options):
        return time_chart(table, plot_options, name)
    count, naming = len(numbers(table, "estimate")), NAMING * is_test(table)
    keys = [in_row_order(labels.blanked(key)) for key in read_keys(table, "estimate")]
    rows, groups = one_row_each(keys, count)
    layout, group_of = _arrange(groups, plot_options, colored=not naming), np.argsort(rows)
    columns = {name: optional_numbers(table, name).tolist() for name in (*NUMBERS, *SIZES)}
    texts = {
        name: words.spelled(table.column(name), "")
        for name in ("metric", "kind", "term", *VERDICTS)
        if name in table.names
    }
    own_names = list(map(text.inert, line_names(table, with_nouns=True))) if naming else [""] * count
    names, entries = _key_phrases(table, layout, naming), list[Entry]()
    for row in np.flatnonzero(telling_rows(table)):
        own, metric = {name: values[row] for name, values in columns.items()}, described(texts["metric"][row])
        *outer, label = [*names[group_of[row]], *filter(None, [own_names[row]])] or [""]
        entry = _entry(group_of[row], metric, own)
        verdicts = [said.get(texts[name][row].lower(), "") for name, said in VERDICTS.items() if name in texts]
        entry = replace(entry, label=label, section=words.capitalised(", ".join(outer)), remark=_remark(own, verdicts))
        if naming:
            entry = _test_entry(entry, texts["kind"][row], _side(own, metric) * own["margin"], entries)
        elif "term" in texts:
            entry = _term_entry(entry, texts["term"][row])
        entries.append(entry)
    return forest_chart(
        layout, entries, layout.caption(naming), words.confidence(plot_options.level or level_of(table))
    )


def variance_chart(table: Table, plot_options: PlotOptions) -> Forest:
    values = np.column_stack([numbers(table, name) for name in COMPONENTS]).ravel()
    row, place = np.divmod(np.arange(len(values)), len(COMPONENTS))
    component = pl.Series("component", COMPONENTS, dtype=pl.Enum(COMPONENTS)).gather(place)
    rows, groups = one_row_each([*(key.gather(row) for key in read_keys(table, COMPONENTS[0])), component], len(values))
    layout, entries = _arrange(groups, plot_options, colored=True), []
    names, titles = _key_phrases(table, layout, ()), text.worded(groups["metric"])
    for group in np.argsort(rows):
        scale, (*outer, label) = Scale(f"Variance component of {words.mid_sentence(titles[group])}", 0.0), names[group]
        entries.append(Entry(group, scale, label, values[rows[group]], section=words.capitalised(", ".join(outer))))
    return forest_chart(layout, entries, layout.caption())


def _arrange(groups: Groups, plot_options: PlotOptions, *, colored: bool) -> Layout:
    """Colour only the modalities unasked, since every line has its own label."""
    plot_options.refuse("a forest plot", "dash")
    check_size(groups, "lines")
    if plot_options.color is None:
        modalities = [key for key in groups.keys if colored and fold(key.name) == "modality"]
        plot_options = replace(
            plot_options, color=[key.name for key in modalities if 1 < key.n_unique() <= len(COLORS)]
        )
    return arrange(groups, plot_options, facets=False)


def _key_phrases(table: Table, layout: Layout, named_otherwise: Sequence[str]) -> list[list[str]]:
    """Name each group by the keys and options that tell it from the others."""
    options = table.names[table.names.index("metric") + 1 :]
    skipped = ("metric", *layout.panel.names, *named_otherwise)
    parts: list[list[str]] = [[] for _ in range(layout.groups.count)]
    for key in layout.groups.keys:
        if key.name not in skipped and (key.n_unique() > 1 or key.name == "term"):
            for own, value, absent in zip(parts, text.worded(key), key.is_null(), strict=True):
                # An option is null for a metric that does not take it.
                if not (absent and key.name in options):
                    own.append(phrase(key.name, value))
    return parts


def _entry(group: int, metric: Metric, own: Row) -> Entry:
    title, of_lesions = text.inert(metric.label), metric.statistic.kind == "findings" and "rating" not in metric.name
    sizes = {
        "n/N": ("count", "total"),
        "Cases": ("n_cases",),
        "Lesions/cases" if of_lesions else "Cases (+/−)": SIZES[1:3],
    }
    heading = next((heading for heading, names in sizes.items() if not np.isnan(own[names[0]])), "Cases")
    cases = "/".join(words.number(own[name], 0, "") for name in sizes[heading])
    scale = Scale(title, metric.chance, is_ratio(metric.statistic), title if len(title) <= 12 else "", heading)
    return Entry(
        group, scale, "", own["estimate"], own["ci_low"], own["ci_high"], cases=cases, rule=(own["goal"], "goal")
    )


def _remark(own: Row, verdicts: list[str]) -> str:
    """A verdict on a margin or a goal rests on the one-sided test."""
    if not np.isnan(own["margin"]) or not np.isnan(own["goal"]):
        test = text.p_value(np.fmin(own["p_noninferior"], own["p_goal"]), "one-sided p")
    else:
        test = text.p_value(own["p_adjusted"], "adjusted p") or text.p_value(own["p_value"])
    return ", ".join(filter(None, [test, *verdicts]))


def _side(own: Row, metric: Metric) -> float:
    """Give the sign of a difference for the worse. For a metric known by name alone, the one-sided p value shows it."""
    if type(metric.statistic) is not Statistic:
        return 1.0 if metric.lower_is_better else -1.0
    tails = {side: upper_tail(ratio(own["margin"] - side * own["estimate"], own["se"]), np.inf) for side in (-1.0, 1.0)}
    return min(tails, key=lambda side: abs(tails[side] - own["p_noninferior"]))


def _test_entry(entry: Entry, kind: str, margin: float, earlier: list[Entry]) -> Entry:
    name, cases = words.mid_sentence(entry.scale.title), entry.scale.cases
    if kind == "modality":
        return entry
    if entry.label == INTERACTION:
        return replace(entry, label="", remark=entry.remark.replace("p ", "p for interaction ", 1), remark_only=True)
    scale = Scale(f"Difference in {name}", 0.0, heading="Difference", cases=cases)
    if kind == "ratio" or (kind == "global" and earlier and earlier[-1].scale.heading == "Ratio"):
        scale = Scale(f"Ratio of {name}s", 1.0, True, "Ratio", cases)
    # A joint test, or one of whole curves, has no estimate.
    has_none = kind == "global" or bool(entry.remark and np.isnan(entry.estimate))
    return replace(entry, scale=scale, rule=(margin, "margin"), remark_only=has_none)


def _term_entry(entry: Entry, term: str) -> Entry:
    """Keep the intercept, whose test against 0 says nothing, off the scale of the effects."""
    metric = words.mid_sentence(entry.scale.title)
    if term == "Intercept":
        return replace(entry, scale=Scale(f"Intercept of the model for {metric}"), remark="")
    return replace(entry, scale=Scale(f"Coefficient in the model for {metric}", 0.0, heading="Coefficient"))
