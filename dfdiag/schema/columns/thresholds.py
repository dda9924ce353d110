"""Thresholds that differ between groups: a table matched on its keys, or a dict by the values of one key."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from dfdiag.errors import InputError, listing
from dfdiag.kernels.arrays import Array, value_at, varies_within
from dfdiag.schema.columns import labels
from dfdiag.schema.columns.groups import Groups, group_rows
from dfdiag.schema.columns.lookalikes import lookalikes
from dfdiag.schema.columns.lookup import lookup
from dfdiag.schema.columns.table import Table


@dataclass(frozen=True, eq=False)
class ThresholdTable:
    """A table with a column `threshold`. Of its other columns, those that are keys say whose threshold it is."""

    table: Table

    def for_groups(self, groups: Groups) -> tuple[list[object], Array]:
        shared = {key: found for key in groups.names if (found := self.table.find(key)) not in (None, "threshold")}
        values = labels.nulled(self.table.column(self.table.require("threshold", "threshold", "threshold=")))
        coded, distinct = labels.encode(values)
        keys = [self.table.column(str(name)) for name in shared.values()]
        own, entries = group_rows(keys, len(values))
        entry = lookup(entries.keys, [groups[key] for key in shared]) if shared else np.zeros(groups.count, dtype=int)
        matched = f"matched on {listing(shared)}" if shared else "which shares no column with the keys"
        if (several := np.append(varies_within(own, coded, entries.count), False)[entry]).any():
            raise InputError(
                f"threshold=, {matched}, has several thresholds for {groups.describe(several)}. Keep one row for each "
                "group (cutoff() gives every tied point), or add the missing key to by=."
            )
        place = np.append(value_at(own, coded.astype(np.int64), entries.count, -1), -1)[entry]
        _require_one_each(groups, np.append(distinct.is_null().to_numpy(), True)[place], f"threshold=, {matched},")
        used, place = np.unique(place, return_inverse=True)
        return distinct.gather(used).to_list(), place


def for_groups(settings: Sequence[object], groups: Groups) -> tuple[list[object], Array]:
    """List the thresholds in use, and say which of them each group has at each setting, group by group."""
    values: list[object] = []
    places = []
    for own, place in (_at_one_setting(setting, groups) for setting in settings):
        places.append(place.astype(np.int64) + len(values))
        values += own
    return values, np.column_stack(places).ravel()


def _at_one_setting(threshold: object, groups: Groups) -> tuple[list[object], Array]:
    if isinstance(threshold, ThresholdTable):
        return threshold.for_groups(groups)
    if not isinstance(threshold, Mapping):
        return [threshold], np.zeros(groups.count, dtype=np.int64)
    given = {labels.spell(label): value for label, value in threshold.items()}
    coded, levels = labels.encode(_key_of_dict(list(given), groups))
    values = [given.get(labels.spell(level)) for level in levels]
    _require_one_each(groups, np.array([value is None for value in values], dtype=bool)[coded], "threshold=")
    return values, coded


def _key_of_dict(given: Sequence[str], groups: Groups) -> pl.Series:
    """Find the key that a dict is by: the only one, or the one whose values it lists, the modality first."""
    if len(groups.keys) == 1:
        return groups.keys[0]
    held = {key.name: set(map(labels.spell, key.unique())) for key in groups.keys}
    fitting = [name for name in held if held[name] == set(given)] or [n for n in held if held[n] <= set(given)]
    fitting = fitting if len(fitting) == 1 else lookalikes(fitting or groups.names, "modality")
    if len(fitting) != 1:
        raise InputError(
            f"threshold= has entries for {listing(given)}. Give one for each score column, or for each value of one "
            f"key (the keys are {listing(groups.names) or 'none'}), or pass a frame of keys and thresholds."
        )
    return groups[fitting[0]]


def _require_one_each(groups: Groups, lacking: Array, what: str) -> None:
    if lacking.any():
        raise InputError(f"{what} has no threshold for {groups.describe(lacking)}. Give one for each group.")
