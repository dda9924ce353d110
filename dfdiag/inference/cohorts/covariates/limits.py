"""Score limits and tests of adjusted areas."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dfdiag.errors import InputError, WithheldWarning, check_range
from dfdiag.inference.cohorts.covariates.areas import MeanHeight, Placed
from dfdiag.inference.core.averages import sample_of
from dfdiag.inference.core.distributions import bonferroni, quantile
from dfdiag.inference.core.evaluation import Evaluation
from dfdiag.inference.core.sample import Sample
from dfdiag.inference.core.settings import Settings
from dfdiag.inference.core.wald import Columns, without_noise
from dfdiag.inference.hypothesis.comparison import Comparison, ContrastResults, Contrasts, Tester
from dfdiag.inference.intervals.interval import Interval, Target
from dfdiag.inference.intervals.mover import select
from dfdiag.inference.intervals.score import Score, ScoreMover
from dfdiag.kernels.arrays import Array, ratio, root, sum_by
from dfdiag.metrics.measures import Measure
from dfdiag.metrics.options import tie_credit
from dfdiag.metrics.registry import REGISTRY
from dfdiag.schema.ratings.covariates import AdjustedRatings

AREAS = ("auc", "partial_auc", "standardized_partial_auc")
FEWEST_CASES = 5
NEGATIVES_FOR_A_COLUMN = 10
# A partial area's bias grows with the mean of 1/n over the strata, which may be this many standard errors at most.
COARSEST = 4


def check_measure(measure: Measure) -> None:
    is_area = any(measure.metric is REGISTRY[name] for name in AREAS)
    if not is_area or "tpr" in measure.options or (measure.name != "auc" and "fpr" not in measure.options):
        asked = f"{measure.name!r}" + (" without a range of fpr alone" if is_area else "")
        raise InputError(
            f"adjust_for= does not serve {asked}. Pass metric='auc', or a partial area with fpr=(low, high). For a "
            "point of the adjusted curve, use roc(adjust_for=...).diag.at(); for rates in each stratum, by=."
        )


class AdjustedArea(Evaluation):
    """An area is `offset` + `slope` · θ. A group with one stratum and no model is left as the plain area."""

    def __init__(self, sample: Sample, measure: Measure, settings: Settings) -> None:
        assert isinstance(sample.study, AdjustedRatings)
        low, high = check_range("fpr", measure.options.get("fpr", (0, 1)))
        self.width = self.slope = high - low
        self.offset = 0.0
        if measure.name == "standardized_partial_auc":
            chance = (low + high) / 2
            self.slope, self.offset = 0.5 / (1 - chance), 0.5 - 0.5 * chance / (1 - chance)
        self.placed, self.adjusts = Placed(sample.study), sample.study.covariates.adjusts
        self.height = MeanHeight(self.placed, low, high, tie_credit(measure.options))
        super().__init__(sample, measure, settings)
        self.estimate = np.where(self.adjusts, self.offset + self.slope * self.height.estimate, self.estimate)

    @cached_property
    def score(self) -> Score:
        """Describe θ as `intervals.score.of_area` does.

        In k a negative weighs as it does in θ: by its stratum's positives for each negative. So a few that face most of
        the positives count as few. The degrees of freedom count only the negatives up to the range's end.
        """
        placed, strata, cases = self.placed, self.placed.strata, self.placed.ratings.case_index
        owner, (a, b) = placed.ratings.owner[placed.covariates.rows], self.height.influence
        opposed = strata.negatives * strata.over_stratum(strata.positives) / strata.size
        frequency = 1 if cases.frequency is None else cases.frequency
        rows = (sum_by(owner, mass, cases.size) / frequency for mass in (strata.positives, opposed))
        sizes = np.array([ratio(cases.total(w) ** 2, cases.total(w * w)) for w in rows])
        parts, size = np.array([cases.total(a * a), cases.total(b * b)]), sizes.min(axis=0)
        each = np.maximum(sizes * [[1], [self.height.high]] - 1, 1)
        df = np.fmax(each.min(axis=0), ratio(parts.sum(axis=0) ** 2, (parts**2 / each).sum(axis=0)))
        se = without_noise(root(cases.total((a + b) ** 2)), self.height.estimate)
        return Score(self.height.estimate, np.where(size > 1, se, np.nan), size, df)

    @cached_property
    def _coarseness(self) -> Array:
        """The positives' mean of 1/n, for the n negatives of their strata."""
        strata = self.placed.strata
        return ratio(strata.by_group(strata.positives / strata.size), self.placed.n_positive)

    @property
    def bias(self) -> Array:
        """Give the allowance for θ's upward bias, by which its lower limit falls.

        An area that ends at the rate f is too high by about f(1 - f)/2n times the curve's slope. That is taken as
        √(2/f), and at least 2: more than most curves have, which also covers the skew that few negatives give.
        """
        end = self.height.high
        return self._coarseness * end * (1 - end) / 2 * max(2, (2 / end) ** 0.5) / self.width

    @cached_property
    def doubts(self) -> dict[str, Array]:
        """Flag the groups whose limits would not hold their level, by the reason."""
        # The limits allow for an unseen case, so a standard error of 0 alone does not withhold them.
        se = self.width * root(self.score.se**2 + self.score.least_variance)
        is_biased = (self.width < 1) & (self._coarseness > COARSEST * se)
        is_small = self.score.size < FEWEST_CASES - 1e-9
        is_overfitted = self.placed.n_negative < NEGATIVES_FOR_A_COLUMN * self.placed.covariates.width
        return {
            f"a class has in effect under {FEWEST_CASES} cases in the strata that count": is_small,
            f"there are under {NEGATIVES_FOR_A_COLUMN} negatives for each numeric term. Use fewer terms": is_overfitted,
            "in strata of so few negatives a partial area is biased. Merge strata, or use metric='auc'": is_biased,
        }

    @cached_property
    def withheld(self) -> Array:
        return np.logical_or.reduce(list(self.doubts.values()))

    def warn(self, wanted: Array) -> None:
        """Give each of the wanted groups that has no limits its first reason."""
        for reason, flagged in self.doubts.items():
            message = f"the adjusted {self.measure.name} has no limits or p value, because {reason}."
            self.groups.warn(wanted & flagged, message, WithheldWarning)
            wanted = wanted & ~flagged


