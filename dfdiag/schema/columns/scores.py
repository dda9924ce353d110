"""Scores: compared only in their own type, and turned so that higher is more suspicious."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

import numpy as np
import polars as pl

from dfdiag.errors import InputError, is_number, listing
from dfdiag.kernels.arrays import Array, reverse
from dfdiag.schema.columns import labels
from dfdiag.schema.columns.truth import BINARY_WORDS, Truth, as_binary

EXACT_IN_A_FLOAT = 2**53


def missing_rows(values: pl.Series) -> Array | None:
    """Flag null, NaN and blank text; None if there is none."""
    if labels.is_text(values):
        values = labels.blanked(values)
    if values.null_count() or (values.dtype.is_float() and np.isnan(values.to_numpy().min(initial=0))):
        return labels.nulled(values).is_null().to_numpy()
    return None


def as_floats(values: pl.Series) -> pl.Series:
    """Convert scores to Float64, unless that would make distinct ones equal."""
    ends = (values.min(), values.max()) if values.dtype.is_integer() else ()
    if any(isinstance(end, int) and abs(end) > EXACT_IN_A_FLOAT for end in ends):
        raise InputError(
            f"Column {values.name!r} has integers past 2**53, which this step cannot hold exactly as floats. "
            "Pass their ranks instead."
        )
    return values.to_physical().cast(pl.Float64)


@dataclass(frozen=True)
class Scores:
    """One column of scores, with no missing value."""

    values: pl.Series
    lower: bool = False
    ordered: bool = True

    @cached_property
    def _comparable(self) -> pl.Series:
        values, dtype = self.values, self.values.dtype
        if dtype.is_decimal() or dtype == pl.Null:
            return values.cast(pl.Float64)
        if dtype in (pl.Int128, pl.UInt128):
            return as_floats(values)
        if dtype.is_numeric() or dtype == pl.Boolean or (dtype == pl.Enum and self.ordered):
            return values
        if not len(values):
            return pl.Series(values.name, [], pl.Float64)
        shown = values.unique(maintain_order=True)
        if dtype == pl.String and (words := shown.filter(shown.cast(pl.Float64, strict=False).is_null())).len():
            shown = words
        raise InputError(
            f"Column {values.name!r} holds values with no order, such as {listing(shown.head(3))}. {self._as_calls}"
            "Convert it to numbers or to ordered categories (pl.Enum, or pd.Categorical with ordered=True)."
        )

    @property
    def _as_calls(self) -> str:
        """Suggest how to read a column of two words, such as Yes and No."""
        if not labels.is_text(self.values) or not 0 < len(words := self.values.unique().cast(pl.String).sort()) <= 2:
            return ""
        name, word = repr(self.values.name), repr(words[-1])
        return f"If {word} is a positive call, pass score=pl.col({name}) == {word}, or df[{name}] == {word}. "

    @cached_property
    def oriented(self) -> Array:
        values = self._comparable
        array = (values.to_physical() if values.dtype == pl.Enum else values).to_numpy()
        return reverse(array) if self.lower else array

    @property
    def as_given(self) -> Array:
        """Give the caller's own numbers. Ordered categories that are not all numbers count from 0."""
        values = self._comparable
        if isinstance(values.dtype, pl.Enum):
            numbers = values.dtype.categories.cast(pl.Float64, strict=False)
            values = (
                values.to_physical().cast(pl.Int64) if numbers.has_nulls() else numbers.gather(values.to_physical())
            )
        return values.to_numpy()

    def shown(self, oriented: Array) -> pl.Series:
        """Turn oriented scores back into the caller's values."""
        array = reverse(oriented) if self.lower else oriented
        if array.dtype.kind == "f" and np.signbit(array[array == 0]).any():
            array = array + 0  # -0.0 becomes 0.0
        name, dtype = self.values.name, self._comparable.dtype
        if not isinstance(dtype, pl.Enum):
            return pl.Series(name, array)
        # The filler at a curve's origin may be no category's code.
        codes = np.where(array < len(dtype.categories), array.astype(np.int64), -1)
        return labels.take(dtype.categories.cast(dtype), codes).alias(name)

    def cut(self, given: object) -> np.generic | None:
        """Return the least oriented score that `threshold` calls positive; None if it can call none."""
        dtype, kind = self._comparable.dtype, self.oriented.dtype
        if isinstance(dtype, pl.Enum):
            categories = dtype.categories.alias(self.values.name)
            given = labels.require_position(categories, labels.spell(given), "threshold")
        threshold = self._number(given)
        if kind.kind == "f":
            with np.errstate(over="ignore"):
                return kind.type(-threshold if self.lower else threshold)
        least, most = (0, 1) if kind.kind == "b" else (int(np.iinfo(kind).min), int(np.iinfo(kind).max))
        if threshold < least if self.lower else threshold > most:
            return None
        inside = min(max(threshold, least), most)
        return ~kind.type(math.floor(inside)) if self.lower else kind.type(math.ceil(inside))

    def thresholds(self, thresholds: Sequence[object]) -> pl.Series:
        """Hold thresholds in the scores' type, or as floats where they fall between its values."""
        dtype = self._comparable.dtype
        if dtype == pl.Enum:
            return pl.Series([labels.spell(threshold) for threshold in thresholds], dtype=dtype)
        given = pl.Series([self._number(t) + 0 for t in thresholds], strict=False)
        typed = given.cast(dtype, strict=False)
        return typed if dtype.is_float() or typed.to_list() == list(thresholds) else given.cast(pl.Float64)

    def _number(self, threshold: object) -> float:
        if isinstance(threshold, bool) or is_number(threshold):
            return threshold
        if isinstance(threshold, Decimal) and not threshold.is_nan():
            return float(threshold)
        best = ", or the frame that roc().diag.cutoff() gives for the best" * isinstance(threshold, str)
        raise InputError(f"threshold={threshold!r} is not a number, as column {self.values.name!r} is. Pass one{best}.")

    def meet(self, threshold: object) -> Array:
        cut = self.cut(threshold)
        return np.zeros(len(self.values), dtype=bool) if cut is None else self.oriented >= cut

    def decisions(self, truth: Truth) -> Array:
        """Read the column as calls already made: Boolean, 0/1, or the truth column's labels."""
        binary, name = as_binary(self.values), self.values.name
        if binary is not None and (self.lower or truth == Truth([1], [0])):
            return ~binary if self.lower else binary
        labelled = None if self.lower else self._as_labels(truth, allow_unseen=binary is None)
        if labelled is None and binary is not None:
            return binary
        if labelled is None:
            levels = labels.encode(self.values)[1]
            remedy = self._as_calls or "Pass threshold= to say which scores are positive."
            raise InputError(
                f"Column {name!r} holds {listing(levels, len(levels))}, which are not decisions (Boolean, "
                f"0/1 or the truth column's labels). {remedy.strip()}"
            )
        if binary is None or (labelled == binary).all():
            return labelled
        boolean_truth = all(str(label).lower() in ("true", "false") for label in truth.normal)
        if self.values.dtype == pl.Boolean and not boolean_truth and "0" not in map(_word, truth.diseased):
            return binary
        raise InputError(
            f"Column {name!r} could hold 0/1 calls or the truth column's labels. To say which is meant, pass "
            "threshold=1, or threshold=0 with direction='lower'."
        )

    def _as_labels(self, truth: Truth, *, allow_unseen: bool) -> Array | None:
        coded, levels = labels.encode_labels(self.values)
        diseased, normal = ({_word(label) for label in side} for side in (truth.diseased, truth.normal))
        if len(levels) > len(diseased) + max(len(normal), 1):
            return None
        words = [_word(level) for level in levels]
        unknown = set(words) - diseased - normal
        # Where every case is diseased, the truth column cannot show what the other label is.
        if unknown and not (allow_unseen and not normal and len(unknown) == 1):
            return None
        return np.array([word in diseased for word in words], dtype=bool)[coded]


def _word(label: object) -> str:
    word = labels.spell(label).strip().lower()
    return str(int(BINARY_WORDS[word])) if word in BINARY_WORDS else word


def common_type(columns: list[pl.Series]) -> list[pl.Series]:
    """Bring the parts of one result column, such as the thresholds of several scores, to one type."""
    typed = [column for column in columns if column.dtype != pl.Null] or columns
    dtype = typed[0].dtype
    if any(column.dtype != dtype for column in typed):
        dtype = pl.String() if any(map(labels.is_text, typed)) else pl.Float64()
    return [column if column.dtype == dtype else column.cast(dtype) for column in columns]
