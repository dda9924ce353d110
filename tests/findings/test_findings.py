"""Matching by lesion id, and the curves and metrics of findings."""

import io
import math
from datetime import date, datetime, time, timedelta

import pandas as pd
import polars as pl
import pytest
from hypothesis import given

import dfdiag
from dfdiag import DroppedRowsWarning, InputError, UndefinedWarning, WithheldWarning
from dfdiag.findings import readings as planning
from tests import oracles, strategies
from tests.support import allowing, close, only, plain, same, shuffled

AREAS = ["afroc", "wafroc", "afroc1", "wafroc1", "highest_rating_auc"]
TRUTH = {
    "case": [1, 2, 3, 3, 4],
    "lesion": [None, None, 1, 2, 1],
    "weight": [None, None, 1, 3, 5],
    "density": ["fatty", "dense", "dense", "dense", "fatty"],
    "size": [None, None, "small", "large", "large"],
}
MARKS = {"case": [1, 3, 3, 3, 4], "lesion": [None, 1, 1, None, 1], "score": [2, 3, 5, 4, 1], "size": list("abcde")}


def test_every_mark_lesion_and_case_has_a_row(backend):
    found = plain(backend(MARKS).diag.match(backend(TRUTH)))
    assert found.columns == [
        "case",
        "diseased",
        "lesion",
        "weight",
        "score",
        "outcome",
        "case_rows",
        "density",
        "size",
        "size_mark",
    ]
    assert found.rows() == [
        (1, False, None, None, 2, "false_mark", 1, "fatty", None, "a"),
        (2, False, None, None, None, "clear", 1, "dense", None, None),
        (3, True, 1, 0.25, 5, "hit", 4, "dense", "small", "c"),
        (3, True, 2, 0.75, None, "miss", 4, "dense", "large", None),
        (3, True, None, None, 4, "false_mark", 4, "dense", None, "d"),
        (3, True, 1, None, 3, "duplicate", 4, "dense", "small", "b"),
        (4, True, 1, 1.0, 1, "hit", 1, "fatty", "large", "e"),
    ]


@pytest.mark.parametrize(("ties", "credit"), [("half", 0.5), ("zero", 0.0)])
@given(study=strategies.free_response())
def test_areas_and_their_variances_count_every_pair(backend, ties, credit, study):
    marks, truth = study
    with allowing(UndefinedWarning, WithheldWarning):
        found = backend(marks).diag.match(backend(truth)).diag.metrics(metric=AREAS, ties=ties)
    for row in plain(found).to_dicts():
        items = oracles.finding_items(marks.filter(reader=row["reader"]).to_dicts(), truth.to_dicts(), row["metric"])
        close(row["estimate"], oracles.area(*items, credit))
        enough = min(len({item[0] for item in side}) for side in items) > 1
        close(row["se"] and row["se"] ** 2, oracles.delong_covariance(items, items, credit) if enough else None)


@given(study=strategies.free_response())
def test_each_curve_encloses_its_metric(study):
    findings = study[0].diag.match(study[1])
    curves = {"froc_area": findings.diag.froc(), "highest_rating_auc": findings.diag.highest_rating().diag.roc()}
    for name in AREAS[:4]:
        curves[name] = findings.diag.afroc(weighted=name[0] == "w", negatives="all" if name[-1] == "1" else "normal")
    for name, curve in curves.items():
        with allowing(UndefinedWarning, WithheldWarning):
            close(
                shuffled(curve).diag.area()["estimate"], findings.diag.metrics(metric=name, interval=None)["estimate"]
            )


