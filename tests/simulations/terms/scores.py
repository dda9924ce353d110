"""Many studies of binormal scores at once, under the key `study`."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import ndtr, ndtri

STUDIES, RESAMPLED_STUDIES = 2000, 500


@dataclass(frozen=True)
class Binormal:
    """Normal cases score N(0, 1), and diseased ones N(μ, spread²), with a μ for each modality that gives its area."""

    n_diseased: int
    n_normal: int
    areas: tuple = (0.8,)
    # One for all the modalities, or one for each.
    spread: float | tuple = 1
    # Five ratings in place of continuous scores.
    rated: bool = False
    # Above 1, a case's number of rows is geometric with this mean, and they correlate at 0.5.
    mean_rows: float = 1
    # The correlation between modalities.
    alike: float = 0.5

    def __str__(self):
        cases = f"{self.n_diseased} + {self.n_normal}{' clusters' * (self.mean_rows > 1)}"
        areas = " and ".join(dict.fromkeys(map(str, self.areas)))
        return ", ".join([cases, areas, *["wide"] * (self.spread != 1), *["five ratings"] * self.rated])

    @property
    def spreads(self):
        return np.broadcast_to(self.spread, len(self.areas))

    @property
    def means(self):
        return ndtri(self.areas) * np.hypot(1, self.spreads)

    def _cuts(self, mean):
        return np.array([0, 0.4, 0.8, 1.2]) * max(mean, 1)

    def draw(self, count=STUDIES, seed=0):
        """Give `study, case, unit, truth, modality, score`."""
        rng, size = np.random.default_rng(seed), self.n_diseased + self.n_normal
        case = np.repeat(np.arange(count * size), rng.geometric(1 / self.mean_rows, count * size))
        truth = case % size < self.n_diseased

        def noise():
            return (rng.normal(size=count * size)[case] + rng.normal(size=len(case))) / np.sqrt(2)

        rows, shared = pl.DataFrame({"study": case // size, "case": case, "truth": truth}), noise()
        parts = []
        for modality, (mean, spread) in enumerate(zip(self.means, self.spreads, strict=True)):
            error = np.sqrt(self.alike) * shared + np.sqrt(1 - self.alike) * noise()
            score = np.where(truth, mean + spread * error, error)
            score = np.searchsorted(self._cuts(mean), score) if self.rated else score
            parts.append(rows.with_row_index("unit").with_columns(modality=modality, score=score))
        return pl.concat(parts)

    def true_areas(self):
        """Ratings tie, so their area is less than that of the scores behind them."""
        if not self.rated:
            return list(self.areas)
        edges = [np.r_[-np.inf, self._cuts(mean), np.inf] for mean in self.means]
        diseased = [np.diff(ndtr((e - m) / s)) for e, m, s in zip(edges, self.means, self.spreads, strict=True)]
        normal = [np.diff(ndtr(edge)) for edge in edges]
        return [float(x @ (np.cumsum(y) - y / 2)) for x, y in zip(diseased, normal, strict=True)]
