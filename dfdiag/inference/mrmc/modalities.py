"""The multi-reader multi-case test of modalities."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from dfdiag.errors import check_choice, warn
from dfdiag.inference import methods
from dfdiag.inference.core.design import Design, Layout
from dfdiag.inference.core.verdicts import Question, TestTable, margins
from dfdiag.inference.core.wald import f_test
from dfdiag.inference.intervals.means import Mean, Means
from dfdiag.inference.mrmc.analysis import Analysis
from dfdiag.inference.mrmc.checks import check_dbm, checked_layouts, warn_of_unlike_pairs
from dfdiag.inference.mrmc.reading_pairs import ReadingPairs
from dfdiag.inference.mrmc.ustat import UStatistics
from dfdiag.inference.variance.covariance import cases_that_count, evaluate
from dfdiag.kernels.arrays import Array, any_at, ratio
from dfdiag.metrics.measures import Measure, Rows, assemble


def mrmc(
    design: Design, measures: Sequence[Measure], question: Question, analysis: Analysis, pooled: bool
) -> pl.DataFrame:
    """Give the test table of `mrmc`: each modality's mean, their differences, and the test that all are equal."""
    return assemble(design.data, design.studies, modality_rows(design, measures, question, analysis, pooled))


def modality_rows(
    design: Design, measures: Sequence[Measure], question: Question, analysis: Analysis, pooled: bool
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
        return _by_u_statistics(design, measures, question, analysis)
    layouts, pairs = checked_layouts(design, effects.random_readers), ReadingPairs(design)
    if method == "dbm":
        check_dbm(design, layouts, analysis.covariance)
    if pooled:
        warn_of_unlike_pairs(pairs)
    parts = []
    for measure, margin in zip(measures, margins(question.margin, measures), strict=True):
        means, models = analysis.start(pairs, measure, margin)
        for layout, model in models:
            studies, counted = layout.studies, cases_that_count(design, means.evaluation)[layout.studies]
            each = [model.only(i).mean_error(effects, counted) for i in range(model.n_modalities)]
            mean = _add_means(means, layout, method, model.means, *map(np.hstack, zip(*each, strict=True)))
            if model.n_modalities == 1:
                continue
            n_cases, (first, second) = design.n_cases()[studies, None], question.pairs(layout)
            n_readers = 2 / (1 / model.n_readers[first] + 1 / model.n_readers[second])
            error = model.error(effects, counted, n_readers)
            if not pooled:
                for i, pair in enumerate(zip(first, second, strict=True)):
                    error.value[:, [i]], error.df[:, [i]] = model.only(*pair).error(effects, counted, n_readers[[i]])
            _add_differences(means, layout, method, mean, question, np.sqrt(2 * error.value / n_readers), error.df)
            error = model.error(effects, counted, np.array([model.typical_readers]))
            overall = f_test(ratio(model.ms_modality[:, None], error.value), model.n_modalities - 1, error.df)
            means.table.add(studies, "global", method, overall, n_readers=len(layout.readers), n_cases=n_cases)
        parts.append(means.rows(design.modalities))
    return parts


def _by_u_statistics(design: Design, measures: Sequence[Measure], question: Question, analysis: Analysis) -> list[Rows]:
    """Give the rows of `method="ustat"` or `"imrmc"`."""
    checked_layouts(design, random_readers=True, any_design=True)
    if analysis.covariance not in ("jackknife", "unbiased"):
        warn(f"covariance={analysis.covariance!r} has no effect on method={analysis.effects.method!r}. Leave it out.")
    method, side, parts = analysis.effects.method, ReadingPairs(design).side, []
    for measure, margin in zip(measures, margins(question.margin, measures), strict=True):
        table = TestTable(design, measure, analysis.settings, margin)
        means = methods.of_means(analysis.limits, evaluate(design, measure, analysis.settings), side, table)
        model = UStatistics(design, means.evaluation, side, centred=method == "ustat")
        for layout in design.layouts:
            mean = _add_means(means, layout, method, *model.means(layout))
            if method == "imrmc" and not layout.crossed:
                design.studies.warn(
                    any_at(layout.studies, design.studies.count),
                    "some reader lacks a modality, where method='imrmc' rejects too often. Pass method='ustat'.",
                )
            _add_differences(means, layout, method, mean, question, *model.errors(layout, *question.pairs(layout)))
        parts.append(means.rows(design.modalities))
    return parts


def _add_means(means: Means, layout: Layout, method: str, estimate: Array, se: Array, df: Array) -> Mean:
    """Add a row for each modality to the test table."""
    studies, modalities = layout.studies, layout.modalities
    mean = Mean(studies, estimate, se, np.zeros(len(modalities), dtype=bool))
    sizes = {"n_readers": layout.n_readers, "n_cases": means.design.cases_by_modality[studies[:, None], modalities]}
    means.table.add(studies, "modality", method, means.interval(mean, df), modality=modalities, **sizes)
    return mean


def _add_differences(
    means: Means, layout: Layout, method: str, mean: Mean, asked: Question, se: Array, df: Array
) -> None:
    """Add a row for each difference that was asked for. Its readers are those of either modality."""
    (x, y), studies = asked.pairs(layout), layout.studies
    n_readers = [len(np.unique(layout.reader[np.isin(layout.modality, pair)])) for pair in zip(x, y, strict=True)]
    columns = {"modality": layout.modalities[x], "versus": layout.modalities[y], "n_readers": np.array(n_readers)}
    numbers = means.difference(mean, x, y, se, df)
    means.table.add(studies, "difference", method, numbers, n_cases=means.design.n_cases()[studies, None], **columns)
