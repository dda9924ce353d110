"""Intervals of one metric, on ratings, clusters and published counts."""

import math

import numpy as np
import polars as pl
import pytest
from scipy import stats

import dfdiag
from dfdiag import DataWarning, InputError
from dfdiag.metrics.at_threshold import table_metric
from dfdiag.metrics.registry import REGISTRY
from tests import oracles
from tests.support import close, only, plain, same, shuffled

Z = stats.norm.ppf(0.975)
TABLE = {"study": ["a"], "fn": [15], "tp": [81], "tn": [182], "fp": [22]}
ONE = dfdiag.simulate.ratings(1, 40, 30, auc=0.8).drop("modality", "reader")
LIMITS = ["ci_low", "ci_high"]


def limits(frame, **values):
    return [only(frame, **values)[name] for name in LIMITS]


@pytest.mark.parametrize("interval", ["wilson", "exact"])
@pytest.mark.parametrize(("yes", "no"), [(81, 182), (0, 20), (29, 0), (1, 0)])
def test_proportions_agree_with_scipy(interval, yes, no, backend):
    table = backend({"tp": [yes], "fn": [no], "fp": [1], "tn": [1]})
    found = table.diag.metrics(metric="sensitivity", interval=interval, level=0.9)
    close(limits(found), stats.binomtest(yes, yes + no).proportion_ci(0.9, interval), 1e-10)


def test_counts_give_what_their_rows_give(backend):
    counts = backend(ONE.diag.confusion(threshold=[0, 1]))
    found = plain(counts.diag.metrics(resamples=50))
    same(
        found,
        ONE.diag.metrics(metric=found["metric"].unique(maintain_order=True), threshold=[0, 1], resamples=50)
        .sort("threshold", maintain_order=True)
        .select(found.columns),
    )
    same(counts.diag.confusion(), counts)


def test_counts_can_be_pooled_and_typed_in_capitals(backend):
    tables = backend({"site": ["a", "b"], "TP": [1, 2], "FP": [3, 4], "TN": [5, 6], "FN": [7, 8]})
    assert plain(tables.diag.confusion(by=[])).select("tp", "fp", "tn", "fn").rows() == [(3, 7, 11, 15)]
    with pytest.warns(DataWarning, match="were added up"):
        backend(plain(tables).drop("site")).diag.confusion()
    with pytest.raises(InputError, match="A 2x2 table has no 'auc'"):
        tables.diag.auc()
    with pytest.raises(InputError, match="'fp' holds -1"):
        backend(TABLE | {"fp": [-1]}).diag.confusion()


def test_a_rare_disease_has_a_low_predictive_value(backend):
    table = backend({"tp": [100], "fn": [0], "fp": [1], "tn": [99]})
    restated = table.diag.confusion(prevalence=[1e-5, 0.5])
    assert [round(ppv, 6) for ppv in restated["ppv"]] == [0.000999, 0.990099]
    assert list(restated["tp"]) == [100, 100]
    again = restated.diag.metrics(metric="ppv")
    close(again["estimate"], restated["ppv"])
    assert list(again["n_positive"]) == [100, 100]


def test_predictive_values_take_their_limits_from_likelihood_ratios(backend):
    found = backend(TABLE).diag.metrics(metric=["lr_positive", "lr_negative", "ppv", "fdr", "npv"], prevalence=0.02)
    positive, negative = (np.array(limits(found, metric=name)) * 0.02 / 0.98 for name in ("lr_positive", "lr_negative"))
    close(limits(found, metric="ppv"), positive / (1 + positive))
    close(limits(found, metric="fdr"), 1 / (1 + positive[::-1]))
    close(limits(found, metric="npv"), 1 / (1 + negative[::-1]))


def test_a_registered_formula_is_restated_for_a_prevalence(backend, monkeypatch):
    metric = table_metric("mean", lambda c: np.sqrt(c.tp / (c.tp + c.fp) * c.tn / (c.tn + c.fp)))
    monkeypatch.setitem(REGISTRY, "mean", metric)
    table = backend({"tp": [45], "fp": [10], "tn": [90], "fn": [5]})
    found = only(table.diag.metrics(metric="mean", prevalence=0.01))
    close(found["estimate"], math.sqrt(0.009 / (0.009 + 0.099) * 0.9))
    assert found["ci_low"] < 0.274 < found["ci_high"] < 0.5


@pytest.mark.parametrize("prevalence", [None, 0.2])
def test_the_bootstrap_fixes_the_class_sizes_only_if_the_prevalence_is_stated(prevalence):
    rng, size = np.random.default_rng(0), 40_000
    if prevalence is None:
        tp, fn, fp, _ = rng.multinomial(500, np.array([95, 5, 200, 200]) / 500, size).T
    else:
        tp, fp = rng.binomial(100, 0.95, size), rng.binomial(400, 0.5, size)
        fn = 100 - tp
    table = pl.DataFrame({"tp": [95], "fn": [5], "fp": [200], "tn": [200]})
    found = only(table.diag.metrics(metric="f1", prevalence=prevalence, resamples=size, interval="bootstrap"))
    assert found["se"] == pytest.approx(np.std(2 * tp / (2 * tp + fp + fn)), rel=0.02)


