"""Who read what in which modality: the readings of each study, recognised from the data."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from dfdiag.errors import InputError, InterpretationWarning, WithheldWarning, counted, listing, warn
from dfdiag.kernels import codes, segments
from dfdiag.kernels.arrays import Array, any_at, sum_by, value_at, varies_within
from dfdiag.metrics.statistics import Data
from dfdiag.schema.columns import labels
from dfdiag.schema.columns.groups import group_rows
from dfdiag.schema.ratings.averaged import Averaged
from dfdiag.schema.ratings.ratings import FRACTIONAL_WEIGHTS, Ratings


@dataclass(frozen=True)
class Layout:
    """Studies with the same modalities and readers, which can be analysed as one stack of arrays."""

    studies: Array
    # The study's group for each reading: studies by readings.
    readings: Array
    # Each reading's modality and reader, numbered from 0 in this layout.
    modality: Array
    reader: Array
    # Their codes in the whole design.
    modalities: Array
    readers: Array

    @cached_property
    def n_readers(self) -> Array:
        """Count each modality's readers."""
        return np.bincount(self.modality)

    @property
    def crossed(self) -> bool:
        """Whether every reader reads every modality."""
        return len(self.modality) == len(self.modalities) * len(self.readers)

    @property
    def nested(self) -> bool:
        """Whether each reader keeps to one of several modalities."""
        return not self.crossed and len(self.modality) == len(self.readers)


