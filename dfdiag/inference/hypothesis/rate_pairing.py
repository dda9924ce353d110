"""Which rows the modalities of a study share, which decides the test of a rate."""

from functools import cached_property

import numpy as np

from dfdiag.inference.core.design import Design
from dfdiag.inference.core.evaluation import Evaluation
from dfdiag.inference.variance.rates import Rate
from dfdiag.kernels import codes
from dfdiag.kernels.arrays import Array, any_at, value_at
from dfdiag.metrics.tables import Proportion
from dfdiag.schema.columns import labels
from dfdiag.schema.findings import Findings
from dfdiag.schema.ratings.ratings import Ratings


class RatePairing:
    """The rows in question are those of the rate's class, whatever their call. The flags are by study."""

    def __init__(self, design: Design, evaluation: Evaluation) -> None:
        self.design, self._sample, self.rate = design, evaluation.sample, Rate(evaluation)
        sample, statistic = evaluation.sample, evaluation.statistic
        assert isinstance(statistic, Proportion)
        self._succeeds, self._is_tried = map(sample.item_cells().add, (statistic.above, statistic.below))
        below = statistic.below.split()
        diseased, normal = (not {*cells}.isdisjoint(below) for cells in (("tp", "fn"), ("tn", "fp")))
        self._counts = np.where(sample.positive, diseased, normal)
        # The calls decide which rows are below the line.
        self.is_predictive_value = len(below) < 2 * (diseased + normal)
        self._rows_of_case = sample.by_case(self._counts)
        self.clustered = self._in_any(sample.case_index.group[self._rows_of_case > 1])

    def _in_any(self, readings: Array) -> Array:
        return any_at(self.design.study[readings], self.design.studies.count)

    @cached_property
    def paired(self) -> Array:
        """Flag the studies whose modalities all have the same rows."""
        size = self._sample.case_index.total(self._rows_of_case)
        exists = self.design.partner_values(np.ones(len(size))) > 0
        return ~self._in_any(((self._in_both(self._counts) != size[:, None]) & exists).any(axis=1))

    @cached_property
    def independent(self) -> Array:
        """Flag the other studies in which no two modalities share a case."""
        return ~self.paired & ~self._in_any(np.count_nonzero(self.design.products(self._rows_of_case), axis=1) > 1)

    @cached_property
    def shared_successes(self) -> Array:
        """Count the rows that are above the line in both of two readings."""
        return self._in_both(self._succeeds)

    @cached_property
    def shared_failures(self) -> Array:
        """Count the rows that are below the line and not above it, in both of two readings."""
        return self._in_both(self._is_tried & ~self._succeeds)

    @cached_property
    def _row(self) -> Array:
        """Give each item that counts a number, which the same lesion or unit has in every modality."""
        data, chosen = self.design.data, np.flatnonzero(self._counts)
        case = self.design.case[self._sample.owner[chosen]]
        if isinstance(data, Findings):
            unit = labels.encode(data.column("lesion").gather(data.lesion_row))[0]
        elif isinstance(data, Ratings) and data.unit is not None:
            unit = labels.encode(data.column(data.unit))[0][chosen]
        else:  # a list of score columns is paired by row
            unit = data.row[chosen] if isinstance(data, Ratings) and data.row is not None else chosen
        row = codes.combine(case, unit, int(unit.max(initial=0)) + 1)[0]
        return value_at(chosen, row.astype(np.int64), len(self._counts))

    def _in_both(self, chosen: Array) -> Array:
        """Count the rows whose items are chosen in both of two readings, in the shape of `Design.products`."""
        design, sample = self.design, self._sample
        if not self.clustered.any():
            return design.products(sample.by_case(chosen))
        from scipy.sparse import csr_array

        owner, size = sample.owner[chosen], len(design.study)
        at, shape = (sample.case_index.group[owner], self._row[chosen]), (size, len(chosen))
        weighted, plain = (
            csr_array((v, at), shape) for v in (design.frequency[design.case[owner]], np.ones(len(owner)))
        )
        peers = design.partner_values(np.arange(size)).astype(np.int64)
        return (weighted @ plain.T)[np.arange(size)[:, None], peers].toarray()