def test_counts_in_the_billions_do_not_overflow(backend):
    large = pl.DataFrame(TABLE).with_columns(pl.exclude("study") * 10**9)
    found = plain(backend(large).diag.metrics(resamples=20))
    close(found["estimate"], pl.DataFrame(TABLE).diag.metrics(interval=None)["estimate"])
    assert found.select(pl.col("estimate").is_between(pl.col("ci_low") - 1e-4, pl.col("ci_high") + 1e-4).all()).item()
    assert found["n_positive"][0] == 96 * 10**9


def test_an_empty_cell_gives_no_log_interval(backend):
    with pytest.warns(dfdiag.WithheldWarning, match="a cell of the table is empty"):
        found = only(backend(TABLE | {"fp": [0]}).diag.metrics(metric="lr_positive", interval="log"))
    assert (found["estimate"], found["ci_low"], found["ci_high"]) == (math.inf, None, None)


@pytest.mark.parametrize("interval", ["delong", "bootstrap"])
def test_a_perfect_area_warns_that_its_interval_is_degenerate(interval, backend):
    with pytest.warns(dfdiag.InterpretationWarning, match="no width"):
        assert limits(backend({"truth": [0, 0, 1, 1], "score": [1, 2, 3, 4]}).diag.auc(interval=interval)) == [1, 1]
    with pytest.warns(dfdiag.WithheldWarning, match="only one case"):
        assert limits(backend({"truth": [0, 0, 1], "score": [1, 3, 2]}).diag.auc(interval=interval)) == [None, None]


def test_fractional_weights_give_no_interval(backend):
    with pytest.warns(DataWarning, match="not all whole numbers"):
        found = only(backend(ONE.with_columns(w=0.5)).diag.auc(weight="w"))
    assert (found["se"], found["interval"], found["n_positive"]) == (None, None, 15)
    close(found["estimate"], only(ONE.diag.auc())["estimate"])


def test_the_bootstrap_is_repeatable_and_blind_to_order_ids_and_other_groups(backend):
    def run(frame, **options):
        return frame.diag.metrics(metric="average_precision", resamples=200, **options)

    same(run(backend(shuffled(ONE).with_columns(-pl.col("case")))), run(ONE))
    sites = pl.concat([ONE.with_columns(site=1), ONE.with_columns(pl.col("score").round(), site=0)])
    same(run(sites, by="site").filter(site=1).drop("site"), run(ONE))
    assert limits(run(ONE, seed=1)) != limits(run(ONE))


def test_the_bootstrap_agrees_with_really_resampling():
    rng, sides = np.random.default_rng(0), [side["score"].to_numpy() for side in ONE.partition_by("truth")]
    draws = [np.mean(rng.choice(sides[1], 30)[:, None] > rng.choice(sides[0], 40)) for _ in range(20_000)]
    found = only(ONE.diag.auc(interval="bootstrap", resamples=20_000))
    close(found["se"], np.std(draws), 0.001)
    close([found[name] for name in LIMITS], np.quantile(draws, [0.025, 0.975]), 0.004)


@pytest.mark.parametrize("metric", ["auc", "sensitivity", "average_precision"])
def test_repeating_a_cases_rows_adds_no_information(metric):
    options = {"metric": metric, "resamples": 4000} | ({"threshold": 1} if metric == "sensitivity" else {})
    tripled, plain_se = only(pl.concat([ONE] * 3).diag.metrics(**options)), only(ONE.diag.metrics(**options))["se"]
    assert tripled["se"] == pytest.approx(plain_se, rel=0.05)


def clustered(seed=0):
    rng = np.random.default_rng(seed)
    case = np.repeat(np.arange(25), rng.integers(1, 5, 25))
    truth = rng.random(len(case)) < 0.5
    return pl.DataFrame({"case": case, "truth": truth, "score": np.round(truth + rng.normal(size=25)[case] * 2)})


