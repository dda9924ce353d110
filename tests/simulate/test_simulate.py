import numpy as np
import pandas as pd
import polars as pl
import pytest

import dfdiag
from tests.support import close, same


def mean_areas(estimates):
    return estimates.group_by("modality", maintain_order=True).agg(pl.mean("estimate"))["estimate"]


def test_ratings_have_their_true_areas():
    areas = [
        mean_areas(dfdiag.simulate.ratings(100, 200, 200, auc=(0.6, 0.9), seed=s).diag.auc(interval=None))
        for s in range(30)
    ]
    close(np.mean(areas, axis=0), [0.6, 0.9], 0.006)


@pytest.mark.parametrize("metric", ["afroc", "wafroc"])
def test_marks_have_their_true_areas(metric):
    studies = (dfdiag.simulate.marks(40, 200, 200, afroc=(0.6, 0.85), seed=seed) for seed in range(20))
    areas = [mean_areas(marks.diag.match(truth).diag.metrics(metric=metric, interval=None)) for marks, truth in studies]
    close(np.mean(areas, axis=0), [0.6, 0.85], 0.006)


def test_a_seed_gives_one_study_on_either_backend():
    in_pandas = dfdiag.simulate.ratings(seed=4, backend="pandas")
    assert isinstance(in_pandas, pd.DataFrame)
    same(in_pandas, dfdiag.simulate.ratings(seed=4))
    for one, other in zip(dfdiag.simulate.marks(seed=4, backend="pandas"), dfdiag.simulate.marks(seed=4), strict=True):
        same(one, other)
    assert not dfdiag.simulate.ratings(seed=5).equals(dfdiag.simulate.ratings(seed=4))


def test_an_area_out_of_reach_is_refused():
    with pytest.raises(dfdiag.InputError, match="afroc= must lie between"):
        dfdiag.simulate.marks(afroc=0.99, found=0.5)
