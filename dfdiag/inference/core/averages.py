"""One estimate over several labels: of all their items together (micro), or the mean of theirs (macro)."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from dfdiag.errors import UndefinedWarning
from dfdiag.inference.core.concordance import OverPairs
from dfdiag.inference.core.evaluation import Evaluation
from dfdiag.inference.core.losses import WithLosses
from dfdiag.inference.core.sample import Sample, owners
from dfdiag.inference.core.settings import Settings
from dfdiag.kernels.arrays import Array, any_at, ratio, sum_by
from dfdiag.kernels.dropping import areas_without
from dfdiag.kernels.tally import Items
from dfdiag.metrics.concordance import Concordance
from dfdiag.metrics.measures import Measure
from dfdiag.metrics.options import tie_credit
from dfdiag.metrics.statistics import Area, Data
from dfdiag.schema.findings import Findings
from dfdiag.schema.ratings.averaged import Averaged
from dfdiag.schema.ratings.ratings import Ratings


def sample_of(study: Data, measure: Measure, *, by_case: bool | np.bool_) -> Sample:
    """Make the sample that a measure is estimated on. For an average, it has a group for each label."""
    labelled = study.inner if isinstance(study, Averaged) else study
    return Sample(labelled, measure.items(labelled), by_case=by_case)


def evaluation_of(study: Data, sample: Sample, measure: Measure, settings: Settings) -> Evaluation:
    """Estimate a measure on the sample that `sample_of` gave."""
    if isinstance(study, Ratings) and study.cohort is not None:
        kind = OverPairs if isinstance(measure.statistic, Concordance) else WithLosses
        return kind(study, sample, measure, settings)
    if not isinstance(study, Averaged):
        return Evaluation(sample, measure, settings)
    if measure.options.get("average", "micro") == "micro":
        return MicroAverage(study, sample, measure, settings)
    if MeanOfAreas.suits(study, sample, measure):
        return MeanOfAreas(study, sample, measure, settings)
    return MacroAverage(study, sample, measure, settings)


def _pooled(study: Averaged, labelled: Sample, parts: Averaged) -> Sample:
    """Put the items of each group's labels together. `parts` joins the groups of `labelled` into those of `study`."""

    def items() -> Items:
        apart = labelled.items
        owner = parts.of_entry[owners(parts.inner, apart)] if labelled.is_by_case else None
        return replace(apart, n_groups=study.groups.count, group=parts.of_group[apart.group], owner=owner)

    return Sample(study, items, by_case=labelled.is_by_case)


def _lesions_and_cases(study: Averaged, labelled: Sample, measure: Measure) -> tuple[Array, Array]:
    """Count the positives and negatives of findings, each once however many classes and overlaps repeat it."""
    items, cases = labelled.items, study.case_index
    positives = sum_by(study.of_group, labelled.sizes(measure.statistic)[0] / study.n_overlaps, study.groups.count)
    has_negative = any_at(owners(study.inner, items)[~items.positive], len(study.of_entry))
    return positives, cases.total(any_at(study.of_entry[has_negative], cases.size))


class MicroAverage(Evaluation):
    """The estimate on all the labels' items together. In findings a case counts once, with all its classes' marks."""

    def __init__(self, study: Averaged, labelled: Sample, measure: Measure, settings: Settings) -> None:
        self._parts, self._labelled = study, labelled
        if isinstance(findings := study.inner, Findings):
            # Each class may have its own threshold, so those are applied first.
            threshold = measure.options.get("threshold")
            self._parts = study.with_classes_merged(findings if threshold is None else findings.cut(threshold))
            of_all_marks = replace(measure, options={**measure.options, "threshold": None})
            self._labelled = sample_of(self._parts, of_all_marks, by_case=labelled.is_by_case)
        super().__init__(_pooled(study, self._labelled, self._parts), measure, settings)

    def sizes(self) -> tuple[Array, Array]:
        if self._parts.kind == "findings":
            return _lesions_and_cases(self._parts, self._labelled, self.measure)
        return super().sizes()