def test_clustered_variances_follow_their_definitions(backend):
    frame = clustered()
    items = oracles.rating_items(frame.to_dicts())
    close(only(backend(frame).diag.auc())["se"] ** 2, oracles.delong_covariance(items, items))
    hits, sizes = (
        frame.filter("truth").group_by("case").agg((pl.col("score") >= 1).sum(), pl.len()).drop("case").to_numpy().T
    )
    share = hits.sum() / sizes.sum()
    # Bell and McCaffrey's variance is a quadratic form in the rows, whose eigenvalues give its degrees of freedom.
    in_case = np.repeat(np.eye(len(sizes)), sizes, axis=1)
    residuals = in_case @ (np.eye(sizes.sum()) - 1 / sizes.sum()) / np.sqrt(1 - sizes / sizes.sum())[:, None]
    rows = np.concatenate([np.arange(size) < hit for hit, size in zip(hits, sizes, strict=True)])
    variance, spectrum = ((residuals @ rows) ** 2).sum() / sizes.sum() ** 2, np.linalg.eigvalsh(residuals @ residuals.T)
    found = only(backend(frame).diag.metrics(metric="sensitivity", threshold=1))
    close(found["se"] ** 2, variance)
    effective = (
        share * (1 - share) / variance * (Z / stats.t.ppf(0.975, spectrum.sum() ** 2 / (spectrum**2).sum())) ** 2
    )
    assert effective < sizes.sum()
    for limit in (found["ci_low"], found["ci_high"]):  # Wilson's limits are where the score test just rejects
        close(abs(share - limit) / math.sqrt(limit * (1 - limit) / effective), Z, 1e-9)
    with pytest.raises(InputError, match="'exact' needs independent rows"):
        backend(frame).diag.metrics(metric="sensitivity", threshold=1, interval="exact")


def test_a_clustered_ratio_is_close_to_its_bootstrap():
    frame = pl.concat(clustered(seed).with_columns(pl.col("case") + 100 * seed) for seed in range(20))
    options = {"metric": ["lr_positive", "lr_negative", "odds_ratio"], "threshold": 1}
    ratios = frame.diag.metrics(**options)["se"] / frame.diag.metrics(**options, interval="bootstrap")["se"]
    close(ratios, [1, 1, 1], 0.05)


def test_given_options_follow_the_metric_and_survive_a_csv_file(backend):
    found = plain(
        backend(ONE).diag.metrics(metric=["partial_auc", "ppv"], fpr=(0, 0.2), threshold=[0, 1], interval=None)
    )
    assert found.select(found.columns[:3]).rows() == [
        ("partial_auc", None, "(0.0, 0.2)"),
        ("ppv", 0, None),
        ("ppv", 1, None),
    ]
    assert found.write_csv().startswith(
        "metric,threshold,fpr,estimate,se,ci_low,ci_high,interval,n_positive,n_negative"
    )


def test_free_response_rates_get_intervals_over_cases():
    marks, truth = dfdiag.simulate.marks(1, 60, 60, afroc=0.8)
    findings = marks.diag.match(truth)
    rates = ["lesion_sensitivity", "fp_per_case", "fp_per_normal_case", "froc_area"]
    assert findings.diag.metrics(metric=rates)["interval"][:3].to_list() == ["wilson", "phantom", "phantom"]
    found = findings.diag.metrics(metric=rates, interval="bootstrap")
    counts = (
        findings.filter(~pl.col("diseased")).group_by("case").agg((pl.col("outcome") == "false_mark").sum())["outcome"]
    )
    assert only(found, metric="fp_per_normal_case")["se"] == pytest.approx(counts.std(ddof=0) / math.sqrt(60), rel=0.05)


@pytest.mark.parametrize(("progress", "shown"), [(True, True), (None, False), (False, False)])
def test_the_progress_bar_shows_on_request(progress, shown, capsys):
    ONE.diag.auc(interval="bootstrap", resamples=100, progress=progress)
    assert ("bootstrap" in capsys.readouterr().err) == shown


def test_restated_tables_can_be_stacked_and_read_again(backend):
    tables = [pl.DataFrame(TABLE).drop("study").with_columns(tp=tp) for tp in (81, 30, 30)]
    parts = [table.diag.confusion(prevalence=[0.2, 0.1]).with_columns(site=i) for i, table in enumerate(tables)]
    stacked = backend(pl.concat(parts))
    same(stacked.diag.confusion(by="site"), pl.concat(parts).select("site", pl.exclude("site")))
    assert list(stacked.diag.confusion(by=[])["tp"]) == [141, 141]
    assert len(backend(parts[0].clear()).diag.confusion(by="site")) == 0
    with pytest.raises(InputError, match="restated for different values of 'prevalence'"):
        backend(pl.concat([parts[0][:1], parts[1][1:]])).diag.confusion()


def test_counts_beside_a_prevalence_that_is_not_their_own_are_restated_for_it(backend):
    restated = pl.DataFrame(TABLE).diag.confusion(prevalence=[0.01, 0.1])
    bare = backend(restated.select("study", "prevalence", "tp", "fp", "tn", "fn"))
    close(bare.diag.metrics(metric="ppv")["estimate"], restated["ppv"])
    assert list(bare.diag.confusion(by=[])["tp"]) == [81, 81]


def test_a_published_prevalence_column_is_only_a_key(backend):
    table = {"study": ["a", "b"], "prevalence": [0.5, 0.25], "tp": [8, 4], "fn": [2, 1], "fp": [2, 4], "tn": [8, 11]}
    found = backend(table | {"ppv": [0.8, 0.5]}).diag.metrics(metric="ppv")
    assert plain(found).select("study", "prevalence", "estimate").rows() == [("a", 0.5, 0.8), ("b", 0.25, 0.5)]
