"""Metrics of the 2x2 table."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Literal

import numpy as np

from dfdiag.kernels.arrays import Array, ratio
from dfdiag.kernels.tally import Cells
from dfdiag.metrics.free_response import of_hits
from dfdiag.metrics.metric import SHARE, UNBOUNDED, Metric
from dfdiag.metrics.options import PREVALENCE, THRESHOLD, Options
from dfdiag.metrics.registry import AGREEMENTS, REGISTRY, register
from dfdiag.metrics.tables import Dice, LogRatio, OfTable, Proportion, SumOfRates

Parts = tuple[Array, Array, Array]


def table_metric(
    name: str,
    formula: Callable[[Cells], Array] | OfTable,
    label: str = "",
    range: tuple[float, float] = UNBOUNDED,
    chance: float | None = None,
    lower_is_better: bool = False,
) -> Metric:
    statistic = formula if isinstance(formula, OfTable) else OfTable(formula=lambda cells, options: formula(cells))
    taken = (THRESHOLD, PREVALENCE)
    return Metric(
        name, statistic, label=label, range=range, chance=chance, lower_is_better=lower_is_better, options=taken
    )


def _rates(cells: Cells) -> Cells:
    """Each cell as a share of its class."""
    return Cells(*(2 * half for half in cells.at_prevalence(0.5)))


def _lr_positive(cells: Cells) -> Parts:
    rate = _rates(cells)
    return ratio(rate.tp, rate.fp), ratio(1, rate.tp), -ratio(1, rate.fp)


def _lr_negative(cells: Cells) -> Parts:
    rate = _rates(cells)
    return ratio(rate.fn, rate.tn), -ratio(1, rate.fn), ratio(1, rate.tn)


def _odds_ratio(cells: Cells) -> Parts:
    rate = _rates(cells)
    return ratio(cells.tp * cells.tn, cells.fp * cells.fn), ratio(1, rate.tp * rate.fn), -ratio(1, rate.fp * rate.tn)


def _log_ratio(parts: Callable[[Cells], Parts], call: Literal["positive", "negative"] | None) -> LogRatio:
    return LogRatio(formula=lambda cells, options: parts(cells)[0], parts=parts, call=call)


LR_POSITIVE, LR_NEGATIVE = _log_ratio(_lr_positive, "positive"), _log_ratio(_lr_negative, "negative")
ACCURACY = Proportion.of("tp tn", "tp fp tn fn")
RATIO = (0.0, math.inf)


def _after_test(above: str, below: str, likelihood_ratio: LogRatio) -> Proportion:
    """At a stated prevalence, a predictive value's limits are its likelihood ratio's (Mercaldo, Lau and Zhou 2007)."""

    def chance(value: Array, options: Options) -> tuple[Array, Array]:
        odds = value * options["prevalence"] / (1 - options["prevalence"])
        diseased, normal = 1 / (1 + ratio(1, odds)), 1 / (1 + odds)
        return diseased if above == "tp" else normal, diseased * normal

    return Proportion.of(above, below, replace(likelihood_ratio, from_ratio=chance))


def _youden(cells: Cells, options: Options) -> Array:
    rate = _rates(cells)
    return rate.tp - rate.fp


def _balanced_accuracy(cells: Cells, options: Options) -> Array:
    return (1 + _youden(cells, options)) / 2


def _f1(cells: Cells, options: Options) -> Array:
    return ratio(2 * cells.tp, cells.add("tp tp fp fn"))


def _mcc(cells: Cells, options: Options) -> Array:
    tp, fp, tn, fn = cells
    return ratio(tp * tn - fp * fn, np.sqrt((tp + fp) * (tp + fn)) * np.sqrt((tn + fp) * (tn + fn))).clip(-1, 1)


register(
    table_metric("sensitivity", Proportion.of("tp", "tp fn"), range=SHARE),
    table_metric("specificity", Proportion.of("tn", "tn fp"), range=SHARE),
    table_metric("fpr", Proportion.of("fp", "tn fp"), "FPR", SHARE, lower_is_better=True),
    table_metric("fnr", Proportion.of("fn", "tp fn"), "FNR", SHARE, lower_is_better=True),
    table_metric("fdr", _after_test("fp", "tp fp", LR_POSITIVE), "FDR", SHARE, lower_is_better=True),
    table_metric("ppv", of_hits(_after_test("tp", "tp fp", LR_POSITIVE)), "PPV", SHARE),
    table_metric("npv", _after_test("tn", "tn fn", LR_NEGATIVE), "NPV", SHARE),
    table_metric("accuracy", replace(ACCURACY, restated=SumOfRates(formula=ACCURACY.formula)), range=SHARE),
    table_metric("f1", of_hits(Dice(formula=_f1, is_smooth=True)), range=SHARE),
    replace(
        table_metric("balanced_accuracy", SumOfRates(formula=_balanced_accuracy), range=SHARE, chance=0.5),
        is_proportion=True,
    ),
    table_metric("youden", SumOfRates(formula=_youden), "Youden index", (-1.0, 1.0), 0.0),
    table_metric("mcc", OfTable(formula=_mcc, is_smooth=True), "MCC", (-1.0, 1.0), 0.0),
    table_metric("lr_positive", LR_POSITIVE, "Positive likelihood ratio", RATIO, 1.0),
    table_metric("lr_negative", LR_NEGATIVE, "Negative likelihood ratio", RATIO, 1.0, lower_is_better=True),
    table_metric("odds_ratio", _log_ratio(_odds_ratio, None), range=RATIO, chance=1.0),
)
register(
    *(
        replace(REGISTRY[AGREEMENTS[name]], name=name, label=f"{side} percent agreement")
        for name, side in {"ppa": "Positive", "npa": "Negative", "opa": "Overall"}.items()
    )
)
