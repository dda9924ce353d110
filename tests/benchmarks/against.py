"""The checkout against the commit `REF`, by turns. `ONLY` is a pattern that picks some of the rows."""

import multiprocessing
import os
import re
import subprocess
import sys
import tempfile
import zipfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl

from tests.benchmarks import commits
from tests.benchmarks.measuring import import_first_from, seconds
from tests.tables import markdown

ROOT = Path(__file__).parents[2]
TURNS = 7


@contextmanager
def process_in(folder):
    """Start a process that has this folder's dfdiag, and yield a way to call functions there."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), import_first_from, (folder,)) as pool:
        assert Path(pool.submit(commits.source).result()).is_relative_to(folder)
        yield lambda *call: pool.submit(*call).result()


def differences(theirs, ours):
    """Compare the columns that both answers have."""
    if theirs.height != ours.height:
        return f"**{theirs.height:,} rows, now {ours.height:,}**"

    def agree(one, other):
        if one.dtype.is_numeric() and other.dtype.is_numeric():
            return np.allclose(one.to_numpy(), other.to_numpy(), rtol=1e-8, atol=1e-12, equal_nan=True)
        return one.cast(pl.String).equals(other.cast(pl.String))

    shared = [name for name in ours.columns if name in theirs.columns]
    differing = [name for name in shared if not agree(theirs[name], ours[name])]
    return f"**differ in {', '.join(differing)}**" if differing else f"same in {len(shared)} columns"


def contest(name, sides):
    frames = commits.WORK[name][0]()
    answers = [side(commits.load, name, frames) for side in sides]
    theirs, ours = np.min([[side(commits.take_turn) for side in sides] for _ in range(TURNS)], axis=0)
    return [name, seconds(theirs[0]), seconds(ours[0]), *(f"{r:.2f}" for r in ours / theirs), differences(*answers)]


def run():
    ref = os.environ.get("REF") or sys.exit("Name a commit: make bench ARGS=against REF=<commit>")
    names = [name for name in commits.WORK if re.search(os.environ.get("ONLY", ""), name)]
    with tempfile.TemporaryDirectory() as folder:
        archive = Path(folder, "source.zip")
        subprocess.run(["git", "archive", "--output", archive, ref, "dfdiag"], cwd=ROOT, check=True)
        with zipfile.ZipFile(archive) as source:
            source.extractall(folder)
        with process_in(folder) as theirs, process_in(str(ROOT)) as ours:
            rows = [contest(name, (theirs, ours)) for name in names]
    return markdown(["work", ref, "checkout", f"time over {ref}'s", "the same in processor time", "answers"], rows)
