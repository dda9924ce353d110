"""A difference of any metric, from the Bayesian bootstrap with phantom cases."""

from itertools import combinations

import numpy as np

from dfdiag.inference.core.distributions import bonferroni, quantile
from dfdiag.inference.core.verdicts import TestTable
from dfdiag.inference.hypothesis.comparison import Comparison, ContrastResults, Contrasts, Tester
from dfdiag.inference.intervals.phantom import Draws
from dfdiag.inference.variance.bayesian_bootstrap import BayesianBootstrap
from dfdiag.kernels.arrays import Array

NUMBERS = ("se", "ci_low", "ci_high", "p_value", "p_noninferior")


def phantom_test(comparison: Comparison) -> Tester:
    """Draw each pair of modalities apart. `statistic` is the z that has the pair's p value.

    The test that all are equal is Bonferroni's: the smallest p value of all the pairs, times their number.
    """
    evaluation, table, settings = comparison.evaluation, comparison.table, comparison.table.settings
    bootstrap, finite = BayesianBootstrap(evaluation, compared=True), evaluation.finite
    usable, span = evaluation.resampleable & ~np.isnan(finite), float(np.ptp(table.measure.metric.range))

    def test(contrasts: Contrasts) -> ContrastResults:
        readings, first, second = contrasts
        count, width = readings.shape
        pairs = list(combinations(range(width), 2))
        numbers = np.full((count, width, width, len(NUMBERS)), np.nan)
        with settings.bar(count * len(pairs) * settings.resamples, "bootstrap") as advance:
            for study, (i, j) in ((study, pair) for study in range(count) for pair in pairs):
                if usable[groups := readings[study, [i, j]]].all():
                    estimate, gaps = _gaps(*finite[groups]), _gaps(*bootstrap.draw(groups, advance).T)
                    numbers[study, i, j] = _test(table, Draws(float(estimate), gaps, (-span, span)))
                    numbers[study, j, i] = _test(table, Draws(-float(estimate), -gaps, (-span, span)))
        each = dict(zip(NUMBERS, np.moveaxis(numbers[:, first, second], 2, 0), strict=True))
        each["estimate"] = finite[readings[:, first]] - finite[readings[:, second]]
        each["statistic"] = np.sign(each["estimate"]) * quantile(each["p_value"] / 2) + 0.0
        if contrasts.is_one_pair:
            return ContrastResults(each, {"statistic": each["statistic"] ** 2, "p_value": each["p_value"]})
        p_values = numbers[:, *np.triu_indices(width, 1), NUMBERS.index("p_value")]
        return ContrastResults(each, {"p_value": bonferroni(p_values)})

    return test


def _gaps(one: Array, other: Array) -> Array:
    """Subtract. Equal values can differ by rounding, and two infinite ratios have no difference."""
    with np.errstate(invalid="ignore"):
        return np.where(np.isclose(one, other, rtol=1e-13, atol=0) & np.isfinite(one), 0.0, one - other)


def _test(table: TestTable, draws: Draws) -> tuple[float, ...]:
    """Give the `NUMBERS` of one difference. One that no draw changes is no evidence."""
    low, high = draws.limits(table.settings.tail)
    if np.isnan(low):
        return 0.0, *[np.nan] * 4
    p_value = min(2 * draws.p_value(0, 1), 2 * draws.p_value(0, -1), 1)
    return draws.se, low, high, p_value, draws.p_value(table.null_difference, table.sign)
