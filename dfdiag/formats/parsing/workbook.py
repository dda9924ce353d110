"""An Excel workbook's sheets as text, with no cell lost or rounded."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial, reduce
from pathlib import Path

import polars as pl

from dfdiag.errors import InputError
from dfdiag.formats.parsing import limits
from dfdiag.formats.parsing.cells import Cells

# The address of a cell that has content. One that is only formatted closes its own tag.
FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s[^<>]*?\br=["']([A-Za-z]{1,7})(\d{1,10})["'][^<>]*(?<!/)>""")


class Workbook:
    def __init__(self, path: Path, decimal: str | None) -> None:
        try:
            import fastexcel
        except ImportError as error:
            raise ImportError("Reading a workbook needs fastexcel. Run: pip install fastexcel") from error

        self.name, self._decimal = repr(path.name), decimal
        self._failures = (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)
        with self._refusing_damage():
            if zipfile.is_zipfile(path):
                self._check_unpacked(path)
            self._reader = fastexcel.read_excel(path.read_bytes())
        self.sheet_names = self._reader.sheet_names

    def sheet(self, name: str) -> Cells:
        place, load = f"sheet {name!r} of {self.name}", partial(self._reader.load_sheet, header_row=None, skip_rows=0)
        with self._refusing_damage():
            batch, errors = load(name, dtypes="string").to_arrow_with_errors()
            if not (height := batch.num_rows):
                return Cells.numbered(place, pl.DataFrame(schema={"0": pl.String}))
            frames = (
                pl.DataFrame(batch),
                load(name, dtypes="float").to_polars(),
                load(name, dtypes="boolean").to_polars(),
            )
        # End to end, a wide sheet's columns take no longer than one.
        text, exact, as_flag = (pl.concat(frame.get_columns(), rechunk=True) for frame in frames)
        # As text, fastexcel cuts a number to nine decimals.
        text = exact.cast(pl.String).zip_with((text.cast(pl.Float64, strict=False) != exact).fill_null(False), text)
        # It gives null for #DIV/0! and its kin, which would pass for a blank.
        failed = [error.offset_position for error in errors.errors] if errors else []
        text = text.scatter([column * height + row for row, column in failed], "#ERROR!")
        # It reads a text cell as a float too, but never as a Boolean.
        fractions = text.filter(as_flag.is_not_null() & text.str.contains(".", literal=True)).unique()
        columns = {str(i): text.slice(i * height, height) for i in range(batch.num_columns)}
        return replace(Cells.numbered(place, pl.DataFrame(columns), self._decimal), fractions=fractions)

    @contextmanager
    def _refusing_damage(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            # A cut-off .xls file makes the Rust parser panic, with a class that cannot be imported.
            if not isinstance(error, self._failures) and type(error).__name__ != "PanicException":
                raise
            raise InputError(
                f"The file {self.name} cannot be opened as a workbook ({str(error).partition(chr(10))[0]}). Save it "
                "again as .xlsx, with no password."
            ) from error

    def _check_unpacked(self, path: Path) -> None:
        """A small file can unpack to gigabytes, and one far-off cell makes a sheet a vast rectangle in memory."""
        with zipfile.ZipFile(path) as archive:
            parts = archive.infolist()
            limits.check_limit(
                f"The workbook {self.name} unpacks to",
                sum(part.file_size for part in parts),
                limits.MAX_UNPACKED_BYTES,
                "bytes",
                "Delete the sheets that are not needed, or save the study as CSV files.",
            )
            for part in parts:
                # Reading to the stated end verifies the checksum, and so the stated size.
                with archive.open(part) as stream:
                    column, row = _last_cell(stream.read(part.file_size + 1))
                width = reduce(lambda number, letter: 26 * number + ord(letter) - ord("@"), column, 0)
                limits.check_limit(
                    f"A sheet of {self.name} reaches to column {column} and row {row}, and so spans",
                    width * row,
                    limits.MAX_SHEET_CELLS,
                    "cells",
                    "Delete the stray cells far from its table.",
                )


def _last_cell(xml: bytes) -> tuple[str, int]:
    columns, row = {b""}, 0
    for address in FILLED_CELL.finditer(xml):
        columns.add(address[1])
        row = max(row, int(address[2]))
    return max((column.upper() for column in columns), key=lambda letters: (len(letters), letters)).decode(), row
