"""Score limits for a coefficient of agreement, which allow for the kinds of case that a small sample may lack."""

import numpy as np

from dfdiag.inference.core.distributions import quantile
from dfdiag.inference.intervals.agreement import mcgraw_wong, mls
from dfdiag.inference.intervals.agreement.summaries import Coefficient, Icc
from dfdiag.kernels.arrays import Array, ratio

# λ and μ, chosen by simulation.
UNSEEN_DISSENT, UNSEEN_CONSENSUS = 0.5, 1.0


def limits(coefficient: Coefficient, tail: float) -> tuple[Array, Array]:
    """Return Wilson's limits for x = (κ − least)/(1 − least), at an effective size, and turn them back to κ.

    On that scale let a be how far one more case of dissent would lower x, and b how far one more of consensus would
    raise it. The limits solve (x − p)² = t²p(1 − p)/size, with t on one less than the effective number of cases, and

        size = (x(1 − x) + λa) / (se² + λa²), with μb² added to the denominator for the upper limit.

    So perfect agreement has a lower limit, and a sample with no agreed case of a rare class has a high upper one.

    The form is that of Wilson (1927), JASA 22:209, at an effective size as in Korn and Graubard (1998), Survey
    Methodology 24:193. Its use for agreement, and a and b, are this library's own.
    """
    estimate, span, n = coefficient.estimate, 1 - coefficient.least, coefficient.effective_cases
    x = np.clip(1 - (1 - estimate) / span, 0, 1)
    dissent, consensus = ratio(coefficient.dissent, n * span), ratio(coefficient.consensus * (1 - x), n)
    # A jackknife has no error where all the variety is in one case. The unseen dissent is then large, and stands alone.
    se = np.where(coefficient.n_cases > 1, np.nan_to_num(coefficient.se), np.nan)
    variance = (se / span) ** 2 + UNSEEN_DISSENT * dissent**2
    t = quantile(tail, np.maximum(n - 1, 1))

    def limit(side: int, variance: Array) -> Array:
        c = ratio(t * t * variance, x * (1 - x) + UNSEEN_DISSENT * dissent)
        return 1 - span * (1 - (x + c / 2 + side * np.sqrt(c * x * (1 - x) + c * c / 4)) / (1 + c))

    low, high = limit(-1, variance), limit(1, variance + UNSEEN_CONSENSUS * consensus**2)
    return np.minimum(np.maximum(low, coefficient.least), estimate), np.maximum(np.minimum(high, 1), estimate)


def of_icc(icc: Icc, tail: float) -> tuple[Array, Array]:
    """Return the wider, on each side, of an ICC's score limits and those for normal ratings.

    The first allow for clusters and for ratings of any shape, and the second for the sampling of readers.
    """
    normal_low, normal_high = (mls if icc.squares.form.absolute else mcgraw_wong).limits(icc, tail)
    low, high = limits(icc.coefficient, tail)
    if icc.squares.form.absolute:
        low = np.maximum(low, np.minimum(icc.coefficient.estimate, 0))
    return np.minimum(icc.squares.in_form(low), normal_low), np.maximum(icc.squares.in_form(high), normal_high)
