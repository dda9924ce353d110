"""polars frames and Arrow tables, which are in memory already."""

from typing import Any

import polars as pl
from polars.dataframe.group_by import DynamicGroupBy

from dfdiag.boundary import internals
from dfdiag.boundary.arrow_columns import from_arrow, is_ordered
from dfdiag.boundary.names import literal, with_given_names, with_literal_names
from dfdiag.schema.columns.table import Table


def window_keys(names: list[str]) -> list[str]:
    return [name for name in names if name not in ("_lower_boundary", "_upper_boundary")]


class PolarsTable(Table):
    def __init__(self, frame: pl.DataFrame, keys: dict[str, pl.Series] | None = None) -> None:
        self._frame, self._keys = with_literal_names(frame, frame.columns), keys or {}
        self.names = self._frame.columns

    @classmethod
    def from_windows(cls, grouped: DynamicGroupBy, frame: pl.DataFrame) -> "PolarsTable":
        """Windows may overlap, so a row is repeated for each one that it falls in."""
        row = "_" * (1 + max(map(len, frame.columns)))
        rows = internals.numbered_windows(grouped, row).agg(row)
        rows = rows.filter(pl.col(row).list.len() > 0).explode(row, empty_as_null=False)
        keys = rows.select(pl.selectors.by_name(window_keys(rows.columns[:-1])))
        return cls._with_keys(frame[rows[row]], keys, plain=[])

    @classmethod
    def from_group_by(cls, grouped: internals.PolarsGrouping, frame: pl.DataFrame) -> "PolarsTable":
        """Make the table of a group-by. `frame` is its frame, with any computed columns added."""
        by, keys = grouped.by, grouped.frame.select(*grouped.by, **grouped.named_by)
        if keys.height != frame.height:  # only constants
            keys = pl.DataFrame([key.new_from_index(0, frame.height) for key in keys])
        if grouped.having:
            # `having` keeps whole groups.
            conditions = [pl.all_horizontal(grouped.having).over(*by, *grouped.named_by.values())]
            keep = grouped.frame.select(conditions).to_series()
            frame, keys = frame.filter(keep), keys.filter(keep)
        return cls._with_keys(frame, keys, [key for key in by if isinstance(key, str)])

    @classmethod
    def _with_keys(cls, frame: pl.DataFrame, keys: pl.DataFrame, plain: list[str]) -> "PolarsTable":
        table = cls(frame, keys.to_dict())
        table.grouped_by = keys.columns
        table.computed_keys = [
            key.name
            for key in keys
            if key.name not in plain and not (key.name in table.names and key.equals(table.column(key.name)))
        ]
        return table

    def column(self, name: str) -> pl.Series:
        return self._frame.get_column(name)

    def key(self, name: str) -> pl.Series:
        return self._keys[name].alias(name) if name in self._keys else self.column(name)

    def restore(self, result: pl.DataFrame, *others: Table) -> pl.DataFrame:
        return with_given_names(result)


class ArrowTable(Table):
    def __init__(self, table: Any, keys: dict[str, pl.Series] | None = None) -> None:
        self._keys = keys or {}
        self.computed_keys = list(self._keys)
        self.names = [literal(name) for name in table.column_names]
        self._table = table.rename_columns(self.names)

    def column(self, name: str) -> pl.Series:
        return from_arrow(name, self._table.column(name))

    def key(self, name: str) -> pl.Series:
        return self._keys[name].alias(name) if name in self._keys else self.column(name)

    def is_ordered(self, name: str) -> bool:
        return is_ordered(self._table.schema.field(name).type)

    def restore(self, result: pl.DataFrame, *others: Table) -> Any:
        return with_given_names(result).to_arrow()
