"""The figure that stands beside each curve: its area, with an interval where one is known."""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from dfdiag.charts.canvas import text
from dfdiag.charts.canvas.columns import numbers
from dfdiag.errors import InputError
from dfdiag.inference.estimates import area_limits
from dfdiag.kernels import segments
from dfdiag.kernels.arrays import Array, any_at
from dfdiag.kernels.tally import Tally
from dfdiag.metrics.free_response import CPM_RATES
from dfdiag.metrics.tables import OfTable
from dfdiag.paper import stated, words
from dfdiag.schema.columns.groups import group_rows
from dfdiag.schema.columns.lookup import lookup
from dfdiag.schema.columns.table import SAMPLING, Table
from dfdiag.schema.curve import Curves
from dfdiag.schema.curve_kinds import KINDS
from dfdiag.schema.results.kinds import recognise


@dataclass(frozen=True)
class Summaries:
    """Each curve's figure, without and with its interval, and lines for the caption."""

    brief: list[str]
    full: list[str]
    # What the intervals are.
    note: list[str]
    # Why a figure is missing.
    withheld: list[str]


def summaries(curves: Curves, log: bool, estimates: Table | None, level: float | None) -> Summaries:
    summary, blank = curves.kind.summary, [""] * curves.lines.count
    cut = log & (curves.cut_at <= CPM_RATES[-1])
    if log and not curves.averaged:
        summary = "CPM", lambda lines: np.where(cut, np.nan, np.mean([*map(lines.height, CPM_RATES)], axis=0))
    if summary is None:
        if estimates is not None:
            raise InputError("estimates= gives the intervals of the curves' areas, and these show none. Leave it out.")
        return Summaries(blank, blank, [], [])
    values = summary[1](curves.lines)
    brief = [f"{summary[0]} {text.number(value)}" for value in values]
    low, high, said = _from_counts(curves, level) if estimates is None else _given(curves, values, estimates, level)
    kinds = [*dict.fromkeys(compress(said, low < high))]
    full = [
        f"{figure}, {f'{interval} ' * (len(kinds) > 1)}{words.span(a, b)}" if a < b else figure
        for figure, a, b, interval in zip(brief, low, high, said, strict=True)
    ]
    withheld = text.not_shown(cut.sum(), "CPM", ", as the curve was cut before 8 false marks per case")
    return Summaries(brief, full, [f"{text.title_of(summary[0])} with {text.either(kinds)}"] * bool(kinds), withheld)


def _from_counts(curves: Curves, level: float | None) -> tuple[Array, Array, list[str]]:
    """Give the limits that `auc()` would, for each ROC curve that counts independent cases."""
    result, offsets, count = curves.result, curves.lines.offsets, curves.lines.count
    levels = np.unique(stated.levels(result, level))
    # Beside a band of unknown level, a caption's "95%" would be read as the band's.
    unknown = result.has(*curves.kind.band) and np.isnan(levels[0])
    if curves.kinds != ["roc"] or not result.has("tp", "fp") or unknown:
        return np.full(count, np.nan), np.full(count, np.nan), [""] * count
    owner, counts = segments.owners(offsets), np.array([result.numbers(name)[curves.rows] for name in ("tp", "fp")])
    weighted = result.texts("weight_type").eq_missing(SAMPLING).to_numpy()[curves.rows]
    unusable = curves.provenance.clustered | any_at(owner[weighted | (counts != np.rint(counts)).any(axis=0)], count)
    # A curve with no steps gets no limits.
    steps = np.where(unusable[owner] | segments.changes(owner), 0, np.diff(counts, prepend=0))
    level = float(levels[0]) if np.isfinite(levels).sum() == 1 else 0.95
    low, high, method = area_limits(Tally(offsets, -np.arange(len(owner)), *steps), level)
    return low, high, [f"{words.confidence(level)} ({method})"] * count


def _given(curves: Curves, areas: Array, table: Table, level: float | None) -> tuple[Array, Array, list[str]]:
    """Read each curve's limits from the row of `estimates=` that has its keys and its area."""
    estimates, remedy = recognise(table), "Pass auc() of the same data or, for an average, mrmc()."
    if estimates is None:
        raise InputError(f"estimates= is not the result of a verb. {remedy}")
    estimates = estimates.loaded()
    columns = {stated.heading(estimates, "modality"): "modality"} if estimates.kind == "test" else {}
    columns |= {name: name for name in estimates.keys}
    shared = [name for name in curves.groups.names[:-1] if name in columns]
    values, rows = numbers(estimates, "estimate"), np.full(len(areas), -1)
    keys = [estimates.table.column(columns[name]).alias(name) for name in shared]
    of_row, groups = group_rows(keys, len(values), check_spelling=False)
    group = lookup(groups.keys, [curves.groups[name] for name in shared]) if shared else np.zeros(len(areas), dtype=int)
    # Another metric may happen to equal the area, as a sensitivity of 0.8 does an AUC of 0.8.
    metrics = stated.metrics(estimates)
    values = np.where([isinstance(metric.statistic, OfTable) for metric in metrics], np.nan, values)
    for curve, (area, kind) in enumerate(zip(areas, curves.groups["curve"], strict=True)):
        equal = np.flatnonzero((of_row == group[curve]) & (np.abs(values - area) < 2e-4))
        named = [row for row in equal if metrics[row].name in (KINDS[kind].area, "cpm")]
        rows[curve] = [*named, *equal, -1][0]
    if (absent := (rows < 0) & ~np.isnan(areas)).any():
        raise InputError(
            f"estimates= has no row with the keys and the area of {curves.groups.describe(absent)}. {remedy}"
        )
    known = numbers(estimates, "ci_low"), numbers(estimates, "ci_high"), stated.levels(estimates, level)
    low, high, levels = (np.append(column, np.nan)[rows] for column in known)
    return low, high, list(map(words.confidence, levels))
