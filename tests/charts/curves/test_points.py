import altair as alt
import polars as pl
import pytest

import dfdiag
from tests.charts.picture import Picture, traces


def places(panel, color):
    return [point["at"] for point in panel.points if point["fill"] == color]


@pytest.mark.parametrize("source", ["cutoff", "at", "confusion"])
def test_points_land_in_the_panel_and_colour_of_their_curve(ratings, backend, source):
    roc = ratings.diag.roc()
    rows = {
        "cutoff": roc.diag.cutoff(),
        "at": roc.diag.at(fpr=[0.1, 0.3]),
        "confusion": ratings.diag.confusion(threshold=[2, 4]).with_columns(tpr="sensitivity"),
    }[source].filter(pl.col("modality") == "B", pl.col("reader") > 1)
    added = backend(rows).diag.plot(points=True if source == "confusion" else None)
    picture = Picture(backend(roc).diag.plot() + added)
    assert [len(panel.curves()) for panel in picture.panels] == [2, 2, 2]
    assert picture.panels[0].points == []
    for reader, panel in enumerate(picture.panels[1:], 2):
        traces(places(panel, picture.legend_colors["B"]), rows.filter(reader=reader))


def test_adding_keeps_the_callers_styling_and_changes_neither_chart(ratings):
    roc = ratings.filter(reader=1).diag.roc()
    curve, cutoffs = roc.diag.plot().properties(width=500, title="Mine"), roc.diag.cutoff().diag.plot()
    before = curve.to_dict()
    both = curve + cutoffs + roc.diag.at(fpr=0.5).diag.plot()
    assert curve.to_dict() == before
    assert (both.width, both.title) == (500, "Mine")
    assert (cutoffs + curve).to_dict() == (curve + cutoffs).to_dict()
    picture = Picture(both)
    assert picture.legend[2:] == ["cutoff", "point"]
    assert len({point["shape"] for point in picture.panel.points}) == 2


def test_points_of_no_drawn_curve_borrow_no_curves_colour(ratings):
    one = ratings.filter(modality="A")
    chart = one.filter(pl.col("reader") < 3).diag.roc().diag.plot()
    picture = Picture(chart + one.diag.confusion(threshold=3).diag.plot(points=True))
    assert len(places(picture.panel, "white")) == 1
    assert "operating point, reader 3" in picture.legend


def test_a_confusion_frame_has_a_place_on_a_precision_recall_curve(ratings):
    one = ratings.filter(modality="A", reader=1)
    picture = Picture(
        one.diag.pr().diag.plot() + one.diag.confusion(threshold=3, prevalence=0.01).diag.plot(points=True)
    )
    traces([point["at"] for point in picture.panel.points], one.diag.pr().filter(threshold=3), "recall", "precision")


def test_rows_of_at_are_never_joined_into_a_curve(backend):
    roc = pl.DataFrame({"truth": [0, 0, 1, 1], "score": [1, 3, 2, 3]}).diag.roc()
    rows = roc.diag.at(fpr=[0, 0.25, 1])  # with an origin and an end, like a whole curve
    panel = Picture(backend(rows).diag.plot()).panel
    assert panel.curves() == []
    traces([point["at"] for point in panel.points], rows)


def test_points_follow_a_log_axis_and_those_off_it_are_reported(findings):
    froc = findings.filter(modality="A", reader=1).diag.froc()
    with pytest.warns(dfdiag.DroppedRowsWarning, match="leaves out 1 point"):
        chart = froc.diag.plot(scale="log2") + froc.diag.at(fp_per_case=[0.01, 0.25, 1]).diag.plot()
    assert [point["at"][0] for point in Picture(chart).panel.points] == pytest.approx([1 / 6, 3 / 6])


def test_any_altair_chart_can_be_layered_on(ratings):
    rule = alt.Chart(pl.DataFrame({"goal": [0.9]})).mark_rule().encode(y="goal")
    panel = Picture(ratings.filter(reader=1).diag.roc().diag.plot() + rule).panel
    assert len(panel.curves()) == 2
    assert [item["at"][1] for item in panel.marks["rule"]] == [0.9]


