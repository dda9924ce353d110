"""Confidence bands for empirical curves.

Each point gets a confidence ellipse on the scales that stabilise the variance of its coordinates: the arcsine root of a
rate, and the root of a count of false marks. The band is the envelope of those ellipses.
"""

from collections.abc import Callable

import numpy as np

from dfdiag.errors import check_choice
from dfdiag.findings.items import froc_trace
from dfdiag.inference.core.distributions import bisect
from dfdiag.inference.core.independence import groups_with_intervals
from dfdiag.inference.core.sample import Sample
from dfdiag.inference.core.settings import Settings
from dfdiag.kernels import segments, threads
from dfdiag.kernels.arrays import Array, ratio, sum_by
from dfdiag.kernels.polylines import Polylines
from dfdiag.kernels.tally import Items, Tally
from dfdiag.metrics.statistics import Study
from dfdiag.schema.findings import UNMARKED

ANGLES = np.radians(np.arange(0, 91, 15))
# Moves every point's rate up (1) or down (-1), by this many standard errors for each group.
Mover = Callable[[int, Array], Array]


def bands(study: Study, items: Items, band: str, settings: Settings, *, froc: bool = False) -> dict[str, object]:
    """Give the columns `tpr_low, tpr_high, interval, ci_level` for the points of the items' curves."""
    check_choice("band", band, ["pointwise", "simultaneous"])
    allowed = groups_with_intervals(study)
    sample = Sample(study, items, by_case=allowed.any() and study.clustered)
    tally, clustered = sample.tally, allowed.any() and study.clustered
    curves = froc_trace(tally) if froc else tally.trace()
    curve = segments.owners(curves.offsets)
    n_positive = tally.n_positive / (_design_effect(sample, True) if clustered else 1)
    if froc:
        n_negative, move_x = n_positive, _count_mover(sample, curves.fp, curve)
    else:
        n_negative = tally.n_negative / (_design_effect(sample, False) if clustered else 1)
        move_x = _rate_mover(curves.x, n_negative, curve)
    move_y, smaller = _rate_mover(curves.y, n_positive, curve), np.minimum(n_positive, n_negative)
    radius = np.full(len(smaller), settings.z) if band == "pointwise" else _radius(smaller, settings.level)
    usable = (allowed & curves.defined)[curve]

    def limit(side: int) -> Array:
        envelope = np.full(len(curve), 1.0 if side < 0 else 0.0)
        for angle in ANGLES:
            x, y = move_x(-side, radius * np.cos(angle)), move_y(side, radius * np.sin(angle))
            moved = _closed(Polylines(curves.offsets, np.nan_to_num(x), np.nan_to_num(y)), to_the_corner=not froc)
            heights = moved.locate(np.nan_to_num(curves.x), curve, top=side > 0).read(moved.y)
            envelope = np.minimum(envelope, heights) if side < 0 else np.maximum(envelope, heights)
        return np.where(usable, envelope, np.nan)

    low, high = threads.each(limit, (-1, 1), len(curve))
    return {"tpr_low": low, "tpr_high": high, "interval": band, "ci_level": float(settings.level)}


def _rate_mover(rate: Array, size: Array, curve: Array) -> Mover:
    angle = np.arcsin(np.sqrt(np.minimum((rate * size[curve] + 0.5) / (size[curve] + 1), 1)))

    def move(side: int, errors: Array) -> Array:
        moved = np.sin(np.clip(angle + (side * errors / (2 * np.sqrt(size + 1)))[curve], 0, np.pi / 2)) ** 2
        return np.where(rate >= 1, 1.0, moved) if side > 0 else np.where(rate <= 0, 0.0, moved)

    return move


def _count_mover(sample: Sample, false_marks: Array, curve: Array) -> Mover:
    """False marks are Poisson counts, but more spread out if they cluster in some cases."""
    case_index = sample.case_index
    per_case = sample.by_case(~sample.positive & (sample.tally.score[sample.slot] != UNMARKED))
    n_cases = case_index.total(np.ones(case_index.size))
    mean = ratio(case_index.total(per_case), n_cases)
    spread = np.fmax(ratio(case_index.total((per_case - case_index.spread(mean)) ** 2), (n_cases - 1) * mean), 1)
    root, scale = np.sqrt(false_marks / spread[curve] + 0.5), ratio(spread, n_cases)[curve]

    def move(side: int, errors: Array) -> Array:
        moved = scale * np.maximum(root + side * errors[curve] / 2, 0) ** 2
        return moved if side > 0 else np.where(false_marks == 0, 0.0, moved)

    return move


def _design_effect(sample: Sample, positive: bool) -> Array:
    """Say how much more a class's ranks vary between cases than independent rows' would; at least 1."""
    tally: Tally = sample.tally
    counts, total = (tally.positives, tally.n_positive) if positive else (tally.negatives, tally.n_negative)
    centred = segments.running_total(counts, tally.offsets) - counts / 2 - segments.spread(total, tally.offsets) / 2
    by_case = sample.case_index.total(sample.by_case(sample.positive == positive, centred) ** 2)
    return np.fmax(ratio(by_case, sum_by(segments.owners(tally.offsets), counts * centred**2, tally.n_groups)), 1)


def _radius(size: Array, level: float) -> Array:
    """Give the critical value r of a simultaneous band, from the largest value of a standardised Brownian bridge.

    It solves φ(r) ((r - 1/r) L + 4/r) = 1 - level, with L = 2 log(1 + size/10). Miller and Siegmund (1982),
    Biometrics 38:1011.
    """
    length = 2 * np.log1p(size / 10)

    def excess(radius: Array) -> Array:
        return np.exp(-(radius**2) / 2) / np.sqrt(2 * np.pi) * ((radius - 1 / radius) * length + 4 / radius) - 1 + level

    return bisect(excess, np.ones(len(size)), np.full(len(size), 10.0))


def _closed(lines: Polylines, *, to_the_corner: bool) -> Polylines:
    """Start each line at the origin, and perhaps end it at (1, 1)."""
    step = 1 + to_the_corner
    offsets = lines.offsets + step * np.arange(lines.count + 1)
    inner = np.arange(len(lines.x)) + segments.spread(1 + step * np.arange(lines.count), lines.offsets)
    x, y = np.ones((2, offsets[-1]))
    x[offsets[:-1]], y[offsets[:-1]], x[inner], y[inner] = 0.0, 0.0, lines.x, lines.y
    return Polylines(offsets, x, y)
