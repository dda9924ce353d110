"""Precision, F1 and the table of hits, false marks and misses."""

import io

import numpy as np
import polars as pl
import pytest
from scipy import stats

import dfdiag
from dfdiag import InputError
from tests.support import close, plain

MARKS, TRUTH = dfdiag.simulate.marks(n_readers=2, n_normal=20, n_diseased=30, false_marks=2)
FINDINGS = MARKS.diag.match(TRUTH)
ONE = FINDINGS.filter(reader=FINDINGS["reader"][0])


def counted(findings, threshold, keys=("modality", "reader")):
    outcome, called = pl.col("outcome"), pl.col("score") >= threshold
    tp, fp = (((outcome == name) & called).sum().cast(pl.Int64) for name in ("hit", "false_mark"))
    cells = findings.group_by(keys).agg(tp=tp, fp=fp, fn=outcome.is_in(["hit", "miss"]).sum() - tp).sort(keys)
    return cells.select("tp", "fp", "fn").to_numpy().T


@pytest.mark.parametrize("threshold", [None, 0.5])
def test_counts_and_rates(backend, threshold):
    tp, fp, fn = counted(FINDINGS, -np.inf if threshold is None else threshold)
    table = plain(backend(FINDINGS).diag.confusion(threshold=threshold))
    expected = {"tp": tp, "fp": fp, "fn": fn, "ppv": tp / (tp + fp), "f1": 2 * tp / (2 * tp + fp + fn)}
    for name, values in (expected | {"fp_per_case": fp / 50, "sensitivity": tp / (tp + fn)}).items():
        close(table[name], values)
    assert all(table[name].is_null().all() for name in ("tn", "n", "specificity", "fpr", "npv", "accuracy"))
    found = plain(backend(FINDINGS).diag.metrics(metric=["ppv", "f1"], threshold=threshold, counts=True))
    close(found["estimate"], np.column_stack([expected["ppv"], expected["f1"]]).ravel())
    close(found["count"][::2], tp)
    close(found["total"][::2], tp + fp)


def test_a_threshold_for_each_group_and_a_list_of_them():
    cuts = pl.DataFrame({"modality": ["A", "B"], "threshold": [0.0, 99.0]})
    close(ONE.diag.confusion(threshold=cuts)["fp"], [counted(ONE, 0)[1][0], 0])
    listed = plain(ONE.lazy().diag.confusion(threshold=[1, 0]))
    close(listed["tp"], np.column_stack([counted(ONE, 1)[0], counted(ONE, 0)[0]]).ravel())


def test_limits_rest_on_whole_cases():
    """Repeating each case's lesions and marks tells nothing more."""
    marks = MARKS.filter(modality="A", reader=MARKS["reader"][0])
    twice = [pl.concat([f, f.with_columns(pl.col("lesion") + 100)]) for f in (marks, TRUTH)]
    twice[1] = twice[1].unique(["case", "lesion"])
    once, again = (m.diag.match(t).diag.metrics(metric=["ppv", "f1"], threshold=0) for m, t in ((marks, TRUTH), twice))
    close(once["se"], again["se"])


def test_limits_allow_for_one_more_case_with_the_most_false_marks():
    """Ten cases have four lesions or false marks each, so the variance has nine degrees of freedom."""
    hits = np.array([4, 4, 3, 3, 3, 2, 2, 2, 1, 0])
    marks = pl.DataFrame({"case": np.repeat(range(10), 4), "lesion": np.tile(range(1, 5), 10), "score": 1})
    marks = marks.with_columns(pl.when(pl.col("lesion") <= np.repeat(hits, 4)).then("lesion"))
    found = marks.diag.match(marks.drop("score").drop_nulls(), cases=range(10)).diag.metrics(metric="ppv")
    z, variance = stats.norm.ppf(0.975), np.var(hits / 4, ddof=1) / 10 + (0.6 * 4 / 40) ** 2
    size = 0.24 / variance * (z / stats.t.ppf(0.975, 9)) ** 2
    limits = np.sort(np.roots([size + z * z, -(1.2 * size + z * z), 0.36 * size]))
    close(found.select("ci_low", "ci_high").row(0), limits)


@pytest.mark.parametrize("metric", ["precision", "f1", "average_recall"])
def test_comparisons_reader_studies_and_what_follows(backend, metric):
    options = {"metric": metric} | ({} if metric == "average_recall" else {"threshold": 0.5})
    each = plain(backend(FINDINGS).diag.metrics(**options, goal=0.3))["estimate"].to_numpy().reshape(2, 2)
    compared = backend(ONE).diag.compare(**options, reference="A", counts=True, margin=0.1)
    difference = plain(compared).filter(kind="difference").row(0, named=True)
    assert difference["ci_low"] < difference["estimate"] == pytest.approx(each[1, 0] - each[0, 0])
    close(plain(backend(FINDINGS).diag.mrmc(**options)).filter(kind="modality")["estimate"], each.mean(axis=1))
    assert len(compared.diag.table()) and compared.diag.plot().to_dict()


def test_averages_over_classes():
    kind = (pl.col("lesion").fill_null(pl.int_range(pl.len())) % 2).alias("kind")
    marks = MARKS.filter(modality="A", reader=MARKS["reader"][0]).with_columns(kind)
    findings = marks.diag.match(TRUTH.with_columns(kind), label="kind")
    tp, fp, _ = counted(findings, 0.5, ["label"])
    found = findings.diag.metrics(metric="ppv", threshold=0.5, average=["macro", "micro"], counts=True, resamples=50)
    close(found["estimate"], [np.mean(tp / (tp + fp)), tp.sum() / (tp + fp).sum()])
    assert found["total"].to_list() == [None, (tp + fp).sum()]


def test_the_table_is_drawn_and_goes_no_further():
    table = ONE.diag.confusion(threshold=0.5)
    for frame in (table, pl.read_csv(io.StringIO(table.write_csv()))):
        drawn = frame.diag.plot().to_json()
        assert f"FP {table['fp'][0]}" in drawn and "TN " not in drawn
        assert "False marks per case" in frame.diag.plot(points=True).to_json()
        for verb in (frame.diag.metrics, frame.diag.confusion, lambda f=frame: f.diag.pool(study="modality")):
            with pytest.raises(InputError, match="no true negatives"):
                verb()
    assert "Sensitivity and PPV" in ONE.diag.confusion(threshold=[0, 1]).diag.plot().to_json()


def test_no_prevalence_can_be_stated():
    for verb, options in ((ONE.diag.confusion, {}), (ONE.diag.metrics, {"metric": "ppv"})):
        with pytest.raises(InputError, match="prevalence="):
            verb(threshold=0, prevalence=0.1, **options)


def test_recall_is_told_its_name_on_findings():
    marks, truth = dfdiag.simulate.marks(n_readers=1, n_normal=5, n_diseased=5)
    with pytest.raises(dfdiag.InputError, match="lesions found is 'lesion_sensitivity'"):
        marks.diag.match(truth).diag.metrics(metric="recall", threshold=1)
