"""Ids of modalities, readers, cases and lesions: checked, and given one type across a study's tables."""

import polars as pl

from dfdiag.formats.parsing.cells import Cells
from dfdiag.formats.parsing.values import without_missing

READING = ("modality", "reader")
CASE_READ = (*READING, "case")
IDS = (*CASE_READ, "lesion")
# Unpadded, so that the number says all that the text did. pandas writes 7 as 7.0, but 7.000 may be seven thousand.
PLAIN_INTEGER = r"^(0|-?[1-9][0-9]{0,17})([.,](0|00|0{4,}))?$"
EXPONENT = r"^\d([.,]\d+)?[eE]\+\d+$"
TOTAL = r"(?i)^((grand |sub)?totals?|sum|mean|average):?$"
SPREADSHEET_ERROR = r"^#(N/A|NULL!|DIV/0!|VALUE!|REF!|NAME\?|NUM!|ERROR!|#+)$"


def read_ids(*tables: Cells, names: tuple[str, ...] = IDS, optional: tuple[str, ...] = ("lesion",)) -> list[Cells]:
    """An id column becomes integers only if it holds plain integers in every table. Otherwise it stays text."""
    result = list(tables)
    for name in names:
        holders = [i for i, table in enumerate(result) if name in table]
        if not holders:
            continue
        written = pl.concat([result[i][name] for i in holders]).drop_nulls().unique()
        present = without_missing(written).drop_nulls()
        numbered = present.str.contains(PLAIN_INTEGER).all()
        # Among names, NA may be a reader's initials, and None a modality.
        keeps_words = name in READING and not numbered
        for i in holders:
            table = result[i] if keeps_words else result[i].having(without_missing(result[i][name]))
            if name not in optional:
                remedy = f"Give every row its {name}, or delete the row if it is a note or a total."
                result[i].refuse(table[name].is_null(), f"the {name} is missing", remedy, [name])
            if numbered:
                table = table.having(table[name].str.replace(r"[.,]0+$", "").cast(pl.Int64))
            else:
                _check_names(table, name, present)
            result[i] = table
    return result


def _check_names(table: Cells, name: str, distinct: pl.Series) -> None:
    ids = table[name]
    table.refuse(ids.str.contains(SPREADSHEET_ERROR), f"the {name} is a spreadsheet error", "Correct it.", [name])
    problem = f"the {name} has an exponent, so digits may be lost"
    table.refuse(ids.str.contains(EXPONENT), problem, "Save the ids in full, as text.", [name])
    table.refuse(ids.str.contains(TOTAL) & ids.is_unique(), "this looks like a row of totals", "Delete it.", [name])
    remedy = "Remove it, and look for a stray quotation mark."
    table.refuse(ids.str.contains(r"[\p{Cc}\u200b\ufeff]"), f"the {name} holds a hidden character", remedy, [name])
    alike = distinct.filter(_gist(distinct).is_duplicated())
    if len(alike):
        # One row for each spelling shows the difference, where the first few rows might all agree.
        table.refuse(
            ids.is_in(alike.implode()) & ids.is_first_distinct(),
            f"the {name} differs from another only in letter case, spaces or a final full stop",
            "Spell each id one way.",
            [name],
        )


def _gist(text: pl.Series) -> pl.Series:
    return text.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\s|\.$", "")
