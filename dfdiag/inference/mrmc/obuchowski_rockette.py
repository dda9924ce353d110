"""The Obuchowski-Rockette model: mean squares, mean covariances, and the error terms made of them."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dfdiag.errors import InputError, check_choice
from dfdiag.inference.core.wald import satterthwaite, standard_error
from dfdiag.kernels.arrays import Array, ratio


@dataclass(frozen=True)
class RandomEffects:
    """Which of readers and cases are random samples, and the `method` that analyses them."""

    random_readers: bool
    random_cases: bool
    method: str = "or"
    # Whether the error term for random readers is at least that for fixed ones.
    at_least_fixed: bool = False

    @classmethod
    def choose(cls, readers: str, cases: str, method: str = "or") -> "RandomEffects":
        """Check the caller's arguments of the same names."""
        check_choice("readers", readers, ["random", "fixed"])
        check_choice("cases", cases, ["random", "fixed"])
        check_choice("method", method, ["or", "dbm", "ustat", "imrmc"])
        if readers == cases == "fixed":
            raise InputError("With readers and cases both fixed, nothing varies. Pass 'random' for one of them.")
        if method in ("ustat", "imrmc") and "fixed" in (readers, cases):
            raise InputError(
                f"method={method!r} takes readers and cases as random. Pass method='or', covariance='unbiased'."
            )
        return cls(readers == "random", cases == "random", method)

    def reader_df(self, df: Array | int) -> Array:
        """Give ν, the degrees of freedom of the readers' mean square. Fixed readers need no such estimate."""
        return np.where(self.random_readers, df, np.inf)


class ErrorTerm(NamedTuple):
    """The denominator D of the F ratio, and its degrees of freedom, for each study."""

    value: Array
    df: Array


def by_kind(sums: Array) -> Array:
    """Turn what `ReadingPairs.sums` gives into sums over four kinds of pair of readings.

    They are those of var (a reading with itself), cov1 (same reader), cov2 (same modality) and cov3 (neither).
    """
    same = np.eye(sums.shape[1], dtype=bool)
    same_reader, two_readers = sums[..., 1], sums[..., 0] - sums[..., 1]
    return np.stack([pairs[:, where].sum(axis=1) for pairs in (same_reader, two_readers) for where in (same, ~same)])


