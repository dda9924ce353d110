"""Several score columns, or several labels, are stacked: one part after the other, under a new key."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from dfdiag.kernels import codes
from dfdiag.kernels.arrays import Array, code_type
from dfdiag.schema.columns.groups import Groups, group_rows


@dataclass(frozen=True)
class Stack:
    """The table's rows in use for each part. None stands for all of them."""

    each: list[Array | None]
    height: int

    @cached_property
    def sizes(self) -> list[int]:
        return [self.height if rows is None else len(rows) for rows in self.each]

    @cached_property
    def numbers(self) -> Array:
        return np.concatenate([np.arange(self.height) if rows is None else rows for rows in self.each])

    def pick(self, values: pl.Series) -> pl.Series:
        parts = [rows_of(values, rows) for rows in self.each]
        return parts[0] if len(parts) == 1 else pl.concat(parts)

    def join(self, of_part: Callable[[int], Array]) -> Array:
        """Stack the parts' own values, which are given for all the table's rows."""
        parts = [of_part(part) if rows is None else of_part(part)[rows] for part, rows in enumerate(self.each)]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def where(self, keep: Array) -> "Stack":
        cuts = np.cumsum(self.sizes)[:-1]
        parts = zip(np.split(self.numbers, cuts), np.split(keep, cuts), strict=True)
        return Stack([rows[kept] for rows, kept in parts], self.height)

    def groups(
        self, key_columns: Sequence[pl.Series], key: pl.Series, place: int, *, keep_empty: bool
    ) -> tuple[Array, Groups, Array]:
        """Return each stacked row's group, the groups, and each group's part. `key` names the parts."""
        group, plain = group_rows(key_columns, self.height)
        outer, part = np.divmod(np.arange(plain.count * len(key)), len(key))
        keys = list(plain.take(outer).keys)
        keys.insert(place, key.gather(part))
        combined, groups = group_rows(keys, len(part), check_spelling=False)
        source = np.empty(groups.count, dtype=np.int64)
        source[combined], combined = part, combined.astype(code_type(groups.count)).reshape(-1, len(key))
        group = self.join(
            lambda one: combined[:, one].take(group) if key_columns else np.full(self.height, combined[0, one])
        )
        if keep_empty or (self.height and all(rows is None for rows in self.each)):
            return group, groups, source
        group, used = codes.densify(group)
        return group, groups.take(used), source[used]


def rows_of(values: pl.Series, rows: Array | None) -> pl.Series:
    return values if rows is None else values.gather(rows)
