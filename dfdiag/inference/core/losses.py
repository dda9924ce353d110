"""Estimates on a cohort whose known rows are weighted for those whose truth is lost."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dfdiag.errors import UndefinedWarning
from dfdiag.inference.core.evaluation import Evaluation
from dfdiag.inference.core.sample import Sample
from dfdiag.inference.core.settings import Settings
from dfdiag.kernels import counting, segments
from dfdiag.kernels.arrays import Array, any_at, product, ratio, sum_by
from dfdiag.kernels.tally import Items
from dfdiag.metrics.measures import Measure
from dfdiag.metrics.statistics import Area
from dfdiag.schema.ratings.cohorts import Cohort
from dfdiag.schema.ratings.ratings import Ratings


@dataclass(frozen=True)
class Reweigh:
    """Estimates the weights afresh in each resample."""

    cohort: Cohort
    repeats: Array | None

    @cached_property
    def _lost_and_place(self) -> tuple[Array, Array]:
        return self.cohort.lost, self.cohort.place

    @cached_property
    def signature(self) -> Array:
        lost, place = self._lost_and_place
        return (place.astype(np.float64).view(np.uint64) << np.uint64(1)) | lost

    def __call__(self, rows: Array, drawn: Items) -> Items:
        lost, place = (values[rows] for values in self._lost_and_place)
        count = product(drawn.frequency, None if self.repeats is None else self.repeats[rows])
        mass = count * self.cohort.steps(drawn.n_groups, drawn.group, lost, place, count).weight
        return Items(drawn.n_groups, drawn.group[~lost], drawn.positive[~lost], drawn.score[~lost], mass[~lost])


class WeightedSample(Sample):
    """The lost rows weigh nothing and are of neither class, but they are cases."""

    def __init__(self, ratings: Ratings, items: Items) -> None:
        assert ratings.cohort is not None
        self.known = ~ratings.cohort.lost
        refit = Reweigh(ratings.cohort, ratings.repeats)
        super().__init__(ratings, replace(items, weight=ratings.steps.weight, refit=refit), by_case=True)

    @cached_property
    def classes(self) -> tuple[Array, Array]:
        size = self.case_index.size
        return any_at(self.owner[self.positive], size), any_at(self.owner[self.known & ~self.positive], size)

    def over_cases(self, values: Array) -> Array:
        """Add up a value of each row over its case."""
        return sum_by(self.owner, product(values, self.items.repeats), self.case_index.size)

    def over_groups(self, values: Array) -> Array:
        """Add up a value of each row over its group."""
        items = self.items
        counted = product(values, items.frequency, items.repeats)
        assert counted is not None
        if items.n_groups == 1:
            return segments.total(counted, np.array([0, len(counted)]))
        return sum_by(items.group, counted, items.n_groups)

    def effective_cases(self, weights: Array) -> Array:
        """Give (Σw)²/Σw², where w adds up a case's weights."""
        if self.case_index.size == len(weights) and self.items.repeats is None:
            return ratio(self.over_groups(weights) ** 2, self.over_groups(weights * weights))
        sums = self.over_cases(weights)
        return ratio(self.case_index.total(sums) ** 2, self.case_index.total(sums * sums))


class WithLosses(Evaluation):
    """A measure's estimates on a cohort. Groups that lost no row use `sample`, as plain data does, not `weighted`."""

    def __init__(
        self, ratings: Ratings, sample: Sample, measure: Measure, settings: Settings, quiet: bool = False
    ) -> None:
        self.ratings, lossy = ratings, ratings.has_losses
        estimate, model_se = np.full(ratings.groups.count, np.nan), None
        if not lossy.all():
            plain = Evaluation(sample, measure, settings, if_undefined=None)
            estimate, model_se = plain.estimate, plain.model_se
        super().__init__(sample, measure, settings, (estimate, model_se), if_undefined=None)
        if lossy.any():
            estimate = np.where(lossy, self._weighted_estimate(), estimate)
        self.estimate = np.where(ratings.unknowable, np.nan, estimate)
        if not quiet:
            message = f"{measure.name} is undefined, because {self.statistic.undefined}."
            self.groups.warn(np.isnan(estimate) & ~ratings.unknowable, message, UndefinedWarning)
            ratings.warn_of_unknowable()

    @cached_property
    def weighted(self) -> WeightedSample:
        return WeightedSample(self.ratings, self.sample.items)

    def _weighted_estimate(self) -> Array:
        if isinstance(self.statistic, Area):
            return self.weighted.area(self.tie)
        tally = self.weighted.tally
        with self.naming(np.arange(self.groups.count)):
            return self.statistic.value(tally.where(tally.positives + tally.negatives > 0), self.measure.options)

    def sizes(self) -> tuple[Array, Array]:
        """Count each group's known positives and negatives."""
        sample = self.weighted
        if self.statistic.sizes:
            return self.statistic.sizes(counting.tally(replace(sample.items, weight=1.0 * sample.known)))
        return sample.over_groups(sample.positive), sample.over_groups(sample.known & ~sample.positive)
