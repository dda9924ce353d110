"""Diagnostic accuracy and reader studies on DataFrames. Importing this registers `.diag` on pandas and polars."""

from importlib import import_module
from typing import TYPE_CHECKING

from dfdiag.accessor.registration import register as _register
from dfdiag.errors import (
    DataWarning,
    DroppedRowsWarning,
    InferredColumnWarning,
    InputError,
    InterpretationWarning,
    MemoryWarning,
    UndefinedWarning,
    WithheldWarning,
)

if TYPE_CHECKING:
    from dfdiag import plan, simulate
    from dfdiag.accessor.files import read_study
    from dfdiag.accessor.namespace import diag
    from dfdiag.metrics.metric import Metric
else:

    def __getattr__(name: str) -> object:
        """Import each of the names above when it is first used."""
        homes = {"Metric": "metrics.metric", "diag": "accessor.namespace", "read_study": "accessor.files"}
        if name in homes:
            return getattr(import_module(f"dfdiag.{homes[name]}"), name)
        if name in ("plan", "simulate"):
            return import_module(f"dfdiag.{name}")
        raise AttributeError(f"module 'dfdiag' has no attribute {name!r}")


__all__ = [
    "DataWarning",
    "DroppedRowsWarning",
    "InferredColumnWarning",
    "InputError",
    "InterpretationWarning",
    "MemoryWarning",
    "Metric",
    "UndefinedWarning",
    "WithheldWarning",
    "diag",
    "plan",
    "read_study",
    "simulate",
]

_register()


def __dir__() -> list[str]:
    # The subpackages are private, so editors should not offer them.
    return [*__all__, *(name for name in globals() if name.startswith("__"))]
