"""Reader studies: means, differences and the global test of `mrmc`; `standalone`; and `regress` on few readers."""

from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl
from scipy.special import ndtr, ndtri

from tests.simulations.common import rejects
from tests.simulations.terms.judging import Row
from tests.simulations.terms.panels import READERS, Panel
from tests.simulations.terms.scores import RESAMPLED_STUDIES

SENSITIVITY = {"metric": "sensitivity", "threshold": 0}
# Near the ceiling; equal areas of unlike shape; readers who differ widely; and few readers.
HARD = [
    Panel(5, 25, (0.97, 0.92), 2),
    Panel(10, 25, (0.97, 0.92), 1, "like"),
    Panel(4, 25, (0.95, 0.95), (2, 1), "like"),
    Panel(4, 25, (0.6, 0.6), 1, "very unlike", "low"),
    Panel(4, 50, (0.97, 0.92), 2, "very unlike", "low"),
]
FEW = [
    Panel(2, 100, (0.8, 0.8), 1, "very unlike", "low"),
    Panel(3, 50, (0.8, 0.8), 2, "very unlike", "low"),
    Panel(3, 25, (0.97, 0.92), 2),
]
LARGE = [Panel(5, 100, (0.9, 0.85), 1, "like"), Panel(5, 100, (0.9, 0.9), 2, "very unlike", "low")]


def pair(estimate, default="score"):
    return Row(f"{estimate}: mean", default, "t"), Row(f"{estimate}: difference", default, "t")


def judge(rows, panel, analyse, truth, *, loss=False):
    """Judge one side's mean, and the difference. The classical method is run where it is poorest, and for the cost."""
    cost = panel.n_each == 100 and panel.n_readers >= 5
    ours, theirs = analyse("auto"), analyse("t") if cost or panel.values[0] > 0.9 else None
    # Power is that to show non-inferiority by 0.05 between equals, and otherwise to find the difference.
    power = pl.col("ci_low") > -0.05 if truth[1] == 0 else pl.col("p_value") < 0.05
    for row, place, value in zip(rows, (0, 2), truth, strict=True):
        mine, classical = (t if t is None else t.group_by("study").agg(pl.all().get(place)) for t in (ours, theirs))
        row.cell(str(panel), mine, value, classical, null=value == 0, lower_is_better=loss)
        if cost:
            row.cost(mine, classical, power if place else None)


def modalities(estimate, panels, **options):
    rows = pair(estimate)
    for seed, panel in enumerate(panels):
        mrmc, (first, second) = panel.draw(seed=seed).diag.mrmc, panel.truth()
        asked = options | (SENSITIVITY if panel.rate else {}) | {"by": "study", "reference": 0}
        judge(rows, panel, lambda limits, f=mrmc, kw=asked: f(limits=limits, **kw), (first, round(second - first, 12)))
    return rows


def youden():
    """The normal cases' scores are lowered so that every reader has the same true specificity."""
    rows = pair("readers' `youden`")
    for seed, panel in enumerate([HARD[0], *HARD[2:], FEW[1], LARGE[0]]):
        panel, specificity = replace(panel, rate=True, spread=1), panel.values[0]
        ratings = panel.draw(seed=seed).with_columns(pl.col("score") - ~pl.col("truth") * ndtri(specificity))
        test = partial(ratings.diag.mrmc, metric="youden", threshold=0, by="study", reference=0)
        first, second = panel.truth() + specificity - 1
        judge(rows, panel, lambda limits, test=test: test(limits=limits), (first, round(second - first, 12)))
    return rows


def partial_auc():
    rows, fpr = pair("readers' `partial_auc`"), (np.arange(2000) + 0.5) / 10_000
    for seed, panel in enumerate([replace(HARD[0], spread=1), HARD[3], LARGE[0]]):
        ratings, variance = panel.draw(RESAMPLED_STUDIES, seed), sum(READERS[panel.readers])
        test = partial(ratings.diag.mrmc, metric="partial_auc", fpr=(0, 0.2), by="study", reference=0)
        shift = ndtri(panel.values)[:, None] * np.sqrt(2 * (1 + variance))
        first, second = 0.2 * ndtr((shift + ndtri(fpr)) / np.sqrt(1 + 2 * variance)).mean(axis=1)
        judge(rows, panel, lambda limits, test=test: test(limits=limits), (first, second - first))
    return rows


def mean_score():
    """Half of the cases are diseased, and the others' scores have a mean of 0."""
    rows = pair("readers' `mean_score`", "guarded_t")
    for seed, panel in enumerate([HARD[3], *FEW[:2], LARGE[0]]):
        panel = replace(panel, rate=True, spread=1)
        test = partial(panel.draw(seed=seed).diag.mrmc, metric="mean_score", by="study", reference=0)
        first, second = ndtri(panel.values) * (1 + sum(READERS[panel.readers])) ** 0.5 / 2
        judge(rows, panel, lambda limits, test=test: test(limits=limits), (first, second - first))
    return rows


