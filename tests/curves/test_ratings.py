"""Curves, confusion tables and areas of ratings, against their definitions and scikit-learn."""

import math
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sklearn

import dfdiag
from dfdiag import InterpretationWarning, UndefinedWarning, WithheldWarning
from tests import oracles, strategies
from tests.support import allowing, close, only, plain, same, shuffled

FINITE = st.integers(-3, 3).map(float)
SMALL = {"truth": [0, 0, 0, 1, 1, 1], "score": [1, 2, 3, 2, 3, 4]}


def groups_of(frame):
    sites = sorted(frame["site"].unique(), key=lambda site: (site is None, site))
    return {site: [row for row in frame.to_dicts() if row["site"] == site] for site in sites}


def expanded(frame):
    return frame[np.repeat(np.arange(frame.height), frame["copies"])]


@pytest.mark.parametrize(("ties", "credit"), [("half", 0.5), ("zero", 0.0)])
@given(frame=strategies.ratings())
def test_auc_counts_every_pair(backend, ties, credit, frame):
    with allowing(UndefinedWarning, WithheldWarning, InterpretationWarning):
        found = plain(backend(frame).diag.auc(by="site", ties=ties))
    assert found["site"].to_list() == list(groups_of(frame))
    for row, rows in zip(found.to_dicts(), groups_of(frame).values(), strict=True):
        items = oracles.rating_items(rows)
        close(row["estimate"], oracles.area(*items, credit))
        assert (row["n_positive"], row["n_negative"]) == tuple(map(len, items))
        enough = min(map(len, items)) > 1
        close(row["se"] and row["se"] ** 2, oracles.delong_covariance(items, items, credit) if enough else None)


@given(frame=strategies.ratings())
def test_roc_has_a_point_for_each_distinct_score(backend, frame):
    found = plain(backend(frame).diag.roc(by="site"))
    expected = [(site, *point) for site, rows in groups_of(frame).items() for point in oracles.roc_points(rows)]
    assert found.select("site", "threshold", "tp", "fp").rows() == expected
    for rate, count in (("tpr", "tp"), ("fpr", "fp")):
        close(found[rate], found.select(pl.col(count) / pl.col(count).last().over("site")).to_series())


@given(frame=strategies.ratings(2, FINITE).filter(lambda frame: frame["truth"].n_unique() == 2))
def test_weighted_results_agree_with_scikit_learn(backend, frame):
    data, weight = backend(frame.with_columns(pl.col("copies") / 7)), {"weight": "copies"}
    arrays, theirs = (frame["truth"], frame["score"]), {"sample_weight": frame["copies"] / 7}
    fpr, tpr, _ = sklearn.roc_curve(*arrays, drop_intermediate=False, **theirs)
    curve = data.diag.roc(**weight)
    close([*curve["fpr"], *curve["tpr"]], [*fpr, *tpr])
    precision, recall, _ = sklearn.precision_recall_curve(*arrays, **theirs)
    curve = data.diag.pr(**weight)
    close([*curve["precision"], *curve["recall"]], [*precision[-2::-1], *recall[-2::-1]])
    names = ["auc", "average_precision", "standardized_partial_auc"]
    close(
        data.diag.metrics(metric=names, fpr=(0, 0.3), interval=None, **weight)["estimate"],
        [
            sklearn.roc_auc_score(*arrays, **theirs),
            sklearn.average_precision_score(*arrays, **theirs),
            sklearn.roc_auc_score(*arrays, max_fpr=0.3, **theirs),
        ],
    )


