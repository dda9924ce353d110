"""What the verbs need from a caller's frame, whatever its library."""

import copy
import math
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple, Self, TypeVar

import polars as pl

from dfdiag.errors import (
    InputError,
    InterpretationWarning,
    as_list,
    check_choice,
    is_number,
    listing,
    nearest,
    some,
    warn,
)
from dfdiag.kernels.arrays import Array

# Ends the name of a column that an argument computes, where the frame has one of that name already.
COMPUTED = " (computed)"
SAMPLING = "sampling"
COHORTS = ("time", "verified_by", "adjust_for")
Partition = TypeVar("Partition")
Answer = TypeVar("Answer")
# Columns by name. That named `PART` says where each row goes next, in `DeferredTable.regroup`.
Arrays = dict[str, Array]
PART = "part"


class Query(NamedTuple):
    """Some columns: every row, or the distinct ones, perhaps only the `most` that sort first."""

    names: tuple[str, ...]
    merged: bool
    most: int | None = None


@lru_cache(maxsize=4096)
def fold(text: str) -> str:
    """Drop what typing tends to vary: letter case, spaces and a byte-order mark."""
    return re.sub(r"[\s\ufeff]", "", text).lower()


class Table(ABC):
    """Columns by name, as polars Series, converted only when asked for."""

    names: list[str]
    # The keys of a group-by, and those of them that are not simply a column.
    grouped_by: list[str] | None = None
    computed_keys: Sequence[str] = ()
    # How many of the caller's rows each row stands for, after `merge`.
    multiplicity: Array | None = None

    @abstractmethod
    def column(self, name: str) -> pl.Series: ...

    @abstractmethod
    def restore(self, result: pl.DataFrame, *others: "Table") -> Any:
        """Give a result to the caller in their own library, with the types that this table and `others` had."""

    def sources(self) -> Sequence["Table"]:
        """List the tables in memory that the columns came from."""
        return [self]

    def key(self, name: str) -> pl.Series:
        return self.column(name)

    def coded_key(self, name: str) -> tuple[pl.Series, Callable[[pl.Series], pl.Series]]:
        """Give something that sorts as the key does, and what turns its values into the key's."""
        return self.key(name), lambda values: values

    def is_ordered(self, name: str) -> bool:
        """Say whether an Enum column's order is the caller's own, and not just a way to sort."""
        return True

    def load(self, names: Sequence[str]) -> "Table":
        """Bring these columns into memory."""
        return self

    def merge(self, names: Sequence[str], most: int | None = None) -> "Table":
        """Bring the distinct rows of these columns into memory, with their multiplicity.

        A table that is not in memory yet may keep to the `most` that sort first.
        """
        return self

    def announce(self, queries: Sequence[Query]) -> None:  # noqa: B027
        """Say what `load` and `merge` will be asked for, to a table that can be read only once."""

    def find(self, name: object, among: Sequence[str] | None = None) -> str | None:
        """Look a column up by its exact name, or else in another letter case or spacing."""
        name, among = str(name), self.names if among is None else among
        if name in among:
            return name
        alike = [candidate for candidate in among if fold(candidate) == fold(name)]
        if len(alike) > 1:
            raise InputError(f"The columns {listing(alike)} could each be {name!r}. Rename or drop all but one.")
        return alike[0] if alike else None

    def require(self, name: object, argument: str, where: str = "The frame") -> str:
        column = self.find(name)
        if column is not None:
            return column
        close = nearest(name, self.names, argument).lstrip()
        remedy = close or f"Name the right one with {argument}=."
        if argument == "score" and not close:
            remedy += " For a column per test pass score=[...], and for one per reader add scores_as='reader'."
        if len(self.names) == 1 and re.search(r"[;\t,|]", self.names[0]):
            remedy = "It seems to have been read from a file with the wrong separator."
        raise InputError(f"{where} has no column {name!r}. Its columns are {listing(self.names, most=20)}. {remedy}")

    def chosen_keys(self, by: object) -> list[str] | None:
        """Return the keys that `by` or a group-by asks for; None if the caller left the choice to the verb."""
        if self.grouped_by is not None:
            if by is not None:
                raise InputError(f"The frame is already grouped by {listing(self.grouped_by)}. Leave out by=.")
            return list(self.grouped_by)
        return None if by is None else list(dict.fromkeys(self.require(name, "by") for name in as_list(by)))

    def keys_before(self, fixed: str) -> list[str]:
        """Return the keys of a result frame: the columns left of its first fixed one."""
        keys = self.names[: self.names.index(fixed)]
        stray = [name for name in keys if re.fullmatch(r"|index|level_\d+|Unnamed: \d+|__index_level_\d+__", name)]
        if stray:
            raise InputError(
                f"Column {stray[0]!r} looks like a saved row index, and would be taken for a key because it stands "
                f"left of {fixed!r}. Drop it, or save with to_csv(index=False)."
            )
        return keys


