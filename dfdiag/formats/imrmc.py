"""iMRMC's rows of reader, case, modality and score: under `BEGIN DATA:`, or under the header of its R package."""

import re
from dataclasses import replace

import polars as pl

from dfdiag.errors import DroppedRowsWarning, InputError, InterpretationWarning, counted, listing, warn
from dfdiag.formats.parsing.cells import ROW, Cells, sort_rows
from dfdiag.formats.parsing.grid import Grid
from dfdiag.formats.parsing.headers import find_roles, role_of
from dfdiag.formats.parsing.ids import CASE_READ, read_ids
from dfdiag.formats.parsing.text import SEPARATORS, Text
from dfdiag.formats.parsing.values import read_flags, read_numbers

COLUMNS = ("reader", "case", "modality", "score")
# The free text may mention the words, so the plainest line that has them is the one.
BEGIN_ALONE = re.compile(r'(?im)^[ \xa0\t"]*BEGIN +DATA *:?[ \xa0\t",;|]*$')
BEGIN_FIRST = re.compile(r'(?im)^[ \xa0\t"]*BEGIN +DATA *:')
BEGIN_ANYWHERE = re.compile(r"(?i)BEGIN +DATA *:")
COUNTS = {"N0": "normal cases", "N1": "diseased cases", "NR": "readers", "NM": "modalities"}
STATED_COUNT = re.compile(r'[ \t"]*(N[01RM]) *:[ \t",;|]*(\d{1,12})\b', re.IGNORECASE)
# What a comma cuts off 2,5 or 1,757.0.
END_OF_A_NUMBER = r"^(\d+([eE][+-]?\d+)?|\d{3}\.\d*)$"


def read_imrmc(text: Text) -> pl.DataFrame:
    content = text.content
    begin = BEGIN_ALONE.search(content) or BEGIN_FIRST.search(content) or BEGIN_ANYWHERE.search(content)
    if begin is None:
        raise InputError(f"In {text.place}, no line says 'BEGIN DATA:'. Put that line above the first row of data.")
    preamble = content[: begin.end()].split("\n")
    return _ratings(_four_columns(text.below(len(preamble))), preamble)


def has_truth_rows(grid: Grid) -> bool:
    roles = set(map(role_of, grid.header))
    if "truth" in roles or not roles >= set(COLUMNS):
        return False
    columns = find_roles(grid.header, ["reader", "modality"], grid.header_place)
    return _says_truth(*(grid.cells.data[:, i] for i in columns.values())).any()


def read_truth_rows(grid: Grid) -> pl.DataFrame:
    return _ratings(grid.table(COLUMNS, (), ""), [])


def _four_columns(text: Text) -> Cells:
    separator = max(SEPARATORS, key=text.content.lstrip()[:10_000].count)
    cells, lengths = text.split(separator)
    if not len(cells := cells.filled()):
        raise InputError(f"In {text.place}, there are no rows after 'BEGIN DATA:'. Export the file again.")
    remedy = "Each row must be reader, case, modality, score. With commas between them, write decimals with a point."
    cells.refuse(lengths.gather(cells[ROW] - 1) < len(COLUMNS), "there are fewer than 4 cells", remedy)
    if notes := cells.names[len(COLUMNS) :]:
        is_cut = cells[notes[0]].str.contains(END_OF_A_NUMBER) & (separator == ",")
        cells.refuse(is_cut, "there are more than 4 cells, and the fifth could be the end of the score", remedy)
        holds_row = pl.any_horizontal(pl.col(notes).str.count_matches(separator, literal=True) >= len(COLUMNS))
        cells.refuse(holds_row, "a quoted note seems to take in the rows below", "Look for a stray quotation mark.")
    return replace(cells, frame=cells.frame.drop(notes).rename(dict(zip(cells.names, COLUMNS, strict=False))))


def _bare(text: pl.Series) -> pl.Series:
    return text.str.replace_all(r"\s", "")


def _says_truth(reader: pl.Series, modality: pl.Series) -> pl.Series:
    by_reader = _bare(reader).str.contains(r"(?i)^(truth|-1(\.0+)?)$")
    return (by_reader | _bare(modality).str.contains("(?i)^truth$")).fill_null(False)


def _one_spelling(ids: pl.Series) -> pl.Expr:
    """Blanks inside a field mean nothing. An id keeps its spaces only if it is always written with the same ones."""
    bare, written = pl.lit(_bare(ids)), pl.col(ids.name)
    return pl.when((written.n_unique().over(bare) > 1) | written.str.contains("\t")).then(bare).otherwise(written)


def _ratings(cells: Cells, preamble: list[str]) -> pl.DataFrame:
    cells = cells.having(_bare(cells["score"]), *(_one_spelling(cells[name]) for name in CASE_READ))
    says_truth = _says_truth(cells["reader"], cells["modality"])
    if says_truth.all():
        raise InputError(f"In {cells.place}, there are no ratings after the truth. Export the file again.")
    truth = replace(cells, frame=cells.frame.filter(says_truth).select(ROW, "case", truth="score"))
    rated = cells.where(~says_truth)
    truth, rated = read_ids(
        truth.having(read_flags(truth, "truth").cast(pl.Int64)),
        rated.having(read_numbers(rated, "score")),
        names=CASE_READ,
    )
    truth.refuse_repeats(["case"], "the case's truth is given twice", "Delete one of the rows.")
    rated.refuse_repeats(CASE_READ, "the same reading is rated twice", "Delete one of the rows.")
    remedy = "Give each case a row such as -1,17,truth,0, and spell its id alike everywhere."
    rated.refuse(rated.absent_from(truth.frame, ["case"]), "the case has no truth row", remedy, ["case"])
    _check_counts(preamble, truth, rated)
    if len(unread := truth.where(truth.absent_from(rated.frame, ["case"]))):
        warn(
            f"In {cells.place}, nobody rated {counted(len(unread), 'case')} ({listing(unread['case'].sort())}), so "
            "the ratings have no row for them.",
            DroppedRowsWarning,
        )
    first = [*CASE_READ, "truth", "score"]
    return sort_rows(rated.data.join(truth.data, on="case").select(*first, pl.exclude(first)))


def _check_counts(preamble: list[str], truth: Cells, rated: Cells) -> None:
    """The sizes stated above the data are the only sign of a file that was cut short."""
    diseased = truth["truth"].sum()
    sizes = [len(truth) - diseased, diseased, rated["reader"].n_unique(), rated["modality"].n_unique()]
    held = dict(zip(COUNTS, sizes, strict=True))
    for row, line in enumerate(preamble, 1):
        if (stated := STATED_COUNT.match(line)) and int(stated[2]) != held[name := stated[1].upper()]:
            warn(
                f"In {truth.place}, row {row}: {name} says {stated[2]} {COUNTS[name]}, but the data has {held[name]}. "
                "Check that no rows are missing, and correct that line.",
                InterpretationWarning,
            )