@given(study=strategies.free_response(min_each=1))
def test_froc_and_its_metrics_count_marks(backend, study):
    marks, truth = study[0].filter(reader=1), study[1]
    lesions, normal = oracles.finding_items(marks.to_dicts(), truth.to_dicts(), "afroc")
    false, n_cases = marks.filter(pl.col("lesion").is_null()), truth["case"].n_unique()
    thresholds = sorted({*false["score"], *(x for _, x, _ in lesions)} - {-math.inf}, reverse=True)
    points = [
        ((false["score"] >= t).sum() / n_cases, sum(x >= t for _, x, _ in lesions) / len(lesions))
        for t in [99, *thresholds, 2]
    ]
    at_two = points.pop()
    findings = backend(marks).diag.match(backend(truth))
    assert plain(findings.diag.froc()).select("threshold", "fp_per_case", "tpr").rows() == [
        (t, *point) for t, point in zip([None, *thresholds], points, strict=True)
    ]
    names, rates = ["fp_per_case", "lesion_sensitivity", "fp_per_normal_case", "cpm"], [0, 0.25, 0.3, 8]
    on_normal = false.filter(pl.col("score") >= 2, pl.col("case").is_in([case for case, _ in normal])).height
    close(
        findings.diag.metrics(metric=names, threshold=2, rates=rates, interval=None)["estimate"],
        [*at_two, on_normal / len(normal), sum(oracles.height(points, rate) for rate in rates) / 4],
    )


@given(study=strategies.free_response())
def test_row_order_and_backend_do_not_change_findings(study):
    marks, truth = study[0].with_row_index("note"), study[1]
    same(shuffled(marks).to_pandas().diag.match(shuffled(truth).to_pandas()), marks.diag.match(truth.lazy()))


@pytest.mark.parametrize("library", [pl, pd])
def test_saved_findings_work_as_before(library):
    marks, truth = dfdiag.simulate.marks(2, 400, 20, false_marks=0.01, afroc=0.92)
    marks = marks.filter(pl.col("case") > 200)  # so that polars reads the first rows' nulls as text
    findings = marks.diag.match(truth)
    again = library.read_csv(io.BytesIO(findings.write_csv().encode()))
    same(again.diag.metrics(metric=AREAS), findings.diag.metrics(metric=AREAS))


def test_by_adds_case_columns_to_the_keys(backend):
    found = backend(MARKS).diag.match(backend(TRUTH)).diag.auc(by="density", interval=None)
    assert plain(found).select("density", "estimate").rows() == [("dense", 0.75), ("fatty", 0.0)]


def test_subgroups_of_lesions_keep_every_case_and_false_mark(backend):
    findings = backend(MARKS).diag.match(backend(TRUTH))
    ends = plain(findings.diag.froc(lesion_by="size")).group_by("size", maintain_order=True).last()
    assert ends.select("size", "fp_per_case", "tpr").rows() == [("large", 0.5, 0.5), ("small", 0.5, 1.0)]
    found = findings.diag.metrics(metric=["afroc", "highest_rating_auc"], lesion_by="size", interval=None)
    close(found["estimate"], [1.5 / 4, 3 / 4, 1, 1])


def test_highest_rating_keeps_the_case_columns(backend):
    found = plain(backend(MARKS).diag.match(backend(TRUTH)).diag.highest_rating())
    assert found.columns == ["case", "truth", "score", "density"]
    assert found.rows() == [
        (1, False, 2, "fatty"),
        (2, False, -math.inf, "dense"),
        (3, True, 5, "dense"),
        (4, True, 1, "fatty"),
    ]


def test_marks_may_be_rated_in_ordered_categories(backend):
    words = pl.Series(["none", "very low", "low", "medium", "high", "certain"])
    marks = pl.DataFrame(MARKS).with_columns(score=words.cast(pl.Enum(words)).gather(MARKS["score"]))
    findings = backend(marks).diag.match(backend(TRUTH))
    assert plain(findings.diag.froc())["threshold"].to_list() == [None, "certain", "high", "low", "very low"]
    assert only(findings.diag.metrics(metric="fp_per_case", threshold="medium", interval=None))["estimate"] == 0.25
    assert only(findings.diag.highest_rating().diag.auc())["estimate"] == 0.75


def test_readings_say_who_read_what(backend):
    marks = backend(MARKS | {"reader": ["a"] * 5})
    readings = {"reader": ["a", "a", "a", "b", "b"], "case": [1, 3, 4, 2, 4]}
    found = plain(marks.diag.match(backend(TRUTH), readings=backend(readings)))
    assert found.select("reader", "case").unique(maintain_order=True).to_dict(as_series=False) == readings
    assert found.filter(reader="b")["outcome"].to_list() == ["clear", "miss"]
    with pytest.raises(InputError, match=r"did not read in 1 row: row 0 \(case=1, reader='a'\)"):
        marks.diag.match(backend(TRUTH), readings=backend(pl.DataFrame(readings).tail(-1)))


