"""Placements: the share of the other class that each score beats. A tie counts `tie` (one half, or zero)."""

import numpy as np

from dfdiag.kernels import segments, threads
from dfdiag.kernels.arrays import Array, ratio, sum_by
from dfdiag.kernels.tally import Tally


def positives_above(tally: Tally, tie: float) -> Array:
    """Weigh, for each row, the positives that beat a negative with its score."""
    above = tally.positives * (tie - 1.0)
    above += segments.running_total(tally.positives, tally.offsets)
    return above


def negatives_below(tally: Tally, tie: float) -> Array:
    """Weigh, for each row, the negatives that a positive with its score beats."""
    called = segments.running_total(tally.negatives, tally.offsets)
    totals = segments.spread(segments.last(called, tally.offsets), tally.offsets)
    return totals - called + tie * tally.negatives


def _wins(positives: Array, negatives: Array, offsets: Array, tie: float) -> tuple[Array, Array, Array]:
    """Weigh each segment's pairs in which the positive wins, its positives and its negatives."""
    negatives, called = negatives.astype(np.float64), segments.running_total(positives, offsets)
    wins = positives * (tie - 1.0)
    wins += called
    wins *= negatives
    return segments.total(wins, offsets), segments.last(called, offsets), segments.total(negatives, offsets)


def concordance(tally: Tally, tie: float) -> tuple[Array, Array]:
    """Weigh each group's pairs in which the positive wins, and all of its pairs."""
    n_rows = len(tally.score)
    if n_rows <= threads.CHUNK:
        wins, positives, negatives = _wins(tally.positives, tally.negatives, tally.offsets, tie)
        return wins, positives * negatives

    # Long groups are cut into pieces that fit in cache, and the pairs between pieces are added afterwards.
    def within(rows: slice) -> tuple[Array, ...]:
        start, stop = rows.start, min(rows.stop, n_rows)
        first, end = np.searchsorted(tally.offsets, [start + 1, stop])
        offsets = np.concatenate([[start], tally.offsets[first:end], [stop]]) - start
        group = np.arange(first - 1, first - 2 + len(offsets))
        return group, *_wins(tally.positives[rows], tally.negatives[rows], offsets, tie)

    group, wins, positives, negatives = map(np.concatenate, zip(*threads.over_chunks(within, n_rows), strict=True))
    offsets = segments.from_owners(group, tally.n_groups)
    wins += negatives * (segments.running_total(positives, offsets) - positives)
    count = tally.n_groups
    return sum_by(group, wins, count), sum_by(group, positives, count) * sum_by(group, negatives, count)


def area(tally: Tally, tie: float = 0.5) -> Array:
    """Return each group's share of pairs in which the positive wins; NaN where a class is absent."""
    return np.minimum(ratio(*concordance(tally, tie)), 1.0)


def centred(tally: Tally, tie: float) -> tuple[Array, Array]:
    """Return each row's placement as a positive and as a negative, less its group's area."""
    mean = segments.spread(area(tally, tie), tally.offsets)
    return (
        ratio(negatives_below(tally, tie), segments.spread(tally.n_negative, tally.offsets)) - mean,
        ratio(positives_above(tally, tie), segments.spread(tally.n_positive, tally.offsets)) - mean,
    )


def moments(tally: Tally, tie: float) -> tuple[Array, Array, Array]:
    """Give each group's area, and the sums of its positives' and its negatives' squared centred placements."""
    as_positive, as_negative = centred(tally, tie)
    sums = (
        segments.total(n * own**2, tally.offsets)
        for n, own in ((tally.positives, as_positive), (tally.negatives, as_negative))
    )
    return area(tally, tie), next(sums), next(sums)
