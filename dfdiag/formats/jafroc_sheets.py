"""Find the three sheets of a JAFROC workbook, and the columns of each."""

import polars as pl

from dfdiag.errors import InputError, listing
from dfdiag.formats.parsing import headers
from dfdiag.formats.parsing.cells import Cells
from dfdiag.formats.parsing.values import as_floats
from dfdiag.formats.parsing.workbook import Workbook

TRUTH_COLUMNS = ("case", "lesion", "weight")
DESIGN_COLUMNS = ("reader", "modality", "paradigm")
FP_COLUMNS = ("reader", "modality", "case", "score")
TP_COLUMNS = ("reader", "modality", "case", "lesion", "score")
SHEETS = (["TRUTH"], ["FP", "NL"], ["TP", "LL"])
PARADIGMS = ("ROC", "FROC", "LROC", "ROI")


def is_jafroc(book: Workbook) -> bool:
    """Two of the three names show what was meant, so that the third is asked for."""
    return sum(any(name.strip().upper() in names for name in book.sheet_names) for names in SHEETS) >= 2


def read_sheets(book: Workbook) -> tuple[Cells, Cells, Cells]:
    """Give the truth, the marks on no lesion and the marks on lesions, as text."""
    truth, false, true = (_find_sheet(book, names) for names in SHEETS)
    return (
        _table(book.sheet(truth), TRUTH_COLUMNS, DESIGN_COLUMNS),
        _table(book.sheet(false), FP_COLUMNS),
        _table(book.sheet(true), TP_COLUMNS),
    )


def _find_sheet(book: Workbook, names: list[str]) -> str:
    named = [name for name in book.sheet_names if name.strip().upper() in names]
    if len(named) != 1:
        raise InputError(
            f"The workbook {book.name} has {'more than one' if named else 'no'} sheet named {' or '.join(names)}. Its "
            f"sheets are {listing(book.sheet_names, most=20)}. A JAFROC workbook has TRUTH, FP (or NL) and TP (or LL)."
        )
    return named[0]


def _table(grid: Cells, required: tuple[str, ...], optional: tuple[str, ...] = ()) -> Cells:
    """Go by the headers if they are all known, and else by the format's fixed order."""
    layout = f"The sheet needs a header, and the columns {', '.join(required)} in that order."
    rows = grid.data.head(headers.SEARCHED_ROWS).rows()
    n_known, at = headers.best_header(rows)
    if n_known < 2:
        at = next((i for i, row in enumerate(rows) if sum(map(bool, row)) >= len(required)), len(rows))
    if at == len(rows):
        raise InputError(f"In {grid.place}, there is no header. {layout}")
    header, place = rows[at], f"{grid.place}, row {at + 1}"
    start = next(i for i, title in enumerate(header) if title)
    in_order = {role: start + i for i, role in enumerate((*required, *optional))}
    if _fits(header, {role: in_order[role] for role in required}):
        # A second table beside this one may repeat its headers.
        columns = {role: in_order[role] for role in required}
    else:
        columns = headers.find_roles(header, required, place)
        headers.require(header, required, columns, place, layout)
        if "lesion" not in required and "lesion" in map(headers.role_of, header):
            raise InputError(
                f"In {place}: marks on no lesion have a lesion column. Check that FP and TP are not swapped."
            )
    if optional:
        design = {role: in_order[role] for role in optional}
        has_paradigm = _fits(header, design) and grid[grid.names[design["paradigm"]]].is_in(PARADIGMS).any()
        columns |= design if has_paradigm else headers.find_roles(header, optional, place)
    return headers.below_header(grid, at, columns)


def _fits(header: headers.Header, columns: dict[str, int]) -> bool:
    """Say whether these columns have titles, none of which says that its role, or another, is elsewhere."""
    titles = [header[i] if i < len(header) else None for i in columns.values()]
    if not all(titles) or as_floats(pl.Series(titles)).is_not_null().any():
        return False
    named = set(map(headers.role_of, header))
    roles = zip(columns, map(headers.role_of, titles), strict=True)
    return all(titled == role or (titled is None and role not in named) for role, titled in roles)
