"""The variance components of a reader study."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from dfdiag.inference.core.design import Design
from dfdiag.inference.core.settings import Settings
from dfdiag.inference.mrmc.analysis import fit_models
from dfdiag.inference.mrmc.checks import checked_layouts
from dfdiag.inference.mrmc.reading_pairs import ReadingPairs
from dfdiag.inference.variance.covariance import evaluate, over_cases
from dfdiag.metrics.measures import Measure, Rows, assemble
from dfdiag.schema.results.kinds import COMPONENTS


def variance_components(
    design: Design, measures: Sequence[Measure], covariance: str, settings: Settings
) -> pl.DataFrame:
    """Give each study's variance components, as `ObuchowskiRockette.components` defines them."""
    checked_layouts(design, random_readers=False)
    pairs, studies, parts = ReadingPairs(design), np.unique(design.study), []
    for measure in measures:
        evaluation, columns = evaluate(design, measure, settings), np.empty((len(COMPONENTS), design.studies.count))
        for layout, model in fit_models(evaluation, pairs, over_cases(design, evaluation, covariance)):
            columns[:, layout.studies] = model.components()
        parts.append(Rows(measure, studies, dict(zip(COMPONENTS, columns[:, studies], strict=True))))
    return assemble(design.data, design.studies, parts)
