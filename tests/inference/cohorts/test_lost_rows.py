"""Estimates on weights for censored or unverified rows, against their definitions and against plain data."""

import numpy as np
import polars as pl
import pytest

import dfdiag
from dfdiag.inference.cohorts.losses.sides import Percentiles
from tests.support import allowing, close, only, plain, same, shuffled

AT_4 = {"time": "time", "horizon": 4, "censored": 0, "positive": 1}
DESIGNS = {"censored": ("status", AT_4), "verified": ("seen", {"verified_by": ["call", "other_call"]})}
CLOSED = ["auc", "sensitivity", "ppv", "lr_positive", "odds_ratio", "brier", "scaled_brier", "observed_expected"]
CLOSED += ["net_benefit"]
designs = pytest.mark.parametrize("design", DESIGNS)


def cohort(size=90, seed=0):
    """Simulate tied times and scores, competing events, and verification that follows the calls."""
    rng = np.random.default_rng(seed)
    risk = rng.integers(1, 10, size) / 10
    event, end = rng.geometric(risk / 2.5), rng.integers(1, 12, size)
    other = np.clip(risk + rng.integers(-3, 4, size) / 10, 0.1, 0.9).round(1)
    frame = pl.DataFrame({"risk": risk, "other": other, "time": np.minimum(event, end), "sick": event <= 4})
    return frame.with_columns(
        status=(event <= end) * rng.choice([1, 1, 1, 2], size),
        seen=pl.when(pl.Series(rng.random(size) < np.where(risk >= 0.5, 0.8, 0.6))).then("sick"),
        call=risk >= 0.5,
        other_call=other >= 0.5,
        family=rng.integers(size // 2, size=size),
    )


def verification(frame):
    return frame["seen"].is_not_null().to_numpy(), frame["call", "other_call"].to_numpy() @ [1, 2]


def weights(frame, design, count):
    """Give each row's weight and class, from the definitions, when it counts `count` times."""
    if design == "verified":
        known, stratum = verification(frame)
        alike = stratum[:, None] == stratum
        return known * (alike @ count) / (alike @ (count * known)), frame["seen"].fill_null(False).to_numpy()
    time, status = frame["time"].to_numpy(), frame["status"].to_numpy()
    weight = 1.0 * ((status > 0) | (time >= 4))
    for step in (1, 2, 3):
        later, lost = time > step, (time == step) & (status == 0)
        weight = np.where(later, weight * count[later | lost].sum() / count[later].sum(), weight)
    return weight, (status == 1) & (time <= 4)


def by_definition(frame, design, count):
    weight, sick = weights(frame, design, count)
    w, risk = weight * count, frame["risk"].to_numpy()
    tp, fp, tn, fn = (w[(sick == a) & ((risk >= 0.5) == b)].sum() for a, b in [(1, 1), (0, 1), (0, 0), (1, 0)])
    wins = (np.sign(risk[sick, None] - risk[~sick]) + 1) / 2
    brier, share = w @ (sick - risk) ** 2 / w.sum(), (tp + fn) / w.sum()
    values = [w[sick] @ wins @ w[~sick] / (tp + fn) / (fp + tn), tp / (tp + fn), tp / (tp + fp)]
    values += [tp / (tp + fn) * (fp + tn) / fp, tp * tn / fp / fn, brier, 1 - brier / share / (1 - share)]
    return np.array([*values, (tp + fn) / (w @ risk), (tp - fp) / w.sum()])


def estimated(frame, design, score="risk", verb="metrics", **more):
    truth, how = DESIGNS[design]
    return plain(getattr(frame.diag, verb)(truth, score, **how | more))


@designs
@pytest.mark.parametrize("case", [None, "family"])
def test_estimates_and_errors_follow_the_definitions(backend, design, case):
    frame, ones = cohort(), np.ones(90)
    found = estimated(backend(frame), design, metric=CLOSED, threshold=0.5, case=case)
    close(found["estimate"], by_definition(frame, design, ones))
    # A row's influence is the slope against how often it counts.
    steps = [[by_definition(frame, design, ones + side * 1e-5 * row) for side in (1, -1)] for row in np.eye(90)]
    slopes = np.array([(up - down) / 2e-5 for up, down in steps])
    if design == "verified":
        known, stratum = verification(frame)
        for rows in (stratum == one for one in range(4)):
            r, v, mean = rows.sum(), (rows & known).sum(), slopes[rows].mean(axis=0)
            slopes[rows] = mean + (slopes[rows] - mean) * np.sqrt(1 + (1 - v / r) / (v - 1))
    if case:
        slopes = np.array([slopes[frame[case] == one].sum(axis=0) for one in frame[case].unique()])
    close(found["se"], np.sqrt((slopes**2).sum(axis=0) * len(slopes) / (len(slopes) - 1)), 1e-7)


@designs
def test_curves_and_tables_are_those_of_the_weighted_rows(backend, design):
    frame = cohort()
    weight, sick = weights(frame, design, np.ones(90))
    weighted = pl.DataFrame({"truth": sick, "risk": frame["risk"], "w": weight})
    options = {"roc": {}, "pr": {}, "confusion": {"threshold": [0.3, 0.5]}, "decision_curve": {}}
    for verb, more in (options | {"calibration": {"binning": "isotonic"}}).items():
        found = estimated(backend(frame), design, verb=verb, **more)
        assert found["clustered"].all()
        expected = getattr(weighted.diag, verb)("truth", "risk", weight="w", **more)
        same(found.drop("clustered", "horizon", "verified_by", strict=False), expected)


@designs
def test_a_calibration_bin_is_a_rate(design):
    frame = cohort()
    top = estimated(frame, design, verb="calibration", bins=2, binning="uniform").row(-1, named=True)
    with allowing(dfdiag.WithheldWarning):
        rate = only(estimated(frame, design, metric="ppv", threshold=0.6))
    close(top["observed"], rate["estimate"])
    assert top["ci_low"] < top["observed"] < top["ci_high"]
    if design == "censored":
        close([top["ci_low"], top["ci_high"]], [rate["ci_low"], rate["ci_high"]])


@designs
def test_a_group_that_lost_nothing_is_plain(backend, design):
    whole = cohort(60, 1).with_columns(seen="sick", status=1 * pl.col("sick"), time=5 - pl.col("sick"))
    both = backend(pl.concat([whole.with_columns(site=0), cohort().with_columns(site=1)], how="vertical_relaxed"))
    asked = {"metric": ["auc", "ppv", "lr_negative", "youden", "brier"], "threshold": 0.5, "resamples": 50}
    calls = [("metrics", "risk", asked), ("compare", ["risk", "other"], asked), ("calibration", "risk", {"bins": 3})]
    for verb, score, more in calls:
        with allowing(dfdiag.WithheldWarning):
            found = estimated(both, design, score, verb, by="site", **more)
            same(found.filter(site=1).drop("site"), estimated(cohort(), design, score, verb, **more))
        found = found.filter(site=0).drop("site", "horizon", "clustered", "verified_by", strict=False)
        same(found, getattr(whole.diag, verb)("sick", score, **more))


@designs
@pytest.mark.parametrize("case", [None, "family"])
def test_weights_order_and_lazy_frames_change_nothing(design, case):
    frame = cohort(200).select("risk", "time", "status", "seen", "call", "other_call", "family")
    asked = {"metric": ["auc", "npv", "brier", "youden"], "threshold": 0.5, "resamples": 50, "case": case}
    doubled = pl.concat([frame, frame.with_columns(pl.col("family") + 1000)])
    expected = estimated(doubled, design, **asked)
    assert not expected["ci_low"].has_nulls()
    same(estimated(shuffled(doubled), design, **asked), expected)
    same(estimated(doubled.lazy(), design, **asked), expected)
    same(estimated(frame.with_columns(n=2), design, weight="n", **asked), expected)


def test_horizons_are_the_last_key_and_each_stands_alone(backend):
    frame = cohort()
    found = estimated(backend(frame), "censored", ["risk", "other"], horizon=[4, 2.5], time=frame["time"].to_numpy())
    assert found.columns[:3] == ["modality", "horizon", "metric"]
    same(found.filter(horizon=4), estimated(frame, "censored", ["risk", "other"]))


@designs
@pytest.mark.parametrize("metric", ["auc", "specificity", "lr_positive", "scaled_brier", "net_benefit", "youden"])
def test_p_values_invert_the_limits(design, metric):
    frame, asked = cohort(300), {"metric": metric, "resamples": 199}
    asked |= {} if metric in ("auc", "scaled_brier") else {"threshold": 0.5}
    low = only(estimated(frame, design, **asked))["ci_low"]
    for nudge in (-1e-6, 1e-6):
        row = only(estimated(frame, design, goal=low + nudge, **asked))
        assert row["meets_goal"] == (row["p_goal"] <= 0.025) == (nudge < 0)
    tests = estimated(frame, design, ["risk", "other"], "compare", **asked)
    row = only(tests, kind="difference")
    assert (row["p_value"] < 0.05) == (row["ci_low"] * row["ci_high"] > 0)
    assert only(tests, kind="global")["p_value"] == row["p_value"]


def test_the_global_p_value_counts_every_pair():
    frame, scores = cohort().with_columns(third=1 - pl.col("other")), ["risk", "other", "third"]
    least = estimated(frame, "censored", scores, "compare").filter(kind="difference")["p_value"].min()
    close(only(estimated(frame, "censored", scores, "compare", reference="other"), kind="global")["p_value"], 3 * least)


def test_unverified_rows_need_no_score_but_then_calls_get_no_limits():
    frame = cohort()
    blank = frame.with_columns(risk=pl.when(pl.col("seen").is_not_null()).then("risk"))
    for verb in ("auc", "roc"):
        same(estimated(blank, "verified", verb=verb), estimated(frame, "verified", verb=verb))
    with pytest.warns(dfdiag.WithheldWarning, match="Add them to verified_by="):
        assert only(estimated(blank, "verified", metric="ppv", threshold=0.5))["ci_low"] is None


@pytest.mark.parametrize(
    ("design", "change", "reason"),
    [
        ("censored", {"horizon": 50}, r"horizon=50.*longest time is \d"),
        ("verified", {"verified_by": "family"}, "family="),
    ],
)
def test_what_the_data_cannot_give_is_null(design, change, reason):
    columns = {"auc": "estimate", "roc": "tpr", "calibration": "observed", "decision_curve": "net_benefit"}
    for verb, column in columns.items():
        with pytest.warns(dfdiag.UndefinedWarning, match=reason):
            assert estimated(cohort(), design, verb=verb, **change)[column].is_null().all()
    with pytest.warns(dfdiag.UndefinedWarning, match=reason):
        tests = estimated(cohort(), design, ["risk", "other"], "compare", metric="sensitivity", threshold=0.5, **change)
    assert tests["estimate"].is_null().all() and tests["p_value"].is_null().all()


@pytest.mark.parametrize(
    ("size", "change", "reason"),
    [(12, {}, "under 5"), (90, {"horizon": 8}, "under 10"), (90, {"metric": "average_precision"}, "needs 50")],
)
def test_small_cohorts_get_the_estimate_alone(size, change, reason):
    with pytest.warns(dfdiag.WithheldWarning, match=reason):
        row = only(estimated(cohort(size), "censored", goal=0.5, **change))
    assert row["estimate"] > 0 and row["ci_low"] is row["p_goal"] is None


@designs
def test_results_go_down_the_chain(design):
    truth, how = DESIGNS[design]
    frame = cohort()
    curve, area = frame.diag.roc(truth, "risk", **how), frame.diag.auc(truth, "risk", **how)
    close(curve.diag.area()["estimate"], area["estimate"])
    assert curve.diag.plot().to_dict() and area.diag.plot().to_dict() and len(area.diag.table()) == 1
    with pytest.warns(dfdiag.WithheldWarning):
        assert frame.diag.confusion(truth, "call", **how).diag.metrics(metric="ppv")["ci_low"].is_null().all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"time": pl.col("time") - 2}, "negative times"),
        ({"time": pl.col("time").cast(pl.Date)}, "Pass as time= a number"),
        ({"time": pl.when(pl.col("time") > 1).then("time")}, "is missing in"),
        ({"horizon": None}, "needs horizon="),
        ({"horizon": [1, 0]}, "above 0"),
        ({"time": None}, "needs time="),
        ({"censored": None}, "censored=0"),
        ({"censored": 1}, "also the event"),
        ({"verified_by": "call"}, "cannot be combined"),
        ({"adjust_for": "call"}, "cannot be combined"),
        ({"weight": "risk", "weight_type": "sampling"}, "sampling"),
        ({"interval": "delong"}, "leave out interval="),
        ({"metric": "roc"}, "metric='auc'"),
    ],
)
def test_bad_follow_up_is_refused(change, message):
    with pytest.raises(dfdiag.InputError, match=message):
        estimated(cohort(), "censored", **change)


