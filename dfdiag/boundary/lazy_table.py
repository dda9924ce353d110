"""polars LazyFrames and Arrow streams, read through the streaming engine."""

import copy
import math
import tempfile
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from polars.lazyframe.group_by import LazyGroupBy

from dfdiag.boundary import collecting, internals
from dfdiag.boundary.names import with_given_names, with_literal_names
from dfdiag.boundary.polars_table import PolarsTable, window_keys
from dfdiag.boundary.spilling import Spill
from dfdiag.boundary.streams import Relation, Stream
from dfdiag.errors import InputError
from dfdiag.kernels import threads
from dfdiag.schema.columns.groups import count_distinct
from dfdiag.schema.columns.table import Answer, Arrays, DeferredTable, Partition, Query, Table, TooManyRows

ROWS_AT_ONCE = 1 << 22
# Such a stream has no other way, so it may take more memory.
LONGER_IF_READ_ONCE = 16
UNREADABLE = "The keys of this lazy group_by cannot be read back. Pass them to the verb as by=."


def lazy_frame_of(grouped: LazyGroupBy) -> pl.LazyFrame:
    origin, _ = internals.lazy_grouping(grouped)
    if origin is None:
        raise InputError(UNREADABLE)
    return origin.frame


class LazyTable(DeferredTable):
    def __init__(self, frame: pl.LazyFrame) -> None:
        self._frame = with_literal_names(frame, frame.collect_schema().names())
        self.names = self._frame.collect_schema().names()
        # A computed key may share a column's name, so it travels under another.
        self._aliases: dict[str, str] = {}

    @classmethod
    def from_group_by(cls, grouped: LazyGroupBy, frame: pl.LazyFrame, **more: Any) -> Self:
        """Make the table of a group-by. `frame` is its frame, with any computed columns added."""
        (origin, filtered), table = internals.lazy_grouping(grouped), cls(frame, **more)
        assert origin is not None
        names = grouped.agg().collect_schema().names()
        if origin.method == "group_by_dynamic":
            names, row = window_keys(names), table.spare_name("row")
            windows = frame.group_by_dynamic(*origin.arguments, **origin.keywords)
            rows = windows.agg(pl.struct(pl.selectors.by_name(table.names)).alias(row)).explode(
                row, empty_as_null=False
            )
            table._set_keys(names, plain=[])
            table._frame = rows.select(row, *(pl.col(key).alias(as_) for key, as_ in table._aliases.items())).unnest(
                row
            )
        else:
            keys = [key for part in origin.arguments for key in (part if _is_list(part) else [part])]
            named = {name: key for name, key in origin.keywords.items() if name != "maintain_order"}
            if frame.select(*keys, **named).collect_schema().names() != names:
                raise InputError(UNREADABLE)
            plain = (frame.select(key).collect_schema() for key in keys if isinstance(key, str) or only_selects(key))
            table._set_keys(names, [name for schema in plain for name in schema])
            if table._aliases:
                fields = (pl.struct(*keys, **named).struct.field(key).alias(as_) for key, as_ in table._aliases.items())
                table._frame = table._frame.with_columns(fields)
        if filtered:
            kept, on = grouped.agg().rename(table._aliases), [table._aliases.get(name, name) for name in names]
            table._frame = table._frame.join(kept, on=on, how="semi", nulls_equal=True)
        return table

    def _set_keys(self, names: list[str], plain: list[str]) -> None:
        self.grouped_by, self.computed_keys = names, [name for name in names if name not in plain]
        self._aliases = {name: self.spare_name(f"key {name}") for name in self.computed_keys}

    def _stored(self, names: Iterable[str]) -> pl.Expr:
        return pl.selectors.by_name(
            [*(name for name in dict.fromkeys(names) if name in self.names), *self._aliases.values()]
        )

    def _rows(self, query: Query) -> pl.DataFrame:
        frame = self._frame.select(self._stored(query.names))
        if not query.merged:
            return self._collected(frame, query)
        counter = _Collector(frame.collect_schema().to_frame(), self.count_name, query, self.limit)
        for batch in internals.batches(frame, ROWS_AT_ONCE):
            counter.add(batch)
        return counter.result()

    def _collected(self, frame: pl.LazyFrame, query: Query) -> pl.DataFrame:
        """Only a frame whose first rows show it to be large is counted, for the warning."""
        first = frame.head(collecting.MANY_ROWS).collect(engine="streaming")
        if first.height < collecting.MANY_ROWS:
            return first
        del first
        collecting.warn_if_many(frame.select(pl.len()).collect(engine="streaming").item(), query)
        return frame.collect(engine="streaming")

    def holds_numbers(self, name: str) -> bool:
        dtype = self._frame.collect_schema()[name]
        return dtype.is_float() or dtype.is_integer()

    def flattened(self, name: str) -> Self:
        table, values = copy.copy(self), pl.selectors.by_name(name).as_expr()
        table._frame = self._frame.with_columns(pl.when(values.is_not_nan()).then(pl.lit(0, pl.Int8)).alias(name))
        return table

    def shuffle(
        self,
        names: Sequence[str],
        split: Callable[[Table], list[Partition]],
        resolve: Sequence[Callable[[list[Partition]], Answer]],
    ) -> list[Answer]:
        by_range: list[list[Partition]] = [[] for _ in resolve]
        with closing(self._batches(names)) as batches:
            for batch in batches:
                for partitions, partition in zip(by_range, split(batch), strict=True):
                    partitions.append(partition)
        return [resolver(by_range.pop(0)) for resolver in resolve]

    def regroup(
        self,
        names: Sequence[str],
        start: Callable[[Table], Arrays],
        empty: Arrays,
        steps: Sequence[Callable[[Arrays], Arrays]],
        n_parts: int,
    ) -> Arrays:
        def move(source: Spill, step: Callable[[Arrays], Arrays], keep: Callable[[Arrays], Any], part: int) -> Any:
            return keep(step(source.pop(part)))

        with tempfile.TemporaryDirectory(prefix="dfdiag-") as folder:
            spill = Spill(Path(folder, "read"), empty, n_parts)
            with closing(self._batches(names)) as batches:
                for batch in batches:
                    spill.add(start(batch))
            for number, step in enumerate(steps[:-1]):
                source, spill = spill, Spill(Path(folder, str(number)), empty := step(empty), n_parts)
                list(threads.stream(partial(move, source, step, spill.add), range(n_parts)))
            parts = list(threads.stream(partial(move, spill, steps[-1], dict), range(n_parts)))
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def _batches(self, names: Sequence[str]) -> Generator[Table, None, None]:
        yield from map(self._in_memory, internals.batches(self._frame.select(self._stored(names)), ROWS_AT_ONCE))

    def _in_memory(self, rows: pl.DataFrame) -> Table:
        return PolarsTable(rows, {name: rows[alias] for name, alias in self._aliases.items()})

    def _gather(self, query: Query) -> Table:
        rows = self._rows(query)
        table = self._in_memory(rows)
        table.multiplicity = rows[self.count_name].to_numpy() if query.merged else None
        return table

    def restore(self, result: pl.DataFrame, *others: Table) -> pl.DataFrame:
        return with_given_names(result)


