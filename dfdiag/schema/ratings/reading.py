"""Read ratings from a table, past every guard."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from dfdiag.errors import InputError, InterpretationWarning, some
from dfdiag.kernels.arrays import Array
from dfdiag.schema.columns import cases, labels
from dfdiag.schema.columns.amounts import read_amounts
from dfdiag.schema.columns.classes import LABEL, excluded
from dfdiag.schema.columns.groups import Groups, group_rows
from dfdiag.schema.columns.lookalikes import Repeats
from dfdiag.schema.columns.scores import missing_rows
from dfdiag.schema.columns.table import SAMPLING, Query, Roles, Table
from dfdiag.schema.columns.truth import Truth, read_truth
from dfdiag.schema.ratings import unnamed
from dfdiag.schema.ratings.cohorts import at_horizons, cohort_columns, read_cohort
from dfdiag.schema.ratings.pairing import paired_scores
from dfdiag.schema.ratings.parts import Parts
from dfdiag.schema.ratings.ratings import Ratings
from dfdiag.schema.ratings.stacking import Stack, rows_of

TruthAs = Literal["binary", "classes", "absent"]
CasesFor = Literal["nothing", "counts", "clusters", "merged clusters", "pairs"]


def default_keys(table: Table, roles: Roles) -> list[str]:
    """Choose the keys of ratings or marks: the caller's, or else whichever of modality and reader exist."""
    # A new key is no column of the frame, but `by` may name it to say where it goes.
    by, new = roles.by, roles.new_key
    keys = table.chosen_keys(by and [name for name in by if name != new])
    if keys is None:
        columns = (roles.column(table, role) for role in ("modality", "reader") if role != new)
        named = list(dict.fromkeys(filter(None, columns)))
        carried = [] if new else Repeats(table, roles, named).carried_keys
        keys = sorted([*carried, *named], key=table.names.index) if carried else named
    if new is not None:
        if new in keys:
            raise InputError(
                f"The key {new!r} is about to be added, and the frame is grouped by one. Rename that first."
            )
        keys.insert(by.index(new) if by and new in by else 0 if new == "modality" else len(keys), new)
    return list(dict.fromkeys([*keys, *roles.fold_columns(table)]))


@dataclass(frozen=True)
class _Columns:
    """The roles, as names of the table's columns."""

    truths: list[str]
    scores: list[str]
    keys: list[str]
    case: str | None
    unit: str | None
    weight: str | None
    readings: list[str]

    @classmethod
    def resolve(cls, table: Table, roles: Roles, keys: list[str], truth_as: TruthAs) -> "_Columns":
        if roles.lesion_by is not None:
            raise InputError("lesion_by= is for findings, and this frame holds ratings. Use by=, or match() first.")
        if roles.is_stack and (existing := roles.column(table, roles.scores_as)):
            other = "reader" if roles.scores_as == "modality" else "modality"
            raise InputError(
                f"A list of scores becomes the key {roles.scores_as!r}, but the frame has a column {existing!r} "
                f"already. If each score is a {other}, pass scores_as={other!r}. Else rename it, and name it in by=."
            )
        unused = truth_as == "absent" and roles.new_key != LABEL and roles.exclude is None
        scores = [table.require(name, "score") for name in some("score", roles.scores)]
        names = cls(
            truths=[] if unused and roles.truth == "truth" else [table.require(name, "truth") for name in roles.truths],
            scores=list(dict.fromkeys(scores)) if roles.is_stack else scores,
            keys=[key for key in keys if key != roles.new_key],
            case=roles.column(table, "case"),
            unit=None if roles.unit is None else table.require(roles.unit, "unit"),
            weight=None if roles.weight is None else table.require(roles.weight, "weight"),
            readings=roles.readings(table),
        )
        if unused:
            return replace(names, truths=[])
        by_class = isinstance(roles.score, dict)
        return names if by_class else replace(names, scores=paired_scores(names.truths, names.scores))

    @property
    def scope(self) -> list[str]:
        """The columns across which one id may mean different cases."""
        return [name for name in [*self.keys, self.unit] if name and name not in (*self.readings, self.case)]

    @property
    def of_truth(self) -> tuple[str, ...]:
        return tuple(name for name in [*self.truths, self.case, *self.scope, *self.readings] if name)


