"""`subgroups=`: its rows, its test of interaction, its table and its forest."""

import io
import re

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import stats

import dfdiag
from dfdiag import InputError, UndefinedWarning, WithheldWarning
from tests.charts.picture import Picture
from tests.support import allowing, close, only, plain, same, shuffled

CASE, Z = pl.col("case"), stats.norm.ppf(0.975)
PAIRED = (
    dfdiag.simulate.ratings(n_readers=1, n_normal=120, n_diseased=80)
    .drop("reader")
    .with_columns(sex=(CASE % 2).replace_strict({0: "F", 1: "M"}), site=CASE % 3, age=CASE * 7 % 60 + 5)
)
ONE = PAIRED.filter(modality="A").drop("modality")
# Each pair of cases becomes one, with a row of each sex.
EYES = PAIRED.with_columns(case=(CASE - 1) // 2, eye=pl.col("sex"))
COHORT = ONE.with_columns(years=CASE * 13 % 10 + 1.0, count=CASE % 3 + 1, third=CASE % 7 % 3)


def p_of(result, **values):
    return plain(result).filter(**values)["p_interaction"].drop_nulls().unique().item()


@pytest.mark.parametrize(
    ("verb", "frame", "options"),
    [
        ("auc", PAIRED, {"goal": 0.6, "level": 0.9}),
        ("auc", EYES, {"interval": None}),
        ("metrics", PAIRED, {"threshold": [0.5, 1], "metric": ["sensitivity", "lr_positive"], "counts": True}),
        ("metrics", ONE, {"metric": "average_precision", "resamples": 50}),
        ("auc", COHORT, {"weight": "count"}),
        ("auc", COHORT, {"weight": "count", "weight_type": "sampling"}),
        ("auc", COHORT, {"time": "years", "horizon": [5, 7]}),
        ("auc", COHORT, {"adjust_for": "age"}),
        ("auc", COHORT, {"truth": "third", "score": {0: "score", 1: "age", 2: "years"}, "average": "macro"}),
        ("compare", ONE, {"score": ["score", "age"], "reference": "age", "margin": 0.1}),
        ("compare", EYES, {"unit": "eye", "metric": ["auc", "specificity"], "threshold": 1}),
        ("compare", EYES, {"unit": "eye", "metric": "sensitivity", "threshold": 1, "scale": "ratio"}),
    ],
)
def test_each_row_is_the_plain_call_on_its_rows(backend, verb, frame, options):
    result = getattr(backend(frame).diag, verb)(subgroups="sex", **options)
    for value, rows in {"all": frame, "F": frame.filter(sex="F"), "M": frame.filter(sex="M")}.items():
        own = plain(result).filter(value=value).drop("subgroup", "value", "p_interaction")
        same(own, plain(getattr(backend(rows).diag, verb)(**options)))
    tested = plain(result).filter(pl.col("p_interaction").is_between(0, 1))
    assert tested.is_empty() == ("interval" in options)
    assert "all" not in tested["value"] and {*tested.to_dict().get("kind", [])} <= {"difference", "ratio"}
    assert len(result.diag.table()) >= 3
    assert "All cases" in result.diag.plot().to_json(validate=False)


def test_findings_have_subgroups_of_cases():
    marks, truth = dfdiag.simulate.marks(n_readers=1)
    findings = marks.diag.match(truth).with_columns(site=CASE % 2)
    for verb in ("auc", "compare"):
        result = getattr(findings.diag, verb)(subgroups="site")
        own = result.filter(value="1").drop("subgroup", "value", "p_interaction")
        same(own, getattr(findings.filter(site=1).diag, verb)())
        assert result["p_interaction"].is_not_null().any()


def test_any_frame_grouping_names_and_order_give_the_same():
    names = {"truth": "y", "score": "p", "case": "who"}
    frame, options = shuffled(PAIRED.rename(names | {"modality": "net"})), names | {"subgroups": ["sex", "site"]}
    for verb in ("auc", "compare"):
        expected = getattr(frame.diag, verb)(by="net", **options)
        for given in (frame.group_by("net"), frame.lazy().group_by("net"), frame.to_pandas().groupby("net")):
            same(plain(getattr(dfdiag.diag(given), verb)(**options)), plain(expected))
        stream = pa.RecordBatchReader.from_stream(frame.to_arrow())
        same(plain(getattr(dfdiag.diag(stream), verb)(by="net", **options)), plain(expected))
    alone = frame.filter(net="B").diag.auc(**options)["p_interaction"]
    close(frame.diag.auc(by="net", **options).filter(net="B")["p_interaction"], alone)


def test_values_keep_their_order_and_a_null_comes_last():
    frame = ONE.to_pandas().assign(age=lambda rows: rows["age"].where(rows["case"] % 11 > 0))
    bands = pd.cut(frame["age"], [0, 20, 40, 99], labels=["young", "middle", "old"])
    result = plain(frame.diag.auc(subgroups=[bands, "sex"]))
    assert result["subgroup"].to_list() == ["all", *["age"] * 4, "sex", "sex"]
    assert result["value"].to_list() == ["all", "young", "middle", "old", None, "F", "M"]
    bins = pl.when(pl.col("age") > 19).then(pl.lit("(19, inf]")).otherwise(pl.lit("(5, 19]")).alias("age")
    assert ONE.diag.auc(subgroups=bins)["value"].to_list() == ["all", "(5, 19]", "(19, inf]"]


@pytest.mark.filterwarnings("error::DeprecationWarning")
def test_a_measurement_is_refused_with_the_expression_that_cuts_it(backend):
    frame = backend(ONE)
    with pytest.raises(InputError, match="60 different numbers") as refusal:
        frame.diag.auc(subgroups="age")
    shown = re.search(r"subgroups=(\[.*?\)\])", str(refusal.value))[1]
    found = frame.diag.auc(subgroups=eval(shown, {"df": frame, "pd": pd, "pl": pl, "np": np}))
    starts = [float(re.search(r"-inf|\d+", re.sub("^<", "-inf", value))[0]) for value in list(found["value"])[1:]]
    assert len(starts) == 3 and starts == sorted(starts)


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (PAIRED, {"subgroups": "modality"}, "is a key already"),
        (ONE, {"subgroups": "sexx"}, "no column 'sexx'"),
        (ONE, {"subgroups": []}, "empty list"),
        (ONE.rename({"site": "value"}), {"subgroups": "sex", "by": "value"}, "named like a column"),
        (ONE.diag.confusion(by="sex", threshold=1), {"subgroups": "sex"}, "needs the cases"),
    ],
)
def test_refusals(frame, options, message):
    with pytest.raises(InputError, match=message):
        frame.diag.auc(**options)


