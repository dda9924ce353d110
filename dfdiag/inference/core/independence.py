"""Which groups can have an interval at all."""

import numpy as np

from dfdiag.errors import listing, warn
from dfdiag.kernels.arrays import Array
from dfdiag.metrics.statistics import Data
from dfdiag.schema.ratings.ratings import CLUSTERED_TABLES, FRACTIONAL_WEIGHTS

SUMS_OF_WEIGHTS = (
    "The tables hold sums of sampling weights, which do not count cases: there is no interval. Use metrics() on the "
    "ratings, with weight_type='sampling'."
)


def groups_with_intervals(study: Data) -> Array:
    """Flag the groups whose rows can be taken for a sample of cases, and warn about the rest."""
    if not study.whole:
        warn(SUMS_OF_WEIGHTS if study.sampled else FRACTIONAL_WEIGHTS)
        return np.zeros(study.groups.count, dtype=bool)
    pooled = (
        f"several readings ({listing(study.mixed_readings)}) are pooled, so an interval would be too narrow and none "
        "is given. Group by them, or use mrmc() for the mean over readers."
    )
    study.groups.warn(study.pooled, pooled if study.mixed_readings else CLUSTERED_TABLES)
    return ~study.pooled
