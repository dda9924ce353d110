"""What pandas, a small frame and the import cost."""

import subprocess
import sys
from functools import partial

import numpy as np
from sklearn.metrics import roc_auc_score

from tests.benchmarks.measuring import best_time, best_times, seconds
from tests.benchmarks.workloads import WORKLOADS, scores
from tests.support import same
from tests.tables import markdown

IMPORT = """
import pandas, polars, time
start = time.perf_counter()
import dfdiag
imported = time.perf_counter()
polars.DataFrame.diag
print(imported - start, time.perf_counter() - imported)
"""


def run():
    rows = []
    for name, (shape, call) in WORKLOADS.items():
        frame = scores(*shape)
        forms = {"": frame.to_pandas()}
        if len(shape) > 1:
            forms[", categorical key"] = forms[""].astype({"group": "category"})
        for converted in forms.values():
            same(call(converted).astype({"group": int}) if len(shape) > 1 else call(converted), call(frame))
        from_polars, *from_pandas = best_times([partial(call, one) for one in (frame, *forms.values())])
        rows.append([name, *(f"{took / from_polars:.2f}" for took in from_pandas), *[""] * (2 - len(forms))])
    small, lines = (
        scores(1000),
        [markdown(["time from pandas, over that from polars", "plain", "categorical key"], rows), ""],
    )
    for library, frame in (("polars", small), ("pandas", small.to_pandas())):
        theirs = best_time(partial(roc_auc_score, frame["truth"], frame["score"]), 300)[0]
        ours = best_time(lambda frame=frame: frame.diag.auc(), 300)[0]
        lines.append(
            f"- `auc()` of 1,000 rows of {library}, with its interval: {seconds(ours)}; scikit-learn: {seconds(theirs)}"
        )
    runs = (subprocess.run([sys.executable, "-c", IMPORT], capture_output=True, check=True) for _ in range(5))
    added, first_use = np.min([[*map(float, done.stdout.split())] for done in runs], axis=0)
    lines.append(f"- `import dfdiag`, after pandas and polars: {seconds(added)}")
    return "\n".join([*lines, f"- the first use of `.diag`, which imports the verbs: {seconds(first_use)}"])
