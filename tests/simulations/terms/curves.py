"""The bands of ROC curves, and the limits of a validated cutoff."""

from itertools import product

import numpy as np
import polars as pl
from scipy.special import ndtr, ndtri

import dfdiag  # noqa: F401
from tests.simulations.terms.judging import SIZES, Row
from tests.simulations.terms.scores import RESAMPLED_STUDIES, Binormal

RATES = (0.02, 0.1, 0.5)
SHAPES = [(0.6, 1), (0.8, 2), (0.97, 1), (0.97, 2)]


def height(model, fpr):
    return ndtr((model.means[0] + ndtri(fpr)) / model.spread)


def read(curves, fpr):
    """Give each band's limits at one false positive rate, along the straight lines that a chart draws."""
    x, limits = pl.col("fpr"), {"ci_low": pl.col("tpr_low"), "ci_high": pl.col("tpr_high")}
    step = (fpr - x) / (x.shift(-1) - x)
    between = curves.select(x, next=x.shift(-1), **{name: y + step * (y.shift(-1) - y) for name, y in limits.items()})
    return between.filter(x <= fpr, pl.col("next") > fpr)


def furthest(curves, model):
    """Give limits that hold 0 if the band holds the whole true curve, at its rows and halfway between them."""
    rows = curves.select("study", "fpr", "tpr_low", "tpr_high")
    rows = pl.concat([rows, rows.with_columns(pl.exclude("study").rolling_mean(2).over("study")).drop_nulls("fpr")])
    rows = rows.with_columns(pl.col("tpr_low", "tpr_high") - pl.Series(height(model, rows["fpr"].to_numpy())))
    return rows.group_by("study").agg(ci_low=pl.col("tpr_low").max() - 1e-9, ci_high=pl.col("tpr_high").min() + 1e-9)


def bands():
    each, whole = (
        Row("a point of an ROC curve", "pointwise", "", gives_verdicts=False),
        Row("a whole ROC curve", "simultaneous", "", gives_verdicts=False),
    )
    models = [Binormal(*size, (area,), spread) for size in [*SIZES[:2], SIZES[-1]] for area, spread in SHAPES]
    models += [Binormal(15, 15, (area,), spread, mean_rows=4) for area, spread in SHAPES]
    for seed, model in enumerate(models):
        studies = model.draw(seed=seed).drop("modality", "unit")
        curves = studies.diag.roc(by="study", band="pointwise")
        for fpr in RATES:
            each.cell(f"{model}, at {fpr}", read(curves, fpr), height(model, fpr))
        whole.cell(str(model), furthest(studies.diag.roc(by="study", band="simultaneous"), model), 0)
    return [each, whole]


def cutoffs():
    row, grid = (
        Row("a validated cutoff", "widened", "bootstrap", resampled=True, gives_verdicts=False),
        np.linspace(-5, 12, 17_001),
    )
    cells = [(size, shape, {}) for size, shape in product([*SIZES[:2], (100, 10), SIZES[-1]], SHAPES)]
    rules = [{"method": "closest"}, {"min_sensitivity": 0.9}, {"min_specificity": 0.95}]
    cells += product([SIZES[0], SIZES[3], SIZES[-1]], [(0.9, 2)], rules)
    for seed, (size, (area, spread), rule) in enumerate(cells):
        model = Binormal(*size, (area,), spread)
        curves = model.draw(RESAMPLED_STUDIES, seed).drop("modality", "unit").diag.roc(by="study")
        results, classical = (
            curves.diag.cutoff(**rule, validate=True, interval=name, resamples=399)
            .unique("study", keep="first")
            .select(ci_low="threshold_low", ci_high=pl.col("threshold_high").fill_null(np.inf))
            for name in ("widened", "bootstrap")
        )
        missed, false, power = ndtr((grid - model.means[0]) / spread), ndtr(-grid), 1 + ("method" in rule)
        allowed = (1 - missed >= rule.get("min_sensitivity", 0)) & (1 - false >= rule.get("min_specificity", 0))
        truth = grid[np.argmin(np.where(allowed, missed**power + false**power, np.inf))]
        label = ", ".join([str(model), *(f"{name} {value}" for name, value in rule.items())])
        row.cell(label, results, truth, classical)
        if size == SIZES[-1] and max(area, rule.get("min_specificity", 0)) <= 0.9:
            row.cost(results, classical)
    return [row]


def rows():
    return [*bands(), *cutoffs()]
