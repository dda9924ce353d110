"""Readings and clusters are never pooled in silence, whatever their columns are called."""

import dask.dataframe as dd
import numpy as np
import polars as pl
import pytest

import dfdiag
from dfdiag import InputError, InterpretationWarning, WithheldWarning
from dfdiag.schema.columns import lookalikes
from tests.support import allowing, close, plain, same, shuffled

STUDY = dfdiag.simulate.ratings(3, 20, 20, levels=9)
ONE = STUDY.filter(modality="A", reader=1).drop("modality", "reader")
IMRMC = {"reader": "readerID", "case": "caseID", "modality": "modalityID"}
SPELLINGS = [IMRMC, {"reader": "Radiologist", "case": "patient_id", "modality": "TREATMENT"}]
EYES = pl.concat([ONE.with_columns(eye=pl.lit(eye)) for eye in "LR"])
MARKS, TRUTH = dfdiag.simulate.marks(n_readers=2)


@pytest.fixture(params=["polars", "pandas", "lazy", "dask"])
def held(request):
    return {
        "polars": lambda frame: frame,
        "pandas": pl.DataFrame.to_pandas,
        "lazy": pl.DataFrame.lazy,
        "dask": lambda frame: dd.from_pandas(frame.to_pandas(), npartitions=3),
    }[request.param]


@pytest.mark.parametrize("names", SPELLINGS)
def test_pooled_readers_get_the_estimate_alone(names, held):
    with pytest.warns(WithheldWarning, match=rf"Pass by=.*mrmc\(reader='{names['reader']}'\)"):
        found = plain(held(STUDY.rename(names)).diag.auc(by=names["modality"]))
    close(found["estimate"], STUDY.drop("reader", "case").diag.auc()["estimate"])
    assert found["ci_low"].is_null().all()
    same(plain(held(STUDY.rename(names)).diag.auc(**names))[:, 2:], STUDY.diag.auc()[:, 2:])


@pytest.mark.parametrize("verb", ["roc", "pr", "auc", "fit"])
@pytest.mark.parametrize("dropped", [[], ["case"]])
def test_every_verb_notices_a_pooled_modality(verb, dropped):
    with pytest.warns(InterpretationWarning if verb in ("roc", "pr") else WithheldWarning, match="Pass by=.*'Model'"):
        getattr(STUDY.drop(dropped).rename({"modality": "Model"}).diag, verb)()


@pytest.mark.parametrize("names", SPELLINGS)
@pytest.mark.parametrize(
    ("verb", "kept", "options"),
    [
        ("mrmc", pl.lit(True), {}),
        ("mrmc", pl.lit(True), {"readers": "fixed", "reference": "B"}),
        ("mrmc", pl.col("case") % 3 + 1 == pl.col("reader"), {}),
        ("compare", pl.col("reader") == 1, {}),
        ("standalone", pl.col("modality") == "A", {"algorithm": 1, "readers": "fixed"}),
        ("variance_components", pl.lit(True), {}),
        ("power", pl.lit(True), {"effect": 0.05, "n_readers": 5, "n_cases": 100}),
        ("regress", pl.col("modality") == "A", {"formula": "1"}),
    ],
)
def test_a_verb_that_needs_a_role_takes_the_column_that_fits(names, verb, kept, options, backend):
    with allowing(WithheldWarning, InterpretationWarning):
        found, expected = (
            getattr(backend(f).diag, verb)(**options) for f in (STUDY.filter(kept).rename(names), STUDY.filter(kept))
        )
    same(plain(found).drop("compared", strict=False), expected)


def test_the_real_study_under_imrmc_names(study, backend):
    ratings = study("vandyke/ratings").rename({"rating": "score"}, strict=False)
    with allowing(WithheldWarning, InterpretationWarning):
        close(backend(ratings.rename(IMRMC)).diag.mrmc()["se"][0], 0.03317360, 1e-7)


def test_compare_refuses_readers_under_another_name():
    with pytest.raises(InputError, match=r"'readerID' shows.*Use mrmc"):
        STUDY.rename(IMRMC).diag.compare()


def test_two_columns_that_fit_are_not_chosen_between():
    with pytest.raises(InputError, match="'rater', 'observer' could each be the reader"):
        STUDY.rename({"reader": "rater"}).with_columns(observer="rater").diag.mrmc()


