"""The Bayesian bootstrap of whole cases, with two phantom cases for the errors that a sample may lack."""

from dataclasses import replace

import numpy as np

from dfdiag.inference.core.averages import MacroAverage
from dfdiag.inference.core.evaluation import Evaluation
from dfdiag.inference.variance import bootstrap, phantoms
from dfdiag.kernels.arrays import Array, ratio
from dfdiag.kernels.resampling import Advance
from dfdiag.metrics.user_functions import OfScores


class BayesianBootstrap:
    """Draws the estimate of one group, or those of two readings that are `compared`.

    In draw b each case's rows weigh an Exponential(1), as in Rubin (1981), Annals of Statistics 9:130. A made-up
    positive and a made-up negative each weigh their size times another. The positive scores high if b is even, and
    the negative scores low if ⌊b/2⌋ is. For one rate that gives the mid-p limits. The phantoms are this library's own.

    A caller's function of ratings may take no weights, so its cases are drawn with replacement, and each phantom a
    Poisson number of times.
    """

    def __init__(self, evaluation: Evaluation, *, compared: bool) -> None:
        self._evaluation = evaluation
        self._labels = evaluation.labels if isinstance(evaluation, MacroAverage) else evaluation
        self._phantoms = phantoms.of_groups(self._labels, compared=compared)
        if isinstance(evaluation, MacroAverage):
            count = evaluation.over_labels(evaluation.weight > 0)[evaluation.study.of_group]
            # The labels' unseen errors add up as independent ones do, and not all on one side.
            share = 1 / np.sqrt(np.maximum(count, 1))
            self._phantoms = replace(self._phantoms, sizes=self._phantoms.sizes * share[:, None, None])

    def draw(self, groups: Array, advance: Advance) -> Array:
        """Give draws by groups. A case or phantom has one weight for both of two groups."""
        evaluation, labels, settings = self._evaluation, self._labels, self._evaluation.settings
        parts = [self._labels_of(group) for group in groups]
        chosen, in_whole_cases = np.concatenate(parts), isinstance(labels.statistic, OfScores)
        if len(parts) == 2:
            added, is_opposite = phantoms.of_pair(labels, self._phantoms, *parts)
        else:
            added, is_opposite = self._phantoms.select(chosen), np.zeros(len(chosen), dtype=bool)
        if in_whole_cases and not labels.sample.study.sampled:
            added = replace(added, sizes=np.ceil(added.sizes))
        statistic = bootstrap.reweighted(labels, chosen, np.zeros(len(chosen), dtype=np.int64), by_class=False)
        cases, bounds = statistic.cases, [len(parts[0])] if len(parts) == 2 else []

        def work(generator: np.random.Generator, numbers: Array) -> Array:
            size = len(numbers)
            weights: Array
            if in_whole_cases:
                weights, tally = generator.poisson(1, (size, 2)), statistic.tally(cases.counts(generator, size))
            else:
                weights = generator.standard_exponential((size, 2))
                tally = statistic.tally(cases.weights(generator, size))
            is_high = np.column_stack([numbers % 2 == 0, numbers // 2 % 2 == 1])[:, None] ^ is_opposite[:, None]
            tally = added.added_to(tally, weights, is_high)
            values = statistic.value(tally).reshape(size, -1)
            if not isinstance(evaluation, MacroAverage):
                return values
            terms = evaluation.terms(values, tally.n_positive.reshape(values.shape))
            sums = ([part.sum(axis=1) for part in np.hsplit(side, bounds)] for side in terms)
            return ratio(*sums).T

        with labels.naming(chosen, ", in a resample"):
            return cases.simulate(work, statistic.width, settings.resamples, settings.seed, advance)

    def _labels_of(self, group: int) -> Array:
        """List the labels that count in a group's average, or else the group itself."""
        if not isinstance(self._evaluation, MacroAverage):
            return np.array([group])
        return np.flatnonzero((self._evaluation.study.of_group == group) & ~np.isnan(self._labels.estimate))
