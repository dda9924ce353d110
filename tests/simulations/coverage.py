"""How often each kind of 95% interval covers the truth, with 100 + 100 cases."""

from functools import partial

import numpy as np
import polars as pl

import dfdiag
from tests.simulations.common import covers, in_batches, percent
from tests.tables import markdown

STUDIES, RESAMPLES = 2000, 999
# A study this large stands in for the truth: its error is under 1% of a small study's.
POPULATION = 1_500_000
CUT = {"threshold": 0.6}
COHORT = {"truth": "by_chance", "score": "in_cohort"}
ONE_TEST = [
    ("Wilson", {"metric": "sensitivity", **CUT}),
    ("Wilson, class sizes fixed", {"metric": "ppv", **CUT}),
    ("Wilson, a cohort of 200", {"metric": "ppv", **COHORT, **CUT}),
    ("exact", {"metric": "sensitivity", "interval": "exact", **CUT}),
    ("log", {"metric": "lr_positive", **CUT}),
    ("log", {"metric": "odds_ratio", **CUT}),
    ("log, at 1% prevalence", {"metric": "ppv", "prevalence": 0.01, **CUT}),
    ("DeLong", {"metric": "auc"}),
    ("DeLong, at an area of 0.97", {"metric": "auc", "score": "strong"}),
    ("logit, at an area of 0.97", {"metric": "auc", "score": "strong", "interval": "logit"}),
    ("bootstrap", {"metric": "auc", "interval": "bootstrap"}),
    ("bootstrap", {"metric": "partial_auc", "fpr": (0, 0.2)}),
    ("bootstrap, a cohort of 200", {"metric": "average_precision", **COHORT}),
    ("bootstrap", {"metric": "sensitivity_at_specificity", "specificity": 0.9}),
    ("bootstrap, a cohort of 200", {"metric": "mcc", **COHORT, **CUT}),
]
TWO_TESTS = [
    ("DeLong", {"metric": "auc"}),
    ("Tango", {"metric": "sensitivity", **CUT}),
    ("bootstrap", {"metric": "partial_auc", "fpr": (0, 0.2)}),
]
FINDINGS = [
    ("DeLong", "afroc"),
    ("DeLong", "wafroc1"),
    ("Wilson", "lesion_sensitivity"),
    ("bootstrap", "fp_per_case"),
    ("bootstrap", "cpm"),
]


def ratings(rows_per_case, seed, n_each=100):
    """Three markers of unit variance, half of which all rows and markers of a case share."""
    rng, case = np.random.default_rng([rows_per_case, seed]), np.repeat(np.arange(2 * n_each), rows_per_case)
    shared, truth = rng.normal(size=2 * n_each)[case], case >= n_each
    shifts = {"score": 1.2, "other": 1.5, "strong": 2.66}
    markers = {
        name: shift * truth + (shared + rng.normal(size=len(case))) / np.sqrt(2) for name, shift in shifts.items()
    }
    by_chance = (rng.random(2 * n_each) < 0.5)[case]
    markers |= {"by_chance": by_chance, "in_cohort": markers["score"] + shifts["score"] * (1.0 * by_chance - truth)}
    return pl.DataFrame({"case": case, "unit": np.arange(len(case)), "truth": truth, **markers})


def findings(seed, n_each=100):
    marks, truth = dfdiag.simulate.marks(1, n_each, n_each, afroc=0.8, var_reader=0, var_modality_reader=0, seed=seed)
    return marks.diag.match(truth)


def true_value(population, **options):
    return population.diag.metrics(**options | {"interval": None})["estimate"].item()


def run():
    population, shared = ratings(1, STUDIES, POPULATION), {"by": "study", "resamples": RESAMPLES}

    def row(what, method, value, analyse):
        low, high = (95, 100) if method == "exact" else (93, 97)
        sizes = [1] if method == "exact" else [1, 3]
        found = [covers(in_batches(partial(ratings, size), analyse, STUDIES), value) for size in sizes]
        return [what, method, *(percent(share, low, high) for share in found), "refused"][:4]

    rows = [
        row(
            f"`{options['metric']}`",
            method,
            true_value(population, **options),
            lambda frame, o=options: frame.diag.metrics(**shared, **o),
        )
        for method, options in ONE_TEST
    ]
    for method, options in TWO_TESTS:

        def difference(frame, options=options):
            return frame.diag.compare(score=["other", "score"], unit="unit", **shared, **options).filter(
                kind="difference"
            )

        gap = true_value(population, score="other", **options) - true_value(population, **options)
        rows.append(row(f"difference in `{options['metric']}`", method, gap, difference))

    population = findings(STUDIES, POPULATION)
    results = in_batches(
        findings, lambda frame: frame.diag.metrics(metric=[name for _, name in FINDINGS], resamples=RESAMPLES), STUDIES
    )
    for method, name in FINDINGS:
        rows.append(
            [
                f"`{name}`",
                method,
                "",
                percent(covers(results.filter(metric=name), true_value(population, metric=name)), 93, 97),
            ]
        )
    return markdown(["estimate", "interval", "independent rows, %", "clustered, %"], rows)
