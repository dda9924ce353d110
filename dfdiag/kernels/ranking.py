"""Areas for the price of a sort. Where no positive ties with a negative, they need no tally."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from dfdiag.kernels import counting, pairings, runs, segments, threads
from dfdiag.kernels.arrays import Array, any_at
from dfdiag.kernels.pairings import Pairings
from dfdiag.kernels.tally import Items, Tally

# A packed row has its group in the high bits, then 32 bits of its score, then its class.
GROUP_BIT = 33
MOST_PACKED_GROUPS = 1 << 28
# With this bit set, every packed row is an ordinary float, and floats are what NumPy sorts fastest.
ORDINARY = 1 << 61


def paired(items: Items, tie: float) -> Pairings:
    """Choose the method that suits the items' shape."""
    if tally := counting.without_sorting(items):
        return pairings.of_tally(tally, tie)
    if items.mass is None:
        if counting.has_large_groups(items):
            return by_searching(items, tie)
        if items.score.dtype.kind == "f" and len(items.score) > threads.CHUNK and items.n_groups < MOST_PACKED_GROUPS:
            return by_packing(items, tie)
    return pairings.of_tally(counting.by_sorting(items), tie)


def by_searching(items: Items, tie: float) -> Pairings:
    """Sort each class of each group, and look the positives up among the negatives."""

    def piece(block: tuple[int, Array, Array]) -> Pairings:
        group, negatives, positives = block
        beats = np.searchsorted(negatives, positives)
        if len(negatives) and (negatives.take(beats, mode="clip") == positives).any():
            score, *counts = runs.merged(negatives, positives)
            summed = pairings.of_tally(Tally(np.array([0, len(score)]), score, *counts), tie)
            return summed._replace(group=np.array([group]))
        return pairings.of_untied(np.array([group]), beats, np.array([0, len(beats)]), np.array([len(negatives)]))

    return pairings.joined(threads.stream(piece, runs.blocks(items, np.empty_like(items.score))), items.n_groups)


def by_packing(items: Items, tie: float) -> Pairings:
    """Sort all the small groups at once, on rounded scores. Those in which that ties two classes are tallied."""
    packed, count = _sorted_rows(items), items.n_groups
    cuts = np.unique([0, *(packed[:: threads.CHUNK] ^ ORDINARY) >> GROUP_BIT, count]).tolist()

    def batch(groups: tuple[int, int]) -> tuple[Array, ...]:
        firsts = (np.arange(groups[0], groups[1] + 1) << GROUP_BIT) | ORDINARY
        rows = packed[slice(*np.searchsorted(packed, firsts[[0, -1]]))]
        offsets = np.searchsorted(rows, firsts)
        hits = np.flatnonzero((rows & 1).astype(bool))
        hit_offsets = np.searchsorted(hits, offsets)
        negative_offsets = offsets - hit_offsets
        beats = hits - np.arange(len(hits)) - segments.spread(negative_offsets[:-1], hit_offsets)
        positives = rows[hits]
        tied = (positives[rows[hits - 1] == positives - 1] ^ ORDINARY) >> GROUP_BIT
        return tied, *pairings.of_untied(np.arange(*groups), beats, hit_offsets, np.diff(negative_offsets))

    parts = threads.stream(batch, pairwise(cuts))
    tied, *columns = map(np.concatenate, zip(*parts, strict=True))
    if len(tied):
        again = any_at(tied, count)
        rows = np.flatnonzero(again.take(items.group))
        group = (np.cumsum(again) - 1)[items.group[rows]]
        few = replace(
            items, n_groups=int(again.sum()), group=group, positive=items.positive[rows], score=items.score[rows]
        )
        for column, exact in zip(columns[1:], pairings.of_tally(counting.tally(few), tie)[1:], strict=True):
            column[again] = exact
    return Pairings(*columns)


def _sorted_rows(items: Items) -> Array:
    packed = np.empty(len(items.score), dtype=np.int64)

    def pack(rows: slice) -> None:
        with np.errstate(over="ignore"):
            bits = (items.score[rows].astype(np.float32) + np.float32(0)).view(np.int32)  # -0.0 becomes 0.0
        ascending = (bits ^ ((bits >> 31) | np.int32(-(1 << 31)))).view(np.uint32)
        row = np.left_shift(items.group[rows], GROUP_BIT - 1, out=packed[rows], dtype=np.int64, casting="unsafe")
        row |= ascending
        row += row
        row |= items.positive[rows]
        row |= ORDINARY

    threads.over_chunks(pack, len(packed))
    list(threads.stream(np.ndarray.sort, runs.halves(packed.view(np.float64))))
    return packed
