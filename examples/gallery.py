"""Draw the pictures of the manual from simulated studies.

python examples/gallery.py docs/images
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl

import dfdiag


def review(n_studies=14):
    """Simulate the 2x2 tables of a review."""
    rng = np.random.default_rng(1)
    diseased, normal = rng.integers([[12], [30]], [[90], [240]], (2, n_studies))
    logits = rng.multivariate_normal([1.5, 1.7], [[0.4, -0.2], [-0.2, 0.5]], n_studies, method="cholesky")
    tp, tn = rng.binomial([diseased, normal], 1 / (1 + np.exp(-logits.T)))
    names = [f"Study {number + 1}" for number in range(n_studies)]
    return pl.DataFrame({"study": names, "TP": tp, "FP": normal - tn, "FN": diseased - tp, "TN": tn})


def charts(style="screen"):
    """Return each picture's chart, by file name."""

    def plot(frame, **options):
        return frame.diag.plot(style=style, **options)

    ratings = dfdiag.simulate.ratings(n_readers=3, auc=(0.78, 0.88), levels=6)
    scores = dfdiag.simulate.ratings(n_readers=1, n_normal=300, n_diseased=100, auc=(0.78, 0.88)).drop("reader")
    risks = scores.with_columns(score=1 / (1 + (2.1 - 1.4 * pl.col("score")).exp()))
    marks, truth = dfdiag.simulate.marks(n_normal=100, n_diseased=100, afroc=(0.7, 0.8), false_marks=2, levels=8)
    findings = marks.diag.match(truth)
    roc, afroc, first = scores.diag.roc(), findings.diag.afroc(), ratings.filter(reader=1)
    one = scores.filter(modality="B").drop("modality")
    people = one.with_columns(
        sex=(pl.col("case") % 2).replace_strict({0: "female", 1: "male"}),
        age=(pl.col("case") % 7).replace_strict({0: "40–59", 1: "60–69", 2: "60–69"}, default="70–85"),
    )
    dated = scores.with_columns(month=pl.date(2025, (pl.col("case") % 6 + 1).replace(4, 7), 1))
    calls = ratings.filter(modality="B").diag.confusion(by="reader", threshold=4)
    grades = ratings.filter(modality="B").pivot("reader", values="score")
    rates = {"metric": ["sensitivity", "specificity"], "threshold": 0.9, "counts": True}
    tables = review()
    return {
        "roc": plot(roc) + plot(roc.diag.cutoff()),
        "zoom": plot(roc, xlim=(0, 0.2)),
        "explore": roc.diag.plot(style="explore"),
        "band": plot(one.diag.roc(band="pointwise")),
        "points": plot(one.diag.roc()) + plot(calls, points=True),
        "readers": plot(ratings.diag.roc()),
        "afroc": plot(afroc.diag.average(), individual=afroc, estimates=findings.diag.mrmc()),
        "froc": plot(findings.filter(reader=1).diag.froc(), scale="log2"),
        "pr": plot(ratings.diag.pr()),
        "fit": plot(first.diag.fit().diag.curve(), individual=first.diag.roc()),
        "calibration": plot(risks.diag.calibration(bins=6)),
        "decision": plot(risks.diag.decision_curve()),
        "scores": plot(scores, labels=["Cancer", "Benign"]),
        "confusion": plot(scores.diag.confusion(threshold=1), labels=["Cancer", "Benign"]),
        "crosstab": plot(grades.diag.crosstab("1", "2")),
        "agreement": plot(dfdiag.simulate.ratings(levels=4).diag.agreement(pairs=True, weights="linear")),
        "thresholds": plot(first.diag.confusion(threshold=range(1, 7))),
        "prevalence": plot(scores.diag.confusion(threshold=1, prevalence=np.geomspace(0.001, 0.5, 40))),
        "studies": plot(tables),
        "pool": plot(tables.diag.pool(), individual=tables),
        "funnel": plot(tables.diag.asymmetry(), individual=tables),
        "estimates": plot(ratings.diag.auc()),
        "goals": plot(scores.diag.metrics(**rates, goal={"sensitivity": 0.6, "specificity": 0.7})),
        "subgroups": plot(people.diag.auc(subgroups=["sex", "age"])),
        "mrmc": plot(ratings.diag.mrmc(reference="A", margin=0.05)),
        "regression": plot(findings.diag.regress("modality")),
        "time": plot(dated.diag.auc(by=["modality", "month"], interval="logit", goal=0.7)),
        "power": plot(ratings.diag.power(effect=0.06, n_readers=[4, 6, 10], n_cases=range(50, 601, 50))),
        "findings": plot(findings.filter(reader=1)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path, default=Path("gallery"), help="default: %(default)s")
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    for name, chart in (charts() | {"print": charts("print")["roc"]}).items():
        chart.save(folder / f"{name}.png", scale_factor=1.5)
        print(folder / f"{name}.png")


if __name__ == "__main__":
    main()
