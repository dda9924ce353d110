"""How near the machine's own limit an AUC comes."""

from functools import partial

import numpy as np

from tests.benchmarks.measuring import best_times, extra_memory, seconds
from tests.benchmarks.workloads import MILLION, scores
from tests.tables import markdown


def one_auc(interval):
    frame = scores(10 * MILLION)
    return lambda: frame.diag.auc(interval=interval)


def many_groups():
    frame = scores(2 * MILLION, 20_000)
    without, with_ = best_times([partial(frame.diag.auc, by="group", interval=one) for one in (None, "auto")])
    row = ["AUC in 20,000 groups, 2 million rows", seconds(without), seconds(with_), f"{with_ / without:.2f}"]
    return markdown(["work", "estimates alone", "with the default interval", "ratio"], [row])


def run():
    values, names = scores(10 * MILLION)["score"].to_numpy(), {None: "one AUC", "auto": "with the default interval"}
    sort, *times = best_times([lambda: np.sort(values), *map(one_auc, names)])
    rows = [
        [name, seconds(took), f"{extra_memory(one_auc, interval):.0f} MB", f"{took / sort:.2f}"]
        for (interval, name), took in zip(names.items(), times, strict=True)
    ]
    header = ["10 million continuous scores", "time", "extra memory", "times one `np.sort`"]
    return f"{markdown(header, rows)}\n\n{many_groups()}"
