"""Numbers, labels and names as a journal prints them."""

import math
import re
from collections.abc import Container, Sequence

import polars as pl

from dfdiag.schema.columns import labels

DASH = "–"
# Arithmetic alone can leave a number this far from 0 or 1.
NOISE = 1e-12
KEYS = {"n_readers": "readers", "n_cases": "cases", "iou": "IoU", "fpr": "FPR", "tpr": "TPR"}
COMPONENTS = {
    "var": "Variance over cases",
    "cov1": "Covariance, same reader",
    "cov2": "Covariance, same modality",
    "cov3": "Covariance, neither",
    "var_reader": "Readers",
    "var_reader_modality": "Readers by modality",
}


def number(value: float, decimals: int = 3, null: str = DASH) -> str:
    return null if math.isnan(value) else f"{value:z,.{decimals}f}".replace("inf", "∞").replace("-", "−")


def figure(value: float, decimals: int = 3, null: str = DASH, whole: float = 1) -> str:
    """Write a number that is never rounded to 0 or to `whole`, since those say "none" and "all".

    It takes up to two more decimals, as in 99.97, and past that is a bound, as in >99.999.
    """
    end = next((end for end in (0, whole) if round(value, decimals) == end), None)
    if end is None or abs(value - end) <= NOISE * whole:
        return number(value, decimals, null)
    for places in (decimals + 1, decimals + 2):
        if round(value, places) != end:
            return number(value, places)
    return ("<" if value > end else ">") + number(end + math.copysign(10.0**-places, value - end), places)


def count(value: float) -> str:
    """Write a count, which weights can make a fraction."""
    return number(value, 0 if value.is_integer() else 1)


def given(value: float) -> str:
    """Write a number that the caller chose, such as a goal, without rounding it."""
    return DASH if math.isnan(value) else f"{value:z.10g}".replace("-", "−")


def span(low: float, high: float, decimals: int = 3, whole: float = 1) -> str:
    """Join two limits by a dash, or by "to" where a sign would stand beside it."""
    ends = [figure(end, decimals, whole=whole) for end in (low, high)]
    return (" to " if any(end.startswith(("−", "<", ">", DASH)) for end in ends) else DASH).join(ends)


def with_interval(
    estimate: float, low: float, high: float, decimals: int = 3, null: str = DASH, whole: float = 1
) -> str:
    shown = figure(estimate, decimals, null, whole)
    return shown if math.isnan(low) and math.isnan(high) else f"{shown} ({span(low, high, decimals, whole)})"


def fraction(events: float, total: float, rate: float, decimals: int = 3) -> str:
    """Write events/total if that gives the rate as it is printed, which a weighted rate's rows do not; else nothing."""
    if math.isnan(total) or (total > 0 and figure(events / total, decimals) != figure(rate, decimals)):
        return ""
    return f"{count(events)}/{count(total)}"


def p_value(value: float) -> str:
    return "<0.001" if value < 0.001 else number(value)


def confidence(level: float, noun: str = "CI") -> str:
    return noun if math.isnan(level) else f"{100 * level:.6g}% {noun}"


def spelled(values: pl.Series, null: str) -> list[str]:
    """Write labels, the same whichever library or file they came through."""
    values = labels.nulled(values)
    if values.dtype.is_float():
        values = values.cast(pl.String).str.strip_suffix(".0").replace("-0", "0")
    return [null if value is None else str(value) for value in values]


def joined(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def key_words(name: str) -> str:
    return KEYS.get(name) or (name.replace("_", " ") if re.fullmatch(r"[a-z0-9]+(_[a-z0-9]+)*", name) else name)


def unused(header: str, taken: Container[str]) -> str:
    """Add spaces until a header differs from the others."""
    while header in taken:
        header += " "
    return header


def capitalised(text: str) -> str:
    """Start with a capital, unless the first word has one already, as "eGFR" does."""
    return text[:1].upper() + text[1:] if text.partition(" ")[0].islower() else text


def mid_sentence(name: str) -> str:
    is_a_name = re.match(r"Youden|Brier|\w+'s", name)
    return name[:1].lower() + name[1:] if name[1:2].islower() and not is_a_name else name
