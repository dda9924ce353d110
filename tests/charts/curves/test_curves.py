import json

import altair as alt
import numpy as np
import polars as pl
import pytest
import vl_convert

import dfdiag
from dfdiag import UndefinedWarning
from tests.charts.picture import Picture, traces
from tests.support import allowing, shuffled


def test_each_reader_has_a_panel_and_each_modality_a_colour(ratings, backend):
    roc, areas = ratings.diag.roc(), ratings.diag.auc()
    picture = Picture(backend(shuffled(roc)).diag.plot(title="Study"))
    assert picture.legend == ["A", "B"]
    assert "Study" in picture.texts("title-text")
    assert set(picture.texts("axis-title")) == {
        "False positive rate (1 − specificity)",
        "True positive rate (sensitivity)",
    }
    assert [panel.header for panel in picture.panels] == ["Reader 1", "Reader 2", "Reader 3"]
    for reader, panel in enumerate(picture.panels, 1):
        assert panel.chance == [[(0, 0), (1, 1)]]
        for modality, color in picture.legend_colors.items():
            traces(dict(panel.curves())[color], roc.filter(reader=reader, modality=modality))
            area = areas.filter(reader=reader, modality=modality)["estimate"].item()
            assert f"{modality}: AUC {area:.3f}" in panel.words


def test_one_panel_has_dashes_for_readers_and_areas_in_the_legend(ratings, backend):
    picture = Picture(backend(ratings).diag.roc().diag.plot(facet=[]))
    areas = ratings.diag.auc().to_dicts()
    assert picture.legend == [
        "{modality}, {reader} (AUC {estimate:.3f}, {ci_low:.3f}–{ci_high:.3f})".format(**row) for row in areas
    ]
    looks = {(line[0]["stroke"], *line[0]["strokeDash"]) for line in picture.panel.lines[1:]}
    assert len(looks) == 6
    assert len({look[0] for look in looks}) == 2


def test_areas_follow_their_curves_when_the_keys_swap_roles(ratings):
    picture = Picture(ratings.diag.roc().diag.plot(color="reader", dash="modality"))
    areas = ratings.diag.auc().sort("reader", "modality").to_dicts()
    assert picture.legend == [
        "{reader}, {modality} (AUC {estimate:.3f}, {ci_low:.3f}–{ci_high:.3f})".format(**row) for row in areas
    ]


def test_categories_keep_their_own_order_and_null_comes_last(ratings, backend):
    names = pl.col("reader").replace_strict({1: "low", 2: None, 3: "high"}, return_dtype=pl.Enum(["low", "high"]))
    roc = backend(ratings.filter(modality="A").with_columns(names)).diag.roc()
    assert [label.split()[0] for label in Picture(roc.diag.plot()).legend] == ["low", "high", "(missing)"]
    headers = [panel.header for panel in Picture(roc.diag.plot(facet="reader")).panels]
    assert headers == ["Reader low", "Reader high", "Reader (missing)"]


def test_afroc_closes_with_a_faint_line_and_has_no_chance_line(findings, backend):
    afroc = findings.filter(reader=1, modality="A").diag.afroc(weighted=True)
    picture = Picture(backend(afroc).diag.plot())
    traces(picture.panel.curves()[0][1], afroc[:-1])
    traces(picture.panel.curves(opacity=0.5)[0][1], afroc[-2:])
    assert picture.panel.chance == []
    assert picture.legend == [f"area {afroc.diag.area()['estimate'].item():.3f}"]
    assert picture.texts("title-text") == ["Modality A, reader 1"]
    assert "Weighted lesion localization fraction" in picture.texts("axis-title")


def test_precision_recall_is_the_steps_that_average_precision_adds_up(ratings, backend):
    one = ratings.filter(reader=1, modality="A")
    picture = Picture(backend(one).diag.pr().diag.plot())
    expected = one.diag.metrics(metric="average_precision", interval=None)["estimate"].item()
    x, y = picture.panel.curves()[0][1].T
    assert picture.panel.lines[-1][0]["interpolate"] == "step-before"
    assert np.diff(x) @ y[1:] == pytest.approx(expected, abs=1e-6)
    assert picture.legend == [f"AP {expected:.3f}"]
    assert picture.panel.chance == [[(0, 0.4), (1, 0.4)]]


def test_lroc_is_a_line_although_it_has_the_columns_of_at(ratings, backend):
    lroc = ratings.filter(reader=1, modality="A").with_columns(located=pl.col("case") % 3 > 0).diag.lroc()
    picture = Picture(backend(lroc).diag.plot())
    traces(picture.panel.curves()[0][1], lroc)
    assert "Probability of correct localization" in picture.texts("axis-title")


def test_froc_on_a_linear_axis_is_proportional_to_the_false_marks(findings, backend):
    froc = findings.filter(reader=1, modality="A").diag.froc()
    picture = Picture(backend(froc).diag.plot())
    vertices = picture.panel.curves()[0][1]
    traces(vertices * [froc["fp_per_case"].max() / vertices[-1, 0], 1], froc, x="fp_per_case")
    assert "False marks per case" in picture.texts("axis-title")


