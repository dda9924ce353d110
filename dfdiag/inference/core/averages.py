"""One estimate over several labels, whose variance allows for their sharing cases."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from dfdiag.inference.core.evaluation import Evaluation
from dfdiag.inference.core.sample import Sample, owners
from dfdiag.inference.core.settings import Settings
from dfdiag.inference.variance.influence import Influence
from dfdiag.kernels.arrays import Array, any_at, ratio, sum_by
from dfdiag.kernels.resampling import Advance
from dfdiag.kernels.tally import Items
from dfdiag.metrics.measures import Measure
from dfdiag.metrics.statistics import Data
from dfdiag.schema.ratings.averaged import Averaged

# A label's positives, as a harmonic mean.
FEW_POSITIVES = 25


def sample_of(study: Data, measure: Measure, *, by_case: bool | np.bool_) -> Sample:
    """For an average, this is the sample of the labels themselves."""
    own = study.inner if isinstance(study, Averaged) else study
    return Sample(own, measure.items(own), by_case=by_case)


def evaluation_of(study: Data, sample: Sample, measure: Measure, settings: Settings) -> Evaluation:
    if not isinstance(study, Averaged):
        return Evaluation(sample, measure, settings)
    if measure.options["average"] == "micro":
        return Micro(_pooled(study, sample), measure, settings)
    return Macro(study, sample, measure, settings)


def _pooled(study: Averaged, labelled: Sample) -> Sample:
    def items() -> Items:
        own = labelled.items
        owner = study.of_entry[owners(study.inner, own)] if labelled.is_by_case else None
        return replace(own, n_groups=study.groups.count, group=study.of_group[own.group], owner=owner)

    return Sample(study, items, by_case=labelled.is_by_case)


class Micro(Evaluation):
    """The metric of all the labels' items together."""

    def linear_variance(self) -> Array:
        return self.linear().variance

    def linear(self) -> Influence:
        return Influence.of_shifts(self.case_index, self.shifts(), self.case_index.total(np.ones(self.case_index.size)))

    @property
    def draws_classes_apart(self) -> bool:
        return False


class Macro(Micro):
    """The mean of the labels' values, perhaps weighted by their positives."""

    def __init__(self, study: Averaged, labelled: Sample, measure: Measure, settings: Settings) -> None:
        self._study, self._weighted = study, measure.options["average"] == "weighted"
        skips = measure.statistic.skipped_if_undefined
        outcome = " It is left out of the average." if skips else " So the average is null."
        self._labels = Evaluation(labelled, measure, settings, if_undefined=outcome)
        self.sample, self.measure, self.settings = _pooled(study, labelled), measure, settings
        self.statistic, self.groups, self.model_se = measure.statistic, study.groups, None
        self._weight = self._weights(self._labels.estimate, labelled.tally.n_positive)
        total = sum_by(study.of_group, self._weight, study.groups.count)
        self.estimate = ratio(
            sum_by(study.of_group, self._terms(self._labels.estimate, self._weight), len(total)), total
        )

    def _weights(self, values: Array, n_positive: Array) -> Array:
        weight = n_positive if self._weighted else np.ones(values.shape)
        return np.where(np.isnan(values), 0.0, weight) if self.statistic.skipped_if_undefined else weight

    def _terms(self, values: Array, weight: Array) -> Array:
        return weight * (np.nan_to_num(values) if self.statistic.skipped_if_undefined else values)

    def warn_if_too_sure(self) -> None:
        counted = self._weight > 0
        group, n_positive = self._study.of_group[counted], self._labels.sizes()[0][counted]
        typical = ratio(*(sum_by(group, values, self.groups.count) for values in (None, ratio(1, n_positive))))
        self.groups.warn(
            (typical < FEW_POSITIVES) & self.resampleable,
            f"the labels have few positives, so the average {self.measure.name} has a slightly narrow interval.",
        )

    def sizes(self) -> tuple[Array, Array]:
        positives, negatives = (sum_by(self._study.of_group, n, self.groups.count) for n in self._labels.sizes())
        return positives, negatives

    @cached_property
    def depends_on_prevalence(self) -> bool:
        return self._weighted or self._labels.depends_on_prevalence

    @cached_property
    def resampleable(self) -> Array:
        alone = ~self._labels.resampleable & (not self.statistic.skipped_if_undefined)
        lone_case = self.case_index.total(self.sample.classes[0]) == 1 if self.statistic.skipped_if_undefined else False
        return ~np.isnan(self.estimate) & ~any_at(self._study.of_group[alone], self.groups.count) & ~np.array(lone_case)

    def shifts(self, wanted: Array | bool = True) -> Array:
        own, study, size = self._labels, self._study, self.case_index.size
        total, spread = sum_by(study.of_group, self._weight, self.groups.count), own.case_index.spread
        if not (self._weighted or self.statistic.skipped_if_undefined):
            return sum_by(study.of_entry, own.shifts(), size) / self.case_index.spread(total)
        before, weight = spread(own.estimate - self.finite[study.of_group]), spread(self._weight)
        after = before + own.shifts()
        left = self._weights(after, spread(own.sample.tally.n_positive) - own.sample.by_case(own.sample.positive))
        change = sum_by(study.of_entry, self._terms(after, left) - self._terms(before, weight), size)
        return ratio(change, self.case_index.spread(total) + sum_by(study.of_entry, left - weight, size))

    def draws(self, groups: Array, block: Array, advance: Advance) -> Array:
        member = self._study.of_group[:, None] == groups
        labels = np.flatnonzero(member.any(axis=1))
        member, cases = member[labels], self._labels.reweighted(labels, member[labels] @ block, apart=False)

        def average(counts: Array) -> Array:
            tally = cases.tally(counts)
            values = cases.value(tally).reshape(len(counts), -1)
            weight = self._weights(values, tally.n_positive.reshape(values.shape))
            terms = self._terms(values, weight)
            return np.column_stack([ratio(terms[:, own].sum(axis=1), weight[:, own].sum(axis=1)) for own in member.T])

        with self._labels.naming(labels, ", in a resample"):
            return cases.cases.bootstrap(average, cases.width, self.settings.resamples, self.settings.seed, advance)
