"""Time a simulated reader study of 10 readers and 1,000 cases, from its frame to a saved report."""

import tempfile
import time
from pathlib import Path

import dfdiag
from tests.benchmarks.measuring import in_a_new_process, seconds
from tests.tables import markdown

STUDY = {"n_readers": 10, "n_normal": 500, "n_diseased": 500}


def first_report(data, name):
    """Give the seconds on the clock and of the processor, which include loading Altair, and the file's size."""
    if data == "ratings":
        frame = dfdiag.simulate.ratings(**STUDY)
    else:
        marks, truth = dfdiag.simulate.marks(**STUDY)
        frame = marks.diag.match(truth)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, name)
        start, used = time.perf_counter(), time.process_time()
        frame.diag.report().save(path)
        return time.perf_counter() - start, time.process_time() - used, path.stat().st_size


def run():
    rows = []
    for data, name in [("ratings", "r.html"), ("findings", "r.html"), ("ratings", "r.docx")]:
        runs = [in_a_new_process(first_report, data, name) for _ in range(3)]
        took, used, size = map(min, zip(*runs, strict=True))
        rows.append([f"{data}, as `{Path(name).suffix}`", seconds(took), seconds(used), f"{size / 1e6:.2f} MB"])
    return markdown(["2 modalities, 10 readers, 1,000 cases", "time", "processor time", "file"], rows)
