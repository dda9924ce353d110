"""The tables that matching reads."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
import polars as pl

from dfdiag.errors import InputError, counted, listing
from dfdiag.kernels.arrays import Array
from dfdiag.schema.columns import labels
from dfdiag.schema.columns.scores import missing_rows
from dfdiag.schema.columns.table import Table


@dataclass(frozen=True)
class Input:
    """One of the caller's tables, less its empty rows."""

    title: str
    table: Table
    case_name: str
    # The table's rows that are in use; None for all of them.
    kept: Array | None = None

    @classmethod
    def open(cls, title: str, table: Table, case: object) -> "Input":
        table = table.load(table.names)
        given = cls(title, table, table.require("case" if case is None else case, "case", f"The {title} table"))
        no_id = missing_rows(given.ids)
        if no_id is None:
            return given
        empty = reduce(np.logical_and, (labels.blanked(given[name]).is_null().to_numpy() for name in table.names))
        given.refuse(no_id & ~empty, f"column {given.case_name!r} is missing", "Give every row its case's id.")
        return given.where(~empty)

    def __getitem__(self, name: str) -> pl.Series:
        return self._in_use(self.table.column(name))

    def __len__(self) -> int:
        return len(self.table.column(self.case_name) if self.kept is None else self.kept)

    @property
    def ids(self) -> pl.Series:
        return self[self.case_name]

    def key(self, name: str) -> pl.Series:
        column = name if name in self.table.computed_keys else self.require(name, "by")
        return self._in_use(self.table.key(column)).alias(name)

    def identity(self, scope: Sequence[str]) -> list[pl.Series]:
        """The columns that say which case a row is about."""
        return [*map(self.key, scope), self.ids]

    def require(self, name: object, argument: str) -> str:
        return self.table.require(name, argument, f"The {self.title} table")

    def where(self, keep: Array) -> "Input":
        return replace(self, kept=np.flatnonzero(keep) if self.kept is None else self.kept[keep])

    def numbers(self, name: str) -> Array:
        """Read a column as floats, with NaN for anything else."""
        values = self[name]
        if values.dtype == pl.Enum:
            values = values.cast(pl.String)
        return values.cast(pl.Float64, strict=False).to_numpy()

    def classes(self, name: object) -> pl.Series:
        values = labels.blanked(self[self.require(name, "label")])
        self.refuse(values.is_null().to_numpy(), f"the class {values.name!r} is missing", "Fill it in.")
        return values

    def refuse(self, chosen: Array, problem: str, remedy: str, showing: Sequence[str] = ()) -> None:
        """If any row is chosen, raise an error that shows the first few."""
        if not chosen.any():
            return
        rows = np.flatnonzero(chosen)
        columns = [self[name] for name in dict.fromkeys([self.case_name, *showing])]
        shown = (
            f"row {row if self.kept is None else self.kept[row]} "
            f"({', '.join(f'{column.name}={column[int(row)]!r}' for column in columns)})"
            for row in rows
        )
        raise InputError(
            f"In the {self.title} table, {problem} in {counted(len(rows), 'row')}: "
            f"{listing(shown, len(rows), quote=False)}. {remedy}"
        )

    def _in_use(self, values: pl.Series) -> pl.Series:
        return values if self.kept is None else values.gather(self.kept)
