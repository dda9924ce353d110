"""Estimates, test tables, regressions and variance components, as the lines of a forest plot."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from dfdiag.charts import text
from dfdiag.charts.columns import in_row_order, numbers, one_row_each, read_keys
from dfdiag.charts.figure import Chart
from dfdiag.charts.forest import Entry, Forest, Scale, forest_chart
from dfdiag.charts.layout import Layout, Wishes, arrange, check_size, phrase
from dfdiag.charts.over_time import time_chart, time_key
from dfdiag.charts.pairs import holds_pairs, pairs_chart
from dfdiag.charts.style import COLORS
from dfdiag.inference.anova import COMPONENTS
from dfdiag.inference.logit import upper_tail
from dfdiag.inference.verdicts import KINDS
from dfdiag.kernels.arrays import ratio
from dfdiag.metrics.metric import Metric
from dfdiag.metrics.registry import described
from dfdiag.metrics.statistics import Statistic
from dfdiag.metrics.tables import is_ratio
from dfdiag.schema import labels
from dfdiag.schema.groups import Groups
from dfdiag.schema.table import Table, fold

# The columns that name a test table's lines.
NAMING = ("kind", "modality", "versus")
VERDICTS = {
    "converged": {"false": "not converged"},
    "noninferior": {"true": "non-inferior", "false": "non-inferiority not shown"},
}


def estimate_chart(table: Table, wishes: Wishes) -> Forest | Chart:
    if holds_pairs(table):
        return pairs_chart(table, wishes)
    if name := time_key(table, wishes):
        return time_chart(table, wishes, name)
    estimate = numbers(table, "estimate").tolist()
    is_test = all(name in table.names for name in NAMING)
    keys = read_keys(table, "estimate")
    rows, groups = one_row_each([_ordered(key) for key in keys], len(estimate))
    layout = _arrange(groups, wishes, colored=not is_test)
    low, high, margin = (_optional(table, name, len(rows)) for name in ("ci_low", "ci_high", "margin"))
    naming = NAMING if is_test else ()
    names = _line_names(table, layout, naming)
    spelled = {key.name: text.spelled(key) for key in groups.keys}
    if is_test:
        spelled |= _contestants(spelled["modality"], spelled["versus"])
    remarks = _remarks(table, len(rows))
    entries: list[Entry] = []
    for group in _line_order(layout, is_test):
        row, metric = rows[group], described(spelled["metric"][group])
        scale = Scale(text.inert(metric.label), metric.chance, is_ratio(metric.statistic))
        entry = Entry(group, scale, names[group], estimate[row], low[row], high[row], remark=remarks[row])
        if is_test:
            kind, modality, versus = (spelled[name][group] for name in NAMING)
            entry = _test_entry(entry, kind, modality, versus, _side(table, row, metric) * margin[row])
        elif "term" in spelled:
            entry = _term_entry(entry, spelled["term"][group])
        # A joint test stands with the contrasts above it.
        entries.append(
            replace(entry, scale=entries[-1].scale) if entry.remark_only and _ends_in_a_ratio(entries) else entry
        )
    return forest_chart(layout, _without_repeated_tests(entries), layout.caption(naming))


def variance_chart(table: Table, wishes: Wishes) -> Forest:
    values = np.concatenate([numbers(table, name) for name in COMPONENTS])
    component = pl.Series("component", np.repeat(COMPONENTS, len(values) // len(COMPONENTS)), dtype=pl.Enum(COMPONENTS))
    keys = [pl.concat([key] * len(COMPONENTS)) for key in read_keys(table, COMPONENTS[0])]
    rows, groups = one_row_each([component, *keys], len(values))
    layout = _arrange(groups, wishes, colored=True)
    titles = [described(name).label for name in text.spelled(groups["metric"])]
    scales = [Scale(f"Variance component of {text.inert(label)}", 0.0) for label in titles]
    lines = zip(scales, _line_names(table, layout, ()), values[rows].tolist(), strict=True)
    return forest_chart(layout, [Entry(group, *line) for group, line in enumerate(lines)], layout.caption())


def _optional(table: Table, name: str, n_rows: int) -> list[float]:
    return numbers(table, name).tolist() if name in table.names else [np.nan] * n_rows


def _ordered(key: pl.Series) -> pl.Series:
    """Keep metrics, terms and kinds of row in the order that the verb gave them."""
    if key.name == "kind" and key.dtype == pl.String and key.is_in(KINDS).all():
        return key.cast(pl.Enum(KINDS))
    return in_row_order(key) if key.name in ("metric", "term") else labels.blanked(key)


def _arrange(groups: Groups, wishes: Wishes, *, colored: bool) -> Layout:
    """Colour only the modalities unasked, since every line has its own label."""
    wishes.refuse("a forest plot", "dash")
    check_size(groups, "lines")
    if wishes.color is None:
        modalities = [key for key in groups.keys if colored and fold(key.name) == "modality"]
        wishes = replace(wishes, color=[key.name for key in modalities if 1 < key.n_unique() <= len(COLORS)])
    return arrange(groups, wishes, facets=False)


def _line_names(table: Table, layout: Layout, named_otherwise: Sequence[str]) -> list[str]:
    """Name each line by the keys and options that tell it from the others."""
    options = table.names[table.names.index("metric") + 1 :]
    skipped = ("metric", *layout.panel.names, *named_otherwise)
    parts: list[list[str]] = [[] for _ in range(layout.groups.count)]
    for key in sorted(layout.groups.keys, key=lambda key: key.name in layout.color.names):
        if key.name not in skipped and (key.n_unique() > 1 or key.name == "term"):
            for words, value, absent in zip(parts, text.spelled(key), key.is_null(), strict=True):
                # An option is null for a metric that does not take it.
                if not (absent and key.name in options):
                    words.append(phrase(key.name, value))
    return [", ".join(words) for words in parts]


def _line_order(layout: Layout, is_test: bool) -> list[int]:
    """Put side by side the lines that differ only in colour."""
    others = [] if is_test else [key for key in layout.groups.keys if key.name not in layout.color.names]
    ranks = [labels.encode(key)[0] for key in reversed(others)]
    return np.lexsort([np.arange(layout.groups.count), *ranks]).tolist()


def _remarks(table: Table, n_rows: int) -> list[str]:
    """Write each row's p value, and what its Boolean columns say."""
    # A verdict on a margin rests on the one-sided test.
    tests = zip(*(_optional(table, name, n_rows) for name in ("p_value", "p_noninferior", "margin")), strict=True)
    parts = [
        [text.p_value(two) if np.isnan(sided).all() else text.p_value(sided[0], "one-sided p") for two, *sided in tests]
    ]
    for name, words in VERDICTS.items():
        if name in table.names:
            parts.append([words.get(value.lower(), "") for value in text.spelled(table.column(name))])
    return [", ".join(filter(None, row)) for row in zip(*parts, strict=True)]


