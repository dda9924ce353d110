"""The studies that `individual=` adds to a review's chart."""

from dataclasses import dataclass

import numpy as np

from dfdiag.charts.canvas import text
from dfdiag.charts.canvas.style import Spec
from dfdiag.errors import InputError, listing
from dfdiag.kernels.arrays import Array
from dfdiag.kernels.tally import Cells
from dfdiag.schema.columns.groups import Groups
from dfdiag.schema.columns.lookup import lookup
from dfdiag.schema.columns.table import Table
from dfdiag.schema.ratings.studies import read_tables, study_columns, study_names

TOOLTIP = {"study": "study", "counts": "TP, FP, FN, TN"}


@dataclass(frozen=True)
class Placed:
    """The studies that belong to a chart's groups and have both classes."""

    group: Array
    cells: Cells
    # The fields of each one's `TOOLTIP`.
    described: list[Spec]
    notes: list[str]


def place_studies(table: Table, groups: Groups) -> Placed:
    result, cells = read_tables(table, "individual=")
    table, names = result.table, {key.name: result.table.find(key.name) for key in groups.keys}
    if lacking := [key.name for key in groups.keys if names[key.name] is None and key.n_unique() > 1]:
        raise InputError(f"individual= lacks the keys {listing(lacking)}. Pass the studies' tables with those columns.")
    shared = {key: name for key, name in names.items() if name is not None}
    group = np.zeros(result.height, dtype=np.int64)
    if shared:
        group = lookup([groups[key] for key in shared], [table.key(name) for name in shared.values()])
    if not (group >= 0).any():
        raise InputError("individual= has no study with this frame's keys. Pass the tables that it was made from.")
    rows = np.flatnonzero((group >= 0) & (cells.add("tp fn") > 0) & (cells.add("tn fp") > 0))
    naming = study_columns(table, keys=list(shared.values()))
    studies = text.spelled(study_names(table, naming).gather(rows)) if naming else [f"row {row + 1}" for row in rows]
    counts = np.column_stack([cells.tp, cells.fp, cells.fn, cells.tn])[rows].astype(np.int64).tolist()
    described = [{"study": s, "counts": ", ".join(map(str, four))} for s, four in zip(studies, counts, strict=True)]
    lost = int((group >= 0).sum()) - len(rows)
    notes = [f"Not shown: {lost} {'study' if lost == 1 else 'studies'} lacking a class"] * bool(lost)
    return Placed(group[rows], Cells(*(values[rows] for values in cells)), described, notes)
