"""A curve or a 2x2 table says how it was made, and later verbs act on that."""

import io

import dask.dataframe as dd
import pandas as pd
import polars as pl
import pytest

import dfdiag
from dfdiag import InputError, WithheldWarning
from dfdiag.schema.columns import lookalikes
from tests.support import allowing, close, only, plain, same

STUDY = dfdiag.simulate.ratings(3, 30, 30, levels=9)
ONE = dfdiag.simulate.ratings(1, 31, 47).filter(modality="A").drop("modality", "reader")
RISKS = ONE.with_columns(score=pl.col("score").rank() / 100, located=True)
# Site "a" has a row for each case, and site "b" two.
SITES = pl.concat([RISKS.with_columns(site=pl.lit(site)) for site in "abb"])
TESTS = ONE.select("case", "truth", up="score", down=-pl.col("score"))
MARKS, TRUTH = dfdiag.simulate.marks(n_readers=2)
FINDINGS = MARKS.diag.match(TRUTH)
FROC = FINDINGS.diag.froc()
COUNTING = {
    "roc": {},
    "pr": {},
    "lroc": {},
    "calibration": {},
    "decision_curve": {},
    "confusion": {"threshold": 0.4},
}


@pytest.fixture(params=["polars", "pandas", "lazy", "dask"])
def held(request):
    return {
        "polars": lambda frame: frame,
        "pandas": pl.DataFrame.to_pandas,
        "lazy": pl.DataFrame.lazy,
        "dask": lambda frame: dd.from_pandas(frame.to_pandas(), npartitions=3),
    }[request.param]


@pytest.fixture(params=[pl.read_csv, pd.read_csv, pl.read_parquet, pd.read_parquet], ids=lambda f: f.__name__)
def reopened(request):
    """Saves a result with one library, and reads it with the other."""

    def trip(frame):
        file, kind = io.BytesIO(), request.param.__name__.removeprefix("read_")
        if request.param.__module__.startswith("pandas"):
            getattr(frame, f"write_{kind}")(file)
        else:
            getattr(frame.to_pandas(), f"to_{kind}")(file, index=False)
        return request.param(io.BytesIO(file.getvalue()))

    return trip


def by_site(frame, column):
    return dict(plain(frame).select("site", column).unique().rows())


@pytest.mark.parametrize("verb", COUNTING)
def test_only_the_groups_with_repeated_cases_are_clustered(verb, held):
    result = getattr(held(SITES).diag, verb)(by="site", **COUNTING[verb])
    assert by_site(result, "clustered") == {"a": False, "b": True}
    assert [name for name in result.columns if not name.startswith("predicted_")][-1] == "clustered"
    assert not {"clustered", "direction", "last"} & {*getattr(RISKS.diag, verb)(**COUNTING[verb]).columns}


@pytest.mark.parametrize(
    "ratings",
    [
        SITES.rename({"case": "patient_id"}),
        SITES.with_columns(pl.format("id {}", "case").alias("case")),
        SITES.with_columns(patient="case", case=pl.int_range(pl.len())),
        SITES.with_columns(reader=pl.int_range(pl.len()).over("site", "case")).drop("case"),
    ],
    ids=["lookalike", "text", "person", "pooled readers"],
)
def test_any_sign_of_dependent_rows_makes_a_group_clustered(ratings, held):
    assert by_site(held(ratings).diag.roc(by="site"), "clustered") == {"a": False, "b": True}


def test_readers_of_different_cases_and_blank_ids_are_not_clusters(held):
    assert "clustered" not in held(ONE.with_columns(reader=pl.col("case") % 2)).diag.roc(by=[]).columns
    assert "clustered" not in held(ONE.with_columns(case=pl.when(pl.col("case") > 5).then("case"))).diag.roc().columns


def test_a_group_past_the_rows_that_a_lazy_frame_is_judged_by_is_like_the_others(monkeypatch):
    monkeypatch.setattr(lookalikes, "MOST_ROWS", 20)
    twice = pl.concat([ONE, ONE]).with_columns(site=pl.col("case") > 40)
    assert twice.lazy().diag.roc(by="site")["clustered"].all()


