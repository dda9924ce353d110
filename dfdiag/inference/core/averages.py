"""One estimate over several labels: of all their items together (micro), or the mean of theirs (macro)."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from dfdiag.inference.core.evaluation import Evaluation
from dfdiag.inference.core.sample import Sample, owners
from dfdiag.inference.core.settings import Settings
from dfdiag.kernels.arrays import Array, any_at, ratio, sum_by
from dfdiag.kernels.tally import Items
from dfdiag.metrics.measures import Measure
from dfdiag.metrics.statistics import Data
from dfdiag.schema.ratings.averaged import Averaged


def sample_of(study: Data, measure: Measure, *, by_case: bool | np.bool_) -> Sample:
    """Make the sample that a measure is estimated on. For an average, it has a group for each label."""
    labelled = study.inner if isinstance(study, Averaged) else study
    return Sample(labelled, measure.items(labelled), by_case=by_case)


def evaluation_of(study: Data, sample: Sample, measure: Measure, settings: Settings) -> Evaluation:
    """Estimate a measure on the sample that `sample_of` gave."""
    if not isinstance(study, Averaged):
        return Evaluation(sample, measure, settings)
    if measure.options["average"] == "micro":
        return Evaluation(_pooled(study, sample), measure, settings)
    return MacroAverage(study, sample, measure, settings)


def _pooled(study: Averaged, labelled: Sample) -> Sample:
    """Put the items of each group's labels together."""

    def items() -> Items:
        apart = labelled.items
        owner = study.of_entry[owners(study.inner, apart)] if labelled.is_by_case else None
        return replace(apart, n_groups=study.groups.count, group=study.of_group[apart.group], owner=owner)

    return Sample(study, items, by_case=labelled.is_by_case)


class MacroAverage(Evaluation):
    """The mean Σwθ / Σw of the labels' estimates θ, where w is 1 or, if weighted, the label's positives."""

    def __init__(self, study: Averaged, labelled: Sample, measure: Measure, settings: Settings) -> None:
        self.study, self.is_weighted = study, measure.options["average"] == "weighted"
        self.skips_undefined = measure.statistic.skipped_if_undefined
        outcome = " It is left out of the average." if self.skips_undefined else " So the average is null."
        self.labels = Evaluation(labelled, measure, settings, if_undefined=outcome)
        terms, self.weight = self.terms(self.labels.estimate, labelled.tally.n_positive)
        mean = ratio(self.over_labels(terms), self.over_labels(self.weight))
        super().__init__(_pooled(study, labelled), measure, settings, (mean, None), if_undefined=None)

    def over_labels(self, values: Array) -> Array:
        """Add up a value of each label over its group."""
        return sum_by(self.study.of_group, values, self.study.groups.count)

    def terms(self, values: Array, n_positive: Array) -> tuple[Array, Array]:
        """Give the labels' wθ and w. Both are 0 for a label that is left out."""
        weight = n_positive if self.is_weighted else np.ones(values.shape)
        if self.skips_undefined:
            weight, values = np.where(np.isnan(values), 0.0, weight), np.nan_to_num(values)
        return weight * values, weight

    def sizes(self) -> tuple[Array, Array]:
        positives, negatives = map(self.over_labels, self.labels.sizes())
        return positives, negatives

    @cached_property
    def depends_on_prevalence(self) -> bool:
        return self.is_weighted or self.labels.depends_on_prevalence

    @cached_property
    def resampleable(self) -> Array:
        if self.skips_undefined:
            return ~np.isnan(self.estimate) & (self.case_index.total(self.sample.classes[0]) != 1)
        return ~np.isnan(self.estimate) & ~any_at(self.study.of_group[~self.labels.resampleable], self.groups.count)
