"""Several classes or labels, and averages over them."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sklearn

from dfdiag import InputError, InterpretationWarning, UndefinedWarning
from tests import oracles
from tests.support import close, only, plain, same, shuffled

AVERAGES = ["macro", "weighted", "micro"]
CLASSES = {"dog": "p0", "cat": "p1", "fox": "p2"}
LABELS = {"truth": ["y0", "y1", "y2"], "score": ["p0", "p1", "p2"]}


def animals(seed, n_cases=24):
    rng, code = np.random.default_rng(seed), np.arange(n_cases) % 3
    votes = rng.integers(1, 4, (n_cases, 3)) + np.eye(3)[code]
    scores = dict(zip(CLASSES.values(), (votes / votes.sum(axis=1, keepdims=True)).T, strict=True))
    flags = {f"y{k}": ((code == k) | (np.arange(n_cases) % 7 == k)).astype(int) for k in range(3)}
    return pl.DataFrame({"id": range(n_cases), "label": np.array(list(CLASSES))[code], **scores, **flags})


STUDY = pl.concat(animals(3 * m + r).with_columns(modality=m, reader=r) for m in range(2) for r in range(3)).rename(
    {"id": "case"}
)


@given(st.integers(0, 1000), st.sampled_from(AVERAGES))
def test_averages_against_scikit_learn(seed, average):
    frame = animals(seed)
    flags, scores = frame.select(LABELS["truth"]).to_numpy(), frame.select(LABELS["score"]).to_numpy()
    found = frame.diag.metrics(**LABELS, metric=["auc", "average_precision"], average=average, interval=None)
    close(
        found["estimate"],
        [f(flags, scores, average=average) for f in (sklearn.roc_auc_score, sklearn.average_precision_score)],
    )
    called = np.array(list(CLASSES))[scores.argmax(axis=1)]
    options = {"metric": "f1", "average": average, "interval": None}
    expected = [sklearn.f1_score(frame["label"], called, average=average)]
    close(frame.diag.metrics("label", CLASSES, **options)["estimate"], expected)
    close(frame.diag.metrics("label", called, labels="all", **options)["estimate"], expected)
    close(frame.diag.crosstab("label", called)["count"], sklearn.confusion_matrix(frame["label"], called).ravel())


@pytest.mark.filterwarnings("ignore:.*labels have few positives")
def test_each_label_is_its_own_two_class_problem(backend):
    frame = STUDY.with_columns(y1=pl.when(pl.col("case") > 3).then("y1").when(pl.col("case") > 1).then(-1))
    found = plain(backend(frame).diag.roc(**LABELS, exclude=[-1, None]))
    assert found.columns[:4] == ["modality", "reader", "label", "curve"]
    same(
        found.filter(label="y1").drop("label"),
        frame.filter(pl.col("case") > 3).diag.roc("y1", "p1").drop("score_column"),
    )
    same(found.filter(label="y0").drop("label"), frame.diag.roc("y0", "p0").drop("score_column"))
    tables = plain(backend(frame).diag.confusion("label", CLASSES, threshold={"dog": 0.3, "cat": 0.4, "fox": 0.5}))
    same(tables.filter(label="cat").drop("label"), frame.diag.confusion(pl.col("label") == "cat", "p1", threshold=0.4))
    same(frame.lazy().diag.auc("label", CLASSES, average="macro"), frame.diag.auc("label", CLASSES, average="macro"))


@pytest.mark.parametrize("average", AVERAGES)
@pytest.mark.parametrize("options", [{}, {"metric": "f1", "threshold": 0.35}, {"metric": "average_precision"}], ids=str)
def test_the_jackknife_of_an_average_drops_a_case_from_every_label(average, options, backend):
    frame = STUDY.with_columns(unit="case", case=pl.col("case") // 2)
    options = options | LABELS | {"average": average, "unit": "unit"}
    covariance = oracles.jackknife_covariance(
        lambda case: frame.filter(pl.col("case") != case).diag.metrics(**options, interval=None)["estimate"], range(12)
    )
    expected = oracles.mean_covariances(covariance, [(m, r) for m in range(2) for r in range(3)])
    close(
        plain(backend(frame).diag.variance_components(**options)).select("var", "cov1", "cov2", "cov3").row(0),
        expected,
        1e-10,
    )


@pytest.mark.parametrize("average", AVERAGES)
def test_the_bootstrap_of_an_average_shares_its_cases(average):
    frame = animals(0, 150)
    copies = frame.select(y0="y0", y1="y0", y2="y0", p0="p0", p1="p0", p2="p0")
    one = only(frame.diag.auc("y0", "p0"))["se"]
    for interval in ("jackknife", "bootstrap"):
        assert only(copies.diag.auc(**LABELS, average=average, interval=interval))["se"] == pytest.approx(one, rel=0.06)
    options = LABELS | {"metric": "f1", "threshold": 0.35, "average": average, "resamples": 50}
    same(shuffled(STUDY).diag.compare(**options, by="reader"), STUDY.diag.compare(**options, by="reader"))


def test_an_undefined_label_makes_the_average_null_and_is_named(backend):
    with pytest.warns(UndefinedWarning, match=r"label='y2'.*the average is null"):
        assert only(backend(animals(0).with_columns(y2=1)).diag.auc(**LABELS, average="macro"))["estimate"] is None


def test_a_crosstab_has_every_cell_and_a_heat_map(backend):
    frame = backend({"site": [1, 1, 2], "grade": [1, 2, 2], "call": [1, 3, 2], "n": [3, 1, 2]})
    found = frame.diag.crosstab("grade", "call", by="site", weight="n")
    assert list(found.columns) == ["site", "truth", "predicted", "count", "share"] and len(found) == 18
    assert plain(found).filter(site=1, predicted=1).select("count", "share").rows() == [(3, 1), (0, 0), (0, None)]
    assert len(next(iter(found.diag.plot().to_dict()["datasets"].values()))) == 18


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"truth": "label", "score": {"dog": "p0", "cat": "p1"}}, "holds 'fox', and score= has columns for"),
        (LABELS | {"score": ["p0", "p1"]}, "truth= lists 3 and score= 2"),
        ({"truth": "label", "score": "p0", "labels": "all"}, "scores and not classes"),
        ({"truth": "label", "score": "label", "labels": ["cow"]}, "neither column holds"),
        ({"truth": "label", "score": "p0"}, "For several classes"),
        ({"truth": "y0", "score": "p0", "average": "macro"}, "there is none"),
        (LABELS | {"truth": ["y0", "y1", "id"]}, "pass exclude="),
    ],
)
@pytest.mark.filterwarnings("ignore:The class probabilities")
def test_bad_input_names_its_cause(options, message, backend):
    with pytest.raises(InputError, match=message):
        backend(animals(0)).diag.auc(**options)


def test_probabilities_that_do_not_sum_to_one_warn_and_logits_do_not():
    with pytest.warns(InterpretationWarning, match="do not sum to 1 in 24 of 24 rows"):
        animals(0).with_columns(pl.col("p0") / 2).diag.roc("label", CLASSES)
    same(*(f.diag.auc("label", CLASSES) for f in (animals(0).with_columns(pl.col("^p.$").log()), animals(0))))


def test_an_average_of_rare_labels_has_wider_limits_than_the_jackknife():
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(
        {"a": rng.random(100) < 0.1, "b": rng.random(100) < 0.2, "p": rng.random(100), "q": rng.random(100)}
    )
    ours, classical = (
        only(frame.diag.auc(["a", "b"], ["p", "q"], average="macro", interval=name)) for name in ("auto", "jackknife")
    )
    assert ours["ci_high"] - ours["ci_low"] > classical["ci_high"] - classical["ci_low"]
