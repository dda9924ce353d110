"""Metrics of one's own, and the names of the built-in ones."""

import functools
import io

import numpy as np
import polars as pl
import pytest
from sklearn import metrics as sklearn

import dfdiag
from dfdiag import InputError, Metric
from tests.real_studies.test_reader_studies import NUMBERS, ROW
from tests.support import agrees, close, only, plain, same

STUDY = dfdiag.simulate.ratings(3, 20, 15, auc=(0.7, 0.8), levels=5).rename({"score": "rating", "modality": "arm"})
ROLES = {"score": "rating", "modality": "arm"}
SENSITIVITY = Metric.of_counts("mine", lambda tp, fp, tn, fn: tp / (tp + fn))
PLAN = {"effect": 0.1, "n_readers": 5, "prevalence": 0.2}


def pairs_won(truth, score):
    return np.mean(np.sign(score[truth, None] - score[~truth])) / 2 + 0.5


@pytest.mark.parametrize(
    ("own", "name", "options"),
    [(Metric.of_ratings("mine", pairs_won), "auc", {}), (SENSITIVITY, "sensitivity", {"threshold": 3})],
)
@pytest.mark.parametrize("shape", [{}, {"weight": "n"}, {"case": "pair", "unit": "case"}], ids=str)
@pytest.mark.parametrize(
    ("verb", "arguments"),
    [
        ("mrmc", {"reference": "A", "margin": 0.1}),
        ("standalone", {"algorithm": 1, "by": "arm", "readers": "fixed"}),
        ("variance_components", {}),
        ("sample_size", PLAN),
    ],
)
def test_a_function_gives_what_the_built_in_metric_gives(verb, arguments, shape, own, name, options, backend):
    frame = backend(STUDY.with_columns(n=1 + pl.col("case") % 2, pair=(pl.col("case") + 1) // 2))
    call = functools.partial(getattr(frame.diag, verb), **{"score": "rating", "modality": "arm"} | arguments | shape)
    if verb == "standalone":
        call = functools.partial(call, modality=None)
    if verb != "variance_components":
        call = functools.partial(call, limits="t")  # score limits are for the built-in areas and rates alone
    same(*(plain(call(metric=metric, **options)).drop("metric") for metric in (own, name)), 1e-9)


@pytest.mark.parametrize("verb", ["metrics", "compare"])
def test_a_formula_has_the_built_in_bootstrap(verb, backend):
    options = ROLES | {"threshold": 3, "interval": "bootstrap", "resamples": 99}
    call = getattr(backend(STUDY.filter(reader=1)).diag, verb)
    same(*(plain(call(metric=metric, **options)).drop("metric") for metric in (SENSITIVITY, "sensitivity")))


def test_scikit_learn_on_van_dykes_study(study, backend):
    expected = study("vandyke/mrmc").filter(readers="random", cases="random", covariance="jackknife", method="or")
    ratings = backend(study("vandyke/ratings"))
    found = ratings.diag.mrmc(score="rating", metric=Metric.of_ratings("mine", sklearn.roc_auc_score), limits="t")
    agrees(found, expected.filter(metric="auc"), ROW, NUMBERS)
    found = ratings.diag.mrmc(score="rating", metric=SENSITIVITY, threshold=3, limits="t")
    agrees(found, expected.filter(metric="sensitivity"), ROW, NUMBERS)


@pytest.mark.parametrize("direction", ["higher", "lower"])
def test_a_plain_function_sees_the_callers_own_scores_and_weights(direction, backend):
    rows = {"truth": [0, 0, 1, 1, 1], "p": [0.1, 0.6, 0.4, 0.9, 0.9], "w": [0.5, 1.5, 1, 2, 0.25]}
    options = {"score": "p", "metric": sklearn.brier_score_loss, "direction": direction, "interval": None}
    row = only(backend(rows).diag.metrics(**options), metric="brier_score_loss")
    close(row["estimate"], sklearn.brier_score_loss(rows["truth"], rows["p"]))
    row = only(backend(rows).diag.metrics(**options, weight="w"))
    close(row["estimate"], sklearn.brier_score_loss(rows["truth"], rows["p"], sample_weight=rows["w"]))


def test_a_formula_is_restated_for_a_prevalence_and_takes_its_own_options(backend):
    def mean(tp, fp, tn, fn, power):
        return (tp / (tp + fp) * tn / (tn + fp)) ** power

    table = backend({"tp": [45], "fp": [10], "tn": [90], "fn": [5]})
    found = table.diag.metrics(metric=Metric.of_counts("mean", mean, options="power"), power=[0.5, 1], prevalence=0.01)
    assert list(found.columns[:4]) == ["metric", "prevalence", "power", "estimate"]
    close(found["estimate"], [0.075**0.5, 0.075])


@pytest.mark.parametrize(
    ("metric", "problem"),
    [
        (lambda truth, score: 1 / int(score.max() - 7), "'<lambda>' raised ZeroDivisionError"),
        (Metric.of_ratings("text", lambda truth, score: "high" if score.max() == 7 else 1), "'text' returned 'high'"),
        (Metric.of_ratings("many", lambda truth, score: score if score.max() == 7 else 1), "'many' returned array"),
        (Metric.of_counts("one", lambda tp, fp, tn, fn: 1 / int(fp.item() - 1)), "'one' raised ZeroDivisionError"),
    ],
)
def test_a_failure_names_the_metric_and_the_group(metric, problem, backend):
    frame = backend({"site": ["a", "a", "b", "b"], "truth": [0, 1, 0, 1], "score": [1, 5, 6, 7]})
    threshold = {"threshold": 3} if "one" in problem else {}
    with pytest.raises(InputError, match=rf"In \(site='b'\), the function of the metric {problem}"):
        frame.diag.metrics(metric=metric, by="site", **threshold)


def test_what_cannot_be_told_apart_or_passed_on_is_refused():
    with pytest.raises(InputError, match="Several metrics are named '<lambda>'"):
        STUDY.diag.metrics(**ROLES, metric=[lambda y, s: 0, lambda y, s: 1])
    with pytest.raises(InputError, match="level= is an argument of metrics"):
        STUDY.diag.metrics(**ROLES, metric=Metric.of_ratings("mine", pairs_won, options=["level"]))
    with pytest.raises(InputError, match="needs an argument sample_weight"):
        STUDY.with_columns(w=0.5).diag.metrics(**ROLES, metric=pairs_won, weight="w", interval=None)
    with pytest.raises(TypeError, match=r"unexpected keyword argument 'treshold'. Did you mean 'threshold'"):
        STUDY.diag.metrics(**ROLES, treshold=3)


def test_a_margin_follows_the_direction_even_in_a_chart_of_a_saved_result():
    missed = Metric.of_counts("missed", lambda tp, fp, tn, fn: fn / (tp + fn), lower_is_better=True, label="Misses")
    options = ROLES | {"threshold": 3, "reference": "A", "margin": 0.1, "limits": "t"}
    found, expected = (STUDY.diag.mrmc(metric=metric, **options) for metric in (missed, "fnr"))
    same(found.drop("metric", "metric_label"), expected.drop("metric"))
    assert "Difference in misses" in found.diag.plot().to_json()
    saved = pl.read_csv(io.StringIO(found.write_csv().replace("missed", "unheard_of")))
    (rows,) = (rows for rows in saved.diag.plot().to_dict()["datasets"].values() if rows[0]["role"] == "null")
    assert [row["x"] for row in rows if row.get("label") == "margin"] == [0.1]


def test_a_margin_on_a_plain_loss_is_refused():
    with pytest.raises(InputError, match="lower_is_better=True"):
        STUDY.diag.mrmc(**ROLES, metric=sklearn.mean_absolute_error, reference="A", margin=0.1)


def test_names_match_in_any_case_and_aliases_keep_their_own(backend):
    asked, meant = ["Recall", "tpr", "TNR", "precision", "roc_auc"], ["sensitivity", "specificity", "ppv", "auc"]
    found, expected = (plain(backend(STUDY).diag.metrics(**ROLES, metric=m, threshold=3)) for m in (asked, meant))
    assert found["metric"][:5].to_list() == asked
    same(found.filter(pl.col("metric") != "tpr").drop("metric"), expected.drop("metric"))
    with pytest.raises(InputError, match="Did you mean 'sensitivity'"):
        STUDY.diag.metrics(**ROLES, metric="sensitivty")