@dataclass(frozen=True)
class ObuchowskiRockette:
    """Obuchowski and Rockette's analysis of variance, for several studies of one layout at once.

    The estimate of reader j in modality i is θ_ij = μ + τ_i + R_j + (τR)_ij + ε_ij. The errors ε come from the sample
    of cases. They have the variance var, and the covariances cov1 (same reader), cov2 (same modality) and cov3
    (neither).

    `theta` is studies by readings, and `sums` has their covariances as `ReadingPairs.sums` adds them up. `crossed`
    says that the same readers read several modalities. The readings are then sorted by modality and reader.

    Obuchowski and Rockette (1995), Communications in Statistics: Simulation and Computation 24:285. For readers nested
    in modalities, Hillis (2014), Statistics in Medicine 33:330.
    """

    theta: Array
    sums: Array
    modality: Array
    crossed: bool = False

    def only(self, *modalities: int) -> "ObuchowskiRockette":
        """Keep the readings of some modalities."""
        kept = np.sort(modalities)
        chosen, sums = np.isin(self.modality, kept), self.sums[:, kept[:, None], kept]
        modality = np.searchsorted(kept, self.modality[chosen])
        return ObuchowskiRockette(self.theta[:, chosen], sums, modality, self.crossed and len(kept) > 1)

    def differences(self) -> "ObuchowskiRockette":
        """Model the first modality's only reading less each reading of the second, as one modality."""
        count, is_first = self.n_readers[1], self.modality == 0
        alone, across = self.sums[:, 0, 0, :1], self.sums[:, 0, 1, :1]
        sums = (count * alone - 2 * across) * [count, 1] + self.sums[:, 1, 1]
        theta = self.theta[:, is_first] - self.theta[:, ~is_first]
        return ObuchowskiRockette(theta, sums[:, None, None], np.zeros(count, dtype=np.int64))

    @cached_property
    def n_readers(self) -> Array:
        """Count each modality's readers."""
        return np.bincount(self.modality)

    @property
    def n_modalities(self) -> int:
        """I, the number of modalities."""
        return len(self.n_readers)

    @cached_property
    def means(self) -> Array:
        """The mean over readers, θ_i·: studies by modalities."""
        return np.stack([self.theta[:, self.modality == i].mean(axis=1) for i in range(self.n_modalities)], axis=1)

    @cached_property
    def _reader_effects(self) -> Array:
        """Each crossed reader's mean, less the mean of all."""
        means = self.theta.reshape(len(self.theta), self.n_modalities, -1).mean(axis=1)
        return means - self.theta.mean(axis=1, keepdims=True)

    @cached_property
    def _n_pairs(self) -> Array:
        """The number of ordered pairs of readings behind each of var, cov1, cov2 and cov3."""
        same_reader = self.n_readers * (np.eye(self.n_modalities, dtype=bool) | self.crossed)
        return by_kind(np.stack([np.outer(self.n_readers, self.n_readers), same_reader], axis=-1)[None])

    @cached_property
    def covariances(self) -> Array:
        """Give var, cov1, cov2 and cov3, as 0 where the design has no such pair.

        A reader who keeps to one modality is as unlike another modality as any other reader, so cov1 is then cov3.
        """
        means = np.where(self._n_pairs > 0, ratio(by_kind(self.sums), self._n_pairs), 0.0)
        return means if self.crossed else means[[0, 3, 2, 3]]

    @property
    def ms_modality(self) -> Array:
        """MS(T) = Σ J_i (θ_i· − θ··)² / (I − 1), where modality i has J_i readers."""
        centred = self.means - self.theta.mean(axis=1, keepdims=True)
        return centred**2 @ self.n_readers / (self.n_modalities - 1)

    @property
    def ms_reader(self) -> Array:
        """MS(R) = I Σ (θ·j − θ··)² / (J − 1), for crossed readers."""
        effects = self._reader_effects
        return ratio(self.n_modalities * (effects**2).sum(axis=1), effects.shape[1] - 1)

    @property
    def residual_df(self) -> int:
        """The degrees of freedom of `ms_residual`: (I − 1)(J − 1) for crossed readers, and otherwise Σ (J_i − 1)."""
        within_modalities = len(self.modality) - self.n_modalities
        return within_modalities - (int(self.n_readers[0]) - 1 if self.crossed else 0)

    @cached_property
    def ms_residual(self) -> Array:
        """MS(TR) for crossed readers. Otherwise the mean square of readers within modalities."""
        residual = self.theta - self.means[:, self.modality]
        if self.crossed:
            residual = residual - np.tile(self._reader_effects, self.n_modalities)
        return ratio((residual**2).sum(axis=1), self.residual_df)

    @property
    def typical_readers(self) -> float:
        """J, the readers of a modality. Where the numbers J_i differ, (ΣJ_i − ΣJ_i² / ΣJ_i) / (I − 1)."""
        total = self.n_readers.sum()
        return float(total - (self.n_readers**2).sum() / total) / (self.n_modalities - 1)

    def error(self, effects: RandomEffects, n_cases: Array, n_readers: Array) -> ErrorTerm:
        """Give the error term D for means over J readers: studies by entries of `n_readers`.

            readers, cases   D                                          df
            random, random   MS(TR) + J max(cov2 − cov3, 0)             (I − 1)(J − 1) D² / MS(TR)²
            random, fixed    MS(TR)                                     (I − 1)(J − 1)
            fixed, random    var − cov1 + (J − 1) max(cov2 − cov3, 0)   infinite
            the same, DBM    var − cov1 + (J − 1)(cov2 − cov3)          (I − 1)(K − 1), for K cases

        For one modality, MS(R) and J − 1 replace MS(TR) and (I − 1)(J − 1), and cov1 and cov3 are 0.

        Hillis (2007), Statistics in Medicine 26:596; Dorfman, Berbaum and Metz (1992), Investigative Radiology 27:723.
        """
        var, cov1, cov2, cov3 = self.covariances[..., None]
        ms, between = self.ms_residual[:, None], cov2 - cov3
        if_fixed = var - cov1 + (n_readers - 1) * np.maximum(between, 0)
        if not effects.random_cases:
            value, df = ms + 0 * n_readers, np.array(float(self.residual_df))
        elif effects.random_readers:
            value = ms + n_readers * np.maximum(between, 0)
            df = satterthwaite(self.residual_df, value, ms)
            value = np.maximum(value, if_fixed) if effects.at_least_fixed else value
        elif effects.method == "dbm":
            # The mean square of the pseudovalues is never negative, so it needs no truncation.
            value = var - cov1 + (n_readers - 1) * between
            df = max(self.n_modalities - 1, 1) * (n_cases[:, None] - 1.0)
        else:
            value, df = if_fixed, np.array(np.inf)
        scale = np.abs(self.theta).max(axis=1, keepdims=True)
        value = standard_error(value, var, scale) ** 2
        return ErrorTerm(value, np.where(value > 0, df, np.nan))

    def mean_error(self, effects: RandomEffects, n_cases: Array) -> tuple[Array, Array]:
        """Give the standard error √(D / J) of one modality's mean, and its degrees of freedom: studies by 1."""
        term = self.error(effects, n_cases, self.n_readers)
        return np.sqrt(term.value / self.n_readers), term.df

    def components(self) -> Array:
        """Estimate var, cov1, cov2, cov3 and the readers' two variances. None is truncated at 0.

        var_reader = (MS(R) − MS(TR)) / I − cov1 + cov3, and var_reader_modality = MS(TR) − var + cov1 + cov2 − cov3.
        Readers who keep to one modality have var_reader = `ms_residual` − var + cov2. What the design cannot show
        is NaN.

        Hillis (2014), Statistics in Medicine 33:330.
        """
        var, cov1, cov2, cov3 = np.where(self._n_pairs > 0, self.covariances, np.nan)
        reader, interaction = self.ms_residual - var + cov2, self.ms_residual - var + cov1 + cov2 - cov3
        if self.crossed:
            reader = (self.ms_reader - self.ms_residual) / self.n_modalities - cov1 + cov3
        return np.stack([var, cov1, cov2, cov3, reader, interaction])
