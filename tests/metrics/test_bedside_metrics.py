"""Percent agreement, the discrimination slope and standardized net benefit."""

import numpy as np
import polars as pl
import pytest

import dfdiag
from tests.support import close, plain, same

RATES = {"ppa": "sensitivity", "npa": "specificity", "opa": "accuracy"}
READINGS = plain(dfdiag.simulate.ratings(seed=1)).with_columns(score=1 / (1 + (-pl.col("score")).exp()))
ONE_READER = READINGS.filter(pl.col("reader") == pl.col("reader").first())
GAP = dfdiag.Metric.of_ratings("gap", lambda truth, score: score[truth].mean() - score[~truth].mean())


@pytest.mark.parametrize(("frame", "verb"), [(ONE_READER, "metrics"), (ONE_READER, "compare"), (READINGS, "mrmc")])
def test_percent_agreement_is_a_rate_by_another_name(frame, verb):
    ours, rates = (getattr(frame.diag, verb)(metric=list(names), threshold=0.6) for names in (RATES, RATES.values()))
    same(ours.with_columns(pl.col("metric").replace(RATES)), rates)


def test_percent_agreement_is_labelled():
    found = pl.DataFrame({"tp": [45], "fp": [10], "tn": [90], "fn": [5]}).diag.metrics(metric=list(RATES))
    sides = ["Positive", "Negative", "Overall"]
    assert found.diag.table(percent=True).columns == [f"{side} percent agreement, % (95% CI)" for side in sides]
    assert "Positive percent agreement" in found.diag.plot().to_json()


@pytest.mark.parametrize("name", ["ppa", "npa"])
def test_percent_agreement_is_matched_to_readers(name):
    first = READINGS.filter(pl.col("modality") == pl.col("modality").first()).drop("modality")
    algorithm = first["reader"][0]
    ours, rate = (
        first.diag.standalone(algorithm=algorithm, metric=metric, threshold=0.6, matched=True, resamples=50)
        for metric in (name, RATES[name])
    )
    close(ours["estimate"], rate["estimate"])


def test_the_slope_and_its_jackknife_are_those_of_the_definition(backend):
    ours, plainly = (
        plain(backend(READINGS).diag.mrmc(metric=metric, limits="t")) for metric in ("discrimination_slope", GAP)
    )
    for column in ("estimate", "se", "p_value"):
        close(ours[column], plainly[column], 1e-9)


@pytest.mark.parametrize("stated", [{}, {"prevalence": 0.2}])
def test_standardized_net_benefit_is_net_benefit_over_the_prevalence(stated):
    found = ONE_READER.diag.metrics(metric=["net_benefit", "standardized_net_benefit"], threshold=0.6, **stated)
    benefit, standardized = found["estimate"].to_numpy().reshape(-1, 2).T
    close(standardized, benefit / stated.get("prevalence", ONE_READER["truth"].mean()))


def test_standardized_net_benefit_needs_a_diseased_case():
    with pytest.warns(dfdiag.UndefinedWarning):
        found = pl.DataFrame({"truth": [0, 0], "score": [0.2, 0.9]}).diag.metrics(
            metric="standardized_net_benefit", threshold=0.5
        )
    assert found["estimate"].item() is None


def test_the_slope_of_a_partly_verified_cohort_weighs_each_stratum():
    rng = np.random.default_rng(0)
    score, site = rng.random(400), np.arange(400) % 2
    truth, seen = rng.random(400) < score, (site == 0) | (np.arange(400) % 8 == 1)
    frame = pl.DataFrame({"truth": truth, "score": score, "site": site})
    frame = frame.with_columns(truth=pl.when(pl.Series(seen)).then("truth"))
    found = frame.diag.metrics(metric="discrimination_slope", verified_by="site").row(0, named=True)
    diseased, normal = (np.average(score, weights=(1 + 3 * site) * seen * side) for side in (truth, ~truth))
    close(found["estimate"], diseased - normal)
    assert found["ci_low"] < found["estimate"] < found["ci_high"]


@pytest.mark.parametrize(
    "asked", [{"metric": "discrimination_slope"}, {"metric": "standardized_net_benefit", "threshold": 0.4}]
)
def test_under_censoring_the_lower_arm_is_the_longer_and_gives_the_goal_its_p(asked):
    rng = np.random.default_rng(0)
    score = rng.random(200)
    frame = pl.DataFrame({"truth": rng.random(200) < score, "score": score, "time": 2 * rng.random(200)})
    asked = asked | {"time": "time", "horizon": 1}
    estimate, low, high = frame.diag.metrics(**asked).select("estimate", "ci_low", "ci_high").row(0)
    assert estimate - low > high - estimate > 0
    close(frame.diag.metrics(**asked, goal=low)["p_goal"], [0.025], 1e-6)
