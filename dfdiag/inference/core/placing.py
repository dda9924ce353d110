"""Paired areas past memory. Their covariance needs each row's placement under every score column at once.

So the rows are regrouped on disk by ranges of one column after another, and each score is replaced by the pairs that
its row is in and the positive wins: those within the range, plus those with other ranges, which counts tell.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import combinations_with_replacement
from typing import NamedTuple, TypeVar

import numpy as np
import polars as pl

from dfdiag.errors import InputError
from dfdiag.inference.core.scanning import CHANGED, Outlined, sorted_together
from dfdiag.inference.core.settings import Settings
from dfdiag.kernels import codes, counting, placements, threads
from dfdiag.kernels.arrays import Array, code_type, ratio, reverse, sum_by, value_at
from dfdiag.kernels.pairings import Pairings
from dfdiag.kernels.tally import Items
from dfdiag.schema.columns.groups import group_rows
from dfdiag.schema.columns.table import PART, Arrays, DeferredTable, Table
from dfdiag.schema.ratings.ranges import PairedReader, sample_scores
from dfdiag.schema.ratings.ratings import Ratings

ROWS_IN_A_RANGE, SAMPLED_IN_A_RANGE = 500_000, 500
Given = TypeVar("Given")


@dataclass(frozen=True)
class Ranges:
    """One score column, cut at `edges`. Place 2i is the range below edge i, and place 2i + 1 is that edge itself.

    A **side** is one class of one study: twice the study's number, plus 1 for its positives.
    """

    name: str
    edges: Array
    # For each cell of the outline: whether its rows have this score, and their side.
    has_score: Array
    side: Array
    n_sides: int
    tie: float
    # Places by sides, once they have been counted.
    counts: Array

    def places(self, score: Array) -> Array:
        place = np.empty(len(score), dtype=code_type(len(self.counts)))

        def find(rows: slice) -> None:
            below = np.searchsorted(self.edges, score[rows])
            place[rows] = 2 * below + (self.edges.take(below, mode="clip") == score[rows])

        threads.over_chunks(find, len(score))
        return place

    def count(self, rows: Arrays) -> Array:
        cell, entry = rows["cell"], self.places(rows[self.name]).astype(code_type(self.counts.size))
        entry = entry * self.n_sides + self.side[cell]
        counts = sum_by(entry[self.has_score[cell]], None, self.counts.size).reshape(self.counts.shape)
        return counts.astype(code_type(int(counts.max()) + 1))  # every batch's are kept until the pass ends

    def routed(self, n_parts: int, rows: Arrays) -> Arrays:
        """Send each range to a part. Rows on an edge need no sort, so they are dealt out evenly, however many."""
        place = self.places(rows[self.name])
        place[~self.has_score[rows["cell"]]] = 1
        part, on_edge = (place >> 1).astype(np.int32), np.flatnonzero(place & 1)
        part[on_edge] = np.arange(len(on_edge)) % n_parts
        return rows | {"place": place, PART: part}

    def placed(self, rows: Arrays) -> Arrays:
        """Replace the scores of one part by their wins."""
        place, side = rows["place"], self.side.take(rows["cell"])
        wins, inside = self._wins_outside[place, side], np.flatnonzero(place & 1 == 0)
        if len(inside):
            side, score = side.take(inside), rows[self.name].take(inside)
            if (sum_by(side, None, self.n_sides) != self.counts[place[inside[0]]]).any():
                raise InputError(CHANGED)
            items = Items(self.n_sides // 2, side >> 1, (side & 1).astype(bool), score)
            tally, slot = counting.tally_and_slots(items)
            wins[inside] += placements.wins_by_item(tally, self.tie, slot, items.positive)
        return rows | {self.name: wins}

    @cached_property
    def _wins_outside(self) -> Array:
        """Count a row's wins with the rows of other places, and on an edge with those that it ties."""
        up_to, tied = np.cumsum(self.counts, axis=0), self.tie * self.counts
        tied[::2] = 0
        above, below = up_to[-1] - up_to + tied, up_to - self.counts + tied
        return np.stack([above[:, 1::2], below[:, ::2]], axis=2).reshape(self.counts.shape)


