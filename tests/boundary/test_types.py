"""Missing values, orders and rare types on their way into polars."""

from decimal import Decimal

import dask.dataframe as dd
import duckdb
import numpy as np
import pandas as pd
import polars as pl
import polars.selectors as cs
import pyarrow as pa
import pytest

import dfdiag
from dfdiag import DroppedRowsWarning, InputError
from dfdiag.accessor.estimating import past_memory
from dfdiag.boundary import lazy_table
from tests.support import allowing, plain, same

GRADES = ["low", "mid", "high"]
ARROW = pytest.mark.parametrize("open_", [lambda table: table, pa.Table.to_reader], ids=["table", "stream"])


def area(frame, *columns, **options):
    return pl.DataFrame(dfdiag.diag(frame).auc(*columns, interval=None, **options))["estimate"].to_list()


@pytest.mark.parametrize("dtype", ["float64", "float32", "Float64", "double[pyarrow]", object, "category", "Sparse"])
@pytest.mark.parametrize("grade", [pl.col("grade"), cs.starts_with("g"), pl.nth(1)], ids=["name", "selector", "place"])
def test_nan_in_pandas_is_missing_under_a_polars_expression(dtype, grade):
    frame = pd.DataFrame({"score": [1, 2, 5, 6, 0], "grade": pd.Series([0, 0, 3, 3, np.nan]).astype(dtype)})
    frame["odd"] = [1, "1", {}, object(), None]
    with allowing(DroppedRowsWarning):
        assert area(frame, grade >= 2, missing="drop") == [1]
    with pytest.raises(InputError, match="missing"):
        frame.diag.auc(grade >= 2)


@pytest.mark.parametrize(
    "open_",
    [lambda table: table, pa.Table.to_reader, pa.Table.to_pandas, lambda t: t.to_pandas(types_mapper=pd.ArrowDtype)],
)
@pytest.mark.parametrize(("categories", "cut"), [(GRADES, "mid"), ([1, 5, 10], 5), ([3, 2, 1], "2")])
def test_an_ordered_dictionary_compares_in_its_order(open_, categories, cut):
    grade = pa.DictionaryArray.from_arrays([0, 0, 1, 2], categories, ordered=True)
    table = pa.table({"grade": grade, "score": [1, 2, 3, 4], "truth": [0, 0, 1, 1]})
    assert area(open_(table), pl.col("grade") >= cut) == [1]
    assert area(open_(table), cs.starts_with("g") >= cut) == [1]
    assert area(open_(table), "truth", "grade") == area(pl.DataFrame({"truth": [0, 0, 1, 1]}), "truth", grade) == [1]


def test_a_number_is_not_compared_with_categories_in_another_order():
    frame = pd.DataFrame({"grade": pd.Categorical([3, 3, 2, 1], [3, 2, 1], ordered=True), "score": [1, 2, 3, 4]})
    with pytest.raises(InputError):
        frame.diag.auc(pl.col("grade") >= 2)


def test_a_duckdb_enum_keeps_its_order():
    rows = duckdb.connect().sql(
        "select g::enum('low', 'mid', 'high') grade, score from(values ('low', 1), ('mid', 2), ('high', 3)) t(g, score)"
    )
    assert area(rows, pl.col("grade") >= "mid") == area(rows, pl.col("score") > 1, "grade") == [1]


RARE = {
    "took": pa.array([(0, 1, 0)] * 4, pa.month_day_nano_interval()),
    "union": pa.UnionArray.from_sparse(pa.array([0] * 4, pa.int8()), [pa.array([1, 2, 3, 4])]),
    "wide": pa.array(map(Decimal, "1324"), pa.decimal256(50, 2)),
    "narrow": pa.array(map(Decimal, "1324"), pa.decimal256(10, 2)),
    "nested": pa.array([[Decimal(1)]] * 4, pa.list_(pa.decimal256(50, 2))),
    "offset": pa.array([0] * 4, pa.timestamp("s", "+05:30")),
    "runs": pa.RunEndEncodedArray.from_arrays([4], [1]),
}


@ARROW
def test_types_that_polars_lacks_stop_nothing(open_):
    table = pa.table({"truth": [0, 0, 1, 1], "score": [1, 3, 2, 4], **RARE})
    for columns in [(), (pl.col("truth") > 0, cs.starts_with("sc")), ("truth", "wide"), ("truth", "narrow")]:
        assert area(open_(table), *columns) == [0.75]
    assert area(open_(table), by=["took", "offset", "runs"]) == [0.75]
    with pytest.raises(InputError, match="no order"):
        area(open_(table), "truth", "took")


