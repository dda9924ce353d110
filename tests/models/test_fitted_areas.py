"""The fitted areas in `metrics`, `compare` and `mrmc`."""

import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import dfdiag
from dfdiag import InterpretationWarning, UndefinedWarning
from dfdiag.models import areas
from tests.models.definitions import PARAMETERS, TYPICAL, counted_ratings, simulated_findings, simulated_ratings
from tests.support import allowing, close, only, same, shuffled

STUDY = dfdiag.simulate.ratings(2, 40, 40, levels=6, seed=3)
FINDINGS = simulated_findings(TYPICAL["rsm"], 40, {1: 0.5, 2: 0.3, 3: 0.2}, n_readers=4).with_columns(
    (pl.col("score") * 2).round()
)
FINDINGS = FINDINGS.select((pl.col("reader") // 2).alias("modality"), pl.col("reader") % 2, pl.exclude("reader"))
NUMBERS = ["metric", "estimate", "se", "ci_low", "ci_high"]
each_model = pytest.mark.parametrize("model", PARAMETERS)
each_kind = pytest.mark.parametrize("data", [STUDY, FINDINGS], ids=["ratings", "findings"])


@each_model
@each_kind
def test_metrics_agrees_with_fit(model, data):
    found = data.diag.metrics(metric=f"{model}_auc")
    with allowing(InterpretationWarning, UndefinedWarning):
        same(found.select(NUMBERS), data.diag.fit(model=model).select(NUMBERS), 0)
    assert set(found.select("interval", "n_positive", "n_negative").rows()) == {("score", 40, 40)}


@each_model
@each_kind
def test_the_jackknife_is_that_of_fitting_afresh_without_each_case(model, data):
    cases, metric = data["case"].unique(), f"{model}_auc"
    copies = pl.concat(data.filter(pl.col("case") != n).select(pl.lit(n).alias("without"), pl.all()) for n in cases)
    refits = copies.diag.metrics(metric=metric, by=["modality", "reader", "without"], interval=None)
    dropped = refits.sort("modality", "reader", "without")["estimate"].to_numpy().reshape(4, -1)
    covariance = np.cov(dropped, bias=True) * (len(cases) - 1)
    found = only(data.diag.variance_components(metric=metric))
    expected = [np.diag(covariance).mean(), np.diag(covariance, 2).mean()]
    np.testing.assert_allclose([found["var"], found["cov1"]], expected, rtol=1e-4)


def test_leaving_one_out_refits_once_for_each_run_and_not_for_each_case(monkeypatch):
    ratings = simulated_ratings("binormal", (2.5, 1), 150).rename({"study": "reader"})
    n_runs, refits, fit_runs = ratings.sort("score")["truth"].rle().len(), [], areas.fit_runs

    def counting(family, runs, lesions, near=None, **others):
        refits.append(0 if near is None else runs.n_groups)
        return fit_runs(family, runs, lesions, near, **others)

    monkeypatch.setattr(areas, "fit_runs", counting)
    ratings.diag.mrmc(metric="binormal_auc", readers="fixed")
    assert sum(refits) == n_runs < 75


@each_kind
def test_compare_bootstraps_the_fitted_areas_whatever_the_row_order(data):
    # Not the first reader of the ratings, who is so near chance that the model's bound cuts the resamples short.
    one = data.filter(reader=data["reader"].max())
    table = one.diag.compare(metric="rsm_auc", resamples=200)
    same(shuffled(one).diag.compare(metric="rsm_auc", resamples=200), table, 1e-9)
    fits, means = one.diag.fit(model="rsm"), table.filter(kind="modality")
    close(means["estimate"], fits["estimate"])
    np.testing.assert_allclose(means["se"], fits["se"], rtol=0.25)


def test_a_test_that_needs_a_failed_fit_says_so(study):
    with pytest.warns(dfdiag.DataWarning) as caught:
        table = study("vandyke/ratings").diag.mrmc(score="rating", metric="binormal_auc")
    assert "In (modality=2, reader=4): binormal_auc is undefined" in str(caught[0].message)
    assert only(table, kind="difference")["p_value"] is None
    expected = study("vandyke/fits").filter(model="binormal", modality=1)["estimate"].mean()
    close(only(table, kind="modality", modality=1)["estimate"], expected, 1e-4)


def test_a_fit_that_hangs_on_one_case_has_no_variance():
    ratings = counted_ratings([40, 10, 5, 0], [4, 1, 3, 30], reader=1)
    with pytest.warns(dfdiag.WithheldWarning, match="binormal_auc has no variance"):
        mean = only(ratings.diag.mrmc(metric="binormal_auc", readers="fixed"), kind="modality")
    assert mean["estimate"] is not None and mean["se"] is None


def test_importing_dfdiag_does_not_import_scipy():
    program = "import sys, dfdiag; print('scipy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "False\n"
