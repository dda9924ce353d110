"""The test of a standalone algorithm against a panel of readers."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from dfdiag.errors import check_choice
from dfdiag.inference.core.design import Design
from dfdiag.inference.core.joint import with_joint_claims
from dfdiag.inference.core.verdicts import Bounds, Question
from dfdiag.inference.intervals.means import Mean
from dfdiag.inference.mrmc.analysis import Analysis
from dfdiag.inference.mrmc.checks import check_panel, check_scales
from dfdiag.inference.mrmc.matched import MatchedStudy
from dfdiag.inference.mrmc.modalities import modality_rows
from dfdiag.inference.mrmc.obuchowski_rockette import RandomEffects
from dfdiag.inference.mrmc.reading_pairs import ReadingPairs
from dfdiag.inference.variance.covariance import cases_that_count
from dfdiag.metrics.measures import Measure, Rows, assemble
from dfdiag.schema.columns import labels
from dfdiag.schema.columns.groups import as_column


def standalone(
    design: Design,
    measures: Sequence[Measure],
    algorithm: object,
    question: Question,
    analysis: Analysis,
    matched: bool,
) -> pl.DataFrame:
    """Test an algorithm against the mean of a panel of readers.

    The algorithm's difference from each reader is analysed as the one modality of an Obuchowski-Rockette model. For J
    random readers the mean difference has the variance MS(R) / J + max(cov2, 0), where MS(R) is the variance of the J
    differences, and cov2 the mean covariance over cases of two of them.

    Obuchowski and Rockette (1995), Communications in Statistics: Simulation and Computation 24:285, with the degrees
    of freedom of Hillis (2007), Statistics in Medicine 26:596.
    """
    code, effects = labels.require_position(design.readers, algorithm, "algorithm"), analysis.effects
    asked = list(zip(measures, question.bounds(measures), strict=True))
    for layout in design.layouts:
        check_panel(design, layout, code, effects)
    sides = pl.Series([labels.spell(design.readers[code]), "readers"])
    if check_choice("matched", matched, [True, False]):
        at_points = [(MatchedStudy(design, code, measure), bounds) for measure, bounds in asked]
        parts = [
            _at_points(study, bounds, analysis.at_points(measure, study.steps(analysis.settings)), sides)
            for (study, bounds), measure in zip(at_points, measures, strict=True)
        ]
        return assemble(at_points[0][0].panel, design.studies, with_joint_claims(parts, question.joint))
    design.warn_of_gaps()
    pairs, parts = ReadingPairs(design, design.reader != code), []
    for measure, bounds in asked:
        check_scales(design, code, measure)
        means, models = analysis.start(pairs, measure, bounds)
        for layout, model in models:
            studies, counted = layout.studies, cases_that_count(design, means.evaluation)[layout.studies]
            of_algorithm = model.only(0).mean_error(RandomEffects(random_readers=False, random_cases=True), counted)
            se, df = map(np.hstack, zip(of_algorithm, model.only(1).mean_error(effects, counted), strict=True))
            n_readers, n_cases = model.n_readers, design.n_cases()[studies, None]
            # On fixed cases, nothing about the algorithm varies.
            exact, repeats = np.array([not effects.random_cases, False]), 1 if effects.random_cases else n_readers
            reader_df = np.append(np.inf, effects.reader_df(n_readers[1] - 1))
            mean = Mean(studies, model.means, se, exact, reader_df, repeats)
            numbers = means.interval(mean, df)
            means.table.add(studies, "modality", "or", numbers, modality=[0, 1], n_readers=n_readers, n_cases=n_cases)
            numbers = means.against_readers(mean, df, *model.differences().mean_error(effects, counted))
            sizes = {"n_readers": n_readers[1], "n_cases": n_cases}
            means.table.add(studies, "difference", "or", numbers, modality=0, versus=1, **sizes)
        parts.append(means.rows(sides))
    return assemble(design.data, design.studies, with_joint_claims(parts, question.joint))


def _at_points(matched: MatchedStudy, bounds: Bounds, analysis: Analysis, sides: pl.Series) -> Rows:
    """Give the rows of `matched=True`: a test of two modalities, which are the algorithm and the readers."""
    (rows,) = modality_rows(matched.design, [matched.measure], [bounds], Question(1, None), analysis, pooled=False)
    table = pl.DataFrame([as_column(name, values, len(rows.group)) for name, values in rows.columns.items()])
    kept = table["kind"] != "global"
    columns = table.with_columns(sides.gather(table[name]).alias(name) for name in ("modality", "versus")).filter(kept)
    return Rows(matched.shown, rows.group[kept.to_numpy()], columns.drop("compared").to_dict())
