"""What a report says, warns of and refuses."""

import warnings
from importlib.metadata import version

import polars as pl
import pytest

import dfdiag
from dfdiag import DroppedRowsWarning, InputError, UndefinedWarning
from tests.report.test_contents_designs import ONE, PAIRED, PANEL, REVIEW, case, report
from tests.support import allowing


def told(made, place):
    return " ".join(made.content.sections[place].text)


def test_the_main_sentence_has_the_verb_s_numbers():
    estimate, low, high = ONE.diag.auc().select("estimate", "ci_low", "ci_high").row(0)
    assert told(report("one test"), 1) == f"The AUC was {estimate:.3f} (95% CI {low:.3f}–{high:.3f})."


def test_a_reader_study_is_mrmc_s():
    expected = PANEL.diag.mrmc(metric=["auc", "sensitivity", "specificity"], threshold=1, reference="A")
    assert report("readers").tables["Main result"].equals(expected)


@pytest.mark.parametrize(
    ("design", "words"),
    [
        ("readers", "included 60 cases. By the reference standard there were 30 positive and 30 negative."),
        ("paired", "were applied to the same cases"),
        ("three columns", "included 60 cases"),
        ("unpaired", "were applied to different cases"),
        ("clusters", "31 cases. By the reference standard there were 16 positive and 15 negative. The cases had 60"),
        ("verified", "24 positive, 24 negative and 12 not verified"),
        ("readers' marks", "40 cases: 20 with lesions and 20 without"),
        ("a 2x2 table", "55 cases"),
        ("review", "10 studies, with 248 positive and 521 negative"),
    ],
)
def test_each_case_is_counted_once(design, words):
    assert words in told(report(design), 0)


def test_groups_of_the_same_cases_are_not_added_up():
    assert "included 60 cases." in told(PANEL.diag.report(by="reader"), 0)
    models = PAIRED.rename({"modality": "version"}).diag.report(by="version")
    assert "120" not in told(models, 0)
    assert models.content.sections[0].table["Cases"].to_list() == ["60", "60"]


def test_studies_with_no_names_are_not_added_up():
    made = REVIEW.head(6).drop("study").diag.report()
    assert list(made.tables) == ["Main result"]
    assert made.content.omissions[0].title == "Each study"


def test_whole_curves_have_a_p_value_and_no_estimate():
    assert "are the same gave p = " in told(PAIRED.diag.report(metric="roc", resamples=50), 1)


def test_follow_up_counts_the_censored_apart():
    early = pl.col("years") <= 7
    events, censored = ONE.filter(early, truth=1).height, ONE.filter(pl.col("years") < 7, truth=0).height
    counts = report("follow-up").content.sections[0].table
    assert counts.rows() == [("7", "60", str(events), str(60 - events - censored), str(censored))]


@pytest.mark.parametrize(
    ("design", "named", "absent"),
    [
        ("one test", ["DeLong", "for small samples", "unpublished", f"dfdiag {version('dfdiag')}"], ["MOVER", "Korn"]),
        ("a threshold", ["at 90%", "Wilson's score limits", "Koopman"], ["Mee"]),
        ("paired", ["MOVER", "Tango's score test", "level of 0.025"], ["Holm", "Mee"]),
        ("three columns", ["Holm"], ["Tango"]),
        ("readers", ["Obuchowski and Rockette", "each reader's AUC"], ["MOVER", "Tango"]),
        ("follow-up", ["uncensored"], ["DeLong", "Begg"]),
        ("verified", ["Begg and Greenes", "only on site"], ["DeLong", "Blanche"]),
        ("a 2x2 table", ["Wilson"], ["modifi", "Korn", "Resampling"]),
        ("detector", ["pseudo-case", "Resampling", "Korn"], ["phantom"]),
        ("classes", ["averaged AUC used score limits on a jackknife", "the AUC used score limits on DeLong"], []),
        ("folds", ["Nadeau"], ["DeLong"]),
        ("subgroups", ["Cochran's Q"], []),
        ("review", ["penalized", "Deeks"], ["Clopper"]),
    ],
)
def test_the_methods_name_what_ran_and_nothing_else(design, named, absent):
    methods = report(design).methods
    assert [words for words in [*named, *absent] if words in methods] == named


def test_a_lone_estimate_gets_no_forest():
    assert ["Main result" in report(design).charts for design in ("one test", "detector", "paired")] == [0, 0, 1]


def test_a_verdict_follows_the_verb_s():
    made = report("paired")
    verdicts = made.tables["Main result"]["noninferior"].drop_nulls().to_list()
    assert verdicts == [False, False, True]
    assert ["was shown" in text for text in made.content.sections[1].text[:3]] == verdicts


def test_a_warning_reaches_the_caller_once_and_stays_in_the_report():
    gaps = ONE.with_columns(score=pl.when(case > 3).then("score"))
    with pytest.warns(DroppedRowsWarning) as caught:
        made = gaps.diag.report(missing="drop", threshold=1)
    assert [(str(one.message), one.filename) for one in caught] == [(made.content.warnings[0], __file__)]
    assert "57 cases" in told(made, 0)
    assert made.content.warnings[0] in told(made, 0)


def test_a_silenced_warning_stays_in_the_report():
    with warnings.catch_warnings(action="ignore"):
        made = ONE.filter(truth=1).diag.report()
    assert made.content.warnings
    assert told(made, 1) == "The AUC was undefined."


@pytest.mark.parametrize(
    ("frame", "verb", "arguments"),
    [
        (ONE, "metrics", {"score": "scor"}),
        (ONE, "metrics", {"metric": "acu"}),
        (ONE, "metrics", {"subgroups": "gender"}),
        (ONE, "metrics", {"level": 95}),
        (ONE, "compare", {"margin": 0.1}),
        (PAIRED, "compare", {"reference": "Z"}),
        (PANEL, "mrmc", {"margin": 0.1}),
        (REVIEW, "pool", {"metric": "auc"}),
    ],
)
def test_it_refuses_in_the_verb_s_words(frame, verb, arguments):
    with pytest.raises(InputError) as expected:
        getattr(frame.diag, verb)(**arguments)
    with pytest.raises(InputError) as refusal:
        frame.diag.report(**arguments)
    assert str(refusal.value) == str(expected.value)


def test_it_refuses_what_no_verb_would_use():
    with pytest.raises(InputError, match="no case to report"):
        ONE.clear().diag.report()
    with pytest.raises(InputError, match="takes no threshold="):
        REVIEW.diag.report(threshold=1)
    with pytest.raises(InputError, match="pass by='reader'"):
        PANEL.with_columns(years=case + 1).diag.report(time="years", horizon=20)


@pytest.mark.parametrize("grouped", [PAIRED.group_by("site"), PAIRED.to_pandas().groupby("site")])
def test_a_group_by_is_by(grouped):
    assert told(dfdiag.diag(grouped).report(), 1) == told(report("grouped"), 1)


def test_many_groups_get_a_table_and_no_headline():
    with allowing(UndefinedWarning):
        made = ONE.with_columns(site=case % 7).diag.report(by="site")
    assert "too many estimates" in told(made, 1)


def test_progress_shows_when_asked_for(capsys):
    ONE.diag.report(progress=True)
    assert "report" in capsys.readouterr().err
