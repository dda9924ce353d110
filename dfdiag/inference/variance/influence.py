"""How much each case moves each group's estimate. Every variance and covariance over cases follows from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from dfdiag.kernels.arrays import Array, ratio
from dfdiag.schema.columns.cases import CaseIndex


def inflation(n_cases: Array) -> Array:
    """Return k / (k - 1), or NaN where one case cannot show a variance."""
    return np.where(n_cases > 1, ratio(n_cases, n_cases - 1), np.nan)


@dataclass(frozen=True)
class Influence:
    """What DeLong's method, the jackknife and the bootstrap all yield: a covariance, in pairs of factors.

    The covariance of groups g and h is Σ left(g)·right(h) over the pairs, and 0 if they share no case.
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

    @property
    def variance(self) -> Array:
        """Each group's covariance with itself."""
        left, right = self.by_group
        return sum((self.case_index.total(one * other) for one, other in self.by_case), (left * right).sum(axis=1))

    @property
    def unknown(self) -> Array:
        """Flag the groups that have no variance."""
        return np.isnan(self.by_group[0].sum(axis=1))

    def scaled(self, factor: Array) -> "Influence":
        """Multiply each covariance by a factor for each of its two groups."""
        of_entry, (left, right) = self.case_index.spread(factor), self.by_group
        by_case = [(one * of_entry, other * of_entry) for one, other in self.by_case]
        return Influence(self.case_index, by_case, (left * factor[:, None], right * factor[:, None]))
