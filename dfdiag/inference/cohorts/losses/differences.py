"""Test differences of estimates on estimated weights, by inverting their limits."""

import numpy as np

from dfdiag.inference.cohorts.losses.limits import Limits
from dfdiag.inference.cohorts.losses.sides import Widened
from dfdiag.inference.core.distributions import bonferroni, quantile
from dfdiag.inference.core.wald import Columns
from dfdiag.inference.hypothesis.comparison import Comparison, ContrastResults, Contrasts, Tester


def inverted_test(kind: type[Limits], comparison: Comparison) -> Tester:
    """`statistic` is the t or z that has the p value. The global p is the least of all pairs', times their number."""
    limits = kind(comparison.evaluation)
    span = limits.range[1] - limits.range[0]

    def of_pairs(contrasts: Contrasts) -> Columns:
        one, other = (contrasts.readings[:, side] for side in contrasts[1:])
        (side, df), withheld = limits.difference(contrasts), limits.withheld[one] | limits.withheld[other]
        each = Widened(side, *limits.unseen.of_difference(one, other), (-span, span), withheld).test(comparison.table)
        statistic = np.sign(side.estimate) * abs(quantile(each["p_value"] / 2, np.where(np.isnan(df), np.inf, df)))
        return each | {"estimate": side.estimate, "se": side.se, "df": df + 0 * each["p_value"], "statistic": statistic}

    def test(contrasts: Contrasts) -> ContrastResults:
        limits.prepare(comparison.design, contrasts.readings)
        each = of_pairs(contrasts)
        if contrasts.is_one_pair:
            overall = {"df": each["df"], "statistic": each["statistic"] ** 2, "p_value": each["p_value"]}
            return ContrastResults(each, overall)
        first, second = np.triu_indices(contrasts.readings.shape[1], 1)
        p_values = of_pairs(Contrasts(contrasts.readings, first, second))["p_value"]
        return ContrastResults(each, {"p_value": bonferroni(p_values)})

    return test
