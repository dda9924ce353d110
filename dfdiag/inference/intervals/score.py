"""Score limits for an area: Wilson's, at an effective size that allows for the hard cases that a sample may lack."""

from dataclasses import dataclass

import numpy as np

from dfdiag.inference.core.averages import MacroAverage
from dfdiag.inference.core.distributions import quantile
from dfdiag.inference.core.evaluation import Evaluation
from dfdiag.inference.core.sample import Sample
from dfdiag.inference.core.wald import without_noise
from dfdiag.inference.intervals.interval import Interval, Target
from dfdiag.inference.intervals.mover import Mover
from dfdiag.inference.variance import linear
from dfdiag.kernels.arrays import Array, ratio, root

# λ. At 1/8, simulated studies of 50 + 500 cases meet a goal falsely just over 4% of the time.
UNSEEN = 3 / 16


@dataclass(frozen=True)
class Score:
    """An area A, whose smaller class has k cases (`size`).

    Its limits are the two p that solve (A - p)² = t²p(1 - p)/n, at the effective size

        n = (A(1 - A) + λ/k) / (se² + λ/k²).

    λ (`unseen`) acts as a share of one further case that is ranked wholly wrong. So n = k at an area of 0 or 1, and
    the limits have width where the standard error is 0.

    The form is that of Wilson (1927), JASA 22:209, at an effective size as in Korn and Graubard (1998), Survey
    Methodology 24:193. Its use for an area, and λ, are this library's own.
    """

    estimate: Array
    se: Array
    size: Array
    df: Array | float
    unseen: float = UNSEEN

    @property
    def least_variance(self) -> Array:
        """λ/k², the variance that the unseen case adds."""
        return ratio(self.unseen, self.size**2)

    @property
    def _share(self) -> Array:
        return self.estimate.clip(0, 1)

    @property
    def effective_size(self) -> Array:
        """n, the independent trials that would tell as much."""
        return ratio(self._share * (1 - self._share) + ratio(self.unseen, self.size), self.se**2 + self.least_variance)

    def limits(self, tail: Array | float) -> tuple[Array, Array]:
        # On few df a tiny tail's t overflows, to either sign, and long before that the limits are 0 and 1.
        area, c = self._share, np.minimum(abs(quantile(tail, self.df)), 1e50) ** 2 / self.effective_size
        middle, reach = area + c / 2, np.sqrt(c * area * (1 - area) + c * c / 4)
        return np.clip((middle - reach) / (1 + c), 0, area), np.where(area == 1, 0 * c + 1, (middle + reach) / (1 + c))

    def deviate(self, goal: Array | float) -> Array:
        """Say how many standard errors a goal g lies above the area: (g - A)/√(g(1 - g)/n), a t on `df`."""
        return ratio(goal - self.estimate, root(ratio(goal * (1 - goal), self.effective_size)))


@dataclass(frozen=True)
class ScoreMover(Mover):
    """MOVER on score limits. No limit is nearer than z·se, nor than z·√(λ/k²) for the smaller k."""

    first: Score
    second: Score

    def _reach(self, recovered: Array, tail: Array | float) -> Array:
        least = np.maximum(self.se**2, np.maximum(self.first.least_variance, self.second.least_variance))
        return np.maximum(recovered, quantile(tail) * np.sqrt(least))


def class_sizes(evaluation: Evaluation) -> Array:
    """Give the effective number of cases with positives, and with negatives: (Σw)²/Σw² of their weights in the class.

    Under sampling weights it is Σw·Σw²/Σw³, since an unseen case is likelier to be one of the heavy ones. Unless the
    weights show sampling by class, that case may be as heavy as any in the group, so it is at most Σw over that weight.
    """
    sample = evaluation.sample
    if not sample.is_by_case:  # which needs no index of the cases, and so no tally
        return np.array(evaluation.sizes(), dtype=np.float64)
    total = evaluation.case_index.total
    weights = evaluation.class_shares() if isinstance(evaluation, MacroAverage) else sample.by_class()
    if sample.study.sampled:
        sizes = np.array([ratio(total(w) * total(w * w), total(w**3.0)) for w in weights])
        return np.fmin(sizes, ratio([total(w) for w in weights], _heaviest_of_either_class(sample)))
    return np.array([ratio(total(w) ** 2, total(w * w)) for w in weights])


def _heaviest_of_either_class(sample: Sample) -> Array:
    """Give each group's largest weight; NaN where all those of one class are below all those of the other."""
    assert sample.items.weight is not None
    cell = 2 * sample.case_index.group[sample.owner].astype(np.int64) + sample.positive
    least, most = np.full((2, 2 * sample.case_index.n_groups), [[np.inf], [0.0]])
    np.minimum.at(least, cell, sample.items.weight)
    np.maximum.at(most, cell, sample.items.weight)
    least, most = least.reshape(-1, 2), most.reshape(-1, 2)
    return np.where(least.max(axis=1) <= most.min(axis=1), most.max(axis=1), np.nan)


def of_area(evaluation: Evaluation) -> Score:
    """Describe each group's area.

    The degrees of freedom are k - 1 or, if more, Welch's (v₁ + v₀)²/(v₁²/(k₁ - 1) + v₀²/(k₀ - 1)), from the parts of
    the variance that the two classes give. Averages and sampling weights keep k - 1.
    """
    sizes = class_sizes(evaluation)
    variance, parts = linear.variance_and_parts(evaluation)
    df = np.maximum(sizes.min(axis=0) - 1, 1)
    if parts is not None:
        df = np.fmax(df, ratio(parts.sum(axis=0) ** 2, ratio(parts**2, sizes - 1).sum(axis=0)))
    return Score(evaluation.estimate, without_noise(root(variance), evaluation.estimate), sizes.min(axis=0), df)


def interval(target: Target) -> Interval:
    """Give an area's score limits, and the test of a goal that goes with them."""
    score = of_area(target.evaluation)
    return Interval(score.se, *score.limits(target.tail), target.p_goal(score.deviate(target.goal), score.df), score.df)
