"""Censored follow-up in the Paquid cohort, and partial verification in Cecil's patients."""

import polars as pl
import pytest

from dfdiag.inference.intervals.score import Score
from tests.support import agrees, close, only, plain

NUMBERS = ["estimate", "se", "ci_low", "ci_high"]
FOLLOW_UP = {"horizon": [5, 10], "censored": 0, "positive": 1}
STRATA = ["test", "test old", "test male old"]


@pytest.fixture
def paquid(study):
    return study("paquid/ratings").with_columns(years=pl.col("time").ceil())


@pytest.fixture
def cecil(study):
    return study("cecil/counts").with_columns(points=2 * pl.col("test") + pl.col("male") + pl.col("old"))


@pytest.fixture
def as_in_the_answers(monkeypatch):
    """The answers' areas have λ = 1/2, and k - 1 degrees of freedom."""

    def side(self):
        return Score(self.estimate, self.se, self.size, self.size - 1, 0.5)

    monkeypatch.setattr("dfdiag.inference.cohorts.losses.limits.OfAreas.side", side)


@pytest.mark.usefixtures("as_in_the_answers")
@pytest.mark.parametrize("time", ["time", "years"])
def test_areas_at_a_horizon(study, backend, paquid, time):
    frame, how = backend(paquid), FOLLOW_UP | {"time": time, "direction": "lower"}
    expected = study("paquid/metrics").filter(time=time, metric="auc")
    agrees(frame.diag.auc("status", ["DSST", "MMSE"], **how), expected, ["horizon", "modality"], NUMBERS)
    tests = frame.diag.compare("status", ["DSST", "MMSE"], reference="DSST", **how)
    expected = study("paquid/compare").filter(time=time, metric="auc")
    agrees(tests, expected, ["horizon", "modality", "versus"], [*NUMBERS, "p_value"])


@pytest.mark.parametrize("time", ["time", "years"])
def test_risks_at_a_horizon(study, backend, paquid, time):
    expected = study("paquid/metrics").filter(time=time, modality="risk")
    asked = {"metric": expected["metric"].unique().to_list(), "threshold": 0.2}
    found = backend(paquid).diag.metrics("status", "risk", time=time, **FOLLOW_UP, **asked)
    agrees(found, expected, ["horizon", "metric"], NUMBERS)


@pytest.mark.usefixtures("as_in_the_answers")
@pytest.mark.parametrize("strata", STRATA)
def test_partly_verified_estimates(study, backend, cecil, strata):
    how = {"verified_by": strata.split(), "weight": "n"}
    for (score,), expected in study("cecil/metrics").filter(verified_by=strata).group_by("modality"):
        found = backend(cecil).diag.metrics("disease", score, metric=expected["metric"].to_list(), **how)
        agrees(found, expected, ["metric"], NUMBERS)


@pytest.mark.usefixtures("as_in_the_answers")
def test_partly_verified_differences(study, backend, cecil):
    for row in study("cecil/compare").to_dicts():
        how = {"verified_by": row["verified_by"].split(), "weight": "n", "metric": row["metric"], "reference": "test"}
        found = only(plain(backend(cecil).diag.compare("disease", [row["modality"], "test"], **how)), kind="difference")
        close(*([one[name] for name in [*NUMBERS, "p_value"]] for one in (found, row)), 1e-9)
