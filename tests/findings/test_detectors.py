"""Matching by class, at several overlaps and from masks; and average precision."""

import contextlib
import io
import itertools

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from dfdiag import DroppedRowsWarning, InputError, InterpretationWarning, UndefinedWarning
from tests import oracles
from tests.support import allowing, close, only, plain, same, shuffled

BOX, IOUS = ["x", "y", "w", "h"], np.linspace(0.5, 0.95, 10)
OPTIONS = {"box": BOX, "box_format": "xywh", "label": "kind", "cases": range(8), "duplicates": "false"}


def boxes(seed, n_lesions=14):
    """Class 0 has no mark, class 3 no lesion, and the last image neither."""
    rng = np.random.default_rng(seed)
    ids = {"case": rng.integers(7, size=n_lesions), "kind": rng.integers(3, size=n_lesions)}
    truth = pl.DataFrame(
        ids | dict(zip(BOX, rng.uniform([0, 0, 15, 15], [12, 12, 25, 25], (n_lesions, 4)).T, strict=True))
    )
    near = truth[rng.integers(n_lesions, size=40)]
    marks = near.with_columns(*(pl.col(name) + rng.normal(0, 1.5, 40) for name in BOX), score=rng.random(40))
    return marks.with_columns(pl.col("kind").replace(0, 3)), truth


def coco_precisions(marks, truth):
    def listed(frame):
        return [
            {"id": i + 1, "image_id": row["case"], "category_id": row["kind"], "bbox": [row[name] for name in BOX]}
            | {"area": row["w"] * row["h"], "iscrowd": 0, "score": row.get("score")}
            for i, row in enumerate(frame.to_dicts())
        ]

    with contextlib.redirect_stdout(io.StringIO()):
        known = COCO()
        known.dataset = {
            "info": {},
            "images": [{"id": i} for i in range(8)],
            "categories": [{"id": i} for i in range(4)],
        }
        known.dataset["annotations"] = listed(truth)
        known.createIndex()
        evaluation = COCOeval(known, known.loadRes(listed(marks)), "bbox")
        evaluation.evaluate(), evaluation.accumulate()
    found = evaluation.eval["precision"][..., 0, -1].mean(axis=1).T
    return np.where(found < 0, np.nan, found)


@given(st.integers(0, 1000))
def test_against_pycocotools(seed):
    marks, truth = boxes(seed)
    expected = coco_precisions(marks, truth)
    with allowing(UndefinedWarning, DroppedRowsWarning):
        findings = marks.diag.match(truth, iou=IOUS, **OPTIONS)
        each, mean = (findings.diag.metrics(metric="coco_ap", interval=None, average=a) for a in (None, "macro"))
    close(each["estimate"], expected[each["label"].unique().sort()].ravel(), 1e-9)
    close(mean["estimate"], [np.nanmean(expected)], 1e-9)


@pytest.mark.filterwarnings("ignore:No mark finds")
def test_classes_and_overlaps_are_matched_as_if_one_at_a_time(backend):
    marks, truth = boxes(0)
    marks = pl.concat([marks.with_columns(model=1), boxes(1)[0].with_columns(model=2)])
    options = OPTIONS | {
        "by": "model",
        "duplicates": "ignore",
        "max_marks": 3,
        "ignore": truth[:3].with_columns(pl.col("x") + 9),
    }
    found = plain(backend(shuffled(marks)).diag.match(backend(truth), iou=[0.7, 0.3], **options))
    assert found.columns[:4] == ["model", "label", "iou", "case"] and found.equals(
        found.sort(found.columns[:4], maintain_order=True)
    )
    for kind, iou in itertools.product([1, 2], [0.3, 0.7]):
        own, lesions, regions = (f.filter(kind=kind).drop("kind") for f in (marks, truth, options["ignore"]))
        expected = own.diag.match(lesions, **options | {"iou": iou, "label": None, "ignore": regions})
        same(found.filter(label=kind, iou=iou).drop("label", "iou", "lesion"), expected.drop("lesion"))


def test_a_mark_on_another_classs_lesion_is_false():
    truth = pl.DataFrame({"case": [1, 2], "lesion": [1, None], "class": ["mass", None]})
    marks = pl.DataFrame({"case": [1], "lesion": [1], "class": ["cyst"], "score": [1]})
    with pytest.warns(InterpretationWarning, match="no mark can find one"):
        found = marks.diag.match(truth, label="class")
    assert found.select("label", "outcome").rows() == [
        ("cyst", "false_mark"),
        ("cyst", "clear"),
        ("mass", "miss"),
        ("mass", "clear"),
    ]


