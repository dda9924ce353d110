"""Logistic fits of the truth on the logit of a tally's probabilities, for all groups at once."""

import numpy as np

from dfdiag.kernels import segments
from dfdiag.kernels.arrays import Array, ratio
from dfdiag.kernels.tally import Tally

MOST_STEPS = 200


def _logits(tally: Tally) -> Array:
    return np.log(tally.score) - np.log1p(-tally.score)


def intercept(tally: Tally) -> Array:
    """Give the calibration intercept: a in logit P(diseased) = a + logit(score). NaN if a class is absent."""
    return _fit(tally, (tally.n_positive > 0) & (tally.n_negative > 0), free_slope=False)[0]


def slope(tally: Tally) -> Array:
    """Give the calibration slope: b in logit P(diseased) = a + b logit(score).

    It is NaN unless each class has a score above some score of the other, since the likelihood then has no maximum.
    """
    logits, overlap = _logits(tally), (tally.n_positive > 0) & (tally.n_negative > 0)
    for one, other in ((tally.positives, tally.negatives), (tally.negatives, tally.positives)):
        highest = segments.reduce(np.maximum, np.where(one > 0, logits, -np.inf), tally.offsets)
        overlap &= highest > segments.reduce(np.minimum, np.where(other > 0, logits, np.inf), tally.offsets)
    return _fit(tally, overlap, free_slope=True)[1]


def _fit(whole: Tally, defined: Array, *, free_slope: bool) -> Array:
    """Maximise the likelihood by Newton's method, halving any step that lowers it. Give intercepts and slopes."""
    from scipy.special import expit

    tally, coefficients = whole.select(np.flatnonzero(defined)), np.full((2, whole.n_groups), np.nan)
    x, hits, offsets = _logits(tally), tally.positives.astype(np.float64), tally.offsets
    size = hits + tally.negatives

    def total(values: Array) -> Array:
        return segments.total(values, offsets)

    # A free slope starts at 0, where the likelihood is well curved whatever the scores.
    start = np.log(tally.n_positive / tally.n_negative) if free_slope else np.zeros(tally.n_groups)
    fit, step = np.array([start, np.full(len(start), 0.0 if free_slope else 1.0)]), np.zeros((2, len(start)))
    best = np.full(len(start), -np.inf)
    for _ in range(MOST_STEPS):
        a, b = (segments.spread(values, offsets) for values in fit + step)
        predictor = a + b * x
        mean, likelihood = expit(predictor), total(hits * predictor - size * np.logaddexp(0, predictor))
        residual, weight = hits - size * mean, size * mean * expit(-predictor)
        centre = ratio(total(weight * x), total(weight))
        centred = x - segments.spread(centre, offsets)
        in_slope = ratio(total(residual * centred), total(weight * centred**2)) if free_slope else 0 * centre
        newton = np.array([ratio(total(residual), total(weight)) - in_slope * centre, in_slope])
        better = likelihood >= best - 1e-12 * np.abs(best)
        fit, best = np.where(better, fit + step, fit), np.where(better, likelihood, best)
        step = np.where(better, np.nan_to_num(newton if free_slope else newton.clip(-5, 5)), step / 2)
        if (settled := (np.abs(step) <= 1e-9 * (1 + np.abs(fit))).all(axis=0)).all():
            break
    coefficients[:, defined] = np.where(settled, fit + step, np.nan)
    return coefficients
