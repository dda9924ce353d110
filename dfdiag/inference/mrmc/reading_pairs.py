"""Add up a covariance over the pairs of a study's readings, without holding a number for every pair."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from dfdiag.inference.core.design import Design
from dfdiag.inference.variance.influence import Influence
from dfdiag.inference.variance.u_statistics import CovarianceMatrix, sums_by_side
from dfdiag.kernels import codes, segments
from dfdiag.kernels.arrays import Array, ratio, sum_by, value_at

if TYPE_CHECKING:
    from scipy.sparse import csr_array

PAIRS_AT_ONCE = 1 << 19


class ReadingPairs:
    """The ordered pairs of each study's readings, sorted by the `side` of each reading.

    A side is what a test compares: by default the modality, and in `standalone` the algorithm or the readers.
    """

    def __init__(self, design: Design, side: Array | None = None) -> None:
        if side is None:
            side = np.zeros(len(design.study), dtype=np.int64)
            for layout in design.layouts:
                side[layout.readings] = layout.modality
        self.design, self.side = design, side.astype(np.int64)
        self.n_sides = int(self.side.max(initial=0)) + 1
        reader, self._study_of_reader, _ = codes.combine(design.study, design.reader, len(design.readers))
        kind = _AllShared if design.complete.all() else _SomeShared
        self._in_study = kind(self, design.study, design.studies.count)
        self._in_reader = kind(self, reader.astype(np.int64), len(self._study_of_reader))

    def sums(
        self, covariance: Influence | CovarianceMatrix, among: Array | None = None, *, per_case: bool = False
    ) -> Array:
        """Return studies by sides by sides by 2: the sum over all pairs, and over the pairs of one reader.

        With `among`, a flag for each case, a pair counts only if it shares one of those cases. With `per_case` its
        covariance is divided by how many it shares.
        """
        frequency = self.design.frequency if among is None else self.design.frequency * among
        if isinstance(covariance, CovarianceMatrix):
            shared = self.design.products(1.0 * (frequency > 0)[self.design.case])
            values = np.where(shared > 0, ratio(covariance.values, shared if per_case else 1), 0.0)
            return sums_by_side(self.design, values, self.side, self.n_sides)
        every = self._in_study.sums(covariance, frequency, per_case)
        same_reader = np.zeros_like(every)
        np.add.at(same_reader, self._study_of_reader, self._in_reader.sums(covariance, frequency, per_case))
        return np.stack([every, same_reader], axis=-1)


@dataclass(frozen=True)
class _Scopes:
    """Sets of readings within which pairs are formed: each study, or each reader of a study."""

    pairs: ReadingPairs
    scope: Array
    count: int


class _AllShared(_Scopes):
    """Scopes in which every reading has all of its study's cases.

    A sum of products over pairs is then a product of sums, so no pair is formed.
    """

    @cached_property
    def _columns(self) -> tuple[Array, Array, Array]:
        """Give each scope a column for each case. Return their offsets, their cases, and each entry's place."""
        design, lengths = self.pairs.design, np.diff(self.pairs.design.entries)
        reading = value_at(self.scope, np.arange(len(lengths)), self.count)[: len(lengths)]  # none in an empty frame
        offsets, entries = segments.select(design.entries, reading)
        place = segments.ranges(self.pairs.side * offsets[-1] + offsets[self.scope], lengths)
        return offsets, design.case[entries], place

    def sums(self, influence: Influence, frequency: Array, per_case: bool) -> Array:
        """Add up the covariances: scopes by sides by sides. A case counts `frequency` times."""
        design, side, n_sides = self.pairs.design, self.pairs.side, self.pairs.n_sides
        left, right = np.zeros((2, self.count, n_sides, influence.by_group[0].shape[1]))
        for table, values in zip((left, right), influence.by_group, strict=True):
            np.add.at(table, (self.scope, side), values)
        sums = left @ right.transpose(0, 2, 1)
        for term in influence.by_case:
            offsets, case, place = self._columns
            left, right = (sum_by(place, values, n_sides * len(case)).reshape(n_sides, -1) for values in term)
            left *= frequency[case]
            filled = np.flatnonzero(np.diff(offsets))
            for one in range(n_sides):
                sums[filled, one] += np.add.reduceat(left[one] * right, offsets[filled], axis=1).T
        of_study = sum_by(design.study_of_case, frequency, design.studies.count)
        shared = value_at(self.scope, of_study[design.study], self.count)[:, None, None]
        return np.where(shared > 0, ratio(sums, shared) if per_case else sums, 0.0)


