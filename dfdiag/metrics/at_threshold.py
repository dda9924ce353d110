"""Metrics of the 2x2 table."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from dfdiag.kernels.arrays import Array, ratio
from dfdiag.kernels.tally import Cells
from dfdiag.metrics.metric import SHARE, UNBOUNDED, Metric
from dfdiag.metrics.options import PREVALENCE, THRESHOLD, Options
from dfdiag.metrics.registry import register
from dfdiag.metrics.tables import LogRatio, OfTable, Proportion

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


def _ratio(name: str, parts: Callable[[Cells], Parts], label: str = "", lower_is_better: bool = False) -> Metric:
    statistic = LogRatio(formula=lambda cells, options: parts(cells)[0], parts=parts)
    return table_metric(name, statistic, label, (0.0, math.inf), 1.0, lower_is_better)


def _after_test(above: str, below: str, parts: Callable[[Cells], Parts]) -> Proportion:
    """At a stated prevalence, a predictive value's limits are its likelihood ratio's (Mercaldo, Lau and Zhou 2007)."""

    def chance(value: Array, options: Options) -> tuple[Array, Array]:
        odds = value * options["prevalence"] / (1 - options["prevalence"])
        return ratio(odds if above == "tp" else 1, 1 + odds), ratio(odds, (1 + odds) ** 2)

    restated = LogRatio(formula=Proportion.of(above, below).formula, parts=parts, from_ratio=chance)
    return Proportion.of(above, below, restated)


def _youden(cells: Cells) -> Array:
    rate = _rates(cells)
    return rate.tp - rate.fp


def _mcc(cells: Cells) -> Array:
    tp, fp, tn, fn = cells
    return ratio(tp * tn - fp * fn, np.sqrt((tp + fp) * (tp + fn)) * np.sqrt((tn + fp) * (tn + fn))).clip(-1, 1)


register(
    table_metric("sensitivity", Proportion.of("tp", "tp fn"), range=SHARE),
    table_metric("specificity", Proportion.of("tn", "tn fp"), range=SHARE),
    table_metric("fpr", Proportion.of("fp", "tn fp"), "FPR", SHARE, lower_is_better=True),
    table_metric("fnr", Proportion.of("fn", "tp fn"), "FNR", SHARE, lower_is_better=True),
    table_metric("fdr", _after_test("fp", "tp fp", _lr_positive), "FDR", SHARE, lower_is_better=True),
    table_metric("ppv", _after_test("tp", "tp fp", _lr_positive), "PPV", SHARE),
    table_metric("npv", _after_test("tn", "tn fn", _lr_negative), "NPV", SHARE),
    table_metric("accuracy", Proportion.of("tp tn", "tp fp tn fn"), range=SHARE),
    table_metric("f1", lambda cells: ratio(2 * cells.tp, cells.add("tp tp fp fn")), range=SHARE),
    replace(
        table_metric("balanced_accuracy", lambda cells: (1 + _youden(cells)) / 2, range=SHARE, chance=0.5),
        is_proportion=True,
    ),
    table_metric("youden", _youden, "Youden index", (-1.0, 1.0), 0.0),
    table_metric("mcc", _mcc, "MCC", (-1.0, 1.0), 0.0),
    _ratio("lr_positive", _lr_positive, "Positive likelihood ratio"),
    _ratio("lr_negative", _lr_negative, "Negative likelihood ratio", lower_is_better=True),
    _ratio("odds_ratio", _odds_ratio),
)
