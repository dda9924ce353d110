"""Write the findings frame."""

import numpy as np
import polars as pl

from dfdiag.errors import InputError
from dfdiag.findings.outcomes import Outcomes
from dfdiag.findings.readings import Readings, require_room
from dfdiag.findings.reference import Reference
from dfdiag.kernels import segments, threads
from dfdiag.kernels.arrays import Array, sum_by
from dfdiag.schema.columns import labels
from dfdiag.schema.columns.groups import Groups
from dfdiag.schema.findings import CLEAR, DUPLICATE, FALSE_MARK, HIT, MISS, OUTCOMES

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
        group, case, mark, lesion, outcome, case_rows = _rows(readings, reference, decided, start, stop)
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
        gathered = threads.each(lambda parts: labels.take(*parts), columns.values(), len(case))
        return groups.frame(group, dict(zip(columns, gathered, strict=True)))

    rows = decided[0].mark_offsets + decided[0].lesion_offsets + np.arange(len(readings.case) + 1)
    # A group's rows at one overlap must all come before those at the next.
    cuts = np.arange(len(rows)) if count == 1 else segments.from_owners(readings.group, readings.groups.count)
    runs = [(cuts[first], cuts[last]) for first, last in segments.batches(rows[cuts], ROWS_AT_ONCE // count)]
    return pl.concat([part(*run) for run in runs], rechunk=False)


def _rows(readings: Readings, reference: Reference, decided: list[Outcomes], start: int, stop: int) -> list[Array]:
    """Give each row's group, case, mark, lesion and outcome, and how many rows its reading has at its overlap."""
    case, count = readings.case[start:stop], len(decided)
    mark_offsets, n_lesions = decided[0].mark_offsets[start : stop + 1], reference.n_lesions[case]
    marks = decided[0].order[mark_offsets[0] : mark_offsets[-1]]
    of_mark, lesions = segments.owners(mark_offsets), segments.ranges(reference.lesions[case], n_lesions)

    def measure(outcomes: Outcomes) -> tuple[Array, Array, Array]:
        fate = outcomes.outcome.take(marks)
        n_others = np.diff(mark_offsets) - sum_by(of_mark[fate == HIT], None, len(case))
        is_clear = (n_lesions == 0) & (n_others == sum_by(of_mark[fate > FALSE_MARK], None, len(case)))
        return fate, n_others, n_lesions + n_others + is_clear

    fates, others, sizes = zip(*threads.each(measure, decided, count * len(marks)), strict=True)
    # A block is the rows of one group at one overlap.
    group = readings.group[start:stop]
    bounds = np.append(np.flatnonzero(segments.changes(group)), len(group))
    block_sizes = np.column_stack([segments.total(size, bounds) for size in sizes]).astype(np.int64)
    blocks = segments.from_lengths(block_sizes.ravel())
    (row_case, case_rows), (mark, lesion) = np.empty((2, blocks[-1]), np.int64), np.full((2, blocks[-1]), -1)
    outcome = np.full(blocks[-1], CLEAR, dtype=np.uint8)

    def write(overlap: int) -> None:
        outcomes, fate, size = decided[overlap], fates[overlap], sizes[overlap]
        rows = segments.ranges(blocks[overlap:-1:count], block_sizes[:, overlap])
        row_case[rows], case_rows[rows] = np.repeat(case, size), np.repeat(size, size)
        first = rows[np.cumsum(size) - size]
        rows = segments.ranges(first, n_lesions)
        finder = outcomes.finder[outcomes.lesion_offsets[start] : outcomes.lesion_offsets[stop]]
        mark[rows], lesion[rows], outcome[rows] = finder, lesions, np.where(finder >= 0, np.uint8(HIT), np.uint8(MISS))
        rows, other = segments.ranges(first + n_lesions, others[overlap]), fate != HIT
        mark[rows], outcome[rows] = marks[other], fate[other]
        lesion[rows[fate[other] == DUPLICATE]] = outcomes.lesion[marks[fate == DUPLICATE]]

    threads.each(write, range(count), blocks[-1])
    of_block = group[bounds[:-1], None].astype(np.int64) * count + np.arange(count)
    return [segments.spread(of_block.ravel(), blocks), row_case, mark, lesion, outcome, case_rows]
