"""A result as a wide frame of text."""

from itertools import compress

import numpy as np
import polars as pl

from dfdiag.errors import InputError, check_choice, check_whole, listing
from dfdiag.metrics.metric import Metric
from dfdiag.metrics.registry import SHOWN_ONLY
from dfdiag.paper import stated, subgroups, words
from dfdiag.paper.listed import WRITERS, listed_table
from dfdiag.paper.row_labels import NAMING, VERDICTS, line_names, telling_rows
from dfdiag.paper.style import Style
from dfdiag.schema.columns.table import Table
from dfdiag.schema.results.kinds import Result, recognise

P_VALUES = {
    "p_value": "p",
    "p_adjusted": "adjusted p",
    "p_noninferior": "p for non-inferiority",
    "p_noninferior_adjusted": "adjusted p for non-inferiority",
    "p_goal": "p for the goal",
    "p_joint": "joint p",
}
# The tests that a modality's own row can have.
OF_GOALS = ("p_goal", "p_joint")
PREDICTED, PREDICTION, STUDIES = ("prediction_low", "prediction_high"), "prediction interval", "studies"
FOLDS, IN_BAND = "folds", "positive/negative"
PARAMETERS = ("a", "b", "c", "d_a", "mu", "alpha", "lambda", "nu")
VERDICT_TITLES = {"noninferior": "verdict", "meets_goal": "verdict", "meets_all": "joint verdict", "converged": "fit"}
# The columns that may follow an estimate's, in order.
PARTS = (
    *("", IN_BAND, PREDICTION, STUDIES, FOLDS, *PARAMETERS, "fit", "p", "adjusted p"),
    *("margin", "margin, %", "p for non-inferiority", "adjusted p for non-inferiority"),
    *("goal", "goal, %", "p for the goal", "verdict", "joint p", "joint verdict", subgroups.FOR_INTERACTION),
)
# A header does not list these columns of the result when they are the same throughout.
UNSAID = ("metric", "threshold", "located", "model")
MOST_ROWS, MOST_COLUMNS = 100_000, 500


def paper_table(table: Table, digits: int, percent: bool, columns: object, level: float | None) -> pl.DataFrame:
    result = recognise(table)
    if result is None or not (result.kind in WRITERS or result.has("metric", "estimate")):
        raise InputError(
            "table() takes estimates or a test table, 2x2 tables, cutoffs, a plan, a regression or a fit. For ratings "
            "or findings, call a verb first, such as metrics() or confusion()."
        )
    result = result.loaded()
    if result.height > MOST_ROWS:
        raise InputError(f"The frame has more than {MOST_ROWS:,} rows, which no paper prints. Filter it first.")
    percent = check_choice("percent", percent, [True, False]) and result.kind != "regression"
    style = Style(min(check_whole("digits", digits, 0), 15), percent)
    if result.kind in WRITERS:
        if columns is not None:
            raise InputError("columns= spreads estimates, and this table has a line for each row. Leave it out.")
        return listed_table(result, style, level)
    keys = _keys(result)
    choices = {name: stated.heading(result, name) for name in result.table.names} | {key: key for key in keys}
    choices = {name: key for name, key in choices.items() if key in (*keys, "metric")}
    of_subgroups = subgroups.holds_subgroups(result)
    if columns is None and of_subgroups and result.kind == "test":
        columns = stated.heading(result, "modality")
    spread = table.find("metric" if columns is None else columns, [*choices])
    if spread is None:
        raise InputError(
            f"columns={columns!r} is not a key of this frame. Pass one of {listing([*keys, 'metric'], most=20)}."
        )
    titles = _titles(result, keys, style)
    across = headers = _with_levels(result, titles, level)
    rows, cells = telling_rows(result), _cells(result, style)
    if of_subgroups:
        subgroups.once_each(result, keys, cells)
        keys, rows = subgroups.stub(result, keys, choices[spread]), subgroups.without_global(result, rows)
    if holds_bands(result):
        sizes = zip(result.numbers("n_positive"), result.numbers("n_negative"), strict=True)
        counts = [f"{words.count(positive)}/{words.count(negative)}" for positive, negative in sizes]
        if spread == "metric":
            keys[words.unused(IN_BAND, keys)] = counts
        else:
            cells = [cell | {IN_BAND: text} for cell, text in zip(cells, counts, strict=True)]
    if spread != "metric":
        titles = across = [value or words.DASH for value in keys.pop(choices[spread])]
        if of_subgroups and len({headers[row] for row in rows}) == 1:
            across = [f"{title}, {header}" for title, header in zip(titles, headers, strict=True)]
        else:
            keys["metric"] = headers
    wide = _wide(rows, keys, across, titles, cells)
    for title in ("joint p", "joint verdict") if spread == "metric" else ():
        wide = _one_joint_column(wide, len(keys), title)
    return wide


def holds_bands(result: Result) -> bool:
    """Say whether these are the rows of `strata`."""
    return "band" in result.keys and bool(result.texts("metric").is_in([*SHOWN_ONLY]).all())


def _one_joint_column(wide: pl.DataFrame, n_keys: int, title: str) -> pl.DataFrame:
    """Print a joint p or verdict once, after its endpoints, where each of them has the same."""
    names = [name for name in wide.columns[n_keys:] if name.endswith(f", {title}")]
    if len(names) < 2 or title in wide.columns or any(not wide[name].equals(wide[names[0]]) for name in names):
        return wide
    return wide.drop(names).with_columns(wide[names[0]].alias(title))


