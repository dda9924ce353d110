"""Read ratings from a table, past every guard."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Literal

import numpy as np
import polars as pl

from dfdiag.kernels.arrays import Array
from dfdiag.schema import cases, labels
from dfdiag.schema.errors import InputError, check_choice, listing, some, warn
from dfdiag.schema.groups import Groups, group_rows
from dfdiag.schema.lookalikes import Repeats
from dfdiag.schema.ratings import Ratings, per_column
from dfdiag.schema.scores import EXACT_IN_A_FLOAT, Scores, missing_rows
from dfdiag.schema.table import COMPUTED, SAMPLING, Query, Roles, Table
from dfdiag.schema.truth import read_truth

CasesFor = Literal["nothing", "counts", "clusters", "pairs"]


def default_keys(table: Table, roles: Roles) -> list[str]:
    """Choose the keys of ratings or marks: the caller's, or else whichever of modality and reader exist."""
    if not roles.is_stack:
        chosen = table.chosen_keys(roles.by)
        if chosen is not None:
            return chosen
        named = list(dict.fromkeys(filter(None, [roles.column(table, "modality"), roles.column(table, "reader")])))
        carried = Repeats(table, roles, named).carried_keys
        return sorted([*carried, *named], key=table.names.index) if carried else named
    # The stack's key is no column of the frame, but `by` may name it to say where it goes.
    by, stack = roles.by, roles.scores_as
    chosen = table.chosen_keys(by and [name for name in by if name != stack])
    other = roles.column(table, "reader" if stack == "modality" else "modality")
    keys = [name for name in [other] if name] if chosen is None else chosen
    keys.insert(by.index(stack) if by and stack in by else 0 if stack == "modality" else len(keys), stack)
    return keys


@dataclass(frozen=True)
class _Columns:
    """The roles, as names of the table's columns."""

    truth: str
    scores: list[str]
    keys: list[str]
    case: str | None
    unit: str | None
    weight: str | None
    readings: list[str]

    @classmethod
    def resolve(cls, table: Table, roles: Roles, keys: list[str]) -> "_Columns":
        if roles.lesion_by is not None:
            raise InputError("lesion_by= is for findings, and this frame holds ratings. Use by=, or match() first.")
        if roles.is_stack and (existing := roles.column(table, roles.scores_as)):
            other = "reader" if roles.scores_as == "modality" else "modality"
            raise InputError(
                f"A list of scores becomes the key {roles.scores_as!r}, but the frame has a column {existing!r} "
                f"already. If each score is a {other}, pass scores_as={other!r}. Else rename it, and name it in by=."
            )
        found = cls(
            truth=table.require(roles.truth, "truth"),
            scores=list(dict.fromkeys(table.require(name, "score") for name in some("score", roles.score))),
            keys=[key for key in keys if not (roles.is_stack and key == roles.scores_as)],
            case=roles.column(table, "case"),
            unit=None if roles.unit is None else table.require(roles.unit, "unit"),
            weight=None if roles.weight is None else table.require(roles.weight, "weight"),
            readings=roles.readings(table),
        )
        if found.unit and not found.case:
            raise InputError(f"unit={found.unit!r} tells apart one case's rows, but no column is the case. Pass case=.")
        return found

    @property
    def scope(self) -> list[str]:
        """The columns across which one id may mean different cases."""
        return [name for name in [*self.keys, self.unit] if name and name not in (*self.readings, self.case)]

    @property
    def of_truth(self) -> tuple[str, ...]:
        return tuple(name for name in [self.truth, self.case, *self.scope, *self.readings] if name)


@dataclass(frozen=True)
class _Rows:
    """The table's rows in use for each score column, one column after the other. None stands for all of them."""

    each: list[Array | None]
    height: int

    @cached_property
    def sizes(self) -> list[int]:
        return [self.height if rows is None else len(rows) for rows in self.each]

    @cached_property
    def stacked(self) -> Array | None:
        if len(self.each) == 1:
            return self.each[0]
        return np.concatenate([np.arange(self.height) if rows is None else rows for rows in self.each])

    @property
    def numbers(self) -> Array:
        return np.arange(self.height) if self.stacked is None else self.stacked

    def pick(self, values: pl.Series) -> pl.Series:
        return values if self.stacked is None else values.gather(self.stacked)

    def where(self, keep: Array) -> "_Rows":
        cuts = np.cumsum(self.sizes)[:-1]
        parts = zip(np.split(self.numbers, cuts), np.split(keep, cuts), strict=True)
        return _Rows([rows[kept] for rows, kept in parts], self.height)


