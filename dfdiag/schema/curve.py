"""Curves: a row for each point."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from dfdiag.errors import InputError
from dfdiag.kernels import codes, segments
from dfdiag.kernels.arrays import Array, any_at, sum_by
from dfdiag.kernels.polylines import Polylines, slack
from dfdiag.schema.columns import labels
from dfdiag.schema.columns.groups import Groups, group_rows
from dfdiag.schema.columns.table import Table
from dfdiag.schema.curve_kinds import KINDS, Kind, shared_kind
from dfdiag.schema.results.kinds import Result, read_as, read_floats
from dfdiag.schema.results.provenance import CORRECTIONS, SCORE_COLUMN, Provenance

# Saving to a spreadsheet costs a number its last digit.
ROUNDING = 1e-12
# The columns that describe a whole curve.
OF_CURVES = ("interval", "ci_level", "direction", "clustered", "last", SCORE_COLUMN, *CORRECTIONS)


@dataclass(frozen=True)
class Curves:
    """Checked curves in drawing order. The last key is `curve`, so one frame may hold several kinds."""

    groups: Groups
    lines: Polylines
    kind: Kind
    result: Result
    # The result's row for each point.
    rows: Array

    @property
    def table(self) -> Table:
        return self.result.table

    @property
    def kinds(self) -> list[str]:
        return self.groups["curve"].unique(maintain_order=True).to_list()

    @property
    def averaged(self) -> bool:
        return self.result.has("n_curves")

    @property
    def point_columns(self) -> list[str]:
        """List the table's columns that describe a point."""
        known = (*self.kind.columns, *self.kind.band, self.kind.beside, *self.kind.spread, *self.kind.details)
        return [name for name in self.result.columns if name in known]

    @cached_property
    def provenance(self) -> Provenance:
        return Provenance.of(self.result).merged(segments.owners(self.lines.offsets), self.groups.count, self.rows)

    @property
    def corrections(self) -> dict[str, pl.Series]:
        """Give the columns that say what each curve was adjusted or corrected for."""
        return {name: self._of_each(name) for name in CORRECTIONS if self.result.has(name)}

    def _of_each(self, name: str) -> pl.Series:
        return self.result.texts(name).gather(self.rows[self.lines.offsets[:-1]])

    @property
    def origin(self) -> dict[str, pl.Series]:
        """Give the columns that say how each curve was made, for a result that keeps its thresholds."""
        columns = self.provenance.columns() | self.corrections
        if self.result.has(SCORE_COLUMN):
            columns[SCORE_COLUMN] = self._of_each(SCORE_COLUMN)
        return columns

    @cached_property
    def cut_at(self) -> Array:
        """Give the x at which each FROC curve was cut short, by the column `last`; infinity if it is whole."""
        if not self.result.has("last"):
            return np.full(self.groups.count, np.inf)
        owner, stated = segments.owners(self.lines.offsets), labels.blanked(self.column("last")).is_not_null()
        ended, says = (
            any_at(owner[rows], self.groups.count) for rows in (self.result.flags("last")[self.rows], stated.to_numpy())
        )
        return np.where(says & ~ended & self.lines.defined, segments.last(self.lines.x, self.lines.offsets), np.inf)

    def require_uncut(self, what: str, reach: Array | float = np.inf) -> None:
        """Refuse to read a curve at or past a cut. `reach` is the largest x that `what` reads on each curve."""
        if (short := np.isfinite(self.cut_at) & (reach + slack(self.cut_at) >= self.cut_at)).any():
            raise InputError(
                f"The curve in {self.groups.describe(short)} was cut short, as no row has 'last' true, and {what} "
                "needs the points from the cut on. Keep all of its rows."
            )

    def refuse_stretch(self, verb: str) -> None:
        if self.kind.shape == "stretch":
            raise InputError(
                f"{verb}() has no meaning for a summary ROC curve, which spans only the studies' range and has no "
                "thresholds. Read it with at(), or report the summary point that pool() gives."
            )

    def require_rising(self, verb: str) -> None:
        self.refuse_stretch(verb)
        if self.kind.shape == "steps":
            raise InputError(
                f"{verb}() would join a precision-recall curve's points with straight lines, which flatters it. "
                "Use metrics(metric='average_precision') on the ratings."
            )
        if self.kind.shape == "free":
            raise InputError(f"{verb}() has no meaning for a curve of {self.kind.y.column!r}. Use its rows, or plot().")

    def column(self, name: str) -> pl.Series:
        return labels.nulled(self.table.column(name)).gather(self.rows)

    def threshold(self) -> pl.Series:
        if not self.result.has("threshold"):
            return pl.Series("threshold", dtype=pl.Float64).clear(len(self.rows))
        values = self.column("threshold")
        return values.cast(pl.Float64) if values.null_count() == len(values) else values

    @cached_property
    def adjusted(self) -> Array:
        """Flag the curves adjusted for covariates: only they are clustered with no threshold, and no average."""
        if not (self.result.has("threshold") and self.provenance.clustered.any()):
            return np.zeros(self.groups.count, dtype=bool)
        counted = ~(np.isnan(self.result.numbers("tp")) & np.isnan(self.result.numbers("n_curves")))[self.rows]
        known = counted | self.threshold().is_not_null().to_numpy()
        lacking = ~any_at(segments.owners(self.lines.offsets)[known], self.groups.count)
        return lacking & self.provenance.clustered & self.lines.defined

    def require_thresholds(self, what: str) -> None:
        if (adjusted := self.adjusted).any():
            raise InputError(
                f"The curve in {self.groups.describe(adjusted)} has no thresholds, which {what} needs: if it is "
                "adjusted for covariates, each stratum has its own. Read it with at(fpr=), or trace each stratum's "
                "curve with by=."
            )

    def attainable(self) -> Array:
        """Flag the points that a reader can operate at: all but the end of an AFROC curve's closing line."""
        owner, has_threshold = segments.owners(self.lines.offsets), self.threshold().is_not_null().to_numpy()
        smooth = ~any_at(owner[has_threshold], self.groups.count) & (not self.result.has("tp"))
        return has_threshold | segments.changes(owner) | smooth[owner] | (not self.result.has("threshold"))


