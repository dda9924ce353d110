"""How much each case moves a statistic, where that has a closed form."""

import numpy as np

from dfdiag.inference.core.sample import Sample
from dfdiag.inference.variance.influence import Influence
from dfdiag.kernels import counting, placements
from dfdiag.kernels.arrays import Array, ratio
from dfdiag.kernels.tally import Items
from dfdiag.metrics.tables import Cells, LogRatio


def area_shifts(sample: Sample, estimate: Array, tie: float) -> Array:
    """Take out the pairs that a case is in. Those within the case are taken out twice, so they are put back."""
    (a, b), case_index = sample.area_terms(tie), sample.case_index
    own_positive, own_negative = sample.by_class()
    n_positive, n_negative = case_index.spread(sample.tally.n_positive), case_index.spread(sample.tally.n_negative)
    change = -(a + b) * n_positive * n_negative
    if (has_both := (own_positive > 0) & (own_negative > 0)).any():
        mixed = has_both[sample.owner]
        weight = None if sample.weight is None else sample.weight[mixed]
        inner = Items(case_index.size, sample.owner[mixed], sample.positive[mixed], -sample.slot[mixed], weight)
        wins, pairs = placements.concordance(counting.tally(inner), tie)
        change += wins - case_index.spread(estimate) * pairs
    pairs_left = (n_positive - own_positive) * (n_negative - own_negative)
    return np.where(pairs_left > 1e-12 * n_positive * n_negative, ratio(change, pairs_left), np.nan)


def log_deviations(sample: Sample, statistic: LogRatio) -> tuple[Array, Influence]:
    """Return the ratio, NaN where a cell that it needs is empty, and the deviations of its logarithm."""
    own, whole, spread = sample.cells, Cells.of(sample.tally), sample.case_index.spread
    value, *slopes = statistic.parts(whole)
    usable, terms = np.isfinite(value) & (value > 0), []
    for slope, (above, below) in zip(slopes, (("tp", "tp fn"), ("fp", "fp tn")), strict=True):
        size = whole.add(below)
        residual = own.add(above) - spread(ratio(whole.add(above), size)) * own.add(below)
        terms.append(spread(ratio(np.where(usable, slope, np.nan), size)) * residual)
    # Independent rows have the binomial variance, with no factor for small samples.
    deviations = Influence.of_classes(sample.case_index, terms, sample.classes, inflated=sample.clustered())
    return np.where(usable, value, np.nan), deviations
