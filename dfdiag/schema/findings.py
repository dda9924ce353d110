"""Findings: a row for each lesion, each mark on no lesion, and each case with neither."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np
import polars as pl
import pyarrow as pa

from dfdiag.errors import InputError, listing
from dfdiag.kernels import codes, segments
from dfdiag.kernels.arrays import Array, any_at, value_at, varies_within
from dfdiag.schema.columns import cases, labels
from dfdiag.schema.columns.cases import CaseIndex, Dependence
from dfdiag.schema.columns.groups import Groups
from dfdiag.schema.columns.scores import Scores
from dfdiag.schema.columns.table import Table
from dfdiag.schema.columns.thresholds import for_groups
from dfdiag.schema.results.kinds import FINDINGS, Result, recognise
from dfdiag.schema.results.provenance import Provenance

COLUMNS = FINDINGS
OUTCOMES = ("hit", "miss", "false_mark", "duplicate", "ignored", "clear")
HIT, MISS, FALSE_MARK, DUPLICATE, IGNORED, CLEAR = range(len(OUTCOMES))
# The rank of a missed lesion, and of a case with no false mark. Marks rank from 1 up.
UNMARKED = 0
# Findings from COCO's files rank their marks in this column, from 1 for the highest, with no ties.
COCO_RANK = "coco_rank"


@dataclass(frozen=True)
class Findings:
    """Checked findings: the lesions and false marks, each owned by an entry of the case index."""

    kind: ClassVar[str] = "findings"
    whole: ClassVar[bool] = True
    clustered: ClassVar[bool] = True
    sampled: ClassVar[bool] = False

    groups: Groups
    case_index: CaseIndex
    # The distinct scores in ascending order: rank r is levels[r - 1].
    levels: Scores
    lesion_owner: Array
    lesion_rank: Array
    lesion_weight: Array
    # Ranks each lesion's highest mark. Under a rule that ignores scores, a duplicate can outscore the hit.
    lesion_highest: Callable[[], Array]
    false_owner: Array
    false_rank: Array
    # Which groups get no interval, and why. The first reason is always that readings are pooled.
    dependences: Sequence[Dependence]
    mixed_readings: Sequence[str]
    # Reads another column of the frame; then the frame's row for each lesion, one for each entry of the
    # case index, and each row's entry before any split by lesion.
    column: Callable[[str], pl.Series]
    lesion_row: Array
    case_row: Array
    row_owner: Array
    # The keys that the caller named, which an average keeps apart.
    named_keys: Sequence[str] = ()
    # The frame's row for each false mark, if the frame has the column `COCO_RANK`.
    false_row: Array | None = None

    @cached_property
    def pooled(self) -> Array:
        """Flag the groups that get no interval."""
        return cases.any_of(self.dependences, self.groups.count)

    @cached_property
    def highest_false(self) -> Array:
        """Rank each case's highest false mark."""
        highest = np.full(len(self.case_index.group), UNMARKED, dtype=np.int64)
        np.maximum.at(highest, self.false_owner, self.false_rank)
        return highest

    def provenance(self, owner: Array | None = None) -> Provenance:
        """Flag the clustered groups. `owner` has each counted item's case; by default, of lesions and false marks."""
        owner = np.concatenate([self.lesion_owner, self.false_owner]) if owner is None else owner
        group, count = self.case_index.group, self.groups.count
        clustered = self.pooled | any_at(group[np.bincount(owner, minlength=len(group)) > 1], count)
        return Provenance(np.zeros(count, dtype=bool), np.ones(count, dtype=bool), clustered)

    def beside_no_mark(self, ranks: Array) -> Array:
        """Rank a mark that scores minus infinity as unmarked, since in the areas the two tie."""
        lowest = self.levels.oriented[:1]
        return np.where(ranks == 1, UNMARKED, ranks) if (lowest == -np.inf).any() else ranks

    def least_ranks(self, threshold: object) -> Array:
        """Find, for each group, the lowest rank that meets its threshold; with None, every mark does."""
        values, place = for_groups([threshold], self.groups)
        below = [0 if value is None else np.count_nonzero(~self.levels.meet(value)) for value in values]
        return 1 + np.array(below, dtype=np.int64)[place]

    def cut(self, threshold: object) -> "Findings":
        """Take away the marks below each group's threshold."""
        least = self.least_ranks(threshold)[self.case_index.group]
        kept, found = self.false_rank >= least[self.false_owner], self.lesion_rank >= least[self.lesion_owner]
        lesion_rank = np.where(found, self.lesion_rank, UNMARKED)
        return replace(
            self,
            lesion_rank=lesion_rank,
            false_owner=self.false_owner[kept],
            false_rank=self.false_rank[kept],
            false_row=None if self.false_row is None else self.false_row[kept],
        )

    def untied(self) -> "Findings":
        """Rank marks of equal score by `COCO_RANK`, if there is one. The ranks then no longer index `levels`."""
        if self.false_row is None:
            return self
        rank = np.concatenate([self.lesion_rank, self.false_rank])
        marked = np.flatnonzero(rank != UNMARKED)
        rows = np.concatenate([self.lesion_row, self.false_row])[marked]
        stated = from_text(self.column(COCO_RANK)).gather(rows).cast(pl.Float64, strict=False).fill_null(0).fill_nan(0)
        # Marks that have none, as in findings stacked with these, stay tied.
        turn, turns = _densify_repeats(-stated.to_numpy())
        rank[marked] = _densify_repeats(rank[marked] * len(turns) + turn)[0].astype(np.int64) + 1
        return replace(self, lesion_rank=rank[: len(self.lesion_rank)], false_rank=rank[len(self.lesion_rank) :])

    def thresholds(self, settings: Sequence[object]) -> pl.Series:
        values, place = for_groups(settings, self.groups)
        return self.levels.thresholds(values).gather(place)

    def describes_cases(self, name: str) -> bool:
        """Say whether a column is constant within each case, and not merely about its lesions."""
        values = labels.nulled(self.column(name))
        if values.dtype.is_nested() or values.dtype == pl.Object:
            return False
        normal = values.gather(self.case_row[~self.case_index.diseased])
        if len(normal) and normal.null_count() == len(normal):
            return False
        return not varies_within(self.row_owner, labels.encode(values)[0], len(values)).any()


