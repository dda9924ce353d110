"""`compare` of two simulated score columns past memory. `make bench ARGS=paired ROWS=200000000` sets the size."""

import os
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from tests.benchmarks.measuring import in_a_new_process, seconds
from tests.benchmarks.past_memory import ROWS_PER_FILE, TRUE_AREA, lazily, on_dask, write_rows
from tests.support import same
from tests.tables import markdown

ARGUMENTS = {"score": ["old", "new"]}
FILES_THAT_FIT = 2


def two_models(rng, score, number):
    return {"old": score, "new": score + 0.5 * rng.standard_normal(len(score))}


def run():
    n_files = max(int(os.environ.get("ROWS", FILES_THAT_FIT * ROWS_PER_FILE)) // ROWS_PER_FILE, 1)
    with tempfile.TemporaryDirectory() as folder:
        write_rows(Path(folder), two_models, n_files)
        runs = [in_a_new_process(engine, folder, "compare", ARGUMENTS) for engine in (lazily, on_dask)]
        expected = pl.read_parquet(folder).diag.compare(**ARGUMENTS) if n_files <= FILES_THAT_FIT else runs[0][0]
    for found, _, _ in runs:
        same(found, expected)
    old = expected.filter(kind="modality", modality="old")
    assert np.abs(old["estimate"].item() - TRUE_AREA) < 5 * old["se"].item()
    name = f"`compare` of two AUCs, {n_files * ROWS_PER_FILE:,} rows of float64 scores that never repeat"
    row = [name, *(f"{seconds(took)}, {peak:.0f} MB" for _, took, peak in runs)]
    return markdown(["work", "`scan_parquet`", "Dask, two workers"], [row])
