"""The worked values of one test's whole study, on the aSAH data."""

import polars as pl
import pytest

import dfdiag
from tests.real_studies.test_classifiers import RISK
from tests.support import agrees, close, only, plain

POOR = {"truth": "outcome", "positive": "Poor"}
INPUTS = ["expected", "goal", "width", "versus", "correlation", "discordant", "margin", "prevalence"]


@pytest.fixture
def asah(study, backend):
    return backend(study("asah/ratings").with_columns(w=1 + pl.col("case") % 4))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"metric": "sensitivity", "threshold": 0.22, "goal": 0.5}, 0.04290639),
        ({"metric": "sensitivity", "threshold": 0.22, "goal": 0.5, "interval": "exact"}, 0.0586376),
        ({"goal": 0.6, "interval": "delong"}, 0.00549557),
        ({"goal": 0.6, "interval": "logit"}, 0.01169175),
    ],
)
def test_a_goal(options, expected, asah):
    close(asah.diag.metrics(**POOR, score="s100b", **options)["p_goal"], [expected], 5e-8)


def test_adjusted_p_values(asah):
    tests = asah.diag.compare(**POOR, score=["wfns", "s100b", "ndka"], interval="delong")
    close(plain(tests.diag.adjust())["p_adjusted"].drop_nulls(), [0.16429518, 0.01543674, 0.05435156], 1e-8)
    close(plain(tests.diag.adjust("bh"))["p_adjusted"].drop_nulls(), [0.16429518, 0.01543674, 0.04076367], 1e-8)


def test_plans(study):
    for row in study("asah/plans").to_dicts():
        size = {"n_cases": row["n_cases"]} if row["call"] == "power" else {}
        found = only(getattr(dfdiag.plan, row["call"])(row["metric"], **{name: row[name] for name in INPUTS}, **size))
        close(
            *([side[name] for name in ("n_positive", "n_negative", "n_cases", "power")] for side in (found, row)), 1e-9
        )


def test_sampling_weights(asah, study):
    expected = study("asah/weighted")
    options = {"weight": "w", "weight_type": "sampling"}
    for (metric,), rows in expected.group_by("metric"):
        interval = "logit" if metric == "auc" else "wilson"
        cut = {} if metric == "auc" else {"threshold": {"s100b": 0.22, "wfns": 3}}
        found = asah.diag.metrics(**POOR, score=["s100b", "wfns"], metric=metric, interval=interval, **options, **cut)
        agrees(found, rows, ["modality", "metric"], ["estimate", "se", "ci_low", "ci_high"])


@pytest.mark.parametrize(
    ("band", "expected"), [("pointwise", [0.42426782, 0.77350374]), ("simultaneous", [0.3310268, 0.83958214])]
)
def test_bands(band, expected, asah):
    row = only(asah.diag.roc(**POOR, score="wfns", band=band), threshold=4)
    close([row["tpr_low"], row["tpr_high"]], expected, 1e-8)


def test_the_worked_limits_of_ece_and_of_an_icc(study):
    ece = only(study("risk/ratings").diag.metrics(**RISK, metric="ece"), modality="overconfident")
    icc = only(study("vandyke/ratings").diag.agreement("rating", metric="icc_2_1"), modality=1)
    close([ece["ci_low"], ece["ci_high"]], [0.06230998, 0.14758233], 1e-8)
    close([icc["ci_low"], icc["ci_high"]], [0.62014654, 0.78872475], 1e-8)


def test_a_validated_cutoff(asah):
    row = only(asah.diag.roc(**POOR, score="s100b").diag.cutoff(validate=True, interval="bootstrap"))
    assert [row["sensitivity_corrected"], row["specificity_corrected"]] == pytest.approx([0.608, 0.797], abs=0.006)
    assert 0.12 <= row["threshold_low"] <= 0.16 and 0.49 <= row["threshold_high"] <= 0.52


@pytest.mark.parametrize(
    ("options", "statistic", "p_value"),
    [({"score": ["s100b", "wfns"]}, 614.272727, 0.020), ({"score": "s100b", "modality": "gender"}, 0.04166446, 0.60)],
)
def test_whole_curves(options, statistic, p_value, asah):
    row = only(asah.diag.compare(**POOR, metric="roc", **options))
    assert row["statistic"] == pytest.approx(statistic, rel=1e-7) and row["estimate"] is None
    assert row["p_value"] == pytest.approx(p_value, abs=3 * (p_value * (1 - p_value) / 2000) ** 0.5)
