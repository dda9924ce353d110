import math

import numpy as np
import polars as pl
import pytest

import dfdiag
from dfdiag.inference.intervals.score import Score
from tests.inference.cohorts.test_pairs import by_pairs
from tests.support import agrees, close, only, plain, same, shuffled

BOTH, HORIZON = ["concordance", "harrell_c"], 5
FOLLOWED = {"time": "time", "horizon": HORIZON, "censored": 0, "positive": 1}
NUMBERS = ["estimate", "se", "ci_low", "ci_high"]


def cohort(seed, n=90):
    """Simulate ties in time and in score, with competing events."""
    rng = np.random.default_rng(seed)
    time, truth = rng.integers(10, size=n), rng.choice(3, size=n, p=[0.3, 0.5, 0.2])
    scores = {name: rng.integers(8, size=n) - time // 2 for name in ("score", "other")}
    return pl.DataFrame({"time": time, "truth": truth, **scores})


def by_definition(frame, metric, score="score", horizon=HORIZON):
    """Give the estimate and each row's influence, from all the pairs and one step of censoring at a time."""
    time, status, score = (frame[name].to_numpy() for name in ("time", "truth", score))
    lost, weight = (status == 0) & (time < horizon) & (metric == "concordance"), np.ones(len(time))
    steps = [(time > at, (time > at) | (lost & (time == at))) for at in np.unique(time[lost])]
    for v, r in steps:
        weight[v] *= r.sum() / v.sum()
    theta, influence, carried = by_pairs(time, status, score, np.ones(len(time)), weight, horizon)
    for v, r in steps:
        influence = influence + carried[v].sum() * (r / r.sum() - v / v.sum())
    return theta, influence


def standard_error(influence, case=None):
    sums = influence if case is None else np.bincount(case, influence)
    return np.sqrt(len(sums) / (len(sums) - 1) * sums @ sums)


@pytest.mark.parametrize("metric", BOTH)
def test_each_group_equals_the_definition(backend, metric):
    frames = [cohort(seed).with_columns(site=seed) for seed in range(4)]
    found = backend(shuffled(pl.concat(frames))).diag.metrics(metric=metric, by="site", **FOLLOWED)
    for site, frame in enumerate(frames):
        row, (theta, influence) = only(found, site=site), by_definition(frame, metric)
        k = frame.filter(pl.col("time") <= HORIZON, truth=1).height
        limits = Score(np.array(theta), standard_error(influence), k, k - 1).limits(0.025)
        close([row[name] for name in NUMBERS], [theta, standard_error(influence), *limits], 1e-10)
        assert (row["interval"], row["n_positive"]) == ("score", k)


@pytest.mark.parametrize("metric", BOTH)
def test_a_case_adds_up_the_influence_of_its_rows(metric):
    frame = cohort(0).with_columns(case=pl.int_range(90) // 3)
    theta, influence = by_definition(frame, metric)
    row = only(frame.diag.metrics(metric=metric, **FOLLOWED))
    close([row["estimate"], row["se"]], [theta, standard_error(influence, frame["case"].to_numpy())])


@pytest.mark.parametrize("metric", BOTH)
def test_a_difference_subtracts_the_influences(backend, metric):
    frame = cohort(1)
    (one, first), (other, second) = (by_definition(frame, metric, score) for score in ("other", "score"))
    found = backend(frame).diag.compare("truth", ["score", "other"], metric=metric, reference="score", **FOLLOWED)
    row = only(found, kind="difference")
    close([row["estimate"], row["se"]], [one - other, standard_error(first - second)])
    assert (row["p_value"] < 0.05) == (row["ci_low"] > 0 or row["ci_high"] < 0)


def test_a_weight_counts_cases():
    frame = cohort(2, 40).with_columns(n=pl.int_range(40) % 4)
    repeated = frame[np.repeat(np.arange(40), frame["n"])]
    same(frame.diag.metrics(metric=BOTH, weight="n", **FOLLOWED), repeated.diag.metrics(metric=BOTH, **FOLLOWED))


def test_the_direction_reverses_the_scores():
    frame = cohort(3)
    lower = frame.with_columns(-pl.col("score")).diag.metrics(metric=BOTH, direction="lower", **FOLLOWED)
    same(lower.select(NUMBERS), frame.diag.metrics(metric=BOTH, **FOLLOWED).select(NUMBERS))


def test_with_all_events_at_one_time_it_is_the_auc():
    frame = cohort(4).with_columns(truth=pl.col("truth") % 2).with_columns(time=9 - 8 * pl.col("truth"))
    close(frame.diag.metrics(metric=BOTH, **FOLLOWED)["estimate"], [frame.diag.auc()["estimate"].item()] * 2)


def test_a_perfect_order_gives_1_with_limits_of_some_width():
    frame = cohort(5).with_columns(time=pl.int_range(90) / 10, truth=pl.col("truth") % 2, score=-pl.int_range(90))
    for row in frame.diag.metrics(metric=BOTH, **FOLLOWED).to_dicts():
        assert row["estimate"] == row["ci_high"] == 1 and row["se"] == 0 and 0.7 < row["ci_low"] < 0.9


@pytest.mark.parametrize("horizon", [20, math.inf])
def test_only_harrells_takes_a_horizon_past_the_follow_up(horizon):
    frame, past = cohort(6), FOLLOWED | {"horizon": horizon}
    theta, influence = by_definition(frame, "harrell_c", horizon=horizon)
    row = only(frame.diag.metrics(metric="harrell_c", **past))
    close([row["estimate"], row["se"]], [theta, standard_error(influence)])
    with pytest.warns(dfdiag.DataWarning, match="horizon"):
        both = frame.diag.metrics(metric=BOTH, **past)
    assert both["estimate"].to_list() == [None, row["estimate"]]


def test_with_no_event_by_the_horizon_there_is_no_estimate():
    frame = cohort(7).with_columns(pl.col("time") + 1)
    with pytest.warns(dfdiag.UndefinedWarning):
        found = frame.diag.metrics(metric=BOTH, **FOLLOWED | {"horizon": 0.5})
    assert found["estimate"].null_count() == 2


def test_under_five_events_give_no_limits():
    frame = cohort(8).with_columns(truth=pl.int_range(90) < 3, time=pl.int_range(90))
    with pytest.warns(dfdiag.WithheldWarning):
        found = frame.diag.metrics(metric=BOTH, time="time", horizon=HORIZON)
    assert (found["estimate"].null_count(), found["ci_low"].null_count()) == (0, 2)


@pytest.mark.parametrize("metric", BOTH)
@pytest.mark.parametrize("verb", ["metrics", "compare", "mrmc"])
def test_it_needs_times(metric, verb):
    ratings = dfdiag.simulate.ratings(3 if verb == "mrmc" else 1, 10, 10)
    with pytest.raises(dfdiag.InputError, match="time="):
        getattr(ratings.diag, verb)(metric=metric)


@pytest.mark.parametrize("time", ["time", "years"])
def test_paquid(study, backend, time):
    frame = backend(study("paquid/ratings").with_columns(years=pl.col("time").ceil()))
    columns, on = ("status", ["DSST", "MMSE"]), ["horizon", "modality", "metric"]
    asked = {"metric": BOTH, "time": time, "horizon": [5, 10], "censored": 0, "direction": "lower"}
    estimates, differences = (
        study(f"paquid/{name}").filter(pl.col("metric").is_in(BOTH), time=time) for name in ("metrics", "compare")
    )
    for name, positive in {"1": 1, "1 2": [1, 2]}.items():
        found = frame.diag.metrics(*columns, positive=positive, **asked)
        agrees(found, estimates.filter(positive=name), on, ["estimate", "se"])
    found = plain(frame.diag.compare(*columns, positive=1, reference="DSST", **asked)).filter(kind="difference")
    agrees(found, differences, on, ["estimate", "se"])
