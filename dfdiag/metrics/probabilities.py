"""Metrics of predicted probabilities.

`brier` and `log_loss` are of one class against the rest, so their average over classes is a mean of those.
`multiclass_brier` and `multiclass_log_loss` score each row's probabilities together, as scikit-learn does.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from dfdiag.errors import InputError, InterpretationWarning, check_number, check_whole, counted, listing, some, warn
from dfdiag.kernels import logistic, segments
from dfdiag.kernels.arrays import Array, any_at, ratio, sum_by, sums_before
from dfdiag.kernels.dropping import Dropping, Side
from dfdiag.kernels.tally import Cells, Items, Tally
from dfdiag.metrics.metric import SHARE, Metric
from dfdiag.metrics.options import PREVALENCE, Option, Options, one_of
from dfdiag.metrics.registry import register
from dfdiag.metrics.statistics import GapOfMeans, ItemsOf, OfSums, WithShortcut
from dfdiag.metrics.tables import OfTable, called_items
from dfdiag.schema.ratings.ratings import Ratings

# Logarithms are taken of probabilities no nearer than this to 0 and 1.
NEAREST = 2.0**-52
MOST_BINS = 10_000


def check_bins(name: str, value: object) -> list[int]:
    counts = [check_whole(name, count, 1) for count in some(name, value)]
    if max(counts) > MOST_BINS:
        raise InputError(f"{name}={value!r} is past the limit of {MOST_BINS:,}.")
    return counts


def check_risks(name: str, value: object) -> list[float]:
    """A threshold of net benefit is a risk, whose odds weigh a false positive. At 1 they are infinite."""
    risks = [check_number(name, risk, 0, 1) for risk in some(name, value)]
    return [check_number(name, risk, 0, 1, strict=risk > 0) for risk in dict.fromkeys(risks)]


def probability_items(ratings: Ratings, options: Options) -> Items:
    for scores in ratings.scores:
        name, values = scores.values.name, scores.as_given
        if (outside := (values < 0) | (values > 1)).any():
            raise InputError(
                f"Column {name!r} holds {listing(values[outside], outside.sum())}, and a probability is from 0 to 1. "
                "Divide percentages by 100, and pass logits through the logistic function."
            )
        if scores.lower:
            raise InputError(f"Column {name!r} must be the probability of disease. Pass 1 less it, and no direction=.")
    score = ratings.score_as_given
    return ratings.items(score if score.dtype.kind == "f" else score.astype(np.float64))


def _clipped_items(ratings: Ratings, options: Options) -> Items:
    items = probability_items(ratings, options)
    return _clipped(items, (items.score < NEAREST) | (items.score.astype(np.float64, copy=False) > 1 - NEAREST))


def _clipped(items: Items, extreme: Array) -> Items:
    """Move the scores in from 0 and 1, with a warning about the `extreme` ones."""
    score = items.score.astype(np.float64, copy=False)
    if extreme.any():
        count = int(extreme.sum() if items.frequency is None else math.ceil(items.frequency[extreme].sum()))
        warn(
            f"{counted(count, 'score')} of 0 or 1 had to be moved in by 2**-52 for the logarithm, and may dominate.",
            InterpretationWarning,
        )
    return replace(items, score=score.clip(NEAREST, 1 - NEAREST))


def _squared_errors(ratings: Ratings, options: Options) -> Items:
    """Score each row by Σ(y - p)² over its classes (Brier 1950). Of two classes, scikit-learn takes half."""
    items, count = probability_items(ratings, options), len(ratings.scores)
    errors = ((items.positive - items.score.astype(np.float64)) ** 2).reshape(count, -1).sum(axis=0)
    errors += sum(rival.as_given.astype(np.float64) ** 2 for rival in ratings.rivals)
    return replace(items, score=np.tile(errors / (2 if count + len(ratings.rivals) == 2 else 1), count))


def _surprises(ratings: Ratings, options: Options) -> Items:
    """Score each row by -log of the probability that it gives to its true class."""
    items, count = probability_items(ratings, options), len(ratings.scores)
    items = _clipped(items, items.positive & (items.score.astype(np.float64) < NEAREST))
    losses = np.where(items.positive, -np.log(items.score), 0.0).reshape(count, -1).sum(axis=0)
    return replace(items, score=np.tile(losses, count))


def _mean_over_rows(losses: ItemsOf) -> OfSums:
    """Average a loss that a row has under each class. It counts once, as a positive of its true class."""
    return OfSums(
        terms=lambda loss: (loss, np.zeros_like(loss)),
        formula=lambda total, positives, negatives: ratio(total, positives),
        items=losses,
        needs="probabilities",
        stratum="diseased",
        sizes=lambda tally: (tally.n_positive, np.full(tally.n_groups, np.nan)),
        joins_classes=True,
        undefined="the group is empty",
    )


def _called_at_a_risk(ratings: Ratings, options: Options) -> Items:
    probability_items(ratings, options)
    return called_items(ratings, options)


def net_benefit(cells: Cells, options: Options) -> Array:
    risk = options["threshold"]
    return ratio(cells.tp - cells.fp * risk / (1 - risk), cells.add("tp fp tn fn"))


def _standardized_net_benefit(cells: Cells, options: Options) -> Array:
    risk, diseased = options["threshold"], cells.add("tp fn")
    return np.where(diseased == 0, np.nan, ratio(cells.tp - cells.fp * risk / (1 - risk), diseased))


def bins_of(tally: Tally, count: int, binning: str) -> Array:
    """Number each row's bin from the lowest. A probability on an edge goes below it, so ties stay together."""
    if binning == "uniform":
        return np.searchsorted((np.arange(1, count) / count).astype(tally.score.dtype), tally.score)
    mass = tally.positives.astype(np.float64) + tally.negatives
    above = segments.running_total(mass, tally.offsets)
    total = segments.spread(segments.last(above, tally.offsets), tally.offsets)
    # Rows have places from 0 to one less than their number. Fractions of rows have none.
    span = total - segments.spread(segments.total(mass != np.rint(mass), tally.offsets) == 0, tally.offsets)
    return (
        (np.ceil(np.nan_to_num(ratio((total - above) * count, span), posinf=count)) - 1).clip(0, count - 1).astype(int)
    )


