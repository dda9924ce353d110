"""Put `.diag` on the frames and group-by objects of pandas, polars and Dask."""

import sys
from collections.abc import Callable
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any

import pandas as pd
import polars as pl

from dfdiag.boundary.frame_types import DASK, GROUP_BYS, dask_types
from dfdiag.boundary.internals import remember_lazy_group_bys, remember_sorted_rows


def register() -> None:
    if "diag" not in vars(pd.DataFrame):
        pd.api.extensions.register_dataframe_accessor("diag")(object)  # reserves the name, and warns of a clash
    # Group-by objects have no hook, polars' own would keep each frame alive in a reference cycle, and an editor can
    # complete neither.
    _attach(pd.DataFrame, pl.DataFrame, pl.LazyFrame, *GROUP_BYS)
    _attach(pl.Expr, verbs=_expression_verbs)
    remember_lazy_group_bys()
    remember_sorted_rows()
    if dask_types():
        _attach(*dask_types())
    else:
        sys.meta_path.insert(0, _AfterDask())


def _frame_verbs() -> type:
    from dfdiag.accessor.namespace import Diag

    return Diag


def _expression_verbs() -> type:
    from dfdiag.accessor.expressions import ExprDiag

    return ExprDiag


class _Accessor(property):
    """`.diag`, which imports its verbs when it is first used."""

    def __init__(self, verbs: Callable[[], type]) -> None:
        super().__init__(lambda frame: verbs()(frame))
        self._verbs, self.__doc__ = verbs, "The verbs of dfdiag: diagnostic accuracy and reader studies."

    def __get__(self, frame: object, owner: type | None = None) -> Any:
        return self._verbs() if frame is None else self._verbs()(frame)  # for help(pd.DataFrame.diag.auc)


def _attach(*owners: type, verbs: Callable[[], type] = _frame_verbs) -> None:
    for owner in owners:
        owner.diag = _Accessor(verbs)  # type: ignore[attr-defined]


class _AfterDask(MetaPathFinder):
    """Waits for Dask to be imported, which takes seconds that other users should not pay."""

    _searching = False

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name != DASK or self._searching:
            return None
        self._searching = True
        try:
            spec = find_spec(name)
        finally:
            self._searching = False
        if spec is not None and spec.loader is not None:
            execute = spec.loader.exec_module

            def execute_and_attach(module: ModuleType) -> None:
                execute(module)
                _attach(*dask_types())

            spec.loader.exec_module = execute_and_attach  # type: ignore[method-assign]
        return spec
