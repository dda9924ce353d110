"""The caller's own table of how far each mark overlaps each lesion, as from masks."""

import numpy as np
import polars as pl

from dfdiag.findings.inputs import Input
from dfdiag.findings.reference import Reference
from dfdiag.kernels import codes
from dfdiag.kernels.matching import Contacts
from dfdiag.schema.columns import labels
from dfdiag.schema.columns.groups import group_rows
from dfdiag.schema.columns.lookup import lookup


def read_overlaps(
    overlaps: Input, marks: Input, mark: object, lesion: object, keys: list[str], reference: Reference
) -> Contacts:
    shared = [key for key in keys if overlaps.table.find(key)]
    mark_names = [given.require(mark, "mark") for given in (marks, overlaps)]
    mark_ids, wanted = (
        [*given.identity(shared), given[name]] for given, name in zip((marks, overlaps), mark_names, strict=True)
    )
    marks.refuse(labels.blanked(mark_ids[-1]).is_null().to_numpy(), "a mark has no id", "Give it one.", mark_names[:1])
    absent = [key for key in keys if key not in shared]
    remedy = f"Add the keys {absent!r} to overlaps=." if absent else "Give each mark of a case its own id."
    code, distinct = group_rows(mark_ids, len(marks))
    marks.refuse(codes.repeated(code, distinct.count), "one id names several marks", remedy, mark_names[:1])

    lesion_name, name = overlaps.require(lesion, "lesion"), overlaps.require("overlap", "overlaps")
    mark_row, remedy = lookup(mark_ids, wanted), "Correct the id, or drop the row."
    overlaps.refuse(mark_row < 0, "the mark is not in the marks table", remedy, mark_names[1:])
    # The marks know the keys by which the truth tells its cases apart.
    region = reference.find_lesions(reference.find(marks)[mark_row], overlaps[lesion_name])
    overlaps.refuse(region < 0, "the lesion is not in the truth table", remedy, [lesion_name])
    overlap = overlaps.numbers(name)
    if overlaps[name].dtype == pl.Float32:  # whose 0.7 is below the 0.7 of iou=
        overlap = overlaps[name].cast(pl.String).cast(pl.Float64).to_numpy()
    overlaps.refuse(~((overlap >= 0) & (overlap <= 1)), "the overlap is not from 0 to 1", "Pass shares.", [name])
    pair, pairs = group_rows([pl.Series("mark", mark_row), pl.Series("lesion", region)], len(mark_row))
    overlaps.refuse(
        codes.repeated(pair, pairs.count), "a pair is listed twice", "List it once.", [mark_names[1], lesion_name]
    )
    return Contacts(mark_row, region, -np.asarray(overlap))
