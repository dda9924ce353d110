from itertools import groupby

import numpy as np
import polars as pl
import pytest

import dfdiag
from tests.charts.picture import Picture
from tests.support import only


def written(row):
    between = " to " if row["ci_low"] < 0 else "–"
    return f"{row['estimate']:.3f} ({row['ci_low']:.3f}{between}{row['ci_high']:.3f})".replace("-", "−")


def lines(panel):
    """Read a panel's text as a table, from the top."""
    items = sorted(panel.marks["text"], key=lambda item: (item["y"], item["x"]))
    return [[item["text"] for item in line] for _, line in groupby(items, lambda item: item["y"])]


def line_labels(picture):
    return [label.strip() for label in picture.texts("axis-label") if any(letter.isalpha() for letter in label)]


def vertical_rules(panel, *, dashed):
    rules = [rule for rule in panel.marks["rule"] if rule.get("x2") in (None, rule["x"])]
    return [rule["x"] for rule in rules if bool(rule.get("strokeDash")) == dashed]


def value_at(panel, pixel, row):
    """Read the axis off a panel's first interval."""
    rule = next(rule for rule in panel.marks["rule"] if rule.get("x2") not in (None, rule["x"]))
    return row["ci_low"] + (pixel - rule["x"]) / (rule["x2"] - rule["x"]) * (row["ci_high"] - row["ci_low"])


def test_estimates_have_a_line_each_in_the_frames_order_under_their_first_key(ratings, backend):
    table = ratings.diag.auc().reverse()
    rows, picture = table.to_dicts(), Picture(backend(table).diag.plot())
    panel = picture.panel
    assert line_labels(picture) == [
        name for one in "BA" for name in (f"Modality {one}", "reader 3", "reader 2", "reader 1")
    ]
    assert lines(panel) == [["Cases (+/−)", "AUC (95% CI)"], *(["20/30", written(row)] for row in rows)]
    drawn = [value_at(panel, square["x"], rows[0]) for square in panel.marks["symbol"]]
    assert drawn == pytest.approx([row["estimate"] for row in rows])


@pytest.mark.parametrize(("low", "rules"), [(0.45, [0.5]), (0.55, [0.5]), (0.85, [])])
def test_an_areas_axis_reaches_chance_only_if_that_is_near(low, rules):
    row = {"metric": "auc", "estimate": 0.9, "ci_low": low, "ci_high": 0.95}
    panel = Picture(pl.DataFrame([row]).diag.plot()).panel
    assert [value_at(panel, x, row) for x in vertical_rules(panel, dashed=False)] == pytest.approx(rules)
    assert min(rule["at"][0] for rule in panel.marks["rule"]) < 0.1


def test_sensitivity_and_specificity_share_their_rows(ratings):
    table = ratings.filter(reader=1).diag.metrics(
        metric=["specificity", "auc", "sensitivity"], threshold=3, goal={"sensitivity": 0.5}
    )
    chart = table.diag.plot()
    picture = Picture(chart)
    assert [len(row.hconcat) for row in chart.vconcat] == [2, 1]
    assert picture.texts("axis-title") == ["Sensitivity", "Specificity", "AUC"]
    assert line_labels(picture) == ["modality A", "modality B"] * 2
    assert "Specificity and sensitivity: threshold 3" in picture.texts("title-text")[0]
    left, right = ([square["y"] for square in panel.marks["symbol"]] for panel in picture.panels[:2])
    assert left == right


def test_rates_of_different_groups_do_not_share_rows(ratings):
    table = ratings.diag.metrics(metric=["sensitivity", "specificity"], threshold=3)
    assert "hconcat" in table.diag.plot().to_dict()
    assert "hconcat" not in table[1:].diag.plot().to_json()


def test_each_metric_has_its_own_axis_and_ratios_a_logarithmic_one(ratings, backend):
    table = ratings.filter(reader=1).diag.metrics(metric=["sensitivity", "odds_ratio"], threshold=3)
    picture = Picture(backend(table).diag.plot())
    assert picture.texts("axis-title") == ["Sensitivity", "Odds ratio"]
    interval, square = picture.panels[1].marks["rule"][1], picture.panels[1].marks["symbol"][0]
    low, estimate, high = table.filter(metric="odds_ratio").select(pl.col("ci_low", "estimate", "ci_high").log()).row(0)
    along = (square["x"] - interval["x"]) / (interval["x2"] - interval["x"])
    assert along == pytest.approx((estimate - low) / (high - low))


@pytest.mark.parametrize(("options", "side"), [({}, -1), ({"metric": "fpr", "threshold": 3}, 1)])
def test_a_test_table_shows_the_null_and_the_margin_on_the_worse_side(ratings, backend, options, side):
    table = ratings.diag.mrmc(reference="A", margin=0.05, **options)
    picture, row = Picture(backend(table).diag.plot()), only(table, kind="difference")
    assert line_labels(picture) == ["A", "B", "B − A"]
    panel = picture.panels[1]
    verdict = "non-inferior" if row["noninferior"] else "non-inferiority not shown"
    assert {"margin", written(row), f"one-sided p = {row['p_noninferior']:.3f}, {verdict}"} <= {*panel.words}
    rules = [*vertical_rules(panel, dashed=False), *vertical_rules(panel, dashed=True)]
    assert [value_at(panel, x, row) for x in rules] == pytest.approx([0, side * 0.05])


def test_three_modalities_add_the_joint_test():
    table = dfdiag.simulate.ratings(auc=(0.8, 0.8, 0.82)).diag.mrmc()
    picture = Picture(table.diag.plot())
    assert line_labels(picture)[3:] == ["A − B", "A − C", "B − C", "All equal"]
    assert picture.panels[1].words[-1] == f"p = {only(table, kind='global')['p_value']:.3f}"