class TooManyRows(Exception):
    """A table has more distinct rows than it was `limited` to."""


class DeferredTable(Table):
    """Rows that are still on disk or on other machines, so that `load` or `merge` must come first."""

    # The most distinct rows that `merge` may bring into memory.
    limit: float = math.inf
    is_read_once = False

    def limited(self, limit: int) -> Self:
        table = copy.copy(self)
        table.limit = limit
        return table

    @abstractmethod
    def holds_numbers(self, name: str) -> bool: ...

    @abstractmethod
    def flattened(self, name: str) -> Self:
        """Make every value of a column of numbers 0, unless it is missing."""

    @abstractmethod
    def shuffle(
        self,
        names: Sequence[str],
        split: Callable[[Table], list[Partition]],
        resolve: Sequence[Callable[[list[Partition]], Answer]],
    ) -> list[Answer]:
        """Read every row once. `split` cuts each batch into a part for each of `resolve`, which joins its parts."""

    @abstractmethod
    def regroup(
        self,
        names: Sequence[str],
        start: Callable[[Table], Arrays],
        empty: Arrays,
        steps: Sequence[Callable[[Arrays], Arrays]],
        n_parts: int,
    ) -> Arrays:
        """Read every row once, through `start`, whose columns are like `empty`. Join what the last step gives.

        Before each step the rows are regrouped by `PART`, by way of the disk. The step then gets one part at a time.
        """

    @abstractmethod
    def _gather(self, query: Query) -> Table:
        """Fetch the rows. Merged ones have their number in the column `count_name`."""

    def column(self, name: str) -> pl.Series:
        raise RuntimeError("Columns fetched one by one might not line up. Call load() or merge() first.")

    def load(self, names: Sequence[str]) -> Table:
        return self._fetch(Query(tuple(names), False))

    def merge(self, names: Sequence[str], most: int | None = None) -> Table:
        return self._fetch(Query(tuple(names), True, most))

    def spare_name(self, name: str) -> str:
        return self.spare_name(f"_{name}") if name in self.names else name

    @property
    def count_name(self) -> str:
        return self.spare_name("rows")

    def _complete(self, query: Query) -> Query:
        return query._replace(names=tuple(dict.fromkeys([*query.names, *(self.grouped_by or [])])))

    def _fetch(self, query: Query) -> Table:
        query = self._complete(query)
        table = self._gather(query)
        table.names = [name for name in self.names if name in query.names]
        table.grouped_by, table.computed_keys = self.grouped_by, self.computed_keys
        return table


