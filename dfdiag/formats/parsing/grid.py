"""The table in a CSV file or a plain sheet: its header, and the rows that fit that header."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import polars as pl

from dfdiag.errors import InputError, listing
from dfdiag.formats.parsing import headers
from dfdiag.formats.parsing.cells import Cells, broken
from dfdiag.formats.parsing.text import SEPARATORS, Text
from dfdiag.formats.parsing.values import read_others
from dfdiag.formats.parsing.workbook import Workbook


@dataclass(frozen=True)
class Grid:
    cells: Cells
    # How many cells each row has.
    lengths: pl.Series
    header_at: int
    separator: str | None = None

    @classmethod
    def of_text(cls, text: Text) -> "Grid":
        """The separator is the one that shows a header. `csv.Sniffer` is misled by titles and decimal commas."""
        if not text.content.strip():
            raise InputError(f"The file {text.place} is empty. Save or export it again.")
        candidates = {mark: headers.best_header(text.first_rows(mark, headers.SEARCHED_ROWS)) for mark in SEPARATORS}
        separator = max(candidates, key=lambda mark: candidates[mark][0])
        return cls(*text.split(separator), candidates[separator][1], separator)

    @classmethod
    def of_workbook(cls, book: Workbook) -> "Grid":
        """Take the one sheet that has a header. Others may hold notes."""
        tables = []
        for sheet in map(book.sheet, book.sheet_names):
            n_known, at = headers.best_header(sheet.data.head(headers.SEARCHED_ROWS).rows())
            if n_known >= 2 or (n_known and len(book.sheet_names) == 1):
                dated = sheet.having(pl.col(pl.String).str.strip_suffix(" 00:00:00"))
                tables.append(cls(dated, pl.repeat(len(sheet.names), len(sheet), eager=True), at))
        if len(tables) != 1:
            raise InputError(
                f"The workbook {book.name} needs one sheet with columns such as truth and score, and has "
                f"{len(tables)}. Its sheets are {listing(book.sheet_names, most=20)}. Put the study on one sheet, or "
                "use JAFROC's sheets TRUTH, FP and TP."
            )
        return tables[0]

    @cached_property
    def header(self) -> headers.Header:
        return self.cells.data.row(self.header_at)

    @property
    def header_place(self) -> str:
        return f"{self.cells.place}, row {self.header_at + 1}"

    def table(self, roles: Sequence[str], required: Collection[str], remedy: str) -> Cells:
        """Give the columns of `roles` under those names and in that order, then the others, typed."""
        columns = headers.find_roles(self.header, roles, self.header_place)
        headers.require(self.header, required, columns, self.header_place, remedy)
        others = [(title, i) for i, title in enumerate(self.header) if title and i not in columns.values()]
        cells = self.columns([*columns.items(), *others])
        return cells.having(*read_others(cells, [title for title, _ in others]))

    def columns(self, named: Sequence[tuple[str, int]]) -> Cells:
        """Give the text of the columns at these positions."""
        names, place, row = pl.Series([name for name, _ in named]), self.cells.place, self.header_at + 1
        if len(twice := names.filter(names.is_duplicated()).unique()):
            raise broken(place, row, f"more than one column is named {listing(twice)}", "Rename or delete all but one.")
        if len(patterns := names.filter(names.str.contains(r"^(\*|\^.*\$)$"))):
            raise broken(place, row, f"polars takes the name {listing(patterns)} for a pattern", "Rename that column.")
        self._check_shape()
        cells = headers.below_header(self.cells, self.header_at, dict(named))
        if not len(cells):
            raise InputError(f"In {place}, there are no rows under the header. Export the file again.")
        return cells

    def _check_shape(self) -> None:
        """Refuse rows whose cells may have slipped into the wrong columns."""
        start = self.header_at + 1
        body = replace(self.cells, frame=self.cells.frame.slice(start))
        width = max(i for i, title in enumerate(self.header, 1) if title)
        remedy = "Keep the separator of a blank cell, or delete the row if it is a note or a total."
        short = body.where(self.lengths.slice(start) < width).filled()
        short.refuse(pl.lit(True), f"there are fewer cells than the header's {width}", remedy)
        remedy = "Name or delete that column. A cell that holds the separator, as in 2,5, needs quotation marks."
        for i, text in enumerate(body.data):
            if self.header[i] or text.null_count() == len(text):
                continue
            if width <= i < self.lengths[self.header_at]:
                # Notes beside the table are harmless, unlike the half of a number cut at its decimal comma.
                if self.separator != "," or i > width:
                    continue
                stray = text.str.contains(r"^\d+$")
            else:
                is_row_index = i == 0 and not text.drop_nulls().is_duplicated().any()
                stray = text.is_not_null() & (not is_row_index)
            body.refuse(stray, f"there is a value in column {i + 1}, which has no header", remedy)