def test_metrics_at_a_threshold_agree_with_scikit_learn(backend):
    frame = dfdiag.simulate.ratings(1, auc=0.8)
    truth, called = frame["truth"], (frame["score"] >= 1).cast(int)
    positive, negative = sklearn.class_likelihood_ratios(truth, called)
    expected = {
        "sensitivity": sklearn.recall_score(truth, called),
        "specificity": sklearn.recall_score(truth, called, pos_label=0),
        "ppv": sklearn.precision_score(truth, called),
        "npv": sklearn.precision_score(truth, called, pos_label=0),
        "accuracy": sklearn.accuracy_score(truth, called),
        "f1": sklearn.f1_score(truth, called),
        "balanced_accuracy": sklearn.balanced_accuracy_score(truth, called),
        "youden": sklearn.balanced_accuracy_score(truth, called, adjusted=True),
        "mcc": sklearn.matthews_corrcoef(truth, called),
        "lr_positive": positive,
        "lr_negative": negative,
        "odds_ratio": positive / negative,
    }
    close(
        backend(frame).diag.metrics(metric=list(expected), threshold=1, interval=None)["estimate"], [*expected.values()]
    )


@pytest.mark.parametrize("direction", ["higher", "lower"])
@pytest.mark.parametrize("thresholds", [[0.5], [3, -math.inf, 0.0, 0.25, math.inf, -1.5]])
@given(frame=strategies.ratings())
def test_confusion_counts_each_cell(backend, direction, thresholds, frame):
    found = plain(backend(frame).diag.confusion(by="site", threshold=thresholds, direction=direction))

    def cells(rows, t):
        calls = [(row["truth"], row["score"] >= t if direction == "higher" else row["score"] <= t) for row in rows]
        return [calls.count(cell) for cell in ((True, True), (False, True), (False, False), (True, False))]

    expected = [(site, t, *cells(rows, t)) for site, rows in groups_of(frame).items() for t in thresholds]
    assert found.select("site", "threshold", "tp", "fp", "tn", "fn").rows() == expected


def test_confusion_gives_every_rate(backend):
    found = only(backend(SMALL).diag.confusion(threshold=2))
    counts = {"threshold": 2, "tp": 3, "fp": 2, "tn": 1, "fn": 0, "p": 3, "n": 3}
    rates = {"sensitivity": 1, "specificity": 1 / 3, "fpr": 2 / 3, "fnr": 0, "fdr": 0.4, "ppv": 0.6, "npv": 1}
    assert list(found.items()) == list((counts | rates | {"accuracy": 4 / 6, "f1": 0.75}).items())
    assert only(backend(SMALL).diag.confusion(threshold=9))["ppv"] is None


VERBS = {
    "roc": {},
    "pr": {},
    "confusion": {"threshold": [0, 2]},
    "metrics": {"metric": ["auc", "ppv", "lr_positive", "mcc", "average_precision"], "threshold": 0.5, "resamples": 20},
}


@pytest.mark.parametrize("verb", VERBS)
@given(frame=strategies.ratings())
def test_backend_row_order_and_weights_change_nothing(verb, frame):
    def run(data, **options):
        with allowing(UndefinedWarning, WithheldWarning, InterpretationWarning):
            return getattr(data.diag, verb)(by="site", **VERBS[verb], **options)

    in_pandas = shuffled(frame).to_pandas()
    before = in_pandas.copy()
    expected = run(expanded(frame))
    same(run(frame, weight="copies"), expected)
    same(run(in_pandas, weight="copies"), expected)
    same(run(expanded(frame).lazy()), expected)
    pd.testing.assert_frame_equal(in_pandas, before)


@pytest.mark.parametrize("dtype", [pl.UInt8, pl.Int8, pl.Int64, pl.UInt64, pl.Float32, pl.Decimal(5, 1)])
@pytest.mark.parametrize("thresholds", [[2.5], [-1, 0, 2, 2.5, 300, math.inf]])
def test_lower_scores_can_be_the_suspicious_ones(dtype, thresholds):
    frame = pl.DataFrame(SMALL).with_columns(pl.col("score") - 1)
    typed, negated = frame.cast({"score": dtype}), frame.with_columns(-pl.col("score"))
    same(
        typed.diag.roc(direction="lower").drop("direction").with_columns(-pl.col("threshold").cast(float)),
        negated.diag.roc(),
    )
    found = typed.diag.confusion(threshold=thresholds, direction="lower")
    same(
        found.drop("threshold", "direction"),
        negated.diag.confusion(threshold=[-t for t in thresholds]).drop("threshold"),
    )
    assert found["threshold"].to_list() == thresholds