def test_two_subgroups_get_the_mover_test_at_any_level():
    result = ONE.diag.auc(subgroups="sex")
    low, high = result[1:].sort("estimate").to_dicts()
    arms = np.hypot(low["ci_high"] - low["estimate"], high["estimate"] - high["ci_low"])
    close(p_of(result), 2 * stats.norm.sf(Z * (high["estimate"] - low["estimate"]) / arms), 1e-9)
    close(p_of(ONE.diag.auc(subgroups="sex", level=0.8)), p_of(result))


@pytest.mark.parametrize("verb", ["auc", "compare"])
def test_symmetric_limits_give_cochrans_q(verb):
    result = getattr((ONE if verb == "auc" else PAIRED).diag, verb)(subgroups="site", interval="delong")
    estimate, se = result.drop_nulls("p_interaction").select("estimate", "se").to_numpy().T
    q = np.sum(((estimate - np.average(estimate, weights=se**-2)) / se) ** 2)
    close(p_of(result), stats.chi2.sf(q, 2), 1e-9)


@pytest.mark.parametrize("verb", ["auc", "compare"])
def test_a_subgroup_of_one_class_leaves_the_others_whole(verb):
    frame = (ONE if verb == "auc" else PAIRED).with_columns(
        site=pl.when((pl.col("truth") == 0) & (CASE % 5 == 0)).then(9).otherwise("site")
    )
    with pytest.warns(UndefinedWarning), allowing(WithheldWarning):
        result = getattr(frame.diag, verb)(subgroups="site")
    assert result.filter(value="9")["estimate"].is_null().all()
    close(p_of(result), p_of(getattr(frame.filter(pl.col("site") < 9).diag, verb)(subgroups="site")))
    assert "undefined" in Picture(result.diag.plot()).panels[0].words


