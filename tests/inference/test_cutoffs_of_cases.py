"""Cutoffs chosen on the ratings, where whole cases can be resampled."""

import numpy as np
import polars as pl
import pytest

import dfdiag
from dfdiag import InputError, WithheldWarning
from tests.support import close, only, same, shuffled

STUDY, ASKED = dfdiag.simulate.ratings(n_readers=2), {"validate": True, "resamples": 300}
ONE = dfdiag.simulate.ratings(n_readers=1).filter(modality="A").select("case", "truth", "score")
VALIDATED = ["threshold_low", "threshold_high", "sensitivity_corrected", "specificity_corrected"]


@pytest.mark.parametrize("roles", [{}, {"direction": "lower"}, {"by": ["reader", "modality"]}])
def test_independent_rows_give_what_their_curve_does(backend, roles):
    ratings = backend(STUDY)
    same(ratings.diag.cutoff(**ASKED, **roles), ratings.diag.roc(**roles).diag.cutoff(**ASKED))


def test_copies_of_a_case_add_nothing(backend):
    once = ONE.diag.cutoff(validate=True).row(0, named=True)
    copied = shuffled(pl.concat([ONE] * 5)).rename({"case": "eye_of"})
    found = pl.DataFrame(backend(copied).diag.cutoff(validate=True, case="eye_of")).row(0, named=True)
    close([found[name] for name in VALIDATED[:2]], [once[name] for name in VALIDATED[:2]], 0.1)
    close([found[name] for name in VALIDATED[2:]], [once[name] for name in VALIDATED[2:]], 0.007)


def test_each_score_column_is_resampled_by_its_own_rows():
    rows = ONE.with_columns(case=np.arange(100) % 40, z=pl.col("score").round(), a="score").drop("score")
    both = rows.diag.cutoff(score=["z", "a"], **ASKED)
    for name in "za":
        same(both.filter(modality=name).select(VALIDATED), rows.diag.cutoff(score=name, **ASKED).select(VALIDATED))
    assert both.select(VALIDATED).null_count().sum_horizontal().item() == 0


def test_what_cannot_be_resampled_names_the_call_that_can():
    with pytest.warns(WithheldWarning, match=r"ratings.diag.cutoff\(validate=True, case="):
        pl.concat([ONE] * 2).diag.roc().diag.cutoff(**ASKED)
    with pytest.warns(WithheldWarning, match="pool several readings"):
        assert only(STUDY.diag.cutoff(by=[], **ASKED)[:1])["threshold_low"] is None
    with pytest.raises(InputError, match="takes only by="):
        ONE.diag.roc().diag.cutoff(case="case")
