"""Numbers, labels and names as a journal prints them."""

import math
import re

import polars as pl

from dfdiag.metrics.registry import described
from dfdiag.schema.columns import labels

DASH = "–"
KEYS = {"n_readers": "readers", "n_cases": "cases", "iou": "IoU", "fpr": "FPR", "tpr": "TPR"}
CURVES = {"pr": "precision-recall", "calibration": "calibration", "decision": "net benefit"}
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


def span(low: float, high: float, decimals: int = 3) -> str:
    """A dash beside a minus sign is hard to read, so a negative limit takes "to"."""
    ends = [number(end, decimals) for end in (low, high)]
    return (" to " if any(end.startswith(("−", DASH)) for end in ends) else DASH).join(ends)


def with_interval(estimate: float, low: float, high: float, decimals: int = 3, null: str = DASH) -> str:
    shown = number(estimate, decimals, null)
    return shown if math.isnan(low) and math.isnan(high) else f"{shown} ({span(low, high, decimals)})"


def p_value(value: float) -> str:
    return "<0.001" if value < 0.001 else number(value)


def confidence(level: float | None) -> str:
    return "CI" if level is None else f"{100 * level:.4g}% CI"


def spelled(values: pl.Series, null: str) -> list[str]:
    """Write labels, the same whichever library or file they came through."""
    values = labels.nulled(values)
    if values.dtype.is_float():
        values = values.cast(pl.String).str.strip_suffix(".0").replace("-0", "0")
    return [null if value is None else str(value) for value in values]


def worded(values: pl.Series, null: str) -> list[str]:
    """Write a key's values, with words in place of the library's own names. A caller's labels stay as they are."""
    if values.name == "iou" and values.dtype.is_float():
        values = values.round(10)
    texts = spelled(values, null)
    words = {text: text if text == null else _word(values.name, text) for text in set(texts)}
    return [words[text] for text in texts]


def _word(key: str, value: str) -> str:
    if key == "metric":
        return described(value).label
    if key == "curve":
        return CURVES.get(value) or (value.upper().replace("WA", "wA") if "roc" in value else value)
    if key == "term":
        factors = (re.sub(r"^C\((.*)\)(?=\[)", r"\1", factor) for factor in re.split(r":(?![^\[]*\])", value))
        return " × ".join(re.sub(r"\[(?:T\.)?(.*)\]$", r" \1", factor) for factor in factors)
    if key in ("fpr", "tpr") and (ends := re.fullmatch(r"\((.*?)(?:\.0)?, (.*?)(?:\.0)?\)", value)):
        return DASH.join(ends.groups())
    return COMPONENTS.get(value, value) if key == "component" else value


def key_words(name: str) -> str:
    return KEYS.get(name) or (name.replace("_", " ") if re.fullmatch(r"[a-z0-9]+(_[a-z0-9]+)*", name) else name)


def capitalised(text: str) -> str:
    """Leave alone a word such as "eGFR"."""
    return text[:1].upper() + text[1:] if text.partition(" ")[0].islower() else text


def mid_sentence(name: str) -> str:
    is_a_name = re.match(r"Youden|Brier|\w+'s", name)
    return name[:1].lower() + name[1:] if name[1:2].islower() and not is_a_name else name
