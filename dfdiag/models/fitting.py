"""Fit one model to every group of a tally of runs."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from dfdiag.kernels import placements
from dfdiag.kernels.arrays import Array
from dfdiag.kernels.tally import Tally
from dfdiag.models import categories, newton
from dfdiag.models.families import Family, Lesions, cuts_where
from dfdiag.models.likelihood import Problems

# The categories of all the groups that are fitted together.
BATCH = 4096
# Peaks whose log likelihoods, for each case of the smaller class, differ by less than this are equally good.
SAME_HEIGHT = 1e-8
# An area's variance, times the size of the smaller class, is usually below 1. Far above, the peak is a level ridge.
RIDGE_VARIANCE = 100.0


class Fits(NamedTuple):
    """Each group's fit, all NaN where it failed. The standard error is that of independent cases."""

    theta: Array
    area: Array
    se: Array
    log_likelihood: Array


def determined(family: Family, runs: Tally) -> Array:
    """Flag the groups whose operating points are enough to single out one curve."""
    enough = (np.diff(runs.offsets) > len(family.parameters)) & categories.has_interior_point(runs)
    return enough & ~categories.is_one_step(runs) if family.chance is None else enough


def fit_runs(
    family: Family,
    runs: Tally,
    lesions: Lesions,
    near: Array | None = None,
    advance: Callable[[int], object] = lambda steps: None,
) -> Fits:
    """Fit each group by maximum likelihood, starting from the family's default points.

    For resamples, `near` is the full data's `theta`, which is one more start. It is not enough alone: a resample may
    favour another peak, and missing that would understate the variance.
    """
    fits = Fits(np.full((len(family.parameters), runs.n_groups), np.nan), *np.full((3, runs.n_groups), np.nan))
    wanted = determined(family, runs)
    advance(int((~wanted).sum()))
    for groups in _batches(np.flatnonzero(wanted), np.diff(runs.offsets)):
        part = runs.select(groups)
        auc = placements.area(part, 0.5)
        starts = [np.array(np.broadcast_arrays(auc, *start)[1:]) for start in family.starts(auc)]
        starts = starts if near is None else [near[:, groups], *starts]
        with np.errstate(all="ignore"):  # a trial step may leave the model's domain, and is then refused
            problems = Problems(family, categories.padded_counts(part), lesions.take(groups))
            batch = _fit(problems, np.stack(starts, axis=1), resampled=near is not None)
        for whole, values in zip(fits, batch, strict=True):
            whole[..., groups] = values
        advance(len(groups))
    return fits


def _batches(groups: Array, lengths: Array) -> Iterator[Array]:
    """Put groups of like length together, so that little is spent on padding."""
    size_class = np.frexp(np.maximum(lengths[groups], 4))[1]
    for bits in np.unique(size_class):
        alike = groups[size_class == bits]
        yield from np.array_split(alike, -(-len(alike) * int(lengths[alike].max()) // BATCH))


def _fit(problems: Problems, starts: Array, *, resampled: bool) -> Fits:
    """Run Newton's method from each start, and keep each group's best. `starts` is parameter by start by group."""
    family, (_, n_starts, n_groups) = problems.family, starts.shape
    scale = problems.counts.sum(axis=1).min(axis=0)
    problems = problems._replace(counts=problems.counts / scale)
    repeated = problems.take(np.tile(np.arange(n_groups), n_starts))
    peaks = newton.climb(repeated, *_starting_point(repeated, starts.reshape(len(starts), -1)))

    heights = peaks.log_likelihood.reshape(n_starts, n_groups)
    top = heights.max(axis=0)
    # The first of equal peaks is taken, so that rounding does not choose among them.
    best = peaks.converged.reshape(heights.shape) & (heights >= top - SAME_HEIGHT)
    chosen = best.argmax(axis=0) * n_groups + np.arange(n_groups)
    theta, height, converged = peaks.theta[:, chosen], peaks.log_likelihood[chosen], best.any(axis=0)
    gradient = _area_gradient(family, theta, problems.lesions)
    variance = newton.variance(problems, theta, peaks.cuts[:, chosen], gradient)
    area, se = family.area(theta, problems.lesions), np.sqrt(variance / scale)
    # Equally good curves may differ in area, as in the search model when mu is 0. A resample keeps one of them:
    # these lie near chance, and leaving them out would cut off an interval's lower tail.
    converged &= resampled | (variance < RIDGE_VARIANCE) | (se < 0.5)

    if family.chance is not None:
        # On the chance line the parameters are not identified, and the information says nothing about the area.
        level = _chance_log_likelihood(problems.counts)
        at_chance, line = np.isfinite(top) & (top <= level + SAME_HEIGHT), np.array(family.chance)[:, None]
        theta = np.where(at_chance & ~np.isnan(line), line, theta)
        area, se, height = (np.where(at_chance, *pair) for pair in ((0.5, area), (np.nan, se), (level, height)))
        converged |= at_chance
    return Fits(*(np.where(converged, values, np.nan) for values in (theta, area, se, height * scale)))


def _starting_point(problems: Problems, theta: Array) -> tuple[Array, Array]:
    """Put the cuts where the model calls as many cases positive as the reader did, which keeps them in order."""
    family, sizes = problems.family, problems.counts.sum(axis=1)
    normal, diseased = sizes / sizes.sum(axis=0)
    called = np.cumsum(problems.counts.sum(axis=0), axis=0)[:-1] / sizes.sum(axis=0)
    theta = family.reaching(theta, called[-1])

    def share_called(cuts: Array) -> Array:
        fpr, tpr = family.points(theta, cuts, problems.lesions)
        return normal * fpr + diseased * tpr

    return theta, np.where(problems.real_cuts, cuts_where(share_called, called), 0.0)


def _area_gradient(family: Family, theta: Array, lesions: Lesions, step: float = 1e-5) -> Array:
    nudges = step * np.eye(len(theta))[..., None]
    return np.array([family.area(theta + by, lesions) - family.area(theta - by, lesions) for by in nudges]) / (2 * step)


def _chance_log_likelihood(counts: Array) -> Array:
    from scipy.special import xlogy

    pooled = counts.sum(axis=0)
    return xlogy(pooled, pooled / pooled.sum(axis=0)).sum(axis=0)
