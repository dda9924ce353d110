"""Wins in two orders at once, against every pair written out."""

import numpy as np
import pytest

from dfdiag.kernels import dominance, segments
from tests.support import close


@pytest.mark.parametrize("size", [0, 1, 63, 64, 65, 128, 4096, 5000])
@pytest.mark.parametrize("has_bit_counts", [True, False])
def test_ranks_are_counted_below_a_limit_and_before_a_stop(size, has_bit_counts, monkeypatch):
    if not has_bit_counts:
        monkeypatch.delattr(np, "bitwise_count", raising=False)
    rng = np.random.default_rng(size)
    ranks, (limit, stop) = rng.permutation(size), np.c_[rng.integers(size + 1, size=(2, 200)), [size, size], [0, size]]
    expected = [np.count_nonzero(ranks[:end] < most) for most, end in zip(limit, stop, strict=True)]
    assert dominance.count_below(ranks, limit, stop).tolist() == expected


@pytest.mark.parametrize("levels", [3, 40, 2000])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("tie", [0.0, 0.5])
def test_joint_wins_are_the_sums_over_all_pairs(levels, weighted, tie):
    rng = np.random.default_rng(levels)

    def rows(sizes):
        group = np.repeat(np.arange(len(sizes)), sizes)
        one, other = rng.integers(levels, size=(2, len(group))) + group * levels
        weight = rng.random(len(group)) if weighted else None
        return group, dominance.Ranked(segments.from_lengths(sizes), (np.sort(one), other), weight)

    (group, positives), (other_group, negatives) = rows([70, 0, 9, 50]), rows([90, 5, 0, 130])
    mass = (group[:, None] == other_group) * (np.outer(positives.weight, negatives.weight) if weighted else 1)
    one, other = (
        (own[:, None] > theirs) + tie * (own[:, None] == theirs)
        for own, theirs in zip(positives.ranks, negatives.ranks, strict=True)
    )
    expected = [np.bincount(group, (mass * won).sum(axis=1)) for won in (one * other, one, other)]
    close(dominance.joint_wins(positives, negatives, tie), expected)
