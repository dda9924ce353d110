"""Results with no column of estimates, as text: 2x2 tables, points of curves, plans and variance components."""

from collections.abc import Callable, Iterator
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal

import numpy as np
import polars as pl

from dfdiag.errors import InputError
from dfdiag.inference.power.single_test import INPUTS
from dfdiag.paper import stated, words
from dfdiag.paper.style import Style
from dfdiag.schema.columns import labels
from dfdiag.schema.curve_kinds import KINDS
from dfdiag.schema.results.kinds import CELLS, Result, ResultKind
from dfdiag.schema.results.provenance import Provenance

# A header, and the text of each row.
Column = tuple[str, list[str]]
RATES = {"sensitivity": "Sensitivity", "specificity": "Specificity", "ppv": "PPV", "npv": "NPV"}
CORRECTED = {f"{name}_corrected": f"{RATES[name]} corrected for optimism" for name in ("sensitivity", "specificity")}
SIZES = {"n_readers": "Readers", "n_positive": "Positive", "n_negative": "Negative", "n_cases": "Cases"}
THRESHOLD_DIGITS = 6


def listed_table(result: Result, style: Style, level: float | None) -> pl.DataFrame:
    """Write a line for each row. A column with nothing to say is left out."""
    table = {key: stated.worded(result, result.table.column(key), words.DASH) for key in result.keys}
    for header, texts in (*WRITERS[result.kind](result, style, level), _notes(result)):
        if not texts or {*texts} != {words.DASH}:
            table[words.unused(header, table)] = texts
    return pl.DataFrame(table, dict.fromkeys(table, pl.String))


def _tables(result: Result, style: Style, level: float | None) -> Iterator[Column]:
    yield from _threshold(result, level)
    yield "Assumed prevalence" + ", %" * style.percent, _given(result, "prevalence", 100 if style.percent else 1)
    cells = {cell: result.table.require(cell, cell) for cell in ("tp", "fp", "fn", "tn")}
    yield from ((cell.upper(), _counts(result, name)) for cell, name in cells.items())
    if result.has(*CELLS, "p", "n"):
        yield from (_figures(result, name, title, style) for name, title in RATES.items())
        yield _figures(result, "fp_per_case", "False marks per case", style, is_rate=False)
        return
    # Typed counts may name their study after them.
    for name in result.columns:
        if name not in (*cells.values(), "threshold", "prevalence"):
            yield name, words.spelled(result.table.column(name), words.DASH)


def _points(result: Result, style: Style, level: float | None) -> Iterator[Column]:
    curves = result.texts("curve")
    if curves.n_unique() > 1:
        yield "curve", stated.worded(result, curves, words.DASH)
    if not result.has("net_benefit"):  # whose threshold is its axis
        yield from _threshold(result, level)
    if result.has("sensitivity", "specificity"):
        yield from (_figures(result, name, title, style) for name, title in (RATES | CORRECTED).items())
        return
    confidence = words.confidence(np.unique(stated.levels(result, level))[0]) if result.height else ""
    columns: dict[str, list[str]] = {}
    for curve in curves.unique(maintain_order=True):
        if curve not in KINDS:
            raise InputError(f"Column 'curve' holds {curve!r}. Keep it as the verb gave it.")
        kind, own = KINDS[curve], np.flatnonzero((curves == curve).fill_null(False))
        for axis in (kind.x, kind.y):
            header, texts = _figures(result, stated.require(result, axis.column), axis.title, style, axis.span != "any")
            if axis is kind.y and result.has(*kind.band):
                if len(np.unique(stated.levels(result, level))) > 1:
                    raise InputError("The rows' limits are at different levels. Make a table of each level.")
                scale, decimals = style.units(style.percent and axis.span != "any")
                rows = zip(*(scale * result.numbers(name) for name in (axis.column, *kind.band)), strict=True)
                texts = [words.with_interval(value, low, high, decimals, whole=scale) for value, low, high in rows]
                header += f" ({confidence})"
            column = columns.setdefault(header, [words.DASH] * result.height)
            for row in own:
                column[row] = texts[row]
    yield from columns.items()
    yield _figures(result, "treat_all", "Net benefit of treating all", style, is_rate=False)


