"""Which rows are diseased."""

import difflib
from dataclasses import dataclass

import numpy as np
import polars as pl

from dfdiag.errors import InputError, InterpretationWarning, listing, some, warn
from dfdiag.kernels import codes
from dfdiag.kernels.arrays import Array, any_at
from dfdiag.schema.columns import labels

BINARY_WORDS = {"0": False, "1": True, "false": False, "true": True}
# The share of their letters that a word and its misspelling have in common.
ALIKE = 0.85


@dataclass(frozen=True)
class Truth:
    """The labels that mean diseased, and the others that were seen."""

    diseased: list[object]
    normal: list[object]


def as_binary(values: pl.Series) -> Array | None:
    """Read a column without nulls as yes or no, if it is Boolean or holds only 0 and 1."""
    if values.dtype == pl.Boolean:
        return labels.flags(values)
    if values.dtype.is_integer():
        array = values.to_numpy()
        least, width = codes.span(array)
        return array == 1 if least >= 0 and least + width <= 2 else None
    if values.dtype.is_numeric():
        array = values.cast(pl.Float64).to_numpy()
        yes = array == 1
        return yes if (yes | (array == 0)).all() else None
    coded, levels = labels.encode_labels(values)
    words = [str(level).lower() for level in levels]
    known = set(words) <= BINARY_WORDS.keys()
    return np.array([BINARY_WORDS[word] for word in words], dtype=bool)[coded] if known else None


def read_truth(
    values: pl.Series, positive: object, *, quiet: bool = False, advice: str = "", many_normal: bool = False
) -> tuple[Array, Truth]:
    """Flag the diseased rows of a column without nulls. With `many_normal`, several other labels are no surprise."""
    if positive is None and (binary := as_binary(values)) is not None:
        return binary, Truth([1], [0])
    coded, levels = labels.encode_labels(values)
    shown = listing(levels, len(levels), most=10)
    if positive is None:
        several = " For several classes, pass a dict of score columns by class, or labels='all' for a predicted class."
        raise InputError(
            f"Column {values.name!r} has the labels {shown}. Say which means diseased, as in "
            f"positive={levels[-1]!r}.{advice or several * (len(levels) > 2)}"
        )
    wanted = some("positive", positive)
    places = [labels.position(levels, label) for label in wanted]
    absent = [label for label, place in zip(wanted, places, strict=True) if place is None]
    diseased = any_at(np.array([place for place in places if place is not None], dtype=int), len(levels))
    normal = levels.filter(~diseased)
    if absent and len(levels):
        # One class alone is a sound, if uninformative, sample. Anything else is a mistyped label.
        mistyped = any(is_misspelt(label, level) for label in absent for level in levels)
        problem = f"Column {values.name!r} has the labels {shown}, but not {listing(absent)}."
        if mistyped or (not diseased.any() and len(levels) > 1):
            raise InputError(f"{problem} Pass one of those as positive=.")
        if not quiet:
            warn(f"{problem} Check positive=.", InterpretationWarning)
    if len(normal) > 1 and not (quiet or many_normal):
        warn(
            f"In column {values.name!r}, all of {listing(normal, len(normal), most=10)} count as not diseased.",
            InterpretationWarning,
        )
    return diseased[coded], Truth(wanted, normal.to_list())


def is_misspelt(label: object, level: object) -> bool:
    """Say whether two labels differ in letter case or by a slip. 'normal' and 'abnormal' do not, nor '4a' and '4b'."""
    one, other = (labels.spell(value).strip().lower() for value in (label, level))
    are_words = one.isalpha() and other.isalpha() and one[0] == other[0]
    return one == other or (are_words and difflib.SequenceMatcher(None, one, other).ratio() >= ALIKE)
