import numpy as np
import pytest

from dfdiag.inference.core.pairs import Pairs
from dfdiag.kernels import segments
from dfdiag.kernels.dominance import weight_below


def by_pairs(time, status, score, count, weight, horizon):
    """Form every pair. Give the concordance, each row's share, and the part of that which comes through its weight."""
    positive = ((status == 1) & (time <= horizon))[:, None]
    outlasts = positive & ((time > time[:, None]) | ((time == time[:, None]) & (status == 0)))
    competed = positive & (status == 2) & (time <= time[:, None])
    first, second = (
        np.outer(count, count) * pairs
        for pairs in (outlasts * weight[:, None] ** 2, competed * np.outer(weight, weight))
    )
    outcome, total = (1 + np.sign(score[:, None] - score)) / 2, (first + second).sum()
    if not total:
        return np.nan, np.zeros(len(time)), np.zeros(len(time))
    theta = ((first + second) * outcome).sum() / total
    first, second = (pairs * (outcome - theta) / total for pairs in (first, second))
    both = second.sum(0) + second.sum(1)
    return theta, first.sum(0) + first.sum(1) + both, 2 * first.sum(1) + both


@pytest.mark.parametrize("seed", range(30))
def test_sums_equal_those_over_all_pairs(seed):
    rng = np.random.default_rng(seed)
    offsets = segments.from_lengths(rng.integers(40, size=rng.integers(1, 6)))
    n, group, horizon = offsets[-1], segments.owners(offsets), 6
    time, status = rng.integers(9, size=n), rng.integers(rng.integers(2, 4), size=n)
    order = np.lexsort((status == 0, time, group))
    time, status = time[order], status[order]
    score, weight = rng.integers(rng.choice([1, 4, 1000]), size=n), 1 + rng.random(n)
    # A heavy group must not cost the others their precision.
    count = rng.integers(1, 4, size=n) * np.where(group == 0, 1e12, 1)
    place = 20 * group + 2 * time + (status == 0)
    pairs = Pairs(offsets, place, (status == 1) & (time <= horizon), status == 2, score, count, weight)
    found = pairs.shares()
    for number in range(len(offsets) - 1):
        rows = group == number
        theta, *shares = by_pairs(time[rows], status[rows], score[rows], count[rows], weight[rows], horizon)
        np.testing.assert_allclose(pairs.estimate[number], theta, atol=1e-13)
        np.testing.assert_allclose([(count * share)[rows] for share in found], shares, atol=1e-13)


def test_weight_below_counts_half_of_a_tie():
    rng = np.random.default_rng(0)
    ranks, weights, limit = rng.integers(20, size=60), rng.random(60), rng.integers(40, size=80)
    start, stop = np.sort(rng.integers(61, size=(2, 80)), axis=0)
    expected = [weights[a:b] @ (1 + np.sign(k - ranks[a:b])) / 2 for k, a, b in zip(limit, start, stop, strict=True)]
    np.testing.assert_allclose(weight_below(ranks, weights, limit, start, stop), expected, atol=1e-13)
