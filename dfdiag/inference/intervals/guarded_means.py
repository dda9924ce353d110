"""The default limits of a reader study: Obuchowski and Rockette's, guarded against few readers and against the ceiling.

The guards are this library's own, and their constants were set by simulation in Roe and Metz's model.
"""

from functools import cached_property

import numpy as np

from dfdiag.errors import WithheldWarning
from dfdiag.inference.core.design import Design
from dfdiag.inference.core.distributions import quantile, upper_tail
from dfdiag.inference.core.evaluation import Evaluation
from dfdiag.inference.core.verdicts import Bounds, TestTable
from dfdiag.inference.core.wald import Columns
from dfdiag.inference.intervals.means import Mean, Means
from dfdiag.inference.intervals.mover import select
from dfdiag.inference.intervals.score import Score, ScoreMover, class_sizes
from dfdiag.kernels.arrays import Array, ratio, root, sum_by
from dfdiag.metrics.measures import Measure
from dfdiag.metrics.tables import Proportion

# A side with this many cases, and no standard error, has its estimate for its limits.
COUNTLESS = 1e15


def capped_df(df: Array, reader_df: Array | float) -> Array:
    """Cap the degrees of freedom at 2ν - 1, where the readers' mean square has only ν ≤ 2 of its own.

    Two or three readers often agree by chance, and Satterthwaite's formula then takes their variance as known.
    """
    return np.where(np.less_equal(reader_df, 2 + 1e-9), np.minimum(df, np.maximum(2 * reader_df - 1, 1)), df)


def count_like_limits(mean: Array, arm: Array) -> tuple[Array, Array]:
    """Give the two p that solve (m - p)² = arm²·p/m. They are score limits, if the variance grows as a count's."""
    lean = ratio(arm**2, 2 * mean)
    high = mean + lean + np.hypot(arm, lean)
    return ratio(mean**2, high), high


def scale_of(measure: Measure) -> tuple[float, float]:
    """Give the least value of a measure with a ceiling, and its span. Score limits are of a share of that span."""
    name, options = measure.metric.name, measure.options
    if name not in ("partial_auc", "standardized_partial_auc"):
        return (-1.0, 2.0) if measure.metric.range == (-1, 1) else (0.0, 1.0)
    low, high = options.get("fpr") or options["tpr"]
    # The share of the strip that is above the diagonal, which standardizing stretches to one half.
    above_chance = 1 - (low + high) / 2 if "fpr" in options else (low + high) / 2
    return (0.0, high - low) if name == "partial_auc" else (1 - 0.5 / above_chance, 0.5 / above_chance)


def variance_slope(mean: Score) -> Array:
    """Give s, by which the variance of a difference grows with its distance from 0, between two sides of this mean p.

    Near the ceiling a true difference moves one side away from it, where readings vary more. With x = |2p - 1| and the
    effective size n, s = x²·min(1, x/0.9)¹²/n. So it acts in full from 0.95, and fades below.
    """
    nearness = np.abs(2 * mean.estimate - 1)
    return ratio(nearness**2 * np.minimum(nearness / 0.9, 1) ** 12, mean.effective_size)


def sizes_by_side(design: Design, evaluation: Evaluation, side: Array) -> Array:
    """Give the effective number of cases in each class, or in a rate's denominator: classes by studies by sides.

    Each reading's number is taken as a share of its cases, and the side has that share of all its own.
    """
    total, statistic = evaluation.case_index.total, evaluation.statistic
    if isinstance(statistic, Proportion):
        w = evaluation.sample.cells.add(statistic.below)
        power = 2.0 if design.data.sampled else 1.0
        sizes = ratio(total(w) * total(w**power), total(w ** (power + 1)))[None]
    elif evaluation.measure.metric.name == "brier":  # a mean over the cases of both classes
        sizes = class_sizes(evaluation).sum(axis=0, keepdims=True)
    else:
        sizes = class_sizes(evaluation)
    cases = design.cases_by(side)
    cell = design.study * cases.shape[1] + side
    read = sum_by(cell, total(np.ones(len(design.case))), cases.size)
    return np.array(
        [ratio(sum_by(cell, size, cases.size) * cases.ravel(), read).reshape(cases.shape) for size in sizes]
    )