def read_curves(table: Table, by: object = None) -> Curves:
    """Sort each curve's points, and check that they make one whole curve."""
    if (result := read_as(table, "curve")) is None:
        raise InputError("This verb takes a curve frame, as roc(), froc() or afroc() give. There is no column 'curve'.")
    result, keys = result.keyed(by)
    table, keys = result.table, [name for name in keys if name != "curve"]
    names = table.column("curve").cast(pl.String)
    kind = shared_kind(names.unique().to_list(), result.columns)
    group, groups = group_rows([*map(table.key, keys), names], len(names))
    x, y = (read_floats(table.column(name)) for name in kind.columns)
    # Precision rises and falls, so it is the false positives that order a vertical step.
    second = y if kind.shape != "steps" else result.numbers("fp") if result.has("fp") else -y
    has_threshold = np.zeros(len(x), dtype=bool)
    if result.has("threshold"):
        has_threshold = labels.nulled(table.column("threshold")).is_not_null().to_numpy()
    rows = _drawing_order(group, groups.count, x, second, has_threshold)
    lines = Polylines(segments.from_owners(group, groups.count), x[rows], y[rows])
    curves = Curves(groups, lines, kind, result, rows)
    _check_whole(curves, second[rows], has_threshold[rows])
    return curves


def _drawing_order(group: Array, count: int, x: Array, y: Array, has_threshold: Array) -> Array:
    same = group[1:] == group[:-1]
    if (group[1:] >= group[:-1]).all() and (~same | ((x[1:] >= x[:-1]) & (y[1:] >= y[:-1]))).all():
        return np.arange(len(x))
    # Of points that coincide, the origin comes first, and the end of a closing line last.
    order = np.lexsort((has_threshold == ((x == 0) & (y == 0)), y, x))
    return order[codes.stable_order(group[order], count)]


def _check_whole(curves: Curves, second: Array, has_threshold: Array) -> None:
    lines, count, shape = curves.lines, curves.groups.count, curves.kind.shape
    owner, ends = segments.owners(lines.offsets), lines.offsets[1:] - 1

    def flagged(rows: Array) -> Array:
        return any_at(owner[rows], count)

    def refuse(chosen: Array, problem: str, remedy: str) -> None:
        if chosen.any():
            raise InputError(f"The curve in {curves.groups.describe(chosen)} {problem}. {remedy}")

    undefined = np.isnan(lines.x + lines.y)
    defined = flagged(~undefined)
    whole = "Keep all of a curve's points; for a part of it use area(fpr=(low, high)) or at()."
    unused = [
        name for name in curves.table.names if name not in (*curves.groups.names, *curves.point_columns, *OF_CURVES)
    ]
    stacked = "It seems to be several curves. " + (
        f"If {' or '.join(map(repr, unused))} tells them apart, name it in by= or move it left of 'curve'."
        if unused
        else "Add a key left of 'curve' that tells them apart."
    )
    refuse(defined & flagged(undefined), "has some points with missing coordinates", stacked)
    if shape != "rising":
        refuse(flagged(~segments.changes(owner, lines.x, second)), "repeats a point", stacked)
    else:
        origins = sum_by(owner[(lines.x == 0) & (lines.y == 0) & ~has_threshold], None, count)
        refuse(defined & (origins > 1), "has more than one origin", stacked)
        refuse(defined & (origins == 0), "has no origin", whole)
    if shape == "rising" or (shape == "steps" and curves.result.has("fp")):
        back = np.append(False, np.diff(second) < -ROUNDING) & ~segments.changes(owner)
        refuse(defined & flagged(back), "goes back", stacked)
    for name in curves.kinds:
        for axis, values in ((KINDS[name].x, lines.x), (KINDS[name].y, lines.y)):
            short = (curves.groups["curve"] == name).to_numpy() & (np.abs(values[ends] - 1) > ROUNDING)
            refuse(short & (axis.span == "whole" and not curves.result.has("fn")), "does not end at a rate of 1", whole)
