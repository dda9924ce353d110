"""The summary ROC curve and the two regions, from the columns in which `pool` states its fits."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from dfdiag.errors import InputError, UndefinedWarning
from dfdiag.inference.reviews.ellipses import ellipse
from dfdiag.kernels import segments
from dfdiag.kernels.arrays import Array, any_at, ratio, value_at
from dfdiag.schema.columns import labels
from dfdiag.schema.columns.groups import Groups, group_rows
from dfdiag.schema.results.kinds import POOLED, Result

POINTS = 200


@dataclass(frozen=True)
class Pooled:
    """A group for each fit, with its columns and the least `df` of its rows."""

    groups: Groups
    result: Result
    # One of the result's rows for each fit.
    rows: Array
    df: Array

    def __getitem__(self, name: str) -> Array:
        return self.result.numbers(name)[self.rows]

    @property
    def mean(self) -> Array:
        return np.column_stack([self["logit_sensitivity"], self["logit_specificity"]])

    def curves(self) -> tuple[Array, Array]:
        """Give logit tpr = μ₁ + (sd₁/sd₂)(logit fpr + μ₂) over the studies' range of fpr (Rutter and Gatsonis 2001)."""
        from scipy.special import expit, logit

        sds, mean = (self["sd_sensitivity"], self["sd_specificity"]), self.mean
        slope = np.where(sds[0] * sds[1] > 0, ratio(*sds), np.nan)[:, None]
        fpr = self["fpr_min"][:, None] + np.outer(self["fpr_max"] - self["fpr_min"], np.linspace(0, 1, POINTS))
        fpr[:, -1] = self["fpr_max"]
        tpr = expit(mean[:, :1] + slope * (logit(fpr) + mean[:, 1:]))
        return np.where(np.isnan(tpr), np.nan, fpr), tpr

    def region(self, level: Array, *, prediction: bool) -> tuple[Array, Array]:
        """Give the fpr and tpr around the summary point or, with `prediction`, around the next study's true point.

        The radius is Hotelling's, √(d((1 - level)^(-2/j) - 1)), where j is d or, for a prediction, d - 1.
        """
        from scipy.special import expit

        matrix = _matrix(self["se_logit_sensitivity"], self["se_logit_specificity"], self["cov_means"])
        if prediction:
            sds = self["sd_sensitivity"], self["sd_specificity"]
            matrix = matrix + _matrix(*sds, np.nan_to_num(self["correlation"]) * sds[0] * sds[1])
        normal, df = -2 * np.log1p(-level), np.where(np.isfinite(self.df) & (self.df > 1), self.df, np.nan)
        radius = np.sqrt(np.where(np.isinf(self.df), normal, df * np.expm1(normal / (df - prediction))))
        sensitivity, specificity = ellipse(self.mean, matrix, radius)
        return expit(-specificity), expit(sensitivity)


def _matrix(first: Array, second: Array, covariance: Array) -> Array:
    return np.array([[first**2, covariance], [covariance, second**2]]).transpose(2, 0, 1)


def read_pooled(result: Result, by: object = None) -> Pooled:
    """Find each fit once. Tests that were compared become a key again, under the name that their column had."""
    result, names = result.keyed(by)
    rows = np.flatnonzero(result.texts("kind").fill_null("modality").eq("modality").to_numpy())
    keys = [result.table.key(name) for name in names if not (result.kind == "test" and name == "modality")]
    if result.kind == "test":
        compared = result.texts("compared").unique().to_list()
        name = compared[0] if len(compared) == 1 and compared[0] not in (None, *names) else "modality"
        keys.append(labels.blanked(result.table.column("modality")).alias(name))
    group, groups = group_rows([key.gather(rows) for key in keys], len(rows))
    count, df = groups.count * bool(len(rows)), np.full(groups.count, np.nan)
    first, fits = value_at(group, rows, count, 0), np.array([result.numbers(name) for name in POOLED])
    if (differs := ~np.isclose(fits[:, rows], fits[:, first[group]], equal_nan=True).all(axis=0)).any():
        raise InputError(
            f"There are several fits for {groups.describe(any_at(group[differs], count))}. Put a column that tells "
            "them apart first in the frame."
        )
    np.fmin.at(df, group, result.numbers("df")[rows])
    return Pooled(groups, result, first, df[:count])


def summary_curves(result: Result, kind: str, by: object) -> pl.DataFrame:
    """Give each fit's curve, or one null row if it has none."""
    if kind != "roc":
        raise InputError(f"A review has a summary ROC curve, and no kind={kind!r}. Leave out kind=.")
    pooled = read_pooled(result, by)
    if not len(pooled.rows):
        raise InputError("The frame has no row that states a fit. Keep the rows of each test, as pool() gave them.")
    fpr, tpr = pooled.curves()
    pooled.groups.warn(
        np.isnan(tpr[:, 0]),
        "there is no fit of both rates, or a variance is 0, so the curve is null.",
        UndefinedWarning,
    )
    keep = np.diff(fpr, prepend=-1.0) > 0
    keep[:, 0] = True
    columns = {"curve": "sroc", "threshold": np.full(keep.sum(), np.nan), "fpr": fpr[keep], "tpr": tpr[keep]}
    return pooled.groups.segmented_frame(segments.from_lengths(keep.sum(axis=1)), columns)