class Design:
    """Who read which cases in which modality.

    Each group of the data is a reading: one reader in one modality. The other keys tell apart the studies, each of
    which is analysed alone. `study`, `modality`, `reader` and `place` (within its study) are given for each reading.
    Each study's cases are numbered apart from the others'. `case` has that number for each entry of the case index,
    and `study_of_case` and `frequency` are given for each number.
    """

    def __init__(
        self, data: Data, modality: str | None, reader: str | None, instead: str, folds: Sequence[str] = ()
    ) -> None:
        """`instead` ends the error raised if a group pools several readings of a case. `folds` act as readers."""
        if not data.whole:
            warn(FRACTIONAL_WEIGHTS, WithheldWarning)
        self.data, self.modality_name, self.reader_name = data, modality, reader
        self._refuse_pooling(instead)
        study, self.studies = data.groups.without([modality, reader, *folds])
        self.study = study.astype(np.int64)
        self.modality, self.modalities = self._levels(modality)
        self.reader, self.readers = self._levels(reader)
        if folds:
            fold, distinct = group_rows([data.groups[name] for name in folds], data.groups.count)
            self.reader, self.readers = fold.astype(np.int64), pl.Series(np.arange(distinct.count))
        self._order = np.lexsort((self.reader, self.modality, self.study))
        self._offsets = segments.from_owners(self.study, self.studies.count)
        self.most_readings = int(np.diff(self._offsets).max(initial=0))
        self.place = value_at(self._order, np.arange(len(study)) - self._offsets[self.study[self._order]], len(study))

        if isinstance(rated := data.inner if isinstance(data, Averaged) else data, Ratings):
            rated.check_read_once()
        case_index = self.case_index = data.case_index
        n_ids = int(case_index.case.max(initial=0)) + 1
        self.case, self.study_of_case, _ = codes.combine(self.study[case_index.group], case_index.case, n_ids)
        n_cases = len(self.study_of_case)
        self.frequency = np.ones(n_cases, dtype=np.int64)
        if case_index.frequency is not None and data.whole:
            entry = data.of_entry if isinstance(data, Averaged) else np.arange(case_index.size)
            assert isinstance(rated, Ratings)
            rated.check_frequencies_agree(self.case[entry][rated.owner], n_cases)
            self.frequency = value_at(self.case, case_index.frequency, n_cases)
        self.entries = case_index.offsets

    def _levels(self, name: str | None) -> tuple[Array, pl.Series]:
        """Give each reading's code in a key, and the key's values. With no such key, all have one null value."""
        count = self.data.groups.count
        coded, levels = labels.encode(self.data.groups[name] if name else pl.Series(dtype=pl.String).clear(count))
        return coded.astype(np.int64), levels

    @cached_property
    def layouts(self) -> list[Layout]:
        """Sort the studies into sets with the same modalities and readers."""
        layouts = []
        pair = (self.modality * len(self.readers) + self.reader)[self._order]
        sizes = np.diff(self._offsets)
        for size in np.unique(sizes[sizes > 0]):
            studies = np.flatnonzero(sizes == size)
            rows = self._offsets[studies, None] + np.arange(size)
            patterns, which = np.unique(pair[rows], axis=0, return_inverse=True)
            for number, pattern in enumerate(patterns):
                modalities, modality = np.unique(pattern // len(self.readers), return_inverse=True)
                readers, reader = np.unique(pattern % len(self.readers), return_inverse=True)
                chosen = which.ravel() == number
                readings = self._order[rows[chosen]]
                layouts.append(Layout(studies[chosen], readings, modality, reader, modalities, readers))
        return layouts

    @property
    def readings(self) -> list[Array]:
        """List the readings of each study that has some."""
        return [readings for readings in np.split(self._order, self._offsets[1:-1]) if len(readings)]

    def products(self, left: Array, right: Array | None = None) -> Array:
        """Sum, over the cases that two readings share, the products of a value of each entry.

        The result has a row for each reading, and a column for each reading of the same study.
        """
        sides = (left * self.frequency[self.case], left if right is None else right)
        shape = (len(self.study), len(self.frequency))
        result = self.blank_products()
        if self.studies.count == 1 and len(self.case) == shape[0] * shape[1]:  # one fully crossed study
            one, other = (side.reshape(shape) for side in sides)
            result[:, self.place] = one @ other.T
            return result
        from scipy.sparse import csr_array

        first, second = (csr_array((side, self.case, self.entries), shape=shape) for side in sides)
        sums = (first @ second.T).tocoo()
        result[sums.row, self.place[sums.col]] = sums.data
        return result

    def blank_products(self) -> Array:
        """Give zeros in the shape of `products`."""
        return np.zeros((len(self.study), self.most_readings))

    def partner_values(self, values: Array) -> Array:
        """Give, for every two readings of a study, the second one's value, in the shape of `products`."""
        table = np.zeros((self.studies.count, self.most_readings))
        table[self.study, self.place] = values
        return table[self.study]

    @staticmethod
    def blocks(products: Array, layout: Layout) -> Array:
        """Cut a layout's matrices out of `products`: studies by readings by readings."""
        return products[layout.readings, : layout.readings.shape[1]]

    @cached_property
    def shared_cases(self) -> Array:
        """Count the cases that every two readings share, in the shape of `products`."""
        return self.products(np.ones(len(self.case)))

    @cached_property
    def complete(self) -> Array:
        """Flag the studies in which every reading has every case."""
        n_cases = sum_by(self.study_of_case, None, self.studies.count)
        return ~any_at(self.study[np.diff(self.entries) < n_cases[self.study]], self.studies.count)

    @cached_property
    def case_set(self) -> Array:
        """Give readings the same number if they have the same cases, as a 64-bit hash of those shows."""
        bits = np.random.default_rng(0).integers(1 << 64, size=len(self.frequency), dtype=np.uint64)
        running = np.append(np.uint64(0), np.cumsum(bits[self.case]))
        return np.unique(np.diff(running[self.entries]), return_inverse=True)[1]

    @cached_property
    def block(self) -> Array:
        """Number the blocks of a split plot: the sets of readings that are linked by cases in common."""
        if self.complete.all():
            return self.study
        from scipy.sparse import csr_array
        from scipy.sparse.csgraph import connected_components

        # The graph's nodes are the readings, and then the cases.
        count, size = len(self.study), len(self.study) + len(self.frequency)
        offsets = np.pad(self.entries, (0, len(self.frequency)), "edge")
        links = csr_array((np.ones(len(self.case)), count + self.case.astype(np.int64), offsets), shape=(size, size))
        return connected_components(links, directed=False)[1][:count].astype(np.int64)

    def n_cases(self, entries: Array | None = None) -> Array:
        """Count each study's cases, or only those that have one of the chosen entries."""
        frequency = self.frequency if entries is None else self.frequency * self.cases_with(entries)
        return sum_by(self.study_of_case, frequency, self.studies.count)

    def cases_with(self, entries: Array) -> Array:
        """Flag the cases that have one of the chosen entries."""
        return any_at(self.case[entries], len(self.frequency))

    @cached_property
    def cases_by_modality(self) -> Array:
        """Count the cases of each modality in each study: studies by modalities."""
        return self.cases_by(self.modality)

    def cases_by(self, side: Array, entries: Array | slice = slice(None)) -> Array:
        """Count the cases that have a chosen entry, by a code of its reading: studies by codes."""
        width = int(side.max(initial=0)) + 1
        _, case, code = codes.combine(self.case[entries], side[self.case_index.group[entries]], width)
        cell = self.study_of_case[case] * width + code
        return sum_by(cell, self.frequency[case], self.studies.count * width).reshape(self.studies.count, width)

    def warn_of_gaps(self) -> None:
        """Warn of missing readings: cases that some readings of a block have, and others lack by no plan."""
        data, block, size = self.data, self.block, len(self.block)
        reading, read, case = self.case_index.group, self.case, np.arange(len(self.frequency))
        if isinstance(data, Ratings) and data.unit is not None:
            unit, units = group_rows([data.column(data.unit)], len(data.group))
            reading, (read, case, _) = data.group, codes.combine(self.case[data.owner], unit, units.count)
        frequency, block_of_read = self.frequency[case], value_at(read, block[reading], len(case))
        made = sum_by(block[reading], frequency[read], size)
        expected = sum_by(block_of_read, frequency, size) * sum_by(block, None, size)
        if (made < expected).any():
            expected = np.where(self._overlaps_by_plan(reading, read, block_of_read), made, expected)
        if gaps := int((expected - made).sum()):
            warn(
                f"The design lacks {counted(gaps, 'reading')} of {int(expected.sum()):,}, and is analysed as partly "
                "crossed: each estimate uses the cases that were read.",
                InterpretationWarning,
            )

    def _overlaps_by_plan(self, reading: Array, read: Array, block_of_read: Array) -> Array:
        """Flag the blocks that are whole split plots whose groups of readers have some cases in common.

        Either every case is read equally often; or nobody reads them all, and each reader has the same cases in every
        modality, as another reader does too. `read` numbers the case, or its unit, of each entry in a `reading`.
        """
        block, size = self.block, len(self.block)
        evenly = ~varies_within(block_of_read, sum_by(read, None, len(block_of_read)), size)
        columns = {"block": block, "reader": self.reader, "cases": self.case_set, "count": sum_by(reading, None, size)}
        changes = pl.struct("cases", "count").n_unique().over("block", "reader") > 1
        alone = pl.col("reader").n_unique().over("cases", "count") == 1
        stray = pl.DataFrame(columns).select(changes | alone).to_series().to_numpy()
        reads_all = columns["count"] == sum_by(block_of_read, None, size)[block]
        return evenly | ~any_at(block[stray | reads_all], size)

    def _refuse_pooling(self, remedy: str) -> None:
        """Refuse groups that mix several readers' or modalities' readings of a case."""
        data = self.data
        pooled, *suspected = data.dependences
        if pooled.groups.any():
            mixed = " or ".join(map(repr, data.mixed_readings))
            raise InputError(
                f"Cases were read more than once in {data.groups.describe(pooled.groups)}, as column {mixed} shows. "
                f"Pooling those readings would reject a true null far too often. {remedy}"
            )
        for flagged, reason, instead in suspected:
            if flagged.any():
                raise InputError(
                    f"In {data.groups.describe(flagged)}: {reason}. A test would reject a true null far too often. "
                    f"{instead}"
                )

    def describe(self, layout: Layout) -> str:
        """Name a layout's studies, for a message."""
        return self.studies.describe(layout.studies)

    def describe_absences(self, layout: Layout) -> str:
        """Say which readers lack which modalities."""
        read = np.zeros((len(layout.modalities), len(layout.readers)), dtype=bool)
        read[layout.modality, layout.reader] = True
        modality, reader = np.nonzero(~read)
        who, what = self.readers.gather(layout.readers[reader]), self.modalities.gather(layout.modalities[modality])
        absent = listing((f"{one!r} lacks {other!r}" for one, other in zip(who, what, strict=True)), quote=False)
        return f"In {self.describe(layout)}, some readers lack a whole modality: {absent}."
