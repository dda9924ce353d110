"""The work that `against` times on two commits. It keeps to calls that every release has.

This module runs under either commit's dfdiag. The frames come from the checkout's, so that both get the same.
"""

import inspect
import time
import warnings
from functools import partial

import pandas as pd
import polars as pl

import dfdiag
from tests.benchmarks import detections
from tests.benchmarks.workloads import MILLION, scores


def mrmc(frame, **options):
    """Name the first release's method, in each release that has a choice."""
    known = inspect.signature(frame.diag.mrmc).parameters
    former = {name: value for name, value in {"pooled": True, "limits": "t"}.items() if name in known}
    return frame.diag.mrmc(**former, **options)


def ratings(n_readers, n_cases):
    return dfdiag.simulate.ratings(n_readers, n_cases // 2, n_cases // 2)


def marks(n_readers, n_cases):
    return dfdiag.simulate.marks(n_readers, n_cases // 2, n_cases // 2)


def with_text_ids(*frames):
    return [frame.with_columns(case=pl.format("case {}", "case")) for frame in frames]


def scans(shape=lambda frame: frame):
    return [*map(shape, detections.detections(5000)), pl.DataFrame({"case": range(5000)})]


def by_point(found, lesions, ignored, cases):
    return found.drop("radius").diag.match(lesions, point=detections.AXES, radius="radius", cases=cases, ignore=ignored)


def by_box(found, lesions, _, cases):
    return found.diag.match(lesions, box=detections.CORNERS, iou=0.3, cases=cases)


def wafroc(found, truth):
    return mrmc(found.diag.match(truth), metric="wafroc")


def auc(frame, interval=None, **options):
    return frame.diag.auc(interval=interval, **options)


def compare(frame):
    return frame.diag.compare(interval="delong")


# Each has a function that makes the frames, and the call on them.
WORK = {
    "one AUC, 4 million scores": (lambda: [scores(4 * MILLION)], auc),
    "with DeLong's interval": (lambda: [scores(4 * MILLION)], partial(auc, interval="delong")),
    "the ROC curve, 2 million scores": (lambda: [scores(2 * MILLION)], lambda frame: frame.diag.roc()),
    "AUC in 20 groups, 4 million rows": (lambda: [scores(4 * MILLION, 20)], partial(auc, by="group")),
    "the same on five-level ratings": (lambda: [scores(4 * MILLION, 20, True)], partial(auc, by="group")),
    "the same as floats": (
        lambda: [scores(4 * MILLION, 20, True).cast({"score": pl.Float64})],
        partial(auc, by="group"),
    ),
    "AUC in 20,000 groups, 2 million rows": (lambda: [scores(2 * MILLION, 20_000)], partial(auc, by="group")),
    "AUC of a million cases with text ids": (
        lambda: with_text_ids(scores(MILLION).with_row_index("case")),
        partial(auc, interval="delong"),
    ),
    "confusion in 20 groups, 4 million rows": (
        lambda: [scores(4 * MILLION, 20)],
        lambda frame: frame.diag.confusion(by="group", threshold=0.5),
    ),
    "bootstrap of the AUC, 100,000 rows, 300 resamples": (
        lambda: [scores(100_000)],
        partial(auc, interval="bootstrap", resamples=300),
    ),
    "`compare` by DeLong's test, 200,000 paired cases": (lambda: [ratings(1, 200_000)], compare),
    "`mrmc`, 10 readers, 50,000 cases": (lambda: [ratings(10, 50_000)], mrmc),
    "the same with text ids": (lambda: with_text_ids(ratings(10, 50_000)), mrmc),
    "the same from pandas": (lambda: [with_text_ids(ratings(10, 50_000))[0].to_pandas()], mrmc),
    "`mrmc` by the bootstrap, 5 readers, 1,000 cases": (
        lambda: [ratings(5, 1000)],
        partial(mrmc, covariance="bootstrap", resamples=1000),
    ),
    "`match` by point, 500,000 marks": (scans, by_point),
    "`match` by box, the same": (partial(scans, detections.as_boxes), by_box),
    "`match` by point with text ids": (lambda: with_text_ids(*scans()), by_point),
    "`match` then wAFROC `mrmc`, 10 readers, 20,000 cases": (partial(marks, 10, 20_000), wafroc),
    "small: AUC of 1,000 rows, with DeLong's interval": (lambda: [scores(1000)], partial(auc, interval="delong")),
    "small: the same from pandas": (lambda: [scores(1000).to_pandas()], partial(auc, interval="delong")),
    "small: `mrmc`, 5 readers, 100 cases": (lambda: [ratings(5, 100)], mrmc),
    "small: `match` then wAFROC `mrmc`, the same": (partial(marks, 5, 100), wafroc),
}

_loaded = {}


def load(name, frames):
    """Keep a call ready in this process, and return its answer."""
    warnings.simplefilter("ignore")
    _loaded["call"] = partial(WORK[name][1], *frames)
    answer = _loaded["call"]()
    return pl.from_pandas(answer) if isinstance(answer, pd.DataFrame) else pl.DataFrame(answer.get_columns())


def take_turn():
    """Time the loaded call, by the clock and by the processor. A quick one is repeated, and its best times count."""
    times = []
    while sum(clock for clock, _ in times) < 0.05:
        clock, processor = time.perf_counter(), time.process_time()
        _loaded["call"]()
        times.append((time.perf_counter() - clock, time.process_time() - processor))
    return [*map(min, zip(*times, strict=True))]


def source():
    return dfdiag.__file__
