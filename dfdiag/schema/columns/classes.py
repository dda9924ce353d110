"""Several classes or labels, as two-class problems under the key `label`."""

import math
from collections.abc import Sequence

import numpy as np
import polars as pl

from dfdiag.errors import InputError, InterpretationWarning, as_list, listing, some, warn
from dfdiag.kernels.arrays import Array
from dfdiag.schema.columns import labels
from dfdiag.schema.columns.lookup import as_text, comparable, lookup
from dfdiag.schema.columns.scores import Scores, missing_rows

LABEL = "label"
MOST_CLASSES = 2000
# Each probability may have been rounded to two decimals.
ROUNDING, MOST_ROUNDING = 0.005, 0.05


def as_labels(values: Sequence[object], argument: str) -> pl.Series:
    levels = pl.Series(LABEL, values, strict=False)
    if levels.is_duplicated().any() or levels.has_nulls():
        raise InputError(f"{argument} names the labels {listing(values, most=20)}. Name each once.")
    return levels


def class_codes(values: pl.Series, levels: pl.Series) -> Array:
    """Give each row's place among the classes, or -1."""
    coded, distinct = labels.encode_labels(values)
    return lookup([levels], [distinct])[coded]


def classes_of_columns(truth: pl.Series, levels: pl.Series) -> Array:
    codes = class_codes(truth, levels)
    if (codes < 0).any():
        raise InputError(
            f"Column {truth.name!r} holds {listing(truth.filter(codes < 0).unique().sort())}, and score= has columns "
            f"for {listing(levels, most=20)}. Give every class its column, or leave some out with exclude=."
        )
    return codes


def classes_seen(truth: pl.Series, predicted: pl.Series, wanted: object = "all") -> pl.Series:
    """List the classes that were asked for, or all those in either column."""
    true, called = (labels.encode_labels(values)[1].alias(LABEL) for values in (truth, predicted))
    if len(called) > MOST_CLASSES or (called.dtype.is_float() and (called % 1 != 0).any()):
        raise InputError(
            f"Column {predicted.name!r} holds {listing(called, len(called))}, which are scores and not classes. Pass "
            "the predicted class, or a dict of score columns by class."
        )
    if len(true) > MOST_CLASSES:
        raise InputError(f"Column {truth.name!r} has {len(true):,} classes, past the limit of {MOST_CLASSES:,}.")
    known = lookup([true], [called]) >= 0
    if len(true) > 1 and not known.any():
        raise InputError(
            f"Column {predicted.name!r} holds {listing(called, len(called))}, and {truth.name!r} holds "
            f"{listing(true, len(true))}. Spell the classes alike in both."
        )
    seen = true if known.all() else pl.concat(comparable(true, called)).unique().sort()
    if isinstance(wanted, str) and wanted == "all":
        return seen
    place = lookup([seen], [asked := as_labels(some("labels", wanted), "labels=")])
    if (place < 0).any():
        raise InputError(
            f"labels= has {listing(asked.filter(place < 0))}, which neither column holds. Pass 'all', or some of "
            f"{listing(seen, len(seen), most=20)}."
        )
    return seen.gather(place)


def excluded(truth: pl.Series, exclude: object) -> Array | None:
    """Flag the rows whose truth is to be left out. `None` in the list stands for a blank."""
    if exclude is None:
        return None
    given = as_list(exclude)
    values = [value for value in given if value is not None and not (isinstance(value, float) and math.isnan(value))]
    coded, levels = labels.encode(truth)
    listed = as_text(levels).is_in([labels.spell(value) for value in values]).fill_null(False).to_numpy()[coded]
    blank = missing_rows(truth) if len(values) < len(given) else None
    return listed if blank is None else listed | blank


def included(classes: pl.Series, exclude: object) -> Array:
    """Flag the classes that `exclude` leaves."""
    out = excluded(classes, exclude)
    if out is not None and len(out) and out.all():
        raise InputError(f"exclude= leaves none of the classes {listing(classes, most=20)}. Keep at least one.")
    return np.ones(len(classes), dtype=bool) if out is None else ~out


def largest(scores: Sequence[Scores]) -> Array:
    """Give the place of each row's most suspicious column; of equals, the first."""
    if len({one.lower for one in scores}) > 1:
        raise InputError("The largest score cannot decide between columns of different directions. Pass threshold=.")
    values = np.array([one.as_given for one in scores])
    return values.argmin(axis=0) if scores[0].lower else values.argmax(axis=0)


def warn_unless_they_sum_to_one(columns: Sequence[pl.Series]) -> None:
    """Warn if class probabilities do not sum to 1. Scores outside 0 to 1, such as logits, are not checked."""
    if not len(columns[0]) or not all(values.dtype.is_float() for values in columns):
        return
    arrays = [values.to_numpy() for values in columns]
    if all(values.min() >= 0 and values.max() <= 1 for values in arrays):
        total = sum(arrays[1:], arrays[0].astype(np.float64))
        if (off := np.abs(total - 1) > min(ROUNDING * len(arrays), MOST_ROUNDING) + 1e-9).any():
            warn(
                f"The class probabilities do not sum to 1 in {off.sum():,} of {len(off):,} rows (as in "
                f"{total[off][0]:.3g}), and are used as they are. Check that every class has its column.",
                InterpretationWarning,
            )
