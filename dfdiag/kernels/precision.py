"""Summaries of a precision-recall curve. `n_positive` also counts the positives that have no score."""

import numpy as np

from dfdiag.kernels import segments
from dfdiag.kernels.arrays import Array, ratio
from dfdiag.kernels.tally import Tally

# COCO's own floats. Ten of them exceed their hundredth, and its published figures depend on that.
RECALLS = np.linspace(0, 1, 101)


def _at_hits(tally: Tally) -> tuple[Array, Array, Array, Array]:
    """Give the rows at which recall rises, their offsets by group, and their true positives and precision."""
    rows = np.flatnonzero(tally.positives != 0)
    offsets = np.searchsorted(rows, tally.offsets)
    tp = segments.running_total(tally.positives[rows], offsets)
    return rows, offsets, tp, tp / (tp + segments.running_total(tally.negatives, tally.offsets)[rows])


def average_precision(tally: Tally, n_positive: Array) -> Array:
    """Give the average precision: the sum, over the curve's points, of the rise in recall times the precision."""
    rows, offsets, _, precision = _at_hits(tally)
    return ratio(segments.total(tally.positives[rows] * precision, offsets), n_positive)


def interpolated_precision(tally: Tally, n_positive: Array) -> Array:
    """Average, over the `RECALLS`, the best precision at that recall or above."""
    _, offsets, tp, precision = _at_hits(tally)
    group, best = segments.owners(offsets), np.zeros((tally.n_groups, len(RECALLS)))
    reached = np.searchsorted(RECALLS, tp / n_positive[group], "right") - 1
    np.maximum.at(best.ravel(), group * len(RECALLS) + reached, precision)
    return np.where(n_positive > 0, np.maximum.accumulate(best[:, ::-1], axis=1).mean(axis=1), np.nan)
