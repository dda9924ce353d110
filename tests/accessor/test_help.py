"""What `help` and an editor show of the verbs."""

import inspect
import re

import pandas as pd
import polars as pl
import pytest
from IPython.core.completer import IPCompleter, provisionalcompleter
from IPython.core.interactiveshell import InteractiveShell

import dfdiag
from dfdiag.accessor.shared import OfCohortMetrics
from tests.test_package import VERBS

DESCRIPTIVE = {
    "confusion",
    "roc",
    "pr",
    "lroc",
    "match",
    "froc",
    "afroc",
    "highest_rating",
    "area",
    "at",
    "curve",
    "plot",
    "crosstab",
    "table",
}


@pytest.mark.parametrize("name", sorted(VERBS))
def test_help_explains_every_argument_and_cites_the_method(name):
    verb = getattr(pl.DataFrame().diag, name)
    section = re.search(r"Parameters\n-+\n(.*?)(\n\n|$)", inspect.getdoc(verb), re.DOTALL)[1]
    explained = {
        word for entry in re.findall(r"^\S[^:\n]*", section, re.MULTILINE) for word in re.findall(r"\w+", entry)
    }
    assert explained == set(inspect.signature(verb).parameters)
    assert name in DESCRIPTIVE or "\nReferences\n" in inspect.getdoc(verb)
    assert "shared" not in explained or "help(dfdiag.diag)" in section


def test_the_shared_arguments_are_explained_once():
    explained = re.findall(r"^(\w+) : ", inspect.getdoc(dfdiag.diag), re.MULTILINE)
    assert explained == ["truth", "score", *OfCohortMetrics.__annotations__]


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"a": [1]}),
        pd.DataFrame({"a": [1]}).groupby("a"),
        pl.DataFrame({"a": [1]}),
        pl.DataFrame({"a": [1]}).group_by("a"),
        pl.LazyFrame({"a": [1]}),
    ],
    ids=lambda frame: type(frame).__name__,
)
def test_tab_completes_the_verbs(frame):
    completer = IPCompleter(InteractiveShell.instance(), namespace={"df": frame})
    with provisionalcompleter():
        offered = {completion.text.rpartition(".")[2] for completion in completer.completions("df.diag.", 8)}
    assert offered >= VERBS
