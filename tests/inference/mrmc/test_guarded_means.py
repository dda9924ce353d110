"""The default limits of a reader study, against their definitions and on awkward data."""

from functools import partial

import numpy as np
import polars as pl
import pytest
from scipy import optimize, stats

import dfdiag
from dfdiag.errors import InterpretationWarning, WithheldWarning
from tests.support import allowing, close, only, plain, same

UNSEEN = 3 / 16
STUDY = dfdiag.simulate.ratings(5, 40, 25, auc=(0.9, 0.95), seed=1)
BRIER = {"metric": "brier", "score": 1 / (1 + (1 - pl.col("score")).exp())}
RATE = {"metric": "specificity", "threshold": 1.2}


def effective_size(mean, se, k):
    return (mean * (1 - mean) + UNSEEN / k) / (se**2 + UNSEEN / k**2)


@pytest.mark.parametrize(
    ("options", "k"), [({}, 25), (RATE, 40), ({"cases": "fixed"}, 125), ({"readers": "fixed"}, 25), (BRIER, 65)]
)
def test_a_means_limits_solve_the_score_equation(options, k, backend):
    ratings, options = backend(STUDY.with_columns(score=options.get("score", "score"))), options | {"score": "score"}
    row, classical = (
        only(ratings.diag.mrmc(limits=name, **options), kind="modality", modality="B") for name in ("auto", "t")
    )
    df = min(np.sqrt(4 * classical["df"]), k - 1)
    mean, reach = row["estimate"], stats.t.isf(0.025, df) ** 2 / effective_size(row["estimate"], classical["se"], k)
    limits = np.sort(np.roots([1 + reach, -2 * mean - reach, mean**2]))
    close([row["se"], row["df"], row["ci_low"], row["ci_high"]], [classical["se"], df, *limits], 1e-10)


def test_a_difference_keeps_its_test_and_its_limits_allow_for_a_growing_variance():
    table, classical = STUDY.diag.mrmc(), STUDY.diag.mrmc(limits="t")
    same(*(each.select("se", "df", "statistic", "p_value")[2:] for each in (table, classical)))
    row, mean = only(table, kind="difference"), table["estimate"][:2].mean()
    x, t = 2 * mean - 1, stats.t.isf(0.025, row["df"])
    slope = x**2 * min(x / 0.9, 1) ** 12 / effective_size(mean, row["se"], 25)
    low = optimize.brentq(
        lambda d: row["estimate"] - d - t * np.sqrt(row["se"] ** 2 + slope * (row["estimate"] - d)), -1, row["estimate"]
    )
    assert row["estimate"] < 0
    close(row["ci_low"], low, 1e-10)


@pytest.mark.parametrize("method", ["or", "dbm", "ustat"])
def test_perfect_readers_have_limits(method):
    table = STUDY.with_columns(score="truth").diag.mrmc(method=method)
    close(table.select("ci_low", "ci_high").row(0), [1 / (1 + stats.t.isf(0.025, 24) ** 2 / 25), 1])
    close(table.select("se", "p_value").row(2), [np.sqrt(UNSEEN) / 25, 1])


@pytest.mark.parametrize(("n_readers", "most"), [(2, 1), (3, 3)])
@pytest.mark.parametrize("options", [{}, {"metric": "mean_score"}], ids=str)
def test_two_or_three_random_readers_have_few_degrees_of_freedom(options, n_readers, most):
    clones = pl.concat(STUDY.filter(reader=1).with_columns(reader=number) for number in range(n_readers))
    assert set(clones.diag.mrmc(**options)["df"]) == {most}


@pytest.mark.parametrize(
    ("options", "name"),
    [({}, "score"), (RATE, "score"), ({"metric": "mean_score"}, "guarded_t"), ({"method": "imrmc"}, "t")],
)
def test_the_last_column_names_the_limits_and_can_be_passed_back(options, name, backend):
    table = plain(backend(STUDY).diag.mrmc(**options))
    assert set(table["limits"]) == {name}
    assert table.columns[-1] == table.diag.adjust().columns[-1] == "limits"
    same(table, STUDY.diag.mrmc(limits=name, **options))


def test_a_mean_of_another_metric_that_does_not_vary_gets_no_limits():
    with pytest.warns(WithheldWarning, match="standard error of 0"):
        table = STUDY.filter(modality="A").with_columns(score=0.0).diag.mrmc(metric="mean_score")
    assert table.select("estimate", "ci_low", "ci_high").rows() == [(0, None, None)]


def test_the_global_test_allows_for_an_arm_with_cases_of_its_own():
    three = dfdiag.simulate.ratings(6, 60, 60, auc=(0.8, 0.8, 0.9), var_case=0.58, var_modality_case=0.02)
    apart = three.filter((pl.col("modality") == "C") == (pl.col("case") % 2 == 0))
    row, pooled = (only(apart.diag.mrmc(readers="fixed", pooled=flag), kind="global") for flag in (False, True))
    # Three differences' variances give the covariance of the three means, up to its centring.
    variances = apart.diag.mrmc(readers="fixed").filter(kind="difference")["se"].to_numpy() ** 2
    squares = np.zeros((3, 3))
    squares[np.triu_indices(3, 1)] = variances
    centring = np.eye(3) - 1 / 3
    covariance = -centring @ (squares + squares.T) @ centring / 2
    epsilon = np.trace(covariance) ** 2 / (2 * (covariance**2).sum()) / 0.9
    assert epsilon < 0.8
    expected = stats.chi2.sf(2 * epsilon * pooled["statistic"], 2 * epsilon)
    close([row["p_value"], stats.chi2.sf(2 * row["statistic"], 2)], [expected] * 2, 1e-9)


