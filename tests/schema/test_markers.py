"""A score goes with its own truth, and a cutoff with its own marker."""

import io

import pandas as pd
import polars as pl
import pytest

import dfdiag
from dfdiag import InputError
from dfdiag.schema.ratings.pairing import paired_scores
from tests.support import plain, same

TRAIN = pl.DataFrame({"truth": [0, 0, 1, 1], "psa": [1.0, 2, 3, 4], "mri": [10.0, 20, 30, 40]})
TEST = TRAIN.with_columns(psa=pl.Series([1.0, 3, 2, 4]))


@pytest.mark.parametrize(
    ("truths", "scores", "expected"),
    [
        ("y_a y_b", "p_b p_a", "p_a p_b"),
        ("ya yb", "pb pa", "pa pb"),
        ("Edema Mass", "mass_prob pred_edema", "pred_edema mass_prob"),
        ("y1 y2 y10", "p01 p10 p02", "p01 p02 p10"),
        (
            "effusion pleural_effusion mass",
            "p_pleural_effusion massScore p_effusion",
            "p_effusion p_pleural_effusion massScore",
        ),
        ("cancer fracture", "second first", "second first"),
        ("y_a y_b", "p_a other", "p_a other"),
        ("y_a y_b", "p_b p_b", "p_b p_b"),
    ],
)
def test_names_that_show_the_pairs_decide(truths, scores, expected):
    assert paired_scores(truths.split(), scores.split()) == expected.split()


def test_two_selectors_are_paired_by_name_and_crossed_names_are_refused(backend):
    frame = backend(pl.DataFrame({"y_a": [0, 0, 1, 1], "y_b": [1, 1, 0, 0], "p_b": [4, 2, 3, 1], "p_a": [1, 2, 3, 4]}))
    found = frame.diag.auc(pl.selectors.starts_with("y_"), pl.selectors.starts_with("p_"), interval=None)
    assert plain(found).select("label", "estimate").rows() == [("y_a", 1), ("y_b", 0.75)]
    with pytest.raises(InputError, match="'y_b' would go with 'other', but it is named like 'p_b'"):
        backend(plain(frame).rename({"p_a": "other"})).diag.auc(["y_a", "y_b"], ["p_b", "other"])


@pytest.mark.parametrize("chosen_on", ["psa", ["psa"]])
@pytest.mark.parametrize("point", [lambda curve: curve.diag.cutoff(), lambda curve: curve.diag.at(fpr=0)])
def test_a_cutoff_serves_its_own_marker_on_new_data_and_no_other(chosen_on, point, backend):
    saved = plain(point(backend(TRAIN).diag.roc(score=chosen_on))).write_csv()
    cut, test = backend(pl.read_csv(io.StringIO(saved))), backend(TEST)
    same(test.diag.confusion(score="psa", threshold=cut), test.diag.confusion(score="psa", threshold=3))
    for other in ("mri", pl.col("mri"), ["psa", "mri"]):
        with pytest.raises(InputError, match="mri"):
            test.diag.metrics(score=other, metric="sensitivity", threshold=cut)


def test_a_column_passed_as_a_series_is_still_its_marker(backend):
    cut, test = TRAIN.diag.roc(score="psa").diag.cutoff(), backend(TEST)
    for other in (test["mri"], [test["psa"], test["mri"]]):
        with pytest.raises(InputError, match=r"chosen for 'psa'.*not for 'mri'"):
            test.diag.confusion(score=other, threshold=cut)
    with pytest.raises(InputError, match="not for 'mri'"):
        TEST.to_pandas().diag.confusion(score=pd.col("mri"), threshold=cut)
    same(test.diag.confusion(score=test["psa"], threshold=cut), test.diag.confusion(score="psa", threshold=3))
    # Arithmetic keeps a Series' name, and may make any marker of it.
    assert plain(test.diag.confusion(score=test["mri"] / 10, threshold=cut))["tp"].item() == 2


def test_a_marker_under_another_name():
    cut, renamed = TRAIN.diag.roc(score="psa").diag.cutoff(), TEST.rename({"psa": "PSA 2024"})
    expected = TEST.diag.confusion(score="psa", threshold=3)
    assert cut.columns[-1] == "score_column"
    # A frame without the cutoff's marker does not show whether it was renamed or is another.
    for frame, score in ((renamed, "PSA 2024"), (TEST.drop("psa"), "mri")):
        with pytest.raises(InputError, match=r"chosen for 'psa'.*drop that column"):
            frame.diag.confusion(score=score, threshold=cut)
    same(renamed.diag.confusion(score="PSA 2024", threshold=cut.drop("score_column")), expected)
    same(TEST.diag.confusion(score=TEST["psa"].to_numpy(), threshold=cut), expected)


def test_a_modalitys_cutoff_is_refused_for_another(backend):
    study = dfdiag.simulate.ratings(1, 31, 47)
    first, second = (backend(study.filter(modality=name)) for name in "AB")
    cut = first.diag.roc().diag.cutoff()
    assert plain(first.diag.confusion(by=[], threshold=cut))["tp"].item() == plain(cut)["tp"].item()
    with pytest.raises(InputError, match="chosen for the modality 'A', and the frame holds 'B'"):
        second.diag.confusion(by=[], threshold=cut)