def test_an_arrow_type_that_polars_lacks_may_be_in_a_pandas_frame():
    table = pa.table({"truth": [0, 0, 1, 1], **{name: RARE[name] for name in ("wide", "took", "offset", "nested")}})
    frame = table.to_pandas(types_mapper=pd.ArrowDtype)
    assert area(frame, "truth", "wide") == area(frame, "truth", cs.starts_with("w")) == [0.75]


def test_relations_may_share_a_connection():
    connection = duckdb.connect()
    marks = connection.sql("""select *, interval 1 day took, union_value(n := 2) "a ""b" from
        (values (1, 0., 0., 3), (2, 9., 9., 1)) t("case", x, y, score)""")
    truth = connection.sql('select 1 "case", 1 lesion, 0. x, 0. y, 2. radius')
    columns = ["case", "score", "outcome"]
    found = dfdiag.diag(marks).match(truth, cases=[1, 2], point=["x", "y"], radius="radius")
    expected = (
        marks.select('"case", x, y, score').pl().diag.match(truth.pl(), cases=[1, 2], point=["x", "y"], radius="radius")
    )
    same(found[columns], expected[columns])


def test_a_connection_is_free_after_a_refusal_or_a_pass_that_was_cut_short(monkeypatch):
    monkeypatch.setattr(past_memory, "MOST_DISTINCT_ROWS", 100)
    monkeypatch.setattr(lazy_table, "ROWS_AT_ONCE", 10_000)
    connection = duckdb.connect()
    rows = connection.sql("select range % 2 truth, range score, interval 1 day took from range(100000)")
    with pytest.raises(InputError) as kept:
        area(rows, "absent")
    assert kept.value and connection.sql("select 1").fetchall() == [(1,)]
    assert area(rows) == pytest.approx([50_001 / 100_000])
    assert connection.sql("select 1").fetchall() == [(1,)]


SCORES = pd.DataFrame({"truth": [0, 1, 2, 2, 1], 0: [8, 1, 1, 5, 1], 1: [1, 7, 2, 5, np.nan], 2: [1, 2, 7, 0, 1]})


@pytest.mark.parametrize("classes", [[0, 1, 2], ["a", "b", "c"]])
@pytest.mark.parametrize(
    "open_",
    [
        lambda frame: frame,
        lambda frame: dd.from_pandas(frame, 2),
        pl.from_pandas,
        lambda frame: pl.from_pandas(frame).lazy(),
        lambda frame: pl.from_pandas(frame).to_arrow(),
        lambda frame: pl.from_pandas(frame).to_arrow().to_reader(),
    ],
)
def test_crosstab_takes_numbered_columns_of_scores(open_, classes):
    frame = SCORES.assign(truth=np.array(classes)[SCORES["truth"]])
    for direction, counts in [("higher", [1, 0, 0, 0, 1, 0, 1, 0, 1]), ("lower", [0, 1, 0, 1, 0, 0, 1, 0, 1])]:
        with allowing(DroppedRowsWarning):
            found = dfdiag.diag(open_(frame)).crosstab(
                predicted=dict(zip(classes, range(3), strict=True)), missing="drop", direction=direction
            )
        assert pl.DataFrame(found)["count"].to_list() == counts


def test_crosstab_takes_arrays_and_states_its_limit(backend):
    frame = backend(pl.DataFrame({"truth": [0, 1, 1], "p": [0.2, 0.9, 0.4], "text": "a"}))
    found = frame.diag.crosstab(predicted={0: np.full(3, 0.5), 1: pl.col("p")})
    assert plain(found)["count"].to_list() == [1, 0, 1, 1]
    assert pd.DataFrame([[0, 0], [1, 0]]).diag.crosstab(0, 1)["count"].tolist() == [1, 0, 1, 0]
    with pytest.raises(InputError, match="does not hold numbers"):
        frame.diag.crosstab(predicted={0: "p", 1: "text"})
    with pytest.raises(InputError, match="limit of 2,000"):
        backend(pl.DataFrame({"truth": range(2001), "predicted": range(2001)})).diag.crosstab()
