"""The designs that a reader study's analysis refuses, or warns of."""

import numpy as np

from dfdiag.errors import InputError
from dfdiag.inference.core.design import Design, Layout
from dfdiag.inference.mrmc.obuchowski_rockette import RandomEffects
from dfdiag.inference.mrmc.reading_pairs import ReadingPairs

ONE_READER = "has one reader, so the variation between readers is unknown. Pass readers='fixed'."


def checked_layouts(design: Design, random_readers: bool, *, any_design: bool = False) -> list[Layout]:
    """Return the design's layouts, refusing those that the analysis cannot take and warning of weak ones.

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
    if random_readers:
        warn_of_two_readers(design)
    return layouts


def warn_of_two_readers(design: Design, algorithm: int = -1) -> None:
    """Warn where only two readers are taken as random. The reader whose code is `algorithm` does not count."""
    two = np.zeros(design.studies.count, dtype=bool)
    for layout in design.layouts:
        two[layout.studies] = (np.bincount(layout.modality[layout.readers[layout.reader] != algorithm]) == 2).any()
    design.studies.warn(
        two,
        "two readers are taken as random. Their one difference says too little of how readers vary, so a test at 5% "
        "can reject 7% to 11% of true nulls. Pass readers='fixed' to conclude about these two, or add readers.",
    )


def warn_of_unlike_pairs(pairs: ReadingPairs) -> None:
    """Warn where a pooled error term mixes modalities that share their cases with ones that do not."""
    design = pairs.design
    if pairs.n_sides < 3 or design.complete.all():
        return
    overlap = pairs.overlap[:, ~np.eye(pairs.n_sides, dtype=bool)]
    design.studies.warn(
        np.fmin.reduce(overlap, axis=1) < np.fmax.reduce(overlap, axis=1) / 2,
        "only some of the modalities share their cases. The error term is pooled over all of them, so it is too small "
        "for two with different cases, and too large for two with the same. Pass pooled=False.",
    )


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
