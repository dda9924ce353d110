"""Find the ids of one table in another, whatever type each has given them."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from dfdiag.errors import InputError, listing
from dfdiag.kernels.arrays import Array, value_at
from dfdiag.schema.columns import labels
from dfdiag.schema.columns.groups import group_rows

# How Python and pandas write a date, a time or a duration, which is how a pandas column of them is labelled.
WRITTEN_TIME = (
    r"^(?:(?<date>\d{4}-\d\d-\d\d)|(?<days>-?\d{1,9}) days?,?)?[ T]?\+?"
    r"(?:(?<hours>\d\d?):(?<minutes>\d\d):(?<seconds>\d\d)(?:\.(?<fraction>\d{1,9}))?"
    r"(?<zone>Z|(?<zone_hours>(?<sign>[+-])\d\d):(?<zone_minutes>\d\d))?)?$"
)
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
        raise InputError(f"Column {left.name!r} holds durations in only one table. Give both the same type.")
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
    if not labels.is_text(ids) or not ids.drop_nulls().head(1).cast(pl.String).str.contains(WRITTEN_TIME).all():
        return None
    coded, levels = labels.encode(ids)
    read = _read_times(levels.cast(pl.String))
    sorts = read.filter(levels.is_not_null())["sort"].unique()
    if len(sorts) > 1 or sorts[0] is None or read["count"].is_duplicated().any():
        return None
    return sorts[0], read["count"].gather(coded).alias(ids.name)


def _read_times(text: pl.Series) -> pl.DataFrame:
    def part(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Int64).fill_null(0)

    date = pl.col("date").str.to_date("%Y-%m-%d", strict=False)
    days = date.cast(pl.Int64).fill_null(part("days"))
    zone = part("zone_hours") * 60 + pl.format("{}{}", "sign", "zone_minutes").cast(pl.Int64).fill_null(0)
    seconds = ((days * 24 + part("hours")) * 60 + part("minutes") - zone) * 60 + part("seconds")
    fraction = pl.col("fraction").str.pad_end(9, "0").cast(pl.Int128).fill_null(0)
    dated = pl.when(pl.col("zone").is_null()).then(pl.lit(NAIVE)).otherwise(pl.lit(ZONED))
    elapsed = pl.col("date").is_null() & pl.coalesce("days", "hours").is_not_null()
    sort = pl.when(date.is_not_null()).then(dated).when(elapsed).then(pl.lit(ELAPSED))
    count = pl.when(sort.is_not_null()).then(seconds.cast(pl.Int128) * 10**9 + fraction)
    return text.str.extract_groups(WRITTEN_TIME).struct.unnest().select(sort=sort, count=count)
