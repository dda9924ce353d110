"""A study regrouped without its key `label` or `iou`, for macro, weighted and micro averages over that key."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import polars as pl

from dfdiag.errors import InputError
from dfdiag.kernels import codes
from dfdiag.kernels.arrays import Array, any_at, code_type, ratio, sum_by, value_at
from dfdiag.kernels.threads import CHUNK
from dfdiag.schema.columns.cases import CaseIndex, Dependence
from dfdiag.schema.columns.classes import LABEL
from dfdiag.schema.findings import Findings
from dfdiag.schema.ratings.ratings import Ratings

AVERAGES = ("macro", "weighted", "micro")


class Averaged:
    """Each group joins those of `inner` that differ only in their label or overlap. A case has one entry in it.

    A key of findings that the caller named in `by` is not averaged over.
    """

    clustered = True

    def __init__(self, inner: Ratings | Findings, over: Sequence[str] | None = None) -> None:
        if over is None:
            over = [name for name in inner.groups.names if name in (LABEL, "iou")]
            if not over:
                raise InputError(
                    "average= is over the key 'label', and there is none. Pass a dict of score columns by class, lists "
                    "of truth and score columns, or labels=; for findings, call match() with label= or a list of iou=."
                )
        self.over = [name for name in over if isinstance(inner, Ratings) or name not in inner.named_keys]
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
        """The entry of each row of ratings, or of each inner entry of findings; then each entry's group and case."""
        if isinstance(inner := self.inner, Ratings):
            return inner.entries(self.of_group.astype(code_type(self.groups.count))[inner.group])
        cases = inner.case_index
        return codes.combine(cases.spread(self.of_group), cases.case, int(cases.case.max(initial=0)) + 1)

    @cached_property
    def of_entry(self) -> Array:
        """The entry in this case index of each entry in the inner one."""
        inner, entry = self.inner, self._entries[0].astype(np.int64, copy=False)
        return value_at(inner.owner, entry, inner.case_index.size) if isinstance(inner, Ratings) else entry

    @cached_property
    def case_index(self) -> CaseIndex:
        inner, (entry, group, case) = self.inner, self._entries
        diseased = inner.positive if isinstance(inner, Ratings) else inner.case_index.diseased
        frequency = None
        if isinstance(inner, Ratings) and inner.frequency is not None:
            inner.check_frequencies_agree(entry, len(case))
            frequency = value_at(entry, inner.frequency, len(case))
        return CaseIndex(self.groups.count, group, case, any_at(entry[diseased], len(case)), frequency)

    def over_rows(self, values: Callable[[slice], Array]) -> Array:
        """Add up a value of each row of ratings for each entry, asking for a few rows at a time to save memory."""
        entry, sums = self._entries[0], np.zeros(self.case_index.size)
        for start in range(0, len(entry), CHUNK):
            rows = slice(start, start + CHUNK)
            np.add.at(sums, entry[rows], values(rows))
        return sums

    def thresholds(self, settings: Sequence[object]) -> pl.Series:
        return self.inner.thresholds(settings)

    def with_classes_merged(self, findings: Findings) -> "Averaged":
        """Make one case of the copies of a case that its classes have in `findings`, which are `inner` or a cut of it.

        Within a case, each class then weighs as its share of the lesions.
        """
        if LABEL not in self.over:
            return Averaged(findings, self.over)
        classes = Averaged(findings, [LABEL])
        entry, size = classes.of_entry, classes.case_index.size
        owner = entry[findings.lesion_owner]
        weight = findings.lesion_weight * sum_by(findings.lesion_owner, None, len(entry))[findings.lesion_owner]
        merged = replace(
            findings,
            groups=classes.groups,
            case_index=classes.case_index,
            lesion_owner=owner,
            lesion_weight=np.nan_to_num(ratio(weight, sum_by(owner, weight, size)[owner])),
            false_owner=entry[findings.false_owner],
            dependences=classes.dependences,
            case_row=value_at(entry, findings.case_row, size),
        )
        return Averaged(merged, [name for name in self.over if name != LABEL])

    @cached_property
    def n_overlaps(self) -> Array:
        """Count, for each group of `inner`, the overlaps that are averaged over. Each repeats the lesions."""
        if "iou" not in self.over or isinstance(self.inner, Ratings):
            return np.ones(len(self.of_group), dtype=np.int64)
        group, groups = self.inner.groups.without(["iou"])
        return sum_by(group, None, groups.count)[group]
