"""Thresholds that differ between groups: a table matched on its keys, or a dict by the values of one key."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from dfdiag.errors import InputError, listing
from dfdiag.kernels.arrays import Array, any_at, value_at, varies_within
from dfdiag.schema.columns import labels
from dfdiag.schema.columns.groups import Groups, group_rows
from dfdiag.schema.columns.lookalikes import lookalikes
from dfdiag.schema.columns.lookup import lookup
from dfdiag.schema.columns.table import Table
from dfdiag.schema.results.provenance import read_lower


@dataclass(frozen=True, eq=False)
class ThresholdTable:
    """A table with a column `threshold`, whose rows are matched to the groups on those `keys` that they share."""

    table: Table
    keys: Sequence[str]
    # The column that says which side of each threshold is positive, if there is one.
    direction: str | None

    def for_groups(self, groups: Groups) -> tuple[list[object], Array]:
        values = labels.nulled(self.table.column(self.table.require("threshold", "threshold", "threshold=")))
        coded, distinct = labels.encode(values)
        place, matched = self._match(groups, coded)
        _require_one_each(groups, np.append(distinct.is_null().to_numpy(), True)[place], f"threshold=, {matched},")
        used, place = np.unique(place, return_inverse=True)
        return distinct.gather(used).to_list(), place

    @property
    def lower(self) -> Array:
        """Flag the rows whose threshold calls the lower scores positive."""
        return read_lower(labels.blanked(self.table.column(str(self.direction))).cast(pl.String))

    def directions(
        self, groups: Groups, source: Array, columns: Sequence[str], asked: Sequence[object]
    ) -> list[object]:
        """Give each score column the direction of its thresholds.

        `source` has each group's score column, and `asked` each column's `direction=`, or None.
        """
        place = self._match(groups, self.lower)[0]
        lower = place == 1
        any_lower, any_higher = (any_at(source[side], len(columns)) for side in (lower, place == 0))
        for name, direction, is_lower, is_higher in zip(columns, asked, any_lower, any_higher, strict=True):
            if is_lower and is_higher:
                raise InputError(
                    f"threshold= has the direction 'lower' for {groups.describe(lower)} and 'higher' for other groups, "
                    f"but column {name!r} can have only one. Analyse those groups apart, or give each direction its "
                    "score column, as in score=[...]."
                )
            if (is_lower and direction == "higher") or (is_higher and direction == "lower"):
                raise InputError(
                    f"direction={direction!r} contradicts the column 'direction' of threshold=, for {name!r}. "
                    "Leave out direction=."
                )
        return ["lower" if is_lower else direction for is_lower, direction in zip(any_lower, asked, strict=True)]

    def _match(self, groups: Groups, coded: Array) -> tuple[Array, str]:
        """Give each group the code of its rows, or -1 if it has none; and a phrase that says how they were matched."""
        shared = {key: name for key in groups.names if (name := self.table.find(key, self.keys))}
        of_row, entries = group_rows([self.table.column(name) for name in shared.values()], len(coded))
        entry = lookup(entries.keys, [groups[key] for key in shared]) if shared else np.zeros(groups.count, dtype=int)
        matched = f"matched on {listing(shared)}" if shared else "which shares no column with the keys"
        if (several := np.append(varies_within(of_row, coded, entries.count), False)[entry]).any():
            raise InputError(
                f"threshold=, {matched}, has several thresholds for {groups.describe(several)}. Keep one row for each "
                "group (cutoff() gives every tied point), or add the missing key to by=."
            )
        return np.append(value_at(of_row, coded.astype(np.int64), entries.count, -1), -1)[entry], matched


@dataclass(frozen=True)
class DirectionOfThresholds:
    """Stands for `direction=` where the thresholds have directions. `asked` is what the caller passed, or None."""

    thresholds: ThresholdTable
    asked: object


def for_groups(settings: Sequence[object], groups: Groups) -> tuple[list[object], Array]:
    """List the thresholds in use, and say which of them each group has at each setting, group by group."""
    values: list[object] = []
    places = []
    for used, place in (_at_one_setting(setting, groups) for setting in settings):
        places.append(place.astype(np.int64) + len(values))
        values += used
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
