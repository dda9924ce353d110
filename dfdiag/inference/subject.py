"""The facts about a metric and its data by which the table of methods chooses."""

from dataclasses import dataclass

from dfdiag.errors import InputError
from dfdiag.inference.hypothesis.comparison import Comparison
from dfdiag.inference.hypothesis.rate_pairing import RatePairing
from dfdiag.inference.intervals.agreement.summaries import Coefficient, Differences, Icc, Summary
from dfdiag.kernels.arrays import Array, any_at
from dfdiag.metrics.concordance import Concordance
from dfdiag.metrics.measures import Measure
from dfdiag.metrics.registry import REGISTRY
from dfdiag.metrics.statistics import Area, Data, Statistic, WholeCurve
from dfdiag.metrics.tables import Dice, LogRatio, OfTable, Proportion, SumOfRates, is_ratio
from dfdiag.schema.ratings.averaged import Averaged
from dfdiag.schema.ratings.covariates import AdjustedRatings
from dfdiag.schema.ratings.ratings import Ratings


@dataclass(frozen=True)
class Subject:
    """A measure in `count` groups or, in a `comparison`, studies. An answer is for all of them, or a flag for each."""

    measure: Measure
    data: Data
    count: int
    comparison: Comparison | None = None
    # For a measure of agreement, what was estimated in each panel of readers.
    agreement: Summary | None = None

    @property
    def statistic(self) -> Statistic:
        return self.measure.statistic

    @property
    def is_average(self) -> bool:
        """Whether the estimate is over several labels."""
        return isinstance(self.data, Averaged)

    @property
    def is_plain(self) -> bool:
        """Whether it is one label's estimate, with no sampling weights."""
        return not (self.is_average or self.data.sampled)

    @property
    def is_area(self) -> bool:
        """Whether it is the share of pairs in which the positive wins."""
        return isinstance(self.statistic, Area)

    @property
    def is_concordance(self) -> bool:
        """Whether it is the share of pairs in which the earlier event has the higher score."""
        return isinstance(self.statistic, Concordance)

    def adjusted(self) -> Array | bool:
        """Flag the groups or studies that covariates split into strata, or give a model."""
        if not isinstance(self.data, AdjustedRatings):
            return False
        adjusts = self.data.covariates.adjusts
        return adjusts if self.comparison is None else any_at(self.comparison.design.study[adjusts], self.count)

    def reweighted(self, applies: bool = True) -> Array | bool:
        """Flag the groups or studies in which known rows are weighted for lost ones, if a method `applies` at all."""
        if not (applies and isinstance(self.data, Ratings) and self.data.cohort is not None):
            return False
        flags = self.data.is_reweighted
        return flags if self.comparison is None else any_at(self.comparison.design.study[flags], self.count)

    def is_one_of(self, *names: str) -> bool:
        """Say whether it is one of the library's metrics of these names, at the sample's own prevalence."""
        is_ours = any(self.measure.metric.statistic is REGISTRY[name].statistic for name in names)
        return is_ours and "prevalence" not in self.measure.options

    @property
    def has_ceiling(self) -> bool:
        """Whether it is an area, a rate, or another measure that a perfect test takes to its end, as F1 is."""
        metric = self.measure.metric
        runs_to_1 = metric.range in ((0, 1), (-1, 1)) and not metric.lower_is_better and metric.needs != "probabilities"
        return self.is_area or self.is_rate or runs_to_1 or metric.name in ("standardized_partial_auc", "brier")

    @property
    def is_coefficient(self) -> bool:
        """Whether it is a kappa, an alpha, Gwet's coefficient or the percent agreement."""
        return isinstance(self.agreement, Coefficient)

    def is_icc(self, *, absolute: bool = False, clustered: bool = True) -> Array | bool:
        """Flag the panels of an ICC, which may have to be of `absolute` agreement, and may be `clustered`."""
        icc = self.agreement
        return isinstance(icc, Icc) and (icc.squares.form.absolute or not absolute) and (clustered | ~icc.clustered)

    def may_be_normal(self) -> Array | bool:
        """Flag the panels of an ICC whose ratings vary between subjects, and are not mostly one value."""
        return isinstance(icc := self.agreement, Icc) and ~icc.is_coarse & (icc.squares.subjects > 0)

    def differences_vary(self) -> Array | bool:
        """Flag the panels of Bland and Altman's measures in which the differences are not all alike."""
        return isinstance(self.agreement, Differences) and self.agreement.sd > 0

    @property
    def is_whole_curve(self) -> bool:
        """Whether it is a curve, which can be tested and has no value."""
        return isinstance(self.statistic, WholeCurve)

    @property
    def takes_phantoms(self) -> bool:
        """Whether made-up cases can be added to it. Areas have limits of their own, and noise only raises `ece`."""
        return not (self.is_area or self.is_whole_curve or self.statistic.is_fitted or self.measure.name == "ece")

    @property
    def is_rate(self) -> bool:
        """Whether it is a share of rows. One micro average is that too, with each case's labels as a cluster."""
        is_pooled = self.measure.options.get("average") == "micro" and not (self.data.sampled or self.comparison)
        return isinstance(self.statistic, Proportion) and (is_pooled or not self.is_average)

    @property
    def is_f1(self) -> bool:
        """Whether it is one label's F1, at the sample's prevalence."""
        return isinstance(self.statistic, Dice) and not self.is_average

    @property
    def is_sum_of_rates(self) -> bool:
        """Whether it is one label's weighted sum of sensitivity and specificity, as Youden's index is."""
        return isinstance(self.statistic, SumOfRates) and not self.is_average

    @property
    def is_smooth(self) -> bool:
        """Whether it is another smooth function of one label's table, as MCC and net benefit are."""
        return isinstance(self.statistic, OfTable) and self.statistic.is_smooth and not (self.is_average or self.is_f1)

    @property
    def is_ratio(self) -> bool:
        """Whether it is a likelihood or odds ratio."""
        return is_ratio(self.statistic)

    @property
    def follows_a_ratio(self) -> bool:
        """Whether it is such a ratio, or a function of one, as a predictive value at a stated prevalence is."""
        return isinstance(self.statistic, LogRatio)

    def check_divisible(self, *, or_a_ratio: bool = False) -> None:
        """Refuse `scale="ratio"`, unless this is a share of one class or of all the rows, or may be a ratio itself."""
        statistic, data = self.statistic, self.data
        is_share = isinstance(statistic, Proportion) and bool(statistic.stratum or len(statistic.below.split()) == 4)
        if not (is_share or (or_a_ratio and self.is_ratio)):
            at = " at a stated prevalence" * ("prevalence" in self.measure.options)
            ratios = ", and for likelihood and odds ratios" * or_a_ratio
            raise InputError(
                f"scale='ratio' is for sensitivity, specificity, fnr, fpr and accuracy{ratios}. Pass one as metric=, "
                f"or leave out scale= for {self.measure.name!r}{at}."
            )
        if (
            self.is_average
            or (isinstance(data, Ratings) and data.cohort is not None)
            or isinstance(data, AdjustedRatings)
        ):
            raise InputError(
                "scale='ratio' does not work with average=, time=, verified_by= or adjust_for=. Leave out scale=."
            )

    @property
    def _pairing(self) -> RatePairing | None:
        if self.data.kind == "findings" and self.statistic.stratum is None:
            return None  # one modality's false marks have no partners among another's
        return self.comparison.pairing if self.comparison and self.is_rate and self.is_plain else None

    def paired_rates(self, *, clustered: bool = True) -> Array | bool:
        """Flag the studies that compare a rate on the same rows, which may be `clustered`."""
        if (pairing := self._pairing) is None or pairing.is_predictive_value:
            return False
        return pairing.paired & (clustered | ~pairing.clustered)

    def paired_predictive_values(self) -> Array | bool:
        """Flag the studies that compare a predictive value on the same independent cases."""
        if (pairing := self._pairing) is None or not pairing.is_predictive_value:
            return False
        return pairing.paired & ~pairing.clustered

    def independent_rates(self, *, clustered: bool = True) -> Array | bool:
        """Flag the studies that compare any rate on different cases, whose rows may be `clustered`."""
        return (pairing := self._pairing) is not None and pairing.independent & (clustered | ~pairing.clustered)
