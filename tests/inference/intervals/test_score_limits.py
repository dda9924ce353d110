"""The default limits of areas, against their definition, and what they promise on any data."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

import dfdiag
from dfdiag.inference.intervals.score import UNSEEN, Score, ScoreMover
from tests.support import close, only, plain, same

STUDY = dfdiag.simulate.ratings(1, 70, 18, auc=(0.85, 0.93, 0.9), levels=7).drop("reader")


def placements(frame):
    x, y = (frame.filter(pl.col("truth") == side).sort("case")["score"].to_numpy() for side in (1, 0))
    wins = (x[:, None] > y) + (x[:, None] == y) / 2
    return wins.mean(axis=1), wins.mean(axis=0)


def solved(area, se, k, df, tail=0.025):
    """Solve (A - p)² = t²p(1 - p)/n numerically."""
    n = (area * (1 - area) + UNSEEN / k) / (se**2 + UNSEEN / k**2)

    def excess(p):
        return (area - p) ** 2 - stats.t.isf(tail, df) ** 2 * p * (1 - p) / n

    return [optimize.brentq(excess, *ends, xtol=1e-14) for ends in ((0, area), (area, 1))]


def by_definition(frame, tail=0.025):
    sides = placements(frame)
    parts, sizes = np.array([side.var(ddof=1) / len(side) for side in sides]), np.array([len(side) for side in sides])
    df = max(sizes.min() - 1, parts.sum() ** 2 / (parts**2 / (sizes - 1)).sum())
    return sides[0].mean(), parts.sum() ** 0.5, *solved(sides[0].mean(), parts.sum() ** 0.5, sizes.min(), df, tail)


@pytest.mark.parametrize("level", [0.8, 0.95])
def test_one_area_solves_the_score_equation(level, backend):
    frame = STUDY.filter(modality="B")
    row = only(backend(frame.rename({"score": "psa"})).diag.auc(score="psa", level=level))
    close([row[name] for name in ("estimate", "se", "ci_low", "ci_high")], by_definition(frame, (1 - level) / 2))
    assert row["interval"] == "score"


def test_a_difference_recovers_its_limits_from_the_two_areas(backend):
    frames = [STUDY.filter(modality=name) for name in "BA"]
    (a, a_se, a_low, a_high), (b, b_se, b_low, b_high) = map(by_definition, frames)
    variance = sum((one - other).var(ddof=1) / len(one) for one, other in zip(*map(placements, frames), strict=True))
    r = (a_se**2 + b_se**2 - variance) / (2 * a_se * b_se)

    def reach(x, y):
        return max(x * x + y * y - 2 * r * x * y, stats.norm.isf(0.025) ** 2 * max(variance, UNSEEN / 18**2)) ** 0.5

    row = only(backend(STUDY).diag.compare(reference="A"), kind="difference", modality="B")
    close([row["ci_low"], row["ci_high"]], [a - b - reach(a - a_low, b_high - b), a - b + reach(a_high - a, b - b_low)])
    at_its_p = only(STUDY.diag.compare(reference="A", level=1 - row["p_value"]), kind="difference", modality="B")
    close(min(abs(at_its_p["ci_low"]), abs(at_its_p["ci_high"])), 0, 1e-9)


def test_three_areas_get_hotellings_test():
    sides = zip(*(placements(STUDY.filter(modality=name)) for name in "ABC"), strict=True)
    diseased, normal = map(np.array, sides)
    covariance = np.cov(diseased) / 18 + np.cov(normal) / 70 + np.eye(3) * UNSEEN / 18**2
    contrast = np.array([[1, -1, 0], [1, 0, -1]])
    gaps = contrast @ diseased.mean(axis=1)
    f = gaps @ np.linalg.solve(contrast @ covariance @ contrast.T, gaps) * 16 / (2 * 17)
    row = only(STUDY.diag.compare(), kind="global")
    close([row["statistic"], row["df"], row["p_value"]], [f, 16, stats.f.sf(f, 2, 16)], 1e-10)


def test_perfect_areas_have_limits_that_rest_on_the_smaller_class():
    perfect = Score(np.ones(1), np.zeros(1), np.array([25.0]), 24.0, unseen=0.5)
    t = stats.t.isf(0.025, 24)
    close(np.ravel(perfect.limits(0.025)), [25 / (25 + t * t), 1])
    close(np.ravel(ScoreMover(perfect, perfect, np.zeros(1)).limits(0.025)), np.array([-1, 1]) * t * t / (25 + t * t))


def test_repeating_a_cases_rows_adds_nothing_and_frequencies_count_as_cases():
    frame, limits = STUDY.filter(modality="A"), ["se", "ci_low", "ci_high"]
    same(pl.concat([frame] * 3).diag.auc()[limits], frame.diag.auc()[limits])
    same(frame.group_by("truth", "score").len().diag.auc(weight="len")[limits], frame.diag.auc()[limits])


def test_an_unseen_case_may_be_as_heavy_as_any_unless_sampling_went_by_class():
    frame = pl.DataFrame({"truth": [1] * 20 + [0] * 100, "score": range(120, 0, -1)})

    def lower_limit(weights):
        return frame.with_columns(w=np.array(weights)).diag.auc(weight="w", weight_type="sampling")["ci_low"].item()

    for weights, k in (([1] * 20 + [5] * 100, 20), ([1] * 40 + [5] * 80, 20 / 5)):
        close(lower_limit(weights), k / (k + stats.t.isf(0.025, k - 1) ** 2))


@given(st.integers(0, 10_000), st.sampled_from([0.0, 1.0, 3.0, 9.0, -9.0]), st.sampled_from([0.8, 0.95]))
def test_limits_p_values_and_verdicts_agree_on_any_data(seed, shift, level):
    rng, groups, size = np.random.default_rng(seed), 20, 12
    truth = np.tile(np.arange(size) < rng.integers(2, 11), groups)
    scores = {name: (shift * truth + rng.normal(size=len(truth))).round() for name in "ab"}
    frame, tail = pl.DataFrame({"site": np.arange(len(truth)) // size, "truth": truth, **scores}), (1 - level) / 2
    options = {"score": ["a", "b"], "by": "site", "level": level}
    areas = frame.diag.auc(**options, goal=0.6)
    gaps = plain(frame.diag.compare(**options, reference="a", margin=0.3)).filter(kind="difference")
    for result, least in ((areas, 0), (gaps, -1)):
        low, estimate, high = (result[name] for name in ("ci_low", "estimate", "ci_high"))
        assert ((least <= low) & (low <= estimate) & (estimate <= high) & (high <= 1) & (low < high)).all(
            ignore_nulls=False
        )
    assert areas["meets_goal"].to_list() == (areas["p_goal"] < tail).to_list() == (areas["ci_low"] > 0.6).to_list()
    assert (gaps["p_value"] < 2 * tail).to_list() == ((gaps["ci_low"] > 0) | (gaps["ci_high"] < 0)).to_list()
    assert gaps["noninferior"].to_list() == (gaps["ci_low"] > -0.3).to_list()
