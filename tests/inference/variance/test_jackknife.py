"""The jackknife of calibration and of a mean of areas, against really leaving each case out."""

from operator import methodcaller

import numpy as np
import polars as pl
import pytest

from dfdiag import DataWarning
from dfdiag.accessor.request import Request
from dfdiag.inference.core.averages import MacroAverage, MeanOfAreas, sample_of
from dfdiag.inference.core.evaluation import Evaluation
from dfdiag.inference.core.sample import Sample
from dfdiag.inference.core.settings import Settings
from dfdiag.inference.variance.jackknife import shifts
from dfdiag.metrics.statistics import OfTally
from tests.support import allowing, close

LABELS = {"truth": list("abcd"), "score": list("pqrs")}
MEASURES = [
    {"metric": ["calibration_slope", "calibration_intercept"]},
    {"metric": "ece", "bins": [1, 3, 10, 50]},
    {"metric": "ece", "bins": [1, 10], "binning": "uniform"},
]


def risks(seed, n_rows, decimals, rows_per_case):
    rng, case = np.random.default_rng(seed), np.arange(n_rows) // rows_per_case
    risk = 1 / (1 + np.exp(-rng.normal(-1, 1.5, n_rows)))
    columns = {"case": case, "truth": rng.random(n_rows) < risk**0.8, "score": risk.round(decimals)}
    return pl.DataFrame(columns | {"site": case % 2, "copies": case % 3, "share": 1 + case % 4 / 3})


def evaluations(frame, options):
    study, measures = Request.of(frame, options).study()
    for measure in measures:
        sample = Sample(study, measure.items(study), by_case=study.clustered or study.sampled)
        yield Evaluation(sample, measure, Settings())


@pytest.mark.parametrize("roles", [{}, {"weight": "copies"}, {"weight": "share", "weight_type": "sampling"}])
@pytest.mark.parametrize(
    ("n_rows", "decimals", "rows_per_case"), [(3, 9, 1), (12, 1, 1), (22, 9, 1), (60, 1, 3), (300, 2, 4), (242, 9, 1)]
)
def test_each_shift_is_that_of_really_dropping_the_case(n_rows, decimals, rows_per_case, roles):
    frame = risks(n_rows, n_rows, decimals, rows_per_case)
    with allowing(DataWarning):
        for options in MEASURES:
            for evaluation in evaluations(frame, options | roles | {"by": "site"}):
                quick = shifts(evaluation)
                evaluation.statistic = OfTally(function=evaluation.statistic.function)
                close(quick, shifts(evaluation), 1e-11)


@pytest.mark.parametrize("options", MEASURES)
def test_no_case_of_a_large_sample_is_worked_out_anew(options):
    for evaluation in evaluations(risks(0, 5000, 9, 2), options):
        assert np.isfinite(evaluation.statistic.without(evaluation.sample.dropping(), evaluation.measure.options)).all()


@pytest.mark.parametrize("ties", ["half", "zero"])
@pytest.mark.parametrize(("n_rows", "decimals"), [(8, 0), (90, 0), (90, 9)])
def test_a_mean_of_areas_moves_as_the_areas_do(n_rows, decimals, ties):
    rng = np.random.default_rng(n_rows)
    truth = rng.random((n_rows, 4)) < [0, 0.1, 0.3, 0.6]
    frame = pl.DataFrame(np.hstack([truth, rng.normal(truth).round(decimals)]), list("abcdpqrs"))
    options = {"metric": "auc", "average": "macro", "by": "site", "ties": ties}
    with allowing(DataWarning):
        request = Request.of(frame.with_columns(site=np.arange(n_rows) % 2), options | LABELS)
        study, (measure,) = request.study()
        quick, plain = (
            kind(study, sample_of(study, measure, by_case=True), measure, Settings())
            for kind in (MeanOfAreas, MacroAverage)
        )
    for read in (lambda average: average.estimate, shifts, methodcaller("sizes"), methodcaller("class_shares")):
        close(read(quick), read(plain), 1e-12)
