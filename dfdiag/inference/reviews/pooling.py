"""The result of `pool`: each review's summary metrics and fit, and the differences between tests."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import polars as pl

from dfdiag.errors import InputError, InterpretationWarning, UndefinedWarning, check_choice
from dfdiag.inference.core.settings import Settings
from dfdiag.inference.reviews.bivariate import Fits, Reviews, fit
from dfdiag.inference.reviews.contrasts import Pairs
from dfdiag.inference.reviews.summary import Summary
from dfdiag.kernels.arrays import Array, ratio, root, value_at
from dfdiag.metrics.measures import Measure, Rows, assemble
from dfdiag.metrics.tables import Proportion, is_ratio
from dfdiag.schema.columns import labels
from dfdiag.schema.columns.groups import Groups, as_column
from dfdiag.schema.columns.table import COMPUTED
from dfdiag.schema.ratings.studies import Studies

RATES = ("sensitivity", "specificity")
FEW_STUDIES, LEAST_SD, MOST_CORRELATION = 5, 1e-4, 0.9999
Columns = dict[str, Array]


def as_reviews(studies: Studies) -> Reviews:
    """Arrange the counts as the model takes them."""
    tp, fp, tn, fn = studies.cells
    return Reviews(studies.offsets, np.column_stack([tp, tn]), np.column_stack([tp + fn, tn + fp]))


def pool(
    studies: Studies, measures: Sequence[Measure], reference: object, scale: str, method: str, settings: Settings
) -> pl.DataFrame:
    """Fit each group and modality apart, and give a row for each measure, and for each pair of modalities."""
    as_ratio = check_choice("scale", scale, ["difference", "ratio"]) == "ratio"
    if studies.modality is None and (reference is not None or as_ratio):
        raise InputError("reference= and scale= compare tests. Name the column that has several with modality=.")
    reviews, groups, penalized = as_reviews(studies), studies.groups, method == "penalized"
    fits = _checked_fits(reviews, groups, penalized)
    described, parts = _described(reviews, groups, fits), []
    comparison = None if studies.modality is None else _Comparison(studies, reviews, reference)
    for measure in measures:
        summary = Summary(measure, reviews, fits, settings.tail, penalized=penalized)
        columns = _summary_columns(summary, reviews, method, settings)
        if comparison is None:
            parts.append(Rows(measure, np.arange(groups.count), _finished(columns | described)))
        else:
            parts.append(
                comparison.rows(summary, columns, described, as_ratio or is_ratio(measure.statistic), settings)
            )
    return assemble(None, groups if comparison is None else comparison.groups, parts)


def _checked_fits(reviews: Reviews, groups: Groups, penalized: bool) -> Fits:
    """Fit the reviews, and say which have no fit, or one that needs a word."""
    fits = fit(reviews, penalized=penalized)
    has_middle = reviews.total((reviews.correct > 0) & (reviews.correct < reviews.size)) > 0
    # Then the likelihood has no maximum.
    separated = np.asarray((reviews.has_class & ~has_middle).any(axis=1)) & (not penalized)
    failed = np.isnan(fits.theta[:, 0]) & ~separated
    groups.warn(
        separated,
        "a rate is 0 or 100% in every study, so the likelihood has no maximum. Leave out interval='wald'.",
        UndefinedWarning,
    )
    groups.warn(failed, "the bivariate model did not converge, so there is no summary.", UndefinedWarning)
    for place, rate in enumerate(RATES):
        groups.warn(
            ~reviews.has_class[:, place],
            f"fewer than two studies have {('diseased', 'normal')[place]} cases, so what rests on the {rate} is null.",
            UndefinedWarning,
        )
        groups.warn(
            reviews.is_extreme[:, place] & penalized,
            f"the {rate} is 0 or 100% in all cases. Its own row is that of the summed table, with exact limits.",
            InterpretationWarning,
        )
    fewest = np.where(reviews.has_class, reviews.n_studies, FEW_STUDIES).min(axis=1)
    groups.warn(
        (fewest < FEW_STUDIES) & ~separated & ~failed,
        f"fewer than {FEW_STUDIES} studies say little about how studies differ, so the limits are "
        f"{'wide' if penalized else 'too narrow'}.",
        InterpretationWarning,
    )
    known = np.where(separated, np.nan, 1.0)
    return Fits(fits.theta * known[:, None], fits.covariance * known[:, None, None], fits[2] * known, fits.score)


def _described(reviews: Reviews, groups: Groups, fits: Fits) -> Columns:
    """Give the columns from which a fit's curve and regions can be drawn again."""
    fitted = np.where(reviews.has_class, 1.0, np.nan)
    mean, se = fits.theta[:, :2] * fitted, root(np.diagonal(fits.covariance, 0, 1, 2)) * fitted
    sd = root(np.diagonal(fits.between, 0, 1, 2)) * fitted
    sd = np.where(sd < LEAST_SD, 0.0, sd)
    correlation = np.where(sd.prod(axis=1) > 0, ratio(fits.between[:, 0, 1], sd.prod(axis=1)).clip(-1, 1), np.nan)
    groups.warn(
        (sd == 0).any(axis=1) | (np.abs(correlation) > MOST_CORRELATION),
        "the fit is on the boundary, with a variance of 0 or a correlation of ±1. The default interval avoids that.",
        InterpretationWarning,
    )
    fpr, starts = 1 - ratio(reviews.correct[:, 1], reviews.size[:, 1]), reviews.offsets[:-1]
    return {
        **{f"logit_{rate}": values for rate, values in zip(RATES, mean.T, strict=True)},
        **{f"sd_{rate}": values for rate, values in zip(RATES, sd.T, strict=True)},
        "correlation": correlation,
        **{f"se_logit_{rate}": values for rate, values in zip(RATES, se.T, strict=True)},
        "cov_means": fits.covariance[:, 0, 1] * fitted.prod(axis=1),
        "fpr_min": np.fmin.reduceat(fpr, starts),
        "fpr_max": np.fmax.reduceat(fpr, starts),
        "log_likelihood": np.where(reviews.has_class.any(axis=1), fits.log_likelihood, np.nan),
    }