@pytest.mark.parametrize("depth", [[], ["z", "d"]])
def test_the_three_formats_agree(depth):
    starts, sizes = ["x", "y", *depth[:1]], ["w", "h", *depth[1:]]
    pairs, frames = list(zip(starts, sizes, strict=True)), [f.with_columns(z="y", d="w") for f in boxes(2)]
    forms = {
        "xywh": [],
        "xyxy": [(pl.col(size) + pl.col(start)) for start, size in pairs],
        "cxcywh": [(pl.col(start) + pl.col(size) / 2) for start, size in pairs],
    }
    first, *others = (
        frames[0]
        .with_columns(change)
        .diag.match(
            frames[1].with_columns(change), **OPTIONS | {"box": starts + sizes, "box_format": name, "iou": 0.5}
        )["outcome"]
        for name, change in forms.items()
    )
    assert "hit" in first and all(first.equals(other) for other in others)


@pytest.mark.parametrize(
    ("values", "box_format", "message"),
    [
        ([20, 20, 5, 5], "xyxy", "inverted.*box_format='xywh'"),
        ([-9, -9, -2, -2], "xywh", "negative.*box_format='xyxy'"),
    ],
)
def test_a_negative_size_names_the_format_that_would_fit(values, box_format, message):
    frame = pl.DataFrame({"case": [1], "score": 1} | dict(zip(BOX, values, strict=True)))
    with pytest.raises(InputError, match=message):
        frame.diag.match(frame.drop("score"), box=BOX, box_format=box_format, iou=0.5)


MARKS = pl.DataFrame({"case": 1, "blob": [0, 1, 2, 3], "score": [4, 3, 2, 1]})
LESIONS = pl.DataFrame({"case": [1, 1, 1, 2], "lesion": [5, 6, 7, None]})


def overlaps_of(table):
    return pl.DataFrame(
        [(1, m, 5 + k, table[m][k]) for m in range(4) for k in range(3) if table[m][k]],
        {"case": int, "blob": int, "lesion": int, "overlap": float},
        orient="row",
    )


@given(st.lists(st.lists(st.sampled_from([0, 0, 0.05, 0.2, 0.3, 0.7]), min_size=3, max_size=3), min_size=4, max_size=4))
def test_masks_are_paired_for_the_largest_sum(table):
    options = {"mark": "blob", "iou": 0.1}
    found = MARKS.diag.match(LESIONS, overlaps=overlaps_of(table), **options)
    gain = np.where(np.array(table) >= 0.1, 1 + np.array(table), 0)
    hits = found.filter(outcome="hit")
    close(
        gain[hits["blob"].to_numpy(), hits["lesion"].to_numpy() - 5].sum(),
        max(gain[list(p), range(3)].sum() for p in itertools.permutations(range(4), 3)),
    )
    assert set(found.filter(outcome="false_mark")["blob"]) == set(np.flatnonzero(~gain.any(axis=1)))
    same(shuffled(MARKS).diag.match(LESIONS[::-1], overlaps=overlaps_of(table)[::-1], **options), found)
    assert found.diag.highest_rating()["score"][0] == 4


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"blob": 9}, "mark is not in the marks"),
        ({"lesion": 9}, "lesion is not in the truth"),
        ({"overlap": 70}, "from 0 to 1"),
    ],
)
def test_an_overlap_of_nothing_is_refused(change, message, backend):
    with pytest.raises(InputError, match=message):
        backend(MARKS).diag.match(
            LESIONS, overlaps=backend(overlaps_of(np.eye(4, 3)).with_columns(**change)), mark="blob", iou=0.1
        )


def test_recall_is_over_all_lesions(backend):
    findings = backend(
        MARKS.diag.match(
            LESIONS, overlaps=overlaps_of([[0, 0, 0], [1, 0, 0], [0, 0, 0], [0, 1, 0]]), mark="blob", iou=0.5
        )
    )
    curve = findings.diag.pr()
    close([*curve["recall"], *curve["precision"]], [0, 1 / 3, 1 / 3, 2 / 3, 0, 1 / 2, 1 / 3, 1 / 2])
    close(findings.diag.metrics(metric="average_precision", interval=None)["estimate"], [1 / 3])
    close(curve.diag.at(recall=[2 / 3, 0.9])["precision"], [0.5, None])
    assert "AP 0.333" in curve.diag.plot().to_json()


@pytest.mark.filterwarnings("ignore:.*(left out of the average|undefined in some resamples)")
@pytest.mark.filterwarnings("ignore:.*labels have few positives")
def test_the_mean_leaves_out_a_class_with_no_lesion_even_when_a_case_is_dropped():
    marks, truth = boxes(3, 6)
    findings = marks.diag.match(truth, iou=[0.3, 0.6], **OPTIONS).select(pl.lit(0).alias("modality"), pl.all())
    options = {"metric": "average_precision", "average": "macro"}
    with pytest.warns(UndefinedWarning, match=r"label=3.*left out of the average"):
        found = findings.diag.variance_components(**options)
    covariance = oracles.jackknife_covariance(
        lambda case: findings.filter(pl.col("case") != case).diag.metrics(**options, interval=None)["estimate"],
        range(8),
    )
    close(found["var"], [np.ravel(covariance)[0]])
    for interval in ("auto", "bootstrap"):
        row = only(findings.diag.metrics(**options, interval=interval, resamples=200))
        assert row["ci_low"] < row["estimate"] < row["ci_high"]
