"""The columns that say how a result was made, such as `direction` and `clustered`."""

from typing import NamedTuple

import numpy as np
import polars as pl

from dfdiag.errors import InputError, listing
from dfdiag.kernels.arrays import Array, any_at
from dfdiag.schema.columns import labels
from dfdiag.schema.results.kinds import Result

DIRECTIONS = ("higher", "lower")
# Names the score column whose values the thresholds are, unless that is simply `score`.
SCORE_COLUMN = "score_column"
# These hold the formula of `adjust_for` and the columns of `verified_by`, where either changed a result.
ADJUSTED_FOR, VERIFIED_BY = CORRECTIONS = ("adjusted_for", "verified_by")


class Provenance(NamedTuple):
    """Flags for each group or row. One that joins scores of both directions is `lower` and `higher` at once."""

    lower: Array
    higher: Array
    clustered: Array

    @classmethod
    def of(cls, result: Result) -> "Provenance":
        """Read each row's flags. A null, as stacking results leaves, means the same as no column."""
        lower = read_lower(result.texts("direction")) if result.has("direction") else np.zeros(result.height, bool)
        return cls(lower, ~lower, result.flags("clustered"))

    def merged(self, group: Array, count: int, rows: Array | slice = slice(None)) -> "Provenance":
        """Give `count` groups the flags of any of their members. `group` has the group of each of `rows`."""
        return Provenance(*(any_at(group[flags[rows]], count) for flags in self))

    def columns(self) -> dict[str, pl.Series]:
        """Give the columns that have something to say, with a value for each group."""
        columns = {}
        if self.lower.any():
            columns["direction"] = labels.take(
                pl.Series(DIRECTIONS), np.where(self.lower & self.higher, -1, self.lower)
            )
        return columns | ({"clustered": pl.Series(self.clustered)} if self.clustered.any() else {})


def read_lower(directions: pl.Series) -> Array:
    """Flag the rows of a column `direction` that say "lower"."""
    if unknown := sorted({*directions.unique().drop_nulls()} - {*DIRECTIONS}):
        raise InputError(
            f"Column 'direction' holds {listing(unknown)}. Use only 'higher' and 'lower' or, if it is a key, move it "
            "to the front."
        )
    return labels.flags(directions.eq_missing("lower"))
