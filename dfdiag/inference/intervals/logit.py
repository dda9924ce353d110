"""Limits that are symmetric on the logit scale, and so stay within 0 and 1."""

from dataclasses import dataclass

import numpy as np

from dfdiag.inference.core.distributions import at_an_end, quantile
from dfdiag.inference.core.evaluation import Evaluation
from dfdiag.inference.intervals.interval import Interval, Target
from dfdiag.inference.variance import linear
from dfdiag.kernels.arrays import Array, ratio


@dataclass(frozen=True)
class Logit:
    """An area or a rate A, with the limits expit(logit A ± t·se / (A(1 - A))).

    At A = 1 the lower limit is tail^(1/k): the least A at which k independent `trials` could all succeed. At 0 it is
    the mirror image. k is an area's `disjoint_pairs`, or a rate's cases.
    """

    estimate: Array
    se: Array
    trials: Array
    df: Array | float = np.inf

    def limits(self, tail: Array | float) -> tuple[Array, Array]:
        from scipy.special import expit, logit

        end, top = at_an_end(self.estimate), self.estimate > 0.5
        inner = np.where(end, 0.5, self.estimate)
        reach = np.where(self.se == 0, 0.0, quantile(tail, self.df)) * self.se / (inner * (1 - inner))
        bound = tail ** ratio(1, self.trials)
        return (
            np.where(end, np.where(top, bound, 0.0), expit(logit(inner) - reach)),
            np.where(end, np.where(top, 1.0, 1 - bound), expit(logit(inner) + reach)),
        )


def disjoint_pairs(with_positives: Array, with_negatives: Array, n_cases: Array) -> Array:
    """Count the pairs of a positive and a negative that these numbers of cases can form, no case being used twice."""
    return np.minimum(np.minimum(with_positives, with_negatives), n_cases // 2)


def of_area(evaluation: Evaluation) -> Logit:
    """Describe each group's area."""
    if evaluation.sample.is_by_case:
        some, other = evaluation.sample.classes
        trials = disjoint_pairs(*map(evaluation.case_index.total, (some, other, some | other)))
    else:
        trials = np.minimum(*evaluation.sizes())
    return Logit(evaluation.estimate, linear.standard_error(evaluation), trials)


def interval(target: Target) -> Interval:
    """Give an area's logit limits, and test a goal on the same scale."""
    logit, area, goal = of_area(target.evaluation), target.evaluation.estimate, target.goal
    with np.errstate(all="ignore"):
        inside = target.p_goal(np.log(goal * (1 - area) / (area * (1 - goal))) * area * (1 - area) / logit.se)
    perfect = np.where((area > 0.5) == (target.sign > 0), (goal if target.sign > 0 else 1 - goal) ** logit.trials, 1.0)
    return Interval(logit.se, *logit.limits(target.tail), np.where(at_an_end(area), perfect, inside), np.inf)
