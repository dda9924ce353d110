"""The areas of fitted curves. A study with no fit has no area to put limits around, and is left out."""

from itertools import product

import polars as pl

import dfdiag  # noqa: F401
from tests.models.definitions import TYPICAL, area, simulated_ratings
from tests.simulations.terms.judging import Row
from tests.simulations.terms.scores import RESAMPLED_STUDIES, STUDIES, Binormal


def judge(row, label, studies, model, truth, *, cost=False):
    results, classical = (
        studies.diag.fit(model=model, by="study", interval=name).filter("converged") for name in ("score", "probit")
    )
    row.cell(f"`{model}`, {label}", results, truth, classical)
    if cost:
        row.cost(results, classical, power=pl.col("ci_low") > truth - 0.1)


def differences():
    """Each study is fitted again without each case. The bootstrap would take too long to set beside it."""
    row = Row("a difference of fitted areas", "score", "")
    for scores in [Binormal(25, 25, (0.8, 0.8), 2, True, alike=0.8), Binormal(10, 100, (0.9, 0.9), (1, 2), True)]:
        results = scores.draw(RESAMPLED_STUDIES).drop("unit").diag.compare(metric="binormal_auc", by="study")
        row.cell(str(scores), results.filter(kind="difference").drop_nulls("estimate"), 0, null=True)
    return row


def rows():
    row = Row("a fitted area", "score", "probit")
    shapes = [(0.6, 1, True), (0.8, 2, False), (0.97, 2, False), (0.97, 1, True)]
    cells = [("binormal", size, shape) for size, shape in product([(10, 100), (25, 25)], shapes)]
    cells += [("binormal", (100, 100), shape) for shape in [(0.6, 1, True), (0.8, 2, True), (0.9, 1, True)]]
    cells += [("proper", (15, 15), (0.6, 1, True))]
    for seed, (model, size, (truth, spread, rated)) in enumerate(cells):
        scores = Binormal(*size, (truth,), spread, rated)
        judge(row, scores, scores.draw(seed=seed).drop("modality", "unit"), model, truth, cost=size == (100, 100))
    for model, parameters in [("proper", (-0.25, 2.4)), ("cbm", TYPICAL["cbm"]), ("rsm", TYPICAL["rsm"])]:
        studies = simulated_ratings(model, parameters, 25, levels=5, n_studies=STUDIES)
        judge(row, "25 + 25, five ratings", studies, model, area(model, parameters))
    return [row, differences()]