def test_froc_on_a_log_axis_shows_what_the_cpm_reads(findings, backend):
    one = findings.filter(reader=1, modality="A")
    picture = Picture(backend(one).diag.froc().diag.plot(scale="log2"))
    assert picture.texts("axis-label")[:7] == ["1/8", "1/4", "1/2", "1", "2", "4", "8"]
    assert picture.legend == [f"CPM {one.diag.metrics(metric='cpm', interval=None)['estimate'].item():.3f}"]
    x, y = np.concatenate([picture.panel.curves()[0][1], picture.panel.curves(opacity=0.5)[0][1]]).T
    places = np.linspace(0, 1, 40)
    expected = one.diag.froc().diag.at(fp_per_case=2 ** (6 * places - 3))["tpr"]
    assert (x.min(), x.max()) == (0, 1)
    np.testing.assert_allclose(np.interp(places, x, y), expected, atol=1 / 320)


def test_an_average_is_bold_over_its_own_readers_only(ratings, backend):
    roc = ratings.diag.roc()
    average = roc.diag.average().filter(modality="B")
    picture = Picture(backend(average).diag.plot(individual=backend(roc)))
    ((color, bold),) = picture.panel.curves()
    traces(bold, average)
    faint = picture.panel.curves(opacity=0.3)
    assert [shade for shade, _ in faint] == [color] * 3
    for reader, (_, vertices) in enumerate(faint, 1):
        traces(vertices, roc.filter(modality="B", reader=reader))
    assert picture.texts("title-text") == ["Modality B\nAverage of 3 curves"]


def test_observed_points_lie_over_a_fitted_curve(ratings, backend):
    one = ratings.filter(reader=1)
    smooth, roc = backend(one).diag.fit().diag.curve(), one.diag.roc()
    picture = Picture(smooth.diag.plot(individual=backend(roc)))
    assert all(len(vertices) > 40 for _, vertices in picture.panel.curves())
    for modality, color in zip("AB", picture.legend_colors.values(), strict=True):
        drawn = [point["at"] for point in picture.panel.points if point["stroke"] == color]
        traces(drawn, roc.filter(modality=modality)[1:])


def test_an_undefined_curve_is_reported_and_not_drawn(ratings):
    with allowing(UndefinedWarning):
        roc = ratings.filter(pl.col("reader") == 1, (pl.col("modality") == "A") | (pl.col("truth") == 1)).diag.roc()
    picture = Picture(roc.diag.plot())
    assert len(picture.panel.curves()) == 1
    assert picture.legend[1] == "B (AUC undefined)"
    assert "Not shown: 1 undefined curve" in picture.texts("title-text")[0]


def test_twenty_readers_get_a_panel_each():
    picture = Picture(dfdiag.simulate.ratings(n_readers=20, levels=4).diag.roc().diag.plot())
    assert [panel.header for panel in picture.panels] == [f"Reader {reader}" for reader in range(1, 21)]
    assert {len(panel.curves()) for panel in picture.panels} == {2}


@pytest.mark.parametrize("verb", ["roc", "pr"])
def test_a_million_points_make_a_small_chart_within_a_pixel(verb):
    rng = np.random.default_rng(0)
    truth = rng.random(1_000_000) < 0.1
    curve = getattr(pl.DataFrame({"truth": truth, "score": rng.normal(truth, 1)}).diag, verb)()
    chart = curve.diag.plot()
    assert len(chart.to_html()) < 1_000_000
    assert len(json.dumps(chart.to_dict(), allow_nan=False)) < 1_000_000
    drawn, full = Picture(chart).panel.curves()[0][1], curve[:, 2:4].to_numpy()
    np.testing.assert_allclose(drawn[-1], full[-1], atol=1e-6)
    # Within each pixel's width, the drawn line spans the heights that the curve does.
    for left in np.arange(320) / 320:
        first, last = np.searchsorted(full[:, 0], [left, left + 1 / 320])
        near = drawn[np.abs(drawn[:, 0] - left - 0.5 / 320) <= 1 / 320, 1]
        assert near.min() - 1e-6 <= full[first:last, 1].min() <= full[first:last, 1].max() <= near.max() + 1e-6


def test_an_average_that_ends_left_of_the_log_axis_is_owned_up_to():
    marks, truth = dfdiag.simulate.marks(2, false_marks=0.05, afroc=0.89)
    chart = marks.diag.match(truth).diag.froc().diag.average().diag.plot(scale="log2")
    assert "Not shown: 1 average ending before 1/8" in str(chart.to_dict()["title"])


def test_curves_of_different_kinds_do_not_add_up():
    marks, truth = dfdiag.simulate.marks(1)
    findings = marks.diag.match(truth)
    with pytest.raises(dfdiag.InputError, match="different axes"):
        findings.diag.highest_rating().diag.roc().diag.plot() + findings.diag.afroc().diag.plot()


def test_a_zoomed_froc_chart_clips_every_mark_to_its_frame(findings):
    froc = findings.filter(reader=1).diag.froc()
    chart = froc.diag.plot() + froc.diag.at(fp_per_case=3).diag.plot()
    zoomed = chart.encode(x=alt.X("x:Q", scale=alt.Scale(domain=[0, 0.1]))).interactive()
    marks = vl_convert.vegalite_to_vega(zoomed.to_dict())["marks"]
    drawn = [inner for mark in marks for inner in mark.get("marks", [mark])]
    assert len(drawn) >= 3
    assert all(mark["clip"] for mark in drawn)
    vertices = Picture(zoomed).panel.curves()[0][1]
    traces(vertices * [0.1, 1], froc.filter(modality="A"), x="fp_per_case")
