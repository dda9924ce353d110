"""Weights that are inverse probabilities of being sampled."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

import dfdiag
from dfdiag import DataWarning, InputError
from tests.support import close, only, plain, same

TWO = (
    dfdiag.simulate.ratings(1, 40, 30, auc=(0.7, 0.8), levels=7)
    .drop("reader")
    .with_columns(ipw=1 + pl.col("case") % 4 / 2)
)
SAMPLING = {"weight": "ipw", "weight_type": "sampling"}


def shares(rows, metric):
    truth, score, w = rows["truth"].to_numpy() == 1, rows["score"].to_numpy(), rows["ipw"].to_numpy()
    if metric == "ppv":
        called = w * (score >= 4)
        return called * (truth - np.average(truth, weights=called)) / called.sum()
    wins = np.sign(score[truth, None] - score[~truth]) / 2 + 0.5
    found, (one, other) = np.zeros(len(w)), (w[side] / w[side].sum() for side in (truth, ~truth))
    found[truth], found[~truth] = one * (wins @ other - one @ wins @ other), other * (one @ wins - one @ wins @ other)
    return found


@pytest.mark.parametrize("rows_in_a_case", [1, 3])
@pytest.mark.parametrize(("metric", "options"), [("auc", {}), ("ppv", {"threshold": 4})])
def test_errors_are_sums_of_each_cases_share(metric, options, rows_in_a_case, backend):
    frame = TWO.with_columns(unit="case", case=pl.col("case") // rows_in_a_case)
    a, b = (
        np.bincount(part["case"].rank("dense") - 1, shares(part, metric)) for part in frame.partition_by("modality")
    )
    found = plain(backend(frame).diag.compare(metric=metric, unit="unit", **options, **SAMPLING))
    close(found["se"][:3] ** 2, [len(a) / (len(a) - 1) * (u @ u) for u in (a, b, a - b)])
    own = frame.diag.metrics(metric=metric, **options, **SAMPLING)
    same(own.select("estimate", "se", "ci_low", "ci_high"), found[:2].select("estimate", "se", "ci_low", "ci_high"))


def test_the_scale_of_the_weights_and_a_lazy_frame_change_nothing():
    options = {"metric": ["auc", "sensitivity", "f1", "lr_positive"], "threshold": 4, "counts": True}
    found = TWO.diag.metrics(**options, **SAMPLING)
    assert found["interval"][:4].to_list() == ["score"] * 4
    assert found.select("n_positive", "total").row(1) == (30, 30)
    same(TWO.drop("case").lazy().diag.metrics(**options, **SAMPLING), found)
    scaled = TWO.with_columns(pl.col("ipw") * 1000).diag.metrics(**options, **SAMPLING)
    same(scaled, found, 1e-9)


def test_later_verbs_do_not_take_the_weights_for_counts(backend):
    whole = backend(TWO.with_columns(pl.col("ipw") * 2))
    tables, curves = whole.diag.confusion(threshold=4, **SAMPLING), whole.diag.roc(**SAMPLING)
    for frame in (tables, tables.diag.confusion(), curves, curves.diag.cutoff(), whole.diag.pr(**SAMPLING)):
        assert set(frame["weight_type"]) == {"sampling"}
    with pytest.warns(DataWarning, match="sums of sampling weights"):
        row = only(tables.diag.metrics(metric="ppv"), modality="A")
    assert row["se"] is None and row["estimate"] == tables["ppv"][0]
    close(curves.diag.area()["estimate"], whole.diag.auc(**SAMPLING)["estimate"])
    with pytest.raises(InputError, match="whole counts"):
        curves.diag.cutoff(validate=True)


@pytest.mark.parametrize(
    ("verb", "options"),
    [
        ("mrmc", {"readers": "fixed"}),
        ("fit", {}),
        ("regress", {"formula": "modality"}),
        ("roc", {"band": "pointwise"}),
        ("compare", {"metric": "roc"}),
        ("metrics", {"metric": "sensitivity", "threshold": 4, "interval": "exact"}),
    ],
)
def test_what_cannot_honour_them_refuses(verb, options):
    with pytest.raises(InputError, match=r"sampling|'exact' does not apply"):
        getattr(TWO.diag, verb)(**options, **SAMPLING)


def test_limits_allow_for_a_heavy_case_that_the_sample_lacks():
    frame = pl.DataFrame({"truth": 1, "score": [0] + [1] * 39, "ipw": [1, 5] * 20})
    ours, plain_wilson = (
        only(frame.diag.metrics(metric="sensitivity", interval=name, **SAMPLING)) for name in ("auto", "wilson")
    )
    rate, share = 119 / 120, (19 + 20 * 25) / 119 / 120
    size = (rate * (1 - rate) + share / 2) / (ours["se"] ** 2 + share**2 / 2)
    close((rate - ours["ci_low"]) ** 2 * size / (ours["ci_low"] * (1 - ours["ci_low"])), stats.norm.isf(0.025) ** 2)
    assert ours["ci_low"] < plain_wilson["ci_low"]