def sums_of_bins(tally: Tally, options: Options, *terms: Array) -> tuple[list[Array], Array]:
    """Add up each term over the rows of each bin of `ece`. Also give the offsets of each group's bins."""
    bins = bins_of(tally, options.get("bins", 10), options.get("binning", "quantile"))
    first = np.flatnonzero(segments.changes(segments.owners(tally.offsets), bins))
    return [segments.total(term, np.append(first, len(bins))) for term in terms], np.searchsorted(first, tally.offsets)


def over_bins(tally: Tally, values: Array, offsets: Array) -> Array:
    """Add up each group's bins, and divide by its number of rows."""
    return ratio(segments.total(values, offsets), tally.n_positive + tally.n_negative)


def _ece(tally: Tally, options: Options) -> Array:
    p = tally.score.astype(np.float64)
    (gaps,), offsets = sums_of_bins(tally, options, tally.positives * (1 - p) - tally.negatives * p)
    return over_bins(tally, np.abs(gaps), offsets)


def _ece_without(cases: Dropping, options: Options) -> Array:
    """Take each bin's gap as the difference of two running totals, less the case's part of them."""
    offsets, p = cases.tally.offsets, cases.tally.score.astype(np.float64)
    running = np.append(0.0, segments.running_total(cases.positives.rows * (1 - p) - cases.negatives.rows * p, offsets))
    own = cases.positives.steps * (1 - p[cases.row]) - cases.negatives.steps * p[cases.row]
    mass = Side(cases.positives.rows + cases.negatives.rows, cases.positives.steps + cases.negatives.steps)
    count, first, left = options.get("bins", 10), offsets[cases.group], cases.total(mass)
    known = left > 1e-6 * segments.total(mass.rows, offsets)[cases.group]
    if options.get("binning", "quantile") == "uniform":
        place = (segments.owners(offsets) + 1) * count - bins_of(cases.tally, count, "uniform")
        starts = np.arange(cases.tally.n_groups) * count
        ends: Iterator[Array] = (
            np.searchsorted(place, starts + bins, "right")[cases.group] for bins in range(1, count + 1)
        )
    else:
        # Under fractional weights, rounding can decide which side of an edge a row is on.
        fractional = (mass.steps % 1 != 0) | (mass.rows[cases.row] % 1 != 0)
        known &= ~any_at(cases.group[cases.case[fractional]], cases.tally.n_groups)[cases.group]
        ends = _ends_of_quantiles(cases, Side(*map(np.rint, mass)), count)
    total, earlier = np.zeros((2, cases.count))
    for end in ends:
        gap = np.where(end > first, running[end], 0.0) - cases.before(own, end)
        total, earlier = total + np.abs(gap - earlier), gap
    return np.where(known, ratio(total, left), np.nan)


