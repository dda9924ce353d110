"""The curves of predicted probabilities: calibration, and net benefit."""

from dataclasses import replace

import numpy as np
import polars as pl

from dfdiag.errors import check_choice, check_number, check_whole
from dfdiag.inference.core.evaluation import Evaluation
from dfdiag.inference.core.independence import groups_with_intervals
from dfdiag.inference.core.sample import Sample
from dfdiag.inference.core.settings import Settings
from dfdiag.inference.intervals.score import Score
from dfdiag.inference.intervals.wilson import Wilson
from dfdiag.inference.variance.rates import UNSEEN, Rate
from dfdiag.kernels import counting, segments
from dfdiag.kernels.arrays import Array, ratio
from dfdiag.kernels.tally import Cells
from dfdiag.metrics.confusion import tables_at
from dfdiag.metrics.measures import Measure
from dfdiag.metrics.probabilities import bins_of, check_bins, check_risks, net_benefit, probability_items
from dfdiag.metrics.registry import REGISTRY
from dfdiag.schema.columns.groups import Groups, as_counts
from dfdiag.schema.ratings.ratings import Ratings

RISKS = [percent / 100 for percent in range(1, 100)]


def calibration(ratings: Ratings, bins: int, binning: str, interval: str, settings: Settings) -> pl.DataFrame:
    check_choice("binning", binning, ["quantile", "uniform", "isotonic"])
    check_choice("interval", interval, ["auto", "score", "wilson"])
    (count,) = check_bins("bins", check_whole("bins", bins, 1))
    tally, slot = counting.tally_and_slots(probability_items(ratings, {}))
    group, isotonic = segments.owners(tally.offsets), binning == "isotonic"
    first = np.ones(len(group), dtype=bool) if isotonic else segments.changes(group, bins_of(tally, count, binning))
    merged, starts = tally.merged(first), np.flatnonzero(np.append(first, True))
    size, owner = merged.positives + merged.negatives, group[first]
    total = segments.total(tally.score * (tally.positives.astype(np.float64) + tally.negatives), starts)
    low, high = np.full((2, len(size)), np.nan)
    if not isotonic:
        low, high = _limits(ratings, owner, (np.cumsum(first) - 1)[slot], interval, settings)
    columns = {
        "predicted": tally.score.astype(np.float64) if isotonic else total / size,
        "observed": _pooled(merged.positives, size, owner) if isotonic else merged.positives / size,
        "ci_low": low,
        "ci_high": high,
        "n": as_counts(size, ratings.whole and not ratings.sampled),
    }
    # A tally runs from the highest score down.
    rising = (merged.offsets[:-1] + merged.offsets[1:] - 1)[owner] - np.arange(len(owner))
    turned = {name: values[rising] for name, values in columns.items()}
    level = np.full(len(owner), np.nan if isotonic else settings.level)
    stated = {**ratings.weighting, "ci_level": level}
    return ratings.groups.frame(owner, {"curve": "calibration", **turned, **stated}, ratings.provenance.columns())


def _pooled(positives: Array, size: Array, group: Array) -> Array:
    """Fit each group's isotonic regression, by pooling adjacent violators (Ayer et al. 1955).

    The rows run from the highest score down. Each group's rates are shifted below the last one's, so one call fits all.
    """
    from scipy.optimize import isotonic_regression

    if not len(size):
        return size
    pools = isotonic_regression(positives / size - 2 * group, weights=size, increasing=False).blocks
    return segments.spread(segments.total(positives, pools) / segments.total(size, pools), pools)


def _limits(ratings: Ratings, group_of_bin: Array, bin_of_row: Array, interval: str, settings: Settings) -> Array:
    """Give Wilson's limits for each bin's observed rate, which is the PPV of calling all its rows positive.

    Unless `interval` is "wilson", the effective size of clustered or sampled rows allows for a case that the bin lacks.
    """
    allowed = groups_with_intervals(ratings)[group_of_bin]
    if not allowed.any():
        return np.full((2, len(allowed)), np.nan)
    binned = replace(ratings, groups=Groups((pl.Series("bin", np.arange(len(allowed))),)), group=bin_of_row)
    items = binned.items(np.ones(len(bin_of_row), dtype=bool))
    sample = Sample(binned, items, by_case=ratings.clustered or ratings.sampled)
    evaluation = Evaluation(sample, Measure(REGISTRY["ppv"], {}), settings)
    rate = Rate(evaluation)
    size = rate.effective_size(settings.tail) if interval == "wilson" else rate.cautious_size(settings.tail)
    if interval != "wilson" and not ratings.sampled and rate.clustered.any():
        # A bin's few events may all be in small cases, and then its variance is far too small.
        cases = ratio(rate.size**2, evaluation.case_index.total(rate.below**2))
        unseen = Score(rate.estimate, rate.se, cases, np.inf, UNSEEN).effective_size
        size = np.where(rate.clustered, np.minimum(size, unseen), size)
    return np.where(allowed, Wilson(rate.estimate, size).limits(settings.tail), np.nan)


def decision_curve(ratings: Ratings, threshold: object, prevalence: object) -> pl.DataFrame:
    risks = RISKS if threshold is None else sorted(check_risks("threshold", threshold))
    probability_items(ratings, {})
    cells = restated = tables_at(ratings, risks)
    if prevalence is not None:
        restated = cells.at_prevalence(check_number("prevalence", prevalence, 0, 1, strict=True))
    options, whole = {"threshold": np.tile(risks, ratings.groups.count)}, ratings.whole and not ratings.sampled
    everyone = Cells(restated.add("tp fn"), restated.add("fp tn"), 0 * cells.tn, 0 * cells.fn)
    columns = {
        "curve": "decision",
        **options,
        "net_benefit": net_benefit(restated, options),
        "treat_all": net_benefit(everyone, options),
        "tp": as_counts(cells.tp, whole),
        "fp": as_counts(cells.fp, whole),
    }
    group = np.repeat(np.arange(ratings.groups.count), len(risks))
    return ratings.groups.frame(group, columns | ratings.weighting, ratings.provenance.columns())
