"""How large a study file may be. Each limit is far above a real study, and below what would exhaust memory."""

from pathlib import Path

from dfdiag.errors import InputError

MEGABYTE = 1_000_000
MAX_FILE_BYTES = 250 * MEGABYTE
MAX_UNPACKED_BYTES = 250 * MEGABYTE
MAX_CELLS = 100_000_000
MAX_COLUMNS = 20_000
MAX_SHEET_CELLS = 20_000_000
MAX_WORKBOOK_READINGS = 20_000_000


def check_limit(what: str, amount: int, limit: int, unit: str, remedy: str) -> None:
    if amount > limit:
        raise InputError(f"{what} {amount:,} {unit}, past the limit of {limit:,}. {remedy}")


def check_file(path: Path) -> None:
    size = path.stat().st_size
    if not path.is_file():
        raise InputError(f"{str(path)!r} is not a file. Pass the path of the study's file.")
    if not size:
        raise InputError(f"The file {path.name!r} is empty. Save or export it again.")
    remedy = "Read it with polars or pandas, and call .diag on that frame."
    check_limit(f"The file {path.name!r} has", size, MAX_FILE_BYTES, "bytes", remedy)