def test_other_calls_are_refused():
    with pytest.raises(dfdiag.InputError, match="verified_by="):
        cohort().diag.auc("seen", "risk")
    with pytest.raises(dfdiag.InputError, match="band="):
        estimated(cohort(), "verified", verb="roc", band="pointwise")
    with pytest.raises(dfdiag.InputError, match="finished 2x2 tables"):
        pl.DataFrame({"tp": 1, "fp": 1, "tn": 1, "fn": 1, "site": 1}).diag.metrics(verified_by="site")
    with pytest.raises(TypeError, match="time"):
        estimated(cohort(), "censored", verb="fit")


@designs
def test_a_ratio_at_an_end_takes_its_limits_from_the_rates(design):
    called = pl.col("risk").ge(0.5) | (
        pl.col("status").eq(1) if design == "censored" else pl.col("seen").fill_null(False)
    )
    frame = cohort(200).with_columns(call=called)
    asked = {"metric": ["sensitivity", "specificity", "lr_negative", "odds_ratio"]}
    found = estimated(frame, design, "call", **asked)
    (sensitivity, specificity, _, odds), highs = found["ci_low"], found["ci_high"]
    close(found["estimate"][2:], [0, np.inf])
    close(
        [highs[2], odds],
        [(1 - sensitivity) / specificity, sensitivity * specificity / (1 - sensitivity) / (1 - specificity)],
    )
    close(
        estimated(frame, design, "call", goal={"lr_negative": highs[2], "odds_ratio": odds}, **asked)["p_goal"][2:],
        [0.025] * 2,
        1e-9,
    )


