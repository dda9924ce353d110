"""The `.diag` namespace: every verb in one class."""

from typing import Any, overload

import pandas as pd
import polars as pl
from polars.dataframe.group_by import DynamicGroupBy, GroupBy
from polars.lazyframe.group_by import LazyGroupBy

from dfdiag.accessor.agreement import AgreementVerbs
from dfdiag.accessor.base import Frame
from dfdiag.accessor.charts import ChartVerbs
from dfdiag.accessor.classifiers import ClassifierVerbs
from dfdiag.accessor.curves import CurveVerbs
from dfdiag.accessor.estimates import EstimateVerbs
from dfdiag.accessor.findings import FindingsVerbs
from dfdiag.accessor.models import ModelVerbs
from dfdiag.accessor.planning import PlanningVerbs
from dfdiag.accessor.ratings import RatingsVerbs
from dfdiag.accessor.reader_study import ReaderStudyVerbs
from dfdiag.accessor.regression import RegressionVerbs


class Diag(
    RatingsVerbs[Frame],
    FindingsVerbs[Frame],
    ClassifierVerbs[Frame],
    CurveVerbs[Frame],
    EstimateVerbs[Frame],
    ReaderStudyVerbs[Frame],
    AgreementVerbs[Frame],
    PlanningVerbs[Frame],
    RegressionVerbs[Frame],
    ModelVerbs[Frame],
    ChartVerbs[Frame],
):
    """The verbs of `df.diag`. Each returns a tidy frame, of the same library as this one."""


@overload
def diag(frame: pl.DataFrame | pl.LazyFrame | GroupBy | DynamicGroupBy | LazyGroupBy) -> Diag[pl.DataFrame]: ...
@overload
def diag(frame: pd.DataFrame) -> Diag[pd.DataFrame]: ...
@overload  # without pandas-stubs, a type checker takes the overload above for Any
def diag(frame: Any) -> Diag[Any]: ...  # type: ignore[overload-cannot-match, unused-ignore]
def diag(frame: Any) -> Diag[Any]:
    """Return the same namespace as `frame.diag`, in a form that type checkers and editors can follow.

    `frame` is a pandas, polars or Dask frame, a group-by or time windows of one, an Arrow table, or anything with
    `__arrow_c_stream__`, such as a DuckDB relation. Each verb returns a tidy frame of the same library (polars, for a
    stream), and never changes its input.

    Examples
    --------
    >>> ratings = pd.DataFrame({"truth": [0, 0, 1, 1], "score": [1, 2, 2, 3]})
    >>> dfdiag.diag(ratings).auc()["estimate"].item()
    0.875
    """
    return Diag(frame)
