"""Weights and counts."""

import numpy as np
import polars as pl

from dfdiag.errors import InputError, listing
from dfdiag.kernels.arrays import Array
from dfdiag.schema.columns import labels
from dfdiag.schema.columns.scores import EXACT_IN_A_FLOAT


def read_amounts(values: pl.Series, what: str) -> Array:
    """Read weights or counts: as integers if all are whole and their sum is exact, else as floats."""
    values = labels.nulled(values)
    numeric = values.dtype.is_numeric() or values.dtype in (pl.Boolean, pl.Null)
    amounts = values.cast(pl.Float64).to_numpy() if numeric else np.full(len(values), np.nan)
    bad = ~(np.isfinite(amounts) & (amounts >= 0))
    if bad.any():
        if values.dtype == pl.String:
            # One word makes a file's whole column text, so name the words.
            words = values.str.strip_chars().cast(pl.Float64, strict=False).is_null().to_numpy()
            bad = words if words.any() else bad
        raise InputError(
            f"Column {values.name!r} holds {listing(values.filter(bad).head(3))} in {bad.sum():,} of {len(bad):,} "
            f"rows. Pass {what} that are finite numbers, 0 or more."
        )
    whole = (amounts == np.rint(amounts)).all() and amounts.sum() < EXACT_IN_A_FLOAT
    return amounts.astype(np.int64) if whole else amounts
