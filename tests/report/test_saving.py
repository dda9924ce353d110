"""A report's files: what they hold, and that saving is all or nothing."""

import base64
import errno
import os
import re
import stat
import sys
import zipfile
from dataclasses import replace
from itertools import chain
from xml.etree import ElementTree

import altair as alt
import docx
import polars as pl
import pytest

import dfdiag
from dfdiag.report.document import Content, Omission, Report, Section

ODD = "</style><script>document.title='run'</script> {{ 7*7 }} =1+1 \"q\" & $a$ 肺"
SUFFIXES = ["html", "docx"]
PLAIN = Report(Content("Plain", (Section("Part", ("Some text.",)),)), {})


def report_of(text, *, n_readers=1):
    """A report that has this text in every place that holds any."""
    ratings = dfdiag.simulate.ratings(n_readers=n_readers, levels=5)
    chart = ratings.with_columns(pl.col("modality").replace("A", text)).diag.roc().diag.plot()
    table = pl.DataFrame({text: [text, "B"], "AUC (95% CI)": ["0.721 (0.673–0.765)", "–"], "p": ["<0.001", "–"]})
    section = Section(text, (text,), table, chart, text)
    return Report(Content(text, (section,), (text,), (Omission(text, text),), text, (text,), "1.2.3"), {})


def figures(html):
    return [ElementTree.fromstring(base64.b64decode(data)) for data in re.findall(r'svg\+xml;base64,([^"]+)', html)]


def test_a_word_document_has_editable_tables_a_figure_and_all_the_text(tmp_path):
    report = report_of(ODD)
    report.save(tmp_path / "r.docx")
    paper = docx.Document(tmp_path / "r.docx")
    table = report.content.sections[0].table
    assert [tuple(cell.text for cell in row.cells) for row in paper.tables[0].rows] == [
        tuple(table.columns),
        *table.rows(),
    ]
    texts = [paragraph.text for paragraph in paper.paragraphs if paragraph.text]
    assert texts[:3] == [ODD] * 3
    assert texts[3:11] == [
        "Warnings",
        ODD,
        "Left out of this report",
        f"{ODD}. {ODD}",
        "Methods",
        ODD,
        "References",
        ODD,
    ]
    assert "dfdiag 1.2.3" in texts[-2]
    assert texts[-1] == f"# {ODD}\n{ODD}"
    (picture,) = paper.inline_shapes
    assert 60 < picture.width.mm <= 170
    with zipfile.ZipFile(tmp_path / "r.docx") as parts:
        assert not any(b'TargetMode="External"' in parts.read(name) for name in parts.namelist())


def test_a_wide_table_stays_within_the_margins_of_a_word_document(tmp_path):
    table = pl.DataFrame({f"Metric {number}": ["0.721 (0.673–0.765)", ""] for number in range(14)})
    sections = (Section("Wide", table=table), Section("Empty", table=table.clear()))
    Report(Content("A long title " * 30, sections), {}).save(tmp_path / "r.docx")
    wide, empty = docx.Document(tmp_path / "r.docx").tables
    assert sum(column.width.mm for column in wide.columns) == pytest.approx(170, abs=0.3)
    assert len(empty.rows) == 1


def test_a_wide_table_is_cut_between_its_metrics_and_loses_no_column(tmp_path):
    parts = [" (95% CI)", ", p", ", margin", ", verdict"]
    groups = [[metric + part for part in parts] for metric in ("AUC", "Sensitivity", "Specificity")]
    table = pl.DataFrame({name: [name.upper()] for name in ["^site$", "modality", *chain(*groups)]})
    report = Report(Content("Wide", (Section("Wide", table=table),)), {})
    report.save(tmp_path / "r.docx")
    expected = [["^site$", "modality", *group] for group in groups]
    for block, names in zip(docx.Document(tmp_path / "r.docx").tables, expected, strict=True):
        assert [[cell.text for cell in row.cells] for row in block.rows] == [names, [name.upper() for name in names]]
    assert re.findall(r"<th scope.*>(.*)</th>", report._repr_html_()) == list(chain(*expected))


def test_characters_that_a_file_cannot_hold_are_written_out(tmp_path):
    report = Report(replace(report_of("a\x00b\x1b\uffff").content, methods="c\ud800"), {})
    for suffix in SUFFIXES:
        report.save(tmp_path / f"r.{suffix}")
    paper, page = docx.Document(tmp_path / "r.docx"), (tmp_path / "r.html").read_text(encoding="utf-8")
    assert paper.tables[0].cell(1, 0).text == r"a\x00b\x1b\uffff"
    assert r"c\ud800" in [paragraph.text for paragraph in paper.paragraphs]
    assert r"<td>a\x00b\x1b\uffff</td>" in page
    assert r"<p>c\ud800</p>" in page


def test_a_notebook_gets_the_saved_page_whatever_the_theme(tmp_path):
    report = report_of("A")
    report.save(tmp_path / "R.HTML")
    with alt.theme.enable("dark"):
        shown = report._repr_html_()
        assert alt.theme.active == "dark"
    saved = (tmp_path / "R.HTML").read_text(encoding="utf-8")
    assert re.sub("base64,.*", "", shown) in re.sub("base64,.*", "", saved)
    (figure,) = figures(shown)
    assert figure.find("{*}rect").get("fill") == "white"
    assert any("sensitivity" in text for text in figure.itertext())


@pytest.mark.parametrize("name", ["r.pdf", "r.doc", "r", "", None])
def test_an_unknown_suffix_is_refused(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(dfdiag.InputError, match=r"ends in \.html or \.docx"):
        PLAIN.save(name)
    assert list(tmp_path.iterdir()) == []


def test_only_word_needs_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "docx", None)
    with pytest.raises(ImportError, match=r"`word` extra.*pip install python-docx"):
        PLAIN.save(tmp_path / "r.docx")
    PLAIN.save(tmp_path / "r.html")
    assert [path.name for path in tmp_path.iterdir()] == ["r.html"]


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()])
@pytest.mark.parametrize("step", ["os.fsync", "pathlib.Path.replace", "vl_convert.vegalite_to_svg"])
def test_a_failure_keeps_the_file_that_was_there(tmp_path, monkeypatch, suffix, error, step):
    def fail(*_, **__):
        raise error

    path = tmp_path / f"r.{suffix}"
    path.write_text("earlier")
    report = report_of("A") if step.startswith("vl") else PLAIN
    monkeypatch.setattr(step, fail)
    with pytest.raises(type(error)):
        report.save(path)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "earlier"


def test_an_error_names_the_path_that_was_given(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent.r\.html"):
        PLAIN.save(tmp_path / "absent" / "r.html")
    (tmp_path / "folder.html").mkdir()
    with pytest.raises(OSError, match=r"folder\.html'$"):
        PLAIN.save(tmp_path / "folder.html")
    assert [path.name for path in tmp_path.iterdir()] == ["folder.html"]


@pytest.mark.skipif(os.name != "posix", reason="needs links and modes")
def test_saving_again_keeps_a_link_and_who_may_read_the_file(tmp_path):
    private, link = tmp_path / "private.html", tmp_path / "link.html"
    private.touch(0o600)
    link.symlink_to(private)
    PLAIN.save(link)
    assert link.is_symlink()
    assert "Some text." in private.read_text()
    assert stat.S_IMODE(private.stat().st_mode) == 0o600
