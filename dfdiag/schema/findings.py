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
from dfdiag.kernels.arrays import Array, any_at, sum_by, value_at, varies_within
from dfdiag.schema.columns import cases, labels
from dfdiag.schema.columns.amounts import read_amounts
from dfdiag.schema.columns.cases import CaseIndex, Dependence
from dfdiag.schema.columns.groups import Groups, group_rows
from dfdiag.schema.columns.lookalikes import Repeats
from dfdiag.schema.columns.lookup import lookup
from dfdiag.schema.columns.scores import Scores
from dfdiag.schema.columns.table import Roles, Table
from dfdiag.schema.columns.thresholds import DirectionOfThresholds, for_groups
from dfdiag.schema.columns.truth import as_binary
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
        stated = _numbers(self.column(COCO_RANK)).gather(rows).cast(pl.Float64, strict=False).fill_null(0).fill_nan(0)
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


def findings_keys(table: Table, roles: Roles) -> list[str]:
    """List the keys left of `case`, then those that `by` adds."""
    if not is_findings(table):
        raise InputError("This verb takes findings. Make them with marks.diag.match(truth).")
    if absent := [name for name in COLUMNS if name not in table.names]:
        raise InputError(f"These findings lack the columns {listing(absent)}. Keep every column that match() gives.")
    chosen = table.chosen_keys(roles.by) or []
    return list(dict.fromkeys([*table.keys_before("case"), *chosen, *roles.fold_columns(table)]))


def read_findings(
    table: Table,
    roles: Roles,
    keys: list[str] | None = None,
    *,
    extra: Sequence[str] = (),
) -> Findings:
    """Check that every case is whole, and code the lesions and false marks."""
    default = findings_keys(table, roles)
    keys = default if keys is None else keys
    _check_ratings_options(table, roles)
    lesion_by = [table.require(name, "lesion_by") for name in roles.lesion_by or []]
    leading, readings = table.keys_before("case"), roles.readings(table)
    people = Repeats(table, replace(roles, case=None), keys, extra).clusters_like() if roles.case is None else []
    ranked = [COCO_RANK] if COCO_RANK in table.names else []
    table = table.load([*keys, *leading, *COLUMNS, *readings, *lesion_by, *people, *ranked, *extra])

    ids = table.column("case")
    case, distinct = labels.encode_labels(ids)
    group, groups = group_rows([table.key(name) for name in keys], len(ids))
    owner, owner_group, owner_case = codes.combine(group, case, len(distinct))
    owner = owner.astype(np.int64, copy=False)
    _check_whole(table, owner, len(owner_group), [name for name in keys if name not in leading])

    outcome, diseased = read_outcomes(table.column("outcome")), _diseased(table.column("diseased"))
    if shared := [name for name in readings if name in keys]:
        scope = [groups[name].gather(owner_group) for name in keys if name not in shared and name != "case"]
        between = [groups[name].gather(owner_group) for name in shared]
        per_case = value_at(owner, diseased, len(owner_group))
        cases.check_truth_agrees("diseased", per_case, distinct.gather(owner_case), scope, between)
    case_index = CaseIndex(groups.count, owner_group, owner_case, any_at(owner[diseased], len(owner_group)))
    if not (outcome == CLEAR).any():
        _check_clear_cases_were_kept(case_index)
    marked = (outcome == HIT) | (outcome == FALSE_MARK)
    again = np.flatnonzero(outcome == DUPLICATE)
    again = again[labels.nulled(table.column("score").gather(again)).is_not_null().to_numpy()]
    rank, levels = _ranks(table, marked | any_at(again, len(marked)))
    lesions, false = np.flatnonzero(outcome <= MISS), np.flatnonzero(outcome == FALSE_MARK)
    mixed = [name for name in readings if name not in keys]
    case_row = value_at(owner, np.arange(len(owner)), len(owner_group))
    dependences = [cases.pooled_readings(_pooled(table, mixed, marked, group, groups.count, case), mixed)]
    dependences += [
        Dependence(
            cases.recurring(owner_group, groups.count, table.column(name).gather(case_row)),
            f"one id in the unused column {name!r} has several cases",
            f"Call match() with case={name!r} or, if the cases are independent, pass case='case' here.",
        )
        for name in people
    ]
    findings = Findings(
        groups,
        case_index,
        levels,
        lesion_owner=owner[lesions],
        lesion_rank=rank[lesions],
        lesion_weight=read_amounts(_numbers(table.column("weight").gather(lesions)), "weights").astype(np.float64),
        lesion_highest=lambda: _with_duplicates(table.column("lesion"), owner, rank, lesions, again),
        false_owner=owner[false],
        false_rank=rank[false],
        dependences=dependences,
        mixed_readings=mixed,
        column=table.column,
        lesion_row=lesions,
        case_row=case_row,
        row_owner=owner,
        named_keys=table.chosen_keys(roles.by) or [],
        false_row=false if ranked else None,
    )
    return _split_lesions(findings, lesion_by) if lesion_by else findings


def _check_ratings_options(table: Table, roles: Roles) -> None:
    direction = roles.direction
    if isinstance(direction, DirectionOfThresholds):
        if direction.thresholds.lower.any():
            raise InputError(
                "threshold= has the direction 'lower', and in findings higher scores are more suspicious. "
                "Pass thresholds of these scores."
            )
        direction = direction.asked or "higher"
    given = {"direction": direction != "higher"} | {
        name: getattr(roles, name) is not None for name in ("weight", "positive", "unit")
    }
    if any(given.values()):
        raise InputError(
            f"{next(name for name in given if given[name])}= is for ratings, and this frame holds findings. Leave it "
            "out: higher scores are more suspicious, and lesions are weighted through match(lesion_weight=)."
        )
    if roles.score != "score" or roles.truth != "truth":
        raise InputError("Findings keep their scores in 'score' and their truth in 'diseased'. Leave out both names.")
    if roles.case is not None and table.require(roles.case, "case") != "case":
        raise InputError(f"The cases of findings are settled by match(). Call that with case={roles.case!r}.")
    roles.check_unused(table, "findings")


