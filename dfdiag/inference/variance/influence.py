"""What every way of estimating a variance over cases yields, and from which every variance and covariance follows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from dfdiag.kernels.arrays import Array, ratio, root
from dfdiag.schema.columns.cases import CaseIndex


def inflation(n_cases: Array) -> Array:
    """Return k / (k - 1), or NaN where one case cannot show a variance."""
    return np.where(n_cases > 1, ratio(n_cases, n_cases - 1), np.nan)


@dataclass(frozen=True)
class Influence:
    """Pairs of factors, a left and a right.

    The covariance of two groups adds up the products of the first's left factors and the second's right ones.
    It is 0 if they share no case.
    """

    case_index: CaseIndex
    # A value for each entry of the case index. Their products are summed over the cases that the groups share.
    by_case: Sequence[tuple[Array, Array]]
    # Groups by any number of columns, such as resamples. A row is NaN if that group's variance is unknown.
    by_group: tuple[Array, Array]

    @classmethod
    def constant(cls, case_index: CaseIndex, value: float) -> Self:
        """Give every two groups that share a case the same number."""
        ones = np.ones((case_index.n_groups, 1))
        return cls(case_index, [], (value * ones, ones))

    @classmethod
    def of_classes(
        cls, case_index: CaseIndex, terms: Sequence[Array], classes: Sequence[Array], inflated: Array | bool = True
    ) -> Self:
        """DeLong's, as Obuchowski (1997) extends it to cases with items of both classes.

        `terms` are each entry's shares of the error as a positive and as a negative, and `classes` flag the entries
        that have such items. Only the `inflated` groups get the factors for small samples.
        """
        (a, b), (some, other) = terms, classes
        factors = [np.where(inflated, inflation(case_index.total(cases)), 1.0) for cases in (some, other, some | other)]

        def scaled(values: Array, factor: Array) -> Array:
            return values * case_index.spread(np.sqrt(factor))

        by_case = [(side, side) for side in (scaled(a, factors[0]), scaled(b, factors[1]))]
        # A case may also be a positive in one group and a negative in another.
        if np.isin(case_index.case[some], case_index.case[other], kind="table").any():
            both = scaled(a, factors[2]), scaled(b, factors[2])
            by_case += [both, both[::-1]]
        unknown = 0 * (case_index.total(a + b) + sum(factors))[:, None]
        return cls(case_index, by_case, (unknown, unknown))

    @classmethod
    def of_shares(cls, case_index: CaseIndex, shares: Array) -> Self:
        """Binder's (1983), from each entry's share of the error, where all cases are one sample."""
        shares = shares * case_index.spread(np.sqrt(inflation(case_index.total(np.ones(case_index.size)))))
        unknown = 0 * case_index.total(shares)[:, None]
        return cls(case_index, [(shares, shares)], (unknown, unknown))

    @classmethod
    def of_shifts(cls, case_index: CaseIndex, shifts: Array, n_cases: Array) -> Self:
        """The jackknife's, from how each entry's group changes without it, in samples of this many cases."""
        shifts = shifts * case_index.spread(root(ratio(n_cases - 1, n_cases)))
        sums = case_index.total(shifts)
        return cls(case_index, [(shifts, shifts)], (ratio(sums, n_cases)[:, None], -sums[:, None]))

    @classmethod
    def of_draws(cls, case_index: CaseIndex, resamples: Iterable[tuple[Array, Array]], width: int) -> Self:
        """The bootstrap's, from sets of at most `width` groups and their values in each resample."""
        found = np.zeros((case_index.n_groups, width))
        for groups, draws in resamples:
            factors = cls.factors_of_draws(draws)
            found[groups, : factors.shape[1]] = factors
        return cls(case_index, [], (found, found))

    @staticmethod
    def factors_of_draws(draws: Array) -> Array:
        """Centre and scale the resamples in which all the usable groups are defined. The others get NaN."""
        usable = np.asarray(~(np.isnan(draws).all(axis=0) | np.isinf(draws).any(axis=0)))
        complete = draws[:, usable][~np.isnan(draws[:, usable]).any(axis=1)]
        factors = np.full((len(usable), max(min(complete.shape), 1)), np.nan)
        if len(complete) >= 2 and usable.any():
            moved = complete - complete[0]
            # The triangular factor has the same products, in no more rows than there are groups.
            spread = np.linalg.qr((moved - moved.mean(axis=0)) / np.sqrt(len(moved) - 1), mode="r")
            factors[usable] = np.transpose(spread)
        return factors

    @property
    def variance(self) -> Array:
        left, right = self.by_group
        return sum((self.case_index.total(one * other) for one, other in self.by_case), (left * right).sum(axis=1))

    @property
    def unknown(self) -> Array:
        return np.isnan(self.by_group[0].sum(axis=1))

    def scaled(self, factor: Array) -> "Influence":
        """Multiply each covariance by a factor for each of its two groups."""
        of_entry, (left, right) = self.case_index.spread(factor), self.by_group
        by_case = [(one * of_entry, other * of_entry) for one, other in self.by_case]
        return Influence(self.case_index, by_case, (left * factor[:, None], right * factor[:, None]))
