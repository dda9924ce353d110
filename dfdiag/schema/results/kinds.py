"""The one place that works out which kind of result a frame is, from the columns right of its keys."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from dfdiag.errors import InputError, listing
from dfdiag.kernels.arrays import Array
from dfdiag.kernels.tally import Cells
from dfdiag.schema.columns import labels
from dfdiag.schema.columns.table import SAMPLING, Table
from dfdiag.schema.curve_kinds import KINDS

ResultKind = Literal[
    "estimates",
    "test",
    "regression",
    "fit",
    "components",
    "plan",
    "single plan",
    "curve",
    "crosstab",
    "counts",
    "findings",
]
FINDINGS = ("case", "diseased", "lesion", "weight", "score", "outcome", "case_rows")
CELLS = Cells._fields
COMPONENTS = ("var", "cov1", "cov2", "cov3", "var_reader", "var_reader_modality")
# The fit of a review, which `pool` states on each row of its estimates or its test.
POOLED = (
    *("logit_sensitivity", "logit_specificity", "sd_sensitivity", "sd_specificity", "correlation"),
    *("se_logit_sensitivity", "se_logit_specificity", "cov_means", "fpr_min", "fpr_max"),
)


class Layout(NamedTuple):
    """The columns by which a kind of result is recognised. Whatever stands left of `first` is a key."""

    kind: ResultKind
    first: str
    # These may stand anywhere right of `first`.
    others: tuple[str, ...] = ()
    # These name a row, so they must stand before `estimate`.
    labels: tuple[str, ...] = ()

    def fits(self, names: Sequence[str]) -> bool:
        if self.first not in names:
            return False
        right = names[names.index(self.first) :]
        leading = right[: right.index("estimate")] if "estimate" in right else right
        return {*self.others} <= {*right} and {*self.labels} <= {*leading}


def _whole_layouts() -> list[Layout]:
    return [
        Layout("test", "metric", ("estimate",), ("kind", "modality", "versus")),
        Layout("regression", "metric", ("estimate",), ("term",)),
        Layout("fit", "metric", (), ("model",)),
        Layout("estimates", "metric", ("estimate",)),
        Layout("components", "metric", COMPONENTS),
        Layout("plan", "metric", ("n_readers", "n_cases", "power")),
        Layout("single plan", "metric", ("expected", "n_cases", "power")),
        Layout("crosstab", "truth", ("predicted", "count", "share")),
        Layout("counts", "threshold", (*CELLS, "p", "n", "ppv")),
        *(Layout("curve", "curve", kind.columns) for kind in KINDS.values()),
    ]


# What is left of a result after a `select`. The verb then works with that, or names the columns that it lacks.
PARTIAL_LAYOUTS = (
    Layout("test", "kind", ("p_value",)),
    Layout("regression", "term", ("p_value",)),
    Layout("findings", "case", ("diseased", "lesion", "outcome")),
    Layout("curve", "curve"),
)


@dataclass(frozen=True)
class Result:
    """A frame that a verb gave. A key may have any name, so ask this and not the table whether a column exists."""

    table: Table
    kind: ResultKind
    # The columns right of the keys.
    columns: list[str]

    @property
    def keys(self) -> list[str]:
        return self.table.keys_before(self.columns[0])

    def has(self, *names: str) -> bool:
        return all(name in self.columns for name in names)

    def keyed(self, by: object) -> tuple["Result", list[str]]:
        """Load the result, and list its keys, or those that `by` or a group-by puts in their place."""
        chosen, (first, *others) = self.table.chosen_keys(by), self.columns
        keys = self.keys if chosen is None else chosen
        return Result(self.table, self.kind, [first, *(name for name in others if name not in keys)]).loaded(), keys

    def loaded(self) -> "Result":
        """Bring a lazy result into memory, as reading its columns needs."""
        return Result(self.table.load(self.table.names), self.kind, self.columns)

    @property
    def height(self) -> int:
        return len(self.table.column(self.columns[0]))

    def numbers(self, name: str) -> Array:
        """Read a column as floats, with NaN for null, and throughout if the result lacks it."""
        if not self.has(name):
            return np.full(self.height, np.nan)
        # A CSV reader may have taken a column of nulls for text.
        values = labels.blanked(self.table.column(name))
        return read_floats(values.cast(pl.String) if labels.is_text(values) else values)

    def texts(self, name: str) -> pl.Series:
        """Read a column as text, which is null throughout if the result lacks it."""
        if not self.has(name):
            return pl.Series(name, dtype=pl.String).clear(self.height)
        return labels.blanked(self.table.column(name)).cast(pl.String)

    def flags(self, name: str) -> Array:
        """Flag the rows in which a column is true, however a file spelt that."""
        if not self.has(name):
            return np.zeros(self.height, dtype=bool)
        if (values := self.table.column(name)).dtype == pl.Boolean:
            return labels.flags(values.fill_null(False))
        return self.texts(name).str.to_lowercase().is_in(["true", "1", "1.0"]).fill_null(False).to_numpy()

    @property
    def is_pooled(self) -> bool:
        """Whether it holds the fits of `pool`."""
        return self.kind in ("estimates", "test") and self.has(*POOLED, "df")

    @property
    def is_asymmetry(self) -> bool:
        return self.kind == "estimates" and self.has("p_value", "p_deeks")

    @property
    def sampled(self) -> bool:
        """Whether the counts are sums of sampling weights."""
        return self.has("weight_type") and bool((self.texts("weight_type") == SAMPLING).any())


def recognise(table: Table) -> Result | None:
    """Say which kind of result a table is; None for ratings, marks and anything else."""
    names = table.names
    # Findings end in the caller's columns, which may look like anything.
    if {*FINDINGS} <= {*names}:
        return _starting_at(table, "findings", "case")
    # Where several layouts fit, those further left are only keys with such names.
    if fitting := [layout for layout in _whole_layouts() if layout.fits(names)]:
        return _starting_at(table, *max(fitting, key=lambda layout: names.index(layout.first))[:2])
    partial = (_starting_at(table, *layout[:2]) for layout in PARTIAL_LAYOUTS if layout.fits(names))
    return read_as(table, "counts") or next(partial, None)


def read_as(table: Table, kind: Literal["counts", "curve", "findings", "fit"]) -> Result | None:
    """Take a table for the kind that a verb needs, whatever was added to it. None if it cannot be that kind."""
    names = table.names
    if kind != "counts":
        first = {"curve": "curve", "findings": "case", "fit": "metric"}[kind]
        return _starting_at(table, kind, first) if first in names else None
    if len(cells := [name for name in map(table.find, CELLS) if name]) < len(CELLS):
        return None
    start = min(map(names.index, cells))
    for option in ("prevalence", "threshold"):
        start -= names[start - 1 : start] == [option]
    return _starting_at(table, kind, names[start])


def _starting_at(table: Table, kind: ResultKind, first: str) -> Result:
    return Result(table, kind, table.names[table.names.index(first) :])


def read_floats(values: pl.Series) -> Array:
    """Read a result column as floats, with NaN for null."""
    numbers = values.cast(pl.Float64, strict=False)
    if numbers.null_count() > values.null_count():
        words = values.filter(numbers.is_null()).drop_nulls()
        raise InputError(f"Column {values.name!r} holds {listing(words.head(3))}. Pass numbers.")
    return numbers.to_numpy()
