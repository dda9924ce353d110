"""Decide what became of every mark."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from dfdiag.errors import InputError, InterpretationWarning, warn
from dfdiag.findings.geometry import Geometry
from dfdiag.findings.inputs import Input
from dfdiag.findings.readings import Readings
from dfdiag.findings.reference import Reference
from dfdiag.kernels import codes, counting, matching, segments, threads
from dfdiag.kernels.arrays import Array, reverse, sum_by, value_at
from dfdiag.kernels.matching import Contacts
from dfdiag.schema.columns import labels
from dfdiag.schema.columns.cases import name_cases
from dfdiag.schema.columns.classes import class_codes
from dfdiag.schema.findings import DUPLICATE, FALSE_MARK, HIT, IGNORED

MAX_PAIRS_IN_A_CASE = 50_000_000
# Boxes of equal score claim lesions in order of overlap, so all their overlaps are held at once.
MAX_TIED_OVERLAPS = 20_000_000


@dataclass(frozen=True)
class Outcomes:
    """What each mark is, and which mark found each lesion of each reading."""

    # The marks by reading, the highest first.
    order: Array
    outcome: Array
    # For each mark, the lesion that it lies on, or -1.
    lesion: Array
    # For each lesion of each reading in turn, its mark or -1.
    finder: Array
    # Where each reading starts in `order`, and in `finder`.
    mark_offsets: Array
    lesion_offsets: Array


@dataclass(frozen=True)
class Matcher:
    marks: Input
    score: Array
    reference: Reference
    readings: Readings
    geometry: Geometry | None
    lesion_name: str | None
    ignore: Input | None
    # The least overlaps, each of which gets its outcomes; and the caller's own overlaps, if there is no geometry.
    ious: Sequence[float] = (0.0,)
    overlaps: Contacts | None = None
    label: object = None

    def decide(self, carried: list[pl.Series], max_marks: int | None, duplicates: str) -> list[Outcomes]:
        order, new_score = self._ranked(carried)
        counts = self._within_cap(order, max_marks)
        coordinates = self.geometry.marks(self.marks) if self.geometry else []
        if self.overlaps is None:
            matches = self._find(order, new_score, counts, coordinates)
        else:
            matches = [self._assign(self.overlaps, order, counts, least) for least in self.ious]
        if self.geometry and len(order) and len(self.reference.weight) and (matches[0][0] < 0).all():
            warn(
                "No mark finds any lesion. The marks and the truth table may differ in axis order or units.",
                InterpretationWarning,
            )
        # The share of each mark that lies in an ignore region.
        inside = np.full(len(order), -np.inf)
        if self.ignore is not None and self.geometry is not None:
            for touch in self._in_regions(self.ignore, self.geometry, coordinates, counts & (matches[-1][1] < 0)):
                np.maximum.at(inside, touch.mark, -touch.distance if self.geometry.iou else 0.0)
        decided = []
        for least, (finder, on_lesion) in zip(self.ious, matches, strict=True):
            outcome = np.where(counts & (inside < least), np.uint8(FALSE_MARK), np.uint8(IGNORED))
            outcome[on_lesion >= 0] = FALSE_MARK if duplicates == "false" else DUPLICATE
            outcome[finder[finder >= 0]] = HIT
            on_lesion[outcome != DUPLICATE] = -1
            decided.append(Outcomes(order, outcome, on_lesion, finder, self._mark_offsets, self._lesion_offsets))
        return decided

    def _find(
        self, order: Array, new_score: Array, counts: Array, coordinates: list[Array]
    ) -> list[tuple[Array, Array]]:
        """Return, at each overlap, the mark that found each lesion of each reading, and each mark's closest lesion."""
        by_box = self.geometry is not None and self.geometry.iou is not None
        eligible = np.flatnonzero((counts & (self.reference.n_lesions > 0)[self.case]).take(order))
        marks, new_score = order.take(eligible), new_score.take(eligible)
        if self.geometry is None:
            batches = self._by_id(marks)
        else:
            rule = self.geometry.rule(coordinates, self.reference.regions)
            batches = self._contacts(marks, self.reference.lesions, rule, new_score if by_box else None)
        # Marks of one reading and score share a rank.
        rank, place = np.cumsum(new_score), value_at(marks, np.arange(len(marks)), len(order))
        matches = [(matching.Claims(len(order), self._lesion_offsets[-1]), np.full(len(order), -1)) for _ in self.ious]
        for batch in batches:
            # Higher scores come first, then closer contacts; the order of the marks settles what is left.
            places = place[batch.mark]
            batch = batch.take(np.lexsort((places, batch.distance, rank[places])))
            for least, (claims, on_lesion) in zip(self.ious, matches, strict=True):
                batch = batch.take(-batch.distance >= least) if by_box and least > self.ious[0] else batch
                if by_box:
                    claims.pair_off(self._as_read(batch, on_lesion))
                else:
                    claims.share(self._as_read(batch, on_lesion), self.score)
        return [(claims.finder, on_lesion) for claims, on_lesion in matches]

    def _assign(self, overlaps: Contacts, order: Array, counts: Array, least: float) -> tuple[Array, Array]:
        overlaps = self._of_same_class(overlaps.take(counts[overlaps.mark] & (-overlaps.distance >= least)))
        place, on_lesion = value_at(order, np.arange(len(order)), len(order)), np.full(len(order), -1)
        pairs = self._as_read(overlaps.take(np.lexsort((overlaps.region, overlaps.distance))), on_lesion)
        # Numbering the marks by their rank keeps row order from settling a tie.
        best = matching.best_assignment(pairs._replace(mark=place[pairs.mark]))
        return value_at(best.region, order[best.mark], self._lesion_offsets[-1], -1), on_lesion

    def _as_read(self, contacts: Contacts, on_lesion: Array) -> Contacts:
        """Record each mark's first lesion in `on_lesion`, and renumber the lesions so that each reading has its own."""
        closest = matching.first_of_each(contacts.mark)
        on_lesion[contacts.mark[closest]] = contacts.region[closest]
        reading, case = self.readings.of_mark[contacts.mark], self.case[contacts.mark]
        return contacts._replace(region=contacts.region + self._lesion_offsets[reading] - self.reference.lesions[case])

    def _of_same_class(self, contacts: Contacts) -> Contacts:
        return contacts.take(segments.owners(self.reference.lesions)[contacts.region] == self.case[contacts.mark])

    @cached_property
    def _lesion_offsets(self) -> Array:
        return segments.from_lengths(self.reference.n_lesions[self.readings.case])

    @cached_property
    def case(self) -> Array:
        """Each mark's case."""
        return self.readings.case[self.readings.of_mark]

    @cached_property
    def _mark_offsets(self) -> Array:
        """Where each reading's marks are, once sorted."""
        return segments.from_owners(self.readings.of_mark, len(self.readings.group))

    def _ranked(self, carried: list[pl.Series]) -> tuple[Array, Array]:
        """Sort the marks by reading and score, then by their other columns, so that row order never shows.

        Also flag, in that order, the first mark of each score in a reading.
        """
        entry = self.readings.of_mark
        order, offsets = codes.stable_order(entry, len(self.readings.group)), self._mark_offsets
        first = np.empty(len(order), dtype=bool)

        def rank(batch: tuple[int, int]) -> None:
            bounds = offsets[batch[0] : batch[1] + 1]
            rows = slice(bounds[0], bounds[-1])
            score = self.score.take(order[rows])
            within = segments.argsort(reverse(score), bounds - bounds[0])
            order[rows], first[rows] = order[rows].take(within), segments.changes(score.take(within))

        list(threads.stream(rank, segments.batches(offsets, counting.ROWS_AT_ONCE)))
        first[offsets[offsets < len(first)]] = True
        tied = np.flatnonzero(~(first & np.append(first[1:], True)))
        telling = [labels.blanked(column) for column in carried if column.dtype != pl.Object]
        if len(tied) and telling:
            columns = [pl.Series(np.cumsum(first)[tied]), *(column.gather(order[tied]) for column in telling)]
            ties = pl.DataFrame([column.alias(str(i)) for i, column in enumerate(columns)])
            order[tied] = order[tied][ties.select(pl.arg_sort_by(ties.columns)).to_series().to_numpy()]
        return order, first

    def _within_cap(self, order: Array, max_marks: int | None) -> Array:
        entry = self.readings.of_mark
        if max_marks is None or max_marks >= len(entry):
            return np.ones(len(entry), dtype=bool)
        offsets = self._mark_offsets
        first_over = self.score[order[np.minimum(offsets[:-1] + max_marks, len(entry) - 1)]]
        return (np.diff(offsets) <= max_marks)[entry] | (self.score > first_over[entry])

    def _by_id(self, marks: Array) -> Iterator[Contacts]:
        ids = labels.blanked(self.marks[str(self.lesion_name)])
        named = ids.is_not_null().to_numpy()
        lesion = self.reference.find_lesions(self.case[named] // self.reference.n_classes, ids.filter(named))
        self.marks.where(named).refuse(
            lesion < 0,
            "the mark names a lesion that its case does not have",
            "Correct the id, or leave it null for a false mark.",
            [ids.name],
        )
        marks = marks[named[marks]]
        lesion = value_at(np.flatnonzero(named), lesion, len(named))[marks]
        yield self._of_same_class(Contacts(marks, lesion, np.zeros(len(marks))))

    def _contacts(
        self, marks: Array, regions: Array, rule: matching.Rule, starts: Array | None = None
    ) -> Iterator[Contacts]:
        """Yield the contacts of a run of marks at a time. `starts` flags where a run may begin."""
        case, n_regions, ids = self.readings.case, np.diff(regions), self.reference.identity[-1]
        too_many = np.diff(self._mark_offsets) * n_regions[case] > MAX_PAIRS_IN_A_CASE
        if too_many.any():  # unless enough of those marks are left out
            too_many = sum_by(self.readings.of_mark[marks], None, len(case)) * n_regions[case] > MAX_PAIRS_IN_A_CASE
        if too_many.any():
            which = name_cases(ids, case[too_many])
            raise InputError(
                f"The marks and lesions (or ignore regions) of {which} make more than the limit of "
                f"{MAX_PAIRS_IN_A_CASE:,} pairs in one case. Check case=, or pass max_marks=."
            )
        pairs = segments.from_lengths(n_regions.take(self.case.take(marks)))
        cuts = np.arange(len(marks) + 1) if starts is None else np.flatnonzero(np.append(starts, True))
        for first, last in segments.batches(pairs.take(cuts), matching.PAIRS_AT_ONCE):
            # Coordinates are read several times faster in the order of their rows.
            run = np.sort(marks[cuts[first] : cuts[last]])
            yield self._gathered(matching.contacts(run, self.case.take(run), regions, rule))

    def _gathered(self, parts: Iterator[Contacts]) -> Contacts:
        held, count = [], 0
        for part in parts:
            held.append(part)
            count += len(part.mark)
            if count > MAX_TIED_OVERLAPS + 2 * matching.PAIRS_AT_ONCE:
                raise InputError(
                    f"In {name_cases(self.reference.identity[-1], self.case[part.mark[:1]])}, marks of equal score "
                    f"touch lesions more than the limit of {MAX_TIED_OVERLAPS:,} times. Check case= and score=."
                )
        return Contacts(*map(np.concatenate, zip(*held, strict=True)))

    def _in_regions(
        self, ignore: Input, geometry: Geometry, coordinates: list[Array], eligible: Array
    ) -> Iterator[Contacts]:
        regions, case = geometry.regions(ignore), self.reference.find(ignore)
        if len(case) and (case < 0).all():
            warn(f"No ignore region is on a listed case. Check its column {ignore.case_name!r}.", InterpretationWarning)
        # A challenge's list of regions covers more cases than one fold of it does.
        rows = np.flatnonzero(case >= 0)
        case = case[rows]
        if (classes := self.reference.classes) is not None:
            # A region holds for its own class or, if it names none, for all.
            rows, label = np.repeat(rows, len(classes)), np.tile(np.arange(len(classes)), len(rows))
            case, name = np.repeat(case, len(classes)) * len(classes) + label, ignore.table.find(self.label)
            if name is not None:
                region_class = labels.blanked(ignore[name])
                holds = region_class.is_null().to_numpy()[rows] | (class_codes(region_class, classes)[rows] == label)
                rows, case = rows[holds], case[holds]
        rows, offsets = rows[np.argsort(case)], segments.from_owners(case, len(self.reference.n_lesions))
        rule = geometry.rule(coordinates, [values[rows] for values in regions], ignoring=True)
        return self._contacts(np.flatnonzero(eligible), offsets, rule)
