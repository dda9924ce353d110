"""Every example runs. The demo and the gallery have their own tests."""

import re
import runpy
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient
from sklearn.metrics import roc_auc_score

from tests.manual import ROOT
from tests.support import close, only

pytestmark = pytest.mark.filterwarnings("error::dfdiag.DataWarning")

EXAMPLES = ROOT / "examples"


@pytest.fixture
def example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda name: runpy.run_path(str(EXAMPLES / name), run_name="__main__")


def test_no_example_goes_untested():
    tests = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "tests").rglob("test_*.py"))
    assert [path.name for path in EXAMPLES.glob("*.*") if path.name not in tests] == []


def test_the_biomarkers_example(example, capsys):
    names = example("biomarkers.py")
    masses, marker = names["masses"], "mean concave points"
    area = roc_auc_score(masses["diagnosis"] == "malignant", masses[marker])
    close(only(names["test"], kind="modality", modality=marker)["estimate"], area)
    true, false = 0.005 * 194 / 212, 0.995 * 31 / 357
    assert re.search(rf"{marker} +ppv +0.0050 +{true / (true + false):.4f}", capsys.readouterr().out)
    assert "Two markers" in Path("biomarkers.html").read_text(encoding="utf-8")


def test_the_detector_example(example, capsys):
    findings = example("detector.py")["findings"]
    baseline, improved = findings.diag.metrics(metric="cpm", interval=None)["estimate"]
    assert re.search(rf"difference +\| improved +\| {improved - baseline:.3f} ", capsys.readouterr().out)
    assert "simulated" in Path("detector.html").read_text(encoding="utf-8")


def test_the_notebook_shows_a_result_in_every_cell_and_no_warning(tmp_path):
    notebook = nbformat.read(EXAMPLES / "tour.ipynb", as_version=4)
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells if cell.cell_type == "code" for output in cell.outputs]
    shown = [output for output in outputs if "text/html" in output.get("data", {})]
    assert len(shown) == sum(cell.cell_type == "code" for cell in notebook.cells)
    assert not [output for output in outputs if "Warning" in output.get("text", "")]


def test_the_paper_example(example):
    row = only(example("paper.py")["test"], metric="wafroc", modality="With AI", kind="modality")
    assert "{estimate:.3f} ({ci_low:.3f}–{ci_high:.3f})".format(**row) in Path("table.html").read_text(encoding="utf-8")
    assert Path("figure.pdf").read_bytes().startswith(b"%PDF")
