"""A text file, and its cells."""

import csv
import io
import re
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path

import polars as pl

from dfdiag.formats import limits
from dfdiag.formats.cells import Cells, broken

SEPARATORS = ",;\t|"
BATCH_ROWS = 2_000


@dataclass(frozen=True)
class Text:
    """Every line ends in a line feed. Bytes that are not UTF-8 are kept, as they do no harm in free text."""

    place: str
    content: str

    @classmethod
    def read(cls, path: Path) -> "Text":
        return cls(repr(path.name), path.read_text(encoding="utf-8-sig", errors="surrogateescape"))

    def only(self, first: int, last: int | None = None) -> "Text":
        """Leave out the free text round these rows, which keep their numbers."""
        return Text(self.place, "\n" * (first - 1) + "\n".join(self.content.split("\n")[first - 1 : last]))

    def require_utf8(self) -> None:
        # UTF-16 with no byte-order mark shows only by its zero bytes.
        if found := re.match(r".{0,3}\x00", self.content) or re.search(r"[\udc80-\udcff]", self.content):
            row = self.content.count("\n", 0, found.start()) + 1
            raise broken(self.place, row, "the file is not UTF-8 text", "Save it as UTF-8 (in Excel, 'CSV UTF-8').")

    def first_rows(self, separator: str, count: int) -> list[list[str]]:
        """Split the first lines one by one, which a wrong separator cannot make fail."""
        lines = self.content[: csv.field_size_limit()].split("\n", count)[:count]
        return [next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in lines]

    def split(self, separator: str) -> tuple[Cells, pl.Series]:
        """Give every row's cells, and how many it has."""
        self.require_utf8()
        rows = csv.reader(io.StringIO(self.content), delimiter=separator, skipinitialspace=True, strict=True)
        width, remedy = 1, "Delete the columns that are not needed."
        batches: list[pl.DataFrame] = []
        lengths: list[int] = []
        while True:
            batch = []
            try:
                for row in islice(rows, BATCH_ROWS):
                    batch.append(row or [""])
            except csv.Error as error:
                problem, at = f"the cells cannot be told apart ({error})", len(lengths) + len(batch) + 1
                raise broken(self.place, at, problem, "Look for a stray quotation mark.") from error
            if not batch:
                return Cells.numbered(self.place, pl.concat(batches, how="diagonal", rechunk=True)), pl.Series(lengths)
            lengths.extend(map(len, batch))
            width = max(width, *map(len, batch))
            limits.check_limit(f"The file {self.place} has", width, limits.MAX_COLUMNS, "columns", remedy)
            limits.check_limit(f"The file {self.place} spans", width * len(lengths), limits.MAX_CELLS, "cells", remedy)
            columns = enumerate(zip_longest(*batch))
            batches.append(pl.DataFrame([pl.Series(str(i), column, pl.String) for i, column in columns]))
