"""Results of simulated studies, as earlier releases saved them. They must open in every later one.

The files in `format_2` have the kinds and columns that the second release added. The others are of the first.
"""

from itertools import cycle
from pathlib import Path

import pandas as pd
import polars as pl
import pytest

import dfdiag
from dfdiag import WithheldWarning
from tests.support import allowing, close, plain, same

STORED = Path(__file__).parents[2] / "stored"
FILES = sorted(str(path.relative_to(STORED)) for path in STORED.rglob("*.*") if path.stem != "ratings")


@pytest.fixture(params=[pl, pd], ids=["polars", "pandas"])
def load(request):
    def read(name):
        path = STORED / (name if "." in name else f"{name}.csv")
        return getattr(request.param, f"read_{path.suffix[1:]}")(path)

    return read


def test_findings_give_the_curves_that_were_saved_with_them(load):
    same(load("findings").diag.afroc()[list(load("afroc").columns)], load("afroc"))
    same(dfdiag.read_study(STORED / "findings.csv").diag.afroc()[list(load("afroc").columns)], load("afroc"))


def test_curves_keep_their_areas(load):
    close(load("afroc").diag.area()["estimate"], load("findings").diag.auc(interval=None)["estimate"])
    close(load("fit").diag.curve().diag.area()["estimate"], load("fit")["estimate"], 1e-4)


def test_tables_keep_their_prevalences(load):
    same(load("confusion").diag.confusion(), load("confusion"))


@pytest.mark.parametrize(("name", "load"), list(zip(FILES, cycle([pl, pd]))), indirect=["load"])
def test_every_result_can_be_drawn(name, load):
    chart = load(name).diag.plot().to_dict(validate=False)
    assert chart["datasets"]
    assert "_90" not in name or "95%" not in str(chart), "limits of unknown level are said to be 95%"


@pytest.mark.parametrize("name", ["format_1/froc", "format_1/froc.parquet", "format_2/froc_band"])
def test_a_froc_curve_without_last_is_whole(name, load):
    ends = plain(load(name)).group_by("reader", maintain_order=True).last()
    close(load(name).diag.at(fp_per_case=100)["tpr"], ends["tpr"])


def test_a_cutoff_without_direction_leaves_it_to_the_caller(load):
    ratings, cutoffs = load("format_1/ratings"), load("format_1/cutoff_lower")
    same(
        ratings.diag.roc(direction="lower").diag.cutoff("youden", min_sensitivity=0.5),
        plain(cutoffs).with_columns(direction=pl.lit("lower")),
    )
    close(ratings.diag.confusion(threshold=cutoffs, direction="lower")["sensitivity"], cutoffs["sensitivity"])
    assert "direction" not in ratings.diag.confusion(threshold=cutoffs).columns


def test_tables_without_clustered_are_independent(load):
    assert not plain(load("format_1/confusion_pooled").diag.metrics(metric="ppv"))["ci_low"].has_nulls()


def test_sums_of_sampling_weights_still_give_no_interval(load):
    with pytest.warns(dfdiag.WithheldWarning, match="sampling weights"):
        assert plain(load("format_2/confusion_sampled").diag.metrics(metric="ppv"))["ci_low"].is_null().all()


@pytest.mark.parametrize("name", ["format_2/roc_band_90", "format_2/roc_band_90.parquet"])
def test_a_band_of_unknown_level_is_given_none(name, load):
    assert not {"ci_level", "interval"} & {*load(name).diag.cutoff().columns}
    with allowing(WithheldWarning):
        assert plain(load(name).diag.cutoff(validate=True, resamples=20))["ci_level"].is_null().all()
