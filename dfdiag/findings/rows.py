"""Write the findings frame."""

import numpy as np
import polars as pl

from dfdiag.errors import InputError
from dfdiag.findings.outcomes import Outcomes
from dfdiag.findings.readings import Readings, require_room
from dfdiag.findings.reference import Reference
from dfdiag.kernels import codes, segments, threads
from dfdiag.kernels.arrays import Array, any_at, sum_by
from dfdiag.schema.columns import labels
from dfdiag.schema.columns.groups import Groups
from dfdiag.schema.findings import CLEAR, FALSE_MARK, HIT, MISS, OUTCOMES

# The indices that lay rows out take as much memory as the rows themselves.
ROWS_AT_ONCE = 1 << 21


def findings_frame(
    readings: Readings,
    reference: Reference,
    decided: list[Outcomes],
    ious: pl.Series | None,
    score: pl.Series,
    cargo: list[pl.Series],
) -> pl.DataFrame:
    """Write each reading's lesions, then its other marks from the highest down, or else that it is clear."""
    groups, count = readings.groups, len(decided)
    if ious is not None:
        if ious.name in groups.names:
            raise InputError("A list of iou= adds the key 'iou', which is a key already. Rename that column.")
        outer, inner = np.divmod(np.arange(groups.count * count), count)
        groups = Groups((*groups.take(outer).keys, ious.gather(inner)))
        require_room(len(readings.case) * count, groups)
    about_cases = [column for column in reference.case_columns if column.name not in groups.names]

    def part(start: int, stop: int) -> pl.DataFrame:
        each = threads.each(
            lambda outcomes: _rows(readings, reference, outcomes, start, stop), decided, count * (stop - start)
        )
        entry, mark, lesion, outcome, case_rows = (
            each[0] if count == 1 else map(np.concatenate, zip(*each, strict=True))
        )
        group = readings.group[start:stop][entry]
        if count > 1:
            group = group.astype(np.int64) * count + np.repeat(np.arange(count), [len(part[0]) for part in each])
            order = codes.stable_order(group, groups.count)
            group, entry, mark, lesion, outcome, case_rows = (
                v[order] for v in (group, entry, mark, lesion, outcome, case_rows)
            )
        case = readings.case[start:stop][entry]
        # Each column is its values, and the rows to take from them.
        columns: dict[str, tuple[pl.Series, Array]] = {
            "case": (reference.identity[-1], case),
            "diseased": (pl.Series(reference.n_lesions > 0), case),
            "lesion": (reference.lesion_ids, lesion),
            "weight": (pl.Series(reference.weight), np.where(outcome <= MISS, lesion, -1)),
            "score": (score, mark),
            "outcome": (pl.Series(OUTCOMES), outcome),
            "case_rows": (pl.Series(np.arange(case_rows.max(initial=0) + 1)), case_rows),
        }
        carried = [(about_cases, case, "_truth"), (reference.lesion_columns, lesion, "_truth"), (cargo, mark, "_mark")]
        for source, rows, suffix in carried:
            for column in source:
                name = column.name
                while name in columns or name in groups.names:
                    name += suffix
                columns[name] = column, rows
        gathered = threads.each(lambda parts: labels.take(*parts), columns.values(), len(entry))
        return groups.frame(group, dict(zip(columns, gathered, strict=True)))

    rows = decided[0].mark_offsets + decided[0].lesion_offsets + np.arange(len(readings.case) + 1)
    # A group's rows at one overlap must all come before those at the next.
    cuts = np.arange(len(rows)) if count == 1 else segments.from_owners(readings.group, readings.groups.count)
    runs = [(cuts[first], cuts[last]) for first, last in segments.batches(rows[cuts], ROWS_AT_ONCE // count)]
    return pl.concat([part(*run) for run in runs], rechunk=False)


def _rows(readings: Readings, reference: Reference, outcomes: Outcomes, start: int, stop: int) -> list[Array]:
    """Give each row's reading (counted from `start`), mark, lesion and outcome, and how many rows that reading has."""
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
    of_lesions = np.where(finder >= 0, np.uint8(HIT), np.uint8(MISS))
    outcome = np.concatenate([of_lesions, fate, np.full(len(clear), CLEAR, dtype=np.uint8)])
    order = codes.stable_order(entry, count)
    sizes = sum_by(entry, None, count)
    return [*(values[order] for values in (entry, mark, lesion, outcome)), np.repeat(sizes, sizes)]
