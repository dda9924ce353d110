"""Climb many likelihoods at once, by damped Newton steps that keep within the parameters' bounds.

The tolerances suit counts that are scaled so that the smaller class sums to 1.
"""

from typing import NamedTuple

import numpy as np

from dfdiag.kernels.arrays import Array
from dfdiag.models.families import Family
from dfdiag.models.likelihood import Point, Problems, Profile, evaluate, profile

MAX_STEPS = 300
# A climb ends when a full step promises less than this.
TOLERANCE = 1e-12
# Less information than this is a flat direction, such as mu once it is large.
FLAT = 1e-10
LONGEST_STEP = 2.0


class Peaks(NamedTuple):
    theta: Array
    cuts: Array
    log_likelihood: Array
    converged: Array


def climb(problems: Problems, theta: Array, cuts: Array) -> Peaks:
    point = evaluate(problems, theta, cuts)
    peaks = Peaks(theta.copy(), cuts.copy(), point.log_likelihood.copy(), np.zeros(theta.shape[1], dtype=bool))
    fits = np.flatnonzero(np.isfinite(point.log_likelihood))
    problems, point, reach = problems.take(fits), point.take(fits), np.ones(len(fits))
    for _ in range(MAX_STEPS):
        if not len(fits):
            break
        trial, promise = _trial(problems, point, reach)
        noise = np.minimum(point.rounding, 1e-8)
        better = trial.log_likelihood >= point.log_likelihood - noise
        point = _either(better, trial, point)
        arrived = promise < TOLERANCE + 4 * noise
        reach = np.where(better, np.minimum(2 * reach, LONGEST_STEP), reach / 4)
        for result, latest in zip(peaks, (point.theta, point.cuts, point.log_likelihood, arrived), strict=True):
            result[..., fits] = latest
        going = np.flatnonzero(~arrived & (reach > 1e-9))
        if len(going) < len(fits):
            fits, problems, point, reach = fits[going], problems.take(going), point.take(going), reach[going]
    return peaks


def _either(chosen: Array, one: Point, other: Point) -> Point:
    return Point(*(np.where(chosen, *pair) for pair in zip(one, other, strict=True)))


def _trial(problems: Problems, point: Point, reach: Array) -> tuple[Point, Array]:
    """Step, and then step again with the parameter that moved most held still.

    These likelihoods have narrow, curved ridges. A straight step falls off one, and the second regains it.
    """
    theta, cuts, promise = _step(problems.family, point, reach, np.zeros(point.theta.shape, dtype=bool))
    first = evaluate(problems, theta, cuts)
    leader = np.arange(len(theta))[:, None] == np.abs(theta - point.theta).argmax(axis=0)
    second = evaluate(problems, *_step(problems.family, first, reach, leader)[:2])
    return _either(second.log_likelihood > first.log_likelihood, second, first), promise


def _bounds(family: Family) -> tuple[Array, Array]:
    return np.array(family.lower)[:, None], np.array(family.upper)[:, None]


def _outward(family: Family, theta: Array, direction: Array) -> Array:
    lower, upper = _bounds(family)
    return ((theta <= lower) & (direction <= 0)) | ((theta >= upper) & (direction >= 0))


def _principal(information: Array, vector: Array, held: Array) -> tuple[Array, Array, Array]:
    """Return the information's axes among the free parameters, its size along each, and a vector's components."""
    free = np.where(held[:, None] | held, np.eye(len(held))[..., None], information)
    free[~np.isfinite(free)] = 0.0
    sizes, axes = np.linalg.eigh(free.transpose(2, 0, 1))
    axes = axes.transpose(1, 2, 0)
    return axes, np.abs(sizes.T) + FLAT, (axes * np.where(held, 0.0, vector)[:, None]).sum(axis=0)


def _theta_step(profiled: Profile, held: Array, reach: Array) -> tuple[Array, Array]:
    """Go no further than `reach` along any axis. Also return what an unlimited step would gain."""
    axes, sizes, slopes = _principal(profiled.information, profiled.slope, held)
    step = (axes * (slopes / np.maximum(sizes, np.abs(slopes) / reach))).sum(axis=1)
    return np.where(held, 0.0, step), (slopes * slopes / sizes).sum(axis=0) / 2


def _step(family: Family, point: Point, reach: Array, held: Array) -> tuple[Array, Array, Array]:
    """Propose parameters and cuts, and say how much is left to gain."""
    profiled = profile(point, np.abs(point.cut_slope) / reach)
    held = held | _outward(family, point.theta, profiled.slope)
    step, promise = _theta_step(profiled, held, reach)
    for _ in range(len(step) - 1):
        blocked = _outward(family, point.theta, step)
        if (blocked & ~held).any():
            held = held | blocked
            step = _theta_step(profiled, held, reach)[0]
    # Stop at the first bound in the way, and land on it exactly.
    lower, upper = _bounds(family)
    ahead = np.where(step > 0, upper, lower)
    room = np.where(step == 0, np.inf, (ahead - point.theta) / step)
    length = np.minimum(room.min(axis=0), 1.0)
    theta = np.where(room <= length, ahead, point.theta + length * step)
    cuts = point.cuts + profiled.cut_step - (profiled.follow * (theta - point.theta)[:, None]).sum(axis=0)
    return theta, cuts, promise + (point.cut_slope * profiled.cut_step).sum(axis=0) / 2


def variance(problems: Problems, theta: Array, cuts: Array, gradient: Array) -> Array:
    """Return the variance of a function of `theta` from the observed information. A parameter on a bound is fixed."""
    profiled = profile(evaluate(problems, theta, cuts))
    lower, upper = _bounds(problems.family)
    _, sizes, slopes = _principal(profiled.information, gradient, (theta <= lower) | (theta >= upper))
    return (slopes * slopes / sizes).sum(axis=0)