@dataclass(frozen=True)
class Roles:
    """The arguments that say which column is what. None means the role's own name, if there is such a column."""

    truth: str | list[str] = "truth"
    score: str | list[str] | dict[object, str] = "score"
    by: list[str] | None = None
    case: str | None = None
    reader: str | None = None
    modality: str | None = None
    unit: str | None = None
    positive: object = None
    direction: object = "higher"
    weight: str | None = None
    missing: str = "raise"
    lesion_by: list[str] | None = None
    scores_as: str = "modality"
    weight_type: str = "frequency"
    labels: object = None
    exclude: object = None
    time: str | None = None
    horizon: object = None
    censored: object = None
    verified_by: list[str] | None = None
    adjust_for: str | None = None
    folds: list[str] | None = None

    def __post_init__(self) -> None:
        check_choice("missing", self.missing, ["raise", "drop"])
        if check_choice("weight_type", self.weight_type, ["frequency", SAMPLING]) == SAMPLING and self.weight is None:
            raise InputError("weight_type='sampling' needs weight=, the column of inverse probabilities.")
        check_choice("scores_as", self.scores_as, ["modality", "reader"])
        if isinstance(self.truth, list) and not (isinstance(self.score, list) and len(self.score) == len(self.truth)):
            raise InputError(
                f"truth= lists {len(self.truth)} and score= {len(self.scores)}. Pass a list of score columns, one for "
                "each truth column. To give the truth's values, pass an array or a Series."
            )
        if self.is_top:
            if not isinstance(self.score, dict):
                raise InputError("labels='top' needs a dict of probability columns by class as score=.")
            self.refuse_cohort("labels='top'", "Leave out one of them.")
        elif self.labels is not None and not (isinstance(self.truth, str) and isinstance(self.score, str)):
            raise InputError("labels= goes with one column of true classes and one of predicted ones. Leave it out.")
        if self.positive is not None and (self.labels is not None or isinstance(self.score, dict)):
            raise InputError("Each class is set against the rest in turn, so leave out positive=.")
        if self.scores_as == "reader" and not self.is_stack:
            raise InputError("scores_as='reader' goes with a list of score columns, one for each reader.")
        self._check_cohort()

    def _check_cohort(self) -> None:
        if len(given := [f"{name}=" for name in COHORTS if getattr(self, name) is not None]) > 1:
            raise InputError(f"{' and '.join(given)} cannot be combined. Pass one of them.")
        if self.time is None and (idle := [n for n in ("horizon", "censored") if getattr(self, n) is not None]):
            raise InputError(f"{idle[0]}= needs time=, the column of times to the event or to the end of follow-up.")
        if self.time is not None and self.horizon is None:
            raise InputError("time= needs horizon=, the time by which an event makes a case positive, as in horizon=5.")
        if self.time is not None and not all(is_number(one) and one > 0 for one in some("horizon", self.horizon)):
            raise InputError(
                f"horizon={self.horizon!r} is not usable. Pass a number above 0 in the unit of time=, or a list."
            )
        if self.weight_type == SAMPLING:
            self.refuse_cohort("weight_type='sampling'", "Leave out one of them.")
        if self.new_key == "label":
            self.refuse_cohort("several labels", "Pass one truth column, and a score column or a list of them.")

    @property
    def cohort(self) -> str | None:
        """Which of `time`, `verified_by` and `adjust_for` was given, if any."""
        return next((name for name in COHORTS if getattr(self, name) is not None), None)

    @property
    def horizons(self) -> list[float]:
        return sorted(set(as_list(self.horizon)))

    def refuse_cohort(self, what: str, remedy: str) -> None:
        if self.cohort:
            raise InputError(f"{self.cohort}= does not go with {what}. {remedy}")

    @property
    def is_stack(self) -> bool:
        """Whether there is a score column for each modality or reader."""
        return isinstance(self.score, list) and isinstance(self.truth, str)

    @property
    def is_top(self) -> bool:
        """Whether the largest score is judged, by whether its class is the true one."""
        return isinstance(self.labels, str) and self.labels == "top"

    @property
    def new_key(self) -> str | None:
        """The key that tells the stacked columns or labels apart."""
        if self.is_top:
            return None
        labelled = isinstance(self.truth, list) or isinstance(self.score, dict) or self.labels is not None
        return "label" if labelled else self.scores_as if self.is_stack else None

    @property
    def truths(self) -> list[str]:
        return as_list(self.truth)

    @property
    def scores(self) -> list[str]:
        return list(self.score.values()) if isinstance(self.score, dict) else as_list(self.score)

    def column(self, table: Table, role: str) -> str | None:
        """Find the column that the caller named for a role, or else the one with the role's own name, if any."""
        given = getattr(self, role)
        return self._by_default(table, role) if given is None else table.require(given, role)

    def fold_columns(self, table: Table) -> list[str]:
        """List the columns of the repeats of cross-validation, and last that of its folds."""
        named = [] if self.folds is None else some("folds", self.folds)
        return list(dict.fromkeys(table.require(name, "folds") for name in named))

    def readings(self, table: Table) -> list[str]:
        """List the columns that tell one reading of a case from another."""
        columns = [find(table, role) for find in (self.column, self._by_default) for role in ("modality", "reader")]
        return list(dict.fromkeys(name for name in columns if name))

    def check_unused(self, table: Table, frame: str) -> None:
        """Check the arguments that only ratings need, on a `frame` of another kind.

        Those that ask for other rows or classes are refused. The rest would change no number.
        """
        for name in ("labels", "exclude"):
            if getattr(self, name) is not None:
                raise InputError(f"{name}= is for ratings, and this frame holds {frame}. Filter the frame instead.")
        idle = [f"unit={table.require(self.unit, 'unit')!r}"] if self.unit is not None else []
        if idle := idle + ["missing='drop'"] * (self.missing == "drop"):
            warn(f"{listing(idle, quote=False)} has no effect on {frame}. Leave it out.", InterpretationWarning)

    def _by_default(self, table: Table, role: str) -> str | None:
        """Find the column named after a role, unless it is in use as the truth, a score or the weight."""
        column = table.find(role)
        taken = (table.find(name) for name in [*self.truths, self.weight, *self.scores] if name is not None)
        return None if column is None or column in taken else column
