"""Metrics of a whole ROC, precision-recall or LROC curve."""

from collections.abc import Callable
from typing import Any

import numpy as np

from dfdiag.curves.coordinates import lroc_items, lroc_trace
from dfdiag.curves.measure import partial_area
from dfdiag.kernels import segments
from dfdiag.kernels.arrays import Array, ratio
from dfdiag.kernels.tally import Items, Tally
from dfdiag.metrics.registry import Metric, Options, register, register_area
from dfdiag.schema.ratings import Ratings


def scored_items(ratings: Ratings, options: Options) -> Items:
    return ratings.items(ratings.score)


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


def _average_precision(tally: Tally, options: Options) -> Array:
    tp, fp = tally.called()
    gained = np.where(tally.positives > 0, tally.positives * ratio(tp, tp + fp), 0.0)
    return ratio(segments.total(gained, tally.offsets), tally.n_positive)


def _sensitivity_at_specificity(tally: Tally, options: Options) -> Array:
    return tally.trace().height(1 - options["specificity"])


def _specificity_at_sensitivity(tally: Tally, options: Options) -> Array:
    return 1 - tally.trace().transposed().height(options["sensitivity"], top=False)


def _pcl(tally: Tally, options: Options) -> Array:
    return lroc_trace(tally).height(options["fpr"])


def _register(name: str, value: Callable[[Tally, Options], Array], **traits: Any) -> None:
    register(Metric(name, "ratings", scored_items, value, **traits))


register_area("auc", "ratings", scored_items)
_register("partial_auc", _partial_auc, takes=("fpr", "tpr"), whole_lists=("fpr", "tpr"))
_register("standardized_partial_auc", _standardized_partial_auc, takes=("fpr", "tpr"), whole_lists=("fpr", "tpr"))
_register("average_precision", _average_precision, depends_on_prevalence=True)
_register("sensitivity_at_specificity", _sensitivity_at_specificity, needs=("specificity",))
_register("specificity_at_sensitivity", _specificity_at_sensitivity, needs=("sensitivity",))
register_area("lroc_area", "ratings", _located_items, takes=("located",), auto="bootstrap")
register(Metric("pcl", "ratings", _located_items, _pcl, takes=("located",), needs=("fpr",)))
