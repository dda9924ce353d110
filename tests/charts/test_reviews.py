"""A review's figures and its table."""

import io

import numpy as np
import polars as pl
import pytest
from scipy import special, stats

from dfdiag import InputError, InterpretationWarning, UndefinedWarning
from tests.charts.picture import Picture
from tests.simulations.terms.reviews import draw
from tests.support import allowing, close, only, same

TABLES = draw(12, 0.85, 0.8, reviews=1, seed=3).drop("review")
TESTS = draw(10, 0.85, 0.8, reviews=1, tests=2).drop("review").rename({"modality": "test"})


def drawn(chart, role):
    return pl.DataFrame([row for row in chart.data["values"] if row["role"] == role])


def saved(frame):
    return pl.read_csv(io.StringIO(frame.write_csv()))


def test_the_tables_of_studies_are_paired_forests(backend):
    chart = backend(TABLES.rename(str.upper)).diag.plot()
    panels = Picture(chart).panels
    for panel, metric, cells in zip(panels, ["sensitivity", "specificity"], [("tp", "fn"), ("tn", "fp")], strict=True):
        assert panel.words[:3] == [*map(str.upper, cells), f"{metric.title()} (95% CI)"]
        assert panel.words[3:5] == [*map(str, TABLES.select(cells).row(0))]
        rates = TABLES.diag.metrics(metric=metric)
        close([item["at"][0] for item in panel.marks["symbol"]], rates["estimate"], 1e-6)
        close([item["at"][0] for item in panel.marks["rule"]], rates["ci_low"], 1e-6)


def test_other_keys_head_sections_of_the_forests():
    assert {"Test 0", "Test 1"} <= {*Picture(TESTS.diag.plot()).texts("axis-label")}
    assert len(Picture(TESTS.diag.plot(style="print")).panels) == 2


def test_tables_that_are_arranged_or_clustered_stay_heat_maps():
    for chart in (TABLES.diag.plot(facet="study"), TABLES.with_columns(clustered=True).diag.plot()):
        assert "facet" in chart.to_dict()


@pytest.mark.parametrize("interval", ["penalized", "wald"])
def test_the_regions_have_the_radii_of_their_level(interval):
    pooled = TABLES.diag.pool(level=0.9, interval=interval)
    row, chart = pooled.row(0, named=True), saved(pooled).diag.plot(individual=TABLES)
    errors, sds = (np.array([row[f"{of}_sensitivity"], row[f"{of}_specificity"]]) for of in ("se_logit", "sd"))
    means = np.where(np.eye(2), errors**2, row["cov_means"])
    between = np.outer(sds, sds) * np.where(np.eye(2), 1, row["correlation"])
    for role, matrix, df in (("confidence", means, 11), ("prediction", means + between, 10)):
        x, y = drawn(chart, role).select("x", "y").to_numpy().T
        offsets = special.logit([y, 1 - x]).T - [row["logit_sensitivity"], row["logit_specificity"]]
        squared = stats.chi2.ppf(0.9, 2) if interval == "wald" else 2 * 11 / df * stats.f.ppf(0.9, 2, df)
        close((offsets @ np.linalg.inv(matrix) * offsets).sum(axis=1), np.full(len(x), squared), 5e-3)
    close(drawn(chart, "study")["y"], TABLES["tp"] / (TABLES["tp"] + TABLES["fn"]))
    close(drawn(chart, "summary")["y"], [row["estimate"]])
    assert "Dashed: 90% prediction region" in Picture(chart).texts("title-text")[0]


@pytest.mark.parametrize("style", ["screen", "print"])
def test_compared_tests_each_get_their_own_studies(style, backend):
    chart = backend(TESTS).diag.pool(modality="test").diag.plot(individual=backend(TESTS), style=style)
    assert Picture(chart).legend == ["0", "1"]
    assert drawn(chart, "study")["series"].to_list() == TESTS["test"].cast(str).to_list()
    with pytest.raises(InputError, match="lacks the keys 'test'"):
        TESTS.diag.pool(modality="test").diag.plot(individual=TESTS.drop("test"))


def test_two_studies_have_no_region():
    with pytest.warns(InterpretationWarning):
        chart = TABLES.head(2).diag.pool().diag.plot()
    assert {row["role"] for row in chart.data["values"]} == {"chance", "summary", "curve"}


def test_rows_with_no_fit_of_both_rates_are_a_forest():
    one_class = TABLES.with_columns(pl.col("fp", "tn") * 0)
    with allowing(UndefinedWarning):
        assert "Sensitivity" in Picture(one_class.diag.pool().diag.plot(individual=one_class)).texts("axis-title")
    differences = TESTS.diag.pool(modality="test").filter(kind="difference")
    assert "Difference in sensitivity" in Picture(differences.diag.plot()).texts("axis-title")


def test_the_curve_is_a_line_that_takes_points():
    curve = TABLES.diag.pool().diag.curve()
    panel = Picture(saved(curve).diag.plot() + curve.diag.at(fpr=0.2).diag.plot()).panel
    assert (len(panel.curves()), len(panel.points)) == (1, 1)
    with pytest.raises(InputError, match=r"Leave out curve\(\)"):
        curve.diag.plot(individual=TABLES)


def test_the_funnel_draws_the_tested_line(backend):
    test = TABLES.diag.asymmetry()
    chart = backend(saved(test)).diag.plot(individual=backend(TABLES))
    line = drawn(chart, "line")
    close(np.diff(np.log(line["x"])) / np.diff(line["y"]), test["estimate"], 1e-9)
    assert Picture(chart).panel.words == [f"p = {test['p_value'].item():.3f}"]
    with pytest.raises(InputError, match="tables that were tested"):
        test.diag.plot(individual=TABLES.head(8))


def test_the_table_has_the_prediction_and_the_studies():
    pooled = TABLES.diag.pool(metric="sensitivity")
    row = only(pooled)
    assert only(pooled.diag.table()) == {
        "Sensitivity (95% CI)": "{estimate:.3f} ({ci_low:.3f}–{ci_high:.3f})".format(**row),
        "prediction interval": "{prediction_low:.3f}–{prediction_high:.3f}".format(**row),
        "studies": "12",
    }
    for result in (TESTS.diag.pool(modality="test"), TESTS.diag.asymmetry()):
        same(saved(result).diag.table(), result.diag.table())