class _SomeShared(_Scopes):
    """Scopes whose readings may have different cases. On complete data they give the sums of `_AllShared`.

    The readings of a side that have the same cases are added up into a cell. A regular design has few cells, and the
    pairs of many are formed a batch at a time.
    """

    @cached_property
    def _cells(self) -> tuple[Array, Array]:
        """Return each reading's cell, and a reading of each cell."""
        case_set = self.pairs.design.case_set
        cell, scope, _ = codes.combine(self.scope * self.pairs.n_sides + self.pairs.side, case_set, len(case_set))
        return cell.astype(np.int64), value_at(cell, np.arange(len(cell)), len(scope))

    @cached_property
    def _columns(self) -> tuple[Array, Array, Array, Array]:
        """Give each scope a column for each case.

        Return the offsets, columns and cases of the cells' entries, and each case index entry's place among those.
        """
        design, (cell, reading) = self.pairs.design, self._cells
        offsets, entries = segments.select(design.entries, reading)
        case = design.case[entries]
        column = codes.combine(segments.spread(self.scope[reading], offsets), case, len(design.frequency))[0]
        return offsets, column.astype(np.int64), case, segments.ranges(offsets[cell], np.diff(design.entries))

    def sums(self, influence: Influence, frequency: Array, per_case: bool) -> Array:
        """Add up the covariances: scopes by sides by sides. A case counts `frequency` times."""
        from scipy.sparse import csr_array

        (cell, reading), (offsets, column, case, place) = self._cells, self._columns
        scope, side, n_sides = self.scope[reading], self.pairs.side[reading], self.pairs.n_sides

        def factors(left: Array, right: Array) -> "tuple[csr_array, csr_array]":
            return csr_array((left * frequency[case], column, offsets)), csr_array((right, column, offsets)).T.tocsr()

        read, read_transposed = factors(np.ones(len(case)), np.ones(len(case)))
        terms = [factors(*(sum_by(place, values, len(case)) for values in term)) for term in influence.by_case]
        left, right = np.zeros((2, len(reading), influence.by_group[0].shape[1]))
        for table, values in zip((left, right), influence.by_group, strict=True):
            np.add.at(table, cell, values)
        on_side = side[:, None] == np.arange(n_sides)
        rights = [np.where(chosen[:, None], right, 0.0) for chosen in on_side.T]
        sort = csr_array(on_side.astype(np.float64))
        linked = codes.combine(scope, self.pairs.design.block[reading], len(cell))[0]
        sums = np.zeros((self.count, n_sides, n_sides))
        for start, stop in segments.batches(segments.from_lengths(np.bincount(linked)[linked]), PAIRS_AT_ONCE):
            rows = slice(start, stop)
            weight = read[rows] @ read_transposed
            weight.eliminate_zeros()
            weight.data = 1 / weight.data if per_case else np.ones(weight.nnz)
            part = np.column_stack([(left[rows] * (weight @ other)).sum(axis=1) for other in rights])
            for one, other in terms:
                products = (one[rows] @ other).multiply(weight) @ sort if per_case else one[rows] @ (other @ sort)
                part += products.toarray()
            np.add.at(sums, (scope[rows], side[rows]), part)
        return sums