def test_a_subgroup_that_lacks_a_modality_leaves_the_others_whole():
    with allowing(dfdiag.DataWarning):
        result = PAIRED.filter((pl.col("site") > 0) | (pl.col("modality") == "B")).diag.compare(subgroups="site")
    close(p_of(result), p_of(PAIRED.filter(pl.col("site") > 0).diag.compare(subgroups="site")))


def test_an_infinite_ratio_takes_part():
    counts = {"truth": [1, 1, 0, 1, 1, 0, 0], "score": [1, 0, 0, 1, 0, 1, 0], "site": [0] * 3 + [1] * 4}
    frame = pl.DataFrame(counts | {"n": [90, 10, 100, 90, 10, 50, 50]})
    with allowing(dfdiag.DataWarning):
        result = frame.diag.metrics(metric="lr_positive", weight="n", subgroups="site")
    assert only(result, value="0")["estimate"] == np.inf
    assert p_of(result) < 0.001


def test_cases_in_both_values_give_nearly_the_paired_test():
    sides = dfdiag.simulate.ratings(n_readers=1, n_normal=1000, n_diseased=1000, auc=(0.8, 0.815), seed=1)
    paired = only(sides.diag.compare(interval="delong"), kind="difference")
    sides = sides.drop("reader").rename({"modality": "side"})
    p_value = p_of(sides.diag.auc(subgroups="side", case="case", interval="delong"))
    assert stats.norm.isf(p_value / 2) == pytest.approx(abs(paired["statistic"]), rel=0.01)
    assert p_of(sides.drop("case").diag.auc(subgroups="side", interval="delong")) > p_value
    with pytest.warns(dfdiag.InferredColumnWarning, match="patient"):
        inferred = sides.rename({"case": "patient"}).diag.auc(subgroups="side", interval="delong")
    close(p_of(inferred), p_value)


def test_shared_cases_with_censoring_and_with_covariates():
    frame = COHORT.with_columns(case=(CASE - 1) // 2)
    assert 0 < p_of(frame.diag.auc(subgroups="sex", time="years", horizon=5)) < 1
    with pytest.warns(WithheldWarning, match="adjust_for= cannot allow"):
        assert frame.diag.auc(subgroups="sex", adjust_for="age")["p_interaction"].is_null().all()


def test_there_is_no_test_where_all_the_cases_get_no_limits():
    with pytest.warns(WithheldWarning, match="pooled"):
        result = PAIRED.diag.auc(by=[], subgroups="modality")
    assert result["ci_low"].is_null().to_list() == [True, False, False]
    assert result["p_interaction"].is_null().all()


def test_the_table_has_counts_and_each_p_once_also_after_csv():
    result = ONE.diag.auc(subgroups=["sex", pl.when(pl.col("site") > 0).then("site")])
    table = result.diag.table()
    assert table.columns == ["subgroup", "value", "positive/negative", "AUC (95% CI)", "p for interaction"]
    assert table["value"].to_list() == ["–", "F", "M", "1", "2", "Missing"]
    assert table.row(1)[:3] == ("Sex", "F", "40/60")
    sex, site = (f"{p_of(result, subgroup=name):.3f}" for name in ("sex", "site"))
    assert table["p for interaction"].to_list() == ["–", sex, "", site, "", ""]
    for read in (pl.read_csv, pd.read_csv):
        same(plain(read(io.StringIO(result.write_csv())).diag.table()), table)
    test = PAIRED.diag.compare(subgroups="sex", reference="A").diag.table()
    sides = [f"{side}, AUC (95% CI)" for side in ("A", "B", "B − A")]
    assert test.columns == ["subgroup", "value", "cases", *sides, "p", "p for interaction"]


def test_the_forest_rules_each_panel_at_its_overall_estimate():
    result = PAIRED.diag.auc(subgroups=["sex", "site"])
    chart = pl.read_csv(io.StringIO(result.write_csv())).diag.plot()
    for modality, panel, drawn in zip("AB", chart.vconcat, Picture(chart).panels, strict=True):
        ruled = [row["x"] for row in panel.to_dict()["datasets"].popitem()[1] if row["role"] == "overall"]
        close(ruled, [only(result, modality=modality, value="all")["estimate"]])
        p_value = p_of(result, modality=modality, subgroup="site")
        assert {"40/60", f"p for interaction = {p_value:.3f}"} <= {*drawn.words}
        assert re.search("All cases.*Sex.*F.*M.*Site", panel.to_json(validate=False))
