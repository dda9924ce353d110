"""The modified large-sample limits for the intraclass correlation of absolute agreement."""

import numpy as np

from dfdiag.inference.core.distributions import bisect
from dfdiag.inference.intervals.agreement.summaries import Icc, MeanSquares
from dfdiag.kernels.arrays import Array, ratio, root


def limits(icc: Icc, tail: float) -> tuple[Array, Array]:
    """Return the ρ from 0 to 1 at which a limit of t₁ − t₂ − t₃ is 0, widened to hold the estimate.

    The mean squares B, R and E have d = (n − 1, J − 1, (n − 1)(J − 1)) degrees of freedom, and
    t = (n(1 − ρ)B, JρR, (n + (nJ − n − J)ρ)E). The limit is t₁ − t₂ − t₃ ∓ √(Σc_j²t_j² + t₁(g₂t₂ + g₃t₃)), where

        c₁ = d₁/χ²(q; d₁) − 1, and for j = 2, 3: c_j = d_j/χ²(1 − q; d_j) − 1,
        g_j = ((F_j − 1)² − c₁²F_j² − c_j²)/F_j, with F_j = F(q; d₁, d_j).

    q is 1 − tail for the lower limit, and tail for the upper. The ratings are taken to be normal.

    Cappelleri and Ting (2003), doi:10.1002/sim.1402.
    """
    squares, rho = icc.squares, icc.squares.of_one_reader()
    low, high = np.minimum(_limit(squares, 1 - tail, -1), rho), np.maximum(_limit(squares, tail, 1), rho)
    return squares.in_form(low), squares.in_form(high)


def _limit(squares: MeanSquares, q: float, side: int) -> Array:
    from scipy.special import chdtri, fdtri

    n, j = squares.n_subjects, squares.n_readers
    d1, others = n - 1, np.array([j - 1, (n - 1) * (j - 1)])
    c1, c, f = ratio(d1, chdtri(d1, 1 - q)) - 1, ratio(others, chdtri(others, q)) - 1, fdtri(d1, others, q)
    g = ratio((f - 1) ** 2 - (c1 * f) ** 2 - c**2, f)

    def bound(rho: Array) -> Array:
        t1 = n * (1 - rho) * squares.subjects
        t = np.array([j * rho * squares.readers, (n + (n * j - n - j) * rho) * squares.residual])
        return t1 - t.sum(axis=0) + side * root((c1 * t1) ** 2 + ((c * t) ** 2 + t1 * g * t).sum(axis=0))

    zero, one = np.zeros(len(n)), np.ones(len(n))
    return np.where(bound(zero) <= 0, 0.0, np.where(bound(one) >= 0, 1.0, bisect(bound, zero, one)))
