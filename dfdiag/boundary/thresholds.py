"""A frame or a labelled Series of thresholds, as a table."""

import pandas as pd

from dfdiag.boundary.tables import as_table, is_frame
from dfdiag.errors import InputError, listing
from dfdiag.schema.columns.table import Table
from dfdiag.schema.columns.thresholds import ThresholdTable
from dfdiag.schema.results.kinds import CELLS, recognise
from dfdiag.schema.results.provenance import DIRECTIONS

# A result's columns that say nothing about whose threshold a row has, even if the data has a key of that name.
NO_KEYS = {*CELLS, "curve", "fpr", "tpr", "recall", "precision", "sensitivity", "specificity", "interval", "clustered"}


def as_thresholds(threshold: object, table: Table) -> object:
    """Leave alone a number, a list or a dict. `table` is what the thresholds are for."""
    columns = [*table.names, *(table.grouped_by or ()), "modality", "reader"]
    if isinstance(threshold, pd.Series):
        names = [name for name in threshold.index.names if name is not None]
        if any(table.find(name, columns) for name in names):
            threshold = threshold.to_frame("threshold")
        elif names or not _is_a_list(threshold.index):
            raise InputError(
                f"threshold= is a Series whose index, {listing(threshold.index)}, is named after no key. To match it "
                "to the groups use rename_axis(key); to try each threshold on every group, use to_list()."
            )
    entries = [*threshold.values()] if isinstance(threshold, dict) else threshold
    if isinstance(entries, list | tuple) and any(map(is_frame, entries)):
        raise InputError("threshold= takes one frame, and not a list or dict of them. Make a call for each.")
    if not is_frame(threshold):
        return threshold
    given = as_table(threshold, "threshold")
    if (name := given.find("threshold")) is None:
        raise InputError(
            f"threshold= is a frame with the columns {listing(given.names, most=10)}. Name its thresholds 'threshold', "
            "as cutoff() and at() do."
        )
    result, direction, loaded = recognise(given), given.find("direction"), given.load(given.names)
    if result and result.kind in ("estimates", "test"):
        raise InputError(
            "threshold= is a frame of estimates, which does not say which side of a threshold is positive. Pass the "
            "result of cutoff(), at() or confusion(); or select the keys and 'threshold', and pass direction=."
        )
    # Left of the thresholds it may be the caller's key, or the result's own column after a reordering.
    if direction in given.names[: given.names.index(name)] and (
        table.find("direction", columns) or (result and not {*loaded.column(direction).drop_nulls()} <= {*DIRECTIONS})
    ):
        direction = None
    no_keys = {name, direction, *(NO_KEYS.intersection(result.columns) if result else ())}
    return ThresholdTable(loaded, [key for key in given.names if key not in no_keys], direction)


def _is_a_list(index: pd.Index) -> bool:
    """Say whether an index labels no groups: it is the default one, or has the shares that `quantile` leaves."""
    return index.equals(pd.RangeIndex(len(index))) or (index.dtype.kind == "f" and 0 <= index.min() <= index.max() <= 1)
