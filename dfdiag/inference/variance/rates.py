"""The variance of a rate whose rows may be clustered or weighted, and the independent rows that it is worth."""

from functools import cached_property

import numpy as np

from dfdiag.inference.core.distributions import quantile
from dfdiag.inference.core.evaluation import Evaluation
from dfdiag.inference.core.wald import without_noise
from dfdiag.inference.variance import binder
from dfdiag.kernels import segments
from dfdiag.kernels.arrays import Array, ratio, root
from dfdiag.metrics.measures import Measure
from dfdiag.metrics.metric import Metric
from dfdiag.metrics.tables import Proportion

# λ, the share of a further case that a sample with sampling weights is taken to have missed.
UNSEEN = 1 / 2


def standard_error(evaluation: Evaluation, errors: Array) -> Array:
    """Give the root of the sum of squares of each case's share of the error."""
    return without_noise(root(evaluation.case_index.total(errors**2)), evaluation.estimate)


class Rate:
    """A proportion p = Σx/Σn in each group, where a case has x rows `above` the line and n `below` it."""

    def __init__(self, evaluation: Evaluation) -> None:
        statistic, sample = evaluation.statistic, evaluation.sample
        assert isinstance(statistic, Proportion)
        self._evaluation, self._cases, self.estimate = evaluation, evaluation.case_index, evaluation.estimate
        self.above, self.below = sample.cells.add(statistic.above), sample.cells.add(statistic.below)
        self._cells_below = statistic.below.split()
        self.size = self._cases.total(self.below)
        self._tried = sample.item_cells().add(statistic.below)
        self.clustered, self._sampled = sample.clustered(self._tried), sample.study.sampled

    @classmethod
    def of(cls, evaluation: Evaluation, above: str, below: str) -> "Rate":
        """Take a proportion of the cells of another metric's table."""
        measure = Measure(Metric(above, Proportion.of(above, below)), {})
        return cls(Evaluation(evaluation.sample, measure, evaluation.settings, if_undefined=None))

    @cached_property
    def _leverage(self) -> Array:
        """Each case's h = n/Σn; NaN if it has all the rows, and so cannot show a variance."""
        leverage = ratio(self.below, self._cases.spread(self.size))
        return np.where(leverage < 1, leverage, np.nan)

    @cached_property
    def errors(self) -> Array:
        """Each case's share of the error: (x - pn)/Σn, over √(1 - h) for clusters. Their products sum to a covariance.

        A large case pulls p towards itself, and 1 - h makes up for that. Bell and McCaffrey (2002), Survey
        Methodology 28:169.
        """
        if self._sampled:
            return binder.influence(self._evaluation).by_case[0][0]
        spread = self._cases.spread
        shares = ratio(self.above - spread(self.estimate) * self.below, spread(self.size))
        return np.where(spread(self.clustered), shares / np.sqrt(1 - self._leverage), shares)

    @cached_property
    def se(self) -> Array:
        """The root of the sum of the squared `errors`, which for independent rows is the binomial standard error."""
        variance = ratio(self.estimate * (1 - self.estimate), self.size)
        if self._sampled or self.clustered.any():
            variance = np.where(self._sampled | self.clustered, self._cases.total(self.errors**2), variance)
        return without_noise(root(variance), self.estimate)

    @property
    def df(self) -> Array:
        """Bell and McCaffrey's degrees of freedom for that variance: one less than the cases, if they are of a size."""
        total, squares = self._cases.total, self._leverage**2
        scaled = squares / (1 - self._leverage)
        return ratio(1, total(squares) + total(scaled) ** 2 - total(scaled * scaled))

    def effective_size(self, tail: float) -> Array:
        """Count the independent rows that would tell as much: p(1 - p)/se²·(z/t)², and at most the rows there are.

        Korn and Graubard (1998), Survey Methodology 24:193.
        """
        spread = self.estimate * (1 - self.estimate)
        if self._sampled:
            size = np.minimum(ratio(spread, self.se**2), self._evaluation.sample.count(self._tried))
            return np.where(spread == 0, ratio(self.size**2, self._cases.total(self.below**2)), size)
        if not self.clustered.any():
            return self.size
        variance = self.se**2 + self._unseen_false_marks() ** 2
        size = np.minimum(ratio(spread, variance) * (quantile(tail) / quantile(tail, self.df)) ** 2, self.size)
        # With no failure, or no success, the correlation within cases is unknown: take it to be complete.
        return np.where(self.clustered, np.where(spread == 0, self._cases.total(self.below > 0), size), self.size)

    def _unseen_false_marks(self) -> Array | float:
        """Give the error p·m/Σn of one more case with m false marks, the most that any has; 0 for other rates.

        A few cases may hold most false marks. A sample that lacks them has too high a precision and too small a
        variance at once. This is the library's own.
        """
        sample = self._evaluation.sample
        if sample.study.kind != "findings" or "fp" not in self._cells_below:
            return 0.0
        return ratio(self.estimate * segments.reduce(np.maximum, sample.cells.fp, self._cases.offsets), self.size)

    def cautious_size(self, tail: float) -> Array:
        """Give the effective size, but under sampling weights at most (p(1 - p) + λu)/(se² + λu²).

        The errors of a rate may all be among the heavy cases, of which a sample holds few or none. u is such a case's
        weight over Σn, so a rate of 0 or 1 has the size 1/u. Equal weights change nothing. This is the library's own.
        """
        size = self.effective_size(tail)
        if not self._sampled:
            return size
        share = np.minimum(ratio(self._heavy_weight(), self.size), 1)
        return np.minimum(
            size, ratio(self.estimate * (1 - self.estimate) + UNSEEN * share, self.se**2 + UNSEEN * share**2)
        )

    def _heavy_weight(self) -> Array:
        """Give the largest Σw²/Σw among the cells of the classes that the rate draws on.

        An empty cell is taken to differ from its class's other cell as that call's does in the other class. It weighs
        no more than the heaviest cell, and just that if a second cell is empty.
        """
        total = self._cases.total
        tp, fp, tn, fn = seen = np.array([ratio(total(w * w), total(w)) for w in self._evaluation.sample.cells])
        implied = np.fmin([fn * fp / tn, tn * tp / fn, fp * fn / tp, tp * tn / fp], np.fmax.reduce(seen))
        tp, fp, tn, fn = np.where(np.isnan(seen), implied, seen)
        diseased, normal = np.maximum(tp, fn), np.maximum(tn, fp)
        return np.max([diseased if cell in ("tp", "fn") else normal for cell in self._cells_below], axis=0)
