"""Match within classes, by splitting each case into one for each class, with that class's lesions and marks."""

from dataclasses import replace

import numpy as np
import polars as pl

from dfdiag.errors import InputError, InterpretationWarning, listing, warn
from dfdiag.findings.readings import Readings, require_room
from dfdiag.findings.reference import Reference
from dfdiag.kernels import codes, segments
from dfdiag.kernels.arrays import Array
from dfdiag.schema.columns import labels
from dfdiag.schema.columns.classes import LABEL, class_codes
from dfdiag.schema.columns.groups import Groups
from dfdiag.schema.columns.lookup import comparable, lookup


def split_by_class(reference: Reference, readings: Readings, marked: pl.Series) -> tuple[Reference, Readings]:
    assert reference.lesion_classes is not None
    if LABEL in readings.groups.names:
        raise InputError(f"label= adds the key {LABEL!r}, which is a key already. Leave it out of by=.")
    true, called = (labels.encode_labels(values)[1].alias(LABEL) for values in (reference.lesion_classes, marked))
    if len(true) and len(called) and (lookup([true], [called]) < 0).all():
        problem = (
            f"The marks' classes are {listing(called)}, and the lesions' {listing(true)}, so no mark can find one."
        )
        # A small sample may have one class that was never marked, or only one that was.
        if min(len(true), len(called)) > 1 or labels.is_text(true) != labels.is_text(called):
            raise InputError(f"{problem} Spell the classes alike in both tables.")
        warn(problem, InterpretationWarning)
    classes = pl.concat(comparable(called, true)).unique().sort()
    reference = _split_reference(reference, classes)
    return reference, _split_readings(readings, reference, classes, class_codes(marked, classes))


def _split_reference(reference: Reference, classes: pl.Series) -> Reference:
    assert reference.lesion_classes is not None
    count, n_cases = len(classes), len(reference.n_lesions)
    owner = segments.owners(reference.lesions) * count + class_codes(reference.lesion_classes, classes)
    order, offsets = codes.stable_order(owner, n_cases * count), segments.from_owners(owner, n_cases * count)
    weight, original = reference.weight[order], np.repeat(np.arange(n_cases), count)
    total = segments.spread(segments.total(weight, offsets), offsets)
    return replace(
        reference,
        identity=[column.gather(original) for column in reference.identity],
        case_columns=[column.gather(original) for column in reference.case_columns],
        lesions=offsets,
        lesion_ids=reference.lesion_ids.gather(order),
        weight=weight / np.where(total > 0, total, 1),
        lesion_columns=[column.gather(order) for column in reference.lesion_columns],
        regions=[values[order] for values in reference.regions],
        classes=classes,
    )


def _split_readings(readings: Readings, reference: Reference, classes: pl.Series, of_mark: Array) -> Readings:
    count, groups = len(classes), readings.groups
    outer, label = np.divmod(np.arange(groups.count * count), max(count, 1))
    split = Groups((*groups.take(outer).keys, classes.gather(label)))
    require_room(len(readings.case) * count, split)
    old = segments.from_owners(readings.group, groups.count)
    offsets, entries = segments.select(old, outer)
    group, mark_group = segments.owners(offsets), readings.group[readings.of_mark].astype(np.int64)
    entry = offsets[mark_group * count + of_mark] + readings.of_mark - old[mark_group]
    return Readings(split, group, readings.case[entries].astype(np.int64) * count + label[group], entry)
