"""Metrics of the 2x2 table."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from dfdiag.kernels.arrays import Array, ratio
from dfdiag.kernels.tally import Items
from dfdiag.metrics.registry import Cells, Metric, Options, register
from dfdiag.schema.ratings import Ratings

# A ratio, and the slopes of its logarithm against the sensitivity and the false positive rate.
LogRatio = tuple[Array, Array, Array]


def called_items(ratings: Ratings, options: Options) -> Items:
    return ratings.items(ratings.called(options.get("threshold")))


def table_metric(
    name: str, formula: Callable[[Cells], Array], *, restated: Mapping[str, object] | None = None, **traits: Any
) -> Metric:
    """Make a metric of the 2x2 table. If it depends on the prevalence, `restated` has its traits at a stated one."""

    def entry(of_cells: Callable[[Cells, Options], Array], own: Mapping[str, Any]) -> Metric:
        plain = Metric(
            name,
            "ratings",
            called_items,
            lambda tally, options: of_cells(Cells.of(tally), options),
            takes=("threshold", "prevalence"),
            of_cells=of_cells,
            undefined="its denominator is 0",
        )
        return replace(plain, **own)

    metric = entry(lambda cells, options: formula(cells), traits)
    if "prevalence" not in metric.takes or not _depends_on_prevalence(formula):
        return metric
    no_closed_form = {"share": None, "intervals": (), "auto": "bootstrap"}
    at_prevalence = entry(
        lambda cells, options: formula(cells.at_prevalence(options["prevalence"])),
        {**traits, **no_closed_form, **(restated or {})},
    )
    return replace(metric, depends_on_prevalence=True, at_prevalence=at_prevalence)


def _depends_on_prevalence(formula: Callable[[Cells], Array]) -> bool:
    """Try a formula on good and poor tests, at a very low and a very high prevalence."""
    cells = Cells(*np.array([[45.0, 10, 90, 5], [7, 31, 13, 23], [3, 2, 97, 41], [59, 37, 11, 2]]).T)
    with np.errstate(all="ignore"):
        restated = [formula(cells.at_prevalence(prevalence)) for prevalence in (0.001, 0.999)]
        return not np.allclose(restated, formula(cells), rtol=1e-9, atol=1e-12, equal_nan=True)


def proportion(name: str, above: str, below: str, **traits: Any) -> Metric:
    closed: Any = {"share": (above, below), "intervals": ("wilson", "exact"), "auto": "wilson"}
    return table_metric(name, lambda cells: ratio(cells.add(above), cells.add(below)), **(closed | traits))


def _rates(cells: Cells) -> Cells:
    """Each cell as a share of its class."""
    return Cells(*(2 * half for half in cells.at_prevalence(0.5)))


def _lr_positive(cells: Cells) -> LogRatio:
    rate = _rates(cells)
    return ratio(rate.tp, rate.fp), ratio(1, rate.tp), -ratio(1, rate.fp)


def _lr_negative(cells: Cells) -> LogRatio:
    rate = _rates(cells)
    return ratio(rate.fn, rate.tn), -ratio(1, rate.fn), ratio(1, rate.tn)


def _odds_ratio(cells: Cells) -> LogRatio:
    rate = _rates(cells)
    return ratio(cells.tp * cells.tn, cells.fp * cells.fn), ratio(1, rate.tp * rate.fn), -ratio(1, rate.fp * rate.tn)


def _ratio_metric(name: str, log_ratio: Callable[[Cells], LogRatio], **traits: Any) -> Metric:
    closed = _log_method(log_ratio, lambda value, options: (value, value))
    return table_metric(name, lambda cells: log_ratio(cells)[0], is_ratio=True, **closed, **traits)


def _log_method(log_ratio: Any, from_ratio: Callable[[Array, Options], tuple[Array, Array]]) -> dict[str, Any]:
    return {"intervals": ("log",), "auto": "log", "log_ratio": log_ratio, "from_ratio": from_ratio}


def _after_test(likelihood_ratio: Callable[[Cells], LogRatio], *, diseased: bool) -> dict[str, Any]:
    """Take a predictive value's limits from its likelihood ratio's (Mercaldo, Lau and Zhou 2007)."""

    def chance(value: Array, options: Options) -> tuple[Array, Array]:
        odds = value * options["prevalence"] / (1 - options["prevalence"])
        return ratio(odds if diseased else 1, 1 + odds), ratio(odds, (1 + odds) ** 2)

    return _log_method(likelihood_ratio, chance)


def _youden(cells: Cells) -> Array:
    rate = _rates(cells)
    return rate.tp - rate.fp


def _mcc(cells: Cells) -> Array:
    tp, fp, tn, fn = cells
    return ratio(tp * tn - fp * fn, np.sqrt((tp + fp) * (tp + fn)) * np.sqrt((tn + fp) * (tn + fn))).clip(-1, 1)


for _metric in (
    proportion("sensitivity", "tp", "tp fn", stratum="diseased"),
    proportion("specificity", "tn", "tn fp", stratum="normal"),
    proportion("fpr", "fp", "tn fp", stratum="normal", lower_is_better=True),
    proportion("fnr", "fn", "tp fn", stratum="diseased", lower_is_better=True),
    proportion("fdr", "fp", "tp fp", lower_is_better=True, restated=_after_test(_lr_positive, diseased=False)),
    proportion("ppv", "tp", "tp fp", restated=_after_test(_lr_positive, diseased=True)),
    proportion("npv", "tn", "tn fn", restated=_after_test(_lr_negative, diseased=False)),
    proportion("accuracy", "tp tn", "tp fp tn fn"),
    table_metric("f1", lambda cells: ratio(2 * cells.tp, cells.add("tp tp fp fn"))),
    table_metric("balanced_accuracy", lambda cells: (1 + _youden(cells)) / 2),
    table_metric("youden", _youden),
    table_metric("mcc", _mcc),
    _ratio_metric("lr_positive", _lr_positive),
    _ratio_metric("lr_negative", _lr_negative, lower_is_better=True),
    _ratio_metric("odds_ratio", _odds_ratio),
):
    register(_metric)
