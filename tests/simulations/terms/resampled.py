"""Resampled metrics for one reader: of curves, of probabilities, of marks, averages, means and a caller's function."""

from functools import partial

import numpy as np
import polars as pl
from scipy.special import expit, ndtr, ndtri

import dfdiag
from tests.simulations.terms.judging import Row
from tests.simulations.terms.scores import RESAMPLED_STUDIES as STUDIES
from tests.simulations.terms.scores import Binormal

# The fewest that put a draw at each 2.5% point and leave several beyond it.
RESAMPLES = 199
DIFFERS = pl.col("p_value") < 0.05
PREVALENCES = np.array([0.3, 0.2, 0.1, 0.1])
LABELS = {"truth": [f"y{k}" for k in range(4)], "score": [f"p{k}" for k in range(4)]}
LOWER_IS_BETTER = ("brier", "log_loss", "fp_per_case")


def judge(estimate, cells, **options):
    """Judge the first modality's own limits, and those of the second less the first.

    A cell is a label, a function that draws its studies, and flags: "equal" modalities, "few" cases, or one for the
    "cost". The truth is the estimate from all its studies together.
    The bootstrap runs in the first cell, and for costs.
    """
    one, difference = (Row(name, "phantom", "bootstrap", True) for name in (estimate, f"{estimate}, compared"))
    lower_is_better = options.get("metric") in LOWER_IS_BETTER
    for place, (label, draw, flags) in enumerate(cells):
        studies = draw()
        first, second = studies.diag.metrics(**options, interval=None)["estimate"]
        compare = partial(studies.diag.compare, **options, by="study", reference=0, resamples=RESAMPLES)
        ours, theirs = compare(), compare(interval="bootstrap") if place == 0 or "cost" in flags else None
        for row, rows, truth in (
            (one, {"kind": "modality", "modality": 0}, first),
            (difference, {"kind": "difference"}, 0 if "equal" in flags else second - first),
        ):
            found, classical = ours.filter(**rows), None if theirs is None else theirs.filter(**rows)
            null = row is difference and "equal" in flags
            row.cell(label, found, truth, classical, null=null, lower_is_better=lower_is_better, few="few" in flags)
            if "cost" in flags:
                row.cost(found, classical, DIFFERS if row is difference else None)
    return [one, difference]


