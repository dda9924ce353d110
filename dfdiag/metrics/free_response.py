"""Metrics of findings."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from dfdiag.errors import InputError, as_list, check_number, is_number, some
from dfdiag.findings.items import afroc_items, froc_items, froc_trace, highest_rating_items
from dfdiag.kernels import precision_without
from dfdiag.kernels.arrays import Array, ratio, sum_by
from dfdiag.kernels.dropping import Dropping, LinesWithout
from dfdiag.kernels.precision import interpolated_precision
from dfdiag.kernels.tally import Items, Tally
from dfdiag.metrics.metric import SHARE, Metric
from dfdiag.metrics.options import THRESHOLD, TIES, Option, Options
from dfdiag.metrics.registry import register
from dfdiag.metrics.statistics import Area, Curve, ItemsOf, Lines, OfSteps
from dfdiag.metrics.tables import OfTable, Proportion
from dfdiag.schema.findings import UNMARKED, Findings

CPM_RATES = (0.125, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0)
RATES = Option("rates", lambda name, rates: [tuple(check_number(name, rate) for rate in some(name, rates))])


def _range_of_rates(name: str, value: object) -> list[tuple[float, float]]:
    ends = as_list(value)
    if len(ends) != 2 or not all(map(is_number, ends)) or not 0 <= ends[0] < ends[1] < math.inf:
        raise InputError(f"{name}={value!r} is not a range. Pass (low, high) from 0 up, as in {name}=(0, 2).")
    return [(float(ends[0]), float(ends[1]))]


def rated_cases(findings: Findings, options: Options) -> Items:
    return highest_rating_items(findings)


def _area(name: str, label: str, items: ItemsOf) -> Metric:
    return Metric(name, Area(kind="findings", items=items), label=label, range=SHARE, options=(TIES,))


def _afroc(*, weighted: bool, all_cases: bool) -> Metric:
    def items(findings: Findings, options: Options) -> Items:
        return afroc_items(findings, weighted=weighted, all_cases=all_cases)

    name = f"{'w' * weighted}AFROC{'1' * all_cases}"
    return _area(name.lower(), f"{name} area", items)


def _lesions_and_cases(tally: Tally) -> tuple[Array, Array]:
    return tally.n_positive, tally.where(tally.score == UNMARKED).n_negative


def _froc_without(cases: Dropping) -> LinesWithout:
    marked = cases.tally.score != UNMARKED
    x, y = (cases.only(side, marked) for side in (cases.negatives, cases.positives))
    return cases.lines(x, y, cases.total(cases.only(cases.negatives, ~marked)), cases.total(cases.positives))


FROC = Curve(froc_trace, _froc_without)


def _cpm(lines: Lines, options: Options) -> Array:
    return np.mean([lines.height(rate) for rate in options.get("rates", CPM_RATES)], axis=0)


def _froc_area(lines: Lines, options: Options) -> Array:
    """Integrate up to the curve's last point or else over a range, in which it is flat past that point."""
    if "fp_per_case" not in options:
        return lines.area()
    low, high = options["fp_per_case"]
    end = lines.transposed().height(2.0)  # no curve rises that far, so this reads its last point
    return lines.area(low, high) + lines.height(high) * (high - np.clip(end, low, high))


@dataclass(frozen=True, kw_only=True)
class FrocArea(OfSteps):
    """Given a range, it no longer ends where its curve does."""

    def given(self, options: Options) -> "FrocArea":
        return replace(self, ends_at=None) if "fp_per_case" in options else self


def _false_marks_per_case(findings: Findings) -> Array:
    group, count = findings.case_index.group, findings.groups.count
    return ratio(sum_by(group[findings.false_owner], None, count), sum_by(group, None, count))


def _marks(findings: Findings, options: Options) -> Items:
    return froc_items(findings)


def _of_findings(statistic: OfSteps) -> OfSteps:
    return replace(statistic, kind="findings", items=_marks, sizes=_lesions_and_cases)


def of_marks(summary: Callable[[Tally, Array], Array], without: Callable[[Dropping, Array], Array]) -> OfSteps:
    """Sum up a precision-recall curve, whose recall is over all lesions, found or not."""
    statistic = OfSteps(
        function=lambda tally, options: summary(tally.where(tally.score != UNMARKED), tally.n_positive),
        without=lambda cases, options: without(cases, cases.tally.score != UNMARKED),
    )
    return replace(
        _of_findings(statistic), depends_on_prevalence=True, skipped_if_undefined=True, undefined="there is no lesion"
    )


def _at_threshold(statistic: OfTable, *, all_cases: bool) -> OfTable:
    """Make a table of hits (tp), misses (fn), false marks (fp) and cases (tn)."""

    def items(findings: Findings, options: Options) -> Items:
        least = findings.least_ranks(options.get("threshold"))
        ranked = froc_items(findings, least_ranks=least, all_cases=all_cases)
        return replace(ranked, score=ranked.score >= least[ranked.group])

    return replace(statistic, kind="findings", items=items, sizes=_lesions_and_cases)


def of_hits(statistic: OfTable) -> OfTable:
    """Let a statistic that needs no true negatives take the hits, false marks and misses of findings too."""
    counted = _at_threshold(statistic, all_cases=True)

    def items(findings: Findings, options: Options) -> Items:
        refuse_prevalence(options.get("prevalence"))
        return counted.items(findings, options)  # type: ignore[arg-type]

    return replace(statistic, on_findings=replace(counted, items=items, restated=None, depends_on_prevalence=True))


def refuse_prevalence(prevalence: object) -> None:
    if prevalence is not None:
        raise InputError(
            "Findings have no true negatives, so they cannot be restated for prevalence=. Leave it out, or call "
            "highest_rating() first for a table of cases."
        )


def _untied_marks(findings: Findings, options: Options) -> Items:
    return froc_items(findings.untied())


def _false_marks(name: str, label: str, *, all_cases: bool) -> Metric:
    rate = OfTable(formula=lambda cells, options: ratio(cells.fp, cells.tn), stratum=None if all_cases else "normal")
    statistic = _at_threshold(rate, all_cases=all_cases)
    return Metric(name, statistic, label=label, range=(0.0, math.inf), lower_is_better=True, options=(THRESHOLD,))


FOUND = _at_threshold(replace(Proportion.of("tp", "tp fn"), stratum="diseased"), all_cases=True)

register(
    *(_afroc(weighted=weighted, all_cases=all_cases) for all_cases in (False, True) for weighted in (False, True)),
    _area("highest_rating_auc", "Highest rating AUC", rated_cases),
    Metric(
        "froc_area",
        replace(_of_findings(FrocArea.reading(FROC, _froc_area)), ends_at=_false_marks_per_case),
        label="FROC area",
        range=(0.0, math.inf),
        options=(Option("fp_per_case", _range_of_rates),),
    ),
    Metric("lesion_sensitivity", FOUND, range=SHARE, options=(THRESHOLD,)),
    Metric("average_recall", replace(FOUND, skipped_if_undefined=True, undefined="there is no lesion"), range=SHARE),
    _false_marks("fp_per_case", "False marks per case", all_cases=True),
    _false_marks("fp_per_normal_case", "False marks per normal case", all_cases=False),
    Metric("cpm", _of_findings(OfSteps.reading(FROC, _cpm)), label="CPM", range=SHARE, options=(RATES,)),
    Metric(
        "coco_ap",
        replace(of_marks(interpolated_precision, precision_without.interpolated_precision), items=_untied_marks),
        label="COCO average precision",
        range=SHARE,
    ),
)
