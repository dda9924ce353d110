"""The designs that a reader study's analysis refuses."""

import numpy as np
import polars as pl

from dfdiag.errors import InputError
from dfdiag.inference.core.design import Design, Layout
from dfdiag.inference.mrmc.obuchowski_rockette import RandomEffects
from dfdiag.kernels.arrays import any_at
from dfdiag.metrics.measures import Measure
from dfdiag.schema.ratings.ratings import Ratings

ONE_READER = "has one reader, so the variation between readers is unknown. Pass readers='fixed'."


def checked_layouts(design: Design, random_readers: bool, *, any_design: bool = False) -> list[Layout]:
    """Return the design's layouts, refusing those that the analysis cannot take.

    Obuchowski and Rockette's model needs readers who are crossed with the modalities or nested in them. U-statistics
    take `any_design`.
    """
    layouts = design.layouts
    for layout in layouts:
        if not (layout.crossed or layout.nested or any_design):
            raise InputError(
                f"{design.describe_absences(layout)} Each reader must read every modality, or exactly one. "
                "Use mrmc(method='ustat'), or leave out those readers."
            )
        if random_readers and layout.n_readers.min() < 2:
            raise InputError(f"In {design.describe(layout)}, a modality {ONE_READER}")
    design.warn_of_gaps()
    return layouts


def check_dbm(design: Design, layouts: list[Layout], covariance: str) -> None:
    """Refuse Dorfman, Berbaum and Metz's method unless the study is fully crossed and jackknifed."""
    if covariance != "jackknife":
        raise InputError(
            f"method='dbm' analyses jackknife pseudovalues. For covariance={covariance!r}, pass method='or'."
        )
    if not (design.complete.all() and all(layout.crossed for layout in layouts)):
        raise InputError("method='dbm' needs every reader to read every case in every modality. Pass method='or'.")


def check_panel(design: Design, layout: Layout, algorithm: int, effects: RandomEffects) -> None:
    """Refuse a study unless it has one reading by the algorithm, and enough readers in one modality."""
    is_algorithm, where = layout.readers[layout.reader] == algorithm, design.describe(layout)
    if is_algorithm.sum() > 1 or len(np.unique(layout.modality[~is_algorithm])) > 1:
        raise InputError(f"In {where}, column {design.modality_name!r} has several modalities. Filter to one first.")
    if not is_algorithm.any() or is_algorithm.all():
        raise InputError(f"In {where}, column {design.reader_name!r} must hold both the algorithm and some readers.")
    if effects.random_readers and len(is_algorithm) == 2:
        raise InputError(f"In {where}, the panel {ONE_READER}")


def check_scales(design: Design, algorithm: int, measure: Measure) -> None:
    """Refuse to set the curve of an algorithm's scores against that of readers who say only yes or no."""
    data = design.data
    if not isinstance(data, Ratings) or measure.metric.needs != "ranks":
        return
    ratings = pl.DataFrame({"reading": data.group, "score": data.score})
    graded = ratings.group_by("reading").agg(pl.col("score").n_unique()).filter(pl.col("score") > 2)
    reading, count = graded["reading"].to_numpy(), design.studies.count
    study, by_algorithm = design.study[reading], design.reader[reading] == algorithm
    if (unlike := any_at(study[by_algorithm], count) & ~any_at(study[~by_algorithm], count)).any():
        raise InputError(
            f"In {design.studies.describe(unlike)}, the readers say only yes or no, so their {measure.name} is below "
            "that of an equally good algorithm that gives scores. Pass matched=True with metric='sensitivity' or "
            "'specificity', to compare them at the readers' own operating points."
        )
