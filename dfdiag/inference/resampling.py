"""Evaluate a metric on reweighted cases. The data is sorted once, and never again."""

from collections.abc import Callable
from typing import Any

import numpy as np

from dfdiag.inference.sample import Sample
from dfdiag.inference.settings import Settings
from dfdiag.kernels import codes, segments, threads
from dfdiag.kernels.arrays import Array, sum_by, value_at
from dfdiag.kernels.tally import Tally
from dfdiag.metrics.measures import Measure

# Drawing cases one by one is faster than a multinomial draw, until each kind has about this many copies.
COPIES_FOR_A_MULTINOMIAL = 8
# Small samples are resampled many at a time. Each batch has its own random stream, so this fixes what a seed gives.
CASES_AT_ONCE = 1 << 17


def _scramble(values: Array) -> Array:
    """Hash 64-bit integers, with the finaliser of SplitMix64."""
    mixed = values.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    return mixed


class Reweighter:
    """Some groups of a sample, which share their cases.

    Cases whose items fall in the same cells are one kind, and interchangeable. Working on kinds makes short rating
    scales cheap, and makes a seeded result independent of row order and of the cases' ids.
    """

    def __init__(self, sample: Sample, measure: Measure, groups: Array, block: Array | None = None) -> None:
        """`block` sorts the groups into sets with no case in common, which are resampled apart."""
        roster = sample.roster
        self._tally = sample.tally.select(groups)
        entry_offsets, self.entries = segments.select(sample.entries, groups)
        sorted_items, all_offsets = sample.items_by_group
        item_offsets, rows = segments.select(all_offsets, groups)
        items = sorted_items[rows]

        def moved(positions: Array, old: Array, new: Array) -> Array:
            return positions + segments.spread(new[:-1] - old[groups], item_offsets)

        case, distinct = codes.densify(roster.case[self.entries])
        item_case = case[moved(sample.owner[items], sample.entries, entry_offsets)]
        slot = moved(sample.slot[items], sample.tally.offsets, self._tally.offsets)
        if measure.metric.is_area:
            self._tally, run = self._tally.runs()
            slot = run[slot]
        self._value = measure.near(self._tally)
        cell, weight = 2 * slot + sample.positive[items], None if sample.weight is None else sample.weight[items]

        stratum = np.zeros(len(distinct), dtype=np.int64)
        own_block = 0 if block is None else segments.spread(block, entry_offsets)
        # Fixing the sizes of the classes would hide the part of a metric's error that comes from its prevalence.
        apart = roster.diseased[self.entries] & (not measure.metric.depends_on_prevalence)
        np.maximum.at(stratum, case, 2 * own_block + apart.astype(np.int64))
        signature = _scramble(~stratum)
        hashed = _scramble(cell)
        np.add.at(signature, item_case, hashed if weight is None else _scramble(hashed ^ weight.view(np.uint64)))
        order = np.lexsort((signature, stratum))
        first = segments.changes(stratum[order], signature[order])
        kind = value_at(order, np.cumsum(first) - 1, len(order))

        copies = None if roster.copies is None else value_at(case, roster.copies[self.entries], len(order))
        self.kind_of_entry = kind[case]
        self._copies = sum_by(kind, copies, int(first.sum())).astype(np.int64)
        self._strata = np.flatnonzero(np.append(segments.changes(stratum[order[first]]), True))
        # One case of each kind stands for the rest.
        speaks = np.flatnonzero(value_at(order, first, len(order))[item_case])
        speaks = speaks[np.lexsort((kind[item_case[speaks]], cell[speaks]))]
        self._kind, self._cell = kind[item_case[speaks]], cell[speaks]
        self._weight = None if weight is None else weight[speaks]
        drawn_singly = min(int(self._copies.sum()), COPIES_FOR_A_MULTINOMIAL * len(self._copies))
        self._batch = max(CASES_AT_ONCE // max(len(speaks), drawn_singly, 1), 1)

    def bootstrap(self, settings: Settings, advance: Callable[[int], Any]) -> Array:
        """Draw cases with replacement, within each stratum. Return resamples by groups."""
        strata = [self._copies[start:stop] for start, stop in zip(self._strata, self._strata[1:], strict=False)]
        draws = [_drawer(copies) for copies in strata]

        def resample(numbers: Array) -> Array:
            # Twice as fast as NumPy's default, and drawing is most of the work.
            generator = np.random.Generator(np.random.SFC64([settings.seed, int(numbers[0])]))
            return np.hstack(
                [np.empty((len(numbers), 0), dtype=np.int64), *(d(generator, len(numbers)) for d in draws)]
            )

        return self._evaluate(resample, settings.resamples, advance)

    def leave_one_out(self) -> Array:
        """Drop one case of each kind in turn. Return kinds by groups."""

        def without(kinds: Array) -> Array:
            return self._copies - (np.arange(len(self._copies)) == kinds[:, None])

        return self._evaluate(without, len(self._copies), lambda steps: None)

    def _evaluate(self, counts_for: Callable[[Array], Array], total: int, advance: Callable[[int], Any]) -> Array:
        tally, values = self._tally, np.empty((total, self._tally.n_groups))
        n_rows, lengths = len(tally.score), np.diff(tally.offsets)

        def batch(start: int) -> int:
            counts = counts_for(np.arange(start, min(start + self._batch, total)))
            size = len(counts)
            mass = counts.take(self._kind, axis=1, mode="clip")
            mass = mass if self._weight is None else mass * self._weight
            cell = self._cell if size == 1 else (self._cell + 2 * n_rows * np.arange(size)[:, None]).ravel()
            cells = np.zeros(2 * n_rows * size, dtype=mass.dtype)
            np.add.at(cells, cell, mass.ravel())
            offsets = tally.offsets if size == 1 else segments.from_lengths(np.tile(lengths, size))
            score = tally.score if size == 1 else np.tile(tally.score, size)
            values[start : start + size] = self._value(Tally(offsets, score, cells[1::2], cells[::2])).reshape(size, -1)
            return size

        for size in threads.stream(batch, range(0, total, self._batch)):
            advance(size)
        return values


def _drawer(copies: Array) -> Callable[[np.random.Generator, int], Array]:
    """Make a function that counts how often each kind is drawn, in each of some resamples."""
    n_cases, n_kinds = int(copies.sum()), len(copies)
    if n_cases > COPIES_FOR_A_MULTINOMIAL * n_kinds:
        return lambda generator, size: generator.multinomial(n_cases, copies / n_cases, size)
    kind = np.repeat(np.arange(n_kinds), copies)

    def draw(generator: np.random.Generator, size: int) -> Array:
        drawn = generator.integers(n_cases, size=(size, n_cases))
        drawn = drawn if n_cases == n_kinds else kind.take(drawn)
        drawn[1:] += n_kinds * np.arange(1, size)[:, None]
        return np.bincount(drawn.ravel(), minlength=size * n_kinds).reshape(size, n_kinds)

    return draw


def summarise(draws: Array, settings: Settings) -> tuple[float, float, float]:
    """Return the standard deviation and the percentile limits of the resamples that are defined."""
    draws = np.sort(draws[~np.isnan(draws)])
    if len(draws) < 2:
        return np.nan, np.nan, np.nan
    # The k-th of B draws estimates the quantile k / (B + 1). Taking draws as they are keeps infinities usable.
    k = max(int(settings.tail * (len(draws) + 1) + 1e-9), 1)
    spread = float(np.std(draws - draws[0], ddof=1)) if np.isfinite(draws[[0, -1]]).all() else np.nan
    return spread, draws[k - 1], draws[-k]
