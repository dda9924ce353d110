"""The ratio of two modalities' mean rates, in the Obuchowski-Rockette model."""

from dataclasses import dataclass, replace

import numpy as np

from dfdiag.inference.core.distributions import quantile, upper_tail
from dfdiag.inference.core.ratios import finite, ratio_limits
from dfdiag.inference.core.wald import Columns
from dfdiag.inference.intervals.guarded_means import ScoreMeans
from dfdiag.inference.intervals.means import Mean, Means
from dfdiag.inference.mrmc.obuchowski_rockette import ObuchowskiRockette, RandomEffects
from dfdiag.kernels.arrays import Array, ratio


@dataclass(frozen=True)
class Pair:
    """The modalities `first` and `second` of a `model`, with the means A and B. Arrays are studies by 1."""

    model: ObuchowskiRockette
    first: int
    second: int
    effects: RandomEffects
    n_cases: Array

    def error(self, of_first: Array, of_second: Array) -> tuple[Array, Array]:
        """Give the standard error and df of the difference, once each side's values are multiplied by its factor."""
        pair = self.model.only(self.first, self.second)
        factors = np.hstack([of_first, of_second] if self.first < self.second else [of_second, of_first])
        sums = pair.sums * (factors[:, :, None] * factors[:, None])[..., None]
        scaled = replace(pair, theta=pair.theta * factors[:, pair.modality], sums=sums)
        n_readers = 2 / (1 / pair.n_readers).sum(keepdims=True)
        term = scaled.error(self.effects, self.n_cases, n_readers)
        return np.sqrt(2 * term.value / n_readers), term.df

    def test(self, means: Means, mean: Mean) -> Columns:
        """Give the ratio's row. Dividing each side by its mean gives the `se` of the logarithm."""
        a, b = mean.estimate[:, [self.first]], mean.estimate[:, [self.second]]
        se, df = self.error(finite(ratio(1, a)), finite(ratio(1, b)))
        if isinstance(means, ScoreMeans):
            return self._guarded(means, mean) | {"se": se}
        numbers = means.table.t_ratio(np.log(np.where(a * b > 0, ratio(a, b), np.nan)), se, df)
        return numbers | {"estimate": ratio(a, b)}

    def _guarded(self, means: ScoreMeans, mean: Mean) -> Columns:
        """Rule out each θ at which A - θB differs from 0, as Fieller (1954) does, with the guards of a difference.

        At θ = 1 that is the difference's test. The guards are this library's own.
        """
        table, ones = means.table, np.ones((len(mean.studies), 1))
        swapped = replace(self, first=self.second, second=self.first)

        def clearance(pair: Pair, value: Array) -> Array:
            statistic, df = pair._exceeds(means, mean, value)
            return statistic - quantile(table.settings.tail, df)

        a, b = mean.estimate[:, [self.first]], mean.estimate[:, [self.second]]
        numbers = ratio_limits(table, a, b, lambda x: clearance(self, x), lambda x: clearance(swapped, 1 / x))
        statistic, df = self._exceeds(means, mean, ones)
        numbers |= {"df": df, "statistic": statistic, "p_value": 2 * upper_tail(np.abs(statistic), df)}
        better = self if table.sign > 0 else swapped
        p = upper_tail(*better._exceeds(means, mean, ones * table.null_ratio**table.sign))
        # The df change with θ, and a modality that is shown better is not inferior.
        return numbers | {"p_noninferior": np.minimum(p, upper_tail(table.sign * statistic, df))}

    def _exceeds(self, means: ScoreMeans, mean: Mean, value: Array) -> tuple[Array, Array]:
        """Give the t statistic, and its df, for a ratio above θ.

        Below 1, the variance grows near the ceiling as in `ScoreMeans.difference`. Above 1, a small B would have to be
        larger than it looks, and it then varies more: by (θ - 1)(1 - 2B)(A - θB)/n, at B's effective size n.
        """
        sides, scale = np.array([[self.first], [self.second]]), np.maximum(value, 1)
        a, b = mean.estimate[:, sides[0]], mean.estimate[:, sides[1]]
        se, df = self.error(1 / scale, value / scale)
        slope = means.slope(mean, sides, se)
        reader_df = self.effects.reader_df(self.model.only(self.first, self.second).residual_df)
        se, df = means.guard(mean, sides, se, df, reader_df)
        lead = np.maximum(a - b, 0) * (value < 1)
        room = a - value * b - lead
        growth = (value - 1) * np.maximum(1 - 2 * b, 0) / means.effective_size(mean)[:, sides[1]]
        variance = (scale * se) ** 2 + np.where(value < 1, slope, growth) * np.maximum(room, 0)
        return lead / se + room / np.sqrt(variance), df
