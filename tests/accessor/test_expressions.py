"""`.diag` on polars expressions gives what the verbs give."""

import math

import numpy as np
import polars as pl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import dfdiag
from dfdiag import InputError, InterpretationWarning, UndefinedWarning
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
def test_a_null_or_nan_makes_its_group_null(value):
    frame = pl.DataFrame(
        {
            "g": [0, 0, 1, 1, 2, 2, 3, 3, 4, 4],
            "y": [0, 1, 0, 1, 0, 1, 0, None, 0, math.nan],
            "s": [0, 1, 0, None, 0, math.nan, 0, 1, 0, 1],
        },
        strict=False,
    )
    assert frame.group_by("g").agg(value).sort("g")["s"].to_list() == [1, None, None, None, None]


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
    [([1, 2], [1, 2], "positive=2"), (["no", "yes"], [1, 2], "positive='yes'"), ([0, 1], ["9", "10"], "no order")],
)
def test_values_that_would_mislead_raise(truth, score, message):
    with pytest.raises(pl.exceptions.PolarsError, match=message):
        pl.DataFrame({"g": 1, "y": truth, "s": score}).group_by("g").agg(SCORE.diag.auc("y"))


def test_a_metric_of_a_curve_is_refused():
    with pytest.raises(InputError, match="one metric of a 2x2 table"):
        SCORE.diag.metric("average_precision", "y")


TRUTHS = [
    ([0, 1], None),
    ([0, 1], 0),
    ([0, 1], "1"),
    ([False, True], False),
    (["False", "TRUE"], None),
    ([1, 2, 3], [2, 3]),
    (["no", "yes"], "yes"),
    (["no", "yes"], "Yes"),
    (["no", "yes"], "ja"),
    (["no", "yes", "Yes"], "yes"),
    (["no", "yes", " "], "yes"),
    (["no", "dcis", "invasive"], ["dcis", "invasve"]),
    (["no", "dcis", "invasive"], "invasive"),
]
SCORES = [
    (pl.Series([0, 1]), [None, 0, 0.5, math.nan]),
    (pl.Series([False, True]), [None, True, 0.5]),
    (pl.Series(["no", "yes"]), [None, "yes"]),
    (pl.Series([0.1, 0.7, 0.9], dtype=pl.Float32), [np.float64(0.7), 0.7, np.float32(0.9), np.float64("nan"), None]),
    (pl.Series([2**53, 2**53 + 1]), [2**53 + 1, math.inf]),
    (pl.Series([1, 200], dtype=pl.UInt8), [-1, 1.5, 300, "1"]),
    (pl.Series(["3", "2", "1"], dtype=pl.Enum(["3", "2", "1"])), [2, "1", 7]),
]
EVERY_ROW = [(i % 2, i % 3, i // 2) for i in range(7)]


@given(
    st.lists(st.tuples(*[st.integers(0, 2)] * 3), min_size=1),
    st.sampled_from(TRUTHS),
    st.sampled_from([(values, at) for values, thresholds in SCORES for at in thresholds]),
    st.sampled_from(["auc", "specificity", "ppv", "net_benefit"]),
    st.sampled_from(["higher", "lower"]),
)
@example(EVERY_ROW, (["no", "yes"], "yse"), (SCORES[0][0], None), "specificity", "higher")
@example(EVERY_ROW, (["no", "yes", "Yes"], "yes"), (SCORES[0][0], None), "auc", "higher")
@example(EVERY_ROW, (["no", "yes", ""], "yes"), (SCORES[0][0], None), "auc", "higher")
@example(EVERY_ROW, ([0, 1], 0), (SCORES[0][0], None), "ppv", "higher")
@example(EVERY_ROW, ([0, 1], None), (SCORES[0][0], math.nan), "ppv", "higher")
@example(EVERY_ROW, ([0, 1], None), (SCORES[3][0], np.float64(0.7)), "specificity", "higher")
@example(EVERY_ROW, ([0, 1], None), (SCORES[3][0], 0.7), "net_benefit", "higher")
def test_any_input_gets_the_verbs_answer_or_its_refusal(rows, truths, scores, metric, direction):
    (names, positive), (values, threshold), (g, y, s) = truths, scores, np.array(sorted(rows)).T
    frame = pl.DataFrame({"g": g, "y": pl.Series(names)[y % len(names)], "s": values[s % len(values)]})
    options = {"positive": positive, "direction": direction} | ({} if metric == "auc" else {"threshold": threshold})

    def value():
        return SCORE.diag.auc("y", **options) if metric == "auc" else SCORE.diag.metric(metric, "y", **options)

    for by, query in (([], lambda: frame.select(value())), (["g"], lambda: frame.group_by("g").agg(value()).sort("g"))):
        try:
            with allowing(UndefinedWarning, InterpretationWarning):
                expected = frame.diag.metrics("y", "s", metric=metric, interval=None, by=by, **options)["estimate"]
        except InputError:
            with pytest.raises(InputError):
                query()
        else:
            close(query()["s"], expected)


TWO = pl.DataFrame({"g": [0, 0, 1, 1], "truth": [0, 1, 0, 1], "a": [1, 2, 3, 4], "b": [0.4, 0.3, 0.1, 0.2]})


@pytest.mark.parametrize("both", [pl.col("a", "b"), pl.exclude("g", "truth"), pl.selectors.matches("^[ab]$")])
def test_several_columns_get_an_estimate_each(both):
    assert TWO.select(both.diag.auc()).to_dicts() == [{"a": 0.75, "b": 0.5}]
    assert TWO.lazy().group_by("g").agg(both.diag.auc()).sort("g").collect().rows() == [(0, 1, 0), (1, 1, 1)]
    assert TWO.select(both.diag.metric("sensitivity", threshold=0.3)).row(0) == (1, 0.5)
    assert TWO.select(both.diag.metric("sensitivity", threshold=both.max())).row(0) == (0.5, 0)


def test_net_benefit_a_threshold_by_row_and_no_rows():
    close(TWO.select(pl.col("b").diag.metric("net_benefit", threshold=0.2))["b"], [(2 - 0.25) / 4])
    assert TWO.select(pl.col("a").diag.metric("specificity", threshold=pl.col("g") + 2)).item() == 0.5
    assert TWO.select(pl.col("a").diag.metric("specificity", threshold=pl.lit(math.nan))).item() is None
    assert TWO.clear().select(pl.col("a").diag.auc()).item() is None
    assert TWO.clear().group_by("g").agg(pl.col("a").diag.auc()).is_empty()
    assert TWO.with_columns(pl.col("a").diag.auc())["a"].to_list() == [0.75] * 4
