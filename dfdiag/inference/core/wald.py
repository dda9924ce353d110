"""Wald's tests and limits, which need only estimates and their covariance. They give columns of a test table."""

import numpy as np

from dfdiag.inference.core.distributions import quantile, upper_tail
from dfdiag.inference.core.settings import Settings
from dfdiag.kernels.arrays import Array, ratio, root

Columns = dict[str, Array]


def z_test(statistic: Array) -> Columns:
    """Refer a statistic to the standard normal distribution, on both sides."""
    df = np.full(statistic.shape, np.inf)
    return {"df": df, "statistic": statistic, "p_value": 2 * upper_tail(np.abs(statistic), df)}


def t_interval(estimate: Array, se: Array, df: Array | float, settings: Settings) -> Columns:
    """Give the limits estimate ± t·se."""
    reach = np.where(se == 0, 0.0, se * quantile(settings.tail, df))
    limits = {"ci_low": estimate - reach, "ci_high": estimate + reach}
    return {"estimate": estimate, "se": se, "df": np.asarray(df), **limits}


def t_test(estimate: Array, se: Array, df: Array | float, settings: Settings) -> Columns:
    """Test estimate / se against 0. A standard error of 0 is no evidence, and gives no limits and no p value."""
    usable = np.where(se > 0, se, np.nan)
    statistic = estimate / usable
    test = {"se": se, "statistic": statistic, "p_value": 2 * upper_tail(np.abs(statistic), df)}
    return t_interval(estimate, usable, df, settings) | test


def f_test(statistic: Array, df_between: Array | int, df: Array | float) -> Columns:
    """Test an F ratio, which is a chi-squared over its degrees of freedom where `df` is infinite."""
    from scipy.special import chdtrc, fdtrc

    statistic = np.where(np.isfinite(statistic), statistic, np.nan)
    p_value = np.where(np.isinf(df), chdtrc(df_between, statistic * df_between), fdtrc(df_between, df, statistic))
    return {"df": np.asarray(df), "statistic": statistic, "p_value": p_value}


def wald_test(estimate: Array, covariance: Array) -> Columns:
    """Test that all of each study's estimates are equal: χ² = dᵀV⁻d, on as many df as V's rank.

    d holds each estimate less the last, and V is d's covariance. The arrays start with the studies.
    """
    contrast = estimate[:, :-1] - estimate[:, -1:]
    spread = covariance[:, :-1, :-1] - covariance[:, :-1, -1:] - covariance[:, -1:, :-1] + covariance[:, -1:, -1:]
    known = np.isfinite(contrast).all(axis=1) & np.isfinite(spread).all(axis=(1, 2))
    values, vectors = np.linalg.eigh(np.where(known[:, None, None], spread, 0.0))
    along = np.einsum("sij,si->sj", vectors, np.where(known[:, None], contrast, 0.0))
    # Modalities that agree on every case span fewer directions, and leave fewer degrees of freedom.
    varies = values > 1e-12 * np.abs(covariance).max(axis=(1, 2))[:, None]
    rank = np.where(known & (varies | (np.abs(along) < 1e-12)).all(axis=1), varies.sum(axis=1), 0)
    chi_squared = np.where(varies, ratio(along * along, values), 0.0).sum(axis=1)
    return f_test(ratio(chi_squared, rank)[:, None], rank[:, None], np.inf)


def satterthwaite(df: Array | float, variance: Array, estimated_part: Array) -> Array:
    """Give Satterthwaite's df·(variance / part)² for a variance of which one part has `df`, and the rest is known."""
    # Identical readers leave only rounding in that part.
    return np.where(estimated_part > 1e-20 * variance, df * ratio(variance, estimated_part) ** 2, np.inf)


def standard_error(variance: Array, variances: Array | float, estimates: Array | float) -> Array:
    """Take the root of a variance, as 0 if it is only the rounding left by the numbers that it came from."""
    return np.where(variance <= 1e-13 * variances + (1e-14 * estimates) ** 2, 0.0, root(variance))


def without_noise(se: Array, estimate: Array) -> Array:
    """Make a standard error that is only rounding exactly 0."""
    return np.where(se <= 1e-14 * np.abs(estimate), 0.0, se)
