"""Columns that the call did not name, followed through each verb and down each chain."""

import dask.dataframe as dd
import polars as pl
import pytest

import dfdiag
from dfdiag import InferredColumnWarning, InputError, InterpretationWarning, WithheldWarning
from tests.charts.picture import Picture
from tests.support import allowing, close, only, plain, same

STUDY = dfdiag.simulate.ratings(3, 30, 30, levels=9).with_columns(risk=1 / (1 + (4.5 - pl.col("score")).exp()))
# Three rows for each patient.
EYES = STUDY.filter(modality="A").drop("modality").rename({"reader": "eye", "case": "PatientID"})
BOTH_EYES = pl.concat(STUDY.with_columns(eye=eye, score=pl.col("score") + eye * (pl.col("case") % 3)) for eye in (0, 1))
MARKS, TRUTH = dfdiag.simulate.marks(n_readers=2)
TABLES = pl.DataFrame({"study": [*"abc"], "tp": [10, 20, 30], "fp": [3, 4, 5], "fn": [2, 9, 4], "tn": [30, 40, 50]})

WITH_LIMITS = {
    "auc": lambda diag, **roles: diag.auc(**roles),
    "bootstrap": lambda diag, **roles: diag.auc(interval="bootstrap", resamples=50, **roles),
    "sensitivity": lambda diag, **roles: diag.metrics(metric="sensitivity", threshold=4, **roles),
    "band": lambda diag, **roles: diag.roc(band="pointwise", **roles),
    "calibration": lambda diag, **roles: diag.calibration(score="risk", **roles),
    "fit": lambda diag, **roles: diag.fit(**roles),
}
WITHOUT_LIMITS = {
    "roc": lambda diag, **roles: diag.roc(**roles),
    "pr": lambda diag, **roles: diag.pr(**roles),
    "confusion": lambda diag, **roles: diag.confusion(threshold=4, **roles),
    "decision_curve": lambda diag, **roles: diag.decision_curve(score="risk", **roles),
}
PAIRING = {
    "mrmc": lambda frame, **roles: frame.diag.mrmc(**roles),
    "compare": lambda frame, **roles: frame.filter(reader=1).diag.compare(**roles),
    "standalone": lambda frame, **roles: frame.filter(modality="A").diag.standalone(algorithm=1, **roles),
    "agreement": lambda frame, **roles: frame.diag.agreement(**roles),
    "variance_components": lambda frame, **roles: frame.diag.variance_components(**roles),
}
HOLDERS = {
    "polars": lambda frame: frame,
    "pandas": pl.DataFrame.to_pandas,
    "lazy": pl.DataFrame.lazy,
    "dask": lambda frame: dd.from_pandas(frame.to_pandas(), npartitions=2),
}


def has_limits(result):
    return plain(result).select(pl.selectors.ends_with("_low")).to_series().is_not_null()


@pytest.mark.parametrize("held", HOLDERS)
@pytest.mark.parametrize("verb", WITH_LIMITS)
def test_a_repeated_patient_is_the_case(verb, held):
    with pytest.warns(InferredColumnWarning, match="'PatientID' is taken for the case"):
        found = WITH_LIMITS[verb](HOLDERS[held](EYES).diag)
    same(found, WITH_LIMITS[verb](EYES.diag, case="PatientID"), 1e-8)
    assert has_limits(found).any()


def test_a_patient_holds_several_cases_unless_the_call_names_those(backend):
    exams = backend(EYES.with_row_index("case"))
    with pytest.warns(InferredColumnWarning):
        found = exams.diag.auc()
    same(found, EYES.diag.auc(case="PatientID"))
    same(exams.diag.auc(case="case"), EYES.drop("PatientID").diag.auc())


