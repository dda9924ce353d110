"""Means and differences over the folds of cross-validation. Rejections include those of `p_interaction`."""

import numpy as np
import polars as pl
from scipy.special import ndtr, ndtri

from tests.simulations.common import rejects
from tests.simulations.terms.judging import Row

STUDIES = 2000


def frame(scores, truth, fold):
    """Lay out scores as studies by repeats by cases, for each model."""
    study, repeat, case = np.indices(fold.shape).reshape(3, -1)
    columns = {"study": study, "repeat": repeat, "fold": fold.ravel(), "truth": truth[case], "half": case % 2}
    return pl.DataFrame(columns | {name: np.broadcast_to(one, fold.shape).ravel() for name, one in scores.items()})


def splits(rng, size, folds, repeats):
    """Deal each class out to the folds, and within it each half of the cases."""
    fold = np.empty((STUDIES, repeats, sum(size)), dtype=np.int8)
    for cases in np.split(np.arange(sum(size)), size[:1]):
        for half in (cases[0::2], cases[1::2]):
            dealt = (np.arange(len(half)) + (half[0] != cases[0]) * len(cases[0::2])) % folds
            fold[:, :, half] = rng.permuted(np.broadcast_to(dealt, (STUDIES, repeats, len(half))), axis=2)
    return np.repeat([True, False], size), fold


def fixed(rng, size, areas, spread, folds, repeats):
    """Training changes nothing, so that the repeats add no information. The two scores correlate at 0.5."""
    truth, fold = splits(rng, size, folds, repeats)
    shifts, shared = ndtri(areas) * np.hypot(1, spread), rng.normal(size=(STUDIES, 1, len(truth)))
    noise = [(shared + rng.normal(size=shared.shape)) / 2**0.5 for _ in areas]
    scores = {name: np.where(truth, shift + spread * e, e) for name, shift, e in zip("ab", shifts, noise, strict=True)}
    truths = {"auc": np.array(areas), "sensitivity": ndtr((shifts - 1) / spread)}
    return frame(scores, truth, fold), truths


def trained(rng, size, area, features, folds, repeats):
    """Each model is the difference of the class means, on features of its own. The truth is its mean area."""
    (truth, fold), scores, areas = splits(rng, size, folds, repeats), {}, []
    shift = ndtri(area) * (2 / features) ** 0.5
    for name in "ab":
        x = rng.normal(size=(STUDIES, len(truth), features)) + shift * truth[:, None]
        scores[name] = np.zeros(fold.shape)
        for k in range(folds):
            sides = [(fold != k) & side for side in (truth, ~truth)]
            weights = (sides[0] / sides[0].sum(2, keepdims=True) - sides[1] / sides[1].sum(2, keepdims=True)) @ x
            scores[name] += (fold == k) * (weights @ x.transpose(0, 2, 1))
            areas.append(ndtr(shift * weights.sum(2) / np.linalg.norm(weights, axis=2) / 2**0.5).mean())
    return frame(scores, truth, fold), {"auc": np.full(2, np.mean(areas))}


# Cases in each class; the areas and the diseased scores' spread, or the best area and the features; folds; repeats.
CELLS = [
    (fixed, (10, 100), (0.9, 0.97), 2, 5, 1),
    (fixed, (15, 15), (0.6, 0.6), 1, 5, 5),
    (fixed, (15, 15), (0.8, 0.97), 2, 5, 5),
    (fixed, (25, 25), (0.9, 0.9), 2, 10, 3),
    (fixed, (25, 25), (0.9, 0.97), 2, 5, 5),
    (fixed, (100, 100), (0.9, 0.97), 2, 5, 3),
    (fixed, (100, 100), (0.8, 0.9), 1, 5, 1),
    (fixed, (100, 100), (0.8, 0.9), 1, 5, 3),
    (trained, (25, 25), 0.6, 10, 5, 1),
    (trained, (25, 25), 0.7, 10, 5, 5),
    (trained, (25, 25), 0.7, 10, 10, 10),
    (trained, (25, 25), 0.7, 2, 10, 3),
    (trained, (25, 25), 0.9, 20, 10, 3),
    (trained, (100, 100), 0.65, 10, 5, 3),
]


def rows():
    means, gaps = (Row(f"{what} over folds", "corrected_t", "nadeau_bengio") for what in ("a mean", "a difference"))
    for seed, (draw, *cell) in enumerate(CELLS):
        ratings, truths = draw(np.random.default_rng(seed), *cell)
        options = {"threshold": 1} if "sensitivity" in truths else {}
        options |= {"score": ["a", "b"], "by": "study", "folds": ["repeat", "fold"], "reference": "a"}
        tests = [ratings.diag.compare(**options, metric=[*truths], interval=name) for name in ("auto", "nadeau_bengio")]
        for metric, (a, b) in truths.items():
            label = f"{metric}, {draw.__name__}, {cell[0][0]} + {cell[0][1]}, {cell[-1]} x {cell[-2]} folds"
            lines = [(means, "modality", "a", a), (means, "modality", "b", b), (gaps, "difference", "b", b - a)]
            for row, kind, name, truth in lines:
                ours, classical = (one.filter(metric=metric, kind=kind, modality=name) for one in tests)
                row.cell(f"{label}, at {truth:.2f}", ours, truth, classical, null=truth == 0)
                if cell[0] == (100, 100) and max(a, b) <= 0.9:
                    row.cost(ours, classical, pl.col("p_value") < 0.05 if row is gaps and truth else None)
        if cell[0][0] >= 25 and cell[-2] == 5:
            halves = ratings.diag.compare(**options | {"threshold": None}, subgroups="half").filter(value="0")
            one = ratings.diag.auc(score="a", by="study", folds=["repeat", "fold"], subgroups="half").filter(value="0")
            for row, results in ((gaps, halves.filter(kind="difference")), (means, one)):
                row.rejected.append((rejects(results.select(p_value="p_interaction")), STUDIES))
    return [means, gaps]
