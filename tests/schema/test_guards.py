"""Input that would otherwise give a plausible wrong number."""

import io

import pandas as pd
import polars as pl
import pytest

import dfdiag
from dfdiag import DroppedRowsWarning, InputError, InterpretationWarning, WithheldWarning
from tests.support import only, plain, same

STUDY = dfdiag.simulate.ratings(3, 12, 12)
SMALL = {"truth": [0, 0, 1, 1], "score": [1, 2, 2, 3]}
MARKS, TRUTH = dfdiag.simulate.marks(2, 15, 15)
FINDINGS = MARKS.diag.match(TRUTH.with_columns(size=pl.col("lesion") * 5))


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"truth": list("bbmm")}, {}, r"'truth' has the labels 'b', 'm'.*positive='m'"),
        ({"truth": [1, 1, 2, 2]}, {}, "Say which means diseased"),
        ({"truth": list("bbmm")}, {"positive": "M"}, "but not 'M'"),
        ({"truth": list("bbmm")}, {"positive": "x"}, "but not 'x'"),
        ({"truth": ["b", "b", "m", "M "]}, {"positive": "m"}, "differ only in letter case or spaces: 'M ', 'm'"),
        ({"reader": ["Ann", "ann", "Ann", "ann"]}, {}, "'reader' has labels that differ only"),
        ({"truth": [0, None, 1, 1]}, {}, r"'truth' is missing in 1 of 4 rows \(at 1\).*missing='drop'"),
        ({"truth": ["b", " ", "m", "m"]}, {"positive": "m"}, "'truth' is missing in 1 of 4"),
        ({"score": [1.0, float("nan"), None, 3], "case": [5, 6, 7, 8]}, {}, r"missing in 2 of 4 rows \(cases 6, 7\)"),
        ({"score": ["1", "2", "n/a", "3"]}, {}, "'score' holds values with no order, such as 'n/a'"),
        ({"w": [1, -1, 1, 1]}, {"weight": "w"}, "'w' holds -1 in 1 of 4 rows"),
        ({"w": [1, None, 1, 1]}, {"weight": "w"}, "'w' holds None"),
        ({"w": [1, 2, 1, 1], "case": [1, 1, 2, 3]}, {"weight": "w"}, "weight differs between the rows of case 1"),
        ({"case": [1, None, 2, 3]}, {}, "'case' is missing in 1 row"),
        ({"metric": list("abab")}, {"by": "metric", "interval": None}, "key 'metric' is named like a column"),
        ({}, {"score": "scor"}, "no column 'scor'.*Did you mean score='score'"),
        ({}, {"case": "patient"}, "no column 'patient'"),
        ({}, {"unit": "score"}, "no column is the case"),
        ({}, {"direction": "up"}, "direction='up' is not known"),
        ({}, {"level": 95}, "level=95 is not usable"),
        ({}, {"metric": "aurok"}, "metric='aurok' is not known. Did you mean 'auroc'"),
        ({}, {"metric": "afroc"}, r"is for findings. Call match\(\)"),
        ({}, {"metric": "auc", "threshold": 2}, "threshold= has no effect on 'auc'"),
        ({}, {"metric": "sensitivity"}, "not decisions.*Pass threshold="),
        ({}, {"metric": "sensitivity", "threshold": float("nan")}, "is not a number"),
        ({}, {"metric": "ppv", "threshold": 2, "prevalence": 5}, "prevalence=5 is not usable"),
        ({}, {"metric": "partial_auc"}, "needs one range"),
        ({}, {"metric": "partial_auc", "fpr": (0.4, 0.2)}, "is not a range"),
        ({}, {"metric": "sensitivity_at_specificity"}, "needs specificity="),
        ({}, {"interval": "wilson"}, "interval='wilson' does not apply to 'auc'"),
        ({"b": [1, 2, 3, 4]}, {"score": ["score", "b"], "metric": "ppv", "threshold": {"b": 1}}, "one for each of"),
    ],
)
def test_bad_ratings_are_refused_with_the_cause(changes, options, message, backend):
    with pytest.raises(InputError, match=message):
        backend(SMALL | changes).diag.metrics(**options)


def test_errors_are_value_errors():
    with pytest.raises(ValueError, match="wrong separator"):
        pd.read_csv(io.StringIO("truth;score\n0;1")).diag.auc()


def test_unordered_categories_are_no_scores():
    with pytest.raises(InputError, match="no order"):
        pd.DataFrame(SMALL).astype({"score": "category"}).diag.auc()


def test_missing_rows_can_be_dropped_with_a_warning_at_the_callers_line(backend):
    frame = backend({"truth": [0, 0, 1, 1, None, 1], "score": [1, 2, 2, 3, 9, None]})
    with pytest.warns(DroppedRowsWarning, match="missing in 1 of 6 rows") as caught:
        same(frame.diag.auc(missing="drop", interval=None), pl.DataFrame(SMALL).diag.auc(interval=None))
    assert [warning.filename for warning in caught] == [__file__] * 2


