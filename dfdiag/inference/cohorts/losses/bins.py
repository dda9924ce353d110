"""The limits of calibration bins on estimated weights. Each bin's rate is the PPV of calling its rows positive."""

import numpy as np

from dfdiag.errors import WithheldWarning
from dfdiag.inference.cohorts.losses.limits import OfRates
from dfdiag.inference.core.losses import WithLosses
from dfdiag.inference.core.sample import Sample
from dfdiag.inference.core.settings import Settings
from dfdiag.kernels import segments
from dfdiag.kernels.arrays import Array, any_at
from dfdiag.metrics.measures import Measure
from dfdiag.metrics.registry import REGISTRY
from dfdiag.schema.ratings.ratings import Ratings


class _OfBins(OfRates):
    uses_calls = False


def bin_limits(ratings: Ratings, group_of_bin: Array, bin_of_row: Array, wanted: Array, settings: Settings) -> Array:
    """Give the `wanted` bins' limits. Every row moves the weights, so each group's first bins are taken together."""
    count, limits = ratings.groups.count, np.full((2, len(wanted)), np.nan)
    place = np.arange(len(wanted)) - segments.from_owners(group_of_bin, count)[group_of_bin]
    of_row, reasons = place[bin_of_row], dict[str, Array]()
    for number in np.unique(place[wanted]):
        sample = Sample(ratings, ratings.items(of_row == number), by_case=True)
        rates = _OfBins(WithLosses(ratings, sample, Measure(REGISTRY["ppv"], {}), settings, quiet=True))
        bins = wanted & (place == number)
        limits[:, bins] = np.array(rates.widened().limits(settings.tail))[:, group_of_bin[bins]]
        for reason, groups in rates.doubts.items():
            reasons[reason] = reasons.get(reason, False) | (groups & any_at(group_of_bin[bins], count))
    for reason, groups in reasons.items():
        ratings.groups.warn(groups, f"a bin has no limits, because {reason}.", WithheldWarning)
    return limits