def test_two_curve_charts_add_up_with_a_colour_and_an_area_each(ratings):
    charts = [ratings.filter(reader=1, modality=name).diag.roc().diag.plot(color="modality") for name in "AB"]
    picture = Picture(charts[0] + charts[1])
    assert [label[:6] for label in picture.legend] == ["A (AUC", "B (AUC"]
    assert [color for color, _ in picture.panel.curves()] == list(picture.legend_colors.values())
    assert len(set(picture.legend_colors.values())) == 2


def test_sums_that_would_mislead_are_refused(ratings, findings):
    roc = ratings.diag.roc()
    chart = roc.filter(pl.col("reader") < 3).diag.plot()
    refusals = {
        "no panel for the points of .*reader=3": roc.diag.cutoff().diag.plot(),
        "belong on a curve of kind 'afroc'": findings.diag.afroc().diag.cutoff().diag.plot(),
        r"plot\(points=True\)": ratings.diag.confusion(threshold=3).diag.plot(),
        "different axes": findings.diag.froc().diag.plot(),
        r"facet=\[\]": roc.diag.plot(),
    }
    for message, other in refusals.items():
        with pytest.raises(dfdiag.InputError, match=message):
            chart + other


def test_one_charts_labels_never_stand_for_anothers(ratings):
    first, second = (ratings.filter(reader=reader) for reader in (1, 2))
    with pytest.raises(dfdiag.InputError, match="of 'Reader 1' and the other of 'Reader 2'"):
        first.diag.roc().diag.plot() + second.diag.roc().diag.plot()
    with pytest.raises(dfdiag.InputError, match="side by side"):
        first.diag.auc().diag.plot() + second.diag.auc().diag.plot()


def own_layer(field, values):
    rows = pl.DataFrame({field: values, "fpr": [0.2, 0.4], "tpr": [0.5, 0.6]})
    return alt.Chart(rows).mark_square(size=77).encode(x="fpr", y="tpr", color=f"{field}:N")


def own_colors(picture):
    return [item.get("fill") for item in picture.panel.marks["symbol"] if item["size"] == 77]


@pytest.mark.parametrize("names", [["A", "B"], [1, 2], [False, True]])
@pytest.mark.parametrize("readers", [1, 2])
def test_a_layer_coloured_by_modality_takes_the_curves_colours(ratings, names, readers):
    renamed = ratings.filter(pl.col("reader") <= readers).with_columns(
        pl.col("modality").replace_strict([*"AB"], names)
    )
    chart, layer = renamed.diag.roc().diag.plot(facet=[]), own_layer("modality", names)
    alone, before = Picture(chart), chart.to_dict()
    for both in (chart + layer, layer + chart):
        picture = Picture(both)
        assert own_colors(picture) == list(dict.fromkeys(color for color, _ in alone.panel.curves()))
        assert picture.legend == alone.legend
    assert chart.to_dict() == before


@pytest.mark.parametrize(("field", "values"), [("modality", ["B", "C"]), ("source", ["paper", "trial"])])
def test_a_layer_with_other_values_gets_its_own_legend(ratings, field, values):
    roc = ratings.filter(reader=1).diag.roc()
    first, second = (roc.filter(modality=name).diag.plot(color="modality") for name in "AB")
    for chart in (roc.diag.plot(), first + second):
        picture = Picture(chart + own_layer(field, values))
        assert picture.legend == [*Picture(chart).legend, *values]
        assert len({*own_colors(picture)} - {None}) == len({color for color, _ in picture.panel.curves()}) == 2


def test_any_number_of_curve_charts_add_up(ratings):
    roc = ratings.filter(modality="A").diag.roc()
    first, second, third = (roc.filter(reader=reader).diag.plot(color="reader") for reader in (1, 2, 3))
    assert Picture(first + second + third).legend_colors == Picture(roc.diag.plot()).legend_colors
