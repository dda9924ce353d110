"""Venkatraman's permutation tests of whether two ROC curves are the same."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dfdiag.errors import InputError, UndefinedWarning
from dfdiag.inference.hypothesis.comparison import Comparison, ContrastResults, Contrasts
from dfdiag.kernels import codes, segments
from dfdiag.kernels.arrays import Array, ratio, sum_by
from dfdiag.kernels.resampling import CASES_AT_ONCE
from dfdiag.schema.ratings.ratings import Ratings

MOST_CASES = 10_000_000
# Gives the statistic of the data if it gets no generator, and else those of this many permutations.
Permuted = Callable[[np.random.Generator | None, int], Array]


class Reading(NamedTuple):
    """One modality's cases, in the order of their codes."""

    case: Array
    positive: Array
    # The scores' places among the distinct ones, from the least suspicious up.
    level: Array


class Venkatraman:
    """Test E, the integrated absolute difference between two curves' error rates, against its permutations.

    The p value is (1 + the permutations with as large an E)/(B + 1).

    Paired: Venkatraman and Begg (1996), Biometrika 83:835. Unpaired: Venkatraman (2000), Biometrics 56:1134.
    """

    def __init__(self, comparison: Comparison) -> None:
        self.table, self.design = table, design = comparison.table, comparison.design
        data = design.data
        if not isinstance(data, Ratings):
            raise InputError("metric='roc' tests one label's curves. Leave out average=.")
        if data.clustered or data.sampled or not data.whole:
            raise InputError(
                "metric='roc' permutes cases, so each needs one row, and a whole weight if any. Pass metric='auc', "
                "which allows for clusters and sampling weights."
            )
        if (table.margin or 0) > 0:
            raise InputError(
                "metric='roc' has no estimate, and so takes no margin. Leave it out, or pass it by metric."
            )
        if self.design.frequency.sum() > MOST_CASES:
            raise InputError(f"metric='roc' permutes at most {MOST_CASES:,} cases. Pass metric='auc'.")
        self._data, self._rows = data, np.argsort(data.owner)

    def __call__(self, contrasts: Contrasts) -> ContrastResults:
        """Test each pair of modalities. There is no estimate, and no test of them all."""
        pairs = np.stack([contrasts.readings[:, side] for side in (contrasts.first, contrasts.second)], axis=-1)
        numbers = np.array([self._test(*pair) for pair in pairs.reshape(-1, 2)]).reshape(pairs.shape)
        return ContrastResults({"statistic": numbers[..., 0], "p_value": numbers[..., 1]}, None)

    def _reading(self, group: int) -> Reading:
        entries = np.arange(*self.design.entries[group : group + 2])
        entries = np.repeat(entries, self.design.frequency[self.design.case[entries]])
        rows = self._rows[entries]
        level = codes.densify(self._data.score[rows])[0].astype(np.int64)
        return Reading(self.design.case[entries], self._data.positive[rows], level)

    def _test(self, first: int, second: int) -> tuple[float, float]:
        """Give the statistic and the p value of two readings."""
        one, other, settings = self._reading(first), self._reading(second), self.table.settings
        paired, groups = np.array_equal(one.case, other.case), self._data.groups
        if not paired and np.isin(one.case, other.case).any():
            raise InputError(
                f"metric='roc' needs modalities that share all their cases or none, and "
                f"{groups.describe(np.array([first, second]))} share some. Keep the cases that both have."
            )
        n_cases = len(one.case) + (0 if paired else len(other.case))
        if any(side.positive.all() or not side.positive.any() for side in (one, other)):
            groups.warn(
                np.isin(np.arange(groups.count), [first, second]),
                "a class is absent, so there is no test.",
                UndefinedWarning,
            )
            return np.nan, np.nan
        permuted, generator = (_paired if paired else _unpaired)(one, other), np.random.default_rng(settings.seed)
        observed, size, beyond = permuted(None, 1)[0], max(CASES_AT_ONCE // n_cases, 1), 0
        with settings.bar(settings.resamples, "permutations") as advance:
            for start in range(0, settings.resamples, size):
                drawn = permuted(generator, min(size, settings.resamples - start))
                beyond += int((drawn >= observed - 1e-9).sum())
                advance(len(drawn))
        return observed, (1 + beyond) / (1 + settings.resamples)


def _paired(one: Reading, other: Reading) -> Permuted:
    """Swap each case's two midranks, and compare the positives among the k least suspicious cases."""
    counts = (np.bincount(side.level) for side in (one, other))
    ranks = np.array([(2 * np.cumsum(n) - n)[side.level] for n, side in zip(counts, (one, other), strict=True)])
    order = np.lexsort((*ranks, one.positive))
    ranks, positive, n_cases = ranks[:, order], one.positive[order], len(order)

    def positives_so_far(rank: Array) -> Array:
        cell = (rank + 2 * n_cases * np.arange(len(rank))[:, None]).ravel()
        tied, hits = (sum_by(cell, values, 2 * rank.size) for values in (None, np.tile(positive, len(rank))))
        return np.repeat(ratio(hits, tied), tied).reshape(rank.shape).cumsum(axis=1)

    def permuted(generator: np.random.Generator | None, count: int) -> Array:
        swap = np.zeros((1, n_cases), dtype=bool) if generator is None else generator.random((count, n_cases)) < 0.5
        first, second = (positives_so_far(np.where(swap, sides[0], sides[1])) for sides in (ranks[::-1], ranks))
        return 2 * np.abs(first - second).sum(axis=1)

    return permuted


def _unpaired(one: Reading, other: Reading) -> Permuted:
    """Shuffle each class between the modalities, and compare their errors at each mixed rank (Venkatraman 2000)."""
    positive = np.concatenate([one.positive, other.positive])
    prevalence = positive.mean()

    def curve(negatives: Array, positives: Array) -> tuple[Array, Array]:
        tnr, fnr = (segments.from_lengths(counts) / counts.sum() for counts in (negatives, positives))
        return prevalence * fnr + (1 - prevalence) * tnr, prevalence * fnr + (1 - prevalence) * (1 - tnr)

    def by_level(level: Array, diseased: Array, size: int) -> Array:
        return np.array([sum_by(level[side], None, size) for side in (~diseased, diseased)])

    def distance(first: Array, second: Array) -> float:
        (x, y), (u, v) = curve(*first), curve(*second)
        knots = np.union1d(x, u)
        gaps = np.abs(np.interp(knots, x, y) - np.interp(knots, u, v))
        return np.diff(knots) @ (gaps[1:] + gaps[:-1]) / 2

    observed = [by_level(side.level, side.positive, side.level.max() + 1) for side in (one, other)]
    steps = (curve(*counts)[0] for counts in observed)
    middles = np.concatenate([((x[1:] + x[:-1]) / 2)[side.level] for x, side in zip(steps, (one, other), strict=True)])
    level, levels = codes.densify(middles.round(12))
    pooled = by_level(level, positive, len(levels))

    def shuffled(generator: np.random.Generator) -> float:
        draws = zip(pooled, observed[0].sum(axis=1), strict=True)
        first = np.array([generator.multivariate_hypergeometric(*draw, method="count") for draw in draws])
        return distance(first, pooled - first)

    return lambda generator, count: np.array(
        [shuffled(generator) if generator else distance(*observed) for _ in range(count)]
    )
