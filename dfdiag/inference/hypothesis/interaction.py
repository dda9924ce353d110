"""The test that subgroups share an estimate: Cochran's Q, with each variance recovered from that subgroup's limits.

A subgroup's variance is taken from its limit on the side of the common value. So a small subgroup with a perfect
result, whose standard error is 0, weighs as little as its limits say. For two subgroups this is the MOVER test.
Cochran (1954), Biometrics 10:101. Zou and Donner (2008), Statistics in Medicine 27:1693.
"""

from typing import Any, NamedTuple

import numpy as np

from dfdiag.inference.core.distributions import bisect, quantile
from dfdiag.kernels import codes, segments
from dfdiag.kernels.arrays import Array, any_at, ratio, sum_by, value_at

# The level of the limits that the test reads, whatever level is shown.
LEVEL = 0.95


class Estimates(NamedTuple):
    """A value for each subgroup. Those of one `family` are tested together."""

    family: Array
    estimate: Array
    low: Array
    high: Array
    is_ratio: Array


class Shifts(NamedTuple):
    """How much each case moves each subgroup's estimate. Entries of one subgroup and case add up."""

    subgroup: Array
    case: Array
    shift: Array


def p_values(subgroups: Estimates, count: int, shifts: Shifts | None = None) -> Array:
    """Test each of `count` families, on its subgroups that have limits. `shifts` is for cases that are in several."""
    from scipy.special import chdtrc

    estimate, below, above = _arms(subgroups)
    used = np.flatnonzero(np.isfinite(estimate) & ~np.isnan(below + above) & (np.minimum(below, above) < np.inf))
    family, estimate, below, above = (values[used] for values in (subgroups.family, estimate, below, above))
    # Limits of no width say nothing about a variance.
    has_test = (sum_by(family, None, count) > 1) & ~any_at(family[below + above == 0], count)
    floor = 1e-6 * np.minimum(np.maximum(below, above), 1) + 1e-100
    below, above = np.maximum(below, floor), np.maximum(above, floor)

    def errors(common: Array) -> Array:
        # A subgroup that lies on the common value, as a perfect one may, takes its longer arm.
        gap = estimate - common[family]
        return np.where(np.abs(gap) < 1e-10, np.maximum(below, above), np.where(gap > 0, below, above))

    def pull(common: Array) -> Array:
        gap = estimate - common[family]
        return sum_by(family, gap / np.where(gap > 0, below, above) ** 2, count)

    least, most = np.full(count, estimate.max(initial=0)), np.full(count, estimate.min(initial=0))
    np.minimum.at(least, family, estimate)
    np.maximum.at(most, family, estimate)
    common = bisect(pull, least, most)
    se = errors(common)
    deviate = (estimate - common[family]) / se
    p_value = chdtrc(np.maximum(sum_by(family, None, count) - 1, 1), sum_by(family, deviate**2, count))
    if shifts is not None and len(used):
        _allow_for_sharing(p_value, family, deviate, se, _by_case(shifts, subgroups.family)[used])
    return np.where(has_test, p_value, np.nan)


def _arms(subgroups: Estimates) -> tuple[Array, Array, Array]:
    """Give each estimate, and the standard errors that its lower and upper limits imply. Ratios become logarithms."""
    z = quantile((1 - LEVEL) / 2)
    with np.errstate(divide="ignore", invalid="ignore"):
        estimate, low, high = (np.where(subgroups.is_ratio, np.log(values), values) for values in subgroups[1:4])
        # A ratio of 0 or infinity has an empty cell. It stands where about half a case in that cell would put it.
        endless = subgroups.is_ratio & np.isinf(estimate)
        estimate = np.where(endless, np.where(estimate > 0, low + z, high - z), estimate)
        return estimate, (estimate - low) / z, (high - estimate) / z


def _by_case(shifts: Shifts, family: Array) -> Any:
    """Give the shifts as a sparse matrix of subgroups by cases. No two families share a column."""
    from scipy.sparse import csr_array

    column, distinct, _ = codes.combine(family[shifts.subgroup], shifts.case, int(shifts.case.max(initial=0)) + 1)
    return csr_array((shifts.shift, (shifts.subgroup, column)), shape=(len(family), len(distinct)))


def _allow_for_sharing(p_value: Array, family: Array, deviate: Array, se: Array, by_case: Any) -> None:
    """Replace the p values of families whose subgroups are correlated, by generalised least squares.

    The correlations come from n cases, so Q is referred to Hotelling's T². They are shrunk by 1 - 1/n², since a
    single hard case can make one 1, and by 1 / (1 + (k - 2) / 12n), which holds the level among many subgroups.
    """
    from scipy.special import fdtrc

    count = len(p_value)
    order, offsets = codes.stable_order(family, count), segments.from_owners(family, count)
    place, sizes = np.argsort(order) - offsets[family], np.diff(offsets)
    unit = by_case.multiply(np.nan_to_num(ratio(1, np.sqrt(by_case.power(2).sum(axis=1))))[:, None]).tocsr()
    n, pairs = _cases_that_count(unit.tocoo(), family, count), (unit @ unit.T).tocoo()
    one, other, correlation = (values[pairs.row != pairs.col] for values in (pairs.row, pairs.col, pairs.data))
    correlated = any_at(family[one[correlation != 0]], count)
    for size in np.unique(sizes[correlated]):
        chosen = correlated & (sizes == size)
        rows, inside = order[offsets[:-1][chosen, None] + np.arange(size)], chosen[family[one]]
        matrix, own = np.tile(np.eye(size), (len(rows), 1, 1)), family[one[inside]]
        shrunk = correlation[inside] * (1 - 1 / n[own] ** 2) / (1 + (size - 2) / (12 * n[own]))
        matrix[(np.cumsum(chosen) - 1)[own], place[one[inside]], place[other[inside]]] = shrunk
        sides = np.stack([deviate[rows], 1 / se[rows]], axis=2)
        forms = sides.transpose(0, 2, 1) @ np.linalg.solve(matrix, sides)
        q = np.maximum(forms[:, 0, 0] - ratio(forms[:, 0, 1] ** 2, forms[:, 1, 1]), 0)
        df = size - 1
        left = np.maximum(n[chosen] - df, 1)
        p_value[chosen] = fdtrc(df, left, q * left / (df * (left + df - 1)))


def _cases_that_count(unit: Any, family: Array, count: int) -> Array:
    """Count each family's cases that move an estimate, or fewer if a few of them carry the variance.

    (Σw)² / Σw² is a third of the cases where their shares w of the variance are the squares of normal deviates.
    """
    share = sum_by(unit.col, unit.data**2, unit.shape[1])
    of_case = value_at(unit.col, family[unit.row], unit.shape[1])
    carrying = ratio(sum_by(of_case, share, count) ** 2, sum_by(of_case, share**2, count))
    return np.fmin(sum_by(of_case[share > 1e-20], None, count), 3 * carrying)
