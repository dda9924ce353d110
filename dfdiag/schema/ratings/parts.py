"""The two-class problems in a table: one, or one for each score column, class or label."""

from functools import reduce
from itertools import compress

import numpy as np
import polars as pl

from dfdiag.errors import DroppedRowsWarning, InputError, check_choice, listing, warn
from dfdiag.kernels.arrays import Array
from dfdiag.schema.columns import cases, classes, labels
from dfdiag.schema.columns.groups import Groups
from dfdiag.schema.columns.scores import Scores, missing_rows
from dfdiag.schema.columns.table import COMPUTED, Roles, Table
from dfdiag.schema.columns.thresholds import DirectionOfThresholds
from dfdiag.schema.columns.truth import Truth, read_truth
from dfdiag.schema.ratings.ratings import per_column
from dfdiag.schema.ratings.stacking import Stack, rows_of
from dfdiag.schema.results.provenance import DIRECTIONS


def report_missing(
    name: str, count: int, total: int, where: str, missing: str, remedy: str = "", more: str = ""
) -> None:
    problem = f"Column {name!r} is missing in {count:,} of {total:,} rows{where}."
    if missing == "raise":
        raise InputError(f"{problem} Fill them in, or pass missing='drop'{remedy} to leave them out.{more}")
    warn(f"{problem} They were dropped.", DroppedRowsWarning)


