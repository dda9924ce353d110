"""The figure that stands beside each curve: its area, with an interval where one is known."""

from dataclasses import dataclass

import numpy as np

from dfdiag.charts.canvas import text
from dfdiag.charts.canvas.columns import numbers
from dfdiag.errors import InputError
from dfdiag.inference.core.settings import Settings
from dfdiag.kernels import pairings, segments
from dfdiag.kernels.arrays import Array, root
from dfdiag.kernels.tally import Tally
from dfdiag.metrics.free_response import CPM_RATES
from dfdiag.paper import words
from dfdiag.paper.levels import level_of
from dfdiag.schema.columns.groups import group_rows
from dfdiag.schema.columns.lookup import lookup
from dfdiag.schema.columns.table import Table
from dfdiag.schema.curve import Curves


@dataclass(frozen=True)
class Summaries:
    brief: list[str]
    full: list[str]
    # Says what the intervals are.
    note: list[str]


def summaries(curves: Curves, log: bool, estimates: Table | None, level: float | None) -> Summaries:
    summary, blank = curves.kind.summary, [""] * curves.lines.count
    if log and not curves.averaged:
        summary = "CPM", lambda lines: np.mean([lines.height(rate) for rate in CPM_RATES], axis=0)
    if summary is None:
        if estimates is not None:
            raise InputError("estimates= gives the intervals of the curves' areas, and these show none. Leave it out.")
        return Summaries(blank, blank, [])
    values = summary[1](curves.lines)
    brief = [f"{summary[0]} {text.number(value)}" for value in values]
    if estimates is None:
        low, high = _from_counts(curves, values, Settings(level or 0.95))
        note = f"With DeLong's {words.confidence(level or 0.95)}, for independent cases"
    else:
        (low, high), note = _given(curves, values, estimates), f"With {words.confidence(level or level_of(estimates))}"
    full = [f"{one}, {words.span(a, b)}" if a < b else one for one, a, b in zip(brief, low, high, strict=True)]
    return Summaries(brief, full, [note] * (full != brief))


def _from_counts(curves: Curves, areas: Array, settings: Settings) -> Array:
    """A curve shows neither clusters nor readers, so this holds only if each row was a case of its own."""
    names, unknown = curves.table.names, np.full((2, len(areas)), np.nan)
    if curves.kinds != ["roc"] or not {"tp", "fp"} <= {*names} or "weight_type" in names:
        return unknown
    counts = np.array([numbers(curves.table, name)[curves.rows] for name in ("tp", "fp")])
    if not (counts == np.rint(counts)).all():
        return unknown
    steps = np.diff(counts, prepend=0)
    steps[:, curves.lines.offsets[:-1]] = 0
    tally = Tally(curves.lines.offsets, segments.owners(curves.lines.offsets), *steps)
    reach = settings.z * root(pairings.of_tally(tally, 0.5).variance)
    return np.clip([areas - reach, areas + reach], 0, 1)


def _given(curves: Curves, areas: Array, estimates: Table) -> Array:
    """Find each curve's row by the keys, and by its having the curve's own area."""
    estimates = estimates.load(estimates.names)
    shared = [name for name in curves.groups.names if name in estimates.names]
    values, found = numbers(estimates, "estimate"), np.full(len(areas), -1)
    own, groups = group_rows([estimates.column(name) for name in shared], len(values), check_spelling=False)
    group = lookup(groups.keys, [curves.groups[name] for name in shared]) if shared else np.zeros(len(areas), dtype=int)
    for curve, area in enumerate(areas):
        found[curve] = next(iter(np.flatnonzero((own == group[curve]) & (np.abs(values - area) < 2e-4))), -1)
    if (absent := (found < 0) & ~np.isnan(areas)).any():
        raise InputError(
            f"estimates= has no row with the keys and the area of {curves.groups.describe(absent)}. Pass auc() of the "
            "same data or, for an average, mrmc()."
        )
    return np.array([np.append(numbers(estimates, name), np.nan)[found] for name in ("ci_low", "ci_high")])
