"""The log likelihood of ordered categories and its derivatives, for many fits at once. The last axis is the fit."""

from typing import NamedTuple

import numpy as np

from dfdiag.kernels.arrays import Array
from dfdiag.models.families import Family, Lesions
from dfdiag.models.jets import variables


class Problems(NamedTuple):
    """`counts` is class (normal first) by category (highest first) by fit. Only the top categories may be empty."""

    family: Family
    counts: Array
    lesions: Lesions

    def take(self, fits: Array) -> "Problems":
        return Problems(self.family, self.counts[..., fits], self.lesions.take(fits))

    @property
    def real_cuts(self) -> Array:
        """Flag the cuts that are not padding."""
        return self.counts[:, :-1].sum(axis=0) > 0


class Point(NamedTuple):
    """The log likelihood at some parameters and cuts, with its gradient and the observed information.

    A cut touches only two categories, so the cuts' block of the information is a diagonal and its neighbour.
    """

    theta: Array
    cuts: Array
    log_likelihood: Array
    rounding: Array
    theta_slope: Array
    cut_slope: Array
    theta_information: Array
    cross_information: Array
    cut_information: Array
    neighbour_information: Array

    def take(self, fits: Array) -> "Point":
        return Point(*(part[..., fits] for part in self))


def _between(at_cuts: Array, last: float) -> Array:
    """Turn values at the cuts into each category's share of them."""
    shares = np.zeros((*at_cuts.shape[:-2], at_cuts.shape[-2] + 1, at_cuts.shape[-1]))
    shares[..., :-1, :] = at_cuts
    shares[..., -1, :] = last
    shares[..., 1:, :] -= at_cuts
    return shares


def evaluate(problems: Problems, theta: Array, cuts: Array) -> Point:
    """The log likelihood is minus infinity where the cuts are out of order, or a case is impossible."""
    size, real = len(theta), problems.real_cuts
    *parameters, cut = variables([*theta, cuts])
    parts = []
    for counts, rate in zip(problems.counts, problems.family.rates(parameters, cut, problems.lesions), strict=True):
        chance = np.where(counts > 0, _between(rate.value * real, 1.0), 1.0)
        pull = counts / chance
        stiffness, net_pull = pull / chance, (pull[:-1] - pull[1:]) * real
        first = np.array([rate.first.get(i, 0.0) * real for i in range(size + 1)])
        slope, by_cut, by_theta = first * net_pull, first[size], _between(first[:size], 0.0)
        weighted = by_theta * stiffness
        of_theta = (weighted[:, None] * by_theta).sum(axis=2)
        cross = by_cut * (weighted[:, :-1] - weighted[:, 1:])
        diagonal = by_cut * by_cut * (stiffness[:-1] + stiffness[1:])
        for (i, j), second in rate.second.items():
            if j < size:
                of_theta[j, i] = of_theta[i, j] = of_theta[i, j] - (net_pull * second).sum(axis=0)
            elif i < size:
                cross[i] -= net_pull * second
            else:
                diagonal -= net_pull * second
        value = (counts * np.log(chance)).sum(axis=0)
        # Each chance is a difference of rates, and only as exact as they are.
        rounding = np.finfo(float).eps * (pull.sum(axis=0) - value)
        neighbour = -stiffness[1:-1] * by_cut[:-1] * by_cut[1:]
        parts.append((value, rounding, slope[:size].sum(axis=1), slope[size], of_theta, cross, diagonal, neighbour))
    point = Point(theta, cuts, *(normal + diseased for normal, diseased in zip(*parts, strict=True)))
    usable = np.isfinite(point.log_likelihood + point.theta_information.sum(axis=(0, 1)) + point.cut_information.sum(0))
    return point._replace(log_likelihood=np.where(usable, point.log_likelihood, -np.inf))


class Profile(NamedTuple):
    """The slope and information of `theta` when the cuts follow it. They then move by `cut_step - follow · step`."""

    slope: Array
    information: Array
    cut_step: Array
    follow: Array


def profile(point: Point, damping: Array | float = 0.0) -> Profile:
    """Eliminate the cuts, in time proportional to their number. `damping` is added to their information."""
    pivots, neighbour = point.cut_information + damping, point.neighbour_information
    solved = np.concatenate([point.cut_slope[None], point.cross_information]).swapaxes(0, 1).copy()
    factors = np.empty_like(neighbour)
    for row in range(len(pivots)):
        # Taking a negative pivot as positive keeps the step uphill where the likelihood is not concave.
        pivots[row] = np.abs(pivots[row]) + 1e-100
        if row < len(factors):
            factors[row] = neighbour[row] / pivots[row]
            pivots[row + 1] -= factors[row] * neighbour[row]
            solved[row + 1] -= factors[row] * solved[row]
    solved /= pivots[:, None]
    for row in reversed(range(len(factors))):
        solved[row] -= factors[row] * solved[row + 1]
    cut_step, follow = solved[:, 0], solved[:, 1:].swapaxes(0, 1)
    slope = point.theta_slope - (point.cross_information * cut_step).sum(axis=1)
    return Profile(
        slope, point.theta_information - (point.cross_information[:, None] * follow).sum(axis=2), cut_step, follow
    )
