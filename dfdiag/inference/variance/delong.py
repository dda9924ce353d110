"""DeLong's covariance of areas, and the same two-sample form for the logarithm of a ratio of rates."""

from collections.abc import Sequence

import numpy as np

from dfdiag.inference.core.evaluation import Evaluation
from dfdiag.inference.variance.influence import Influence, inflation
from dfdiag.kernels.arrays import Array, ratio
from dfdiag.kernels.tally import Cells
from dfdiag.metrics.tables import LogRatio
from dfdiag.schema.columns.cases import CaseIndex


def two_sample_influence(
    case_index: CaseIndex, terms: Sequence[Array], classes: Sequence[Array], inflated: Array | bool = True
) -> Influence:
    """Give the covariance m/(m-1)·Σaa' + n/(n-1)·Σbb' + K/(K-1)·Σ(ab' + ba'), summed over cases.

    `terms` are a and b, each entry's shares of the error through its positives and through its negatives. `classes`
    flag the m entries that have positives and the n that have negatives, of K in all. Only the `inflated` groups get
    the three factors.

    DeLong, DeLong and Clarke-Pearson (1988), Biometrics 44:837; for clusters Obuchowski (1997), Biometrics 53:567.
    """
    (a, b), (some, other) = terms, classes
    factors = [np.where(inflated, inflation(case_index.total(cases)), 1.0) for cases in (some, other, some | other)]

    def scaled(values: Array, factor: Array) -> Array:
        return values * case_index.spread(np.sqrt(factor))

    by_case = [(side, side) for side in (scaled(a, factors[0]), scaled(b, factors[1]))]
    # A case may also be a positive in one group and a negative in another.
    if np.isin(case_index.case[some], case_index.case[other], kind="table").any():
        both = scaled(a, factors[2]), scaled(b, factors[2])
        by_case += [both, both[::-1]]
    unknown = 0 * (case_index.total(a + b) + sum(factors))[:, None]
    return Influence(case_index, by_case, (unknown, unknown))


def area_influence(evaluation: Evaluation) -> Influence:
    """An item's share of an area's error is its placement less the area, over the size of its class."""
    sample = evaluation.sample
    return two_sample_influence(
        sample.case_index, sample.area_terms(evaluation.tie, evaluation.estimate), sample.classes
    )


def log_ratio_influence(evaluation: Evaluation) -> tuple[Array, Influence]:
    """Give a likelihood or odds ratio, NaN where it is 0 or infinite, and the delta method for its logarithm."""
    sample, statistic = evaluation.sample, evaluation.statistic
    assert isinstance(statistic, LogRatio)
    by_case, table, spread = sample.cells, Cells.of(sample.tally), sample.case_index.spread
    value, *slopes = statistic.parts(table)
    usable, terms = np.isfinite(value) & (value > 0), []
    for slope, (above, below) in zip(slopes, (("tp", "tp fn"), ("fp", "fp tn")), strict=True):
        size = table.add(below)
        residual = by_case.add(above) - spread(ratio(table.add(above), size)) * by_case.add(below)
        terms.append(spread(ratio(np.where(usable, slope, np.nan), size)) * residual)
    # Independent rows have the binomial variance, with no factor for small samples.
    influence = two_sample_influence(sample.case_index, terms, sample.classes, inflated=sample.clustered())
    return np.where(usable, value, np.nan), influence