def test_columns_that_only_have_the_name_stay_quiet(held):
    rng = np.random.default_rng(0)
    cohort = ONE.rename({"case": "patient_id"}).with_columns(
        radiologist=rng.integers(3, size=40), treatment=rng.integers(2, size=40), model=rng.random(40), patient="truth"
    )
    for frame in (cohort, cohort.drop("patient_id"), cohort.with_columns(subject=pl.lit(None, pl.String))):
        same(held(frame).diag.auc(), ONE.diag.auc())
        same(held(frame).diag.confusion(threshold=4), ONE.diag.confusion(threshold=4))


def test_a_long_lazy_frame_is_judged_by_its_first_cases(monkeypatch):
    monkeypatch.setattr(lookalikes, "MOST_ROWS", 20)
    with pytest.warns(InterpretationWarning, match="reader='readerID'"):
        shuffled(STUDY.rename(IMRMC)).lazy().diag.roc(by="modalityID")


@pytest.mark.parametrize("how", [{"modality": "pipeline"}, {"by": ["pipeline", "reader"]}])
def test_a_key_holds_down_the_chain(how, held):
    ratings = held(MARKS.rename({"modality": "pipeline"}).diag.match(TRUTH, **how).diag.highest_rating())
    expected = MARKS.diag.match(TRUTH).diag.highest_rating()
    same(plain(ratings.diag.auc()).rename({"pipeline": "modality"}), expected.diag.auc())
    with pytest.warns(WithheldWarning, match="'pipeline'. are pooled"):
        assert plain(ratings.diag.auc(by="reader"))["se"].is_null().all()
    with pytest.raises(InputError, match=r"'pipeline' shows.*modality="):
        ratings.diag.mrmc()


def test_eyes_left_of_the_case_are_no_key():
    eyes = EYES.select(
        "eye", "case", (pl.col("truth") == 1) & ((pl.col("eye") == "L") | (pl.col("case") > 25)), "score"
    )
    assert eyes.diag.auc().height == EYES.select("eye", "case", "truth", "score").diag.auc().height == 1


@pytest.mark.parametrize("first", [pl.col("eye"), pl.int_range(pl.len()).alias("row")], ids=["eye", "row"])
def test_what_tells_a_cases_rows_apart_is_no_key(first, held):
    rows = EYES.select(first, "case", pl.col("truth") == 1, "score")
    same(held(rows).diag.auc(), EYES.diag.auc())
    same(held(rows).diag.roc(by=[], band="pointwise"), EYES.diag.roc(band="pointwise"))


@pytest.mark.parametrize("name", ["pT", "exam"])
def test_a_stage_or_a_kind_of_exam_is_no_case(name, held):
    rows = ONE.with_columns((pl.col("case") % 4).alias(name)).drop("case")
    same(held(rows).diag.auc(), ONE.diag.auc())
    with pytest.warns(dfdiag.InferredColumnWarning, match="is taken for the case"):
        same(held(EYES.drop("eye").rename({"case": name})).diag.auc(), EYES.diag.auc())


@pytest.mark.parametrize("verb", ["auc", "roc", "fit"])
def test_a_unit_is_read_once(verb, held):
    with pytest.raises(InputError, match="repeats case 1 within one reading"):
        getattr(held(pl.concat([EYES, EYES.filter(case=1)])).diag, verb)(unit="eye")


def test_dask_finds_its_keys_in_a_multiindex():
    rows = STUDY.to_pandas().set_index(["modality", "reader"])
    frame = dd.from_map(lambda part: part, [rows.iloc[:100], rows.iloc[100:]], meta=rows.iloc[:0])
    same(frame.diag.auc(), rows.diag.auc())
    same(frame.diag.roc(), rows.diag.roc())


@pytest.mark.parametrize("kind", ["findings", "counts"])
def test_arguments_for_ratings_are_checked_on_other_frames(kind):
    frame = MARKS.diag.match(TRUTH) if kind == "findings" else STUDY.diag.confusion(threshold=4)
    for arguments in ({"missing": "nonsense"}, {"case": "no_such"}, {"score": "no_such"}):
        with pytest.raises(InputError):
            frame.diag.metrics(**arguments)
    with pytest.warns(InterpretationWarning, match="has no effect"):
        frame.diag.metrics(metric="afroc" if kind == "findings" else "ppv", missing="drop")
    with pytest.raises(InputError, match="Filter the frame instead"):
        frame.diag.metrics(exclude=[1])
