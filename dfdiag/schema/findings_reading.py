"""Read a frame as `Findings`, and refuse one whose cases are not whole."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from dfdiag.errors import InputError, listing
from dfdiag.kernels import codes
from dfdiag.kernels.arrays import Array, any_at, sum_by, value_at
from dfdiag.schema.columns import cases, labels
from dfdiag.schema.columns.amounts import read_amounts
from dfdiag.schema.columns.cases import CaseIndex, Dependence
from dfdiag.schema.columns.groups import Groups, group_rows
from dfdiag.schema.columns.lookalikes import Repeats
from dfdiag.schema.columns.lookup import lookup
from dfdiag.schema.columns.table import Roles, Table
from dfdiag.schema.columns.thresholds import DirectionOfThresholds
from dfdiag.schema.columns.truth import as_binary
from dfdiag.schema.findings import (
    CLEAR,
    COCO_RANK,
    COLUMNS,
    DUPLICATE,
    FALSE_MARK,
    HIT,
    MISS,
    Findings,
    from_text,
    is_findings,
    rank_marks,
    read_outcomes,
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
    rank, levels = rank_marks(table, marked | any_at(again, len(marked)))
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
        lesion_weight=read_amounts(from_text(table.column("weight").gather(lesions)), "weights").astype(np.float64),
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
    stated = from_text(table.column("case_rows"))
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


def _diseased(values: pl.Series) -> Array:
    diseased = None if labels.nulled(values).null_count() else as_binary(values)
    if diseased is None:
        raise InputError(f"Column 'diseased' holds {listing(values.unique())}. Use only true and false.")
    return diseased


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
