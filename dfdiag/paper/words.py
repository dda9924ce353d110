"""Numbers, labels and names as a journal prints them."""

import math
import re

import polars as pl

from dfdiag.schema.columns import labels

DASH = "–"
KEYS = {"n_readers": "readers", "n_cases": "cases", "iou": "IoU", "fpr": "FPR", "tpr": "TPR"}


def number(value: float, decimals: int = 3, null: str = DASH) -> str:
    return null if math.isnan(value) else f"{value:z,.{decimals}f}".replace("inf", "∞").replace("-", "−")


def span(low: float, high: float, decimals: int = 3) -> str:
    """Join two limits by a dash, or by "to" where a minus sign would stand beside it."""
    ends = [number(end, decimals) for end in (low, high)]
    return (" to " if any(end.startswith(("−", DASH)) for end in ends) else DASH).join(ends)


def with_interval(estimate: float, low: float, high: float, decimals: int = 3, null: str = DASH) -> str:
    shown = number(estimate, decimals, null)
    return shown if math.isnan(low) and math.isnan(high) else f"{shown} ({span(low, high, decimals)})"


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


def key_words(name: str) -> str:
    return KEYS.get(name) or (name.replace("_", " ") if re.fullmatch(r"[a-z0-9]+(_[a-z0-9]+)*", name) else name)


def capitalised(text: str) -> str:
    """Start with a capital, unless the first word has one already, as "eGFR" does."""
    return text[:1].upper() + text[1:] if text.partition(" ")[0].islower() else text


def mid_sentence(name: str) -> str:
    is_a_name = re.match(r"Youden|Brier|\w+'s", name)
    return name[:1].lower() + name[1:] if name[1:2].islower() and not is_a_name else name
