"""Choose the reader for a file."""

from pathlib import Path

import polars as pl

from dfdiag.errors import InputError
from dfdiag.formats import coco, imrmc
from dfdiag.formats.findings_csv import holds_findings, read_saved_findings
from dfdiag.formats.jafroc import read_jafroc
from dfdiag.formats.jafroc_sheets import is_jafroc
from dfdiag.formats.lrc import read_lrc
from dfdiag.formats.marked import Marked
from dfdiag.formats.marks_csv import read_marks
from dfdiag.formats.parsing.grid import Grid
from dfdiag.formats.parsing.limits import check_file
from dfdiag.formats.parsing.text import Text
from dfdiag.formats.parsing.workbook import Workbook
from dfdiag.formats.ratings_csv import read_ratings

WORKBOOKS = (".xlsx", ".xlsm", ".xls")


def read_files(
    path: Path, truth: Path | None, encoding: str, decimal: str | None, paradigm: str | None
) -> pl.DataFrame | Marked:
    file, suffix = _open(path, encoding, decimal), path.suffix.lower()
    if truth is None and isinstance(file, Workbook) and is_jafroc(file):
        return read_jafroc(file, paradigm)
    if paradigm is not None:
        raise InputError("paradigm= is for a JAFROC workbook that is read alone. Other files say what they hold.")
    other = None if truth is None else _open(truth, encoding, decimal)
    if coco.is_json(file) or coco.is_json(other):
        return coco.read_coco(file, other)
    if truth is not None and other is not None:
        return read_marks(_half_of_a_pair(path, file), _half_of_a_pair(truth, other))
    if isinstance(file, Workbook):
        return _read_table(Grid.of_workbook(file))
    if suffix == ".lrc":
        return read_lrc(file)
    if suffix == ".imrmc" or imrmc.BEGIN_ALONE.search(file.content):
        return imrmc.read_imrmc(file)
    try:
        return _read_table(Grid.of_text(file))
    except InputError:
        # A sound table may have these words in a note, so they count only where there is none.
        if not imrmc.BEGIN_ANYWHERE.search(file.content):
            raise
    return imrmc.read_imrmc(file)


def _open(path: Path, encoding: str, decimal: str | None) -> Workbook | Text:
    check_file(path)
    return Workbook(path, decimal) if path.suffix.lower() in WORKBOOKS else Text.read(path, encoding, decimal)


def _read_table(grid: Grid) -> pl.DataFrame:
    if holds_findings(grid):
        return read_saved_findings(grid)
    return imrmc.read_truth_rows(grid) if imrmc.has_truth_rows(grid) else read_ratings(grid)


def _half_of_a_pair(path: Path, file: Workbook | Text) -> Grid:
    if not (is_jafroc(file) if isinstance(file, Workbook) else path.suffix.lower() in (".lrc", ".imrmc")):
        grid = Grid.of_workbook(file) if isinstance(file, Workbook) else Grid.of_text(file)
        if not holds_findings(grid, or_a_part=False):
            return grid
    raise InputError(
        f"With truth=, both files must be tables, one of marks and one of cases and lesions, and {path.name!r} is "
        "neither. If it holds a whole study, read it alone."
    )
