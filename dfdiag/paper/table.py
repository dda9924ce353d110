"""An estimates or test table as a wide frame of text."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from dfdiag.errors import InputError, check_choice, check_number, check_whole, listing
from dfdiag.metrics.metric import Metric
from dfdiag.metrics.registry import described
from dfdiag.metrics.tables import Proportion
from dfdiag.paper import words
from dfdiag.paper.levels import level_of
from dfdiag.paper.verdicts import NAMING, is_test, line_names, telling_rows
from dfdiag.schema.columns.table import Table
from dfdiag.schema.curve import optional_numbers

P_VALUES = {
    "p_value": "p",
    "p_adjusted": "adjusted p",
    "p_noninferior": "p for non-inferiority",
    "p_goal": "p for the goal",
}
# A header says nothing of these when they are the same throughout.
UNSAID = ("threshold", "located", "model")
MOST_ROWS, MOST_COLUMNS = 100_000, 500


@dataclass(frozen=True)
class Style:
    digits: int
    percent: bool
    level: float | None

    def in_percent(self, metric: Metric) -> bool:
        return self.percent and (metric.is_proportion or isinstance(metric.statistic, Proportion))


def paper_table(table: Table, digits: int, percent: bool, columns: object, level: float | None) -> pl.DataFrame:
    if not {"metric", "estimate"} <= {*table.names}:
        raise InputError(
            "table() takes estimates or a test table, as metrics(), mrmc(), agreement() and their kin give."
        )
    table = table.load(table.names)
    if len(table.column("metric")) > MOST_ROWS:
        raise InputError(f"The frame has more than {MOST_ROWS:,} rows, which no paper prints. Filter it first.")
    level = level_of(table) if level is None else check_number("level", level, 0, 1, strict=True)
    percent = check_choice("percent", percent, [True, False]) and "term" not in table.names
    style, keys = Style(min(check_whole("digits", digits, 0), 15), percent, level), _keys(table)
    spread = table.find("metric" if columns is None else columns, [*keys, "metric"])
    if spread is None:
        raise InputError(
            f"columns={columns!r} is not a key of this frame. Pass one of {listing([*keys, 'metric'], most=20)}."
        )
    titles, cells = _titles(table, keys, style), _cells(table, style)
    limited = {title for title, low in zip(titles, optional_numbers(table, "ci_low"), strict=True) if not np.isnan(low)}
    across = headers = [f"{title} ({words.confidence(level)})" if title in limited else title for title in titles]
    if spread != "metric":
        titles = across = [value or words.DASH for value in keys.pop(spread)]
        keys["metric"] = headers
    return _wide(table, keys, across, titles, cells)


def _keys(table: Table) -> dict[str, list[str]]:
    """Write the keys, and the options that tell rows apart. An option is blank for a metric that lacks it."""
    names, found = table.keys_before("estimate"), {}
    for name in names:
        values, is_option = table.column(name), names.index(name) > names.index("metric") and name != "term"
        if name == "modality" and is_test(table):
            found[name] = line_names(table)
        elif name != "metric" and not (is_test(table) and name in NAMING):
            written = words.worded(values, "" if is_option else words.DASH)
            if not is_option or len({*written} - {""}) > 1:
                found[name] = written
    return found


def _titles(table: Table, keys: dict[str, list[str]], style: Style) -> list[str]:
    """Give each row its metric's label, with the options that are the same throughout, and its unit."""
    names = table.keys_before("estimate")
    constant = [name for name in names[names.index("metric") + 1 :] if name not in (*keys, *UNSAID, *NAMING)]
    options, titles = {name: words.worded(table.column(name), "") for name in constant}, []
    for row, metric in enumerate(map(described, words.spelled(table.column("metric"), "?"))):
        said = [name for name in constant if options[name][row] and (name != "prevalence" or _is_restated(metric))]
        parts = [
            options[name][row] if name == "average" else f"{words.key_words(name)} {options[name][row]}"
            for name in said
        ]
        label = f"Coefficient for {words.mid_sentence(metric.label)}" if "term" in names else metric.label
        titles.append(", ".join([label, *parts, *["%"] * style.in_percent(metric)]))
    return titles


def _is_restated(metric: Metric) -> bool:
    return metric.statistic.given({"threshold": 0.5}).depends_on_prevalence is not False


def _cells(table: Table, style: Style) -> list[dict[str, str]]:
    """Write each row's estimate, under the name "", and its p values."""
    numbers = {
        name: optional_numbers(table, name).tolist()
        for name in ("estimate", "ci_low", "ci_high", "count", "total", *P_VALUES)
    }
    kinds = words.spelled(table.column("kind"), "") if is_test(table) else [""] * len(numbers["estimate"])
    found = []
    for row, metric in enumerate(map(described, words.spelled(table.column("metric"), "?"))):
        own = {name: values[row] for name, values in numbers.items()}
        scale, decimals = (100, max(style.digits - 2, 0)) if style.in_percent(metric) else (1, style.digits)
        text = words.with_interval(scale * own["estimate"], scale * own["ci_low"], scale * own["ci_high"], decimals)
        if not np.isnan(own["total"]):
            text += "; " + "/".join(
                words.number(own[name], 0 if own[name].is_integer() else 1) for name in ("count", "total")
            )
        tests = {title: words.p_value(own[name]) for name, title in P_VALUES.items() if not np.isnan(own[name])}
        found.append({"": text} | (tests if kinds[row] != "modality" else {}))
    return found


def _wide(
    table: Table, keys: dict[str, list[str]], across: list[str], titles: list[str], cells: list[dict[str, str]]
) -> pl.DataFrame:
    rows = np.flatnonzero(telling_rows(table)).tolist()
    lines = {row: tuple(values[row] for values in keys.values()) for row in rows}
    # A metric that lacks an option stands beside each of that option's settings.
    full = dict.fromkeys(line for line in lines.values() if "" not in line)
    places: dict[tuple[str, ...], list[tuple[str, ...]]] = {line: [line] for line in full}
    for line in dict.fromkeys(lines.values()):
        if line not in full:
            places[line] = [one for one in full if all(a in ("", b) for a, b in zip(line, one, strict=True))] or [line]
    order = dict.fromkeys(place for line in lines.values() for place in places[line])
    columns: dict[tuple[str, str, str], dict[tuple[str, ...], str]] = {}
    for row, line in lines.items():
        for part, text in cells[row].items():
            column = columns.setdefault((across[row], titles[row], part), {})
            if places[line][0] in column:
                raise InputError(
                    f"Several rows would share the cell {across[row]!r}. Put a column that tells them apart first."
                )
            column.update(dict.fromkeys(places[line], text))
    if len(columns) > MOST_COLUMNS:
        raise InputError(
            f"The table would have {len(columns):,} columns, past the limit of {MOST_COLUMNS}. Check columns=."
        )
    found = {name: [line[place] or words.DASH for line in order] for place, name in enumerate(keys)}
    heads, parts = list(dict.fromkeys(across[row] for row in rows)), ["", *P_VALUES.values()]
    alone = len({head for head, _, part in columns if part}) == 1
    for head, title, part in sorted(columns, key=lambda column: (heads.index(column[0]), parts.index(column[2]))):
        name = head if not part else part if alone else f"{title.removesuffix(', %')}, {part}"
        while name in found:
            name += " "
        found[name] = [columns[head, title, part].get(line, words.DASH) for line in order]
    return pl.DataFrame(found, dict.fromkeys(found, pl.String))