def read_ratings(
    table: Table,
    roles: Roles,
    keys: list[str] | None = None,
    *,
    cases_for: CasesFor = "nothing",
    extra: Sequence[str] = (),
) -> Ratings:
    """Check and code the columns in use. Rows stay apart, with their case ids, only if the verb has a use for that.

    With `cases_for="counts"` the verb's result cannot show which rows were of one case, so that draws a warning.
    """
    keys = default_keys(table, roles) if keys is None else keys
    names = _Columns.resolve(table, roles, keys)
    directions = per_column("direction", roles.direction, [name.removesuffix(COMPUTED) for name in names.scores])
    for direction in directions:
        check_choice("direction", direction, ["higher", "lower"])

    repeats = Repeats(table, roles, names.keys, extra)
    carried = repeats.carried_keys
    mixed = [name for name in [*names.readings, *carried] if name not in names.keys or name in table.computed_keys]
    columns = [*names.keys, names.truth, *names.scores, *names.readings, *carried, names.weight, *extra]
    case = names.case if cases_for in ("clusters", "pairs") or names.unit else None
    apart = bool(case) or cases_for == "pairs"
    used = tuple(name for name in [*columns, *([case, names.unit] if apart else [])] if name)
    looks, checks = repeats.has_suspects or cases_for == "counts", bool(names.case and names.readings and not apart)
    table.announce([Query(used, not apart), *[repeats.query] * looks, *[Query(names.of_truth, True)] * checks])
    if not carried:
        repeats.warn(of_clusters=cases_for != "nothing")
    if cases_for == "counts" and roles.weight_type != SAMPLING:
        _warn_of_dependent_counts(repeats, mixed)
    whole_table, table = (table.load(used),) * 2 if apart else (table, table.merge(used))

    rows = _usable_rows(table, names, roles.missing)
    group, groups, source = _groups(table, names, keys, rows)
    positive, truth = read_truth(rows.pick(table.column(names.truth)), roles.positive)
    if names.case and names.readings:
        _check_truth_agrees(whole_table, names, names.case, roles.positive)
    copies, weight, whole = _weights(table, names.weight, rows, roles.weight_type == SAMPLING)
    if (mass := copies if weight is None else weight) is not None and not mass.all():
        # A row of weight 0 is no case, though its group stays in the result.
        kept = mass > 0
        rows, group, positive = rows.where(kept), group[kept], positive[kept]
        copies, weight = (None if values is None else values[kept] for values in (copies, weight))
    scores = [
        Scores(
            (values if own is None else values.gather(own)).alias(values.name.removesuffix(COMPUTED)),
            direction == "lower",
            table.is_ordered(values.name),
        )
        for values, own, direction in zip(map(table.column, names.scores), rows.each, directions, strict=True)
    ]
    ratings = Ratings(
        groups,
        group,
        positive,
        truth,
        scores,
        source,
        copies,
        column=lambda name: rows.pick(table.column(table.require(name, name))),
        ids=rows.pick(table.column(case)) if case else None,
        row=rows.stacked if cases_for == "pairs" else None,
        unit=names.unit,
        mixed_readings=mixed,
        whole=whole,
        weight=weight,
        rows_are_units=roles.is_stack and not names.unit,
    )
    if names.unit:
        ratings.check_read_once()
    return ratings


def _warn_of_dependent_counts(repeats: Repeats, mixed: list[str]) -> None:
    case = repeats.case
    pooled = [name for name in mixed if repeats.varies(name, [case] if case else [])]
    outcome = "The counts are right, but metrics() of them would take the rows for independent, and be too sure."
    if pooled:
        warn(f"Several readings ({listing(pooled)}) are pooled. {outcome} Group by them, or use mrmc() on the ratings.")
    elif case and repeats.recurs(case):
        warn(f"Some cases in {case!r} have several rows. {outcome} For intervals, use metrics() on the ratings.")


