"""The multi-reader multi-case test of modalities."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import polars as pl

from dfdiag.errors import InputError, InterpretationWarning, check_choice, warn
from dfdiag.inference.core.design import Design, Layout
from dfdiag.inference.core.joint import with_joint_claims
from dfdiag.inference.core.verdicts import Bounds, Question
from dfdiag.inference.core.wald import Columns, f_test
from dfdiag.inference.intervals.means import Mean, Means
from dfdiag.inference.mrmc.analysis import Analysis
from dfdiag.inference.mrmc.checks import check_dbm, checked_layouts
from dfdiag.inference.mrmc.obuchowski_rockette import ObuchowskiRockette, RandomEffects
from dfdiag.inference.mrmc.reading_pairs import ReadingPairs
from dfdiag.inference.mrmc.relative import Pair
from dfdiag.inference.mrmc.sphericity import box_test, sphericity
from dfdiag.inference.mrmc.ustat import UStatistics, imrmc_df
from dfdiag.inference.subject import Subject
from dfdiag.inference.variance.covariance import cases_that_count
from dfdiag.kernels.arrays import Array, ratio
from dfdiag.metrics.measures import Measure, Rows, assemble


def mrmc(
    design: Design, measures: Sequence[Measure], question: Question, analysis: Analysis, pooled: bool
) -> pl.DataFrame:
    """Give the test table of `mrmc`: each modality's mean, their differences, and the test that all are equal."""
    if question.is_ratio:
        _check_ratio(design, measures, analysis, pooled)
    parts = modality_rows(design, measures, question.bounds(measures), question, analysis, pooled)
    return assemble(design.data, design.studies, with_joint_claims(parts, question.joint))


def _check_ratio(design: Design, measures: Sequence[Measure], analysis: Analysis, pooled: bool) -> None:
    for measure in measures:
        Subject(measure, design.data, design.studies.count).check_divisible()
    for name, value, usable in (
        ("method", analysis.effects.method, ["or"]),
        ("limits", analysis.limits, ["auto", "score", "t"]),
        ("pooled", pooled, [False]),
    ):
        if value not in usable:
            raise InputError(f"scale='ratio' does not work with {name}={value!r}. Leave out {name}=.")


def modality_rows(
    design: Design,
    measures: Sequence[Measure],
    bounds: Sequence[Bounds],
    question: Question,
    analysis: Analysis,
    pooled: bool,
) -> list[Rows]:
    """Test the modalities by Obuchowski and Rockette's method or Dorfman, Berbaum and Metz's, or else by U-statistics.

    With the error term D of `ObuchowskiRockette.error` and J readers, the global test is F = MS(T) / D, and a
    difference has the standard error √(2D / J). Where readers are nested in modalities, J is the harmonic mean of the
    two modalities' numbers. Unless `pooled`, a difference takes D from its own two modalities.

    Obuchowski and Rockette (1995), Communications in Statistics: Simulation and Computation 24:285;
    Dorfman, Berbaum and Metz (1992), Investigative Radiology 27:723; Hillis (2014), Statistics in Medicine 33:330.
    """
    check_choice("pooled", pooled, [True, False])
    effects, method = analysis.effects, analysis.effects.method
    if method in ("ustat", "imrmc"):
        return _by_u_statistics(design, measures, bounds, question, analysis, pooled)
    layouts, pairs = checked_layouts(design, effects.random_readers), ReadingPairs(design)
    if method == "dbm":
        check_dbm(design, layouts, analysis.covariance)
    parts = []
    for measure, its_bounds in zip(measures, bounds, strict=True):
        means, models = analysis.start(pairs, measure, its_bounds)
        for layout, model in models:
            studies, counted = layout.studies, cases_that_count(design, means.evaluation)[layout.studies]
            each = [model.only(i).mean_error(effects, counted) for i in range(model.n_modalities)]
            se, df = map(np.hstack, zip(*each, strict=True))
            bias = 0.0 if analysis.bias is None else analysis.bias[studies, None]
            se[:, :1] = np.hypot(se[:, :1], bias)
            mean = _add_means(means, layout, effects, model.means, se, df)
            if model.n_modalities == 1:
                continue
            n_cases, (first, second) = design.n_cases()[studies, None], question.pairs(layout)
            n_readers = 2 / (1 / model.n_readers[first] + 1 / model.n_readers[second])
            error, residual_df = model.error(effects, counted, n_readers), np.full(len(first), model.residual_df)
            if not pooled:
                for i, pair in enumerate(map(model.only, first, second)):
                    error.value[:, [i]], error.df[:, [i]] = pair.error(effects, counted, n_readers[[i]])
                    residual_df[i] = pair.residual_df
            se = np.hypot(np.sqrt(2 * error.value / n_readers), bias)
            overall = _all_equal(means, mean, model, effects, counted, pooled)
            if not question.is_ratio:
                _add_differences(means, layout, method, mean, question, se, error.df, effects.reader_df(residual_df))
            elif ratios := [
                Pair(model, x, y, effects, counted).test(means, mean) for x, y in zip(first, second, strict=True)
            ]:
                numbers = {name: np.hstack([one[name] for one in ratios]) for name in ratios[0]}
                _add_pairs(means, layout, method, question, numbers)
                if model.n_modalities == 2:
                    overall = f_test(numbers["statistic"] ** 2, 1, numbers["df"])
            means.table.add(studies, "global", method, overall, n_readers=len(layout.readers), n_cases=n_cases)
        parts.append(means.rows(design.modalities))
    return parts


