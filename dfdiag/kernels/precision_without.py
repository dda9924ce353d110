"""Jackknife the summaries of a precision-recall curve: their values with each case left out in turn.

Leaving a case out subtracts the same counts from every point between two of its rows. Cases are small, so few distinct
counts occur, and one pass over the curve serves all the stretches that share them.
"""

from collections.abc import Iterator

import numpy as np

from dfdiag.kernels import codes, segments
from dfdiag.kernels.arrays import Array, ratio, sum_by
from dfdiag.kernels.dropping import Dropping
from dfdiag.kernels.precision import RECALLS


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
    case, stop, taken = stretches.case[filled], stretches.stop[filled], stretches.case_tp[filled]
    reached = np.searchsorted(RECALLS, (stretches.tp[stop - 1] - taken) / left[case], "right")
    # A stretch's best counts for the last recall that was reached before it, and from some row on for each new one.
    earlier = np.where(segments.changes(case), 1, np.roll(reached, 1))
    best, rising = np.zeros((cases.count, len(RECALLS))), np.cumsum(stretches.rise)
    for chosen in _alike(stretches.case_called[filled] * (taken.max(initial=0) + 1) + taken) if len(filled) else ():
        counts = reached[chosen] - earlier[chosen] + 1
        recall, of = segments.ranges(earlier[chosen] - 1, counts), np.repeat(chosen, counts)
        needed = np.ceil(RECALLS[recall] * left[case[of]]) - 1
        for _ in range(2):  # the product may be rounded either way
            needed += needed / left[case[of]] < RECALLS[recall]
        start = stretches.start[filled[of]]
        start = np.maximum(start, np.searchsorted(rising, rising[start] - stretches.tp[start] + needed + taken[of]))
        precision = (stretches.tp - taken[chosen[0]]) * stretches.per_call(stretches.case_called[filled[chosen[0]]])
        np.maximum.at(best.ravel(), case[of] * len(RECALLS) + recall, _largest(precision, start, stop[of]))
    return np.where(left > 0, np.maximum.accumulate(best[:, ::-1], axis=1).mean(axis=1), np.nan)


def _largest(values: Array, start: Array, stop: Array) -> Array:
    """Find the largest value in each range, from two overlapping windows whose length is a power of 2."""
    largest, doublings = np.empty(len(start)), np.frexp(stop - start)[1] - 1
    for doubling in range(doublings.max() + 1):
        chosen, length = np.flatnonzero(doublings == doubling), 1 << doubling
        largest[chosen] = np.maximum(values[start[chosen]], values[stop[chosen] - length])
        values = np.maximum(values[:-length], values[length:])
    return largest
