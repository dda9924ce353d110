"""The level of the tests by U-statistics and of those with no truth, and the coverage of the intervals of agreement."""

from functools import partial

import numpy as np
import polars as pl

import dfdiag
from tests.simulations.common import covers, in_batches, percent, rejects
from tests.simulations.reader_studies import difference
from tests.support import quietly
from tests.tables import markdown

STUDIES = 2000
READER, CASE = pl.col("reader"), pl.col("case")
DESIGNS = {
    "crossed": (6, 40, pl.lit(True)),
    "split plot": (9, 60, READER % 3 == CASE % 3),
    "10% unread": (6, 40, (READER * 7 + CASE * 3 + pl.col("modality").eq("A")) % 10 > 0),
    "one lacks a modality": (6, 40, (READER > 1) | (pl.col("modality") == "A")),
}
TESTS = {
    '`covariance="unbiased"`': {"covariance": "unbiased"},
    '`method="ustat"`': {"method": "ustat"},
    '`method="imrmc"`': {"method": "imrmc"},
    "`ustat`, sensitivity": {"method": "ustat", "metric": "sensitivity", "threshold": 0.6},
    "`mean_score`": {"metric": "mean_score"},
    "`call_rate`": {"metric": "call_rate", "threshold": 0.6},
}


def null_study(n_readers, n_each, read, seed):
    return dfdiag.simulate.ratings(n_readers, n_each, n_each, auc=(0.8, 0.8), seed=seed).filter(read)


def levels(design):
    def analyse(frame):
        usable = {name: own for name, own in TESTS.items() if "method" in own or "lacks" not in design}
        return pl.concat(difference(frame, **own).select("p_value", test=pl.lit(name)) for name, own in usable.items())

    found = in_batches(partial(null_study, *DESIGNS[design]), analyse, STUDIES, 250)
    return [percent(rejects(own), 3, 6.5) if len(own := found.filter(test=name)) else "" for name in TESTS]


def rated(n_cases, count, random_readers=False, n_readers=5):
    """The variances of the case, the reader and the error are 1, 0.2 and 0.6."""
    rng, (study, case, reader) = np.random.default_rng(0), np.indices((count, n_cases, n_readers)).reshape(3, -1)
    bias = rng.normal(0, 0.2**0.5, (count, n_readers))[study, reader] if random_readers else 0.3 * (reader - 2)
    score = rng.normal(size=(count, n_cases))[study, case] + bias + rng.normal(0, 0.6**0.5, len(case))
    grade = np.searchsorted([-0.8, 0, 0.8], score)
    return pl.DataFrame({"study": study, "case": case, "reader": reader, "score": score, "grade": grade})


def coverage(score="grade", n_readers=5, truth=None, **options):
    make = partial(rated, random_readers=options["metric"] == "icc_2_1", n_readers=n_readers)
    truth = truth or make(300_000, 1).diag.agreement(score, **options)["estimate"].item()
    found = (make(n_cases, STUDIES).diag.agreement(score, by="study", **options) for n_cases in (30, 100, 300))
    return [percent(covers(own, truth), 92, 100) for own in found]


def run():
    tests = zip(TESTS, *map(levels, DESIGNS), strict=True)
    with quietly():
        rows = [
            ["`cohen_kappa`", *coverage(metric="cohen_kappa", n_readers=2)],
            ["the same, quadratic", *coverage(metric="cohen_kappa", n_readers=2, weights="quadratic")],
            ["the same, 10% positive", *coverage("score", 2, metric="cohen_kappa", threshold=1.2)],
            ["`fleiss_kappa`", *coverage(metric="fleiss_kappa")],
            ["`gwet_ac1`", *coverage(metric="gwet_ac1")],
            ["ordinal alpha", *coverage(metric="krippendorff_alpha", weights="ordinal")],
            ["`icc_2_1`", *coverage("score", truth=1 / 1.8, metric="icc_2_1")],
            ["`icc_3_1`", *coverage("score", truth=1 / 1.6, metric="icc_3_1")],
        ]
    covered = markdown(["covers, %", "30 cases", "100", "300"], rows)
    return f"{markdown(['rejects a true null, %', *DESIGNS], tests)}\n\n{covered}"
