"""Areas for one reader: one, a difference and three; clusters, marks, sampling weights and macro averages."""

from itertools import product

import numpy as np
import polars as pl
from scipy.special import ndtr, ndtri

import dfdiag
from tests.simulations.common import rejects
from tests.simulations.terms.judging import SIZES, Row
from tests.simulations.terms.scores import STUDIES, Binormal

SHAPES = [{}, {"spread": 2}, {"spread": 2, "rated": True}]
DIFFERS = pl.col("p_value") < 0.05
PREVALENCES = np.array([0.3, 0.2, 0.1, 0.1])
LABELS = {"truth": [f"y{k}" for k in range(4)], "score": [f"p{k}" for k in range(4)], "average": "macro"}


def judge(one, difference, label, studies, areas, *, cost=False, **options):
    """One call gives the first modality's own limits, and those of the second less the first."""
    ours, theirs = (
        studies.diag.compare(by="study", reference=0, interval=name, **options) for name in ("auto", one.classical)
    )
    for row, rows, truth in (
        (one, {"kind": "modality", "modality": 0}, areas[0]),
        (difference, {"kind": "difference"}, areas[1] - areas[0]),
    ):
        row.cell(label, ours.filter(**rows), truth, theirs.filter(**rows), null=abs(truth) < 1e-9)
        if cost:
            row.cost(ours.filter(**rows), theirs.filter(**rows), DIFFERS if row is difference else None)


def pair(estimate, classical="delong"):
    return Row(estimate, "score", classical), Row(f"{estimate}, compared", "score", classical)


def plain():
    rows = pair("AUC")
    worse = [Binormal(*n, (a, round(a - 0.05, 2)), **s) for n, a, s in product(SIZES, (0.65, 0.9, 0.97), SHAPES)]
    equal = [Binormal(*n, (a, a), s) for n, a, s in product(SIZES, (0.8, 0.94), [(2, 1)])]
    for seed, model in enumerate([*worse, *equal, *(Binormal(*n, (0.6, 0.6)) for n in SIZES)]):
        cost = model.n_diseased == 100 and model.areas[0] <= 0.9
        judge(*rows, str(model), model.draw(seed=seed).drop("unit"), model.true_areas(), cost=cost)
    three = Row("three AUCs", "score", "")
    for n, area in product(SIZES[:4], (0.7, 0.95)):
        model = Binormal(*n, (area,) * 3, (2, 1, 1))
        tests = model.draw().drop("unit").diag.compare(by="study")
        three.cell(str(model), tests.filter(kind="difference", modality=0, versus=1), 0)
        three.rejected.append((rejects(tests.filter(kind="global")), STUDIES))
    return [*rows, three]


def clustered():
    rows = pair("AUC of clusters")
    for n, areas in product([(7, 8), (15, 15), (25, 25)], [(0.7, 0.7), (0.9, 0.85), (0.97, 0.92), (0.95, 0.95)]):
        model = Binormal(*n, areas, (2, 1) if areas[0] == areas[1] else 2, mean_rows=4)
        judge(*rows, str(model), model.draw(), areas, unit="unit")
    return rows


def marked():
    """The true areas are those of all the studies' cases together."""
    rows = pair("wAFROC area")
    for (diseased, normal), areas in product([SIZES[0], SIZES[1], SIZES[3]], [(0.75, 0.7), (0.95, 0.9)]):
        marks, truth = dfdiag.simulate.marks(1, STUDIES * normal, STUDIES * diseased, afroc=areas, found=0.98)
        findings = marks.with_columns(pl.col("modality").cast(str).replace_strict({"A": 0, "B": 1})).diag.match(truth)
        true_areas = findings.diag.metrics(metric="wafroc", interval=None)["estimate"]
        studies = findings.with_columns(study=pl.col("case") % STUDIES)
        judge(*rows, f"{diseased} + {normal}, {areas[0]} and {areas[1]}", studies, true_areas, metric="wafroc")
    return rows


def weighted():
    """Every suspicious case of a cohort is verified, and as few as one in five of the others."""
    rows = pair("AUC, sampling weights", "logit")
    for n, areas in product([(40, 160), (100, 300)], [(0.8, 0.8), (0.88, 0.83), (0.97, 0.92)]):
        model = Binormal(*n, areas, 2)
        cohort = model.draw().drop("unit")
        weight = np.clip(np.ceil(3 - 2 * cohort.filter(modality=0)["score"].to_numpy()), 1, 5)
        kept = np.random.default_rng(1).random(len(weight)) * weight < 1
        studies = cohort.with_columns(w=np.tile(weight, 2)).filter(np.tile(kept, 2))
        judge(*rows, str(model), studies, areas, weight="w", weight_type="sampling")
    return rows


def labelled(n_cases, areas):
    """A case's four labels correlate at 0.5, and so do its scores. The diseased spread twice as widely."""
    rng, total = np.random.default_rng(0), n_cases * STUDIES

    def noise():
        return (rng.normal(size=(total, 1)) + rng.normal(size=(total, 4))) / np.sqrt(2)

    truth, shared = ndtr(noise()) < PREVALENCES, noise()
    rows = pl.DataFrame(truth, LABELS["truth"]).with_columns(case=np.arange(total), study=np.arange(total) // n_cases)
    scores = (ndtri(area) * np.sqrt(5) * truth + (1 + truth) * (shared + noise()) / np.sqrt(2) for area in areas)
    return pl.concat(
        rows.hstack(pl.DataFrame(values, LABELS["score"])).with_columns(modality=modality)
        for modality, values in enumerate(scores)
    )


def averaged():
    rows = pair("macro AUC", "jackknife")
    for n_cases, areas in product((100, 200), [(0.8, 0.8), (0.97, 0.92)]):
        judge(*rows, f"{n_cases} cases, {areas[0]} and {areas[1]}", labelled(n_cases, areas), areas, **LABELS)
    return rows


def rows():
    return [*plain(), *clustered(), *marked(), *weighted(), *averaged()]