def test_a_key_that_the_truth_has_too_limits_the_cases(backend):
    marks = backend(MARKS | {"density": ["fatty", "dense", "dense", "dense", "fatty"]})
    found = marks.diag.match(backend(TRUTH), by="density").diag.auc(interval=None)
    same(found, backend(MARKS).diag.match(backend(TRUTH)).diag.auc(by="density", interval=None))


def test_no_marks_at_all_is_every_lesion_missed(backend):
    findings = backend(pl.DataFrame(MARKS).clear()).diag.match(backend(TRUTH))
    assert plain(findings)["outcome"].to_list() == ["clear", "clear", "miss", "miss", "miss"]
    close(findings.diag.metrics(metric=["afroc", "cpm", "fp_per_case"], interval=None)["estimate"], [0.5, 0, 0])


@pytest.mark.parametrize(
    "retype",
    [
        pl.col("case", "lesion").cast(pl.Float64),
        pl.col("case").cast(pl.UInt8),
        pl.col("case", "lesion").cast(pl.String),
    ],
)
def test_ids_match_across_types_and_empty_rows_are_skipped(retype, backend):
    marks, truth = (pl.concat([frame, frame.clear(2)]) for frame in (pl.DataFrame(MARKS), pl.DataFrame(TRUTH)))
    same(
        backend(marks.with_columns(retype)).diag.match(backend(truth)),
        pl.DataFrame(MARKS).diag.match(pl.DataFrame(TRUTH)),
    )


@pytest.mark.parametrize(
    ("marks", "truth", "message"),
    [
        ({"case": [1, 3, 3, 3, 9]}, {}, r"marks table, the case is not listed in 1 row: row 4 \(case=9\)"),
        ({"case": ["001", "3", "3", "3", "4"]}, {}, "'001' can never match"),
        ({"case": [1, 3, None, 3, 4]}, {}, "'case' is missing in 1 row: row 2"),
        ({"lesion": [1, 1, 1, None, 2]}, {}, r"does not have in 2 rows: row 0 \(case=1, lesion=1(\.0)?\), row 4"),
        ({"score": [2, None, 5, 4, 1]}, {}, r"'score' is missing in 1 of 5 rows \(case 3\)"),
        ({}, {"lesion": [None, None, 1, 1, 1]}, "a lesion is listed twice"),
        ({}, {"lesion": [None, None, 1, None, 1]}, "listed as normal.*row 3"),
        ({}, {"weight": [None, None, 1, None, 1]}, "'weight' is missing or negative in 1 row: row 3"),
        ({}, {"weight": [None, None, 0, 0, 1]}, "'weight' of 0 in 2 rows"),
    ],
)
def test_bad_tables_are_refused_with_their_rows(marks, truth, message, backend):
    with pytest.raises(InputError, match=message):
        backend(MARKS | marks).diag.match(backend(TRUTH | truth))


def test_a_mark_with_no_score_can_be_dropped(backend):
    with pytest.warns(DroppedRowsWarning, match="dropped"):
        found = backend(MARKS | {"score": [None, 3, 5, 4, 1]}).diag.match(backend(TRUTH), missing="drop")
    assert only(found, case=1)["outcome"] == "clear"


def test_lesion_zero_for_a_normal_case_is_refused(backend):
    with pytest.raises(InputError, match=r"make it null.*number the lesions from 1"):
        backend(MARKS).diag.match(backend({"case": TRUTH["case"], "lesion": [0, 0, 1, 2, 1]}))


def test_a_mark_at_minus_infinity_counts_but_ties_with_no_mark_in_the_areas(backend):
    truth = backend({"case": [1, 2, 3, 4], "lesion": [None, None, 1, 1]})
    findings = backend({"case": [1, 3], "lesion": [None, 1], "score": [-math.inf] * 2}).diag.match(truth)
    metrics = ["lesion_sensitivity", "fp_per_case", "afroc", "highest_rating_auc"]
    close(findings.diag.metrics(metric=metrics, ties="zero", interval=None)["estimate"], [0.5, 0.25, 0, 0])
    assert plain(findings.diag.froc()).row(-1)[:6] == ("froc", -math.inf, 0.25, 0.5, 1, 1)


