"""The marginal model of an area: estimating equations over every pair, without forming any pair."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dfdiag.errors import InputError, listing
from dfdiag.inference.core.verdicts import satterthwaite
from dfdiag.inference.regression.bell_mccaffrey import Leverage
from dfdiag.inference.variance.influence import Influence
from dfdiag.kernels import codes, counting, placements, segments
from dfdiag.kernels.arrays import Array, any_at, ratio, sum_by, value_at
from dfdiag.kernels.tally import Items, Tally
from dfdiag.schema.columns.cases import CaseIndex

LINKS = ("identity", "logit", "probit")
MOST_STEPS = 100


def link_parts(link: str, predictor: Array) -> tuple[Array, Array, Array]:
    """Return the mean, its slope, and its slope over the working variance."""
    from scipy.special import expit, log_ndtr, ndtr

    if link == "identity":
        return predictor, np.ones_like(predictor), np.ones_like(predictor)
    if link == "logit":
        return expit(predictor), expit(predictor) * expit(-predictor), np.ones_like(predictor)
    log_slope = -(predictor**2 + np.log(2 * np.pi)) / 2
    return ndtr(predictor), np.exp(log_slope), np.exp(log_slope - log_ndtr(predictor) - log_ndtr(-predictor))


@dataclass(frozen=True)
class Outcomes:
    """One study's items. Each positive pairs with every negative of its group, and every group has both."""

    items: Items
    tie: float
    reading: Array
    reader: Array
    case: Array

    @cached_property
    def sorted(self) -> tuple[Tally, Array]:
        return counting.tally_and_slots(self.items)

    @cached_property
    def frequency(self) -> Array:
        return np.ones(len(self.case)) if self.items.frequency is None else self.items.frequency

    @cached_property
    def n_negative(self) -> Array:
        """Count each positive's partners."""
        return self.sorted[0].n_negative[self.items.group[self.items.positive]]

    @cached_property
    def mass(self) -> Array:
        mass = self.items.mass
        return np.ones(len(self.n_negative)) if mass is None else mass[self.items.positive].astype(np.float64)

    @cached_property
    def placement(self) -> Array:
        tally, slot = self.sorted
        return placements.negatives_below(tally, self.tie)[slot[self.items.positive]] / self.n_negative

    def shares(self, loading: Array, mean: Array) -> Array:
        """Sum `loading` times (outcome - `mean`), both given by positive, over the pairs that one copy of each
        item is in.
        """
        (tally, slot), positive = self.sorted, self.items.positive
        weighted = self.mass * loading
        loaded = Tally(tally.offsets, tally.score, sum_by(slot[positive], weighted, len(tally.score)), tally.negatives)
        expected = sum_by(self.items.group[positive], weighted * mean, tally.n_groups)
        shares = (placements.positives_above(loaded, self.tie) - segments.spread(expected, tally.offsets))[slot]
        shares[positive] = weighted / self.frequency[positive] * self.n_negative * (self.placement - mean)
        return shares


