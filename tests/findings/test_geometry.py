"""Matching by point and by box."""

from collections import Counter
from unittest.mock import patch

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dfdiag import InputError, InterpretationWarning
from dfdiag.findings import outcomes, rows
from dfdiag.kernels import matching, threads
from tests import oracles
from tests.support import allowing, only, outcomes_of, plain, same, shuffled

CASES = [0, 1, 2]
PLACE, SIZE = st.integers(0, 4), st.integers(1, 3)
BY_POINT = {"point": ["x", "y"], "radius": "radius"}
BY_BOX = {"box": ["x", "y", "x2", "y2"], "iou": 0.5}


def table(most, **columns):
    """Rows on a small grid, so that lesions overlap and distances tie."""
    row = st.fixed_dictionaries({"case": st.sampled_from(CASES[:2]), **columns})
    schema = dict.fromkeys(["case", *columns], pl.Int64)
    return st.lists(row, max_size=most).map(lambda rows: pl.DataFrame(rows, schema))


@pytest.mark.parametrize("axes", [["x", "y"], ["x", "y", "z"]])
@given(data=st.data(), max_marks=st.sampled_from([None, 3]))
def test_points_agree_with_nested_loops(backend, axes, data, max_marks):
    place = dict.fromkeys(axes, PLACE)
    marks, regions = data.draw(table(14, **place, score=SIZE)), data.draw(table(3, **place, radius=SIZE))
    lesions = data.draw(table(5, **place, radius=SIZE)).with_row_index("lesion")
    options = {"point": axes, "radius": "radius", "cases": CASES, "max_marks": max_marks}
    with allowing(InterpretationWarning), patch.object(threads, "CHUNK", 8):
        found = backend(marks).diag.match(backend(lesions), ignore=backend(regions), **options)
        same(shuffled(marks).diag.match(shuffled(lesions), ignore=shuffled(regions), **options), found)
    expected = oracles.match_by_point(marks.to_dicts(), lesions.to_dicts(), regions.to_dicts(), axes, max_marks)
    assert outcomes_of(found) == Counter(expected)


@pytest.mark.parametrize("axes", [["x", "y"], ["x", "y", "z"]])
@given(data=st.data(), max_marks=st.sampled_from([None, 3]), iou=st.sampled_from([0.05, 0.25, 0.5]))
def test_boxes_agree_with_nested_loops(backend, axes, data, max_marks, iou):
    box = dict.fromkeys(axes, st.integers(0, 1)) | {f"{axis}2": st.integers(2, 4) for axis in axes}
    marks, lesions = data.draw(table(14, **box, score=SIZE)), data.draw(table(5, **box)).with_row_index("lesion")
    options = {"box": list(box), "iou": iou, "cases": CASES, "max_marks": max_marks}
    with allowing(InterpretationWarning):
        found = backend(marks).diag.match(backend(lesions), **options)
        same(shuffled(marks).diag.match(shuffled(lesions), **options), found)
    assert outcomes_of(found) == Counter(
        oracles.match_by_box(marks.to_dicts(), lesions.to_dicts(), list(box), iou, max_marks)
    )


LESIONS = {
    "case": ["a", "b"],
    "x": [0.0, None],
    "y": [0.0, None],
    "x2": [4.0, None],
    "y2": [4.0, None],
    "radius": [5.0, None],
}
MARKS = {
    "case": ["a"] * 3,
    "x": [0.0, 1, 3],
    "y": [0.0, 0, 4],
    "x2": [4.0, 4, 5],
    "y2": [4.0, 4, 5],
    "score": [9, 8, 7],
}


@pytest.mark.parametrize("rule", [BY_POINT, BY_BOX])
@pytest.mark.parametrize(("duplicates", "second"), [("ignore", "duplicate"), ("false", "false_mark")])
def test_duplicates_may_count_as_false_marks(rule, duplicates, second, backend):
    # The third mark is exactly one radius away, which is not near enough.
    found = plain(backend(MARKS).diag.match(backend(LESIONS), **rule, duplicates=duplicates))
    assert found["outcome"].to_list() == ["hit", second, "false_mark", "clear"]
    assert found["x_mark"].to_list() == [0, 1, 3, None]


