"""The words and numbers on a chart."""

import math
import re
from collections.abc import Iterable

import polars as pl

from dfdiag.charts.canvas.style import font
from dfdiag.errors import counted
from dfdiag.paper import words

# The word joiner has no width and no glyph.
JOINER = "\u2060"
MISSING = "(missing)"
# Vega looks labels up in JavaScript objects, which all have these.
RESERVED = r"constructor|__\w+__|to(Locale)?String|valueOf|hasOwnProperty|isPrototypeOf|propertyIsEnumerable"


def inert(text: str) -> str:
    """Keep a user's words from acting as markup or code, and from holding what SVG may not.

    Altair writes a chart into a <script> unescaped. Only a change to the text itself survives every way in which
    a caller can combine and save charts.
    """
    text = re.sub(r"[\t-\r\x85\u2028\u2029]", " ", text)
    # Written out, so that labels which differ only here stay apart.
    text = re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]", lambda match: ascii(match[0])[1:-1], text)
    return re.sub(r"<(?=[A-Za-z/!?])", f"<{JOINER}", text) + JOINER * bool(re.fullmatch(RESERVED, text))


def field_title(name: str) -> str:
    """Escape a title, which Vega-Lite pastes into an expression. A tooltip loads an "image" as a picture."""
    return inert(name).replace("\\", "\\\\") + JOINER * (name in ("image", "title"))


def spelled(values: pl.Series, null: str = MISSING) -> list[str]:
    return list(map(inert, words.spelled(values, null)))


def title_of(key: str) -> str:
    return words.capitalised(words.key_words(key))


def width(line: str, size: int = 11) -> float:
    """Estimate the pixels that a sans-serif face takes for this."""
    return font(size) * sum(0.3 if c in " .,:;/()ijltf'" else 0.74 if c.isupper() or c in "mw%" else 0.56 for c in line)


def number(value: float, decimals: int = 3) -> str:
    return words.figure(value, decimals, "undefined")


def p_value(value: float, name: str = "p") -> str:
    return "" if math.isnan(value) else f"{name} < 0.001" if value < 0.001 else f"{name} = {value:.3f}"


def not_shown(count: int, noun: str, why: str = "") -> list[str]:
    return [f"Not shown: {counted(count, noun)}{why}"] if count else []


def either(phrases: Iterable[str]) -> str:
    """Join the distinct phrases, as in "90% CI or 95% CI" for a stack of results."""
    return inert(" or ".join(dict.fromkeys(phrases)))
