"""The marginal model of an area: estimating equations over every pair, without forming any pair."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dfdiag.errors import InputError, listing
from dfdiag.inference.core.wald import satterthwaite
from dfdiag.inference.regression.bell_mccaffrey import Leverage
from dfdiag.inference.variance.delong import two_sample_influence
from dfdiag.kernels import codes, counting, placements, segments
from dfdiag.kernels.arrays import Array, any_at, ratio, sum_by, value_at
from dfdiag.kernels.tally import Items, Tally
from dfdiag.schema.columns.cases import CaseIndex

LINKS = ("identity", "logit", "probit")
MOST_STEPS = 100


def link_parts(link: str, predictor: Array) -> tuple[Array, Array, Array]:
    """Return the mean μ at a linear predictor η, its slope dμ/dη, and that slope over the working variance v."""
    from scipy.special import expit, log_ndtr, ndtr

    if link == "identity":
        return predictor, np.ones_like(predictor), np.ones_like(predictor)
    if link == "logit":
        return expit(predictor), expit(predictor) * expit(-predictor), np.ones_like(predictor)
    log_slope = -(predictor**2 + np.log(2 * np.pi)) / 2
    return ndtr(predictor), np.exp(log_slope), np.exp(log_slope - log_ndtr(predictor) - log_ndtr(-predictor))


@dataclass(frozen=True)
class PairOutcomes:
    """The outcomes ψ of one study's pairs of a positive and a negative, held as placements.

    Each positive pairs with every negative of its group in `items`, and every group has both. `reading`, `reader` and
    `case` are given for each item, and `tie` is the outcome of a tie.
    """

    items: Items
    tie: float
    reading: Array
    reader: Array
    case: Array

    @cached_property
    def tally_and_slots(self) -> tuple[Tally, Array]:
        """The items' tally, and each item's row in it."""
        return counting.tally_and_slots(self.items)

    @cached_property
    def frequency(self) -> Array:
        """How many cases each item stands for."""
        return np.ones(len(self.case)) if self.items.frequency is None else self.items.frequency

    @cached_property
    def n_negative(self) -> Array:
        """Count each positive's partners."""
        return self.tally_and_slots[0].n_negative[self.items.group[self.items.positive]]

    @cached_property
    def mass(self) -> Array:
        """Each positive's weight, times its frequency."""
        mass = self.items.mass
        return np.ones(len(self.n_negative)) if mass is None else mass[self.items.positive].astype(np.float64)

    @cached_property
    def placement(self) -> Array:
        """Each positive's mean outcome against its negatives."""
        tally, slot = self.tally_and_slots
        return placements.negatives_below(tally, self.tie)[slot[self.items.positive]] / self.n_negative

    def influence(self, loading: Array, mean: Array) -> Array:
        """Give each item Σ `loading`·(ψ − `mean`) over its pairs. Both are given for each positive."""
        (tally, slot), positive = self.tally_and_slots, self.items.positive
        weighted = self.mass * loading
        loaded = Tally(tally.offsets, tally.score, sum_by(slot[positive], weighted, len(tally.score)), tally.negatives)
        expected = sum_by(self.items.group[positive], weighted * mean, tally.n_groups)
        sums = (placements.positives_above(loaded, self.tie) - segments.spread(expected, tally.offsets))[slot]
        sums[positive] = weighted / self.frequency[positive] * self.n_negative * (self.placement - mean)
        return sums


class EstimatingEquations:
    """Song and Zhou's marginal model of an area, fitted by Fisher scoring.

    The mean μ of a pair's outcome ψ follows g(μ) = zᵀβ, where z is the positive's row of `matrix`. The estimate solves
    Σ w (∂μ/∂β)(ψ − μ) / v = 0 over all pairs, with v = 1 for the identity link and μ(1 − μ) otherwise. Its covariance
    is the sandwich B⁻¹ M B⁻¹, with B = Σ w (∂μ/∂β)(∂μ/∂β)ᵀ / v.

    Song and Zhou (2005), Biostatistics 6:303.
    """

    def __init__(self, pairs: PairOutcomes, matrix: Array, terms: list[str], link: str) -> None:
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
            eigenvalues, axes = np.linalg.eigh(information)
            if eigenvalues[0] < 1e-13 * self._weight.sum():
                break
            step = np.linalg.solve(information, basis.T @ (self._weight * gain * (pairs.placement - self._mean)))
            if np.abs(step).max() < 1e-11:
                self.estimate = self._to_terms @ (solution + step)
                whitening = axes / np.sqrt(eigenvalues)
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
        """Refuse collinear terms, naming them. `triangle` is the R of the weighted matrix's QR decomposition."""
        _, singular_values, directions = np.linalg.svd(triangle / np.where(self._scale > 0, self._scale, 1))
        flat = np.append(singular_values, np.zeros(len(self._terms) - len(singular_values))) < 1e-9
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
        """Return each coefficient's variance V_case, and infinite degrees of freedom.

        M is Σ U Uᵀ over the cases, scaled as in DeLong's covariance. U is a case's sum of the equation's terms.
        """
        variance = self._over_cases(np.zeros_like(self._pairs.reader), self._mean)
        return variance, np.full(len(variance), np.inf)

    def with_random_readers(self) -> tuple[Array, Array, Array]:
        """Return each coefficient's variance V + E, its df ν(1 + E / V)², and ν; NaN if it rests on one reader.

        V and ν are Bell and McCaffrey's, with readers as the clusters. E = max(V_case − V_own, 0) / (1 − overlap) is
        what readers have in common through their cases. V_own adds up each reader's own V_case, with the residuals
        centred in each reading.
        """
        pairs, rows = self._pairs, self._whitened * np.sqrt(self._weight * self._slope * self._gain)[:, None]
        leverage = Leverage(rows, self._reader, int(self._reader.max()) + 1)
        reading, residual = pairs.reading[pairs.items.positive], self._weight * (pairs.placement - self._mean)
        reading_mean = self._mean + ratio(sum_by(reading, residual, 0), sum_by(reading, self._weight, 0))[reading]
        shared = np.maximum(self.with_fixed_readers()[0] - self._over_cases(pairs.reader, reading_mean), 0)
        scores = np.column_stack([sum_by(self._reader, self._gain * residual * z, 0) for z in self._whitened.T])
        by_reader, df, overlap = np.array(
            [(leverage.variance(a, scores), leverage.df(a), leverage.overlap(a)) for a in self._contrasts]
        ).T
        variance = by_reader + ratio(shared, 1 - overlap)
        return variance, satterthwaite(df, variance, by_reader), df

    def _over_cases(self, panel: Array, mean: Array) -> Array:
        """Give each coefficient's variance over cases, taken within each `panel` of items and added up."""
        pairs, sides = self._pairs, (self._pairs.items.positive, ~self._pairs.items.positive)
        owner, group, case = codes.combine(panel, pairs.case, int(pairs.case.max()) + 1)
        classes = [any_at(owner[side], len(case)) for side in sides]
        case_index = CaseIndex(
            int(panel.max()) + 1, group, case, classes[0], value_at(owner, pairs.frequency, len(case))
        )

        def variance(contrast: Array) -> float:
            sums = pairs.influence(self._gain * (self._whitened @ contrast), mean)
            terms = [sum_by(owner[side], sums[side], len(case)) for side in sides]
            return two_sample_influence(case_index, terms, classes).variance.sum()

        return np.array([variance(contrast) for contrast in self._contrasts])
