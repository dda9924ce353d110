"""The verb `fit`: its frame, the shared arguments, the guards and degenerate data."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import norm, t

import dfdiag
from dfdiag import InterpretationWarning, UndefinedWarning
from dfdiag.models import categories
from tests.models import definitions
from tests.models.definitions import PARAMETERS, TYPICAL, counted_ratings, simulated_findings, simulated_ratings
from tests.support import agrees, allowing, close, only, plain, same, shuffled

NORMAL, DISEASED = [60, 21, 12, 5, 2], [6, 7, 11, 19, 34]
RATINGS = counted_ratings(NORMAL, DISEASED)
FIXED = ["metric", "model", "estimate", "se", "ci_low", "ci_high", "log_likelihood", "converged"]
each_model = pytest.mark.parametrize("model", PARAMETERS)


@each_model
def test_the_frame_has_the_keys_the_fixed_columns_and_the_parameters(model, backend):
    ratings = backend(pl.concat([RATINGS.with_columns(reader=pl.lit(name)) for name in "ba"]))
    fits = ratings.diag.fit(model=model)
    assert type(fits) is type(ratings)
    assert list(fits.columns) == [
        "reader",
        *FIXED,
        *PARAMETERS[model],
        *(["lesions_1"] if model == "rsm" else []),
        "ci_level",
    ]
    assert plain(fits).select("reader", "metric", "converged").rows() == [(r, f"{model}_auc", True) for r in "ab"]


@pytest.mark.parametrize("model", ["binormal", "cbm", "rsm"])
def test_van_dyke_is_fitted_at_least_as_well_as_by_rjafroc(study, model):
    expected = study("vandyke/fits").filter(model=model).drop_nulls("log_likelihood")
    with pytest.warns(dfdiag.DataWarning) as caught:
        fits = study("vandyke/ratings").diag.fit(score="rating", model=model)
    assert f"In (modality=2, reader=4): {model}_auc is undefined" in str(caught[0].message)
    assert fits.filter(~pl.col("converged")).select("modality", "reader").rows() == [(2, 4)]
    both = expected.join(fits, on=["modality", "reader"], suffix="_found")
    assert both.height == 9 and (both["log_likelihood_found"] >= both["log_likelihood"] - 1e-3).all()
    if model == "binormal":
        agrees(fits, expected, ["modality", "reader"], ["a", "b", "estimate", "se"], 3e-4)
        agrees(fits, expected, ["modality", "reader"], ["log_likelihood"], 1e-6)


@pytest.mark.parametrize("model", ["proper", "cbm", "rsm"])
def test_van_dyke_s_log_likelihoods_are_those_of_the_reported_parameters(study, model):
    """A higher likelihood than the reference's must be real, and not come from merged categories."""
    ratings = study("vandyke/ratings").filter(modality=1, reader=3)
    fit = only(ratings.diag.fit(score="rating", model=model))
    normal, diseased = (np.bincount(ratings.filter(truth=truth)["rating"], minlength=6)[1:] for truth in (0, 1))
    best = definitions.best_cuts(model, [fit[name] for name in PARAMETERS[model]], normal, diseased)[0]
    close(fit["log_likelihood"], best, 1e-7)


@each_model
def test_a_large_simulated_study_recovers_the_parameters(model):
    fit = only(simulated_ratings(model, TYPICAL[model], 300_000).diag.fit(model=model))
    np.testing.assert_allclose([fit[name] for name in PARAMETERS[model]], TYPICAL[model], rtol=0.03)
    assert abs(fit["estimate"] - definitions.area(model, TYPICAL[model])) < 3 * fit["se"] < 0.003


def test_the_default_limits_solve_the_score_equation():
    fit, k = only(RATINGS.diag.fit(level=0.8)), sum(DISEASED)
    area, limits = fit["estimate"], np.array([fit["ci_low"], fit["ci_high"]])
    size = (area * (1 - area) + 3 / 16 / k) / (fit["se"] ** 2 + 3 / 16 / k**2)
    close((limits - area) / np.sqrt(limits * (1 - limits) / size), t.interval(0.8, k - 1))


