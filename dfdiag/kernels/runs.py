"""Sort each class of each group on its own. Sorting values is far faster than sorting rows."""

from itertools import chain, pairwise

import numpy as np

from dfdiag.kernels import segments, threads
from dfdiag.kernels.arrays import Array, code_type
from dfdiag.kernels.tally import Items


def blocks(items: Items, scratch: Array) -> list[tuple[int, Array, Array]]:
    """List pieces that fit in cache, the highest first: the group, and its ascending negatives and positives."""
    runs = _sorted_runs(items, scratch)
    return [(group, *block) for group in range(items.n_groups) for block in _cut(*runs[2 * group : 2 * group + 2])]


def halves(values: Array) -> list[Array]:
    """Put the lower half first, so that two threads can sort."""
    middle = len(values) // 2
    if middle:
        values.partition(middle)
    return [values[:middle], values[middle:]]


def _sorted_runs(items: Items, scratch: Array) -> list[Array]:
    """Return the ascending scores of group 0's negatives, its positives, group 1's negatives, and so on."""
    n_runs = 2 * items.n_groups
    narrow = code_type(n_runs)

    def split_by_run(rows: slice) -> list[Array]:
        run = 2 * items.group[rows].astype(narrow) + items.positive[rows]
        if n_runs == 2:
            order = np.concatenate([np.flatnonzero(run == 0), np.flatnonzero(run == 1)])
        else:
            order = np.argsort(run, kind="stable")
        chunk = np.take(items.score[rows], order, out=scratch[rows], mode="clip")
        cuts = np.searchsorted(run, np.arange(1, n_runs, dtype=narrow), sorter=order)
        return [chunk[start:stop] for start, stop in pairwise([0, *cuts.tolist(), len(chunk)])]

    def gather(pieces: tuple[Array, ...]) -> tuple[Array, list[Array]]:
        run = np.concatenate(pieces)
        if len(run) < max(len(scratch) // 2, threads.CHUNK):
            run.sort()
            return run, []
        # The larger class would keep one thread busy long after the rest, so its halves are sorted apart.
        return run, halves(run)

    chunks = threads.over_chunks(split_by_run, len(scratch), max(threads.CHUNK, 1024 * n_runs))
    runs, unsorted = zip(*threads.stream(gather, zip(*chunks, strict=True)), strict=True)
    list(threads.stream(np.ndarray.sort, chain(*unsorted)))
    return list(runs)


def _cut(negatives: Array, positives: Array) -> list[tuple[Array, Array]]:
    """Cut two ascending runs at the same scores into pieces that fit in cache, the highest first."""
    step = threads.CHUNK
    pivots = np.unique(np.concatenate([negatives[step::step], positives[step::step]]))
    cuts = [[0, *np.searchsorted(run, pivots), len(run)] for run in (negatives, positives)]
    return [(negatives[a:b], positives[c:d]) for (a, c), (b, d) in pairwise(zip(*cuts, strict=True))][::-1]


def merged(negatives: Array, positives: Array, out: Array | None = None) -> tuple[Array, Array, Array]:
    """Give a block's distinct scores from the highest down, and their positives and negatives."""
    both = np.concatenate([negatives, positives])
    # A stable sort finds the two runs, and only merges them.
    order = np.argsort(both, kind="stable")[::-1].copy()
    score, positive = both.take(order, out=out, mode="clip"), order >= len(negatives)
    first = segments.changes(score)
    if first.all():
        return score, positive.view(np.uint8), (~positive).view(np.uint8)
    starts = np.flatnonzero(first)
    sizes = np.diff(starts, append=len(score))
    hits = np.add.reduceat(positive, starts, dtype=np.int64)
    narrow = code_type(int(sizes.max()) + 1)
    return score[starts], hits.astype(narrow), (sizes - hits).astype(narrow)
