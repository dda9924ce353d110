"""MOVER for a difference in a metric of the 2x2 table, whichever cases the modalities share."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dfdiag.inference.core.distributions import bonferroni, quantile
from dfdiag.inference.core.evaluation import Evaluation
from dfdiag.inference.hypothesis.comparison import Comparison, ContrastResults, Contrasts, Tester
from dfdiag.inference.intervals import propagated, two_rates, wilson
from dfdiag.inference.intervals.mover import Mover, select
from dfdiag.inference.variance.rates import Rate, standard_error
from dfdiag.kernels.arrays import Array
from dfdiag.metrics.tables import Dice, Proportion, SumOfRates

# Under sampling weights, the discordant cases that a sample lacks may be heavy ones. This many are allowed for.
UNSEEN = 2.0

Score = wilson.Wilson | wilson.WilsonF1 | two_rates.WeightedSum | propagated.Propagated


@dataclass(frozen=True)
class TableMover(Mover):
    """MOVER that allows for discordant cases which the sample may lack.

    Two tests that agree on n cases may differ by about z²/n, as Tango's limits show. So no limit is nearer to the
    estimate than z² steps of one case, unless it would be for independent sides. That floor is this library's own.
    """

    first: Score
    second: Score
    # The squared steps that are added to the variance.
    unseen: float = 0.0

    def _arms(self, x: Array, y: Array, tail: Array | float) -> Array:
        # A rate of no cases has an infinite step, and no limits.
        z, steps = quantile(tail), [np.where(np.isinf(one.step), np.nan, one.step) for one in (self.first, self.second)]
        floor = np.minimum(z * z * np.sqrt(steps[0] * steps[1]), np.hypot(x, y))
        return np.maximum(np.hypot(self._recovered(x, y), z * np.sqrt(self.unseen) * np.maximum(*steps)), floor)


def _described(evaluation: Evaluation) -> tuple[Score, Array]:
    """Give each reading's score limits, and each case's share of its error."""
    if isinstance(evaluation.statistic, Dice):
        return wilson.of_f1(evaluation)
    if isinstance(evaluation.statistic, SumOfRates):
        return two_rates.of_sum(evaluation)
    if not isinstance(evaluation.statistic, Proportion):
        return propagated.of_table(evaluation)
    rate = Rate(evaluation)
    return wilson.Wilson(rate.estimate, rate.cautious_size(evaluation.settings.tail)), rate.errors


def table_movers(comparison: Comparison) -> Callable[[Contrasts], TableMover]:
    """Do the work that all studies share, and give the function that describes some of their differences."""
    evaluation = comparison.evaluation
    scores, errors = _described(evaluation)
    covariances, (least, most) = comparison.design.products(errors), evaluation.measure.metric.range
    side_se, unseen = standard_error(evaluation, errors), UNSEEN * evaluation.sample.study.sampled

    def mover(contrasts: Contrasts) -> TableMover:
        se = contrasts.differences(evaluation.finite[contrasts.readings], contrasts.blocks(covariances))[1]
        one, other = (contrasts.readings[:, side] for side in (contrasts.first, contrasts.second))
        sides = select(scores, one), select(scores, other)
        return TableMover(*sides, se, (side_se[one], side_se[other]), most - least, unseen)

    return mover


def table_mover_test(comparison: Comparison) -> Tester:
    """The p values invert the limits, and `statistic` is the z that has that p.

    The global p of three modalities or more is the smallest of all pairs, times their number.
    """
    mover, table = table_movers(comparison), comparison.table

    def test(contrasts: Contrasts) -> ContrastResults:
        readings, difference = contrasts.readings, mover(contrasts)
        estimate = difference.estimate
        each = difference.test(table)
        statistic = np.sign(estimate) * quantile(each["p_value"] / 2) + 0.0
        each |= {"estimate": estimate, "se": difference.se, "df": np.array(np.inf), "statistic": statistic}
        if contrasts.is_one_pair:
            return ContrastResults(each, {"df": each["df"], "statistic": statistic**2, "p_value": each["p_value"]})
        tails = mover(Contrasts(readings, *np.triu_indices(readings.shape[1], 1))).tail_at(0.0, table.settings.tail)
        return ContrastResults(each, {"p_value": bonferroni(2 * tails)})

    return test
