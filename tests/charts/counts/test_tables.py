"""Confusion frames, findings and study plans."""

import numpy as np
import polars as pl
import pytest

import dfdiag
from tests.charts.picture import Picture


def test_one_threshold_is_a_heat_map_with_truth_in_rows(backend):
    picture = Picture(backend({"tn": [70], "fp": [10], "fn": [5], "tp": [15]}).diag.plot())
    reading_order = sorted(picture.panel.marks["text"], key=lambda item: (item["y"], item["x"]))
    cells = [" ".join(np.ravel(item["text"])).replace("\n", " ") for item in reading_order]
    assert cells == ["TP 15 75.0%", "FN 5 25.0%", "FP 10 12.5%", "TN 70 87.5%"]
    assert picture.texts("axis-label") == ["Positive", "Negative"] * 2
    named = Picture(backend({"tn": [70], "fp": [10], "fn": [5], "tp": [15]}).diag.plot(labels=["Cancer", "Benign"]))
    assert named.texts("axis-label")[2:] == ["Cancer", "Benign"]


def test_every_table_gets_its_own_panel(ratings, backend):
    tables = ratings.diag.confusion(threshold=3)
    panels = Picture(backend(tables).diag.plot(facet="reader")).panels
    for panel, row in zip(panels, tables.sort("reader", "modality").to_dicts(), strict=True):
        assert panel.header == f"Reader {row['reader']}\nmodality {row['modality']}"
        assert panel.words[0].startswith(f"TP {row['tp']}\n")


@pytest.mark.parametrize("grades", [None, ["none", "low", "mid", "high", "sure"]])
def test_many_thresholds_give_sensitivity_and_specificity(ratings, backend, grades):
    one = ratings.filter(modality="A", reader=1)
    if grades:
        one = one.with_columns(pl.col("score").replace_strict([1, 2, 3, 4, 5], grades, return_dtype=pl.Enum(grades)))
    tables = one.diag.confusion(threshold=grades or [1, 2, 3, 4, 5])
    picture = Picture(backend(tables).diag.plot())
    assert picture.texts("axis-label")[:5] == (grades or list("12345"))
    for measure, color in picture.legend_colors.items():
        expected = np.column_stack([np.linspace(0, 1, 5), tables[measure]])
        np.testing.assert_allclose(dict(picture.panel.curves())[color], expected, atol=1e-6)
    assert picture.legend == ["sensitivity", "specificity"]


def test_many_prevalences_give_predictive_values_on_a_log_axis(ratings, backend):
    tables = ratings.filter(modality="A", reader=1).diag.confusion(threshold=3, prevalence=[0.001, 0.01, 0.1])
    picture = Picture(backend(tables).diag.plot())
    assert picture.legend == ["PPV", "NPV"]
    for measure, color in picture.legend_colors.items():
        expected = np.column_stack([[0, 0.5, 1], tables[measure.lower()]])
        np.testing.assert_allclose(dict(picture.panel.curves())[color], expected, atol=1e-6)


def test_findings_are_counted_by_outcome(findings, backend):
    picture = Picture(backend(findings).diag.plot())
    assert picture.legend == ["A", "B"]
    for reader, panel in enumerate(picture.panels, 1):
        top_down = sorted(panel.marks["text"], key=lambda item: item["y"])
        outcomes = ("hit", "miss", "false_mark", "clear")
        expected = [len(findings.filter(reader=reader, outcome=kind, modality=m)) for kind in outcomes for m in "AB"]
        assert [int(item["text"]) for item in top_down] == expected


def test_power_has_a_line_for_each_number_of_readers(ratings, backend):
    plans = ratings.diag.power(effect=0.05, n_readers=[4, 10], n_cases=[100, 200, 400])
    picture = Picture(backend(plans).diag.plot())
    assert picture.legend == ["4", "10"]
    assert picture.texts("axis-title") == ["Cases", "Power"]
    for readers, color in picture.legend_colors.items():
        expected = np.column_stack([[0, 1 / 3, 1], plans.filter(n_readers=int(readers))["power"]])
        np.testing.assert_allclose(dict(picture.panel.curves())[color], expected, atol=1e-6)


def test_sample_size_is_cases_against_readers_and_owns_up_to_hopeless_plans(backend):
    pilot = dfdiag.simulate.ratings(var_modality_reader=0.05)
    plans = pilot.diag.sample_size(effect=0.06, n_readers=[2, 20, 30, 40])
    assert plans["n_cases"].null_count() == 1
    picture = Picture(backend(plans).diag.plot())
    assert picture.texts("axis-title") == ["Readers", "Cases needed"]
    heights, cases = picture.panel.curves()[0][1][:, 1], plans["n_cases"].drop_nulls().to_numpy()
    np.testing.assert_allclose(heights / heights[0], cases / cases[0], atol=1e-5)
    assert "1 plan with no answer" in picture.texts("title-text")[0]


@pytest.mark.parametrize("readers", [[6, 7], [6, 7, 8], [6, 10]])
def test_power_for_one_number_of_cases_is_drawn_against_whole_readers(readers, ratings, backend):
    plans = ratings.diag.power(effect=0.05, n_readers=readers, n_cases=200)
    picture = Picture(backend(plans).diag.plot())
    assert picture.texts("axis-title") == ["Readers", "Power"]
    assert [label for label in picture.texts("axis-label") if "." not in label] == [
        *map(str, range(6, readers[-1] + 1))
    ]
    np.testing.assert_allclose(picture.panel.curves()[0][1][:, 1], plans["power"], atol=1e-6)


def test_a_heat_map_of_the_studys_counts_names_no_other_prevalence(ratings):
    table = ratings.filter(reader=1, modality="A").diag.confusion(threshold=3, prevalence=0.01)
    assert "prevalence" not in " ".join(Picture(table.diag.plot()).texts("title-text"))


@pytest.mark.parametrize(
    ("choice", "values"), [("blocks", [1, 2]), ("margin", [0.02, 0.05]), ("prevalence", [0.2, 0.5])]
)
def test_plans_that_differ_in_a_last_column_get_a_line_each(ratings, choice, values):
    power = ratings.diag.power(effect=0.1, n_readers=6, n_cases=[100, 200, 400], **{choice: values})
    sizes = ratings.diag.sample_size(effect=0.2, n_readers=[6, 10], **{choice: values})
    for plans in (sizes, power):
        picture = Picture(plans.diag.plot())
        assert (picture.texts("legend-title"), picture.legend) == ([choice.capitalize()], [*map(str, values)])
    for value, (_, vertices) in zip(values, picture.panel.curves(), strict=True):
        assert vertices[:, 1] == pytest.approx(power.filter(**{choice: value})["power"].to_list(), abs=1e-6)
    assert f"{choice} {values[1]}" in Picture(power.filter(**{choice: values[1]}).diag.plot()).texts("title-text")[0]


def test_a_heat_map_is_grey_in_print(ratings):
    chart = ratings.filter(reader=1, modality="A").diag.confusion(threshold=3).diag.plot(style="print")
    fills = [cell["fill"] for cell in Picture(chart).panel.marks["rect"]]
    assert [len({*fill.removeprefix("rgb(").removesuffix(")").split(", ")}) for fill in fills] == [1] * 4
