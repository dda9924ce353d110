"""Columns that play a role under another name, such as `readerID`, and whether the rows repeat as that role would."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
import polars as pl

from dfdiag.errors import InputError, listing
from dfdiag.kernels.arrays import Array, any_at, varies_within
from dfdiag.schema.columns import cases, labels
from dfdiag.schema.columns.groups import Groups, group_rows
from dfdiag.schema.columns.lookup import lookup
from dfdiag.schema.columns.table import Query, Roles, Table

ID = "(id|ids|uid|no|nr|num|number|name|idx|index|code|key)"
PERSON = f"(patient|pat|pt|subject|subj|participant|person|individual|woman|animal|donor){ID}?|pid|mrn"
NAMES = {
    "modality": f"(modality|treatment|trt|method|technique|model|algorithm|algo|system|arm|condition|mode){ID}?",
    "reader": f"(reader|rdr|rater|observer|radiologist|pathologist|annotator|grader|reviewer|clinician|physician"
    f"|doctor|expert|interpreter|examiner|sonographer|endoscopist){ID}?",
    "repeat": f"(repeat|repetition|rep|replicate|seed|randomseed|randomstate|iteration|epoch|checkpoint|run|fold){ID}?",
    "case": f"{PERSON}|id|(case|exam|examination|accession){ID}?|(study|scan|series|image|img|slide|sample){ID}",
}
# The roles under whose values a case is read again.
READINGS = ("modality", "reader", "repeat")
# These often share out different cases evenly, so only an id can show that a case was read again under them.
SHARES_OUT = (
    f"(fold|run|arm|condition|group|subgroup|cohort|site|center|centre|hospital|sex|gender|split|dataset|study){ID}?"
)
# These tell apart one case's rows, so they are no keys even where they stand left of the case.
PARTS = f"(unit|eye|side|laterality|breast|lesion|nodule|region|segment|vessel|slice|tooth){ID}?"
# With no more values than this, `pT` is a tumour's stage, and `exam` a kind of examination.
ALSO_CATEGORIES, MOST_CATEGORIES = "pt|exam|examination", 12
# A lazy or Dask frame is judged by the cases whose ids sort first, so that looking takes bounded memory.
MOST_ROWS = 1_000_000


@lru_cache(4096)
def is_named_like(name: str, pattern: str) -> bool:
    return re.fullmatch(pattern, re.sub(r"[\W_]", "", name).lower()) is not None


def lookalikes(names: Sequence[str], role: str) -> list[str]:
    """Pick the names that could mean a role, in any letter case and with a suffix such as `id`."""
    return [name for name in names if is_named_like(name, NAMES[role])]


@dataclass(frozen=True)
class Repeats:
    """What a table's unused columns show about its groups, which `keys` define."""

    table: Table
    roles: Roles
    keys: Sequence[str]
    # Columns that cannot be a role's, apart from those that `roles` names.
    taken: Collection[str] = ()

    @cached_property
    def case(self) -> str | None:
        return self.roles.column(self.table, "case")

    @cached_property
    def _truth(self) -> str | None:
        return self.table.find(self.roles.truths[0])

    @cached_property
    def _unit(self) -> list[str]:
        return [] if self.roles.unit is None else [self.table.require(self.roles.unit, "unit")]

    @cached_property
    def _readings(self) -> list[str]:
        return self.roles.readings(self.table)

    @cached_property
    def _unused(self) -> list[str]:
        given = (name for name in [self.roles.weight, *self.roles.truths, *self.roles.scores] if name is not None)
        used = {*self.keys, *self.taken, *self._readings, *self._unit, self.case, self._truth}
        used |= set(map(self.table.find, given))
        return [name for name in self.table.names if name not in used]

    @cached_property
    def _named(self) -> dict[str, list[str]]:
        named = {role: lookalikes(self._unused, role) for role in NAMES}
        if self.case:  # only a person can hold several cases, and not if the caller has chosen
            named["case"] = [n for n in named["case"] if self.roles.case is None and is_named_like(n, PERSON)]
        return named

    @cached_property
    def _leading(self) -> list[str]:
        """The unused columns that `highest_rating` would have written as keys."""
        names, plain = self.table.names, self.roles.score == "score" and self._truth == "truth" and not self._unit
        start = names.index("case") if plain and self.case == "case" else 0
        is_laid_out_so = names[start : start + 3] == ["case", "truth", "score"]
        leading = names[:start] if is_laid_out_so else []
        return [name for name in leading if name in self._unused and not is_named_like(name, PARTS)]

    @property
    def query(self) -> Query:
        # The ids lead, so that whole cases are kept.
        names = [self.case, *self._named["case"], *self._unit, *(n for role in READINGS for n in self._named[role])]
        names += [*self._leading, *self._readings, self._truth, *(self.table.grouped_by or ()), *self.keys]
        return Query(tuple(name for name in names if name and name in self.table.names), True, MOST_ROWS)

    @property
    def has_suspects(self) -> bool:
        return any(self._named.values())

    @property
    def possible_cases(self) -> list[str]:
        """The unused columns that could be the case, going by their names alone."""
        return self._named["case"]

    @cached_property
    def _rows(self) -> Table:
        return self.table.merge(self.query.names, MOST_ROWS)

    @cached_property
    def _key_columns(self) -> list[pl.Series]:
        rows = self._rows
        return [rows.key(name) for name in self.keys if name in (*rows.names, *(rows.grouped_by or ()))]

    @cached_property
    def _grouping(self) -> tuple[Array, Groups]:
        return group_rows(self._key_columns, len(self._rows.column(self.query.names[0])))

    def _frame(self, ids: Sequence[str], *others: str) -> pl.DataFrame:
        """Give the keys and these columns, under numbers, for the rows that have all the `ids`."""
        rows = self._rows
        columns = [*(labels.blanked(rows.column(name)) for name in ids), *self._key_columns, *map(rows.column, others)]
        frame = pl.DataFrame({str(place): values for place, values in enumerate(columns)})
        return frame.drop_nulls(frame.columns[: len(ids)]) if ids else frame

    def _distinct(self, ids: Sequence[str], *others: str) -> int:
        frame = self._frame(ids, *others)
        return frame.n_unique() if frame.width and frame.height else 1

    def named_like(self, role: str) -> list[str]:
        """List the unused columns that have a role's name, and hold labels that it could have."""
        return [name for name in self._named[role] if _holds_labels(self._rows.column(name), role)]

    def recurs(self, case: str, *within: str) -> bool:
        """Say whether an id has several rows in one group, which the columns `within` do not tell apart."""
        if self._rows.multiplicity is not None:
            known = labels.blanked(self._rows.column(case)).is_not_null().to_numpy()
            if (self._rows.multiplicity[known] > 1).any():
                return True
        return self._distinct([case], *within) < self._frame([case]).height

    def varies(self, name: str, ids: Sequence[str] = (), *within: str) -> bool:
        """Say whether a column has several values in one group or, given `ids`, for one case in it."""
        return self._distinct(ids, *within, name) > self._distinct(ids, *within)

    def has_blanks(self, name: str) -> bool:
        return labels.blanked(self._rows.column(name)).has_nulls()

    def readings_like(self, role: str) -> list[str]:
        """List the unused columns that look like one of READINGS, and under which cases were read again."""
        return [name for name in self.named_like(role) if self._read_again(name, role).any()]

    def _read_again(self, name: str, role: str) -> Array:
        """Flag the groups of `_grouping` in which cases were read under several values of a column."""
        (group, seen), rows = self._grouping, self._rows
        ids = [self.case] if self.case else self.named_like("case")
        id_columns = [labels.blanked(rows.column(one)) for one in [*ids, *self._unit] if ids]
        within = [pl.Series(group), *id_columns, *map(rows.column, self._readings)]
        entry, entries = group_rows(within, len(group), check_spelling=False)
        again = varies_within(entry, labels.encode(rows.column(name))[0], entries.count)[entry]
        for values in id_columns:
            again &= values.is_not_null().to_numpy()
        flags = any_at(group[again], seen.count)
        if ids or not flags.any() or (role != "repeat" and is_named_like(name, role + ID)):
            return flags
        return flags & self._has_the_same_classes(name) & (not is_named_like(name, SHARES_OUT))

    def _has_the_same_classes(self, name: str) -> Array:
        """With no ids, the sign of cases read again is that each value has the same number of each class."""
        (group, seen), rows = self._grouping, self._rows
        if self._truth is None:
            return np.ones(seen.count, dtype=bool)
        classes = [rows.column(one) for one in [*self._readings, self._truth]]
        return cases.equally_many(group, seen.count, classes, rows.column(name), rows.multiplicity)

    def groups_read_again(self, groups: Groups) -> dict[str, tuple[str, Array]]:
        """Give each unused column under which cases were read again its role, and the groups in which they were."""
        flagged = {name: (role, self._read_again(name, role)) for role in READINGS for name in self.named_like(role)}
        return {name: (role, self._placed(flags, groups)) for name, (role, flags) in flagged.items() if flags.any()}

    def groups_with_clusters(self, name: str, groups: Groups) -> Array:
        """Flag the groups in which an id of this column has several cases or, with no case column, several rows."""
        (group, seen), rows = self._grouping, self._rows
        if self.case is None:
            return self._placed(cases.recurring(group, seen.count, rows.column(name), rows.multiplicity), groups)
        ids = labels.blanked(rows.column(name))
        entry, entries = group_rows([pl.Series(group), ids], len(group), check_spelling=False)
        several = varies_within(entry, labels.encode(rows.column(self.case))[0], entries.count)[entry]
        return self._placed(any_at(group[several & ids.is_not_null().to_numpy()], seen.count), groups)

    def _placed(self, flags: Array, groups: Groups) -> Array:
        """Carry flags over from the groups of `_grouping` to those of a result."""
        seen = self._grouping[1]
        place = lookup(seen.keys, [groups[name] for name in seen.names]) if seen.keys else np.zeros(groups.count, int)
        # A group whose ids all sort past MOST_ROWS is taken to be like the others.
        return np.append(flags, flags.any())[place]

    def clusters_like(self) -> list[str]:
        """List the unused columns that look like the case, and of which one id has several independent rows."""
        named = self.named_like("case")
        if self.case:
            return [name for name in named if self.varies(self.case, [name], *self._readings)]
        if named and self._rows.multiplicity is None:
            named = [name for name in named if not _all_differ(self._rows.column(name))]
        return [name for name in named if self.recurs(name, *self._readings)]

    def clustered(self, groups: Groups, mixed: Sequence[str]) -> Array:
        """Flag the groups in which an id has several rows or, if there are no ids, readings are pooled.

        `mixed` names the columns of readings that are not keys.
        """
        ids = [name for name in [self.case, *self.named_like("case")] if name]
        readings = [] if self.case else list(mixed)
        if not (ids or readings):
            return np.zeros(groups.count, dtype=bool)
        rows, multiplicity = self._rows, self._rows.multiplicity
        if multiplicity is None:
            ids = [name for name in ids if not _all_differ(rows.column(name))]
        if not (ids or readings):
            return np.zeros(groups.count, dtype=bool)
        group, seen = self._grouping
        flags = np.logical_or.reduce(
            [cases.recurring(group, seen.count, rows.column(name), multiplicity) for name in ids]
            + [cases.varying(group, seen.count, rows.column(name)) for name in readings]
        )
        return self._placed(flags, groups)

    @cached_property
    def carried_keys(self) -> list[str]:
        """List the keys of a result of `highest_rating` under which its cases were read again."""
        if not self._leading or self._rows.column("truth").dtype != pl.Boolean:
            return []
        if self.varies("truth", ["case"], *self._readings):  # eyes or regions, then
            return []
        # A key's values hold several cases, and a row's own number does not.
        keys = [name for name in self._leading if self.varies("case", [name])]
        return keys if any(self.varies(name, ["case"], *self._readings) for name in keys) else []


