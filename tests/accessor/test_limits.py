"""Sizes that no memory holds are refused at once, and the calls that take no frame share `backend=`."""

import pandas as pd
import polars as pl
import pytest

import dfdiag
from dfdiag import InputError

HUGE = 10**10
STUDY = dfdiag.simulate.ratings(2, 10, 10)
RISKS = STUDY.with_columns(score=pl.col("score").rank() / 100)


@pytest.mark.parametrize(
    "call",
    [
        lambda: STUDY.diag.auc(interval="bootstrap", resamples=HUGE),
        lambda: STUDY.diag.roc().diag.cutoff(validate=True, resamples=HUGE),
        lambda: RISKS.diag.calibration(bins=HUGE),
        lambda: RISKS.diag.metrics(metric="ece", bins=HUGE),
        lambda: dfdiag.plan.power("auc", expected=0.8, goal=0.7, n_cases=HUGE**3),
        lambda: dfdiag.simulate.ratings(n_normal=HUGE),
        lambda: dfdiag.simulate.ratings(10**5, 10**5, 10**5),
        lambda: dfdiag.simulate.ratings(HUGE, 0, 0),
        lambda: dfdiag.simulate.ratings(levels=HUGE),
        lambda: dfdiag.simulate.marks(n_diseased=HUGE),
        lambda: dfdiag.simulate.marks(max_lesions=HUGE),
        lambda: dfdiag.simulate.marks(false_marks=HUGE),
    ],
)
def test_a_size_past_its_limit_is_refused(call):
    with pytest.raises(InputError, match=r"past the limit of 1[,0]+"):
        call()


@pytest.mark.parametrize(("name", "kind"), [("polars", pl.DataFrame), ("pandas", pd.DataFrame)])
def test_calls_with_no_frame_take_the_same_backend(name, kind, tmp_path):
    STUDY.write_csv(tmp_path / "study.csv")
    frames = [
        dfdiag.read_study(tmp_path / "study.csv", backend=name),
        dfdiag.simulate.ratings(backend=name),
        *dfdiag.simulate.marks(backend=name),
        dfdiag.plan.sample_size("auc", expected=0.8, goal=0.7, backend=name),
        dfdiag.plan.power("auc", expected=0.8, goal=0.7, n_cases=100, backend=name),
    ]
    assert {type(frame) for frame in frames} == {kind}
