"""COCO's files, against pycocotools."""

import contextlib
import io
import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import dfdiag
from dfdiag import InputError, InterpretationWarning, UndefinedWarning
from tests.support import allowing, close, plain, shuffled

MEANS = {"metric": ["coco_ap", "average_recall"], "average": "macro", "interval": None}


def simulated(seed):
    """Boxes on a coarse grid, so that overlaps tie and fall on thresholds. Some are flat, and some are crowds.

    Class 9 has no object, class 4 neither objects nor marks, class 2 no mark, and the last image nothing.
    """
    rng = np.random.default_rng(seed)
    images, step = rng.permutation(30)[:6].tolist(), [1, 0.1, 0.37][seed % 3]
    images = [f"scan{image}" for image in images] if seed % 4 == 0 else images
    boxes = rng.integers([0, 0, 3, 3], [4, 4, 11, 7], (30, 4))
    boxes[-2:, 2], boxes[-4:-2] = 0, boxes[:2]
    places = [{"image_id": images[rng.integers(4)], "category_id": int(rng.choice([7, 7, 1, 2]))} for _ in boxes]
    objects = [
        place | {"id": 90 - i, "bbox": (box * step).tolist(), "area": 1, "iscrowd": int(i > 0 and rng.random() < 0.2)}
        for i, (place, box) in enumerate(zip(places, boxes, strict=True))
    ]
    marks = []
    for i in rng.permutation([*rng.integers(30, size=60), *[0] * 110]):
        box = (boxes[i] + rng.integers(-1, 2, 4) * (rng.random(4) < 0.6)).clip(0) * step
        mark = places[i] | {"bbox": box.tolist(), "score": round(rng.random(), [0, 1, 1, 2, 9][seed % 5])}
        mark |= {"category_id": 9} if mark["category_id"] == 2 and i else {}
        marks.append(mark | ({"image_id": images[4]} if rng.random() < 0.03 else {}))
    categories = [{"id": i, "name": name} for i, name in zip([7, 1, 9, 2, 4], "abcde", strict=True)]
    return marks, {"images": [{"id": i} for i in images], "annotations": objects, "categories": categories}


def read(folder, marks, truth, **options):
    for name, content in (("results.json", marks), ("instances.json", truth)):
        (folder / name).write_text(json.dumps(content))
    return dfdiag.read_study(folder / "results.json", truth=folder / "instances.json", **options)


def by_pycocotools(folder):
    """Give mAP, AR, AP50 and AP75."""
    with contextlib.redirect_stdout(io.StringIO()):
        known = COCO(folder / "instances.json")
        known.dataset["info"] = {}
        evaluation = COCOeval(known, known.loadRes(json.loads((folder / "results.json").read_text())), "bbox")
        evaluation.evaluate(), evaluation.accumulate(), evaluation.summarize()
    return evaluation.stats[[0, 8, 1, 2]]


@settings(max_examples=25)
@given(st.integers(0, 10_000))
def test_the_four_figures_are_those_of_pycocotools(tmp_path_factory, seed):
    folder, (marks, truth) = tmp_path_factory.mktemp("coco"), simulated(seed)
    findings = read(folder, marks, truth)
    with allowing(UndefinedWarning):
        means = findings.diag.metrics(**MEANS)["estimate"]
        ap50 = findings.filter(iou=0.5).diag.metrics(**MEANS)["estimate"][0]
        ap75 = findings.diag.metrics(**MEANS, by="iou").filter(iou=0.75)["estimate"][0]
    close([*means, ap50, ap75], by_pycocotools(folder), 1e-9)
    kept = findings.filter(iou=0.5).drop_nulls("mark").sort("mark")
    assert kept["score"].to_list() == [mark["score"] for mark in marks]


