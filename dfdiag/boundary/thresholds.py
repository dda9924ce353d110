"""A frame or a labelled Series of thresholds, as a table."""

import pandas as pd

from dfdiag.boundary.tables import as_table, is_frame
from dfdiag.errors import InputError, listing, warn
from dfdiag.schema.columns.table import Table
from dfdiag.schema.columns.thresholds import ThresholdTable


def as_thresholds(threshold: object, table: Table) -> object:
    """Leave alone a number, a list or a dict. `table` is what the thresholds are for."""
    if isinstance(threshold, pd.Series):
        names = [name for name in threshold.index.names if name is not None]
        columns = [*table.names, *(table.grouped_by or ()), "modality", "reader"]
        if any(table.find(name, columns) for name in names):
            threshold = threshold.to_frame("threshold")
        elif names or threshold.index.inferred_type in ("string", "categorical"):
            warn(
                f"threshold= is a Series whose index is named after no key, so each of {listing(threshold)} is tried "
                "on every group. To match it to the groups use rename_axis(key); if a list is meant, use to_list()."
            )
    if not is_frame(threshold):
        return threshold
    given = as_table(threshold, "threshold")
    if given.find("threshold") is None:
        raise InputError(
            f"threshold= is a frame with the columns {listing(given.names, most=10)}. Name its thresholds 'threshold', "
            "as cutoff() and at() do."
        )
    return ThresholdTable(given.load(given.names))
