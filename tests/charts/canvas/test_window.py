"""Zooming with `xlim` and `ylim`, and the axes that fit themselves to a rare disease."""

import itertools
import re

import altair as alt
import numpy as np
import polars as pl
import pytest
import vl_convert

import dfdiag
from tests.charts.picture import Picture, traces


def width(chart):
    return float(re.search(r'width="([\d.]+)"', vl_convert.vegalite_to_svg(chart.to_dict()))[1])


@pytest.fixture(scope="module")
def rare():
    rng = np.random.default_rng(0)
    risk = 1 / (1 + np.exp(-rng.normal(-4.7, 1.1, 20_000)))
    return pl.DataFrame({"truth": rng.random(len(risk)) < risk, "score": risk})


def test_a_zoom_has_every_step_in_its_window_and_the_whole_area(rare, backend):
    roc = rare.diag.roc()
    picture = Picture(backend(roc).diag.plot(xlim=(0.01, 0.02), ylim=(0, 0.5)))
    drawn = picture.panel.curves()[0][1] * [0.01, 0.5] + [0.01, 0]
    traces(drawn[1:-1], roc.filter(pl.col("fpr").is_between(0.01, 0.02)))
    assert drawn[0, 0] < 0.01 < 0.02 < drawn[-1, 0]
    assert picture.legend == Picture(roc.diag.plot()).legend


def test_no_way_of_zooming_widens_the_picture(ratings):
    roc, narrow = ratings.diag.roc(), alt.X("x:Q", scale=alt.Scale(domain=[0, 0.05]))
    cutoffs, panels, single = roc.diag.cutoff().diag.plot(), roc.diag.plot(), roc.diag.plot(facet=[])
    panels.spec = panels.spec.encode(x=narrow)
    ruled = single + alt.Chart(pl.DataFrame({"goal": [0.9]})).mark_rule().encode(y="goal")
    zooms = [panels + cutoffs, roc.diag.plot(xlim=(0, 0.05)) + cutoffs, ruled.encode(x=narrow)]
    far = alt.Chart(pl.DataFrame({"fpr": [0.9], "tpr": [0.9]})).mark_point().encode(x="fpr", y="tpr")
    zooms.append(roc.diag.plot(facet=[], xlim=(0, 0.05)) + far)
    assert max(map(width, zooms)) < 900
    assert all(len(panel.words) == 2 for panel in Picture(zooms[1]).panels)


def test_a_log_axis_and_a_line_chart_zoom(ratings, findings):
    chart = findings.filter(reader=1).diag.froc().diag.plot(scale="log2", xlim=(1 / 32, 1))
    assert Picture(chart).texts("axis-label")[:2] == ["1/32", "1/16"]
    lines = ratings.diag.confusion(threshold=range(1, 6)).filter(reader=1).diag.plot(xlim=(2, 3))
    assert width(lines) < 900


@pytest.mark.parametrize("limits", [(1, 0), (0,), 0.2, "01", (0, np.inf), (0, None), (0, np.nan)])
def test_limits_are_two_rising_numbers(ratings, limits):
    with pytest.raises(dfdiag.InputError, match="two finite numbers"):
        ratings.diag.roc().diag.plot(ylim=limits)


def test_limits_that_cannot_apply_are_refused(ratings, findings):
    with pytest.raises(dfdiag.InputError, match="y axis cannot be zoomed"):
        ratings.diag.auc().diag.plot(ylim=(0, 1))
    with pytest.raises(dfdiag.InputError, match="log axis"):
        findings.diag.froc().diag.plot(scale="log2", xlim=(0, 1))


def test_curves_of_a_rare_disease_fill_their_panel(rare):
    calibration = Picture(rare.diag.calibration().diag.plot()).panel.curves()[0][1]
    assert calibration.max(axis=0).min() > 0.6
    assert width(rare.diag.calibration().diag.plot(individual=rare.diag.calibration(binning="uniform"))) < 900
    decision = Picture(rare.diag.decision_curve().diag.plot())
    x, y = decision.panel.curves()[0][1].T
    assert y.max() > 0.9
    assert x[y > 0.2].max() > 0.4
    assert "Not shown: thresholds over" in decision.texts("title-text")[0]


@pytest.mark.parametrize(("binning", "error"), [("quantile", 0.015), ("isotonic", 0.001)])
def test_the_bars_are_the_histogram_of_the_risks(rare, binning, error):
    chart = rare.diag.calibration(binning=binning).diag.plot(xlim=(0, 0.1))
    bars, drawn = Picture(chart).panel.marks["rect"], np.zeros(40)
    drawn[[round(bar["x"] / 8) for bar in bars]] = [bar["height"] for bar in bars]
    counts = np.histogram(rare["score"], np.linspace(0, 0.1, 41))[0]
    np.testing.assert_allclose(drawn / drawn.sum(), counts / counts.sum(), atol=error)


def test_a_bin_records_its_ends_and_a_frame_without_them_has_no_bars():
    bins = pl.DataFrame({"truth": [0, 0, 1, 1], "score": [0.1, 0.3, 0.5, 1.0]}).diag.calibration(bins=2)
    assert bins[:, -2:].to_dict(as_series=False) == {"predicted_min": [0.1, 0.5], "predicted_max": [0.3, 1.0]}
    assert "rect" not in Picture(bins[:, :-2].diag.plot()).panel.marks


def test_readers_labels_keep_clear_of_each_other():
    ratings = dfdiag.simulate.ratings(n_readers=15, levels=6).filter(modality="B")
    chart = ratings.diag.confusion(threshold=4).diag.plot(points=True, color=[])
    labels = Picture(chart).panel.marks["text"]
    assert len(labels) > 10
    for one, other in itertools.combinations(labels, 2):
        across, down = (abs(one[n] + one[f"d{n}"] - other[n] - other[f"d{n}"]) for n in "xy")
        assert down >= 10 or across >= 2.6 * (len(one["text"]) + len(other["text"]))


@pytest.mark.parametrize(("direction", "sign"), [("higher", "≥"), ("lower", "≤")])
def test_a_cutoff_is_labelled_with_its_rule(ratings, direction, sign):
    one = ratings.filter(reader=1, modality="A").with_columns(pl.col("score") * (1 if sign == "≥" else -1))
    roc = one.diag.roc(direction=direction)
    cutoff = roc.diag.cutoff()
    assert Picture(roc.diag.plot() + cutoff.diag.plot()).panel.words == [f"{sign} {cutoff['threshold'].item():g}"]


def test_the_legend_takes_the_lower_right_only_if_that_is_empty(ratings):
    one = ratings.filter(reader=1)
    good, poor = (one.with_columns(pl.col("score") * sign).diag.roc(direction="higher") for sign in (1, -1))
    assert good.diag.plot().to_dict()["encoding"]["color"]["legend"]["orient"] == "bottom-right"
    assert "orient" not in poor.diag.plot().to_dict()["encoding"]["color"]["legend"]


def test_print_is_grey(ratings):
    roc = ratings.diag.roc()
    chart = roc.diag.plot(style="print") + roc.diag.cutoff().diag.plot()
    colors = set(re.findall(r'"#([0-9A-Fa-f]{6})"', vl_convert.vegalite_to_svg(chart.to_dict())))
    assert len(colors) > 2
    assert all(color[:2] == color[2:4] == color[4:] for color in colors)