def _contestants(modality: list[str], versus: list[str]) -> dict[str, list[str]]:
    """Say what a number is the number of, as a bare "1 − 2" would read as arithmetic."""
    noun = "algorithm" if "readers" in modality + versus else "modality"
    columns = {"modality": modality, "versus": versus}
    return {key: [f"{noun} {name}" if name.isdigit() else name for name in names] for key, names in columns.items()}


def _side(table: Table, row: int, metric: Metric) -> float:
    """Give the sign of a difference for the worse. For a metric known by name alone, the one-sided p value shows it."""
    if type(metric.statistic) is not Statistic or not {"se", "p_noninferior"} <= {*table.names}:
        return 1.0 if metric.lower_is_better else -1.0
    difference, se, margin, p = (numbers(table, name)[row] for name in ("estimate", "se", "margin", "p_noninferior"))
    return min((-1.0, 1.0), key=lambda side: abs(upper_tail(ratio(margin - side * difference, se), np.inf) - p))


def _test_entry(entry: Entry, kind: str, modality: str, versus: str, margin: float) -> Entry:
    def named(name: str) -> str:
        return ", ".join(filter(None, [entry.label, name]))

    if kind == "modality":
        return replace(entry, label=named("" if modality == text.MISSING else modality))
    scale = Scale(f"Difference in {_mid_sentence(entry.scale.title)}", 0.0)
    entry = replace(entry, remark_only=bool(entry.remark) and np.isnan(entry.estimate))  # a test of whole curves
    if kind == "global":
        return replace(entry, scale=scale, label=named("all equal"), remark_only=True)
    if kind == "ratio":
        scale = Scale(f"Ratio of {_mid_sentence(entry.scale.title)}s", 1.0, ratio=True)
        return replace(entry, scale=scale, label=named(f"{modality} / {versus}"))
    return replace(entry, scale=scale, label=named(f"{modality} − {versus}"), margin=margin)


def _term_entry(entry: Entry, term: str) -> Entry:
    """Keep the intercept, whose test against 0 says nothing, off the scale of the effects."""
    metric = _mid_sentence(entry.scale.title)
    if term == "Intercept":
        return replace(entry, scale=Scale(f"Intercept of the model for {metric}"), remark="")
    return replace(entry, scale=Scale(f"Coefficient in the model for {metric}", 0.0))


def _ends_in_a_ratio(entries: list[Entry]) -> bool:
    return bool(entries) and entries[-1].scale.title.startswith("Ratio of")


def _mid_sentence(name: str) -> str:
    return name[:1].lower() + name[1:] if name[1:2].islower() and not name.startswith("Youden") else name


def _without_repeated_tests(entries: list[Entry]) -> list[Entry]:
    """Drop a joint test that only repeats the one difference above it."""

    def repeats(line: int) -> bool:
        above = entries[max(line - 2, 0) : line]
        return [entry.scale == entries[line].scale and not entry.remark_only for entry in above] == [False, True]

    return [entry for line, entry in enumerate(entries) if not (entry.remark_only and repeats(line))]
