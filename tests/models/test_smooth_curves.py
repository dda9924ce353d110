"""The verb `curve`, which has only the fit frame to go on."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

import dfdiag
from dfdiag import InterpretationWarning, UndefinedWarning
from tests.models import definitions
from tests.models.definitions import PARAMETERS, TYPICAL, counted_ratings, simulated_findings
from tests.support import allowing, close, only, plain, same, shuffled

LESIONS = {1: 0.6, 3: 0.4}
RANGES = {
    "binormal": [(-2, 5), (0.05, 8)],
    "proper": [(-0.98, 0.98), (0, 5)],
    "cbm": [(0, 15), (0, 1)],
    "rsm": [(0, 15), (0.001, 1000), (0, 1)],
}


def fit_frame(model, parameters, **keys):
    lesions = {f"lesions_{n}": share for n, share in LESIONS.items() if model == "rsm"}
    named = dict(zip(PARAMETERS[model], map(float, parameters), strict=True))
    return pl.DataFrame([{**keys, "metric": f"{model}_auc", "model": model, **named, **lesions}])


@pytest.mark.parametrize(("model", "parameters"), [*TYPICAL.items(), ("proper", (0.4, 1.0))])
def test_the_curve_follows_the_definition(model, parameters, backend):
    curve = backend(fit_frame(model, parameters)).diag.curve()
    assert list(curve.columns) == ["curve", "threshold", "fpr", "tpr"]
    assert plain(curve)["threshold"].is_null().all()
    places = [0.001, 0.01, 0.1, 0.3, 0.6, 0.95]
    close(curve.diag.at(fpr=places)["tpr"], definitions.sensitivity(model, parameters, places, LESIONS), 1e-4)
    close(curve.diag.area()["estimate"], [definitions.area(model, parameters, LESIONS)], 1e-5)


@pytest.mark.parametrize("model", PARAMETERS)
@given(data=st.data())
def test_any_parameters_give_one_whole_curve_that_is_concave_unless_binormal(model, data):
    curve = fit_frame(model, [data.draw(st.floats(*limits)) for limits in RANGES[model]]).diag.curve()
    points = curve.select("fpr", "tpr").to_numpy()
    assert points[[0, -1]].tolist() == [[0, 0], [1, 1]]
    assert 0 < only(curve.diag.area())["estimate"] <= 1
    across, up = np.diff(points, axis=0).T
    assert across.min() >= 0 and up.min() >= 0
    if model != "binormal":
        assert (across[:-1] * up[1:] - up[:-1] * across[1:]).max() < 1e-12


@pytest.mark.parametrize("model", PARAMETERS)
def test_the_area_under_van_dyke_s_curves_is_the_fitted_area(study, model):
    with allowing(InterpretationWarning, UndefinedWarning):
        fits = study("vandyke/ratings").diag.fit(score="rating", model=model)
        curves = fits.diag.curve()
    close(curves.diag.area()["estimate"], fits["estimate"], 2e-5)
    mean = curves.filter(modality=1).diag.average().diag.area()
    close(mean["estimate"], [fits.filter(modality=1)["estimate"].mean()], 2e-5)


@pytest.mark.parametrize("rate", [0.3, 40.0])
def test_the_search_model_predicts_froc_and_afroc(rate):
    mu, nu, fit = 2.0, 0.8, fit_frame("rsm", (2.0, rate, 0.8))
    froc, afroc = fit.diag.curve(kind="froc"), fit.diag.curve(kind="afroc")
    close(froc.select("fp_per_case", "tpr").row(-1), [rate, nu])
    marks = np.array([0.01, 0.1, 0.25])
    found = nu * norm.cdf(mu + norm.ppf(marks / rate))
    close(froc.diag.at(fp_per_case=marks)["tpr"], found, 1e-4)
    close(afroc.diag.at(fpr=1 - np.exp(-marks))["tpr"], found, 1e-4)
    assert afroc.row(-1) == ("afroc", None, 1, 1)


def test_the_predicted_curves_match_a_large_simulated_study():
    findings = simulated_findings(TYPICAL["rsm"], 40_000, LESIONS)
    fit, rates = findings.diag.fit(model="rsm"), [0.05, 0.2, 0.8]
    observed = findings.diag.froc().diag.at(fp_per_case=rates)["tpr"]
    close(fit.diag.curve(kind="froc").diag.at(fp_per_case=rates)["tpr"], observed, 0.01)
    close(fit.diag.curve(kind="afroc").diag.area()["estimate"], findings.diag.auc()["estimate"], 0.005)


@pytest.mark.parametrize("kind", ["roc", "froc"])
def test_a_saved_fit_gives_the_same_curve(kind, tmp_path):
    fits = simulated_findings(TYPICAL["rsm"], 50, LESIONS, n_readers=2).diag.fit(model="rsm")
    expected, csv, parquet = fits.diag.curve(kind=kind), tmp_path / "fits.csv", tmp_path / "fits.parquet"
    fits.write_csv(csv)
    fits.write_parquet(parquet)
    for saved in (pl.read_csv(csv), pd.read_csv(csv), pl.read_parquet(parquet), pd.read_parquet(parquet), fits[::-1]):
        same(plain(saved.diag.curve(kind=kind)).drop("threshold"), expected.drop("threshold"), 1e-9)


@pytest.mark.parametrize("model", PARAMETERS)
def test_a_failed_fit_has_a_null_curve_even_after_a_csv_file(model, tmp_path):
    with allowing(InterpretationWarning, UndefinedWarning):
        counted_ratings([5, 0], [0, 5], reader=1).diag.fit(model=model).write_csv(tmp_path / "fit.csv")
    with pytest.warns(UndefinedWarning, match=r"In \(reader=1\): the fit has no parameters"):
        curve = pl.read_csv(tmp_path / "fit.csv").diag.curve()
    assert curve.rows() == [(1, "roc", None, None, None)]
    assert only(curve.diag.area())["estimate"] is None


def test_stacked_models_become_a_key():
    fits = shuffled(pl.concat([fit_frame(*pair, reader=1) for pair in TYPICAL.items()], how="diagonal"))
    curves = fits.diag.curve()
    assert curves.columns[:3] == ["reader", "model", "curve"]
    for model, parameters in TYPICAL.items():
        same(curves.filter(model=model).drop("model"), fit_frame(model, parameters, reader=1).diag.curve(), 0)


CBM, RSM = fit_frame("cbm", (2, 0.5)), fit_frame("rsm", (2, 1, 0.5))


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (counted_ratings([1], [1]), {}, r"no column 'metric'\. Call fit\(\) first"),
        (CBM, {"kind": "pr"}, "kind='pr' is not known"),
        (CBM, {"kind": "froc"}, r"holds 'cbm'.*model='rsm'"),
        (CBM.drop("alpha"), {}, "no column 'alpha'"),
        (CBM.with_columns(alpha=1.5), {}, r"'alpha' holds 1\.5.*from 0 to 1"),
        (CBM.with_columns(mu=pl.lit("high")), {}, "'mu' holds 'high'"),
        (CBM.with_columns(model=pl.lit("gamma")), {}, "'model' holds 'gamma'"),
        (CBM.clear(), {}, "no rows"),
        (pl.concat([CBM, CBM]), {}, "several fits.*Add a key"),
        (RSM.drop("lesions_3"), {}, r"add up to 0\.6"),
        (RSM.drop("lesions_1", "lesions_3"), {}, r"add up to 0\.0"),
    ],
)
def test_a_frame_that_is_not_a_whole_fit_is_refused(frame, options, message):
    with pytest.raises(dfdiag.InputError, match=message):
        frame.diag.curve(**options)
