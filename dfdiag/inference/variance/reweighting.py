"""A statistic of a tally, as one of how often each case is drawn. Only a refit sorts the data again."""

import numpy as np

from dfdiag.inference.core.sample import Sample
from dfdiag.kernels import codes, counting, segments
from dfdiag.kernels.arrays import Array, value_at
from dfdiag.kernels.resampling import Resampler, scramble
from dfdiag.kernels.tally import Items, Refit, Tally
from dfdiag.metrics.measures import Measure
from dfdiag.metrics.statistics import Area


class Reweighted:
    """Some groups of a sample, which share their cases. Calling it evaluates them on counts of the kinds of `cases`."""

    def __init__(self, sample: Sample, measure: Measure, groups: Array, stratum: Array) -> None:
        """`stratum` has a number for each entry of these groups. A case is drawn in the highest of its entries'."""
        case_index, self._tally = sample.case_index, sample.tally.select(groups)
        entry_offsets, entries = segments.select(case_index.offsets, groups)
        sorted_items, all_offsets = sample.items_by_group
        item_offsets, rows = segments.select(all_offsets, groups)
        items = sorted_items[rows]

        def moved(positions: Array, old: Array, new: Array) -> Array:
            return positions + segments.spread(new[:-1] - old[groups], item_offsets)

        case, distinct = codes.densify(case_index.case[entries])
        item_case = case[moved(sample.owner[items], case_index.offsets, entry_offsets)]
        slot = moved(sample.slot[items], sample.tally.offsets, self._tally.offsets)
        self._items = sample.items
        if isinstance(measure.statistic, Area) and self._items.refit is None:
            self._tally, run = self._tally.runs()
            slot = run[slot]
        self.value = measure.statistic.near(self._tally, measure.options)
        cell, weight = 2 * slot + sample.positive[items], None if sample.weight is None else sample.weight[items]

        highest, content, hashed = np.zeros(len(distinct), np.int64), np.zeros(len(distinct), np.uint64), scramble(cell)
        np.maximum.at(highest, case, stratum)
        if sample.is_by_case and sample.items.weight is not None:
            hashed = scramble(hashed ^ sample.items.weight[items].view(np.uint64))
        if self._items.refit is not None:
            hashed = scramble(hashed ^ scramble(self._items.refit.signature[items]))
        if sample.is_by_case and sample.items.repeats is not None:
            hashed *= sample.items.repeats[items].astype(np.uint64)
        np.add.at(content, item_case, hashed)
        frequency = (
            None if case_index.frequency is None else value_at(case, case_index.frequency[entries], len(distinct))
        )
        self.cases = Resampler(highest, content, frequency)

        speaks = np.flatnonzero(self.cases.speaks[item_case])
        speaks = speaks[np.lexsort((self.cases.kind[item_case[speaks]], cell[speaks]))]
        self._kind, self._cell, self.width = self.cases.kind[item_case[speaks]], cell[speaks], len(speaks)
        self._weight = None if weight is None else weight[speaks]
        self._rows, self._group = items[speaks], segments.owners(item_offsets)[speaks]

    def __call__(self, counts: Array) -> Array:
        """Turn counts, resamples by kinds of case, into values, resamples by groups."""
        return self.value(self.tally(counts)).reshape(len(counts), self._tally.n_groups)

    def tally(self, counts: Array) -> Tally:
        """Tally the resamples, one after the other."""
        tally, size, n_rows = self._tally, len(counts), len(self._tally.score)
        mass = counts.take(self._kind, axis=1, mode="clip")
        if self._items.refit is not None:
            return counting.tally(self._refitted(self._items.refit, mass))
        mass = mass if self._weight is None else mass * self._weight
        cell = self._cell if size == 1 else (self._cell + 2 * n_rows * np.arange(size)[:, None]).ravel()
        cells = np.zeros(2 * n_rows * size, dtype=mass.dtype)
        np.add.at(cells, cell, mass.ravel())
        offsets = tally.offsets if size == 1 else segments.from_lengths(np.tile(np.diff(tally.offsets), size))
        score = tally.score if size == 1 else np.tile(tally.score, size)
        return Tally(offsets, score, cells[1::2], cells[::2])

    def _refitted(self, refit: Refit, times_drawn: Array) -> Items:
        """Write out the resamples' items, and let them estimate their weights or scores afresh."""
        resample, place = np.nonzero(times_drawn)
        rows, width = self._rows[place], self._tally.n_groups
        drawn = Items(
            len(times_drawn) * width,
            resample * width + self._group[place],
            self._items.positive[rows],
            self._items.score[rows],
            None if self._weight is None else self._weight[place],
            times_drawn[resample, place],
        )
        return refit(rows, drawn)
