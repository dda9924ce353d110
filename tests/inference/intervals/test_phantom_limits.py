"""The Bayesian bootstrap with phantom cases."""

import numpy as np
import polars as pl
import pytest
from scipy import optimize, stats

import dfdiag
from dfdiag import WithheldWarning
from tests.support import close, only, plain, same, shuffled

PERFECT = pl.DataFrame({"truth": [0] * 45 + [1] * 45, "score": np.linspace(0.02, 0.98, 90), "located": True})
STUDY = dfdiag.simulate.ratings(2, 30, 20).with_columns(score=1 / (1 + (-pl.col("score")).exp()))
OF_CURVES = [
    {"metric": "partial_auc", "fpr": (0, 0.2)},
    {"metric": "sensitivity_at_specificity", "specificity": 0.9},
    {"metric": "specificity_at_sensitivity", "sensitivity": 0.9},
    {"metric": "average_precision"},
]


@pytest.mark.parametrize(("hits", "total"), [(3, 20), (19, 20)])
def test_a_rate_has_the_mid_p_limits(hits, total):
    def limit(tail):
        return optimize.brentq(
            lambda p: stats.binom.sf(hits, total, p) + stats.binom.pmf(hits, total, p) / 2 - tail, 0, 1
        )

    table = pl.DataFrame({"tp": [hits], "fn": [total - hits], "fp": [5], "tn": [5]})
    found = only(table.diag.metrics(metric="sensitivity", interval="phantom", resamples=100_000))
    close([found["ci_low"], found["ci_high"]], [limit(0.025), limit(0.975)], 0.003)


@pytest.mark.parametrize("options", [*OF_CURVES, {"metric": "pcl", "fpr": 0.2}], ids=lambda o: o["metric"])
def test_a_perfect_sample_has_limits_with_width(options, backend):
    found = only(backend(PERFECT).diag.metrics(**options, resamples=199))
    assert found["interval"] == "phantom"
    assert 0 < found["ci_low"] < 0.99 * found["estimate"]
    close(found["ci_high"], found["estimate"])


@pytest.mark.parametrize("options", [*OF_CURVES, {"metric": "brier"}], ids=lambda o: o["metric"])
def test_a_group_rests_on_its_own_rows_in_any_order(options):
    together = STUDY.diag.compare(**options, by="reader", resamples=99).filter(reader=2)
    same(shuffled(STUDY.filter(reader=2)).diag.compare(**options, by="reader", resamples=99), together)


@pytest.mark.parametrize("options", OF_CURVES, ids=lambda o: o["metric"])
def test_a_verdict_turns_at_the_limit(options):
    one, options = STUDY.filter(reader=1), options | {"resamples": 199}
    row = only(one.diag.compare(**options, reference="B"), kind="difference")
    assert (row["p_value"] <= 0.05) == (not row["ci_low"] <= 0 <= row["ci_high"])
    for step in (-1e-9, 1e-9):
        tested = only(one.diag.compare(**options, reference="B", margin=step - row["ci_low"]), kind="difference")
        assert tested["noninferior"] == (step > 0)


def test_a_rare_class_is_in_every_draw():
    """A bootstrap of these cases would lose both positives in an eighth of its resamples, and warn."""
    rare = pl.DataFrame({"truth": [i in (30, 38) for i in range(40)], "score": range(40)})
    found = only(rare.diag.metrics(metric="average_precision"))
    assert 0 < found["ci_low"] < found["estimate"] < found["ci_high"] <= 1


def test_scores_that_are_all_alike_give_a_mean_no_limits():
    with pytest.warns(WithheldWarning, match="the same however the cases are weighted"):
        found = only(pl.DataFrame({"score": [0.3] * 9}).diag.metrics(metric="mean_score", resamples=99))
    assert found["ci_low"] is None


def test_worked_limits_of_a_partial_area_and_of_clustered_regions(study):
    """To 3% of their width."""
    area = study("asah/ratings").diag.metrics(
        "outcome", "s100b", positive="Poor", metric="partial_auc", fpr=(0, 0.2), resamples=10_000
    )
    close(plain(area).select("ci_low", "ci_high").row(0), [0.0474, 0.1127], 0.0018)
    regions = study("roi/ratings").filter(modality=1, reader=1)
    youden = regions.diag.metrics(
        "truth", "rating", unit="region", metric="youden", threshold=1, interval="phantom", resamples=10_000
    )
    close(plain(youden).select("ci_low", "ci_high").row(0), [0.514, 0.724], 0.004)