class GuardedMeans(Means):
    """Student's limits within the metric's range, on fewer degrees of freedom where the readers are few.

    A difference has Hillis's df, as `capped_df` leaves it. A mean has at most √(ν·df), since readers differ more in
    their skill than in their gain, and at most k - 1 for k cases.

    A metric that starts at 0, such as a ratio or a loss, varies more where it is larger. So its mean has
    `count_like_limits`, as has the shortfall from 1 of a scaled loss.
    """

    name, is_guarded = "guarded_t", True

    @cached_property
    def _sizes(self) -> Array:
        return self.design.cases_by(self.side, self.evaluation.counted)

    def _size(self, mean: Mean) -> Array:
        return self._sizes[mean.studies, : len(mean.exact)] * mean.repeats

    def _mean_df(self, mean: Mean, df: Array, *, alone: bool = True) -> Array:
        """A mean that is one side of a difference, and not `alone`, holds its level without the bound √(ν·df)."""
        df = np.minimum(df, np.sqrt(df * mean.reader_df)) if alone else df
        return np.minimum(capped_df(df, mean.reader_df), np.maximum(self._size(mean) - 1, 1))

    def interval(self, mean: Mean, df: Array) -> Columns:
        numbers = super().interval(mean, self._mean_df(mean, df))
        low, high = (np.where(mean.se > 0, numbers[name], np.nan) for name in ("ci_low", "ci_high"))
        least, most = self.table.measure.metric.range
        if least == 0:
            low, high = count_like_limits(mean.estimate, high - mean.estimate)
        elif (least, most) == (-np.inf, 1):
            high, low = (1 - limit for limit in count_like_limits(1 - mean.estimate, high - mean.estimate))
        if least == 0 or (least, most) == (-np.inf, 1):
            end = 0 if least == 0 else 1
            at_goal = mean.se * root(ratio(self.goal - end, mean.estimate - end))
            numbers |= self._against_goal(ratio(self.goal - mean.estimate, at_goal), numbers["df"])
        return numbers | {"ci_low": low.clip(least, most), "ci_high": high.clip(least, most)}

    def guard(self, mean: Mean, sides: Array, se: Array, df: Array, reader_df: Array) -> tuple[Array, Array]:
        return se, capped_df(df, reader_df)

    def difference(self, mean: Mean, sides: Array, se: Array, df: Array, reader_df: Array) -> Columns:
        numbers = super().difference(mean, sides, se, df, reader_df)
        least, most = self.table.measure.metric.range
        return numbers | {name: numbers[name].clip(least - most, most - least) for name in ("ci_low", "ci_high")}

    def _warn_of_no_spread(self, studies: Array) -> None:
        message = f"a mean {self.table.measure.name} has a standard error of 0, and so gets no limits."
        self.design.studies.warn(studies, message, WithheldWarning)


