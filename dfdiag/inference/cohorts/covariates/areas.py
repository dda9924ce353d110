"""The covariate-adjusted ROC curve, its areas, and how much each case moves them.

Janes and Pepe (2009), Biometrika 96:371.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from dfdiag.errors import InputError, listing
from dfdiag.inference.cohorts.covariates.strata import Ranks, Strata, mean_of_ramps
from dfdiag.inference.variance.influence import inflation
from dfdiag.kernels import codes
from dfdiag.kernels.arrays import Array, any_at, product, ratio, root, sum_by, value_at
from dfdiag.kernels.polylines import slack
from dfdiag.schema.columns.scores import as_floats
from dfdiag.schema.ratings.covariates import AdjustedRatings

# Residuals that agree to this many decimals of their mean size are tied.
DECIMALS = 9


class Placed:
    """Each row's place among the negatives of its stratum, by its score or, with numeric covariates, its residual."""

    def __init__(self, ratings: AdjustedRatings) -> None:
        self.ratings, self.covariates = ratings, ratings.covariates
        rows, mass = self.covariates.rows, product(ratings.frequency, ratings.repeats)
        self.strata = strata = Strata(
            ratings.groups.count,
            self.covariates.group_of,
            self.covariates.stratum.astype(np.int64),
            ratings.positive[rows],
            np.ones(len(rows)) if mass is None else mass[rows].astype(np.float64),
        )
        self.n_positive, self.n_negative = strata.by_group(strata.positives), strata.by_group(strata.negatives)
        self.basis: Array | None
        self.basis, self.score = self._fit() if len(self.covariates.model) else (None, ratings.score[rows])
        self.ranks = Ranks(strata, self.score)
        # The shares of the stratum's negatives that score higher, and at least as high.
        self.above, self.at_or_above = (np.minimum(n / strata.size, 1) for n in self.ranks.above(strata.negatives))

    def _fit(self) -> tuple[Array, Array]:
        """Fit least squares to the negatives. Give an orthonormal form of the model, and every row's residual."""
        ratings, covariates, strata = self.ratings, self.covariates, self.strata
        given = (as_floats(pl.Series(one.values.name, one.as_given)).to_numpy() for one in ratings.scores)
        score = np.concatenate([-y if one.lower else y for one, y in zip(ratings.scores, given, strict=True)])
        score = score[covariates.rows]
        if not np.isfinite(score).all():
            raise InputError(
                "Some scores are infinite, so no line fits them. Cut the numeric covariates into categories."
            )
        basis, spent = strata.orthonormal(np.vstack([covariates.model, score]))
        singular: Array = np.asarray(
            (spent[:-1] & (np.arange(len(covariates.model))[:, None] < covariates.width)).any(axis=0)
        )
        for flagged, problem, remedy in (
            (
                singular,
                "cannot be identified, as a term is constant or a sum of others",
                "Drop that term, or merge strata",
            ),
            (spent[-1] & (covariates.width > 0), "fits the scores perfectly", "Use fewer terms, or only categories"),
        ):
            if flagged.any():
                raise InputError(
                    f"In {ratings.groups.describe(flagged)}, the model of adjust_for= on {listing(covariates.names)} "
                    f"{problem} among the negatives of each stratum. {remedy}."
                )
        spread = ratio(strata.by_group(strata.negatives * abs(basis[-1])), self.n_negative)
        return basis[:-1], np.round(basis[-1] / spread[strata.group], DECIMALS)

    def curve(self) -> pl.DataFrame:
        """Average the positives' own curves. Each stratum has its own threshold at a point, so none is shown."""
        ratings, strata, chosen = self.ratings, self.strata, self.strata.positive
        ramps = (values[chosen] for values in (strata.group, self.above, self.at_or_above, strata.mass))
        lines = mean_of_ramps(strata.n_groups, *ramps)
        columns = {"curve": "roc", "threshold": np.full(len(lines.x), np.nan), "fpr": lines.x, "tpr": lines.y}
        provenance = ratings.provenance._replace(clustered=np.ones(strata.n_groups, dtype=bool))
        stated = {name: pl.repeat(value, strata.n_groups, eager=True) for name, value in ratings.corrections.items()}
        return ratings.groups.segmented_frame(lines.offsets, columns, provenance.columns() | stated)