def brier():
    """A Brier score near 0 is skewed."""
    rows = pair("readers' `brier`")
    for seed, panel in enumerate([HARD[0], *HARD[3:], FEW[2], LARGE[0]]):
        panel = replace(panel, rate=True, spread=1)
        # Only the diseased cases' scores are shifted, so the others are made easy here.
        ratings = panel.draw(seed=seed).with_columns(pl.col("score") - 2 * ~pl.col("truth"))
        test = partial(ratings.with_columns(score=ndtr(ratings["score"].to_numpy())).diag.mrmc, metric="brier")
        normal, spread = ndtri((np.arange(20_000) + 0.5) / 20_000), (1 + sum(READERS[panel.readers])) ** 0.5
        missed = ndtr(-spread * (ndtri(panel.values)[:, None] + normal))
        first, second = ((missed**2).mean(axis=1) + (ndtr(normal - 2) ** 2).mean()) / 2
        analyse = partial(test, by="study", reference=0)
        judge(rows, panel, lambda limits, f=analyse: f(limits=limits), (first, round(second - first, 12)), loss=True)
    return rows


def three_modalities():
    row = Row("three modalities", "score", "")
    apart = Panel(4, 50, (0.8,) * 3, 1, "like", "twin", "one arm apart")
    few, shaped = Panel(2, 50, (0.8,) * 3, 1, "very unlike", "low"), Panel(4, 25, (0.95,) * 3, (2, 1, 1), "like")
    for panel in (apart, replace(apart, n_readers=10), replace(apart, fixed=True), few, shaped):
        tests = panel.draw().diag.mrmc(by="study", readers="fixed" if panel.fixed else "random")
        for other in (1, 2):
            row.cell(str(panel), tests.filter(kind="difference", modality=0, versus=other), 0, null=True)
        overall = tests.filter(kind="global")
        row.rejected.append((rejects(overall), len(overall)))
    return row


def standalone():
    rows = pair("`standalone`")
    better = [Panel(5, 25, (0.92, 0.97), 2), Panel(5, 25, (0.95, 0.95), (1, 2), "like")]
    for seed, panel in enumerate([*HARD, *better, *FEW[:2], *LARGE]):
        panel = replace(panel, algorithm=True)
        test = panel.draw(seed=seed).drop("modality").diag.standalone
        truth = panel.values[0], round(panel.values[0] - panel.values[1], 12)
        judge(rows, panel, lambda limits, test=test: test(algorithm=-1, by="study", limits=limits), truth)
    return rows[1]


def matched():
    """The algorithm and the readers share one ROC curve, and the readers call at specificities around the one given."""
    row = Row("`standalone(matched=True)`", "score", "t", resampled=True)
    for n_each, specificity in [(25, 0.95), (100, 0.99), (25, 0.8), (100, 0.8)]:
        panel = Panel(5, n_each, (0.85, 0.85), 1, "equal", algorithm=True)
        cuts = {reader: ndtri(specificity) + 0.1 * (reader - 2) for reader in range(5)}
        test = panel.draw(RESAMPLED_STUDIES).drop("modality").diag.standalone
        asked = {"algorithm": -1, "by": "study", "matched": True, "metric": "sensitivity", "threshold": cuts}
        ours = test(resamples=100, **asked).filter(kind="difference")
        theirs = test(covariance="jackknife", limits="t", **asked).filter(kind="difference")
        row.cell(f"{n_each} + {n_each}, specificity {specificity}", ours, 0, theirs, null=True)
        if (n_each, specificity) == (100, 0.8):
            row.cost(ours, theirs, pl.col("ci_low") > -0.1)
    return row


def regression():
    row = Row("`regress`, 2 or 3 readers, or one who lacks a modality", "auto", "")
    for panel in [*FEW[:2], Panel(5, 25, (0.8, 0.8), design="one lacks a modality")]:
        fits = panel.draw().diag.regress("C(modality)", by="study")
        row.cell(str(panel), fits.filter(pl.col("term") != "Intercept"), 0, null=True)
    return row


def rows():
    rates = [replace(panel, rate=True, spread=1) for panel in [*HARD, *FEW, *LARGE]]
    fixed = [replace(panel, fixed=True) for panel in [*HARD[:4], FEW[2], LARGE[0], rates[0], rates[3]]]
    halves = [
        Panel(4, 25, (0.97, 0.92), 2),
        Panel(6, 25, (0.8, 0.8), 1, "very unlike"),
        Panel(10, 25, (0.95,) * 2, (2, 1)),
    ]
    designs = [replace(panel, design=design) for design in ("split plot", "nested") for panel in halves]
    lacking = Panel(5, 25, (0.8, 0.8), design="one lacks a modality")
    return [
        *modalities("readers' AUC", [*HARD, *FEW, *LARGE]),
        *modalities("readers' sensitivity", rates),
        *modalities("fixed readers", fixed, readers="fixed"),
        *modalities("split plots and nested readers", designs),
        *modalities("`ustat`", [HARD[0], *HARD[2:], *FEW[1:], designs[0], lacking, LARGE[0]], method="ustat"),
        *youden(),
        *partial_auc(),
        *mean_score(),
        *brier(),
        three_modalities(),
        standalone(),
        matched(),
        regression(),
    ]