class MacroAverage(Evaluation):
    """The mean Σwθ / Σw of the labels' estimates θ, where w is 1 or, if weighted, the label's positives.

    A label that has no positive, and so no estimate, is left out.
    """

    def __init__(self, study: Averaged, labelled: Sample, measure: Measure, settings: Settings) -> None:
        self.study, self.is_weighted = study, measure.options["average"] == "weighted"
        self.skips_undefined = measure.statistic.skipped_if_undefined
        self.labels, n_positive = self._evaluate_labels(labelled, measure, settings)
        self.left_out = self._leaves_out(self.labels.estimate, n_positive)
        warn, name = self.labels.groups.warn, measure.name
        undefined = f"{name} is undefined, because {measure.statistic.undefined}."
        warn(np.isnan(self.labels.estimate) & ~self.left_out, f"{undefined} So the average is null.", UndefinedWarning)
        if self.skips_undefined or not self.is_weighted:
            warn(self.left_out, f"{undefined} It is left out of the average.", UndefinedWarning)
        terms, self.weight = self.terms(self.labels.estimate, n_positive)
        mean = ratio(self.over_labels(terms), self.over_labels(self.weight))
        if self.is_weighted and not self.skips_undefined:
            empty = self.over_labels(self.weight) == 0
            study.groups.warn(empty, f"no label has a positive, so the weighted {name} is null.", UndefinedWarning)
        super().__init__(_pooled(study, labelled, study), measure, settings, (mean, None), if_undefined=None)

    def _evaluate_labels(self, labelled: Sample, measure: Measure, settings: Settings) -> tuple[Evaluation, Array]:
        """Also weigh each label's positives. Where they all count 1, that spares an area its tally."""
        labels = Evaluation(labelled, measure, settings, if_undefined=None)
        is_counted = isinstance(measure.statistic, Area) and labelled.items.mass is None and not measure.statistic.sizes
        return labels, labels.sizes()[0] if is_counted else labelled.tally.n_positive

    def _label_sizes(self) -> tuple[Array, Array]:
        return self.labels.sizes()

    def _leaves_out(self, values: Array, n_positive: Array) -> Array:
        return np.isnan(values) & (self.skips_undefined | (n_positive == 0))

    def over_labels(self, values: Array) -> Array:
        """Add up a value of each label over its group."""
        return sum_by(self.study.of_group, values, self.study.groups.count)

    def terms(self, values: Array, n_positive: Array) -> tuple[Array, Array]:
        """Give the labels' wθ and w. Both are 0 for a label that is left out."""
        weight = n_positive if self.is_weighted else np.ones(values.shape)
        left_out = self._leaves_out(values, n_positive)
        return weight * np.where(left_out | (weight == 0), 0.0, values), np.where(left_out, 0.0, weight)

    def sizes(self) -> tuple[Array, Array]:
        if self.study.kind == "findings":
            return _lesions_and_cases(self.study, self.labels.sample, self.measure)
        positives, negatives = (self.over_labels(np.where(self.left_out, 0, n)) for n in self._label_sizes())
        return positives, negatives

    def class_shares(self) -> tuple[Array, ...]:
        """Add up a case's shares of the positives, and of the negatives, as its labels count in the average."""
        cases, size = self.labels.case_index, self.case_index.size
        return tuple(
            sum_by(self.study.of_entry, weights * cases.spread(self._scales(cases.total(weights))), size)
            for weights in self.labels.sample.by_class()
        )

    def _scales(self, class_size: Array) -> Array:
        """The labels' scales add up to 1, so a case in all of them keeps its weight."""
        scale = np.nan_to_num(ratio(self.weight, class_size))
        return ratio(scale, self.over_labels(scale)[self.study.of_group])

    @cached_property
    def depends_on_prevalence(self) -> bool:
        return self.is_weighted or self.labels.depends_on_prevalence

    @cached_property
    def resampleable(self) -> Array:
        if self.skips_undefined:
            return ~np.isnan(self.estimate) & (self.case_index.total(self.sample.classes[0]) != 1)
        lone = ~self.labels.resampleable & ~self.left_out
        return ~np.isnan(self.estimate) & ~any_at(self.study.of_group[lone], self.groups.count)


class MeanOfAreas(MacroAverage):
    """The plain mean of areas in which a case has one row for each label.

    The rows then stand for the labels' cases, so the jackknife needs no index of those, and no whole tally.
    """

    @staticmethod
    def suits(study: Averaged, labelled: Sample, measure: Measure) -> bool:
        statistic, inner = measure.statistic, study.inner
        if not (labelled.is_by_case and isinstance(statistic, Area) and isinstance(inner, Ratings)):
            return False
        is_plain = labelled.items.mass is None and labelled.items.refit is None and not inner.clustered
        return is_plain and measure.options["average"] == "macro" and not statistic.skipped_if_undefined

    def _evaluate_labels(self, labelled: Sample, measure: Measure, settings: Settings) -> tuple[Evaluation, Array]:
        self._items = labelled.items
        area, self._sizes, self._of_rows = areas_without(self._items, tie_credit(measure.options))
        return Evaluation(labelled, measure, settings, (area, None), if_undefined=None), self._sizes[0]

    def _label_sizes(self) -> tuple[Array, Array]:
        return self._sizes[0], self._sizes[1]

    def shifts(self) -> Array:
        """Give the change in the mean when each case is left out."""
        group = self._items.group
        sums = self.study.over_rows(lambda rows: np.where(self.left_out.take(group[rows]), 0.0, self._of_rows[rows]))
        return ratio(sums, self.case_index.spread(self.over_labels(self.weight)))

    def class_shares(self) -> tuple[Array, ...]:
        def added_up(scales: Array, of_class: Array) -> Array:
            return self.study.over_rows(lambda rows: scales.take(self._items.group[rows]) * of_class[rows])

        return tuple(map(added_up, map(self._scales, self._sizes), (self._items.positive, ~self._items.positive)))