class ScoreMeans(GuardedMeans):
    """Score limits for the mean of an area, a rate or a like measure, and a difference that allows for the ceiling.

    A mean has the limits of `Score`, from its own standard error, with k the effective cases of its smaller class or
    of its denominator. A difference d keeps the t test, on S = max(se, √λ/k). With s from `variance_slope` and
    g = t - max(d, 0)/S, its lower limit is

        L(d) = d - tS if g ≤ 0, and otherwise min(d, 0) - sg²/2 - g√(S² + s²g²/4).

    The upper one is -L(-d). So the limits exclude 0 just when the t test rejects. A measure with another range is
    first put on the scale of 0 to 1.
    """

    name, needs_spread = "score", False

    @cached_property
    def _sizes(self) -> Array:
        return sizes_by_side(self.design, self.evaluation, self.side).min(axis=0)

    @property
    def _least(self) -> float:
        return scale_of(self.table.measure)[0]

    @property
    def _span(self) -> float:
        return scale_of(self.table.measure)[1]

    def _share(self, estimate: Array) -> Array:
        return (estimate - self._least) / self._span

    def _score(self, mean: Mean, df: Array, *, alone: bool = True) -> Score:
        df = self._mean_df(mean, np.where(mean.se == 0, np.inf, df), alone=alone)
        size = np.where(mean.exact, COUNTLESS, self._size(mean))
        return Score(self._share(mean.estimate), mean.se / self._span, size, df)

    def interval(self, mean: Mean, df: Array) -> Columns:
        score = self._score(mean, df)
        low, high = (self._least + self._span * limit for limit in score.limits(self.table.settings.tail))
        # Changing the scale and back can move a limit past an estimate at the end, by rounding.
        low, high = np.minimum(low, mean.estimate), np.maximum(high, mean.estimate)
        numbers = {"se": mean.se, "df": score.df + 0 * mean.se, "ci_low": low, "ci_high": high}
        numbers |= self._against_goal(score.deviate((self.goal - self._least) / self._span), score.df)
        return {"estimate": mean.estimate} | {name: np.where(mean.exact, np.nan, x) for name, x in numbers.items()}

    def _between(self, mean: Mean, sides: Array, se: Array) -> Score:
        """Describe the mean of each column of `sides`, with its smallest size."""
        share = self._share(mean.estimate[:, sides].mean(axis=1))
        return Score(share, se / self._span, self._size(mean)[:, sides].min(axis=1), np.inf)

    def effective_size(self, mean: Mean) -> Array:
        """Count the independent trials that would tell as much as each side."""
        return Score(self._share(mean.estimate), mean.se / self._span, self._size(mean), np.inf).effective_size

    def slope(self, mean: Mean, sides: Array, se: Array) -> Array:
        """Give `variance_slope` for each column of `sides`, on the measure's scale."""
        return self._span * variance_slope(self._between(mean, sides, se))

    def guard(self, mean: Mean, sides: Array, se: Array, df: Array, reader_df: Array) -> tuple[Array, Array]:
        least = self._span * np.sqrt(self._between(mean, sides, se).least_variance)
        return np.maximum(se, least), capped_df(np.where(se == 0, np.inf, df), reader_df)

    def difference(self, mean: Mean, sides: Array, se: Array, df: Array, reader_df: Array) -> Columns:
        table, slope = self.table, self.slope(mean, sides, se)
        numbers = super().difference(mean, sides, se, df, reader_df)
        estimate, se, df = (numbers[name] for name in ("estimate", "se", "df"))
        t = quantile(table.settings.tail, df)

        def lower(d: Array) -> Array:
            g = t - np.maximum(d, 0) / se
            below_zero = np.minimum(d, 0) - slope * g**2 / 2 - g * np.hypot(se, slope * g / 2)
            return np.maximum(np.where(g <= 0, d - t * se, below_zero), -self._span)

        gain = table.sign * estimate
        room = np.minimum(gain, 0) + (table.margin or 0.0)
        statistic = np.maximum(gain, 0) / se + room / np.sqrt(se**2 + slope * np.maximum(room, 0))
        limits = {"ci_low": lower(estimate), "ci_high": -lower(-estimate)}
        return numbers | limits | {"p_noninferior": upper_tail(statistic, df)}

    def against_readers(self, mean: Mean, mean_df: Array, se: Array, df: Array) -> Columns:
        """Combine the two sides' score limits by MOVER, since the t test errs where one side is near the ceiling."""
        score, span, table = self._score(mean, mean_df, alone=False), self._span, self.table
        mover = ScoreMover(select(score, np.s_[:, :1]), select(score, np.s_[:, 1:]), se / span)
        numbers = mover.test(
            TestTable(self.design, table.measure, table.settings, Bounds(table.margin and table.margin / span))
        )
        numbers |= {name: span * numbers[name] for name in ("ci_low", "ci_high")}
        estimate = mean.estimate[:, :1] - mean.estimate[:, 1:]
        statistic = np.sign(estimate) * quantile(numbers["p_value"] / 2) + 0.0
        return numbers | {"estimate": estimate, "se": se, "df": np.inf + 0 * se, "statistic": statistic}