def test_the_classical_interval_is_normal_on_the_probit_scale():
    fit = only(RATINGS.diag.fit(interval="probit", level=0.8))
    probit = norm.ppf(fit["estimate"])
    close([fit["ci_low"], fit["ci_high"]], norm.cdf(norm.interval(0.8, probit, fit["se"] / norm.pdf(probit))))


@each_model
def test_only_the_order_of_the_scores_matters(model):
    expected, grades = RATINGS.diag.fit(model=model), ["none", "low", "mid", "high", "certain"]
    for score in (
        pl.col("score").replace_strict(range(5), [-np.inf, -7.0, -0.5, 3.0, np.inf]),
        pl.col("score").replace_strict(range(5), grades, return_dtype=pl.Enum(grades)),
    ):
        same(shuffled(RATINGS).with_columns(score).diag.fit(model=model), expected, 0)
    flipped = RATINGS.select(result=pl.when("truth").then(pl.lit("ill")).otherwise(pl.lit("well")), x=-pl.col("score"))
    same(flipped.diag.fit("result", "x", model=model, positive="ill", direction="lower"), expected, 0)


@each_model
def test_a_group_s_fit_does_not_depend_on_the_other_groups(model):
    ratings = simulated_ratings(model, TYPICAL[model], 25, n_studies=4)
    with allowing(InterpretationWarning, UndefinedWarning):
        alone = pl.concat(part.diag.fit(model=model, by="study") for part in ratings.partition_by("study"))
        together = ratings.group_by("study").diag.fit(model=model)
    same(together.select(FIXED), alone.select(FIXED), 1e-6)


def test_a_list_of_scores_becomes_modalities():
    ratings = RATINGS.with_columns(coarse=-pl.col("score").clip(1, 4))
    fits = ratings.diag.fit(score=["score", "coarse"], direction={"coarse": "lower"}, model="rsm")
    same(fits.filter(modality="score").select(FIXED), RATINGS.diag.fit(model="rsm").select(FIXED), 1e-7)
    alone = ratings.diag.fit(score="coarse", direction="lower", model="rsm")
    same(fits.filter(modality="coarse").select(FIXED), alone.select(FIXED), 1e-7)


@each_model
def test_whole_weights_are_copies_and_fractions_give_no_interval(model):
    expected, counts = RATINGS.diag.fit(model=model), RATINGS.group_by("truth", "score").len()
    same(counts.diag.fit(model=model, weight="len"), expected, 0)
    with pytest.warns(dfdiag.DataWarning, match="not all whole numbers"):
        fit = only(counts.with_columns(pl.col("len") / 1e9).diag.fit(model=model, weight="len"))
    close([fit["estimate"], fit["se"], fit["ci_low"]], [expected["estimate"].item(), None, None], 1e-7)


def test_pooled_readers_give_no_interval():
    ratings = pl.concat([RATINGS.with_columns(reader=reader) for reader in range(3)])
    with pytest.warns(dfdiag.WithheldWarning, match="pooled"):
        fit = only(ratings.diag.fit(by=[]))
    close([fit["estimate"], fit["se"], fit["ci_high"]], [RATINGS.diag.fit()["estimate"].item(), None, None], 1e-9)


@each_model
def test_repeating_each_case_s_row_does_not_narrow_the_interval(model):
    once = only(RATINGS.diag.fit(model=model))
    repeated = only(pl.concat([RATINGS.with_columns(region=n) for n in range(4)]).diag.fit(model=model, unit="region"))
    close(repeated["estimate"], once["estimate"], 1e-7)
    assert repeated["se"] == pytest.approx(once["se"], rel=0.1)


