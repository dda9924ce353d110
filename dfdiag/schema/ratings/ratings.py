"""Ratings: a row for each reading of a case."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np
import polars as pl

from dfdiag.errors import InputError, UndefinedWarning, listing
from dfdiag.kernels import codes, segments
from dfdiag.kernels.arrays import Array, any_at, product, value_at, varies_within
from dfdiag.kernels.losses import Steps, Verification
from dfdiag.kernels.tally import Items
from dfdiag.schema.columns import cases, labels
from dfdiag.schema.columns.cases import CaseIndex, Dependence
from dfdiag.schema.columns.classes import largest
from dfdiag.schema.columns.groups import Groups, group_rows
from dfdiag.schema.columns.scores import Scores, as_floats, common_type
from dfdiag.schema.columns.table import SAMPLING
from dfdiag.schema.columns.thresholds import ThresholdTable, for_groups
from dfdiag.schema.columns.truth import Truth
from dfdiag.schema.ratings.cohorts import Cohort, FollowUp
from dfdiag.schema.results.provenance import ADJUSTED_FOR, VERIFIED_BY, Provenance

FRACTIONAL_WEIGHTS = (
    "The weights are not all whole numbers, so they do not count cases: there is no interval or test. If they are "
    "inverse probabilities, pass the ratings with weight_type='sampling'."
)


@dataclass(frozen=True)
class Ratings:
    """Checked rows. Several score columns are stacked one after the other."""

    kind: ClassVar[str] = "ratings"

    groups: Groups
    group: Array
    positive: Array
    truth: Truth
    scores: Sequence[Scores]
    # The score column of each group.
    source: Array
    frequency: Array | None
    # Reads another column of the frame, for the same rows.
    column: Callable[[str], pl.Series]
    # The case ids, where they were asked for and exist.
    ids: pl.Series | None = None
    # The frame's row behind each rating, which pairs stacked scores where there are no ids.
    row: Array | None = None
    unit: str | None = None
    # Columns that tell readings apart, but are not keys.
    mixed_readings: Sequence[str] = ()
    # Whether the caller's weights were all whole numbers.
    whole: bool = True
    # Whether a case's rows are its units, with no column to say so.
    rows_are_units: bool = False
    # Sampling weights. Unlike frequencies, they do not count cases.
    weight: Array | None = None
    # Whether the score columns are of rival classes, on the same rows.
    largest_decides: bool = False
    # The scores of excluded classes, on those rows too.
    rivals: Sequence[Scores] = ()
    # How many like rows of its case each row stands for, where a frame past memory was merged.
    repeats: Array | None = None
    # The groups whose rows are not independent cases, where a result is to say so.
    dependent: Array | None = None
    # If the rows stand for the cells of finished 2x2 tables: how each group's were made.
    of_tables: Provenance | None = None
    # What columns with no role show about rows that are not independent.
    suspected: Sequence[Dependence] = ()
    # Why some rows' truth is lost. They are here as negatives, and only `steps` has the weights that allow for them.
    cohort: Cohort | None = None
    # The formula of covariates, if some group is adjusted by it.
    adjusted_for: str | None = None
    # The columns that led to verification, if some row was not verified.
    verified_by: str | None = None

    @cached_property
    def steps(self) -> Steps:
        cohort, count = self.cohort, product(self.frequency, self.repeats)
        assert cohort is not None
        return cohort.steps(self.groups.count, self.group, cohort.lost, cohort.place, count)

    @cached_property
    def has_losses(self) -> Array:
        """Flag the groups in which some row's truth is lost."""
        return any_at(self.group[slice(0) if self.cohort is None else self.cohort.lost], self.groups.count)

    @cached_property
    def unknowable(self) -> Array:
        """Flag the groups in which no known row can stand for some of the others."""
        count = self.groups.count
        if isinstance(cohort := self.cohort, FollowUp):
            return any_at(self.group, count) & ~any_at(self.group[cohort.time >= cohort.horizon], count)
        steps = self.steps if cohort else None
        return any_at(steps.group[steps.v == 0] if isinstance(steps, Verification) else self.group[:0], count)

    @property
    def is_reweighted(self) -> Array:
        """Flag the groups that cannot be taken for plain data."""
        return self.has_losses | self.unknowable

    def warn_of_unknowable(self) -> None:
        if not self.unknowable.any():
            return
        if isinstance(cohort := self.cohort, FollowUp):
            longest = cohort.time[self.unknowable[self.group]].max()
            reason = f"nobody was followed to the horizon, as the longest time is {longest:g}. Pass an earlier one."
        else:
            steps = self.steps
            assert cohort is not None and isinstance(steps, Verification)
            where = cohort.strata.describe(steps.stratum[steps.v == 0])
            reason = f"nobody was verified in {where}. Pass coarser columns as verified_by=, if they decided it."
        self.groups.warn(self.unknowable, f"the results are null, because {reason}", UndefinedWarning)

    def weighted(self) -> "Ratings":
        """Give the rows whose truth is known, each counting as its weight, for a curve or a table."""
        if self.cohort is None or not self.is_reweighted.any():
            return self
        self.warn_of_unknowable()
        assert self.dependent is not None
        mass = product(np.where(self.unknowable[self.group], np.nan, self.steps.weight), self.frequency, self.repeats)
        dependent = self.dependent | self.is_reweighted
        whole = replace(self, frequency=mass, repeats=None, whole=False, dependent=dependent, cohort=None)
        return whole.where(~self.cohort.lost)

    def where(self, kept: Array) -> "Ratings":
        """Keep some rows, of ratings with no `cohort`."""
        if kept.all():
            return self

        def pick(values: Array | None) -> Array | None:
            return None if values is None else values[kept]

        parts = np.split(kept, np.cumsum([len(one.values) for one in self.scores])[:-1])
        return replace(
            self,
            group=self.group[kept],
            positive=self.positive[kept],
            scores=[replace(one, values=one.values.filter(rows)) for one, rows in zip(self.scores, parts, strict=True)],
            frequency=pick(self.frequency),
            column=lambda name: self.column(name).filter(kept),
            ids=None if self.ids is None else self.ids.filter(kept),
            row=pick(self.row),
            weight=pick(self.weight),
            repeats=pick(self.repeats),
        )

    @property
    def sampled(self) -> bool:
        return self.weight is not None

    @property
    def corrections(self) -> dict[str, str]:
        """The column that tells an adjusted or corrected result from a plain one."""
        columns = {ADJUSTED_FOR: self.adjusted_for, VERIFIED_BY: self.verified_by}
        return {name: value for name, value in columns.items() if value}

    @property
    def weighting(self) -> dict[str, str]:
        """The columns that say how counts were weighted, so that no later verb takes sampling weights for cases."""
        return {"weight_type": SAMPLING} if self.sampled else self.corrections

    @property
    def provenance(self) -> Provenance:
        if self.of_tables is not None:
            return self.of_tables
        assert self.dependent is not None
        lower = np.array([scores.lower for scores in self.scores])[self.source]
        return Provenance(lower, ~lower, self.dependent)

    def per_column(self, name: str, option: object) -> list[object]:
        if isinstance(option, dict):
            unused = {scores.values.name for scores in self.rivals}
            option = {column: value for column, value in option.items() if str(column) not in unused}
        return per_column(name, option, [scores.values.name for scores in self.scores])

    def items(self, score: Array) -> Items:
        return Items(
            self.groups.count, self.group, self.positive, score, self.weight, self.frequency, repeats=self.repeats
        )

    @cached_property
    def score(self) -> Array:
        """The oriented scores of all the columns in one array."""
        arrays = [scores.oriented for scores in self.scores]
        if len({array.dtype for array in arrays}) > 1:
            arrays = [as_floats(pl.Series(one.values.name, one.oriented)).to_numpy() for one in self.scores]
        return _stack(arrays)

    @cached_property
    def score_as_given(self) -> Array:
        return _stack([scores.as_given for scores in self.scores])

    def shown(self, oriented: Array, offsets: Array) -> pl.Series:
        """Turn entries of `score`, in a segment for each group, back into the caller's values."""
        if len(self.scores) == 1:
            return self.scores[0].shown(oriented)
        source = segments.spread(self.source, offsets)
        parts = [one.shown(oriented[source == i].astype(one.oriented.dtype)) for i, one in enumerate(self.scores)]
        return pl.concat(common_type(parts)).gather(np.argsort(codes.stable_order(source, len(parts))))

    def called(self, threshold: object) -> Array:
        """Say which rows are called positive: at a threshold, or by the score itself if that is None."""
        if threshold is None and self.largest_decides:
            return (largest([*self.scores, *self.rivals]) == np.arange(len(self.scores))[:, None]).ravel()
        if self.is_by_column(threshold):
            pairs = zip(self.scores, self.per_column("threshold", threshold), strict=True)
            return _stack([scores.decisions(self.truth) if at is None else scores.meet(at) for scores, at in pairs])
        least, reachable = self.cuts([threshold])
        return (self.score >= least[self.group]) & reachable[self.group]

    def is_by_column(self, threshold: object) -> bool:
        """Say whether all the groups of one score column have the same threshold."""
        if isinstance(threshold, dict):
            names = {scores.values.name for scores in self.scores}
            return bool({str(name) for name in threshold} & names)
        return not isinstance(threshold, ThresholdTable)

    def thresholds(self, settings: Sequence[object]) -> pl.Series:
        """Show every setting of the threshold for every group, group by group."""
        by_column, rows = self._spread(settings)
        parts = [
            pl.Series([None], dtype=pl.Float64) if values == [None] else scores.thresholds(values)
            for scores, values in by_column
        ]
        return pl.concat(common_type(parts)).gather(rows)

    def cuts(self, settings: Sequence[object]) -> tuple[Array, Array]:
        """Give, in the same order, the least `score` that is called positive, and whether there is one."""
        by_column, rows = self._spread(settings)
        cuts = [scores.cut(value) for scores, values in by_column for value in values]
        least = np.array([0 if cut is None else cut for cut in cuts], dtype=self.score.dtype)
        return least[rows], np.array([cut is not None for cut in cuts], dtype=bool)[rows]

    def _spread(self, settings: Sequence[object]) -> tuple[list[tuple[Scores, list[object]]], Array]:
        """List each score column's thresholds, and where each group finds its own among them all."""
        if all(map(self.is_by_column, settings)):
            by_column = map(list, zip(*(self.per_column("threshold", setting) for setting in settings), strict=True))
            rows = self.source[:, None].astype(np.int64) * len(settings) + np.arange(len(settings))
            return list(zip(self.scores, by_column, strict=True)), rows.ravel()
        values, place = for_groups(settings, self.groups)
        rows, column, value = codes.combine(np.repeat(self.source, len(settings)), place, len(values))
        return [(one, [values[v] for v in value[column == i]]) for i, one in enumerate(self.scores)], rows

    @cached_property
    def case(self) -> Array | None:
        if self.ids is None:
            return None
        case, distinct = labels.encode(self.ids)
        if labels.blanked(distinct).null_count():
            gaps = labels.blanked(self.ids).is_null().to_numpy()
            blank = gaps.sum() if self.repeats is None else self.repeats[gaps].sum()
            raise InputError(f"Column {self.ids.name!r} is missing in {blank:,} rows. Give every row its case's id.")
        labels.check_spelling(distinct)
        return case

    @cached_property
    def dependences(self) -> Sequence[Dependence]:
        """Say which groups get no interval, and why. The first reason is always that named readings are pooled."""
        readings = [self.column(name) for name in self.mixed_readings]
        flags = cases.pooled_groups(self.group, self.groups.count, readings, self.case)
        return [cases.pooled_readings(flags, self.mixed_readings), *self.suspected]

    @cached_property
    def pooled(self) -> Array:
        """Flag the groups that get no interval."""
        return cases.any_of(self.dependences, self.groups.count)

    def entries(self, group: Array) -> tuple[Array, Array, Array]:
        """Code each row's pair of a group and a case. Also give each code's group and case."""
        case = self.row if self.case is None else self.case
        case = np.arange(len(group)) if case is None else case
        return codes.combine(group, case, int(case.max(initial=0)) + 1)

    @cached_property
    def _entries(self) -> tuple[Array, Array, Array]:
        return self.entries(self.group)

    @property
    def owner(self) -> Array:
        """Each row's entry in the case index."""
        return self._entries[0]

    @property
    def clustered(self) -> bool:
        return self.case is not None and (self.repeats is not None or len(self._entries[1]) < len(self.group))

    @cached_property
    def case_index(self) -> CaseIndex:
        owner, group, case = self._entries
        diseased = any_at(owner[self.positive], len(group))
        if self.frequency is None:
            return CaseIndex(self.groups.count, group, case, diseased)
        self.check_frequencies_agree(owner, len(group))
        return CaseIndex(self.groups.count, group, case, diseased, value_at(owner, self.frequency, len(group)))

    def check_frequencies_agree(self, case: Array, count: int) -> None:
        """Require one weight for all the rows of a case."""
        if self.frequency is not None and self.ids is not None and self.whole:
            rows = varies_within(case, self.frequency, count)[case]
            if rows.any():
                raise InputError(
                    f"The weight differs between the rows of {cases.name_cases(self.ids, rows)}. A weight counts "
                    "whole cases, so give a case one weight, or get estimates alone from metrics(interval=None)."
                )

    def check_read_once(self) -> None:
        """Refuse a case, or a unit of it, that is in one reading twice."""
        if self.ids is None or self.rows_are_units or not self.clustered:
            return
        entry = self.owner
        if self.unit is not None:
            unit, units = group_rows([*map(self.column, [self.unit, *self.mixed_readings])], len(entry))
            entry = codes.combine(entry, unit, units.count)[0]
        twice = codes.repeated(entry, len(entry))
        if twice.any():
            remedy = f"{self.unit!r} must differ between them" if self.unit else "name that column with unit="
            raise InputError(
                f"Column {self.ids.name!r} repeats {cases.name_cases(self.ids, twice)} within one reading, in "
                f"{self.groups.describe(self.group[twice])}. Remove duplicated rows; if they are regions or eyes "
                f"of one case, {remedy}."
            )


def per_column(name: str, option: object, columns: list[str]) -> list[object]:
    """Give each score column its value of an option, which may be a dict by column."""
    if not isinstance(option, dict):
        return [option] * len(columns)
    given = {str(column): value for column, value in option.items()}
    unknown = [column for column in given if column not in columns]
    absent = [column for column in columns if column not in given]
    if unknown or (absent and name != "direction"):
        raise InputError(f"{name}= has entries for {listing(given)}. Give one for each of {listing(columns)}.")
    return [given.get(column) for column in columns]


def _stack(arrays: list[Array]) -> Array:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
