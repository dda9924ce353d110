"""Which groups can have an interval at all."""

import numpy as np

from dfdiag.errors import WithheldWarning, warn
from dfdiag.kernels.arrays import Array
from dfdiag.metrics.statistics import Data
from dfdiag.schema.ratings.ratings import FRACTIONAL_WEIGHTS

SUMS_OF_WEIGHTS = (
    "The tables hold sums of sampling weights, which do not count cases: there is no interval. Use metrics() on the "
    "ratings, with weight_type='sampling'."
)


def groups_with_intervals(study: Data) -> Array:
    """Flag the groups whose rows can be taken for a sample of cases, and warn about the rest."""
    if not study.whole:
        warn(SUMS_OF_WEIGHTS if study.sampled else FRACTIONAL_WEIGHTS, WithheldWarning)
        return np.zeros(study.groups.count, dtype=bool)
    for flagged, reason, remedy in study.dependences:
        study.groups.warn(
            flagged, f"{reason}. There is no interval, as it would be too narrow. {remedy}", WithheldWarning
        )
    return ~study.pooled
