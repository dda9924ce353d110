"""dfdiag against the libraries that do the same work, once their answers agree."""

import numpy as np
import polars as pl
import polars_ds
import rapidstats
import scors
from sklearn import metrics as sklearn

from tests.benchmarks.measuring import best_time, extra_memory, seconds
from tests.benchmarks.workloads import WORKLOADS, prepare, scores
from tests.tables import markdown


def same_numbers(tolerance, *columns):
    return lambda ours, theirs: np.testing.assert_allclose(
        ours.select(columns).to_numpy().ravel(), np.ravel(theirs), rtol=0, atol=tolerance
    )


def one_auc(frame):
    truth, score = frame["truth"].to_numpy(), frame["score"].to_numpy()
    return same_numbers(1e-9, "estimate"), {
        "scikit-learn": lambda: sklearn.roc_auc_score(truth, score),
        "polars-ds": lambda: frame.select(polars_ds.query_roc_auc("truth", "score")).item(),
        "rapidstats": lambda: rapidstats.metrics.roc_auc(frame["truth"], frame["score"]),
        "scors": lambda: scors.roc_auc(truth, score),
    }


def one_curve(frame):
    truth, score = frame["truth"].to_numpy(), frame["score"].to_numpy()

    def agree(ours, theirs):
        for name in ("fpr", "tpr"):
            np.testing.assert_allclose(
                ours[name],
                np.unique(np.c_[theirs["fpr"], theirs["tpr"]].view(complex))
                .view(float)
                .reshape(-1, 2)[:, int(name == "tpr")],
                atol=1e-9,
            )

    return agree, {
        "scikit-learn": lambda: dict(
            zip(("fpr", "tpr"), sklearn.roc_curve(truth, score, drop_intermediate=False), strict=False)
        ),
        "polars-ds": lambda: frame.select(polars_ds.query_tpr_fpr("truth", "score")).to_series().struct.unnest(),
    }


def grouped_aucs(frame):
    """Only polars-ds groups by itself. scors, the fastest of the others on small arrays, is given a Python loop."""
    frame = frame.cast({"score": pl.Float64})

    def looped():
        parts = frame.partition_by("group", as_dict=True)
        return [scors.roc_auc(parts[key]["truth"].to_numpy(), parts[key]["score"].to_numpy()) for key in sorted(parts)]

    area = polars_ds.query_roc_auc("truth", "score").alias("area")
    return same_numbers(1e-9, "estimate"), {
        "polars-ds": lambda: frame.group_by("group").agg(area).sort("group")["area"],
        "scors in a loop": looped,
    }


def bootstrap(frame):
    def interval():
        low, _, high = rapidstats.Bootstrap(iterations=1000, seed=0).roc_auc(frame["truth"], frame["score"])
        return low, high

    # Two bootstraps agree only to their Monte Carlo error, about a tenth of the standard error of 0.0017.
    return same_numbers(6e-4, "ci_low", "ci_high"), {"rapidstats": interval}


def confusion(frame):
    called, truth = pl.col("score") >= 0.5, pl.col("truth")
    cells = {"tp": called & truth, "fp": called & ~truth, "tn": ~called & ~truth, "fn": ~called & truth}
    sums = {name: cell.sum() for name, cell in cells.items()}
    return same_numbers(0, *cells), {
        "polars by hand": lambda: frame.group_by("group").agg(**sums).sort("group").drop("group").to_numpy()
    }


# In the order of the workloads.
CONTESTS = [one_auc, one_curve, *[grouped_aucs] * 4, bootstrap, confusion]


def run():
    rows = []
    for (name, (shape, call)), contest in zip(WORKLOADS.items(), CONTESTS, strict=True):
        frame = scores(*shape)
        agree, peers = contest(frame)
        ours, answer = best_time(lambda: call(frame), 9)  # noqa: B023
        times = {}
        for peer, their_call in peers.items():
            times[peer], theirs = best_time(their_call)
            agree(answer, theirs)
        ratios = "; ".join(
            f"{peer} {time / ours:.1f}x" for peer, time in sorted(times.items(), key=lambda item: item[1])
        )
        memory = f"{extra_memory(prepare, name):.0f} MB"
        rows.append([name, seconds(ours), memory, ratios])
    return markdown(["work", "dfdiag", "extra memory", "times as fast as"], rows)
