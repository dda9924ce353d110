"""Find a table's header, and what each of its columns is."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import polars as pl

from dfdiag.errors import InputError, listing
from dfdiag.formats.parsing.cells import ROW, Cells
from dfdiag.formats.parsing.values import as_floats

Header = Sequence[str | None]

SEARCHED_ROWS = 100
SPELLINGS = {
    "modality": "modality modalities treatment treatments trt",
    "reader": "reader readers rdr observer rater radiologist",
    "case": "case cases",
    "truth": "truth groundtruth",
    "lesion": "lesion lesions",
    "weight": "weight weights lesionweight lesionweights wt",
    "score": "score scores rating ratings confidence tprating fprating llrating nlrating",
    "paradigm": "paradigm",
}
ROLES = {spelling: role for role, spellings in SPELLINGS.items() for spelling in spellings.split()}


def letters(text: str | None) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", text or "")).lower()


def role_of(title: str | None) -> str | None:
    return ROLES.get(re.sub(r"(ids?|no|number)$", "", letters(title)))


def count_roles(row: Header) -> int:
    return len({role_of(title) for title in row if title} - {None})


def best_header(rows: Iterable[Header]) -> tuple[int, int]:
    """Return how many roles the likeliest header names, and its position. The first wins a tie."""
    counts = [count_roles(row) for row in rows] or [0]
    return max(counts), counts.index(max(counts))


def find_roles(header: Header, wanted: Collection[str], place: str) -> dict[str, int]:
    """Give the position of each wanted role that the header has."""
    columns = {}
    for role in wanted:
        rivals = [i for i, title in enumerate(header) if role_of(title) == role]
        exact = [i for i in rivals if letters(header[i]) == role]
        # Beside `modality`, a `treatment` is the patient's. But `score` and `rating` are equally likely.
        rivals = exact if exact and role != "score" else rivals
        if len(rivals) > 1:
            names = listing(header[i] for i in rivals)
            raise InputError(f"In {place}, the columns {names} could each be the {role}. Rename all but one.")
        if rivals:
            columns[role] = rivals[0]
    return columns


def require(header: Header, required: Iterable[str], columns: Collection[str], place: str, remedy: str) -> None:
    if absent := [name for name in required if name not in columns]:
        titles = listing([title[:40] for title in header if title], most=20)
        raise InputError(f"In {place}, the header has no column for {listing(absent)}. It has {titles}. {remedy}")


def below_header(grid: Cells, at: int, columns: dict[str, int]) -> Cells:
    """Take these columns, by their new names, from the rows under the header."""
    text = grid.data.get_columns()
    named = pl.DataFrame([grid[ROW], *(text[i].alias(name) for name, i in columns.items())])
    above, body = Cells(grid.place, named.head(at)), replace(grid, frame=named.slice(at + 1)).filled()
    telling = "score" if "score" in columns else "case"
    if telling in columns:
        is_data = as_floats(above[telling]).is_not_null() & above[next(iter(columns))].is_not_null()
        if telling == "score" and "case" in columns:
            is_data &= above["case"].is_not_null()
        above.refuse(is_data, "there is data above the header", "Move the header to the top.", [telling])
        body.refuse(body[telling] == named[telling][at], "the header is repeated", "Delete that row.")
    return body
