"""Cohorts in which some rows' truth is lost: to the end of follow-up, or because nobody verified it."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from dfdiag.errors import InputError, InterpretationWarning, listing, some, warn
from dfdiag.kernels.arrays import Array
from dfdiag.kernels.losses import Censoring, Verification
from dfdiag.schema.columns import labels
from dfdiag.schema.columns.groups import Groups, group_rows
from dfdiag.schema.columns.scores import missing_rows
from dfdiag.schema.columns.table import Roles, Table
from dfdiag.schema.columns.truth import Truth, is_misspelt, read_truth
from dfdiag.schema.ratings.stacking import Stack

HORIZON = "horizon"


@dataclass(frozen=True)
class FollowUp:
    """Each row's time and status, and its group's horizon. A row with neither flag had a competing event."""

    time: Array
    event: Array
    censored: Array
    horizon: Array

    @property
    def lost(self) -> Array:
        return self.censored & (self.time < self.horizon)

    @property
    def place(self) -> Array:
        """What decides the steps that a row is in."""
        return np.minimum(self.time, self.horizon)

    steps = Censoring


@dataclass(frozen=True)
class Verified:
    """Which rows were not verified, and each row's number among the `strata`."""

    lost: Array
    place: Array
    strata: Groups
    # The lost rows that have no score. Theirs in the ratings is a filler.
    unscored: Array

    steps = Verification


Cohort = FollowUp | Verified


def cohort_columns(table: Table, roles: Roles) -> list[str]:
    """Name the column of times, or those that verification depended on."""
    if roles.time is not None:
        return [table.require(roles.time, "time")]
    return list(dict.fromkeys(table.require(name, "verified_by") for name in roles.verified_by or []))


def at_horizons(
    horizons: list[float], rows: Stack, group: Array, groups: Groups, source: Array
) -> tuple[Stack, Array, Groups, Array]:
    """Repeat each part's rows for each horizon, which becomes the last key."""
    if HORIZON in groups.names:
        raise InputError(
            f"The key {HORIZON!r} is about to be added, and the frame is grouped by one. Rename that first."
        )
    count = len(horizons)
    outer, inner = np.divmod(np.arange(groups.count * count), count)
    whole = all(isinstance(horizon, int) for horizon in horizons)
    key = pl.Series(HORIZON, horizons if whole else [*map(float, horizons)])
    if count > 1:
        cuts = np.cumsum(rows.sizes)[:-1]
        first = np.split(group.astype(np.int64) * count, cuts)
        group = np.concatenate([(part + np.arange(count)[:, None]).ravel() for part in first])
        rows = Stack([np.tile(part, count) for part in np.split(rows.numbers, cuts)], rows.height)
    return rows, group, Groups((*groups.take(outer).keys, key.gather(inner))), source[outer]


def read_status(status: pl.Series, roles: Roles) -> tuple[Array, Array, Truth]:
    """Flag the rows that had the event, and those that were censored."""
    coded, levels = labels.encode_labels(status)
    has = f"Column {status.name!r} has the statuses {listing(levels, len(levels), most=10)}"
    if roles.censored is None and len(levels) > 1 + (
        1 if roles.positive is None else len(some("positive", roles.positive))
    ):
        raise InputError(
            f"{has}. Say which means that follow-up ended with no event, as in censored={levels[0]!r}, and which is "
            "the event, with positive=. Any other is then a competing event."
        )
    advice = " That is the event, and censored= the end of follow-up with none."
    event, truth = read_truth(status, roles.positive, advice=advice, many_normal=True)
    if roles.censored is None:
        if len(truth.normal) > 1:
            raise InputError(f"{has}. Say which means that follow-up ended, as in censored={truth.normal[0]!r}.")
        return event, ~event, truth
    places = {label: labels.position(levels, label) for label in some("censored", roles.censored)}
    # 0 is the usual code, and a small cohort may well have nobody censored.
    if absent := [label for label, place in places.items() if place is None and (label or labels.is_text(status))]:
        if any(is_misspelt(label, level) for label in absent for level in levels):
            raise InputError(f"{has}, but not {listing(absent)}. Pass one of those as censored=.")
        warn(f"{has}, but not {listing(absent)}. Check censored=.", InterpretationWarning)
    censored = np.isin(coded, [place for place in places.values() if place is not None])
    if (censored & event).any():
        raise InputError(f"{has}, and censored={roles.censored!r} is also the event. Name the event with positive=.")
    return event, censored, truth


def read_times(values: pl.Series) -> Array:
    if not (values.dtype.is_numeric() or values.dtype == pl.Null):
        raise InputError(
            f"Column {values.name!r} holds values such as {str(values.first())!r}. Pass as time= a number, the time "
            "from each case's entry, in the unit of horizon=. Divide a duration by one day to get its days."
        )
    time = values.cast(pl.Float64).to_numpy()
    if (negative := time < 0).any():
        raise InputError(
            f"Column {values.name!r} holds negative times, such as {listing(np.unique(time[negative])[:3])}. Pass as "
            "time= the time from each case's entry, which is 0 or more."
        )
    return time


def read_cohort(
    table: Table, roles: Roles, truth: str, scores: list[str], rows: Stack, group: Array, groups: Groups
) -> tuple[Array, Truth, Cohort]:
    """Flag the positive rows, and say which are lost. A lost row is not positive."""
    status, columns = rows.pick(table.column(truth)), [rows.pick(table.column(n)) for n in cohort_columns(table, roles)]
    if roles.time is not None:
        event, censored, read = read_status(status, roles)
        # A horizon is rounded as the times were, so that one of 0.1 ties with a time of 0.1.
        precision = pl.Float32 if columns[0].dtype == pl.Float32 else pl.Float64
        horizon = groups[HORIZON].cast(precision).cast(pl.Float64).to_numpy()
        follow_up = FollowUp(read_times(columns[0]), event, censored, horizon[group])
        return event & (follow_up.time <= follow_up.horizon), read, follow_up
    lost, positive = _missing(status), np.zeros(len(group), dtype=bool)
    positive[~lost], read = read_truth(status.filter(~lost), roles.positive)
    unscored = rows.join(lambda part: _missing(table.column(scores[part])))
    return positive, read, Verified(lost, *group_rows([*map(labels.blanked, columns)], len(group)), unscored)


def _missing(values: pl.Series) -> Array:
    gaps = missing_rows(values)
    return np.zeros(len(values), dtype=bool) if gaps is None else gaps
