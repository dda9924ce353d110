"""Names that the docstrings' examples take for granted."""

import pandas as pd
import polars as pl
import pytest

import dfdiag
import dfdiag.accessor.namespace  # registers every metric, which some tests list as they are collected


@pytest.fixture(autouse=True)
def _doctest_names(doctest_namespace):
    doctest_namespace.update(dfdiag=dfdiag, pd=pd, pl=pl)
