"""Jackknife the summaries of a precision-recall curve: their values with each case left out in turn.

Leaving a case out subtracts the same counts from every point between two of its rows. Cases are small, so few distinct
counts occur, and one pass over the curve serves all the stretches that share them.
"""

from collections.abc import Callable, Iterator
from itertools import starmap

import numpy as np

from dfdiag.kernels import codes, segments
from dfdiag.kernels.arrays import Array, ratio, sum_by, value_at
from dfdiag.kernels.dropping import Dropping
from dfdiag.kernels.precision import RECALLS

RANGES_AT_ONCE = 1 << 15


class _Stretches:
    """The stretches of the curve between a case's steps, over the tally's rows at which recall rises.

    `rise`, `tp` and `called` are the whole curve's counts at those rows. `case_rise`, `case_tp` and `case_called` are
    what the case adds to them, for each stretch.
    """

    def __init__(self, cases: Dropping, scored: Array) -> None:
        offsets, positives = cases.tally.offsets, cases.only(cases.positives, scored)
        self.rows, starts = np.flatnonzero(positives.rows), cases.offsets[:-1]
        self.rise = positives.rows[self.rows]
        self.tp = segments.running_total(positives.rows, offsets)[self.rows]
        self.called = segments.running_total(positives.rows + cases.negatives.rows, offsets)[self.rows]
        self.case = np.insert(cases.case, starts, np.arange(cases.count))
        self.start = np.searchsorted(self.rows, np.insert(cases.row, starts, offsets[cases.group]))
        self.stop = np.searchsorted(self.rows, np.insert(cases.row, cases.offsets[1:], offsets[cases.group + 1]))
        self.case_rise = np.insert(positives.steps, starts, 0)
        self.case_tp, self.case_called = (
            np.insert(segments.running_total(steps, cases.offsets), starts, 0)
            for steps in (positives.steps, positives.steps + cases.negatives.steps)
        )

    def per_call(self, taken: float) -> Array:
        """Give 1 over the number of positive calls at each row, once `taken` are removed; 0 if none is left."""
        return (self.called > taken) / np.maximum(self.called - taken, 1)


def _alike(values: Array) -> Iterator[Array]:
    """Yield the positions of each distinct value."""
    coded, distinct = codes.densify(values.astype(np.int64))
    yield from np.split(codes.stable_order(coded, len(distinct)), segments.from_owners(coded, len(distinct))[1:-1])


def average_precision(cases: Dropping, scored: Array) -> Array:
    """Give the average precision without each case; NaN if no positive is left."""
    stretches = _Stretches(cases, scored)
    sums, filled = np.zeros(len(stretches.case)), np.flatnonzero(stretches.start < stretches.stop)
    offsets = np.searchsorted(stretches.rows, cases.tally.offsets)
    for chosen in (filled[alike] for alike in _alike(stretches.case_called[filled]) if len(alike)):
        start, last, taken = stretches.start[chosen], stretches.stop[chosen] - 1, stretches.case_tp[chosen]
        share = stretches.per_call(stretches.case_called[chosen[0]])
        for terms, factor in ((stretches.rise * stretches.tp * share, 1.0), (stretches.rise * share, -taken)):
            running = segments.running_total(terms, offsets)
            sums[chosen] += factor * (running[last] - running[start] + terms[start])
        sums[chosen] -= stretches.case_rise[chosen] * (stretches.tp[start] - taken) * share[start]
    left = cases.total(cases.positives)
    return np.where(left > 0, ratio(sum_by(stretches.case, sums, cases.count), left), np.nan)


def interpolated_precision(cases: Dropping, scored: Array) -> Array:
    """Give COCO's 101-point average precision without each case; NaN if no positive is left."""
    stretches, left = _Stretches(cases, scored), cases.total(cases.positives)
    filled = np.flatnonzero((stretches.start < stretches.stop) & (left[stretches.case] > 0))
    case, taken = stretches.case[filled], stretches.case_tp[filled]
    reached = np.searchsorted(RECALLS, (stretches.tp[stretches.stop[filled] - 1] - taken) / left[case], "right")
    earlier = np.where(segments.changes(case), 0, np.roll(reached, 1))
    # The count of hits runs on from one group to the next, and the whole curve is `taken` ahead of the case's.
    rising, (total, best_later) = np.cumsum(stretches.rise), np.zeros((2, cases.count))
    ahead = (rising - stretches.tp)[stretches.start[filled]] + taken
    kinds = _alike(stretches.case_called[filled] * (taken.max(initial=0) + 1) + taken) if len(filled) else ()
    # A case has more calls in each stretch than in the one before, so this meets its stretches from the last.
    for chosen in reversed(list(kinds)):
        owner, start, stop = case[chosen], stretches.start[filled[chosen]], stretches.stop[filled[chosen]]
        precision = (stretches.tp - taken[chosen[0]]) * stretches.per_call(stretches.case_called[filled[chosen[0]]])
        largest = _largest_in_ranges(precision, int((stop - start).max()))
        curve, curves = codes.combine(cases.group[owner], left[owner].astype(np.int64), int(left.max()) + 1)[::2]
        needed = _hits_needed(curves[:, None]) + value_at(curve, ahead[chosen], len(curves))[:, None]
        first_row = np.searchsorted(rising, needed.ravel())
        first_recall = curve.astype(np.int64) * len(RECALLS) + earlier[chosen]
        counts = reached[chosen] - earlier[chosen]
        for run in starmap(slice, segments.batches(segments.from_lengths(counts), RANGES_AT_ONCE)):
            lowest, end, later = (np.repeat(v, counts[run]) for v in (start[run], stop[run], best_later[owner[run]]))
            best = largest(np.maximum(first_row.take(segments.ranges(first_recall[run], counts[run])), lowest), end)
            total[owner[run]] += segments.total(np.maximum(best, later), segments.from_lengths(counts[run]))
        best_later[owner] = np.maximum(best_later[owner], largest(start, stop))
    return np.where(left > 0, total / len(RECALLS), np.nan)


def _hits_needed(n_positive: Array) -> Array:
    """Give the fewest hits that reach each of the `RECALLS`."""
    needed = np.ceil(RECALLS * n_positive) - 1
    for _ in range(2):  # the product may be rounded either way
        needed += needed / n_positive < RECALLS
    return needed


def _largest_in_ranges(values: Array, longest: int) -> Callable[[Array, Array], Array]:
    """Prepare to find the largest value in any range, from two overlapping windows whose length is a power of 2."""
    windows = np.empty((longest.bit_length(), len(values)))
    windows[0] = values
    for doubling in range(1, len(windows)):
        half, count = 1 << (doubling - 1), len(values) - (1 << doubling) + 1
        np.maximum(windows[doubling - 1, :count], windows[doubling - 1, half:][:count], out=windows[doubling, :count])

    def largest(start: Array, stop: Array) -> Array:
        doublings = np.frexp(stop - start)[1].astype(np.int64) - 1
        row = doublings * len(values)
        return np.maximum(windows.take(row + start), windows.take(row + stop - (1 << doublings)))

    return largest