class Moments(NamedTuple):
    """For each cell of the outline: its rows, their wins by column, and the products of those about their means."""

    size: Array
    wins: Array
    # Columns by columns by cells.
    products: Array


class Placer:
    """Makes the passes over a table, whose `outline` stacks these score columns under the key `stacked`."""

    def __init__(self, outline: Ratings, table: DeferredTable, scores: Sequence[str], truth: str, stacked: str) -> None:
        assert outline.row is not None
        self.outline, self._table = outline, table
        # These, and `cell`, are given for each stacked row.
        self.column, mass = outline.source[outline.group], outline.items(outline.score).mass
        self.mass = np.ones(len(self.column)) if mass is None else mass
        has_score = np.zeros((len(scores), int(outline.row.max(initial=0)) + 1), dtype=bool)
        has_score[self.column, outline.row] = True
        has_score = has_score[:, outline.row]
        keys = [key for key in outline.groups.take(outline.group).keys if key.name != stacked]
        others = [one for one in (outline.column(truth), outline.ids) if one is not None]
        # A cell is the rows that agree in all of these. A column that no role reads may split it in the outline.
        self.cell, cells = group_rows(
            [*keys, *others, *map(pl.Series, has_score)], len(self.mass), check_spelling=False
        )
        first = value_at(self.cell, np.arange(len(self.cell)), cells.count)
        keys, others = ([one.gather(first) for one in columns] for columns in (keys, others))
        has_score = has_score[:, first]
        self._reader = PairedReader(list(scores), [one.lower for one in outline.scores], has_score, keys, others)
        study, studies = outline.groups.without([stacked])
        self._n_sides = 2 * studies.count
        side = 2 * study[outline.group[first]].astype(np.int64) + outline.positive[first]
        self._side = side.astype(code_type(self._n_sides))

    def moments(self, tie: float, settings: Settings) -> Moments:
        table, reader = self._table, self._reader
        with settings.bar(3, "passes") as advance:
            columns, n_parts = self._ranges(tie)
            advance(1)
            empty = reader.empty([one.edges.dtype for one in columns])
            read = partial(reader.read, empty)
            counts = table.shuffle(
                reader.names, partial(_counted, read, columns), [partial(np.sum, axis=0, dtype=np.int64)] * len(columns)
            )
            columns = [replace(one, counts=one.counts + counted) for one, counted in zip(columns, counts, strict=True)]
            advance(1)
            ends = [*(partial(one.routed, n_parts) for one in columns), partial(_summed, reader.fields)]
            steps = [partial(_in_turn, one.placed, end) for one, end in zip(columns, ends[1:], strict=True)]
            sums = table.regroup(reader.names, partial(_in_turn, read, ends[0]), ends[0](empty), steps, n_parts)
            advance(1)
        moments = _joined(sums, reader.fields, len(self._side))
        if (moments.size * reader.has_score.sum(axis=0) != sum_by(self.cell, self.mass, len(self._side))).any():
            raise InputError(CHANGED)
        return moments

    def _ranges(self, tie: float) -> tuple[list[Ranges], int]:
        """Choose each column's edges from a sample, and say how many parts the rows need."""
        reader, columns = self._reader, []
        sampler = partial(_sampled, reader.scores, SAMPLED_IN_A_RANGE / ROWS_IN_A_RANGE)
        samples = self._table.shuffle(reader.scores, sampler, [sorted_together] * len(reader.scores))
        for name, sample, lower, has_score in zip(reader.fields, samples, reader.lower, reader.has_score, strict=True):
            edges = sample[::SAMPLED_IN_A_RANGE] if len(sample) else np.zeros(1)
            edges = np.unique(reverse(edges) if lower else edges)
            counts = np.zeros((2 * len(edges) + 1, self._n_sides), dtype=np.int64)
            columns.append(Ranges(name, edges, has_score, self._side, self._n_sides, tie, counts))
        return columns, max(map(len, samples)) // SAMPLED_IN_A_RANGE + 2