def test_several_negative_labels_are_listed(backend):
    frame = backend(SMALL | {"truth": ["normal", "benign", "dcis", "invasive"]})
    with pytest.warns(InterpretationWarning, match="'benign', 'normal' count as not diseased"):
        assert only(frame.diag.auc(positive=["dcis", "invasive"]))["estimate"] == 0.875


@pytest.mark.parametrize("verb", ["roc", "auc", "mrmc"])
def test_a_cases_truth_may_not_differ_between_readings(verb, backend):
    flipped = STUDY.with_columns(truth=pl.when(case=7, reader=2).then(1).otherwise("truth"))
    with pytest.raises(InputError, match="'truth' differs between readings of case 7"):
        getattr(backend(flipped).diag, verb)()


@pytest.mark.parametrize("dropped", [[], ["case"]])
def test_pooled_readers_get_an_estimate_but_no_interval(dropped, backend):
    with pytest.warns(WithheldWarning, match=r"pooled.*mrmc\(\)"):
        found = plain(backend(STUDY.drop(dropped)).diag.auc(by="modality"))
    assert found["estimate"].null_count() == 0
    assert found.select("se", "ci_low", "ci_high", "interval").null_count().row(0) == (2, 2, 2, 2)


def test_readers_may_be_pooled_if_each_case_was_read_once(backend):
    once = STUDY.filter(pl.col("case") % 3 + 1 == pl.col("reader"))
    same(backend(once).diag.auc(by="modality"), once.drop("reader").diag.auc())


def test_marks_pooled_over_readers_get_no_interval(backend):
    with pytest.warns(WithheldWarning, match="pooled"):
        assert plain(backend(MARKS).diag.match(TRUTH, by="modality").diag.auc())["se"].null_count() == 2


def test_a_case_twice_in_a_reading_needs_a_unit_when_cases_are_paired(backend):
    with pytest.raises(InputError, match=r"repeats case 1 within one reading.*unit="):
        backend(pl.concat([STUDY, STUDY.head(1)])).diag.mrmc()


@pytest.mark.parametrize(
    "keep", [pl.col("score") > 0, pl.col("outcome") != "false_mark", pl.col("size").is_null() | (pl.col("size") > 5)]
)
def test_findings_may_not_be_filtered_within_a_case(keep, backend):
    with pytest.raises(InputError, match=r"fewer rows for cases.*threshold=.*lesion_by="):
        backend(FINDINGS.filter(keep)).diag.froc()


def test_findings_may_not_be_split_within_a_case_or_lose_a_key(backend):
    with pytest.raises(InputError, match=r"by=\['size'\] splits a case"):
        backend(FINDINGS).diag.auc(by="size")
    with pytest.raises(InputError, match="more rows for cases"):
        backend(FINDINGS.drop("reader")).diag.auc()


def test_findings_may_be_filtered_by_keys_and_by_case(backend):
    kept = pl.col("case") % 2 == 0
    expected = MARKS.filter(kept, reader=1).diag.match(TRUTH.filter(kept)).diag.auc()
    same(backend(FINDINGS.filter(kept, reader=1)).diag.auc(), expected)


def test_findings_are_not_ratings(backend):
    with pytest.raises(InputError, match="highest_rating"):
        backend(FINDINGS).diag.roc()
    with pytest.raises(InputError, match="direction= is for ratings"):
        backend(FINDINGS).diag.auc(direction="lower")
    with pytest.raises(InputError, match="takes findings"):
        backend(STUDY).diag.froc()


def test_curves_stacked_without_a_key_name_the_column_that_might_be_it(backend):
    curves = STUDY.filter(reader=1).diag.roc()
    moved = backend(curves.select(pl.exclude("modality"), "modality"))
    with pytest.raises(InputError, match=r"more than one origin.*'modality'"):
        moved.diag.area()
    same(moved.diag.area(by=["modality", "reader"]), curves.diag.area())


@pytest.mark.parametrize(
    ("cut", "message"),
    [
        (lambda curve: curve.head(-1), "does not end at"),
        (lambda curve: curve.tail(-1), "has no origin"),
        (lambda curve: curve.with_columns(tpr=pl.Series([0.0, 0.9, 0.5, 1.0])), "goes back"),
    ],
)
def test_a_curve_must_be_whole(cut, message, backend):
    with pytest.raises(InputError, match=message):
        backend(cut(pl.DataFrame(SMALL).diag.roc())).diag.area()


@pytest.mark.parametrize(
    ("frame", "verb"),
    [(STUDY.diag.roc(), "area"), (FINDINGS, "froc"), (STUDY.diag.confusion(threshold=1), "confusion")],
)
def test_a_saved_index_is_not_taken_for_a_key(frame, verb):
    for saved in (pd.read_csv(io.StringIO(frame.to_pandas().to_csv())), frame.to_pandas().reset_index()):
        with pytest.raises(InputError, match=r"saved row index.*Drop it"):
            getattr(saved.diag, verb)()


@pytest.mark.parametrize("verb", ["area", "average"])
def test_precision_recall_curves_are_not_integrated(verb, backend):
    with pytest.raises(InputError, match="average_precision"):
        getattr(backend(STUDY).diag.pr().diag, verb)()
