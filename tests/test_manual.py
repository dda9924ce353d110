"""The README and the manual: their code runs, and their tables show what it gives."""

import re
import shutil
import warnings

import pytest

import dfdiag
from dfdiag.metrics.registry import REGISTRY
from dfdiag.schema.curve_kinds import KINDS
from tests import manual
from tests.support import plain

pytestmark = pytest.mark.filterwarnings("error::dfdiag.DataWarning")

DOCS = manual.ROOT / "docs"


def shows(cell, value):
    if isinstance(value, float) and cell:
        return cell == f"{value:.{len(cell.partition('.')[2])}f}"
    return cell == ("" if value is None else str(value))


@pytest.fixture
def sandbox(tmp_path, monkeypatch):
    """A page may write files, filter warnings and add a metric or a kind of curve."""
    monkeypatch.chdir(tmp_path)
    known = [(table, set(table)) for table in (REGISTRY, KINDS)]
    with warnings.catch_warnings():
        yield tmp_path
    for table, names in known:
        for name in set(table) - names:
            del table[name]


@pytest.mark.parametrize("page", [page for page in manual.PAGES if any(manual.blocks(page))], ids=lambda p: p.name)
def test_a_page_runs_and_shows_its_own_results(page, sandbox, reference):
    if page.name == "published-example.md":
        for name in ("marks.csv", "truth.csv"):
            shutil.copy(reference(f"studies/tony/{name}"), sandbox)
    names = {}
    for block in manual.blocks(page):
        result = manual.run(page, block, names)
        if hasattr(result, "to_dict") and hasattr(result, "encode"):
            result.to_dict()  # a chart is checked against its schema only now
        for column, cells in block.table.items():
            values = plain(result)[column].to_list()
            assert len(cells) == len(values) and all(map(shows, cells, values)), (block.line, column, values)


def test_every_metric_is_documented():
    assert set(REGISTRY) <= set(re.findall(r"`(\w+)`", (DOCS / "metrics.md").read_text(encoding="utf-8")))


@pytest.mark.parametrize(
    "call", sorted(set(re.findall(r"`((?:df|findings)\.diag\.[^`]+)`", (DOCS / "other-tools.md").read_text("utf-8"))))
)
def test_the_calls_that_replace_other_tools_run(call):
    ratings, (marks, truth) = dfdiag.simulate.ratings(n_readers=3, levels=5), dfdiag.simulate.marks(n_readers=3)
    kept = {"reader": 1} if "compare" in call else {"modality": "A"} if "standalone" in call else {}
    result = eval(call, {"df": ratings.filter(**kept) if kept else ratings, "findings": marks.diag.match(truth)})
    assert result.to_dict()
