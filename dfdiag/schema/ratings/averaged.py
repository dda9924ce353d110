"""A study regrouped without its key `label` or `iou`, for macro, weighted and micro averages over that key."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import polars as pl

from dfdiag.errors import InputError
from dfdiag.kernels import codes
from dfdiag.kernels.arrays import Array, any_at, value_at
from dfdiag.schema.columns.cases import CaseIndex, Dependence
from dfdiag.schema.columns.classes import LABEL
from dfdiag.schema.findings import Findings
from dfdiag.schema.ratings.ratings import Ratings

AVERAGES = ("macro", "weighted", "micro")


class Averaged:
    """Each group joins those of `inner` that differ only in their label or overlap. A case has one entry in it."""

    clustered = True

    def __init__(self, inner: Ratings | Findings) -> None:
        self.over = [name for name in inner.groups.names if name in (LABEL, "iou")]
        if not self.over:
            raise InputError(
                "average= is over the key 'label', and there is none. Pass a dict of score columns by class, lists of "
                "truth and score columns, or labels=; for findings, call match() with label= or a list of iou=."
            )
        self.inner, self.kind, self.whole, self.sampled = inner, inner.kind, inner.whole, inner.sampled
        self.mixed_readings: Sequence[str] = inner.mixed_readings
        group, self.groups = inner.groups.without(self.over)
        self.of_group = group.astype(np.int64)

    @property
    def dependences(self) -> Sequence[Dependence]:
        count = self.groups.count
        return [one._replace(groups=any_at(self.of_group[one.groups], count)) for one in self.inner.dependences]

    @property
    def pooled(self) -> Array:
        return any_at(self.of_group[self.inner.pooled], self.groups.count)

    @cached_property
    def _entries(self) -> tuple[Array, Array, Array]:
        inner = self.inner.case_index
        return codes.combine(inner.spread(self.of_group), inner.case, int(inner.case.max(initial=0)) + 1)

    @cached_property
    def of_entry(self) -> Array:
        """The entry in this case index of each entry in the inner one."""
        return self._entries[0].astype(np.int64, copy=False)

    @cached_property
    def case_index(self) -> CaseIndex:
        inner, (_, group, case) = self.inner.case_index, self._entries
        frequency = None if inner.frequency is None else value_at(self.of_entry, inner.frequency, len(case))
        if inner.frequency is not None and isinstance(self.inner, Ratings):
            self.inner.check_frequencies_agree(self.of_entry[self.inner.owner], len(case))
        return CaseIndex(self.groups.count, group, case, any_at(self.of_entry[inner.diseased], len(case)), frequency)

    def thresholds(self, settings: Sequence[object]) -> pl.Series:
        return self.inner.thresholds(settings)
