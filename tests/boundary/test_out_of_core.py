"""Lazy polars frames, and Dask frames on a real cluster of two worker processes."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import dask.dataframe as dd
import distributed
import pandas as pd
import polars as pl
import pytest

import dfdiag
from dfdiag import DroppedRowsWarning, InputError, WithheldWarning
from dfdiag.boundary import lazy_table
from tests.support import same

STUDY = dfdiag.simulate.ratings(3, 40, 40, levels=9).with_columns(w=pl.col("case") % 3)
ROWS = STUDY.drop("case")
CALLS = [
    ("confusion", {"threshold": [3, 5]}),
    ("roc", {"direction": "lower"}),
    ("pr", {"weight": "w"}),
    ("auc", {}),
    ("metrics", {"metric": ["ppv", "average_precision"], "threshold": 4, "resamples": 30}),
]


@pytest.fixture(scope="module")
def client():
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "processes": True,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as connected:
        yield connected


def partitioned(frame):
    """Split a frame by class into many partitions, with an empty one among them."""
    rows = frame.sort("truth", maintain_order=True).to_pandas()
    parts = [rows.iloc[start : start + 50] for start in range(0, len(rows), 50)]
    return dd.from_map(lambda part: part, [parts[0], rows.iloc[:0], *parts[1:]], meta=rows.iloc[:0])


@pytest.fixture(params=["lazy", "dask"])
def deferred(request, tmp_path):
    def scan(frame):
        frame.write_parquet(tmp_path / "rows.parquet", row_group_size=50)
        return pl.scan_parquet(tmp_path / "rows.parquet")

    if request.param == "dask":
        request.getfixturevalue("client")
    return scan if request.param == "lazy" else partitioned


@pytest.mark.parametrize("frame", [ROWS, STUDY], ids=["rows", "cases"])
@pytest.mark.parametrize(("verb", "options"), CALLS)
def test_merged_tallies_give_the_in_memory_result(verb, options, frame, deferred):
    source = deferred(frame)
    found = getattr(source.diag, verb)(**options)
    assert type(found) is (pl.DataFrame if isinstance(source, pl.LazyFrame) else pd.DataFrame)
    same(found, getattr(frame.diag, verb)(**options))


def test_verbs_on_whole_cases_collect_them(deferred):
    same(deferred(STUDY).diag.mrmc(), STUDY.diag.mrmc())
    same(deferred(STUDY).diag.regress("modality"), STUDY.diag.regress("modality"))
    findings = pl.DataFrame({"case": [1, 2], "lesion": [None, 1], "score": [1, 2], "truth": 0})
    same(deferred(findings).diag.match(findings.drop("score")), findings.diag.match(findings.drop("score")))


def test_the_guards_hold(deferred):
    last_missing = ROWS.with_columns(score=pl.when(pl.int_range(pl.len()) < pl.len() - 2).then("score"))
    with pytest.raises(InputError, match="'score' is missing in 2 of 480 rows"):
        deferred(last_missing).diag.auc()
    with pytest.warns(DroppedRowsWarning, match="dropped"):
        same(deferred(last_missing).diag.auc(missing="drop"), ROWS.head(-2).diag.auc())
    with pytest.raises(InputError, match="differs between readings of case 7"):
        deferred(STUDY.with_columns(truth=pl.when(case=7, reader=2).then(1).otherwise("truth"))).diag.roc()
    with pytest.warns(WithheldWarning, match="pooled"):
        deferred(ROWS).diag.auc(by="modality")


def test_a_lazy_frame_reads_only_the_columns_in_use():
    unreadable = pl.col("modality").cast(pl.Int64).alias("unused")
    same(ROWS.lazy().with_columns(unreadable).group_by("modality", "reader").diag.auc(), ROWS.diag.auc())


@pytest.mark.usefixtures("client")
def test_dask_merges_categories_by_value():
    cast = partitioned(ROWS.sort("modality", descending=True)).astype({"modality": "category"})
    same(cast.groupby(["modality", "reader"], observed=True).diag.auc(), ROWS.diag.auc())
    words = pl.Series(list("jihgfedcba"))
    ordered = ROWS.with_columns(score=words.cast(pl.Enum(words)).gather(ROWS["score"]))
    same(dd.from_pandas(ordered.to_pandas(), npartitions=3).diag.roc(), ordered.diag.roc())


def test_a_worker_may_be_restarted_partway(client):
    def wait_at_the_gate(part, partition_info):
        if partition_info["number"] == 5:
            distributed.Event("reached").set()
            distributed.Event("restarted").wait(60)
        return part

    def restart_the_waiting_worker():
        distributed.Event("reached", client).wait(60)
        busy = next(worker for worker, tasks in client.processing().items() if tasks)
        client.restart_workers([busy], timeout=60)
        distributed.Event("restarted", client).set()
        return busy

    frame = partitioned(ROWS)
    with ThreadPoolExecutor(1) as pool:
        restart = pool.submit(restart_the_waiting_worker)
        found = frame.map_partitions(wait_at_the_gate, meta=frame.head(0)).diag.auc()
    assert restart.result() not in client.scheduler_info()["workers"]
    same(found, ROWS.diag.auc())


@pytest.mark.parametrize("imports", ["dfdiag, dask.dataframe as dd", "dask.dataframe as dd, dfdiag"])
def test_dask_gets_the_accessor_whichever_is_imported_first(imports):
    code = f"import {imports}; print(dd.from_dict({{'truth': [0, 1], 'score': [1, 2]}}, 2).diag.roc()['tpr'].tolist())"
    assert (
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
        == "[0.0, 1.0, 1.0]\n"
    )


def test_dask_keeps_the_order_of_categories_read_from_parquet(tmp_path):
    frame = ROWS.sort("modality", "score").to_pandas()
    frame["modality"] = pd.Categorical(frame["modality"], ["B", "A"])
    frame["score"] = pd.Categorical.from_codes(frame["score"], list("jihgfedcba"), ordered=True)
    dd.from_pandas(frame, npartitions=3).to_parquet(tmp_path, write_index=False)
    pd.testing.assert_frame_equal(dd.read_parquet(tmp_path).diag.roc(), pd.read_parquet(tmp_path).diag.roc())


def test_dask_takes_16_bit_floats():
    frame = ROWS.to_pandas().astype({"score": "float16"})
    same(dd.from_pandas(frame, npartitions=2).diag.roc(), frame.diag.roc())


def test_a_dask_truth_table_keeps_its_types():
    truth = pd.DataFrame({"case": [1, 2], "lesion": [None, 1], "day": pd.to_datetime(["2020-01-02", "2020-03-04"])})
    marks = pd.DataFrame({"case": [2], "lesion": [1], "score": [1]})
    pd.testing.assert_frame_equal(marks.diag.match(dd.from_pandas(truth, npartitions=2)), marks.diag.match(truth))


@pytest.mark.parametrize(
    "frame", [ROWS, ROWS.clear(), dfdiag.simulate.ratings(2, 30, 30).drop("case")], ids=["ties", "empty", "distinct"]
)
def test_a_lazy_frame_is_counted_in_batches(frame, monkeypatch):
    monkeypatch.setattr(lazy_table, "ROWS_AT_ONCE", 37)
    same(frame.lazy().diag.roc(), frame.diag.roc())


@pytest.mark.parametrize("imports", ["dfdiag, dask.dataframe", "dask.dataframe, dfdiag"])
def test_a_dask_of_another_make_does_not_break_the_import(imports, tmp_path):
    (tmp_path / "dask" / "dataframe").mkdir(parents=True)
    (tmp_path / "dask" / "__init__.py").touch()
    (tmp_path / "dask" / "dataframe" / "__init__.py").write_text("class DataFrame: ...")
    code = f"import sys; sys.path.insert(0, sys.argv[1]); import {imports}; assert dask.dataframe.DataFrame.diag"
    assert subprocess.run([sys.executable, "-c", code, tmp_path]).returncode == 0
