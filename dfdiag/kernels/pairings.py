"""All that an area and DeLong's variance need, as a few sums that can be made in pieces and joined."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from dfdiag.kernels import segments, threads
from dfdiag.kernels.arrays import Array, ratio, sum_by
from dfdiag.kernels.tally import Tally


class Pairings(NamedTuple):
    """An entry for each group, or for each piece of one. A piece holds all of a group's scores in some range."""

    group: Array
    n_positive: Array
    n_negative: Array
    # The pairs in which the positive wins.
    wins: Array
    # The sums of squares, about their mean, of how many negatives each positive beats, and of the reverse.
    positives_spread: Array
    negatives_spread: Array

    @property
    def area(self) -> Array:
        return np.minimum(ratio(self.wins, self.n_positive * self.n_negative), 1.0)

    @property
    def variance_parts(self) -> Array:
        """The positives' and the negatives' parts of DeLong's variance; NaN unless each class has two cases."""
        m, n = self.n_positive, self.n_negative
        parts = ratio(self.positives_spread, m * (m - 1) * n * n), ratio(self.negatives_spread, n * (n - 1) * m * m)
        return np.where((m > 1) & (n > 1), parts, np.nan)


def _mean(total: Array, count: Array) -> Array:
    return total / np.where(count > 0, count, 1)


def joined(parts: Iterable[Pairings], n_groups: int) -> Pairings:
    """Join each group's pieces, which come from the highest scores down, adding the pairs between them."""
    columns = [np.concatenate(column) for column in zip(*parts, strict=True)]
    order = np.argsort(columns[0], kind="stable")
    group, m, n, wins, m_spread, n_spread = (column[order] for column in columns)
    offsets, (all_m, all_n) = segments.from_owners(group, n_groups), (sum_by(group, v, n_groups) for v in (m, n))
    above, below = segments.running_total(m, offsets) - m, all_n[group] - segments.running_total(n, offsets)
    all_wins = sum_by(group, wins + n * above, n_groups)
    spreads = (
        sum_by(group, within + count * (_mean(wins, count) + outside - _mean(all_wins, total)[group]) ** 2, n_groups)
        for within, count, outside, total in ((m_spread, m, below, all_m), (n_spread, n, above, all_n))
    )
    return Pairings(np.arange(n_groups), all_m, all_n, all_wins, *spreads)


def of_tally(tally: Tally, tie: float) -> Pairings:
    """A long tally is cut into pieces that fit in cache."""
    n_rows = len(tally.score)
    if n_rows <= threads.CHUNK:
        return _of_counts(np.arange(tally.n_groups), tally.positives, tally.negatives, tally.offsets, tie)

    def within(rows: slice) -> Pairings:
        start, stop = rows.start, min(rows.stop, n_rows)
        first, end = np.searchsorted(tally.offsets, [start + 1, stop])
        offsets = np.concatenate([[start], tally.offsets[first:end], [stop]]) - start
        group = np.arange(first - 1, first - 2 + len(offsets))
        return _of_counts(group, tally.positives[rows], tally.negatives[rows], offsets, tie)

    return joined(threads.over_chunks(within, n_rows), tally.n_groups)


def _of_counts(group: Array, positives: Array, negatives: Array, offsets: Array, tie: float) -> Pairings:
    tp, fp = (segments.running_total(counts, offsets) for counts in (positives, negatives))
    m, n = segments.last(tp, offsets), segments.last(fp, offsets)
    beaten_by, beats = tp + positives * (tie - 1.0), segments.spread(n, offsets) - fp + negatives * tie
    wins = segments.total(beaten_by * negatives, offsets)
    spreads = (
        segments.total(counts * (placement - segments.spread(_mean(wins, total), offsets)) ** 2, offsets)
        for counts, placement, total in ((positives, beats, m), (negatives, beaten_by, n))
    )
    return Pairings(group, m, n, wins, *spreads)


def of_untied(group: Array, beats: Array, offsets: Array, n_negative: Array) -> Pairings:
    """Start from how many negatives each positive beats, in ascending segments, where no pair is tied."""
    m, n, beats = np.diff(offsets).astype(np.float64), n_negative.astype(np.float64), beats.astype(np.float64)
    wins = segments.total(beats, offsets)

    def each(values: Array) -> Array:
        return values if len(group) == 1 else segments.spread(values, offsets)

    # The negatives just below the k-th positive from the top are beaten by k, and those above them all by none.
    from_the_top, just_below = each(offsets[1:]) - np.arange(len(beats), dtype=np.float64), np.diff(beats, prepend=0)
    starts = offsets[:-1][m > 0]
    just_below[starts] = beats[starts]
    of_positives = (beats - each(_mean(wins, m))) ** 2
    of_negatives = just_below * (from_the_top - each(_mean(wins, n))) ** 2
    unbeaten = (n - segments.last(beats, offsets)) * _mean(wins, n) ** 2
    return Pairings(
        group, m, n, wins, segments.total(of_positives, offsets), segments.total(of_negatives, offsets) + unbeaten
    )
