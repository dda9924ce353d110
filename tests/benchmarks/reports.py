"""Time a simulated reader study of 10 readers and 1,000 cases, from its frame to a saved report."""

import tempfile
import time
from pathlib import Path

import dfdiag
from tests.benchmarks.measuring import in_a_new_process, seconds
from tests.tables import markdown

STUDY = {"n_readers": 10, "n_normal": 500, "n_diseased": 500}


def first_and_second(data, name):
    """Time two reports. The first also loads the libraries that draw."""
    if data == "ratings":
        frame = dfdiag.simulate.ratings(**STUDY)
    else:
        marks, truth = dfdiag.simulate.marks(**STUDY)
        frame = marks.diag.match(truth)
    times = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, name)
        for _ in range(2):
            start = time.perf_counter()
            frame.diag.report().save(path)
            times.append(time.perf_counter() - start)
        return *times, path.stat().st_size


def run():
    rows = []
    for data, name in [("ratings", "r.html"), ("findings", "r.html"), ("ratings", "r.docx")]:
        first, second, size = map(
            min, zip(*(in_a_new_process(first_and_second, data, name) for _ in range(3)), strict=True)
        )
        rows.append([f"{data}, as `{Path(name).suffix}`", seconds(first), seconds(second), f"{size / 1e6:.2f} MB"])
    return markdown(["2 modalities, 10 readers, 1,000 cases", "a process's first report", "its second", "file"], rows)
