"""One Arrow column to polars, which lacks some of Arrow's types and forgets a dictionary's order."""

from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from dfdiag.schema.columns.labels import spell

MOST_DIGITS = 38


def is_ordered(dtype: pa.DataType) -> bool:
    return getattr(dtype, "ordered", False)


def from_arrow(name: str, values: Any) -> pl.Series:
    """Convert an array. An ordered dictionary becomes an Enum, and a type that polars has nothing like becomes text."""
    dtype = values.type
    if is_ordered(dtype):
        values = _in_one_piece(values)
        categories = pl.Series([spell(label) for label in values.dictionary.to_pandas()], dtype=pl.String)
        return categories.cast(pl.Enum(categories)).gather(pl.Series(values.indices)).alias(name)
    if _crosses(dtype):
        return pl.Series(name, values)
    if pa.types.is_decimal(dtype):
        fits = 0 <= dtype.scale <= dtype.precision <= MOST_DIGITS
        return pl.Series(name, values.cast(pa.decimal128(dtype.precision, dtype.scale) if fits else pa.float64()))
    if pa.types.is_run_end_encoded(dtype):
        return from_arrow(name, pc.run_end_decode(values))
    if pa.types.is_timestamp(dtype):
        return pl.Series(name, values.cast(pa.timestamp(dtype.unit, "UTC")))
    return pl.Series(name, [None if value is None else str(value) for value in values.to_pylist()], pl.String)


def for_expressions(name: str, values: Any) -> pl.Series:
    """Convert an array for a caller's own expression, in which categories that are rising numbers stay numbers."""
    if is_ordered(values.type):
        values = _in_one_piece(values)
        categories = values.dictionary.to_pandas()
        if categories.dtype.kind in "biuf" and categories.is_monotonic_increasing:
            values = values.dictionary_decode()
    return from_arrow(name, values)


def _in_one_piece(values: Any) -> Any:
    return values.unify_dictionaries().combine_chunks() if isinstance(values, pa.ChunkedArray) else values


def _crosses(dtype: pa.DataType) -> bool:
    """Say whether polars takes a type. Trying is no way to find out, as it may panic."""
    types = pa.types
    if isinstance(dtype, pa.BaseExtensionType):
        return _crosses(dtype.storage_type)
    if types.is_dictionary(dtype):
        return _crosses(dtype.value_type)
    if types.is_decimal(dtype):
        return not types.is_decimal256(dtype) and 0 <= dtype.scale <= dtype.precision
    if types.is_timestamp(dtype):
        return not (dtype.tz or "").startswith(("+", "-")) or dtype.tz.endswith("00")
    lacking = (
        types.is_interval,
        types.is_union,
        types.is_run_end_encoded,
        types.is_list_view,
        types.is_large_list_view,
    )
    return not any(is_a(dtype) for is_a in lacking) and all(
        _crosses(dtype.field(i).type) for i in range(dtype.num_fields)
    )
