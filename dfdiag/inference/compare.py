"""Compare modalities that one reader or algorithm read."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import polars as pl

from dfdiag.errors import InputError, listing
from dfdiag.inference.core.design import Design, Layout
from dfdiag.inference.core.distributions import Logit, Mover, Wilson
from dfdiag.inference.core.settings import Settings
from dfdiag.inference.core.verdicts import Columns, Question, TestTable, margins, standard_error, t_test, wald_test
from dfdiag.inference.estimates import choose_methods, offered
from dfdiag.inference.hypothesis.rates import ScoreTests
from dfdiag.inference.hypothesis.venkatraman import Venkatraman
from dfdiag.inference.intervals.limits import Interval, Intervals, Rate, warn_of_limits, without_noise
from dfdiag.inference.variance.covariance import deviations, evaluate, products
from dfdiag.inference.variance.influence import Influence
from dfdiag.inference.variance.jackknife import log_deviations
from dfdiag.kernels.arrays import Array, ratio
from dfdiag.kernels.resampling import percentiles
from dfdiag.metrics.measures import Measure, assemble
from dfdiag.metrics.statistics import Area, WholeCurve
from dfdiag.metrics.tables import LogRatio, Proportion, is_ratio
from dfdiag.schema.ratings.averaged import Averaged

FEW_CLUSTERS = 30
NORMAL = ("delong", "jackknife", "logit")


def compare(
    design: Design, measures: Sequence[Measure], question: Question, interval: str, settings: Settings
) -> pl.DataFrame:
    if len(design.modalities) < 2:
        raise InputError(
            f"Column {design.modality_name!r} holds only {listing(design.modalities) or 'nothing'}. "
            "Pass two modalities or more, or use metrics() for one."
        )
    for layout in design.layouts:
        if len(layout.modality) > len(layout.modalities):
            raise InputError(
                f"Column {design.reader_name!r} has several readers in {design.describe(layout)}. Pooling them would "
                f"reject a true null far too often. Use mrmc(), or pass by={design.reader_name!r}."
            )
    design.warn_of_gaps()
    comparisons = [
        (Venkatraman if isinstance(measure.statistic, WholeCurve) else _Comparison)(
            TestTable(design, measure, settings, margin), question
        )
        for measure, margin in zip(measures, margins(question.margin, measures), strict=True)
    ]
    methods = choose_methods(interval, measures, [one.methods() for one in comparisons])
    parts = [one.by(method).rows(design.modalities) for one, method in zip(comparisons, methods, strict=True)]
    return assemble(design.data, design.studies, parts)


class _Comparison:
    def __init__(self, table: TestTable, question: Question) -> None:
        self.table, self.question = table, question
        self.design, self.measure, self.settings = table.design, table.measure, table.settings
        self.found = evaluate(self.design, self.measure, self.settings)

    @cached_property
    def _score_tests(self) -> ScoreTests:
        return ScoreTests(self.design, self.found, self.question, self.table)

    def methods(self) -> tuple[str, ...]:
        """List the values of `interval` that apply, the default first."""
        statistic = self.measure.statistic
        if isinstance(self.design.data, Averaged):
            return tuple(method for method in offered(self.measure, self.design.data) if method != "wilson")
        if self.design.data.sampled:
            return offered(self.measure, self.design.data)
        if isinstance(statistic, Area):
            return ("delong", "logit", "bootstrap")
        if is_ratio(statistic):
            return ("bootstrap", "log")
        return (*(self._score_tests.methods() if isinstance(statistic, Proportion) else ()), "bootstrap")

    def by(self, method: str) -> TestTable:
        found, whole = self.found, self.design.data.whole
        if method == "log" and (self.table.margin or 0) > 0:
            raise InputError("margin= is a difference, and interval='log' tests a ratio. Leave out one of them.")
        self._warn_of_few_clusters(method)
        if method == "bootstrap" and whole:
            self._bootstrap()
            return self.table
        interval = Intervals(found, ~np.isnan(found.estimate) & whole).by(method)
        for layout in self.design.layouts:
            self._add_modalities(layout, layout.studies, method, [values[layout.readings] for values in interval[:3]])
        if method == "log":
            self._ratios()
        elif method in NORMAL or self.design.data.sampled:
            self._linear(method, interval.se)
        elif not whole:  # the covariance is unknown, and only estimates remain
            self._linear("delong", interval.se)
        else:
            for layout, chosen, tests in self._score_tests.run(exact=method == "exact"):
                self._add_tests(layout, chosen, *tests)
        return self.table

    def _warn_of_few_clusters(self, method: str) -> None:
        """Rates that no score test fits, and ratios of them, rest on a variance that few cases show poorly."""
        found, is_rate = self.found, isinstance(self.measure.statistic, Proportion)
        if method == "log" or (is_rate and self.methods() == ("bootstrap",) and "average" not in self.measure.options):
            sides = found.sample.classes if method == "log" else [found.counted]
            found.groups.warn(
                (np.min([found.case_index.total(side) for side in sides], axis=0) < FEW_CLUSTERS)
                & found.sample.clustered(),
                f"under {FEW_CLUSTERS} cases of several rows each decide {self.measure.name}, and this test then "
                "rejects up to 10% of true nulls. Compare sensitivity and specificity on the cases that all share.",
            )

    def _add_modalities(self, layout: Layout, studies: Array, method: str, interval: Sequence[Array]) -> None:
        readings = layout.readings[np.searchsorted(layout.studies, studies)]
        numbers: Columns = dict(zip(("se", "ci_low", "ci_high"), interval, strict=True))
        numbers |= {
            "estimate": self.found.estimate[readings],
            "df": np.array(np.inf if method in NORMAL else np.nan),
        }
        n_cases = self.design.cases_by_modality[studies[:, None], layout.modalities]
        self.table.add(studies, "modality", method, numbers, modality=layout.modalities, n_readers=1, n_cases=n_cases)

    def _add_tests(self, layout: Layout, chosen: Array | slice, method: str, each: Columns, overall: Columns) -> None:
        """Add the differences and the global test of some of a layout's studies."""
        first, second = self.question.pairs(layout)
        studies, shared = layout.studies[chosen], self.design.blocks(self.design.shared_cases, layout)[chosen]
        in_either = shared[:, first, first] + shared[:, second, second] - shared[:, first, second]
        names = {"modality": layout.modalities[first], "versus": layout.modalities[second]}
        kind = "ratio" if method == "log" else "difference"
        self.table.add(studies, kind, method, each, **names, n_readers=1, n_cases=in_either)
        if len(layout.modalities) > 1:
            self.table.add(
                studies, "global", method, overall, n_readers=1, n_cases=self.design.n_cases()[studies, None]
            )

    def _linear(self, method: str, own_se: Array) -> None:
        averaged = isinstance(self.design.data, Averaged)
        covariances = products(self.design, deviations(self.design, self.found, "jackknife" if averaged else "delong"))
        value = self.found.estimate
        size = Rate(self.found).effective_size(self.settings.tail) if method == "wilson" else None
        trials = self.found.sample.disjoint_pairs() if method == "logit" else value
        for layout in self.design.layouts:
            estimate, covariance = self.found.estimate[layout.readings], self.design.blocks(covariances, layout)
            first, second = self.question.pairs(layout)
            se = _se_of_differences(estimate, covariance, first, second)
            each = self.table.t_difference(estimate[:, first] - estimate[:, second], se, np.inf)
            if method in ("logit", "wilson"):
                one, other = (
                    Wilson(value[side], size[side])
                    if size is not None
                    else Logit(value[side], own_se[side], trials[side])
                    for side in (layout.readings[:, first], layout.readings[:, second])
                )
                each |= self.table.mover_difference(
                    Mover(one, other, se, (own_se[layout.readings[:, first]], own_se[layout.readings[:, second]]))
                )
            self._add_tests(layout, slice(None), method, each, wald_test(estimate, covariance))

    def _ratios(self) -> None:
        """Test the differences of the logarithms, and show them as ratios."""
        assert isinstance(self.measure.statistic, LogRatio)
        design, (value, of_logs) = self.design, log_deviations(self.found.sample, self.measure.statistic)
        covariances = products(design, of_logs)
        for layout in design.layouts:
            logs, covariance = np.log(value[layout.readings]), design.blocks(covariances, layout)
            first, second = self.question.pairs(layout)
            se = _se_of_differences(logs, covariance, first, second)
            each = t_test(logs[:, first] - logs[:, second], se, np.inf, self.settings)
            each |= {name: np.exp(each[name]) for name in ("estimate", "ci_low", "ci_high")}
            self._add_tests(layout, slice(None), "log", each, wald_test(logs, covariance))

    def _bootstrap(self) -> None:
        place = {
            int(study): (layout, np.array([i]))
            for layout in self.design.layouts
            for i, study in enumerate(layout.studies)
        }
        intervals = np.full((4, len(self.design.study)), np.nan)
        for readings, draws in self.found.resamples(self.design.readings, self.design.block):
            layout, chosen = place[int(self.design.study[readings[0]])]
            estimate, (first, second) = self.found.finite[readings], self.question.pairs(layout)
            own = intervals[:3, readings] = np.array([percentiles(column, self.settings.tail) for column in draws.T]).T
            self._add_modalities(layout, layout.studies[chosen], "bootstrap", list(own))
            with np.errstate(invalid="ignore"):  # two infinite ratios have no difference
                gaps = draws[:, first] - draws[:, second]
            each = self._percentile_test(estimate[first] - estimate[second], gaps, estimate[first])
            spread = Influence.factors_of_draws(draws)
            overall = wald_test(estimate[None], (spread @ spread.T)[None])
            if len(readings) == 2 and len(first):
                overall = {"statistic": each["statistic"] ** 2, "p_value": each["p_value"]}
            self._add_tests(layout, chosen, "bootstrap", each, overall)
        warn_of_limits(self.found, "bootstrap", Interval(*intervals))

    def _percentile_test(self, estimate: Array, draws: Array, scale: Array) -> Columns:
        """Take p values from the same percentiles as the limits, so that the two never disagree."""
        se, low, high = np.array([percentiles(column, self.settings.tail) for column in draws.T]).reshape(-1, 3).T
        se = without_noise(se, scale)
        usable = ~np.isnan(low + estimate) & (se != 0)

        def share(chosen: Array) -> Array:
            return np.where(usable, (chosen.sum(axis=0) + 1) / ((~np.isnan(draws)).sum(axis=0) + 1), np.nan)

        # A difference of equal fractions can miss 0, or the margin, by rounding.
        def at_most(limit: float) -> Array:
            return share(draws <= limit + 1e-14)

        def at_least(limit: float) -> Array:
            return share(draws >= limit - 1e-14)

        inferior = at_least if self.measure.metric.lower_is_better else at_most
        return {
            "estimate": estimate,
            "se": se,
            "statistic": np.where(usable, ratio(estimate, se), np.nan),
            "p_value": np.minimum(2 * np.minimum(at_most(0), at_least(0)), 1.0),
            "ci_low": np.where(usable, low, np.nan),
            "ci_high": np.where(usable, high, np.nan),
            "p_noninferior": inferior(self.table.null_difference),
        }


def _se_of_differences(estimate: Array, covariance: Array, first: Array, second: Array) -> Array:
    both = covariance[:, first, first] + covariance[:, second, second]
    return standard_error(both - 2 * covariance[:, first, second], both, estimate[:, first])
