"""The default test of areas: MOVER on their score limits, and Hotelling's test of three or more."""

import numpy as np

from dfdiag.inference.core.distributions import quantile
from dfdiag.inference.core.wald import Columns, f_test, wald_test, without_noise
from dfdiag.inference.hypothesis.comparison import Comparison, ContrastResults, Contrasts, Tester
from dfdiag.inference.intervals import fitted, score
from dfdiag.inference.intervals.interval import Target
from dfdiag.inference.intervals.mover import select
from dfdiag.inference.intervals.score import Score, ScoreMover
from dfdiag.inference.variance import jackknife
from dfdiag.inference.variance.covariance import products
from dfdiag.kernels.arrays import Array, ratio, root


def score_test(comparison: Comparison) -> Tester:
    """Compare empirical areas, with DeLong's standard error."""
    return _by_mover(comparison, score.of_area(comparison.evaluation), comparison.covariances)


def fitted_test(comparison: Comparison) -> Tester:
    """Compare fitted areas. Each keeps its own standard error, and a jackknife of cases gives their correlation.

    If there is no fit without some case, the correlation is taken as 0.
    """
    design, evaluation = comparison.design, comparison.evaluation
    scores = fitted.of_fit(evaluation, fitted.standard_error(Target(evaluation, ~np.isnan(evaluation.estimate))))
    influence = jackknife.influence(evaluation, design.n_cases()[design.study])
    spread = without_noise(root(influence.variance), evaluation.estimate)
    scale = np.where(spread > 0, ratio(scores.se, spread), 0.0)
    covariances = np.nan_to_num(products(design, influence)) * scale[:, None] * design.partner_values(scale)
    covariances[np.arange(len(scale)), design.place] = scores.se**2
    return _by_mover(comparison, scores, covariances)


def _by_mover(comparison: Comparison, scores: Score, covariances: Array) -> Tester:
    """The p values invert the limits, and `statistic` is the z that has that p."""

    def test(contrasts: Contrasts) -> ContrastResults:
        readings, first, second = contrasts
        areas, covariance = select(scores, readings), contrasts.blocks(covariances)
        estimate, se = contrasts.differences(areas.estimate, covariance)
        errors = root(np.diagonal(covariance, 0, 1, 2))
        one, other = (select(scores, readings[:, side]) for side in (first, second))
        each = ScoreMover(one, other, se, (errors[:, first], errors[:, second])).test(comparison.table)
        statistic = np.sign(estimate) * quantile(each["p_value"] / 2) + 0.0
        each |= {"estimate": estimate, "se": se, "df": np.array(np.inf), "statistic": statistic}
        if contrasts.is_one_pair:
            return ContrastResults(each, {"df": each["df"], "statistic": statistic**2, "p_value": each["p_value"]})
        return ContrastResults(each, _hotelling(areas, covariance))

    return test


def _hotelling(areas: Score, covariance: Array) -> Columns:
    """Test I areas by F = W(k - I + 1)/((I - 1)(k - 1)) on I - 1 and k - I + 1 df, for the smallest k.

    W is Wald's statistic, once each area's `least_variance` is added to its own. With k < I there is no test.
    """
    count, size = covariance.shape[1], areas.size.min(axis=1, keepdims=True)
    wald = wald_test(areas.estimate, covariance + np.where(np.eye(count), areas.least_variance[:, None], 0.0))
    df = np.where(size >= count, size - count + 1, np.nan)
    return f_test(wald["statistic"] * ratio(df, size - 1), count - 1, df)
