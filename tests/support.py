"""Comparing results, whatever their library."""

import warnings
from collections import Counter
from contextlib import contextmanager

import numpy as np
import polars as pl
from polars.testing import assert_frame_equal


def plain(frame):
    """Give any result as polars, with categories as text."""
    frame = frame if isinstance(frame, pl.DataFrame) else pl.from_pandas(frame)
    return frame.with_columns(
        pl.selectors.by_dtype(pl.Categorical).cast(pl.String), pl.selectors.enum().cast(pl.String)
    )


def numbers(values):
    return np.array([np.nan if value is None else value for value in values], dtype=float)


def close(actual, expected, tolerance=1e-12):
    """Compare numbers, null being equal to NaN, to within an absolute or relative tolerance."""
    actual, expected = (numbers(side if np.ndim(side) else [side]) for side in (actual, expected))
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)


def same(actual, expected, tolerance=1e-12):
    assert_frame_equal(plain(actual), plain(expected), check_dtypes=False, rel_tol=tolerance, abs_tol=tolerance)


def agrees(actual, expected, on, columns, tolerance=1e-9):
    """Check that every value which `expected` reports is in `actual`."""
    actual = plain(actual).with_columns(pl.col(on).cast(pl.String))
    joined = expected.with_columns(pl.col(on).cast(pl.String)).join(actual, on=on, nulls_equal=True, suffix="_found")
    assert joined.height == expected.height > 0
    for name in columns:
        reported = joined.drop_nulls(name)
        close(reported[f"{name}_found"], reported[name].cast(pl.Float64), tolerance)


def only(frame, **values):
    """Return the one row with these values, as a dict."""
    (row,) = plain(frame).filter(**values).to_dicts() if values else plain(frame).to_dicts()
    return row


def outcomes_of(findings):
    """Count findings in the form that the matching oracles give."""
    about_a_lesion = pl.col("outcome").is_in(["hit", "miss"])
    rows = plain(findings).filter(pl.col("outcome") != "clear")
    return Counter(rows.select("case", "outcome", pl.when(about_a_lesion).then("lesion"), "score").rows())


def shuffled(frame, seed=0):
    return frame.sample(fraction=1, shuffle=True, seed=seed)


@contextmanager
def allowing(*kinds):
    """Let these kinds of warning pass, on data that may or may not draw them. Any other is still an error."""
    with warnings.catch_warnings():
        for kind in kinds:
            warnings.simplefilter("ignore", kind)
        yield
