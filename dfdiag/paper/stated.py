"""What a result states about itself, in the words that tables and charts print."""

import ast
import re
from dataclasses import replace

import numpy as np
import polars as pl

from dfdiag.errors import InputError, listing
from dfdiag.kernels.arrays import Array
from dfdiag.metrics.metric import Metric
from dfdiag.metrics.registry import described
from dfdiag.paper import words
from dfdiag.schema.results.kinds import Result
from dfdiag.schema.results.provenance import ADJUSTED_FOR, VERIFIED_BY

CURVES = {"pr": "precision-recall", "calibration": "calibration", "decision": "net benefit"}
# What a result names in `metric`, though no caller can ask for it.
STATISTICS = {"deeks_slope": "Deeks' slope"}
OVER_FOLDS = "mean over folds"


def levels(result: Result, level: float | None) -> Array:
    """Give each row's confidence level, or NaN. The caller's `level` fills in for rows that state none."""
    stated = result.numbers("ci_level").round(6)
    if (odd := np.unique(stated[(stated <= 0) | (stated >= 1)])).size:
        raise InputError(f"Column 'ci_level' holds {listing(odd.tolist())}. Keep it as the verb gave it, such as 0.95.")
    if level is not None and (others := np.unique(stated[np.abs(stated - level) > 1e-6])).size:
        raise InputError(
            f"level={level} contradicts the column 'ci_level', which says {listing(others.tolist())}. Leave it out, "
            "or pass it to the verb that computes the limits."
        )
    return stated if level is None else np.full(len(stated), level)


def corrections(result: Result) -> list[str]:
    """Say what each row was adjusted or corrected for, as words that follow a noun; nothing for a plain row."""
    return [
        f"adjusted for {formula}" if formula else "corrected for verification" if verified else ""
        for formula, verified in zip(result.texts(ADJUSTED_FOR), result.texts(VERIFIED_BY), strict=True)
    ]


def over_folds(result: Result) -> list[str]:
    """Say which rows are means over folds, and of how many if they all agree; nothing for the other rows."""
    folds = result.numbers("n_folds")
    counts = np.unique(folds[~np.isnan(folds)])
    said = f"mean of {counts[0]:.0f} folds" if len(counts) == 1 and counts[0] > 1 else OVER_FOLDS
    return ["" if np.isnan(count) else said for count in folds]


def metrics(result: Result) -> list[Metric]:
    """Give each row's metric, under the label in `metric_label` if it has one, and with any correction."""

    def labelled(name: str, label: str | None, correction: str) -> Metric:
        label = label or STATISTICS.get(name) or described(name).label
        return replace(described(name), label=f"{label} {correction}" if correction else label)

    names = result.texts(require(result, "metric")).fill_null("?")
    rows = list(zip(names, result.texts("metric_label"), corrections(result), strict=True))
    known = {row: labelled(*row) for row in {*rows}}
    return [known[row] for row in rows]


def require(result: Result, name: str) -> str:
    if not result.has(name):
        raise InputError(f"This needs the result's column {name!r}. Keep the columns as the verb gave them.")
    return name


def columns_before(result: Result, name: str) -> list[str]:
    """List the columns that say what a row is about: the keys, then such as `metric` and its options."""
    return [*result.keys, *result.columns[: result.columns.index(require(result, name))]]


def heading(result: Result, name: str) -> str:
    """Name a column. A test's `modality` takes the name that it had in the caller's data."""
    compared = result.texts("compared").unique().to_list() if name == "modality" and result.has(name) else [None]
    return str(compared[0]) if len(compared) == 1 and compared[0] not in (None, *result.table.names) else name


def worded(result: Result, values: pl.Series, null: str) -> list[str]:
    """Write a column's values. The library's names become words, and those in the caller's keys stay as they are."""
    if not result.has(values.name):
        return words.spelled(_without_noise(values), null)
    texts = words.spelled(values, null)
    if values.name == "metric":
        named = list(zip(result.texts("metric"), (metric.label for metric in metrics(result)), strict=True))
        # A name that is corrected in only some rows claims no correction.
        wording = dict(sorted(named, key=lambda pair: -len(pair[1])))
    else:
        wording = {text: _word(values.name, text) for text in {*texts} - {null}}
    return [wording.get(text, text) for text in texts]


def _without_noise(values: pl.Series) -> pl.Series:
    """Show 0.6 for the 0.6000000000000001 that `arange` gives, unless that would merge two values."""
    if values.dtype != pl.Float64:
        return values
    rounded = values.round(10)
    rounded = rounded.zip_with((rounded - values).abs() < 1e-15 * values.abs(), values)
    return rounded if rounded.n_unique() == values.n_unique() else values


def _word(column: str, value: str) -> str:
    if column == "curve":
        return CURVES.get(value) or (value.upper().replace("WA", "wA") if "roc" in value else value)
    if column == "term":
        factors = (re.sub(r"^C\((.*)\)(?=\[)", r"\1", factor) for factor in re.split(r":(?![^\[]*\])", value))
        return " × ".join(re.sub(r"\[(?:T\.)?(.*)\]$", r" \1", factor) for factor in factors)
    if column in ("fpr", "tpr") and (ends := re.fullmatch(r"\((.*?)(?:\.0)?, (.*?)(?:\.0)?\)", value)):
        return words.DASH.join(ends.groups())
    return _each_threshold(value) if column == "threshold" and value.startswith("{") else value


def _each_threshold(written: str) -> str:
    """Turn "{'A': 4, 'B': 6}" into "4 (A) and 6 (B)"."""
    try:
        given = ast.literal_eval(written).items()
    except (ValueError, SyntaxError, TypeError, AttributeError):
        return written
    return words.joined([f"{one} ({', '.join(map(str, k)) if isinstance(k, tuple) else k})" for k, one in given])