def test_a_patient_is_the_case_in_each_group():
    sites = pl.concat([EYES.with_columns(site=pl.lit("a")), EYES.filter(eye=1).with_columns(site=pl.lit("b"))])
    expected = sites.diag.auc(by="site", case="PatientID")
    for grouped in (sites.group_by("site"), sites.to_pandas().groupby("site"), sites.lazy().group_by("site")):
        with pytest.warns(InferredColumnWarning):
            same(dfdiag.diag(grouped).auc(), expected)
    same(expected[1].drop("site"), EYES.filter(eye=1).diag.auc())


@pytest.mark.parametrize("verb", PAIRING)
def test_a_verb_that_pairs_takes_a_patients_cases_for_units(verb):
    exams = BOTH_EYES.with_columns(PatientID="case", case=2 * pl.col("case") + pl.col("eye"))
    with pytest.warns(InferredColumnWarning):
        same(PAIRING[verb](exams), PAIRING[verb](BOTH_EYES, unit="eye"))


@pytest.mark.parametrize("held", HOLDERS)
@pytest.mark.parametrize("verb", WITHOUT_LIMITS)
def test_curves_and_counts_of_repeated_patients_are_clustered(verb, held):
    found = plain(WITHOUT_LIMITS[verb](HOLDERS[held](EYES).diag))
    same(found, WITHOUT_LIMITS[verb](EYES.diag, case="PatientID"))
    assert found["clustered"].all()


