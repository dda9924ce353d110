"""polars LazyFrames, read through the streaming engine."""

from collections.abc import Iterable
from functools import wraps
from typing import Any

import polars as pl
from polars.lazyframe.group_by import LazyGroupBy

from dfdiag.boundary.names import with_given_names, with_literal_names
from dfdiag.boundary.polars_table import PolarsTable
from dfdiag.schema.errors import InputError
from dfdiag.schema.groups import count_distinct
from dfdiag.schema.table import DeferredTable, Table

ORIGIN = "_dfdiag_origin"
ROWS_AT_ONCE = 1 << 22


def remember_lazy_group_bys() -> None:
    """Have `LazyFrame.group_by` note its frame and keys on the object that it returns.

    That object shows neither, and the only way to get its rows back holds them all in memory.
    """
    group_by = pl.LazyFrame.group_by
    if hasattr(group_by, ORIGIN):
        return

    @wraps(group_by)
    def noting(self: pl.LazyFrame, *by: Any, **named_by: Any) -> LazyGroupBy:
        grouped = group_by(self, *by, **named_by)
        keys = {name: key for name, key in named_by.items() if name != "maintain_order"}
        setattr(grouped, ORIGIN, (self, by, keys, grouped.lgb))
        return grouped

    setattr(noting, ORIGIN, True)
    pl.LazyFrame.group_by = noting  # type: ignore[method-assign]


class LazyTable(DeferredTable):
    def __init__(self, frame: pl.LazyFrame) -> None:
        self._frame = with_literal_names(frame, frame.collect_schema().names())
        self.names = self._frame.collect_schema().names()
        # A computed key may share a column's name, so it travels under another.
        self._aliases: dict[str, str] = {}

    @classmethod
    def from_group_by(cls, grouped: LazyGroupBy) -> "LazyTable":
        names = grouped.agg().collect_schema().names()
        frame, by, named_by, first_state = getattr(grouped, ORIGIN, (None, (), {}, None))
        keys = [key for part in by for key in (part if _is_list(part) else [part])]
        if frame is None or frame.select(*keys, **named_by).collect_schema().names() != names:
            raise InputError("The keys of this lazy group_by cannot be read back. Pass them to the verb as by=.")
        table = cls(frame)
        plain = {
            name
            for key in keys
            if isinstance(key, str) or _only_selects(key)
            for name in frame.select(key).collect_schema()
        }
        table.grouped_by, table.computed_keys = names, [name for name in names if name not in plain]
        table._aliases = {name: table.spare_name(f"key {name}") for name in table.computed_keys}
        if table._aliases:
            together = pl.struct(*keys, **named_by).struct
            table._frame = table._frame.with_columns(
                together.field(name).alias(alias) for name, alias in table._aliases.items()
            )
        if grouped.lgb is not first_state:  # `having` was called
            own_names = [table._aliases.get(name, name) for name in names]
            kept = grouped.agg().rename(table._aliases)
            table._frame = table._frame.join(kept, on=own_names, how="semi", nulls_equal=True)
        return table

    def _gather(self, names: list[str], count: str | None, most: int | None) -> Table:
        columns = [name for name in names if name in self.names]
        frame = self._frame.select(pl.selectors.by_name([*columns, *self._aliases.values()]))
        collected = frame.collect(engine="streaming") if count is None else _count_in_batches(frame, count, most)
        table = PolarsTable(collected, {name: collected[alias] for name, alias in self._aliases.items()})
        table.multiplicity = None if count is None else collected[count].to_numpy()
        return table

    def restore(self, result: pl.DataFrame, *others: Table) -> pl.DataFrame:
        return with_given_names(result)


def _count_in_batches(frame: pl.LazyFrame, count: str, most: int | None) -> pl.DataFrame:
    """Count the distinct rows a batch at a time. With many of them, polars' own group_by holds on to every row."""
    parts = [count_distinct(frame.collect_schema().to_frame(), count)]
    for batch in frame.collect_batches(chunk_size=ROWS_AT_ONCE, maintain_order=False, engine="streaming"):
        parts.append(count_distinct(batch, count, most))
        # Waiting until the new counts outnumber the old keeps the work linear, even if no row repeats.
        if sum(map(len, parts[1:])) > len(parts[0]):
            parts = [count_distinct(pl.concat(parts), count, most)]
    return count_distinct(pl.concat(parts), count, most)


def _is_list(part: object) -> bool:
    return isinstance(part, Iterable) and not isinstance(part, str | pl.Series | pl.Expr)


def _only_selects(key: object) -> bool:
    return isinstance(key, pl.Expr) and key.meta.is_column_selection()
