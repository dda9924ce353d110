"""The limits of an estimate on estimated weights, and of a difference of two.

The influence of the weights on a case's error is that of Blanche, Dartigues and Jacqmin-Gadda (2013), Statistics in
Medicine 32:5381, under censoring, and of Begg and Greenes (1983), Biometrics 39:207, under partial verification.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from dfdiag.errors import WithheldWarning
from dfdiag.inference.cohorts.losses.shares import form_of
from dfdiag.inference.cohorts.losses.sides import Corners, Percentiles, RateScore, Shortfall, Student, Widened
from dfdiag.inference.cohorts.losses.unseen import Unseen, extremes
from dfdiag.inference.core.design import Design
from dfdiag.inference.core.evaluation import Evaluation
from dfdiag.inference.core.losses import WithLosses
from dfdiag.inference.core.wald import standard_error, without_noise
from dfdiag.inference.hypothesis.comparison import Contrasts
from dfdiag.inference.intervals.interval import Interval, Target
from dfdiag.inference.intervals.mover import Inverted, Side, select
from dfdiag.inference.intervals.score import Score, ScoreMover
from dfdiag.inference.variance import bootstrap
from dfdiag.inference.variance.influence import inflation
from dfdiag.kernels.arrays import Array, any_at, ratio, root, sum_by, varies_within
from dfdiag.kernels.losses import Verification
from dfdiag.metrics.measures import Measure
from dfdiag.metrics.registry import REGISTRY
from dfdiag.metrics.tables import OfTable, Proportion
from dfdiag.schema.ratings.cohorts import FollowUp, Verified

FEWEST_CASES, FEWEST_AT_HORIZON = 5, 10
# Under verification the allowance for unseen cases makes up for some of a small bootstrap's faults.
FEWEST_TO_RESAMPLE = {FollowUp: 50, Verified: 20}
# The share of rows that may be in strata of which just one was verified.
MOST_ON_ONE = 0.1


class Limits:
    """Student's limits, from each case's influence. Subclasses change their form."""

    def __init__(self, evaluation: Evaluation) -> None:
        assert isinstance(evaluation, WithLosses)
        self.evaluation, self.sample, self.ratings = evaluation, evaluation.weighted, evaluation.ratings
        self.estimate, self.range = evaluation.finite, evaluation.measure.metric.range
        self.form = form_of(evaluation)

    @cached_property
    def influence(self) -> Array:
        """Each row's part of the error: its share, and what it does to the others' weights."""
        return self.ratings.steps.influence(self.form.shares())

    @cached_property
    def errors(self) -> Array:
        """Each case's part, inflated by √(K/(K - 1)) for all K cases, so that its squares add up to the variance."""
        cases = self.sample.case_index
        return self.sample.over_cases(self.influence) * cases.spread(
            np.sqrt(inflation(cases.total(np.ones(cases.size))))
        )

    @cached_property
    def se(self) -> Array:
        return without_noise(root(self.sample.case_index.total(self.errors**2)), self.estimate)

    @cached_property
    def class_sizes(self) -> Array:
        """The effective numbers of cases with known positives, and with known negatives."""
        sample = self.sample
        classes = sample.positive, sample.known & ~sample.positive
        return np.nan_to_num([sample.effective_cases(rows) for rows in classes])

    @cached_property
    def size(self) -> Array:
        """k, the cases that the limits rest on."""
        return self.class_sizes.min(axis=0)

    @cached_property
    def df(self) -> Array:
        return np.maximum(self.size - 1, 1)

    @cached_property
    def unseen(self) -> Unseen:
        return Unseen.of(self.form)

    @cached_property
    def doubts(self) -> dict[str, Array]:
        """Give each reason to withhold limits, with the groups that it holds for."""
        ratings, sample, count = self.ratings, self.sample, self.ratings.groups.count
        cohort, steps = ratings.cohort, ratings.steps
        doubts = {f"it rests on under {FEWEST_CASES} known cases": self.size < FEWEST_CASES - 1e-9}
        if isinstance(cohort, FollowUp):
            cases = sample.case_index
            reach = cases.total(any_at(sample.owner[cohort.time >= cohort.horizon], cases.size))
            reason = f"under {FEWEST_AT_HORIZON} cases were followed to the horizon. Pass an earlier one"
            return doubts | {reason: (reach < FEWEST_AT_HORIZON) & ratings.has_losses}
        assert isinstance(cohort, Verified) and isinstance(steps, Verification)
        partly = steps.v < steps.r
        on_one, rows = (sum_by(steps.group, steps.r * chosen, count) for chosen in (partly & (steps.v == 1), True))
        reason = "over a tenth of the rows are in strata with just one verified. Pass coarser columns as verified_by="
        doubts[reason] = on_one > MOST_ON_ONE * rows
        if self.uses_calls:
            mixed = varies_within(steps.cell, sample.items.score, len(partly)) | (steps.total(cohort.unscored) > 0)
            reason = "the calls differ, or some are null, within a partly verified stratum. Add them to verified_by="
            doubts[reason] = any_at(steps.group[mixed & partly], count)
        return doubts

    @property
    def uses_calls(self) -> bool:
        return isinstance(self.evaluation.statistic, OfTable)

    @cached_property
    def withheld(self) -> Array:
        return np.logical_or.reduce([np.isnan(self.estimate), *self.doubts.values()])

    def side(self) -> Side:
        """Give the limits before any allowance for unseen cases."""
        return Student(self.estimate, self.se, self.df)

    def widened(self) -> Widened:
        return Widened(self.side(), *extremes(self.unseen.moved), self.range, self.withheld)

    def to_scale(self, values: Array) -> Array:
        """Go to the scale that `widened` works on. The function must rise."""
        return values

    def from_scale(self, values: Array) -> Array:
        return values

    @classmethod
    def interval(cls, target: Target) -> Interval:
        return cls(target.evaluation).answer(target)

    def answer(self, target: Target) -> Interval:
        """Give the limits and the p value of a goal, and say why any are missing."""
        limits = self.widened()
        low, high = map(self.from_scale, limits.limits(target.tail))
        p_goal = _p_goal(limits, self.estimate, float(self.to_scale(np.array(target.goal))), target)
        self.explain(target.wanted & np.isnan(low))
        return Interval(
            limits.inner.se if isinstance(limits.inner, Percentiles) else self.se, low, high, p_goal, self.df
        )

    def explain(self, missing: Array) -> None:
        otherwise = "it is infinite or at the end of its range, or no case moves it"
        for reason, groups in (self.doubts | {otherwise: missing}).items():
            message = f"{self.evaluation.measure.name} has no limits or p value, because {reason}."
            self.ratings.groups.warn(missing & groups, message, WithheldWarning)
            missing = missing & ~groups

    def prepare(self, design: Design, readings: Array) -> None:
        """Do the work that all the differences among these readings share: studies by modalities."""
        self._covariances = design.products(self.errors)

    def difference(self, contrasts: Contrasts) -> tuple[Side, Array]:
        """Give the differences' limits before any allowance for unseen cases, and their degrees of freedom."""
        df = np.minimum(*(self.df[contrasts.readings[:, side]] for side in contrasts[1:]))
        return Student(*self._differences(contrasts), df), df

    def _differences(self, contrasts: Contrasts) -> tuple[Array, Array]:
        return contrasts.differences(self.estimate[contrasts.readings], contrasts.blocks(self._covariances))