def read_ratings(
    table: Table,
    roles: Roles,
    keys: list[str] | None = None,
    *,
    cases_for: CasesFor = "nothing",
    extra: Sequence[str] = (),
    truth_as: TruthAs = "binary",
    averaged: bool = False,
) -> Ratings:
    """Check and code the columns in use. Rows stay apart, with their case ids, only if the verb has a use for that.

    With `cases_for="counts"` the ids only show which groups are `dependent`. With `"clusters"` they are also kept.
    With `"merged clusters"` like rows of a case may be merged, and the verb honours `repeats`.
    Unless the truth is read as `"binary"`, every row counts as positive. If the labels are to be `averaged`, an id
    that is under several of them repeats.
    """
    keys = default_keys(table, roles) if keys is None else keys
    if roles.is_top and (truth_as != "binary" or cases_for == "pairs"):
        raise InputError(
            "With labels='top' each model has a truth of its own: whether it was right. Use metrics(), calibration() "
            "or roc(), with the models in by=."
        )
    names = _Columns.resolve(table, roles, keys, truth_as)
    extra = [*extra, *cohort_columns(table, roles)]
    repeats = Repeats(table, roles, names.keys, extra)
    carried = repeats.carried_keys
    mixed = [name for name in [*names.readings, *carried] if name not in names.keys or name in table.computed_keys]
    columns = [*names.keys, *names.truths, *names.scores, *names.readings, *carried, names.weight, *extra]
    keeps_ids, flags = cases_for not in ("nothing", "counts"), cases_for in ("counts", "clusters")
    needs_case = keeps_ids or bool(names.unit)

    def query(case: str | None) -> Query:
        apart = bool(names.unit) or cases_for == "pairs" or bool(case and cases_for == "clusters")
        return Query(
            tuple(name for name in [*columns, case, names.case if case else None, names.unit] if name), not apart
        )

    case = names.case if needs_case else None
    looks = repeats.has_suspects or (flags and bool(names.case or mixed))
    checks = bool(names.case and names.readings and names.truths)
    of_ids = replace(repeats, keys=[key for key in names.keys if key != LABEL]) if averaged else repeats
    table.announce(
        [
            *map(query, [case, *repeats.possible_cases * needs_case]),
            *[repeats.query, of_ids.query] * looks,
            *[Query(names.of_truth, True)] * (checks and not case),
        ]
    )
    clusters = of_ids.clusters_like() if needs_case else []
    inferred = unnamed.lone_case(of_ids, clusters)
    case = inferred or case
    if names.unit and not case:
        raise InputError(f"unit={names.unit!r} tells apart one case's rows, but no column is the case. Pass case=.")
    # A person's cases are its units, which a verb that pairs readings must tell apart.
    unit = names.case if inferred and names.case and cases_for == "pairs" and not roles.is_stack else names.unit
    used = query(case)
    whole_table, table = table, table.merge(used.names) if used.merged else table.load(used.names)

    parts = Parts(table, roles, names.truths, names.scores, names.case)
    rows = parts.rows
    if parts.key is None:
        coded = [table.coded_key(key) for key in keys]
        group, groups = group_rows([rows.pick(values) for values, _ in coded], rows.sizes[0])
        groups = Groups(tuple(decode(key) for (_, decode), key in zip(coded, groups.keys, strict=True)))
        source = np.zeros(groups.count, dtype=np.int64)
    else:
        key_columns, place = [table.key(key) for key in names.keys], keys.index(parts.key.name)
        group, groups, source = rows.groups(key_columns, parts.key, place, keep_empty=not roles.is_stack)
    is_binary = truth_as == "binary" or roles.new_key == LABEL
    has_losses = roles.time is not None or roles.verified_by is not None
    if has_losses and not is_binary:
        roles.refuse_cohort("a metric that needs no truth", "Leave it out.")
    if roles.time is not None:
        rows, group, groups, source = at_horizons(roles.horizons, rows, group, groups, source)
    is_read = is_binary and not has_losses
    positive, truth = parts.positives() if is_read else (np.ones(len(group), dtype=bool), Truth([1], [0]))
    if checks:
        as_classes = not is_binary or parts.are_classes or roles.time is not None
        _check_truth_agrees(table if case else whole_table, names, roles, as_classes=as_classes)
    merged = None if table.multiplicity is None else table.multiplicity[rows.numbers]
    frequency, weight, whole = _weights(
        table, names.weight, rows, None if case else merged, roles.weight_type == SAMPLING
    )
    repeated = merged if case and merged is not None and (merged > 1).any() else None
    if (mass := frequency if weight is None else weight) is not None and not mass.all():
        # A row of weight 0 is no case, though its group stays in the result.
        kept = mass > 0
        rows, group, positive = rows.where(kept), group[kept], positive[kept]
        frequency, weight, repeated = (
            None if values is None else values[kept] for values in (frequency, weight, repeated)
        )
    cohort = None
    if has_losses:
        positive, truth, cohort = read_cohort(table, roles, names.truths[0], names.scores, rows, group, groups)
    scores, rivals = parts.scores(rows, groups, source)
    suspected = unnamed.unnamed_readings(repeats, groups, mixed)
    if not keeps_ids:
        for flagged, reason, remedy in suspected:
            groups.warn(flagged, f"{reason}. {remedy}", InterpretationWarning)
    if inferred is None:
        suspected += unnamed.unsettled_clusters(of_ids, clusters, groups)
    elif not cases.any_of(suspected, groups.count).all():
        unnamed.report_case(inferred)
    ratings = Ratings(
        groups,
        group,
        positive,
        truth,
        scores,
        source,
        frequency,
        column=lambda name: rows.pick(table.column(table.require(name, name))),
        ids=rows.pick(table.column(case)) if case else None,
        row=rows.numbers if keeps_ids and parts.key is not None else None,
        unit=unit,
        mixed_readings=mixed,
        whole=whole,
        weight=weight,
        rows_are_units=roles.is_stack and not names.unit,
        largest_decides=isinstance(roles.score, dict) and not roles.is_top,
        rivals=rivals,
        repeats=repeated,
        dependent=repeats.clustered(groups, mixed) | cases.any_of(suspected, groups.count) if flags else None,
        suspected=[one for one in suspected if one.groups.any()],
        cohort=cohort,
    )
    if names.unit:
        ratings.check_read_once()
    return ratings


