"""A macro AUC against scikit-learn's, and COCO's mean average precision against faster-coco-eval's."""

import numpy as np
import polars as pl
from faster_coco_eval import COCO, COCOeval_faster
from sklearn.metrics import roc_auc_score

import dfdiag  # noqa: F401
from tests.benchmarks.measuring import best_time, extra_memory, seconds
from tests.support import close
from tests.tables import markdown

IMAGES, CLASSES, LESIONS, MARKS = 5000, 20, 36_000, 300_000
BOX = ["x", "y", "w", "h"]


def labels(n_rows=200_000, n_labels=14):
    rng = np.random.default_rng(0)
    truth = rng.random((n_rows, n_labels)) < np.linspace(0.02, 0.3, n_labels)
    return truth.astype(np.int64), 1 / (1 + np.exp(2 - rng.normal(1.5 * truth)))


def macro_auc(interval):
    truth, score = (
        pl.DataFrame(side, [f"{name}{i}" for i in range(14)]) for name, side in zip("yp", labels(), strict=True)
    )
    frame = truth.hstack(score).rechunk()
    return lambda: frame.diag.auc(truth.columns, score.columns, average="macro", interval=interval)


def detections():
    """Half of the marks are near a lesion, and most of those have its class."""
    rng = np.random.default_rng(0)

    def boxes(count):
        ids = {"case": rng.integers(IMAGES, size=count), "kind": rng.integers(CLASSES, size=count)}
        return pl.DataFrame(
            ids | dict(zip(BOX, rng.uniform([0, 0, 20, 20], [500, 500, 140, 140], (count, 4)).T, strict=True))
        )

    truth, half = boxes(LESIONS), MARKS // 2
    near = truth[rng.integers(LESIONS, size=half)].with_columns(
        *(pl.col(name) + rng.normal(0, 6, half).clip(-19, 19) for name in BOX),
        kind=(pl.col("kind") + (rng.random(half) < 0.2)) % CLASSES,
    )
    return pl.concat([near, boxes(half)]).with_columns(score=rng.random(MARKS) + np.repeat([0.3, 0], half)), truth


def mean_ap():
    marks, truth = detections()
    rules = {
        "box": BOX,
        "box_format": "xywh",
        "label": "kind",
        "iou": np.linspace(0.5, 0.95, 10),
        "duplicates": "false",
    }
    options = {"metric": "coco_ap", "average": "macro", "interval": None}
    return lambda: marks.diag.match(truth, cases=range(IMAGES), **rules).diag.metrics(**options)


def their_mean_ap():
    """Their lists of dicts are made beforehand. Indexing them, evaluating and accumulating are timed."""
    found, known = (
        [
            {"id": i + 1, "image_id": row["case"], "category_id": row["kind"], "bbox": [row[name] for name in BOX]}
            | {"area": row["w"] * row["h"], "iscrowd": 0, "score": row.get("score", 1.0)}
            for i, row in enumerate(frame.to_dicts())
        ]
        for frame in detections()
    )
    lists = {"images": [{"id": i} for i in range(IMAGES)], "categories": [{"id": i} for i in range(CLASSES)]}

    def evaluate():
        truth = COCO(lists | {"annotations": known})
        evaluation = COCOeval_faster(truth, truth.loadRes(found), "bbox", print_function=lambda *_: None)
        evaluation.evaluate(), evaluation.accumulate()
        return evaluation.eval["precision"][..., 0, -1].mean()

    return evaluate


def run():
    truth, score = labels()
    sklearn = "scikit-learn", best_time(lambda: roc_auc_score(truth, score, average="macro"))
    coco, rows = ("faster-coco-eval", best_time(their_mean_ap(), 2)), []
    for name, prepare, arguments, (peer, (their_time, theirs)) in (
        ("macro AUC, 14 labels, 200,000 rows", macro_auc, [None], sklearn),
        ("the same, with its interval", macro_auc, ["auto"], sklearn),
        ("COCO's mAP: 5,000 images, 20 classes, 300,000 marks, 10 overlaps", mean_ap, [], coco),
    ):
        took, ours = best_time(prepare(*arguments))
        close(ours["estimate"], [theirs], 1e-9)
        rows.append(
            [name, seconds(took), f"{extra_memory(prepare, *arguments):.0f} MB", f"{peer} {their_time / took:.1f}x"]
        )
    return markdown(["work", "dfdiag", "extra memory", "times as fast as"], rows)
