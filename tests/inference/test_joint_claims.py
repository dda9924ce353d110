"""Goals for the readers' mean, and claims on several endpoints."""

import numpy as np
import polars as pl
import pytest

import dfdiag
from dfdiag import InputError
from tests.support import allowing, close, only, plain, same

PANEL = dfdiag.simulate.ratings(4, 50, 50, auc=(0.8, 0.86))
THREE = dfdiag.simulate.ratings(1, 80, 80, auc=(0.8, 0.84, 0.9)).drop("reader")
ONE = THREE.filter(modality="A").drop("modality")
BOTH = {"metric": ["sensitivity", "specificity"], "threshold": 0.7}


@pytest.mark.parametrize(
    "options",
    [
        *({"limits": name} for name in ("auto", "guarded_t", "t", "logit")),
        *({"method": name} for name in ("dbm", "ustat", "imrmc")),
        *({"metric": name, "threshold": 0.7} for name in ("fpr", "youden", "lr_negative")),
        {"metric": "partial_auc", "fpr": (0, 0.2)},
        {"metric": "mean_score"},
        {"readers": "fixed"},
    ],
    ids=str,
)
def test_a_goal_on_a_means_limit_has_the_tail_as_its_p(options):
    worse = "ci_high" if options.get("metric") in ("fpr", "lr_negative") else "ci_low"
    limit = PANEL.diag.mrmc(**options)[worse][0]
    rows = [PANEL.diag.mrmc(**options, goal=limit + step) for step in (-1e-9, 1e-9)]
    close([row["p_goal"][0] for row in rows], [0.025, 0.025], 1e-6)
    assert {(row["meets_goal"][0], row["p_goal"][0] < 0.025) for row in rows} == {(True, True), (False, False)}
    assert rows[0].filter(pl.col("kind") != "modality").select("goal", "p_goal", "better").unique().rows() == [
        (None,) * 3
    ]


CALLS = {
    "metrics": (THREE, {"goal": 0.55}),
    "compare": (THREE, {"margin": 0.15, "reference": "A"}),
    "mrmc": (PANEL, {"margin": 0.15, "reference": "A", "goal": {"sensitivity": 0.4, "specificity": 0.5}}),
    "standalone": (PANEL.filter(modality="A"), {"margin": 0.2, "goal": 0.5, "algorithm": 1}),
}


@pytest.mark.parametrize("verb", CALLS)
def test_a_joint_claim_is_as_weak_as_its_weakest_endpoint(verb, backend):
    frame, options = CALLS[verb]
    options = options | BOTH | {"threshold": [0.5, 0.7]}
    result = plain(getattr(backend(frame).diag, verb)(**options, joint=True))
    same(result.drop("p_joint", "meets_all"), getattr(frame.diag, verb)(**options))
    claim = [name for name in ("threshold", "kind", "modality", "versus") if name in result.columns]
    p, met = (
        pl.coalesce(pl.col("^p_goal|p_noninferior$")),
        pl.coalesce(pl.col("^meets_goal|noninferior$").exclude("p_noninferior")),
    )
    same(result, result.with_columns(p_joint=p.max().over(claim), meets_all=met.min().over(claim)))
    assert result["p_joint"].drop_nulls().n_unique() > 1


def test_a_metric_without_a_goal_is_no_endpoint():
    goal = {"sensitivity": 0.5, "specificity": 0.5}
    result = ONE.diag.metrics(metric=["auc", *goal], threshold=0.7, goal=goal, joint=True)
    assert result["p_joint"].to_list() == [None, *[result["p_goal"].max()] * 2]


def test_an_endpoint_without_a_verdict_leaves_no_claim():
    sites = pl.concat([ONE.with_columns(site=0), ONE.filter(truth=1).with_columns(site=1)])
    with allowing(dfdiag.DataWarning):
        result = sites.diag.metrics(**BOTH, goal=0.3, by="site", joint=True)
    assert result["meets_goal"].to_list() == [True, True, True, None]
    assert result["meets_all"].to_list() == [True, True, None, None]
    assert result["p_joint"].null_count() == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (BOTH, "several metrics"),
        (BOTH | {"goal": {"sensitivity": 0.5}}, "several metrics"),
        ({"metric": ["auc", "sensitivity"], "threshold": [0.5, 0.7], "goal": 0.5}, "one value of each option"),
    ],
)
def test_an_unclear_joint_claim_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        ONE.diag.metrics(**options, joint=True)


def test_adjusting_counts_a_joint_claim_once(backend):
    tests = THREE.diag.compare(**BOTH, reference="A", margin=0.15, joint=True)
    rows = plain(backend(tests).diag.adjust()).filter(kind="difference")
    least, most = np.unique(rows["p_joint"])
    close(rows["p_noninferior_adjusted"], np.where(rows["p_joint"] == least, 2 * least, max(2 * least, most)))
    assert rows["meets_all"].to_list() == rows["noninferior"].to_list()
    assert rows["meets_all"].to_list() == (rows["p_noninferior_adjusted"] <= 0.025).to_list()


def test_adjusting_leaves_the_claims_of_goals():
    tests = PANEL.diag.mrmc(**BOTH, **CALLS["mrmc"][1], joint=True)
    same(tests.diag.adjust().filter(kind="modality").select(tests.columns), tests.filter(kind="modality"))


def test_an_algorithm_at_the_readers_points_takes_goals():
    options = {"algorithm": 1, "matched": True, "goal": 0.3, "resamples": 50, "joint": True}
    row = only(
        PANEL.filter(modality="A").diag.standalone(**BOTH, **options),
        metric="specificity",
        kind="modality",
        modality="1",
    )
    assert row["meets_goal"] == (row["ci_low"] > 0.3) and row["p_joint"] >= row["p_goal"]


def test_the_claims_go_into_a_table_and_a_chart_from_a_file(backend):
    tests = PANEL.diag.mrmc(**BOTH, reference="A", scale="ratio", margin=0.8, goal=0.5, joint=True)
    saved = backend(pl.read_csv(tests.write_csv().encode()))
    table, row = plain(saved.diag.table(percent=True)), only(tests, metric="sensitivity", kind="ratio")
    assert table["Sensitivity, % (95% CI)"][2].startswith(f"{row['estimate']:.3f} (")
    assert table["Specificity, p for the goal"][0] != "–" and table.columns[-2:] == ["joint p", "joint verdict"]
    chart = saved.diag.plot().to_dict()
    drawn = [point for rows in chart["datasets"].values() for point in rows]
    assert {(point["label"], point["x"]) for point in drawn if point["role"] == "rule"} == {
        ("goal", 0.5),
        ("margin", 0.8),
    }
    assert {"role": "null", "x": 1.0} in drawn and "joint claim" in str(drawn)
