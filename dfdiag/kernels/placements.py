"""Placements: the share of the other class that each score beats. A tie counts `tie` (one half, or zero)."""

from collections.abc import Callable

import numpy as np

from dfdiag.kernels import segments, threads
from dfdiag.kernels.arrays import Array, ratio
from dfdiag.kernels.tally import Tally


def _in_batches(tally: Tally, work: Callable[[Tally, slice, slice], None]) -> None:
    """Pass a few groups at a time, which stay in cache and are shared among threads: their tally, numbers and rows."""

    def on(batch: tuple[int, int]) -> None:
        offsets = tally.offsets[batch[0] : batch[1] + 1]
        rows = slice(offsets[0], offsets[-1])
        part = Tally(offsets - offsets[0], tally.score[rows], tally.positives[rows], tally.negatives[rows])
        work(part, slice(*batch), rows)

    if len(tally.score) <= threads.CHUNK:
        work(tally, slice(None), slice(None))
    else:
        list(threads.stream(on, segments.batches(tally.offsets, threads.CHUNK // 2)))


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


def concordance(tally: Tally, tie: float) -> tuple[Array, Array]:
    """Weigh each group's pairs in which the positive wins, and all of its pairs."""
    negatives, called = tally.negatives.astype(np.float64), segments.running_total(tally.positives, tally.offsets)
    wins = tally.positives * (tie - 1.0)
    wins += called
    wins *= negatives
    pairs = segments.last(called, tally.offsets) * segments.total(negatives, tally.offsets)
    return segments.total(wins, tally.offsets), pairs


def area(tally: Tally, tie: float = 0.5) -> Array:
    """Return each group's share of pairs in which the positive wins; NaN where a class is absent."""
    areas = np.empty(tally.n_groups)

    def fill(part: Tally, groups: slice, _: slice) -> None:
        areas[groups] = np.minimum(ratio(*concordance(part, tie)), 1.0)

    _in_batches(tally, fill)
    return areas


def centred(tally: Tally, tie: float, area: Array) -> tuple[Array, Array]:
    """Return each row's placement as a positive and as a negative, less its group's area."""
    mean = segments.spread(area, tally.offsets)
    return (
        ratio(negatives_below(tally, tie), segments.spread(tally.n_negative, tally.offsets)) - mean,
        ratio(positives_above(tally, tie), segments.spread(tally.n_positive, tally.offsets)) - mean,
    )


def centred_by_item(tally: Tally, tie: float, area: Array, slot: Array, positive: Array) -> Array:
    """Return each item's placement, less its group's area."""
    table = np.empty((len(tally.score), 2))

    def fill(part: Tally, groups: slice, rows: slice) -> None:
        table[rows, 1], table[rows, 0] = centred(part, tie, area[groups])

    _in_batches(tally, fill)
    return table.ravel().take(2 * slot + positive)


def wins_by_item(tally: Tally, tie: float, slot: Array, positive: Array) -> Array:
    """Weigh, for each item, its pairs in which the positive wins."""
    return by_item(negatives_below(tally, tie), positives_above(tally, tie), slot, positive)


def by_item(as_positive: Array, as_negative: Array, slot: Array, positive: Array) -> Array:
    """Pick each item's value, from those that its row of the tally has for the two classes."""
    return np.column_stack([as_negative, as_positive]).ravel().take(2 * slot + positive)
