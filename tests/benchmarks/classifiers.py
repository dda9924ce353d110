"""A macro AUC against scikit-learn's, and COCO's mean average precision against faster-coco-eval's and hotcoco's."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import hotcoco
import numpy as np
import polars as pl
from faster_coco_eval import COCO, COCOeval_faster
from sklearn.metrics import roc_auc_score

import dfdiag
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


def detections(n_classes=CLASSES, n_marks=MARKS):
    """Half of the marks are near a lesion, and most of those have its class."""
    rng = np.random.default_rng(0)

    def boxes(count):
        ids = {"case": rng.integers(IMAGES, size=count), "kind": rng.integers(n_classes, size=count)}
        return pl.DataFrame(
            ids | dict(zip(BOX, rng.uniform([0, 0, 20, 20], [500, 500, 140, 140], (count, 4)).T, strict=True))
        )

    truth, half = boxes(LESIONS), n_marks // 2
    near = truth[rng.integers(LESIONS, size=half)].with_columns(
        *(pl.col(name) + rng.normal(0, 6, half).clip(-19, 19) for name in BOX),
        kind=(pl.col("kind") + (rng.random(half) < 0.2)) % n_classes,
    )
    return pl.concat([near, boxes(half)]).with_columns(score=rng.random(n_marks) + np.repeat([0.3, 0], half)), truth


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


def as_coco(n_classes=CLASSES, n_marks=MARKS):
    """Give the contents of COCO's files of results and of instances."""
    found, known = (
        [
            {"id": i + 1, "image_id": row["case"], "category_id": row["kind"], "bbox": [row[name] for name in BOX]}
            | {"area": row["w"] * row["h"], "iscrowd": 0, "score": row.get("score", 1.0)}
            for i, row in enumerate(frame.to_dicts())
        ]
        for frame in detections(n_classes, n_marks)
    )
    categories = [{"id": i, "name": str(i)} for i in range(n_classes)]
    return found, {"images": [{"id": i} for i in range(IMAGES)], "categories": categories, "annotations": known}


def mean_ap_of_files(results, truth):
    return lambda: dfdiag.read_study(results, truth=truth).diag.metrics(
        metric="coco_ap", average="macro", interval=None
    )


def coco_peers(results, instances):
    """Time the peers on paths, or on lists made beforehand: indexing them, evaluating and accumulating."""

    def evaluate(index, evaluator, **options):
        truth = index(instances)
        evaluation = evaluator(truth, truth.loadRes(results), "bbox", **options)
        evaluation.evaluate(), evaluation.accumulate()
        return evaluation.eval["precision"][..., 0, -1].mean()

    return {
        "faster-coco-eval": best_time(lambda: evaluate(COCO, COCOeval_faster, print_function=lambda *_: None), 2),
        "hotcoco": best_time(lambda: evaluate(hotcoco.COCO, hotcoco.COCOeval)),
    }


def row(name, peers, prepare, *arguments):
    took, ours = best_time(prepare(*arguments))
    for _, theirs in peers.values():
        close(ours["estimate"], [theirs], 1e-9)
    ratios = "; ".join(f"{peer} {their_time / took:.1f}x" for peer, (their_time, _) in peers.items())
    return [name, seconds(took), f"{extra_memory(prepare, *arguments):.0f} MB", ratios]


def run():
    truth, score = labels()
    sklearn = {"scikit-learn": best_time(lambda: roc_auc_score(truth, score, average="macro"))}
    rows = [
        row("macro AUC, 14 labels, 200,000 rows", sklearn, macro_auc, None),
        row("the same, with its interval", sklearn, macro_auc, "auto"),
        row("COCO's mAP: 5,000 images, 20 classes, 300,000 marks, 10 overlaps", coco_peers(*as_coco()), mean_ap),
    ]
    with TemporaryDirectory() as folder:
        paths = [f"{folder}/{name}.json" for name in ("results", "instances")]
        for path, content in zip(paths, as_coco(80, 200_000), strict=True):
            Path(path).write_text(json.dumps(content))
        rows.append(row("from COCO's files: 80 classes, 200,000 marks", coco_peers(*paths), mean_ap_of_files, *paths))
    return markdown(["work", "dfdiag", "extra memory", "times as fast as"], rows)