class OfShortfalls(Limits):
    """Student's limits for a measure that a perfect model takes to 1, with a longer lower arm."""

    def side(self) -> Side:
        return Shortfall(self.estimate, self.se, self.df)


class OfAreas(Limits):
    """The score limits of a plain area, with MOVER for a difference."""

    @cached_property
    def df(self) -> Array:
        """k - 1 or, if more, Welch's from the parts of the variance that the two classes' known rows give."""
        sample, total = self.sample, self.sample.case_index.total
        classes = sample.positive, sample.known & ~sample.positive
        parts = np.array([total(sample.over_cases(self.influence * rows) ** 2) for rows in classes])
        welch = ratio(parts.sum(axis=0) ** 2, ratio(parts**2, self.class_sizes - 1).sum(axis=0))
        return np.fmax(np.maximum(self.size - 1, 1), welch)

    def side(self) -> Score:
        return Score(self.estimate, self.se, self.size, self.df)

    def difference(self, contrasts: Contrasts) -> tuple[Side, Array]:
        one, other = (select(self.side(), contrasts.readings[:, side]) for side in contrasts[1:])
        return ScoreMover(one, other, self._differences(contrasts)[1]), np.array(np.inf)


class OfRates(OfAreas):
    """Wilson's limits with Student's t, at the size θ(1 - θ)/se², but at most the denominator's Σw."""

    @cached_property
    def _below(self) -> Array:
        statistic = self.evaluation.statistic
        assert isinstance(statistic, Proportion)
        return self.sample.item_cells().add(statistic.below) & self.sample.known

    @cached_property
    def size(self) -> Array:
        return np.nan_to_num(self.sample.effective_cases(self._below))

    @cached_property
    def df(self) -> Array:
        return np.maximum(self.size - 1, 1)

    def side(self) -> Score:
        rate, weights = self.estimate, self._below * self.form.weight
        trials = np.fmin(ratio(rate * (1 - rate), self.se**2), self.sample.over_groups(weights))
        trials = np.where((rate == 0) | (rate == 1), self.sample.effective_cases(weights), trials)
        return RateScore(rate, self.se, self.size, self.df, trials=np.where(trials > 0, trials, np.nan))


