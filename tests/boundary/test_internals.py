"""What dfdiag needs from polars and pandas that they do not promise. A failure says what to mend in `internals.py`."""

import pandas as pd
import polars as pl

from dfdiag.boundary import internals

FRAME = pl.DataFrame({"t": [0, 1, 2, 3], "g": list("abab")})


def test_a_polars_group_by_shows_its_frame_and_keys():
    found = internals.polars_grouping(FRAME.group_by(["g"], late=pl.col("t") > 1).having(pl.len() > 0))
    assert (found.frame is FRAME, found.by, [*found.named_by], len(found.having)) == (True, ["g"], ["late"], 1), (
        "GroupBy no longer keeps .df, .by, .named_by and .predicates"
    )


def test_time_windows_can_be_moved_to_another_frame():
    windows = internals.numbered_windows(FRAME.group_by_dynamic("t", every="2i"), "x")
    assert windows.agg(pl.sum("x"))["x"].to_list() == [1, 5], "DynamicGroupBy no longer reads its rows from .df"


def test_having_shows_on_a_lazy_group_by():
    grouped = FRAME.lazy().group_by("g")
    before, after = internals.lazy_grouping(grouped)[1], internals.lazy_grouping(grouped.having(pl.len() > 0))[1]
    assert (before, after) == (False, True), "LazyGroupBy.having no longer replaces .lgb on the same object"


def test_a_stream_is_scanned_and_collected_in_batches():
    found = list(internals.batches(internals.scan(lambda names: [FRAME[names]], FRAME.schema), 3, in_order=True))
    assert pl.concat(found).equals(FRAME) and len(found) == 2, "register_io_source or collect_batches has changed"


def test_a_grouper_that_sorts_gives_back_each_frames_own_order():
    grouper, mixed = pd.Grouper(key="t", sort=True), pd.DataFrame({"t": [2, 0, 1]})
    # Both group-bys hold the same rows and the same Grouper, so only the note tells them apart.
    frames = [mixed.sort_values("t"), mixed]
    for frame, grouped in [(frame, frame.groupby(grouper)) for frame in frames]:
        assert internals.pandas_grouping(grouped).frame.equals(frame), (
            "Grouper._get_grouper no longer sorts the rows, or keeps their order in ._indexer_deprecated"
        )


def test_pandas_windows_give_back_the_callers_order():
    frame = pd.DataFrame({"t": pd.to_datetime(["2024-03-01", "2024-01-05", "2024-02-02"]), "g": 1})
    month = pd.Grouper(key="t", freq="MS")
    for grouped in (frame.groupby(month), frame.resample("MS", on="t"), frame.groupby("g").resample("MS", on="t")):
        found = internals.pandas_grouping(grouped)
        assert found.frame.equals(frame) and found.keys[-1].freq == "MS", (
            f"{type(grouped).__name__} no longer keeps .obj, .keys, ._indexer, ._timegrouper or ._groupby"
        )
