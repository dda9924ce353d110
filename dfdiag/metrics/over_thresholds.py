"""Metrics of a whole ROC, precision-recall or LROC curve."""

from collections.abc import Callable

from dfdiag.curves.coordinates import lroc_items, lroc_trace
from dfdiag.curves.measure import partial_area
from dfdiag.kernels.arrays import Array
from dfdiag.kernels.precision import average_precision
from dfdiag.kernels.tally import Items, Tally
from dfdiag.metrics.free_response import of_marks
from dfdiag.metrics.metric import SHARE, Metric
from dfdiag.metrics.options import LOCATED, RANGES, TIES, Option, Options, shares
from dfdiag.metrics.registry import register
from dfdiag.metrics.statistics import Area, OfTally, WholeCurve
from dfdiag.schema.ratings import Ratings


def _located_items(ratings: Ratings, options: Options) -> Items:
    return lroc_items(ratings, options.get("located", "located"))[0]


def _partial_auc(tally: Tally, options: Options) -> Array:
    return partial_area(tally.trace(), options.get("fpr"), options.get("tpr"))


def _standardized_partial_auc(tally: Tally, options: Options) -> Array:
    """Rescale so that chance is one half and a perfect test is 1 (McClish 1989)."""
    area = _partial_auc(tally, options)
    low, high = options.get("fpr") or options["tpr"]
    perfect, under_diagonal = high - low, (high * high - low * low) / 2
    chance = under_diagonal if "fpr" in options else perfect - under_diagonal
    return (1 + (area - chance) / (perfect - chance)) / 2


def _sensitivity_at_specificity(tally: Tally, options: Options) -> Array:
    return tally.trace().height(1 - options["specificity"])


def _specificity_at_sensitivity(tally: Tally, options: Options) -> Array:
    return 1 - tally.trace().transposed().height(options["sensitivity"], top=False)


def _pcl(tally: Tally, options: Options) -> Array:
    return lroc_trace(tally).height(options["fpr"])


def _at(name: str, function: Callable[[Tally, Options], Array], rate: str) -> Metric:
    return Metric(
        name,
        OfTally(function=function),
        range=SHARE,
        is_proportion=True,
        options=(Option(rate, shares, required=True),),
    )


register(
    Metric("auc", Area(), label="AUC", range=SHARE, chance=0.5, options=(TIES,)),
    Metric("roc", WholeCurve(), label="ROC curve"),
    Metric("partial_auc", OfTally(function=_partial_auc), label="Partial AUC", range=SHARE, options=RANGES),
    Metric(
        "standardized_partial_auc",
        OfTally(function=_standardized_partial_auc),
        label="Standardized partial AUC",
        options=RANGES,
    ),
    Metric(
        "average_precision",
        OfTally(
            function=lambda tally, options: average_precision(tally, tally.n_positive),
            depends_on_prevalence=True,
            on_findings=of_marks(average_precision),
        ),
        range=SHARE,
    ),
    _at("sensitivity_at_specificity", _sensitivity_at_specificity, "specificity"),
    _at("specificity_at_sensitivity", _specificity_at_sensitivity, "sensitivity"),
    Metric(
        "lroc_area",
        Area(items=_located_items, intervals=("bootstrap", "delong", "logit")),
        label="LROC area",
        range=SHARE,
        options=(TIES, LOCATED),
    ),
    Metric(
        "pcl",
        OfTally(function=_pcl, items=_located_items),
        label="PCL",
        is_proportion=True,
        range=SHARE,
        options=(LOCATED, Option("fpr", shares, required=True)),
    ),
)
