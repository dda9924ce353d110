"""The multi-reader multi-case test of modalities."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from dfdiag.errors import check_choice, warn
from dfdiag.inference import methods
from dfdiag.inference.core.design import Design
from dfdiag.inference.core.verdicts import Question, TestTable, margins
from dfdiag.inference.core.wald import f_test
from dfdiag.inference.intervals.means import Mean
from dfdiag.inference.mrmc.analysis import Analysis
from dfdiag.inference.mrmc.checks import check_dbm, checked_layouts, warn_of_unlike_pairs
from dfdiag.inference.mrmc.reading_pairs import ReadingPairs
from dfdiag.inference.mrmc.ustat import UStatistics
from dfdiag.inference.variance.covariance import cases_that_count, evaluate
from dfdiag.kernels.arrays import ratio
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
        table = means.table
        for layout, model in models:
            studies, counted = layout.studies, cases_that_count(design, means.evaluation)[layout.studies]
            each = [model.only(i).mean_error(effects, counted) for i in range(model.n_modalities)]
            se, df = map(np.hstack, zip(*each, strict=True))
            mean = Mean(studies, model.means, se, np.zeros(model.n_modalities, dtype=bool))
            table.add(
                studies,
                "modality",
                method,
                means.interval(mean, df),
                modality=layout.modalities,
                n_readers=model.n_readers,
                n_cases=design.cases_by_modality[studies[:, None], layout.modalities],
            )
            if model.n_modalities == 1:
                continue
            n_cases, (first, second) = design.n_cases()[studies, None], question.pairs(layout)
            n_readers = 2 / (1 / model.n_readers[first] + 1 / model.n_readers[second])
            error = model.error(effects, counted, n_readers)
            if not pooled:
                for i, pair in enumerate(zip(first, second, strict=True)):
                    error.value[:, [i]], error.df[:, [i]] = model.only(*pair).error(effects, counted, n_readers[[i]])
            table.add(
                studies,
                "difference",
                method,
                means.difference(mean, first, second, np.sqrt(2 * error.value / n_readers), error.df),
                modality=layout.modalities[first],
                versus=layout.modalities[second],
                n_readers=model.n_readers[first] + (0 if layout.crossed else model.n_readers[second]),
                n_cases=n_cases,
            )
            error = model.error(effects, counted, np.array([model.typical_readers]))
            overall = f_test(ratio(model.ms_modality[:, None], error.value), model.n_modalities - 1, error.df)
            table.add(studies, "global", method, overall, n_readers=len(layout.readers), n_cases=n_cases)
        parts.append(means.rows(design.modalities))
    return parts


def _by_u_statistics(design: Design, measures: Sequence[Measure], question: Question, analysis: Analysis) -> list[Rows]:
    """Give the rows of `method="ustat"` or `"imrmc"`."""
    checked_layouts(design, random_readers=True, any_design=True)
    if analysis.covariance not in ("jackknife", "unbiased"):
        warn(f"covariance={analysis.covariance!r} has no effect on method={analysis.effects.method!r}. Leave it out.")
    side, parts = ReadingPairs(design).side, []
    for measure, margin in zip(measures, margins(question.margin, measures), strict=True):
        table = TestTable(design, measure, analysis.settings, margin)
        means = methods.of_means(analysis.limits, evaluate(design, measure, analysis.settings), side, table)
        UStatistics(design, means, side, centred=analysis.effects.method == "ustat").add_rows(question)
        parts.append(means.rows(design.modalities))
    return parts
