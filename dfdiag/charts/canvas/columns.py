"""Read a result frame's columns for drawing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from dfdiag.charts.canvas import text
from dfdiag.errors import InputError
from dfdiag.kernels.arrays import Array
from dfdiag.paper import stated, words
from dfdiag.schema.columns import labels
from dfdiag.schema.columns.groups import Groups, group_rows
from dfdiag.schema.results.kinds import Result

# Columns of a result whose values need no name before them: "AUC", not "metric AUC".
SELF_EVIDENT = ("curve", "metric", "measure", "term", "component", "average")


@dataclass(frozen=True)
class ResultGroups(Groups):
    """Groups of a result's rows. The result tells its own columns from the caller's keys, which may have any name."""

    result: Result

    def is_column(self, name: str, *among: str) -> bool:
        """Say whether a name is one of these columns of the result, and not a caller's key that is named alike."""
        return self.result.has(name) and name.rstrip() in among

    def worded(self, name: str) -> list[str]:
        return list(map(text.inert, stated.worded(self.result, self[name], text.MISSING)))

    def phrase(self, name: str, value: str) -> str:
        """Put a key's name before its value, as in "reader 3", unless the value starts with it."""
        noun = words.key_words(stated.heading(self.result, name))
        is_named = value.lower().startswith(f"{noun.lower()} ")
        return value if is_named or self.is_column(name, *SELF_EVIDENT) else text.inert(f"{noun} {value}")


def read_keys(result: Result, before: str, *more: str) -> list[pl.Series]:
    """Read the columns left of `before`, and any that a group-by or the chart adds."""
    names = [*stated.columns_before(result, before), *(result.table.grouped_by or []), *more]
    return [result.table.key(name) for name in dict.fromkeys(names)]


def added_key(result: Result, name: str, values: Sequence[str], rows: Array) -> tuple[Result, pl.Series]:
    """Make a key that the chart needs, as a column of the result. Spaces keep its name apart from the caller's."""
    while name in result.table.names:
        name += " "
    key = pl.Series(name, values, dtype=pl.Enum(values)).gather(rows)
    return replace(result, columns=[*result.columns, name]), key


def grouped(result: Result, keys: Sequence[pl.Series]) -> tuple[Array, ResultGroups]:
    """Return each row's group, and the groups."""
    group, groups = group_rows(keys, len(keys[0]) if keys else result.height)
    return group, ResultGroups(groups.keys, result)


def in_row_order(key: pl.Series) -> pl.Series:
    """Order text as the rows have it, since a file forgets the order of categories."""
    return key.cast(pl.Enum(key.drop_nulls().unique(maintain_order=True))) if key.dtype == pl.String else key


def one_row_each(result: Result, keys: Sequence[pl.Series]) -> tuple[Array, ResultGroups]:
    """Return each group's only row, and the groups."""
    group, groups = grouped(result, keys)
    if groups.count < len(group):
        raise InputError(
            f"There are several rows for {groups.describe(np.bincount(group) > 1)}, which a chart could not tell "
            "apart. Put a column that does so first in the frame."
        )
    return np.argsort(group), groups


def numbers(result: Result, name: str) -> Array:
    """Read a column that the chart needs as floats, with NaN for null."""
    return result.numbers(stated.require(result, name))


def details(result: Result, names: Sequence[str], rows: Array) -> dict[str, list[str]]:
    """Write some rows' threshold, counts and direction for a tooltip, unrounded so that they can be typed back."""
    columns = (labels.blanked(result.table.column(name)) for name in (*names, "direction") if result.has(name))
    return {v.name: text.spelled(v.gather(rows), null="none") for v in columns if v.null_count() < len(v)}
