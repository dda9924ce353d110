"""The global test of three or more modalities, where some pairs of them are known better than others."""

import numpy as np

from dfdiag.inference.core.wald import Columns, f_test
from dfdiag.inference.mrmc.obuchowski_rockette import ObuchowskiRockette
from dfdiag.kernels.arrays import Array, ratio

# An estimate of ε is below 1 even where the true one is not. Down to this value, the F test holds its level as it is.
NEARLY_SPHERICAL = 0.9


def sphericity(model: ObuchowskiRockette, error: Array) -> Array:
    """Give Box's ε = (tr C)² / ((I - 1) tr C²), over `NEARLY_SPHERICAL` and at most 1: studies by 1.

    C is the centred covariance of the I modalities' means: their covariance over cases, plus as much on the diagonal
    as brings it up to the `error` term. ε is 1 where every difference has the same variance, and at least 1/(I - 1).
    """
    count = model.n_modalities
    centring = np.eye(count) - 1 / count
    of_cases = centring @ (model.sums[:, :count, :count, 0] / np.outer(model.n_readers, model.n_readers)) @ centring
    of_readers = error[:, 0] / model.typical_readers - np.trace(of_cases, axis1=1, axis2=2) / (count - 1)
    covariance = of_cases + np.maximum(of_readers, 0)[:, None, None] * centring
    epsilon = ratio(np.trace(covariance, axis1=1, axis2=2) ** 2, (count - 1) * (covariance**2).sum(axis=(1, 2)))
    return np.fmin(epsilon / NEARLY_SPHERICAL, 1)[:, None]


def box_test(statistic: Array, df_between: int, df: Array, epsilon: Array) -> Columns:
    """Refer an F ratio to ε times both its degrees of freedom.

    The statistic shown is the F that has this p value on the whole degrees of freedom, so that the row reads as usual.
    """
    from scipy.special import chdtri, fdtri

    plain, p_value = f_test(statistic, df_between, df), f_test(statistic, epsilon * df_between, epsilon * df)["p_value"]
    equivalent = np.where(df > 1e8, chdtri(df_between, p_value) / df_between, ratio(1, fdtri(df, df_between, p_value)))
    corrected = (epsilon < 1) & np.isfinite(equivalent)
    return plain | {"statistic": np.where(corrected, equivalent, plain["statistic"]), "p_value": p_value}
