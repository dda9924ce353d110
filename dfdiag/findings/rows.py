"""Write the findings frame."""

import numpy as np
import polars as pl

from dfdiag.findings.outcomes import Outcomes
from dfdiag.findings.readings import Readings
from dfdiag.findings.reference import Reference
from dfdiag.kernels import codes, segments, threads
from dfdiag.kernels.arrays import Array, any_at, sum_by
from dfdiag.schema import labels
from dfdiag.schema.findings import CLEAR, FALSE_MARK, HIT, MISS, OUTCOMES

# The indices that lay rows out take as much memory as the rows themselves.
ROWS_AT_ONCE = 1 << 21


def findings_frame(
    readings: Readings, reference: Reference, outcomes: Outcomes, score: pl.Series, cargo: list[pl.Series]
) -> pl.DataFrame:
    """Write each reading's lesions, then its other marks from the highest down, or else that it is clear."""
    about_cases = [column for column in reference.case_columns if column.name not in readings.groups.names]

    def part(start: int, stop: int) -> pl.DataFrame:
        entry, mark, lesion, outcome = _rows(readings, reference, outcomes, start, stop)
        case = readings.case[start:stop][entry]
        # Each column is its values, and the rows to take from them.
        columns: dict[str, tuple[pl.Series, Array]] = {
            "case": (reference.identity[-1], case),
            "diseased": (pl.Series(reference.n_lesions > 0), case),
            "lesion": (reference.lesion_ids, lesion),
            "weight": (pl.Series(reference.weight), np.where(outcome <= MISS, lesion, -1)),
            "score": (score, mark),
            "outcome": (pl.Series(OUTCOMES), outcome),
            "case_rows": (pl.Series(sum_by(entry, None, stop - start)), entry),
        }
        carried = [(about_cases, case, "_truth"), (reference.lesion_columns, lesion, "_truth"), (cargo, mark, "_mark")]
        for source, rows, suffix in carried:
            for column in source:
                name = column.name
                while name in columns or name in readings.groups.names:
                    name += suffix
                columns[name] = column, rows
        gathered = threads.each(lambda parts: labels.take(*parts), columns.values(), len(entry))
        return readings.groups.frame(readings.group[start:stop][entry], dict(zip(columns, gathered, strict=True)))

    runs = segments.batches(
        outcomes.mark_offsets + outcomes.lesion_offsets + np.arange(len(readings.case) + 1), ROWS_AT_ONCE
    )
    return pl.concat([part(*run) for run in runs], rechunk=False)


def _rows(readings: Readings, reference: Reference, outcomes: Outcomes, start: int, stop: int) -> list[Array]:
    """Give each row's reading (counted from `start`), mark, lesion and outcome."""
    case, count = readings.case[start:stop], stop - start
    marks = outcomes.order[outcomes.mark_offsets[start] : outcomes.mark_offsets[stop]]
    finder = outcomes.finder[outcomes.lesion_offsets[start] : outcomes.lesion_offsets[stop]]
    other, n_lesions = marks[outcomes.outcome[marks] != HIT], reference.n_lesions[case]
    of_other, fate = readings.of_mark[other] - start, outcomes.outcome[other]
    clear = np.flatnonzero((n_lesions == 0) & ~any_at(of_other[fate == FALSE_MARK], count))
    none = np.full(len(clear), -1)

    entry = np.concatenate([np.repeat(np.arange(count), n_lesions), of_other, clear])
    mark = np.concatenate([finder, other, none])
    lesion = np.concatenate([segments.ranges(reference.lesions[case], n_lesions), outcomes.lesion[other], none])
    found = np.where(finder >= 0, np.uint8(HIT), np.uint8(MISS))
    outcome = np.concatenate([found, fate, np.full(len(clear), CLEAR, dtype=np.uint8)])
    order = codes.stable_order(entry, count)
    return [values[order] for values in (entry, mark, lesion, outcome)]
