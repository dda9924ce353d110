"""What holds for every chart: it comes from the frame alone, keeps labels as text, and refuses bad requests."""

import io
import re
import runpy
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import altair as alt
import pandas as pd
import polars as pl
import pytest
import vl_convert

import dfdiag
from tests.charts.picture import JOINER, Picture

RESULTS = {
    "roc": lambda ratings, findings: ratings.diag.roc(),
    "average": lambda ratings, findings: findings.diag.afroc().diag.average(),
    "froc": lambda ratings, findings: findings.diag.froc(),
    "fit": lambda ratings, findings: ratings.filter(reader=1).diag.fit(),
    "smooth": lambda ratings, findings: ratings.filter(reader=1).diag.fit().diag.curve(),
    "at": lambda ratings, findings: ratings.diag.roc().diag.at(fpr=0.123),
    "cutoff": lambda ratings, findings: ratings.diag.roc().diag.cutoff(),
    "confusion": lambda ratings, findings: ratings.diag.confusion(threshold=[2, 3]),
    "metrics": lambda ratings, findings: ratings.diag.metrics(metric=["auc", "ppv"], threshold=3),
    "compare": lambda ratings, findings: ratings.diag.compare(by="reader", reference="A", margin=0.1),
    "standalone": lambda ratings, findings: ratings.filter(modality="A").diag.standalone(algorithm=1, readers="fixed"),
    "regress": lambda ratings, findings: findings.diag.regress("modality"),
    "variance": lambda ratings, findings: ratings.diag.variance_components(),
    "sample_size": lambda ratings, findings: ratings.diag.sample_size(effect=0.1, n_readers=[5, 9]),
    "findings": lambda ratings, findings: findings,
}
MARKUP = ["</script><img src=x>", "<!--<script>", "a.b[0]: \"q\" 'r' \\"]


@pytest.mark.parametrize("name", RESULTS)
def test_a_result_read_back_from_csv_draws_the_same(ratings, findings, name):
    result = RESULTS[name](ratings, findings)
    saved = result.write_csv().encode()
    fresh, *read_back = (
        frame.diag.plot().to_dict(validate=frame is result)
        for frame in (
            result,
            pl.read_csv(io.BytesIO(saved)),
            pd.read_csv(io.BytesIO(saved), engine="pyarrow"),
        )
    )
    assert read_back == [fresh, fresh]


@pytest.mark.parametrize("label", MARKUP)
@pytest.mark.parametrize("verb", ["roc", "auc", "confusion"])
def test_labels_and_column_names_stay_text(ratings, label, verb, tmp_path):
    renamed = ratings.filter(reader=1).select("truth", "score", pl.col("modality").replace("A", label).alias(label))
    result = getattr(renamed.diag, verb)(by=label, **({"threshold": 3} if verb == "confusion" else {}))
    chart = result.diag.plot(title=label)
    plain = alt.hconcat(chart)
    plain.save(tmp_path / "chart.html")
    notebook = chart._repr_mimebundle_()["text/html"]
    for page in (chart.to_html(), (tmp_path / "chart.html").read_text(), notebook):
        assert "<img" not in page
        assert "<!--" not in page
        assert page.count("</script") == page.count("<script")
    picture = Picture(chart)
    shown = [text for role in ("legend-label", "axis-label", "title-text") for text in picture.texts(role)]
    assert label in [text.split("\n")[0] for text in shown]
    assert any(text.startswith(f"{label} (AUC") or text.lower() == f"{label} {label}".lower() for text in shown)


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("CT\x0bscan\n2", "CT scan 2"),
        ("a\x00\x1b\uffff", r"a\x00\x1b\uffff"),
        ('C:\\users\\"x"\\', 'C:\\users\\"x"\\'),
        ("constructor", "constructor"),
        ("__proto__", "__proto__"),
    ],
)
def test_any_text_is_drawn_in_every_place(ratings, findings, typed, shown):
    def renamed(frame):
        return frame.with_columns(pl.col("modality").replace("A", typed)).rename({"modality": typed})

    two = ratings.filter(pl.col("reader") < 3)
    roc, tests = (
        renamed(two.diag.roc()),
        ratings.diag.mrmc().with_columns(pl.col("modality", "versus").replace("A", typed)),
    )
    charts = [
        roc.diag.plot(color=typed, title=typed) + roc.diag.cutoff().diag.plot(),
        roc.diag.plot(facet=typed),
        roc.diag.plot(color=[], facet="reader", dash=typed),
        roc.filter(roc[typed] == typed).diag.plot() + roc.diag.cutoff().diag.plot(),
        renamed(two.diag.auc()).with_columns(metric=pl.lit(typed)).diag.plot(color=typed),
        renamed(two.diag.confusion(threshold=[2, 3])).diag.plot(color=typed),
        renamed(two.diag.confusion(threshold=3)).diag.plot(),
        renamed(findings.filter(reader=1)).diag.plot(),
        tests.diag.plot(),
    ]
    for chart in charts:
        # An SVG that is not well formed would abort the interpreter on its way to a PNG.
        page = ElementTree.fromstring(vl_convert.vegalite_to_svg(chart.to_dict(validate=False)))
        assert shown in "".join(page.itertext())
        assert "\\\\" not in "".join(page.itertext())
        assert any("role-mark" in group.get("class", "") and len(group) for group in page.iter())


