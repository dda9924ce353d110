"""One pandas column to polars, and one result column back."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

from dfdiag.boundary.arrow_columns import from_arrow
from dfdiag.errors import InputError, listing
from dfdiag.kernels.arrays import Array
from dfdiag.kernels.threads import CHUNK
from dfdiag.schema.columns import labels

# The columns of Python objects that polars has a type for, by what pandas infers them to be.
OBJECT_TYPES: dict[str, pl.DataType] = {
    "string": pl.String(),
    "integer": pl.Int64(),
    "floating": pl.Float64(),
    "mixed-integer-float": pl.Float64(),
    "boolean": pl.Boolean(),
    "decimal": pl.Decimal(),
    "empty": pl.Null(),
}
# The type that this pandas gives to text.
TEXT = pd.Series([""]).dtype


@dataclass(frozen=True)
class Crossed:
    """A pandas column converted to polars, with its pandas type. For an Enum, `distinct` has each label's value."""

    values: pl.Series
    dtype: Any
    distinct: Any = None

    @cached_property
    def polars_dtype(self) -> pl.DataType:
        """polars builds an Enum's categories anew each time that it is asked."""
        return self.values.dtype

    @property
    def is_ordered(self) -> bool:
        return bool(getattr(self.dtype, "ordered", False))


def to_polars(name: str, column: pd.Series) -> Crossed:
    dtype = column.dtype
    if isinstance(dtype, pd.ArrowDtype) and pa.types.is_dictionary(dtype.pyarrow_dtype):
        return to_polars(name, pa.chunked_array(pa.array(column)).to_pandas())
    if isinstance(dtype, pd.CategoricalDtype):
        distinct = pd.Categorical.from_codes(np.arange(len(dtype.categories)), dtype=dtype)
        return Crossed(_enum(name, column.array.codes, dtype.categories), dtype, distinct)
    if isinstance(dtype, pd.SparseDtype):
        return to_polars(name, column.sparse.to_dense())
    if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
        native = np.float64 if dtype.itemsize > 8 else dtype.newbyteorder("=")
        return Crossed(pl.Series(name, column.to_numpy().astype(native, copy=False)), dtype)
    if dtype.kind in "biuf" or pd.api.types.infer_dtype(column) in OBJECT_TYPES:
        with suppress(OverflowError):  # integers past 64 bits
            return Crossed(from_arrow(name, pa.array(column, from_pandas=True)), dtype)
    # Dates, intervals and mixed objects are only ever keys or carried along, so they become an Enum of labels.
    try:
        coded, distinct = pd.factorize(column, sort=True)
        distinct = distinct.array
    except (TypeError, NotImplementedError):
        coded, _ = pd.factorize(column.map(repr, na_action="ignore"), sort=True)
        distinct = column.array[coded >= 0][np.unique(coded[coded >= 0], return_index=True)[1]]
    return Crossed(_enum(name, coded, distinct), dtype, distinct)


def for_expressions(name: str, column: pd.Series) -> pl.Series:
    """Convert a column for a caller's own expression: NaN is null, and dates and numbers stay what they are."""
    if isinstance(column.dtype, pd.ArrowDtype) and pa.types.is_dictionary(column.dtype.pyarrow_dtype):
        column = pa.chunked_array(pa.array(column)).to_pandas()
    if column.dtype.kind in "mM":
        return from_arrow(name, pa.array(column))
    if isinstance(column.dtype, pd.CategoricalDtype):
        categories = column.cat.categories
        if categories.dtype.kind in "biuf" and (categories.is_monotonic_increasing or not column.cat.ordered):
            return labels.take(pl.Series(categories.to_numpy()), column.array.codes).alias(name)
    return labels.nulled(to_polars(name, column).values)


def _enum(name: str, coded: Any, distinct: Any) -> pl.Series:
    plain = distinct.dtype.kind in "iu" or isinstance(distinct.dtype, pd.StringDtype)
    # Python and pandas write a duration differently, and ids are matched by their labels.
    values = (pd.Timedelta(value) if isinstance(value, timedelta) else value for value in distinct)
    text = pl.Series(pa.array(distinct) if plain else [*map(labels.spell, values)]).cast(pl.String)
    if not plain and text.is_duplicated().any():
        raise InputError(
            f"Column {name!r} holds {listing(text.filter(text.is_duplicated()).unique())} both as a number and as "
            "text. Convert the column to one type."
        )
    dtype = pl.Enum(text)
    if coded.min(initial=0) < 0:
        return labels.take(text.cast(dtype), coded).alias(name)
    physical = np.dtype(np.min_scalar_type(len(text)))
    coded = coded.view(physical) if coded.itemsize == physical.itemsize else coded.astype(physical)
    return pl.Series(name, coded).cat.to(dtype, strict=False)  # pandas has checked the codes


def to_pandas(values: pl.Series, origin: Crossed | None) -> Any:
    """Convert a result column, to the type that it came with if it is one of the caller's."""
    dtype, has_nulls = values.dtype, values.has_nulls()
    if isinstance(dtype, pl.Enum):
        coded = values.to_physical().cast(pl.Int32).fill_null(-1).to_numpy()
        if origin is None or origin.distinct is None:
            return pd.Categorical.from_codes(coded, dtype.categories.to_list(), ordered=True)
        return pd.Series(origin.distinct.take(coded, allow_fill=True), dtype=origin.dtype)
    is_text = dtype == pl.String
    if dtype.is_float() or ((dtype.is_integer() or dtype == pl.Boolean) and not has_nulls):
        converted = _writable(values)
    elif dtype.is_integer() or dtype == pl.Boolean:
        # NumPy has no null for these, and floats would lose the type and maybe the value.
        converted = values.to_pandas(use_pyarrow_extension_array=True).convert_dtypes(dtype_backend="numpy_nullable")
    else:
        column = values.to_arrow(compat_level=pl.CompatLevel.oldest())
        converted = _text(column) if is_text else values.to_pandas() if dtype == pl.Categorical else column.to_pandas()
    if origin is None or origin.dtype == converted.dtype or (isinstance(origin.dtype, np.dtype) and not is_text):
        return converted
    return pd.Series(converted).astype(origin.dtype)


def _writable(values: pl.Series) -> Array:
    """Copy numbers once, and by NumPy, whose fresh memory is several times faster than polars' or Arrow's."""
    if not values.has_nulls():
        return values.to_numpy().copy()
    column = values.to_arrow()
    unmasked = pa.Array.from_buffers(column.type, len(column), [None, column.buffers()[1]], offset=column.offset)
    copy = unmasked.to_numpy().copy()
    np.putmask(copy, values.is_null().to_numpy(), np.nan)
    return copy


def repeated_text(text: str, length: int) -> Any:
    """Make a long column of one label, whose chunks all share their memory."""
    chunk = pa.repeat(pa.scalar(text, pa.large_string()), CHUNK)
    return _text(pa.chunked_array([chunk] * (length // CHUNK + 1))[:length])


def _text(column: Any) -> Any:
    return TEXT.__from_arrow__(column) if isinstance(TEXT, pd.StringDtype) else column.to_pandas()
