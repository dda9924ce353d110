"""Score columns that are compared past memory give the result in memory, and what is collected says so."""

import tempfile
import warnings

import dask.dataframe as dd
import duckdb
import numpy as np
import polars as pl
import pytest

import dfdiag
from dfdiag import DataWarning, InputError, MemoryWarning
from dfdiag.accessor.estimating import past_memory
from dfdiag.boundary import collecting, lazy_table
from dfdiag.inference.core import placing
from tests.support import plain, same

SOURCES = {
    "lazy": pl.DataFrame.lazy,
    "dask": lambda frame: dd.from_pandas(frame.to_pandas(), npartitions=5),
    "stream": lambda frame: duckdb.from_arrow(frame.to_arrow()),
}
ROLES = {"truth": "ill", "positive": "yes"}


@pytest.fixture
def small_parts(monkeypatch):
    """Nothing may be collected, since that would warn."""
    monkeypatch.setattr(past_memory, "MOST_DISTINCT_ROWS", 150)
    monkeypatch.setattr(collecting, "MANY_ROWS", 200)
    monkeypatch.setattr(lazy_table, "ROWS_AT_ONCE", 70)
    monkeypatch.setattr(placing, "ROWS_IN_A_RANGE", 80)
    monkeypatch.setattr(placing, "SAMPLED_IN_A_RANGE", 8)


def models(size=300):
    """Sorted by class, so that most partitions hold only one. Site c has one positive, and site d none."""
    rng = np.random.default_rng(0)
    ill = np.sort(rng.random(size) < 0.4)
    old, site = rng.normal(ill), rng.choice(["a", "b"], size)
    site[[0, 1, 2, -1]], site[[3, 4]] = "c", "d"
    columns = {
        "ill": np.where(ill, "yes", "no"),
        "site": site,
        "visit": rng.integers(9, size=size),
        "old": old,
        "new": np.where(rng.random(size) < 0.05, np.inf, rng.normal(old + ill)).astype(np.float32),
        "grade": np.clip(rng.normal(3 - old), 1, 5).astype(np.uint8),
        "twin": 2 * old,
        "gappy": np.where(rng.random(size) < 0.2, np.nan, rng.normal(old).round(1)),
    }
    return pl.DataFrame(columns)


def compared(frame, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", DataWarning)
        return plain(dfdiag.diag(frame).compare(**ROLES, **options)), {one.category for one in caught}


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize(
    "options",
    [
        {"score": ["old", "new"], "reference": "old", "margin": 0.05, "counts": True},
        {"score": ["old", "grade", "new"], "direction": {"grade": "lower"}, "ties": "zero", "interval": "delong"},
        {"score": ["gappy", "old"], "missing": "drop", "by": "site", "direction": "lower"},
        {"score": ["gappy", "new"], "missing": "drop", "case": "visit"},
        {"score": ["old", "twin"], "interval": "logit"},
        {"score": ["grade", "visit"], "by": "site"},
    ],
    ids=["margin", "three", "gaps", "clusters", "same order", "few distinct rows"],
)
def test_the_result_is_that_in_memory(source, options, small_parts):
    (found, said), (expected, to_say) = (compared(frame, **options) for frame in (SOURCES[source](models()), models()))
    same(found, expected)
    assert said == to_say


@pytest.mark.parametrize("case", [None, "site"])
def test_a_computed_key_may_have_the_name_of_its_column(case, small_parts):
    (found, _), (expected, _) = (
        compared(frame.group_by(pl.col("visit") % 2), score=["old", "new"], case=case)
        for frame in (models().lazy(), models())
    )
    same(found, expected)


def test_the_guards_hold(small_parts):
    with pytest.raises(InputError, match="'gappy' is missing in"):
        models().lazy().diag.compare(**ROLES, score=["old", "gappy"])
    with pytest.raises(InputError, match="read more than once"):
        models().lazy().diag.compare(**ROLES, score=["old", "new"], reader="site", case="visit")


def test_scores_that_change_between_passes_are_refused_and_leave_no_file(small_parts, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    rng = np.random.default_rng(0)
    noisy = pl.col("old").map_batches(lambda old: old + rng.normal(size=len(old)), pl.Float64)
    with pytest.raises(InputError, match="other rows when it was read again"):
        models().lazy().with_columns(noisy).diag.compare(**ROLES, score=["old", "new"])
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("source", SOURCES)
def test_what_is_collected_says_so_with_its_size(source, small_parts):
    frame, size = models().with_row_index("case"), r"at least \d+" if source == "stream" else "300"
    with pytest.warns(MemoryWarning, match=f"collects {size} rows of 'ill', 'old', 'new', 'case'.* GB"):
        found = dfdiag.diag(SOURCES[source](frame)).compare(**ROLES, score=["old", "new"])
    same(plain(found), frame.diag.compare(**ROLES, score=["old", "new"]))
    with pytest.warns(MemoryWarning, match="distinct rows of 'ill', 'old'"):
        dfdiag.diag(SOURCES[source](models(900))).roc(**ROLES, score="old")