class Placed(Outlined):
    """The outline of several score columns, with the moments of its rows' placements."""

    def __init__(self, placer: Placer, moments: Moments, tie: float, *, by_case: bool) -> None:
        super().__init__(placer.outline, by_case)
        self._column, self._count = placer.column, placer.mass
        share = placer.mass / moments.size[placer.cell]
        self._wins[tie] = share * moments.wins[placer.column, placer.cell]
        # Columns by stacked rows: the products of each row's own column with every column.
        self._products = share * moments.products[:, placer.column, placer.cell]

    @cached_property
    def _side(self) -> Array:
        return 2 * self._outline.group.astype(np.int64) + self._outline.positive

    def _by_side(self, values: Array) -> Array:
        return sum_by(self._side, values, 2 * self._outline.groups.count)

    def _pair(self, tie: float) -> Pairings:
        count, wins = self._count, self._wins[tie]
        sizes, all_wins = self._by_side(count), self._by_side(wins)
        between = count * (wins / count - ratio(all_wins, sizes)[self._side]) ** 2
        spread = self._by_side(self._products[self._column, np.arange(len(count))] + between)
        return Pairings(np.arange(len(sizes) // 2), sizes[1::2], sizes[::2], all_wins[1::2], spread[1::2], spread[::2])

    def factors_within_cells(self) -> list[tuple[Array, Array]]:
        """Give what DeLong's covariance gains if a cell's rows are cases of their own, as `Influence.by_case` would."""
        count, owner = self._count, self._outline.owner
        sizes = self._by_side(count)
        own, other = sizes[self._side], sizes[self._side ^ 1]
        scale = np.where((own > 1) & (other > 1), ratio(1, other * np.sqrt(own * (own - 1))), 0.0)
        return [
            (
                value_at(owner, scale * products / count, len(owner)),
                value_at(owner, scale * (self._column == column), len(owner)),
            )
            for column, products in enumerate(self._products)
        ]


def _in_turn(first: Callable[[Given], Arrays], then: Callable[[Arrays], Arrays], rows: Given) -> Arrays:
    return then(first(rows))


def _sampled(names: Sequence[str], share: float, batch: Table) -> list[Array]:
    return [sample_scores(name, share, batch)[0] for name in names]


def _counted(read: Callable[[Table], Arrays], columns: Sequence[Ranges], batch: Table) -> list[Array]:
    rows = read(batch)
    return [one.count(rows) for one in columns]


def _summed(fields: Sequence[str], rows: Arrays) -> Arrays:
    """Give the moments of the cells that one part has."""
    cell, distinct = codes.densify(rows["cell"])
    total = partial(sum_by, cell.astype(np.intp), size=len(distinct))
    sums = {"cell": distinct, "count": total(None), **{name: total(rows[name]) for name in fields}}
    centred = {name: rows[name] - (sums[name] / sums["count"]).take(cell) for name in fields}
    return sums | {a + b: total(centred[a] * centred[b]) for a, b in combinations_with_replacement(fields, 2)}


def _joined(sums: Arrays, fields: Sequence[str], n_cells: int) -> Moments:
    """Join the parts' moments, adding the products between their means."""
    cell, total = sums["cell"], partial(sum_by, sums["cell"], size=n_cells)
    count, wins = total(sums["count"]), np.array([total(sums[name]) for name in fields])
    moved = [sums[name] / sums["count"] - ratio(its, count)[cell] for name, its in zip(fields, wins, strict=True)]
    products = np.empty((len(fields), len(fields), n_cells))
    for a, b in combinations_with_replacement(range(len(fields)), 2):
        products[a, b] = products[b, a] = total(sums[fields[a] + fields[b]] + sums["count"] * moved[a] * moved[b])
    return Moments(count, wins, products)
