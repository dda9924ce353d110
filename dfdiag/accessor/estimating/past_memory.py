"""Choose how estimates are made: from a frame's distinct rows or, if those are too many, in passes over it."""

from contextlib import suppress
from dataclasses import replace

import polars as pl

from dfdiag.accessor.request import Request
from dfdiag.inference.core.scanning import Scanned
from dfdiag.inference.estimates import estimates
from dfdiag.schema.columns.table import DeferredTable, TooManyRows
from dfdiag.schema.ratings.ranges import RangePartitioner
from dfdiag.schema.ratings.ratings import Ratings

MOST_DISTINCT_ROWS = 3_000_000
# With fewer rows than this for each of the outline's, passes would save no memory.
WORTH_PASSES = 8


def estimated(
    ask: Request, interval: str | None, goal: object, counts: bool = False, joint: bool = False
) -> pl.DataFrame:
    def from_distinct_rows(request: Request) -> pl.DataFrame:
        return estimates(
            *request.study(with_intervals=interval is not None), interval, ask.settings, goal, counts, joint=joint
        )

    ask.check_interval(interval)
    table, score = ask.table, _score_to_scan(ask, interval)
    if score is None or not isinstance(table, DeferredTable):
        return from_distinct_rows(ask)
    with suppress(TooManyRows):
        return from_distinct_rows(replace(ask, table=table.limited(MOST_DISTINCT_ROWS)))
    outline, measures = replace(ask, table=table.flattened(score)).study(with_intervals=interval is not None)
    assert isinstance(outline, Ratings)
    mass = outline.items(outline.score).mass
    if mass is None or mass.sum() < WORTH_PASSES * len(mass):
        return from_distinct_rows(ask)
    others = [outline.column(str(ask.roles.truth)), *([] if outline.ids is None else [outline.ids])]
    partitioner = RangePartitioner(score, list(outline.groups.take(outline.group).keys), others)
    sample = Scanned(outline, table, partitioner, outline.clustered and not outline.pooled.all(), ask.settings)
    return estimates(outline, measures, interval, ask.settings, goal, counts, sample, joint)


def _score_to_scan(ask: Request, interval: str | None) -> str | None:
    """Name the score, if the request is for the AUC alone, of one column of numbers that has no other role."""
    table, roles = ask.table, ask.roles
    if not isinstance(table, DeferredTable) or ask.holds_counts or ask.holds_findings or interval == "bootstrap":
        return None
    if roles.new_key or roles.weight or roles.unit or roles.cohort:
        return None
    if {measure.name for measure in ask.measures()[0]} != {"auc"}:
        return None
    score, others = table.find(roles.score), [roles.truth, roles.case, *(roles.by or []), *(table.grouped_by or [])]
    is_plain = score is not None and table.holds_numbers(score) and score not in map(table.find, others)
    return score if is_plain and "average" not in ask.options else None