class Parts:
    """`key` names the parts, if they are stacked. `rows` has those in use for each."""

    def __init__(self, table: Table, roles: Roles, truths: list[str], scores: list[str], case: str | None) -> None:
        self._table, self._roles, self._truths, self._scores, self._case = table, roles, truths, scores, case
        self.are_classes = isinstance(roles.score, dict) or roles.labels is not None
        each, height = self._usable_rows(), len(table.column(scores[0]))
        self.key: pl.Series | None = None
        # The score columns of the classes in `exclude`. They are no labels, but a row may still be called one.
        self._is_rival = np.zeros(len(scores), dtype=bool)
        if roles.is_top:
            each = each[:1]
            classes.warn_unless_they_sum_to_one([rows_of(table.column(name), each[0]) for name in scores])
        elif isinstance(roles.score, dict):
            key = classes.as_labels(list(roles.score), "score=")
            self._is_rival = ~classes.included(key, roles.exclude)
            self.key, each = key.filter(~self._is_rival), each[: (~self._is_rival).sum()]
            classes.warn_unless_they_sum_to_one([rows_of(table.column(name), each[0]) for name in scores])
        elif roles.labels is not None:
            truth, predicted = (rows_of(table.column(name), each[0]) for name in (truths[0], scores[0]))
            self.key = classes.classes_seen(truth, predicted, roles.labels)
            self.key = self.key.filter(classes.included(self.key, roles.exclude))
            each *= len(self.key)
        elif roles.new_key is not None:
            shown = [name.removesuffix(COMPUTED) for name in (scores if roles.is_stack else truths)]
            self.key = classes.as_labels(shown, "The list of columns").alias(roles.new_key)
        if not each:
            raise InputError("The frame has no rows, and so no classes. Check the filter that made it.")
        self.rows = Stack(each, height)

    def _usable_rows(self) -> list[Array | None]:
        """For each score column, find the rows that have it and a truth that is not excluded."""
        table, roles = self._table, self._roles
        truths = self._truths if len(self._truths) > 1 else self._truths * len(self._scores) or [""] * len(self._scores)
        left_out = {name: classes.excluded(table.column(name), roles.exclude) for name in self._truths}
        gaps: dict[str, Array | None] = {"": None}
        times = [] if roles.time is None else [table.require(roles.time, "time")]
        # An unverified row needs neither a truth nor a score.
        unverified = None if roles.verified_by is None or not self._truths else missing_rows(table.column(truths[0]))
        needed = [*zip(truths, truths, strict=True), *zip(self._scores, truths, strict=True)]
        for name, truth in [*needed, *((name, truths[0]) for name in times)]:
            if name not in gaps:
                gap, out = missing_rows(table.column(name)), left_out.get(truth)
                gap = gap if gap is None or unverified is None else gap & ~unverified
                gaps[name] = gap = gap if gap is None or out is None else gap & ~out
                if gap is not None and gap.any():
                    self._report(name, gap)
        each = []
        for score, truth in zip(self._scores, truths, strict=True):
            # Rival classes are compared on the same rows.
            flagged = [left_out.get(truth), gaps[truth], *map(gaps.get, self._scores if self.are_classes else [score])]
            unusable = [rows for rows in [*flagged, *map(gaps.get, times)] if rows is not None and rows.any()]
            each.append(np.flatnonzero(~reduce(np.logical_or, unusable)) if unusable else None)
        return each

    def _report(self, name: str, gap: Array) -> None:
        frequency, count, total = self._table.multiplicity, gap.sum(), len(gap)
        if frequency is not None:
            count, total, where = frequency[gap].sum(), frequency.sum(), ""
        elif self._case:
            where = f" ({cases.name_cases(self._table.column(self._case), gap)})"
        else:
            where = f" (at {listing(np.flatnonzero(gap), count)})"
        of_a_label = name in self._truths and len(self._truths) > 1
        may_be_unverified = name in self._truths and self._roles.new_key != classes.LABEL and not self._roles.cohort
        more = " If they were not verified, that is biased: name what led to verification with verified_by=."
        remedy = " or exclude=[None]" * of_a_label
        report_missing(name, count, total, where, self._roles.missing, remedy, more * may_be_unverified)

    def positives(self) -> tuple[Array, Truth]:
        table, roles, each = self._table, self._roles, self.rows.each
        if roles.is_top and isinstance(roles.score, dict):
            levels = classes.as_labels(list(roles.score), "score=")
            coded = classes.classes_of_columns(self.rows.pick(table.column(self._truths[0])), levels)
            return coded == self._of_classes(self.rows).argmax(axis=0), Truth([1], [0])
        if self.key is not None and self.are_classes:
            truth = rows_of(table.column(self._truths[0]), each[0])
            coded = (classes.class_codes if roles.labels is not None else classes.classes_of_columns)(truth, self.key)
            return (coded == np.arange(len(self.key))[:, None]).ravel(), Truth([1], [0])
        if len(self._truths) == 1:
            return read_truth(self.rows.pick(table.column(self._truths[0])), roles.positive)
        columns = (rows_of(table.column(name), rows) for name, rows in zip(self._truths, each, strict=True))
        by_label = [
            read_truth(values, roles.positive, advice=" To leave some out, pass exclude=.") for values in columns
        ]
        return np.concatenate([positive for positive, _ in by_label]), by_label[0][1]

    def scores(self, rows: Stack, groups: Groups, source: Array) -> tuple[list[Scores], list[Scores]]:
        """Read each part's scores, and those of excluded classes.

        `rows` may be fewer than those that were usable. `source` has each group's part.
        """
        if self._roles.is_top:
            return [Scores(pl.Series("top", self._of_classes(rows).max(axis=0)))], []
        table, shown = self._table, [name.removesuffix(COMPUTED) for name in self._scores]
        stated = self._roles.direction
        asked = stated.asked if isinstance(stated, DirectionOfThresholds) else stated
        directions = [
            check_choice("direction", one, DIRECTIONS) if one is not None else None
            for one in per_column("direction", asked, shown)
        ]
        if isinstance(stated, DirectionOfThresholds):
            # With labels=, every part reads the one column of predicted classes.
            column = np.flatnonzero(~self._is_rival)[source % len(shown)]
            directions = stated.thresholds.directions(groups, column, shown, directions)
        lower = [direction == "lower" for direction in directions]
        if self.key is not None and self._roles.labels is not None:
            if lower[0]:
                raise InputError("A predicted class has no direction. Leave out direction=.")
            coded = classes.class_codes(rows_of(table.column(self._scores[0]), rows.each[0]), self.key)
            return [Scores(pl.Series(shown[0], coded == place)) for place in range(len(self.key))], []
        each = rows.each[:1] * len(shown) if self._is_rival.any() else rows.each
        read = [
            Scores(self._filled(rows_of(table.column(name), in_use)).alias(alias), is_lower, table.is_ordered(name))
            for name, alias, in_use, is_lower in zip(self._scores, shown, each, lower, strict=True)
        ]
        return list(compress(read, ~self._is_rival)), list(compress(read, self._is_rival))

    def _of_classes(self, rows: Stack) -> Array:
        """Give the scores as classes by rows."""
        direction = self._roles.direction
        if (direction.asked if isinstance(direction, DirectionOfThresholds) else direction) not in (None, "higher"):
            raise InputError("labels='top' takes the largest score. Leave out direction=.")
        return np.array([Scores(rows.pick(self._table.column(name))).as_given for name in self._scores])

    def _filled(self, scores: pl.Series) -> pl.Series:
        """Give an unverified row that has no score another's. It weighs nothing, so any will do."""
        if self._roles.verified_by is None or missing_rows(scores) is None:
            return scores
        filled = labels.blanked(scores).fill_null(strategy="forward").fill_null(strategy="backward")
        return pl.zeros(len(scores), eager=True) if filled.has_nulls() else filled