def scores(model, *, cohort=False):
    """In a `cohort` the number of diseased cases varies. Four diseased cases in five are located."""
    studies, rng = model.draw(STUDIES), np.random.default_rng(1)
    case, size = studies["case"].to_numpy(), model.n_diseased + model.n_normal
    if cohort:
        studies = studies.with_columns(study=rng.permutation(STUDIES * size)[case] // size)
    studies = studies.with_columns(located=rng.random(len(case)) < 0.8)
    return studies if model.mean_rows > 1 else studies.drop("unit")


def binormal(*models, **how):
    def flags(model):
        equal, few = model.areas[0] == model.areas[1], model.n_diseased < 25
        return ["equal"] * equal + ["few"] * few + ["cost"] * (model.n_diseased == 100)

    return [(str(model), partial(scores, model, **how), flags(model)) for model in models]


HARD = [
    Binormal(15, 15, (0.97, 0.9), 2),
    Binormal(10, 100, (0.95, 0.85)),
    Binormal(25, 25, (0.65, 0.65), 2),
    Binormal(25, 25, (0.9, 0.8), 2, rated=True),
    Binormal(100, 100, (0.9, 0.83)),
]
CLUSTERS = Binormal(7, 8, (0.9, 0.8), 2, mean_rows=4)


def curves():
    cells = binormal(*HARD)
    return [
        *judge("partial AUC to 0.2", cells, metric="partial_auc", fpr=(0, 0.2)),
        *judge("the same, of clusters", binormal(CLUSTERS), metric="partial_auc", fpr=(0, 0.2), unit="unit"),
        *judge("sensitivity at a specificity of 0.9", cells[::2], metric="sensitivity_at_specificity", specificity=0.9),
        *judge("specificity at a sensitivity of 0.9", cells[1:2], metric="specificity_at_sensitivity", sensitivity=0.9),
        *judge("PCL at 0.2", cells[:1], metric="pcl", fpr=0.2),
    ]


def precision():
    return judge("average precision", binormal(*HARD, cohort=True), metric="average_precision")


def risks(n_cases, centre, spread, noise):
    """Two models, a little too bold, of risks whose logits are normal. Each adds its own `noise`."""
    rng, total = np.random.default_rng(0), n_cases * STUDIES
    logit, case = rng.normal(centre, spread, total), np.arange(total)
    rows = pl.DataFrame({"case": case, "study": case // n_cases, "truth": rng.random(total) < expit(logit)})
    return pl.concat(
        rows.with_columns(modality=modality, score=expit(0.3 + 1.2 * logit + rng.normal(0, sd, total)))
        for modality, sd in enumerate(noise)
    )


def probabilities():
    cells = [
        ("30 cases, sharp risks", partial(risks, 30, 0, 3, (0.5, 1.5)), ["few"]),
        ("110 cases, a tenth diseased", partial(risks, 110, -2.8, 1.3, (0.5, 0.5)), ["few", "equal"]),
        ("200 cases", partial(risks, 200, 0, 1.5, (0.3, 1.0)), ["cost"]),
    ]
    # Each draw of these is a logistic fit, so they get one small cell.
    small = [("50 cases", partial(risks, 50, -0.7, 1.5, (0.3, 1.0)), ["few"])]
    chosen = {"brier": cells, "log_loss": cells, "observed_expected": cells[:2]}
    chosen |= {"calibration_intercept": small, "calibration_slope": small}
    return [row for name, its in chosen.items() for row in judge(f"`{name}`", its, metric=name)]


def labelled(n_cases, areas):
    """A case's four labels correlate at 0.5, and so do its scores. The diseased spread twice as widely."""
    rng, total = np.random.default_rng(0), n_cases * STUDIES

    def noise():
        return (rng.normal(size=(total, 1)) + rng.normal(size=(total, 4))) / np.sqrt(2)

    truth, shared = ndtr(noise()) < PREVALENCES * (1 if n_cases < 400 else 2.5), noise()
    rows = pl.DataFrame(truth, LABELS["truth"]).with_columns(case=np.arange(total), study=np.arange(total) // n_cases)
    values = (ndtri(area) * np.sqrt(5) * truth + (1 + truth) * (shared + noise()) / np.sqrt(2) for area in areas)
    return pl.concat(
        rows.hstack(pl.DataFrame(own, LABELS["score"])).with_columns(modality=modality)
        for modality, own in enumerate(values)
    )


def averages():
    cells = [
        ("100 cases, 0.97 and 0.9", partial(labelled, 100, (0.97, 0.9)), ["few"]),
        ("100 cases, 0.7", partial(labelled, 100, (0.7, 0.7)), ["few", "equal"]),
        ("400 cases, 0.9 and 0.87", partial(labelled, 400, (0.9, 0.87)), ["cost"]),
    ]
    f1 = {**LABELS, "metric": "f1", "threshold": 1.5}
    return [
        *judge("macro F1", cells, **f1, average="macro"),
        *judge("weighted F1", cells[:1], **f1, average="weighted"),
        *judge("micro F1", cells[:2], **f1, average="micro"),
        *judge("macro average precision", cells[:1], **LABELS, metric="average_precision", average="macro"),
    ]


def detected(n_cases, shifts, clutter=2.0, kinds=1):
    """Two detectors. A case's rate of false marks is gamma with the shape `clutter`, and its lesions are alike."""
    rng, total = np.random.default_rng(0), n_cases * STUDIES
    every = np.arange(total)
    case, rate = np.repeat(every, rng.poisson(0.5 + kinds / 3, total)), rng.gamma(clutter, 2 / clutter, total)
    truth = pl.DataFrame({"case": case, "lesion": np.arange(len(case)), "kind": rng.integers(kinds, size=len(case))})
    ease, marks = 0.6 * rng.normal(size=total)[case], []
    for modality, shift in enumerate(shifts):
        hits = truth.with_columns(score=rng.normal(shift + ease, 0.8)).filter(rng.random(len(case)) < 0.95)
        on = np.repeat(every, rng.poisson(rate))
        false = pl.DataFrame({"case": on, "kind": rng.integers(kinds, size=len(on)), "score": rng.normal(size=len(on))})
        marks.append(pl.concat([hits, false], how="diagonal").with_columns(modality=modality))
    marks, cases = pl.concat(marks), pl.DataFrame({"case": every, "study": every // n_cases})
    if kinds == 1:
        return marks.drop("kind").diag.match(truth.drop("kind"), cases=cases)
    return marks.diag.match(truth, label="kind", cases=cases)


def detectors():
    cells = [
        ("30 cases, nearly all found", partial(detected, 30, (3, 2)), ["few"]),
        ("50 cases, a few hold most marks", partial(detected, 50, (1.5, 1.5), 0.3), ["equal"]),
        ("120 cases", partial(detected, 120, (1.9, 1.5)), ["cost"]),
    ]
    classes = [
        ("30 cases, nearly all found", partial(detected, 30, (3, 2), kinds=3), ["few"]),
        ("50 cases", partial(detected, 50, (1.5, 1.5), kinds=3), ["equal"]),
    ]
    return [
        *judge("CPM", cells, metric="cpm"),
        *judge("FROC area to 2 false marks", cells[:1], metric="froc_area", fp_per_case=(0, 2)),
        *judge("false marks per case", cells, metric="fp_per_case", threshold=0),
        *judge("mAP, 3 classes", classes, metric="coco_ap", average="macro"),
    ]


def others():
    def times(model):
        return scores(model).with_columns((0.7 * pl.col("score")).exp()).drop("truth")

    skewed = [
        ("30 lognormal scores", partial(times, Binormal(15, 15, (0.6, 0.6))), ["few", "equal"]),
        ("200 lognormal scores", partial(times, Binormal(100, 100, (0.7, 0.6))), ["cost"]),
    ]
    gap = dfdiag.Metric.of_ratings("gap", lambda truth, score: score[truth].mean() - score[~truth].mean())
    return [
        *judge("mean score", skewed, metric="mean_score"),
        *judge("a caller's difference of means", binormal(HARD[0]), metric=gap),
    ]


def rows():
    return [*curves(), *precision(), *probabilities(), *averages(), *detectors(), *others()]
