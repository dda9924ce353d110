"""PPV, F1 and average recall of findings."""

from functools import partial

import numpy as np
import polars as pl

from tests.simulations.terms.judging import Row
from tests.simulations.terms.resampled import DIFFERS, RESAMPLES, detected, judge
from tests.simulations.terms.scores import RESAMPLED_STUDIES

STUDIES = 2000
# Cases, the two detectors' mean scores on lesions, the shape of the cases' rates of false marks, and the threshold.
CELLS = {
    "20 cases": (20, (1.5, 1.5), 2.0, 0.5),
    "30 cases, nearly all right": (30, (3.5, 2.8), 2.0, 2.0),
    "20 cases, a few hold most marks": (20, (2.5, 2.5), 0.3, -1.0),
    "50 cases, very few hold most marks": (50, (2.5, 2.5), 0.15, -1.0),
    "50 cases, a few hold most marks": (50, (2.5, 2.0), 0.3, 1.0),
    "100 cases, very few hold most marks": (100, (2.5, 2.5), 0.1, -1.0),
    "200 cases": (200, (1.9, 1.5), 2.0, 0.5),
}


def at_a_threshold():
    rows = {
        name: [Row(f"{name} of findings", "wilson", "bootstrap"), Row(f"{name} of findings, compared", "mover", "")]
        for name in ("ppv", "f1")
    }
    for label, (n_cases, shifts, clutter, threshold) in CELLS.items():
        # The same draw, cut into more studies.
        studies = detected(n_cases * STUDIES // RESAMPLED_STUDIES, shifts, clutter)
        studies = studies.with_columns(study=pl.col("case") // n_cases)
        for name, (one, difference) in rows.items():
            options, equal = {"metric": name, "threshold": threshold}, shifts[0] == shifts[1]
            first, second = studies.diag.metrics(**options, interval=None)["estimate"]
            found = studies.diag.compare(**options, by="study", reference=0)
            one.cell(label, found.filter(kind="modality", modality=0), first)
            difference.cell(label, found.filter(kind="difference"), 0 if equal else second - first, null=equal)
            if n_cases == 200:
                some = studies.filter(pl.col("study") < 200)
                resampled = some.diag.compare(
                    **options, by="study", reference=0, interval="bootstrap", resamples=RESAMPLES
                )
                ours = found.filter(pl.col("study") < 200)
                one.cost(ours.filter(kind="modality"), resampled.filter(kind="modality"))
                difference.cost(ours.filter(kind="difference"), resampled.filter(kind="difference"), DIFFERS)
    return [row for pair in rows.values() for row in pair]


def boxed(n_cases, errors):
    """Two detectors' boxes, of three classes, at ten overlaps. A case's boxes are alike in how far they are off."""
    rng, total = np.random.default_rng(0), n_cases * RESAMPLED_STUDIES
    every = np.arange(total)
    case = np.repeat(every, rng.poisson(1.5, total))
    truth = pl.DataFrame({"case": case, "kind": rng.integers(3, size=len(case)), "x": 9.0 * np.arange(len(case))})
    truth, blur = truth.with_columns(y=0, w=1, h=1), rng.lognormal(0, 0.5, total)[case]
    marks = pl.concat(
        truth.with_columns(pl.col("x") + rng.normal(0, error * blur), modality=modality, score=1)
        for modality, error in enumerate(errors)
    )
    cases, rules = pl.DataFrame({"case": every, "study": every // n_cases}), {"box_format": "xywh", "label": "kind"}
    return marks.diag.match(truth, box=["x", "y", "w", "h"], iou=np.arange(0.5, 1, 0.05), cases=cases, **rules)


def rows():
    recalls = [
        ("20 cases, close boxes", partial(boxed, 20, (0.02, 0.05)), ["few"]),
        ("30 cases, loose boxes", partial(boxed, 30, (0.15, 0.15)), ["few", "equal"]),
    ]
    classes = [("30 cases, a few hold most marks", partial(detected, 30, (2.5, 2), 0.3, kinds=3), ["few"])]
    return [
        *at_a_threshold(),
        *judge("macro F1 of findings", classes, metric="f1", threshold=0.5, average="macro"),
        *judge("AR, 3 classes", recalls, metric="average_recall", average="macro"),
    ]
