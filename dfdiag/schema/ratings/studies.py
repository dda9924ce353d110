"""The studies of a review: 2x2 tables that are kept apart."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from dfdiag.errors import InputError, InterpretationWarning, listing, warn
from dfdiag.kernels import codes, segments
from dfdiag.kernels.arrays import Array
from dfdiag.kernels.tally import Cells
from dfdiag.schema.columns import labels
from dfdiag.schema.columns.amounts import read_amounts
from dfdiag.schema.columns.groups import Groups, group_rows
from dfdiag.schema.columns.lookalikes import ID, is_named_like
from dfdiag.schema.columns.lookup import as_text
from dfdiag.schema.columns.table import Table
from dfdiag.schema.findings import refuse_counts_of_marks
from dfdiag.schema.results.kinds import CELLS, Result, read_as

AUTHOR = "(first)?authors?"
STUDY = f"(study|trial|paper|publication|citation|{AUTHOR}(year)?){ID}?"
YEAR = "(pub(lication|lished)?|study)?(year|yr)((of)?pub(lication|lished)?)?"
TOTAL = r"(?i)^\W*((grand|sub)\W*)?(totals?|sum|overall|pooled)\W*$"


@dataclass(frozen=True)
class Studies:
    """A segment of studies for each group, sorted by their counts so that the order of the rows does not matter."""

    groups: Groups
    offsets: Array
    cells: Cells
    # A study has the same code in every group.
    study: Array
    # The last key, if its values are to be compared.
    modality: str | None


def named_like_studies(table: Table) -> list[str]:
    return [name for name in table.names if is_named_like(name, STUDY)]


def study_columns(table: Table, study: object = None, keys: Sequence[str] = ()) -> list[str]:
    """List the columns that together name a study: the caller's, `study`, or those named like it that are no `keys`.

    A name, unlike a number, goes together with the year.
    """
    alike = [name for name in named_like_studies(table) if name not in keys]
    plain = [name for name in alike if is_named_like(name, "study")]
    names = (plain or alike) if study is None else [table.require(study, "study")]
    is_name = any(labels.is_text(table.column(name)) for name in names)
    years = [name for name in table.names if is_name and name not in names and is_named_like(name, YEAR)]
    return [*names, *(name for name in years if name not in keys)]


def study_names(table: Table, columns: Sequence[str]) -> pl.Series:
    """Give each row's study, as in "Smith 2001" if several columns name it."""
    first, *others = (labels.blanked(table.column(name)) for name in columns)
    if not others:
        return first
    names = pl.lit(as_text(first))
    for other in others:
        part = pl.lit(as_text(other))
        is_repeated = names.str.contains(part, literal=True) & is_named_like(other.name, YEAR)
        names = pl.concat_str(
            names, pl.when(~is_repeated.fill_null(False)).then(part), separator=" ", ignore_nulls=True
        )
        names = names.replace("", None)
    return pl.select(names.alias(first.name)).to_series()


class _SomeRows(Table):
    def __init__(self, table: Table, kept: pl.Series) -> None:
        self._table, self._kept, self.names = table, kept, table.names

    def column(self, name: str) -> pl.Series:
        return self._table.column(name).filter(self._kept)

    def key(self, name: str) -> pl.Series:
        return self._table.key(name).filter(self._kept)

    def restore(self, result: pl.DataFrame, *others: Table) -> Any:
        return self._table.restore(result, *others)


def without_blank_rows(result: Result) -> Result:
    """Leave out a spreadsheet's empty lines, which have no count, key or study."""
    table = result.table
    blank = pl.repeat(True, result.height, eager=True)
    for name in [*(table.require(cell, cell) for cell in CELLS), *result.keys, *named_like_studies(table)]:
        blank &= labels.blanked(table.column(name)).is_null()
        if not blank.any():
            return result
    return replace(result, table=_SomeRows(table, ~blank))


def read_tables(table: Table, taker: str) -> tuple[Result, Cells]:
    """Load 2x2 tables, which must count independent cases."""
    if (result := read_as(table, "counts")) is None:
        raise InputError(
            f"{taker} takes a 2x2 table for each study, in the columns {listing(CELLS)}. The frame has "
            f"{listing(table.names, most=20)}. From ratings, call confusion(by='study') first."
        )
    result = without_blank_rows(result.loaded())
    refuse_counts_of_marks(result)
    return result, _whole_counts(result)