def _plans(result: Result, style: Style, level: float | None) -> Iterator[Column]:
    yield "metric", [metric.label for metric in stated.metrics(result)]
    inputs = {*stated.columns_before(result, "n_cases"), *INPUTS, "blocks", "margin", "prevalence"} - {"metric", *SIZES}
    for name in result.columns:
        if name in inputs:
            values = stated.worded(result, result.table.column(name), words.DASH)
            yield words.capitalised(words.key_words(name)), values
    unreached = np.isnan(result.numbers("n_cases"))
    for name, title in SIZES.items():
        sizes = _counts(result, name)
        yield title, np.where(unreached, "no number is enough", sizes).tolist() if name == "n_cases" else sizes
    yield _figures(result, "power_alone", "Power alone", style)
    yield _figures(result, "power", "Joint power" if result.has("power_alone") else "Power", style)


def _components(result: Result, style: Style, level: float | None) -> Iterator[Column]:
    for name in stated.columns_before(result, "var")[len(result.keys) :]:
        yield name, stated.worded(result, result.table.column(name), words.DASH)
    for name, title in words.COMPONENTS.items():
        yield title, [words.number(value, 2 * style.digits) for value in result.numbers(name)]


def _threshold(result: Result, level: float | None) -> Iterator[Column]:
    """Write the rule that calls a case positive, as in "≥ 4", and any limits of a chosen cutoff."""
    if not result.has("threshold"):
        return
    lower = Provenance.of(result).lower

    def written(name: str) -> list[str]:
        values = labels.blanked(result.table.column(name))
        texts = words.spelled(values, words.DASH)
        return list(map(_shortened, texts, lower)) if values.dtype.is_numeric() else texts

    rules = zip(written("threshold"), lower, strict=True)
    yield "Threshold", [text if text == words.DASH else f"{'≤' if low else '≥'} {text}" for text, low in rules]
    if result.has("threshold_low", "threshold_high"):
        levels = [*map(words.confidence, stated.levels(result, level))]
        for confidence in dict.fromkeys(levels):
            spans = zip(written("threshold_low"), written("threshold_high"), levels, strict=True)
            texts = [
                f"{a} to {b}" if own == confidence and {a, b} != {words.DASH} else words.DASH for a, b, own in spans
            ]
            yield f"Threshold, {confidence}", texts


def _shortened(text: str, lower: bool) -> str:
    """Round a long threshold towards the side on which the score that it came from still meets it."""
    if "." in text:
        digits = max(THRESHOLD_DIGITS, (value := Decimal(text)).adjusted() + 2)
        text = f"{Context(digits, ROUND_CEILING if lower else ROUND_FLOOR).normalize(value):f}"
    return text.replace("inf", "∞").replace("-", "−")


def _figures(result: Result, name: str, title: str, style: Style, is_rate: bool = True) -> Column:
    scale, decimals = style.units(in_percent := style.percent and is_rate)
    return title + ", %" * in_percent, [words.figure(scale * x, decimals, whole=scale) for x in result.numbers(name)]


def _counts(result: Result, name: str) -> list[str]:
    return list(map(words.count, result.numbers(name)))


def _given(result: Result, name: str, scale: int) -> list[str]:
    return [words.given(scale * value) for value in result.numbers(name)]


def _notes(result: Result) -> Column:
    """Say where counts and rates are not those of the plain rows."""
    weighted = "sampling weights" if result.sampled else words.DASH
    return "Note", [correction or weighted for correction in stated.corrections(result)]


WRITERS: dict[ResultKind, Callable[[Result, Style, float | None], Iterator[Column]]] = {
    "counts": _tables,
    "curve": _points,
    "plan": _plans,
    "single plan": _plans,
    "components": _components,
}
