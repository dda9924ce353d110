"""Weigh the pairs in which one row beats another in two orders at once, without forming any pair."""

from typing import NamedTuple

import numpy as np

from dfdiag.kernels import codes, segments
from dfdiag.kernels.arrays import Array, sum_by, sums_before, value_at

# `count_below` settles at most this many binary digits of a rank in one pass.
DIGITS_AT_ONCE = 6


class Ranked(NamedTuple):
    """The rows of one class, by group. Each has two ranks, which are above all those of earlier groups."""

    offsets: Array
    ranks: tuple[Array, Array]
    # None if each row counts 1.
    weight: Array | None


def joint_wins(positives: Ranked, negatives: Ranked, tie: float) -> Array:
    """Sum, over each group's pairs, the product of the outcomes on the two ranks, and then each outcome alone.

    The negatives are in the order of their first rank.
    """
    both = zip(positives.ranks, negatives.ranks, strict=True)
    ends = [int(max(own.max(initial=0), others.max(initial=0))) + 1 for own, others in both]
    method = _in_a_table if ends[0] * ends[1] <= 4 * len(positives.ranks[0]) else _by_places
    wins = method(positives, negatives, ends, tie)
    mass = 1.0 if positives.weight is None else positives.weight
    return np.array([segments.total(won * mass, positives.offsets) for won in wins])


def _in_a_table(positives: Ranked, negatives: Ranked, ends: list[int], tie: float) -> list[Array]:
    """Give each positive's three sums from a table of the negatives, by both ranks. That suits a rating scale."""
    cells = sum_by(negatives.ranks[0] * ends[1] + negatives.ranks[1], negatives.weight, ends[0] * ends[1])
    table, (first, second) = cells.reshape(ends), positives.ranks

    def beaten(weights: Array, axis: int = 0) -> Array:
        return np.cumsum(weights, axis=axis) + (tie - 1.0) * weights

    starts = negatives.offsets[:-1]
    earlier = starts if negatives.weight is None else sums_before(negatives.weight)[starts]
    wins = beaten(beaten(table), 1)[first, second], beaten(table.sum(axis=1))[first], beaten(table.sum(axis=0))[second]
    return [won - segments.spread(earlier, positives.offsets) for won in wins]


def _by_places(positives: Ranked, negatives: Ranked, ends: list[int], tie: float) -> list[Array]:
    """Give each positive's three sums from its places among the negatives, in each of their two orders."""
    weight, start = negatives.weight, segments.spread(negatives.offsets[:-1], positives.offsets)
    order = codes.stable_order(negatives.ranks[1], ends[1])
    place = value_at(order, np.arange(len(order)), len(order))
    # A positive beats the negatives before its low place, and ties with those from there to its high place.
    places, singly = [], []
    weights = (None, None) if weight is None else (weight, weight[order])
    for own, others, end, in_order in zip(positives.ranks, negatives.ranks, ends, weights, strict=True):
        before = segments.from_owners(others, end)
        low, high = before.take(own), before[1:].take(own)
        bounds = [start, low, high] if in_order is None else sums_before(in_order).take([start, low, high])
        singly.append(bounds[1] - bounds[0] + tie * (bounds[2] - bounds[1]))
        places.append((low, high))
    # So an outcome is a mixture of two without ties, and a product of outcomes is a mixture of four.
    (x, x_high), (y, y_high) = places
    on_x, on_y = ((high > low) & (tie > 0) for low, high in places)
    tied_x, tied_y, tied_both = map(np.flatnonzero, (on_x, on_y, on_x & on_y))
    stop = np.concatenate([x, x_high[tied_x], x[tied_y], x_high[tied_both]])
    limit = np.concatenate([y, y[tied_x], y_high[tied_y], y_high[tied_both]])
    start = np.concatenate([start, start[tied_x], start[tied_y], start[tied_both]])
    if weight is None:
        counts = count_below(place, limit, stop) - start
    else:
        counts = weight_below(2 * place + 1, weight, 2 * limit, start, stop)
    neither, with_x, with_y, with_both = np.split(counts, np.cumsum([len(x), len(tied_x), len(tied_y)]))
    joint = neither.astype(np.float64)
    joint[tied_x] += tie * (with_x - neither[tied_x])
    joint[tied_y] += tie * (with_y - neither[tied_y])
    joint[tied_both] += tie**2 * (with_both - with_x[on_y[tied_x]] - with_y[on_x[tied_y]] + neither[tied_both])
    return [joint, *singly]


def count_below(ranks: Array, limit: Array, stop: Array) -> Array:
    """For each limit, count the ranks below it before its `stop`. The ranks are 0, 1, 2, ... in any order.

    This is a wavelet tree whose digits have several bits. For each value of a digit, a row of bits flags the ranks
    whose digit is lower, so that they are counted 64 at a time.
    """
    shift, words = len(ranks).bit_length(), len(ranks) // 64 + 1
    total, digit = np.zeros(len(limit), dtype=np.int64), np.zeros(64 * words, dtype=np.uint8)
    for passes_left in range(-(-shift // DIGITS_AT_ONCE), 0, -1):
        # The ranks that agree on all the higher digits stand together as a node, and still in order.
        width = shift // passes_left
        shift, mask = shift - width, (1 << width) - 1
        leading, own = ranks >> shift, limit >> shift
        digit[: len(ranks)] = leading & mask
        flags = np.packbits(digit < np.arange(mask + 2, dtype=np.uint8)[:, None], bitorder="little").view("<u8")
        in_word = _count_bits(flags).reshape(-1, words)
        # Each earlier node holds every digit equally often, and is taken off again below.
        through = np.cumsum(in_word, axis=1, dtype=np.int64).ravel()
        node, value = own >> width, own & mask
        word, past = value * words + (stop >> 6), (stop & 63).view(np.uint64)
        lower = through.take(word) - _count_bits(flags.take(word) >> past)
        total += lower - (node * value << shift)
        if shift:
            not_higher = through[words:].take(word) - _count_bits(flags[words:].take(word) >> past)
            stop = ((own - node) << shift) + not_higher - lower
            ranks = ranks.take(codes.stable_order(leading, (len(ranks) >> shift) + 1))
    return total


def _count_bits(words: Array) -> Array:
    if hasattr(np, "bitwise_count"):  # from NumPy 2
        return np.bitwise_count(words)
    return np.unpackbits(words[..., None].view(np.uint8), axis=-1).sum(axis=-1, dtype=np.uint8)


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