class StreamTable(LazyTable):
    """An Arrow stream, which may be readable only once: one pass answers every announced query, or keeps all rows."""

    _answers: dict[Query | None, pl.DataFrame] | None = None

    def __init__(self, frame: pl.LazyFrame, stream: Stream) -> None:
        super().__init__(frame)
        self.stream, self.is_read_once = stream, stream.is_read_once

    def limited(self, limit: int) -> Self:
        return super().limited(limit * LONGER_IF_READ_ONCE if self.is_read_once else limit)

    def flattened(self, name: str) -> Self:
        if self.is_read_once:
            raise InputError(
                f"The stream has too many distinct rows to count in memory, and can be read only once. Write it to "
                f"Parquet and use pl.scan_parquet, which can be read again, or round {name!r}."
            )
        return super().flattened(name)

    def _batches(self, names: Sequence[str]) -> Generator[Table, None, None]:
        with closing(self.stream):
            yield from super()._batches(names)

    def announce(self, queries: Sequence[Query]) -> None:
        if self._answers is not None:
            return
        queries = list(map(self._complete, queries))
        frame = self._frame.select(self._stored(name for query in queries for name in query.names))
        empty, n_rows = frame.collect_schema().to_frame(), 0
        collectors = {
            q: _Collector(empty.select(self._stored(q.names)), self.count_name, q, self.limit) for q in queries
        }
        with closing(self.stream):
            for batch in internals.batches(frame, ROWS_AT_ONCE, in_order=True):
                n_rows += batch.height
                for query, collector in collectors.items():
                    collector.add(batch.select(self._stored(query.names)))
        _require_rows(n_rows)
        self._answers = {query: collector.result() for query, collector in collectors.items()}

    def _rows(self, query: Query) -> pl.DataFrame:
        if self._answers is None and isinstance(self.stream, Relation):
            # It can be read again, so the other columns need not be kept.
            with closing(self.stream):
                rows = super()._rows(query)
            _require_rows(rows.height)
            return rows
        if self._answers is None:
            with closing(self.stream):
                self._answers = {None: self._frame.collect(engine="streaming")}
            _require_rows(self._answers[None].height)
        if None not in self._answers:
            return self._answers[query]
        rows = self._answers[None].select(self._stored(query.names))
        return count_distinct(rows, self.count_name, query.most) if query.merged else rows


def _require_rows(count: int) -> None:
    if not count:
        raise InputError(
            "The stream has no rows. If it was used before, it may be one that can be read only once: open it again, "
            "or keep its rows with pl.DataFrame(stream)."
        )


class _Collector:
    """Answers a query a batch at a time. With many distinct rows, polars' own group_by holds on to every row."""

    def __init__(self, empty: pl.DataFrame, count: str, query: Query, limit: float) -> None:
        self._count, self._query, self._limit = count, query, limit
        self._parts = [self._reduced(empty)]
        self._has_warned = query.most is not None or (query.merged and limit < math.inf)

    def _reduced(self, rows: pl.DataFrame) -> pl.DataFrame:
        return count_distinct(rows, self._count, self._query.most) if self._query.merged else rows

    def add(self, batch: pl.DataFrame) -> None:
        self._parts.append(self._reduced(batch))
        # Waiting until the new counts outnumber the old keeps the work linear, even if no row repeats.
        if sum(map(len, self._parts[1:])) > len(self._parts[0]):
            self._parts = [self.result()]
            self._has_warned = self._has_warned or collecting.warn_if_many(
                len(self._parts[0]), self._query, "at least "
            )
        if self._query.merged and len(self._parts[0]) > self._limit:
            raise TooManyRows

    def result(self) -> pl.DataFrame:
        return self._reduced(pl.concat(self._parts))


def _is_list(part: object) -> bool:
    return isinstance(part, Iterable) and not isinstance(part, str | pl.Series | pl.Expr)


def only_selects(key: object) -> bool:
    return isinstance(key, pl.Expr) and key.meta.is_column_selection()
