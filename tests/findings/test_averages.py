"""Findings at several overlaps and of several classes: each lesion and each image counts once."""

import numpy as np
import polars as pl
import pytest

from tests.findings.test_detectors import BOX, IOUS, OPTIONS, boxes, coco_precisions
from tests.support import close, only, plain

pytestmark = pytest.mark.filterwarnings("ignore::dfdiag.UndefinedWarning")
TYPED = [0.5, 0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95]


@pytest.mark.parametrize("unit", [1, 0.007])
@pytest.mark.parametrize("ious", [np.arange(0.5, 1, 0.05), IOUS, np.arange(0.5, 1, 0.05, dtype=np.float32), TYPED])
def test_a_box_at_exactly_the_overlap_is_found(ious, unit):
    truth = pl.DataFrame({"case": range(10)}).with_columns(x=3 * unit, y=unit, w=100 * unit, h=10 * unit)
    marks = truth.with_columns(w=(50 + 5 * pl.col("case")) * unit, score=1)
    found = marks.diag.match(truth, box=BOX, box_format="xywh", iou=ious).filter(outcome="hit")
    assert found.group_by("iou").len().sort("iou").rows() == list(zip(TYPED, range(10, 0, -1), strict=True))


@pytest.mark.parametrize(("overlap", "dtype"), [(0.7, pl.Float32), (2 / 3, pl.Float64)])
def test_a_given_overlap_reaches_itself(overlap, dtype):
    ids = pl.DataFrame({"case": [1], "mark": [1], "lesion": [1]})
    marks, overlaps = ids.drop("lesion").with_columns(score=1), ids.with_columns(overlap=pl.lit(overlap, dtype))
    assert only(marks.diag.match(ids.drop("mark"), overlaps=overlaps, iou=overlap))["outcome"] == "hit"


def test_by_keeps_the_overlaps_or_the_classes_apart(backend):
    marks, truth = boxes(1)
    expected, findings = coco_precisions(marks, truth), backend(marks.diag.match(truth, iou=IOUS, **OPTIONS))
    asked = {"metric": "coco_ap", "average": "macro", "interval": None}
    each, classes, mean = (plain(findings.diag.metrics(**asked, by=by)) for by in ("iou", "label", None))
    close(each["estimate"], np.nanmean(expected, axis=0), 1e-9)
    close(classes["estimate"], expected.mean(axis=1), 1e-9)
    assert {*pl.concat([each.drop("iou"), mean]).select("n_positive", "n_negative").rows()} == {(14, 8)}


def test_a_crowded_image_keeps_100_marks_of_each_class():
    rng, (_, truth) = np.random.default_rng(0), boxes(0, 40)
    truth = truth.with_columns(case=0)
    near = truth[rng.integers(40, size=900)]
    marks = near.with_columns(*(pl.col(name) + rng.normal(0, 2, 900) for name in BOX), score=rng.random(900))
    capped, whole = (marks.diag.match(truth, iou=IOUS, max_marks=most, **OPTIONS) for most in (100, None))
    found, other = (only(f.diag.metrics(metric="coco_ap", average="macro", interval=None)) for f in (capped, whole))
    close(found["estimate"], np.nanmean(coco_precisions(marks, truth)), 1e-9)
    assert abs(found["estimate"] - other["estimate"]) > 1e-4


@pytest.mark.parametrize("seed", range(3))
def test_the_manuals_recipe_settles_ties_as_pycocotools_does(seed):
    rng = np.random.default_rng(seed)

    def on_a_grid(count):
        ids = {"case": rng.choice([0, 1, 5], count, p=[0.8, 0.1, 0.1]), "kind": rng.integers(2, size=count)}
        return pl.DataFrame(ids | dict(zip(BOX, rng.integers([0, 0, 8, 8], [5, 5, 11, 11], (count, 4)).T, strict=True)))

    truth, marks = on_a_grid(60), on_a_grid(400).with_columns(score=rng.integers(5, size=400) / 5)
    ranked = marks.sort("score", "case", descending=[True, False], maintain_order=True)
    ranked = ranked.with_columns(score=-pl.int_range(pl.len()))
    numbered = truth.with_columns(lesion=pl.len() - pl.int_range(pl.len()))
    findings = ranked.diag.match(numbered, iou=np.arange(0.5, 1, 0.05), max_marks=100, **OPTIONS)
    assert "ignored" in findings["outcome"]
    close(
        findings.diag.metrics(metric="coco_ap", interval=None)["estimate"],
        coco_precisions(marks, truth)[:2].ravel(),
        1e-9,
    )


@pytest.mark.parametrize(
    "asked",
    [{"metric": name} for name in ("cpm", "froc_area", "afroc", "wafroc", "afroc1", "highest_rating_auc", "coco_ap")]
    + [{"metric": name, "threshold": 0.4} for name in ("fp_per_case", "fp_per_normal_case", "lesion_sensitivity")],
)
def test_a_micro_average_is_the_metric_of_all_the_classes_marks(asked):
    marks, truth = boxes(3)
    marks, options = (
        pl.concat([marks, marks[:3].with_columns(case=pl.lit(7, pl.Int64))]),
        OPTIONS | {"cases": range(12)},
    )
    # Moving the classes apart keeps a mark from the lesions of another.
    apart = [frame.with_columns(pl.col("x") + 1000 * pl.col("kind")).drop("kind") for frame in (marks, truth)]
    expected = only(
        apart[0].diag.match(apart[1], iou=0.5, **options | {"label": None}).diag.metrics(**asked, interval=None)
    )
    for iou in (0.5, [0.5, 0.5000001]):
        found = only(marks.diag.match(truth, iou=iou, **options).diag.metrics(**asked, average="micro", resamples=200))
        close(*([row[name] for name in ("estimate", "n_positive", "n_negative")] for row in (found, expected)))
        assert found["ci_low"] <= found["estimate"] <= found["ci_high"]
