"""What a figure needs to go into a paper as it is."""

import re

import altair as alt
import numpy as np
import polars as pl
import pytest
import vl_convert

import dfdiag
from tests.charts.picture import Picture
from tests.support import only

POINTS_IN_85_MM = 241


@pytest.mark.parametrize("verb", ["roc", "auc", "mrmc", "pr"])
def test_a_printed_chart_is_one_column_wide_with_8_point_text(ratings, verb):
    svg = vl_convert.vegalite_to_svg(getattr(ratings.diag, verb)().diag.plot(style="print").to_dict())
    assert float(re.search(r'width="([\d.]+)"', svg)[1]) <= POINTS_IN_85_MM
    assert set(re.findall(r'font-size="(\d+)px"', svg)) == {"8"}


def test_printed_groups_differ_in_their_dashes(ratings):
    lines = Picture(ratings.filter(reader=1).diag.roc().diag.plot(style="print")).panel.lines[1:]
    assert len({tuple(line[0]["strokeDash"]) for line in lines}) == 2


def test_an_average_takes_its_interval_from_the_test(ratings):
    test = ratings.diag.mrmc()
    legend = Picture(ratings.diag.roc().diag.average().diag.plot(estimates=test)).legend
    assert legend[0] == "A (AUC {estimate:.3f}, {ci_low:.3f}–{ci_high:.3f})".format(
        **only(test, kind="modality", modality="A")
    )


def test_a_zoomed_curve_is_clipped(ratings):
    chart = ratings.filter(reader=1).diag.roc().diag.plot().encode(x=alt.X("x:Q", scale=alt.Scale(domain=[0, 0.2])))
    assert all(layer["mark"]["clip"] for layer in chart.to_dict()["layer"] if layer["mark"]["type"] == "line")


@pytest.mark.parametrize("verb", ["roc", "mrmc"])
def test_a_title_of_several_lines_works_with_vegafusion(ratings, verb):
    with alt.data_transformers.enable("vegafusion"):
        spec = getattr(ratings.diag, verb)().diag.plot(title=["One", "Two"]).to_dict(format="vega")
    assert all(f">{line}<" in vl_convert.vega_to_svg(spec) for line in ("One", "Two"))


def test_a_grid_of_120_long_curves_is_small_and_within_a_pixel():
    roc = dfdiag.simulate.ratings(n_readers=40, n_normal=2000, n_diseased=2000, auc=(0.7, 0.8, 0.9)).diag.roc()
    chart = roc.diag.plot()
    assert len(chart.to_html()) < 2_000_000
    picture, side = Picture(chart), chart.spec.width
    for modality, color in picture.legend_colors.items():
        drawn, full = dict(picture.panels[6].curves())[color], roc.filter(reader=7, modality=modality)
        along, across = (full.select(pl.col("tpr") + sign * pl.col("fpr")).to_numpy()[:, 0] for sign in (1, -1))
        gap = np.interp(along, drawn.sum(axis=1), drawn[:, 1] - drawn[:, 0]) - across
        assert np.abs(gap).max() * side / np.sqrt(2) < 1
