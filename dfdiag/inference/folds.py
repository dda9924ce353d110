"""Estimates and comparisons over the folds of cross-validation. Each group of the data is one fold of one model."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from dfdiag.errors import InputError, WithheldWarning
from dfdiag.inference import choosing
from dfdiag.inference.compare import check_modalities
from dfdiag.inference.core.design import Design, Layout
from dfdiag.inference.core.distributions import bonferroni
from dfdiag.inference.core.independence import groups_with_intervals
from dfdiag.inference.core.joint import with_joint_claims
from dfdiag.inference.core.settings import Settings
from dfdiag.inference.core.verdicts import Question, TestTable, goal_columns, goals
from dfdiag.inference.core.wald import Columns, without_noise
from dfdiag.inference.estimates import estimates, method_names, sizes_column
from dfdiag.inference.intervals.nadeau_bengio import CorrectedT, inflation
from dfdiag.inference.subject import Subject
from dfdiag.kernels.arrays import Array, any_at, ratio, sum_by, value_at
from dfdiag.metrics.measures import Measure, Rows, assemble
from dfdiag.metrics.statistics import Data, WholeCurve
from dfdiag.metrics.tables import Proportion
from dfdiag.schema.columns.groups import Groups


class Folding:
    """Which folds make each mean. `folds` names the keys of the repeats, if any, and last that of the folds."""

    def __init__(self, data: Data, folds: Sequence[str]) -> None:
        self.data = data
        self.owner, self.groups = data.groups.without(folds)
        repeat, repeats = data.groups.without(folds[-1:])
        self.n_folds = sum_by(self.owner, None, self.groups.count)
        self.n_repeats = sum_by(value_at(repeat, self.owner, repeats.count), None, self.groups.count)
        self.inflation = inflation(self.n_folds, self.n_repeats)
        self.n_cases = self.per_repeat(data.case_index.total(np.ones(data.case_index.size)))

    def total(self, values: Array) -> Array:
        return np.bincount(self.owner, values, self.groups.count)

    def per_repeat(self, values: Array) -> Array:
        return ratio(self.total(values), self.n_repeats)

    def warn_of_single_folds(self) -> None:
        message = "a repeat has only one fold, so there is no interval. Name the folds last, as in ['repeat', 'fold']."
        self.groups.warn(np.isnan(self.inflation), message, WithheldWarning)


class FoldEstimates:
    """One measure in each fold, and its means."""

    def __init__(self, folding: Folding, measure: Measure, interval: str, settings: Settings) -> None:
        if isinstance(measure.statistic, WholeCurve):
            raise InputError("A whole curve has no mean over folds. Pass metric='auc', or leave out folds=.")
        data, is_rate = folding.data, isinstance(measure.statistic, Proportion)
        self.folding, self.measure = folding, measure
        subject = Subject(measure, data, max(folding.groups.count, 1))
        (((self.method, _),),) = choosing.choose("folds", interval, [subject])
        each = estimates(data, [measure], None, settings, counts=is_rate)
        self.values, positives, negatives = (_floats(each, name) for name in ("estimate", "n_positive", "n_negative"))
        self.n_positive, self.n_negative = folding.per_repeat(positives), folding.per_repeat(negatives)
        self.mean = ratio(folding.total(self.values), folding.n_folds)
        with np.errstate(invalid="ignore"):
            squares = folding.total((self.values - self.mean[folding.owner]) ** 2)
        self.sd = without_noise(np.sqrt(ratio(squares, folding.n_folds - 1)), self.mean)
        message = f"{measure.name} is undefined or infinite in some fold, so its mean has no limits. Use fewer folds."
        folding.groups.warn(~np.isfinite(self.mean), message, WithheldWarning)
        # Noise raises the calibration error of each small fold, so no limits about their mean would cover the truth.
        self.is_biased = measure.name == "ece"
        if self.is_biased:
            message = "noise raises ece in every fold, so its mean has no limits. Leave out folds= for one repeat's."
            folding.groups.warn(np.isfinite(self.mean), message, WithheldWarning)
        self.size = np.full(folding.groups.count, np.nan)
        if subject.has_ceiling and measure.metric.needs != "probabilities":
            # A hard case loses about half of its pairs, so an area rests on twice its smaller class.
            rows = 2 * np.where(self.n_negative > 0, np.minimum(self.n_positive, self.n_negative), self.n_positive)
            if is_rate:
                below = folding.per_repeat(_floats(each, "total"))
                rows = np.where(below > 0, below, rows / 2)
            cases_per_row = np.minimum(ratio(folding.n_cases, self.n_positive + self.n_negative), 1)
            self.size = np.maximum(rows * cases_per_row, 1)

    def limits(self, mean: Array, sd: Array, chosen: Array, size: Array, *, is_difference: bool = False) -> CorrectedT:
        """Prepare the limits of means over the folds of the `chosen` groups."""
        assert self.method.folds is not None
        folds = self.folding.n_folds[chosen], self.folding.n_repeats[chosen]
        sd = sd * np.nan if self.is_biased else sd
        return self.method.folds(mean, sd, *folds, self.measure.metric.range, size, is_difference)

    def of_means(self, chosen: Array) -> CorrectedT:
        return self.limits(self.mean[chosen], self.sd[chosen], chosen, self.size[chosen])


def _floats(frame: pl.DataFrame, name: str) -> Array:
    return frame[name].cast(pl.Float64).to_numpy()


def _warn_of_no_spread(groups: Groups, flags: Array, measure: Measure) -> None:
    groups.warn(flags, f"{measure.name} is the same in every fold, which gives no limits.", WithheldWarning)


def fold_estimates(
    data: Data,
    measures: Sequence[Measure],
    folds: Sequence[str],
    interval: str | None,
    settings: Settings,
    goal: object,
    joint: bool,
) -> pl.DataFrame:
    """Give each group's mean over its folds."""
    if goal is not None and interval is None:
        raise InputError("goal= is tested with the interval. Leave out interval=None.")
    folding, parts = Folding(data, folds), []
    every = np.arange(folding.groups.count)
    allowed = np.zeros(len(every), dtype=bool)
    if interval is not None:
        allowed = ~any_at(folding.owner[~groups_with_intervals(data)], len(every))
        folding.warn_of_single_folds()
    for measure, its_goal in zip(measures, goals(goal, measures), strict=True):
        one = FoldEstimates(folding, measure, interval or "auto", settings)
        means = one.of_means(every)
        means = replace(means, sd=np.where(allowed, means.sd, np.nan))
        low, high = means.limits(settings.tail)
        _warn_of_no_spread(folding.groups, (means.se == 0) & np.isnan(low), measure)
        columns: dict[str, object] = {
            "estimate": one.mean,
            "se": means.se,
            "ci_low": low,
            "ci_high": high,
            "interval": method_names([(one.method, allowed)], ~np.isnan(low)),
            "n_positive": sizes_column(one.n_positive, data.whole),
            "n_negative": sizes_column(one.n_negative, data.whole),
        }
        if its_goal is not None:
            p_goal = means.p_better(its_goal, measure.metric.sign)
            columns |= goal_columns(measure, np.full(len(every), its_goal), p_goal, low, high)
        columns["ci_level"] = np.full(len(every), np.nan if interval is None else settings.level)
        if its_goal is not None:
            columns["better"] = measure.better(np.full(len(every), not np.isnan(its_goal)))
        parts.append(Rows(measure, every, columns | {"sd": one.sd, "n_folds": folding.n_folds}))
    return assemble(data, folding.groups, with_joint_claims(parts, joint))


