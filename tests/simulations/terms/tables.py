"""Metrics of a 2x2 table for one reader, alone and compared: independent cases, clusters and sampling weights."""

import math
from itertools import product

import polars as pl

import dfdiag  # noqa: F401
from tests.simulations.common import rejects
from tests.simulations.terms.calls import PREVALENCE, Calls
from tests.simulations.terms.judging import SIZES, Row
from tests.simulations.terms.scores import STUDIES

DIFFERS = pl.col("p_value") < 0.05
# Each estimate's default, its classical limits, and the default and classical tests of a paired difference.
METHODS = {
    "sensitivity": ("wilson", "", "tango", ""),
    "ppv": ("wilson", "", "mover", "kosinski"),
    "npv": ("wilson", "", "mover", "kosinski"),
    "lr_positive": ("score", "log", "mover", "bootstrap"),
    "lr_negative": ("score", "log", "mover", "bootstrap"),
    "odds_ratio": ("score", "log", "mover", "bootstrap"),
    "youden": ("score", "bootstrap", "mover", "bootstrap"),
    "f1": ("wilson", "bootstrap", "mover", "bootstrap"),
    "mcc": ("propagated", "bootstrap", "mover", "bootstrap"),
    "net_benefit": ("propagated", "bootstrap", "mover", "bootstrap"),
}
RESTATED = {"ppv": ("score", "log", "mover", "bootstrap"), "f1": METHODS["mcc"]}
EQUAL, APART, HIGH = ((0.8, 0.8),) * 2, ((0.7, 0.9), (0.6, 0.8)), ((0.97, 0.97), (0.92, 0.92))
BETTER = ((0.8, 0.8), (0.88, 0.88))
INDEPENDENT = [
    *(Calls(*n, rates, cohort=True) for n, rates in product(SIZES[:4], (EQUAL, APART, HIGH))),
    Calls(50, 500, HIGH, cohort=True),
    Calls(25, 25, ((0.6, 0.6), (0.55, 0.55)), cohort=True, alike=0.99),
    *(Calls(25, 25, rates, cohort=True, alike=0.9) for rates in (EQUAL, HIGH)),
    *(
        Calls(25, 25, rates, cohort=True, design=design)
        for design, rates in product(("apart", "partly paired"), (EQUAL, HIGH))
    ),
]
CLUSTERED = [
    *(Calls(7, 8, rates, clusters="mixed") for rates in (EQUAL, HIGH)),
    *(Calls(15, 15, rates, cohort=True, clusters="pure") for rates in (EQUAL, HIGH)),
    Calls(10, 40, APART, clusters="mixed"),
    *(Calls(7, 8, EQUAL, clusters="mixed", design=design) for design in ("apart", "partly paired")),
]
SAMPLED = [Calls(*n, rates, cohort=True, sampled=True) for n, rates in product([(40, 160), (100, 100)], (EQUAL, HIGH))]


def analysed(studies, model, metrics, prevalence, **options):
    stated = {"prevalence": prevalence} if prevalence else {}
    return studies.diag.compare(metric=list(metrics), reference=0, **model.options, **stated, **options)


def parts(tests, metric):
    """Give the first modality's rows and the differences.

    A study with no estimate, as for a difference from an infinite ratio, claims nothing and so makes no error. An
    estimate with no limits is a miss.
    """
    undefined = pl.col("estimate").is_null()
    tests = tests.filter(metric=metric).with_columns(
        pl.when(undefined).then(end).otherwise(name).alias(name)
        for name, end in (("ci_low", -math.inf), ("ci_high", math.inf))
    )
    return tests.filter(kind="modality", modality=0), tests.filter(kind="difference")


def family(methods, prevalence=None):
    stated = " at a stated prevalence" * bool(prevalence)
    rows = {
        metric: (Row(f"`{metric}`{stated}", *names[:2]), Row(f"`{metric}`{stated}, compared", *names[2:]))
        for metric, names in methods.items()
    }
    for seed, model in enumerate([*INDEPENDENT, *CLUSTERED, *SAMPLED]):
        tests = analysed(model.draw(seed=seed), model, methods, prevalence)
        for metric, (one, difference) in rows.items():
            (first, second), (alone, compared) = model.truth(metric, prevalence), parts(tests, metric)
            one.cell(str(model), alone, first, lower_is_better=metric == "lr_negative")
            gap = second - first
            difference.cell(str(model), compared, gap, null=gap == 0, lower_is_better=metric == "lr_negative")
    costs(rows, prevalence)
    return [row for pair in rows.values() for row in pair]


def costs(rows, prevalence):
    """Set each default beside the classical method, on 500 studies since that may be resampled."""
    model = Calls(100, 100, BETTER, cohort=True)
    studies = model.draw(500)
    for metric, (one, difference) in rows.items():
        ours = parts(analysed(studies, model, [metric], prevalence), metric)
        if one.classical:
            options = {**model.options, **({"prevalence": prevalence} if prevalence else {}), "resamples": 499}
            one.cost(ours[0], studies.filter(modality=0).diag.metrics(metric=metric, interval=one.classical, **options))
        if difference.classical:
            theirs = analysed(studies, model, [metric], prevalence, interval=difference.classical, resamples=499)
            difference.cost(ours[1], parts(theirs, metric)[1], DIFFERS)


def three():
    row, metrics = Row("three sensitivities or PPVs", "tango`, `score`, `mover", ""), ["sensitivity", "ppv"]
    rates = EQUAL[:1] * 3
    for model in (Calls(15, 15, rates), Calls(15, 15, rates, design="apart"), Calls(7, 8, rates, clusters="mixed")):
        tests = analysed(model.draw(), model, metrics, None)
        for metric in metrics:
            row.cell(str(model), parts(tests, metric)[1].filter(modality=1), 0)
            row.rejected.append((rejects(tests.filter(metric=metric, kind="global")), STUDIES))
    return row


def rows():
    return [*family(METHODS), *family(RESTATED, PREVALENCE), three()]
