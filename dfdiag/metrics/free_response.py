"""Metrics of findings."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from dfdiag.findings.items import afroc_items, froc_items, froc_trace, highest_rating_items
from dfdiag.kernels.arrays import Array, ratio, sum_by
from dfdiag.kernels.tally import Items, Tally
from dfdiag.metrics.at_threshold import proportion, table_metric
from dfdiag.metrics.registry import Cells, Metric, Options, register, register_area
from dfdiag.schema.findings import UNMARKED, Findings

CPM_RATES = (0.125, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0)
ItemsOf = Callable[[Findings, Options], Items]


def _afroc(*, weighted: bool, all_cases: bool) -> ItemsOf:
    return lambda findings, options: afroc_items(findings, weighted=weighted, all_cases=all_cases)


def _lesions_and_cases(tally: Tally) -> tuple[Array, Array]:
    return tally.n_positive, tally.where(tally.score == UNMARKED).n_negative


def _cpm(tally: Tally, options: Options) -> Array:
    trace = froc_trace(tally)
    return np.mean([trace.height(rate) for rate in options.get("rates", CPM_RATES)], axis=0)


def _false_marks_per_case(findings: Findings) -> Array:
    group, count = findings.roster.group, findings.groups.count
    return ratio(sum_by(group[findings.false_owner], None, count), sum_by(group, None, count))


def _froc_metric(name: str, value: Callable[[Tally, Options], Array], **traits: Any) -> Metric:
    return Metric(name, "findings", lambda found, options: froc_items(found), value, sizes=_lesions_and_cases, **traits)


def _at_threshold(*, all_cases: bool) -> dict[str, Any]:
    """Make a table of hits (tp), misses (fn), false marks (fp) and cases (tn)."""

    def items(findings: Findings, options: Options) -> Items:
        least = findings.least_ranks(options.get("threshold"))
        ranked = froc_items(findings, least_ranks=least, all_cases=all_cases)
        return replace(ranked, score=ranked.score >= least[ranked.group])

    return {"kind": "findings", "items": items, "takes": ("threshold",), "sizes": _lesions_and_cases}


def _per_case(cells: Cells) -> Array:
    return ratio(cells.fp, cells.tn)


register_area("afroc", "findings", _afroc(weighted=False, all_cases=False))
register_area("wafroc", "findings", _afroc(weighted=True, all_cases=False))
register_area("afroc1", "findings", _afroc(weighted=False, all_cases=True))
register_area("wafroc1", "findings", _afroc(weighted=True, all_cases=True))
register_area("highest_rating_auc", "findings", lambda findings, options: highest_rating_items(findings))
register(_froc_metric("froc_area", lambda tally, options: froc_trace(tally).area(), ends_at=_false_marks_per_case))
register(proportion("lesion_sensitivity", "tp", "tp fn", stratum="diseased", **_at_threshold(all_cases=True)))
register(table_metric("fp_per_case", _per_case, lower_is_better=True, **_at_threshold(all_cases=True)))
register(
    table_metric(
        "fp_per_normal_case", _per_case, lower_is_better=True, stratum="normal", **_at_threshold(all_cases=False)
    )
)
register(_froc_metric("cpm", _cpm, takes=("rates",), whole_lists=("rates",)))
