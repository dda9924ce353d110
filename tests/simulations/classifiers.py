"""Intervals and paired tests of a macro AUC, of the mean average precision, and of the metrics of probabilities."""

import numpy as np
import polars as pl
from scipy.special import expit, ndtr

import dfdiag  # noqa: F401
from tests.simulations.common import covers, percent, rejects
from tests.support import quietly
from tests.tables import markdown

STUDIES, RESAMPLES, POPULATION = 1000, 499, 400_000
PREVALENCES, SHIFTS = np.array([0.3, 0.2, 0.1, 0.1]), np.array([1.5, 1.2, 1.0, 1.4])
LABELS = {"truth": [f"y{k}" for k in range(4)], "score": [f"p{k}" for k in range(4)]}


def labelled(n_cases, count):
    """A case's labels correlate at 0.5, and so do its scores, across labels and across two equal models."""
    rng, total = np.random.default_rng(0), n_cases * count

    def noise():
        return (rng.normal(size=(total, 1)) + rng.normal(size=(total, 4))) / np.sqrt(2)

    truth, shared = ndtr(noise()) < PREVALENCES, noise()
    rows = pl.DataFrame(truth, LABELS["truth"]).with_columns(case=np.arange(total), study=np.arange(total) // n_cases)
    scores = (pl.DataFrame(SHIFTS * truth + (shared + noise()) / np.sqrt(2), LABELS["score"]) for _ in range(2))
    return pl.concat(rows.hstack(own).with_columns(modality=model) for model, own in enumerate(scores))


def detected(n_cases, count):
    """Two equal detectors of three classes. Some images are harder than others, for both."""
    rng, total = np.random.default_rng(0), n_cases * count
    hardness, case = rng.normal(size=total), np.repeat(np.arange(total), rng.poisson(1.5, total))
    truth = pl.DataFrame(
        {"case": case, "lesion": np.arange(len(case)), "kind": rng.choice(3, len(case), p=[0.5, 0.3, 0.2])}
    )
    marks = []
    for model in range(2):
        hits = truth.with_columns(score=rng.normal(1.5 - 0.6 * hardness[case])).filter(rng.random(len(case)) < 0.85)
        on = np.repeat(np.arange(total), rng.poisson(2 * np.exp(hardness / 2)))
        false = pl.DataFrame({"case": on, "kind": rng.integers(3, size=len(on)), "score": rng.normal(size=len(on))})
        marks.append(pl.concat([hits, false], how="diagonal").with_columns(modality=model))
    cases = pl.DataFrame({"case": np.arange(total), "study": np.arange(total) // n_cases})
    return pl.concat(marks).diag.match(truth, label="kind", cases=cases)


def risks(n_cases, count):
    """Two equal models, a little too bold, of a disease that a fifth of the cases have."""
    rng, total = np.random.default_rng(0), n_cases * count
    logit = rng.normal(-1.8, 1.3, total)
    rows = pl.DataFrame(
        {"case": np.arange(total), "study": np.arange(total) // n_cases, "truth": rng.random(total) < expit(logit)}
    )
    return pl.concat(
        rows.with_columns(modality=m, score=expit(0.5 + 1.2 * logit + rng.normal(0, 0.5, total))) for m in range(2)
    )


def row(what, make, n_cases, count=STUDIES, **options):
    truth = make(POPULATION, 1).diag.metrics(**options, interval=None)["estimate"].mean()
    found = make(n_cases, count).diag.compare(**options, by="study", resamples=RESAMPLES)
    level = percent(rejects(found.filter(kind="difference")), 3.5, 6.5)
    return [what, n_cases, percent(covers(found.filter(kind="modality"), truth), 93, 97), level]


def run():
    with quietly():
        rows = [
            *(row("macro AUC, 4 labels", labelled, n, 2 * STUDIES, **LABELS, average="macro") for n in (100, 400)),
            *(row("mAP, 3 classes", detected, n, metric="coco_ap", average="macro") for n in (50, 200)),
            *(row(f"`{name}`", risks, 200, metric=name) for name in ("brier", "observed_expected", "ece")),
            row("`calibration_slope`", risks, 200, STUDIES // 2, metric="calibration_slope"),
            row("`net_benefit` at 0.2", risks, 200, metric="net_benefit", threshold=0.2),
        ]
    return markdown(["metric", "cases", "covers, %", "rejects a true null, %"], rows)
