"""Read a result frame's columns for drawing."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from dfdiag.charts.canvas import text
from dfdiag.errors import InputError
from dfdiag.kernels.arrays import Array
from dfdiag.schema.columns import labels
from dfdiag.schema.columns.groups import Groups, group_rows
from dfdiag.schema.columns.table import Table
from dfdiag.schema.curve import optional_numbers


def read_keys(table: Table, fixed: str, *more: str) -> list[pl.Series]:
    """Read the keys left of a fixed column, and any that a group-by or the chart adds."""
    return [table.key(name) for name in dict.fromkeys([*table.keys_before(fixed), *(table.grouped_by or []), *more])]


def in_row_order(key: pl.Series) -> pl.Series:
    """Order text as the rows have it, since a file forgets the order of categories."""
    return key.cast(pl.Enum(key.drop_nulls().unique(maintain_order=True))) if key.dtype == pl.String else key


def one_row_each(keys: Sequence[pl.Series], n_rows: int) -> tuple[Array, Groups]:
    """Return each group's only row, and the groups."""
    group, groups = group_rows(keys, n_rows)
    if groups.count < n_rows:
        raise InputError(
            f"There are several rows for {groups.describe(np.bincount(group) > 1)}, which a chart could not tell "
            "apart. Put a column that does so first in the frame."
        )
    return np.argsort(group), groups


def numbers(table: Table, name: str) -> Array:
    """Read a column as floats, with NaN for null."""
    if name not in table.names:
        raise InputError(f"This chart needs the column {name!r}. Keep the columns as the verb gave them.")
    return optional_numbers(table, name)


def details(table: Table, names: Sequence[str], rows: Array) -> dict[str, list[str]]:
    """Write the threshold and counts of some rows, for a tooltip. A rounded threshold would be another threshold."""
    columns = (labels.nulled(table.column(name)) for name in names if name in table.names)
    return {
        values.name: text.spelled(values.gather(rows), null="none")
        for values in columns
        if values.null_count() < len(values)
    }
