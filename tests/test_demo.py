"""The demo, run as a lone copied file, and its page in a real browser."""

import json
import re
import runpy
import shutil
import subprocess
import sys
import warnings
from pathlib import Path

import polars as pl
import pytest
from playwright.sync_api import expect

import dfdiag

DEMO = Path(__file__).parents[1] / "examples" / "reader_study.py"
TITLES = ["FROC by reader", "AFROC by reader", "Average AFROC per modality"]
MARKUP = "</script><img src=x onerror=\"document.title='run'\">"
pytestmark = pytest.mark.filterwarnings("ignore:.*(two readers are taken as random|reaches 0 or 1)")


@pytest.fixture
def demo(tmp_path, monkeypatch, capsys):
    """Runs the demo in an empty folder, and gives what it printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(warnings, "formatwarning", warnings.formatwarning)  # the demo sets its own

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["reader_study.py", *map(str, arguments)])
        runpy.run_path(str(DEMO), run_name="__main__")
        return capsys.readouterr().out

    return run


def write_study(change=lambda marks: marks):
    marks, truth = dfdiag.simulate.marks(n_readers=2, n_normal=20, n_diseased=20, levels=5)
    change(marks).write_csv("marks.csv")
    truth.write_csv("truth.csv")
    return marks.diag.match(truth)


@pytest.fixture
def opened(browser):
    """Opens a file with the network off, and fails on any request or script error."""
    context, problems = browser.new_context(offline=True, viewport={"width": 1400, "height": 1200}), []

    def open_page(path):
        page = context.new_page()
        page.on("pageerror", problems.append)
        page.on("console", lambda message: message.type != "error" or problems.append(message.text))
        page.on("request", lambda request: request.url == path.as_uri() or problems.append(request.url))
        page.goto(path.as_uri())
        page.wait_for_selector(".role-mark path", state="attached")
        return page

    yield open_page
    context.close()
    assert problems == []


def tooltip(page):
    """Point at a marked point of the first curve, and read its tooltip as a dict."""
    page.locator(".role-mark.mark-symbol path").nth(2).hover(force=True)
    box = page.locator("#vg-tooltip-element")
    expect(box).to_be_visible()
    cells = [text.replace("\u2060", "") for text in box.locator("td").all_text_contents()]
    return dict(zip((name.removesuffix(":") for name in cells[::2]), cells[1::2], strict=True))


def test_with_no_arguments_and_no_extras_it_analyses_a_simulated_study(tmp_path):
    shutil.copy(DEMO, tmp_path)
    script = "import runpy, sys; sys.modules['docx'] = None; runpy.run_path('reader_study.py', run_name='__main__')"
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    marks, truth = dfdiag.simulate.marks()
    assert done.stdout.startswith("A simulated study")
    assert f"{marks.diag.match(truth).diag.mrmc()['p_value'][2]:.4f}" in done.stdout
    assert "modality[T.B]" in done.stdout
    assert done.stdout.endswith("reader_study_report.html.\n")
    assert done.stderr == ""
    page = (tmp_path / "reader_study.html").read_text()
    assert all(f"{title} (simulated study)" in page for title in TITLES)
    assert "<h1>A reader study (simulated study)</h1>" in (tmp_path / "reader_study_report.html").read_text("utf-8")


def test_it_reports_the_known_areas_of_a_real_study(demo, reference):
    printed = demo(reference("studies/tony/marks.csv"), reference("studies/tony/truth.csv"), "--output", "tony.html")
    assert re.search(r"modality +\| BT .* 0\.8089 ", printed)
    assert re.search(r"modality +\| DM .* 0\.7060 ", printed)
    assert "0.103 (0.038–0.167)" in Path("tony_table.html").read_text(encoding="utf-8")
    report = Path("tony_report.html").read_text(encoding="utf-8")
    assert "0.038–0.167" in report
    assert "simulated" not in printed + report + Path("tony.html").read_text()


@pytest.mark.parametrize(
    ("kept", "dropped"),
    [
        ({"reader": 1}, []),
        ({"modality": "A"}, []),
        ({"modality": "A"}, ["modality"]),
        ({"reader": 1}, ["reader"]),
        ({"modality": "A", "reader": 1}, ["modality", "reader"]),
    ],
)
def test_it_copes_with_one_reader_or_modality(demo, kept, dropped):
    findings = write_study(lambda marks: marks.filter(**kept).drop(dropped))
    printed = demo("marks.csv", "truth.csv")
    assert all(f"{area:.4f}" in printed for area in findings.filter(**kept).diag.auc()["estimate"])
    assert ("readers fixed" in printed) == ("reader" in kept)
    assert "Intercept" in printed
    assert all(title in Path("reader_study.html").read_text() for title in TITLES)
    assert "<h2>Methods</h2>" in Path("reader_study_report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.csv", "truth.csv"], "absent.csv"),
        (["truth.csv", "truth.csv"], "score"),
        (["binary.csv", "truth.csv"], "binary.csv"),
        (["marks.csv", "truth.csv", "--output", "absent/page.html"], "page.html"),
    ],
)
def test_bad_files_end_in_one_line(demo, arguments, message):
    write_study()
    Path("binary.csv").write_bytes(bytes(range(256)))
    with pytest.raises(SystemExit, match=rf"\Aerror: [^\n]*{message}[^\n]*\Z"):
        demo(*arguments)


def test_it_never_overwrites_the_study(demo):
    write_study()
    with pytest.raises(SystemExit, match="2"):
        demo("marks.csv", "truth.csv", "--output", "truth.csv")
    assert Path("truth.csv").read_text().startswith("case,")


def test_the_page_draws_offline_with_tooltips_and_markup_as_text(demo, opened, tmp_path):
    findings = write_study(lambda marks: marks.with_columns(pl.col("modality").replace("A", MARKUP)))
    demo("marks.csv", "truth.csv")
    page = opened(tmp_path / "reader_study.html")
    texts = [text.replace("\u2060", "") for text in page.locator("svg text").all_text_contents()]
    assert [text for text in texts if text in TITLES] == TITLES
    assert MARKUP in texts
    assert "<img" not in (tmp_path / "reader_study_table.html").read_text(encoding="utf-8")
    # Four FROC curves, four AFROC curves with their closing lines, and two averages over four readings.
    assert page.locator(".role-mark.mark-line path").count() == 4 + 8 + 6
    shown = tooltip(page)
    modality = "A" if shown["modality"] == MARKUP else shown["modality"]
    point = findings.diag.froc().filter(modality=modality, reader=1, threshold=int(shown["threshold"]))
    assert (int(shown["tp"]), int(shown["fp"])) == point.select("tp", "fp").row(0)
    assert (page.locator("img").count(), page.title()) == (0, "")


@pytest.mark.parametrize("name", ["image", "a.b[0]: \"q\" 'r' \\ <b>"])
def test_a_tooltip_shows_any_column_name_as_text(opened, tmp_path, name):
    ratings = pl.DataFrame({name: MARKUP, "truth": [0, 0, 1, 0, 1, 1], "score": [1, 2, 2, 3, 4, 5]})
    ratings.diag.roc(by=name).diag.plot().save(tmp_path / "roc.html", inline=True, embed_options={"renderer": "svg"})
    page = opened(tmp_path / "roc.html")
    assert tooltip(page)[name] == MARKUP
    assert page.locator("img").count() == 0


@pytest.mark.parametrize("style", ["screen", "print"])
def test_every_chart_of_the_gallery_draws_with_no_error(opened, tmp_path, style):
    charts = runpy.run_path(str(DEMO.with_name("gallery.py")))["charts"](style)
    next(iter(charts.values())).save(tmp_path / "first.html", inline=True, embed_options={"renderer": "svg"})
    page = opened(tmp_path / "first.html")
    for name, chart in charts.items():
        page.evaluate("async spec => { await vegaEmbed('#vis', spec, {renderer: 'svg'}) }", json.loads(chart.to_json()))
        assert page.locator(".role-mark path").count(), name
