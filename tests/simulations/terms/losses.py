"""Cohorts with censored follow-up or partial verification. The true values come from a large cohort with no losses."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import expit, ndtri

from tests.simulations.terms.judging import Row

STUDIES, RESAMPLED_STUDIES, RESAMPLES, LARGE = 2000, 500, 199, 1_000_000
FAMILIES = {
    "score": ["auc"],
    "wilson": ["sensitivity", "specificity", "npv"],
    "log": ["lr_positive", "lr_negative", "brier", "observed_expected"],
    "t": ["net_benefit"],
}
LOWER_IS_BETTER = ("lr_negative", "brier")


@dataclass(frozen=True)
class Cell:
    """Two equally good risk scores. Either a share is `censored` by time 1, or shares of the calls are `verified`."""

    label: str
    size: int
    prevalence: float
    area: float
    censored: float = 0.0
    # Of the rows that neither score calls positive, and of the others.
    verified: tuple[float, float] | None = None
    spread: float = 1.0
    clusters: int | None = None
    competing_and_tied: bool = False

    @property
    def threshold(self):
        return self.prevalence

    def cohorts(self, count):
        rng, rows = np.random.default_rng(self.size), count * self.size
        case = np.arange(rows) if self.clusters is None else np.arange(rows) // self.size * self.clusters
        if self.clusters:
            shares = np.linspace(1, 3, self.clusters)
            case = case + rng.choice(self.clusters, rows, p=shares / shares.sum())

        def latent():
            return np.sqrt(0.3) * rng.normal(size=case.max() + 1)[case] + np.sqrt(0.7) * rng.normal(size=rows)

        diseased, shared = latent() < ndtri(self.prevalence), latent()
        gap = ndtri(self.area) * np.hypot(1, self.spread)
        columns = {"study": np.arange(rows) // self.size, "case": case, "diseased": diseased}
        for name in "AB":
            noise = (shared + latent()) / np.sqrt(2)
            score = np.where(diseased, gap + self.spread * noise, noise)
            columns[name] = expit(np.log(self.prevalence / (1 - self.prevalence)) + gap * (score - gap / 2))
        if self.verified:
            calls = {f"calls_{name}": columns[name] >= self.threshold for name in "AB"}
            seen = rng.random(rows) < np.where(calls["calls_A"] | calls["calls_B"], *self.verified[::-1])
            return pl.DataFrame(columns | calls).with_columns(truth=pl.when(pl.Series(seen)).then("diseased"))
        competes = ~diseased & (rng.random(rows) < 0.25 * self.competing_and_tied)
        # Higher risks come earlier.
        time = np.where(diseased | competes, rng.random(rows) ** (0.5 + columns["A"] + columns["B"]), 2.0)
        end = rng.exponential(-1 / np.log1p(-self.censored), rows)
        if self.competing_and_tied:
            time, end = np.ceil(5 * time) / 5, np.ceil(5 * end) / 5
        return pl.DataFrame(
            columns | {"time": np.minimum(time, end), "truth": (time <= end) * (diseased + 2 * competes)}
        )

    def asked(self, metrics):
        needs_threshold = {*metrics} - {"auc", "brier", "observed_expected", "calibration_slope", "average_precision"}
        return {"metric": metrics} | ({"threshold": self.threshold} if needs_threshold else {})

    def truths(self, metrics):
        whole = self.cohorts(LARGE // self.size).select("diseased", "A")
        return dict(
            whole.diag.metrics("diseased", "A", interval=None, **self.asked(metrics))["metric", "estimate"].rows()
        )

    def compared(self, metrics, count, **more):
        how = {"time": "time", "horizon": 1, "censored": 0, "positive": 1}
        how = {"verified_by": ["calls_A", "calls_B"]} if self.verified else how
        return self.cohorts(count).diag.compare("truth", ["A", "B"], by="study", **how, **self.asked(metrics), **more)


CENSORED = [
    Cell("25 events, 60% censored, AUC 0.95", 150, 0.22, 0.95, censored=0.6),
    Cell("16 events, 80% censored, twice the spread", 150, 0.18, 0.85, censored=0.8, spread=2),
    Cell("40 clusters, competing events, ties", 160, 0.2, 0.8, censored=0.5, clusters=40, competing_and_tied=True),
]
VERIFIED = [
    Cell("10% of negative calls verified, AUC 0.95", 300, 0.12, 0.95, verified=(0.1, 0.7)),
    Cell("15% verified, twice the spread", 300, 0.2, 0.8, verified=(0.15, 0.5), spread=2),
]
RESAMPLED = {
    Cell("70 events, 50% censored", 260, 0.35, 0.8, censored=0.5): ["calibration_slope"],
    Cell("15% of negative calls verified, AUC 0.9", 200, 0.2, 0.9, verified=(0.15, 0.7)): ["youden"],
    Cell("25 diseased, 90% verified", 115, 0.22, 0.93, verified=(0.9, 0.97), spread=1.5): ["youden"],
}


def judge(one, difference, cell, results, metrics, truths):
    """Studies under the stated sizes get no limits, and are left out. A ratio of 0 or infinity is not among them."""
    for metric in metrics:
        tests, label = results.filter(metric=metric), f"{metric}: {cell.label}"
        estimates, differences = tests.filter(modality="A", kind="modality"), tests.filter(kind="difference")
        given = estimates["ci_low"].is_not_null() | estimates["estimate"].is_in([0.0, np.inf]) & metric.startswith("lr")
        one.cell(label, estimates.filter(given), truths[metric], lower_is_better=metric in LOWER_IS_BETTER)
        difference.cell(label, differences.drop_nulls("ci_low"), 0.0, null=True)


def pair(design, method, **more):
    return Row(f"{design}", method, "", **more), Row(f"{design}: a difference", method, "", **more)


def rows():
    everything, found = [metric for metrics in FAMILIES.values() for metric in metrics], []
    for design, cells in {"at a horizon": CENSORED, "partly verified": VERIFIED}.items():
        pairs = {method: pair(design, method) for method in FAMILIES}
        for cell in cells:
            results, truths = cell.compared(everything, STUDIES), cell.truths(everything)
            for method, metrics in FAMILIES.items():
                judge(*pairs[method], cell, results, metrics, truths)
        found += [row for both in pairs.values() for row in both]
    resampled = pair("at a horizon, or partly verified", "bootstrap", resampled=True)
    for cell, metrics in RESAMPLED.items():
        results = cell.compared(metrics, RESAMPLED_STUDIES, resamples=RESAMPLES)
        judge(*resampled, cell, results, metrics, cell.truths(metrics))
    return [*found, *resampled]