def read_studies(table: Table, study: object, modality: object, by: object) -> Studies:
    """Read a table of counts. Without a study column, each row is a study of its own."""
    chosen, (result, cells) = table.chosen_keys(by), read_tables(table, "This verb")
    table = result.table
    test = table.find("modality") if modality is None else table.require(modality, "modality")
    naming = study_columns(table, study, [*(chosen or []), *filter(None, [test])])
    keys = _default_keys(result, {*naming, *named_like_studies(table), test}) if chosen is None else chosen
    compared = test if test and test not in keys and table.column(test).n_unique() > 1 else None
    keys = list(dict.fromkeys([*keys, *filter(None, [test])]))
    group, groups = group_rows([table.key(name) for name in keys], result.height)
    if result.height <= groups.count:
        raise InputError(
            f"No group has two studies to pool. The keys are {listing(keys) or 'none'}: name the right ones with by=, "
            "or pass by=[] to pool all the rows, and name the studies' column with study=."
        )
    code = _study_codes(study_names(table, naming), group, groups) if naming else np.arange(result.height)
    if chosen is None and naming:
        _check_descriptions(table, [name for name in keys if name != test], naming[0], code, group)
    order = np.lexsort((*cells, group))
    offsets = segments.from_owners(group, groups.count)
    return Studies(groups, offsets, Cells(*(counts[order] for counts in cells)), code[order], compared)


def _default_keys(result: Result, others: set[str | None]) -> list[str]:
    """Tables at different thresholds count the same cases. A study's prevalence and year are no keys."""
    has_threshold = result.has("threshold") and not labels.nulled(result.table.column("threshold")).is_null().all()
    keys = [*result.keys, *["threshold"] * has_threshold]
    return [name for name in keys if name not in others and not is_named_like(name, YEAR)]


def _check_descriptions(table: Table, keys: list[str], naming: str, study: Array, group: Array) -> None:
    """A key that follows the study's name, and has one value in each study, may only describe it, as a country does."""

    def describes(name: str) -> bool:
        pairs = pl.DataFrame({"study": study, "value": table.key(name)}).unique()
        return pairs["study"].is_unique().all() and pairs["value"].n_unique() > 1

    later = table.names[table.names.index(naming) :]
    if not (doubtful := [name for name in keys if name in later and describes(name)]):
        return
    others = [name for name in keys if name not in doubtful]
    remedy = f"Pass by={others} to pool the studies together, or by={keys} for subgroups."
    if np.bincount(group).min() == 1:
        raise InputError(f"Splitting the review by {listing(doubtful)} would leave a study on its own. {remedy}")
    warn(f"The review is split by {listing(doubtful)}. {remedy}", InterpretationWarning)


def _whole_counts(result: Result) -> Cells:
    if result.sampled or result.flags("clustered").any():
        raise InputError(
            "The tables are of weighted or clustered rows, and the model needs counts of independent cases. Make each "
            "study's table from one row for each case."
        )
    columns = [result.table.column(result.table.require(cell, cell)) for cell in CELLS]
    counts = [read_amounts(column, "counts") for column in columns]
    for column, values in zip(columns, counts, strict=True):
        if (fractions := values != np.rint(values)).any():
            raise InputError(
                f"Column {column.name!r} holds {listing(column.filter(fractions))}. Pass whole counts, as the studies "
                "reported them: empty cells need no correction."
            )
    return Cells(*(values.astype(np.float64) for values in counts))


def _study_codes(names: pl.Series, group: Array, groups: Groups) -> Array:
    if blank := labels.blanked(names).null_count():
        raise InputError(f"Column {names.name!r} is missing in {blank:,} rows. Name every row's study.")
    if (totals := as_text(names).str.contains(TOTAL)).any():
        raise InputError(
            f"Column {names.name!r} lists {listing(names.filter(totals).unique().sort())}, which would count the "
            "studies' cases again. Keep only the studies' own rows."
        )
    code, distinct = labels.encode_labels(names)
    entry = codes.combine(group, code, len(distinct))[0]
    if (twice := codes.repeated(entry, len(entry))).any():
        raise InputError(
            f"Column {names.name!r} lists {listing(names.filter(twice).unique().sort())} more than once in "
            f"{groups.describe(group[twice])}. Keep one table for each study, or name what tells them apart: a test in "
            "modality=, anything else in by=."
        )
    return code.astype(np.int64)
