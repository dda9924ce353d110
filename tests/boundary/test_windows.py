"""Groupers and time windows give the groups that their own library gives."""

import numpy as np
import pandas as pd
import polars as pl
import polars.selectors as cs
import pytest

from dfdiag import DroppedRowsWarning, InputError
from tests.support import same

RNG = np.random.default_rng(0)
LOG = pd.DataFrame({"site": ["a", "b"] * 30, "truth": 1, "score": RNG.integers(0, 2, 60)}, RNG.integers(0, 9, 60))
LOG["day"] = pd.Timestamp("2024-01-31") + pd.to_timedelta(RNG.integers(0, 900, 60) + (LOG["site"] == "b") * 50, "h")


def check(grouped, expected=None, **arguments):
    """Compare the true positives of each group with pandas' own sums, leaving out its empty windows."""
    column = (grouped if expected is None else expected)["score"]
    sums = column.sum()[column.count() > 0]
    found = grouped.diag.confusion(threshold=1, **arguments)
    assert found.set_index(list(found.columns[: sums.index.nlevels]))["tp"].to_dict() == sums.to_dict()


@pytest.mark.parametrize("options", [{"key": "site"}, {"key": "day"}, {"key": "day", "freq": "W"}, {"level": 0}])
def test_an_array_follows_the_callers_rows_under_a_grouper_that_sorts(options):
    grouper = pd.Grouper(sort=True, **options)
    # One Grouper serves several frames, of which one is in order already.
    frames = [LOG, LOG.sort_values(options["key"]) if "key" in options else LOG.sort_index(), LOG[::-1]]
    for frame, grouped in [(frame, frame.groupby(grouper)) for frame in frames]:
        expected, scores = frame.groupby(pd.Grouper(**options)), frame["score"].to_numpy()
        check(grouped, expected, score=scores)
        check(grouped[["truth", "score"]], expected, score=frame["score"])
        assert (
            grouped.diag.confusion(score=[scores], threshold=1)["tp"].tolist()
            == expected["score"].sum().sort_index().tolist()
        )


@pytest.mark.parametrize("options", [{}, {"closed": "right", "label": "right"}])
@pytest.mark.parametrize("rule", ["3D", "7h", "2W", "2MS", "D", "ME"])
def test_windows_start_anew_in_each_group(rule, options):
    indexed = LOG.set_index("day").groupby("site").resample(rule, **options)
    check(indexed)
    check(LOG.groupby("site").resample(rule, on="day", **options), indexed, score=LOG["score"].to_numpy())
    check(indexed[["truth", "score"]], indexed)


@pytest.mark.parametrize("origin", ["start", "end", "epoch"])
def test_windows_keep_their_origin_and_zone(origin):
    check(LOG.set_index("day").tz_localize("Europe/Paris").groupby("site").resample("50h", origin=origin))


def test_columns_may_be_chosen_from_a_resampler():
    for windows in (LOG.resample("3D", on="day"), LOG.set_index("day").resample("3D")):
        check(windows[["truth", "score"]], windows)
        check(windows[["truth"]], windows, score=LOG["score"].to_numpy())


def test_a_row_without_a_date_is_in_no_window():
    frame = LOG.assign(day=LOG["day"].mask(np.arange(60) == 7))
    rest = frame.dropna().set_index("day")
    with pytest.warns(DroppedRowsWarning):
        check(frame.resample("3D", on="day")[["truth", "score"]], rest.resample("3D"))
    with pytest.warns(DroppedRowsWarning):
        check(frame.groupby("site").resample("3D", on="day"), rest.groupby("site").resample("3D"))


def test_by_takes_a_grouper():
    days = pd.Grouper(key="day", freq="3D")
    for by in (days, ["site", days], [days, pd.Grouper(key="site", sort=True)]):
        expected = LOG.groupby([days, "site"] if isinstance(by, list) and by[0] is days else by)
        check(expected)
        same(LOG.diag.confusion(threshold=1, by=by), expected.diag.confusion(threshold=1))
    with pytest.raises(InputError, match="truncate"):
        pl.from_pandas(LOG).diag.confusion(threshold=1, by=days)
    with pytest.raises(InputError, match="cannot be worked out"):
        LOG.diag.confusion(threshold=1, by=pd.Grouper(key="site", freq="D"))


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize(
    "keys", [cs.string(), [cs.string()], pl.exclude("day", "truth", "score"), pl.exclude("day", "truth", "score") + ""]
)
def test_polars_windows_take_selectors(keys, lazy):
    frame = pl.from_pandas(LOG).sort("day")
    expected = frame.group_by_dynamic("day", every="1w", group_by="site").diag.confusion(threshold=1)
    windows = (frame.lazy() if lazy else frame).group_by_dynamic("day", every="1w", group_by=keys)
    same(windows.diag.confusion(threshold=1), expected)
    same(windows.diag.confusion(pl.col("truth") > 0, threshold=1), expected)


@pytest.mark.parametrize(
    ("rule", "label"),
    [
        ("QS", '["Q1", "2024"], ["Q2", "2024"]'),
        ("QE", '["Q1", "2024"], ["Q2", "2024"]'),
        ("QS-DEC", r'["Dec\u2013Feb", "2023/24"], ["Mar\u2013May", "2024"]'),
        ("QE-NOV", r'["Dec\u2013Feb", "2023/24"], ["Mar\u2013May", "2024"]'),
        ("YE", '["2024"], ["2025"]'),
        ("ME", '["Jan", "2024"], ["Apr", "2024"]'),
    ],
)
def test_a_chart_names_its_windows(rule, label):
    frame = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=420), "truth": [0, 1] * 210})
    found = frame.assign(score=np.arange(420) % 7).diag.auc(by=pd.Grouper(key="day", freq=rule))
    assert found.diag.plot().to_dict()["encoding"]["x"]["axis"]["labelExpr"].startswith(f"[{label}")
