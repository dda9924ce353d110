"""Choose how to estimate or compare: from a frame's distinct rows or, if those are too many, in passes over it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

import polars as pl

from dfdiag.accessor.request import Request
from dfdiag.inference.core.design import Design
from dfdiag.inference.core.placing import Placer
from dfdiag.inference.core.scanning import Scanned
from dfdiag.inference.core.verdicts import TestTable
from dfdiag.inference.estimates import estimates
from dfdiag.inference.hypothesis.comparison import Comparison
from dfdiag.inference.hypothesis.placed_areas import PlacedComparison
from dfdiag.metrics.measures import Measure
from dfdiag.schema.columns.table import DeferredTable, TooManyRows
from dfdiag.schema.ratings.ranges import RangePartitioner
from dfdiag.schema.ratings.ratings import Ratings

MOST_DISTINCT_ROWS = 3_000_000
# With fewer rows than this for each of the outline's, passes would save no memory.
WORTH_PASSES = 8
# Each part of a regrouped frame gives back sums for every row of the outline, and each batch counts for every study.
MOST_PAIRED_CELLS, MOST_PAIRED_STUDIES = 50_000, 1000
BY_PLACEMENTS = ("auto", "score", "logit", "delong")


def estimated(
    ask: Request, interval: str | None, goal: object, counts: bool = False, joint: bool = False
) -> pl.DataFrame:
    def from_distinct_rows(request: Request) -> pl.DataFrame:
        return estimates(
            *request.study(with_intervals=interval is not None), interval, ask.settings, goal, counts, joint=joint
        )

    ask.check_interval(interval)
    table, scores = ask.table, [] if ask.roles.new_key or interval == "bootstrap" else _scores_to_scan(ask)
    if not scores or not isinstance(table, DeferredTable):
        return from_distinct_rows(ask)
    (score,) = scores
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


def design_to_compare(
    ask: Request, interval: str
) -> tuple[Design, list[Measure], Callable[[Design, TestTable], Comparison] | None]:
    """Read what `compare` tests. If the design is only an outline, also give the kind of comparison that fills it."""
    read = partial(Request.design, compares=True, has_panel=False, one_reader=True)
    table, scores = ask.table, _scores_to_scan(ask) if ask.roles.is_stack and interval in BY_PLACEMENTS else []
    if len(scores) < 2 or not isinstance(table, DeferredTable) or table.is_read_once:
        return *read(ask), None
    flat = table = table.limited(MOST_DISTINCT_ROWS)
    with suppress(TooManyRows):
        return *read(replace(ask, table=table), cases_for="merged clusters"), None
    for score in scores:
        flat = flat.flattened(score)
    with suppress(TooManyRows):
        design, measures = read(replace(ask, table=flat), cases_for="merged clusters")
        outline = design.data
        assert isinstance(outline, Ratings)
        if len(outline.group) <= MOST_PAIRED_CELLS * len(scores) and design.studies.count <= MOST_PAIRED_STUDIES:
            placer = Placer(outline, table, scores, str(ask.roles.truth), ask.roles.scores_as)
            return design, measures, partial(PlacedComparison, placer=placer)
    return *read(ask), None


def _scores_to_scan(ask: Request) -> list[str]:
    """Name the scores, if the request is for the AUC alone, of columns of numbers that have no other role."""
    table, roles = ask.table, ask.roles
    if not isinstance(table, DeferredTable) or ask.holds_counts or ask.holds_findings:
        return []
    if roles.weight or roles.unit or roles.cohort or roles.new_key not in (None, "modality"):
        return []
    if {measure.name for measure in ask.measures()[0]} != {"auc"} or "average" in ask.options:
        return []
    others = {table.find(name) for name in (roles.truth, roles.case, *(roles.by or []), *(table.grouped_by or []))}
    found = [table.find(name) for name in roles.scores]
    scores = [name for name in found if name and name not in others and table.holds_numbers(name)]
    return scores if len({*scores}) == len(found) else []
