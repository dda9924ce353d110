"""The curves of predicted probabilities: calibration, and net benefit."""

from dataclasses import replace

import numpy as np
import polars as pl

from dfdiag.errors import check_choice, check_number, check_whole
from dfdiag.inference.cohorts.losses.bins import bin_limits
from dfdiag.inference.core.evaluation import Evaluation
from dfdiag.inference.core.independence import groups_with_intervals
from dfdiag.inference.core.sample import Sample
from dfdiag.inference.core.settings import Settings
from dfdiag.inference.intervals.score import Score
from dfdiag.inference.intervals.wilson import Wilson
from dfdiag.inference.variance.rates import UNSEEN, Rate
from dfdiag.kernels import counting, segments
from dfdiag.kernels.arrays import Array, product, ratio, sum_by
from dfdiag.kernels.tally import Cells, Tally
from dfdiag.metrics.confusion import tables_at
from dfdiag.metrics.measures import Measure
from dfdiag.metrics.probabilities import bins_of, check_bins, check_risks, net_benefit, probability_items
from dfdiag.metrics.registry import REGISTRY
from dfdiag.schema.columns.groups import Groups, as_counts
from dfdiag.schema.ratings.cohorts import Verified
from dfdiag.schema.ratings.ratings import Ratings

RISKS = [percent / 100 for percent in range(1, 100)]


def calibration(ratings: Ratings, bins: int, binning: str, interval: str, settings: Settings) -> pl.DataFrame:
    check_choice("binning", binning, ["quantile", "uniform", "isotonic"])
    check_choice("interval", interval, ["auto", "score", "wilson"])
    (count,) = check_bins("bins", check_whole("bins", bins, 1))
    tally, slot = counting.tally_and_slots(probability_items(ratings, {}))
    isotonic, bins_by_score = binning == "isotonic", None
    if ratings.is_reweighted.any():
        tally, slot, bins_by_score = _weighted(ratings, tally, slot, count, binning)
    group = segments.owners(tally.offsets)
    first = np.ones(len(group), dtype=bool)
    if not isotonic:
        first = segments.changes(group, bins_of(tally, count, binning) if bins_by_score is None else bins_by_score)
    merged, starts = tally.merged(first), np.flatnonzero(np.append(first, True))
    size, owner = merged.positives + merged.negatives, group[first]
    total = segments.total(tally.score * (tally.positives.astype(np.float64) + tally.negatives), starts)
    low, high = np.full((2, len(size)), np.nan)
    if not isotonic:
        allowed, bin_of_row = groups_with_intervals(ratings)[owner], np.append(np.cumsum(first) - 1, 0)[slot]
        reweighted, plain = ratings.is_reweighted[owner], ~ratings.is_reweighted[ratings.group]
        unweighted = replace(ratings, cohort=None).where(plain)
        low, high = _limits(unweighted, allowed & ~reweighted, bin_of_row[plain], interval, settings)
        if (wanted := allowed & reweighted & ~ratings.unknowable[owner]).any():
            low, high = np.where(wanted, bin_limits(ratings, owner, bin_of_row, wanted, settings), (low, high))
    columns = {
        "predicted": tally.score.astype(np.float64) if isotonic else total / size,
        "observed": _pooled(merged.positives, size, owner) if isotonic else merged.positives / size,
        "ci_low": low,
        "ci_high": high,
        "n": as_counts(size, ratings.whole and not ratings.sampled and bins_by_score is None),
    }
    provenance = ratings.provenance
    if bins_by_score is not None:
        provenance = provenance._replace(clustered=provenance.clustered | ratings.is_reweighted)
        columns |= {name: np.where(ratings.unknowable[owner], np.nan, columns[name]) for name in ("observed", "n")}
    # A tally runs from the highest score down.
    rising = (merged.offsets[:-1] + merged.offsets[1:] - 1)[owner] - np.arange(len(owner))
    turned = {name: values[rising] for name, values in columns.items()}
    level = np.full(len(owner), np.nan if isotonic else settings.level)
    stated = {**ratings.weighting, "ci_level": level}
    ends = {"predicted_min": starts[1:] - 1, "predicted_max": starts[:-1]}
    stated |= {name: tally.score[at[rising]].astype(np.float64) for name, at in ends.items()}
    frame = ratings.groups.frame(owner, {"curve": "calibration", **turned, **stated}, provenance.columns())
    return frame[[*(name for name in frame.columns if name not in ends), *ends]]


def _weighted(ratings: Ratings, tally: Tally, slot: Array, count: int, binning: str) -> tuple[Tally, Array, Array]:
    """Tally a cohort's known rows by their weights. Also give the slots, and the bins that all scored rows make."""
    ratings.warn_of_unknowable()
    counts, size = product(np.ones(len(slot)), ratings.frequency, ratings.repeats), len(tally.score)
    assert counts is not None
    scored = ~ratings.cohort.unscored if isinstance(ratings.cohort, Verified) else True
    bins = bins_of(
        replace(tally, positives=sum_by(slot, counts * scored, size), negatives=np.zeros(size)), count, binning
    )
    mass = counts * ratings.steps.weight
    positives, negatives = (sum_by(slot, mass * rows, size) for rows in (ratings.positive, ~ratings.positive))
    kept = positives + negatives > 0
    return Tally(tally.offsets, tally.score, positives, negatives).where(kept), (np.cumsum(kept) - 1)[slot], bins[kept]


def _pooled(positives: Array, size: Array, group: Array) -> Array:
    """Fit each group's isotonic regression, by pooling adjacent violators (Ayer et al. 1955).

    The rows run from the highest score down. Each group's rates are shifted below the last one's, so one call fits all.
    """
    from scipy.optimize import isotonic_regression

    if not len(size):
        return size
    pools = isotonic_regression(positives / size - 2 * group, weights=size, increasing=False).blocks
    return segments.spread(segments.total(positives, pools) / segments.total(size, pools), pools)


def _limits(ratings: Ratings, allowed: Array, bin_of_row: Array, interval: str, settings: Settings) -> Array:
    """Give Wilson's limits for each bin's observed rate, which is the PPV of calling all its rows positive.

    Unless `interval` is "wilson", the effective size of clustered or sampled rows allows for a case that the bin lacks.
    """
    if not allowed.any():
        return np.full((2, len(allowed)), np.nan)
    binned = replace(ratings, groups=Groups((pl.Series("bin", np.arange(len(allowed))),)), group=bin_of_row)
    items = binned.items(np.ones(len(bin_of_row), dtype=bool))
    sample = Sample(binned, items, by_case=ratings.clustered or ratings.sampled)
    evaluation = Evaluation(sample, Measure(REGISTRY["ppv"], {}), settings, if_undefined=None)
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
