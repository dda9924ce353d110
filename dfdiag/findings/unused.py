"""Refuse columns that matching passes over, although their names say that they should decide it."""

import re

import numpy as np
import polars as pl

from dfdiag.errors import InputError
from dfdiag.findings.reference import Reference
from dfdiag.kernels import segments
from dfdiag.kernels.arrays import Array, varies_within
from dfdiag.schema.columns import labels
from dfdiag.schema.columns.lookalikes import ID, READINGS, Repeats, is_named_like
from dfdiag.schema.columns.lookup import as_text

CLASS_NAME = (
    r"(?:lesion|finding|object|nodule|pred|predicted|true|gt)?"
    r"(?:class|cls|label|category|type|finding|pathology|abnormality)(?:id|idx|index|name|label|type)?"
)


def check_readings(marks: Repeats) -> None:
    """Refuse a reader, modality or repeat that is no key, since all of its marks would count as one reading's."""
    for role in READINGS:
        pooled = marks.readings_like(role)
        for name in marks.named_like(role):
            # Marks are sparse, so the role's own word is enough even if no case has the marks of two.
            if name not in pooled and not (is_named_like(name, role + ID) and marks.varies(name)):
                continue
            remedy = f"Pass by={[*marks.keys, name]!r}"
            raise InputError(
                f"The marks' column {name!r} looks like the {role} but is no key, so the marks of several would "
                f"count as one reading. {remedy}, or drop the column if they are meant to."
            )


def check_classes(cargo: list[pl.Series], mark_case: Array, reference: Reference) -> None:
    """Refuse classes that both tables name, unless each case has just one, so that no two can be confused."""
    count = len(reference.n_lesions)
    truths = [(values, segments.owners(reference.lesions)) for values in _classes(reference.lesion_columns)]
    truths += [(values, np.arange(count)) for values in _classes(reference.case_columns)]
    for marked in _classes(cargo):
        namesakes = [truth for truth in truths if _plain(truth[0].name) == _plain(marked.name)]
        for true, true_case in namesakes or [truth for truth in truths if _share_a_value(marked, truth[0])]:
            both = pl.concat([as_text(labels.blanked(values)) for values in (marked, true)])
            case = np.concatenate([mark_case, true_case])[both.is_not_null().to_numpy()]
            if varies_within(case, labels.encode(both.drop_nulls())[0], count).any():
                raise InputError(
                    f"Matching does not use the marks' {marked.name!r} or the truth's {true.name!r}, so a mark could "
                    "find a lesion of another class. To keep classes apart, call match() with label=, and one name in "
                    "both tables. If any mark may find any lesion, call it with label=False."
                )


def _classes(columns: list[pl.Series]) -> list[pl.Series]:
    usable = (values for values in columns if labels.is_text(values) or values.dtype.is_numeric())
    return [values for values in usable if is_named_like(values.name, CLASS_NAME)]


def _share_a_value(marked: pl.Series, true: pl.Series) -> bool:
    return as_text(marked.unique()).is_in(as_text(true.unique()).implode()).any()


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()