def _keys(result: Result) -> dict[str, list[str]]:
    """Write the keys, and the options that tell rows apart. An option is blank for a metric that lacks it."""
    keys, is_test = {}, result.kind == "test"
    for name in stated.columns_before(result, "estimate"):
        if is_test and name == "modality":
            keys[stated.heading(result, name)] = line_names(result)
        elif name != "metric" and not (is_test and name in NAMING):
            is_option = result.has(name) and name != "term"
            written = stated.worded(result, result.table.column(name), "" if is_option else words.DASH)
            if not is_option or len({*written} - {""}) > 1:
                keys[name] = written
    return keys


def _titles(result: Result, keys: dict[str, list[str]], style: Style) -> list[str]:
    """Give each row its metric's label, with the options that are the same throughout, and its unit."""
    constant = [name for name in stated.columns_before(result, "estimate") if name not in (*keys, *UNSAID, *NAMING)]
    options, titles = {name: stated.worded(result, result.table.column(name), "") for name in constant}, []
    folds = stated.over_folds(result)
    for row, metric in enumerate(stated.metrics(result)):
        said = [name for name in constant if options[name][row] and (name != "prevalence" or _is_restated(metric))]
        parts = [
            options[name][row] if name == "average" else f"{words.key_words(name)} {options[name][row]}"
            for name in said
        ]
        label = f"Coefficient for {words.mid_sentence(metric.label)}" if result.kind == "regression" else metric.label
        titles.append(", ".join([label, *parts, *filter(None, [folds[row]]), *["%"] * style.in_percent(metric)]))
    return titles


def _with_levels(result: Result, titles: list[str], level: float | None) -> list[str]:
    """Add each row's level to its title, so that limits at different levels never share a header."""
    rows = list(zip(titles, map(words.confidence, stated.levels(result, level)), strict=True))
    limited = dict.fromkeys(compress(rows, ~np.isnan(result.numbers("ci_low")) | ~np.isnan(result.numbers("ci_high"))))
    headers = {(title, confidence): f"{title} ({confidence})" for title, confidence in limited}
    # A row without limits joins the first column of its metric.
    first = {title: header for (title, _), header in reversed(headers.items())}
    return [headers.get(row) or first.get(row[0], row[0]) for row in rows]


def _is_restated(metric: Metric) -> bool:
    return metric.statistic.given({"threshold": 0.5}).depends_on_prevalence is not False


def _cells(result: Result, style: Style) -> list[dict[str, str]]:
    """Write each row's estimate, under the name "", and the other `PARTS` that it has."""
    names = ("estimate", "ci_low", "ci_high", "count", "total", *PREDICTED, "n_studies", "n_folds", "goal", "margin")
    parameters = PARAMETERS if result.kind == "fit" else ()
    numbers = {name: result.numbers(name) for name in (*names, *P_VALUES, *parameters)}
    rows = pl.DataFrame(numbers | {name: result.texts(name) for name in ("better", *VERDICTS)}).to_dicts()
    cells, folds_differ = [], stated.OVER_FOLDS in stated.over_folds(result)
    for row, metric, kind in zip(rows, stated.metrics(result), result.texts("kind"), strict=True):
        # A ratio has no unit.
        scale, decimals = style.units(in_percent := style.in_percent(metric) and kind != "ratio")
        estimate, low, high = (scale * row[name] for name in names[:3])
        text = words.with_interval(estimate, low, high, decimals, whole=scale)
        if fraction := words.fraction(row["count"], row["total"], row["estimate"], max(style.digits, 3)):
            text += f"; {fraction}"
        shown = OF_GOALS if kind == "modality" else P_VALUES
        tests = {P_VALUES[name]: words.p_value(row[name]) for name in shown if not np.isnan(row[name])}
        cell = {"": text}
        if not np.isnan(row[PREDICTED[0]]):
            cell[PREDICTION] = words.span(scale * row[PREDICTED[0]], scale * row[PREDICTED[1]], decimals, scale)
        if not np.isnan(row["n_studies"]):
            cell[STUDIES] = words.number(row["n_studies"], 0)
        if folds_differ and not np.isnan(row["n_folds"]):
            cell[FOLDS] = words.count(row["n_folds"])
        for name, sign in (("margin", ""), ("goal", {"higher": "> ", "lower": "< "}.get(row["better"], ""))):
            if not np.isnan(row[name]):
                cell[name + ", %" * in_percent] = sign + words.given(scale * row[name])
        for name, said in VERDICTS.items():
            if verdict := said.get(str(row[name]).lower()):
                cell[VERDICT_TITLES[name]] = ", ".join(filter(None, [cell.get(VERDICT_TITLES[name]), verdict]))
        cell |= {name: words.number(row[name], style.digits) for name in parameters if not np.isnan(row[name])}
        cells.append(cell | tests)
    return cells


def _wide(
    rows: list[int], keys: dict[str, list[str]], across: list[str], titles: list[str], cells: list[dict[str, str]]
) -> pl.DataFrame:
    """Pivot the cells: a line for each combination of the keys, and columns for each header in `across`."""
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
    wide = {name: [line[place] or words.DASH for line in order] for place, name in enumerate(keys)}
    heads = list(dict.fromkeys(across[row] for row in rows))
    alone = len({head for head, _, part in columns if part}) == 1
    for head, title, part in sorted(columns, key=lambda column: (heads.index(column[0]), PARTS.index(column[2]))):
        name = head if not part else part if alone else f"{title.removesuffix(', %')}, {part}"
        wide[words.unused(name, wide)] = [columns[head, title, part].get(line, words.DASH) for line in order]
    return pl.DataFrame(wide, dict.fromkeys(wide, pl.String))
