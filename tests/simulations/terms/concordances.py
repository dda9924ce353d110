"""Uno's and Harrell's concordance, and their differences, with few events, heavy censoring, ties and clusters."""

from typing import NamedTuple

import numpy as np
import polars as pl

from tests.simulations.terms.judging import Row

METRICS, STUDIES, POPULATION = ["concordance", "harrell_c"], 2000, 500_000
FOLLOWED = {"time": "time", "horizon": 1, "censored": 0, "positive": 1, "metric": METRICS}


class Cell(NamedTuple):
    """Hazards are per horizon. The event's is multiplied by exp(effect × risk), for a standard normal risk."""

    n_rows: int
    event: float
    effect: float
    censoring: float
    competing: float = 1e-9
    tied: bool = False
    rows_per_case: int = 1


CELLS = {
    "25 events, 60% censored": Cell(150, 0.18, 1.2, 0.9),
    "32 events, a concordance of 0.96": Cell(150, 0.004, 7, 0.9),
    "11 events": Cell(100, 0.09, 1.2, 0.7),
    "16 events, 85% censored": Cell(200, 0.1, 1.2, 1.9),
    "competing events and ties": Cell(150, 0.2, 1.2, 0.7, competing=0.4, tied=True),
    "50 clusters of 4": Cell(200, 0.18, 1.2, 0.7, rows_per_case=4),
}


def simulate(rng, cell, n_studies):
    """A and B are equally good readings of the risk, and C is worse."""
    row = np.arange(cell.n_rows * n_studies)
    case = row // cell.rows_per_case

    def normal():
        return (rng.normal(size=case[-1] + 1)[case] + rng.normal(size=len(row))) / np.sqrt(2)

    risk = normal()
    hazards = np.broadcast_arrays(cell.censoring, cell.event * np.exp(cell.effect * risk), cell.competing)
    times = rng.exponential(1 / np.array(hazards))
    scores = {name: risk + noise * normal() for name, noise in {"A": 0.15, "B": 0.15, "C": 0.7}.items()}
    if cell.tied:
        times, scores = np.ceil(4 * times) / 4, {name: score.round() for name, score in scores.items()}
        times[0] += 1e-9  # an event comes before censoring at a tie
    ends = {"truth": times.argmin(axis=0), "time": times.min(axis=0).round(6) if cell.tied else times.min(axis=0)}
    return pl.DataFrame({"study": row // cell.n_rows, "case": case, **ends, **scores})


def rows():
    rng = np.random.default_rng(0)
    alone = {metric: Row(f"`{metric}`", "score", "") for metric in METRICS}
    paired = {metric: Row(f"a difference of `{metric}`", "score", "") for metric in METRICS}
    for label, cell in CELLS.items():
        population = simulate(rng, cell._replace(n_rows=POPULATION), 1).drop("case")
        truth = population.diag.metrics("truth", ["A", "C"], interval=None, **FOLLOWED)
        studies = simulate(rng, cell, STUDIES)
        found = studies.diag.compare("truth", ["A", "B", "C"], by="study", reference="A", **FOLLOWED)
        for metric in METRICS:
            a, c = truth.filter(metric=metric)["estimate"]
            # A study with too few events, or too few cases at the horizon, is told that it has no limits.
            given = found.filter(metric=metric).drop_nulls("ci_low")
            alone[metric].cell(label, given.filter(kind="modality", modality="A"), a)
            paired[metric].cell(label, given.filter(kind="difference", modality="B"), 0, null=True)
            paired[metric].cell(label, given.filter(kind="difference", modality="C"), c - a)
    return [*alone.values(), *paired.values()]
