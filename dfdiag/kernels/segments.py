"""Work on consecutive stretches of an array at once. Segment g is rows offsets[g] to offsets[g + 1]."""

from itertools import pairwise
from typing import Literal

import numpy as np

from dfdiag.kernels import codes
from dfdiag.kernels.arrays import Array, sum_by

# With this few segments, one NumPy call for each beats a bisection over all of them.
FEW_SEGMENTS = 64
# From this length, a vectorised `sum` for each segment beats one `reduceat`.
LONG_SEGMENT = 1 << 13


def from_lengths(lengths: Array) -> Array:
    """Return the offsets of segments with these lengths."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def from_owners(owner: Array, count: int) -> Array:
    """Return the offsets that rows would have once sorted by their owner."""
    return from_lengths(sum_by(owner, None, count))


def spread(values: Array, offsets: Array) -> Array:
    """Repeat each segment's value for each of its rows."""
    return np.repeat(values, np.diff(offsets))


def owners(offsets: Array) -> Array:
    """Return the segment of each row."""
    return spread(np.arange(len(offsets) - 1), offsets)


def ranges(starts: Array, lengths: Array) -> Array:
    """Concatenate `arange(start, start + length)` for every pair."""
    offsets = from_lengths(lengths)
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths)


def select(offsets: Array, chosen: Array) -> tuple[Array, Array]:
    """Return the offsets that some segments have on their own, and their rows."""
    lengths = offsets[chosen + 1] - offsets[chosen]
    return from_lengths(lengths), ranges(offsets[chosen], lengths)


def batches(offsets: Array, size: int) -> list[tuple[int, int]]:
    """Cut the segments into ranges of about `size` rows, to work on in cache and share among threads."""
    count = len(offsets) - 1
    cuts = np.unique(np.searchsorted(offsets, np.arange(size, offsets[-1] - size // 2, size)))
    return list(pairwise([0, *cuts[cuts < count].tolist(), count]))


def argsort(values: Array, offsets: Array) -> Array:
    """Give the order that sorts each segment within itself."""
    lengths = np.diff(offsets)
    kind: Literal["stable"] | None = "stable" if values.itemsize <= 2 else None  # by radix
    if len(lengths) == 1 and len(values) >= LONG_SEGMENT and values.dtype == np.float64:
        return _float_order(values)
    if len(lengths) <= 1 or not len(values):
        return np.argsort(values, kind=kind)
    width = int(lengths.max())
    if width * len(lengths) > 2 * len(values):
        order = np.argsort(values, kind=kind)
        return order.take(codes.stable_order(owners(offsets).take(order), len(lengths)))
    # Segments of like length are padded into one table. Wherever the padding sorts to, it is left out again.
    table = np.full((len(lengths), width), values.max())
    table[np.arange(width) < lengths[:, None]] = values
    order = np.argsort(table, axis=1, kind=kind)
    return (order + offsets[:-1, None])[order < lengths[:, None]]


def _float_order(values: Array) -> Array:
    """Sorting values is several times faster than sorting indices, so the index replaces each float's last bits."""
    if np.isnan(values.max()):
        return np.argsort(values)
    bits, mask = values.view(np.int64), (1 << len(values).bit_length()) - 1
    packed = (bits >> 63) & np.iinfo(np.int64).max
    packed ^= bits
    packed &= ~mask
    packed |= np.arange(len(values))
    packed.sort()
    order = packed & mask
    # Values that differ only in those bits may be out of order among themselves.
    packed -= order
    alike = np.flatnonzero(packed[1:] == packed[:-1])
    if len(wrong := alike[values.take(order.take(alike)) > values.take(order.take(alike + 1))]):
        runs = packed[wrong][changes(packed[wrong])]
        starts = np.searchsorted(packed, runs)
        rows = ranges(starts, np.searchsorted(packed, runs, "right") - starts)
        order[rows] = order[rows][np.argsort(values[order[rows]])]
    return order


def changes(*columns: Array) -> Array:
    """Flag the first row, and each row that differs from the one before it in any column."""
    changed = np.zeros(len(columns[0]), dtype=bool)
    changed[:1] = True
    for column in columns:
        changed[1:] |= column[1:] != column[:-1]
    return changed


def reduce(operation: np.ufunc, values: Array, offsets: Array) -> Array:
    """Reduce each segment to one float. An empty one gives 0."""
    result = np.zeros(len(offsets) - 1)
    filled = offsets[:-1] < offsets[1:]
    result[filled] = operation.reduceat(values, offsets[:-1][filled], dtype=np.float64)
    return result


def total(values: Array, offsets: Array) -> Array:
    """Add up each segment."""
    if len(values) >= LONG_SEGMENT * (len(offsets) - 1):
        whole = values.dtype.kind != "f"
        sums = [values[start:stop].sum(dtype=np.int64 if whole else np.float64) for start, stop in pairwise(offsets)]
        return np.array(sums, dtype=np.float64)
    return reduce(np.add, values, offsets)


def last(values: Array, offsets: Array) -> Array:
    """Take each segment's last value, as a float. An empty one gives 0."""
    result = np.zeros(len(offsets) - 1)
    filled = offsets[:-1] < offsets[1:]
    result[filled] = values[offsets[1:][filled] - 1]
    return result


def running_total(values: Array, offsets: Array) -> Array:
    """Accumulate within each segment: integers as int64, and floats unharmed by other segments' size."""
    sums = values.astype(np.float64 if values.dtype.kind == "f" else np.int64)
    if len(offsets) == 2 or not len(sums):
        return np.cumsum(sums, out=sums)
    lengths = np.diff(offsets)
    if lengths.min() == lengths.max():
        table: Array = sums.reshape(len(lengths), -1)
        np.cumsum(table, axis=1, out=table)
    elif sums.dtype.kind == "i":
        starts = offsets[:-1][lengths > 0]
        sums[starts[1:]] -= np.add.reduceat(sums, starts)[:-1]
        np.cumsum(sums, out=sums)
    else:
        # Segments of like length are padded into one table, at most doubling their size.
        size_class = np.frexp(lengths)[1]
        for bits in np.unique(size_class[lengths > 0]):
            chosen = size_class == bits
            inside = np.arange(lengths[chosen].max()) < lengths[chosen, None]
            rows = ranges(offsets[:-1][chosen], lengths[chosen])
            table = np.zeros(inside.shape)
            table[inside] = sums[rows]
            sums[rows] = np.cumsum(table, axis=1)[inside]
    return sums


def search(values: Array, offsets: Array, queries: Array, segment: Array, side: Literal["left", "right"]) -> Array:
    """Do `np.searchsorted` for each query in its own ascending segment, giving rows of the whole array.

    `segment` must be ascending.
    """
    count = len(offsets) - 1
    if count <= FEW_SEGMENTS:
        cuts = np.searchsorted(segment, np.arange(count + 1))
        positions = [
            offsets[g] + np.searchsorted(values[offsets[g] : offsets[g + 1]], queries[cuts[g] : cuts[g + 1]], side)
            for g in range(count)
        ]
        return np.concatenate([np.empty(0, dtype=np.int64), *positions])
    low, high = offsets[segment], offsets[segment.astype(np.int64) + 1]
    for _ in range(int(np.diff(offsets).max()).bit_length()):
        middle = (low + high) >> 1
        probe = values[np.minimum(middle, len(values) - 1)]
        further = ((probe < queries) if side == "left" else (probe <= queries)) & (low < high)
        low, high = np.where(further, middle + 1, low), np.where(further, high, middle)
    return low
