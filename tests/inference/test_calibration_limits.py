"""The limits of the expected calibration error, of clustered bins, and of a validated cutoff."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

from dfdiag import WithheldWarning
from tests.support import close, only, plain, same

RISK = np.linspace(0.03, 0.97, 300)
RISKS = pl.DataFrame({"case": np.arange(300), "truth": np.random.default_rng(0).random(300) < RISK**2, "score": RISK})


def limits(row):
    return [row["ci_low"], row["ci_high"]]


def test_the_limits_of_ece_follow_their_definition(backend):
    row = only(backend(RISKS).diag.metrics(metric="ece", bins=3, goal=0.25))
    y, p = (RISKS[name].to_numpy().reshape(3, -1) for name in ("truth", "score"))
    v, z = np.maximum(((y - p) ** 2).sum(axis=1), (p * (1 - p)).sum(axis=1)), stats.norm.isf(0.025)
    ece, se = np.abs((y - p).sum(axis=1)).sum() / 300, np.sqrt(v.sum()) / 300
    low = ece - stats.halfnorm.mean() * np.sqrt(v).sum() / 300 - z * stats.halfnorm.std() * se
    close([*limits(row), row["se"], row["p_goal"]], [low, ece + z * se, se, stats.norm.cdf((ece - 0.25) / se)])
    assert row["interval"] == "bound" and low > 0


def test_only_the_clustered_group_lacks_limits_of_ece():
    both = pl.concat([RISKS.with_columns(site=0), RISKS.with_columns(pl.col("case") // 2, site=1)])
    with pytest.warns(WithheldWarning, match="site=1.*clustered"):
        found = both.diag.metrics(metric="ece", by="site")
    same(found[0].drop("site"), RISKS.diag.metrics(metric="ece"))
    assert found[1].select("se", "ci_low", "ci_high").row(0) == (None,) * 3


def test_a_difference_in_ece_is_not_tested(backend):
    two = RISKS.with_columns(better=pl.col("score") ** 2)
    with pytest.warns(WithheldWarning, match="no limits or p value"):
        found = plain(backend(two).diag.compare(score=["score", "better"], metric="ece", interval="bound"))
    each, gap = found.filter(kind="modality"), only(found, kind="difference")
    close(abs(gap["estimate"]), np.ptp(each["estimate"].to_numpy()))
    assert [*limits(gap), gap["p_value"]] == [None] * 3 and each["ci_high"].is_not_null().all()


def test_one_event_in_a_small_case_does_not_make_a_clustered_bin_sure():
    rows = pl.DataFrame({"case": np.repeat(np.arange(30), [1, 2, 9] * 10), "score": 0.05})
    none, one = (rows.with_columns(truth=pl.col("case") < count) for count in (0, 1))
    z2, cases = stats.norm.isf(0.025) ** 2, 120**2 / 860
    close(none.diag.calibration()["ci_high"], [z2 / (cases + z2)])
    assert one.diag.calibration(interval="wilson")["ci_high"].item() < 0.06
    assert one.diag.calibration()["ci_high"].item() > 0.9 * z2 / (cases + z2)


def test_a_cutoff_may_lie_below_the_lowest_diseased_case():
    curve = pl.DataFrame({"truth": np.arange(110) >= 100, "score": np.arange(110)}).diag.roc()
    assert only(curve.diag.cutoff(validate=True, interval="bootstrap"))["threshold_low"] == 100
    # Two more misses in 10 cost as much as 20 false alarms in 100.
    assert only(curve.diag.cutoff(validate=True))["threshold_low"] == 80
    # Ten cases cannot show a sensitivity of 90% at any threshold.
    assert only(curve.diag.cutoff(validate=True, min_sensitivity=0.9))["threshold_low"] == 0
