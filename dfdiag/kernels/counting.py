"""Three ways to make a tally, and the one place that chooses among them."""

from dataclasses import replace

import numpy as np

from dfdiag.kernels import codes, runs, segments, threads
from dfdiag.kernels.arrays import Array, code_type, reverse, sum_by
from dfdiag.kernels.tally import Items, Tally

# A table of groups by levels is filled without a sort while it stays in cache.
MAX_TABLE_CELLS = 1 << 17
# From this many rows a group, the cost of a Python call for each group is lost in the sorting.
LARGE_GROUP = 1 << 12
ROWS_AT_ONCE = 1 << 16


def tally(items: Items) -> Tally:
    """Tally the items by whichever method suits their shape."""
    return without_sorting(items) or by_sorting(items)


def without_sorting(items: Items) -> Tally | None:
    """Tally scores that are whole numbers in a short range, whatever their type; None for any others."""
    whole = replace(items, score=_as_integers(items.score))
    if (levels := short_range(whole)) is None:
        return None
    counted = by_levels(whole, *levels)
    return replace(counted, score=counted.score.astype(items.score.dtype, copy=False))


def _as_integers(score: Array) -> Array:
    """Convert floats that are all small whole numbers, as ratings often are. The first few rule out most others."""
    if score.dtype.kind != "f" or (score[:64] != np.rint(score[:64])).any():
        return score
    whole = np.empty(len(score), dtype=np.int16)

    def convert(rows: slice) -> bool:
        with np.errstate(invalid="ignore"):
            whole[rows] = score[rows]
        return bool((whole[rows] == score[rows]).all())

    return whole if all(threads.over_chunks(convert, len(score))) else score


def by_sorting(items: Items) -> Tally:
    if items.mass is None and has_large_groups(items):
        return by_sorting_values(items)
    return by_sorting_rows(items)


def has_large_groups(items: Items) -> bool:
    return len(items.score) >= LARGE_GROUP * items.n_groups > 0


def short_range(items: Items) -> tuple[int, int] | None:
    score = items.score
    if score.dtype.kind == "f" or not len(score):
        return None
    least, width = (0, 2) if score.dtype == bool else codes.span(score)
    return (least, width) if 2 * width * items.n_groups <= min(MAX_TABLE_CELLS, 64 * len(score)) else None


def by_levels(items: Items, least: int, width: int) -> Tally:
    """Count integer scores in a short range straight into a table."""
    size, mass = 2 * width * items.n_groups, items.mass
    narrow = code_type(size + 1)

    def count(rows: slice) -> Array:
        cell = items.group[rows].astype(narrow) * narrow(width) + codes.shifted(items.score[rows], least, narrow)
        return sum_by(cell + cell + items.positive[rows], None if mass is None else mass[rows], size)

    counts = np.sum(threads.over_chunks(count, len(items.score), max(threads.CHUNK, 16 * size)), axis=0)
    table = _like(mass, counts).reshape(items.n_groups, width, 2)[:, ::-1]
    group, depth = np.nonzero(table.any(axis=2))
    levels = np.array(range(least + width - 1, least - 1, -1), dtype=items.score.dtype)
    negatives, positives = table[group, depth].T.copy()
    return Tally(segments.from_owners(group, items.n_groups), levels[depth], positives, negatives)


def by_sorting_rows(items: Items, slot: Array | None = None) -> Tally:
    """Sort the rows themselves. This works for anything, and can note each item's row of the tally in `slot`."""
    by_group, mass = codes.stable_order(items.group, items.n_groups), items.mass
    bounds = segments.from_owners(items.group, items.n_groups)

    def count(groups: tuple[int, int]) -> tuple[Array, ...]:
        offsets = bounds[groups[0] : groups[1] + 1] - bounds[groups[0]]
        rows = by_group[bounds[groups[0]] : bounds[groups[1]]]
        score = items.score.take(rows)
        order = segments.argsort(reverse(score), offsets)
        rows, score = rows.take(order), score.take(order)
        first = segments.changes(score)
        first[offsets[offsets < len(first)]] = True
        starts, row = np.flatnonzero(first), np.cumsum(first) - 1
        cell = 2 * row + items.positive.take(rows)
        cells = sum_by(cell, None if mass is None else mass[rows], 2 * len(starts))
        cells = cells.astype(code_type(int(cells.max(initial=0)) + 1)) if mass is None else _like(mass, cells)
        return rows, row, np.diff(np.searchsorted(starts, offsets)), score[starts], cells[1::2], cells[::2]

    parts, n_rows = [], 0
    for rows, row, *part in threads.stream(count, segments.batches(bounds, ROWS_AT_ONCE)):
        if slot is not None:
            slot[rows] = row + n_rows
        n_rows += len(part[1])
        parts.append(part)
    lengths, *columns = map(np.concatenate, zip(*parts, strict=True))
    return Tally(segments.from_lengths(lengths), *columns)


def tally_and_slots(items: Items) -> tuple[Tally, Array]:
    """Tally the items, and tell each one's row of the tally."""
    slot = np.empty(len(items.score), dtype=np.int64)
    return by_sorting_rows(items, slot), slot


def by_sorting_values(items: Items) -> Tally:
    """Sort each class of each group on its own, and merge."""
    # Fresh memory is slow to touch, so one array holds first the partitioned scores and then the merged ones.
    score = np.empty_like(items.score)
    blocks = runs.blocks(items, score)
    owner = np.array([group for group, *_ in blocks])
    places = np.split(score, np.cumsum([len(one) + len(other) for _, one, other in blocks])[:-1])
    merged = list(threads.stream(lambda task: runs.merged(*task[0][1:], task[1]), zip(blocks, places, strict=True)))
    del blocks
    distinct, *counts = zip(*merged, strict=True)
    offsets = segments.from_lengths(sum_by(owner, np.array([*map(len, distinct)]), items.n_groups).astype(np.int64))
    has_ties = offsets[-1] < len(score)
    return Tally(offsets, np.concatenate(distinct) if has_ties else score, *map(np.concatenate, counts))


def _like(mass: Array | None, counts: Array) -> Array:
    """Give counts the type of the weights, so that whole weights give whole counts."""
    return counts if mass is None else counts.astype(mass.dtype, copy=False)
