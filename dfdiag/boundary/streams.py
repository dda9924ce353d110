"""Arrow streams as lazy frames, of which only the columns in use are converted."""

import threading
from collections.abc import Iterator
from typing import Any

import polars as pl
import pyarrow as pa

from dfdiag.boundary import internals
from dfdiag.boundary.arrow_columns import for_expressions, is_ordered
from dfdiag.errors import InputError, listing


class Stream:
    """A source that is asked for its stream anew each time that `frame` is collected."""

    def __init__(self, source: Any) -> None:
        self._source, self.is_read_once = source, hasattr(source, "read_next_batch")
        # polars reads in a thread of its own, which may outlast the call that wanted the rows.
        self._lock = threading.Lock()
        self._reading: pa.RecordBatchReader | None = None
        sample = self._sample()
        if twice := {name for name in sample.column_names if sample.column_names.count(name) > 1}:
            raise InputError(f"The stream has several columns named {listing(sorted(twice))}. Keep one of each.")
        self._types = self._types_of(sample)

    @property
    def frame(self) -> pl.LazyFrame:
        return internals.scan(self._read, self._types)

    def close(self) -> None:
        """End the pass that is under way, if any."""
        with self._lock:
            if self._reading is not None:
                self._reading.close()
            self._reading = None

    def _sample(self) -> Any:
        """Give no rows, but the types. Only a batch shows the categories of an ordered dictionary."""
        # This stream is kept for the first pass, since the source may have no other.
        reader = pa.RecordBatchReader.from_stream(self._source)
        first = next(filter(len, reader), None) if any(map(is_ordered, reader.schema.types)) else None
        self._unread = [(reader, [] if first is None else [first])]
        if first is None:
            return pa.table([pa.chunked_array([], dtype) for dtype in reader.schema.types], reader.schema.names)
        return first.slice(0, 0)

    def _types_of(self, sample: Any) -> dict[str, pl.DataType]:
        return {name: for_expressions(name, sample.column(name)).dtype for name in sample.column_names}

    def _open(self, names: list[str]) -> tuple[pa.RecordBatchReader, list[pa.RecordBatch]]:
        """Give a reader that has at least these columns, and the batches that were taken from it already."""
        return self._unread.pop() if self._unread else (pa.RecordBatchReader.from_stream(self._source), [])

    def _read(self, names: list[str]) -> Iterator[pl.DataFrame]:
        self.close()
        with self._lock:
            reader, taken = self._open(names)
            self._reading = reader
        while True:
            with self._lock:
                if self._reading is not reader:
                    raise RuntimeError("The stream was closed before its end.")
                batch = taken.pop() if taken else next(reader, None)
            if batch is None:
                return
            yield pl.DataFrame([self._column(name, batch.column(name)) for name in names])

    def _column(self, name: str, values: pa.Array) -> pl.Series:
        column, dtype = for_expressions(name, values), self._types[name]
        if column.dtype == dtype:
            return column
        if is_ordered(values.type):
            raise InputError(
                f"The ordered categories of {name!r} change along the stream. Pass pa.table(stream), which joins them."
            )
        return column.cast(dtype)


class Relation(Stream):
    """A DuckDB relation. Its connection serves one stream at a time, so none is open except while it is read."""

    def _sample(self) -> Any:
        with pa.RecordBatchReader.from_stream(self._source.limit(0)) as reader:
            return reader.read_all()

    def _types_of(self, sample: Any) -> dict[str, pl.DataType]:
        # An ENUM has an order, which its Arrow type does not state.
        declared = zip(sample.column_names, self._source.types, strict=True)
        enums = {name: pl.Enum(dict(dtype.children)["values"]) for name, dtype in declared if dtype.id == "enum"}
        return super()._types_of(sample) | enums

    def _open(self, names: list[str]) -> tuple[pa.RecordBatchReader, list[pa.RecordBatch]]:
        # By position, as DuckDB's names ignore letter case.
        places = {name: place for place, name in enumerate(self._types, 1)}
        chosen = ", ".join('#{} as "{}"'.format(places[name], name.replace('"', '""')) for name in names)
        return pa.RecordBatchReader.from_stream(self._source.project(chosen)), []


def open_stream(source: Any) -> Stream:
    return (Relation if type(source).__name__ == "DuckDBPyRelation" else Stream)(source)
