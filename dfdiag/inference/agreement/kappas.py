"""Agreement beyond chance (Gwet 2014; Krippendorff 2004). Nothing here grows with the square of the categories."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dfdiag.errors import InputError
from dfdiag.inference.agreement.panels import Panels
from dfdiag.inference.variance.influence import inflation
from dfdiag.kernels import codes, segments, threads
from dfdiag.kernels.arrays import Array, ratio, root, sum_by

MOST_ORDINAL_CATEGORIES = 300


@dataclass(frozen=True)
class Kappas:
    """`category` is each rating's place among all the categories, whose `values` ascend."""

    panels: Panels
    category: Array
    values: Array
    weights: str

    def _agreeing(self, segment: Array, category: Array, mass: Array) -> Array:
        """For each row, add up the mass in its segment, times its weight of agreement with the row."""
        cell, owner, own = codes.combine(segment, category, len(self.values))
        mass, offsets = sum_by(cell, mass, len(owner)), segments.from_owners(owner, int(owner.max(initial=0)) + 1)
        if self.weights == "none" or len(self.values) < 3:
            return mass[cell]
        x = (self.values[own] - self.values[0]) / (self.values[-1] - self.values[0])
        total, first = (segments.total(v, offsets)[owner] for v in (mass, mass * x))
        if self.weights == "quadratic":
            return (total - (total * x * x - 2 * x * first + segments.total(mass * x * x, offsets)[owner]))[cell]
        below, moment = (segments.running_total(v, offsets) for v in (mass, mass * x))
        return (total - (x * (2 * below - total) - (2 * moment - first)))[cell]

    def _in_panel(self, mass: Array) -> Array:
        """Give each rating's agreement with its panel's ratings, which have this mass in each copy."""
        return self._agreeing(self.panels.of_rating, self.category, mass * self.panels.frequency[self.panels.subject])

    @cached_property
    def _observed(self) -> Array:
        """The mean weight over each subject's pairs of ratings."""
        panels, r = self.panels, self.panels.n_ratings
        return (panels.by_subject(self._agreeing(panels.subject, self.category, np.ones(len(panels.row)))) - r) / (
            r * (r - 1)
        )

    @cached_property
    def _share(self) -> Array:
        """Each rating's part of its panel, if all subjects weigh alike."""
        return 1 / (self.panels.n_ratings * self.panels.n_subjects[self.panels.panel])[self.panels.subject]

    def _mean(self, of_subjects: Array) -> Array:
        return ratio(self.panels.total(of_subjects), self.panels.n_subjects)

    def _se(self, terms: Array) -> Array:
        cluster, panel, frequency = self.panels.clusters
        squares = sum_by(panel, frequency * sum_by(cluster, terms, len(panel)) ** 2, self.panels.count)
        return ratio(root(squares * inflation(self.panels.n_cases)), self.panels.n_subjects)

    def coefficient(self, name: str) -> tuple[Array, Array]:
        """Give the estimate and its standard error."""
        if name == "krippendorff_alpha":
            return self._ordinal_alpha() if self.weights == "ordinal" else self._alpha()
        chance, panel = self._chance(name), self.panels.panel
        observed, expected = self._mean(self._observed), self._mean(chance)
        room = np.where(expected < 1 - 1e-12, 1 - expected, np.nan)
        kappa = (observed - expected) / room
        return kappa, self._se(
            (self._observed - observed[panel] - 2 * (1 - kappa[panel]) * (chance - expected[panel])) / room[panel]
        )

    def _chance(self, name: str) -> Array:
        panels, count = self.panels, len(self.values)
        if name == "percent_agreement":
            return np.zeros(len(panels.panel))
        if name == "fleiss_kappa":
            return panels.by_subject(self._in_panel(self._share)) / panels.n_ratings
        if name in ("gwet_ac1", "gwet_ac2"):
            all_weights = self._agreeing(np.zeros(count, dtype=np.int64), np.arange(count), np.ones(count)).sum()
            others = 1 - replace(self, weights="none")._in_panel(self._share)
            return ratio(all_weights, count * (count - 1)) * panels.by_subject(others) / panels.n_ratings
        (seat, panel), frequency, readers = panels.seats, panels.frequency[panels.subject], panels.n_readers
        share = 1 / sum_by(seat, frequency, len(panel))[seat]
        others = (self._in_panel(share) - self._agreeing(seat, self.category, share * frequency)) / (readers - 1)[
            panels.of_rating
        ]
        own = sum_by(seat, others * share * frequency, len(panel))
        shifts = panels.by_subject(share * (others - own[seat])) * ratio(panels.n_subjects, readers)[panels.panel]
        return ratio(sum_by(panel, own, panels.count), readers)[panels.panel] + shifts

    def _alpha(self) -> tuple[Array, Array]:
        panels, panel, r = self.panels, self.panels.panel, self.panels.n_ratings
        total = panels.total(r)
        size, chance = (
            r * ratio(panels.n_subjects, total)[panel],
            panels.by_subject(self._in_panel(ratio(1, total)[panels.of_rating])) / r,
        )
        plain, expected = self._mean(size * self._observed), self._mean(size * chance)
        observed, room = plain + ratio(1 - plain, total), np.where(expected < 1 - 1e-12, 1 - expected, np.nan)
        by_chance = 2 * (1 - (plain - expected) / room)[panel] * size * (chance - expected[panel])
        terms = size * self._observed - observed[panel] * (size - 1) - plain[panel] - by_chance
        return (observed - expected) / room, self._se(terms / room[panel])

    def _ordinal_alpha(self) -> tuple[Array, Array]:
        """Midranks depend on the data, so the standard error is from a jackknife that ranks again each time."""
        category, seen = codes.densify(self.category)
        if len(seen) > MOST_ORDINAL_CATEGORIES:
            raise InputError(
                f"Ordinal alpha takes at most {MOST_ORDINAL_CATEGORIES} categories, and the scores have {len(seen):,}. "
                "Pass weights='interval', perhaps on their ranks."
            )
        panels, found = self.panels, np.full((2, self.panels.count), np.nan)
        subjects, ratings = (segments.from_owners(owner, panels.count) for owner in (panels.panel, panels.of_rating))
        for one in np.flatnonzero(panels.n_subjects):
            own, rated = slice(*subjects[one : one + 2]), slice(*ratings[one : one + 2])
            cell = (panels.subject[rated] - own.start) * len(seen) + category[rated]
            counts = sum_by(cell, None, (own.stop - own.start) * len(seen)).reshape(-1, len(seen))
            found[:, one] = _on_midranks(
                counts, panels.clusters[0][own] - panels.clusters[0][own.start], panels.frequency[own]
            )
        return found[0], found[1]