def test_findings_are_clustered_if_a_case_counts_twice():
    truth = pl.DataFrame({"case": [1, 2, 3, 4], "lesion": [None, None, 1, 1], "patient": [1, 2, 3, 3]})
    marks = pl.DataFrame({"reader": [1, 1, 2, 2], "case": [1, 3, 1, 1], "lesion": [None, 1, None, None], "score": 1})
    findings = marks.diag.match(truth.drop("patient"))
    for verb in ("froc", "pr"):
        assert dict(getattr(findings.diag, verb)().select("reader", "clustered").unique().rows()) == {1: False, 2: True}
    assert "clustered" not in findings.diag.afroc().columns
    assert findings.diag.afroc(negatives="all")["clustered"].all()
    assert marks.diag.match(truth).diag.afroc()["clustered"].all()


def test_clustered_tables_give_the_estimate_alone(reopened):
    tables = reopened(SITES.diag.confusion(by="site", threshold=0.4))
    with pytest.warns(WithheldWarning, match=r"In \(site='b', threshold=0.4\): .*metrics\(\) on the ratings"):
        estimates = plain(tables.diag.metrics(metric="sensitivity"))
    expected = only(RISKS.diag.metrics(metric="sensitivity", threshold=0.4))
    close(estimates["estimate"], [expected["estimate"]] * 2)
    close(estimates["ci_low"], [expected["ci_low"], None])
    same(tables.diag.confusion(), tables)


@pytest.mark.parametrize(
    "tables",
    [
        STUDY.filter(modality="A").diag.confusion(threshold=4),
        STUDY.filter(modality="A").rename({"reader": "readerID"}).diag.confusion(threshold=4, by="readerID"),
        SITES.diag.confusion(threshold=0.4, by="case").drop("clustered"),
        SITES.with_row_index("eye").diag.confusion(threshold=0.4, by=["case", "eye"]),
        STUDY.filter(modality="A", reader=1).diag.confusion(score=pl.col("score") % 2, labels="all"),
    ],
    ids=["readers", "lookalike", "cases", "rows of cases", "labels"],
)
def test_tables_of_the_same_cases_add_up_to_a_clustered_one(tables):
    assert only(tables.diag.confusion(by=[]))["clustered"]
    with pytest.warns(WithheldWarning, match="no interval"):
        assert only(tables.diag.metrics(metric="sensitivity", by=[]))["ci_low"] is None


def test_tables_of_different_cases_add_up_to_the_whole():
    same(ONE.diag.confusion(threshold=1, by="case").diag.confusion(by=[]), ONE.diag.confusion(threshold=1))


def test_a_clustered_cutoff_is_not_validated(reopened):
    with pytest.warns(WithheldWarning, match=r"In \(site='b', curve='roc'\): the curve is clustered"):
        cutoffs = plain(reopened(SITES.diag.roc(by="site")).diag.cutoff(validate=True, resamples=50))
    alone = RISKS.diag.roc().diag.cutoff(validate=True, resamples=50)
    same(cutoffs.filter(site="a").select(alone.columns), alone)
    assert only(cutoffs, site="b")["threshold_low"] is only(cutoffs, site="b")["sensitivity_corrected"] is None


def test_the_columns_carry_down_a_chain(backend):
    curves = backend(SITES).diag.roc(by="site", direction="lower")
    for result in (curves.diag.at(fpr=0.2), curves.diag.cutoff(), curves.diag.average("site")):
        assert list(result.columns[-2:]) == ["direction", "clustered"]
        assert plain(result).select("direction", "clustered").row(-1) == ("lower", True)


