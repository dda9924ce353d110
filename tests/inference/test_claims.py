"""Goals, margins by metric, counts, adjusted p values, and plans with no pilot."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

import dfdiag
from dfdiag import InputError
from tests.inference.hypothesis.test_score_tests import tango
from tests.support import close, only, plain

TWO = dfdiag.simulate.ratings(1, 60, 50, auc=(0.8, 0.84)).rename({"score": "psa", "modality": "arm"})
ONE = TWO.filter(arm="A").drop("arm", "reader")


def is_right(arm):
    """Say which cases an arm calls rightly at a threshold of 0.7."""
    rows = TWO.filter(arm=arm).sort("case")
    return (rows["psa"].to_numpy() >= 0.7) == (rows["truth"].to_numpy() == 1)


@pytest.mark.parametrize(
    "options",
    [
        {"goal": 0.7},
        {"goal": 0.7, "interval": "logit"},
        {"goal": 0.7, "metric": "binormal_auc"},
        *({"goal": 0.5, "metric": "sensitivity", "threshold": 0.7, "interval": name} for name in ("wilson", "exact")),
        *({"goal": 0.45, "metric": "fpr", "threshold": 0.7, "interval": name} for name in ("wilson", "exact")),
        {"goal": 1.5, "metric": "lr_positive", "threshold": 0.7},
        {"goal": 0.7, "metric": "lr_negative", "threshold": 0.7},
        {"goal": 0.92, "metric": "npv", "threshold": 0.7, "prevalence": 0.1},
        {"goal": 0.85, "metric": "fdr", "threshold": 0.7, "prevalence": 0.1},
    ],
    ids=str,
)
def test_p_goal_is_the_tail_that_puts_the_limit_on_the_goal(options, backend):
    row = only(backend(ONE).diag.metrics(score="psa", **options))
    assert list(row)[list(row).index("n_negative") + 1 :][:3] == ["goal", "p_goal", "meets_goal"]
    assert row["meets_goal"] == (row["p_goal"] < 0.025)
    moved = only(ONE.diag.metrics(score="psa", **options, level=1 - 2 * row["p_goal"]))
    close(moved["ci_high" if row["metric"] in ("fpr", "fdr", "lr_negative") else "ci_low"], options["goal"], 1e-7)


def test_a_perfect_area_and_a_bootstrap_against_a_goal():
    close(ONE.diag.auc(score=pl.col("truth") * 2, interval="logit", goal=0.9)["p_goal"], [0.9**50])
    options = {"score": "psa", "metric": "f1", "threshold": 0.7, "resamples": 999}
    row = only(ONE.diag.metrics(**options, goal=ONE.diag.metrics(**options)["ci_low"].item() - 1e-9))
    assert row["meets_goal"] and 0.02 < row["p_goal"] <= 0.025


def test_co_primary_rates_have_their_own_goals_margins_and_counts(backend):
    options = {"score": "psa", "metric": ["sensitivity", "specificity", "f1"], "threshold": 0.7, "resamples": 50}
    rates = plain(backend(ONE).diag.metrics(**options, goal={"Recall": 0.5, "specificity": 0.9}, counts=True))
    (right_a, right_b), diseased = (is_right(arm) for arm in "AB"), ONE["truth"].to_numpy() == 1
    tp, tn = right_a[diseased].sum(), right_a[~diseased].sum()
    assert rates.select("goal", "meets_goal", "count", "total").rows() == [
        (0.5, True, tp, 50),
        (0.9, False, tn, 60),
        (None, None, None, None),
    ]
    scores = [(tp / 50 - 0.5) / (0.5 * 0.5 / 50) ** 0.5, (tn / 60 - 0.9) / (0.9 * 0.1 / 60) ** 0.5]
    close(rates["p_goal"], [*stats.norm.sf(scores), None], 1e-7)

    margins = {"sensitivity": 0.1, "specificity": 0.2}
    tests = backend(TWO).diag.compare(**options, modality="arm", reference="A", margin=margins)
    for (metric, margin), cases in zip(margins.items(), (diseased, ~diseased), strict=True):
        row = only(tests, metric=metric, kind="difference")
        gained, lost, size = (right_b & ~right_a)[cases].sum(), (right_a & ~right_b)[cases].sum(), cases.sum()
        p_value = stats.norm.sf(tango(gained, lost, size, -margin))
        close([row["estimate"], row["margin"], row["p_noninferior"]], [(gained - lost) / size, margin, p_value], 1e-6)
        assert row["noninferior"] == (p_value <= 0.025)
    assert plain(tests).filter(metric="f1")["noninferior"].is_null().all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"goal": 80}, "between 0 and 1"),
        ({"goal": {"ppv": 0.5}}, "entry for 'ppv'"),
        ({"goal": 0.5, "interval": None}, "interval"),
    ],
)
def test_a_goal_that_cannot_be_tested_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        ONE.diag.metrics(score="psa", **options)


def test_adjusting_follows_the_definitions_within_each_family(backend):
    p = np.random.default_rng(0).random(12).round(2) / 4
    tests = pl.DataFrame({"site": [1, 2] * 7, "kind": ["difference"] * 13 + ["global"], "p_value": [*p, None, 0.001]})
    close(backend(tests).diag.adjust("bh")["p_adjusted"], [*stats.false_discovery_control(p), None, None])
    family = p[::2]
    holm = [min(max((family >= q).sum() * q for q in family[family <= value]), 1) for value in family]
    close(plain(backend(tests).diag.adjust(by="site")).filter(site=1)["p_adjusted"], [*holm, None])
    terms = dfdiag.simulate.ratings().diag.regress("modality").diag.adjust().diag.adjust("bh")
    assert terms.columns[-3:] == ["ci_high", "p_adjusted", "ci_level"]
    close(terms["p_adjusted"], [None, *stats.false_discovery_control(terms["p_value"][1:])])
    with pytest.raises(InputError, match="takes a test table"):
        ONE.diag.adjust()


def test_independent_subgroups_get_the_test_of_interaction(backend):
    groups = ONE.with_columns(sex=pl.col("case") % 3)
    areas = groups.diag.auc(score="psa", by="sex")
    weights = areas["se"].to_numpy() ** -2
    chi_squared = weights @ (areas["estimate"].to_numpy() - np.average(areas["estimate"], weights=weights)) ** 2
    row = only(backend(groups).diag.compare(score="psa", modality="sex", interval="delong"), kind="global")
    close(row["p_value"], stats.chi2.sf(chi_squared, 2))


def test_a_planned_size_is_the_fewest_cases_and_lists_give_rows():
    plan = {"expected": 0.9, "versus": 0.85, "discordant": [0.1, 0.2], "backend": "polars"}
    sizes = dfdiag.plan.sample_size("accuracy", **plan, power=[0.8, 0.9])
    inputs = ["metric", "expected", "versus", "discordant", "prevalence"]
    assert sizes.columns == [*inputs, "n_positive", "n_negative", "n_cases", "power"]
    # Connor's formula, for each discordant share and power.
    discordant, power, z = np.repeat([0.1, 0.2], 2), np.tile([0.8, 0.9], 2), stats.norm.ppf(0.975)
    null, expected = np.sqrt(discordant), np.sqrt(discordant - 0.05**2)
    n_cases = np.ceil(((z * null + stats.norm.ppf(power) * expected) / 0.05) ** 2)
    close(sizes["n_cases"], n_cases)
    close(sizes["power"], stats.norm.cdf((0.05 * np.sqrt(n_cases) - z * null) / expected), 1e-9)
    fewer = dfdiag.plan.power("accuracy", **plan, n_cases=int(n_cases[1]) - 1)["power"][0]
    close(fewer, stats.norm.cdf((0.05 * np.sqrt(n_cases[1] - 1) - z * null[1]) / expected[1]), 1e-9)
    assert fewer < 0.9


@pytest.mark.parametrize(
    ("metric", "inputs", "message"),
    [
        ("auc", {"goal": 0.9}, "no better than goal"),
        ("auc", {"versus": 0.9, "correlation": 0.5, "margin": 0.05}, "no better than versus"),
        ("auc", {"versus": 0.7}, "need correlation="),
        ("auc", {"goal": 0.7, "width": 0.1}, "exactly one"),
        ("auc", {"goal": 0.7, "margin": 0.1}, "margin= has no part"),
        ("sensitivity", {"versus": 0.6, "discordant": 0.1}, "impossible.*0.2 to 0.6"),
        ("ppv", {"goal": 0.7}, "not known"),
    ],
)
def test_an_impossible_plan_is_refused_with_its_reason(metric, inputs, message):
    with pytest.raises(InputError, match=message):
        dfdiag.plan.sample_size(metric, expected=0.8, **inputs)


@pytest.mark.parametrize("aim", [{"goal": [0.7, 0.75]}, {"width": 0.1}])
def test_a_size_is_marked_on_its_whole_curve(aim):
    plans = dfdiag.plan.sample_size("auc", expected=0.85, **aim)
    (rows,) = plans.diag.plot().to_dict()["datasets"].values()
    assert len(rows) > 50 and [row["x"] for row in rows if row.get("marked")] == plans["n_cases"].tolist()


@pytest.mark.parametrize(("level", "verdicts"), [(0.95, [True, False, False]), (0.9, [True, True, True])])
def test_the_verdict_follows_the_adjusted_test_of_the_margin(backend, level, verdicts):
    p = {"p_value": [0.5, 0.2, 0.9], "p_noninferior": [0.001, 0.02, 0.024]}
    tests = pl.DataFrame({"kind": "difference", **p, "noninferior": True, "ci_level": level})
    adjusted = backend(tests).diag.adjust("bh").diag.adjust()
    close(adjusted["p_noninferior_adjusted"], [0.003, 0.04, 0.04])
    assert list(adjusted["noninferior"]) == verdicts


@pytest.mark.parametrize("level", [0.8, 0.95, 0.99])
def test_a_saved_test_with_no_level_is_adjusted_at_the_level_of_its_limits(backend, level):
    study, options = dfdiag.simulate.ratings(4, 40, 40), {"reference": "B", "level": level, "limits": "t"}
    reach = -only(study.diag.mrmc(**options).filter(kind="difference"))["ci_low"]
    tests = pl.concat(study.diag.mrmc(margin=reach * share, **options) for share in (0.99, 1.01, 1.1, 1.2, 3))
    expected = tests.diag.adjust()["noninferior"]
    assert not expected.equals(tests["noninferior"]) and expected.any()
    assert plain(backend(tests.drop("ci_level")).diag.adjust())["noninferior"].equals(expected)


def test_with_no_level_only_a_verdict_that_depends_on_it_is_withheld():
    limits = {"kind": "difference", "p_value": 0.5, "se": 0.05, "ci_low": -0.09, "ci_high": 0.11}
    tests = pl.DataFrame(limits | {"p_noninferior": [1e-4, 0.02, 0.3], "noninferior": [True, True, False]})
    with pytest.warns(dfdiag.WithheldWarning, match="ci_level"):
        assert tests.diag.adjust()["noninferior"].to_list() == [True, None, False]
    assert tests[1].diag.adjust()["noninferior"].item() is True
