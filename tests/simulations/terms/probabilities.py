"""Predicted probabilities: the expected calibration error, and the bins of a calibration curve."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import polars as pl
from scipy.special import expit

import dfdiag  # noqa: F401
from tests.simulations.terms.judging import Row
from tests.simulations.terms.scores import RESAMPLED_STUDIES, STUDIES


@dataclass(frozen=True)
class Risks:
    """The logit of a case's risk is N(`centre`, 1.5²). The model predicts `slope` times it, plus `shift`."""

    n_cases: int
    centre: float = 0
    slope: float = 1
    shift: float = 0
    # Above 1, a case's number of rows is geometric with this mean. They share a risk, and often an outcome.
    mean_rows: float = 1

    def __str__(self):
        cases = f"{self.n_cases} {'clusters' if self.mean_rows > 1 else 'cases'}"
        fault = {0: "calibrated", 1: "overconfident", 2: "too high"}[(self.slope != 1) + 2 * (self.shift != 0)]
        return ", ".join([cases, *["rare disease"] * (self.centre < 0), fault])

    def draw(self, count=STUDIES, seed=0):
        rng, total = np.random.default_rng(seed), count * self.n_cases
        case = np.repeat(np.arange(total), rng.geometric(1 / self.mean_rows, total))
        logit = rng.normal(self.centre, 1.5, total)[case]
        luck = np.where(rng.random(len(case)) < 0.7, rng.random(total)[case], rng.random(len(case)))
        rows = {"study": case // self.n_cases, "case": case, "truth": luck < expit(logit), "risk": expit(logit)}
        return pl.DataFrame(rows | {"score": expit(self.slope * logit + self.shift)})

    def ece(self, **options):
        """That of a very large study, with each case's risk in place of its outcome."""
        rows = Risks(400_000, self.centre, self.slope, self.shift).draw(1, seed=1)
        place = pl.col("score") if options.get("binning") == "uniform" else pl.col("score").rank() / pl.len()
        gaps = rows.group_by((place * options.get("bins", 10)).ceil()).agg(gap=(pl.col("risk") - pl.col("score")).sum())
        return gaps["gap"].abs().sum() / rows.height


def errors():
    row = Row("`ece`", "bound", "bootstrap")
    faults = [{}, {"slope": 2}, {"shift": 1}]
    for seed, (n, centre, fault) in enumerate(product((30, 200, 1000), (0, -3), faults)):
        model = Risks(n, centre, **fault)
        studies = model.draw(seed=seed)
        for options in ({}, {"bins": 1}, {"bins": 15, "binning": "uniform"})[: 3 if n < 1000 else 1]:
            results, classical = studies.diag.metrics(metric="ece", by="study", **options), None
            if n == 200 and centre == 0 and not options:
                some = studies.filter(pl.col("study") < RESAMPLED_STUDIES)
                classical = some.diag.metrics(metric="ece", by="study", interval="bootstrap", resamples=199)
                row.cost(results, classical)
            label = ", ".join([str(model), *(f"{name} {value}" for name, value in options.items())])
            row.cell(label, results, model.ece(**options), classical, lower_is_better=True)
    return row


def bins():
    """The model is calibrated, so a bin's true rate is its mean prediction. Each of the bins is a cell."""
    row = Row("a bin of `calibration`", "score", "wilson", gives_verdicts=False)
    for seed, (n, centre, rows) in enumerate(product((50, 200), (0, -3), (1, 4))):
        model = Risks(n, centre, mean_rows=rows)
        studies = model.draw(seed=seed)
        found, classical = (
            studies.diag.calibration(by="study", bins=5, interval=name).select(
                pl.col("ci_low", "ci_high") - pl.col("predicted"), bin=pl.int_range(pl.len()).over("study")
            )
            for name in ("score", "wilson")
        )
        for place in range(5):
            row.cell(f"{model}, bin {place + 1} of 5", found.filter(bin=place), 0, classical.filter(bin=place))
        if n == 200 and centre == 0:
            row.cost(found, classical)
    return row


def rows():
    return [errors(), bins()]
