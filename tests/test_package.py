"""What is public, and what may import what."""

import ast
import re
import subprocess
import sys
from collections import Counter

import pandas as pd
import polars as pl
import pytest

import dfdiag
from tests.manual import ROOT

WARNINGS = {
    f"{kind}Warning"
    for kind in ("Data", "DroppedRows", "InferredColumn", "Interpretation", "Memory", "Undefined", "Withheld")
}
NAMES = {*WARNINGS, "InputError", "Metric", "diag", "plan", "read_study", "simulate"}
VERBS = {
    *("confusion", "strata", "roc", "pr", "lroc"),
    *("match", "froc", "afroc", "highest_rating"),
    *("average", "area", "at", "cutoff"),
    *("metrics", "auc", "compare", "mrmc", "standalone", "variance_components", "power", "sample_size", "regress"),
    *("fit", "curve", "plot", "adjust", "calibration", "decision_curve", "crosstab", "agreement", "table"),
    *("pool", "asymmetry", "report"),
}
# From the bottom up.
LAYERS = [
    {"errors", "kernels"},
    {"schema"},
    {"curves", "findings"},
    {"metrics"},
    {"inference", "models"},
    {"charts", "formats", "paper", "plan", "simulate"},
    {"boundary"},
    {"report"},
    {"accessor"},
]


# The same within `inference/`. Whatever is not listed is on top.
INFERENCE = ["core", "variance", "intervals", "hypothesis", "cohorts", "subject", "methods", "choosing"]
MOST_FILES = 21


def public(thing):
    return {name for name in dir(thing) if not name.startswith("_")}


def imports_of(folder):
    place = ROOT / "dfdiag" / folder
    for path in place.rglob("*.py") if place.is_dir() else [place.with_suffix(".py")]:
        at_run_time = re.sub(r"(?m)^if TYPE_CHECKING:\n(    .*\n|\n)+", "if False: ...\n", path.read_text("utf-8"))
        for node in ast.walk(ast.parse(at_run_time)):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_only_the_documented_names_are_public():
    assert set(dfdiag.__all__) == public(dfdiag) == NAMES
    assert public(dfdiag.simulate) == {"marks", "ratings"}
    assert public(dfdiag.plan) == {"power", "sample_size"}
    assert public(pl.DataFrame().diag) == public(pd.DataFrame().diag) == VERBS


def test_every_folder_is_in_a_layer():
    assert {path.parent.name for path in ROOT.glob("dfdiag/*/__init__.py")} | {"errors"} == set().union(*LAYERS)


@pytest.mark.parametrize(("height", "folder"), [(i, name) for i, layer in enumerate(LAYERS) for name in sorted(layer)])
def test_imports_point_downwards(height, folder):
    imported = [name.split(".") for name in imports_of(folder)]
    assert {name[1] for name in imported if name[0] == "dfdiag"} <= set().union(*LAYERS[: height + 1])
    libraries = {name[0] for name in imported}
    assert "pandas" not in libraries or folder in ("boundary", "accessor")
    assert "polars" not in libraries or folder != "kernels"


@pytest.mark.parametrize("part", INFERENCE)
def test_imports_point_downwards_within_inference(part):
    imported = [name.split(".") for name in imports_of(f"inference/{part}") if name.startswith("dfdiag.inference.")]
    assert {name[2] for name in imported} <= {*INFERENCE[: INFERENCE.index(part) + 1]}


@pytest.mark.parametrize("top", ["dfdiag", "tests"])
def test_no_folder_is_crowded(top):
    assert max(Counter(path.parent for path in (ROOT / top).rglob("*.py")).values()) <= MOST_FILES


def test_the_verbs_and_slow_libraries_wait_for_their_first_use():
    script = """
import inspect, sys, dfdiag, pandas, polars
print(*sys.modules)
assert "interval" in inspect.signature(pandas.DataFrame.diag.auc).parameters
assert "area under" in polars.Expr.diag.auc.__doc__
from dfdiag import *
print(*sys.modules)
"""
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    at_first, with_the_verbs = (set(line.split()) for line in printed.splitlines())
    assert not {"dfdiag.inference", "dfdiag.kernels", "dfdiag.schema"} & at_first
    assert not {"altair", "dask", "docx", "fastexcel", "formulaic", "jinja2", "scipy", "tqdm"} & with_the_verbs
