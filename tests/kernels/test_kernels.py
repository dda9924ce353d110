from collections import Counter
from itertools import pairwise
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dfdiag.kernels import codes, counting, placements, segments, threads
from dfdiag.kernels.tally import Items
from tests import oracles
from tests.support import close

SCORES = {
    "float64": [-np.inf, -1.0, -0.0, 0.0, 2.5, np.inf],
    "int8": [-128, -127, 0, 126, 127],
    "uint64": [2**64 - 3, 2**64 - 2, 2**64 - 1],
    "int64": [-(2**63), -(2**63) + 1, -(2**63) + 5],
    "bool": [False, True],
}


def rows_of(tally):
    columns = (segments.owners(tally.offsets), tally.score, tally.positives, tally.negatives)
    return list(zip(*(column.tolist() for column in columns), strict=True))


@pytest.mark.parametrize("dtype", SCORES)
@given(data=st.data())
def test_every_strategy_gives_the_same_tally(dtype, data):
    rows = data.draw(st.lists(st.tuples(st.integers(0, 3), st.booleans(), st.sampled_from(SCORES[dtype])), min_size=1))
    group, positive, score = zip(*rows, strict=True)
    items = Items(4, np.array(group, dtype=np.uint8), np.array(positive), np.array(score, dtype=dtype))
    counts = Counter(rows)
    cells = sorted({(g, s) for g, _, s in rows}, key=lambda cell: (cell[0], -cell[1]))
    expected = [(g, s, counts[g, True, s], counts[g, False, s]) for g, s in cells]
    # Tiny blocks, so that they are cut and merged.
    with patch.object(threads, "CHUNK", 4), patch.object(counting, "ROWS_AT_ONCE", 3):
        tallies = [counting.tally(items), counting.by_sorting_rows(items), counting.by_sorting_values(items)]
        if dtype != "float64":
            tallies.append(counting.by_levels(items, *codes.span(items.score)))
    for tally in tallies:
        assert rows_of(tally) == expected


@pytest.mark.parametrize("n_groups", [1, 3, 128, 300])
@pytest.mark.parametrize("decimals", [0, 2, 12])
def test_long_inputs_agree_across_strategies_and_with_ranks(n_groups, decimals):
    from scipy.stats import rankdata

    rng = np.random.default_rng(n_groups)
    size = 2 * threads.CHUNK + 1234
    group, positive = rng.integers(n_groups, size=size), rng.random(size) < 0.3
    items = Items(n_groups, group, positive, np.round(rng.normal(positive), decimals))
    fast, general = counting.by_sorting_values(items), counting.by_sorting_rows(items)
    for name in ("offsets", "score", "positives", "negatives"):
        np.testing.assert_array_equal(getattr(fast, name), getattr(general, name))
    for g in {0, n_groups // 2, n_groups - 1}:
        own = positive[group == g]
        wins = rankdata(items.score[group == g])[own].sum() - own.sum() * (own.sum() + 1) / 2
        close(placements.area(fast)[g], wins / own.sum() / (~own).sum())


@pytest.mark.parametrize("tie", [0.0, 0.5])
@pytest.mark.parametrize("seed", range(5))
def test_placements_agree_with_counting_every_pair(seed, tie):
    rng = np.random.default_rng(seed)
    score, weight, positive = rng.choice(SCORES["float64"], 20), rng.random(20), np.arange(20) < 9
    tally, slot = counting.tally_and_slots(Items(1, np.zeros(20, dtype=int), positive, score, weight))
    expected = [sum(w * oracles.outcome(x, y, tie) for y, w in zip(score[9:], weight[9:], strict=True)) for x in score]
    close(placements.negatives_below(tally, tie)[slot], expected)


def test_a_heavy_group_does_not_blur_the_next_ones_running_total():
    totals = segments.running_total(np.array([1e18, 1e18, 1e18, 0.1, 0.2]), np.array([0, 3, 3, 5]))
    assert totals.tolist() == [1e18, 2e18, 3e18, 0.1, 0.1 + 0.2]


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("count", [3, segments.FEW_SEGMENTS + 10])
def test_search_is_searchsorted_in_each_segment(count, side):
    rng = np.random.default_rng(count)
    parts = [np.sort(rng.integers(6, size=rng.integers(9))) for _ in range(count)]
    offsets = segments.from_lengths(np.array([len(part) for part in parts]))
    segment, queries = np.repeat(np.arange(count), 8), np.tile(np.arange(-1, 7), count)
    expected = [offsets[g] + np.searchsorted(parts[g], query, side) for g, query in zip(segment, queries, strict=True)]
    assert segments.search(np.concatenate(parts), offsets, queries, segment, side).tolist() == expected


@pytest.mark.parametrize(("n_major", "n_minor"), [(1, 256), (16, 16), (256, 256), (2, 65536), (300, 70000)])
def test_codes_do_not_wrap_at_the_edge_of_their_type(n_major, n_minor):
    major, minor = np.array([0, n_major - 1, n_major - 1]), np.array([n_minor - 1, 0, n_minor - 1])
    coded, majors, minors = codes.combine(major, minor, n_minor)
    assert (majors[coded].tolist(), minors[coded].tolist()) == (major.tolist(), minor.tolist())
    assert codes.stable_order(minor, n_minor).tolist() == [1, 0, 2]


@pytest.mark.parametrize("lengths", [[0], [5], [4, 0, 5, 3], [40, 1, 1, 0, 1]])
@pytest.mark.parametrize("dtype", [float, np.int8])
def test_argsort_sorts_each_segment_within_itself(lengths, dtype):
    values, offsets = np.random.default_rng(0).integers(3, size=sum(lengths)).astype(dtype), np.cumsum([0, *lengths])
    order = segments.argsort(values, offsets)
    for start, stop in pairwise(offsets):
        assert sorted(order[start:stop]) == list(range(start, stop))
        assert values[order[start:stop]].tolist() == sorted(values[start:stop])


@pytest.mark.parametrize("spread", [0, 1e-14, 1e-9, 1])
@pytest.mark.parametrize("odd", [[], [0.0, -0.0, np.inf, -np.inf, 5e-324, -5e-324], [np.nan, -np.nan]])
def test_a_long_segment_of_floats_is_sorted_to_the_last_bit(spread, odd):
    rng = np.random.default_rng(0)
    size = 2 * segments.LONG_SEGMENT
    values = rng.permutation(np.append(rng.integers(-2, 3, size) + spread * rng.normal(size=size), odd * 3))[::-1]
    order = segments.argsort(values, np.array([0, len(values)]))
    np.testing.assert_array_equal(values[order], np.sort(values))
    np.testing.assert_array_equal(np.sort(order), np.arange(len(values)))
