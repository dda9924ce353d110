"""An algorithm against readers who share no scale with it."""

import numpy as np
import polars as pl
import pytest

import dfdiag
from dfdiag import InputError
from tests import oracles
from tests.support import close, only, plain, same

PANEL = dfdiag.simulate.ratings(4, 25, 20, auc=0.75).select(
    "case", "truth", who=pl.col("reader").cast(pl.String).replace("4", "ai"), score=pl.col("score").round(1)
)
CUTS = {"1": 0.2, "2": 0.6, "3": 0.4}
OPTIONS = {"algorithm": "ai", "reader": "who"}


def test_each_reader_has_a_threshold(backend):
    cuts = CUTS | {"ai": 0.9}
    called = PANEL.with_columns(pl.col("score") >= pl.col("who").replace_strict(cuts))
    found = plain(backend(PANEL).diag.standalone(**OPTIONS, metric="sensitivity", threshold=cuts))
    same(found.drop("threshold"), called.diag.standalone(**OPTIONS, metric="sensitivity"))


def gaps(frame, rate):
    other = "specificity" if rate == "sensitivity" else "sensitivity"
    points = frame.filter(pl.col("who") != "ai").diag.confusion(by="who", threshold=CUTS)
    curve = frame.filter(who="ai").diag.metrics
    own = [curve(metric=f"{rate}_at_{other}", interval=None, **{other: at})["estimate"].item() for at in points[other]]
    return np.array(own) - points[rate].to_numpy()


@pytest.mark.parametrize("rate", ["sensitivity", "specificity"])
def test_the_algorithm_is_read_at_each_readers_point_and_that_point_varies_too(rate, backend):
    classical = {"covariance": "jackknife", "limits": "t"}
    found = backend(PANEL).diag.standalone(**OPTIONS, metric=rate, threshold=CUTS, matched=True, **classical)
    assert plain(found)["modality"].to_list() == ["ai", "readers", "ai"]
    covariance = oracles.jackknife_covariance(
        lambda case: gaps(PANEL.filter(pl.col("case") != case), rate), range(1, 46)
    )
    between, row = max(covariance[~np.eye(3, dtype=bool)].mean(), 0), only(found, kind="difference")
    close([row["estimate"], row["se"] ** 2], [gaps(PANEL, rate).mean(), gaps(PANEL, rate).var(ddof=1) / 3 + between])


def test_readers_calls_need_no_threshold_in_a_wide_frame(backend):
    wide = PANEL.pivot("who", values="score").with_columns(pl.col(name) >= cut for name, cut in CUTS.items())
    options = {"algorithm": "ai", "metric": "sensitivity", "matched": True}
    found = backend(wide).diag.standalone("truth", [*CUTS, "ai"], scores_as="reader", **options)
    same(found, PANEL.diag.standalone(reader="who", threshold=CUTS, **options).drop("threshold"))


@pytest.mark.parametrize(("options", "message"), [({}, "no meaning for 'auc'"), ({"metric": "fnr"}, "not 0/1 calls")])
def test_what_has_no_operating_point_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        PANEL.diag.standalone(**OPTIONS, matched=True, **options)


def test_matched_points_are_bootstrapped_and_random_readers_are_no_surer_than_fixed_ones():
    options = {**OPTIONS, "metric": "sensitivity", "threshold": CUTS, "matched": True, "resamples": 200}
    panel = PANEL.with_columns(pl.col("score") + pl.col("case") * 7 % 45 / 1000)  # no ties
    default = panel.diag.standalone(**options)
    assert set(default["limits"]) == {"score"}
    same(default, panel.diag.standalone(**options, covariance="bootstrap", limits="score"))
    random, fixed = (
        panel.diag.standalone(**options, covariance="bootstrap", limits="t", readers=readers)["se"].to_numpy()
        for readers in ("random", "fixed")
    )
    assert (fixed > random).any()
    # A step rises over the diseased cases that score between two normal ones.
    normal, diseased = (panel.filter(who="ai", truth=truth)["score"].to_numpy() for truth in (0, 1))
    calls = [(panel.filter(who=who, truth=0)["score"] >= cut).sum() for who, cut in CUTS.items()]
    ends = [np.sort(normal)[::-1][[count, count - 1]] for count in calls]
    step = np.mean([((low < diseased) & (diseased < high)).mean() for low, high in ends])
    assert step > 0
    close(default["se"], np.hypot(np.maximum(random, fixed), [step, 0, step]))


@pytest.mark.parametrize("options", [{}, {"metric": "partial_auc", "fpr": (0, 0.2)}], ids=str)
def test_the_curve_of_readers_who_say_yes_or_no_is_not_set_against_scores(options, backend):
    calls = PANEL.with_columns(score=pl.when(who="ai").then("score").otherwise(1.0 + (pl.col("score") > 0.4)))
    with pytest.raises(InputError, match="Pass matched=True"):
        backend(calls).diag.standalone(**OPTIONS, **options)
    assert len(backend(PANEL.with_columns(pl.col("score") > 0.4)).diag.standalone(**OPTIONS, **options)) == 3


def test_the_method_that_standalone_shows_can_be_passed_back():
    ratings = dfdiag.simulate.ratings().filter(modality="A")
    (method,) = ratings.diag.standalone(algorithm=1)["method"].unique()
    means = ratings.diag.auc(by="reader")["estimate"]
    close(ratings.diag.standalone(algorithm=1, method=method)["estimate"][-1], means[0] - means[1:].mean())
    with pytest.raises(dfdiag.InputError, match="method='dbm'"):
        ratings.diag.standalone(algorithm=1, method="dbm")
