"""Split each batch of a table that is too large for memory into ranges of score.

The table has been read once with every score set to 0. That **outline** has a row for each combination of the keys,
the truth and the case, and has passed every guard. So a batch needs only to find each of its rows there.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from dfdiag.kernels import codes, segments
from dfdiag.kernels.arrays import Array, code_type
from dfdiag.schema.columns import labels
from dfdiag.schema.columns.groups import group_rows
from dfdiag.schema.columns.scores import Scores, missing_rows
from dfdiag.schema.columns.table import Table
from dfdiag.schema.ratings.stacking import rows_of


class Rows(NamedTuple):
    """Rows of the outline, and their scores. Rows on the edge between two ranges all tie, and are only counted."""

    cell: Array
    score: Array
    frequency: Array | None = None


@dataclass(frozen=True)
class RangePartitioner:
    """Samples the column `score` to choose the edges of ranges, and then splits batches at those edges."""

    score: str
    # The outline's columns.
    keys: list[pl.Series]
    others: list[pl.Series]

    @property
    def names(self) -> list[str]:
        return [self.score, *(column.name for column in (*self.keys, *self.others))]

    def sample(self, share: float, batch: Table) -> list[Array]:
        """Keep a share of the scores, spread evenly over their order, so that the order of the rows cannot bias it."""
        scores = self._scores(batch)[1]
        if len(scores) * share > 64:  # a random part does as well, and is far quicker to sort
            scores, share = np.random.default_rng(0).choice(scores, int(4 * share * len(scores))), 1 / 4
        return [
            np.sort(scores)[
                ((np.arange(np.ceil(len(scores) * share)) + 0.5) / share).astype(int).clip(0, len(scores) - 1)
            ]
        ]

    def split(self, low: Array, edges: Array, is_open: bool, batch: Table) -> list[Rows]:
        """Partition a batch by score: the rows below the first edge, those on it, those below the second, and so on.

        `low` is empty, or holds a score at or below which rows are left out. If `is_open`, a last partition holds the
        rows above the last edge.
        """
        rows, scores = self._scores(batch)
        inside = np.ones(len(scores), dtype=bool) if is_open else scores <= edges[-1]
        kept = np.flatnonzero(inside & (scores > low[0]) if len(low) else inside)
        cell, scores = self._cells(batch, kept if rows is None else rows[kept]), scores.take(kept)
        count = 2 * len(edges) + is_open
        place = np.zeros(len(scores), dtype=code_type(count + 1))
        for edge in edges:
            place += scores >= edge
            place += scores > edge
        place[cell < 0] = count
        narrow = code_type(len(self.others[0])) if len(self.others[0]) <= 1 << 16 else np.int32
        parts = np.split(codes.stable_order(place, count + 1), segments.from_owners(place, count + 1)[1:-1])[:count]
        partitions = [Rows(cell.take(part).astype(narrow), scores.take(part)) for part in parts]
        for tied in range(1, count, 2):
            cells, counts = np.unique(partitions[tied].cell, return_counts=True)
            partitions[tied] = Rows(cells, np.zeros(len(cells), dtype=np.uint8), counts)
        return partitions

    def _scores(self, batch: Table) -> tuple[Array | None, Array]:
        """Give the positions of the rows that have a score (None if all do), and those scores."""
        gaps = missing_rows(values := batch.column(self.score))
        rows = None if gaps is None else np.flatnonzero(~gaps)
        return rows, Scores(rows_of(values, rows)).oriented

    def _cells(self, batch: Table, rows: Array) -> Array:
        """Find these rows in the outline; -1 for those that it left out."""
        columns = [*(batch.key(key.name) for key in self.keys), *(batch.column(other.name) for other in self.others)]
        local, distinct = group_rows([column.gather(rows) for column in columns], len(rows), check_spelling=False)
        size, pairs = len(self.others[0]), zip((*self.keys, *self.others), distinct.keys, strict=True)
        both = [pl.concat([_plain(one) for one in pair], how="vertical_relaxed").to_series() for pair in pairs]
        joint, known = group_rows(both, size + distinct.count, check_spelling=False)
        cell = np.full(known.count, -1, dtype=np.int32)
        cell[joint[:size]] = np.arange(size)
        return cell[joint[size:]].take(local)


def _plain(values: pl.Series) -> pl.DataFrame:
    """Make categories text, since they may differ from batch to batch."""
    return (values.cast(pl.String) if labels.is_text(values) else values).to_frame("label")
