"""Estimates by time window: goals, and windows with no data."""

from datetime import date, timedelta

import polars as pl
import pytest

from tests.charts.picture import Picture


def estimates(dates, **more):
    return pl.DataFrame({"when": dates, "metric": "auc", "estimate": 0.8, "ci_low": 0.7, "ci_high": 0.9, **more})


def days(*numbers):
    return [date(2025, 1, 6) + timedelta(number) for number in numbers]


@pytest.mark.parametrize(
    ("dates", "runs"),
    [
        ([date(2025, month, 1) for month in (1, 2, 3, 6, 7)], [2, 3]),
        ([date(2025, month, 1) for month in (1, 4, 7, 10)], [4]),
        ([date(2025, 1, 31), date(2025, 2, 28), date(2025, 4, 30), date(2025, 5, 31)], [2, 2]),
        (days(0, 7, 14, 28, 35), [2, 3]),
        (days(0, 9, 20, 28, 41), [5]),
    ],
)
def test_the_line_breaks_at_a_window_with_no_data(dates, runs, backend):
    panel = Picture(backend(estimates(dates)).diag.plot()).panel
    assert sorted(len(line) for _, line in panel.curves()) == runs


def test_a_window_on_its_own_keeps_its_limits():
    panel = Picture(estimates([date(2025, month, 1) for month in (1, 2, 4)]).diag.plot()).panel
    (bar,) = panel.marks["rule"]
    assert bar["at"][0] == 1 and bar["y"] != bar["y2"]


def test_a_goal_is_ruled_and_named():
    panel = Picture(estimates(days(0, 7), goal=0.8).diag.plot()).panel
    (rule,) = panel.marks["rule"]
    assert rule["at"][1] == panel.curves()[0][1][0, 1] and panel.words == ["goal"]
