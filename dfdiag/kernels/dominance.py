"""Weigh the pairs in which one row beats another in two orders at once, without forming any pair."""

import numpy as np

from dfdiag.kernels import codes, counting, placements, segments
from dfdiag.kernels.arrays import Array, sum_by
from dfdiag.kernels.tally import Items


def joint_wins(items: Items, other: Array, tie: float) -> Array:
    """Sum, over each group's pairs, the product of the outcomes on the items' score and on the `other` one.

    Both scores are ranks from 0.
    """
    total = _beats_on_both(items, other)
    for tied, free, credit in ((items.score, other, tie), (other, items.score, 0.0)):
        if tie and len(tied):
            # Among those tied on one score, the other decides. Pairs tied on both are counted the first time.
            cell, group, _ = codes.combine(items.group, tied, int(tied.max()) + 1)
            mixed = (
                sum_by(cell[items.positive], None, len(group)) * sum_by(cell[~items.positive], None, len(group)) > 0
            )[cell]
            assert items.weight is not None
            inner = Items(len(group), cell[mixed], items.positive[mixed], free[mixed], items.weight[mixed])
            total += tie * sum_by(group, placements.concordance(counting.tally(inner), credit)[0], items.n_groups)
    return total


def _beats_on_both(items: Items, other: Array) -> Array:
    """Count the negatives that each positive beats on both scores.

    In the order of one score, this counts the earlier negatives with a lower rank on the other, one binary digit of
    that rank at a time.
    """
    assert items.weight is not None
    bits, width = int(other.max(initial=0)).bit_length(), 2 * int(items.score.max(initial=0)) + 2
    order = codes.stable_order(
        items.group.astype(np.int64) * width + 2 * items.score + ~items.positive, items.n_groups * width
    )
    key = ((items.group.astype(np.int64) << bits) | other)[order]
    signed, total = np.where(items.positive, items.weight, -items.weight)[order], np.zeros(items.n_groups)
    for bit in reversed(range(bits)):
        # Those that agree on all the higher bits stand together, and still in order.
        high = (key >> bit) & 1 == 1
        lower = np.where(high, 0.0, np.maximum(-signed, 0.0))
        before = np.cumsum(lower) - lower
        before -= np.maximum.accumulate(np.where(segments.changes(key >> (bit + 1)), before, 0.0))
        lows, highs = np.flatnonzero(~high), np.flatnonzero(high)
        total += sum_by(key[highs] >> bits, np.maximum(signed[highs], 0.0) * before[highs], len(total))
        order = np.concatenate([lows, highs])
        key, signed = key[order], signed[order]
    return total


def weight_below(ranks: Array, weights: Array, limit: Array, start: Array, stop: Array) -> Array:
    """For each limit, weigh the ranks below it from its `start` to its `stop`, and half of those equal to it.

    The ranks are partitioned by one binary digit after another, from the highest (a wavelet matrix). Those of a stretch
    that agree with its limit so far always stand together. The limits move likewise, so that memory is read in order.
    """
    total: Array = np.zeros(len(limit))
    place: Array = np.arange(len(limit))
    if not len(ranks) or not len(limit):
        return total
    for bit in reversed(range(int(max(ranks.max(), limit.max())).bit_length())):
        low = ranks & (1 << bit) == 0
        order, lows = _lows_first(low)
        ranks, weights = ranks.take(order), weights.take(order)
        lows_before, running = segments.from_lengths(low), sums_before(weights[:lows])
        order, split = _lows_first(limit & (1 << bit) == 0)
        limit, start, stop, total, place = (column.take(order) for column in (limit, start, stop, total, place))
        first, last = lows_before.take(start), lows_before.take(stop)
        total[split:] += running.take(last[split:]) - running.take(first[split:])
        for end, among_lows in ((start, first), (stop, last)):
            end[:split] = among_lows[:split]
            end[split:] += lows - among_lows[split:]
    running, result = sums_before(weights), np.empty(len(total))
    result[place] = total + (running.take(stop) - running.take(start)) / 2
    return result


def _lows_first(low: Array) -> tuple[Array, int]:
    lows = np.flatnonzero(low)
    return np.concatenate([lows, np.flatnonzero(~low)]), len(lows)


def sums_before(weights: Array) -> Array:
    """Add up the weights before each place, and before the end."""
    sums = np.zeros(len(weights) + 1)
    np.cumsum(weights, out=sums[1:])
    return sums
