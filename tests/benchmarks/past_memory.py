"""A grouped AUC of 500 million simulated Parquet rows with 16-bit scores: lazily, and on a Dask cluster."""

import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

import dfdiag
from tests.benchmarks.measuring import in_a_new_process, resident, seconds, verdict
from tests.support import same
from tests.tables import markdown

FILES, ROWS_PER_FILE, GROUPS = 250, 2_000_000, 20


def write_rows(folder):
    rng = np.random.default_rng(0)
    for number in range(FILES):
        truth = rng.random(ROWS_PER_FILE, dtype=np.float32) < 0.3
        score = np.clip((rng.standard_normal(ROWS_PER_FILE, dtype=np.float32) + truth) * 8000 + 30000, 0, 65535)
        group = rng.integers(GROUPS, size=ROWS_PER_FILE, dtype=np.int16)
        pl.DataFrame({"truth": truth, "score": score.astype(np.uint16), "group": group}).write_parquet(
            folder / f"{number}.parquet"
        )


def lazily(folder):
    start = time.perf_counter()
    found = pl.scan_parquet(folder).group_by("group").diag.auc()
    return found, time.perf_counter() - start, resident()


def on_a_cluster(folder):
    import dask.dataframe as dd
    from distributed import Client, LocalCluster

    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        start = time.perf_counter()
        found = dd.read_parquet(folder).diag.auc(by="group")
        return found, time.perf_counter() - start, resident() + sum(client.run(resident).values())


def from_a_stream(folder):
    import duckdb

    start, files = time.perf_counter(), [f"{folder}/{number}.parquet" for number in range(FILES // 5)]
    found = dfdiag.diag(duckdb.read_parquet(files)).auc(by="group")
    took, peak = time.perf_counter() - start, resident()
    same(found, pl.scan_parquet(files).diag.auc(by="group"))
    return found, took, peak


def run():
    with tempfile.TemporaryDirectory() as name:
        write_rows(Path(name))
        runs = {
            "polars `scan_parquet`": in_a_new_process(lazily, name),
            "Dask, two workers": in_a_new_process(on_a_cluster, name),
        }
    same(*(found for found, _, _ in runs.values()))
    rows = [[name, seconds(took), f"{peak:.0f} MB", verdict(peak < 2000)] for name, (_, took, peak) in runs.items()]
    return markdown(["engine", "time", "peak memory, all processes added up", "under 2 GB"], rows)
