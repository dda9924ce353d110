"""The empirical curves, as frames."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from dfdiag.errors import InputError, listing
from dfdiag.findings.items import froc_items, froc_trace
from dfdiag.kernels import codes, counting, segments
from dfdiag.kernels.arrays import Array, ratio
from dfdiag.kernels.polylines import Polylines
from dfdiag.kernels.tally import Items, Tally, Trace
from dfdiag.schema.columns import labels
from dfdiag.schema.columns.groups import Groups
from dfdiag.schema.columns.scores import missing_rows
from dfdiag.schema.columns.table import fold
from dfdiag.schema.columns.truth import as_binary
from dfdiag.schema.curve_kinds import KINDS
from dfdiag.schema.findings import UNMARKED, Findings
from dfdiag.schema.ratings.ratings import Ratings
from dfdiag.schema.results.provenance import SCORE_COLUMN, Provenance

# A confidence band's columns, or none.
Band = Mapping[str, object]


def roc(ratings: Ratings, band: Band) -> pl.DataFrame:
    tally = counting.tally(ratings.items(ratings.score))
    trace = tally.trace()
    return _of_ratings("roc", ratings, _thresholds(ratings, tally, trace), trace, tp=trace.tp, fp=trace.fp, **band)


def pr(ratings: Ratings) -> pl.DataFrame:
    tally = counting.tally(ratings.items(ratings.score))
    tp, fp = tally.called()
    recall = ratio(tp, segments.spread(segments.last(tp, tally.offsets), tally.offsets))
    lines = Polylines(tally.offsets, recall, ratio(tp, tp + fp))
    return _of_ratings("pr", ratings, ratings.shown(tally.score, tally.offsets), lines, tp=tp, fp=fp)


def findings_pr(findings: Findings) -> pl.DataFrame:
    """Recall is over all lesions, so the curve may stop short of 1. The column `fn` tells later verbs so."""
    whole = counting.tally(froc_items(findings))
    tally = whole.where(whole.score != UNMARKED)
    (tp, fp), n_lesions = tally.called(), segments.spread(whole.n_positive, tally.offsets).astype(np.int64)
    lines = Polylines(tally.offsets, ratio(tp, n_lesions), ratio(tp, tp + fp))
    threshold = labels.take(findings.levels.values, tally.score - 1)
    return _frame("pr", findings.groups, findings.provenance(), threshold, lines, tp=tp, fp=fp, fn=n_lesions - tp)


def lroc_items(ratings: Ratings, located: str) -> tuple[Items, Array]:
    """Rank the scores, with a diseased case that was marked in the wrong place as unmarked; and list them."""
    values = ratings.column(located).filter(ratings.positive)
    on_lesion = as_binary(values) if missing_rows(values) is None else None
    if on_lesion is None:
        raise InputError(
            f"Column {located!r} holds {listing(values.unique())} for diseased cases. Say for each of them, as true "
            "or false (or 1 or 0), whether the mark was on the lesion."
        )
    coded, levels = codes.densify(ratings.score)
    rank = coded.astype(np.int64) + 1
    rank[np.flatnonzero(ratings.positive)[~on_lesion]] = UNMARKED
    return ratings.items(rank), levels


def lroc_trace(tally: Tally) -> Trace:
    return tally.where(tally.score != UNMARKED).trace(n_positive=tally.n_positive)


def lroc(ratings: Ratings, located: str) -> pl.DataFrame:
    items, levels = lroc_items(ratings, located)
    tally = counting.tally(items)
    trace = lroc_trace(tally)
    marked = tally.where(tally.score != UNMARKED)
    threshold = _thresholds(ratings, replace(marked, score=levels[marked.score - 1]), trace)
    return _of_ratings("lroc", ratings, threshold, trace)


def froc(findings: Findings, band: Band) -> pl.DataFrame:
    tally = counting.tally(froc_items(findings))
    trace = froc_trace(tally)
    rank = tally.where(tally.score != UNMARKED)
    threshold = labels.take(findings.levels.values, rank.with_origin(rank.score) - 1)
    return _frame("froc", findings.groups, findings.provenance(), threshold, trace, tp=trace.tp, fp=trace.fp, **band)


def afroc(kind: str, findings: Findings, items: Items, band: Band) -> pl.DataFrame:
    tally = counting.tally(items)
    trace, threshold = tally.trace(), labels.take(findings.levels.values, tally.with_origin(tally.score) - 1)
    counts = {"tp": trace.tp, "fp": np.rint(trace.fp).astype(np.int64)}
    return _frame(kind, findings.groups, findings.provenance(items.owner), threshold, trace, **counts, **band)


def _of_ratings(kind: str, ratings: Ratings, threshold: pl.Series, lines: Polylines, **more: object) -> pl.DataFrame:
    frame = _frame(kind, ratings.groups, ratings.provenance, threshold, lines, **more, **ratings.weighting)
    # Several score columns are told apart by a key.
    name, *others = (scores.values.name for scores in ratings.scores)
    if others or fold(name) == "score" or SCORE_COLUMN in frame.columns:
        return frame
    return frame.with_columns(pl.lit(name).alias(SCORE_COLUMN))


def _frame(
    kind: str, groups: Groups, provenance: Provenance, threshold: pl.Series, lines: Polylines, **more: object
) -> pl.DataFrame:
    (x, y), ending = KINDS[kind].columns, KINDS[kind].ending(lines.offsets)
    columns = {"curve": kind, "threshold": threshold, x: lines.x, y: lines.y, **more, **ending}
    return groups.segmented_frame(lines.offsets, columns, provenance.columns())


def _thresholds(ratings: Ratings, tally: Tally, trace: Trace) -> pl.Series:
    """Show each point's score, and null at each origin."""
    has_score = tally.with_origin(np.ones(len(tally.score), dtype=bool))
    return labels.only(ratings.shown(tally.with_origin(tally.score), trace.offsets), has_score)
