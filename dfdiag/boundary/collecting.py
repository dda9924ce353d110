"""Say so before a large lazy or Dask frame is brought into memory."""

from dfdiag.errors import MemoryWarning, listing, warn
from dfdiag.schema.columns.table import Query

MANY_ROWS = 10_000_000


def warn_if_many(n_rows: int, query: Query, qualifier: str = "") -> bool:
    """Warn if a query brings this many rows into memory, and say whether it did."""
    if n_rows < MANY_ROWS:
        return False
    rows, size = "distinct rows" if query.merged else "rows", 8 * n_rows * len(query.names) / 1e9
    remedy = "Round the scores, or filter" if query.merged else "Filter"
    warn(
        f"This call collects {qualifier}{n_rows:,} {rows} of {listing(query.names)}: {size:.2g} GB at 8 bytes a value, "
        f"and several times that while it works. {remedy} the frame, if that is too much.",
        MemoryWarning,
    )
    return True