def test_clustered_rows_get_the_jackknife_of_whole_cases():
    ratings = shuffled(RATINGS).with_columns(case=pl.int_range(pl.len()) % 15)
    dropped = [only(ratings.filter(pl.col("case") != n).drop("case").diag.fit())["estimate"] for n in range(15)]
    close(only(ratings.diag.fit())["se"], np.sqrt(14 * np.var(dropped)), 1e-8)


def test_merging_a_run_keeps_the_likelihood_of_the_categories_as_given():
    normal, diseased = [30, 20, 10, 6, 4, 0, 0], [0, 0, 5, 7, 9, 12, 20]
    fit = only(counted_ratings(normal, diseased).diag.fit())
    fewer = only(counted_ratings([50, 10, 6, 4, 0], [0, 5, 7, 9, 32]).diag.fit())
    close([fit["a"], fit["b"], fit["se"]], [fewer["a"], fewer["b"], fewer["se"]])
    within = sum(n * np.log(n / total) for n, total in ((30, 50), (20, 50), (12, 32), (20, 32)))
    close(fit["log_likelihood"], fewer["log_likelihood"] + within)


def test_merging_too_many_runs_changes_the_area_by_a_fraction_of_its_error(monkeypatch):
    ratings = simulated_ratings("binormal", TYPICAL["binormal"], 500, n_studies=12)
    merged = ratings.diag.fit(by="study")
    monkeypatch.setattr(categories, "MAX_CATEGORIES", 10_000)
    whole = ratings.diag.fit(by="study")
    change = (merged["estimate"] - whole["estimate"]) / whole["se"]
    assert 0 < change.abs().min() <= change.abs().max() < 0.2
    assert abs(change.mean()) < 0.05


DEGENERATE = {
    "separated": ([5, 5, 0, 0], [0, 0, 5, 5]),
    "separated the wrong way": ([0, 0, 5, 5], [5, 5, 0, 0]),
    "one category": ([9], [9]),
    "one point": ([9, 2], [3, 9]),
    "no interior point": ([9, 4, 2, 0, 0], [0, 0, 1, 4, 9]),
    "one class": ([3, 4, 5, 6], [0]),
}


@each_model
@pytest.mark.parametrize("name", DEGENERATE)
def test_degenerate_data_fails_alone_and_is_named(model, name):
    good = RATINGS.with_columns(site=pl.lit("good")).drop("case")
    ratings = pl.concat([counted_ratings(*DEGENERATE[name], site="bad").drop("case"), good], how="diagonal")
    with pytest.warns(UndefinedWarning, match=rf"In \(site='bad'\): {model}_auc is undefined"):
        fits = ratings.diag.fit(model=model, by="site")
    bad = only(fits, site="bad")
    assert bad["converged"] is False
    assert {bad[name] for name in ["estimate", "se", "ci_low", "log_likelihood", *PARAMETERS[model]]} == {None}
    same(fits.filter(site="good"), good.diag.fit(model=model, by="site"), 0)


def test_a_flat_step_has_no_binormal_fit_but_has_a_proper_one():
    ratings = counted_ratings([40, 10, 5, 0], [4, 0, 3, 30])
    with pytest.warns(UndefinedWarning, match="undefined"):
        assert not only(ratings.diag.fit())["converged"]
    assert only(ratings.diag.fit(model="proper"))["converged"]


def test_a_level_ridge_along_which_the_area_changes_is_no_fit():
    normal, diseased = [37, 8, 3, 3, 17, 11, 4, 9, 8], [6, 7, 3, 4, 11, 3, 0, 3, 3]
    one, other = (0, 1.3, 0.536 * 1.3), (0, 1.8, 0.536 * 1.8)
    close(*(definitions.best_cuts("rsm", parameters, normal, diseased)[0] for parameters in (one, other)), 1e-9)
    assert definitions.area("rsm", other) - definitions.area("rsm", one) > 0.005
    with pytest.warns(UndefinedWarning, match="rsm_auc is undefined"):
        assert not only(counted_ratings(normal, diseased).diag.fit(model="rsm"))["converged"]