def _check_whole(table: Table, owner: Array, count: int, added_keys: list[str]) -> None:
    stated = _numbers(table.column("case_rows"))
    expected = (stated if stated.dtype == pl.Int64 else stated.cast(pl.Float64)).to_numpy()
    actual = sum_by(owner, None, count).take(owner)
    broken = actual != expected
    if not broken.any():
        return
    which = cases.name_cases(table.column("case"), broken)
    if (actual > expected).any():
        raise InputError(
            f"The findings have more rows for {which} than 'case_rows' says. Keep every key left of 'case', and "
            "add one when you stack findings."
        )
    cause = f"Either by={added_keys!r} splits a case, or rows" if added_keys else "Rows"
    raise InputError(
        f"The findings have fewer rows for {which} than 'case_rows' says. {cause} were filtered out by score, outcome "
        "or a lesion column, which would bias every rate. Keep cases whole: use threshold= to cut scores, and "
        "lesion_by= for subgroups of lesions."
    )


def _check_clear_cases_were_kept(case_index: CaseIndex) -> None:
    """Refuse readings that differ in their normal cases alone, as they do after a filter on `outcome != "clear"`."""
    times_read = np.bincount(case_index.case)[case_index.case]
    diseased, normal = times_read[case_index.diseased], times_read[~case_index.diseased]
    if len(diseased) and diseased.min() == diseased.max() > normal.min(initial=diseased[0]):
        raise InputError(
            "No case is 'clear', and some readings lack normal cases that others have. If those rows were filtered "
            "out, put them back: every rate of false marks needs them. If those readings never took place, keep the "
            "cases that all have read, or analyse one reading at a time."
        )


def read_outcomes(values: pl.Series) -> Array:
    """Give each outcome's place in OUTCOMES."""
    outcome = values.cast(pl.String).cast(pl.Enum(OUTCOMES), strict=False)
    if outcome.null_count():
        unknown = values.filter(outcome.is_null()).unique().sort()
        raise InputError(f"Column 'outcome' holds {listing(unknown)}. Use only {listing(OUTCOMES, most=6)}.")
    return outcome.to_physical().to_numpy()


def _diseased(values: pl.Series) -> Array:
    diseased = None if labels.nulled(values).null_count() else as_binary(values)
    if diseased is None:
        raise InputError(f"Column 'diseased' holds {listing(values.unique())}. Use only true and false.")
    return diseased


def _numbers(values: pl.Series) -> pl.Series:
    """Read numbers that a CSV reader left as text, as polars does when a column starts with many nulls."""
    if values.dtype != pl.String:
        return values
    numbers = values.cast(pl.Float64, strict=False)
    return numbers if numbers.null_count() == values.null_count() else values


def _ranks(table: Table, marked: Array) -> tuple[Array, Scores]:
    values = labels.nulled(_numbers(table.column("score").filter(marked)))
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


def _with_duplicates(ids: pl.Series, owner: Array, rank: Array, lesions: Array, duplicates: Array) -> Array:
    highest = rank[lesions]
    if len(duplicates) and len(lesions):
        known, wanted = ([pl.Series(owner[rows]), ids.gather(rows)] for rows in (lesions, duplicates))
        lesion = lookup(known, wanted)
        lesion = np.where(lesion < 0, lookup(known[:1], wanted[:1]), lesion)  # any of its case's, if it names none
        np.maximum.at(highest, lesion[lesion >= 0], rank[duplicates][lesion >= 0])
    return highest


def _pooled(table: Table, mixed: list[str], marked: Array, group: Array, n_groups: int, case: Array) -> Array:
    readings = [table.column(name).filter(marked) for name in mixed]
    return cases.pooled_groups(group[marked], n_groups, readings, case[marked])


def _split_lesions(findings: Findings, names: list[str]) -> Findings:
    """Give each subgroup of lesions its own copy of every case and false mark."""
    twice = [name for name in names if name in findings.groups.names]
    if twice:
        raise InputError(f"Column {twice[0]!r} is a key already. Name it in by= or in lesion_by=, not in both.")
    row = findings.lesion_row
    level, levels = group_rows([findings.column(name).gather(row) for name in names], len(row))
    case_index, count = findings.case_index, levels.count
    size = len(case_index.group)
    group = (case_index.group * count + np.arange(count)[:, None]).ravel()
    order = codes.stable_order(group, findings.groups.count * count)
    entry, original = np.argsort(order), order % max(size, 1)
    outer, inner = np.divmod(np.arange(findings.groups.count * count), max(count, 1))
    return replace(
        findings,
        groups=Groups(findings.groups.take(outer).keys + levels.take(inner).keys),
        case_index=CaseIndex(len(outer), group[order], case_index.case[original], case_index.diseased[original]),
        lesion_owner=entry[level.astype(np.int64) * size + findings.lesion_owner],
        false_owner=entry[(np.arange(count)[:, None] * size + findings.false_owner).ravel()],
        false_rank=np.tile(findings.false_rank, count),
        false_row=None if findings.false_row is None else np.tile(findings.false_row, count),
        dependences=[one._replace(groups=one.groups[outer]) for one in findings.dependences],
        case_row=findings.case_row[original],
    )
