"""Stack the results of all cases and of each column's subgroups, with the tests of interaction."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from dfdiag.errors import InputError, WithheldWarning
from dfdiag.inference.core.averages import evaluation_of, sample_of
from dfdiag.inference.core.distributions import ROUNDING
from dfdiag.inference.core.settings import Settings
from dfdiag.inference.hypothesis import interaction
from dfdiag.inference.methods import INTERACTION
from dfdiag.inference.variance import jackknife
from dfdiag.kernels import codes, segments
from dfdiag.kernels.arrays import Array, any_at, ratio
from dfdiag.metrics.measures import Measure
from dfdiag.metrics.statistics import Data
from dfdiag.metrics.tables import is_ratio
from dfdiag.schema.columns import labels, subgroups
from dfdiag.schema.columns.groups import Groups, as_column, group_rows
from dfdiag.schema.columns.lookup import lookup
from dfdiag.schema.ratings.covariates import AdjustedRatings
from dfdiag.schema.ratings.ratings import Ratings

P_INTERACTION = "p_interaction"


class Analysis(NamedTuple):
    """A result, and what it was made from."""

    frame: pl.DataFrame
    data: Data
    measures: Sequence[Measure]
    # In a test, the key whose values are compared.
    modality: str | None = None

    @property
    def keys(self) -> list[str]:
        return self.frame.columns[: self.frame.columns.index("metric")]

    def tested(self) -> tuple[Array, pl.DataFrame, Array]:
        """Give the numbers of the rows that hold estimates or, in a test, differences; those rows; their measures."""
        rows = np.arange(self.frame.height)
        if self.modality is not None:
            rows = np.flatnonzero(self.frame["kind"].is_in(["difference", "ratio"]))
        frame = self.frame[rows]
        # Each group, or pair of modalities in it, has a row for each measure in turn.
        line, lines = group_rows([frame[name] for name in (*self.keys, *self.sides)], len(rows), check_spelling=False)
        order = codes.stable_order(line, lines.count)
        return rows, frame, np.argsort(order) - segments.from_owners(line, lines.count)[line]

    @property
    def sides(self) -> list[str]:
        return [] if self.modality is None else ["modality", "versus"]

    def find(self, frame: pl.DataFrame, groups: Groups) -> list[Array]:
        """Find each row's place among the groups or, for a difference, its two places."""
        return [
            lookup(groups.keys, [frame[side if name == self.modality else name] for name in groups.names])
            for side in self.sides or [""]
        ]


def p_interaction(split: Analysis, column: str, settings: Settings) -> Array:
    """Give each tested row the p value of all the values of `column`, which is a key of the analysis."""
    (rows, frame, measure), p_values = split.tested(), np.full(split.frame.height, np.nan)
    if not len(rows):
        return p_values
    others = [frame[name] for name in (*split.keys, *split.sides) if name != column]
    family, families = group_rows([*others, pl.Series(measure)], len(rows), check_spelling=False)
    family = family.astype(np.int64)
    divides = np.array([is_ratio(one.statistic) for one in split.measures])[measure]
    divides = divides if split.modality is None else (frame["kind"] == "ratio").to_numpy()
    numbers = (frame[name].cast(pl.Float64).to_numpy() for name in ("estimate", "ci_low", "ci_high"))
    estimates, shifts = interaction.Estimates(family, next(numbers), next(numbers), next(numbers), divides), None
    withheld, sharing = np.zeros(families.count, dtype=bool), _sharing(split, column)
    if sharing.any() and not np.isnan(estimates.low).all():
        readings = split.find(frame, split.data.groups)
        if isinstance(split.data, AdjustedRatings):
            reason = (
                f"cases are in several values of {column!r}, which adjust_for= cannot allow for in {P_INTERACTION}."
            )
            split.data.groups.warn(sharing, f"{reason} It is null.", WithheldWarning)
            withheld = any_at(family[sharing[readings[0]]], families.count)
        else:
            shifts = _shifts(split, readings, measure, divides, sharing, settings)
    assert INTERACTION.interaction is not None
    p_values[rows] = np.where(withheld, np.nan, INTERACTION.interaction(estimates, families.count, shifts))[family]
    return p_values


