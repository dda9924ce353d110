"""The confusion frame: the 2x2 table and its rates, at each threshold and prevalence."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from dfdiag.kernels import counting, segments
from dfdiag.kernels.arrays import Array, ratio, reverse, sum_by
from dfdiag.kernels.tally import Cells
from dfdiag.metrics.free_response import refuse_prevalence
from dfdiag.metrics.options import THRESHOLD, shares
from dfdiag.metrics.registry import REGISTRY
from dfdiag.metrics.tables import OfTable
from dfdiag.schema.columns.groups import Groups, as_counts
from dfdiag.schema.findings import Findings
from dfdiag.schema.ratings.ratings import Ratings

RATES = ("sensitivity", "specificity", "fpr", "fnr", "fdr", "ppv", "npv", "accuracy", "f1")
# Up to this many, a pass over the rows for each threshold costs less than sorting them.
FEW_THRESHOLDS = 4


def confusion(ratings: Ratings, threshold: object, prevalence: object) -> pl.DataFrame:
    settings = [None] if threshold is None else THRESHOLD.settings(threshold)
    prevalences = [np.nan] if prevalence is None else shares("prevalence", prevalence)
    tables = tables_at(ratings, settings)
    table = np.repeat(np.arange(len(tables.tp)), len(prevalences))
    cells = Cells(*(counts[table] for counts in tables))

    groups, shown = ratings.groups, ratings.thresholds(settings)
    if ratings.of_tables and "threshold" in groups.names:
        groups, shown = Groups(tuple(key for key in groups.keys if key.name != "threshold")), groups["threshold"]
    columns: dict[str, object] = {"threshold": shown.gather(table)}
    if prevalence is not None:
        columns["prevalence"] = np.tile(prevalences, len(tables.tp))
    counts = cells._asdict() | {"p": cells.tp + cells.fn, "n": cells.tn + cells.fp}
    columns |= {name: as_counts(values, ratings.whole and not ratings.sampled) for name, values in counts.items()}
    for name in RATES:
        statistic = REGISTRY[name].statistic
        assert isinstance(statistic, OfTable)
        columns[name] = statistic.given(columns).formula(cells, columns)
    return groups.frame(table // len(settings), columns | ratings.weighting, ratings.provenance.columns())


def confusion_of_findings(findings: Findings, threshold: object, prevalence: object) -> pl.DataFrame:
    """Count hits (tp), false marks (fp) and misses (fn). Whatever needs true negatives is null."""
    refuse_prevalence(prevalence)
    settings = [None] if threshold is None else THRESHOLD.settings(threshold)
    of_case, count = findings.case_index.group, findings.groups.count
    least = np.stack([findings.least_ranks(setting) for setting in settings], axis=1).ravel()
    group, span = np.repeat(np.arange(count), len(settings)), len(findings.levels.values) + 2

    def reaching(owner: Array, rank: Array) -> Array:
        ranked = np.sort(of_case[owner].astype(np.int64) * span + rank)
        return np.searchsorted(ranked, (group + 1) * span) - np.searchsorted(ranked, group * span + least)

    tp, fp = reaching(findings.lesion_owner, findings.lesion_rank), reaching(findings.false_owner, findings.false_rank)
    lesions, cases = (sum_by(owner, None, count)[group] for owner in (of_case[findings.lesion_owner], of_case))
    cells, none = Cells(tp, fp, np.full(len(group), np.nan), lesions - tp), pl.Series(dtype=pl.Int64).clear(len(group))
    shown = none.cast(pl.Float64) if threshold is None else findings.thresholds(settings)
    columns: dict[str, object] = {"threshold": shown}
    columns |= {"tp": tp, "fp": fp, "tn": none, "fn": cells.fn, "p": lesions, "n": none}
    for name in RATES:
        statistic = REGISTRY[name].statistic
        assert isinstance(statistic, OfTable)
        columns[name] = statistic.formula(cells, {})
    return findings.groups.frame(group, columns | {"fp_per_case": ratio(fp, cases)}, findings.provenance().columns())


def tables_at(ratings: Ratings, settings: Sequence[object]) -> Cells:
    """Count each group's table at each setting of the threshold, group by group."""
    if len(settings) <= FEW_THRESHOLDS:
        each = [Cells.of(counting.tally(ratings.items(ratings.called(setting)))) for setting in settings]
        return Cells(*(np.stack(counts, axis=1).ravel() for counts in zip(*each, strict=True)))
    tally = counting.tally(ratings.items(ratings.score))
    cuts, reachable = ratings.cuts(settings)
    group = np.repeat(np.arange(tally.n_groups), len(settings))
    n_called = segments.search(reverse(tally.score), tally.offsets, reverse(cuts), group, "right")
    point = np.where(reachable, n_called, tally.offsets[group]) + group
    trace = tally.trace()
    end = trace.offsets[group + 1] - 1
    tp, fp = trace.tp.astype(np.float64, copy=False), trace.fp.astype(np.float64, copy=False)
    return Cells(tp[point], fp[point], fp[end] - fp[point], tp[end] - tp[point])
