"""Warnings of the intervals that are missing, or known to cover too seldom."""

import numpy as np

from dfdiag.inference.core.evaluation import Evaluation
from dfdiag.kernels.arrays import Array

FEW_CLUSTERS = 30


def warn_of_few_clusters(evaluation: Evaluation, sides: list[Array], wanted: Array) -> None:
    """Rates that no score test fits, and ratios of them, rest on a variance that few cases show poorly."""
    n_cases = np.min([evaluation.case_index.total(side) for side in sides], axis=0)
    evaluation.groups.warn(
        (n_cases < FEW_CLUSTERS) & evaluation.sample.clustered() & wanted,
        f"under {FEW_CLUSTERS} cases of several rows each decide {evaluation.measure.name}, and this test then "
        "rejects up to 10% of true nulls. Compare sensitivity and specificity on the cases that all share.",
    )
