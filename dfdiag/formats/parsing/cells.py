"""A table from a file, whose rows remember where they stand in it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from dfdiag.errors import InputError, listing

# Headers are stripped of spaces, so none can have this name.
ROW = " row"
LONGEST_SHOWN = 60


@dataclass(frozen=True)
class Cells:
    """`place` names the file or sheet. Column `ROW` has each row's number there, counted from 1."""

    place: str
    frame: pl.DataFrame
    # The decimal mark, if the caller stated it.
    decimal: str | None = None
    # Whether the file's layout implies decimal points, as commas between its cells do.
    expects_point: bool = False
    # The fractions that a workbook held as numbers. Their point is decimal, whatever the text cells use.
    fractions: pl.Series = field(default_factory=lambda: pl.Series(dtype=pl.String))

    @classmethod
    def numbered(
        cls, place: str, text: pl.DataFrame, decimal: str | None = None, expects_point: bool = False
    ) -> "Cells":
        """Number the rows of a whole file, trim each cell, and make blank ones null."""
        trimmed = pl.all().str.strip_chars().str.normalize("NFC").replace("", None)
        return cls(place, text.select(trimmed).with_row_index(ROW, 1), decimal, expects_point)

    def __getitem__(self, name: str) -> pl.Series:
        return self.frame.get_column(name)

    def __contains__(self, name: str) -> bool:
        return name in self.frame

    def __len__(self) -> int:
        return self.frame.height

    @property
    def names(self) -> list[str]:
        return [name for name in self.frame.columns if name != ROW]

    @property
    def data(self) -> pl.DataFrame:
        return self.frame.drop(ROW)

    def among(self, names: Sequence[str]) -> list[str]:
        return [name for name in names if name in self]

    def where(self, keep: pl.Series | pl.Expr) -> "Cells":
        return replace(self, frame=self.frame.filter(keep))

    def having(self, *columns: pl.Series | pl.Expr) -> "Cells":
        return replace(self, frame=self.frame.with_columns(columns))

    def filled(self) -> "Cells":
        """Leave out the rows with nothing in them."""
        return self.where(pl.any_horizontal(False, pl.exclude(ROW).is_not_null()))

    def absent_from(self, other: pl.DataFrame, on: Sequence[str]) -> pl.Series:
        """Flag the rows whose values in these columns are in no row of `other`."""
        known = other.select(on).unique().with_columns(pl.lit(True).alias(ROW))
        return self.frame.select(on).join(known, on=on, how="left", maintain_order="left")[ROW].is_null()

    def refuse(self, chosen: pl.Series | pl.Expr, problem: str, remedy: str, showing: Sequence[str] = ()) -> None:
        """If any row is chosen, raise an error that shows the first few."""
        rows = self.frame.filter(chosen)
        if rows.is_empty():
            return
        rows = rows.unique(ROW, keep="first", maintain_order=True).sort(ROW)
        shown = (_describe(row, showing) for row in rows.head().iter_rows(named=True))
        where = f"{'row' if rows.height == 1 else 'rows'} {listing(shown, rows.height, quote=False)}"
        raise InputError(f"In {self.place}, {where}: {problem}. {remedy}")

    def refuse_repeats(self, on: Sequence[str], problem: str, remedy: str) -> None:
        self.refuse(pl.struct(on).is_duplicated(), problem, remedy, on)


def broken(place: str, row: int, problem: str, remedy: str) -> InputError:
    return InputError(f"In {place}, row {row}: {problem}. {remedy}")


def _describe(row: dict[str, object], showing: Sequence[str]) -> str:
    values = [f"{name} {'blank' if row[name] is None else repr(row[name])[:LONGEST_SHOWN]}" for name in showing]
    return f"{row[ROW]} ({', '.join(values)})" if values else str(row[ROW])


def sort_rows(frame: pl.DataFrame, *first: pl.Series) -> pl.DataFrame:
    """Sort by `first` and then by every column, so that the file's own order leaves no trace."""
    keys = pl.DataFrame([values.alias(str(i)) for i, values in enumerate([*first, *frame])])
    return frame[keys.select(pl.arg_sort_by(keys.columns, nulls_last=True)).to_series()]
