"""A frame or a labelled Series of thresholds, as a table."""

from collections.abc import Sequence

import pandas as pd
import polars as pl

from dfdiag.boundary.evaluating import PANDAS_EXPRESSION
from dfdiag.boundary.tables import as_table, is_frame
from dfdiag.errors import InputError, listing
from dfdiag.schema.columns import labels
from dfdiag.schema.columns.table import DeferredTable, Roles, Table, fold
from dfdiag.schema.columns.thresholds import ThresholdTable
from dfdiag.schema.results.kinds import CELLS, recognise
from dfdiag.schema.results.provenance import DIRECTIONS, SCORE_COLUMN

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


def check_marker(thresholds: ThresholdTable, table: Table, roles: Roles, score: object) -> None:
    """Refuse thresholds that were chosen for another marker. `score` is the argument as the caller gave it."""
    given, keys = thresholds.table, table.grouped_by or roles.by
    if roles.new_key and given.find(roles.new_key, thresholds.keys):
        return  # each score column finds its own rows
    if keys is not None and not isinstance(table, DeferredTable):
        _check_modality(thresholds, table, roles, keys)
    entries = [*score.values()] if isinstance(score, dict) else score if isinstance(score, list | tuple) else [score]
    if all(map(_is_column, entries)):
        used = list(roles.scores)
    else:  # a computed score may be any marker
        used = [
            name for entry, held in zip(entries, roles.scores, strict=False) if (name := _copied(entry, held, table))
        ]
    column, chosen_for = _markers(thresholds, table)
    for name in filter(table.find, used):
        if others := [other for other in chosen_for if fold(other) != fold(name)]:
            raise InputError(
                f"threshold= was chosen for {listing(others)}, as its column {column!r} says, and not for {name!r}. "
                f"Pass only the cutoff of {name!r}. If they are one marker under two names, drop that column."
            )


def _is_column(given: object) -> bool:
    return given.meta.is_column_selection() if isinstance(given, pl.Expr) else isinstance(given, str | int)


def _copied(given: object, held: str, table: Table) -> str | None:
    """Name the frame's column that a score is, as `df["psa"]` is. `held` is the column that has the score's values."""
    if _is_column(given):
        return held
    if isinstance(given, PANDAS_EXPRESSION):
        return next((name for name in table.names if repr(given) == f"col({name!r})"), None)
    if isinstance(table, DeferredTable) or not isinstance(given, pd.Series | pl.Series) or given.name is None:
        return None
    name = table.find(str(given.name))
    return name if name and table.column(name).equals(table.column(held)) else None


def _held(table: Table, name: str) -> list[str]:
    return sorted(map(labels.spell, labels.blanked(table.column(name)).drop_nulls().unique()))


def _markers(thresholds: ThresholdTable, table: Table) -> tuple[str | None, list[str]]:
    """Find the column of the thresholds that names their score columns, and list those."""
    given = thresholds.table
    if (column := given.find(SCORE_COLUMN)) and (names := _held(given, column)):
        return column, names
    # A list of scores leaves their names in a key, which the frame itself lacks.
    for key in ("modality", "reader", "label"):
        if (column := given.find(key, thresholds.keys)) and not table.find(key):
            names = _held(given, column)
            if all(map(table.find, names)):
                return column, names
    return None, []


def _check_modality(thresholds: ThresholdTable, table: Table, roles: Roles, keys: Sequence[str]) -> None:
    """Refuse one modality's thresholds for another's rows, where the modality is no key to match them on."""
    name = roles.column(table, "modality")
    if name and not table.find(name, keys) and (key := thresholds.table.find(name, thresholds.keys)):
        chosen_for = _held(thresholds.table, key)
        if others := [modality for modality in _held(table, name) if modality not in chosen_for]:
            raise InputError(
                f"threshold= was chosen for the {key} {listing(chosen_for)}, and the frame holds {listing(others)}. "
                f"Pass their own cutoffs or, if they share one scale, drop the column {key!r} from it."
            )


def _is_a_list(index: pd.Index) -> bool:
    """Say whether an index labels no groups: it is the default one, or has the shares that `quantile` leaves."""
    return index.equals(pd.RangeIndex(len(index))) or (index.dtype.kind == "f" and 0 <= index.min() <= index.max() <= 1)
