"""Binder's linearised variance of a rate or an area under sampling weights."""

import numpy as np

from dfdiag.inference.core.evaluation import Evaluation
from dfdiag.inference.variance.influence import Influence, inflation
from dfdiag.kernels.arrays import ratio
from dfdiag.metrics.tables import Proportion


def influence(evaluation: Evaluation) -> Influence:
    """Give the variance K/(K-1)·Σu² over all K cases, where u is a case's share of the error.

    A row of weight w has the share w(x - p)/Σw of a rate p, and w(placement - area)/Σw of an area, within its class.

    Binder (1983), International Statistical Review 51:279.
    """
    sample, statistic, cases = evaluation.sample, evaluation.statistic, evaluation.case_index
    if isinstance(statistic, Proportion):
        above, below = sample.cells.add(statistic.above), sample.cells.add(statistic.below)
        shares = ratio(above - cases.spread(evaluation.estimate) * below, cases.spread(cases.total(below)))
    else:
        shares = np.add(*sample.area_terms(evaluation.tie, evaluation.estimate))
        shares += cases.spread(np.where(evaluation.resampleable, 0, np.nan))
    shares = shares * cases.spread(np.sqrt(inflation(cases.total(np.ones(cases.size)))))
    unknown = 0 * cases.total(shares)[:, None]
    return Influence(cases, [(shares, shares)], (unknown, unknown))
