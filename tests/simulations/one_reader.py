"""One reader's intervals and tests where they are hardest: few cases, an area near 1, unequal clusters."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy.special import ndtr, ndtri

import dfdiag  # noqa: F401
from tests.simulations.common import covers, percent, rejects
from tests.support import quietly
from tests.tables import markdown

STUDIES, RESAMPLES = 2000, 999


@dataclass(frozen=True)
class Model:
    """Normal scores of unit variance, called positive from 0 up. Each modality has a sensitivity and a specificity."""

    n_cases: int
    rates: tuple = ((0.8, 0.8), (0.8, 0.8))
    # The chance that a case is diseased or, as a whole number, how many are.
    diseased: float = 1.0
    # Above 1, a case's number of rows is geometric with this mean, and they correlate at 0.5 in each modality.
    mean_rows: float = 1
    # The correlation between modalities.
    alike: float = 0.5
    # The share of readings left out, or "apart" for modalities that share no case.
    unread: float | str = 0.0

    def draw(self, count=STUDIES):
        rng, total = np.random.default_rng(0), count * self.n_cases
        fixed = isinstance(self.diseased, int)
        diseased = np.arange(total) % self.n_cases < self.diseased if fixed else rng.random(total) < self.diseased
        case = np.repeat(np.arange(total), rng.geometric(1 / self.mean_rows, total))

        def noise():
            return (rng.normal(size=total)[case] + rng.normal(size=len(case))) / np.sqrt(2)

        shared, parts = noise(), []
        rows = pl.DataFrame({"study": case // self.n_cases, "case": case, "truth": diseased[case]})
        for modality, (sensitivity, specificity) in enumerate(self.rates):
            mean = np.where(diseased[case], ndtri(sensitivity), -ndtri(specificity))
            score = mean + np.sqrt(self.alike) * shared + np.sqrt(1 - self.alike) * noise()
            apart = self.unread == "apart"
            read = case % len(self.rates) == modality if apart else (rng.random(total) >= self.unread)[case]
            parts.append(rows.with_row_index("unit").with_columns(modality=modality, score=score).filter(read))
        return pl.concat(parts)

    def truth(self, metric):
        p = self.diseased / self.n_cases if isinstance(self.diseased, int) else self.diseased
        se, sp = np.array(self.rates).T
        tp, fp, tn, fn = p * se, (1 - p) * (1 - sp), (1 - p) * sp, p * (1 - se)
        formulas = {
            "auc": lambda: ndtr((ndtri(se) + ndtri(sp)) / np.sqrt(2)),
            "sensitivity": lambda: se,
            "ppv": lambda: tp / (tp + fp),
            "npv": lambda: tn / (tn + fn),
            "accuracy": lambda: tp + tn,
            "lr_positive": lambda: se / (1 - sp),
            "lr_negative": lambda: (1 - se) / sp,
            "f1": lambda: 2 * tp / (2 * tp + fp + fn),
            "mcc": lambda: (tp * tn - fp * fn) / np.sqrt((tp + fp) * p * (1 - p) * (tn + fn)),
        }
        return formulas[metric]()


def areas(*values):
    return tuple((ndtr(ndtri(area) / np.sqrt(2)),) * 2 for area in values)


def analyse(verb, model, metric, **options):
    options |= {} if metric == "auc" else {"threshold": 0}
    with quietly():
        return getattr(model.draw().diag, verb)(metric=metric, by="study", unit="unit", resamples=RESAMPLES, **options)


def coverage(model, metric, **options):
    """Of one modality's interval, or of the contrast of two."""
    truth = model.truth(metric)
    if len(truth) == 1:
        return percent(covers(analyse("metrics", model, metric, **options), truth[0]), 92, 100)
    kind, value = ("ratio", truth[0] / truth[1]) if metric.startswith("lr") else ("difference", truth[0] - truth[1])
    return percent(covers(analyse("compare", model, metric, **options).filter(kind=kind), value), 92, 100)