UNSETTLED = {
    "two cases": (EYES.with_columns(subject=pl.col("PatientID") // 2), "case='PatientID' or case='subject'"),
    "blank ids": (EYES.with_columns(pl.col("PatientID").replace(1, None)), "give every row an id"),
    "reader": (EYES.rename({"eye": "Rater"}), r"by='Rater', or use mrmc\(reader='Rater'\)"),
    "modality": (EYES.rename({"eye": "model"}), "by='model'"),
    "seed": (EYES.rename({"eye": "seed"}), r"by='seed'\. "),
    "seed, no ids": (EYES.rename({"eye": "seed"}).drop("PatientID"), "by='seed'"),
}


@pytest.mark.parametrize("kind", UNSETTLED)
@pytest.mark.parametrize("verb", WITH_LIMITS)
def test_rows_that_may_depend_on_each_other_get_the_estimate_alone(verb, kind, backend):
    frame, remedy = UNSETTLED[kind]
    with pytest.warns(WithheldWarning, match=remedy):
        found = plain(WITH_LIMITS[verb](backend(frame).diag))
    assert not has_limits(found).any()
    name = "tpr" if verb == "band" else "observed" if verb == "calibration" else "estimate"
    close(found[name], WITH_LIMITS[verb](EYES.select("truth", "score", "risk").diag)[name], 1e-8)


@pytest.mark.parametrize("kind", UNSETTLED)
def test_no_limits_come_back_further_down_a_chain(kind):
    frame = UNSETTLED[kind][0]
    with allowing(InterpretationWarning):
        counts, roc = frame.diag.confusion(threshold=4), frame.diag.roc()
    with pytest.warns(WithheldWarning, match="clustered"):
        rates = counts.diag.metrics(metric="sensitivity")
    with pytest.warns(WithheldWarning, match="clustered"):
        assert not has_limits(roc.diag.cutoff(validate=True, resamples=20)).any()
    assert rates.diag.table().row(0)[-1] == f"{only(rates)['estimate']:.3f}"


def test_a_legend_has_limits_only_for_independent_rows():
    def legend(frame):
        return " ".join(Picture(frame.diag.roc().diag.plot()).legend)

    assert "–" in legend(EYES.drop("PatientID"))
    assert "–" not in legend(EYES)


@pytest.mark.parametrize("verb", PAIRING)
def test_no_test_pools_seeds(verb):
    with pytest.raises(InputError, match=r"unused column 'seed'.*Pass by="):
        PAIRING[verb](BOTH_EYES.rename({"eye": "seed"}))


def test_only_the_group_that_pools_seeds_loses_its_limits():
    seeds = EYES.rename({"eye": "seed", "PatientID": "case"})
    sites = pl.concat([seeds.with_columns(site=pl.lit("a")), seeds.filter(seed=1).with_columns(site=pl.lit("b"))])
    for held in HOLDERS.values():
        with pytest.warns(WithheldWarning, match="site='a'"):
            assert has_limits(held(sites).diag.auc(by="site")).to_list() == [False, True]


@pytest.mark.parametrize("dropped", [[], ["PatientID"]])
def test_folds_that_share_out_the_cases_are_one_sample(dropped):
    one = EYES.filter(eye=1)
    same(one.with_columns(fold=pl.col("PatientID") % 5).drop(dropped).diag.auc(), one.diag.auc())


@pytest.mark.parametrize("name", ["study", "Trial", "first_author", "StudyID"])
def test_tables_of_several_studies_add_up_to_an_estimate_alone(name, backend):
    tables = backend(TABLES.rename({"study": name}))
    assert has_limits(tables.diag.metrics(metric="sensitivity")).all()
    with pytest.warns(WithheldWarning, match=rf"'{name}'.*pool\(study='{name}'"):
        found = only(tables.diag.metrics(metric="sensitivity", by=[]))
    assert (found["estimate"], found["ci_low"]) == (60 / 75, None)
    with pytest.warns(WithheldWarning):
        assert not has_limits(tables.diag.confusion(by=[]).diag.metrics(metric="sensitivity")).any()


def test_tables_with_the_same_keys_get_limits_only_if_the_call_adds_them_up(backend):
    tables = backend(TABLES.drop("study"))
    with pytest.warns(WithheldWarning, match=r"pass by=\[\]"):
        assert not has_limits(tables.diag.metrics(metric="sensitivity")).any()
    total = TABLES.drop("study").sum()
    same(tables.diag.metrics(metric="sensitivity", by=[]), total.diag.metrics(metric="sensitivity"))


def test_match_takes_the_patient_of_both_tables_for_the_case(backend):
    marks, truth = (backend(frame.rename({"case": "PatientID"})) for frame in (MARKS, TRUTH))
    with pytest.warns(InferredColumnWarning):
        same(marks.diag.match(truth), MARKS.diag.match(TRUTH))


def test_findings_whose_patients_have_several_cases_are_never_taken_for_independent():
    findings = MARKS.diag.match(TRUTH.with_columns(patient=pl.col("case") // 2))
    for verb, options in [("auc", {}), ("froc", {"band": "pointwise"}), ("afroc", {"band": "pointwise"})]:
        with pytest.warns(WithheldWarning, match="match.. with case='patient'"):
            assert not has_limits(getattr(findings.diag, verb)(**options)).any()
    assert findings.diag.froc()["clustered"].all()
    with pytest.raises(InputError, match="'patient' has several cases"):
        findings.diag.mrmc()
    same(findings.diag.auc(case="case"), MARKS.diag.match(TRUTH).diag.auc())
    ratings = findings.diag.highest_rating()
    with pytest.warns(InferredColumnWarning):
        same(ratings.diag.auc(), ratings.diag.auc(case="patient"))


def mean_gap(truth, score):
    return score[truth].mean() - score[~truth].mean()


@pytest.mark.parametrize(
    ("verb", "kept", "options"),
    [
        ("metrics", {"reader": 1}, {"goal": 0.5}),
        ("metrics", {"reader": 1}, {"goal": {"mean_gap": 0.5}}),
        ("compare", {"reader": 1}, {"reference": "A", "margin": 0.1}),
        ("mrmc", {}, {"reference": "A", "margin": 0.1}),
        ("standalone", {"modality": "A"}, {"algorithm": 1, "margin": 0.1}),
    ],
)
def test_a_plain_function_takes_no_margin_or_goal(verb, kept, options):
    with pytest.raises(InputError, match="lower_is_better=True"):
        getattr(STUDY.filter(True, **kept).diag, verb)(metric=mean_gap, **options)