def _ends_of_quantiles(cases: Dropping, mass: Side, count: int) -> Iterator[Array]:
    """Yield, from the highest bin down, the row of the tally at which `bins_of` ends it without each case."""
    first, end = cases.tally.offsets[cases.group], cases.tally.offsets[cases.group + 1]
    above, left = sums_before(mass.rows), cases.total(mass)
    start = above[first]
    others_at_step = above[cases.row + 1] - start[cases.case] - segments.running_total(mass.steps, cases.offsets)
    for edge in range(count - 1, 0, -1):
        room = left - 1 - np.floor(edge * (left - 1) / count)
        own = sum_by(cases.case, mass.steps * (others_at_step <= room[cases.case]), cases.count)
        yield (np.searchsorted(above, start + room + own, "right") - 1).clip(first, end)
    yield end


def _of_sums(
    terms: Callable[[Array], tuple[Array, Array]],
    formula: Callable[[Array, Array, Array], Array],
    items: ItemsOf = probability_items,
) -> OfSums:
    return OfSums(
        terms=terms,
        formula=formula,
        is_mean=formula is _mean,
        items=items,
        needs="probabilities",
        depends_on_prevalence=True,
    )


def _coefficient(undefined: str, *, is_slope: bool) -> WithShortcut:
    return WithShortcut(
        function=lambda tally, options: logistic.coefficients(tally, free_slope=is_slope)[int(is_slope)],
        without=lambda cases, options: logistic.coefficients_without(cases, free_slope=is_slope)[int(is_slope)],
        items=_clipped_items,
        needs="probabilities",
        depends_on_prevalence=True,
        undefined=undefined,
    )


def _squares(p: Array) -> tuple[Array, Array]:
    return (1 - p) ** 2, p**2


def _mean(total: Array, positives: Array, negatives: Array) -> Array:
    return ratio(total, positives + negatives)


def _scaled(total: Array, positives: Array, negatives: Array) -> Array:
    return np.where(
        positives * negatives > 0, 1 - ratio(total * (positives + negatives), positives * negatives), np.nan
    )


POSITIVE = (0.0, math.inf)

register(
    Metric("brier", _of_sums(_squares, _mean), label="Brier score", range=SHARE, lower_is_better=True),
    Metric("scaled_brier", _of_sums(_squares, _scaled), label="Scaled Brier score", range=(-math.inf, 1.0), chance=0.0),
    Metric(
        "log_loss",
        _of_sums(lambda p: (-np.log(p), -np.log1p(-p)), _mean, _clipped_items),
        range=POSITIVE,
        lower_is_better=True,
    ),
    Metric(
        "multiclass_brier",
        _mean_over_rows(_squared_errors),
        label="Multiclass Brier score",
        range=(0.0, 2.0),
        lower_is_better=True,
    ),
    Metric("multiclass_log_loss", _mean_over_rows(_surprises), range=POSITIVE, lower_is_better=True),
    Metric(
        "observed_expected",
        _of_sums(lambda p: (p, p), lambda total, positives, negatives: ratio(positives, total)),
        label="Observed over expected",
        range=POSITIVE,
        chance=1.0,
    ),
    Metric(
        "calibration_intercept",
        _coefficient("a class is absent", is_slope=False),
        chance=0.0,
    ),
    Metric(
        "calibration_slope",
        _coefficient("the scores separate the classes", is_slope=True),
        chance=1.0,
    ),
    Metric(
        "ece",
        WithShortcut(
            function=_ece,
            without=_ece_without,
            items=probability_items,
            needs="probabilities",
            depends_on_prevalence=True,
            undefined="the group is empty",
            biased=True,
        ),
        label="Expected calibration error",
        range=SHARE,
        lower_is_better=True,
        options=(Option("bins", check_bins), Option("binning", one_of("quantile", "uniform"))),
    ),
    Metric(
        "net_benefit",
        OfTable(formula=net_benefit, items=_called_at_a_risk, needs="probabilities", is_smooth=True),
        chance=0.0,
        options=(Option("threshold", check_risks, required=True), PREVALENCE),
    ),
    Metric(
        "standardized_net_benefit",
        OfTable(formula=_standardized_net_benefit, items=_called_at_a_risk, needs="probabilities", is_smooth=True),
        range=(-math.inf, 1.0),
        chance=0.0,
        options=(Option("threshold", check_risks, required=True), PREVALENCE),
    ),
    Metric(
        "discrimination_slope",
        GapOfMeans(items=probability_items, needs="probabilities"),
        range=(-1.0, 1.0),
        chance=0.0,
    ),
)
