"""Choose a cutoff again in resamples of whole cases, where a case has several rows."""

from functools import cached_property

import numpy as np

from dfdiag.curves.cutoff import TIE, Rule
from dfdiag.inference.core.sample import Sample
from dfdiag.inference.core.settings import Settings
from dfdiag.inference.variance.reweighting import Reweighted
from dfdiag.kernels.arrays import Array, ratio
from dfdiag.kernels.resampling import Advance
from dfdiag.metrics.measures import Measure
from dfdiag.metrics.registry import REGISTRY
from dfdiag.schema.curve import Curves
from dfdiag.schema.ratings.ratings import Ratings


def best_of_each(fpr: Array, tpr: Array, points: Array, rates: Array, rule: Rule) -> Array:
    """Give each resample's best of `points`, and how far its fpr and its tpr there lie above the data's `rates`."""
    losses, each = rule.losses(fpr, tpr), np.arange(len(fpr))
    least = losses.min(axis=1, keepdims=True)
    best = (losses <= least + TIE).argmax(axis=1)
    gains = np.array([fpr[each, best], tpr[each, best]]) - rates[:, points[best]]
    return np.where(least < np.inf, np.column_stack([points[best], *gains]), np.nan)


class CaseChoices:
    """The ratings behind some ROC curves. Methods take the number of a curve."""

    def __init__(self, ratings: Ratings, curves: Curves) -> None:
        self._sample, self._ratings = Sample(ratings, ratings.items(ratings.score), by_case=True), ratings
        # The frame has the groups in order, but its curves may have been sorted since.
        origins = np.sort(curves.rows[curves.lines.offsets[:-1]])
        self._group = np.searchsorted(origins, curves.rows[curves.lines.offsets[:-1]])

    @cached_property
    def usable(self) -> Array:
        """Flag the curves of one reading whose cases have several rows, with two cases or more of each class."""
        if not self._ratings.clustered:
            return np.zeros(len(self._group), dtype=bool)
        sample = self._sample
        enough = np.minimum(*map(sample.case_index.total, sample.classes)) > 1
        return (sample.clustered() & ~self._ratings.pooled & enough)[self._group]

    @cached_property
    def sizes(self) -> Array:
        """Give each curve's effective number of cases with negatives, and with positives: (Σn)²/Σn² of their rows."""
        total = self._sample.case_index.total
        return np.array([ratio(total(n) ** 2, total(n * n)) for n in self._sample.by_class()[::-1]]).T[self._group]

    def draw(self, curve: int, rates: Array, rule: Rule, settings: Settings, advance: Advance) -> Array:
        """Give `best_of_each` resample. The diseased cases are drawn apart from the others."""
        group, cases = self._group[curve], self._sample.case_index
        stratum = cases.diseased[slice(*cases.offsets[group : group + 2])].astype(np.int64)
        # Unlike an area, the whole curve keeps a row of the tally for every score.
        resampled = Reweighted(self._sample, Measure(REGISTRY["roc"], {}), np.array([group]), stratum)

        def choose(drawn: Array) -> Array:
            tally = resampled.tally(drawn)
            sides = (side.reshape(len(drawn), -1) for side in (tally.negatives, tally.positives))
            totals = (np.cumsum(np.pad(side, ((0, 0), (1, 0))), axis=1) for side in sides)
            fpr, tpr = (ratio(total, total[:, -1:]) for total in totals)
            return best_of_each(fpr, tpr, np.arange(rates.shape[1]), rates, rule)

        return resampled.cases.bootstrap(choose, resampled.width, settings.resamples, settings.seed, advance)
