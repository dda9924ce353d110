"""Metrics that need no truth: means of the scores, and the readers' agreement."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import polars as pl

from dfdiag.errors import InputError, check_choice, some
from dfdiag.kernels.arrays import ratio
from dfdiag.kernels.tally import Items
from dfdiag.metrics.metric import SHARE, Metric
from dfdiag.metrics.options import THRESHOLD, Option, Options
from dfdiag.metrics.registry import register
from dfdiag.metrics.statistics import Needs, OfSums, Statistic
from dfdiag.metrics.tables import Proportion, called_items
from dfdiag.schema.ratings.ratings import Ratings

WEIGHTS = ("none", "linear", "quadratic")
# Krippendorff's names for two of the weights, and for his own.
LEVELS = {"nominal": "none", "interval": "quadratic", "ordinal": "ordinal"}
ALPHA_WEIGHTS = (*LEVELS, *WEIGHTS)


@dataclass(frozen=True, kw_only=True)
class Agreement(Statistic):
    """A measure of agreement among readers. `inference/agreement/` computes it from who rated what."""

    kind: Literal["agreement"] = "agreement"
    needs: Needs = "no truth"


@dataclass(frozen=True, kw_only=True)
class ChanceCorrected(Agreement):
    """(observed − expected) / (1 − expected), for categories. `chance` says whose expected agreement it takes."""

    chance: Literal["none", "fleiss", "conger", "gwet", "krippendorff"]
    two_readers: bool = False


@dataclass(frozen=True, kw_only=True)
class Intraclass(Agreement):
    """An intraclass correlation: of `absolute` agreement or of consistency, for one reader or for the panel's mean.

    The `one_way` model takes no account of who gave a rating, so each case may have readers of its own.
    """

    absolute: bool = False
    one_way: bool = False
    of_mean: bool = False


@dataclass(frozen=True, kw_only=True)
class BlandAltman(Agreement):
    """Two readers' mean difference (`side` 0), or their lower (−1) or upper (1) limit of agreement."""

    side: int
    two_readers: bool = True


def measured(ratings: Ratings) -> np.ndarray:
    """Give the scores as numbers that can be added up, refusing labels and infinities."""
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
    """Call every item a positive, since there is no truth."""
    return replace(items, positive=np.ones(len(items.group), dtype=bool))


def _scores(ratings: Ratings, options: Options) -> Items:
    """Give the items of `mean_score`."""
    return _as_one_class(ratings.items(measured(ratings)))


def _calls(ratings: Ratings, options: Options) -> Items:
    """Give the items of `call_rate`."""
    return _as_one_class(called_items(ratings, options))


def _agreement(
    name: str, label: str, statistic: Agreement, weights: tuple[str, ...] = (), *, needs_weights: bool = False
) -> Metric:
    """Make a metric of agreement, which takes a threshold and any of these `weights`."""

    def check(option: str, value: object) -> list[object]:
        return [check_choice(f"for {name}, {option}", one, weights) for one in some(option, value)]

    options = (THRESHOLD, Option("weights", check, required=needs_weights)) if weights else (THRESHOLD,)
    return Metric(name, statistic, label=label, chance=0.0, options=options)


_MEAN = OfSums(
    terms=lambda score: (score, score),
    formula=lambda total, positives, negatives: ratio(total, positives + negatives),
    is_mean=True,
    items=_scores,
    needs="no truth",
    depends_on_prevalence=True,
)
_CALL_RATE = replace(Proportion.of("tp fp", "tp fp tn fn"), items=_calls, needs="no truth")
_PERCENT_AGREEMENT = _agreement("percent_agreement", "Agreement", ChanceCorrected(chance="none"), WEIGHTS)

register(
    Metric("mean_score", _MEAN),
    Metric("call_rate", _CALL_RATE, range=SHARE, options=(THRESHOLD,)),
    replace(_PERCENT_AGREEMENT, range=SHARE, is_proportion=True, chance=None),
    _agreement("cohen_kappa", "Cohen's kappa", ChanceCorrected(chance="conger", two_readers=True), WEIGHTS),
    _agreement("fleiss_kappa", "Fleiss's kappa", ChanceCorrected(chance="fleiss"), WEIGHTS),
    _agreement("conger_kappa", "Conger's kappa", ChanceCorrected(chance="conger"), WEIGHTS),
    _agreement("gwet_ac1", "Gwet's AC1", ChanceCorrected(chance="gwet"), WEIGHTS[:1]),
    _agreement("gwet_ac2", "Gwet's AC2", ChanceCorrected(chance="gwet"), WEIGHTS, needs_weights=True),
    _agreement("krippendorff_alpha", "Krippendorff's alpha", ChanceCorrected(chance="krippendorff"), ALPHA_WEIGHTS),
    _agreement("icc_1_1", "ICC(1,1)", Intraclass(one_way=True)),
    _agreement("icc_1_k", "ICC(1,k)", Intraclass(one_way=True, of_mean=True)),
    _agreement("icc_2_1", "ICC(2,1)", Intraclass(absolute=True)),
    _agreement("icc_2_k", "ICC(2,k)", Intraclass(absolute=True, of_mean=True)),
    _agreement("icc_3_1", "ICC(3,1)", Intraclass()),
    _agreement("icc_3_k", "ICC(3,k)", Intraclass(of_mean=True)),
    _agreement("bias", "Bias", BlandAltman(side=0)),
    _agreement("limit_low", "Lower limit of agreement", BlandAltman(side=-1)),
    _agreement("limit_high", "Upper limit of agreement", BlandAltman(side=1)),
)
