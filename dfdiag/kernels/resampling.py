"""Resample whole cases, for any statistic of how often each is drawn."""

from collections.abc import Callable
from functools import cached_property
from itertools import pairwise

import numpy as np

from dfdiag.kernels import segments, threads
from dfdiag.kernels.arrays import Array, sum_by, value_at

# Drawing cases one by one is faster than a multinomial draw, until each kind has about this frequency.
FREQUENCY_FOR_A_MULTINOMIAL = 8
# Small samples are resampled many at a time. Each batch has a separate random stream, so this fixes what a seed gives.
CASES_AT_ONCE = 1 << 17
# From counts, resamples by kinds, to values, resamples by outputs.
OfCounts = Callable[[Array], Array]
Advance = Callable[[int], object]
# From a batch's random stream and the numbers of its resamples, to values.
OfStream = Callable[[np.random.Generator, Array], Array]


def scramble(values: Array) -> Array:
    """Hash 64-bit integers, with the finaliser of SplitMix64."""
    mixed = values.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    return mixed


class Resampler:
    """The cases of one stratum that have the same content, given as a hash, are one kind, and interchangeable.

    Working on kinds makes short rating scales cheap, and makes a seeded result independent of the order of the cases.
    """

    def __init__(self, stratum: Array, content: Array, frequency: Array | None = None) -> None:
        signature = scramble(~stratum) + content
        order = np.lexsort((signature, stratum))
        first = segments.changes(stratum[order], signature[order])
        self.kind = value_at(order, np.cumsum(first) - 1, len(order))
        # One case of each kind stands for the rest.
        self.speaks = value_at(order, first, len(order))
        self.frequency = sum_by(self.kind, frequency, int(first.sum())).astype(np.int64)
        self._strata = np.flatnonzero(np.append(segments.changes(stratum[order[first]]), True))

    def bootstrap(self, statistic: OfCounts, width: int, resamples: int, seed: int, advance: Advance) -> Array:
        """Draw cases with replacement, within each stratum. `width` is how many numbers one resample works on."""
        return self.simulate(
            lambda generator, numbers: statistic(self.counts(generator, len(numbers))), width, resamples, seed, advance
        )

    def simulate(self, work: OfStream, width: int, resamples: int, seed: int, advance: Advance) -> Array:
        """Do seeded random work for each resample, in batches."""

        def batch(numbers: Array) -> Array:
            # Twice as fast as NumPy's default, and drawing is most of the work.
            return work(np.random.Generator(np.random.SFC64([seed, int(numbers[0])])), numbers)

        return self._in_batches(batch, resamples, width, advance)

    def counts(self, generator: np.random.Generator, size: int) -> Array:
        """Count how often each kind is drawn within its stratum: resamples by kinds."""
        return np.hstack([np.empty((size, 0), np.int64), *(draw(generator, size) for draw in self._drawers)])

    def weights(self, generator: np.random.Generator, size: int) -> Array:
        """Give each case an Exponential(1) weight, so that a kind's is Gamma(its frequency): resamples by kinds."""
        return generator.standard_gamma(self.frequency, (size, len(self.frequency)))

    @cached_property
    def _drawers(self) -> list[Callable[[np.random.Generator, int], Array]]:
        return [_drawer(self.frequency[start:stop]) for start, stop in pairwise(self._strata)]

    def leave_one_out(self, statistic: OfCounts, width: int, chosen: Array) -> Array:
        """Give the statistic without each of the chosen cases."""
        kinds, place = np.unique(self.kind[chosen], return_inverse=True)

        def without(batch: Array) -> Array:
            return statistic(self.frequency - (np.arange(len(self.frequency)) == kinds[batch, None]))

        return self._in_batches(without, len(kinds), width, lambda steps: None)[place]

    def _in_batches(self, work: OfCounts, total: int, width: int, advance: Advance) -> Array:
        drawn_singly = min(int(self.frequency.sum()), FREQUENCY_FOR_A_MULTINOMIAL * len(self.frequency))
        size, values = max(CASES_AT_ONCE // max(width, drawn_singly, 1), 1), []
        for batch in threads.stream(work, np.split(np.arange(total), range(size, total, size))):
            values.append(batch)
            advance(len(batch))
        return np.concatenate(values)


def _drawer(frequency: Array) -> Callable[[np.random.Generator, int], Array]:
    """Make a function that counts how often each kind is drawn, in each of some resamples."""
    n_cases, n_kinds = int(frequency.sum()), len(frequency)
    if n_cases > FREQUENCY_FOR_A_MULTINOMIAL * n_kinds:
        return lambda generator, size: generator.multinomial(n_cases, frequency / n_cases, size)
    kind = np.repeat(np.arange(n_kinds), frequency)

    def draw(generator: np.random.Generator, size: int) -> Array:
        drawn = generator.integers(n_cases, size=(size, n_cases))
        drawn = drawn if n_cases == n_kinds else kind.take(drawn)
        drawn[1:] += n_kinds * np.arange(1, size)[:, None]
        return np.bincount(drawn.ravel(), minlength=size * n_kinds).reshape(size, n_kinds)

    return draw


def percentiles(draws: Array, tail: float) -> tuple[float, float, float]:
    """Return the standard deviation and the percentile limits of the resamples that are defined."""
    draws = np.sort(draws[~np.isnan(draws)])
    if len(draws) < 2:
        return np.nan, np.nan, np.nan
    # The k-th of B draws estimates the quantile k / (B + 1). Taking draws as they are keeps infinities usable.
    k = max(int(tail * (len(draws) + 1) + 1e-9), 1)
    spread = float(np.std(draws - draws[0], ddof=1)) if np.isfinite(draws[[0, -1]]).all() else np.nan
    return spread, draws[k - 1], draws[-k]
