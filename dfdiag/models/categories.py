"""From a tally to the ordered categories that a model is fitted to."""

import numpy as np

from dfdiag.kernels import segments
from dfdiag.kernels.arrays import Array
from dfdiag.kernels.tally import Tally

MAX_CATEGORIES = 200


def category_starts(tally: Tally) -> Array:
    """Flag the first row of each category: a run or, where there are too many, a few neighbouring runs."""
    runs, run_of_row = tally.runs()
    first, offsets = segments.changes(run_of_row), runs.offsets
    lengths = np.diff(offsets)
    # An even stride would cut only at the staircase's outer corners, or only at its inner ones, and bias the curve.
    stride = -(-lengths // MAX_CATEGORIES) | 1
    first[first] = segments.ranges(np.zeros_like(lengths), lengths) % segments.spread(stride, offsets) == 0
    return first


def as_runs(tally: Tally) -> Tally:
    """Drop the empty rows, and merge each run. Neither moves the likelihood's peak (Metz, Herman and Shen 1998)."""
    return tally.where((tally.positives > 0) | (tally.negatives > 0)).runs()[0]


def log_likelihood_within_runs(tally: Tally) -> Array:
    """Return what a cut between every two scores adds to the log likelihood of the runs, whatever the model."""
    from scipy.special import xlogy

    def total(rows: Tally) -> Array:
        size = rows.positives.astype(np.float64) + rows.negatives
        return segments.total(xlogy(size, size), rows.offsets)

    return total(tally) - total(as_runs(tally))


def padded_counts(tally: Tally) -> Array:
    """Lay the counts out as class (normal first) by category by group, with empty categories on top as padding."""
    lengths = np.diff(tally.offsets)
    table = np.zeros((2, lengths.max(), tally.n_groups))
    table[:, segments.ranges(lengths.max() - lengths, lengths), segments.owners(tally.offsets)] = (
        tally.negatives,
        tally.positives,
    )
    return table


def has_interior_point(tally: Tally) -> Array:
    """Flag the groups with an operating point that is on no edge of the unit square."""
    return _any(tally, _splits(tally.positives, tally) & _splits(tally.negatives, tally))


def is_one_step(tally: Tally) -> Array:
    """Flag the groups in which one class has no case strictly inside the other's range of categories.

    A binormal curve fits those ever better as b goes to 0 or to infinity, so there is no best one.
    """

    def inside(counts: Array, others: Array) -> Array:
        below = _splits(others, tally)
        return _any(tally, (counts > 0) & below & np.roll(below, 1))

    return ~(inside(tally.positives, tally.negatives) & inside(tally.negatives, tally.positives))


def _splits(counts: Array, tally: Tally) -> Array:
    """Flag the rows whose lower cut has some of these cases on each side."""
    seen = segments.running_total(counts > 0, tally.offsets)
    return (seen > 0) & (seen < segments.spread(segments.last(seen, tally.offsets), tally.offsets))


def _any(tally: Tally, rows: Array) -> Array:
    return segments.total(rows, tally.offsets) > 0
