"""Many reader studies of Roe and Metz's model at once, under the key `study`."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import ndtr, ndtri

from tests.simulations.terms.scores import STUDIES

READER, CASE, MODALITY = pl.col("reader"), pl.col("case"), pl.col("modality")
# The variances of the reader, and of the reader by modality, beside a total of 1 for the cases.
READERS = {"equal": (0, 0), "like": (0.0055, 0.0055), "unlike": (0.03, 0.005), "very unlike": (0.056, 0.056)}
# The variances of the case, the case by modality, the case by reader, and the error.
CASES = {"high": (0.3, 0.3, 0.2, 0.2), "low": (0.1, 0.1, 0.2, 0.6), "twin": (0.58, 0.02, 0.2, 0.2)}
DESIGNS = {
    "crossed": pl.lit(True),
    "split plot": READER % 2 == CASE % 2,
    "nested": READER % 2 == MODALITY,
    "one lacks a modality": (READER > 0) | (MODALITY == 0),
    "one arm apart": (MODALITY == 2) == (CASE % 2 == 0),
}


@dataclass(frozen=True)
class Panel:
    """`values` are the modalities' true areas or, for a `rate`, their sensitivities at a threshold of 0."""

    n_readers: int
    n_each: int
    values: tuple
    # The spread of the diseased scores: one for all the modalities, or one for each.
    spread: float | tuple = 1
    readers: str = "unlike"
    correlation: str = "high"
    design: str = "crossed"
    rate: bool = False
    # The same readers in every study.
    fixed: bool = False
    # The first modality has one reading, by reader -1, whose skill does not vary.
    algorithm: bool = False

    def __str__(self):
        parts = [f"{self.n_readers} {self.readers} readers", f"{self.n_each} + {self.n_each}"]
        parts += [" and ".join(dict.fromkeys(map(str, self.values))), *["wide"] * (self.spread != 1)]
        return ", ".join(parts + [self.design] * (self.design != "crossed"))

    def _shifts(self, skill):
        """Give the diseased scores' mean, for skills in standard deviations: ... by modalities by readers."""
        spread = np.broadcast_to(self.spread, len(self.values))[:, None]
        scale, variance = spread if self.rate else np.hypot(1, spread), sum(READERS[self.readers])
        return scale * (ndtri(self.values)[:, None] * np.sqrt(1 + variance) + skill), scale

    @property
    def _fixed_skill(self):
        return np.sqrt(sum(READERS[self.readers])) * np.linspace(-1, 1, self.n_readers)

    def truth(self):
        return ndtr(np.divide(*self._shifts(self._fixed_skill))).mean(axis=1) if self.fixed else np.array(self.values)

    def draw(self, count=STUDIES, seed=0):
        """Give `study, modality, reader, case, truth, score`."""
        rng, shape = np.random.default_rng(seed), (count, len(self.values), self.n_readers, 2 * self.n_each)

        def effect(variance, *axes):
            return np.sqrt(variance) * rng.normal(size=[n if i in (0, *axes) else 1 for i, n in enumerate(shape)])

        (of_reader, of_gain), of_cases = READERS[self.readers], CASES[self.correlation]
        skill = self._fixed_skill if self.fixed else (effect(of_reader, 2) + effect(of_gain, 1, 2))[..., 0]
        score = sum(effect(v, *axes) for v, axes in zip(of_cases, [(3,), (1, 3), (2, 3), (1, 2, 3)], strict=True))
        score[..., : self.n_each] *= np.broadcast_to(self.spread, len(self.values))[:, None, None]
        shift, scale = self._shifts(skill)
        if self.algorithm:
            shift[:, 0] = scale[0] * ndtri(self.values[0])
        score[..., : self.n_each] += shift[..., None]
        keys = dict(
            zip(["study", "modality", "reader", "case"], np.indices(shape, np.int16).reshape(4, -1), strict=True)
        )
        ratings = pl.DataFrame(keys).with_columns(truth=self.n_each > CASE, score=score.ravel())
        if self.algorithm:
            return ratings.filter((MODALITY == 1) | (READER == 0)).with_columns(READER - (MODALITY == 0))
        return ratings.filter(DESIGNS[self.design])
