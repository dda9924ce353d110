import math

import numpy as np
import polars as pl
import pytest

from tests.charts.picture import Picture
from tests.inference.cohorts.test_concordance import cohort
from tests.support import close

FOLLOWED, SCORES = {"time": "time", "horizon": [2, 3, 6], "censored": 0, "positive": 1}, ["score", "other"]


@pytest.fixture(scope="module")
def followed():
    return cohort(0, 200).with_columns(risk=(pl.col("score") + 5) / 14)


def drawn(chart, *fields):
    return [row[field] for row in chart.data["values"] if row["role"] == "line" for field in fields]


def test_estimates_run_against_the_horizon_with_their_limits(followed, backend):
    estimates = followed.diag.auc("truth", SCORES, **FOLLOWED)
    chart = backend(estimates).diag.plot()
    picture = Picture(chart)
    assert {*picture.legend} == {*SCORES} and {*picture.texts("axis-title")} == {"Horizon", "AUC"}
    assert picture.texts("title-text") == ["Bars: 95% CI"]
    rows = np.reshape(drawn(chart, "x", "y", "low", "high"), (-1, 4))
    assert sorted(map(tuple, rows)) == sorted(estimates.select("horizon", "estimate", "ci_low", "ci_high").rows())
    # No bar hides another.
    assert len({bar["x"] for bar in picture.panel.marks["rule"]}) == 6


def test_a_comparison_draws_its_differences_beside_zero(followed):
    tests = followed.diag.compare("truth", SCORES, metric="concordance", reference="score", **FOLLOWED)
    chart = tests.diag.plot()
    picture = Picture(chart)
    close(drawn(chart, "y"), tests.filter(kind="difference")["estimate"])
    assert "Difference in Uno's C" in picture.texts("axis-title") and "other − score" in picture.texts("title-text")[0]
    assert [row["y"] for row in chart.data["values"] if row["role"] == "guide"] == [0]


def test_each_metric_has_a_panel_and_a_scale(followed):
    chart = followed.diag.metrics("truth", "risk", metric=["auc", "brier"], **FOLLOWED).diag.plot()
    panels = Picture(chart).panels
    assert [panel.header for panel in panels] == ["AUC", "Brier score"]
    assert chart.to_dict()["resolve"]["scale"] == {"y": "independent"}


@pytest.mark.parametrize(
    ("asked", "options"),
    [({"horizon": 3}, {}), ({"horizon": [3, math.inf]}, {}), ({"goal": 0.5}, {}), ({}, {"color": "horizon"})],
)
def test_a_forest_remains_for_what_a_line_cannot_show(followed, asked, options):
    chart = followed.diag.metrics(metric="harrell_c", **FOLLOWED | asked).diag.plot(**options)
    assert Picture(chart).texts("axis-title") == ["Harrell's C"]


def test_curves_take_a_colour_for_each_horizon_and_risks_a_panel(followed):
    assert len(Picture(followed.diag.roc(**FOLLOWED).diag.plot()).panel.curves()) == 3
    for verb in (followed.diag.calibration, followed.diag.decision_curve):
        panels = Picture(verb("truth", "risk", **FOLLOWED | {"horizon": [3, 6]}).diag.plot()).panels
        assert [panel.header for panel in panels] == ["Horizon 3", "Horizon 6"]


def test_a_table_shows_even_a_single_horizon(followed):
    assert followed.diag.auc(**FOLLOWED | {"horizon": 3}).diag.table()["horizon"].to_list() == ["3"]