@dataclass(frozen=True)
class AdjustedComparison(Comparison):
    @cached_property
    def evaluation(self) -> AdjustedArea:
        table = self.table
        return AdjustedArea(sample_of(self.design.data, table.measure, by_case=True), table.measure, table.settings)


def interval(target: Target) -> Interval:
    """Give θ's score limits and the test of a goal, on the scale of the area."""
    area = target.evaluation
    assert isinstance(area, AdjustedArea)
    area.warn(target.wanted)
    score, hidden = area.score, np.where(area.withheld, np.nan, 0.0)
    low, high = score.limits(target.tail)
    low, high = (area.offset + area.slope * limit + hidden for limit in (np.maximum(low - area.bias, 0), high))
    p_goal = target.p_goal(score.deviate((target.goal - area.offset) / area.slope + area.bias), score.df)
    return Interval(area.slope * score.se, low, high, p_goal + hidden, score.df + hidden)


def mover_test(comparison: Comparison) -> Tester:
    """Test differences by MOVER on score limits. The global p value is the least of all pairs', times their number."""
    area, table = comparison.evaluation, comparison.table
    assert isinstance(area, AdjustedArea)
    covariances, tail = comparison.design.products(np.add(*area.height.influence)), table.settings.tail

    def differences(contrasts: Contrasts) -> Columns:
        readings, first, second = contrasts
        estimate, se = contrasts.differences(area.score.estimate[readings], contrasts.blocks(covariances))
        one, other = (select(area.score, readings[:, side]) for side in (first, second))
        hidden = np.where(area.withheld[readings[:, first]] | area.withheld[readings[:, second]], np.nan, 0.0)
        se = se + 0 * (one.se + other.se)
        mover = ScoreMover(one, other, se + hidden)
        (low, high), p_value = mover.limits(tail), 2 * mover.tail_at(0.0, tail)
        scaled = {"estimate": estimate, "se": se, "ci_low": low, "ci_high": high}
        each = {name: area.slope * values for name, values in scaled.items()}
        each |= {
            "df": np.inf + hidden,
            "statistic": np.sign(estimate) * quantile(p_value / 2) + 0.0,
            "p_value": p_value,
        }
        if table.margin is not None:
            null = table.null_difference / area.slope
            beyond = mover.tail_at(null, tail)
            each["p_noninferior"] = np.where(estimate < null, 1 - beyond, beyond)
        return each

    def test(contrasts: Contrasts) -> ContrastResults:
        each = differences(contrasts)
        if contrasts.is_one_pair:
            overall = {"df": each["df"], "statistic": each["statistic"] ** 2, "p_value": each["p_value"]}
            return ContrastResults(each, overall)
        first, second = np.triu_indices(contrasts.readings.shape[1], 1)
        pairs = (
            each if len(first) == len(contrasts.first) else differences(Contrasts(contrasts.readings, first, second))
        )
        return ContrastResults(each, {"p_value": bonferroni(pairs["p_value"])})

    return test