def _check_truth_agrees(table: Table, names: _Columns, roles: Roles, *, as_classes: bool) -> None:
    table = table.merge(names.of_truth)
    for truth in map(table.column, names.truths):
        gaps = [gap for gap in (missing_rows(truth), excluded(truth, roles.exclude)) if gap is not None]
        rows = np.flatnonzero(~np.logical_or.reduce(gaps)) if gaps else None
        values, ids = rows_of(truth, rows), rows_of(table.column(str(names.case)), rows)
        coded = labels.encode(values)[0] if as_classes else read_truth(values, roles.positive, quiet=True)[0]
        within = [rows_of(table.key(name), rows) for name in names.scope]
        cases.check_truth_agrees(
            truth.name, coded, ids, within, [rows_of(table.column(n), rows) for n in names.readings]
        )


def _weights(
    table: Table, name: str | None, rows: Stack, frequency: Array | None, sampling: bool
) -> tuple[Array | None, Array | None, bool]:
    """Give the cases that each row stands for, its sampling weight, and whether the first are whole."""
    if name is None:
        return frequency, None, True
    weights = read_amounts(rows.pick(table.column(name)), "weights")
    if sampling:
        return frequency, weights.astype(np.float64), True
    return weights if frequency is None else weights * frequency, None, weights.dtype.kind == "i"
