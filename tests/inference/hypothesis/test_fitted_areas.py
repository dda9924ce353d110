"""A difference of fitted areas, against fits without each case."""

import numpy as np
import polars as pl

import dfdiag
from tests.support import close, only, plain, same

PAIRED = dfdiag.simulate.ratings(1, 25, 25, auc=(0.75, 0.85), levels=5, seed=3).drop("reader")
FITTED = {"metric": "binormal_auc"}


def test_fitted_areas_take_mover_with_the_jackknifes_correlation(backend):
    without = pl.concat(PAIRED.filter(pl.col("case") != case).with_columns(left=case) for case in set(PAIRED["case"]))
    areas = without.diag.metrics(**FITTED, by=["modality", "left"], interval=None)["estimate"].to_numpy()
    r = np.corrcoef(areas.reshape(2, -1))[0, 1]
    a, b = PAIRED.diag.metrics(**FITTED).to_dicts()
    result = plain(backend(PAIRED).diag.compare(**FITTED))
    row, (x, y) = only(result, kind="difference"), (a["estimate"] - a["ci_low"], b["ci_high"] - b["estimate"])
    assert row["method"] == "score"
    close(result["ci_low"][:2], [a["ci_low"], b["ci_low"]])
    close(row["se"] ** 2, a["se"] ** 2 + b["se"] ** 2 - 2 * r * a["se"] * b["se"], 1e-7)
    close(row["ci_low"], row["estimate"] - max(np.sqrt(x * x + y * y - 2 * r * x * y), 1.959964 * row["se"]), 1e-6)


def test_a_study_of_other_cases_has_no_correlation_whatever_else_is_in_the_frame():
    apart = PAIRED.with_columns(pl.col("case") + 100 * (pl.col("modality") == "B"))
    alone = apart.diag.compare(**FITTED)
    close(alone["se"][2], np.hypot(*alone["se"][:2]))
    both = pl.concat([PAIRED.with_columns(study=0), apart.with_columns(study=1)]).diag.compare(**FITTED, by="study")
    same(both.filter(study=1).drop("study"), alone, 1e-7)