def test_whole_weights_count_as_repeated_cases():
    weighted = STUDY.with_columns(w=1 + pl.col("case") % 2)
    repeated = pl.concat([STUDY, STUDY.filter(pl.col("case") % 2 == 1).with_columns(pl.col("case") + 100)])
    for options in ({}, RATE):
        same(weighted.diag.mrmc(weight="w", **options), repeated.diag.mrmc(**options), 1e-9)


@pytest.mark.parametrize(
    "options", [{}, {"readers": "fixed"}, {"cases": "fixed"}, {"method": "ustat"}, {"algorithm": 1}], ids=str
)
@pytest.mark.parametrize(
    "metric", [{}, {"metric": "fnr", "threshold": 2}, {"metric": "sensitivity", "threshold": 3}], ids=str
)
def test_limits_are_in_range_have_width_and_agree_with_the_tests(metric, options):
    studies = pl.concat(
        dfdiag.simulate.ratings(3 + seed % 3, 8, 3 + seed, auc=(0.99, 0.5 + seed / 61), seed=seed).with_columns(
            pl.col("score").round(0), study=seed
        )
        for seed in range(30)
    )
    with allowing(InterpretationWarning):
        if "algorithm" in options:
            table = studies.filter(modality="B").diag.standalone(by="study", margin=0.2, **metric, **options)
        else:
            table = studies.diag.mrmc(by="study", reference="A", margin=0.2, **metric, **options)
    rows, differences = table.filter(pl.col("kind") != "global"), table.filter(kind="difference")
    low, estimate, high = (rows[name].to_numpy() for name in ("ci_low", "estimate", "ci_high"))
    assert ((low <= estimate) & (estimate <= high) & (low < high) & (high <= 1)).all()
    assert (low >= np.where(rows["kind"] == "modality", 0, -1)).all()
    low, high = differences["ci_low"], differences["ci_high"]
    assert ((low > 0) | (high < 0)).to_list() == (differences["p_value"] < 0.05).to_list()
    assert (
        differences["noninferior"].to_list() == (high < 0.2 if metric.get("metric") == "fnr" else low > -0.2).to_list()
    )


@pytest.mark.parametrize("verb", ["mrmc", "standalone"])
def test_youdens_index_has_the_limits_of_the_area_of_the_calls_stretched(verb, backend):
    study, options = (STUDY, {"reference": "A"}) if verb == "mrmc" else (STUDY.filter(modality="B"), {"algorithm": 1})
    test = getattr(backend(study.with_columns((pl.col("score") > 1).cast(pl.Float64))).diag, verb)
    area = plain(test(margin=0.05, **options))[:3]
    youden = plain(test(metric="youden", threshold=1, margin=0.1, **options))[:3]
    for name in ("estimate", "ci_low", "ci_high"):
        close(youden[name], 2 * area[name].to_numpy() - [1, 1, 0], 1e-9)
    same(*(table.select("df", "p_value", "p_noninferior", "limits") for table in (youden, area)), 1e-8)


def test_a_plan_for_youdens_index_is_that_for_the_area_of_the_calls():
    calls = dfdiag.simulate.ratings(5, 60, 60, auc=(0.99, 0.99)).with_columns((pl.col("score") > 1.6).cast(pl.Float64))
    plan = partial(calls.diag.power, effect=0, n_readers=6, n_cases=100)
    area = plan(margin=0.05)["power"]
    close(plan(metric="youden", threshold=1, margin=0.1)["power"], area, 1e-9)
    assert area.item() < plan(margin=0.05, limits="t")["power"].item()


@pytest.mark.parametrize("strip", [{"fpr": (0.1, 0.3)}, {"tpr": (0.8, 1)}], ids=str)
def test_standardizing_a_partial_area_only_changes_the_scale_of_its_limits(strip):
    raw, standard = (STUDY.diag.mrmc(metric=name, **strip) for name in ("partial_auc", "standardized_partial_auc"))
    line = np.polyfit(raw["estimate"][:2], standard["estimate"][:2], 1)
    for name in ("ci_low", "ci_high"):
        close(standard[name][:3], line[0] * raw[name][:3].to_numpy() + line[1] * np.array([1, 1, 0]), 1e-9)
    perfect = STUDY.with_columns(score="truth").diag.mrmc(metric="partial_auc", **strip)
    close(perfect.select("ci_low", "ci_high").row(0), [0.2 / (1 + stats.t.isf(0.025, 24) ** 2 / 25), 0.2])


@pytest.mark.parametrize(("metric", "end"), [("log_loss", 0), ("lr_negative", 0), ("scaled_brier", 1)])
def test_a_skewed_means_limits_lean_away_from_its_end(metric, end, backend):
    ratings = STUDY.with_columns(score=stats.norm.cdf(STUDY["score"].to_numpy() - 1))
    options = {"threshold": 0.5} if metric == "lr_negative" else {}
    row = only(backend(ratings).diag.mrmc(metric=metric, **options), kind="modality", modality="B")
    mean, limits = abs(row["estimate"] - end), abs(np.array([row["ci_low"], row["ci_high"]]) - end)
    close((mean - limits) ** 2, (stats.t.ppf(0.975, row["df"]) * row["se"]) ** 2 * limits / mean, 1e-9)
    assert row["ci_low"] < row["estimate"] < row["ci_high"]
