"""Agreement: kappas, alphas, Gwet's coefficients, the percent agreement, ICCs, and Bland and Altman's measures."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import polars as pl
from scipy.special import ndtri

import dfdiag  # noqa: F401
from tests.simulations.terms.judging import Row
from tests.simulations.terms.scores import STUDIES

POPULATION = 200_000
RARE, EVEN, GRADES, SKEWED = (0.9,), (0.5,), (0.2, 0.4, 0.6, 0.8), (0.6, 0.8, 0.9)
SCALES = {RARE: "a class of 10%", EVEN: "two even classes", GRADES: "five grades", SKEWED: "four uneven grades"}


@dataclass(frozen=True)
class Panel:
    """Each reader sees a case's normal value with an error, and two readers' values correlate at `alike`."""

    n_cases: int
    n_readers: int
    alike: float
    # The shares of the values below each cut between categories. With no cuts the values are the ratings.
    cuts: tuple = ()
    unread: float = 0
    # Above 1, a case's number of units is geometric with this mean. Their values, and errors, correlate at 0.5.
    mean_units: float = 1
    # The share of the errors' variance that is the readers' biases, which are drawn anew in each study.
    of_readers: float = 0

    def __str__(self):
        parts = [f"{self.n_cases} {'clusters' if self.mean_units > 1 else 'cases'}", f"{self.n_readers} readers"]
        parts += [f"r = {self.alike}", SCALES.get(self.cuts), self.unread and f"{self.unread:.0%} unread"]
        return ", ".join(filter(None, [*parts, self.of_readers and "biased readers"]))

    def draw(self, count=STUDIES, seed=0):
        rng, total, j = np.random.default_rng(seed), count * self.n_cases, self.n_readers
        case = np.repeat(np.arange(total), rng.geometric(1 / self.mean_units, total))

        def noise(width):
            return (rng.normal(size=(total, width))[case] + rng.normal(size=(len(case), width))) / np.sqrt(2)

        study = case // self.n_cases
        error = np.sqrt(self.of_readers) * rng.normal(size=(count, j))[study] + np.sqrt(1 - self.of_readers) * noise(j)
        score = (np.sqrt(self.alike) * noise(1) + np.sqrt(1 - self.alike) * error).ravel()
        unit, reader = np.divmod(np.arange(len(score)), j)
        score = np.searchsorted(ndtri(self.cuts), score) if self.cuts else score
        rows = pl.DataFrame({"study": study[unit], "case": case[unit], "unit": unit, "reader": reader, "score": score})
        return rows.filter(rng.random(len(rows)) >= self.unread)

    def agreement(self, studies, **options):
        scale = {"categories": list(range(len(self.cuts) + 1))} if self.cuts else {}
        return studies.diag.agreement(by="study", unit="unit", **scale, **options)

    def truth(self, **options):
        """The coefficient of a very large study of two such readers."""
        large = replace(self, n_cases=POPULATION, n_readers=2, unread=0, mean_units=1)
        return large.agreement(large.draw(1, seed=1), **options, interval=None)["estimate"].item()


def judge(row, panel, truth=None, *, seed=0, **options):
    """A study whose ratings are all alike has no kappa to put limits around, and is left out."""
    studies, truth = panel.draw(seed=seed), panel.truth(**options) if truth is None else truth
    results = panel.agreement(studies, **options).drop_nulls("estimate")
    has_classical = row.classical == "t" or panel.mean_units == 1
    classical = (
        panel.agreement(studies, **options, interval=row.classical).drop_nulls("estimate") if has_classical else None
    )
    row.cell(str(panel), results, truth, classical)
    if panel.n_cases == 200 and not panel.of_readers and (row.default != "mls" or panel.n_readers >= 5):
        row.cost(results, classical)


def panels(*scales):
    for cuts in scales:
        yield from (Panel(20, j, alike, cuts) for j, alike in product((2, 10), (0.5, 0.95)))
        yield from (Panel(50, 3, 0.8, cuts, unread=0.2), Panel(20, 3, 0.8, cuts, mean_units=4))
        yield Panel(200, 2, 0.8, cuts)


def coefficients():
    kinds = [
        ("Cohen's and Conger's kappa", (RARE, EVEN), {"metric": "conger_kappa"}),
        ("the same, quadratic", (GRADES, SKEWED), {"metric": "conger_kappa", "weights": "quadratic"}),
        ("Fleiss's kappa", (RARE, GRADES), {"metric": "fleiss_kappa"}),
        ("Krippendorff's alpha", (RARE,), {"metric": "krippendorff_alpha"}),
        ("the same, ordinal", (SKEWED,), {"metric": "krippendorff_alpha", "weights": "ordinal"}),
        ("Gwet's AC1", (RARE,), {"metric": "gwet_ac1"}),
        ("Gwet's AC2, linear", (SKEWED,), {"metric": "gwet_ac2", "weights": "linear"}),
        ("percent agreement", (RARE,), {"metric": "percent_agreement"}),
    ]
    for name, scales, options in kinds:
        row = Row(name, "score", "t")
        for seed, panel in enumerate(panels(*scales)):
            judge(row, panel, seed=seed, **options)
        yield row


def correlations():
    absolute, consistency = (
        Row("ICC(2,1), ICC(2,k)", "mls", "mcgraw_wong"),
        Row("ICC(1,1), ICC(3,1), and their means", "mcgraw_wong", "mcgraw_wong"),
    )
    coarse = Row("ICCs of clusters or coarse ratings", "score", "mcgraw_wong")
    for seed, (n, j, alike, biases) in enumerate(product((20, 200), (2, 5), (0.6, 0.9), (0, 0.5))):
        panel = Panel(n, j, alike, of_readers=biases)
        judge(absolute, panel, alike, seed=seed, metric="icc_2_1")
        if n == 20:
            judge(consistency, panel, alike / (1 - biases * (1 - alike)), seed=seed, metric="icc_3_1")
    for row, metric in ((absolute, "icc_2_1"), (consistency, "icc_3_1")):
        for panel in (Panel(20, 2, 0.9, GRADES), Panel(50, 5, 0.8, GRADES)):
            judge(row, panel, metric=metric)
        for panel in (Panel(20, 2, 0.9, RARE), Panel(50, 5, 0.8, SKEWED), Panel(20, 3, 0.8, mean_units=4)):
            judge(coarse, panel, metric=metric)
    for panel in (Panel(20, 2, 0.9), Panel(20, 4, 0.6, unread=0.3)):
        judge(consistency, panel, panel.alike, metric="icc_1_1")
    judge(coarse, Panel(20, 4, 0.8, SKEWED, unread=0.3), metric="icc_1_1")
    judge(coarse, Panel(20, 3, 0.8, mean_units=4, of_readers=0.3), 0.8, metric="icc_2_1")
    return [absolute, consistency, coarse]


def differences():
    bias, limit = Row("Bland and Altman's bias", "t", "t"), Row("a limit of agreement", "mover", "t")
    for panel in (Panel(n, 2, 0.5, mean_units=units) for n, units in [(20, 1), (20, 4), (50, 4), (200, 1)]):
        judge(bias, panel, 0, metric="bias")
        for metric, tail in (("limit_low", 0.025), ("limit_high", 0.975)):
            judge(limit, panel, ndtri(tail), metric=metric)
    return [bias, limit]


def rows():
    return [*coefficients(), *correlations(), *differences()]
