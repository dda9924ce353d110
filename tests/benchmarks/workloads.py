"""The simulated data of the speed comparisons, and what dfdiag does with it."""

import numpy as np
import polars as pl

import dfdiag  # noqa: F401

MILLION = 1_000_000


def scores(n_rows, n_groups=1, levels=False, level_type=np.int64):
    rng = np.random.default_rng(0)
    truth = rng.random(n_rows) < 0.3
    score = rng.normal(truth)
    score = np.clip(np.round(score + 2.5), 1, 5).astype(level_type) if levels else score
    return pl.DataFrame({"truth": truth, "score": score, "group": rng.integers(n_groups, size=n_rows)})


def grouped_auc(frame):
    return frame.diag.auc(by="group", interval=None)


# Each is the arguments of `scores`, and our call.
WORKLOADS = {
    "one AUC, 10 million continuous scores": ((10 * MILLION,), lambda frame: frame.diag.auc(interval=None)),
    "the ROC curve of the same": ((10 * MILLION,), lambda frame: frame.diag.roc()),
    "AUC in 20 groups, 10 million rows": ((10 * MILLION, 20), grouped_auc),
    "the same on five-level ratings": ((10 * MILLION, 20, True), grouped_auc),
    "the same, held as floats": ((10 * MILLION, 20, True, np.float64), grouped_auc),
    "AUC in 20,000 groups, 2 million rows": ((2 * MILLION, 20_000), grouped_auc),
    "bootstrap of the AUC, 100,000 rows": (
        (100_000,),
        lambda frame: frame.diag.auc(interval="bootstrap", resamples=1000),
    ),
    "confusion in 20 groups, 10 million rows": (
        (10 * MILLION, 20),
        lambda frame: frame.diag.confusion(by="group", threshold=0.5),
    ),
}


def prepare(name):
    shape, call = WORKLOADS[name]
    frame = scores(*shape)
    return lambda: call(frame)