@dataclass(frozen=True)
class MeanHeight:
    """θ, the adjusted curve's mean height between two false positive rates. `tie` is what a tie counts, ½ or 0."""

    placed: Placed
    low: float
    high: float
    tie: float

    @cached_property
    def _own(self) -> tuple[Array, Array]:
        """Give the mean height of each row's own curve, were it a positive, and its rise over the range's width."""
        low, high, end = self.low, self.high, self.placed.at_or_above
        start = self.placed.above if self.tie else end
        first, last = (np.clip(rate, start, end) for rate in (low, high))
        is_jump, inside = start == end, (low - slack(low) <= end) & (end <= high + slack(high))
        rise = np.where(is_jump, inside, ratio(last - first, end - start))
        under_ramp = np.where(is_jump, 0.0, rise * ((first + last) / 2 - start))
        return (under_ramp + high - end.clip(low, high)) / (high - low), rise / (high - low)

    @cached_property
    def estimate(self) -> Array:
        strata = self.placed.strata
        return ratio(strata.by_group(strata.positives * self._own[0]), self.placed.n_positive).clip(0, 1)

    @cached_property
    def influence(self) -> tuple[Array, Array]:
        """Give each entry of the case index its shares of θ's error, as a positive and as a negative.

        Where one case gives all of a stratum's negatives, their spread cannot be seen. That case then takes over the
        shares of the stratum's positives, which all depend on it.
        """
        placed, strata, (height, rise) = self.placed, self.placed.strata, self._own
        cases, n_strata, normal = placed.ratings.case_index, len(strata.group_of), ~strata.positive
        owner, n_positive = placed.ratings.owner[placed.covariates.rows], placed.n_positive[strata.group]
        frequency = np.ones(cases.size) if cases.frequency is None else cases.frequency

        k1 = cases.total(any_at(owner[strata.positive], cases.size))
        as_positive = strata.positive * (height - self.estimate[strata.group]) / n_positive
        as_positive *= np.sqrt(inflation(k1))[strata.group]

        _, stratum, entry = codes.combine(strata.stratum[normal], owner[normal], cases.size)
        k0 = sum_by(stratum, frequency[entry], n_strata)
        higher, at_least = placed.ranks.above(strata.positives * rise)
        beaten = strata.centred(higher + self.tie * (at_least - higher))
        as_negative = beaten / (n_positive * strata.size) * np.sqrt(np.nan_to_num(inflation(k0)))[strata.stratum]
        if placed.basis is not None:
            as_negative += self._through_the_fit(placed.basis)

        is_lone, in_case = (k0 == 1)[strata.stratum], strata.mass / frequency[owner]
        heir = value_at(stratum, entry, n_strata)[strata.stratum]
        inherited = sum_by(heir, as_positive * strata.mass * is_lone, cases.size)
        return (
            sum_by(owner, as_positive * in_case * ~is_lone, cases.size) + inherited,
            sum_by(owner, as_negative * in_case * normal, cases.size),
        )

    def _through_the_fit(self, basis: Array) -> Array:
        """Give a negative's share through the slopes: θ's gradient, times its pull on them, corrected for leverage.

        The gradient comes from the pairs whose residuals are within b = N^(-1/3) of each other, for N negatives.
        """
        placed, strata = self.placed, self.placed.strata
        reach = ratio(1, np.cbrt(placed.n_negative))
        count, *sums = placed.ranks.near(
            np.vstack([strata.negatives, strata.negatives * basis]), reach[strata.group_of]
        )
        share = (
            strata.positives
            * self._own[1]
            / (strata.size * (2 * reach[strata.group] * placed.n_positive[strata.group]))
        )
        pull = sum(
            x * strata.by_group(share * (near - count * x))[strata.group] for x, near in zip(basis, sums, strict=True)
        )
        free = 1 - 1 / strata.size - (basis**2).sum(axis=0)
        return np.where(free > 1e-10, ratio(pull * placed.score, root(free)), 0.0)
