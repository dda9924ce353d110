"""Metrics and curves of predicted probabilities."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special, stats
from sklearn import metrics as sklearn
from sklearn.calibration import calibration_curve
from sklearn.isotonic import IsotonicRegression

import dfdiag
from dfdiag import InputError, InterpretationWarning, UndefinedWarning
from tests.inference.mrmc.test_mrmc import COVARIANCES, by_deleting
from tests.support import allowing, close, only, plain, same

ROWS = st.lists(st.tuples(st.booleans(), st.sampled_from([0.0, 0.05, 0.25, 0.5, 0.62, 0.75, 0.99, 1.0])), min_size=2)
STUDY = dfdiag.simulate.ratings(3, 20, 16).with_columns(score=(1 / (1 + (0.6 - pl.col("score")).exp())).round(2))
ONE = STUDY.filter(modality="A", reader=1).select(y="truth", risk="score", n=1 + pl.col("case") % 3)
METRICS = [
    "brier",
    "scaled_brier",
    "log_loss",
    "observed_expected",
    "calibration_intercept",
    "calibration_slope",
    "ece",
]


@given(ROWS, st.sampled_from([2, 4, 8]), st.sampled_from(["uniform", "quantile"]))
def test_against_scikit_learn(rows, bins, binning):
    frame = pl.DataFrame(rows, ["truth", "score"], orient="row")
    y, p = frame["truth"].to_numpy(), frame["score"].to_numpy()
    with allowing(InterpretationWarning):
        found = frame.diag.metrics(metric=["brier", "log_loss", "ece"], bins=bins, binning=binning, interval=None)
    curve, (observed, predicted) = (
        frame.diag.calibration(bins=bins, binning=binning),
        calibration_curve(y, p, n_bins=bins, strategy=binning, pos_label=True),
    )
    close([*curve["observed"], *curve["predicted"]], [*observed, *predicted])
    error = np.average(np.abs(observed - predicted), weights=curve["n"])
    close(found["estimate"], [np.mean((y - p) ** 2), sklearn.log_loss(y, p, labels=[False, True]), error])
    pooled = pl.concat([frame.with_columns(g=1), frame.with_columns(~pl.col("truth"), g=0)])
    close(
        pooled.diag.calibration(by="g", binning="isotonic").filter(g=1)["observed"],
        IsotonicRegression().fit(p, y).predict(np.unique(p)),
    )


@pytest.mark.parametrize("power", [0.05, 1, 12])
def test_the_two_fits_solve_their_equations_however_poor_the_model(power, backend):
    y, logits = ONE["y"].to_numpy(), power * special.logit(ONE["risk"].to_numpy()) - 3
    frame = backend({"truth": y, "score": special.expit(logits).clip(1e-15, 1 - 1e-15)})
    logits = special.logit(np.asarray(frame["score"]))
    a, b = frame.diag.metrics(metric=["calibration_intercept", "calibration_slope"], interval=None)["estimate"]
    close(special.expit(a + logits).sum(), y.sum(), 1e-9)
    joint = optimize.brentq(lambda c: (y - special.expit(c + b * logits)).sum(), -500, 500, xtol=1e-14)
    close((y - special.expit(joint + b * logits)) @ logits, 0, 1e-7)


def test_separated_classes_have_no_slope_and_certainty_is_counted():
    frame = pl.DataFrame({"truth": [0, 0, 1, 1], "score": [0.0, 0.4, 0.4, 0.9]})
    with (
        pytest.warns(InterpretationWarning, match="1 score of 0 or 1"),
        pytest.warns(UndefinedWarning, match="separate the classes"),
    ):
        assert frame.diag.metrics(metric="calibration_slope")["estimate"].item() is None


def test_weights_are_copies(backend):
    options = {"truth": "y", "score": "risk", "metric": [*METRICS, "net_benefit"], "threshold": 0.3, "resamples": 50}
    copied = ONE[np.repeat(np.arange(len(ONE)), ONE["n"])]
    same(backend(ONE).diag.metrics(**options, weight="n"), copied.diag.metrics(**options), 1e-9)
    for verb in ("calibration", "decision_curve"):
        same(getattr(backend(ONE).diag, verb)("y", "risk", weight="n"), getattr(copied.lazy().diag, verb)("y", "risk"))


@pytest.mark.parametrize(
    "options", [*({"metric": name} for name in METRICS), {"metric": "net_benefit", "threshold": 0.4}], ids=str
)
def test_the_jackknife_equals_deleting_each_case(options):
    clustered = STUDY.with_columns(unit="case", case=pl.col("case") % 12)
    found = only(clustered.diag.variance_components(**options, unit="unit"))
    close([found[name] for name in COVARIANCES], by_deleting(clustered, range(12), **options), 1e-8)


def test_a_bins_limits_are_wilsons_on_its_cases(backend):
    curve = plain(backend(ONE).diag.calibration("y", "risk", bins=3, level=0.9))
    for row in curve.to_dicts():
        close(
            [row["ci_low"], row["ci_high"]],
            stats.binomtest(round(row["observed"] * row["n"]), row["n"]).proportion_ci(0.9, "wilson"),
        )
    twice = pl.concat([ONE.with_row_index("case")] * 4).diag.calibration("y", "risk", bins=3, level=0.9)
    assert ((twice["ci_high"] - twice["ci_low"]) > 0.95 * (curve["ci_high"] - curve["ci_low"])).all()


def test_the_bootstrap_of_an_error_within_the_noise_warns():
    p = np.linspace(0.05, 0.95, 300)
    with pytest.warns(InterpretationWarning, match="within the reach of noise"):
        pl.DataFrame({"truth": np.random.default_rng(0).random(300) < p, "score": p}).diag.metrics(
            metric="ece", interval="bootstrap"
        )


@pytest.mark.parametrize(
    ("verb", "options"), [("metrics", {"metric": "brier"}), ("calibration", {}), ("decision_curve", {})]
)
def test_a_score_that_is_no_probability_is_refused(verb, options, backend):
    with pytest.raises(InputError, match=r"'risk' holds .* a probability is from 0 to 1"):
        getattr(backend(ONE.with_columns(pl.col("risk") * 100)).diag, verb)("y", "risk", **options)


def test_the_charts_have_their_guides():
    def roles(frame):
        (rows,) = frame.diag.plot().to_dict()["datasets"].values()
        return {row.get("name", row["role"]) for row in rows}

    assert (
        roles(STUDY.diag.calibration(bins=4))
        == roles(STUDY.diag.calibration(binning="isotonic"))
        == {"chance", "spread", "curve"}
    )
    assert roles(STUDY.diag.decision_curve()) >= {"Treat all", "Treat none", "curve"}
