"""Results of simulated studies, as version 0.1 saved them. They must open in every later release."""

from pathlib import Path

import pandas as pd
import polars as pl
import pytest

import dfdiag
from tests.support import close, same

STORED = Path(__file__).parents[2] / "stored"


@pytest.fixture(params=[pl.read_csv, pd.read_csv], ids=["polars", "pandas"])
def load(request):
    return lambda name: request.param(STORED / f"{name}.csv")


def test_findings_give_the_curves_that_were_saved_with_them(load):
    same(load("findings").diag.afroc(), load("afroc"))
    same(dfdiag.read_study(STORED / "findings.csv").diag.afroc(), load("afroc"))


def test_curves_keep_their_areas(load):
    close(load("afroc").diag.area()["estimate"], load("findings").diag.auc(interval=None)["estimate"])
    close(load("fit").diag.curve().diag.area()["estimate"], load("fit")["estimate"], 1e-4)


def test_tables_keep_their_prevalences(load):
    same(load("confusion").diag.confusion(), load("confusion"))


@pytest.mark.parametrize("path", sorted(STORED.glob("*.csv")), ids=lambda path: path.stem)
def test_every_result_can_be_drawn(path, load):
    assert load(path.stem).diag.plot().to_dict()["datasets"]
