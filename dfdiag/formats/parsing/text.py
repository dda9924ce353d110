"""A text file, and its cells."""

import csv
import io
import re
from dataclasses import dataclass, replace
from itertools import islice, zip_longest
from pathlib import Path

import polars as pl

from dfdiag.errors import InputError
from dfdiag.formats.parsing import limits
from dfdiag.formats.parsing.cells import Cells, broken

SEPARATORS = ",;\t|"
BATCH_ROWS = 2_000


@dataclass(frozen=True)
class Text:
    """A decoded file, whose lines all end in a line feed. `decimal` is the caller's decimal mark, if stated."""

    place: str
    content: str
    decimal: str | None

    @classmethod
    def read(cls, path: Path, encoding: str, decimal: str | None) -> "Text":
        place, problem = repr(path.name), f"the file is not {encoding} text"
        remedy = "Pass its encoding, as in encoding='cp1252' or encoding='utf-16', or save it as UTF-8."
        try:
            content = path.read_bytes().decode(encoding)
        except UnicodeDecodeError as error:
            raise broken(place, error.object.count(b"\n", 0, error.start) + 1, problem, remedy) from error
        except (LookupError, TypeError) as error:
            raise InputError(f"encoding={encoding!r} is not known. Pass a name such as 'cp1252'.") from error
        # A wrong encoding need not fail: UTF-16 then leaves zero bytes, and UTF-8's byte-order mark spoils a header.
        if re.match(r"(?s).{0,3}\x00|ï»¿", content):
            raise broken(place, 1, problem, remedy)
        return cls(place, re.sub(r"\r\n?", "\n", content.removeprefix("\ufeff")), decimal)

    def below(self, row: int) -> "Text":
        """Blank the lines up to this row, so that the rest keep their numbers."""
        return replace(self, content="\n" * row + "\n".join(self.content.split("\n")[row:]))

    def first_rows(self, separator: str, count: int) -> list[list[str]]:
        """Split the first lines one by one, which a wrong separator cannot make fail."""
        lines = self.content[: csv.field_size_limit()].split("\n", count)[:count]
        return [next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in lines]

    def split(self, separator: str) -> tuple[Cells, pl.Series]:
        """Give every row's cells, and how many it has."""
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
                text = pl.concat(batches, how="diagonal", rechunk=True)
                return Cells.numbered(self.place, text, self.decimal, separator == ","), pl.Series(lengths)
            lengths.extend(map(len, batch))
            width = max(width, *map(len, batch))
            limits.check_limit(f"The file {self.place} has", width, limits.MAX_COLUMNS, "columns", remedy)
            limits.check_limit(f"The file {self.place} spans", width * len(lengths), limits.MAX_CELLS, "cells", remedy)
            columns = enumerate(zip_longest(*batch))
            batches.append(pl.DataFrame([pl.Series(str(i), column, pl.String) for i, column in columns]))