def _all_equal(
    means: Means, mean: Mean, model: ObuchowskiRockette, effects: RandomEffects, n_cases: Array, pooled: bool
) -> Columns:
    """Give the global test, with the guards of a difference. The default also allows for pairs of unlike variance."""
    count, readers = model.n_modalities, model.typical_readers
    error, reader_df = model.error(effects, n_cases, np.array([readers])), effects.reader_df(model.residual_df)
    se, df = means.guard(mean, np.arange(count)[:, None], np.sqrt(2 * error.value / readers), error.df, reader_df)
    value = readers * se**2 / 2
    statistic = ratio(model.ms_modality[:, None], value)
    if pooled or count == 2 or not means.is_guarded:
        return f_test(statistic, count - 1, df)
    return box_test(statistic, count - 1, df, sphericity(model, value))


def _by_u_statistics(
    design: Design,
    measures: Sequence[Measure],
    bounds: Sequence[Bounds],
    question: Question,
    analysis: Analysis,
    pooled: bool,
) -> list[Rows]:
    """Give the rows of `method="ustat"` or `"imrmc"`."""
    layouts, method = checked_layouts(design, random_readers=True, any_design=True), analysis.effects.method
    if pooled and any(len(layout.modalities) > 2 for layout in layouts):
        raise InputError(
            f"method={method!r} gives each pair its own error. Leave out pooled=True, or pass method='or'."
        )
    if analysis.covariance not in ("jackknife", "unbiased"):
        unused = f"covariance={analysis.covariance!r} has no effect on method={method!r}. Leave it out."
        warn(unused, InterpretationWarning)
    pairs, parts = ReadingPairs(design), []
    for measure, its_bounds in zip(measures, bounds, strict=True):
        means = analysis.means(pairs, measure, its_bounds)
        model = UStatistics(design, means, centred=method == "ustat")
        for layout in layouts:
            mean = _add_means(means, layout, analysis.effects, *model.means(layout))
            x, y = question.pairs(layout)
            reader_df = np.minimum(mean.reader_df[x], mean.reader_df[y])
            _add_differences(means, layout, method, mean, question, *model.errors(layout, x, y), reader_df)
        parts.append(means.rows(design.modalities))
    return parts


def _at_df(numbers: Callable[[Array], Columns], df: Array, means: Means, method: str) -> Columns:
    """Give a row's numbers. iMRMC shows its degrees of freedom as they are, but rounds them for its tests."""
    return numbers(imrmc_df(df)) | {"df": df} if method == "imrmc" and not means.is_guarded else numbers(df)


def _add_means(means: Means, layout: Layout, effects: RandomEffects, estimate: Array, se: Array, df: Array) -> Mean:
    """Add a row for each modality to the test table."""
    studies, modalities, n_readers = layout.studies, layout.modalities, layout.n_readers
    exact, repeats = np.zeros(len(modalities), dtype=bool), 1 if effects.random_cases else n_readers
    mean = Mean(studies, estimate, se, exact, effects.reader_df(n_readers - 1), repeats)
    sizes = {"n_readers": n_readers, "n_cases": means.design.cases_by_modality[studies[:, None], modalities]}
    numbers = _at_df(partial(means.interval, mean), df, means, effects.method)
    means.table.add(studies, "modality", effects.method, numbers, modality=modalities, **sizes)
    return mean


def _add_differences(
    means: Means, layout: Layout, method: str, mean: Mean, asked: Question, se: Array, df: Array, reader_df: Array
) -> None:
    """Add a row for each difference that was asked for."""
    difference = partial(means.difference, mean, np.array(asked.pairs(layout)), se, reader_df=reader_df)
    _add_pairs(means, layout, method, asked, _at_df(difference, df, means, method))


def _add_pairs(means: Means, layout: Layout, method: str, asked: Question, numbers: Columns) -> None:
    """Add the rows of differences or ratios. A pair's readers are those of either modality."""
    (x, y), studies = asked.pairs(layout), layout.studies
    n_readers = [len(np.unique(layout.reader[np.isin(layout.modality, pair)])) for pair in zip(x, y, strict=True)]
    columns = {"modality": layout.modalities[x], "versus": layout.modalities[y], "n_readers": np.array(n_readers)}
    kind = "ratio" if asked.is_ratio else "difference"
    means.table.add(studies, kind, method, numbers, n_cases=means.design.n_cases()[studies, None], **columns)
