"""The table of methods, and the columns in which a result says how it was made."""

import polars as pl
import pytest

import dfdiag
from dfdiag.inference import methods
from tests.manual import ROOT
from tests.support import allowing, only, plain, same

PAIRED = dfdiag.simulate.ratings(1, 60, 50, auc=(0.75, 0.8)).drop("reader")
APART = PAIRED.with_columns(case=pl.format("{}{}", "modality", "case"))
GAPPY = PAIRED.filter((pl.col("case") % 20 > 0) | (pl.col("modality") == "A"))
CALLS = {"threshold": 0.7, "resamples": 40}
ASKED = [
    {"metric": "auc"},
    {"metric": "binormal_auc", "resamples": 10},
    *({"metric": name, **CALLS} for name in ("sensitivity", "ppv", "lr_positive", "youden", "f1", "mcc")),
]


@pytest.mark.parametrize("options", [*ASKED, {"metric": "roc", "resamples": 40}], ids=lambda options: options["metric"])
@pytest.mark.parametrize("frame", [PAIRED, APART, GAPPY], ids=["paired", "apart", "gappy"])
def test_each_name_that_a_result_shows_gives_that_result(frame, options):
    is_curve = options["metric"] == "roc"
    if is_curve and frame is GAPPY:
        frame = frame.filter(pl.len().over("case") == 2)
    for verb, column in [("compare", "method"), ("metrics", "interval")][: 1 if is_curve else 2]:
        with allowing(dfdiag.DroppedRowsWarning, dfdiag.InterpretationWarning):
            result = getattr(frame.diag, verb)(**options)
            for name in result[column].unique():
                same(getattr(frame.diag, verb)(**options, interval=name), result)


def test_a_missing_reading_changes_only_its_own_groups_method(backend):
    designs = {"apart": APART, "gappy": GAPPY, "paired": PAIRED}
    sites = pl.concat(
        frame.with_columns(pl.col("case").cast(str), site=pl.lit(name)) for name, frame in designs.items()
    )
    with allowing(dfdiag.DroppedRowsWarning, dfdiag.InterpretationWarning):
        tests = plain(backend(sites).diag.compare(metric="sensitivity", by="site", **CALLS))
    assert tests.filter(kind="difference")["method"].to_list() == ["score", "mover", "tango"]
    same(tests.filter(site="paired").drop("site"), PAIRED.diag.compare(metric="sensitivity", **CALLS))


def test_a_name_that_does_not_apply_lists_those_that_do():
    with pytest.raises(dfdiag.InputError, match=r"'tango' does not apply to 'sensitivity'.*'score'"):
        APART.diag.compare(metric="sensitivity", threshold=0.7, interval="tango")


def test_the_manual_explains_every_method():
    page = (ROOT / "docs" / "methods.md").read_text(encoding="utf-8")
    assert [method.name for method in methods.METHODS if f"`{method.name}`" not in page] == []


def test_a_result_records_its_level_and_its_better_side(backend):
    frame, options = backend(PAIRED.rename({"modality": "arm"})), {"metric": ["fpr", "ppv", "npv"], "threshold": 0.7}
    bounds = {"fpr": 0.4, "ppv": 0.3}
    estimates = plain(frame.diag.metrics(**options, by="arm", goal=bounds, level=0.9))
    assert estimates[:3, -2:].to_dict(as_series=False) == {"ci_level": [0.9] * 3, "better": ["lower", "higher", None]}
    tests = plain(frame.diag.compare(**options, modality="arm", reference="A", margin=bounds, level=0.8).diag.adjust())
    assert tests.columns[-4:] == ["p_noninferior_adjusted", "ci_level", "better", "compared"]
    assert tests["better"].drop_nulls().to_list() == ["lower", "higher"]
    assert tests.select("ci_level", "compared").unique().rows() == [(0.8, "arm")]
    assert "compared" not in PAIRED.diag.compare().columns
    assert only(PAIRED.filter(modality="A").diag.auc(interval=None))["ci_level"] is None


def test_a_callers_label_travels_in_the_result():
    cost = dfdiag.Metric.of_counts("cost", lambda tp, fp, tn, fn: fp + 5 * fn, label="Cost, €")
    result = PAIRED.filter(modality="A").diag.metrics(metric=[cost, "ppv"], threshold=0.7, interval=None)
    assert result["metric_label"].to_list() == ["Cost, €", None]


@pytest.mark.parametrize("name", ["kind", "term", "margin", "p_noninferior"])
def test_adjusting_takes_no_key_for_a_column_of_the_result(name):
    frame = dfdiag.simulate.ratings(3).with_columns(site=pl.col("case") % 2)
    call = (
        (lambda df, key: df.diag.mrmc(by=key))
        if name != "kind"
        else lambda df, key: df.diag.regress("modality", by=key)
    )
    same(
        call(frame.rename({"site": name}), name).diag.adjust(), call(frame, "site").diag.adjust().rename({"site": name})
    )