@pytest.mark.parametrize("dtype", [pl.Int8, pl.Int32, pl.UInt64], ids=str)
def test_the_highest_rating_of_narrow_integers(dtype, backend):
    marks = pl.DataFrame({"case": [3], "lesion": [1], "score": pl.Series([5], dtype=dtype)})
    scores = backend(marks).diag.match(backend(TRUTH)).diag.highest_rating()["score"]
    assert list(scores) == [-math.inf, -math.inf, 5, -math.inf]


def test_decimal_ids_match_integers(backend):
    marks, truth = backend({"case": [3], "lesion": [2], "score": [5]}), pl.DataFrame(TRUTH)
    found = marks.diag.match(backend(truth.cast({"case": pl.Decimal(10, 0), "lesion": pl.Decimal(10, 0)})))
    assert list(found["outcome"]) == list(marks.diag.match(truth)["outcome"])


def test_integers_past_64_bits_are_carried():
    marks = pd.DataFrame({"case": [3], "lesion": [2], "score": [5], "uid": [2**80]})
    assert marks.diag.match(pd.DataFrame(TRUTH))["uid"].dropna().tolist() == [2**80]


def test_lesion_zero_is_suspect_beside_null_lesions_too_unless_it_starts_the_numbering(backend):
    marks = backend({"case": [3], "lesion": [1], "score": [1]})
    with pytest.raises(InputError, match="In 2 cases, the only lesion is numbered 0"):
        marks.diag.match(backend({"case": [1, 2, 3, 4], "lesion": [0, 0, 1, None]}))
    for lesions in ([0, 2, 1, None], [0, 0, 1, None]):
        found = marks.diag.match(backend({"case": [2, 3, 3, 4], "lesion": lesions}))
        assert sorted(found["outcome"]) == ["clear", "hit", "miss", "miss"]


def test_dropping_the_clear_cases_of_several_readings_is_noticed(backend):
    marks, truth = dfdiag.simulate.marks(2, 10, 10)
    with pytest.raises(InputError, match="No case is 'clear'"):
        backend(marks.diag.match(truth).remove(outcome="clear")).diag.auc()


MOMENTS = pl.Series([datetime(1969, 12, 31), datetime(2024, 2, 29, 8, 30, 1, 500_000), datetime(2024, 3, 1)])
DAYS = pl.Series([date(1500, 1, 1), date(2024, 2, 29), date(2024, 3, 1)])
SPANS = pl.Series([timedelta(hours=-1), timedelta(milliseconds=1500), timedelta(days=2)])
TIMES = pl.Series([time(0), time(8, 30), time(8, 30, 0, 500_000)])
UTC = MOMENTS.dt.replace_time_zone("UTC")
ALIKE = {
    "units": (MOMENTS.dt.cast_time_unit("ms"), MOMENTS.dt.cast_time_unit("ns")),
    "zones": (UTC, UTC.dt.convert_time_zone("America/St_Johns").dt.cast_time_unit("ms")),
    "dates": (DAYS, DAYS.cast(pl.Datetime("us"))),
    "written": (MOMENTS, MOMENTS.dt.to_string("iso:strict")),
    "durations": (SPANS.dt.cast_time_unit("ms"), SPANS.dt.cast_time_unit("ns")),
    "times": (TIMES, TIMES),
    "floats": (pl.Series([0.1, 0.2, 3], dtype=pl.Float32), pl.Series([0.1, 0.2, 3])),
    "integers": (pl.Series([1, 2, 3], dtype=pl.UInt8), pl.Series([1.0, 2, 3])),
    "categories": (pl.Series(list("abc"), dtype=pl.Categorical), pl.Series(list("abc"), dtype=pl.Enum(list("abcd")))),
}


