"""The AUC with its interval, from hundreds of millions of simulated Parquet rows: lazily, streamed and on Dask."""

import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

import dfdiag
from tests.benchmarks.measuring import in_a_new_process, resident, seconds
from tests.support import same
from tests.tables import markdown

ROWS_PER_FILE, GROUPS, CASES_PER_FILE = 2_000_000, 20, 5
TRUE_AREA = 0.7602499389


def in_16_bits(score):
    return np.clip(score * 8000 + 30000, 0, 65535).astype(np.uint16)


def grouped(rng, score, number):
    return {"score": in_16_bits(score), "group": rng.integers(GROUPS, size=ROWS_PER_FILE, dtype=np.int16)}


def pixels(rng, score, number):
    case = np.arange(CASES_PER_FILE, dtype=np.int16).repeat(ROWS_PER_FILE // CASES_PER_FILE)
    return {"score": in_16_bits(score), "case": case + CASES_PER_FILE * number}


def continuous(rng, score, number):
    return {"score": score}


def write_rows(folder, columns, n_files):
    rng = np.random.default_rng(0)
    for number in range(n_files):
        truth = rng.random(ROWS_PER_FILE, dtype=np.float32) < 0.3
        rows = {"truth": truth, **columns(rng, rng.standard_normal(ROWS_PER_FILE) + truth, number)}
        pl.DataFrame(rows).write_parquet(folder / f"{number}.parquet")


def timed(frame, verb, arguments):
    start = time.perf_counter()
    return getattr(dfdiag.diag(frame), verb)(**arguments), time.perf_counter() - start, resident()


def lazily(folder, *call):
    return timed(pl.scan_parquet(folder), *call)


def from_duckdb(folder, *call):
    import duckdb

    duckdb.execute("set enable_progress_bar = false")
    return timed(duckdb.read_parquet(f"{folder}/*.parquet"), *call)


def on_dask(folder, *call):
    import dask.dataframe as dd
    from distributed import Client, LocalCluster

    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        found, took, own = timed(dd.read_parquet(folder), *call)
        return found, took, own + sum(client.run(resident).values())


WORK = {
    "500 million 16-bit scores in 20 groups": (grouped, 250, ["group"]),
    "200 million 16-bit pixel scores of 500 cases, clustered": (pixels, 100, []),
    "500 million float64 scores that never repeat": (continuous, 250, []),
}


def run():
    rows = []
    for name, (columns, n_files, by) in WORK.items():
        with tempfile.TemporaryDirectory() as folder:
            write_rows(Path(folder), columns, n_files)
            runs = [in_a_new_process(engine, folder, "auc", {"by": by}) for engine in (lazily, from_duckdb, on_dask)]
        for found, _, _ in runs:
            same(found, runs[0][0])
        assert ((runs[0][0]["estimate"] - TRUE_AREA).abs() < 5 * runs[0][0]["se"]).all()
        rows.append([name, *(f"{seconds(took)}, {peak:.0f} MB" for _, took, peak in runs)])
    return markdown(["work", "`scan_parquet`", "DuckDB", "Dask, two workers"], rows)
