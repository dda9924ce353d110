"""The sliders, the legend and the zoom of `style="explore"`, in a real browser with the network off."""

import re

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

import dfdiag
from tests.charts.picture import Picture


@pytest.fixture
def opened(browser):
    context, problems = browser.new_context(offline=True, viewport={"width": 1400, "height": 900}), []

    def open_chart(chart):
        page = context.new_page()
        page.on("pageerror", problems.append)
        page.set_content(chart.to_html(inline=True, embed_options={"renderer": "svg"}))
        page.wait_for_selector(".role-mark path", state="attached")
        return page

    yield open_chart
    context.close()
    assert problems == []


def scores(change=lambda score: score):
    ratings = dfdiag.simulate.ratings(n_readers=1, n_normal=120, n_diseased=60)
    return ratings.drop("reader").with_columns(score=change(pl.col("score")))


def slide(page, name, share):
    """Click a slider at a share of its length, and give the value that it took."""
    slider = page.locator(f"input[name={name}]")
    box = slider.bounding_box()
    slider.click(position={"x": share * box["width"], "y": box["height"] / 2})
    page.evaluate("new Promise(requestAnimationFrame)")
    return float(slider.input_value())


def lines(page, part):
    texts = page.locator(f"text[aria-roledescription='{part}']").all()
    return [text.locator("tspan").all_text_contents() or [text.text_content()] for text in texts]


@pytest.mark.parametrize(
    ("verb", "change", "direction"),
    [
        ("roc", lambda score: score.round(2), "higher"),
        ("roc", lambda score: (-score).round(1).cast(pl.Float32), "lower"),
        ("pr", lambda score: (4 * score).exp(), "higher"),
    ],
)
def test_the_sliders_show_what_confusion_gives(opened, verb, change, direction):
    ratings = scores(change)
    page = opened(getattr(ratings.diag, verb)(direction=direction).diag.plot(style="explore"))
    seen = set()
    for share in (0.3, 0.5, 0.65):
        slide(page, "threshold", share)
        prevalence = slide(page, "prevalence", share / 4)
        sign, threshold = re.fullmatch("Modality A: score (.) (.*)", lines(page, "heading")[0][0]).groups()
        assert sign == {"higher": "≥", "lower": "≤"}[direction]
        seen.add(threshold)
        at = float(threshold.replace("−", "-"))
        rows = ratings.diag.confusion(threshold=at, prevalence=prevalence, direction=direction).to_dicts()
        assert lines(page, "Diseased") == [["Diseased", f"{row['tp']:,}", f"{row['fn']:,}"] for row in rows]
        assert lines(page, "Not diseased") == [["Not diseased", f"{row['fp']:,}", f"{row['tn']:,}"] for row in rows]
        for (rates, values), row, point in zip(lines(page, "rates"), rows, points(page), strict=True):
            shown = [*map(float, re.findall(r"\d+\.?\d*", rates + " " + values))]
            expected = [row["sensitivity"], row["specificity"], 100 * prevalence, row["ppv"], row["npv"]]
            assert shown == pytest.approx(expected, abs=5.001e-4)
            place = row["fpr"], row["sensitivity"]
            place = place if verb == "roc" else (row["sensitivity"], row["tp"] / (row["tp"] + row["fp"]))
            assert point == pytest.approx(place, abs=1e-5)
    assert len(seen) == 3


def points(page):
    moves = [mark.get_attribute("transform") for mark in page.locator("path[aria-roledescription='point']").all()]
    places = [[*map(float, re.findall(r"-?[\d.]+", move))] for move in moves]
    return [((x / 320), 1 - y / 320) for x, y in places]


def test_the_legend_hides_a_curve_and_the_wheel_zooms(opened):
    page = opened(scores().diag.roc().diag.plot(style="explore"))
    headings, entry = (
        page.locator("text[aria-roledescription='heading']"),
        page.locator(".role-legend-label text").first,
    )
    drawn = page.locator(".role-mark.mark-line path")
    expect(drawn).to_have_count(3)
    entry.click(force=True)
    expect(headings).to_have_text([re.compile("Modality B")])
    expect(drawn).to_have_count(2)
    before = points(page)
    page.mouse.move(200, 200)
    page.mouse.wheel(0, -300)
    expect(page.locator(".role-axis-label text").first).not_to_have_text("0.0")
    zoomed = points(page)
    page.mouse.down()
    page.mouse.move(240, 200, steps=2)
    page.mouse.up()
    page.evaluate("new Promise(requestAnimationFrame)")
    assert before != zoomed
    assert np.subtract(points(page), zoomed)[0] == pytest.approx([40 / 320, 0], abs=0.01)
    entry.click(force=True)
    expect(headings).to_have_count(2)


def test_each_panel_has_its_own_figures(ratings, backend):
    picture = Picture(backend(ratings).diag.roc().diag.plot(style="explore"))
    for reader, panel in enumerate(picture.panels, 1):
        rows = ratings.filter(reader=reader).diag.confusion(threshold=3).to_dicts()
        assert [word for word in panel.words if word.startswith("Diseased")] == [
            "Diseased\n{tp}\n{fn}".format(**row) for row in rows
        ]
    assert len(picture.panels) == 3


def test_tiny_scores_show_their_threshold(ratings):
    tiny = ratings.filter(reader=1, modality="A").with_columns(score=1e-30 * pl.col("score"))
    heading = Picture(tiny.diag.roc().diag.plot(style="explore")).panel.words[0]
    assert float(heading.split()[-1]) in tiny["score"].to_list()


def test_a_curve_gets_only_the_sliders_that_it_can_answer(ratings, findings):
    def sliders(curve):
        chart = curve.diag.plot(style="explore")
        assert Picture(chart).panels[0].curves()
        return [param["name"] for param in chart.to_dict()["params"] if "select" not in param]

    assert sliders(findings.diag.froc()) == sliders(findings.diag.afroc()) == ["threshold"]
    assert sliders(ratings.diag.roc().diag.average()) == []
    with pytest.raises(dfdiag.InputError, match="whole curves"):
        ratings.diag.auc().diag.plot(style="explore")
