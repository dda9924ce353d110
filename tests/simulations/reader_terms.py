"""How often `regress` rejects a true null at the 5% level, for a term that varies between readers."""

from functools import partial

import polars as pl

from tests.simulations.common import in_batches, percent, rejects
from tests.simulations.reader_studies import coefficient, study
from tests.tables import markdown

STUDIES = 2000
READER = pl.col("reader")


def panel(n_readers, trait, seed):
    return study("ratings", n_readers, 50, seed).with_columns(trait=trait)


def nested(n_readers, trait, seed):
    return panel(n_readers, trait, seed).filter(pl.col("trait") == (pl.col("modality") == "A"))


SETTINGS = {
    "3 juniors of 30": (partial(panel, 30, READER <= 3), "modality + trait"),
    "2 juniors of 12": (partial(panel, 12, READER <= 2), "modality + trait"),
    "3 juniors of 6": (partial(panel, 6, READER <= 3), "modality + trait"),
    "the same, by modality": (partial(panel, 6, READER <= 3), "modality * trait"),
    "years of experience, 6 readers": (partial(panel, 6, READER), "modality + trait"),
    "the same, doubling from each to the next": (partial(panel, 6, 2**READER), "modality + trait"),
    "3 readers in each modality": (partial(nested, 6, READER <= 3), "modality"),
}


def rates(make, formula):
    tests = (partial(coefficient, formula, link=link) for link in ("identity", "logit"))
    return [percent(rejects(in_batches(make, test, STUDIES)), 0, 7) for test in tests]


def run():
    rows = [[name, *rates(*setting)] for name, setting in SETTINGS.items()]
    return markdown(["term", "rejects, %", "with the logit link, %"], rows)
