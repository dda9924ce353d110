"""Write the findings frame."""

import numpy as np
import polars as pl

from dfdiag.findings.outcomes import Outcomes
from dfdiag.findings.readings import Readings
from dfdiag.findings.reference import Reference
from dfdiag.kernels import segments, threads
from dfdiag.kernels.arrays import Array, any_at, sum_by
from dfdiag.schema import labels
from dfdiag.schema.findings import CLEAR, FALSE_MARK, HIT, MISS, OUTCOMES

# The indices that lay rows out take as much memory as the rows themselves.
ROWS_AT_ONCE = 1 << 21


def lay_out(
    readings: Readings, reference: Reference, outcomes: Outcomes, score: pl.Series, cargo: list[pl.Series]
) -> pl.DataFrame:
    sizes = outcomes.mark_offsets + outcomes.lesion_offsets + np.arange(len(outcomes.mark_offsets))
    runs = segments.batches(sizes, ROWS_AT_ONCE)
    del sizes
    return pl.concat([_frame(readings, reference, outcomes, score, cargo, slice(*run)) for run in runs], rechunk=False)


def _rows(
    readings: Readings, reference: Reference, outcomes: Outcomes, run: slice
) -> tuple[Array, Array, Array, Array]:
    """Give each reading's lesions, then its other marks from the highest down, or else a row to say that it is clear.

    Return the number of rows in each reading, then each row's mark, lesion and outcome.
    """
    case = readings.case[run]
    n_lesions = reference.n_lesions[case]
    marks = outcomes.order[outcomes.mark_offsets[run.start] : outcomes.mark_offsets[run.stop]]
    finder = outcomes.finder[outcomes.lesion_offsets[run.start] : outcomes.lesion_offsets[run.stop]]
    other = marks[outcomes.outcome[marks] != HIT]
    entry, fate = readings.of_mark[other] - run.start, outcomes.outcome[other]
    n_other, has_false = sum_by(entry, None, len(case)), any_at(entry[fate == FALSE_MARK], len(case))
    n_rows = n_lesions + n_other + ((n_lesions == 0) & ~has_false)
    offsets = segments.from_lengths(n_rows)
    mark, lesion = np.full(offsets[-1], -1), np.full(offsets[-1], -1)
    outcome = np.full(offsets[-1], CLEAR, dtype=np.uint8)

    some = np.flatnonzero(n_lesions)
    rows = segments.ranges(offsets[some], n_lesions[some])
    mark[rows], lesion[rows] = finder, segments.ranges(reference.lesions[case[some]], n_lesions[some])
    outcome[rows] = np.where(finder >= 0, np.uint8(HIT), np.uint8(MISS))
    some = np.flatnonzero(n_other)
    rows = segments.ranges(offsets[some] + n_lesions[some], n_other[some])
    mark[rows], lesion[rows], outcome[rows] = other, outcomes.lesion[other], fate
    return n_rows, mark, lesion, outcome


def _frame(
    readings: Readings, reference: Reference, outcomes: Outcomes, score: pl.Series, cargo: list[pl.Series], run: slice
) -> pl.DataFrame:
    n_rows, mark, lesion, outcome = _rows(readings, reference, outcomes, run)
    entry = np.repeat(np.arange(len(n_rows)), n_rows)
    case = readings.case[run][entry]

    # Each column is its values, and the rows to take from them.
    columns: dict[str, tuple[pl.Series, Array]] = {
        "case": (reference.identity[-1], case),
        "diseased": (pl.Series(reference.n_lesions > 0), case),
        "lesion": (reference.lesion_ids, lesion),
        "weight": (pl.Series(reference.weight), np.where(outcome <= MISS, lesion, -1)),
        "score": (score, mark),
        "outcome": (pl.Series(OUTCOMES), outcome),
        "case_rows": (pl.Series(n_rows), entry),
    }
    about_cases = [column for column in reference.case_columns if column.name not in readings.groups.names]
    carried = [(about_cases, case, "_truth"), (reference.lesion_columns, lesion, "_truth")]
    for source, rows, suffix in [*carried, (cargo, mark, "_mark")]:
        for column in source:
            name = column.name
            while name in columns or name in readings.groups.names:
                name += suffix
            columns[name] = column, rows
    gathered = threads.each(lambda parts: labels.take(*parts), columns.values(), len(entry))
    return readings.groups.frame(readings.group[run][entry], dict(zip(columns, gathered, strict=True)))
