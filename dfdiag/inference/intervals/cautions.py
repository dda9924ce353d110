"""Warnings of the intervals that are missing, or known to cover too seldom."""

import numpy as np

from dfdiag.inference.core.distributions import at_an_end
from dfdiag.inference.core.evaluation import Evaluation
from dfdiag.inference.intervals.interval import Interval
from dfdiag.kernels import segments
from dfdiag.kernels.arrays import Array
from dfdiag.metrics.statistics import Area
from dfdiag.metrics.tables import Proportion

FEW_ERRORS, FEW_CLUSTERS = 3, 30


def warn_of_limits(evaluation: Evaluation, method: str, limits: Interval) -> None:
    """Warn of an interval that has no width, and of an area's that runs into 0 or 1."""
    name, groups, degenerate = (
        evaluation.measure.name,
        evaluation.groups,
        (limits.low == limits.high) & (limits.se == 0),
    )
    is_symmetric = isinstance(evaluation.statistic, Area) and method != "logit"
    stopped = (at_an_end(limits.low) | at_an_end(limits.high)) & is_symmetric
    no_width = f"the variance of {name} is 0, so its interval is degenerate and does not show the real uncertainty."
    groups.warn(degenerate & ~stopped, no_width)
    groups.warn(degenerate & stopped, f"{no_width} Pass interval='logit'.")
    groups.warn(
        stopped & ~degenerate,
        f"a limit of {name} reaches 0 or 1, where this interval covers too seldom. Pass interval='logit'.",
    )


def warn_of_heavy_errors(evaluation: Evaluation, wanted: Array) -> None:
    """A sample that happens to lack its few heavily weighted errors looks both better and surer than it is."""
    sample, statistic, cases = evaluation.sample, evaluation.statistic, evaluation.case_index
    few, sides = np.zeros(len(wanted), dtype=bool), [sample.positive, ~sample.positive]
    if isinstance(statistic, Proportion):
        sides = [sample.item_cells().add(statistic.below)]
    for side in sides:
        total = cases.total(weight := sample.by_case(side))
        heaviest = segments.reduce(np.maximum, weight, cases.offsets)
        unequal = heaviest >= 2 * segments.reduce(np.minimum, np.where(weight > 0, weight, np.inf), cases.offsets)
        few |= unequal & (np.minimum(evaluation.estimate, 1 - evaluation.estimate) * total < FEW_ERRORS * heaviest)
    evaluation.groups.warn(
        few & wanted,
        f"all the errors behind {evaluation.measure.name} weigh less than {FEW_ERRORS} of the heaviest cases, so its "
        "interval covers too seldom. Sample more of the heavily weighted cases.",
    )


def warn_of_few_clusters(evaluation: Evaluation, sides: list[Array], wanted: Array) -> None:
    """Rates that no score test fits, and ratios of them, rest on a variance that few cases show poorly."""
    n_cases = np.min([evaluation.case_index.total(side) for side in sides], axis=0)
    evaluation.groups.warn(
        (n_cases < FEW_CLUSTERS) & evaluation.sample.clustered() & wanted,
        f"under {FEW_CLUSTERS} cases of several rows each decide {evaluation.measure.name}, and this test then "
        "rejects up to 10% of true nulls. Compare sensitivity and specificity on the cases that all share.",
    )
