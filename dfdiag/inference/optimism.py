"""Validate a cutoff: choose it again in resamples of the curve's own counts, or of whole cases (Efron 1983)."""

import numpy as np
import polars as pl

from dfdiag.curves.cutoff import TIE, Rule
from dfdiag.errors import InputError, WithheldWarning
from dfdiag.inference.case_choices import CaseChoices, best_of_each
from dfdiag.inference.core.settings import Settings
from dfdiag.kernels.arrays import Array
from dfdiag.kernels.resampling import Advance, Resampler, percentiles, scramble
from dfdiag.schema.columns import labels
from dfdiag.schema.curve import Curves
from dfdiag.schema.ratings.ratings import Ratings

# The chance is under 1e-10 that a resampled rate anywhere strays by more than this over the root of its cases.
STRAY = 3.5
# How many hard cases of either class the sample may lack. Chosen by simulation.
UNSEEN = 2


def validation(
    curves: Curves, rule: Rule, curve: Array, point: Array, interval: str, settings: Settings, ratings: Ratings | None
) -> dict[str, object]:
    """Give the limits of each best point's threshold, and its rates corrected for optimism.

    The cutoff is chosen again in each bootstrap resample. The limits are percentiles of those choices, which are
    `_widened` unless `interval` is "bootstrap". A rate's optimism is the mean of its value in the resample less its
    value in the data, both at the resample's cutoff. Given the `ratings` behind the curves, clustered rows are drawn by
    whole cases.

    Efron (1983), JASA 78:316.
    """
    counts = np.array([curves.result.numbers(name)[curves.rows] for name in ("fp", "tp")])
    if not (counts == np.rint(counts)).all() or curves.result.sampled:
        raise InputError(
            "validate=True resamples cases, so it needs the whole counts 'tp' and 'fp' that roc() and afroc() give. "
            "An average, a fitted curve, or one of fractional or sampling weights has none."
        )
    # For each curve: the points at the two limits, and the optimism of fpr and tpr.
    (ends, optimism), attainable = np.full((2, curves.groups.count, 2), np.nan), curves.attainable()
    cases = None if ratings is None else CaseChoices(ratings, curves)
    clustered = curves.provenance.clustered if cases is None else curves.provenance.clustered & ~cases.usable
    curves.groups.warn(
        clustered,
        "the curve is clustered, so its counts are no cases to resample, and the cutoff is not validated. To resample "
        "whole cases, call ratings.diag.cutoff(validate=True, case=...) on the ratings. Or choose it on some cases, "
        "and pass it as threshold= to metrics() on the others."
        if cases is None
        else "the rows pool several readings, repeat an id that is not the case, or have only one case of a class, so "
        "the cutoff is not validated. Name the readings in by=, and the case with case=.",
        WithheldWarning,
    )
    chosen = np.unique(curve[(point >= 0) & ~clustered[curve]])
    with settings.bar(len(chosen) * settings.resamples, "validation") as advance:
        for one in chosen:
            rows = slice(*curves.lines.offsets[one : one + 2])
            sizes, its_rule = counts[:, rows.stop - 1], rule.for_curves(curves, one)
            rates = counts[:, rows] / sizes[:, None]
            if cases is not None and cases.usable[one]:
                draws, sizes = cases.draw(one, rates, its_rule, settings, advance), np.rint(cases.sizes[one])
            else:
                draws = _choices(counts[:, rows], attainable[rows], its_rule, settings, advance)
            if len(draws := draws[~np.isnan(draws[:, 0])]):
                limits = np.array(percentiles(draws[:, 0], settings.tail)[1:])
                if interval != "bootstrap":
                    limits = _widened(limits, rates, sizes, attainable[rows], its_rule, settings.tail)
                ends[one] = rows.start + limits
                optimism[one] = draws[:, 1:].mean(axis=0)
    strict, lenient = np.nan_to_num(ends[curve], nan=-1).astype(np.int64).T
    threshold, falling = curves.threshold(), _falls(curves)[curve]
    fpr, tpr = (np.where(point < 0, np.nan, rate[point]) for rate in (curves.lines.x, curves.lines.y))
    return {
        "threshold_low": labels.take(threshold, np.where(falling, lenient, strict)),
        "threshold_high": labels.take(threshold, np.where(falling, strict, lenient)),
        "sensitivity_corrected": np.clip(tpr - optimism[curve, 1], 0, 1),
        "specificity_corrected": np.clip(1 - fpr + optimism[curve, 0], 0, 1),
    }


