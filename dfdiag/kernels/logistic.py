"""Logistic fits of the truth on the logit of a tally's probabilities, for all groups at once."""

from math import comb

import numpy as np

from dfdiag.kernels import segments, threads
from dfdiag.kernels.arrays import Array, ratio
from dfdiag.kernels.dropping import Dropping
from dfdiag.kernels.tally import Tally

MOST_STEPS = 200
# The logistic function's power series converges within π. So where no row's predictor moves by more than REACH, the
# terms past ORDER are about (REACH/π)**ORDER, or 1e-11, of the move.
ORDER, REACH = 10, 0.25
CASES_AT_ONCE = 1 << 13


def _logits(tally: Tally) -> Array:
    return np.log(tally.score) - np.log1p(-tally.score)


def coefficients(tally: Tally, *, free_slope: bool) -> Array:
    """Give each group's a and b in logit P(diseased) = a + b logit(score), where b is 1 unless it is free.

    They are NaN if a class is absent. A free slope also needs each class to have a score above some score of the
    other, or the likelihood has no maximum.
    """
    defined = (tally.n_positive > 0) & (tally.n_negative > 0)
    if free_slope:
        x = _logits(tally)
        for one, other in ((tally.positives, tally.negatives), (tally.negatives, tally.positives)):
            highest = segments.reduce(np.maximum, np.where(one > 0, x, -np.inf), tally.offsets)
            defined &= highest > segments.reduce(np.minimum, np.where(other > 0, x, np.inf), tally.offsets)
    return _fit(tally, defined, free_slope=free_slope)


def _fit(whole: Tally, defined: Array, *, free_slope: bool) -> Array:
    """Maximise the likelihood by Newton's method, halving any step that lowers it. Give intercepts and slopes."""
    from scipy.special import expit

    tally, fitted = whole.select(np.flatnonzero(defined)), np.full((2, whole.n_groups), np.nan)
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
    fitted[:, defined] = np.where(settled, fit + step, np.nan)
    return fitted


def coefficients_without(cases: Dropping, *, free_slope: bool) -> Array:
    """Give the intercepts and the slopes without each case; NaN for a case that moves them beyond `REACH`.

    Leaving a case out moves the fit only a little. So the whole sample's score equations are written once as a power
    series about the fit, and each case's own terms are subtracted from it exactly.
    """
    from scipy.special import expit

    offsets, logits = cases.tally.offsets, _logits(cases.tally)
    fit = coefficients(cases.tally, free_slope=free_slope)
    predictor = segments.spread(fit[0], offsets) + segments.spread(fit[1], offsets) * logits
    mean, rest, size = expit(predictor), expit(-predictor), cases.positives.rows + cases.negatives.rows
    weight = size * mean * rest
    # About this centre, the whole sample's information has no cross term.
    centre = ratio(segments.total(weight * logits, offsets), segments.total(weight, offsets))
    x = (logits - segments.spread(centre, offsets)) * free_slope
    ends = np.array([segments.reduce(end, x, offsets) for end in (np.minimum, np.maximum)])
    residual = cases.positives.rows * rest - cases.negatives.rows * mean
    moments = _moments(residual, size, mean, rest, x, offsets)

    def solve(run: tuple[int, int]) -> Array:
        steps, group = slice(*cases.offsets[list(run)]), cases.group[slice(*run)]
        row, owner = cases.row[steps], cases.case[steps] - run[0]
        hits, others = cases.positives.steps[steps], cases.negatives.steps[steps]
        own_x, own_predictor = x[row], predictor[row]
        sums = [[of_group[group] for of_group in of_order] for of_order in moments]

        def own(values: Array) -> Array:
            return np.bincount(owner, values, len(group))

        own_weight = (hits + others) * mean[row] * rest[row]
        whole_aa, whole_ab, whole_bb = -sums[1][0], -sums[1][1], -sums[1][2] if free_slope else 1.0
        aa, ab, bb = (whole - own(own_weight * own_x**j) for j, whole in enumerate((whole_aa, whole_ab, whole_bb)))
        # A case that holds most of the information may leave none, and so no single solution.
        determinant = aa * bb - ab**2
        determinant[~(determinant > whole_aa * whole_bb / 4)] = np.nan
        move = np.zeros((2, len(group)))
        for _ in range(MOST_STEPS):
            moved = own_predictor + move[0][owner] + move[1][owner] * own_x
            own_residual = hits * expit(-moved) - others * expit(moved)
            in_a = _series(sums, move, 0) - own(own_residual)
            in_b = _series(sums, move, 1) - own(own_residual * own_x) if free_slope else 0.0
            step = np.array([bb * in_a - ab * in_b, aa * in_b - ab * in_a]) / determinant
            move += step
            move[:, np.abs(move[0] + move[1] * ends[:, group]).max(axis=0) > REACH] = np.nan
            if not (unsettled := (np.abs(step) > 1e-14 + 1e-12 * np.abs(move)).any(axis=0)).any():
                break
        return np.where(unsettled, np.nan, fit[:, group] + [move[0] - move[1] * centre[group], move[1]])

    return np.concatenate(list(threads.stream(solve, segments.batches(cases.offsets, CASES_AT_ONCE))), axis=1)


def _moments(residual: Array, size: Array, mean: Array, rest: Array, x: Array, offsets: Array) -> list[list[Array]]:
    """Give, at [m][j], each group's sum of x**j times the m-th Taylor coefficient of its rows' residuals."""
    # These coefficients follow from the logistic function's derivative, which is p(1 - p).
    terms = [mean, mean * rest]
    for m in range(1, ORDER):
        terms.append((terms[m] * (rest - mean) - sum(terms[i] * terms[m - i] for i in range(1, m))) / (m + 1))
    moments = []
    for m, term in enumerate(terms):
        values, sums = -size * term if m else residual.copy(), []
        for _ in range(m + 2):
            sums.append(segments.total(values, offsets))
            values *= x
        moments.append(sums)
    return moments


def _series(moments: list[list[Array]], move: Array, power: int) -> Array:
    """Add up the residuals times x**power, once each row's predictor has moved by a + b·x."""
    (a, b), total = move, np.zeros(move.shape[1])
    for j in range(ORDER if b.any() else 0, -1, -1):
        inner = np.zeros(len(a))
        for m in range(ORDER, j - 1, -1):
            inner = inner * a + comb(m, j) * moments[m][j + power]
        total = total * b + inner
    return total
