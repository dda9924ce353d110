"""A long CSV file of ratings."""

import polars as pl

from dfdiag.formats.parsing.cells import Cells, sort_rows
from dfdiag.formats.parsing.grid import Grid
from dfdiag.formats.parsing.headers import role_of
from dfdiag.formats.parsing.ids import CASE_READ, read_ids
from dfdiag.formats.parsing.values import as_floats, read_flags, read_others, read_scores, without_missing
from dfdiag.schema.columns.truth import BINARY_WORDS

COLUMNS = (*CASE_READ, "truth", "score")


def read_ratings(file: Grid) -> pl.DataFrame:
    roles = {role_of(title) for title in file.header}
    if "lesion" in roles and "truth" not in roles:
        remedy = "For marks, pass their file as the path and the file that lists cases and lesions as truth=."
    else:
        remedy = (
            "Ratings need a row for each reading, with the columns truth and score (or rating). Rename the columns, "
            "or turn a column for each reader into rows with unpivot."
        )
    cells = file.table(COLUMNS, ["truth", "score"], remedy)
    (cells,) = read_ids(cells, names=CASE_READ)
    cells = cells.having(read_scores(cells), _truth(cells))
    _check_truth_agrees(cells)
    return sort_rows(cells.data)


def _truth(cells: Cells) -> pl.Series:
    """Keep 0 and 1, true and false, or labels, which the verbs take with positive=."""
    text = without_missing(cells["truth"])
    is_plain = as_floats(text).is_not_null() | text.str.to_lowercase().is_in(list(BINARY_WORDS))
    if not is_plain.any():
        # Among labels, "none" and "-" are findings and not gaps.
        return cells["truth"].zip_with(cells["truth"].str.to_lowercase().is_in(["none", "-"]).fill_null(False), text)
    remedy = "Write 1 for diseased and 0 for normal, or use labels on every row."
    cells.refuse(~is_plain, "the truth is a word, while others are numbers", remedy, ["truth"])
    truth = next(read_others(cells, ["truth"]), None)
    if truth is None:
        return read_flags(cells, "truth")
    return truth.cast(pl.Int64) if truth.dtype.is_float() and truth.is_in([0.0, 1.0]).all() else truth


def _check_truth_agrees(cells: Cells) -> None:
    """Other columns, or a case read twice, may mean regions or sites, which only the verbs' arguments settle."""
    if "case" not in cells or not set(cells.names) <= set(COLUMNS):
        return
    if cells.frame.select(cells.among(CASE_READ)).is_duplicated().any():
        return
    truth = pl.col("truth")
    cells.refuse(
        (truth.drop_nulls().n_unique().over("case") > 1) & truth.is_first_distinct().over("case"),
        "the case's truth differs between readings",
        "Correct it, or give different cases different ids.",
        ["case", "truth"],
    )