@pytest.mark.filterwarnings("ignore::dfdiag.UndefinedWarning")
def test_the_order_of_ties_outlasts_shuffling_saving_and_stacking(tmp_path, backend):
    findings = read(tmp_path, *simulated(5))
    expected = by_pycocotools(tmp_path)[:2]
    assert abs(findings.drop("coco_rank").diag.metrics(**MEANS)["estimate"][0] - expected[0]) > 1e-4
    findings.write_csv(tmp_path / "saved.csv")
    saved = dfdiag.read_study(tmp_path / "saved.csv"), pl.read_csv(tmp_path / "saved.csv")
    for frame in (
        backend(shuffled(findings)),
        findings.lazy(),
        read(tmp_path, *simulated(5), backend="pandas"),
        *saved,
    ):
        close(plain(frame.diag.metrics(**MEANS))["estimate"], expected, 1e-9)
    marks, truth = simulated(5)
    both = {"A": findings, "B": read(tmp_path, marks[::-2], truth)}
    both = pl.concat(one.select(pl.lit(name).alias("modality"), pl.all()) for name, one in both.items())
    compared = plain(backend(both).diag.compare(metric="coco_ap", average="macro", resamples=50))
    close(compared["estimate"][:2], [expected[0], by_pycocotools(tmp_path)[0]], 1e-9)


MARK = {"image_id": 1, "category_id": 3, "bbox": [0, 0, 4, 4], "score": 0.5}
OBJECT = {"id": 0, "image_id": 1, "category_id": 3, "bbox": [0, 0, 4, 4]}
TRUTH = {"images": [{"id": 1}, {"id": 2}], "annotations": [OBJECT], "categories": [{"id": 3, "name": "cyst"}]}
POLYGON, MASK = {"segmentation": [[0, 0, 4, 0, 4, 4]]}, {"segmentation": {"size": [4, 4], "counts": "04"}}


def having(*objects):
    return TRUTH | {"annotations": objects}


@pytest.mark.parametrize(
    ("marks", "truth", "outcomes"),
    [
        ([MARK | MASK], having(OBJECT | POLYGON), ["hit", "clear"]),
        ({"annotations": [MARK | {"image_id": 1.0}]}, TRUTH, ["hit", "clear"]),
        ([], TRUTH, ["miss", "clear"]),
        ([MARK], having(), ["false_mark", "clear"]),
        ([MARK], having(OBJECT | {"iscrowd": 1}), ["ignored", "clear", "clear"]),
    ],
)
def test_small_files(tmp_path, marks, truth, outcomes):
    assert read(tmp_path, marks, truth).filter(label="cyst", iou=0.95)["outcome"].to_list() == outcomes


def test_marks_in_other_units_draw_a_warning(tmp_path):
    with pytest.warns(InterpretationWarning, match="No mark finds"):
        read(tmp_path, [MARK | {"bbox": [0, 0, 0.1, 0.1]}], TRUTH)


@pytest.mark.parametrize(
    ("marks", "truth", "message"),
    [
        (TRUTH, [MARK], "swapped"),
        (TRUTH, TRUTH, "mark 1: 'score' is missing"),
        ([MARK], [MARK], "'instances.json' is not COCO's"),
        ({"a": 1}, TRUTH, "'results.json' is not COCO's"),
        ([[1, 2]], TRUTH, "not COCO's"),
        ([MARK, MARK | {"image_id": 8}], TRUTH, "mark 2: image_id 8 is not among the images"),
        ([MARK | {"image_id": "1"}], TRUTH, "image_id '1' is not among"),
        ([MARK | {"category_id": 0}], TRUTH, "category_id 0 is not among the categories"),
        ([MARK], having(OBJECT | {"image_id": 8}), "annotation 1: image_id 8"),
        ([MARK | MASK | {"bbox": []}], TRUTH, "run-length mask"),
        ([MARK], having(OBJECT | POLYGON | {"bbox": None}), "polygon"),
        ([MARK | {"bbox": [0, 0, -1, 4]}], TRUTH, "no size below 0"),
        ([MARK | {"score": float("nan")}], TRUTH, "'score' is nan"),
        ([MARK], having(OBJECT, OBJECT), "twice"),
        ([MARK], having(OBJECT | {"iscrowd": "0"}), "0 or 1"),
        ([MARK], TRUTH | {"images": []}, "no image"),
    ],
)
def test_refusals(tmp_path, marks, truth, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, marks, truth)


def test_json_comes_whole_and_in_pairs(tmp_path):
    read(tmp_path, [MARK], TRUTH)
    (tmp_path / "cut.json").write_text(json.dumps([MARK])[:-9])
    (tmp_path / "marks.csv").write_text("case,lesion,score\n1,,2\n")
    for name, truth, message in (("results.json", None, "pair"), ("marks.csv", 1, "pair"), ("cut.json", 1, "valid")):
        with pytest.raises(InputError, match=message):
            dfdiag.read_study(tmp_path / name, truth=truth and tmp_path / "instances.json")
