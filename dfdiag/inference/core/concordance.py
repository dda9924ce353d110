"""Estimate a concordance index in every group."""

import numpy as np

from dfdiag.errors import UndefinedWarning
from dfdiag.inference.core.evaluation import Evaluation
from dfdiag.inference.core.losses import WithLosses
from dfdiag.inference.core.pairs import Pairs
from dfdiag.inference.core.sample import Sample
from dfdiag.inference.core.settings import Settings
from dfdiag.kernels import codes, segments
from dfdiag.kernels.arrays import Array, product
from dfdiag.metrics.concordance import Concordance
from dfdiag.metrics.measures import Measure
from dfdiag.schema.ratings.cohorts import FollowUp
from dfdiag.schema.ratings.ratings import Ratings


class OverPairs(WithLosses):
    """Harrell's index weighs no pair, so it needs nobody at the horizon."""

    def __init__(self, ratings: Ratings, sample: Sample, measure: Measure, settings: Settings) -> None:
        assert isinstance(measure.statistic, Concordance)
        self.ratings, self.is_weighted = ratings, measure.statistic.weighted
        self._order, self._pairs = _in_time_order(ratings, sample.items.score, self.is_weighted)
        unknowable = ratings.unknowable & self.is_weighted
        estimate = np.where(unknowable, np.nan, self._pairs.estimate)
        Evaluation.__init__(self, sample, measure, settings, (estimate, None), if_undefined=None)
        message = f"{measure.name} is undefined, because {self.statistic.undefined}."
        self.groups.warn(np.isnan(estimate) & ~unknowable, message, UndefinedWarning)
        if self.is_weighted:
            ratings.warn_of_unknowable()

    def influence(self) -> Array:
        """Give each row's part of the error: its share, and what it does to the others' weights."""
        share, carried = np.empty((2, len(self._order)))
        share[self._order], carried[self._order] = self._pairs.shares()
        return self.ratings.steps.influence(share, carried) if self.is_weighted else share


def _in_time_order(ratings: Ratings, score: Array, weighted: bool) -> tuple[Array, Pairs]:
    cohort, n_groups = ratings.cohort, ratings.groups.count
    assert isinstance(cohort, FollowUp)
    times, distinct = codes.densify(cohort.time)
    width = 2 * len(distinct)
    place = ratings.group.astype(np.int64) * width + 2 * times.astype(np.int64) + cohort.censored
    order, ones = codes.stable_order(place, n_groups * width), np.ones(len(place))
    count, competing = product(ones, ratings.frequency, ratings.repeats), ~(cohort.event | cohort.censored)
    assert count is not None
    columns = place, ratings.positive, competing, score, count, ratings.steps.weight if weighted else ones
    return order, Pairs(segments.from_owners(ratings.group, n_groups), *(column[order] for column in columns))