def test_a_box_inside_a_large_ignore_region_is_ignored(backend):
    region = backend({"case": ["a", "elsewhere"], "x": [2, 0], "y": [2, 0], "x2": [99, 1], "y2": [99, 1]})
    assert only(backend(MARKS).diag.match(backend(LESIONS), **BY_BOX, ignore=region), score=7)["outcome"] == "ignored"


def test_the_case_list_describes_cases_and_a_size_may_be_one_number(backend):
    cases = backend({"case": ["a", "b", "c"], "site": [1, 2, 2]})
    found = plain(backend(MARKS).diag.match(backend(LESIONS), point=["x", "y"], diameter=2, cases=cases))
    assert found.select("site", "outcome").rows() == [
        (1, "hit"),
        (1, "false_mark"),
        (1, "false_mark"),
        (2, "clear"),
        (2, "clear"),
    ]


@pytest.mark.parametrize(
    ("marks", "lesions", "options", "message"),
    [
        ({"x2": [4.0, 0, 5]}, {}, BY_BOX, r"marks table, the box is inverted.*row 1 \(case='a', x=1.0, x2=0.0\)"),
        ({}, {"y2": [0.0, None]}, BY_BOX, "truth table, the box is flat"),
        ({"y": [0.0, None, 4]}, {}, BY_POINT, "'y' is missing or no finite number in 1 row: row 1"),
        ({}, {"y": [None, 1.0], "x": [1.0, 1.0]}, BY_POINT, "truth table, column 'y' is missing"),
        ({}, {"radius": [-1.0, None]}, BY_POINT, r"'radius' is not a positive number in 1 row: row 0"),
        ({"case": ["a", "a", "z"]}, {}, BY_POINT, "not listed in 1 row: row 2.*cases="),
        ({}, {}, BY_POINT | {"cases": ["b"]}, "truth table, the case is not in cases="),
        ({}, {}, BY_POINT | {"max_marks": 0}, "max_marks=0"),
        ({}, {}, BY_BOX | {"iou": 50}, "iou=50"),
        ({}, {}, BY_POINT | {"diameter": 3}, "one of radius= and diameter="),
        ({}, {}, {"box": BY_BOX["box"]}, "with iou="),
    ],
)
def test_bad_geometry_is_refused(marks, lesions, options, message, backend):
    with pytest.raises(InputError, match=message):
        backend(MARKS | marks).diag.match(backend(LESIONS | lesions), **options)


def test_no_hit_at_all_suggests_other_axes_or_units(backend):
    with pytest.warns(InterpretationWarning, match="axis order or units"):
        backend(MARKS | {"x": [100.0] * 3}).diag.match(backend(LESIONS), **BY_POINT)


def test_too_many_pairs_in_one_case_are_refused():
    many = pl.DataFrame({"case": 1, "x": range(8000), "y": 0, "radius": 1, "score": 1})
    with pytest.raises(InputError, match="case 1 make more than the limit of 50,000,000 pairs"):
        many.diag.match(many, **BY_POINT)


def crowd(count, seed):
    x, y, score, case, reader = np.random.default_rng(seed).integers(0, [[5], [5], [3], [3], [2]], (5, count))
    return pl.DataFrame({"reader": reader, "case": case, "x": x, "y": y, "x2": x + 4, "y2": y + 4, "score": score})


@pytest.mark.parametrize("rule", [BY_POINT, BY_BOX])
@pytest.mark.parametrize("size", [1, 7, 40])
def test_working_in_pieces_changes_nothing(rule, size, monkeypatch):
    truth, ignore = (crowd(n, n).drop("reader", "score").unique().with_columns(radius=2) for n in (20, 6))
    options = {"cases": [0, 1, 2, 3], "ignore": ignore, "max_marks": 18, **rule}
    whole = crowd(100, 0).diag.match(truth, **options)
    for module, name in [(matching, "PAIRS_AT_ONCE"), (matching, "CLAIMS_AT_ONCE"), (rows, "ROWS_AT_ONCE")]:
        monkeypatch.setattr(module, name, size)
    same(crowd(100, 0).diag.match(truth, **options), whole)


