"""How near the machine's own limit an AUC comes."""

import numpy as np

from tests.benchmarks.measuring import best_times, extra_memory, seconds
from tests.benchmarks.workloads import MILLION, scores
from tests.tables import markdown


def one_auc(interval):
    frame = scores(10 * MILLION)
    return lambda: frame.diag.auc(interval=interval)


def run():
    values, names = scores(10 * MILLION)["score"].to_numpy(), {None: "one AUC", "auto": "with DeLong's interval"}
    sort, *times = best_times([lambda: np.sort(values), *map(one_auc, names)])
    rows = [
        [name, seconds(took), f"{extra_memory(one_auc, interval):.0f} MB", f"{took / sort:.2f}"]
        for (interval, name), took in zip(names.items(), times, strict=True)
    ]
    return markdown(["10 million continuous scores", "time", "extra memory", "times one `np.sort`"], rows)