@pytest.mark.parametrize("other", [pl.DataFrame, pl.DataFrame.to_pandas])
@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("kind", ALIKE)
def test_ids_and_keys_of_compatible_types_match(kind, step, other, backend):
    ours, theirs = ALIKE[kind][::step]
    marks = backend({"reader": ours[[0, 0]], "case": ours[1:], "lesion": ours[1:], "score": [1, 2]})
    truth = other(pl.DataFrame({"case": theirs[1:], "lesion": theirs[1:]}))
    read = other(pl.DataFrame({"reader": theirs[[0, 0, 0]], "case": theirs}))
    found = marks.diag.match(truth, cases=backend({"case": ours}), readings=read)
    assert list(found["outcome"]) == ["clear", "hit", "hit"]


def test_python_durations_in_pandas_match_typed_ones(backend):
    truth = pl.DataFrame({"case": SPANS, "lesion": 1}).to_pandas()
    truth["case"] = pd.Series(SPANS.to_list(), dtype=object)
    marks = backend({"case": SPANS, "lesion": 1, "score": 1})
    assert list(marks.diag.match(truth)["outcome"]) == ["hit"] * 3
    with pytest.raises(InputError, match="durations in only one table"):
        pl.DataFrame({"case": SPANS, "lesion": 1, "score": 1}).diag.match(backend({"case": ["a"], "lesion": [1]}))


def test_a_plain_list_of_datetimes_lists_the_cases(backend):
    marks = backend({"case": MOMENTS[1:2], "lesion": [1], "score": [1]})
    found = marks.diag.match(backend({"case": MOMENTS[1:2], "lesion": [1]}), cases=MOMENTS.to_list())
    assert list(found["outcome"]) == ["clear", "hit", "clear"]


def test_a_boolean_key_matches_its_numbers(backend):
    marks = backend({"aided": [True], "case": [1], "lesion": [1], "score": [1]})
    read = backend({"aided": [0, 1], "case": [1, 1]})
    found = marks.diag.match(backend({"case": [1], "lesion": [1]}), by="aided", readings=read)
    assert list(found["outcome"]) == ["miss", "hit"]


@pytest.mark.parametrize(
    ("ids", "message"),
    [(UTC, "without a time zone in one table and dates with"), (MOMENTS.dt.offset_by("1us"), "not listed")],
)
def test_other_moments_do_not_match(ids, message, backend):
    truth = backend({"case": MOMENTS.dt.cast_time_unit("ms"), "lesion": 1})
    with pytest.raises(InputError, match=message):
        backend({"case": ids, "lesion": 1, "score": 1}).diag.match(truth)


@pytest.mark.parametrize("truth", [{"case": range(10_000), "lesion": 1}, {"case": 0, "lesion": range(1, 10_001)}])
def test_findings_of_too_many_rows_are_refused(truth, monkeypatch):
    marks, truth = pl.DataFrame({"reader": range(6000), "case": 0, "lesion": 1, "score": 1}), pl.DataFrame(truth)
    for read in (None, marks) if truth["case"].n_unique() == 1 else (None,):
        with pytest.raises(InputError, match="60,000,000 rows or more, past the limit of 50,000,000"):
            marks.diag.match(truth, readings=read)
    monkeypatch.setattr(planning, "BYTES_PER_ROW", 10**14)
    with pytest.raises(InputError, match="this process's memory"):
        marks.head(1).diag.match(truth)


@pytest.mark.parametrize(
    ("name", "cases", "options", "remedy"),
    [
        ("readerID", [1, 2], {}, r"by=\['readerID'\]"),
        ("Radiologist", [1, 1], {}, r"by=\['Radiologist'\]"),
        ("model", [1, 1], {}, r"by=\['model'\]"),
        ("seed", [1, 1], {}, r"by=\['seed'\]"),
        ("model", [1, 1], {"by": "site"}, r"by=\['site', 'model'\]"),
    ],
)
def test_marks_of_several_readings_are_not_pooled_in_silence(name, cases, options, remedy, backend):
    marks = pl.DataFrame({name: ["a", "b"], "site": "x", "case": cases, "lesion": 1, "score": [1, 2]})
    truth = backend({"case": [1, 2], "lesion": 1})
    with pytest.raises(InputError, match=f"column '{name}' looks like.*Pass {remedy}"):
        backend(marks).diag.match(truth, **options)
    assert len(backend(marks).diag.match(truth, by=name)) == 4
    assert len(backend(marks.head(1)).diag.match(truth, **options)) == 2
