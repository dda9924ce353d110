"""Roe and Metz's 1997 model of ratings."""

from statistics import NormalDist
from typing import TYPE_CHECKING, Literal, TypedDict, Unpack, overload

import numpy as np
import polars as pl

from dfdiag.simulate._study import Areas, Backend, BackendFrame, CrossedStudy, on_a_scale, total_variance

if TYPE_CHECKING:
    import pandas as pd


class _Model(TypedDict, total=False):
    auc: Areas
    var_reader: float
    var_modality_reader: float
    var_case: float
    var_modality_case: float
    var_reader_case: float
    var_error: float
    levels: int | None
    seed: int


@overload
def ratings(
    n_readers: int = ...,
    n_normal: int = ...,
    n_diseased: int = ...,
    *,
    backend: Literal["polars"] = ...,
    **model: Unpack[_Model],
) -> pl.DataFrame: ...
@overload
def ratings(
    n_readers: int = ...,
    n_normal: int = ...,
    n_diseased: int = ...,
    *,
    backend: Literal["pandas"],
    **model: Unpack[_Model],
) -> "pd.DataFrame": ...
def ratings(
    n_readers: int = 5,
    n_normal: int = 50,
    n_diseased: int = 50,
    *,
    auc: Areas = (0.80, 0.85),
    var_reader: float = 0.03,
    var_modality_reader: float = 0.005,
    var_case: float = 0.3,
    var_modality_case: float = 0.3,
    var_reader_case: float = 0.2,
    var_error: float = 0.2,
    levels: int | None = None,
    seed: int = 0,
    backend: Backend = "polars",
) -> BackendFrame:
    """Simulate a fully crossed ROC study by Roe and Metz's model.

    A score is the modality's separation (if the case is diseased) plus six independent normal effects. The two
    reader effects are drawn apart for normal and for diseased cases.

    Parameters
    ----------
    auc : float, list of float, or dict of float by name
        Each modality's true AUC, as the mean over all possible readers and cases. Unnamed ones are A, B, ...
    var_reader, var_modality_reader, var_case, var_modality_case, var_reader_case, var_error : float
        The variances of the effects.
    levels : int, optional
        Round the scores to this many ratings. That lowers the empirical area below `auc`.

    Returns
    -------
    DataFrame
        `modality, reader, case, truth, score`, in polars or pandas as `backend` says.

    Examples
    --------
    >>> dfdiag.simulate.ratings(n_readers=3, n_normal=10, n_diseased=10, auc={"old": 0.8, "new": 0.9}).shape
    (120, 5)
    """
    total = total_variance(
        reader=var_reader,
        modality_reader=var_modality_reader,
        case=var_case,
        modality_case=var_modality_case,
        reader_case=var_reader_case,
        error=var_error,
    )
    study = CrossedStudy(n_readers, n_normal, n_diseased, seed, backend, "auc", auc)
    truth = study.diseased.astype(np.int64)
    shape = modalities, readers, cases = len(study.areas), study.n_readers, len(truth)
    spread = np.sqrt(total)
    separation = np.sqrt(2) * spread * np.array([NormalDist().inv_cdf(area) for area in study.areas])
    of_readers = study.effect(var_reader, readers, 2) + study.effect(var_modality_reader, modalities, readers, 2)
    score = (
        separation[:, None, None] * truth
        + of_readers[:, :, truth]
        + study.effect(var_case, cases)
        + study.effect(var_modality_case, modalities, 1, cases)
        + study.effect(var_reader_case, readers, cases)
        + study.effect(var_error, *shape)
    )
    modality, reader, case = np.indices(shape).reshape(3, -1)
    rated = on_a_scale(score.ravel(), levels, -1.5 * spread, max(separation.mean(), 0) + 1.5 * spread)
    return study.readings(modality, reader, case, truth=truth[case], score=rated)
