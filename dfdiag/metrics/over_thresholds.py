"""Metrics of a whole ROC, precision-recall or LROC curve."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from dfdiag.curves.coordinates import lroc_items, lroc_trace
from dfdiag.curves.measure import partial_area
from dfdiag.kernels import precision_without
from dfdiag.kernels.arrays import Array
from dfdiag.kernels.dropping import Dropping, LinesWithout
from dfdiag.kernels.precision import average_precision
from dfdiag.kernels.tally import Items, Tally
from dfdiag.metrics.free_response import of_marks
from dfdiag.metrics.metric import SHARE, Metric
from dfdiag.metrics.options import LOCATED, RANGES, TIES, Option, Options, shares
from dfdiag.metrics.registry import register
from dfdiag.metrics.statistics import Area, Curve, Lines, OfSteps, WholeCurve
from dfdiag.schema.findings import UNMARKED
from dfdiag.schema.ratings.ratings import Ratings


def _located_items(ratings: Ratings, options: Options) -> Items:
    return lroc_items(ratings, options.get("located", "located"))[0]


def _roc_without(cases: Dropping) -> LinesWithout:
    return cases.lines(cases.negatives, cases.positives, cases.total(cases.negatives), cases.total(cases.positives))


def _lroc_without(cases: Dropping) -> LinesWithout:
    x, y = (cases.only(side, cases.tally.score != UNMARKED) for side in (cases.negatives, cases.positives))
    return cases.lines(x, y, cases.total(x), cases.total(cases.positives))


ROC, LROC = Curve(Tally.trace, _roc_without), Curve(lroc_trace, _lroc_without)


def _partial_auc(lines: Lines, options: Options) -> Array:
    return partial_area(lines, options.get("fpr"), options.get("tpr"))


def _standardized_partial_auc(lines: Lines, options: Options) -> Array:
    """Rescale so that chance is one half and a perfect test is 1 (McClish 1989)."""
    area = _partial_auc(lines, options)
    low, high = options.get("fpr") or options["tpr"]
    perfect, under_diagonal = high - low, (high * high - low * low) / 2
    chance = under_diagonal if "fpr" in options else perfect - under_diagonal
    return (1 + (area - chance) / (perfect - chance)) / 2


def _sensitivity_at_specificity(lines: Lines, options: Options) -> Array:
    return lines.height(1 - options["specificity"])


def _specificity_at_sensitivity(lines: Lines, options: Options) -> Array:
    return 1 - lines.transposed().height(options["sensitivity"], top=False)


def _at(name: str, read: Callable[[Lines, Options], Array], rate: str) -> Metric:
    options = (Option(rate, shares, required=True),)
    return Metric(name, OfSteps.reading(ROC, read), range=SHARE, is_proportion=True, options=options)


register(
    Metric("auc", Area(), label="AUC", range=SHARE, chance=0.5, options=(TIES,)),
    Metric("roc", WholeCurve(), label="ROC curve"),
    Metric("partial_auc", OfSteps.reading(ROC, _partial_auc), label="Partial AUC", range=SHARE, options=RANGES),
    Metric(
        "standardized_partial_auc",
        OfSteps.reading(ROC, _standardized_partial_auc),
        label="Standardized partial AUC",
        options=RANGES,
    ),
    Metric(
        "average_precision",
        OfSteps(
            function=lambda tally, options: average_precision(tally, tally.n_positive),
            without=lambda cases, options: precision_without.average_precision(cases, np.ones(len(cases.tally.score))),
            depends_on_prevalence=True,
            on_findings=of_marks(average_precision, precision_without.average_precision),
        ),
        range=SHARE,
    ),
    _at("sensitivity_at_specificity", _sensitivity_at_specificity, "specificity"),
    _at("specificity_at_sensitivity", _specificity_at_sensitivity, "sensitivity"),
    replace(_at("tpr_at_fpr", lambda lines, options: lines.height(options["fpr"]), "fpr"), label="TPR at FPR"),
    Metric(
        "lroc_area",
        Area(items=_located_items),
        label="LROC area",
        range=SHARE,
        options=(TIES, LOCATED),
    ),
    Metric(
        "pcl",
        replace(OfSteps.reading(LROC, lambda lines, options: lines.height(options["fpr"])), items=_located_items),
        label="PCL",
        is_proportion=True,
        range=SHARE,
        options=(LOCATED, Option("fpr", shares, required=True)),
    ),
)
