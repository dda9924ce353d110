"""The level of the tests by U-statistics and of those with no truth."""

from functools import partial

import polars as pl

import dfdiag
from tests.simulations.common import in_batches, percent, rejects
from tests.simulations.reader_studies import difference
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


def run():
    tests = zip(TESTS, *map(levels, DESIGNS), strict=True)
    return markdown(["rejects a true null, %", *DESIGNS], tests)
