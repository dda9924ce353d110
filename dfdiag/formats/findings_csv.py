"""Findings that were saved as a CSV file."""

import polars as pl

from dfdiag.errors import listing
from dfdiag.formats.parsing.cells import Cells, sort_rows
from dfdiag.formats.parsing.grid import Grid
from dfdiag.formats.parsing.headers import letters, require
from dfdiag.formats.parsing.ids import IDS, READING, read_ids
from dfdiag.formats.parsing.values import read_flags, read_numbers, read_others, read_scores
from dfdiag.schema.findings import COLUMNS, OUTCOMES

STANDARD_NAMES = {letters(name): name for name in (*READING, *COLUMNS)}


def holds_findings(file: Grid, *, or_a_part: bool = True) -> bool:
    """Other tables may have columns named like some of those of findings. A truth column speaks for ratings."""
    header = set(map(letters, file.header))
    n_telling = len({"outcome", "diseased", "lesion"} & header)
    if letters("case_rows") in header:
        return n_telling >= 2
    return or_a_part and n_telling == 3 and not {"truth", "groundtruth"} & header


def read_saved_findings(file: Grid) -> pl.DataFrame:
    named = [(_standard_name(title, file), i) for i, title in enumerate(file.header) if title]
    require(file.header, COLUMNS, dict(named), file.header_place, "Save findings with every column that match() gives.")
    (cells,) = read_ids(file.columns(named), optional=(*READING, "lesion"))
    cells = cells.having(
        read_flags(cells, "diseased"),
        read_numbers(cells, "weight").cast(pl.Float64),
        read_scores(cells),
        cells["outcome"].str.to_lowercase(),
        read_numbers(cells, "case_rows"),
        *read_others(cells, [name for name in cells.names if name not in (*IDS, *COLUMNS)]),
    )
    keys = _keys(cells.data)
    reading = [cells[name] for name in (*keys, "case")]
    _check(cells, reading)
    is_lesion = cells["outcome"].is_in(["hit", "miss"])
    as_matched = [~is_lesion, cells["lesion"].set(~is_lesion, None), cells["score"].rank("dense", descending=True)]
    order = dict.fromkeys([*keys, *COLUMNS, *cells.names])
    data = cells.having(cells["case_rows"].cast(pl.Int64)).data
    return sort_rows(data.select(map(data.get_column, order)), *reading, *as_matched)


def _keys(data: pl.DataFrame) -> list[str]:
    """List the columns left of `case` or, if `case_rows` shows that columns were moved, the modality and reader."""
    left = [name for name in data.columns[: data.columns.index("case")] if name not in COLUMNS]
    for keys in (left, [name for name in READING if name in data.columns]):
        reading = pl.struct([data[name] for name in (*keys, "case")])
        if data.select(pl.len().over(reading).eq_missing(pl.col("case_rows")).all()).item():
            return keys
    return left


def _standard_name(title: str, file: Grid) -> str:
    """A carried column may be `Score`, so another spelling counts only where the exact name is absent."""
    name = STANDARD_NAMES.get(letters(title), title)
    return title if name == title or name in file.header else name


def _check(cells: Cells, reading: list[pl.Series]) -> None:
    outcome, again = cells["outcome"], "Save the findings again."
    remedy = f"Use only {listing(OUTCOMES, most=len(OUTCOMES))}."
    cells.refuse(~outcome.is_in(OUTCOMES).fill_null(False), "the outcome is not known", remedy, ["outcome"])
    is_mark = ~outcome.is_in(["miss", "clear"])
    cells.refuse(is_mark & cells["score"].is_null(), "the mark has no score", again, ["case"])
    is_lesion = outcome.is_in(["hit", "miss"])
    cells.refuse(is_lesion & cells["weight"].is_null(), "the lesion has no weight", again, ["case"])
    cells.refuse(
        pl.len().over(pl.struct(reading)).ne_missing(pl.col("case_rows")),
        "the case does not have as many rows as 'case_rows' says",
        "Save findings whole, with their keys left of 'case' and no row index.",
        ["case", "case_rows"],
    )