def test_ordinary_comparisons_in_labels_are_left_exactly_as_typed(ratings):
    roc = ratings.filter(reader=1).with_columns(pl.col("modality").replace("A", "<5 mm")).diag.roc()
    assert JOINER not in roc.diag.plot().to_json(ensure_ascii=False)


@pytest.mark.parametrize(("suffix", "start"), [("png", b"\x89PNG"), ("svg", b"<svg"), ("pdf", b"%PDF")])
def test_export(ratings, tmp_path, suffix, start):
    ratings.filter(reader=1).diag.roc().diag.plot().save(tmp_path / f"roc.{suffix}")
    assert (tmp_path / f"roc.{suffix}").read_bytes().startswith(start)


def test_a_chart_can_be_restyled(ratings):
    chart = ratings.filter(reader=1).diag.roc().diag.plot()
    colors = alt.Color("series:N", scale=alt.Scale(range=["red", "green"]))
    picture = Picture(chart.encode(color=colors, x=alt.X("x:Q", title="FPF")).configure_axis(grid=False))
    assert [color for color, _ in picture.panel.curves()] == ["red", "green"]
    assert "FPF" in picture.texts("axis-title")


def test_charts_side_by_side_give_a_modality_the_same_colour(ratings):
    left, right = (ratings.filter(reader=reader).diag.roc().diag.plot() for reader in (1, 2))
    first, second = ([color for color, _ in panel.curves()] for panel in Picture(left | right).panels)
    assert first == second


def test_altair_loads_on_first_use_and_keeps_its_settings():
    script = """
import sys, dfdiag
assert "altair" not in sys.modules
import altair as alt
def settings():
    return [(registry.active, dict(registry.options)) for registry in (alt.data_transformers, alt.renderers, alt.theme)]
before = settings()
rows = dfdiag.simulate.ratings(n_readers=10, n_normal=200, n_diseased=200).diag.roc().diag.plot().to_dict()["datasets"]
print(settings() == before, len(*rows.values()) > 0)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["True", "True"]


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda r, f: r.drop("truth").diag.plot(), "truth= and score="),
        (lambda r, f: r.diag.roc().clear().diag.plot(), "no rows"),
        (lambda r, f: r.diag.roc().diag.plot(color="site"), "color='site' is not a key.*'modality', 'reader'"),
        (lambda r, f: r.diag.roc().drop("reader").diag.plot(), "several curves"),
        (lambda r, f: r.diag.roc().filter(pl.col("fpr") < 0.5).diag.plot(), "does not end.*points=True"),
        (lambda r, f: r.diag.roc().diag.plot(scale="log2"), "for FROC curves"),
        (lambda r, f: f.diag.froc().diag.plot(scale="log"), "'linear', 'log2'"),
        (lambda r, f: r.diag.roc().diag.average().diag.plot(individual=f.diag.afroc()), "same kind and keys"),
        (lambda r, f: r.diag.auc().diag.plot(individual=r.diag.roc()), "whole curves"),
        (lambda r, f: r.diag.auc().diag.plot(dash="reader"), "dash= has no meaning"),
        (lambda r, f: r.diag.auc().diag.plot(points=True), "points= has no meaning"),
        (lambda r, f: r.diag.auc().drop("reader").diag.plot(), "several rows"),
        (lambda r, f: r.diag.confusion(threshold=[2, 3]).drop("reader").diag.plot(), "several"),
        (lambda r, f: r.diag.confusion(threshold=3).drop("reader").diag.plot(), "several rows"),
        (lambda r, f: f.diag.plot(facet=[]), "each 'reader' would cover"),
        (lambda r, f: dfdiag.simulate.ratings(n_readers=61).diag.roc().diag.plot(), "122 curves.*at most 120.*Filter"),
        (lambda r, f: dfdiag.simulate.ratings(n_readers=41).diag.roc().diag.plot(), "41 panels"),
        (lambda r, f: dfdiag.simulate.ratings(n_readers=6).diag.roc().diag.plot(dash="reader"), "6 dashes"),
    ],
)
def test_refusals_say_what_to_do(ratings, findings, draw, message):
    with pytest.raises(dfdiag.InputError, match=message):
        draw(ratings, findings)


def test_the_gallery_script_draws_every_picture_of_the_manual():
    root = Path(__file__).parents[2]
    charts = runpy.run_path(str(root / "examples" / "gallery.py"))["charts"]()
    shown = re.findall(r"images/(\w+)\.png", (root / "docs" / "gallery.md").read_text())
    assert [*charts, "print"] == shown
    assert all((root / "docs" / "images" / f"{name}.png").exists() for name in shown)