class OfLogarithms(Limits):
    """Student's limits for the logarithm of the estimate or, for `scaled_brier`, of 1 less it."""

    @property
    def _is_reversed(self) -> bool:
        return self.range[0] < 0

    def to_scale(self, values: Array) -> Array:
        with np.errstate(divide="ignore", invalid="ignore"):
            return -np.log1p(-values) if self._is_reversed else np.log(values)

    def from_scale(self, values: Array) -> Array:
        with np.errstate(over="ignore"):
            return -np.expm1(-values) if self._is_reversed else np.exp(values)

    def widened(self) -> Widened:
        logarithm, (least, most) = self.to_scale(self.estimate), self.to_scale(np.array(self.range))
        se = ratio(self.se, 1 - self.estimate if self._is_reversed else self.estimate)
        side = Student(np.where(np.isfinite(logarithm), logarithm, np.nan), se, self.df)
        return Widened(side, *extremes(self.to_scale(self.unseen.moved)), (least, most), self.withheld)


class OfRatios(OfLogarithms):
    """A likelihood or odds ratio of 0 or infinity has no logarithm, and takes its limits from the two rates' own."""

    def answer(self, target: Target) -> Interval:
        evaluation, estimate = self.evaluation, self.evaluation.estimate
        at_end = target.wanted & np.isin(estimate, (0, np.inf)) & ~np.logical_or.reduce([*self.doubts.values()])
        interval = super().answer(replace(target, wanted=target.wanted & ~at_end))
        if not at_end.any():
            return interval
        statistic, options = evaluation.statistic, evaluation.measure.options
        assert isinstance(statistic, OfTable)
        rates = (
            OfRates(WithLosses(self.ratings, evaluation.sample, Measure(REGISTRY[name], {}), evaluation.settings, True))
            for name in ("sensitivity", "specificity")
        )
        corners = Corners(lambda cells: statistic.formula(cells, options), *(rate.widened() for rate in rates))
        ends = Interval(self.se, *corners.limits(target.tail), _p_goal(corners, estimate, target.goal, target), self.df)
        return Interval(*np.where(at_end, np.array(ends), np.array(interval)))


class Resampled(Limits):
    """Percentiles of a bootstrap of whole cases, lost ones too, in which the weights are estimated afresh."""

    @cached_property
    def doubts(self) -> dict[str, Array]:
        if self.evaluation.statistic.biased:
            return {"noise raises it, by an amount that is unknown under weights": np.ones(len(self.size), dtype=bool)}
        assert self.ratings.cohort is not None
        fewest = FEWEST_TO_RESAMPLE[type(self.ratings.cohort)]
        return super().doubts | {f"its bootstrap needs {fewest} known cases of each class": self.size < fewest - 1e-9}

    def _draw(self, sets: Array, block: Array | None = None) -> None:
        evaluation = self.evaluation
        weighted = Evaluation(self.sample, evaluation.measure, evaluation.settings, (self.estimate, None), None)
        self._draws = np.full((len(self.estimate), evaluation.settings.resamples), np.nan)
        for groups, draws in bootstrap.resamples(weighted, list(sets[~self.withheld[sets].all(axis=1)]), block):
            self._draws[groups] = draws.T

    def answer(self, target: Target) -> Interval:
        self._draw(np.flatnonzero(target.wanted)[:, None])
        return super().answer(target)

    def side(self) -> Side:
        return _percentiles(self.estimate, self._draws, self.estimate)

    def prepare(self, design: Design, readings: Array) -> None:
        self._draw(readings, design.block)

    def difference(self, contrasts: Contrasts) -> tuple[Side, Array]:
        one, other = (contrasts.readings[:, side] for side in contrasts[1:])
        with np.errstate(invalid="ignore"):  # two infinite ratios have no difference
            draws = self._draws[one] - self._draws[other]
        return _percentiles(self.estimate[one] - self.estimate[other], draws, self.estimate[one]), np.array(np.nan)


def _p_goal(limits: Inverted, estimate: Array, null: float, target: Target) -> Array:
    """Find the tail that puts the limit on the worse side at the goal, which is `null` on the scale of the limits."""
    if np.isnan(null):
        return np.full(len(estimate), np.nan)
    tail = limits.tail_at(null, target.tail)
    return np.where(target.sign * (estimate - target.goal) < 0, 1 - tail, tail)


def _percentiles(estimate: Array, draws: Array, scale: Array) -> Percentiles:
    count = (~np.isnan(draws)).sum(axis=-1)
    with np.errstate(invalid="ignore"):
        centred = draws - ratio(np.nansum(draws, axis=-1), count)[..., None]
    variance = np.where(
        (count > 1) & ~np.isinf(draws).any(axis=-1), ratio(np.nansum(centred**2, -1), count - 1), np.nan
    )
    return Percentiles(estimate, standard_error(variance, 0.0, scale), np.sort(draws), count)