def compare_folds(
    design: Design,
    measures: Sequence[Measure],
    folds: Sequence[str],
    question: Question,
    interval: str,
    settings: Settings,
) -> pl.DataFrame:
    """Test the modalities' differences, paired by fold. The folds stand in the design where readers would."""
    check_modalities(design)
    if question.is_ratio:
        raise InputError("scale='ratio' does not go with folds=. Leave out one of them.")
    for layout in design.layouts:
        if not layout.crossed:
            raise InputError(
                f"In {design.describe(layout)}, some value of {design.modality_name!r} lacks a fold that another has. "
                "Differences are paired by fold, so keep the folds that all of them have."
            )
    design.warn_of_gaps()
    folding, parts = Folding(design.data, folds), []
    folding.warn_of_single_folds()
    # Any one of each study's modalities, as all have the same folds.
    any_mean = value_at(design.study, folding.owner, design.studies.count)
    for measure, bounds in zip(measures, question.bounds(measures), strict=True):
        table, one = TestTable(design, measure, settings, bounds), FoldEstimates(folding, measure, interval, settings)
        for layout in design.layouts:
            _add_rows(table, one, layout, question)
        rows = table.rows(design.modalities)
        mean = any_mean[rows.group]
        more = {"sd": rows.columns["se"] / np.sqrt(folding.inflation[mean]), "n_folds": folding.n_folds[mean]}
        parts.append(replace(rows, columns={**rows.columns, **more}))
    return assemble(design.data, design.studies, with_joint_claims(parts, question.joint))


def _add_rows(table: TestTable, one: FoldEstimates, layout: Layout, question: Question) -> None:
    studies, tail = layout.studies, table.settings.tail
    readings = layout.readings.reshape(len(studies), len(layout.modalities), -1)
    groups, values = one.folding.owner[readings[:, :, 0]], one.values[readings]
    add = partial(table.add, studies, method=one.method.name, n_readers=1)

    def numbers(means: CorrectedT) -> Columns:
        low, high = means.limits(tail)
        return {"estimate": means.mean, "se": means.se, "df": means.df, "ci_low": low, "ci_high": high}

    def differences(first: Array, second: Array) -> CorrectedT:
        with np.errstate(invalid="ignore"):
            gaps = values[:, first] - values[:, second]
            mean = gaps.mean(axis=2)
            sd = np.sqrt(ratio(((gaps - mean[:, :, None]) ** 2).sum(axis=2), gaps.shape[2] - 1))
        size = np.minimum(one.size[groups[:, first]], one.size[groups[:, second]])
        return one.limits(
            mean, without_noise(sd, one.mean[groups[:, first]]), groups[:, first], size, is_difference=True
        )

    # Those of one repeat. With no ids, the design would count a case again for each modality and repeat.
    cases = np.rint(one.folding.n_cases[groups])
    add("modality", numbers=numbers(one.of_means(groups)), modality=layout.modalities, n_cases=cases)
    first, second = question.pairs(layout)
    pairs, cases = differences(first, second), cases.max(axis=1, keepdims=True)
    tests = {
        "statistic": ratio(pairs.mean, np.where(pairs.se > 0, pairs.se_of_limits, np.nan)),
        "p_value": 2 * pairs.tail_at(0),
        "p_noninferior": pairs.p_better(table.null_difference, table.sign),
    }
    modality, versus = layout.modalities[first], layout.modalities[second]
    add("difference", numbers=numbers(pairs) | tests, modality=modality, versus=versus, n_cases=cases)
    if len(layout.modalities) > 1:
        # Bonferroni's bound over all the pairs, which for two modalities is the test of their difference.
        p_values = 2 * differences(*np.triu_indices(len(layout.modalities), 1)).tail_at(0)
        add("global", numbers={"p_value": bonferroni(p_values)}, n_cases=cases)
