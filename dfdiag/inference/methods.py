"""The one table of methods for intervals and tests. The rows are in order of preference."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any, Literal

from dfdiag.inference.cohorts.concordance import OfConcordances
from dfdiag.inference.cohorts.covariates import limits as adjusted
from dfdiag.inference.cohorts.losses import limits as losses
from dfdiag.inference.cohorts.losses.differences import inverted_test
from dfdiag.inference.core.evaluation import Evaluation
from dfdiag.inference.core.verdicts import TestTable
from dfdiag.inference.hypothesis.bootstrap_test import bootstrap_test
from dfdiag.inference.hypothesis.comparison import Comparison, Tester
from dfdiag.inference.hypothesis.delong_test import delong_test, mover_test
from dfdiag.inference.hypothesis.interaction import p_values
from dfdiag.inference.hypothesis.kosinski import kosinski_test
from dfdiag.inference.hypothesis.log_ratio import log_ratio_test
from dfdiag.inference.hypothesis.mcnemar import tango_test
from dfdiag.inference.hypothesis.mee import mee_test
from dfdiag.inference.hypothesis.phantom_test import phantom_test
from dfdiag.inference.hypothesis.relative import independent_ratio_test, mover_ratio_test, paired_ratio_test
from dfdiag.inference.hypothesis.score_areas import fitted_test, score_test
from dfdiag.inference.hypothesis.table_mover import table_mover_test
from dfdiag.inference.hypothesis.untested import untested_errors
from dfdiag.inference.hypothesis.venkatraman import Venkatraman
from dfdiag.inference.intervals import (
    bound,
    clopper_pearson,
    fitted,
    log,
    logit,
    normal,
    percentile,
    phantom,
    propagated,
    score,
    two_rates,
    wilson,
)
from dfdiag.inference.intervals.agreement import limits_of_agreement, mcgraw_wong, mls, score_limits, t_limits
from dfdiag.inference.intervals.guarded_means import GuardedMeans, ScoreMeans
from dfdiag.inference.intervals.interval import Interval, Target
from dfdiag.inference.intervals.means import LogitMeans, Means
from dfdiag.inference.intervals.nadeau_bengio import CorrectedT, NadeauBengio
from dfdiag.inference.subject import Subject
from dfdiag.kernels.arrays import Array
from dfdiag.metrics.without_truth import BlandAltman

Condition = Callable[[Subject], Array | bool]


@dataclass(frozen=True)
class Method:
    """A row of the table. It serves the purposes for which it has a function."""

    # What a result shows, and what the caller passes to get it.
    name: str
    # What a paper calls it, and its source.
    title: str
    citation: str
    applies: Condition
    _: KW_ONLY
    # Where `"auto"` may take it.
    is_default: Condition = lambda subject: True
    # One estimate's limits; one reader's modalities, subtracted or divided; the limits of means over readers.
    interval: Callable[[Target], Interval] | None = None
    difference: Callable[[Comparison], Tester] | None = None
    ratio: Callable[[Comparison], Tester] | None = None
    means: Callable[[Evaluation, Array, TestTable], Means] | None = None
    # The limits of a measure of agreement, from its `Summary` and the tail.
    agreement: Callable[[Any, float], tuple[Array, Array]] | None = None
    # How a review's bivariate model is fitted.
    pooled: Literal["penalized", "wald"] | None = None
    # The limits and tests of a mean over the folds of cross-validation.
    folds: type[CorrectedT] | None = None
    # The p values of the test that subgroups share an estimate.
    interaction: Callable[..., Array] | None = None
    # For a test with no interval of its own, the name of that on its modalities' rows. That name asks for the test too.
    beside: str | None = None
    # How this library departs from the sources, as words that follow "modified".
    modified: str = ""
    # Whether even its `difference` is a ratio.
    is_ratio: bool = False
    # Why the interval may be missing, besides a class of one case. None if the method gives its own reasons.
    missing_if: str | None = "it is infinite"

    @property
    def title_of_interval(self) -> str:
        """The title, less what it says of a difference."""
        return self.title.removesuffix(", with MOVER for a difference")


DELONG = "DeLong, DeLong and Clarke-Pearson 1988"
SMALL_SAMPLES = "for small samples"
FEW_READERS = "to be more conservative with few readers or cases"
LEAST_WIDTH = "to keep a minimum width when the tests nearly always agree"
ONE_STEP = "to need no iteration"
INTERACTION = Method(
    "mover",
    "Cochran's Q test",
    "Cochran 1954; Zou and Donner 2008",
    lambda s: not s.is_whole_curve,
    modified="to take each subgroup's variance from its confidence limits",
    interaction=p_values,
)
AGREEMENT = (
    Method(
        "mls",
        "modified large-sample limits",
        "Cappelleri and Ting 2003",
        lambda s: s.is_icc(absolute=True, clustered=False),
        is_default=Subject.may_be_normal,
        agreement=mls.limits,
    ),
    Method(
        "mcgraw_wong",
        "McGraw and Wong's limits",
        "McGraw and Wong 1996",
        lambda s: s.is_icc(clustered=False),
        is_default=Subject.may_be_normal,
        agreement=mcgraw_wong.limits,
    ),
    Method(
        "score",
        "the wider of score limits and those for normal ratings",
        "Wilson 1927; Cappelleri and Ting 2003; McGraw and Wong 1996",
        Subject.is_icc,
        agreement=score_limits.of_icc,
    ),
    Method(
        "score",
        "score limits at an effective size",
        "Wilson 1927; Gwet 2008",
        lambda s: s.is_coefficient,
        agreement=score_limits.limits,
    ),
    Method(
        "mover",
        "MOVER limits",
        "Bland and Altman 1999; Zou 2013",
        lambda s: isinstance(s.statistic, BlandAltman) and s.statistic.side != 0,
        is_default=Subject.differences_vary,
        agreement=limits_of_agreement.limits,
    ),
    Method(
        "t",
        "Student's limits",
        "Gwet 2008; Bland and Altman 1999",
        lambda s: s.is_coefficient or isinstance(s.statistic, BlandAltman),
        is_default=Subject.differences_vary,
        agreement=t_limits.limits,
    ),
)
BIVARIATE = "Reitsma and others 2005; Chu and Cole 2006"
REVIEWS = (
    Method(
        "penalized",
        "the bivariate binomial random-effects model",
        BIVARIATE,
        lambda s: True,
        modified="by a penalized likelihood that keeps the between-study variances above 0, with Student's limits",
        pooled="penalized",
    ),
    Method(
        "exact",
        "Clopper and Pearson's limits for a summary rate of 0 or 100%",
        "Clopper and Pearson 1934",
        lambda s: True,
        pooled="penalized",
    ),
    Method(
        "wald",
        "the bivariate binomial random-effects model, by maximum likelihood with normal limits",
        BIVARIATE,
        lambda s: True,
        pooled="wald",
    ),
)


def _on_estimated_weights(
    name: str, title: str, source: str, kind: type[losses.Limits], applies: Callable[[Subject], bool]
) -> Method:
    return Method(
        name,
        title,
        source,
        lambda s: s.reweighted(applies(s)),
        modified="to allow for the estimation of the weights",
        interval=kind.interval,
        difference=partial(inverted_test, kind),
        missing_if=None,
    )


WILSON_AND_MOVER = "Wilson 1927; Zou and Donner 2008"
ESTIMATED_WEIGHTS = (
    _on_estimated_weights("score", "score limits", WILSON_AND_MOVER, losses.OfAreas, lambda s: s.is_area),
    _on_estimated_weights("wilson", "Wilson's limits", WILSON_AND_MOVER, losses.OfRates, lambda s: s.is_rate),
    _on_estimated_weights(
        "log",
        "Student's limits for the logarithm",
        "",
        losses.OfLogarithms,
        lambda s: s.is_one_of("brier", "scaled_brier", "observed_expected"),
    ),
    _on_estimated_weights(
        "log",
        "Student's limits for the logarithm or, at 0 or infinity, those that the two rates' limits give",
        "",
        losses.OfRatios,
        lambda s: s.is_ratio,
    ),
    _on_estimated_weights("t", "Student's limits", "", losses.Limits, lambda s: s.is_one_of("net_benefit")),
    _on_estimated_weights(
        "t",
        "Student's limits, the lower one for the logarithm of the shortfall from 1",
        "",
        losses.OfShortfalls,
        lambda s: s.is_one_of("standardized_net_benefit", "discrimination_slope"),
    ),
    _on_estimated_weights("bootstrap", "a percentile bootstrap of cases", "", losses.Resampled, lambda s: True),
)
RATIOS = (
    Method(
        "tango",
        "score limits for a ratio of paired rates",
        "Nam and Blackwelder 2002; Tang, Tang and Chan 2003",
        Subject.paired_rates,
        ratio=paired_ratio_test,
        beside="wilson",
    ),
    Method(
        "score",
        "Koopman's score limits for a ratio",
        "Koopman 1984",
        Subject.independent_rates,
        ratio=independent_ratio_test,
        beside="wilson",
    ),
    Method(
        "mover",
        "MOVER for a ratio, on Wilson's limits",
        "Wilson 1927; Donner and Zou 2012",
        lambda s: s.is_rate and s.is_plain,
        ratio=mover_ratio_test,
        beside="wilson",
    ),
    Method(
        "mover",
        "MOVER for a ratio, on score limits",
        "Newcombe 2011; Donner and Zou 2012",
        lambda s: s.is_ratio or (s.is_rate and s.data.sampled),
        ratio=mover_ratio_test,
        beside="score",
    ),
)
METHODS = (
    Method(
        "score",
        "score limits for a concordance, with MOVER for a difference",
        f"Uno and others 2011; Wolbers and others 2014; {WILSON_AND_MOVER}",
        lambda s: s.is_concordance,
        modified=SMALL_SAMPLES,
        interval=OfConcordances.interval,
        difference=partial(inverted_test, OfConcordances),
        missing_if=None,
    ),
    *ESTIMATED_WEIGHTS,
    *RATIOS,
    Method(
        "venkatraman",
        "Venkatraman's permutation test",
        "Venkatraman and Begg 1996; Venkatraman 2000",
        lambda s: s.is_whole_curve,
        difference=Venkatraman,
    ),
    Method(
        "score",
        "score limits, with MOVER for a difference",
        f"Janes and Pepe 2009; {WILSON_AND_MOVER}",
        Subject.adjusted,
        modified=SMALL_SAMPLES,
        interval=adjusted.interval,
        difference=adjusted.mover_test,
        missing_if=None,
    ),
    Method(
        "score",
        "score limits on a jackknife variance, with MOVER for a difference",
        WILSON_AND_MOVER,
        lambda s: s.is_area and s.is_average,
        modified=SMALL_SAMPLES,
        interval=score.interval,
        difference=score_test,
    ),
    Method(
        "score",
        "score limits on DeLong's variance, with MOVER for a difference",
        f"{DELONG}; Wilson 1927; Zou and Donner 2008",
        lambda s: s.is_area,
        modified=SMALL_SAMPLES,
        interval=score.interval,
        difference=score_test,
    ),
    Method(
        "jackknife",
        "the jackknife of cases",
        "",
        lambda s: s.is_area and s.is_average,
        interval=normal.interval,
        difference=delong_test,
    ),
    Method(
        "logit",
        "logit limits",
        f"{DELONG}; Zou and Donner 2008",
        lambda s: s.is_area,
        interval=logit.interval,
        difference=partial(mover_test, logit.of_area),
    ),
    Method(
        "delong",
        "DeLong's method",
        f"{DELONG}; Obuchowski 1997",
        lambda s: s.is_area and not s.is_average,
        interval=normal.interval,
        difference=delong_test,
    ),
    Method("tango", "Tango's score test", "Tango 1998", Subject.paired_rates, difference=tango_test, beside="wilson"),
    Method("score", "Mee's score test", "Mee 1984", Subject.independent_rates, difference=mee_test, beside="wilson"),
    Method(
        "wilson",
        "Wilson's score limits",
        "Wilson 1927; Korn and Graubard 1998",
        lambda s: s.is_rate if s.data.sampled else (s.is_rate or s.is_f1) and s.comparison is None,
        is_default=lambda s: not s.data.sampled,
        interval=wilson.interval,
        difference=partial(mover_test, wilson.of_rate),
    ),
    Method(
        "mover",
        "MOVER on Wilson's limits",
        "Wilson 1927; Zou and Donner 2008",
        lambda s: (s.is_rate or s.is_f1) and s.is_plain,
        modified=LEAST_WIDTH,
        difference=table_mover_test,
        beside="wilson",
    ),
    Method(
        "kosinski",
        "Kosinski's test",
        "Kosinski 2013",
        Subject.paired_predictive_values,
        difference=kosinski_test,
        beside="wilson",
    ),
    Method(
        "score",
        "Wilson's score limits",
        "Wilson 1927; Korn and Graubard 1998",
        lambda s: (s.is_rate or s.is_f1) and s.data.sampled,
        modified="to allow for errors among heavily weighted cases, which a sample may miss",
        interval=partial(wilson.interval, cautious=True),
    ),
    Method(
        "score",
        "score limits for a ratio of two rates or of their odds",
        "Koopman 1984; Miettinen and Nurminen 1985",
        lambda s: s.follows_a_ratio and not s.is_average,
        interval=two_rates.ratio_interval,
        missing_if="a rate's effective size is unknown",
    ),
    Method(
        "score",
        "score limits for a weighted sum of two rates",
        "Mee 1984",
        lambda s: s.is_sum_of_rates,
        interval=two_rates.sum_interval,
        missing_if="a rate's effective size is unknown",
    ),
    Method(
        "mover",
        "MOVER on score limits",
        "Mee 1984; Newcombe 2011; Zou and Donner 2008",
        lambda s: (
            s.is_sum_of_rates or ((s.is_rate or s.is_f1) and s.data.sampled) or (s.follows_a_ratio and not s.is_average)
        ),
        modified=LEAST_WIDTH,
        difference=table_mover_test,
        beside="score",
    ),
    Method(
        "propagated",
        "limits propagated from Wilson's for sensitivity, specificity and prevalence",
        "Wilson 1927; Newcombe 2011",
        lambda s: s.is_smooth,
        modified=ONE_STEP,
        interval=propagated.interval,
        missing_if="a rate's effective size is unknown",
    ),
    Method(
        "mover",
        "MOVER on propagated limits",
        "Newcombe 2011; Zou and Donner 2008",
        lambda s: s.is_smooth,
        modified=ONE_STEP,
        difference=table_mover_test,
        beside="propagated",
    ),
    Method(
        "exact",
        "Clopper and Pearson's limits, with the binomial test of discordant pairs",
        "Clopper and Pearson 1934; McNemar 1947",
        lambda s: s.is_rate and s.is_plain if s.comparison is None else s.paired_rates(clustered=False),
        interval=clopper_pearson.interval,
        difference=partial(tango_test, exact=True),
    ),
    Method(
        "exact",
        "Fisher's exact test",
        "Fisher 1935",
        lambda s: s.independent_rates(clustered=False),
        difference=partial(mee_test, exact=True),
        beside="exact",
    ),
    Method(
        "bound",
        "normal limits",
        "",
        lambda s: s.measure.name == "ece",
        modified="to allow for the estimate's upward bias",
        interval=bound.interval,
        difference=untested_errors,
        missing_if="it is an average, its rows are clustered or have sampling weights, every prediction is certain "
        "and right",
    ),
    Method(
        "score",
        "score limits, with MOVER for a difference",
        "Metz, Herman and Shen 1998; Wilson 1927; Zou and Donner 2008",
        lambda s: s.statistic.is_fitted and s.is_plain,
        modified=SMALL_SAMPLES,
        interval=fitted.score,
        difference=fitted_test,
        missing_if="there is no fit without some clustered case",
    ),
    Method(
        "probit",
        "probit limits",
        "Metz, Herman and Shen 1998",
        lambda s: s.statistic.is_fitted and s.is_plain,
        interval=fitted.probit,
        missing_if="the best curve is the chance line (check direction= and positive=), or there is no fit without "
        "some clustered case",
    ),
    Method(
        "log",
        "normal limits for the logarithm",
        "Mercaldo, Lau and Zhou 2007",
        lambda s: s.is_plain and (s.follows_a_ratio if s.comparison is None else s.is_ratio),
        is_default=lambda s: False,
        interval=log.interval,
        difference=log_ratio_test,
        ratio=log_ratio_test,
        is_ratio=True,
        missing_if="a cell of the table is empty",
    ),
    Method(
        "phantom",
        "a Bayesian bootstrap of cases",
        "Rubin 1981",
        lambda s: s.takes_phantoms,
        modified="by adding one positive and one negative pseudo-case to allow for errors that a sample may miss",
        interval=phantom.interval,
        difference=phantom_test,
        missing_if="it is the same however the cases are weighted",
    ),
    Method(
        "bootstrap",
        "a percentile bootstrap of cases",
        "",
        lambda s: not s.is_whole_curve,
        interval=percentile.interval,
        difference=bootstrap_test,
        ratio=bootstrap_test,
    ),
    Method(
        "score",
        "the model's standard errors, with score limits for each mean",
        "Hillis 2007; Wilson 1927",
        lambda s: s.has_ceiling,
        modified=FEW_READERS,
        means=ScoreMeans,
    ),
    Method(
        "guarded_t",
        "the model's standard errors, with Student's limits",
        "Hillis 2007",
        lambda s: True,
        modified=FEW_READERS,
        means=GuardedMeans,
    ),
    Method("t", "Student's limits", "Hillis 2007", lambda s: True, means=Means),
    Method("logit", "logit limits", "Hillis 2007; Zou and Donner 2008", lambda s: True, means=LogitMeans),
    Method(
        "corrected_t",
        "the corrected resampled t statistic",
        "Nadeau and Bengio 2003",
        lambda s: True,
        modified="to be more conservative with repeated folds or few cases",
        folds=CorrectedT,
    ),
    Method(
        "nadeau_bengio",
        "the corrected resampled t statistic",
        "Nadeau and Bengio 2003",
        lambda s: True,
        folds=NadeauBengio,
    ),
    INTERACTION,
    *AGREEMENT,
    *REVIEWS,
)