class EstimatingEquations:
    """Solve for the coefficients of `matrix`, which has a row for each positive."""

    def __init__(self, pairs: Outcomes, matrix: Array, terms: list[str], link: str) -> None:
        self._pairs, self._weight = pairs, pairs.mass * pairs.n_negative
        self._reader = pairs.reader[pairs.items.positive]
        self._terms, self._scale = np.array(terms), np.sqrt(self._weight @ matrix**2 / self._weight.sum())
        # In an orthonormal basis, covariates on any scale are equally well conditioned.
        triangle = np.asarray(np.linalg.qr(matrix * np.sqrt(self._weight / self._weight.sum())[:, None], mode="r"))
        self._check_identified(triangle)
        self._to_terms = np.linalg.inv(triangle)
        self._basis = basis = matrix @ self._to_terms
        solution = step = np.zeros(len(terms))
        for _ in range(MOST_STEPS):
            self._mean, slope, gain = link_parts(link, basis @ solution)
            information = (basis.T * (self._weight * slope * gain)) @ basis
            sizes, axes = np.linalg.eigh(information)
            if sizes[0] < 1e-13 * self._weight.sum():
                break
            step = np.linalg.solve(information, basis.T @ (self._weight * gain * (pairs.placement - self._mean)))
            if np.abs(step).max() < 1e-11:
                self.estimate = self._to_terms @ (solution + step)
                whitening = axes / np.sqrt(sizes)
                self._whitened, self._contrasts = basis @ whitening, self._to_terms @ whitening
                self._slope, self._gain = slope, gain
                return
            solution = solution + step / max(np.abs(step).max() / 2, 1)
        drift = np.abs(self._to_terms @ step) * self._scale
        raise InputError(
            f"The model does not converge: {listing(self._terms[drift > 0.01 * drift.max()], most=10)} kept growing, "
            "as happens where an area is 0 or 1. Pass link='identity', or merge those levels."
        )

    def _check_identified(self, triangle: Array) -> None:
        _, sizes, directions = np.linalg.svd(triangle / np.where(self._scale > 0, self._scale, 1))
        flat = np.append(sizes, np.zeros(len(self._terms) - len(sizes))) < 1e-9
        if flat.any():
            tangled = self._terms[(np.abs(directions[flat]) > 1e-6).any(axis=0)]
            raise InputError(
                f"The model cannot be identified: the terms {listing(tangled, most=10)} are constant, empty or "
                "determined by each other in the diseased cases. Drop one of them from the formula."
            )

    def absorbs_a_reader(self) -> bool:
        """Say whether the terms can single out one reader, whose deviation from the model is then unseen."""
        reader, count = self._reader, int(self._reader.max()) + 1
        share = self._weight / self._weight.sum()
        explained = sum(sum_by(reader, share * column, count) ** 2 for column in self._basis.T)
        return bool((explained > (1 - 1e-9) * sum_by(reader, share, count)).any())

    def with_fixed_readers(self) -> tuple[Array, Array]:
        """Return each coefficient's variance and degrees of freedom."""
        variance = self._over_cases(np.zeros_like(self._pairs.reader), self._mean)
        return variance, np.full(len(variance), np.inf)

    def with_random_readers(self) -> tuple[Array, Array]:
        """Return each coefficient's variance and degrees of freedom; NaN if it rests on one reader."""
        pairs, rows = self._pairs, self._whitened * np.sqrt(self._weight * self._slope * self._gain)[:, None]
        leverage = Leverage(rows, self._reader, int(self._reader.max()) + 1)
        reading, residual = pairs.reading[pairs.items.positive], self._weight * (pairs.placement - self._mean)
        own_mean = self._mean + ratio(sum_by(reading, residual, 0), sum_by(reading, self._weight, 0))[reading]
        shared = np.maximum(self.with_fixed_readers()[0] - self._over_cases(pairs.reader, own_mean), 0)
        scores = np.column_stack([sum_by(self._reader, self._gain * residual * z, 0) for z in self._whitened.T])
        by_reader, df, overlap = np.array(
            [(leverage.variance(a, scores), leverage.df(a), leverage.overlap(a)) for a in self._contrasts]
        ).T
        variance = by_reader + ratio(shared, 1 - overlap)
        return variance, satterthwaite(df, variance, by_reader)

    def _over_cases(self, panel: Array, mean: Array) -> Array:
        """Add up DeLong's variances in the panels, for each coefficient."""
        pairs, sides = self._pairs, (self._pairs.items.positive, ~self._pairs.items.positive)
        owner, group, case = codes.combine(panel, pairs.case, int(pairs.case.max()) + 1)
        classes = [any_at(owner[side], len(case)) for side in sides]
        case_index = CaseIndex(
            int(panel.max()) + 1, group, case, classes[0], value_at(owner, pairs.frequency, len(case))
        )

        def variance(contrast: Array) -> float:
            shares = pairs.shares(self._gain * (self._whitened @ contrast), mean)
            terms = [sum_by(owner[side], shares[side], len(case)) for side in sides]
            return Influence.of_classes(case_index, terms, classes).variance.sum()

        return np.array([variance(contrast) for contrast in self._contrasts])