def test_groups_may_have_different_numbers_of_bins():
    frame = cohort(300).with_columns(other=pl.col("other").clip(0.3, 0.6))
    both = estimated(frame, "censored", ["risk", "other"], "calibration")
    same(both.filter(modality="other").drop("modality"), estimated(frame, "censored", "other", "calibration"))


def test_a_biased_bootstrap_widens_the_limit_that_it_would_miss():
    limits = Percentiles(np.array([18.0, 20.0, 23.0]), np.ones(3), np.tile(np.arange(1.0, 40), (3, 1)), np.full(3, 39))
    close(np.ravel(limits.limits(0.05)), [-2, 2, 2, 38, 38, 44])


def test_each_horizon_takes_its_own_cutoff():
    frame, how = cohort(200), AT_4 | {"horizon": [2, 4]}
    chosen = frame.diag.roc("status", "risk", **how).diag.cutoff()
    close(frame.diag.confusion("status", "risk", threshold=chosen, **how)["sensitivity"], chosen["tpr"])


def test_a_comparison_with_no_positives_warns_only_of_that():
    frame = cohort().with_columns(seen=False)
    with allowing(dfdiag.UndefinedWarning, dfdiag.WithheldWarning):
        tests = estimated(frame, "verified", ["call", "other_call"], "compare", metric=["sensitivity", "youden"])
    assert tests["p_value"].is_null().all()
