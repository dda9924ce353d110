"""Cutoffs by a metric, and by a minimum alone."""

import numpy as np
import polars as pl
import pytest

import dfdiag
from tests.support import allowing, close, only, plain

RATINGS = dfdiag.simulate.ratings(n_readers=1, n_normal=70, n_diseased=25).with_columns(pl.col("score").round(1))


@pytest.mark.parametrize("options", [{}, {"prevalence": 0.05}])
@pytest.mark.parametrize("metric", ["f1", "f1_score", "mcc", "accuracy", "lr_negative"])
def test_a_metric_chooses_the_thresholds_at_which_it_is_best(backend, metric, options):
    found = plain(backend(RATINGS).diag.roc().diag.cutoff(metric, **options))
    for (name,), rows in RATINGS.group_by("modality"):
        with allowing(dfdiag.UndefinedWarning):
            each = rows.diag.metrics(metric=metric, threshold=sorted({*rows["score"]}), interval=None, **options)
        value = pl.col("estimate") * (-1 if metric == "lr_negative" else 1)
        best = each.filter(value >= value.max() - 1e-12)["threshold"]
        assert {*found.filter(modality=name)["threshold"].drop_nulls()} == {*best}


@pytest.mark.parametrize(("kept", "other"), [("sensitivity", "specificity"), ("specificity", "sensitivity")])
def test_a_minimum_alone_asks_for_the_best_of_the_other_rate(kept, other):
    curve = RATINGS.filter(modality="A").diag.roc()
    points = curve.with_columns(sensitivity="tpr", specificity=1 - pl.col("fpr")).filter(pl.col(kept) >= 0.35)
    found = only(curve.diag.cutoff(**{f"min_{kept}": 0.35}))
    assert found["threshold"] == points.sort(other, kept)["threshold"][-1]
    assert curve.diag.cutoff("youden", **{f"min_{kept}": 0.35}).equals(curve.diag.cutoff())
    assert found["threshold"] not in curve.diag.cutoff()["threshold"]


def test_a_metric_is_validated_like_the_loss_that_it_equals():
    curve, options = RATINGS.diag.roc(), {"validate": True, "resamples": 200}
    cost = curve.diag.cutoff("cost", cost_ratio=1, prevalence=25 / 95, **options)
    found = curve.diag.cutoff("accuracy", **options)
    for name in ("threshold", "threshold_low", "threshold_high", "sensitivity_corrected"):
        close(found[name], cost[name])


def test_a_rule_that_cannot_choose_is_refused():
    with pytest.raises(dfdiag.InputError, match=r"method='auc' is not known.*'f1'"):
        RATINGS.diag.cutoff("auc")
    with pytest.raises(dfdiag.InputError, match="Pass prevalence="):
        RATINGS.diag.roc().drop("tp").diag.cutoff("f1")
    marks, truth = dfdiag.simulate.marks(n_normal=10, n_diseased=10)
    with pytest.raises(dfdiag.InputError, match="no 2x2 tables"):
        marks.diag.match(truth).diag.afroc().diag.cutoff("f1")


def test_the_names_of_machine_learning_are_understood():
    theirs = RATINGS.diag.metrics(
        metric=["AUROC", "auprc", "f1_score", "tpr_at_fpr"], threshold=1, fpr=0.1, interval=None
    )
    ours = ["auc", "average_precision", "f1", "sensitivity_at_specificity"]
    assert np.allclose(
        theirs["estimate"], RATINGS.diag.metrics(metric=ours, threshold=1, specificity=0.9, interval=None)["estimate"]
    )