@pytest.mark.filterwarnings("ignore:.*two readers are taken as random")
def test_a_numbered_algorithm_is_not_called_a_modality(ratings):
    picture = Picture(ratings.filter(modality="A").diag.standalone(algorithm=1).diag.plot())
    assert line_labels(picture) == ["algorithm 1", "readers", "algorithm 1 − readers"]


def test_a_regression_keeps_its_intercept_apart(findings, backend):
    table = findings.diag.regress("modality")
    picture = Picture(backend(table).diag.plot())
    assert line_labels(picture) == ["Intercept", "modality B"]
    assert written(only(table, term="Intercept")) in picture.panels[0].words
    assert [len(vertical_rules(panel, dashed=False)) for panel in picture.panels] == [0, 1]


def test_variance_components_show_negative_values(backend):
    names, values = ["var", "cov1", "cov2", "cov3", "var_reader", "var_reader_modality"], [8, 4, 3, 2, 15, -2]
    picture = Picture(
        backend({"metric": ["auc"]} | {n: [v / 1e4] for n, v in zip(names, values, strict=True)}).diag.plot()
    )
    assert line_labels(picture)[::5] == ["Variance over cases", "Readers by modality"]
    assert picture.panel.words[1:] == ["0.00080", "0.00040", "0.00030", "0.00020", "0.00150", "−0.00020"]


def test_undefined_infinite_and_unconverged_values_are_written_out(backend):
    table = {
        "site": ["a", "b", "c"],
        "metric": ["lr_positive"] * 3,
        "estimate": [None, np.inf, 2.0],
        "ci_low": [None, 3.0, None],
        "ci_high": [None, np.inf, None],
        "converged": [True, True, False],
    }
    panel = Picture(backend(table).diag.plot()).panel
    assert lines(panel)[1:] == [["undefined"], ["∞ (3.000–∞)"], ["2.000", "not converged"]]
    assert [item["shape"] for item in panel.marks["symbol"]] == ["square", "triangle-right"]


def test_facets_of_one_metric_share_their_range(ratings):
    areas = ratings.diag.roc().diag.area().with_columns(estimate=pl.col("reader") / 4)
    panels = Picture(areas.diag.plot(facet="reader")).panels
    assert [panel.header for panel in panels] == ["Reader 1", "Reader 2", "Reader 3"]
    left, middle, right = (panel.marks["symbol"][0]["x"] for panel in panels)
    assert middle - left == pytest.approx(right - middle)
    assert left < middle


def test_without_a_margin_the_p_value_is_two_sided(ratings):
    table = ratings.diag.mrmc()
    row = only(table, kind="difference")
    assert lines(Picture(table.diag.plot()).panels[1])[1] == ["50", written(row), f"p = {row['p_value']:.3f}"]


def test_only_zero_prints_as_zero_and_has_no_sign(backend):
    table = {"metric": ["youden"], "estimate": [-1e-5], "ci_low": [-0.2], "ci_high": [-0.0]}
    assert Picture(backend(table).diag.plot()).panel.words[1:] == ["−0.00001 (−0.200 to 0.000)"]


def test_a_goal_is_a_dashed_line(ratings):
    table = ratings.filter(reader=1, modality="A").diag.auc(goal=0.7)
    panel = Picture(table.diag.plot()).panel
    assert [value_at(panel, x, table.row(0, named=True)) for x in vertical_rules(panel, dashed=True)] == pytest.approx(
        [0.7]
    )


def test_subgroups_show_the_p_of_interaction(ratings):
    table = (
        ratings.filter(reader=1, modality="A")
        .drop("modality")
        .with_columns(sex=pl.col("case") % 2)
        .diag.compare(modality="sex")
    )
    picture = Picture(table.diag.plot())
    assert f"p for interaction = {only(table, kind='global')['p_value']:.3f}" in picture.panels[0].words


def test_a_modality_s_own_threshold_stands_beside_its_name(ratings):
    asked = {"metric": ["auc", "sensitivity"], "threshold": {"A": 3, "B": 4}}
    labels = line_labels(Picture(ratings.diag.metrics(**asked, by=["modality", "reader"]).diag.plot()))
    assert [label for label in labels if "threshold" in label] == ["Modality A, threshold 3", "Modality B, threshold 4"]
    compared = Picture(ratings.filter(reader=1).diag.compare(**asked).diag.plot())
    assert compared.texts("title-text") == ["Sensitivity: threshold 3 (A) and 4 (B)"]


def test_a_value_that_starts_with_its_column_s_name_is_not_named_twice(ratings):
    named = ratings.filter(modality="A").drop("modality").with_columns(reader=pl.format("Reader {}", "reader"))
    assert line_labels(Picture(named.diag.auc().diag.plot()))[:2] == ["Reader 1", "Reader 2"]


def test_xlim_zooms_the_estimates_and_marks_what_it_cuts(ratings):
    test = ratings.filter(reader=1).diag.compare()
    low, high = sorted(test["estimate"][:2])
    start = (low + high) / 2
    sides, difference = Picture(test.diag.plot(xlim=(start, 1))).panels
    drawn = sorted((item["shape"], item["at"][0]) for item in sides.marks["symbol"])
    assert drawn == [("square", pytest.approx((high - start) / (1 - start), abs=1e-6)), *[("triangle-left", 0)] * 2]
    assert difference.marks == Picture(test.diag.plot()).panels[1].marks
    with pytest.raises(dfdiag.InputError, match="log axis"):
        ratings.diag.metrics(metric="lr_positive", threshold=2).diag.plot(xlim=(0, 5))