def _summary_columns(summary: Summary, reviews: Reviews, method: str, settings: Settings) -> Columns:
    """Give a measure's columns from `estimate` to `ci_level`."""
    numbers, sizes, is_exact = summary.columns(), reviews.total(reviews.size), np.zeros(reviews.count, dtype=bool)
    if isinstance(summary.measure.statistic, Proportion) and len(summary.classes) == 1:
        is_exact = reviews.is_extreme[:, summary.classes[0]] & ~np.isnan(summary.estimate)
        # Clopper and Pearson's limits, where all the cases go one way.
        rate, bound = np.rint(summary.estimate), settings.tail ** ratio(1, sizes[:, summary.classes[0]])
        exact = {"estimate": rate, "ci_low": rate * bound, "ci_high": 1 - (1 - rate) * bound}
        numbers = {name: np.where(is_exact, exact.get(name, np.nan), values) for name, values in numbers.items()}
    return {
        **{name: numbers[name] for name in ("estimate", "se", "ci_low", "ci_high")},
        "interval": np.where(is_exact, "exact", method),
        "n_positive": sizes[:, 0],
        "n_negative": sizes[:, 1],
        **{name: numbers[name] for name in ("prediction_low", "prediction_high")},
        "n_studies": summary.n_studies,
        "df": summary.df,
        "ci_level": np.full(reviews.count, settings.level),
    }


def _finished(columns: Columns) -> dict[str, pl.Series]:
    """Make the counts integers, and name no method where there are no limits."""
    series = {name: as_column(name, values, len(values)) for name, values in columns.items()}
    series["interval"] = labels.only(series["interval"], ~np.isnan(columns["ci_low"]))
    return series | {name: series[name].cast(pl.Int64) for name in ("n_positive", "n_negative", "n_studies")}


class _Comparison:
    """The reviews' last key is the modality. Leaving it out gives the groups within which tests are compared."""

    def __init__(self, studies: Studies, reviews: Reviews, reference: object) -> None:
        self.modality = studies.groups.keys[-1]
        self.group, self.groups = studies.groups.without([studies.modality])
        code, levels = labels.encode(self.modality)
        pairs = list(combinations(range(len(levels)), 2))
        if reference is not None:
            place = labels.require_position(levels, reference, "reference")
            pairs = [(other, place) for other in range(len(levels)) if other != place]
        cell, size = self.group.astype(np.int64) * len(levels) + code, self.groups.count * len(levels)
        review = value_at(cell, np.arange(len(cell)), size, -1).reshape(-1, len(levels))[:, pairs].reshape(-1, 2)
        self.pairs = Pairs(reviews, studies.study, *review[(review >= 0).all(axis=1)].T)

    def rows(self, summary: Summary, columns: Columns, described: Columns, as_ratio: bool, settings: Settings) -> Rows:
        """Put each group's differences after its modalities."""
        pairs, count, n_pairs = self.pairs, len(self.group), len(self.pairs.first)
        # Maximum likelihood takes the two fits for independent, as metandi does.
        correlation = pairs.correlation(summary) if summary.penalized else np.zeros(n_pairs)
        tests = pairs.test(summary, correlation, settings.tail, as_ratio=as_ratio)
        tests |= {"n_studies": pairs.n_studies(summary), "ci_level": columns["ci_level"][pairs.first]}
        tests["interval"] = np.full(n_pairs, "penalized" if summary.penalized else "wald")
        each = columns | dict.fromkeys(("statistic", "p_value"), np.full(count, np.nan)) | described
        stacked = {name: np.append(values, tests.get(name, np.full(n_pairs, np.nan))) for name, values in each.items()}
        review = np.append(np.arange(count), pairs.first)
        naming = {
            "kind": np.repeat(["modality", "ratio" if as_ratio else "difference"], [count, n_pairs]),
            "modality": self.modality.gather(review),
            "versus": labels.take(self.modality, np.append(np.full(count, -1), pairs.second)),
        }
        name = self.modality.name.removesuffix(COMPUTED)
        compared = {} if name == "modality" else {"compared": name}
        return Rows(summary.measure, self.group[review].astype(np.int64), naming | _finished(stacked) | compared)
