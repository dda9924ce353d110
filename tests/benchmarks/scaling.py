"""How time and memory grow with ten times the work."""

from functools import partial

import polars as pl

import dfdiag
from tests.benchmarks import detections
from tests.benchmarks.measuring import best_time, extra_memory, seconds
from tests.benchmarks.workloads import scores
from tests.tables import markdown


def ratings(n_readers, n_cases, levels=None):
    return dfdiag.simulate.ratings(n_readers, n_cases // 2, n_cases // 2, levels=levels)


def probabilities(n_readers, n_cases):
    return ratings(n_readers, n_cases).with_columns(score=1 / (1 + (-pl.col("score")).exp()))


def findings(n_readers, n_cases):
    marks, truth = dfdiag.simulate.marks(n_readers, n_cases // 2, n_cases // 2)
    return marks.diag.match(truth)


def jackknife(metric, study=ratings, **options):
    return lambda n: partial(study(5, n).diag.mrmc, metric=metric, **options), 2000


def match_then_mrmc(n_cases):
    marks, truth = dfdiag.simulate.marks(10, n_cases // 2, n_cases // 2)
    return lambda: marks.diag.match(truth).diag.mrmc(metric="wafroc")


# Each makes a call from a size, and has a smaller size.
WORK = {
    "`compare` by DeLong's test, from 100,000 paired cases": (lambda n: ratings(1, n).diag.compare, 100_000),
    "`mrmc`, 10 readers, from 10,000 cases": (lambda n: ratings(10, n).diag.mrmc, 10_000),
    "`regress`, the same": (lambda n: partial(ratings(10, n).diag.regress, "modality"), 10_000),
    "`match` then `mrmc(metric='wafroc')`, the same": (match_then_mrmc, 10_000),
    "`average` of 20 curves, from 200,000 points": (lambda n: ratings(10, n).diag.roc().diag.average, 10_000),
    "`match` by point, from 100,000 marks": (lambda n: detections.by_point(n)[0], 1000),
    "`match` by box, the same": (lambda n: detections.by_box(n)[0], 1000),
    "`mrmc(method='ustat')`, 10 readers, from 10,000 cases": (
        lambda n: partial(ratings(10, n).diag.mrmc, method="ustat"),
        10_000,
    ),
    "`agreement` on five levels, the same": (lambda n: ratings(10, n, levels=5).diag.agreement, 10_000),
    "a simultaneous band, from 100,000 rows": (lambda n: partial(scores(n).diag.roc, band="simultaneous"), 100_000),
    "`cutoff(validate=True)`, the same": (
        lambda n: partial(scores(n).diag.roc().diag.cutoff, validate=True, resamples=200),
        100_000,
    ),
    "the jackknife of `partial_auc`, 5 readers, from 2,000 cases": jackknife("partial_auc", fpr=(0, 0.2)),
    "of `sensitivity_at_specificity`": jackknife("sensitivity_at_specificity", specificity=0.9),
    "of `average_precision`": jackknife("average_precision"),
    "of `cpm`": jackknife("cpm", findings),
    "of `coco_ap`": jackknife("coco_ap", findings),
    "of `ece`": jackknife("ece", probabilities),
    "of `calibration_slope`": jackknife("calibration_slope", probabilities),
    "of `calibration_intercept`": jackknife("calibration_intercept", probabilities),
    "bootstrap of 100,000 rows, from 200 resamples": (
        lambda n: partial(scores(100_000).diag.auc, interval="bootstrap", resamples=n),
        200,
    ),
}


def warmed_up(name, size):
    """Make a small call first, so that imports on first use do not count as the work's memory."""
    prepare, smaller = WORK[name]
    prepare(smaller // 50)()
    return prepare(size)


def run():
    rows = []
    for name, (_, size) in WORK.items():
        times = [best_time(warmed_up(name, n))[0] for n in (size, 10 * size)]
        memory = [extra_memory(warmed_up, name, n) for n in (size, 10 * size)]
        growth = [times[1] / times[0], memory[1] / max(memory[0], 1)]
        sizes = [" → ".join(map(seconds, times)), f"{memory[0]:.0f} → {memory[1]:.0f} MB"]
        rows.append(
            [
                name,
                *(f"{both} ({ratio:.1f}x)" for both, ratio in zip(sizes, growth, strict=True)),
            ]
        )
    return markdown(["work", "time", "extra memory"], rows)