@pytest.mark.parametrize("verb", ["confusion", "metrics", "compare"])
def test_a_cutoff_takes_each_score_s_direction_along(verb, reopened):
    scores, direction = ["up", "down"], {"down": "lower"}
    cutoffs = TESTS.diag.roc(score=scores, direction=direction).diag.cutoff()
    assert dict(cutoffs.select("modality", "direction").rows()) == {"up": "higher", "down": "lower"}
    options = {"score": scores} | ({} if verb == "confusion" else {"metric": "sensitivity"})
    with allowing(WithheldWarning):
        expected = getattr(TESTS.diag, verb)(threshold=cutoffs.drop("direction"), direction=direction, **options)
        same(getattr(TESTS.diag, verb)(threshold=reopened(cutoffs), **options), expected)
    close(expected["sensitivity" if verb == "confusion" else "estimate"][:2], cutoffs["sensitivity"])


@pytest.mark.parametrize(("verb", "options"), [("mrmc", {"metric": "youden"}), ("agreement", {})])
def test_reader_studies_take_the_direction_along(verb, options):
    frame, call = pl.DataFrame({"threshold": [4], "direction": ["lower"]}), getattr(STUDY.diag, verb)
    same(call(threshold=frame, **options), call(threshold=4, direction="lower", **options))
    same(call(threshold=frame, direction="lower", **options), call(threshold=frame, **options))
    with pytest.raises(InputError, match="contradicts"):
        call(threshold=frame, direction="higher", **options)


@pytest.mark.parametrize("first", [["direction"], ["curve", "direction"], ["direction", "threshold"]])
def test_a_cutoff_keeps_its_direction_when_its_columns_are_reordered(first, backend):
    cutoff = TESTS.diag.roc(score="down", direction="lower").diag.cutoff()
    table = TESTS.diag.confusion(score="down", threshold=backend(cutoff.select(*first, pl.exclude(first))))
    close(table["sensitivity"], cutoff["sensitivity"])


def test_a_cutoff_s_key_named_direction_is_no_direction_for_data_without_it():
    cutoff = ONE.with_columns(direction=pl.lit("north")).diag.roc(by="direction").diag.cutoff()
    close(ONE.diag.confusion(threshold=cutoff)["sensitivity"], cutoff["sensitivity"])


def test_thresholds_that_would_lose_their_direction_are_refused():
    cutoff = TESTS.diag.roc(score="down", direction="lower").diag.cutoff()
    estimates = TESTS.diag.metrics(score="down", metric="sensitivity", threshold=cutoff)
    with pytest.raises(InputError, match="does not say which side"):
        TESTS.diag.confusion(score="down", threshold=estimates)
    for several in ([cutoff, cutoff], {"down": cutoff}):
        with pytest.raises(InputError, match="takes one frame"):
            TESTS.diag.confusion(score=["down"], threshold=several)


def test_directions_that_one_score_cannot_have_are_refused():
    frame = pl.DataFrame({"modality": ["A", "B"], "threshold": 4, "direction": ["lower", None]})
    with pytest.raises(InputError, match="can have only one"):
        STUDY.diag.confusion(threshold=frame)
    same(
        STUDY.filter(modality="B").diag.confusion(threshold=frame),
        STUDY.filter(modality="B").diag.confusion(threshold=4),
    )
    with pytest.raises(InputError, match="contradicts"):
        STUDY.filter(modality="B").diag.confusion(threshold=frame, direction="lower")
    with pytest.raises(InputError, match="higher scores are more suspicious"):
        FINDINGS.diag.metrics(metric="lesion_sensitivity", threshold=frame)


@pytest.mark.parametrize("level", [0.8, 0.95])
def test_limits_state_their_level(level, backend):
    for verb, frame in (("roc", ONE), ("froc", FINDINGS), ("afroc", FINDINGS)):
        curve = plain(getattr(backend(frame).diag, verb)(band="simultaneous", level=level))
        assert curve.select("interval", "ci_level").unique().rows() == [("simultaneous", level)]
    banded = backend(ONE).diag.roc(band="pointwise", level=level)
    validated = [curve.diag.cutoff(validate=True, level=level, resamples=20) for curve in (banded, ONE.diag.roc())]
    for result in (RISKS.diag.calibration(level=level), ONE.diag.fit(level=level), banded.diag.cutoff(), *validated):
        assert set(result["ci_level"]) == {level}
        assert [name for name in result.columns if not name.startswith("predicted_")][-1] == "ci_level"
    assert RISKS.diag.calibration(binning="isotonic")["ci_level"].is_null().all()
    with pytest.warns(WithheldWarning, match="same level="):
        assert only(banded.diag.cutoff(validate=True, level=0.9, resamples=20))["ci_level"] is None


