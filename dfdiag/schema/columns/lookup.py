"""Find the ids of one table in another, whatever type each has given them."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import polars as pl
import pyarrow as pa

from dfdiag.errors import InputError, listing
from dfdiag.kernels.arrays import Array, value_at
from dfdiag.schema.columns import labels
from dfdiag.schema.columns.groups import group_rows

# A pandas column of dates, times or durations arrives as labels, which start like this.
DATE, TIME, DURATION = r"^\d{4}-\d\d-\d\d", r"^\d\d?:\d\d:\d\d", r"^-?\d+ days \+?\d\d:"
# Arrow reads ISO 8601 text as one of these only if that loses no digit and no time zone.
TIMESTAMPS = [pa.timestamp(unit, zone) for zone in (None, "UTC") for unit in ("us", "ns")]
NANOSECONDS = {"ns": 1, "us": 10**3, "ms": 10**6}
NAIVE, ZONED, ELAPSED = "dates without a time zone", "dates with a time zone", "durations or times of day"


def lookup(known: Sequence[pl.Series], wanted: Sequence[pl.Series]) -> Array:
    """For each wanted row, find a known row with the same values in every column; -1 if there is none."""
    size = len(known[0])
    joined = [pl.concat(comparable(left, right)) for left, right in zip(known, wanted, strict=True)]
    code, distinct = group_rows(joined, len(joined[0]))
    return value_at(code[:size], np.arange(size), distinct.count, -1)[code[size:]]


def as_text(ids: pl.Series) -> pl.Series:
    text = ids.cast(pl.String)
    return text.str.strip_suffix(".0") if ids.dtype.is_float() else text


def comparable(left: pl.Series, right: pl.Series) -> list[pl.Series]:
    """Bring two id columns to one type, or say why their ids can never match."""
    pair = [labels.nulled(left), labels.nulled(right).alias(left.name)]
    filled = [ids for ids in pair if ids.null_count() < len(ids)] or pair[:1]
    if len({ids.dtype for ids in filled}) == 1:
        return [ids if ids.dtype == filled[0].dtype else filled[0].clear(len(ids)) for ids in pair]
    if all(ids.dtype.is_numeric() or ids.dtype == pl.Boolean for ids in pair):
        return _as_numbers(pair)
    if (first := _as_time(pair[0])) and (second := _as_time(pair[1])):
        if first[0] != second[0]:
            raise InputError(
                f"Column {left.name!r} holds {first[0]} in one table and {second[0]} in the other, so they can never "
                "match. Give both the same type."
            )
        return [first[1], second[1]]
    if any(ids.dtype == pl.Duration for ids in pair):
        return [_as_duration_labels(ids) for ids in pair]
    text = [as_text(ids) for ids in pair]
    if any(ids.dtype == pl.Boolean for ids in pair):
        return [ids.str.to_lowercase() for ids in text]
    if any(ids.dtype.is_numeric() for ids in pair):
        spelt = pl.concat(text).unique().drop_nulls().sort()
        odd = spelt.filter(spelt.str.contains(r"^\s*[+-]?(0\d+|\d+\.0*)\s*$|^\s+\d+\s*$|^\d+\s+$"))
        if len(odd):
            raise InputError(
                f"Column {left.name!r} holds text in one table and numbers in the other, so ids such as "
                f"{listing(odd, len(odd))} can never match. Read the column as text in both."
            )
    return text


def _as_numbers(pair: list[pl.Series]) -> list[pl.Series]:
    if all(ids.dtype.is_integer() or (ids.cast(pl.Float64) % 1 == 0).all() for ids in pair):
        wide = any(ids.dtype in (pl.UInt64, pl.Int128, pl.Decimal) for ids in pair)
        return [ids.cast(pl.Int128 if wide else pl.Int64) for ids in pair]
    # 0.1 in 32 bits is not 0.1 in 64, so compare them at the lower precision, unless that merges ids.
    narrow = any(ids.dtype == pl.Float32 for ids in pair)
    narrow = narrow and all(ids.cast(pl.Float32).n_unique() == ids.n_unique() for ids in pair)
    return [ids.cast(pl.Float32 if narrow else pl.Float64) for ids in pair]


def _as_time(ids: pl.Series) -> tuple[str, pl.Series] | None:
    """Say what sort of times these are, and count them in nanoseconds. None if they are not all of one sort."""
    dtype = ids.dtype
    if dtype == pl.Date:
        return _as_time(ids.cast(pl.Datetime("ms")))
    if dtype == pl.Time:
        return _as_time(ids.cast(pl.Duration("ns")))
    if isinstance(dtype, pl.Datetime | pl.Duration):
        sort = ELAPSED if isinstance(dtype, pl.Duration) else ZONED if dtype.time_zone else NAIVE
        return sort, ids.to_physical().cast(pl.Int128) * pl.Series([NANOSECONDS[dtype.time_unit]], dtype=pl.Int128)
    if not labels.is_text(ids) or not ids.drop_nulls().head(1).cast(pl.String).str.contains(f"{DATE}|{TIME}").all():
        return None
    coded, levels = labels.encode(ids)
    times = _parsed(levels.cast(pl.String))
    is_exact = times.null_count() == levels.null_count() and times.is_unique().all()
    return _as_time(times.gather(coded).alias(ids.name)) if is_exact else None


def _parsed(text: pl.Series) -> pl.Series:
    """Read ISO 8601 dates or times of day; null for anything else."""
    for timestamp in TIMESTAMPS:
        with suppress(pa.ArrowInvalid):
            return pl.Series(text.to_arrow().cast(timestamp))
    return text.str.to_time("%H:%M:%S%.f", strict=False)


def _as_duration_labels(ids: pl.Series) -> pl.Series:
    """Spell durations as a pandas column of them is labelled, since polars cannot parse those labels."""
    if ids.dtype == pl.Duration:
        coded, levels = labels.encode(ids)
        return pl.Series(ids.name, [*map(str, levels.to_pandas())]).replace("NaT", None).gather(coded)
    if not (text := as_text(ids)).str.contains(DURATION).all():
        raise InputError(f"Column {ids.name!r} has a type for durations in only one table. Give both the same type.")
    return text