def level(model, metric, **options):
    """Of the test that all the modalities are equal."""
    kind = "global" if len(model.rates) > 2 else "ratio" if metric.startswith("lr") else "difference"
    return percent(rejects(analyse("compare", model, metric, **options).filter(kind=kind)), 0, 6.5)


def false_noninferiority(model, metric, **options):
    margin = float(np.diff(model.truth(metric))[0])
    found = analyse("compare", model, metric, reference=1, margin=margin, **options).filter(kind="difference")
    return percent(found["noninferior"].fill_null(False).mean(), 0, 3.25)


def near_the_ceiling():
    rows = []
    for cases, n_cases, diseased in (("25 + 25", 50, 25), ("10 + 100", 110, 10)):
        one, two = (Model(n_cases, areas(*values), diseased) for values in ([0.97], [0.92, 0.97]))
        for what, measure, model in (
            ("an AUC of 0.97 is covered", coverage, one),
            ("0.92 − 0.97 is covered", coverage, two),
            ("0.92 is called non-inferior to 0.97 by 0.05", false_noninferiority, two),
        ):
            rows.append([what, cases, *(measure(model, "auc", interval=name) for name in ("delong", "logit"))])
    return markdown(["how often", "diseased + normal", "DeLong, %", "logit, %"], rows)


def one_rate():
    cohort = Model(300, ((0.8, 0.9),), 0.15)
    settings = [
        ("sensitivity", "10 clusters", Model(10, ((0.8, 0.8),), mean_rows=4)),
        ("sensitivity", "20 clusters", Model(20, ((0.8, 0.8),), mean_rows=4)),
        ("f1", "300 cases, 15% diseased", cohort),
        ("mcc", "300 cases, 15% diseased", cohort),
    ]
    return [[f"`{metric}`", what, "", coverage(model, metric)] for metric, what, model in settings]


def two_rates():
    clusters, cohort = Model(10, mean_rows=4), Model(100, diseased=0.3, alike=0.9)
    mixed = replace(clusters, n_cases=15, diseased=0.5)
    three, log = {"rates": ((0.8, 0.8),) * 3}, {"interval": "log"}
    settings = [
        ("sensitivity", "5 clusters", replace(clusters, n_cases=5), {}),
        ("sensitivity", "15 clusters", replace(clusters, n_cases=15), {}),
        ("sensitivity", "50 clusters", replace(clusters, n_cases=50), {}),
        ("sensitivity", "50 clusters, three modalities", replace(clusters, n_cases=50, **three), {}),
        ("sensitivity", "10 and 10 clusters, independent", replace(clusters, n_cases=20, unread="apart"), {}),
        ("accuracy", "15 clusters", mixed, {}),
        ("accuracy", "100 cases", replace(cohort, alike=0.99), {}),
        ("ppv", "100 cases", cohort, {}),
        ("npv", "100 cases", cohort, {}),
        ("ppv", "100 cases, three modalities", replace(cohort, **three), {}),
        ("ppv", "50 and 50 cases, independent", replace(cohort, unread="apart"), {}),
        ("lr_positive", "100 cases, as a ratio", cohort, log),
        ("lr_negative", "100 cases, as a ratio", cohort, log),
        ("lr_positive", "30 clusters, as a ratio", replace(mixed, n_cases=30), log),
        ("ppv", "15 clusters (bootstrap)", mixed, {}),
        ("ppv", "60 clusters (bootstrap)", replace(mixed, n_cases=60), {}),
        ("sensitivity", "15 clusters, 10% unread (bootstrap)", replace(clusters, n_cases=15, unread=0.1), {}),
        ("sensitivity", "60 cases, 10% unread (bootstrap)", Model(60, unread=0.1), {}),
    ]
    rows = []
    for metric, what, model, options in settings:
        unlike = replace(model, rates=((0.85, 0.85), (0.8, 0.8)))
        covered = coverage(unlike, metric, **options) if len(model.rates) == 2 else ""
        rows.append([f"`{metric}`, compared", what, level(model, metric, **options), covered])
    return rows


def run():
    rates = markdown(["metric", "study", "rejects a true null, %", "covers, %"], one_rate() + two_rates())
    return f"{near_the_ceiling()}\n\n{rates}"