def test_scores_are_compared_in_their_own_type(backend):
    narrow = backend(pl.DataFrame({"truth": [0, 1], "score": [0.1, 0.7]}).cast({"score": pl.Float32}))
    assert only(narrow.diag.confusion(threshold=0.7))["tp"] == 1
    assert plain(narrow.diag.roc())["threshold"].dtype == pl.Float32
    huge = backend({"truth": [0, 1], "score": [2**60, 2**60 + 1]})
    assert plain(huge.diag.roc())["threshold"].to_list() == [None, 2**60 + 1, 2**60]
    assert only(huge.diag.confusion(threshold=2**60 + 1))["fp"] == 0


def test_ordered_categories_keep_their_order(backend):
    words = ["none", "low", "medium", "high", "certain"]
    frame = backend(
        pl.DataFrame(SMALL).with_columns(score=pl.Series(words, dtype=pl.Enum(words)).gather(SMALL["score"]))
    )
    curve = frame.diag.roc()
    assert curve["threshold"].dtype == frame["score"].dtype
    assert plain(curve)["threshold"].to_list() == [None, "certain", "high", "medium", "low"]
    same(
        plain(frame.diag.confusion(threshold=words)).drop("threshold"),
        pl.DataFrame(SMALL).diag.confusion(threshold=range(5)).drop("threshold"),
    )
    with pytest.raises(dfdiag.InputError, match=r"threshold='top' is not in column 'score'.*'none', 'low'"):
        frame.diag.confusion(threshold="top")


@pytest.mark.parametrize(
    ("truth", "score", "options"),
    [
        ([0, 0, 1, 1], [False, False, True, False], {}),
        ([False, False, True, True], [0.0, 0.0, 1.0, 0.0], {}),
        ([0, 0, 1, 1], [1, 1, 0, 1], {"direction": "lower"}),
        ([1, 1, 2, 2], [1, 1, 2, 1], {"positive": 2}),
        (["no", "no", "yes", "yes"], ["no", "no", "yes", "no"], {"positive": "yes"}),
        (["no", "no", "yes", "yes"], [0, 0, 1, 0], {"positive": "yes"}),
        (["FALSE", "FALSE", "TRUE", "TRUE"], [0, 0, 1, 0], {}),
    ],
)
def test_a_decision_needs_no_threshold(truth, score, options, backend):
    found = only(backend({"truth": truth, "score": score}).diag.confusion(**options))
    assert [found[name] for name in ("threshold", "tp", "fp", "tn", "fn")] == [None, 1, 0, 2, 1]


def test_calls_that_could_also_be_the_truths_labels_are_refused(backend):
    numbers = pl.DataFrame({"truth": [1, 1, 0, 0], "score": [1, 1, 0, 1]})
    for frame, positive in [
        (backend(numbers), 0),
        (backend(numbers.cast(bool)), False),
        (numbers.cast(bool).to_pandas().astype("category"), False),
        (backend(numbers.cast({"score": bool})), 0),
    ]:
        for verb, options in [("confusion", {}), ("metrics", {"metric": "sensitivity"})]:
            with pytest.raises(dfdiag.InputError, match="threshold=1, or threshold=0 with direction='lower'"):
                getattr(frame.diag, verb)(positive=positive, **options)
    for frame in (numbers, numbers.cast({"score": bool})):
        found = only(backend(frame).diag.confusion(positive=0, threshold=0, direction="lower"))
        assert [found[name] for name in ("tp", "fp", "tn", "fn")] == [1, 0, 2, 1]
    grades = pl.DataFrame({"truth": [0, 1, 2, 2], "score": [False, False, True, True]})
    with allowing(UndefinedWarning, WithheldWarning, InterpretationWarning):
        assert only(backend(grades).diag.confusion(positive=2))["sensitivity"] == 1
        with pytest.raises(dfdiag.InputError, match="could hold 0/1 calls or the truth column's labels"):
            backend(grades.cast({"score": int})).diag.confusion(positive=2)


