"""The test of interaction, beside Cochran's Q on the subgroups' standard errors."""

import sys

import numpy as np
import polars as pl
from scipy.special import chdtrc, ndtri

from tests.simulations.terms.judging import Row, judged

STUDIES = 2000
# Each subgroup's diseased and normal cases.
SIZES = {
    "10 + 100 beside 100 + 100": [(10, 100), (100, 100)],
    "two of 15 + 15": [(15, 15)] * 2,
    "six, from 10 + 10 to 100 + 100": [(10, 10), (10, 30), (10, 10), (15, 15), (25, 25), (100, 100)],
}
RATE = {"metric": "sensitivity", "threshold": 0}


class Tests(Row):
    """A test with no limits of its own."""

    def null(self, label, results):
        self.cells += 1
        self.rejected.append((rejected(results), results["study"].n_unique(), label))
        if self.verbose:
            shares = (f"{100 * share:.1f}" for share in (rejected(results), classically_rejected(results)))
            print(self.estimate, label, *shares, sep=" | ", file=sys.stderr)

    def power(self, results):
        self.powers.append(100 * (rejected(results) - classically_rejected(results)))

    def shown(self):
        (share, count, label), power = max(self.rejected), min(self.powers, default=None)
        power = "" if power is None else f"**{power:+z.1f}**" if round(power, 1) < -5 else f"{power:+z.1f}"
        rejects = judged(share, count, most=0.07)
        return [self.estimate, f"`{self.default}`", self.cells, "", label, rejects, "", self.classical, "", "", power]


def rejected(results):
    return (results.unique("study")["p_interaction"] < 0.05).fill_null(False).mean()


def classically_rejected(results):
    weight, estimate = 1 / pl.col("se").clip(1e-9) ** 2, pl.col("estimate")
    q = (weight * (estimate - (weight * estimate).sum() / weight.sum()) ** 2).sum()
    each = results.drop_nulls("se").group_by("study").agg(q=q, df=pl.len() - 1)
    return (chdtrc(each["df"].to_numpy(), each["q"].to_numpy()) < 0.05).mean()


def scored(rng, rows, means, spread, count, shared=0.0):
    """Repeat the rows in each study, with two scores that correlate at 0.5. A case's rows correlate at `shared`."""
    truth, case = rows["truth"].to_numpy(), rows["case"].to_numpy()
    of_case = rng.normal(size=(3, count, case.max() + 1))[:, :, case]
    noise = np.sqrt(shared) * of_case + np.sqrt(1 - shared) * rng.normal(size=of_case.shape)
    scores = np.where(truth, spread, 1) * (noise[0] + noise[1:]) / np.sqrt(2)
    scores += truth * np.array([np.broadcast_to(mean, len(rows)) for mean in means])[:, None]
    study = np.repeat(np.arange(count), len(rows))
    return rows[np.tile(np.arange(len(rows)), count)].with_columns(
        study=study, a=scores[0].ravel(), b=scores[1].ravel()
    )


def apart(sizes):
    value, truth = np.divmod(np.repeat(np.arange(2 * len(sizes)), np.ravel(sizes)), 2)
    return pl.DataFrame({"case": np.arange(len(value)), "part": value, "truth": truth == 0})


def clusters(rng, count, values):
    """Give each case 1 to 4 rows in each of most values. Half of the cases are diseased."""
    rows = rng.integers(1, 5, (count, 1)) * (rng.random((count, values)) < 0.85)
    case, value = np.divmod(np.repeat(np.arange(rows.size), rows.ravel()), values)
    return pl.DataFrame({"case": case, "part": value, "truth": case % 2 == 0})


def analysed(frame, compares, options):
    if not compares:
        return frame.diag.metrics(score="a", by="study", subgroups="part", **options).filter(subgroup="part")
    tests = frame.diag.compare(score=["a", "b"], by="study", subgroups="part", **options)
    return tests.filter(subgroup="part", kind="difference")


def family(name, options, *, compares=False, count=STUDIES):
    row, rng = Tests(f"interaction: {name}", "mover", "Cochran's Q"), np.random.default_rng(26)

    def results(rows, value, spread, shared=0.0, other=0.85):
        # The mean at which the area, or the sensitivity at 0, has this value.
        unit = spread if options.get("metric") == "sensitivity" else np.hypot(1, spread)
        frame = scored(rng, rows, [unit * ndtri(value), unit * ndtri(other)], spread, count, shared)
        return analysed(frame, compares, options)

    for label, sizes in SIZES.items():
        for value in (0.8, 0.97):
            row.null(f"{label}, at {value}", results(apart(sizes), value, 2))
    for cases, values, value in [(16, 3, 0.7), (40, 10, 0.8), (50, 4, 0.97), (200, 2, 0.8)]:
        rows = clusters(rng, cases, values)
        row.null(f"{cases} clusters across {values}, at {value}", results(rows, value, 2, shared=0.7))
    for values in (2, 4):
        rows = apart([(100, 100)] * values)
        row.power(results(rows, np.where(rows["part"] == 0, 0.79, 0.9), 1))
    return row


def others():
    row, rng = Tests("interaction: other metrics", "mover", "", resampled=True), np.random.default_rng(26)
    alike, linked = apart([(10, 10), (25, 25), (100, 100)]), clusters(rng, 30, 3)
    for metric, options, count in [
        ("lr_positive", {"threshold": 1.5}, STUDIES),
        ("odds_ratio", {"threshold": 1.5}, STUDIES),
        ("f1", {"threshold": 1}, STUDIES),
        ("average_precision", {"resamples": 400}, 500),
    ]:
        for label, rows, shared in [("three, from 10 + 10", alike, 0), ("30 clusters across 3", linked, 0.7)]:
            # Unequal clusters give the values different prevalences, on which F1 and precision depend.
            if not shared or metric in ("lr_positive", "odds_ratio"):
                frame = scored(rng, rows, [3, 3], 2, count, shared)
                row.null(f"{metric}, {label}", analysed(frame, False, {"metric": metric, **options}))
    return row


def rows():
    return [
        family("areas", {}),
        family("rates", RATE),
        family("differences of areas", {}, compares=True),
        family("differences of rates", RATE, compares=True),
        others(),
    ]