def _all_differ(ids: pl.Series) -> bool:
    """Say quickly whether every row has a different id, as it mostly has."""
    if ids.dtype.is_integer():
        return len(labels.encode(ids)[1]) == len(ids)
    return ids.head(100_000).is_unique().all() and ids.n_unique() == len(ids)


def _holds_labels(values: pl.Series, role: str) -> bool:
    """Say whether values could be a role's labels. A `model` may hold scores instead, and a `patient` yes or no."""
    if values.dtype.is_nested() or values.dtype == pl.Object:
        return False
    if values.dtype.is_float() and (np.modf(values.fill_nan(0).fill_null(0).to_numpy())[0] != 0).any():
        return False
    few = MOST_CATEGORIES if is_named_like(values.name, ALSO_CATEGORIES) else 2
    return role != "case" or values.head(1000).n_unique() > few or values.n_unique() > few


def adopt(table: Table, roles: Roles, keys: Sequence[str], wanted: Sequence[str], needed: Collection[str]) -> Roles:
    """Give each `wanted` role that has no column the unused one that looks like it.

    The rows must repeat as that role's would, unless the role is `needed` or the name is plain, as `readerID` is.
    """
    for role in wanted:
        if roles.column(table, role) is not None:
            continue
        repeats = Repeats(table, roles, keys)
        fitting = [] if role == "case" else repeats.readings_like(role)
        fitting = fitting or [n for n in repeats.named_like(role) if role in needed or is_named_like(n, role + ID)]
        if len(fitting) == 1:
            roles = replace(roles, **{role: fitting[0]})  # type: ignore[arg-type]
        elif fitting and role != "case":
            raise InputError(f"The columns {listing(fitting)} could each be the {role}. Name one with {role}=.")
    return roles