def test_a_cut_froc_curve_is_read_only_before_the_cut(reopened):
    kept = FROC.filter(pl.col("fp_per_case") <= 0.3)
    cut, end = reopened(kept), kept.group_by("modality", "reader").agg(pl.max("fp_per_case"))["fp_per_case"].min()
    for where in ({"fp_per_case": 0.1}, {"tpr": 0.05}, {"fp_per_case": 0.1, "interpolate": False}):
        same(cut.diag.at(**where), FROC.diag.at(**where))
    for verb, where in (("at", {"fp_per_case": [0.1, end]}), ("at", {"tpr": 0.99}), ("area", {}), ("average", {})):
        with pytest.raises(InputError, match="cut short"):
            getattr(cut.diag, verb)(**where)


def test_a_froc_curve_that_does_not_say_is_whole(reopened):
    stacked = pl.concat([FROC.filter(modality="A").drop("last"), FROC.filter(modality="B")], how="diagonal")
    same(reopened(stacked).diag.area(), FROC.diag.area())
    same(FROC.drop("last").diag.at(fp_per_case=50), FROC.diag.at(fp_per_case=50))


def test_every_froc_curve_marks_its_last_point():
    fitted = FINDINGS.filter(reader=1).diag.fit(model="rsm").diag.curve(kind="froc")
    for curve in (FROC, FROC.diag.average(), fitted):
        keys = curve.columns[: curve.columns.index("curve")]
        assert curve["last"].to_list() == curve.select(pl.struct(keys).is_last_distinct()).to_series().to_list()


NAMES = "term total margin tp fn n_curves weight_type prevalence direction last clustered interval ci_level sensitivity"
CHAINS = {
    "average": lambda d, key: d.roc(by=[key, "reader"]).diag.average().diag.at(fpr=0.3),
    "lroc": lambda d, key: d.lroc(by=[key, "reader"]).diag.at(fpr=0.3, interpolate=False),
    "pr": lambda d, key: d.pr(by=[key, "reader"]).diag.at(recall=0.5),
    "cutoff": lambda d, key: d.roc(by=[key, "reader"]).diag.cutoff(validate=True, resamples=5),
    "threshold": lambda d, key: d.metrics(
        by=[key, "reader"], metric="ppv", threshold=d.roc(by=[key, "reader"]).diag.at(fpr=0.3, interpolate=False)
    ),
    "counts": lambda d, key: d.confusion(by=[key, "reader"], threshold=4).diag.metrics(metric="ppv"),
    "fit": lambda d, key: d.fit(by=key).diag.curve().diag.area(),
}


@pytest.mark.parametrize("chain", CHAINS)
def test_a_key_may_have_any_name_that_the_results_do_not_use(chain):
    def run(key):
        ratings = STUDY.with_columns(located=True).rename({"modality": key})
        with allowing(WithheldWarning):
            return CHAINS[chain](ratings.diag, key).rename({key: "site"})

    expected, accepted = run("site"), 0
    for name in [*NAMES.split(), "model", "outcome", "mu", "lesions_1"]:
        try:
            same(run(name), expected)
            accepted += 1
        except InputError as error:
            assert "named like a column of the result" in str(error)
    assert accepted >= 13


def test_counts_may_have_a_key_named_truth():
    tables = STUDY.diag.confusion(threshold=4)
    same(tables.rename({"modality": "truth"}).diag.confusion().rename({"truth": "modality"}), tables)


@pytest.mark.parametrize("verb", ["auc", "pr", "mrmc", "agreement"])
def test_ratings_may_have_columns_named_like_those_of_findings(verb):
    same(getattr(STUDY.with_columns(diseased=1, lesion=1, outcome=1).diag, verb)(), getattr(STUDY.diag, verb)())
