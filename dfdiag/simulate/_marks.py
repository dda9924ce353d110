"""A search model of free-response marks, with reader and case effects."""

from functools import lru_cache
from statistics import NormalDist
from typing import TYPE_CHECKING, Literal, TypedDict, Unpack, overload

import numpy as np
import polars as pl

from dfdiag.errors import InputError, check_number, check_whole
from dfdiag.kernels import segments
from dfdiag.kernels.arrays import Array
from dfdiag.schema.columns import labels
from dfdiag.simulate._study import Areas, Backend, BackendFrame, CrossedStudy, check_rows, on_a_scale, total_variance

if TYPE_CHECKING:
    import pandas as pd

# A case's rate of false marks is gamma-distributed with this shape: some cases mislead every reader.
CLUTTER_SHAPE = 2.0
FARTHEST = 12.0
MOST_LESIONS = 1000


class _Model(TypedDict, total=False):
    afroc: Areas
    found: float
    false_marks: float
    max_lesions: int
    var_reader: float
    var_modality_reader: float
    var_case: float
    var_lesion: float
    var_error: float
    levels: int | None
    seed: int


@overload
def marks(
    n_readers: int = ...,
    n_normal: int = ...,
    n_diseased: int = ...,
    *,
    backend: Literal["polars"] = ...,
    **model: Unpack[_Model],
) -> tuple[pl.DataFrame, pl.DataFrame]: ...
@overload
def marks(
    n_readers: int = ...,
    n_normal: int = ...,
    n_diseased: int = ...,
    *,
    backend: Literal["pandas"],
    **model: Unpack[_Model],
) -> "tuple[pd.DataFrame, pd.DataFrame]": ...
def marks(
    n_readers: int = 5,
    n_normal: int = 50,
    n_diseased: int = 50,
    *,
    afroc: Areas = (0.75, 0.80),
    found: float = 0.85,
    false_marks: float = 1.0,
    max_lesions: int = 3,
    var_reader: float = 0.05,
    var_modality_reader: float = 0.01,
    var_case: float = 0.3,
    var_lesion: float = 0.2,
    var_error: float = 0.5,
    levels: int | None = None,
    seed: int = 0,
    backend: Backend = "polars",
) -> tuple[BackendFrame, BackendFrame]:
    """Simulate a fully crossed free-response study.

    A reader finds a lesion, or not, and then rates it. Each step sums its own normal effects of the reader, the
    reader in that modality, the case, the lesion and the reading. False marks are Poisson, at a rate that differs
    from case to case, and have standard normal ratings.

    Parameters
    ----------
    afroc : float, list of float, or dict of float by name
        Each modality's true AFROC area, weighted or not, as the mean over all possible readers and cases.
    found : float
        The share of lesions that get a mark. It limits the areas that can be reached.
    false_marks : float
        The mean number of false marks on a case.
    max_lesions : int
        A diseased case has from 1 to this many lesions, each number half as often as the one before.
    var_reader, var_modality_reader, var_case, var_lesion, var_error : float
        The variances of the effects.
    levels : int, optional
        Round the scores to this many ratings. That moves the empirical area away from `afroc`.

    Returns
    -------
    marks, truth : DataFrame
        `modality, reader, case, lesion, score` and `case, lesion, weight`, ready for `match`.

    Examples
    --------
    >>> marks, truth = dfdiag.simulate.marks(n_readers=3, seed=1)
    >>> marks.diag.match(truth).diag.auc().height
    6
    """
    total = total_variance(
        reader=var_reader, modality_reader=var_modality_reader, case=var_case, lesion=var_lesion, error=var_error
    )
    spread = np.sqrt(check_number("the sum of the variances", total, strict=True))
    found = check_number("found", found, 0, 1, strict=True)
    false_marks = check_number("false_marks", false_marks, strict=True)
    study = CrossedStudy(n_readers, n_normal, n_diseased, seed, backend, "afroc", afroc)
    check_rows(study.n_readings * false_marks, "false_marks=, or the number of readers or cases")
    generator, modalities, readers, cases = study.generator, len(study.areas), study.n_readers, len(study.diseased)
    separation = np.array([_separation(area, found, false_marks, spread) for area in study.areas])

    odds = 0.5 ** np.arange(check_whole("max_lesions", max_lesions, 1, MOST_LESIONS))
    n_lesions = study.diseased * (1 + generator.choice(len(odds), cases, p=odds / odds.sum()))
    lesion_case = np.repeat(np.arange(cases), n_lesions)
    lesion_id = segments.ranges(np.ones_like(n_lesions), n_lesions)

    def effects() -> Array:
        return (
            study.effect(var_reader, readers, 1)
            + study.effect(var_modality_reader, modalities, readers, 1)
            + study.effect(var_case, cases)[lesion_case]
            + study.effect(var_lesion, len(lesion_case))
            + study.effect(var_error, modalities, readers, len(lesion_case))
        )

    seen = effects() < spread * NormalDist().inv_cdf(found)
    hit_score = (separation[:, None, None] + effects())[seen]
    *hit_reading, lesion = np.nonzero(seen)
    rate = false_marks * generator.gamma(CLUTTER_SHAPE, 1 / CLUTTER_SHAPE, cases)
    n_false = generator.poisson(rate, (modalities, readers, cases))
    false = np.repeat(np.indices(n_false.shape).reshape(3, -1), n_false.ravel(), axis=1)

    where = np.hstack([np.array([*hit_reading, lesion_case[lesion]]), false])
    order = np.argsort(np.ravel_multi_index(tuple(where), n_false.shape), kind="stable")
    on_lesion = np.append(lesion, np.full(false.shape[1], -1))[order]
    score = np.append(hit_score, generator.normal(size=false.shape[1]))[order]
    rated = on_a_scale(score, levels, -1.5, max(separation.mean(), 0) + 1.5 * spread)
    mark_frame = study.readings(*where[:, order], lesion=labels.take(pl.Series(lesion_id), on_lesion), score=rated)

    row_case = np.repeat(np.arange(cases), np.maximum(n_lesions, 1))
    row_lesion = np.where(study.diseased[row_case], np.cumsum(study.diseased[row_case]) - 1, -1)
    about_lesions = {"lesion": lesion_id, "weight": 1 / n_lesions[lesion_case]}
    truth = {name: labels.take(pl.Series(values), row_lesion) for name, values in about_lesions.items()}
    return mark_frame, study.frame(case=row_case + 1, **truth)


@lru_cache
def _separation(target: float, share_found: float, false_marks: float, spread: float) -> float:
    """Solve for the lesions' mean rating that gives a true area."""
    from scipy.optimize import brentq
    from scipy.special import ndtr

    nodes, weights = np.polynomial.hermite_e.hermegauss(120)

    def none_above(rating: Array | float) -> Array:
        return (1 + false_marks * ndtr(-rating) / CLUTTER_SHAPE) ** -CLUTTER_SHAPE

    def area(mean: float) -> float:
        # A missed lesion ties with a case that has no false mark.
        return (
            share_found * (none_above(mean + spread * nodes) @ weights) / weights.sum()
            + (1 - share_found) * none_above(-np.inf) / 2
        )

    limit = FARTHEST * max(spread, 1)
    least, most = area(-limit), area(limit)
    if not least < target < most:
        raise InputError(
            f"With found={share_found:g} and false_marks={false_marks:g}, afroc= must lie between {least:.3f} and "
            f"{most:.3f}. Change those two to reach other areas."
        )
    return brentq(lambda mean: area(mean) - target, -limit, limit)