def _sharing(split: Analysis, column: str) -> Array:
    """Flag the groups of the studies in which some case is in several values of the column."""
    data = split.data
    if isinstance(data, Ratings) and data.ids is None:
        return np.zeros(data.groups.count, dtype=bool)
    study, studies = data.groups.without([column, split.modality])
    cases, (value, values) = data.case_index, labels.encode(data.groups[column])
    case, study_of_case, _ = codes.combine(study[cases.group], cases.case, int(cases.case.max(initial=0)) + 1)
    case_of_entry = codes.combine(case, value[cases.group], len(values))[1]
    return any_at(study_of_case[np.bincount(case_of_entry, minlength=len(study_of_case)) > 1], studies.count)[study]


def _shifts(
    split: Analysis, readings: list[Array], of_row: Array, divides: Array, wanted: Array, settings: Settings
) -> interaction.Shifts:
    """Leave out each case, and give the change in each row's estimate, or in the logarithm of a ratio."""
    data, parts = split.data, []
    for number, measure in enumerate(split.measures):
        evaluation = evaluation_of(data, sample_of(data, measure, by_case=True), measure, settings)
        cases, shift = evaluation.case_index, jackknife.shifts(evaluation, wanted)
        # A subgroup that cannot spare one of its cases shows no correlation.
        moves = np.abs(shift) > ROUNDING
        mean = ratio(cases.total(shift), cases.total(moves.astype(np.float64)))
        shift = np.nan_to_num(np.where(moves, shift - cases.spread(mean), 0))
        shift = shift * cases.spread(wanted) * (1 if cases.frequency is None else np.sqrt(cases.frequency))
        rows = np.flatnonzero(of_row == number)
        for sign, reading in zip((1, -1), readings, strict=False):
            group = reading[rows]
            sizes = np.diff(cases.offsets)[group]
            entry = np.arange(sizes.sum()) + np.repeat(cases.offsets[group] - (np.cumsum(sizes) - sizes), sizes)
            unit = np.where(divides[rows], evaluation.finite[group], 1.0)
            scaled = np.nan_to_num(ratio(sign * shift[entry], np.repeat(unit, sizes)), posinf=0, neginf=0)
            parts.append((np.repeat(rows, sizes), cases.case[entry].astype(np.int64), scaled))
    return interaction.Shifts(*map(np.concatenate, zip(*parts, strict=True)))


def stacked(overall: Analysis, splits: Mapping[str, tuple[str, pl.DataFrame, Array]]) -> pl.DataFrame:
    """Join the results. `splits` has, for each title, the key, the result and its p values of interaction."""
    keys, frame = overall.keys, overall.frame
    if clash := [name for name in (*subgroups.KEYS, P_INTERACTION) if name in frame.columns]:
        raise InputError(f"The key {clash[0]!r} is named like a column of the result. Rename it first.")
    everyone = dict.fromkeys(subgroups.KEYS, pl.lit(subgroups.ALL))
    parts = [frame.with_columns(**everyone, p_interaction=pl.lit(None, pl.Float64))]
    for title, (key, split, p_values) in splits.items():
        value = labels.nulled(split[key])
        spelled = value.cast(pl.String).str.strip_suffix(".0") if value.dtype.is_float() else value.cast(pl.String)
        added: list[pl.Expr | pl.Series] = [pl.lit(title).alias(subgroups.SUBGROUP), spelled.alias(subgroups.VALUE)]
        part = split.drop(key).with_columns(*added, as_column(P_INTERACTION, p_values, split.height))
        parts.append(part[np.argsort(subgroups.ranks(value), kind="stable")])
    joined = pl.concat(parts, how="diagonal_relaxed")
    group = group_rows([joined[key] for key in keys], joined.height, check_spelling=False)[0]
    names = [*keys, *subgroups.KEYS, *frame.columns[len(keys) :], P_INTERACTION]
    result = joined[names][np.argsort(group, kind="stable")]
    if overall.data.pooled.any():
        # These rows depend on each other in a way that no subgroup need show, and that the test cannot allow for.
        pooled = overall.data.groups.take(np.flatnonzero(overall.data.pooled))
        known = lookup([pooled[key] for key in keys], [result[key] for key in keys]) < 0 if keys else group < 0
        result = result.with_columns(labels.only(result[P_INTERACTION], known))
    return result
