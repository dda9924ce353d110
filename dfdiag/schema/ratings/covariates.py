"""The covariates of `adjust_for`: each row's stratum, and the columns of its numeric model."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Protocol

import numpy as np
import polars as pl

from dfdiag.errors import DroppedRowsWarning, InputError, counted, listing
from dfdiag.kernels import codes, segments
from dfdiag.kernels.arrays import Array, any_at, product, sum_by
from dfdiag.schema.columns import labels
from dfdiag.schema.columns.groups import group_rows
from dfdiag.schema.ratings.parts import report_missing
from dfdiag.schema.ratings.ratings import Ratings

# Up to this many cases in a group, the knots of a spline allow for the rows' weights.
MOST_EXPANDED = 10_000_000


class Formula(Protocol):
    """A right-hand side, with its variables resolved to columns."""

    columns: list[str]

    def is_categorical(self, values: pl.Series) -> bool:
        """Say whether the formula takes this column as a factor."""

    def numeric_matrix(self, columns: Sequence[pl.Series]) -> Array:
        """Give the model's columns that involve a numeric one."""

    def is_row_by_row(self, columns: Sequence[pl.Series]) -> bool:
        """Say whether each row of that is the same whatever other rows there are."""


@dataclass(frozen=True)
class Covariates:
    """The `rows` of the groups that have both classes. Each of their strata has a negative."""

    rows: Array
    stratum: Array
    # The group of each stratum, ascending.
    group_of: Array
    # The model's columns by `rows`. A group has the first `width` of them, and the rest are 0.
    model: Array
    width: Array
    # The columns that the formula reads.
    names: Sequence[str]

    @property
    def adjusts(self) -> Array:
        """Flag the groups that have several strata, or a model. The others are as if there were no covariate."""
        return (sum_by(self.group_of, None, len(self.width)) > 1) | (self.width > 0)


@dataclass(frozen=True, kw_only=True)
class AdjustedRatings(Ratings):
    covariates: Covariates


def with_covariates(ratings: Ratings, formula: Formula, missing: str) -> AdjustedRatings:
    """Read the covariates, and leave out the positives that have no negative to be ranked among."""
    ratings = _complete(ratings, formula.columns, missing)
    count, group, positive = ratings.groups.count, ratings.group, ratings.positive
    columns = [ratings.column(name) for name in formula.columns]
    factors = [values for values in columns if formula.is_categorical(values)]
    stratum, strata = group_rows([pl.Series("", group), *factors], len(group))
    matched = any_at(stratum[~positive], strata.count)[stratum]
    alone = ~matched & any_at(group[~positive], count)[group]
    mass = product(ratings.frequency, ratings.repeats)
    unused = int(alone.sum() if mass is None or not ratings.whole else mass[alone].sum())
    ratings.groups.warn(
        any_at(group[alone], count),
        f"{counted(unused, 'rating')} of positives had no negative that agrees on "
        f"{listing(values.name for values in factors)}, and went unused.",
        DroppedRowsWarning,
    )
    used = matched & any_at(group[positive & matched], count)[group]
    stratum, group_of, _ = codes.combine(group[used], stratum[used], strata.count)
    model, width = np.empty((0, len(stratum))), np.zeros(count, dtype=np.int64)
    if len(factors) < len(columns) and used.any():
        copies = mass[used] if mass is not None and ratings.whole else np.ones(len(stratum), dtype=np.int64)
        model, width = _model(formula, [values.filter(used) for values in columns], group[used], count, copies)
    covariates = Covariates(np.flatnonzero(used[~alone]), stratum, group_of, model, width, formula.columns)
    ratings = ratings.where(~alone)
    return AdjustedRatings(**{one.name: getattr(ratings, one.name) for one in fields(Ratings)}, covariates=covariates)


def _complete(ratings: Ratings, names: Sequence[str], missing: str) -> Ratings:
    """Refuse or drop the rows that lack a covariate."""
    kept, mass = np.ones(len(ratings.group), dtype=bool), product(ratings.frequency, ratings.repeats)
    for name in names:
        if (gap := labels.blanked(ratings.column(name)).is_null().to_numpy()).any():
            # Each score column repeats the frame's rows.
            sizes = np.ones(len(gap)) if mass is None or not ratings.whole else mass
            count, total = (int(np.ceil(rows.sum() / len(ratings.scores))) for rows in (sizes[gap], sizes))
            report_missing(name, count, total, "", missing)
            kept &= ~gap
    return ratings.where(kept)


def _model(
    formula: Formula, columns: Sequence[pl.Series], group: Array, count: int, copies: Array
) -> tuple[Array, Array]:
    """Build the model's columns, and count each group's. Knots and levels come from a group's own rows."""
    if formula.is_row_by_row(columns):
        model = formula.numeric_matrix(columns).T
        width = len(model) * any_at(group, count)
    else:
        order, offsets = codes.stable_order(group, count), segments.from_owners(group, count)
        model, width = np.empty((0, len(group))), np.zeros(count, dtype=np.int64)
        for one in np.unique(group).tolist():
            rows = order[offsets[one] : offsets[one + 1]]
            each = copies[rows] if copies[rows].sum() <= MOST_EXPANDED else np.ones(len(rows), dtype=np.int64)
            own = formula.numeric_matrix([values.gather(np.repeat(rows, each)) for values in columns])
            width[one] = own.shape[1]
            if width[one] > len(model):
                model = np.pad(model, ((0, width[one] - len(model)), (0, 0)))
            model[: width[one], rows] = own[np.cumsum(each) - 1].T
    if not np.isfinite(model).all():
        raise InputError(
            "A term of adjust_for= is infinite or undefined in some rows, as the logarithm of 0 is. Change the term, "
            "or filter out those rows."
        )
    return model, width
