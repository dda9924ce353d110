"""McGraw and Wong's limits for an intraclass correlation."""

import numpy as np

from dfdiag.inference.intervals.agreement.summaries import Icc, MeanSquares
from dfdiag.kernels.arrays import Array, ratio


def limits(icc: Icc, tail: float) -> tuple[Array, Array]:
    """Return McGraw and Wong's (1996) limits: the ICC with B divided by the upper, and the lower, F(n − 1, ν).

    For ICC(1,1) and ICC(3,1) of normal ratings they are exact, if every subject has as many ratings.
    """
    from scipy.special import fdtri

    squares = icc.squares
    quantiles = (fdtri(squares.n_subjects - 1, _df(squares), p) for p in (1 - tail, tail))
    low, high = (squares.in_form(squares.of_one_reader(f)) for f in quantiles)
    return low, high


def _df(squares: MeanSquares) -> Array:
    """Give the degrees of freedom ν of the error: the residual's, or Satterthwaite's for absolute agreement.

    Those are (aR + bE)² / ((aR)² / (J − 1) + (bE)² / ((n − 1)(J − 1))), with a = Jρ / (n(1 − ρ)), b = 1 + (n − 1)a.
    """
    n, j, rho = squares.n_subjects, squares.n_readers, squares.of_one_reader()
    a, residual_df = ratio(j * rho, n * (1 - rho)), squares.residual_df
    readers, error = a * squares.readers, (1 + (n - 1) * a) * squares.residual
    mixed = ratio((readers + error) ** 2, ratio(readers**2, j - 1) + ratio(error**2, residual_df))
    return np.where((rho < 1) & squares.form.absolute, mixed, residual_df)
