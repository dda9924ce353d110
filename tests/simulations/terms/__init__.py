"""The one table of terms: each default, its worst simulated cell, and its cost beside the classical method.

Each module of this folder has `rows()`. `python -m tests.simulations.terms areas` prints one module's, with every cell.
"""

import importlib
import warnings

import dfdiag
from tests.simulations.terms.judging import HEADER
from tests.tables import markdown

MODULES = [
    "areas",
    "tables",
    "resampled",
    "readers",
    "agreement",
    "concordances",
    "probabilities",
    "curves",
    "fits",
    "losses",
    "covariates",
    "ratios",
    "reviews",
    "bedside",
    "subgroups",
    "classifiers.folds",
    "classifiers.hits",
]


def table(modules):
    # Among thousands of small studies, some lack a class or an interval. The table counts those as misses.
    with warnings.catch_warnings(action="ignore", category=dfdiag.DataWarning):
        rows = [row for name in modules for row in importlib.import_module(f"{__name__}.{name}").rows()]
    return markdown(HEADER, [row.shown() for row in rows])


def run():
    return table(MODULES)