def _widened(limits: Array, rates: Array, sizes: Array, attainable: Array, rule: Rule, tail: float) -> Array:
    """Move the strict and the lenient limit out to points that no resample can choose, and a larger study might.

    A resample never puts the cutoff below the lowest diseased case, for instance. So the limits take in each point
    that would be as good as the best if that had `UNSEEN` more errors: misses for a more lenient point, false alarms
    for a stricter one. A point counts if it may meet the minimum rates, by their exact limits, and the limits reach to
    one that surely does. `sizes` are the effective numbers of cases. This widening is this library's own.
    """
    from scipy.special import bdtr, bdtrc

    counts, place = np.rint(rates * sizes[:, None]), np.arange(rates.shape[1])
    (fpr, tpr), losses = rates, np.where(attainable, rule.losses(*rates), np.inf)
    first, last = np.flatnonzero(losses <= losses.min() + TIE)[[0, -1]]
    # For each minimum: the points that surely meet it, and those that may.
    sure, possible = np.ones((2, 2, len(place)), dtype=bool) & attainable
    minima = (rule.min_specificity, sizes[0] - counts[0]), (rule.min_sensitivity, counts[1])
    for side, (least, right) in enumerate(minima):
        if least is not None:
            sure[side] &= bdtrc(right - 1, int(sizes[side]), least) <= tail
            possible[side] &= bdtr(right, int(sizes[side]), least) > tail
    losses = np.where(possible.all(axis=0), rule.loss(1 - tpr, fpr, float), np.inf) - TIE
    stricter = losses <= rule.loss(1 - tpr[first], fpr[first] + UNSEEN / sizes[0], float)
    laxer = losses <= rule.loss(1 - tpr[last] + UNSEEN / sizes[1], fpr[last], float)
    strict = min(place[stricter].min(initial=first), place[sure[0]].max(initial=0))
    lenient = max(place[laxer].max(initial=last), place[sure[1]].min(initial=place[attainable][-1]))
    # The first point calls no case positive, and has no threshold to show.
    return np.array([np.maximum(np.minimum(limits[0], strict), min(first, 1)), np.maximum(limits[1], lenient)])


def _falls(curves: Curves) -> Array:
    """Flag the curves along which the threshold does not rise."""
    rank = curves.threshold().rank("dense").cast(pl.Int64).fill_null(strategy="forward").to_numpy()
    first, last = curves.lines.offsets[:-1], curves.lines.offsets[1:] - 1
    return ~(rank[np.minimum(first + 1, last)] < rank[last])


def _choices(counts: Array, attainable: Array, rule: Rule, settings: Settings, advance: Advance) -> Array:
    """Give each resample's best point, and how far its fpr and its tpr there lie above those of the data."""
    sizes = counts[:, -1:]
    rates, points = counts / sizes, _candidates(counts / sizes, sizes.ravel(), attainable, rule)
    steps = np.diff(counts[:, points], prepend=0, append=sizes).astype(np.int64)
    stratum, step = np.nonzero(steps)
    cases = Resampler(stratum, scramble(step), steps[stratum, step])
    # Each point's count is a running total over its class's steps, after a leading 0.
    sides = [(cases.kind[stratum == side], np.cumsum(steps[side, :-1] > 0)) for side in (0, 1)]

    def choose(drawn: Array) -> Array:
        totals = (np.cumsum(np.pad(drawn.take(kinds, axis=1), ((0, 0), (1, 0))), axis=1) for kinds, _ in sides)
        x, y = (total.take(at, axis=1) / size for total, (_, at), size in zip(totals, sides, sizes, strict=True))
        return best_of_each(x, y, points, rates, rule)

    return cases.bootstrap(choose, len(points), settings.resamples, settings.seed, advance)


def _candidates(rates: Array, sizes: Array, attainable: Array, rule: Rule) -> Array:
    """List the points that some resample could prefer. On a long curve they are few."""
    if rule.is_metric:
        return np.flatnonzero(attainable)
    x, y = STRAY / np.sqrt(sizes)
    at_best = rule.loss(np.maximum(1 - rates[1] - y, 0), np.maximum(rates[0] - x, 0), float)
    at_worst = rule.loss(1 - rates[1] + y, rates[0] + x, float)
    may_qualify, must_qualify = (rule.losses(rates[0], rates[1], (side * x, side * y)) < np.inf for side in (1, -1))
    return np.flatnonzero(
        attainable & may_qualify & (at_best <= at_worst[attainable & must_qualify].min(initial=np.inf))
    )
