"""Keys, group-by objects, and what crosses the boundary."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import dfdiag
from tests.support import close, only, plain, same

STUDY = dfdiag.simulate.ratings(3, 12, 12)
KEYS = ["modality", "reader"]


def test_keys_default_to_modality_and_reader(backend):
    expected = STUDY.diag.auc(by=KEYS)
    assert expected.columns == [
        *KEYS,
        "metric",
        "estimate",
        "se",
        "ci_low",
        "ci_high",
        "interval",
        "n_positive",
        "n_negative",
        "ci_level",
    ]
    found = backend(STUDY).diag.auc()
    assert type(found) is type(backend(STUDY))
    same(found, expected)


def test_column_names_may_be_in_another_letter_case(backend):
    typed = backend(STUDY.rename({"reader": "Reader ", "truth": "TRUTH", "case": "Case"}))
    same(plain(typed.diag.auc()).rename({"Reader ": "reader"}), STUDY.diag.auc())


@pytest.mark.parametrize(
    "grouped",
    [
        lambda: STUDY.group_by(KEYS),
        lambda: STUDY.group_by("modality", pl.col("reader")),
        lambda: STUDY.group_by(pl.selectors.by_name(KEYS)),
        lambda: STUDY.lazy().group_by(KEYS),
        lambda: STUDY.lazy().group_by("modality", pl.col("reader"), maintain_order=True),
        lambda: STUDY.to_pandas().groupby(KEYS, sort=False),
        lambda: STUDY.to_pandas().set_index(KEYS).groupby(level=[0, 1]),
        lambda: STUDY.to_pandas().set_index("modality").groupby(["modality", pd.Grouper(key="reader")]),
        lambda: STUDY.to_pandas().set_index(KEYS),
    ],
)
def test_a_group_by_means_the_same_as_by(grouped):
    same(grouped().diag.auc(), STUDY.diag.auc())


def test_a_computed_key_does_not_hide_the_column_that_it_is_named_after():
    one = STUDY.filter(modality="A", reader=1)
    expected = one.with_columns(high=pl.col("score") > 0.5).diag.roc(by="high").rename({"high": "score"})
    in_pandas = one.to_pandas()
    for grouped in (
        one.group_by(pl.col("score") > 0.5),
        one.lazy().group_by(pl.col("score") > 0.5),
        in_pandas.groupby(in_pandas["score"] > 0.5),
    ):
        same(grouped.diag.roc(), expected)


@pytest.mark.parametrize("lazy", [False, True])
def test_having_keeps_whole_groups(lazy):
    grouped = (STUDY.lazy() if lazy else STUDY).group_by("modality", "reader")
    found = grouped.having(pl.col("score").mean() > STUDY["score"].mean()).diag.auc()
    assert 0 < found.height < 6
    same(found, STUDY.filter(pl.col("score").mean().over(KEYS) > pl.col("score").mean()).diag.auc())


def test_a_time_grouper_labels_each_row_with_its_period():
    frame = pd.DataFrame({"truth": [1, 0, 1, 0], "score": [1, 2, 4, 3]})
    frame["day"] = pd.to_datetime(["2020-05-02", "2020-05-01", "2020-01-09", "2020-01-20"])
    found = frame.groupby(pd.Grouper(key="day", freq="MS")).diag.auc(interval=None)
    assert found[["day", "estimate"]].to_numpy().tolist() == [
        [pd.Timestamp("2020-01-01"), 1],
        [pd.Timestamp("2020-05-01"), 0],
    ]


def test_pandas_drops_null_keys_with_a_warning_unless_told_not_to():
    frame = pd.DataFrame({"site": ["b", None, "a", None], "truth": [0, 1, 1, 0], "score": [True] * 4})
    with pytest.warns(dfdiag.DroppedRowsWarning, match="drops the 2 rows with a null in 'site'"):
        assert frame.groupby("site").diag.confusion()["site"].tolist() == ["a", "b"]
    assert plain(frame.groupby("site", dropna=False).diag.confusion())["site"].to_list() == ["a", "b", None]


PANDAS_KEYS = {
    "ordered": pd.Categorical(["low", "high", None], ["low", "unused", "high"], ordered=True),
    "unordered integers": pd.Categorical([9, 1, 5], [9, 1, 5]),
    "intervals": pd.cut([1, 15, 25], [0, 10, 20, 30]),
    "nullable": pd.array([1, 2**60 + 1, None], dtype="Int64"),
    "narrow": np.array([-1, 0, 1], dtype="int8"),
    "floats": np.array([0.5, 2, np.nan], dtype="float32"),
    "nullable Booleans": pd.array([False, True, None], dtype="boolean"),
    "strings": pd.array(["a", "b", None], dtype="string"),
    "objects": pd.array(["a", "b", "c"], dtype=object),
    "mixed objects": pd.array([1, 2, "a"], dtype=object),
    "arrow": pd.array([1, 2, None], dtype=pd.ArrowDtype(pa.int32())),
    "zoned times": pd.to_datetime(["2020-01-01T00:00+05:30", "2020-01-02T00:00+05:30", None]),
    "periods": pd.period_range("2020", periods=3, freq="Y"),
    "dates": [datetime.date(2020, 1, day) for day in (1, 2, 10)],
}


@pytest.mark.parametrize("kind", PANDAS_KEYS)
def test_pandas_keys_keep_their_type_and_order(kind):
    key = pd.Series(PANDAS_KEYS[kind], dtype=object if "objects" in kind else None, name=7)
    frame = pd.DataFrame({7: key, "truth": 1, "score": [1, 2, 3]}).iloc[[2, 0, 1]]
    found = frame.diag.confusion(by=7, threshold=2)
    pd.testing.assert_series_equal(found[7], key)
    assert found["tp"].tolist() == [0, 1, 1]


@pytest.mark.parametrize(
    "key",
    [
        pl.Series(["z", "a", None], dtype=pl.Enum(["z", "unused", "a"])),
        pl.Series(["n", "m", None], dtype=pl.Categorical).gather([1, 0, 2]),
        pl.Series([datetime.date(2020, 1, 1), datetime.date(2021, 1, 1), None]),
        pl.Series([False, True, None]),
        pl.Series([-(2**63), 0, 2**63 - 1]),
    ],
)
def test_polars_keys_keep_their_type_and_order(key):
    found = pl.DataFrame({"^k.*$": key, "truth": 1, "score": [1, 2, 3]})[[2, 0, 1]].diag.confusion(
        by="^k.*$", threshold=2
    )
    assert found.get_column("^k.*$").equals(key, check_dtypes=True)
    assert found["tp"].to_list() == [0, 1, 1]


def test_integer_categories_work_as_truth_and_as_scores():
    scale = pd.CategoricalDtype([3, 2, 1], ordered=True)
    frame = pd.DataFrame({"truth": pd.Categorical([0, 0, 1, 1]), "score": pd.Series([3, 2, 2, 1], dtype=scale)})
    assert frame.diag.roc()["threshold"].tolist()[1:] == [1, 2, 3]
    assert only(frame.diag.confusion(threshold=1, positive=1))["tp"] == 1


def test_an_arrow_table_gives_an_arrow_table():
    score = pa.DictionaryArray.from_arrays([0, 1, 1, 2], ["low", "mid", "high"], ordered=True)
    found = dfdiag.diag(pa.table({"truth": [0, 0, 1, 1], "score": score})).auc()
    assert isinstance(found, pa.Table)
    close(found["estimate"].to_pylist(), [0.875])


def test_columns_that_are_not_in_use_do_not_cross():
    frame = pd.DataFrame({"truth": [0, 0, 1, 1], "score": [1, 2, 2, 3], "odd": [1, "1", {}, object()], "diag": "x"})
    assert only(frame.diag.auc())["estimate"] == 0.875


def test_a_pandas_result_can_be_edited():
    found = STUDY.to_pandas().diag.auc()
    found.loc[0, ["estimate", "n_positive", "reader"]] = 0
    assert found.loc[0, "estimate"] == 0


def test_a_truth_or_score_named_like_a_role_does_not_take_it(backend):
    wide = STUDY.filter(reader=1).pivot("modality", index=["case", "truth"], values="score").drop("case")
    named = backend(wide.rename({"truth": "case", "A": "modality", "B": "reader"}))
    options = {"metric": ["auc", "ppv"], "threshold": 0.5}
    alone = backend(wide.rename({"truth": "case", "B": "reader"}))
    same(alone.diag.metrics("case", "reader", **options), wide.diag.metrics(score="B", **options))
    close(named.diag.compare("case", ["modality", "reader"])["se"], wide.diag.compare(score=["A", "B"])["se"])


def test_a_constant_key_covers_every_row():
    rows = STUDY.filter(modality="A", reader=1)
    same(rows.group_by(site=pl.lit("all")).diag.auc().drop("site"), rows.diag.auc(by=[]))


def test_a_threshold_keeps_its_own_categories_when_other_columns_have_the_same_labels():
    frame = pd.DataFrame(
        {
            "reader": pd.Categorical(["0", "0", "1", "1"]),
            "truth": pd.Categorical([0, 1, 0, 1]),
            "score": pd.Categorical([0, 1, 1, 0], ordered=True),
        }
    )
    curves = frame.groupby("reader", observed=True).diag.roc()
    assert (curves["reader"].dtype, curves["threshold"].dtype) == (frame["reader"].dtype, frame["score"].dtype)


def test_an_arrow_table_may_be_grouped_by_bins():
    frame = STUDY.filter(modality="A", reader=1).to_pandas().assign(bin=lambda rows: pd.cut(rows["case"] % 2, 2))
    close(dfdiag.diag(pa.table(frame)).auc(by="bin")["estimate"].to_pylist(), frame.diag.auc(by="bin")["estimate"])


def test_a_long_pandas_curve_is_an_ordinary_frame():
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({"truth": rng.random(600_001) < 0.3, "score": rng.random(600_001)})[1:]
    curve, expected = frame.to_pandas().diag.roc(), frame.diag.roc()
    pd.testing.assert_frame_equal(curve, expected.to_pandas())
    assert expected["tp"][-1] == frame["truth"].sum()
    curve.loc[1] = ["other", 0.5, 0.5, 0.5, 0, 0]
    assert curve["curve"].value_counts().to_dict() == {"roc": 600_000, "other": 1}


def test_a_time_grouper_treats_a_missing_date_as_a_null_key():
    frame = pd.DataFrame({"truth": 1, "score": [1, 2, 3, 4], "site": ["a", "a", "b", "b"]}, index=[3, 3, 1, 2])
    frame["day"] = pd.to_datetime(["2020-05-02", None, None, "2020-01-09"])
    month = pd.Grouper(key="day", freq="MS")
    with pytest.warns(dfdiag.DroppedRowsWarning, match="drops the 2 rows with a null in 'day'"):
        assert frame.groupby(month).diag.confusion(threshold=4)["tp"].tolist() == [1, 0]
    assert frame.groupby(month, dropna=False).diag.confusion(threshold=3)["p"].tolist() == [1, 1, 2]
    kept = frame.groupby(["site", month], dropna=False).diag.confusion(threshold=3)
    assert kept["site"].tolist() == ["a", "a", "b", "b"] and kept["day"].isna().tolist() == [False, True, False, True]


@pytest.mark.parametrize("count", [127, 128, 255, 256, 257, 65_535, 65_536, 65_537])
def test_any_number_of_categories_comes_back_as_it_went(count):
    sites = pd.Categorical.from_codes([0, 0, count - 1, count - 1], [f"s{code}" for code in range(count)])
    frame = pd.DataFrame({"site": sites, "truth": [0, 1, 0, 1], "score": [1, 2, 2, 1]})
    found = frame.diag.auc(by="site", interval=None)
    assert (list(found["site"]), list(found["estimate"])) == (["s0", f"s{count - 1}"], [1, 0])
    assert found["site"].dtype == sites.dtype
