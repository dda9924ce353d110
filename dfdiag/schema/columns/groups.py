"""Groups of rows, and result frames that start with their keys."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from dfdiag.errors import SHOWN, DataWarning, InputError, listing, warn
from dfdiag.kernels import codes, segments, threads
from dfdiag.kernels.arrays import Array, sum_by
from dfdiag.schema.columns import labels


@dataclass(frozen=True)
class Groups:
    """The combinations of keys that occur, in sorted order. With no keys there is one group."""

    keys: tuple[pl.Series, ...]

    @property
    def count(self) -> int:
        return len(self.keys[0]) if self.keys else 1

    @property
    def names(self) -> list[str]:
        return [key.name for key in self.keys]

    def __getitem__(self, name: str) -> pl.Series:
        return self.keys[self.names.index(name)]

    def take(self, groups: Array) -> "Groups":
        return Groups(tuple(key.gather(groups) for key in self.keys))

    def without(self, names: Sequence[str | None]) -> tuple[Array, "Groups"]:
        """Regroup these groups by the other keys."""
        return group_rows([key for key in self.keys if key.name not in names], self.count)

    def frame(
        self, group: Array, columns: Mapping[str, object], by_group: Mapping[str, pl.Series] | None = None
    ) -> pl.DataFrame:
        """Build a result with a row for each entry of `group`: its keys, `columns`, then its values `by_group`."""
        columns = dict(columns)
        for name, each in (by_group or {}).items():
            columns[name] = each[0] if len(each) == 1 and not each.has_nulls() else each.gather(group)
        clash = [name for name in self.names if name in columns]
        if clash:
            raise InputError(f"The key {clash[0]!r} is named like a column of the result. Rename it first.")
        # polars stores a literal once, which spares a long curve its name on every row.
        literals = {name: v for name, v in columns.items() if isinstance(v, str) and len(group) > threads.CHUNK}
        series = [as_column(name, values, len(group)) for name, values in columns.items() if name not in literals]
        frame = pl.DataFrame([*(labels.take(key, group) for key in self.keys), *series])
        for name, value in literals.items():
            frame.insert_column([*self.names, *columns].index(name), pl.lit(value).alias(name))
        return frame

    def segmented_frame(
        self, offsets: Array, columns: Mapping[str, object], by_group: Mapping[str, pl.Series] | None = None
    ) -> pl.DataFrame:
        """Build a result with a segment of rows for each group."""
        numbers = np.arange(self.count, dtype=np.uint32)
        group = segments.spread(numbers, offsets) if self.keys else np.broadcast_to(0, offsets[-1])
        return self.frame(group, columns, by_group)

    def describe(self, chosen: Array) -> str:
        """Name some groups, given as a mask or as numbers, for a message."""
        groups = np.flatnonzero(chosen) if chosen.dtype == bool else np.unique(chosen)
        if not self.keys:
            return "the data"
        shown = [", ".join(f"{key.name}={_shown(key, int(g))}" for key in self.keys) for g in groups[:SHOWN]]
        return listing((f"({text})" for text in shown), len(groups), quote=False)

    def warn(self, chosen: Array, message: str, kind: type[DataWarning]) -> None:
        """If any group is chosen, warn about them all at once."""
        if chosen.any():
            warn(f"In {self.describe(chosen)}: {message}", kind)


def _shown(key: pl.Series, place: int) -> str:
    return (str if key.dtype.is_temporal() else repr)(key[place])


def as_column(name: str, values: object, length: int) -> pl.Series:
    """Make a result column of a Series, an array (NaN becoming null) or one value."""
    if isinstance(values, pl.Series):
        return values.alias(name)
    if not isinstance(values, np.ndarray):
        return pl.Series(name, [values]).new_from_index(0, length)
    if values.dtype.kind in "OU":
        return pl.Series(name, values.tolist(), dtype=pl.String)
    return pl.Series(name, values, nan_to_null=values.dtype.kind == "f" and bool(np.isnan(values.min(initial=0))))


def as_counts(values: Array, whole: bool) -> Array:
    """Show counts as integers, unless they are sums of fractional weights."""
    return np.rint(values).astype(np.int64) if whole and values.dtype.kind == "f" else values


def group_rows(keys: Sequence[pl.Series], n_rows: int, *, check_spelling: bool = True) -> tuple[Array, Groups]:
    """Return each row's group, and the groups."""
    group: Array = np.zeros(n_rows, dtype=np.uint8)
    distinct: list[pl.Series] = []
    for key in keys:
        coded, levels = labels.encode_labels(key) if check_spelling else labels.encode(key)
        if distinct:
            group, major, minor = codes.combine(group, coded, len(levels))
            distinct = [*(labels.take(earlier, major) for earlier in distinct), labels.take(levels, minor)]
        else:
            group, distinct = coded, [levels]
    return group, Groups(tuple(distinct))


def count_distinct(rows: pl.DataFrame, count: str, most: int | None = None) -> pl.DataFrame:
    """Merge equal rows, adding up the column `count` (or 1 for each), and keep the `most` that sort first."""
    group, distinct = group_rows([values for values in rows if values.name != count], len(rows), check_spelling=False)
    totals = sum_by(group, rows[count].to_numpy() if count in rows else None, distinct.count)
    return pl.DataFrame([*distinct.keys, pl.Series(count, totals.astype(np.int64, copy=False))]).slice(0, most)
