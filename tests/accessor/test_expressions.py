"""`.diag` on polars expressions gives what the verbs give."""

import math

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dfdiag
from dfdiag import InputError, UndefinedWarning
from dfdiag.metrics.registry import suited
from tests.support import allowing, close

SCORE = pl.col("s")
ROWS = st.lists(
    st.tuples(st.integers(0, 2), st.booleans(), st.sampled_from([-math.inf, -0.0, 0.0, 1.0, 2.5, math.inf])), min_size=1
)
F2 = dfdiag.Metric.of_counts("f2", lambda tp, fp, tn, fn: 5 * tp / (5 * tp + 4 * fn + fp))
METRICS = [
    "auc",
    F2,
    *(metric.name for metric in suited("ratings", lambda s: s.needs == "table")),
]


@given(ROWS, st.sampled_from(METRICS), st.sampled_from(["higher", "lower"]))
def test_the_expression_equals_the_verb(rows, metric, direction):
    frame = pl.DataFrame(rows, ["g", "y", "s"], orient="row").sort("g")
    options = {"direction": direction} | ({} if metric == "auc" else {"threshold": 1})
    value = SCORE.diag.auc("y", **options) if metric == "auc" else SCORE.diag.metric(metric, "y", **options)

    def by_verb(data, **by):
        with allowing(UndefinedWarning):
            return data.diag.metrics("y", "s", metric=metric, interval=None, **by, **options)["estimate"]

    expected = by_verb(frame, by="g")
    close(frame.lazy().group_by("g").agg(value).sort("g").collect()["s"], expected)
    close(frame.select("g", value.over("g")).unique("g", maintain_order=True)["s"], expected)
    windows = frame.with_row_index().rolling("index", period="4i").agg(value)["s"]
    close(windows[-3:], [by_verb(frame[max(i - 3, 0) : i + 1]).item() for i in range(len(frame))[-3:]])


@pytest.mark.parametrize("value", [SCORE.diag.auc("y"), SCORE.diag.metric("accuracy", "y", threshold=1)])
def test_a_null_or_nan_makes_its_group_null_and_no_python_is_called(value):
    frame = pl.DataFrame(
        {
            "g": [0, 0, 1, 1, 2, 2, 3, 3, 4, 4],
            "y": [0, 1, 0, 1, 0, 1, 0, None, 0, math.nan],
            "s": [0, 1, 0, None, 0, math.nan, 0, 1, 0, 1],
        },
        strict=False,
    )
    assert frame.group_by("g").agg(value).sort("g")["s"].to_list() == [1, None, None, None, None]
    assert "python" not in frame.lazy().group_by("g").agg(value).explain().lower()


def test_labels_categories_and_large_groups():
    frame = pl.DataFrame(
        {"y": ["no", "dcis", "invasive"], "s": pl.Series(["low", "high", "low"], dtype=pl.Enum(["low", "high"]))}
    )
    assert frame.select(SCORE.diag.auc("y", positive=["dcis", "invasive"])).item() == 0.75
    assert frame.select(SCORE.diag.metric("ppv", "y", positive="dcis", threshold="high", prevalence=0.1)).item() == 1
    large = pl.select(s=pl.int_range(140_000)).with_columns(y=SCORE >= 70_000)
    assert large.select(SCORE.diag.auc("y")).item() == 1


@pytest.mark.parametrize(
    ("truth", "score", "message"),
    [([1, 2], [1, 2], "pass positive="), (["no", "yes"], [1, 2], "pass positive="), ([0, 1], ["9", "10"], "no order")],
)
def test_values_that_would_mislead_raise(truth, score, message):
    with pytest.raises(pl.exceptions.PolarsError, match=message):
        pl.DataFrame({"g": 1, "y": truth, "s": score}).group_by("g").agg(SCORE.diag.auc("y"))


def test_a_metric_of_a_curve_is_refused():
    with pytest.raises(InputError, match="one metric of a 2x2 table"):
        SCORE.diag.metric("average_precision", "y")
