"""Labels and ids: coding them in sorted order, and finding a caller's value among them."""

import numpy as np
import polars as pl
import pyarrow as pa

from dfdiag.errors import InputError, listing
from dfdiag.kernels import codes, threads
from dfdiag.kernels.arrays import Array, code_type

NUMPY_TYPES = {pl.Float64, pl.Float32, pl.Int64, pl.Int32, pl.Int16, pl.Int8, pl.UInt32, pl.UInt16, pl.UInt8}


def is_text(values: pl.Series) -> bool:
    return values.dtype in (pl.String, pl.Categorical, pl.Enum)


def spell(value: object) -> str:
    """Write a value as a category's label, so that 3 and 3.0 are one label."""
    return str(int(value)) if isinstance(value, float | np.floating) and float(value).is_integer() else str(value)


def nulled(values: pl.Series) -> pl.Series:
    """Make NaN null, as it means the same."""
    return values.fill_nan(None) if values.dtype.is_float() and values.is_nan().any() else values


def blanked(values: pl.Series) -> pl.Series:
    """Make NaN and blank text null."""
    if not is_text(values):
        return nulled(values)
    present = values.unique().drop_nulls()
    blank = present.filter(present.cast(pl.String).str.strip_chars() == "")
    return only(values, ~values.is_in(blank.implode()).fill_null(True).to_numpy()) if len(blank) else values


def flags(values: pl.Series) -> Array:
    """Convert Booleans without nulls. NumPy unpacks Arrow's bits ten times as fast as polars does."""
    bits = values.to_arrow()
    unpacked = np.unpackbits(np.frombuffer(bits.buffers()[1] or b"", dtype=np.uint8), bitorder="little")
    return unpacked[bits.offset : bits.offset + len(bits)].view(bool)


def encode(values: pl.Series) -> tuple[Array, pl.Series]:
    """Return each row's code, and the distinct values in sorted order: categories in their own, null last."""
    values = nulled(values)
    if values.dtype.is_nested() or values.dtype == pl.Object:
        raise InputError(f"Column {values.name!r} holds {values.dtype} values. Pass a column of labels or numbers.")
    n_null = values.null_count()
    if n_null == len(values):
        return np.zeros(n_null, dtype=np.uint8), values.head(1)
    if n_null:
        present, levels = encode(values.drop_nulls())
        coded = np.full(len(values), len(levels), dtype=code_type(len(levels) + 1))
        coded[values.is_not_null().to_numpy()] = present
        return coded, pl.concat([levels, values.clear(1)])
    dtype = values.dtype
    if dtype == pl.String:
        # A key mostly comes in long runs, and comparing neighbours is ten times as fast as hashing.
        if len(values) > threads.CHUNK and 16 * (changed := values[1:] != values[:-1]).sum() < len(values):
            starts = np.append(0, changed.arg_true().to_numpy() + 1)
            coded, levels = encode(values.gather(starts))
            return np.repeat(coded, np.diff(starts, append=len(values))), levels
        levels = values.unique().sort()
        return values.cast(pl.Enum(levels)).to_physical().to_numpy().astype(code_type(len(levels))), levels
    if isinstance(dtype, pl.Enum | pl.Categorical):
        coded, distinct = codes.densify(values.to_physical().to_numpy())
        levels = pl.Series(values.name, distinct).cat.to(dtype)
        if isinstance(dtype, pl.Enum):
            return coded, levels
        order = levels.cast(pl.String).arg_sort().to_numpy()
        return np.argsort(order).astype(coded.dtype)[coded], levels.gather(order)
    if dtype == pl.Boolean:
        coded, distinct = codes.densify(flags(values))
        return coded, pl.Series(values.name, distinct)
    if dtype.is_float() or (dtype.is_integer() and dtype not in (pl.Int128, pl.UInt128)):
        coded, distinct = codes.densify(values.to_numpy())
        return coded, pl.Series(values.name, distinct + 0, dtype=dtype)
    return codes.densify(values.rank("dense").to_numpy())[0], values.unique().sort()


def check_spelling(levels: pl.Series) -> None:
    """Refuse distinct labels that are probably one label typed in two ways."""
    if not is_text(levels) or len(levels) < 2:
        return
    text = levels.cast(pl.String).drop_nulls()
    alike = text.filter(text.str.replace_all(r"\s", "").str.to_lowercase().is_duplicated())
    if len(alike):
        raise InputError(
            f"Column {levels.name!r} has labels that differ only in letter case or spaces: "
            f"{listing(alike, len(alike), most=10)}. Spell each label one way."
        )


def encode_labels(values: pl.Series) -> tuple[Array, pl.Series]:
    coded, levels = encode(values)
    check_spelling(levels)
    return coded, levels


def position(levels: pl.Series, value: object) -> int | None:
    """Find a caller's value among a column's distinct values."""
    known = levels.to_list()
    wanted = [value, spell(value)] if levels.dtype == pl.Enum else [value]
    return next((known.index(form) for form in wanted if form in known), None)


def require_position(levels: pl.Series, value: object, argument: str) -> int:
    place = position(levels, value)
    if place is None:
        raise InputError(
            f"{argument}={value!r} is not in column {levels.name!r}. Pass one of {listing(levels, len(levels))}."
        )
    return place


def only(values: pl.Series, keep: Array) -> pl.Series:
    """Make the other rows null."""
    return values if keep.all() else values.zip_with(pl.Series(keep), pl.Series([None], dtype=values.dtype))


def take(values: pl.Series, positions: Array) -> pl.Series:
    """Gather, with null wherever the position is negative."""
    if type(values.dtype) in NUMPY_TYPES and len(values) and not values.has_nulls():
        # Twice as fast as polars, which is slow to fill fresh memory. Arrow adds the nulls without a copy.
        taken = values.to_numpy().take(positions)
        if positions.min(initial=0) >= 0:
            return pl.Series(values.name, taken)
        buffers = [pa.py_buffer(np.packbits(positions >= 0, bitorder="little")), pa.py_buffer(taken)]
        return pl.Series(values.name, pa.Array.from_buffers(pa.from_numpy_dtype(taken.dtype), len(taken), buffers))
    index = pl.Series(positions.astype(np.uint32 if positions.max(initial=0) < 1 << 32 else np.uint64))
    return values.gather(only(index, positions >= 0))