@pytest.mark.parametrize("dtype", [pl.Int8, pl.UInt8, pl.Int32, pl.UInt64, pl.Enum(list("1234"))], ids=str)
def test_narrow_scores_stack_with_floats_and_run_in_either_direction(dtype, backend):
    frame = pl.DataFrame(SMALL).with_columns(pl.col("score").cast(str).cast(dtype), other=pl.col("score") / 2)
    close(backend(frame).diag.auc(score=["score", "other"])["estimate"], [7 / 9, 7 / 9])
    curve = plain(backend(frame).diag.roc(direction="lower"))
    assert curve["threshold"].cast(int).to_list() == [None, 1, 2, 3, 4]
    close(curve.diag.area()["estimate"], [2 / 9])


def test_decimal_scores_take_a_decimal_threshold(backend):
    frame = backend(pl.DataFrame(SMALL).cast({"score": pl.Decimal(3, 1)}))
    assert only(frame.diag.confusion(threshold=Decimal("3.0")))["tp"] == 2
    labelled = pl.DataFrame(SMALL).with_columns((pl.col("truth") / 10).cast(pl.Decimal(3, 1)))
    close(backend(labelled).diag.auc(positive=Decimal("0.1"))["estimate"], [7 / 9])


def test_several_score_columns_are_stacked_each_in_its_own_type(backend):
    frame = pl.DataFrame(SMALL | {"size": [0.7, 0.9, 0.8, 0.7, 0.2, 0.9]}).cast({"size": pl.Float32})
    options = {"score": ["size", "score"], "direction": {"size": "lower"}}
    for thresholds in ({"size": 0.7, "score": 3}, {"size": [0.1, 0.2, 0.7, 0.8, 0.9], "score": [1, 2, 3, 4, 5]}):
        found = plain(backend(frame).diag.confusion(**options, threshold=thresholds))
        assert found["modality"].unique(maintain_order=True).to_list() == ["score", "size"]
        alone = frame.diag.confusion(score="size", direction="lower", threshold=thresholds["size"])
        same(found.filter(modality="size").drop("modality"), alone)
    curves = plain(backend(frame).diag.roc(**options))
    alone = frame.diag.roc(score="size", direction="lower").drop("score_column")
    same(curves.filter(modality="size").drop("modality"), alone)
    same(curves.filter(modality="score").drop("modality", "direction"), frame.diag.roc())


def test_an_empty_frame_has_no_area(backend):
    empty = backend(pl.DataFrame(SMALL).clear())
    with pytest.warns(dfdiag.UndefinedWarning, match="auc is undefined, because a class is absent"):
        assert only(empty.diag.auc())["estimate"] is None
    assert only(empty.diag.roc().diag.area())["estimate"] is None


def test_a_group_of_no_weight_is_null_and_leaves_the_others_alone(backend):
    frame = pl.concat([pl.DataFrame(SMALL).with_columns(site=site, w=pl.lit(site)) for site in (0, 1)])
    with pytest.warns(dfdiag.UndefinedWarning, match=r"\(site=0\): auc is undefined"):
        close(backend(frame).diag.auc(by="site", weight="w")["estimate"], [None, 7 / 9])


def test_lroc_counts_only_cases_marked_on_the_lesion(backend):
    frame = backend(SMALL | {"located": [None, None, None, 1, 0, 1]})
    curve = plain(frame.diag.lroc())
    assert curve.columns == ["curve", "threshold", "fpr", "tpr"]
    close([*curve["fpr"], *curve["tpr"]], np.array([0, 0, 1, 2, 3, 0, 1, 1, 2, 2]) / 3)
    found = frame.diag.metrics(metric=["lroc_area", "pcl"], fpr=[0.5, 1], interval=None)
    close(found["estimate"], [4.5 / 9, 0.5, 2 / 3])
    with pytest.raises(dfdiag.InputError, match=r"'located' holds None.* for diseased"):
        backend(SMALL | {"located": [None] * 6}).diag.lroc()