def is_findings(table: Table, *, or_a_part: bool = True) -> bool:
    """Say whether a table has the columns that `match` gives or, with `or_a_part`, is what is left of those."""
    result = recognise(table)
    return result is not None and result.kind == "findings" and (or_a_part or result.has(*COLUMNS))


def counts_marks(tables: Result) -> bool:
    """Say whether any of some loaded 2x2 tables came from findings, and so has no true negatives."""
    return tables.has("tn", "fp_per_case") and bool(np.isnan(tables.numbers("tn")).any())


def refuse_counts_of_marks(tables: Result) -> None:
    if counts_marks(tables):
        raise InputError(
            "These tables count hits, false marks and misses, so they have no true negatives and show no cases. Ask "
            "the findings, as in findings.diag.metrics(metric=['lesion_sensitivity', 'ppv', 'f1'], threshold=0.5), "
            "or call highest_rating() before confusion() for tables of cases."
        )


def read_outcomes(values: pl.Series) -> Array:
    """Give each outcome's place in OUTCOMES."""
    outcome = values.cast(pl.String).cast(pl.Enum(OUTCOMES), strict=False)
    if outcome.null_count():
        unknown = values.filter(outcome.is_null()).unique().sort()
        raise InputError(f"Column 'outcome' holds {listing(unknown)}. Use only {listing(OUTCOMES, most=6)}.")
    return outcome.to_physical().to_numpy()


def from_text(values: pl.Series) -> pl.Series:
    """Read numbers that a CSV reader left as text, as polars does when a column starts with many nulls."""
    if values.dtype != pl.String:
        return values
    numbers = values.cast(pl.Float64, strict=False)
    return numbers if numbers.null_count() == values.null_count() else values


def rank_marks(table: Table, marked: Array) -> tuple[Array, Scores]:
    values = labels.nulled(from_text(table.column("score").filter(marked)))
    if values.null_count():
        raise InputError(f"Column 'score' is missing for {values.null_count():,} marks. Run match() again.")
    scores = Scores(values, ordered=table.is_ordered("score"))
    coded, distinct = (_densify_repeats if "iou" in table.names else _densify)(scores.oriented)
    rank = np.full(len(marked), UNMARKED - 1, dtype=np.int64)
    rank[marked] = coded
    rank += 1
    return rank, Scores(scores.shown(distinct))


def _densify(values: Array) -> tuple[Array, Array]:
    """Code values as `codes.densify` does, with a quicker sort of floats."""
    if values.dtype.kind != "f":
        return codes.densify(values)
    order = segments.argsort(values, np.array([0, len(values)]))
    ascending = values.take(order)
    first = segments.changes(ascending)
    return value_at(order, np.cumsum(first) - 1, len(order)), ascending[first]


def _densify_repeats(values: Array) -> tuple[Array, Array]:
    """Code values that recur, as a mark's score does at every overlap. Hashing them first leaves few to sort."""
    if values.dtype.kind not in "fi" or values.itemsize < 4:
        return codes.densify(values)
    hashed = pa.array(values).dictionary_encode()
    coded, distinct = _densify(hashed.dictionary.to_numpy())
    return coded.take(hashed.indices.to_numpy()), distinct
