"""Metrics that need no truth: means of the scores, and the readers' agreement."""

from dataclasses import replace

import numpy as np
import polars as pl

from dfdiag.errors import InputError, check_choice, some
from dfdiag.kernels.arrays import ratio
from dfdiag.kernels.tally import Items
from dfdiag.metrics.metric import SHARE, Metric
from dfdiag.metrics.options import THRESHOLD, Option, Options
from dfdiag.metrics.registry import register
from dfdiag.metrics.statistics import OfSums, Statistic
from dfdiag.metrics.tables import Proportion, called_items
from dfdiag.schema.ratings.ratings import Ratings

WEIGHTS = ("none", "linear", "quadratic")
# Krippendorff's names for two of the weights, and for his own.
LEVELS = {"nominal": "none", "interval": "quadratic", "ordinal": "ordinal"}


def measured(ratings: Ratings) -> np.ndarray:
    """Give scores that can be added up."""
    for scores in ratings.scores:
        dtype = scores.values.dtype
        if (
            isinstance(dtype, pl.Enum)
            and scores.ordered
            and dtype.categories.cast(pl.Float64, strict=False).has_nulls()
        ):
            raise InputError(f"Column {scores.values.name!r} holds labels, which have no mean. Convert it to numbers.")
        if np.isinf(scores.as_given).any():
            raise InputError(
                f"Column {scores.values.name!r} holds infinite scores, which have no mean. Filter them out."
            )
    return ratings.score_as_given


def _as_one_class(items: Items) -> Items:
    return replace(items, positive=np.ones(len(items.group), dtype=bool))


def _scores(ratings: Ratings, options: Options) -> Items:
    return _as_one_class(ratings.items(measured(ratings)))


def _calls(ratings: Ratings, options: Options) -> Items:
    return _as_one_class(called_items(ratings, options))


def _agreement(name: str, label: str, weights: tuple[str, ...] = (), chance: float | None = 0.0) -> Metric:
    def check(option: str, value: object) -> list[object]:
        return [check_choice(f"for {name}, {option}", one, weights) for one in some(option, value)]

    options = (THRESHOLD, Option("weights", check, required=name == "gwet_ac2")) if weights else (THRESHOLD,)
    share = SHARE if name == "percent_agreement" else (-np.inf, np.inf)
    return Metric(
        name,
        Statistic(kind="agreement", needs="no truth"),
        label=label,
        range=share,
        is_proportion=share == SHARE,
        chance=chance,
        options=options,
    )


_MEAN = OfSums(
    terms=lambda score: (score, score),
    formula=lambda total, positives, negatives: ratio(total, positives + negatives),
    is_mean=True,
    items=_scores,
    needs="no truth",
    depends_on_prevalence=True,
)
_CALL_RATE = replace(Proportion.of("tp fp", "tp fp tn fn"), items=_calls, needs="no truth")

register(
    Metric("mean_score", _MEAN),
    Metric("call_rate", _CALL_RATE, range=SHARE, options=(THRESHOLD,)),
    _agreement("percent_agreement", "Agreement", WEIGHTS, None),
    _agreement("cohen_kappa", "Cohen's kappa", WEIGHTS),
    _agreement("fleiss_kappa", "Fleiss's kappa", WEIGHTS),
    _agreement("conger_kappa", "Conger's kappa", WEIGHTS),
    _agreement("gwet_ac1", "Gwet's AC1", WEIGHTS[:1]),
    _agreement("gwet_ac2", "Gwet's AC2", WEIGHTS),
    _agreement("krippendorff_alpha", "Krippendorff's alpha", (*LEVELS, *WEIGHTS)),
    _agreement("icc_2_1", "ICC(2,1)"),
    _agreement("icc_2_k", "ICC(2,k)"),
    _agreement("icc_3_1", "ICC(3,1)"),
    _agreement("bias", "Bias"),
    _agreement("limit_low", "Lower limit of agreement"),
    _agreement("limit_high", "Upper limit of agreement"),
)
