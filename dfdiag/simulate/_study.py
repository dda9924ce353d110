"""What both models share: a crossed study's sizes, its random effects and its frames."""

from collections.abc import Mapping, Sequence
from string import ascii_uppercase
from typing import Any, Literal, TypeAlias

import numpy as np
import polars as pl

from dfdiag.errors import InputError, check_choice, check_number, check_whole, some
from dfdiag.kernels.arrays import Array

Backend = Literal["polars", "pandas"]
# The frame of the library that `backend` names.
BackendFrame: TypeAlias = Any
Areas = float | Sequence[float] | Mapping[str, float]
MOST_ROWS, MOST_LEVELS = 100_000_000, 1_000_000


class CrossedStudy:
    def __init__(
        self, n_readers: int, n_normal: int, n_diseased: int, seed: int, backend: Backend, name: str, areas: Areas
    ) -> None:
        check_choice("backend", backend, ["polars", "pandas"])
        self._backend, self.generator = backend, np.random.default_rng(check_whole("seed", seed, 0))
        self.n_readers = check_whole("n_readers", n_readers, 1)
        sizes = [check_whole("n_normal", n_normal, 0), check_whole("n_diseased", n_diseased, 0)]
        values = some(name, list(areas.values()) if isinstance(areas, Mapping) else areas)
        self.modalities = list(areas if isinstance(areas, Mapping) else ascii_uppercase[: len(values)])
        if len(self.modalities) < len(values):
            raise InputError(f"There are more modalities than letters. Name them, as in {name}={{'first': 0.8, ...}}.")
        self.areas = np.array([check_number(name, area, 0, 1, strict=True) for area in values])
        self.n_readings = len(values) * self.n_readers * max(sum(sizes), 1)
        check_rows(self.n_readings, "n_readers=, n_normal= or n_diseased=")
        self.diseased = np.repeat([False, True], sizes)

    def effect(self, variance: float, *shape: int) -> Array:
        return self.generator.normal(0.0, np.sqrt(variance), shape)

    def readings(self, modality: Array, reader: Array, case: Array, **columns: Array | pl.Series) -> BackendFrame:
        """Make a frame from positions, with readers and cases numbered from 1."""
        return self.frame(
            modality=pl.Series(self.modalities).gather(modality), reader=reader + 1, case=case + 1, **columns
        )

    def frame(self, **columns: Array | pl.Series) -> BackendFrame:
        frame = pl.DataFrame(columns)
        return frame if self._backend == "polars" else frame.to_pandas()


def check_rows(count: float, arguments: str) -> None:
    if count > MOST_ROWS:
        raise InputError(f"This study would be past the limit of {MOST_ROWS:,} rows. Lower {arguments}.")


def total_variance(**variances: float) -> float:
    return sum(check_number(f"var_{name}", variance) for name, variance in variances.items())


def on_a_scale(scores: Array, levels: int | None, low: float, high: float) -> Array:
    """Round scores to ratings 1 to `levels`, whose cut points are spread evenly between `low` and `high`."""
    if levels is None:
        return scores
    count = check_whole("levels", levels, 2, MOST_LEVELS)
    return np.searchsorted(np.linspace(low, high, count + 1)[1:-1], scores) + 1