def test_only_boxes_of_one_score_must_be_held_together(monkeypatch):
    monkeypatch.setattr(outcomes, "MAX_TIED_OVERLAPS", 100)
    monkeypatch.setattr(matching, "PAIRS_AT_ONCE", 10)
    truth = pl.DataFrame({"case": 1, "lesion": range(20), "x": 0, "y": 0, "x2": 4, "y2": 4, "radius": 1})
    tied = truth.drop("lesion").with_columns(score=1)
    assert tied.diag.match(truth, **BY_POINT)["outcome"].to_list() == ["hit"] * 20 + ["duplicate"] * 19
    assert tied.with_columns(score=pl.int_range(20)).diag.match(truth, **BY_BOX)["outcome"].to_list() == ["hit"] * 20
    with pytest.raises(InputError, match=r"case 1, marks of equal score.*limit of 100"):
        tied.diag.match(truth, **BY_BOX)


CYST = {"case": [1], "x": [0], "y": [0], "score": [1]}
MASS = {"case": [1], "x": [0], "y": [0], "radius": [2]}


@pytest.mark.parametrize(
    ("marked", "true"), [("class", "class"), ("Label", "label"), ("category_id", "CategoryID"), ("Lesion type",) * 2]
)
@pytest.mark.parametrize("classes", [("cyst", "mass"), (1, 2)])
def test_classes_that_go_unused_are_refused(marked, true, classes, backend):
    marks = backend(CYST | {marked: [classes[0]]})
    with pytest.raises(InputError, match=f"marks' '{marked}' or the truth's '{true}'.*label="):
        marks.diag.match(backend(MASS | {true: [classes[1]]}), **BY_POINT)
    found = marks.diag.match(backend(MASS | {true: [classes[1]]}), label=False, **BY_POINT)
    assert list(found["outcome"]) == ["hit"]
    assert found.columns[0] == "case"
    for truth in (MASS, MASS | {true: [classes[0]]}):
        assert list(marks.diag.match(backend(truth), **BY_POINT)["outcome"]) == ["hit"]


def test_classes_under_two_names_are_refused_unless_they_are_keys(backend):
    marks = pl.DataFrame(CYST).join(pl.DataFrame({"class": ["cyst", "mass"]}), how="cross")
    truth = backend(MASS | {"class": ["mass"]})
    with pytest.raises(InputError, match="'pred_label' or the truth's 'class'"):
        backend(marks.rename({"class": "pred_label"})).diag.match(truth, **BY_POINT)
    found = backend(marks).diag.match(truth, by="class", cases=backend(marks.select("class", "case")), **BY_POINT)
    assert list(found["outcome"]) == ["false_mark", "hit"]


def test_a_lesion_with_a_size_but_no_place_is_not_a_normal_case(backend):
    marks = backend({"case": [1], "x": [0.0], "y": [0.0], "score": [1]})
    truth = {"case": [1, 2], "x": [0.0, None], "y": [0.0, None]}
    assert list(marks.diag.match(backend(truth | {"radius": [1, 0]}), **BY_POINT)["outcome"]) == ["hit", "clear"]
    with pytest.raises(InputError, match=r"'x' is missing.*case=2"):
        marks.diag.match(backend(truth | {"radius": [1, 3]}), **BY_POINT)


@pytest.mark.parametrize("cases", [{"a", "b"}, pd.Series(["a", "b"], dtype="string").unique()], ids=["set", "unique"])
def test_the_cases_may_be_any_collection_of_ids(cases, backend):
    lesions = backend({"case": ["a"], "x": [0], "y": [0], "radius": [1]})
    found = backend({"case": ["a"], "x": [0], "y": [0], "score": [1]}).diag.match(lesions, **BY_POINT, cases=cases)
    assert list(found["outcome"]) == ["hit", "clear"]
