"""How much each case moves a statistic, where that has a closed form."""

import numpy as np

from dfdiag.inference.deviations import Deviations, inflation
from dfdiag.inference.sample import Sample
from dfdiag.kernels import counting, placements
from dfdiag.kernels.arrays import Array, ratio
from dfdiag.kernels.tally import Items, Tally
from dfdiag.metrics.tables import Cells, LogRatio


def area_terms(sample: Sample, tie: float) -> tuple[Array, Array]:
    """Give each entry's shares of an area's error, through its positives and through its negatives."""
    (as_positive, as_negative), spread = placements.centred(sample.tally, tie), sample.roster.spread
    return (
        ratio(sample.by_case(sample.positive, as_positive), spread(sample.tally.n_positive)),
        ratio(sample.by_case(~sample.positive, as_negative), spread(sample.tally.n_negative)),
    )


def area_shifts(sample: Sample, estimate: Array, tie: float) -> Array:
    """Take out the pairs that a case is in. Those within the case are taken out twice, so they are put back."""
    (a, b), roster = area_terms(sample, tie), sample.roster
    own_positive, own_negative = sample.by_case(sample.positive), sample.by_case(~sample.positive)
    n_positive, n_negative = roster.spread(sample.tally.n_positive), roster.spread(sample.tally.n_negative)
    change = -(a + b) * n_positive * n_negative
    mixed = ((own_positive > 0) & (own_negative > 0))[sample.owner]
    if mixed.any():
        weight = None if sample.weight is None else sample.weight[mixed]
        inner = Items(roster.size, sample.owner[mixed], sample.positive[mixed], -sample.slot[mixed], weight)
        wins, pairs = placements.concordance(counting.tally(inner), tie)
        change += wins - roster.spread(estimate) * pairs
    pairs_left = (n_positive - own_positive) * (n_negative - own_negative)
    return np.where(pairs_left > 1e-12 * n_positive * n_negative, ratio(change, pairs_left), np.nan)


def log_deviations(sample: Sample, statistic: LogRatio) -> tuple[Array, Deviations]:
    """Return the ratio, NaN where a cell that it needs is empty, and the deviations of its logarithm."""
    own, whole, spread = sample.cells, Cells.of(sample.tally), sample.roster.spread
    value, *slopes = statistic.parts(whole)
    usable, terms = np.isfinite(value) & (value > 0), []
    for slope, (above, below) in zip(slopes, (("tp", "tp fn"), ("fp", "fp tn")), strict=True):
        size = whole.add(below)
        residual = own.add(above) - spread(ratio(whole.add(above), size)) * own.add(below)
        terms.append(spread(ratio(np.where(usable, slope, np.nan), size)) * residual)
    # Independent rows have the binomial variance, with no factor for small samples.
    deviations = Deviations.of_classes(sample.roster, terms, sample.classes, inflated=sample.clustered())
    return np.where(usable, value, np.nan), deviations


def independent_variance(tally: Tally, tie: float) -> tuple[Array, Array]:
    """Give each area and DeLong's variance of it, straight from a tally whose rows are all cases of their own."""
    area, *squares = placements.moments(tally, tie)
    sizes = (tally.n_positive, tally.n_negative)
    return area, np.add(*(ratio(own * inflation(size), size**2) for own, size in zip(squares, sizes, strict=True)))