def _on_midranks(counts: Array, case: Array, frequency: Array) -> tuple[float, float]:
    """`counts` is subjects by categories, and `case` ascends from 0."""
    r, totals = counts.sum(axis=1), frequency @ counts.astype(np.float64)
    scaled = counts * (frequency / (r - 1))[:, None]
    # The observed disagreement of any values x of the categories is x · laplacian · x.
    laplacian = np.diag(r @ scaled) - scaled.T @ counts
    offsets = segments.from_owners(case, int(case[-1]) + 1)

    def midranks(sizes: Array) -> Array:
        return sizes.cumsum(axis=-1) - (sizes + sizes.sum(axis=-1, keepdims=True)) / 2

    def alpha(sizes: Array, x: Array, removed: Array | float) -> Array:
        total, observed = sizes.sum(axis=-1), ((x @ laplacian) * x).sum(axis=-1) - removed
        spread = (sizes * x * x).sum(axis=-1)
        return np.where(spread > 0, 1 - ratio(observed * (total - 1), total * spread), np.nan)

    def without(batch: tuple[int, int]) -> Array:
        rows = slice(offsets[batch[0]], offsets[batch[1]])
        starts, own = offsets[slice(*batch)] - rows.start, counts[rows]
        sizes = totals - np.add.reduceat(own, starts)
        x = (ranks := midranks(sizes))[case[rows] - batch[0]]
        removed = (r[rows] * (own * x * x).sum(axis=1) - (own * x).sum(axis=1) ** 2) / (r[rows] - 1)
        return alpha(sizes, ranks, np.add.reduceat(removed, starts))

    dropped = np.concatenate([without(batch) for batch in segments.batches(offsets, threads.CHUNK // len(totals) + 1)])
    weight = frequency[offsets[:-1]]
    spread = weight @ (dropped - np.average(dropped, weights=weight)) ** 2
    return float(alpha(totals, midranks(totals), 0.0)), float(root(spread / inflation(weight.sum())))
