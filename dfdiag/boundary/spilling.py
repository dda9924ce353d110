"""Rows that wait on disk, in parts that each fit in memory."""

import threading
from pathlib import Path

import numpy as np

from dfdiag.kernels import codes, segments
from dfdiag.schema.columns.table import PART, Arrays


class Spill:
    """Has a file for each part, to which several threads may add. `empty` has the columns' names and types."""

    def __init__(self, folder: Path, empty: Arrays, n_parts: int) -> None:
        self._files = [folder / str(part) for part in range(n_parts)]
        self._record = np.dtype([(name, values.dtype) for name, values in empty.items() if name != PART])
        self._lock = threading.Lock()
        folder.mkdir()

    def add(self, rows: Arrays) -> None:
        count = len(self._files)
        order = codes.stable_order(rows[PART], count)
        records = np.empty(len(order), self._record)
        for name in self._record.names or ():
            records[name] = rows[name].take(order)
        parts = np.split(records, segments.from_owners(rows[PART], count)[1:-1])
        with self._lock:
            for path, part in zip(self._files, parts, strict=True):
                with path.open("ab") as file:
                    file.write(part.data)

    def pop(self, part: int) -> Arrays:
        """Take a part off the disk."""
        path = self._files[part]
        records = np.fromfile(path, self._record) if path.exists() else np.empty(0, self._record)
        path.unlink(missing_ok=True)
        return {name: np.ascontiguousarray(records[name]) for name in self._record.names or ()}
