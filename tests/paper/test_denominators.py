"""Tables and forests print no rate as none or all that is not, and set a rate beside its own denominator."""

import numpy as np
import polars as pl
import pytest

import dfdiag
from dfdiag.paper import words
from tests.charts.picture import Picture
from tests.support import close, only, plain

STUDY = dfdiag.simulate.ratings(n_readers=2, n_normal=70, n_diseased=30)
ONE = STUDY.filter(pl.col("reader") == STUDY["reader"][0]).drop("reader")


@pytest.mark.parametrize(
    ("value", "text"),
    [(99.9667, "99.97"), (0.004, "0.004"), (100, "100.0"), (0, "0.0"), (99.99999, ">99.999"), (1e-6, "<0.001")],
)
def test_only_none_and_all_print_as_such(value, text):
    assert words.figure(value, 1, whole=100) == text


def test_a_rate_just_short_of_all():
    counts = pl.DataFrame({"tp": [3000], "fn": [1], "fp": [1], "tn": [3000]})
    rates = counts.diag.metrics(metric=["sensitivity", "fpr"], counts=True)
    assert rates.diag.table(percent=True).row(0) == ("99.97 (99.8–99.99); 3,000/3,001", "0.03 (0.01–0.2); 1/3,001")
    assert rates.diag.table().row(0)[0].startswith("0.9997 ")
    assert "99.97%" in counts.diag.confusion().diag.plot().to_json()


def test_a_weighted_rate_has_no_fraction():
    weighted = ONE.filter(modality="A").with_columns(w=1 + 9.0 * (pl.col("score") > 1))
    rate = weighted.diag.metrics(metric="sensitivity", threshold=1, weight="w", weight_type="sampling", counts=True)
    assert "/" not in rate.diag.table().row(0)[-1]
    assert Picture(rate.diag.plot()).panel.words[::2] == ["Cases", "30"]


@pytest.mark.parametrize(("metric", "cases"), [("sensitivity", "30"), ("specificity", "70"), ("accuracy", "100")])
def test_a_forests_cases_are_the_denominator(metric, cases):
    for result in (ONE.diag.compare(metric=metric, threshold=1), STUDY.diag.mrmc(metric=metric, threshold=1)):
        printed = {row.get("label") for row in rows_of(result.diag.plot().to_dict())}
        assert printed & {"30", "70", "100"} == {cases}


def rows_of(spec):
    parts = [*spec.get("datasets", {}).values(), *(one.get("data", {}).get("values", []) for one in spec["vconcat"])]
    return [row for part in parts for row in part]


def test_compare_counts(backend):
    apart = ONE.with_columns(case=np.arange(ONE.height)).filter((pl.col("modality") == "A") | (pl.col("case") % 2 == 0))
    asked = {"metric": ["sensitivity", "ppv", "auc"], "threshold": 1, "counts": True}
    tested, alone = plain(backend(apart).diag.compare(**asked)), apart.diag.metrics(**asked)
    each = tested.filter(kind="modality").sort("modality", maintain_order=True)
    assert each.select("count", "total").rows() == alone.select("count", "total").rows()
    close(tested.filter(metric="sensitivity")["n_counted"], [30, 15, 45, 45])
    assert only(tested, metric="ppv", kind="difference")["total"] is None
