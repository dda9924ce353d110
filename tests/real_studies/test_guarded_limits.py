"""The default limits of a reader study, on Van Dyke's ratings."""

from functools import partial

import numpy as np
import polars as pl
import pytest

from dfdiag.inference.intervals import guarded_means
from dfdiag.inference.intervals.score import Score
from tests.support import close, only


@pytest.fixture
def vandyke(study):
    return study("vandyke/ratings").rename({"rating": "score"})


def test_the_test_of_the_difference_is_the_published_one(vandyke, backend):
    table = backend(vandyke).diag.mrmc()
    close([only(table, kind=kind)["p_value"] for kind in ("difference", "global")], [0.05166569] * 2, 5e-9)


@pytest.mark.parametrize(
    ("rows", "options", "expected"),
    [
        (True, {}, [-0.10229940, 0.00035969, 0.05166569, 0.02832496]),
        (pl.col("reader") <= 3, {}, [-0.10484772, 0.02447797, 0.15545203, 0.02827996]),
        (True, {"metric": "sensitivity", "threshold": 3}, [-0.19665399, -0.01751850, 0.02008822, 0.47706621]),
        (pl.col("modality") == 1, {"algorithm": 1}, [-0.05431510, 0.15333345, 0.46241664, 0.00274555]),
    ],
)
def test_values_worked_out_apart_with_more_cautious_constants(rows, options, expected, vandyke, monkeypatch):
    """They have λ = 1/2, a slope that does not fade, and a mean on at most 2ν - 1 degrees of freedom."""

    def mean_df(self, mean, df, alone):
        return np.minimum(np.minimum(df, 2 * mean.reader_df - 1), self._size(mean) - 1)

    monkeypatch.setattr(guarded_means, "Score", partial(Score, unseen=0.5))
    monkeypatch.setattr(guarded_means, "variance_slope", lambda p: (2 * p.estimate - 1) ** 2 / p.effective_size)
    monkeypatch.setattr(guarded_means.GuardedMeans, "_mean_df", mean_df)
    diag = vandyke.filter(rows).diag
    table = (
        diag.standalone(margin=0.1, **options)
        if "algorithm" in options
        else diag.mrmc(reference=2, margin=0.1, **options)
    )
    close(table.select("ci_low", "ci_high", "p_value", "p_noninferior").row(2), expected, 5e-9)
    if rows is True and not options:
        close(table.select("df", "ci_low", "ci_high").row(1), [7, 0.85481705, 0.97724755], 5e-9)
