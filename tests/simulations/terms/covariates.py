"""Adjusted areas: strata, matched sets and numeric covariates."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.integrate import quad
from scipy.special import ndtr, ndtri

from tests.simulations.terms.judging import Row
from tests.simulations.terms.scores import STUDIES


@dataclass(frozen=True)
class Cohort:
    """Two binormal markers that rise by stratum and with each numeric column. The diseased are higher in those too."""

    diseased: int
    normal: int
    areas: tuple
    strata: int = 1
    columns: int = 0
    # Of the diseased scores, for each marker.
    spread: tuple = (2, 2)
    # A case's rows, half of whose variance they share.
    rows: int = 1
    # If not 0, the first stratum has nine in ten of the diseased, and only this many of the normal.
    scarce: int = 0

    def __str__(self):
        parts = [f"{self.strata} strata"] * (self.strata > 1) + [f"{self.columns} numeric"] * (self.columns > 0)
        parts += [f"{self.rows} rows a case"] * (self.rows > 1)
        parts += [f"most diseased beside {self.scarce} normal"] * (self.scarce > 0)
        return ", ".join([f"{self.diseased} + {self.normal}", "{} and {}".format(*self.areas), *parts])

    @property
    def shifts(self):
        return ndtri(self.areas) * np.hypot(1, self.spread)

    def true_areas(self, fpr):
        curves = (lambda f, a=a, s=s: ndtr((a + ndtri(f)) / s) for a, s in zip(self.shifts, self.spread, strict=True))
        return [quad(curve, 0, fpr)[0] for curve in curves]

    def compare(self, seed, **options):
        rng, size = np.random.default_rng(seed), self.diseased + self.normal
        case = np.tile(np.repeat(np.arange(size), self.rows), STUDIES)
        truth, stratum = case < self.diseased, case % self.strata
        if self.scarce:
            first = np.where(truth, case % 10 > 0, case >= size - self.scarce)
            stratum = np.where(first, 0, 1 + case // 10 % (self.strata - 1))

        def noise(count):
            own = rng.normal(size=(count, len(case)))
            return (own + np.repeat(rng.normal(size=(count, STUDIES * size)), self.rows, axis=1)) / np.sqrt(2)

        x, errors = noise(self.columns) + 0.5 * truth, (noise(2) + noise(1)) / np.sqrt(2)
        scores = np.where(truth, self.shifts[:, None] + np.array(self.spread)[:, None] * errors, errors)
        scores += stratum % 3 + x.sum(axis=0)
        columns = {"study": np.arange(len(case)) // (size * self.rows), "case": case, "truth": truth, "set": stratum}
        numeric = {f"x{place}": values for place, values in enumerate(x)}
        frame = pl.DataFrame({**columns, **numeric, "a": scores[0], "b": scores[1]})
        formula = " + ".join(["C(set)", *numeric])
        return frame.diag.compare(score=["a", "b"], by="study", reference="a", adjust_for=formula, **options)


EQUAL = {"spread": (2, 1)}
WHOLE = [
    Cohort(25, 25, (0.8, 0.75), strata=25),
    Cohort(50, 50, (0.95, 0.95), strata=50, **EQUAL),
    Cohort(30, 60, (0.9, 0.85), strata=30),
    Cohort(10, 100, (0.9, 0.85), strata=5),
    Cohort(15, 15, (0.7, 0.7), strata=3, **EQUAL),
    Cohort(50, 500, (0.97, 0.92), strata=5),
    Cohort(15, 15, (0.8, 0.75), columns=1),
    Cohort(20, 200, (0.95, 0.95), columns=1, **EQUAL),
    Cohort(25, 30, (0.7, 0.7), columns=3, **EQUAL),
    Cohort(100, 100, (0.9, 0.85), strata=2, columns=2),
    Cohort(15, 15, (0.85, 0.8), strata=2, columns=1, rows=4),
    Cohort(100, 10, (0.8, 0.75), strata=5),
    Cohort(100, 100, (0.8, 0.75), strata=2, spread=(1, 1), scarce=5),
    Cohort(100, 100, (0.9, 0.9), strata=2, spread=(1, 1), scarce=10),
]
PARTIAL = [
    Cohort(25, 50, (0.8, 0.75), strata=2),
    Cohort(20, 200, (0.95, 0.9), strata=4),
    Cohort(25, 50, (0.7, 0.7), columns=2),
    Cohort(100, 100, (0.9, 0.9), columns=1),
    Cohort(50, 200, (0.8, 0.75), strata=8, spread=(1, 1)),
    Cohort(100, 100, (0.8, 0.75), strata=2, spread=(1, 1), scarce=20),
    Cohort(15, 15, (0.8, 0.75), columns=1, spread=(1, 1)),
    Cohort(100, 50, (0.8, 0.75), columns=1, spread=(1, 1)),
]
NARROW = [Cohort(100, 50, (0.8, 0.75), columns=1, spread=(1, 1))]


def judged(name, cohorts, end, **options):
    one, difference = Row(name, "score", ""), Row(f"{name}, compared", "score", "")
    for seed, cohort in enumerate(cohorts):
        tests, (a, b) = cohort.compare(seed, **options), cohort.true_areas(end)
        one.cell(str(cohort), tests.filter(kind="modality", modality="a"), a)
        difference.cell(str(cohort), tests.filter(kind="difference"), b - a, null=abs(b - a) < 1e-6)
    return one, difference


def rows():
    partial = judged("adjusted partial area", PARTIAL, 0.2, metric="partial_auc", fpr=(0, 0.2))
    narrow = judged("adjusted partial area to 0.1", NARROW, 0.1, metric="partial_auc", fpr=(0, 0.1))
    return [*judged("adjusted AUC", WHOLE, 1), *partial, *narrow]
