"""The test that subgroups share an estimate: Cochran's Q, with each variance recovered from that subgroup's limits.

A subgroup's variance is taken from its limit on the side of the common value. So a small subgroup with a perfect
result, whose standard error is 0, weighs as little as its limits say. For two subgroups this is the MOVER test.
Cochran (1954), Biometrics 10:101. Zou and Donner (2008), Statistics in Medicine 27:1693.
"""

from typing import Any, NamedTuple

import numpy as np

from dfdiag.inference.core.distributions import bisect, quantile
from dfdiag.kernels import codes, segments
from dfdiag.kernels.arrays import Array, any_at, ratio, sum_by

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
    q = sum_by(family, deviate**2, count).astype(np.float64)
    if shifts is not None and len(used):
        _allow_for_sharing(q, family, deviate, se, _covariance(shifts, subgroups.family)[used][:, used])
    return np.where(has_test, chdtrc(np.maximum(sum_by(family, None, count) - 1, 1), q), np.nan)


def _arms(subgroups: Estimates) -> tuple[Array, Array, Array]:
    """Give each estimate, and the standard errors that its lower and upper limits imply. Ratios become logarithms."""
    z = quantile((1 - LEVEL) / 2)
    with np.errstate(divide="ignore", invalid="ignore"):
        estimate, low, high = (np.where(subgroups.is_ratio, np.log(values), values) for values in subgroups[1:4])
        # A ratio of 0 or infinity has an empty cell. It stands where about half a case in that cell would put it.
        endless = subgroups.is_ratio & np.isinf(estimate)
        estimate = np.where(endless, np.where(estimate > 0, low + z, high - z), estimate)
        return estimate, (estimate - low) / z, (high - estimate) / z


def _covariance(shifts: Shifts, family: Array) -> Any:
    """Give the sparse covariance of the subgroups, which is 0 between families."""
    from scipy.sparse import csr_array

    column, distinct, _ = codes.combine(family[shifts.subgroup], shifts.case, int(shifts.case.max(initial=0)) + 1)
    by_case = csr_array((shifts.shift, (shifts.subgroup, column)), shape=(len(family), len(distinct)))
    return by_case @ by_case.T


def _allow_for_sharing(q: Array, family: Array, deviate: Array, se: Array, covariance: Any) -> None:
    """Replace the `q` of families whose subgroups are correlated by that of generalised least squares.

    What the limits add to a subgroup's variance over cases counts as its own, which shrinks the correlations.
    """
    scale, pairs = np.maximum(np.sqrt(covariance.diagonal()), se), covariance.tocoo()
    one, other = pairs.row[pairs.row != pairs.col], pairs.col[pairs.row != pairs.col]
    correlation = np.nan_to_num(ratio(pairs.data[pairs.row != pairs.col], scale[one] * scale[other]))
    order, offsets = codes.stable_order(family, len(q)), segments.from_owners(family, len(q))
    place, sizes = np.argsort(order) - offsets[family], np.diff(offsets)
    correlated = any_at(family[one[correlation != 0]], len(q))
    for size in np.unique(sizes[correlated]):
        chosen = correlated & (sizes == size)
        rows, inside = order[offsets[:-1][chosen, None] + np.arange(size)], chosen[family[one]]
        matrix = np.tile(np.eye(size), (len(rows), 1, 1))
        number = (np.cumsum(chosen) - 1)[family[one[inside]]]
        matrix[number, place[one[inside]], place[other[inside]]] = correlation[inside]
        sides = np.stack([deviate[rows], 1 / se[rows]], axis=2)
        forms = sides.transpose(0, 2, 1) @ np.linalg.pinv(matrix, hermitian=True) @ sides
        q[chosen] = np.maximum(forms[:, 0, 0] - ratio(forms[:, 0, 1] ** 2, forms[:, 1, 1]), 0)
