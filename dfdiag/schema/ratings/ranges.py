"""Split each batch of a table that is too large for memory into ranges of score.

The table has been read once with every score set to 0. That **outline** has a row for each combination of the keys,
the truth and the case, and has passed every guard. So a batch needs only to find each of its rows there.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from dfdiag.kernels import codes, segments
from dfdiag.kernels.arrays import Array, code_type
from dfdiag.schema.columns import labels
from dfdiag.schema.columns.groups import group_rows
from dfdiag.schema.columns.scores import Scores, missing_rows
from dfdiag.schema.columns.table import Arrays, Table
from dfdiag.schema.ratings.stacking import rows_of


class Rows(NamedTuple):
    """Rows of the outline, and their scores. Rows on the edge between two ranges all tie, and are only counted."""

    cell: Array
    score: Array
    frequency: Array | None = None


@dataclass(frozen=True)
class RangePartitioner:
    """Splits batches at the edges of some ranges of the column `score`."""

    score: str
    # The outline's columns.
    keys: list[pl.Series]
    others: list[pl.Series]

    @property
    def names(self) -> list[str]:
        return [self.score, *(column.name for column in (*self.keys, *self.others))]

    def split(self, low: Array, edges: Array, is_open: bool, batch: Table) -> list[Rows]:
        """Partition a batch by score: the rows below the first edge, those on it, those below the second, and so on.

        `low` is empty, or holds a score at or below which rows are left out. If `is_open`, a last partition holds the
        rows above the last edge.
        """
        rows, scores = _scores(batch, self.score)
        inside = np.ones(len(scores), dtype=bool) if is_open else scores <= edges[-1]
        kept = np.flatnonzero(inside & (scores > low[0]) if len(low) else inside)
        rows = kept if rows is None else rows[kept]
        columns = [column.gather(rows) for column in _labels(batch, self.keys, self.others)]
        cell, scores = _cells([*self.keys, *self.others], columns), scores.take(kept)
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


@dataclass(frozen=True)
class PairedReader:
    """Reads several score columns at once. Its outline tells rows apart by which scores they have, too."""

    scores: list[str]
    lower: list[bool]
    # Score columns by rows of the outline.
    has_score: Array
    keys: list[pl.Series]
    others: list[pl.Series]

    @property
    def names(self) -> list[str]:
        return [*self.scores, *(column.name for column in (*self.keys, *self.others))]

    @property
    def fields(self) -> list[str]:
        """The names that the scores travel under."""
        return [f"score {number}" for number in range(len(self.scores))]

    def empty(self, types: Sequence[np.dtype]) -> Arrays:
        scores = {name: np.empty(0, dtype) for name, dtype in zip(self.fields, types, strict=True)}
        return {"cell": np.empty(0, code_type(self.has_score.shape[1])), **scores}

    def read(self, empty: Arrays, batch: Table) -> Arrays:
        """Give each row's cell in the outline and its oriented scores, in the types of `empty`. A gap becomes 0."""
        values = [batch.column(name) for name in self.scores]
        gaps = list(map(missing_rows, values))
        flags = [pl.Series(np.ones(len(values[0]), dtype=bool) if gap is None else ~gap) for gap in gaps]
        known = [*self.keys, *self.others, *map(pl.Series, self.has_score)]
        cell = _cells(known, [*_labels(batch, self.keys, self.others), *flags])
        rows, kept = {"cell": cell}, slice(None) if cell.min(initial=0) >= 0 else cell >= 0
        for name, one, gap, lower in zip(self.fields, values, gaps, self.lower, strict=True):
            rows[name] = Scores(one if gap is None else labels.nulled(one).fill_null(0), lower).oriented
        return {name: column[kept].astype(empty[name].dtype, copy=False) for name, column in rows.items()}


def sample_scores(name: str, share: float, batch: Table) -> list[Array]:
    """Keep a share of the scores, spread evenly over their order, so that the order of the rows cannot bias it."""
    scores = _scores(batch, name)[1]
    if len(scores) * share > 64:  # a random part does as well, and is far quicker to sort
        scores, share = np.random.default_rng(0).choice(scores, int(4 * share * len(scores))), 1 / 4
    places = ((np.arange(np.ceil(len(scores) * share)) + 0.5) / share).astype(int)
    return [np.sort(scores)[places.clip(0, len(scores) - 1)]]


def _scores(batch: Table, name: str) -> tuple[Array | None, Array]:
    """Give the positions of the rows that have a score (None if all do), and those scores."""
    gaps = missing_rows(values := batch.column(name))
    rows = None if gaps is None else np.flatnonzero(~gaps)
    return rows, Scores(rows_of(values, rows)).oriented


def _labels(batch: Table, keys: list[pl.Series], others: list[pl.Series]) -> list[pl.Series]:
    return [*(batch.key(key.name) for key in keys), *(batch.column(other.name) for other in others)]


def _cells(outline: list[pl.Series], columns: list[pl.Series]) -> Array:
    """Find the rows of some columns in the outline's; -1 for those that it left out."""
    local, distinct = group_rows(columns, len(columns[0]), check_spelling=False)
    size, pairs = len(outline[0]), zip(outline, distinct.keys, strict=True)
    both = [pl.concat([_plain(one) for one in pair], how="vertical_relaxed").to_series() for pair in pairs]
    joint, known = group_rows(both, size + distinct.count, check_spelling=False)
    cell = np.full(known.count, -1, dtype=np.int32)
    cell[joint[:size]] = np.arange(size)
    return cell[joint[size:]].take(local)


def _plain(values: pl.Series) -> pl.DataFrame:
    """Make categories text, since they may differ from batch to batch."""
    return (values.cast(pl.String) if labels.is_text(values) else values).to_frame("label")
