"""A difference of any metric, from a bootstrap that draws each case for all its modalities at once."""

import numpy as np

from dfdiag.inference.core.verdicts import TestTable
from dfdiag.inference.core.wald import Columns, wald_test, without_noise
from dfdiag.inference.hypothesis.comparison import Comparison, ContrastResults, Contrasts, Tester
from dfdiag.inference.intervals.interval import Interval
from dfdiag.inference.variance import bootstrap
from dfdiag.kernels.arrays import Array, ratio
from dfdiag.kernels.resampling import percentiles


def bootstrap_test(comparison: Comparison) -> Tester:
    """Give percentile limits of each difference. Three modalities or more get Wald's test, on the draws' covariance."""
    evaluation, table = comparison.evaluation, comparison.table

    def of_study(contrasts: Contrasts, estimate: Array, draws: Array) -> tuple[Columns, Columns, Array]:
        first, second = contrasts.first, contrasts.second
        with np.errstate(invalid="ignore"):  # two infinite ratios have no difference
            gaps = draws[:, first] - draws[:, second]
        each = _percentile_test(table, estimate[first] - estimate[second], gaps, estimate[first], table.null_difference)
        if table.is_ratio:
            each |= _of_ratios(table, ratio(estimate[first], estimate[second]), draws[:, first], draws[:, second])
        if contrasts.is_one_pair:
            overall = {"statistic": each["statistic"] ** 2, "p_value": each["p_value"]}
        else:
            factors = bootstrap.covariance_factors(draws)
            overall = wald_test(estimate[None], (factors @ factors.T)[None])
        return each, overall, _percentiles(draws, table.settings.tail)

    def test(contrasts: Contrasts) -> ContrastResults:
        drawn = bootstrap.resamples(evaluation, list(contrasts.readings), comparison.design.block)
        studies = [of_study(contrasts, evaluation.finite[readings], draws) for readings, draws in drawn]
        each, overall, limits = zip(*studies, strict=True)
        se, low, high = np.stack(limits, axis=1)
        return ContrastResults(_stacked(each), _stacked(overall), Interval(se, low, high, np.array(np.nan)))

    return test


def _of_ratios(table: TestTable, estimate: Array, first: Array, second: Array) -> Columns:
    """Give the ratios' percentile limits, and the standard error of their logarithms. A draw of 0/0 is a tie."""
    draws = np.where((first == 0) & (second == 0), 1.0, ratio(first, second))
    with np.errstate(divide="ignore"):
        se = _percentiles(np.log(draws), table.settings.tail)[0]
    numbers = _percentile_test(table, estimate, draws, estimate, table.null_ratio)
    return {name: numbers[name] for name in ("estimate", "ci_low", "ci_high", "p_noninferior")} | {"se": se}


def _stacked(studies: tuple[Columns, ...]) -> Columns:
    return {name: np.vstack([study[name] for study in studies]) for name in studies[0]}


def _percentiles(draws: Array, tail: float) -> Array:
    """Give the standard error and the two limits of each column."""
    return np.array([percentiles(column, tail) for column in draws.T]).reshape(-1, 3).T


def _percentile_test(table: TestTable, estimate: Array, draws: Array, scale: Array, inferior: float) -> Columns:
    """A one-sided p is (1 + the draws at or beyond the null)/(B + 1), so it never disagrees with the limits."""
    se, low, high = _percentiles(draws, table.settings.tail)
    se = without_noise(se, scale)
    usable = ~np.isnan(low) & ~np.isnan(estimate) & (se != 0)

    def at_most(values: Array, limit: float) -> Array:
        # A difference of equal fractions can miss 0, or the margin, by rounding.
        count = (values <= limit + 1e-14).sum(axis=0)
        return np.where(usable, (count + 1) / ((~np.isnan(values)).sum(axis=0) + 1), np.nan)

    return {
        "estimate": estimate,
        "se": se,
        "statistic": np.where(usable, ratio(estimate, se), np.nan),
        "p_value": np.minimum(2 * np.minimum(at_most(draws, 0), at_most(-draws, 0)), 1.0),
        "ci_low": np.where(usable, low, np.nan),
        "ci_high": np.where(usable, high, np.nan),
        "p_noninferior": at_most(table.sign * draws, table.sign * inferior),
    }