def _groups(table: Table, names: _Columns, keys: list[str], rows: _Rows) -> tuple[Array, Groups, Array]:
    """Return each row's group, the groups, and each group's score column."""
    columns = {key: rows.pick(table.key(key)) for key in names.keys}
    if len(keys) == len(columns):
        group, groups = group_rows(list(columns.values()), rows.sizes[0])
        return group, groups, np.zeros(groups.count, dtype=np.int64)
    (stack,), shown = {*keys} - {*columns}, [name.removesuffix(COMPUTED) for name in names.scores]
    sorted_names = pl.Series(stack, shown, dtype=pl.Enum(sorted(shown)))
    columns[stack] = sorted_names.gather(np.repeat(np.arange(len(shown)), rows.sizes))
    group, groups = group_rows([columns[key] for key in keys], sum(rows.sizes))
    groups = Groups(tuple(key.cast(pl.String) if key.name == stack else key for key in groups.keys))
    return group, groups, groups[stack].cast(pl.Enum(shown)).to_physical().to_numpy()


def report_missing(name: str, count: int, total: int, where: str, missing: str) -> None:
    found = f"Column {name!r} is missing in {count:,} of {total:,} rows{where}."
    if missing == "raise":
        raise InputError(f"{found} Fill them in, or pass missing='drop' to leave them out.")
    warn(f"{found} They were dropped.")


def _usable_rows(table: Table, names: _Columns, missing: str) -> _Rows:
    """For each score column, find the rows that have both a truth and a score."""
    gaps = {name: gap for name in [names.truth, *names.scores] if (gap := missing_rows(table.column(name))) is not None}
    for name, gap in gaps.items():
        if table.multiplicity is not None:
            report_missing(name, table.multiplicity[gap].sum(), table.multiplicity.sum(), "", missing)
        elif names.case:
            report_missing(name, gap.sum(), len(gap), f" ({cases.name_cases(table.column(names.case), gap)})", missing)
        else:
            report_missing(name, gap.sum(), len(gap), f" (at {listing(np.flatnonzero(gap), gap.sum())})", missing)
    own_gaps = [[gaps[name] for name in (names.truth, score) if name in gaps] for score in names.scores]
    usable = [np.flatnonzero(~reduce(np.logical_or, own)) if own else None for own in own_gaps]
    return _Rows(usable, len(table.column(names.truth)))


def _check_truth_agrees(table: Table, names: _Columns, case: str, positive: object) -> None:
    scope, table = names.scope, table.merge(names.of_truth)
    gap = missing_rows(table.column(names.truth))

    def known(values: pl.Series) -> pl.Series:
        return values if gap is None else values.filter(~gap)

    diseased, _ = read_truth(known(table.column(names.truth)), positive, quiet=True)
    within, between = [known(table.key(name)) for name in scope], [known(table.column(n)) for n in names.readings]
    cases.check_truth_agrees(names.truth, diseased, known(table.column(case)), within, between)


def read_amounts(values: pl.Series, what: str) -> Array:
    """Read weights or counts: as integers if all are whole and their sum is exact, else as floats."""
    values = labels.nulled(values)
    numeric = values.dtype.is_numeric() or values.dtype in (pl.Boolean, pl.Null)
    amounts = values.cast(pl.Float64).to_numpy() if numeric else np.full(len(values), np.nan)
    bad = ~(np.isfinite(amounts) & (amounts >= 0))
    if bad.any():
        raise InputError(
            f"Column {values.name!r} holds {listing(values.filter(bad).head(3))} in {bad.sum():,} of {len(bad):,} "
            f"rows. Pass {what} that are finite numbers, 0 or more."
        )
    whole = (amounts == np.rint(amounts)).all() and amounts.sum() < EXACT_IN_A_FLOAT
    return amounts.astype(np.int64) if whole else amounts


def _weights(table: Table, name: str | None, rows: _Rows, sampling: bool) -> tuple[Array | None, Array | None, bool]:
    """Give the cases that each row stands for, its sampling weight, and whether the first are whole."""
    copies = None if table.multiplicity is None else table.multiplicity[rows.numbers]
    if name is None:
        return copies, None, True
    weights = read_amounts(rows.pick(table.column(name)), "weights")
    if sampling:
        return copies, weights.astype(np.float64), True
    return weights if copies is None else weights * copies, None, weights.dtype.kind == "i"