def test_a_visible_hook_warns_and_points_to_the_proper_model():
    ratings = simulated_ratings("binormal", (0.8, 0.4), 300, levels=6)
    with pytest.warns(InterpretationWarning, match="dips below the chance line.*model='proper'"):
        curve = ratings.diag.fit().diag.curve()
    assert (curve["tpr"] - curve["fpr"]).min() < -0.005


@pytest.mark.parametrize("model", ["proper", "cbm", "rsm"])
def test_reversed_scores_give_the_chance_line_and_a_warning(model):
    with pytest.warns(InterpretationWarning, match="chance line.*direction="):
        fit = RATINGS.diag.fit(model=model, direction="lower")
    assert fit.select("estimate", "se", "converged").row(0) == (0.5, None, True)
    assert fit["ci_low"].item() < 0.5 < fit["ci_high"].item() < 0.6
    curve = fit.diag.curve()
    close(curve["tpr"], curve["fpr"])


@each_model
def test_no_rows_give_no_fits(model):
    assert RATINGS.with_columns(reader=1).clear().diag.fit(model=model).height == 0


@pytest.mark.parametrize("model", ["binormal", "proper", "cbm"])
def test_findings_are_fitted_by_their_highest_ratings(model):
    findings = simulated_findings(TYPICAL["rsm"], 50, {1: 0.6, 2: 0.4}, n_readers=2)
    with allowing(InterpretationWarning, UndefinedWarning):
        same(findings.diag.fit(model=model), findings.diag.highest_rating().diag.fit(model=model), 0)


def test_the_search_model_uses_the_study_s_own_lesions():
    lesions = {1: 0.5, 2: 0.3, 4: 0.2}
    findings = simulated_findings((1.5, 1.0, 0.6), 400, lesions).with_columns(pl.col("score").round().clip(0, 3))
    fit = only(findings.diag.fit(model="rsm"))
    close([fit[f"lesions_{n}"] for n in lesions], list(lesions.values()))
    highest, parameters = findings.diag.highest_rating(), [fit[name] for name in PARAMETERS["rsm"]]
    counts = [highest.filter(truth=truth)["score"].value_counts().sort("score")["count"] for truth in (False, True)]
    close(fit["log_likelihood"], definitions.best_cuts("rsm", parameters, *counts, lesions)[0], 1e-8)
    close(fit["estimate"], definitions.area("rsm", parameters, lesions), 1e-7)
    assert fit["se"] == pytest.approx(only(highest.diag.fit(model="rsm"))["se"], rel=0.2)


def test_each_subgroup_of_lesions_has_its_own_lesion_counts():
    findings = simulated_findings(TYPICAL["rsm"], 100, {1: 0.5, 3: 0.5})
    fits = findings.with_columns(first=pl.col("lesion") == 0).diag.fit(model="rsm", lesion_by="first")
    assert fits.select("first", "lesions_1", "lesions_2").rows() == [(False, 0, 1), (True, 1, 0)]


def test_bad_input_says_what_to_pass():
    with pytest.raises(dfdiag.InputError, match=r"model='probit'.*'binormal', 'proper', 'cbm', 'rsm'"):
        RATINGS.diag.fit(model="probit")
    with pytest.raises(dfdiag.InputError, match="key 'model' is named like a column"):
        RATINGS.with_columns(model=1).diag.fit(by="model")
    with pytest.raises(dfdiag.InputError, match=r"2x2 table.*Pass ratings"):
        pl.DataFrame({"tp": [4], "fp": [1], "tn": [9], "fn": [2]}).diag.fit()


def test_the_progress_bar_can_be_asked_for(capsys):
    RATINGS.diag.fit(progress=True)
    assert "fit" in capsys.readouterr().err
