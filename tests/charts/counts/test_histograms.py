"""Each class's histogram of scores."""

import numpy as np
import polars as pl
import pytest

import dfdiag
from dfdiag import InputError
from tests.charts.picture import Picture
from tests.support import close

RATED = pl.DataFrame({"truth": [0, 0, 0, 0, 1, 1], "score": [1, 1, 1, 2, 2, 4]})
SCORED = dfdiag.simulate.ratings(n_readers=1, n_normal=20_000, n_diseased=20).drop("reader")
ONE = SCORED.filter(modality="A").drop("modality")


def bars(chart, series):
    rows = chart.data["values"]
    return pl.DataFrame([row for row in rows if row["role"] in ("bar", "bin") and row["series"] == series])


def test_ratings_have_a_bar_each_as_a_share_of_their_class(backend):
    chart = backend(RATED).diag.plot()
    assert bars(chart, "Negative").select("span", "y").rows() == [("1", 0.75), ("2", 0.25), ("4", 0)]
    assert bars(chart, "Positive")["y"].to_list() == [0, 0.5, 0.5]
    assert Picture(chart).legend == ["Positive (n = 2)", "Negative (n = 4)"]


@pytest.mark.parametrize("convert", [pl.DataFrame.clone, pl.DataFrame.lazy])
def test_the_bins_count_every_case_and_a_rare_class_stays_visible(convert):
    chart = convert(ONE).diag.plot()
    for truth, name in enumerate(["Negative", "Positive"]):
        drawn, scores = bars(chart, name), ONE.filter(pl.col("truth") == truth)["score"].to_numpy()
        close(drawn["y"], [((scores >= a) & (scores < b)).mean() for a, b in drawn.select("x", "x_end").rows()])
        assert drawn["y"].sum() == pytest.approx(1)
    assert len(chart.to_json()) < 30_000


def test_own_names_labels_and_groups(backend):
    own = RATED.select(
        biopsy=pl.col("truth").replace_strict({0: "benign", 1: "cancer"}), grade="score", site=pl.Series([*"aaabab"])
    )
    picture = Picture(backend(own).diag.plot(truth="biopsy", score="grade", positive="cancer", by="site"))
    assert picture.legend == ["cancer", "benign"] and "Grade" in picture.texts("axis-title")
    assert [panel.words for panel in picture.panels] == [[f"cancer: n = 1\nbenign: n = {n}"] for n in (3, 1)]


def test_categories_keep_their_order_whatever_the_direction():
    grades = ["none", "mild", "unused", "severe"]
    named = RATED.with_columns(pl.Series("score", grades, pl.Enum(grades)).gather(RATED["score"] - 1))
    chart = named.diag.plot(direction="lower")
    assert bars(chart, "Positive").select("span", "y").rows() == [*zip(grades, [0, 0.5, 0, 0.5], strict=True)]


def test_a_weight_counts_cases():
    counted = RATED.group_by("truth", "score").len()
    assert counted.diag.plot(weight="len").data == RATED.diag.plot().data


def test_far_and_infinite_scores_are_counted_above_the_chart():
    far = pl.concat(
        [ONE.select("truth", "score"), ONE.select("truth").head(2).with_columns(score=np.array([1e6, np.inf]))]
    )
    chart = far.diag.plot()
    drawn = sum(bars(chart, name)["count"].str.replace(",", "").cast(int).sum() for name in ("Positive", "Negative"))
    assert Picture(chart).texts("title-text") == [f"Not shown: {far.height - drawn} scores beyond the axis"]
    assert bars(chart, "Negative")["x_end"].max() < 10


def test_markers_on_different_scales_get_their_own_axes():
    both = ONE.with_columns(other=1000 + 100 * pl.col("score")).diag.plot(score=["score", "other"])
    assert both.resolve.scale.x == "independent"
    assert "resolve" not in SCORED.diag.plot().to_dict()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: RATED.diag.plot(color="truth"), "colours are the classes"),
        (lambda: ONE.diag.plot(scale="log2"), "above 0"),
        (lambda: RATED.diag.plot(points=True), "points="),
        (lambda: RATED.diag.roc().diag.plot(by="curve"), "by= is for ratings"),
        (lambda: RATED.rename({"truth": "y"}).diag.plot(), "truth="),
    ],
)
def test_refusals(call, message):
    with pytest.raises(InputError, match=message):
        call()
